// One line through all items. A tile starts `shift` items early, so that a shard's tiles are aligned subtrees of the whole.
INLINE void run_flat_tile(const Context *context, State *state, u64 tile) {
  const u64 shift = IS_SHARDED ? context->launch->shift : 0, count = items_of(context);
  const u64 first = tile * UNIT_LEN - shift;
  Packs packs;
  Leaves leaves;
  run_unit(context, state, first, count, &packs, &leaves);
#if IS_SHARDED
  // Of the two tiles at a shard's ends, the host gets the leaves.
  const bool is_ragged = first >= count || count - first < UNIT_LEN;
  UNROLL for (u32 k = 0; k < ROWS * WIDTH; k++) {
    const u64 place = (i64(first) > 0) * UNIT_LEN + k / WIDTH * ROW_LEN + THREAD * WIDTH + k % WIDTH;
#define HAND_OVER(name)                                                                     \
    if (is_ragged && packs.mask[k / WIDTH] >> k % WIDTH & 1 && !context->args->name.spills) \
      IN_SCRATCH(name##_Accumulator, context->args->name.result)[place] = leaves.at[k / WIDTH][k % WIDTH].name;
    EACH_ORDERED(HAND_OVER)
  }
#endif
  UNROLL for (u32 r = 0; r < ROWS; r++) FOLD_LEAVES(leaves.at[r], WIDTH)
#define END_FLAT_TILE(name) END_UNIT(name, end_flat_tile, tile)
  EACH_ORDERED(END_FLAT_TILE)
}

// A unit is one tile, or with `HAS_LONG_UNITS`, 2^`chunk_level` of them.
INLINE void traverse_flat(const Context *context) {
  State state;
  begin(context, &state);
  FOR_EACH_UNIT(unit, context->launch) {
#if HAS_LONG_UNITS
    const u32 level = context->launch->chunk_level;
    u64 tile = unit << level;
    ROLLED do run_flat_tile(context, &state, tile);
    while (++tile >> level == unit);
#else
    run_flat_tile(context, &state, unit);
#endif
  }
  finish(context, &state);
}

// One line through all items. A unit starts `shift` items early, so that a shard's units are aligned subtrees of the whole.
INLINE void traverse_flat(const Context *context) {
  const u64 shift = IS_SHARDED ? context->launch->shift : 0, count = items_of(context);
  State state;
  begin(context, &state);
  FOR_EACH_UNIT(unit, context->launch) {
    const u64 unit_first = unit * UNIT_LEN - shift;
    Packs packs;
    Leaves leaves;
    run_unit(context, &state, unit_first, count, &packs, &leaves);
#if IS_SHARDED
    // Of the two units at a shard's ends, the host gets the leaves.
    const bool is_ragged = unit_first >= count || count - unit_first < UNIT_LEN;
    UNROLL for (u32 k = 0; k < ROWS * WIDTH; k++) {
      const u64 place = (i64(unit_first) > 0) * UNIT_LEN + k / WIDTH * ROW_LEN + THREAD * WIDTH + k % WIDTH;
#define HAND_OVER(name)                                                                   \
      if (is_ragged && packs.mask[k / WIDTH] >> k % WIDTH & 1 && !context->args->name.spills) \
        IN_SCRATCH(name##_Accumulator, context->args->name.result)[place] = leaves.at[k / WIDTH][k % WIDTH].name;
      EACH_ORDERED(HAND_OVER)
    }
#endif
    UNROLL for (u32 r = 0; r < ROWS; r++) FOLD_LEAVES(leaves.at[r], WIDTH)
#define END_FLAT_UNIT(name) END_UNIT(name, end_flat_unit)
    EACH_ORDERED(END_FLAT_UNIT)
  }
  finish(context, &state);
}

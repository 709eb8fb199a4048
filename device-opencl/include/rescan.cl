// The second pass of a scan of all items. The first has left the root of each unit in `partials`, with `levels.cl` above them.
//
// A leaf becomes its prefix by getting the root of each earlier aligned run put in front, nearest first: those of its pack,
// those of its unit, and then the *carries*, which the set bits of the unit's number name.
#define CARRY(level) NODE(NODE_COUNT + (level))

#define PREPEND(node, pack)                                                                  \
  {                                                                                          \
    const ACCUMULATOR left = node;                                                           \
    UNROLL for (u32 k = 0; k < WIDTH; k++) (pack)[k] = R(join)(context, left, (pack)[k]);    \
  }

// Gives the tree over the pack.
INLINE ACCUMULATOR scan_pack(const Context *context, ACCUMULATOR *pack) {
  UNROLL for (u32 run = 1; run < WIDTH; run *= 2) {
    UNROLL for (u32 k = 0; k < WIDTH; k++) if (k & run) pack[k] = R(join)(context, pack[(k & -run) - 1], pack[k]);
  }
  const ACCUMULATOR root = pack[WIDTH - 1];
  if (TARGET.is_exclusive) {
    UNROLL for (u32 k = WIDTH - 1; k > 0; k--) pack[k] = pack[k - 1];
    pack[0] = R(neutral)();
  }
  return root;
}

INLINE void store_results(const Context *context, const ACCUMULATOR *pack, u64 first, u32 mask) {
  ResultPack results;
  UNROLL for (u32 k = 0; k < WIDTH; k++) results.at[k] = R(to_value)(context, R(join)(context, TARGET.identity, pack[k]));
#if STORES_VECTORS
  if (LIKELY(mask == FULL_MASK && TARGET.buffer % sizeof(ResultPack) == 0)) {
    ((__global ResultPack *)(OUTPUTS + first))->whole = results.whole;
    return;
  }
#endif
  UNROLL for (u32 k = 0; k < WIDTH; k++) if (mask >> k & 1) OUTPUTS[first + k] = results.at[k];
}

INLINE void rescan(const Context *context) {
  const u64 count = items_of(context), units = context->launch->units;
  State state;
  FOR_EACH_UNIT(unit, context->launch) {
    // Its load overlaps those of the items.
    const bool has_carry = THREAD < 64 && unit >> THREAD & 1;
    ACCUMULATOR carry = R(neutral)();
    if (has_carry) carry = *node(context, TARGET.partials, units, (Line){0, units, 0, 1}, THREAD, unit & -2ul << THREAD);

    Packs packs;
    Leaves leaves;
    run_unit(context, &state, unit * UNIT_LEN, count, &packs, &leaves);
    ACCUMULATOR values[ROWS][WIDTH], roots[ROWS];
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      UNROLL for (u32 k = 0; k < WIDTH; k++) values[r][k] = leaves.at[r][k].REDUCTION;
      roots[r] = scan_pack(context, values[r]);
    }
    R(put_nodes)(context, roots);
    if (has_carry) CARRY(THREAD) = carry;
    R(fold_nodes)(context, NODE_COUNT);

    ROLLED for (u32 end = THREAD; end != 0; end &= end - 1) {
      UNROLL for (u32 r = 0; r < ROWS; r++) PREPEND(NODE(r * THREADS + end - 1), values[r])
    }
    UNROLL for (u32 r = 1; r < ROWS; r++) {
      UNROLL for (u32 end = r; end != 0; end &= end - 1) PREPEND(NODE(end * THREADS - 1), values[r])
    }
    ROLLED for (u64 end = unit; end != 0; end &= end - 1) {
      const ACCUMULATOR root = CARRY(trailing_zeros_u64(end));
      UNROLL for (u32 r = 0; r < ROWS; r++) PREPEND(root, values[r])
    }
    UNROLL for (u32 r = 0; r < ROWS; r++) store_results(context, values[r], packs.first[r], packs.mask[r]);
  }
}

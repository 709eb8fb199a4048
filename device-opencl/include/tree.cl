// One reduction's deterministic order across a block. Every join is of neighbouring aligned subtrees, and what lies outside
// the range is the neutral value, so any launch shape gives the same bits.
//
// Each thread brings a root for each of `R(NODE_ROWS)` rows. `plan/nodes.rs` gives them room.
#undef NODES
#undef SYNC_NODES
#if R(HAS_LOCAL_NODES)
#define NODES ((__local ACCUMULATOR *)context->room)
#define SYNC_NODES sync_local
#else
#define NODES ((__global ACCUMULATOR *)OWN_ROOM(SCRATCH_ROOM_BYTES))
#define SYNC_NODES sync_group
#endif
#define NODE(k) NODES[(k) + (k) / 32]
#define NODE_COUNT (R(NODE_ROWS) * THREADS)

INLINE void R(put_nodes)(const Context *context, const ACCUMULATOR *own) {
  // Others may still read what was there before, which may have been of another reduction.
  sync_group();
  UNROLL for (u32 r = 0; r < R(NODE_ROWS); r++) NODE(r * THREADS + THREAD) = own[r];
}

// Leaves each node with the largest subtree of up to `span` nodes that ends there.
INLINE void R(fold_nodes)(const Context *context, u32 span) {
  u32 run = 1;
  // Two levels at a time need half the barriers.
  for (; 4 * run <= span; run *= 4) {
    SYNC_NODES();
    const u32 last = (THREAD + 1) * 4 * run - 1;
    if (last < NODE_COUNT) {
      const ACCUMULATOR a = NODE(last - 3 * run), b = NODE(last - 2 * run), c = NODE(last - run), d = NODE(last);
      const ACCUMULATOR left = R(join)(context, a, b);
      NODE(last - 2 * run) = left;
      NODE(last) = R(join)(context, left, R(join)(context, c, d));
    }
  }
  SYNC_NODES();
  for (u32 last = (THREAD + 1) * span - 1; run < span && last < NODE_COUNT; last += THREADS * span) {
    const ACCUMULATOR left = NODE(last - run), right = NODE(last);
    NODE(last) = R(join)(context, left, right);
  }
  SYNC_NODES();
}

// Gives thread 0 the tree over all.
INLINE ACCUMULATOR R(block_tree)(const Context *context, const ACCUMULATOR *own) {
  R(put_nodes)(context, own);
  R(fold_nodes)(context, NODE_COUNT);
  return NODE(NODE_COUNT - 1);
}

// Ends a tile of one line through all items. A shard hands the host the roots of its whole tiles.
INLINE void R(end_flat_tile)(const Context *context, const ACCUMULATOR *own, u64 tile) {
  ACCUMULATOR root = R(block_tree)(context, own);
  if (THREAD != 0 || TARGET.spills) return;
  // The tiles of a unit carry their subtrees as a binary counter does, in this block's part of the board.
  const u32 levels = HAS_LONG_UNITS ? context->launch->chunk_level : 0;
  ROLLED for (u32 level = 0; level < levels; level++) {
    __global ACCUMULATOR *const waiting = IN_SCRATCH(ACCUMULATOR, TARGET.board) + u64(BLOCK) * levels + level;
    if (!(tile >> level & 1)) {
      *waiting = root;
      return;
    }
    const ACCUMULATOR left = *waiting;
    root = R(join)(context, left, root);
  }
  if (IS_SHARDED) IN_SCRATCH(ACCUMULATOR, TARGET.result)[2 * NODE_COUNT * WIDTH + 64 + tile] = root;
  else R(emit)(context, tile >> levels, context->launch->units, root);
}

// Ends a unit of chunks of lines.
INLINE void R(end_chunks)(const Context *context, const ACCUMULATOR *own, u64 unit) {
  const Launch *const launch = context->launch;
  const u32 span = (1u << launch->chunk_level) / WIDTH, chunks = NODE_COUNT / span;
  R(put_nodes)(context, own);
  R(fold_nodes)(context, span);
  for (u32 k = THREAD; k < chunks && unit * chunks + k < launch->outer * launch->chunks && !TARGET.spills; k += THREADS) {
    const ACCUMULATOR root = NODE((k + 1) * span - 1);
    R(emit)(context, unit * chunks + k, launch->chunks, root);
  }
}

// Ends a block's part in a reduction that has no order. Blocks of later slices join what earlier ones have left.
INLINE void R(end_freely)(const Context *context, ACCUMULATOR own) {
  const Launch *const launch = context->launch;
  const ACCUMULATOR root = R(block_tree)(context, &own);
  if (THREAD != 0) return;
  const u64 first = launch->first_unit + BLOCK;
  __global ACCUMULATOR *const slots = IN_SCRATCH(ACCUMULATOR, TARGET.partials);
  if (launch->units == 1) {
    R(store)(context, 0, root);
  } else if (first < launch->slots) {
    slots[first] = root;
  } else {
    const ACCUMULATOR earlier = slots[first % launch->slots];
    slots[first % launch->slots] = R(join)(context, earlier, root);
  }
}

// One thread's way into the cells of one reduction that has no order.
//
// Where they fit, a block keeps `copies` of them in local memory, laid out as [cell][copy]. With few or none, each thread keeps
// the cell that most of its items hit (by Boyer and Moore's majority vote) in a register, so that one hot bin costs little.
//
// In scratch, each limb of the exact sums has a plane of its own, so that only the few in use take room in the cache. Other
// cells can have `replicas` there, which blocks take in turn.
typedef struct {
  u64 index;
  u32 votes;
  CELL value;
} R(Kept);

#define HAS_COPIES (!IS_GROUPED && !R(HAS_LOCKS))
#define COPIES u32(TARGET.copies)
#define LOCAL_CELLS ((__local CELL *)(context->bins + TARGET.shared_offset))
#define LOCAL_CELL_COUNT (u32(TARGET.outputs) * R(WORDS) * COPIES)

INLINE void R(add_to_scratch)(const Context *context, u64 index, CELL value) {
  // Blocks count on from slice to slice, or short slices would all take the first few replicas.
  const u32 block = u32(context->launch->first_unit % (1u << 31)) + BLOCK;
  const u64 replica = R(IS_EXACT) ? 0 : block % u32(TARGET.replicas) * TARGET.outputs;
  const u64 position = replica + index % R(WORDS) * TARGET.outputs + index / R(WORDS);
  const Ref cell = moved(global_ref(IN_SCRATCH(char, TARGET.scratch)), position * sizeof(CELL));
  R(add)(context, cell, TARGET.outputs * sizeof(CELL), position, value);
}

INLINE void R(add_to_memory)(const Context *context, u64 index, CELL value) {
  const u32 position = u32(index) * COPIES + (THREAD & COPIES - 1);
  if (!HAS_COPIES || COPIES == 0) R(add_to_scratch)(context, index, value);
  else R(add)(context, moved(local_ref(LOCAL_CELLS), position * sizeof(CELL)), COPIES * sizeof(CELL), 0, value);
}

INLINE void R(begin)(const Context *context, R(Kept) *kept) {
  *kept = (R(Kept)){0, 0, R(empty_cell)()};
#if HAS_COPIES
  for (u32 k = THREAD; k < LOCAL_CELL_COUNT; k += THREADS) LOCAL_CELLS[k] = R(empty_cell)();
  sync_local();
#endif
}

INLINE void R(contribute)(const Context *context, R(Kept) *kept, u64 index, CELL value) {
  if (HAS_COPIES && COPIES == THREADS) {
    __local CELL *const own = LOCAL_CELLS + u32(index) * THREADS + THREAD;
    CELL joined = *own;
    if (LIKELY(R(try_join)(context, &joined, value))) {
      *own = joined;
      return;
    }
  }
  if (COPIES < 16) {
    if (kept->votes == 0) kept->index = index, kept->value = R(empty_cell)();
    if (index == kept->index && R(try_join)(context, &kept->value, value)) {
      kept->votes += kept->votes < 16;
      return;
    }
    // Whatever leaves the register goes to memory with this one update.
    if (index == kept->index || kept->votes == 1) {
      const R(Kept) evicted = *kept;
      kept->index = index, kept->value = value;
      index = evicted.index, value = evicted.value;
    } else {
      kept->votes--;
    }
  }
  R(add_to_memory)(context, index, value);
}

// Adds all copies of one cell to scratch. Neighbouring threads start at different banks.
INLINE void R(flush)(const Context *context, u32 index) {
  const __local CELL *const copies = LOCAL_CELLS + index * COPIES;
#if R(IS_EXACT)
  // Halves cannot wrap. The top limb holds only carries, and so is small.
  const bool is_top = index % R(WORDS) == R(WORDS) - 2;
  i64 low = 0, high = 0;
  for (u32 k = 0; k < COPIES; k++) {
    const i64 limb = copies[THREAD + k & COPIES - 1];
    low += is_top ? limb : limb & 0xffffffff;
    high += is_top ? 0 : limb >> 32;
  }
  R(add_to_scratch)(context, index, low);
  R(add_to_scratch)(context, index + 1, high);
#else
  CELL value = R(empty_cell)();
  for (u32 k = 0; k < COPIES; k++) {
    const CELL copy = copies[THREAD + k & COPIES - 1];
    value = R(join_cells)(context, value, copy);
  }
  R(add_to_scratch)(context, index, value);
#endif
}

INLINE void R(end)(const Context *context, const R(Kept) *kept) {
  if (kept->votes != 0) R(add_to_memory)(context, kept->index, kept->value);
#if HAS_COPIES
  sync_local();
  for (u32 index = THREAD; COPIES > 0 && index < u32(TARGET.outputs) * R(WORDS); index += THREADS) R(flush)(context, index);
#endif
}

INLINE void R(combine)(const Context *context, R(Kept) *kept, u64 bin, ACCUMULATOR value) {
#if R(IS_EXACT)
  const Split split = R(split)(context, value);
  if (UNLIKELY(split.flags != 0)) {
    // They are all in the low half of the last word.
    __global i64 *const word = IN_SCRATCH(i64, TARGET.scratch) + (R(WORDS) - 1) * TARGET.outputs + bin;
    atomic_or((volatile __global u32 *)word, u32(split.flags));
    return;
  }
  R(contribute)(context, kept, bin * R(WORDS) + split.limb, split.low);
  if (sizeof(value) == 8) R(contribute)(context, kept, bin * R(WORDS) + split.limb + 1, split.high);
#else
  R(contribute)(context, kept, bin, value);
#endif
}

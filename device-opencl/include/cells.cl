// How the cells of one reduction without an order are updated: its bins, or the limbs of its exact sums.
//
// `stride` is the distance in bytes between neighbouring cells.
#define CELL R(Cell)

#if R(IS_EXACT)

// Limbs are 32 bits apart, so one that wraps carries into the next but one.
typedef i64 CELL;

INLINE i64 R(empty_cell)(void) { return 0; }
INLINE bool R(wraps)(i64 old, i64 value) { return ((old ^ add_i64(old, value)) & (value ^ add_i64(old, value))) < 0; }

INLINE bool R(try_join)(const Context *context, i64 *kept, i64 value) {
  return !R(wraps)(*kept, value) && (*kept += value, true);
}

INLINE void R(add)(const Context *context, Ref cell, u64 stride, u64 lock, i64 value) {
  while (value != 0 && UNLIKELY(R(wraps)(atomic_add_i64(cell, value), value))) {
    cell = moved(cell, 2 * stride);
    value = value < 0 ? -1 : 1;
  }
}

#else

#if R(WIDENS)
typedef f64 CELL;
INLINE f64 R(empty_cell)(void) { return -0.0; }
INLINE f64 R(join_cells)(const Context *context, f64 a, f64 b) { return a + b; }
#else
typedef ACCUMULATOR CELL;
INLINE CELL R(empty_cell)(void) { return R(neutral)(); }
INLINE CELL R(join_cells)(const Context *context, CELL a, CELL b) { return R(join)(context, a, b); }
#endif

INLINE bool R(try_join)(const Context *context, CELL *kept, CELL value) { return *kept = R(join_cells)(context, *kept, value), true; }

#if !R(HAS_BINS)
// Its scratch only takes leaves.
#elif R(HAS_ATOMIC)

INLINE void R(add)(const Context *context, Ref cell, u64 stride, u64 lock, CELL value) { R(ATOMIC)(cell, value); }

#elif R(HAS_LOCKS)

// Each block has its own replica, so only its own threads meet here. Threads in lockstep would never see the lock again if its
// holder had to leave the loop first, and the compiler cannot bring that about without knowing `is_done`.
INLINE void R(add)(const Context *context, Ref cell, u64 stride, u64 lock, CELL value) {
  volatile __global u32 *const flag = IN_SCRATCH(u32, TARGET.locks) + lock;
  for (volatile bool is_done = false; !is_done;) {
    if (atomic_cmpxchg(flag, 0u, 1u) == 0) {
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      const CELL old = *GLOBAL_AT(CELL, cell);
      *GLOBAL_AT(CELL, cell) = R(join)(context, old, value);
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      atomic_xchg(flag, 0u);
      is_done = true;
    }
  }
}

#else

// A cell of 1, 2, 4 or 8 bytes is exchanged with the word that it lies in.
INLINE void R(add)(const Context *context, Ref cell, u64 stride, u64 lock, CELL value) {
  const u32 byte = cell.offset % sizeof(R(Word)), shift = 8 * byte;
  const R(Word) mask = ~(R(Word))0 >> (BITS(R(Word)) - BITS(CELL)) << shift;
  cell.offset -= byte;
  union { CELL cell; R(Word) bits; } part;
  for (R(Word) seen = R(GUESS)(cell);;) {
    part.bits = seen >> shift;
    part.cell = R(join)(context, part.cell, value);
    const R(Word) found = R(COMPARE_EXCHANGE)(cell, seen, (seen & ~mask) | (part.bits << shift & mask));
    if (found == seen) return;
    seen = found;
  }
}

#endif
#endif

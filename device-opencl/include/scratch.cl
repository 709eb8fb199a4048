// The passes that ready one reduction's cells in scratch, and that make its results of them.
#define SCRATCH_CELLS IN_SCRATCH(CELL, TARGET.scratch)

INLINE void clear_scratch(const Context *context) {
  FOR_EACH_INDEX(k, context->launch->count) SCRATCH_CELLS[k] = R(empty_cell)();
}

#if R(IS_EXACT)

INLINE void store_exact_sums(const Context *context) {
  FOR_EACH_INDEX(bin, TARGET.outputs) {
    R(Words) words;
    for (u32 k = 0; k < R(WORDS); k++) words.at[k] = SCRATCH_CELLS[k * TARGET.outputs + bin];
    if (TARGET.buffer) OUTPUTS[bin] = R(rounded)(context, words, R(start)(context, bin));
    else *IN_SCRATCH(R(Words), TARGET.result) = words;
  }
}

#else

// The replicas are joined in short runs.
INLINE void store_bins(const Context *context) {
  FOR_EACH_INDEX(bin, TARGET.outputs) {
    CELL total = SCRATCH_CELLS[bin];
    for (u64 first = 1; first < TARGET.replicas; first += 32) {
      CELL run = R(empty_cell)();
      for (u64 k = first; k < lesser_u64(first + 32, TARGET.replicas); k++) {
        const CELL replica = SCRATCH_CELLS[k * TARGET.outputs + bin];
        run = R(join_cells)(context, run, replica);
      }
      total = R(join_cells)(context, total, run);
    }
    R(store)(context, bin, total);
  }
}

#endif

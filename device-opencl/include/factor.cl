// One factor of a matrix product. It is included once for each, and `S` gives its names their prefix.
//
// A *slab* is `DEPTH` terms of `S(LINES)` lines, which `S(SHARES)` threads share out. A thread has `S(PATCH)` of those lines,
// in vectors of `S(LANES)` that lie `S(SHARES)` vectors apart.
typedef union {
  S(Vector) whole;
  Real at[S(LANES)];
} S(Pack);

// The padding spreads a line's terms over the banks.
typedef struct {
  S(Pack) at[DEPTH][(S(LINES) + (S(LANES) == 1 ? 1 : 4)) / S(LANES)];
} S(Slab);

INLINE u32 S(line_of)(u32 thread, u32 k) { return (k / S(LANES) * S(SHARES) + thread) * S(LANES) + k % S(LANES); }

INLINE void S(get)(const __local S(Slab) *slab, u32 term, u32 thread, Real *patch) {
  UNROLL for (u32 v = 0; v < S(PATCH) / S(LANES); v++) {
    S(Pack) pack;
    pack.whole = slab->at[term][v * S(SHARES) + thread].whole;
    UNROLL for (u32 k = 0; k < S(LANES); k++) patch[v * S(LANES) + k] = pack.at[k];
  }
}

// One thread's part in fetching the slabs. Neighbouring threads read neighbours: terms if `S(BY_TERMS)`, else lines.
#define FETCHED (S(LINES) * DEPTH / THREADS)
#define LINE_STEP (S(BY_TERMS) ? THREADS / DEPTH : 0)
#define TERM_STEP (S(BY_TERMS) ? 0 : THREADS / S(LINES))
#define OWN_LINE (S(BY_TERMS) ? THREAD / DEPTH : THREAD % S(LINES))
#define OWN_TERM (S(BY_TERMS) ? THREAD % DEPTH : THREAD / S(LINES))

typedef struct {
  const __global Real *next;
  i32 lines_left;
  Real held[FETCHED];
} S(Fetcher);

INLINE void S(begin)(S(Fetcher) *fetcher, const Factor *factor, const __global char *buffer, u64 matrix, u64 first_line, u64 first_term) {
  const u64 offset = matrix * factor->matrix_stride + (first_line + OWN_LINE) * factor->line_stride;
  fetcher->next = ADDRESSED(const Real, buffer, factor->data) + offset + (first_term + OWN_TERM) * factor->term_stride;
  fetcher->lines_left = i32(lesser_u64(S(LINES), factor->lines - first_line)) - i32(OWN_LINE);
}

INLINE void S(fetch)(S(Fetcher) *fetcher, const Factor *factor, i32 terms_left, Real padding) {
  const u64 stride = S(BY_TERMS) ? LINE_STEP * factor->line_stride : TERM_STEP * factor->term_stride;
  UNROLL for (u32 i = 0; i < FETCHED; i++) {
    const bool exists = i32(i * LINE_STEP) < fetcher->lines_left && i32(OWN_TERM + i * TERM_STEP) < terms_left;
    fetcher->held[i] = exists ? fetcher->next[i * stride] : padding;
  }
  fetcher->next += S(BY_TERMS) ? DEPTH : DEPTH * factor->term_stride;
}

INLINE void S(put)(const S(Fetcher) *fetcher, __local S(Slab) *slab) {
  UNROLL for (u32 i = 0; i < FETCHED; i++) {
    const u32 line = OWN_LINE + i * LINE_STEP;
    slab->at[OWN_TERM + i * TERM_STEP][line / S(LANES)].at[line % S(LANES)] = fetcher->held[i];
  }
}

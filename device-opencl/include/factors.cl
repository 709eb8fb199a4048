// The arguments of a matrix product.

// The rows of the left factor, or the columns of the right one.
typedef struct {
  u64 data, lines, matrix_stride, line_stride, term_stride;
} Factor;

typedef struct {
  Factor left, right;
  u64 chains, batch, terms;
} Factors;

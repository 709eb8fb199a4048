// Where one reduction's results go.
//
// Here and elsewhere, a struct in memory is copied to a variable before a function is given it. Otherwise NVIDIA's compiler may
// never finish.
INLINE ACCUMULATOR R(start)(const Context *context, u64 output) {
  if (TARGET.drops_old) return TARGET.identity;
  const R(Value) old = OUTPUTS[output];
  return R(from_value)(context, old);
}

INLINE void R(store)(const Context *context, u64 output, ACCUMULATOR root) {
  if (TARGET.buffer) OUTPUTS[output] = R(to_value)(context, R(join)(context, R(start)(context, output), root));
  else *IN_SCRATCH(ACCUMULATOR, TARGET.result) = root;
}

// Stores the root of a line, or of one of its `chunks` chunks for the next pass.
INLINE void R(emit)(const Context *context, u64 index, u64 chunks, ACCUMULATOR root) {
  if (chunks == 1) R(store)(context, index, root);
  else IN_SCRATCH(ACCUMULATOR, TARGET.partials)[index] = root;
}

// Keeps the item's leaf in memory, for a later pass in this reduction's own order.
INLINE void R(spill)(const Context *context, const Item *item, u64 bin, ACCUMULATOR value) {
  __global ACCUMULATOR *const leaf = IN_SCRATCH(ACCUMULATOR, TARGET.scratch) + bin * context->launch->count + item->status.linear;
  const ACCUMULATOR old = *leaf;
  *leaf = R(join)(context, old, value);
}

// The output of the line along the reduction's axis that an item lies on.
INLINE u64 R(line_of)(const Context *context, const Item *item) {
  const u64 row = divide(item->status.linear, TARGET.inner);
  return divide(row, TARGET.len) * TARGET.inner + (item->status.linear - row * TARGET.inner);
}

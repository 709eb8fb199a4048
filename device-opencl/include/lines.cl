// The results of a scan along an axis or within segments, or of a reduction into segments. Each thread makes one.
INLINE ACCUMULATOR prefix(const Context *context, Line line, u64 len) {
  const u64 in_runs = LOWEST_LEVEL > 1 ? len & -SHORTEST_RUN : len;
  ACCUMULATOR root = R(neutral)();
  if (in_runs < len) root = fold_leaves(context, line, in_runs, len - in_runs);
  for (u64 end = in_runs; end != 0; end &= end - 1) {
    const ACCUMULATOR left = *node(context, TARGET.scratch, context->launch->count, line, trailing_zeros_u64(end), end & end - 1);
    root = R(join)(context, left, root);
  }
  return root;
}

INLINE void traverse_lines(const Context *context) {
#if SCANS
  FOR_EACH_INDEX(linear, context->launch->count) {
#if CUTS_AT_OFFSETS
    const Line line = line_around(context, linear);
#else
    const Item item = {status_of(context, linear)};
    const Line line = line_numbered(context, R(line_of)(context, &item));
#endif
    if (line.len == 0) continue;
    const ACCUMULATOR root = prefix(context, line, divide(linear - line.first, line.stride) + !TARGET.is_exclusive);
    OUTPUTS[linear] = R(to_value)(context, R(join)(context, TARGET.identity, root));
  }
#else
  FOR_EACH_INDEX(number, TARGET.segments) {
    const Line line = line_numbered(context, number);
    R(store)(context, number, prefix(context, line, line.len));
  }
#endif
}

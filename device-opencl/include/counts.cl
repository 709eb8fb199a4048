// The second pass of a selection. It turns what each of `chunks` units keeps into the place of its first value.
INLINE void sum_counts(const Context *context) {
  const u64 selected = sum_in_place((__local u64 *)context->room, IN_SCRATCH(u64, TARGET.board), context->launch->chunks);
  if (THREAD != 0) return;
  const u64 kept = lesser_u64(selected, TARGET.outputs);
  Status status = status_of(context, NO_ITEM);
  if (selected > kept && !TARGET.truncates) fail(&status, OVERFLOWED, selected, TARGET.outputs);
  *IN_SCRATCH(u64, TARGET.result) = kept;
  if (TARGET.counter) *ADDRESSED(u64, context->R(companion), TARGET.counter) = kept;
}

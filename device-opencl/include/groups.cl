// Work-groups: a block is a group, of the extents `GROUP_SHAPE`. Code outside the phases runs alike on all its threads.
INLINE Item member_of(const Context *context, u64 unit) {
  const Launch *const launch = context->launch;
  const u32 extents[3] = GROUP_SHAPE;
  const u32 row = THREAD / extents[2];
  Item item = {status_of(context, 0), THREAD, {0}, {row / extents[1], row % extents[1], THREAD % extents[2]}, {0}, false};
  item.status.is_silent = THREAD != 0;
#if IS_PROVEN
  const Position group = unflatten_narrow(u32(unit), launch->divisors[0], launch->divisors[1]);
#else
  const Position group = unflatten(unit, launch->outer, launch->inner);
#endif
  Index linear = 0;
  UNROLL for (int axis = 3 - RANK; axis < 3; axis++) {
    const Index at = group.at[axis] * (Index)extents[axis] + (Index)item.in_group[axis];
    item.group[axis] = group.at[axis];
    item.id[axis] = (Index)launch->offset[axis] + at;
    linear = linear * (Index)launch->shape[axis] + at;
  }
  item.status.linear = linear;
  return item;
}

INLINE void traverse_groups(const Context *context) {
  State state;
  begin(context, &state);
  FOR_EACH_UNIT(unit, context->launch) {
    Item item = member_of(context, unit);
    Own own;
#define LOAD_GROUPS(name, is_written) \
    own.name.at[0] = ZERO_OF(name);   \
    if (HAS_OWN(name, item.group)) own.name.at[0] = OWN_ELEMENT(name, item.group);
    EACH_HELD(LOAD_GROUPS)
    if (THREAD == 0) *VOTE = 0;
    sync_group();
    run_item(context, &state, &item, &own, 0);
    sync_group();
#define STORE_GROUPS(name, is_written) if (is_written && THREAD == 0 && HAS_OWN(name, item.group)) OWN_ELEMENT(name, item.group) = own.name.at[0];
    EACH_HELD(STORE_GROUPS)
  }
  finish(context, &state);
}

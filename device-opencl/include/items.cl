// Work-items, and their own elements. `RANK` and `IS_PROVEN` describe the kernel.
#if IS_PROVEN
typedef i32 Index;
#else
typedef u64 Index;
#endif

// The compiler drops whatever the kernel does not ask for.
typedef struct {
  Status status;
  u64 member, id[3], in_group[3], group[3];
  // Whether its own elements are known to exist.
  bool inside;
} Item;

typedef struct {
  Index at[3];
} Position;

// Most kernels have a block for each unit. A loop would cost them the registers of all that the compiler moves out of it.
#define FOR_EACH_UNIT(unit, launch) \
  ROLLED for (u64 unit = (launch)->first_unit + BLOCK, is_due = true; is_due; is_due = TAKES_MANY_UNITS && (unit += get_num_groups(0)) < (launch)->end_unit)

#define IN_SCRATCH(T, address) ADDRESSED(T, context->scratch, address)
// This block's part of what the launch has in place of local memory.
#define OWN_ROOM(bytes) (IN_SCRATCH(char, context->launch->room) + u64(BLOCK) * (bytes))

INLINE Status status_of(const Context *context, u64 linear) {
  return (Status){context->mailbox, IN_SCRATCH(Log, context->launch->log), u32(context->launch->ticket), linear, false, false};
}

INLINE u64 items_of(const Context *context) {
  const Launch *const launch = context->launch;
  return launch->counter ? *ADDRESSED(const u64, context->counter, launch->counter) : launch->count;
}

INLINE Position unflatten(u64 linear, u64 rows, u64 columns) {
  const u64 row = RANK > 1 ? divide(linear, columns) : 0, plane = RANK > 2 ? divide(row, rows) : 0;
  return (Position){{plane, row - plane * rows, linear - row * columns}};
}

INLINE Position unflatten_narrow(u32 linear, Divisor rows, Divisor columns) {
  const u32 row = RANK > 1 ? divided(linear, columns) : 0, plane = RANK > 2 ? divided(row, rows) : 0;
  return (Position){{i32(plane), i32(row - plane * rows.value), i32(linear - row * columns.value)}};
}

// The item at a position on each axis, counted from the range's first.
INLINE Item item_of(const Context *context, Position position, Index linear, bool inside) {
  const Launch *const launch = context->launch;
  Item item = {status_of(context, linear), 0, {0}, {0}, {0}, inside};
  UNROLL for (int axis = 3 - RANK; axis < 3; axis++) {
    item.id[axis] = (Index)launch->offset[axis] + position.at[axis];
    item.group[axis] = divide(position.at[axis], launch->group_shape[axis]);
    item.in_group[axis] = position.at[axis] - item.group[axis] * launch->group_shape[axis];
    item.member = item.member * launch->group_shape[axis] + item.in_group[axis];
  }
  return item;
}

// The item `later` places after the one at a row-major position. In a proven form it must be in the same row.
INLINE Item item_at(const Context *context, u64 linear, u32 later, bool inside) {
  const Launch *const launch = context->launch;
#if IS_PROVEN
  Position position = unflatten_narrow(u32(linear), launch->divisors[0], launch->divisors[1]);
  position.at[2] += i32(later);
  return item_of(context, position, i32(linear) + i32(later), true);
#else
  return item_of(context, unflatten(linear + later, launch->shape[1], launch->shape[2]), linear + later, inside);
#endif
}

// An accessor's extents, padded in front with ones.
typedef struct {
  u64 at[3];
  int rank;
} Extents;

#define RANK_OF(name) (int)(sizeof(context->args->name.extent) / sizeof(u64))
#define EXTENT_OF(name, from_last) (RANK_OF(name) > from_last ? context->args->name.extent[(3 * RANK_OF(name) - 1 - from_last) % RANK_OF(name)] : 1)
#define EXTENTS_OF(name) ((Extents){{EXTENT_OF(name, 2), EXTENT_OF(name, 1), EXTENT_OF(name, 0)}, RANK_OF(name)})

INLINE bool has_element(Extents extents, const u64 *id) {
  bool has = true;
  UNROLL for (int axis = 0; axis < 3; axis++) has &= axis < 3 - extents.rank || id[axis] < extents.at[axis];
  return has;
}

INLINE Index position_of(Extents extents, const u64 *id) {
  Index position = 0;
  UNROLL for (int axis = 0; axis < 3; axis++) {
    if (axis >= 3 - extents.rank) position = position * (Index)extents.at[axis] + (Index)id[axis];
  }
  return position;
}

// Fails the item if it has no element at this id.
INLINE bool lacks(Item *item, Extents extents, const u64 *id, u64 check) {
  if (item->inside) return false;
  UNROLL for (int axis = 0; axis < 3; axis++) {
    if (axis >= 3 - extents.rank && id[axis] >= extents.at[axis]) return fail(&item->status, check, id[axis], extents.at[axis]), true;
  }
  return false;
}

INLINE View chunk_of(Ref elements, u64 size, Accessor1 accessor, u64 number) {
  const u64 first = number * accessor.chunk_len;
  return slice(moved(elements, first * size), lesser_u64(accessor.chunk_len, accessor.len - first));
}

#define HAS_OWN(name, id) has_element(EXTENTS_OF(name), id)
#define OWN_POSITION(name, id) position_of(EXTENTS_OF(name), id)
#define OWN_ELEMENT(name, id) context->name##data[OWN_POSITION(name, id)]
#define OWN_CHUNK(name) chunk_of(name.data, sizeof(*name##data), context->args->name, item->id[2])
#define LACKS(name, id, check) lacks(item, EXTENTS_OF(name), id, check)

#if IS_GROUPED
// The group's vote starts as zero, and is never taken back.
#if VOTES_LOCALLY
#define VOTE ((volatile __local u32 *)(context->room + GROUP_BYTES))
#else
#define VOTE ((volatile __global u32 *)OWN_ROOM(VOTE_BYTES))
#endif

INLINE bool any_in_group(const Context *context, bool holds) {
  if (holds) atomic_or(VOTE, 1u);
  sync_group();
  const bool holds_anywhere = *VOTE != 0;
  sync_group();
  return holds_anywhere;
}
#endif

#ifdef MANY
// Which of a thread's items have not returned.
ARRAY(Alive, bool, MANY)

INLINE bool none(Alive alive) {
  bool is_any = false;
  UNROLL for (int k = 0; k < MANY; k++) is_any |= alive.at[k];
  return !is_any;
}

// What runs once for all of a thread's items fails in the name of the first, which must not be one that has returned.
INLINE void blame_one_alive(Item *items, Alive alive) {
  UNROLL for (int k = 1; k < MANY; k++) if (!alive.at[0] && alive.at[k]) items[0].status.linear = items[k].status.linear;
}
#endif

// What follows is included once for each reduction, and `R` gives its names their prefix.
#define ACCUMULATOR R(Accumulator)
#define TARGET (context->args->REDUCTION)
#define OUTPUTS ADDRESSED(R(Value), context->R(buffer), TARGET.buffer)
#define FOR_EACH_INDEX(index, count)               \
  FOR_EACH_UNIT(unit, context->launch)             \
  for (u64 index = unit * THREADS + THREAD; index < (count); index = ~0ul)

// The traversal of a proven form without reductions: blocks of the range's rank, and no division. Each block has one unit.
//
// In the last box a thread takes `MANY` items: `MANY_ROWS` neighbours along `ROW_AXIS`, in each of `MANY_COLUMNS` columns that
// lie 32 apart. It loads all their own elements, runs them, and only then stores, so that the compiler can share their loads
// and have many in flight. In the other boxes a thread takes one item.
INLINE Item item_in_box(const Context *context, Position position, i32 number) {
  const Launch *const launch = context->launch;
  position.at[ROW_AXIS] += number / MANY_COLUMNS;
  position.at[2] += number % MANY_COLUMNS * 32;
  const i32 linear = (position.at[0] * i32(launch->shape[1]) + position.at[1]) * i32(launch->shape[2]) + position.at[2];
  return item_of(context, position, linear, true);
}

INLINE void load_own(const Context *context, const Item *item, Own *own) {
#define LOAD_OWN(name, is_written) \
  own->name.at[0] = ZERO_OF(name); \
  if (!IS_FRESH(name, is_written)) own->name.at[0] = OWN_ELEMENT(name, item->id);
  EACH_HELD(LOAD_OWN)
}

INLINE void store_own(const Context *context, const Item *item, const Own *own) {
#define STORE_OWN(name, is_written) if (is_written) OWN_ELEMENT(name, item->id) = own->name.at[0];
  EACH_HELD(STORE_OWN)
}

INLINE void run_one(const Context *context, Position position) {
  Item item = item_in_box(context, position, 0);
  Own own;
  load_own(context, &item, &own);
  body(context, &item, &own, 0, 0, 0);
  if (!item.status.failed) store_own(context, &item, &own);
}

INLINE void run_many(const Context *context, Position first) {
  Item items[MANY];
  Own owns[MANY];
  UNROLL for (int k = 0; k < MANY; k++) {
    items[k] = item_in_box(context, first, k);
    load_own(context, &items[k], &owns[k]);
  }
#if SHARES_LOOPS
  together(context, items, owns);
#else
  UNROLL for (int k = 0; k < MANY; k++) body(context, &items[k], &owns[k], 0, 0, 0);
#endif
  // Nobody will read them, and this way an element that is always written is never loaded.
  bool has_failed = false;
  UNROLL for (int k = 0; k < MANY; k++) has_failed |= items[k].status.failed;
  if (has_failed) return;
  UNROLL for (int k = 0; k < MANY; k++) store_own(context, &items[k], &owns[k]);
}

// Gives the thread's position in the box, and says whether that has one.
INLINE bool locate(const Boxed *box, u32 unit, Position *position) {
  const Position block = unflatten_narrow(unit - box->first_block, box->rows, box->columns);
  u32 thread = THREAD;
  bool is_inside = true;
  UNROLL for (int axis = 2; axis >= 3 - RANK; axis--) {
    const u32 level = box->levels[axis];
    // The slowest axis takes the threads that are left.
    const u32 at = (u32(block.at[axis]) << level) + (axis == 3 - RANK ? thread : thread & (1u << level) - 1);
    is_inside &= at < box->threads[axis];
    position->at[axis] = i32(at);
    thread >>= level;
  }
  return is_inside;
}

INLINE void traverse_blocks(const Context *context) {
  const Boxed *const boxes = context->launch->boxes;
  const u32 unit = u32(context->launch->first_unit) + BLOCK;
  Position position = {0};
  if (MANY > 1 && unit >= boxes[2].first_block) {
    if (!locate(&boxes[2], unit, &position)) return;
    position.at[ROW_AXIS] *= MANY_ROWS;
    if (MANY_COLUMNS > 1) position.at[2] = (position.at[2] & ~31) * MANY_COLUMNS + (position.at[2] & 31);
    run_many(context, position);
    return;
  }
  // Indexing at run time could make the compiler copy the whole launch.
  Boxed box = boxes[0];
  if (MANY > 1 && unit >= boxes[1].first_block) box = boxes[1];
  if (!locate(&box, unit, &position)) return;
  UNROLL for (int axis = 3 - RANK; axis < 3; axis++) position.at[axis] += i32(box.start[axis]);
  // A counted range has no other boxes.
  if (!IS_COUNTED || u64(position.at[2]) < items_of(context)) run_one(context, position);
}

// A single task.
INLINE void run_single(const Context *context) {
  Item item = item_of(context, (Position){0}, 0, true);
  Own own;
  State state;
  run_item(context, &state, &item, &own, 0);
}

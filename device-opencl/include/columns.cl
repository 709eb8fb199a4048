// Lines that are `inner` items apart. A thread goes down a chunk of `ROWS * 2^chunk_level` items of `WIDTH` neighbouring
// lines, and carries their subtrees as a binary counter does. It keeps `LEVELS` of those.
INLINE void run_column_task(const Context *context, State *state, u64 task, u64 packs_across) {
  const Launch *const launch = context->launch;
  const u64 chunk = divide(task, packs_across), column = (task - chunk * packs_across) * WIDTH;
  const u64 outer = divide(chunk, launch->chunks), top = (chunk - outer * launch->chunks) * ROWS << launch->chunk_level;
  const u32 mask = mask_of(column, launch->inner);
  Leaf waiting[LEVELS + 1][WIDTH], roots[WIDTH];
  ROLLED for (u32 turn = 0; turn < 1u << launch->chunk_level; turn++) {
    const u64 row = top + turn * ROWS;
    Packs packs;
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      packs.first[r] = (outer * launch->len + row + r) * launch->inner + column;
      packs.mask[r] = row + r < launch->len ? mask : 0;
    }
    Leaves leaves;
    run_packs(context, state, &packs, IN_LINES, &leaves);
    const u32 carries = trailing_zeros_u32(~turn);
    UNROLL for (u32 line = 0; line < WIDTH; line++) {
      Leaf down[ROWS];
      UNROLL for (u32 r = 0; r < ROWS; r++) down[r] = leaves.at[r][line];
      FOLD_LEAVES(down, ROWS)
      roots[line] = down[0];
    }
    ROLLED for (u32 level = 0; level < carries; level++) {
      UNROLL for (u32 line = 0; line < WIDTH; line++) {
        const Leaf left = waiting[level][line];
        roots[line] = join_leaves(context, left, roots[line]);
      }
    }
    UNROLL for (u32 line = 0; line < WIDTH; line++) waiting[carries][line] = roots[line];
  }
  UNROLL for (u32 line = 0; line < WIDTH; line++) {
#define EMIT(name) \
    if (mask >> line & 1 && !context->args->name.spills) name##_emit(context, chunk * launch->inner + column + line, launch->chunks, roots[line].name);
    EACH_ORDERED(EMIT)
  }
}

INLINE void traverse_columns(const Context *context) {
  const Launch *const launch = context->launch;
  const u64 packs_across = (launch->inner + WIDTH - 1) / WIDTH;
  State state;
  begin(context, &state);
  FOR_EACH_INDEX(task, launch->outer * launch->chunks * packs_across) run_column_task(context, &state, task, packs_across);
  finish(context, &state);
}

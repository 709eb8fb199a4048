// How a thread runs `ROWS` packs of `WIDTH` neighbouring items. It loads their own elements first, as vectors, runs the
// bodies on registers, and stores them back.
#define FULL_MASK ((1u << WIDTH) - 1)
#define ROW_LEN (THREADS * WIDTH)
#define UNIT_LEN (ROWS * ROW_LEN)

// The linear position of each pack's first item, and which of its items exist.
typedef struct {
  u64 first[ROWS];
  u32 mask[ROWS];
} Packs;

typedef struct {
  Leaf at[ROWS][WIDTH];
} Leaves;

// Which items of the pack at `position` lie below `end`. A position before zero has wrapped around.
INLINE u32 mask_of(u64 position, u64 end) {
  u32 mask = 0;
  UNROLL for (u32 k = 0; k < WIDTH; k++) mask |= u32(position + k < end) << k;
  return mask;
}

INLINE Leaf run_item(const Context *context, State *state, Item *item, Own *own, int k) {
  Leaf leaf = hole();
  body(context, item, own, k, &leaf, state);
  // Nobody will read them, and this way an element that is always written is never loaded.
#define FORGET(name, is_written) if (item->status.failed) own->name.at[k] = ZERO_OF(name);
  EACH_HELD(FORGET)
  return leaf;
}

INLINE void run_checked(const Context *context, State *state, u64 first, u32 mask, Leaf *leaves) {
  Own own;
  UNROLL for (u32 k = 0; k < WIDTH; k++) {
    const Item item = item_at(context, first + k, 0, false);
#define LOAD_CHECKED(name, is_written) \
    own.name.at[k] = ZERO_OF(name);    \
    if (mask >> k & 1 && (IS_PROVEN || HAS_OWN(name, item.id)) && !IS_FRESH(name, is_written)) own.name.at[k] = OWN_ELEMENT(name, item.id);
    EACH_HELD(LOAD_CHECKED)
  }
  UNROLL for (u32 k = 0; k < WIDTH; k++) {
    leaves[k] = hole();
    if (!(mask >> k & 1)) continue;
    Item item = item_at(context, first + k, 0, false);
    leaves[k] = run_item(context, state, &item, &own, k);
#define STORE_CHECKED(name, is_written) if (is_written && (IS_PROVEN || HAS_OWN(name, item.id))) OWN_ELEMENT(name, item.id) = own.name.at[k];
    EACH_HELD(STORE_CHECKED)
  }
}

#if STREAMS
// Each pack is whole or absent. If `is_whole`, none is absent.
INLINE void run_vectors(const Context *context, State *state, const Packs *packs, bool is_whole, Leaves *leaves) {
#define EXISTS (is_whole || packs->mask[r] != 0)
#define VECTOR_OF(name) ((__global name##Pack *)(context->name##data + packs->first[r]))->whole
  Own own[ROWS];
  UNROLL for (u32 r = 0; r < ROWS; r++) {
#define LOAD_VECTOR(name, is_written) \
    own[r].name.whole = 0;            \
    if (EXISTS && !IS_FRESH(name, is_written)) own[r].name.whole = VECTOR_OF(name);
    EACH_HELD(LOAD_VECTOR)
  }
  UNROLL for (u32 r = 0; r < ROWS; r++) {
    UNROLL for (u32 k = 0; k < WIDTH; k++) leaves->at[r][k] = hole();
    if (!EXISTS) continue;
    UNROLL for (u32 k = 0; k < WIDTH; k++) {
      Item item = item_at(context, packs->first[r], k, true);
      leaves->at[r][k] = run_item(context, state, &item, &own[r], k);
    }
#define STORE_VECTOR(name, is_written) if (is_written) VECTOR_OF(name) = own[r].name.whole;
    EACH_HELD(STORE_VECTOR)
  }
}
#endif

// One copy of the code. It has arrays of its own, since indexing the caller's at run time would push them out of registers.
INLINE void run_ragged(const Context *context, State *state, const Packs *packs, Leaves *leaves) {
  u64 first[ROWS];
  u32 masks = 0;
  UNROLL for (u32 r = 0; r < ROWS; r++) first[r] = packs->first[r], masks |= packs->mask[r] << WIDTH * r;
  Leaf rows[ROWS][WIDTH];
  ROLLED for (u32 r = 0; r < ROWS; r++) run_checked(context, state, first[r], masks >> WIDTH * r, rows[r]);
  UNROLL for (u32 k = 0; k < ROWS * WIDTH; k++) leaves->at[k / WIDTH][k % WIDTH] = rows[k / WIDTH][k % WIDTH];
}

// In a launch with `vectors`, each pack of a line is whole or absent. That need not hold at the ends of one line through all items.
enum Place { IN_LINES, IN_THE_MIDDLE, AT_ENDS };

INLINE void run_packs(const Context *context, State *state, const Packs *packs, enum Place place, Leaves *leaves) {
  // The items gather by themselves before they join the thread's earlier ones, which keeps runs of rounding short.
#define SET_ASIDE(name)                                  \
  const name##_Accumulator name##_earlier = state->name; \
  state->name = name##_neutral();
  EACH_FREE(SET_ASIDE)
#if STREAMS
  if (LIKELY(context->launch->vectors && place != AT_ENDS)) run_vectors(context, state, packs, place != IN_LINES, leaves);
  else
#endif
    run_ragged(context, state, packs, leaves);
#define TAKE_BACK(name) state->name = name##_join(context, name##_earlier, state->name);
  EACH_FREE(TAKE_BACK)
}

// Leaves the tree over an array in its first element.
#define FOLD_LEAVES(leaves, count)                                                                                      \
  UNROLL for (u32 run = 1; run < count; run *= 2) {                                                                     \
    UNROLL for (u32 k = 0; k < count; k += 2 * run) (leaves)[k] = join_leaves(context, (leaves)[k], (leaves)[k + run]); \
  }

// Hands the root of each pack of one reduction to a function of `tree.cl`.
#define END_UNIT(name, function, index)                                          \
  {                                                                              \
    name##_Accumulator roots[ROWS];                                              \
    UNROLL for (u32 r = 0; r < ROWS; r++) roots[r] = leaves.at[r][0].name;       \
    name##_##function(context, roots, index);                                    \
  }

// Runs this thread's part of the items from `unit_first` on, of which those below `count` exist.
INLINE void run_unit(const Context *context, State *state, u64 unit_first, u64 count, Packs *packs, Leaves *leaves) {
  UNROLL for (u32 r = 0; r < ROWS; r++) {
    packs->first[r] = unit_first + r * ROW_LEN + THREAD * WIDTH;
    packs->mask[r] = mask_of(packs->first[r], count);
  }
  run_packs(context, state, packs, unit_first < count && count - unit_first >= UNIT_LEN ? IN_THE_MIDDLE : AT_ENDS, leaves);
}

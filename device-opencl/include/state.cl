// What an item and a thread keep. These lists describe the kernel:
// - `EACH_HELD(X)` has `X(name, is_written)` for each accessor whose own elements a thread holds in registers;
// - `EACH_ORDERED`, `EACH_FREE` and `EACH_BINNED` have `X(name)` for each reduction with that role.
#define DECLARE_PACK(name, is_written) name##Pack name;
#define DECLARE_ACCUMULATOR(name) name##_Accumulator name;
#define DECLARE_KEPT(name) name##_Kept name;

typedef struct {
  EACH_HELD(DECLARE_PACK)
  u8 nothing;
} Own;

typedef struct {
  EACH_ORDERED(DECLARE_ACCUMULATOR)
  u8 nothing;
} Leaf;

typedef struct {
  EACH_FREE(DECLARE_ACCUMULATOR)
  EACH_BINNED(DECLARE_KEPT)
  u8 nothing;
} State;

INLINE Leaf hole(void) {
  Leaf leaf;
#define MAKE_HOLE(name) leaf.name = name##_neutral();
  EACH_ORDERED(MAKE_HOLE)
  return leaf;
}

INLINE Leaf join_leaves(const Context *context, Leaf left, Leaf right) {
#define JOIN_LEAVES(name) left.name = name##_join(context, left.name, right.name);
  EACH_ORDERED(JOIN_LEAVES)
  return left;
}

INLINE void begin(const Context *context, State *state) {
#define BEGIN_FREELY(name) state->name = name##_neutral();
#define BEGIN_BINS(name) name##_begin(context, &state->name);
  EACH_FREE(BEGIN_FREELY)
  EACH_BINNED(BEGIN_BINS)
}

INLINE void finish(const Context *context, State *state) {
#define END_BINS(name) name##_end(context, &state->name);
#define END_FREELY(name) name##_end_freely(context, state->name);
  EACH_BINNED(END_BINS)
  EACH_FREE(END_FREELY)
}

#define IS_FRESH(name, is_written) (is_written && context->args->name.fresh)
#define ZERO_OF(name) ((name##Element){0})

// The parts of a kernel's `Arguments`.
#define ACCESSOR(RANK)                                 \
  typedef struct {                                     \
    u64 data, extent[RANK], fresh, len, chunk_len;     \
  } Accessor##RANK;

ACCESSOR(1)
ACCESSOR(2)
ACCESSOR(3)

// One reduction's arguments. `plan/record.rs` describes them.
#define TARGET_OF(Name, Accumulator)                                                   \
  typedef struct {                                                                     \
    u64 buffer, result, scratch, partials, locks;                                      \
    u64 outputs, drops_old, spills, len, inner, shared_offset, copies, replicas;       \
    u64 offsets, counter, board, segments, has_narrow_offsets, is_exclusive, truncates; \
    Accumulator identity;                                                              \
  } Name;

// What every `Context` starts with. The elements of each accessor follow, and the buffers of each reduction.
#define COMMON_CONTEXT                                 \
  const Launch *launch;                                \
  const Arguments *args;                               \
  __global Mailbox *mailbox;                           \
  __global char *scratch;                              \
  __global const char *counter;                        \
  __local char *room, *bins;

// The neighbouring own elements that a thread holds. Each has a vector of the same size, by which it moves.
#define PACK(Name, T, Vector) \
  typedef union {             \
    Vector whole;             \
    T at[WIDTH];              \
  } Name;

#define LONE_PACK(Name, T) \
  typedef struct {         \
    T at[WIDTH];           \
  } Name;

// A float, as what it adds to two neighbouring limbs of an exact sum, and to its flags.
typedef struct {
  u32 limb;
  i64 low, high, flags;
} Split;

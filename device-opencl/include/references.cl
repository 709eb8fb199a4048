// References, which can lead to any kind of memory. `codegen/places.rs` says how they are used.
enum { IN_GLOBAL, IN_LOCAL, IN_PRIVATE, IN_CONSTANT };

typedef struct {
  u32 memory;
  __global char *in_global;
  __local char *in_local;
  __private char *in_private;
  __constant char *in_constant;
  u64 offset;
} Ref;

#define global_ref(pointer) ((Ref){IN_GLOBAL, (__global char *)(pointer), 0, 0, 0, 0})
#define local_ref(pointer) ((Ref){IN_LOCAL, 0, (__local char *)(pointer), 0, 0, 0})
#define private_ref(pointer) ((Ref){IN_PRIVATE, 0, 0, (__private char *)(pointer), 0, 0})
#define constant_ref(pointer) ((Ref){IN_CONSTANT, 0, 0, 0, (__constant char *)(pointer), 0})

#define GLOBAL_AT(T, ref) ((__global T *)((ref).in_global + (ref).offset))
#define LOCAL_AT(T, ref) ((__local T *)((ref).in_local + (ref).offset))
#define PRIVATE_AT(T, ref) ((__private T *)((ref).in_private + (ref).offset))

INLINE Ref moved(Ref ref, u64 bytes) {
  ref.offset += bytes;
  return ref;
}

#define REFERENT(T)                                                                \
  INLINE T load_##T(Ref ref) {                                                     \
    if (ref.memory == IN_GLOBAL) return *GLOBAL_AT(T, ref);                        \
    if (ref.memory == IN_LOCAL) return *LOCAL_AT(T, ref);                          \
    if (ref.memory == IN_PRIVATE) return *PRIVATE_AT(T, ref);                      \
    return *(__constant T *)(ref.in_constant + ref.offset);                        \
  }                                                                                \
  INLINE void store_##T(Ref ref, T value) {                                        \
    if (ref.memory == IN_GLOBAL) *GLOBAL_AT(T, ref) = value;                       \
    else if (ref.memory == IN_LOCAL) *LOCAL_AT(T, ref) = value;                    \
    else *PRIVATE_AT(T, ref) = value;                                              \
  }

// It has as many extents as its rank.
typedef struct {
  Ref data;
  u64 extent[3];
} View;

INLINE View slice(Ref first, u64 len) { return (View){first, {len}}; }

// Local memory with each word of a value in a plane of its own, so that a row of one field is loaded as a vector.
#define PLANAR(T, Part)                                                                                   \
  typedef union { T whole; Part at[sizeof(T) / sizeof(Part)]; } T##parts;                                 \
  INLINE T T##from_planes(const __local T *memory, i32 len, i32 position) {                               \
    T##parts parts;                                                                                       \
    UNROLL for (i32 k = 0; k < sizeof(T) / sizeof(Part); k++) parts.at[k] = ((const __local Part *)memory)[k * len + position]; \
    return parts.whole;                                                                                   \
  }                                                                                                       \
  INLINE void T##to_planes(__local T *memory, i32 len, i32 position, T value) {                           \
    const T##parts parts = {value};                                                                       \
    UNROLL for (i32 k = 0; k < sizeof(T) / sizeof(Part); k++) ((__local Part *)memory)[k * len + position] = parts.at[k]; \
  }

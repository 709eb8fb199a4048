// The kernel language's types and operations, with Rust's meaning. Each function ends in the name of its operands' type.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8, boolean;
typedef ushort u16, f16, bf16;
typedef uint u32;
typedef ulong u64;
typedef float f32;

// Casts are spelt as in C++.
#define i8(x) ((i8)(x))
#define i16(x) ((i16)(x))
#define i32(x) ((i32)(x))
#define i64(x) ((i64)(x))
#define u8(x) ((u8)(x))
#define u16(x) ((u16)(x))
#define u32(x) ((u32)(x))
#define u64(x) ((u64)(x))
#define f16(x) ((f16)(x))
#define bf16(x) ((bf16)(x))
#define f32(x) ((f32)(x))
#define f64(x) ((f64)(x))
#define boolean(x) ((boolean)(x))

#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define FUNCTION static inline
// The rest of these are no part of OpenCL C, and only make the code faster or check it.
#ifdef __clang__
#define INLINE static inline __attribute__((always_inline))
#define OUTLINED static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define OFFSET(type, field) __builtin_offsetof(type, field)
#define HAS_SIZE(type, bytes) _Static_assert(sizeof(type) == bytes, "the host has another size of " #type);
#define AT(type, field, offset) _Static_assert(OFFSET(type, field) == offset, "the host has " #field " elsewhere");
#else
#define INLINE FUNCTION
#define OUTLINED static
#define LIKELY(condition) (condition)
#define UNLIKELY(condition) (condition)
#define UNROLL
#define ROLLED
#define OFFSET(type, field) ((size_t) & ((type *)0)->field)
#define HAS_SIZE(type, bytes) extern __constant char type##_has_its_size[sizeof(type) == bytes ? 1 : -1];
#define AT(type, field, offset)
#endif

typedef struct {
  u8 nothing;
} Unit;

#define ARRAY(Name, T, LEN)                                                        \
  typedef struct { T at[LEN]; } Name;                                              \
  INLINE void Name##fill(Name *array, T value) {                                   \
    for (u32 k = 0; k < LEN; k++) array->at[k] = value;                            \
  }                                                                                \
  INLINE Name Name##repeat(T value) {                                              \
    Name array;                                                                    \
    Name##fill(&array, value);                                                     \
    return array;                                                                  \
  }

#define BITS(T) (8 * (u32)sizeof(T))

INLINE u32 reversed_32(u32 x) {
  x = (x & 0x55555555u) << 1 | (x >> 1 & 0x55555555u);
  x = (x & 0x33333333u) << 2 | (x >> 2 & 0x33333333u);
  x = (x & 0x0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0fu);
  x = (x & 0x00ff00ffu) << 8 | (x >> 8 & 0x00ff00ffu);
  return x << 16 | x >> 16;
}

INLINE u64 reversed_64(u64 x) { return u64(reversed_32(u32(x))) << 32 | reversed_32(u32(x >> 32)); }

#define ORDERED(T)                                                                 \
  INLINE T lesser_##T(T a, T b) { return b < a ? b : a; }                          \
  INLINE T greater_##T(T a, T b) { return b > a ? b : a; }                         \
  INLINE T minimum_##T(T a, T b) { return b < a ? b : a; }                         \
  INLINE T maximum_##T(T a, T b) { return b > a ? b : a; }

// `U` is `T` without a sign, and `W` the register that holds it. Unsigned arithmetic wraps, where C leaves signed overflow
// undefined.
#define INTEGER(T, U, W, IS_SIGNED)                                                                  \
  ORDERED(T)                                                                                         \
  INLINE T add_##T(T a, T b) { return T(W(a) + W(b)); }                                              \
  INLINE T sub_##T(T a, T b) { return T(W(a) - W(b)); }                                              \
  INLINE T mul_##T(T a, T b) { return T(W(a) * W(b)); }                                              \
  INLINE T neg_##T(T a) { return T(0 - W(a)); }                                                      \
  INLINE T quotient_##T(T a, T b) { return IS_SIGNED && b == T(-1) ? neg_##T(a) : T(a / b); }        \
  INLINE T modulo_##T(T a, T b) { return IS_SIGNED && b == T(-1) ? T(0) : T(a % b); }                \
  INLINE T shl_##T(T a, u32 by) { return T(W(a) << (by & BITS(T) - 1)); }                            \
  INLINE T shr_##T(T a, u32 by) { return T(a >> (by & BITS(T) - 1)); }                               \
  INLINE u32 count_ones_##T(T x) { return u32(popcount(W(U(x)))); }                                  \
  INLINE u32 leading_zeros_##T(T x) { return u32(clz(W(U(x)))) - (BITS(W) - BITS(T)); }              \
  INLINE u32 trailing_zeros_##T(T x) { return count_ones_##T(T(~W(x) & W(x) - 1)); }                 \
  INLINE T reverse_bits_##T(T x) { return T(reversed_64(u64(x)) >> (64 - BITS(T))); }                \
  INLINE T mul_high_##T(T a, T b) { return mul_hi(a, b); }

ORDERED(boolean)
INTEGER(i8, u8, u32, 1)
INTEGER(i16, u16, u32, 1)
INTEGER(i32, u32, u32, 1)
INTEGER(i64, u64, u64, 1)
INTEGER(u8, u8, u32, 0)
INTEGER(u16, u16, u32, 0)
INTEGER(u32, u32, u32, 0)
INTEGER(u64, u64, u64, 0)

// `as` from a float. OpenCL only recommends that NaN become 0.
#define SATURATE(F, T, native) \
  INLINE T saturate_##F##_##T(F x) { return x != x ? 0 : convert_##native##_sat_rtz(x); }

// `fmin` and `fmax` need not tell the zeros apart. Equal operands differ at most in their signs.
#define FLOAT(F, as_float, U, as_bits)                                                                              \
  INLINE F bitcast_##U##_##F(U bits) { return as_float(bits); }                                                     \
  INLINE U bitcast_##F##_##U(F x) { return as_bits(x); }                                                            \
  INLINE F modulo_##F(F a, F b) { return fmod(a, b); }                                                              \
  INLINE F lesser_##F(F a, F b) { return a == b ? as_float(as_bits(a) | as_bits(b)) : b < a || a != a ? b : a; }    \
  INLINE F greater_##F(F a, F b) { return a == b ? as_float(as_bits(a) & as_bits(b)) : b > a || a != a ? b : a; }   \
  INLINE F minimum_##F(F a, F b) { return a == b ? as_float(as_bits(a) | as_bits(b)) : a < b || a != a ? a : b; }   \
  INLINE F maximum_##F(F a, F b) { return a == b ? as_float(as_bits(a) & as_bits(b)) : a > b || a != a ? a : b; }   \
  SATURATE(F, i8, char) SATURATE(F, i16, short) SATURATE(F, i32, int) SATURATE(F, i64, long)                        \
  SATURATE(F, u8, uchar) SATURATE(F, u16, ushort) SATURATE(F, u32, uint) SATURATE(F, u64, ulong)

FLOAT(f32, as_float, u32, as_uint)
#ifdef cl_khr_fp64
typedef double f64;
FLOAT(f64, as_double, u64, as_ulong)
#endif

#define bitcast_f16_u16(x) u16(x)
#define bitcast_bf16_u16(x) u16(x)
#define bitcast_u16_f16(x) f16(x)
#define bitcast_u16_bf16(x) bf16(x)

// The compiler itself never contracts or regroups: `fast_math` spells out each `fma`, and none across a fence.
#define arithmetic_fence(x) (x)

INLINE u64 divide(u64 a, u64 b) { return (a | b) >> 32 ? a / b : u32(a) / u32(b); }

// Where `WINDROW_VERIFY_PROOFS` is set, these stand for what was proven. They fail by a store to no memory: a trap would be a
// way past a barrier, which crashes PoCL's compiler.
#define assert_proven(holds) ((holds) ? (void)0 : (void)(*(volatile __global u32 *)8 = 0))
#ifdef __clang__
INLINE i32 verified(i64 narrow) { return assert_proven(narrow == i32(narrow)), i32(narrow); }
#endif

// The kernel language's types and operations, with Rust's meaning.
#pragma once

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
using f16 = u16;
using bf16 = u16;

#define INLINE __forceinline__
#define INLINED __attribute__((always_inline))
#define ALIGNED(bytes) alignas(bytes)
#define HAS_SIZE(type, bytes) static_assert(sizeof(type) == bytes);
#define LIKELY(condition) __builtin_expect(condition, true)
#define UNLIKELY(condition) __builtin_expect(condition, false)
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

struct Unit {};

template <class T, u64 N> struct Array {
  T at[N ? N : 1];
  INLINE T &operator[](u64 index) { return at[index]; }
  INLINE const T &operator[](u64 index) const { return at[index]; }
};

template <class T, u64 N, class Value> INLINE void fill(Array<T, N> &array, Value value) {
  // Unrolled, a few thousand elements take the compiler minutes.
  if constexpr (N <= 256) {
    for (u64 k = 0; k < N; k++) array[k] = value;
  } else {
    ROLLED for (u64 k = 0; k < N; k++) array[k] = value;
  }
}

template <class T, u64 N> INLINE Array<T, N> repeat(T value) {
  Array<T, N> array;
  fill(array, value);
  return array;
}

template <class T, int RANK> struct View {
  T *data;
  u64 extent[RANK];
  INLINE T &operator[](u64 position) const { return data[position]; }
};

template <class T> INLINE View<T, 1> slice(const View<T, 1> &whole, u64 start, u64 len) { return {whole.data + start, {len}}; }
template <class T, u64 N> INLINE View<T, 1> slice(Array<T, N> *whole, u64 start, u64 len) { return {whole->at + start, {len}}; }

template <class A, class B> constexpr bool SAME = false;
template <class A> constexpr bool SAME<A, A> = true;
template <bool, class A, class B> struct Either { using Type = A; };
template <class A, class B> struct Either<false, A, B> { using Type = B; };

template <class T> constexpr bool FLOAT = SAME<T, f32> || SAME<T, f64>;
template <class T> constexpr bool SIGNED = SAME<T, i8> || SAME<T, i16> || SAME<T, i32> || SAME<T, i64>;
template <class T> constexpr u32 BITS = 8 * sizeof(T);
// The register that holds a `T`. Unsigned arithmetic wraps, where C++ leaves signed overflow undefined.
template <class T> using Word = typename Either<sizeof(T) == 8, u64, u32>::Type;
template <class T> INLINE Word<T> zero_extended(T x) { return Word<T>(x) & ~Word<T>(0) >> (BITS<Word<T>> - BITS<T>); }

template <class To, class From> INLINE To bitcast(From from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T> INLINE T add(T a, T b) { return T(Word<T>(a) + Word<T>(b)); }
template <class T> INLINE T sub(T a, T b) { return T(Word<T>(a) - Word<T>(b)); }
template <class T> INLINE T mul(T a, T b) { return T(Word<T>(a) * Word<T>(b)); }
template <class T> INLINE T neg(T a) { return T(0 - Word<T>(a)); }
template <class T> INLINE T quotient(T a, T b) { return SIGNED<T> && b == T(-1) ? neg(a) : T(a / b); }
template <class T> INLINE T modulo(T a, T b) { return SIGNED<T> && b == T(-1) ? T(0) : T(a % b); }
INLINE f32 modulo(f32 a, f32 b) { return fmodf(a, b); }
INLINE f64 modulo(f64 a, f64 b) { return fmod(a, b); }
template <class T, class S> INLINE T shl(T a, S by) { return T(Word<T>(a) << (u32(by) & BITS<T> - 1)); }
template <class T, class S> INLINE T shr(T a, S by) { return T(a >> (u32(by) & BITS<T> - 1)); }

template <class T> INLINE u32 count_ones(T x) { return sizeof(T) == 8 ? __popcll(u64(x)) : __popc(u32(zero_extended(x))); }
template <class T> INLINE u32 leading_zeros(T x) {
  return sizeof(T) == 8 ? __clzll(i64(x)) : __clz(i32(zero_extended(x))) - (32 - BITS<T>);
}
template <class T> INLINE T reverse_bits(T x) {
  if constexpr (sizeof(T) == 8) return T(__brevll(u64(x)));
  else return T(__brev(u32(x)) >> (32 - BITS<T>));
}
template <class T> INLINE u32 trailing_zeros(T x) { return leading_zeros(reverse_bits(x)); }
template <class T> INLINE T mul_high(T a, T b) {
  if constexpr (sizeof(T) == 8) return SIGNED<T> ? T(__mul64hi(a, b)) : T(__umul64hi(a, b));
  else return SIGNED<T> ? T(i64(a) * i64(b) >> BITS<T>) : T(u64(a) * u64(b) >> BITS<T>);
}

// `as` from a float. The instruction saturates at 32 and 64 bits, but only for some types does it turn NaN into 0.
template <class To, class From> INLINE To saturate(From x) {
  if constexpr (sizeof(To) == 8 && SIGNED<To>) return x != x ? 0 : SAME<From, f32> ? __float2ll_rz(x) : __double2ll_rz(x);
  else if constexpr (sizeof(To) == 8) return x != x ? 0 : SAME<From, f32> ? __float2ull_rz(x) : __double2ull_rz(x);
  else if constexpr (SAME<To, u32>) return SAME<From, f32> ? __float2uint_rz(x) : x != x ? 0 : __double2uint_rz(x);
  else {
    constexpr i32 HIGHEST = i32(~0u >> (32 - BITS<To> + SIGNED<To>)), LOWEST = SIGNED<To> ? -HIGHEST - 1 : 0;
    const i32 wide = SAME<From, f32> ? __float2int_rz(x) : x != x ? 0 : __double2int_rz(x);
    return To(wide < LOWEST ? LOWEST : wide > HIGHEST ? HIGHEST : wide);
  }
}

// Assembly, because the compiler may fold its own functions without regard to the sign of zero.
#define FLOAT_INSTRUCTION(name, type, constraint, instruction)                                     \
  INLINE type name(type a, type b) {                                                               \
    type result;                                                                                   \
    asm(instruction " %0, %1, %2;" : "=" constraint(result) : constraint(a), constraint(b));       \
    return result;                                                                                 \
  }

template <class T> INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T greater(T a, T b) { return b > a ? b : a; }
FLOAT_INSTRUCTION(lesser, f32, "f", "min.f32")
FLOAT_INSTRUCTION(lesser, f64, "d", "min.f64")
FLOAT_INSTRUCTION(greater, f32, "f", "max.f32")
FLOAT_INSTRUCTION(greater, f64, "d", "max.f64")
template <class T> INLINE T minimum(T a, T b) { return a != a ? a : b != b ? b : lesser(a, b); }
template <class T> INLINE T maximum(T a, T b) { return a != a ? a : b != b ? b : greater(a, b); }
#if __CUDA_ARCH__ >= 800
FLOAT_INSTRUCTION(minimum, f32, "f", "min.NaN.f32")
FLOAT_INSTRUCTION(maximum, f32, "f", "max.NaN.f32")
#endif

INLINE f32 approximate_sqrt(f32 x) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// The compiler itself never contracts or regroups: `fast_math` spells out each `fma`, and none across a fence.
template <class T> INLINE T arithmetic_fence(T x) { return x; }

// The sum over this lane and the warp's earlier ones.
template <class T> INLINE T sum_through_lane(T sum) {
  UNROLL for (u32 distance = 1; distance < 32; distance *= 2) {
    const T below = __shfl_up_sync(~0u, sum, distance);
    if (threadIdx.x % 32 >= distance) sum += below;
  }
  return sum;
}

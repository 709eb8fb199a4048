// Relaxed atomics on global or local memory. Each gives the old value.
#define ON_CELL(T, function, cell, x) \
  (cell.memory == IN_LOCAL ? function(LOCAL_AT(volatile T, cell), x) : function(GLOBAL_AT(volatile T, cell), x))

#define NATIVE_ATOMIC(name, T, function) \
  INLINE T atomic_##name##_##T(Ref cell, T x) { return ON_CELL(T, function, cell, x); }

#define COMPARE_EXCHANGE(T, function)                                                                  \
  INLINE T atomic_compare_exchange_##T(Ref cell, T expected, T x) {                                    \
    if (cell.memory == IN_LOCAL) return function(LOCAL_AT(volatile T, cell), expected, x);             \
    return function(GLOBAL_AT(volatile T, cell), expected, x);                                         \
  }                                                                                                    \
  INLINE T atomic_load_##T(Ref cell) { return atomic_add_##T(cell, 0); }                               \
  /* What a cell probably holds. Only an exchange that finds it there confirms it. */                  \
  INLINE T guess_##T(Ref cell) { return cell.memory == IN_LOCAL ? *LOCAL_AT(volatile T, cell) : *GLOBAL_AT(volatile T, cell); }

// `changed` is an expression of `old` and `x`. `U` has the bits of a `T`.
#define LOOPING_ATOMIC(name, T, U, changed)                                        \
  INLINE T atomic_##name##_##T(Ref cell, T x) {                                    \
    union { T value; U bits; } seen, wanted;                                       \
    seen.bits = guess_##U(cell);                                                   \
    while (true) {                                                                 \
      const T old = seen.value;                                                    \
      wanted.value = changed;                                                      \
      const U found = atomic_compare_exchange_##U(cell, seen.bits, wanted.bits);   \
      if (found == seen.bits) return old;                                          \
      seen.bits = found;                                                           \
    }                                                                              \
  }

#define NARROW_ATOMICS(T)                                                                                         \
  NATIVE_ATOMIC(add, T, atomic_add) NATIVE_ATOMIC(swap, T, atomic_xchg) COMPARE_EXCHANGE(T, atomic_cmpxchg)       \
  NATIVE_ATOMIC(min, T, atomic_min) NATIVE_ATOMIC(max, T, atomic_max)                                             \
  NATIVE_ATOMIC(and, T, atomic_and) NATIVE_ATOMIC(or, T, atomic_or) NATIVE_ATOMIC(xor, T, atomic_xor)

// The other instructions of 64 bits are a further extension.
#define WIDE_ATOMICS(T)                                                                                           \
  NATIVE_ATOMIC(add, T, atom_add) NATIVE_ATOMIC(swap, T, atom_xchg) COMPARE_EXCHANGE(T, atom_cmpxchg)             \
  LOOPING_ATOMIC(min, T, T, lesser_##T(old, x)) LOOPING_ATOMIC(max, T, T, greater_##T(old, x))                    \
  LOOPING_ATOMIC(and, T, T, old & x) LOOPING_ATOMIC(or, T, T, old | x) LOOPING_ATOMIC(xor, T, T, old ^ x)

#define FLOAT_ATOMICS(F, U)                                                                                       \
  INLINE F atomic_load_##F(Ref cell) { return bitcast_##U##_##F(atomic_load_##U(cell)); }                         \
  INLINE F atomic_swap_##F(Ref cell, F x) { return bitcast_##U##_##F(atomic_swap_##U(cell, bitcast_##F##_##U(x))); } \
  LOOPING_ATOMIC(add, F, U, old + x)                                                                              \
  LOOPING_ATOMIC(min, F, U, minimum_##F(old, x)) LOOPING_ATOMIC(max, F, U, maximum_##F(old, x))

NARROW_ATOMICS(u32)
NARROW_ATOMICS(i32)
FLOAT_ATOMICS(f32, u32)

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
WIDE_ATOMICS(u64)
WIDE_ATOMICS(i64)
#ifdef cl_khr_fp64
FLOAT_ATOMICS(f64, u64)
#endif
#endif

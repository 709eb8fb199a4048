// Relaxed atomics on global or shared memory. Each gives the old value.
#pragma once
#include "arithmetic.cuh"

// For any value of 1, 2, 4 or 8 bytes that is aligned to its size.
template <class T, class Change> INLINE T atomic_update(T *cell, Change change) {
  using W = Word<T>;
  const u32 byte = u64(cell) % sizeof(W), shift = 8 * byte;
  const W mask = ~W(0) >> (BITS<W> - BITS<T>) << shift;
  W *word = (W *)((char *)cell - byte);
  for (W seen = *(volatile W *)word;;) {
    const T old = bitcast<T>(W(seen >> shift)), changed = change(old);
    W bits = 0;
    memcpy(&bits, &changed, sizeof(T));
    const W wanted = seen & ~mask | bits << shift;
    if (wanted == seen) return old;
    const W found = atomicCAS(word, seen, wanted);
    if (found == seen) return old;
    seen = found;
  }
}

template <class T> INLINE T atomic_load(T *cell) { return *(volatile T *)cell; }
template <class T> INLINE T atomic_swap(T *cell, T x) { return bitcast<T>(atomicExch((Word<T> *)cell, bitcast<Word<T>>(x))); }
template <class T> INLINE T atomic_compare_exchange(T *cell, T expected, T x) {
  return T(atomicCAS((Word<T> *)cell, Word<T>(expected), Word<T>(x)));
}
template <class T> INLINE T atomic_and(T *cell, T x) { return T(atomicAnd((Word<T> *)cell, Word<T>(x))); }
template <class T> INLINE T atomic_or(T *cell, T x) { return T(atomicOr((Word<T> *)cell, Word<T>(x))); }
template <class T> INLINE T atomic_xor(T *cell, T x) { return T(atomicXor((Word<T> *)cell, Word<T>(x))); }

template <class T> INLINE T atomic_add(T *cell, T x) { return T(atomicAdd((Word<T> *)cell, Word<T>(x))); }
INLINE f64 atomic_add(f64 *cell, f64 x) { return atomicAdd(cell, x); }
// The instruction flushes subnormals, which cannot change a sum with an operand this large.
INLINE f32 atomic_add(f32 *cell, f32 x) {
  return fabsf(x) >= 0x1p-100f ? atomicAdd(cell, x) : atomic_update(cell, [=](f32 old) { return old + x; });
}

template <class T> INLINE T atomic_min(T *cell, T x) {
  if constexpr (FLOAT<T>) return atomic_update(cell, [=](T old) { return minimum(old, x); });
  else return atomicMin(cell, x);
}

template <class T> INLINE T atomic_max(T *cell, T x) {
  if constexpr (FLOAT<T>) return atomic_update(cell, [=](T old) { return maximum(old, x); });
  else return atomicMax(cell, x);
}

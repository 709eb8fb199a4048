// Work-groups: a block is a group, rounded up to whole warps. Code outside the phases runs alike on all its threads.
#pragma once
#include "windrow.cuh"

// A proven form knows the group's extents, and has narrow ids.
template <class K> INLINE Item member_of(const Launch &launch, u64 unit) {
  using Index = typename Either<K::IS_PROVEN, i32, u64>::Type;
  const Array<u64, 3> extents = K::local(launch);
  const u32 len = u32(extents[0] * extents[1] * extents[2]);
  const bool active = (K::IS_PROVEN && len % 32 == 0) || threadIdx.x < len;
  Item it{{launch, 0, K::IS_PROVEN, false, threadIdx.x != 0}, active ? threadIdx.x : 0, {}, {}, {}, false, active};
  Array<Index, 3> group;
  if constexpr (K::IS_PROVEN) group = unflatten<K::RANK>(u32(unit), launch.divisors[0], launch.divisors[1]);
  else group = unflatten<K::RANK>(unit, launch.outer, launch.inner);
  it.local = unflatten<K::RANK>(it.member, extents[1], extents[2]);
  Index linear = 0;
  UNROLL for (int axis = 3 - K::RANK; axis < 3; axis++) {
    const Index at = group[axis] * Index(extents[axis]) + Index(it.local[axis]);
    it.group[axis] = group[axis];
    it.id[axis] = Index(launch.offset[axis]) + at;
    linear = linear * Index(launch.shape[axis]) + at;
  }
  it.linear = linear;
  return it;
}

template <class K> INLINE void traverse_groups(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch)) return;
  Worker<K> worker(launch, args);
  for (u64 unit = blockIdx.x; unit < launch.units; unit += gridDim.x) {
    // A group kernel has no tickets to put back.
    if (launch.stop.flag && __syncthreads_or(is_stopped<K>(launch, unit))) return;
    Item it = member_of<K>(launch, unit);
    typename K::Own own;
    own.each(args, [&](auto &accessor, auto &pack, auto) {
      pack = {};
      if (accessor.has(it.group)) pack.at[0] = accessor.at(it.group);
    });
    worker.run_item(it, own, 0);
    __syncthreads();
    own.each(args, [&](auto &accessor, auto &pack, auto access) {
      if (access.IS_WRITTEN && threadIdx.x == 0 && accessor.has(it.group)) accessor.at(it.group) = pack.at[0];
    });
  }
  worker.finish();
}

// Local memory with each word of a value in a plane of its own, so that a row of one field is loaded as a vector.
template <class T, u32 LEN> struct Planes {
  using Part = typename Either<alignof(T) % 8 == 0, u64, u32>::Type;
  using Parts = Array<Part, sizeof(T) / sizeof(Part)>;
  Part *memory;

  INLINE T operator[](i32 position) const {
    Parts parts;
    UNROLL for (i32 k = 0; k < sizeof(T) / sizeof(Part); k++) parts[k] = memory[k * i32(LEN) + position];
    return bitcast<T>(parts);
  }
};

template <class T> INLINE void put(T *memory, u32 position, const T &value) { memory[position] = value; }

template <class T, u32 LEN> INLINE void put(Planes<T, LEN> planes, u32 position, const T &value) {
  const auto parts = bitcast<typename Planes<T, LEN>::Parts>(value);
  UNROLL for (u32 k = 0; k < sizeof(T) / sizeof(parts[0]); k++) planes.memory[k * LEN + position] = parts[k];
}

// Makes each item's value of local memory visible to the group.
template <class Memory, class T> INLINE void share(const Item &it, Memory memory, const T &own) {
  __syncthreads();
  if (it.active) put(memory, u32(it.member), own);
  __syncthreads();
}

// The value of the item at `position`. If `is_near`, it need be right only where that item is in the same warp.
template <class Memory, class T> INLINE T exchange(const Item &it, Memory memory, const T &own, u64 position, bool is_near) {
  if (is_near) return shuffled(own, [=](u32 word) { return __shfl_sync(~0u, word, u32(position) % 32); });
  share(it, memory, own);
  return memory[position];
}

// The traversal of a proven form without reductions: blocks of the range's rank, and no division.
//
// In the last box a thread takes `K::ROWS` neighbours along `K::ROW_AXIS`, in each of `K::COLUMNS` columns that lie a warp
// apart. It loads all their own elements, runs them, and only then stores, so that the compiler can share their loads and
// have many in flight. In the other boxes a thread takes one item.
#pragma once
#include "launch.cuh"

struct Boxed {
  u32 first_block, start[3], threads[3], levels[3];
  Divisor rows, columns;
};

using Boxes = Array<Boxed, 3>;

template <u64 N> INLINE bool none(const Array<bool, N> &flags) {
  bool any = false;
  UNROLL for (u64 k = 0; k < N; k++) any |= flags[k];
  return !any;
}

// What runs once for all of a thread's items fails in the name of the first, which must not be one that has returned.
template <u64 N> INLINE void blame_one_alive(Item *items, const Array<bool, N> &alive) {
  UNROLL for (u64 k = 1; k < N; k++) if (!alive[0] && alive[k]) items[0].linear = items[k].linear;
}

template <class K, int COLUMNS, int... NUMBER> struct Items {
  static constexpr int COUNT = sizeof...(NUMBER);

  static INLINE Item item(const Launch &launch, Array<i32, 3> at, i32 number) {
    at[K::ROW_AXIS] += number / COLUMNS;
    at[2] += number % COLUMNS * 32;
    return item_of<K::RANK>(launch, at, (at[0] * i32(launch.shape[1]) + at[1]) * i32(launch.shape[2]) + at[2], true);
  }

  static INLINE void run(const Launch &launch, const typename K::Arguments &args, const Array<i32, 3> &first) {
    Item items[COUNT] = {item(launch, first, NUMBER)...};
    typename K::Own owns[COUNT];
    UNROLL for (int k = 0; k < COUNT; k++) {
      owns[k].each(args, [&](auto &accessor, auto &pack, auto access) {
        if (access.IS_WRITTEN && accessor.fresh) pack = {};
        else pack.at[0] = accessor.narrow_at(items[k].id);
      });
    }
    if constexpr (K::SHARES_LOOPS && COUNT > 1) {
      K::together(args, items, owns);
    } else {
      typename K::Ordered leaf;
      typename K::State state;
      UNROLL for (int k = 0; k < COUNT; k++) K::body(args, items[k], owns[k], 0, leaf, state);
    }
    // Nobody will read them, and this way an element that is always written is never loaded.
    if ((items[NUMBER].failed || ...)) return;
    UNROLL for (int k = 0; k < COUNT; k++) {
      owns[k].each(args, [&](auto &accessor, auto &pack, auto access) {
        if constexpr (decltype(access)::IS_WRITTEN) accessor.narrow_at(items[k].id) = pack.at[0];
      });
    }
  }
};

// Gives the thread's position in the box, and says whether that has one.
template <int RANK> INLINE bool locate(const Boxed &box, Array<i32, 3> &at) {
  const Array<i32, 3> block = unflatten<RANK>(blockIdx.x - box.first_block, box.rows, box.columns);
  u32 thread = threadIdx.x;
  bool is_inside = true;
  UNROLL for (int axis = 2; axis >= 3 - RANK; axis--) {
    const u32 level = box.levels[axis];
    // The slowest axis takes the threads that are left.
    const u32 position = (u32(block[axis]) << level) + (axis == 3 - RANK ? thread : thread & (1u << level) - 1);
    is_inside &= position < box.threads[axis];
    at[axis] = i32(position);
    thread >>= level;
  }
  return is_inside;
}

template <class K> INLINE void traverse_blocks(const Launch &launch, const typename K::Arguments &args, const Boxes &boxes) {
  if (is_skipped(launch) || is_stopped<K>(launch, blockIdx.x)) return;
  Array<i32, 3> at{};
  if (K::Many::COUNT > 1 && blockIdx.x >= boxes[2].first_block) {
    if (!locate<K::RANK>(boxes[2], at)) return;
    at[K::ROW_AXIS] *= K::ROWS;
    if (K::COLUMNS > 1) at[2] = (at[2] & ~31) * K::COLUMNS + (at[2] & 31);
    return K::Many::run(launch, args, at);
  }
  const Boxed &box = boxes[K::Many::COUNT > 1 && blockIdx.x >= boxes[1].first_block];
  if (!locate<K::RANK>(box, at)) return;
  UNROLL for (int axis = 3 - K::RANK; axis < 3; axis++) at[axis] += i32(box.start[axis]);
  // A counted range has no other boxes.
  if (K::IS_COUNTED && u64(at[2]) >= *launch.counter) return;
  Items<K, 1, 0>::run(launch, args, at);
}

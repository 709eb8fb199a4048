// The deterministic order across a thread, a warp and the grid. Every join is of neighbouring aligned subtrees, and
// what lies outside the range is the neutral value, so any launch shape gives the same bits.
//
// `A` is a struct of accumulators, with `neutral()`, `join(launch, left, right)` and `each(arguments, visit)`.
#pragma once
#include "launch.cuh"

// Where a scan or a reduction into segments starts afresh.
enum class Cut { NOWHERE, ALONG_AXIS, AT_OFFSETS };

// One reduction's arguments. `R` is its operator.
template <class R> struct Target {
  using Operator = R;
  using Accumulator = typename R::Accumulator;
  // The buffer, or else where the host reads the result.
  typename R::Value *buffer;
  Accumulator *result;
  // One accumulator per item or per bin, and the roots of lines that need another pass.
  Accumulator *scratch, *partials;
  u32 *locks;
  u64 outputs, drops_old, spills, len, inner, shared_offset, copies, replicas;
  // For scans, segments and selections. See `lines.cuh`.
  const void *offsets;
  u64 *counter, *board;
  u64 segments, has_narrow_offsets, is_exclusive, truncates;
  Accumulator identity;

  INLINE Accumulator start(const Launch &launch, u64 output) const {
    return drops_old ? identity : R::from_value(launch, buffer[output]);
  }

  INLINE void store(const Launch &launch, u64 output, const Accumulator &root) const {
    if (buffer) buffer[output] = R::to_value(launch, R::join(launch, start(launch, output), root));
    else *result = root;
  }

  // Keeps the item's leaf in memory, for a later pass in this reduction's own order.
  INLINE void spill(const Item &it, u64 bin, const Accumulator &value) const {
    Accumulator &leaf = scratch[bin * it.launch.count + it.linear];
    leaf = R::join(it.launch, leaf, value);
  }
};

// A meeting without `roots` has at most so many, of at most this size.
constexpr u32 FEW_ROOTS = 128, FEW_ROOT_BYTES = 8;

template <class T> constexpr bool SMALL = sizeof(T) <= 64;

template <class T, class Move> INLINE T shuffled(T value, Move move) {
  Array<u32, (sizeof(T) + 3) / 4> words{};
  memcpy(&words, &value, sizeof(T));
  if constexpr (SMALL<T>) {
    UNROLL for (u32 k = 0; k < sizeof(words) / 4; k++) words[k] = move(words[k]);
  } else {
    ROLLED for (u32 k = 0; k < sizeof(words) / 4; k++) words[k] = move(words[k]);
  }
  return bitcast<T>(words);
}

template <class T> INLINE T from_lane_above(const T &value, u32 distance) {
  return shuffled(value, [=](u32 word) { return __shfl_down_sync(~0u, word, distance); });
}

template <class A, int N> INLINE A thread_tree(const Launch &launch, A (&leaves)[N]) {
  UNROLL for (int distance = 1; distance < N; distance *= 2) {
    UNROLL for (int k = 0; k < N; k += 2 * distance) leaves[k] = A::join(launch, leaves[k], leaves[k + distance]);
  }
  return leaves[0];
}

// A user's operator may fail on values that are no subtree, so only the lanes that hold one call it.
template <class A> INLINE A join_lane(const Launch &launch, const A &left, u32 distance, u32 lane_mask) {
  const A right = from_lane_above(left, distance);
  return !A::IS_PARTIAL || (threadIdx.x & lane_mask) == 0 ? A::join(launch, left, right) : left;
}

// The tree over each run of `lanes` lanes, in the run's first lane.
template <class A> INLINE A lane_tree(const Launch &launch, A value, u32 lanes = 32) {
  if constexpr (SMALL<A>) {
    UNROLL for (u32 distance = 1; distance < 32; distance *= 2) {
      if (distance < lanes) value = join_lane(launch, value, distance, 2 * distance - 1);
    }
  } else {
    ROLLED for (u32 distance = 1; distance < lanes; distance *= 2) value = join_lane(launch, value, distance, 2 * distance - 1);
  }
  return value;
}

// Neighbouring lanes trade halves: the lower joins their `low`s, and the upper their `high`s.
template <class A> INLINE A trade(const Launch &launch, const A &low, const A &high, u32 distance) {
  const bool upper = threadIdx.x & distance;
  const A got = shuffled(upper ? low : high, [=](u32 word) { return __shfl_xor_sync(~0u, word, distance); });
  return A::join(launch, upper ? got : low, upper ? high : got);
}

// The tree over each of four rows of 32 lanes, with six joins instead of 20. Lanes 0, 2, 1 and 3 get rows 0, 1, 2 and 3.
template <class A> INLINE A row_trees(const Launch &launch, A (&rows)[4]) {
  A value = trade(launch, trade(launch, rows[0], rows[2], 1), trade(launch, rows[1], rows[3], 1), 2);
  UNROLL for (u32 distance = 4; distance < 32; distance *= 2) value = join_lane(launch, value, distance, 2 * distance - 4);
  return value;
}

// The tree over `N` rows of 32 lanes, in lane 0.
template <class A, int N> INLINE A warp_tree(const Launch &launch, A (&rows)[N]) {
  if constexpr (N == 1) {
    return lane_tree(launch, rows[0]);
  } else {
    return join_lane(launch, join_lane(launch, row_trees(launch, rows), 2, 30), 1, 31);
  }
}

// The tree over the first `count` (up to 32) roots that the warps left, in lane 0 of warp 0.
template <class A> INLINE A block_tree(const Launch &launch, const A *roots, u32 count) {
  __syncthreads();
  const A root = threadIdx.x < count ? roots[threadIdx.x] : A::neutral();
  __syncthreads();
  return threadIdx.x < 32 ? lane_tree(launch, root) : root;
}

// Zeros in which one block leaves a value for another. Each word travels with a flag of its own, so no fence is needed.
template <class A> struct Notice {
  static constexpr u32 WORDS = (sizeof(A) + 3) / 4;
  volatile u64 flagged[WORDS];

  INLINE void publish(const A &value) {
    Array<u32, WORDS> words{};
    memcpy(&words, &value, sizeof(A));
    for (u32 k = 0; k < WORDS; k++) flagged[k] = 1ull << 32 | words[k];
  }

  // Says whether all of the value was there.
  INLINE bool read(A &value) const {
    Array<u32, WORDS> words;
    bool is_whole = true;
    for (u32 k = 0; k < WORDS; k++) {
      const u64 seen = flagged[k];
      words[k] = u32(seen);
      is_whole &= seen >> 32 != 0;
    }
    value = bitcast<A>(words);
    return is_whole;
  }

  INLINE A await() const {
    A value;
    while (!read(value)) {}
    return value;
  }

  INLINE void clear() {
    for (u32 k = 0; k < WORDS; k++) flagged[k] = 0;
  }
};

// `grid_tree` for a few small roots, whose launch is so short that fences and a ticket would be much of it. The warp with the
// last root waits for the others' notices, which take the place of the tickets. It is the only one to wait, so they do come.
template <class A> INLINE bool gather_few(const Launch &launch, Meeting meeting, A &root, u32 index, u32 count) {
  constexpr u32 PER_LANE = FEW_ROOTS / 32;
  Notice<A> *const notices = (Notice<A> *)meeting.tickets;
  if (threadIdx.x == 0) notices[index].publish(root);
  if (index + 1 < count) return false;
  __syncwarp();
  const u32 first = threadIdx.x * PER_LANE;
  A own[PER_LANE];
  for (bool has_all = false; !has_all;) {
    has_all = true;
    UNROLL for (u32 k = 0; k < PER_LANE; k++) {
      own[k] = A::neutral();
      if (first + k < count) has_all &= notices[first + k].read(own[k]);
    }
  }
  UNROLL for (u32 k = 0; k < PER_LANE; k++) if (first + k < count) notices[first + k].clear();
  root = lane_tree(launch, thread_tree(launch, own));
  return threadIdx.x == 0;
}

// Called by one warp with root `index` of `count`. The last to arrive of each run folds that run and climbs on, so one
// launch is enough. Says whether lane 0 now holds the tree over all. The tickets go back to zero by themselves.
template <class A> INLINE bool grid_tree(const Launch &launch, Meeting meeting, A &root, u64 index, u64 count) {
  if constexpr (sizeof(A) <= FEW_ROOT_BYTES) {
    if (count > 1 && !meeting.roots) return gather_few(launch, meeting, root, u32(index), u32(count));
  }
  constexpr u32 PER_LANE = sizeof(A) <= 32 ? 8 : 1, RUN = 32 * PER_LANE;
  A *roots = (A *)meeting.roots;
  while (count > 1) {
    const u64 run = index / RUN, runs = (count + RUN - 1) / RUN;
    const u32 members = u32(lesser<u64>(RUN, count - run * RUN));
    bool is_last = false;
    if (threadIdx.x == 0) {
      roots[index] = root;
      __threadfence();
      is_last = atomicInc(meeting.tickets + run, members - 1) == members - 1;
    }
    if (!__any_sync(~0u, is_last)) return false;
    // A vote orders no memory. Lane 0 has seen the last ticket, so its fence must come before the other lanes' loads.
    __threadfence();
    __syncwarp();
    A own[PER_LANE];
    UNROLL for (u32 k = 0; k < PER_LANE; k++) {
      const u32 member = threadIdx.x * PER_LANE + k;
      own[k] = member < members ? roots[run * RUN + member] : A::neutral();
    }
    root = lane_tree(launch, thread_tree(launch, own));
    roots += count, meeting.tickets += runs, index = run, count = runs;
  }
  return threadIdx.x == 0;
}

// The struct of accumulators for one reduction alone.
template <class R> struct Single {
  static constexpr bool EMPTY = false, IS_PARTIAL = R::IS_PARTIAL;
  typename R::Accumulator value;

  static INLINE Single neutral() { return {R::neutral()}; }
  static INLINE Single join(const Launch &launch, const Single &a, const Single &b) { return {R::join(launch, a.value, b.value)}; }
  INLINE const typename R::Accumulator &only() const { return value; }
  template <class Visit> INLINE void each(const Target<R> &target, Visit visit) const { visit(target, value); }
};

struct Nothing {
  static constexpr bool EMPTY = true, IS_PARTIAL = false;

  static INLINE Nothing neutral() { return {}; }
  static INLINE Nothing join(const Launch &, Nothing, Nothing) { return {}; }
  template <class Arguments, class Visit> INLINE void each(const Arguments &, Visit) const {}
};

// Reductions that have no order, kept in memory: bins, and the limbs of exact sums.
//
// Where they fit, a block keeps `copies` of them in shared memory, laid out as [cell][copy]. With a copy per thread no
// atomics are needed, and with one per lane a warp never collides. With fewer, each thread keeps the cell that most of
// its items hit (by Boyer and Moore's majority vote) in a register, so that one hot bin costs little.
//
// In scratch, each limb of the exact sums has a plane of its own, so that only the few in use take room in the cache.
//
// Operators that round have `replicas` of their cells in scratch, which blocks take in turn, so that no cell takes a long
// run. Sums of `f32` are kept in `f64` instead, and have a few replicas only so that blocks do not queue for one cache line.
#pragma once
#include "atomics.cuh"
#include "tree.cuh"

// How the cells of an operator are updated. `stride` is the distance between neighbouring cells.
template <class R> struct OperatorCells {
  using Cell = typename R::Accumulator;
  static constexpr u32 PER_OUTPUT = 1;
  static constexpr bool LOCKS = sizeof(Cell) > 8 || (sizeof(Cell) & sizeof(Cell) - 1) != 0;
  static constexpr bool HAS_FAST_ATOMIC = R::HAS_ATOMIC && sizeof(Cell) == 4 && !FLOAT<Cell>;

  static INLINE Cell neutral() { return R::neutral(); }
  static INLINE void add_alone(const Launch &launch, Cell *cell, u64, Cell value) { *cell = R::join(launch, *cell, value); }
  static INLINE bool try_join(const Launch &launch, Cell &kept, Cell value) { return kept = R::join(launch, kept, value), true; }

  static INLINE void add(const Launch &launch, Cell *cell, u64, u32 *lock, Cell value) {
    if constexpr (R::HAS_ATOMIC) {
      R::atomic(cell, value);
    } else if constexpr (!LOCKS) {
      atomic_update(cell, [&](Cell old) { return R::join(launch, old, value); });
    } else {
      add_locked(launch, cell, lock, value);
    }
  }

  // The lock costs far more than a call, and a copy for each item of a thread would take long to compile.
  static __noinline__ void add_locked(const Launch &launch, Cell *cell, u32 *lock, Cell value) {
    for (u32 pause = 32; atomicCAS(lock, 0, 1) != 0; pause = lesser(2 * pause, 4096u)) __nanosleep(pause);
    __threadfence();
    *cell = R::join(launch, *cell, value);
    __threadfence();
    atomicExch(lock, 0);
  }

  // Adds many values at once. `gather(part, join)` joins `part` of each, and the result counts where `cell` is given.
  template <class Gather> static INLINE void add_many(const Launch &launch, Cell *cell, u64, u64, u32 *lock, Gather gather) {
    const Cell value = gather([](Cell whole) { return whole; }, [&](Cell a, Cell b) { return R::join(launch, a, b); });
    if (cell) add(launch, cell, 1, lock, value);
  }
};

struct WideSum {
  using Accumulator = double;
  static constexpr bool HAS_ATOMIC = true;

  static INLINE double neutral() { return -0.0; }
  static INLINE double join(const Launch &, double a, double b) { return a + b; }
  static INLINE void atomic(double *cell, double value) { atomic_add(cell, value); }
};

// Limbs are 32 bits apart, so one that wraps carries into the next but one.
template <u32 WORDS> struct LimbCells {
  using Cell = i64;
  static constexpr u32 PER_OUTPUT = WORDS;
  static constexpr bool LOCKS = false, HAS_FAST_ATOMIC = false;

  static INLINE i64 neutral() { return 0; }
  static INLINE bool wraps(i64 old, i64 value) { return ((old ^ ::add(old, value)) & (value ^ ::add(old, value))) < 0; }

  static INLINE bool try_join(const Launch &, i64 &kept, i64 value) {
    return !wraps(kept, value) && (kept += value, true);
  }

  static __noinline__ void carry(i64 *cell, u64 stride, i64 value) {
    do cell += 2 * stride, value = value < 0 ? -1 : 1;
    while (wraps(atomic_add(cell, value), value));
  }

  static INLINE void add_alone(const Launch &, i64 *cell, u64 stride, i64 value) {
    const i64 old = *cell;
    *cell = ::add(old, value);
    if (UNLIKELY(wraps(old, value))) carry(cell, stride, value);
  }

  static INLINE void add(const Launch &, i64 *cell, u64 stride, u32 *, i64 value) {
    if (value != 0 && wraps(atomic_add(cell, value), value)) carry(cell, stride, value);
  }

  template <class Gather> static INLINE void add_many(const Launch &launch, i64 *cell, u64 stride, u64 index, u32 *, Gather gather) {
    // Halves cannot wrap. The top limb holds only carries, and so is small.
    const bool is_top = index % WORDS == WORDS - 2;
    const auto sum = [](i64 a, i64 b) { return a + b; };
    const i64 low = gather([&](i64 limb) { return is_top ? limb : limb & 0xffffffff; }, sum);
    const i64 high = gather([&](i64 limb) { return is_top ? 0 : limb >> 32; }, sum);
    if (cell) add(launch, cell, stride, nullptr, low), add(launch, cell + stride, stride, nullptr, high);
  }
};

// One thread's way into a reduction's cells.
template <class R, class Cells> struct Spread {
  using Cell = typename Cells::Cell;
  static constexpr bool REPLICATES = R::WIDENS || R::SHORTENS_RUNS;
  // With fewer, the vote pays. A sum of `f64` gains more from its absence than it loses when two lanes collide.
  static constexpr u32 PLENTY_OF_COPIES = R::WIDENS ? 16 : 32;

  u64 kept_index;
  u32 votes;
  Cell kept;

  static INLINE Cell *shared(const Target<R> &target) { return (Cell *)(dynamic_memory + target.shared_offset); }
  static INLINE u32 shared_count(const Target<R> &target) { return u32(target.outputs) * Cells::PER_OUTPUT * u32(target.copies); }
  static INLINE u32 *shared_locks(const Target<R> &target) {
    return (u32 *)(dynamic_memory + (target.shared_offset + shared_count(target) * sizeof(Cell) + 3) / 4 * 4);
  }

  // The first cell of this block's replica.
  static INLINE u64 replica(const Target<R> &target) {
    return REPLICATES ? blockIdx.x % u32(target.replicas) * target.outputs : 0;
  }

  static INLINE Cell *in_scratch(const Target<R> &target, u64 index) {
    return (Cell *)target.scratch + replica(target) + index % Cells::PER_OUTPUT * target.outputs + index / Cells::PER_OUTPUT;
  }

  // Joins the values of the lanes that are here with one index, and says whether this lane has them all. That keeps the
  // runs short where a few of many bins take most items.
  static INLINE bool gathers_in_warp(const Launch &launch, u64 index, Cell &value) {
    const u32 peers = __match_any_sync(__activemask(), index);
    const bool is_first = threadIdx.x % 32 == __ffs(peers) - 1;
    ROLLED for (u32 rest = peers & peers - 1; rest != 0; rest &= rest - 1) {
      const Cell other = shuffled(value, [=](u32 word) { return __shfl_sync(peers, word, __ffs(rest) - 1); });
      if (is_first) Cells::try_join(launch, value, other);
    }
    return is_first;
  }

  INLINE void begin(const Target<R> &target) {
    kept_index = 0, votes = 0, kept = Cells::neutral();
    for (u32 k = threadIdx.x; k < shared_count(target); k += THREADS) {
      shared(target)[k] = Cells::neutral();
      if constexpr (Cells::LOCKS) shared_locks(target)[k] = 0;
    }
    if (target.copies) __syncthreads();
  }

  static INLINE u32 own_copy(const Target<R> &target, u64 index) {
    return u32(index) * u32(target.copies) + (threadIdx.x & u32(target.copies) - 1);
  }

  static INLINE void add_shared(const Launch &launch, const Target<R> &target, u64 index, Cell value) {
    const u32 k = own_copy(target, index);
    Cells::add(launch, shared(target) + k, target.copies, shared_locks(target) + k, value);
  }

  static INLINE void add_to_memory(const Launch &launch, const Target<R> &target, u64 index, Cell value) {
    if constexpr (R::SHORTENS_RUNS) {
      if (!gathers_in_warp(launch, index, value)) return;
    }
    if (target.copies) add_shared(launch, target, index, value);
    else Cells::add(launch, in_scratch(target, index), target.outputs, target.locks + replica(target) + index, value);
  }

  INLINE void add(const Launch &launch, const Target<R> &target, u64 index, Cell value) {
    if (!Cells::HAS_FAST_ATOMIC && LIKELY(u32(target.copies) == THREADS)) {
      return Cells::add_alone(launch, shared(target) + (u32(index) * THREADS + threadIdx.x), THREADS, value);
    }
    if (!Cells::LOCKS && LIKELY(u32(target.copies) >= PLENTY_OF_COPIES)) return add_shared(launch, target, index, value);
    if (votes == 0) kept_index = index, kept = Cells::neutral();
    if (index == kept_index && Cells::try_join(launch, kept, value)) return void(votes += votes < 16);
    // Whatever leaves the register goes to memory with this one update.
    if (index == kept_index || votes == 1) {
      const u64 evicted_index = kept_index;
      const Cell evicted = kept;
      kept_index = index, kept = value, index = evicted_index, value = evicted;
    } else {
      votes--;
    }
    add_to_memory(launch, target, index, value);
  }

  INLINE void end(const Launch &launch, const Target<R> &target) {
    u32 *locks = target.locks + replica(target);
    const u32 lane = threadIdx.x % 32, copies = u32(target.copies), run = lesser(copies, 32u);
    if (copies == 0) {
      // The warp's threads have mostly kept the same cell.
      const u32 keepers = __ballot_sync(~0u, votes != 0);
      if (keepers == 0) return;
      const u64 common = __shfl_sync(~0u, kept_index, __ffs(keepers) - 1);
      const bool agrees = votes != 0 && kept_index == common;
      Cells::add_many(launch, lane == 0 ? in_scratch(target, common) : nullptr, target.outputs, common, locks + common, [&](auto part, auto join) {
        auto value = part(agrees ? kept : Cells::neutral());
        ROLLED for (u32 distance = 1; distance < 32; distance *= 2) {
          const auto above = from_lane_above(value, distance);
          if ((lane & 2 * distance - 1) == 0) value = join(value, above);
        }
        return value;
      });
      if (agrees) return;
    }
    if (votes != 0) add_to_memory(launch, target, kept_index, kept);
    if (copies == 0) return;
    __syncthreads();
    // Neighbouring threads take neighbouring cells, so that their atomics coalesce, and start at different banks.
    const u32 cell_count = shared_count(target) / copies;
    for (u32 k = threadIdx.x; k < shared_count(target) / run; k += THREADS) {
      const u32 index = k % cell_count;
      const Cell *values = shared(target) + index * copies + k / cell_count * run;
      Cells::add_many(launch, in_scratch(target, index), target.outputs, index, locks + index, [&](auto part, auto join) {
        auto value = part(values[lane & run - 1]);
        for (u32 copy = 1; copy < run; copy++) value = join(value, part(values[lane + copy & run - 1]));
        return value;
      });
    }
  }
};

template <class R> struct Bins : Spread<R, OperatorCells<typename R::Cells>> {
  INLINE void combine(const Item &it, const Target<R> &target, u64 bin, typename R::Accumulator value) {
    this->add(it.launch, target, bin, value);
  }
};

template <class R> struct ExactSums : Spread<R, LimbCells<R::WORDS>> {
  INLINE void combine(const Item &it, const Target<R> &target, u64 bin, typename R::Accumulator value) {
    const auto [limb, low, high, flags] = R::split(it.launch, value);
    const u64 first = bin * R::WORDS;
    if (UNLIKELY(flags != 0)) {
      i64 *word = this->in_scratch(target, first + R::WORDS - 1);
      if ((atomic_load(word) & flags) == 0) atomic_or(word, flags);
      return;
    }
    this->add(it.launch, target, first + limb, low);
    if constexpr (sizeof(value) == 8) this->add(it.launch, target, first + limb + 1, high);
  }
};

struct Split {
  u32 limb;
  i64 low, high, flags;
};

// The output of the line along the reduction's axis that an item lies on.
template <class R> INLINE u64 line_of(const Item &it, const Target<R> &target) {
  const u64 row = divide(it.linear, target.inner);
  return divide(row, target.len) * target.inner + (it.linear - row * target.inner);
}

template <class Visit> INLINE void for_each_index(u64 count, Visit visit) {
  for (u64 k = u64(blockIdx.x) * THREADS + threadIdx.x; k < count; k += u64(gridDim.x) * THREADS) visit(k);
}

template <class R> INLINE void clear_scratch(const Launch &launch, const Target<R> &target) {
  using Cells = typename R::Cells;
  for_each_index(launch.count, [&](u64 k) { ((typename Cells::Accumulator *)target.scratch)[k] = Cells::neutral(); });
}

template <class R> INLINE void store_bins(const Launch &launch, const Target<R> &target) {
  if (is_skipped(launch)) return;
  using Cells = typename R::Cells;
  const auto *cells = (const typename Cells::Accumulator *)target.scratch;
  for_each_index(target.outputs, [&](u64 bin) {
    auto total = cells[bin];
    if constexpr (Bins<R>::REPLICATES) {
      for (u64 first = 1; first < target.replicas; first += 32) {
        auto run = Cells::neutral();
        for (u64 k = first; k < lesser(first + 32, target.replicas); k++) run = Cells::join(launch, run, cells[k * target.outputs + bin]);
        total = Cells::join(launch, total, run);
      }
    }
    target.store(launch, bin, total);
  });
}

template <class R> INLINE void store_exact_sums(const Launch &launch, const Target<R> &target) {
  if (is_skipped(launch)) return;
  using Words = Array<i64, R::WORDS>;
  for_each_index(target.outputs, [&](u64 bin) {
    Words words;
    for (u32 k = 0; k < R::WORDS; k++) words[k] = ((const i64 *)target.scratch)[k * target.outputs + bin];
    if (target.buffer) target.buffer[bin] = R::round(launch, words, target.start(launch, bin));
    else *(Words *)target.result = words;
  });
}

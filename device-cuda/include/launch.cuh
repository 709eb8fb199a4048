// What a launch is told, and how it reports failure. Generated code asserts that these structs have the layout of
// those in `plan/record.rs`.
#pragma once
#include "arithmetic.cuh"

constexpr u32 THREADS = 256, WARPS = THREADS / 32, MAX_GUARDS = 8;
// With more units than this, the host clears the tickets.
constexpr u64 ORDERLY_UNITS = 1 << 18;
constexpr u64 SKIPPED = ~0ull, STOPPED = SKIPPED - 1, OVERFLOWED = SKIPPED - 2, NO_ITEM = ~0ull;
constexpr u32 MAX_SHOWN_BYTES = 192, MAX_PRINTS = 1024;

#define AT(type, field, offset) static_assert(__INTADDR__(&((type *)0)->field) == offset, "the host has " #field " elsewhere");

// A launch has failed if its flag holds its sequence number, so flags are reused without being cleared.
struct Guard {
  u64 *flag;
  u64 sequence;
};

// In host memory: a failure, or a print. For a print, `check` is its position and the next two mean nothing.
struct Report {
  u64 sequence, check, index, len, item;
  u64 shown[MAX_SHOWN_BYTES / 8];
};

// A launch's prints take these reports in turn, and one more says that there were too many.
struct Log {
  u32 *count;
  Report *reports;
};

// Where the roots of blocks meet.
struct Meeting {
  u32 *tickets;
  void *roots;
};

// Divides numbers below 2^31.
struct Divisor {
  u32 value, factor, shift;

  INLINE u32 operator()(u32 dividend) const { return u32(u64(dividend) * factor >> shift); }
};

struct Launch {
  u64 offset[3], shape[3], group_shape[3], count;
  // Whether every own element exists at the item's linear position, aligned for whole vectors.
  u64 vectors;
  // The blocks' units of work, and the traversal's own figures.
  u64 units, warp_tiles, chunk_level, group_len, chunks, shift, outer, len, inner, warp_lines, slots;
  Divisor divisors[3];
  Meeting ordered, free;
  Guard own, stop;
  Report *report;
  Log log;
  // How many of the items run, unless all do.
  const u64 *counter;
  // In a graph, the flag of a guard whose launch had ended before this one started. It is raised unless it is zero.
  const volatile u64 *settled_flag;
  u64 guard_count;
  Guard guards[MAX_GUARDS];
};

// Every entry point starts with this, and goes on only if it says so. In a graph, a launch may be started while the one before
// it still runs, and must then touch nothing of that one's until it has ended. Starting a launch takes longer than a lone
// block runs, so such a block lets the next start at once.
//
// Those instructions slow a large launch even where it skips them, so only code with `TAKES_TURNS` has them.
INLINE bool take_turn(const Launch &launch, bool is_lone = gridDim.x == 1) {
#if defined(TAKES_TURNS) && __CUDA_ARCH__ >= 900
  if (is_lone) asm volatile("griddepcontrol.launch_dependents;");
#endif
  const bool is_skipped = launch.settled_flag && *launch.settled_flag;
#if defined(TAKES_TURNS) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  return !is_skipped;
}

INLINE u64 items_of(const Launch &launch) { return launch.counter ? *launch.counter : launch.count; }

INLINE void fill_in(Report *report, u64 sequence, u64 check, u64 index, u64 len, u64 item) {
  report->sequence = sequence, report->check = check, report->index = index, report->len = len, report->item = item;
}

// Whether this is the launch's first failure, and so the one that is reported. A call would make a streaming kernel spill.
#ifdef STREAMS_ITEMS
INLINE
#else
__noinline__
#endif
bool report_failure(u64 *flag, u64 sequence, Report *report, u64 check, u64 index, u64 len, u64 item) {
  const bool is_first = *(volatile u64 *)flag != sequence && atomicExch(flag, sequence) != sequence;
  if (is_first) fill_in(report, sequence, check, index, len, item);
  return is_first;
}

// The same for a launch that is skipped or stopped. Every kernel has these calls, and more arguments would cost it registers.
__noinline__ void report_end(u64 *flag, u64 sequence, Report *report, u64 reason) {
  if (*(volatile u64 *)flag != sequence && atomicExch(flag, sequence) != sequence) report->sequence = sequence, report->check = reason;
}

// Whether an earlier launch that this one needs has failed. Every thread gets the same answer.
INLINE bool is_skipped(const Launch &launch) {
  ROLLED for (u32 k = 0; k < launch.guard_count; k++) {
    if (*launch.guards[k].flag != launch.guards[k].sequence) continue;
    if (launch.own.flag) report_end(launch.own.flag, launch.own.sequence, launch.report, SKIPPED);
    return true;
  }
  return false;
}

// In a graph, whose arguments never change, `stop` has no number, and points to that of the current replay.
INLINE bool is_asked_to_stop(const Launch &launch) {
  const Guard stop = launch.stop.sequence ? launch.stop : *(const Guard *)launch.stop.flag;
  return *(volatile u64 *)stop.flag == stop.sequence;
}

// Reading the host's request to stop takes a trip to the second-level cache, so one unit of work in eight does it, and raises
// the launch's own flag. Its fence empties this multiprocessor's cache, from which all others read that flag.
INLINE void look_for_stop(const Launch &launch, u64 unit, u32 thread) {
  const bool looks = threadIdx.x == thread && u32(unit) * 0x9e3779b1u >> 29 == 0;
  if (looks && is_asked_to_stop(launch)) {
    report_end(launch.own.flag, launch.own.sequence, launch.report, STOPPED);
    __threadfence();
  }
}

// Whether a launch that can be stopped is known to have been, or to have failed. Threads need not agree.
INLINE bool has_ended(const Launch &launch) {
  u64 flag;
  asm volatile("ld.global.ca.u64 %0, [%1];" : "=l"(flag) : "l"(launch.own.flag));
  return flag == launch.own.sequence;
}

// Whether the thread may leave out a unit of work.
template <class K> INLINE bool is_stopped(const Launch &launch, u64 unit) {
  if (!K::STOPS || LIKELY(!launch.stop.flag)) return false;
  look_for_stop(launch, unit, 0);
  return has_ended(launch);
}

// A failing work-item returns, and its thread goes on with what the block does together. A trap would end the context.
struct Status {
  const Launch &launch;
  u64 linear = NO_ITEM;
  // Whether `linear` fits 32 bits. Keeping 64 for each of a thread's items would cost a kernel some of its blocks.
  bool is_narrow = false;
  bool failed = false;
  // Between a group's phases all threads do the same, and only one prints.
  bool is_silent = false;

  INLINE bool fail(u64 check, u64 index = 0, u64 len = 0) {
    failed = true;
    return report_failure(launch.own.flag, launch.own.sequence, launch.report, check, index, len, is_narrow ? u32(linear) : linear);
  }

  template <class T> INLINE void fail_showing(u64 check, const T &shown) {
    if (fail(check)) memcpy(launch.report->shown, &shown, sizeof(T));
  }

  template <class T> INLINE void print(u64 position, const T &shown) {
    if (is_silent || *(volatile u32 *)launch.log.count > MAX_PRINTS) return;
    const u32 turn = atomicAdd(launch.log.count, 1);
    if (turn > MAX_PRINTS) return;
    fill_in(&launch.log.reports[turn], 1, position, 0, 0, linear);
    memcpy(launch.log.reports[turn].shown, &shown, sizeof(T));
  }
};

INLINE u64 divide(u64 a, u64 b) { return (a | b) >> 32 ? a / b : u32(a) / u32(b); }

template <int RANK> INLINE Array<u64, 3> unflatten(u64 linear, u64 rows, u64 columns) {
  const u64 row = RANK > 1 ? divide(linear, columns) : 0, plane = RANK > 2 ? divide(row, rows) : 0;
  return {{plane, row - plane * rows, linear - row * columns}};
}

template <int RANK> INLINE Array<i32, 3> unflatten(u32 linear, const Divisor &rows, const Divisor &columns) {
  const u32 row = RANK > 1 ? columns(linear) : 0, plane = RANK > 2 ? rows(row) : 0;
  return {{i32(plane), i32(row - plane * rows.value), i32(linear - row * columns.value)}};
}

// Where `WINDROW_VERIFY_PROOFS` is set, these stand for what was proven. A trap fails every command.
INLINE void assert_proven(bool holds) {
  if (!holds) __trap();
}

INLINE i32 verified(i64 narrow) { return assert_proven(narrow == i32(narrow)), i32(narrow); }

// Each element of an accessor is aligned to this, in a proven form. It is `element_alignment` on the host.
template <class T> INLINE T *aligned(T *element) {
  constexpr u64 LOW_BIT = sizeof(T) & -sizeof(T);
  return (T *)__builtin_assume_aligned(element, alignof(T) > 16 ? alignof(T) : LOW_BIT > 16 ? 16 : LOW_BIT);
}

// A captured accessor.
template <class T, int RANK> struct Accessor : View<T, RANK> {
  u64 fresh, len, chunk_len;

  INLINE bool has(const Array<u64, 3> &id) const {
    bool has = true;
    UNROLL for (int axis = 0; axis < RANK; axis++) has &= id[3 - RANK + axis] < this->extent[axis];
    return has;
  }

  INLINE T &at(const Array<u64, 3> &id) const {
    u64 position = 0;
    UNROLL for (int axis = 0; axis < RANK; axis++) position = position * this->extent[axis] + id[3 - RANK + axis];
    return this->data[position];
  }

  // The same in a proven form, where no buffer has 2^31 elements.
  INLINE T &narrow_at(const Array<u64, 3> &id) const {
    i32 position = 0;
    UNROLL for (int axis = 0; axis < RANK; axis++) position = position * i32(this->extent[axis]) + i32(id[3 - RANK + axis]);
    return aligned(this->data)[position];
  }

  INLINE View<T, 1> chunk(const Array<u64, 3> &id) const {
    return {this->data + id[2] * chunk_len, {lesser(chunk_len, len - id[2] * chunk_len)}};
  }
};

// The compiler drops whatever the kernel does not ask for.
struct Item : Status {
  u64 member;
  Array<u64, 3> id, local, group;
  // Whether its own elements are known to exist, and whether this thread stands for an item at all.
  bool inside, active;

  template <class T, int RANK> INLINE bool lacks(const Accessor<T, RANK> &accessor, const Array<u64, 3> &at, u64 check) {
    if (inside) return false;
    UNROLL for (int axis = 0; axis < RANK; axis++) {
      if (at[3 - RANK + axis] >= accessor.extent[axis]) return fail(check, at[3 - RANK + axis], accessor.extent[axis]), true;
    }
    return false;
  }
};

// The item at a position on each axis, counted from the range's first. `Index` is `i32` in a proven form.
template <int RANK, class Index> INLINE Item item_of(const Launch &launch, const Array<Index, 3> &at, u64 linear, bool inside) {
  Item it{{launch, linear, sizeof(Index) == 4}, 0, {}, {}, {}, inside, true};
  UNROLL for (int axis = 3 - RANK; axis < 3; axis++) {
    it.id[axis] = Index(launch.offset[axis]) + at[axis];
    it.group[axis] = divide(at[axis], launch.group_shape[axis]);
    it.local[axis] = at[axis] - it.group[axis] * launch.group_shape[axis];
    it.member = it.member * launch.group_shape[axis] + it.local[axis];
  }
  return it;
}

// The item `step` places after the one at a row-major position. In a proven form it must be in the same row.
template <class K> INLINE Item item_at(const Launch &launch, u64 linear, u32 step, bool inside) {
  if constexpr (K::IS_PROVEN) {
    Array<i32, 3> at = unflatten<K::RANK>(u32(linear), launch.divisors[0], launch.divisors[1]);
    at[2] += i32(step);
    return item_of<K::RANK>(launch, at, i32(linear) + i32(step), true);
  } else {
    return item_of<K::RANK>(launch, unflatten<K::RANK>(linear + step, launch.shape[1], launch.shape[2]), linear + step, inside);
  }
}

extern __shared__ __align__(128) char dynamic_memory[];

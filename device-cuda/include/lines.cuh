// The traversal of a scan, or of a reduction into segments. Each line's tree is aligned to its own first item.
//
// A line of up to eight of a thread's stretches goes to one thread, and one of up to eight of a warp's to one warp. A longer
// one is cut into chunks of that length, a block to each. Only the device knows the lengths of segments, so there a small
// pass first lists the chunks of the long ones, and blocks take those by ticket once they have done their short ones.
#pragma once
#include "board.cuh"
#include "stretch.cuh"

// What comes before the entries of a board.
constexpr u32 LISTED = 0, NEXT_TICKET = 1, BOARD_HEADER = 2;
constexpr u32 WARP_LEVELS = 3;
static_assert(1 << WARP_LEVELS == WARPS);

struct Listed {
  u64 line, chunk;
};

template <class R> INLINE u64 line_count(const Launch &launch, const Target<R> &target) {
  return R::CUT == Cut::AT_OFFSETS ? target.segments + 2 : launch.outer * launch.inner;
}

// Among segments, the first line and the last are the items before and after them all.
template <class R> INLINE Line line_at(const Launch &launch, const Target<R> &target, u64 number) {
  if constexpr (R::CUT == Cut::NOWHERE) {
    return {0, items_of(launch), 1, 0, true};
  } else if constexpr (R::CUT == Cut::ALONG_AXIS) {
    const u64 outer = divide(number, launch.inner), column = number - outer * launch.inner;
    return {outer * launch.len * launch.inner + column, launch.len, launch.inner, number, true};
  } else {
    const auto offset = [&](u64 k) { return target.has_narrow_offsets ? ((const u32 *)target.offsets)[k] : ((const u64 *)target.offsets)[k]; };
    const u64 first = number == 0 ? 0 : offset(number - 1);
    const u64 end = number > target.segments ? items_of(launch) : offset(number);
    return {first, end - first, 1, number - 1, number - 1 < target.segments};
  }
}

template <class K, u32 LANES, class R> INLINE void run_short_line(Worker<K> &worker, const Target<R> &target, const Line &line) {
  using A = typename K::Ordered;
  constexpr u32 LEVELS = 3;
  const Launch &launch = worker.launch;
  // The roots of the earlier turns, as in a binary counter.
  A earlier[LEVELS];
  ROLLED for (u32 turn = 0;; turn++) {
    Stretch<K, LANES> stretch(worker, line, turn * Stretch<K, LANES>::LEN);
    const bool is_last = (turn + 1) * Stretch<K, LANES>::LEN >= line.len;
    A root;
    if constexpr (R::SCANS) {
      root = stretch.scan(target.is_exclusive);
      UNROLL for (u32 level = 0; level < LEVELS; level++) {
        if (turn >> level & 1) stretch.prepend(earlier[level]);
      }
      stretch.store(target);
      if (is_last) return;
    } else {
      root = stretch.reduce();
    }
    const u32 carries = __ffs(~turn) - 1;
    UNROLL for (u32 level = 0; level < LEVELS; level++) {
      if (is_last ? turn >> level & 1 : level < carries) root = A::join(launch, earlier[level], root);
      else if (level == carries) earlier[level] = root;
    }
    if (is_last) {
      if (threadIdx.x % LANES == 0 && line.has_results) target.store(launch, line.number, root.only());
      return;
    }
  }
}

// Called by a warp, for its `launch.warp_lines` lines from `first` on. It leaves out the long ones.
template <class K, class R> INLINE void run_short_lines(Worker<K> &worker, const Target<R> &target, u64 first) {
  const Launch &launch = worker.launch;
  const u32 lane = threadIdx.x % 32;
  const bool has_line = lane < launch.warp_lines && first + lane < line_count(launch, target);
  bool needs_warp = false;
  if (has_line) {
    const Line line = line_at(launch, target, first + lane);
    if (line.len <= WARPS * Stretch<K, 1>::LEN) run_short_line<K, 1>(worker, target, line);
    else needs_warp = line.len <= WARPS * Stretch<K, 32>::LEN;
  }
  ROLLED for (u32 lanes = __ballot_sync(~0u, needs_warp); lanes; lanes &= lanes - 1) {
    run_short_line<K, 32>(worker, target, line_at(launch, target, first + __ffs(lanes) - 1));
  }
}

// Called by the whole block, with each warp's root, and gives the block's. It visits the root of each aligned run of 2^level
// warps that comes before this warp, nearest first.
template <class A, class Visit> INLINE A join_warps(const Launch &launch, A root, Visit visit) {
  __shared__ A warp_roots[WARPS];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (lane == 0) warp_roots[warp] = root;
  __syncthreads();
  root = warp_roots[lane % WARPS];
  UNROLL for (u32 level = 0; level < WARP_LEVELS; level++) {
    if (warp >> level & 1) visit(level, from_lane(root, warp ^ 1u << level));
    A other;
    root = double_run(launch, root, 1u << level, other);
  }
  return root;
}

// A block's chunk of `len` items of a line. Later blocks wait for its root, so a stopped one only has no items.
INLINE Chunk begin_chunk(const Launch &launch, Line &line, u64 first_slot, u32 number, u64 len) {
  const Chunk chunk{first_slot, number, (number + 1) * len >= line.len};
  if (launch.stop.flag && has_ended(launch)) line.len = 0;
  return chunk;
}

// Called by the whole block.
template <class K, class R> INLINE void run_chunk(Worker<K> &worker, const Target<R> &target, Line line, u64 first_slot, u32 number) {
  using A = typename K::Ordered;
  constexpr u64 WARP_LEN = Stretch<K, 32>::LEN, LEN = WARPS * WARP_LEN;
  __shared__ A carries[CARRIES];
  const Launch &launch = worker.launch;
  const Chunk chunk = begin_chunk(launch, line, first_slot, number, LEN);

  Stretch<K, 32> stretch(worker, line, number * LEN + threadIdx.x / 32 * WARP_LEN);
  A root;
  if constexpr (R::SCANS) root = stretch.scan(target.is_exclusive);
  else root = stretch.reduce();
  root = join_warps(launch, root, [&](u32, const A &left) {
    if constexpr (R::SCANS) stretch.prepend(left);
  });

  trade_roots(launch, Board<A>{target.board + BOARD_HEADER, launch.slots}, chunk, root, R::SCANS || chunk.is_last, carries);
  if constexpr (R::SCANS) {
    each_carry(chunk, carries, [&](const A &carry) { stretch.prepend(carry); });
    stretch.store(target);
  } else if (threadIdx.x == 0 && chunk.is_last && line.has_results) {
    each_carry(chunk, carries, [&](const A &carry) { root = A::join(launch, carry, root); });
    target.store(launch, line.number, root.only());
  }
}

// The same for a scan of one line, whose threads take two stretches each.
template <class K, class R> INLINE void scan_chunk_in_turns(Worker<K> &worker, const Target<R> &target) {
  using A = typename K::Ordered;
  using Turn = Stretch<K, 32>;
  struct alignas(sizeof(A) == 4 ? 16 : alignof(A)) Row {
    A at[K::WIDTH];
  };
  constexpr u64 LEN = WARPS * 2 * Turn::LEN;
  __shared__ A carries[CARRIES];
  __shared__ Row staged[2][K::ROWS][THREADS];
  const Launch &launch = worker.launch;
  Line line = line_at(launch, target, 0);
  if (blockIdx.x * LEN >= line.len) return;
  const Chunk chunk = begin_chunk(launch, line, 0, blockIdx.x, LEN);
  const u32 warp = threadIdx.x / 32;
  const auto stretch_of = [&](u32 turn) { return Turn(worker, line, blockIdx.x * LEN + (2 * warp + turn) * Turn::LEN); };

  A root;
  ROLLED for (u32 turn = 0; turn < 2; turn++) {
    Turn stretch = stretch_of(turn);
    const A own = stretch.scan(target.is_exclusive);
    if (turn > 0) stretch.prepend(root);
    root = turn > 0 ? A::join(launch, root, own) : own;
    UNROLL for (u32 r = 0; r < K::ROWS; r++) {
      UNROLL for (u32 k = 0; k < K::WIDTH; k++) staged[turn][r][threadIdx.x].at[k] = stretch.values[r][k];
    }
  }
  A lefts[WARP_LEVELS];
  root = join_warps(launch, root, [&](u32 level, const A &left) { lefts[level] = left; });
  trade_roots(launch, Board<A>{target.board + BOARD_HEADER, launch.slots}, chunk, root, true, carries);

  ROLLED for (u32 turn = 0; turn < 2; turn++) {
    Turn stretch = stretch_of(turn);
    UNROLL for (u32 r = 0; r < K::ROWS; r++) {
      UNROLL for (u32 k = 0; k < K::WIDTH; k++) stretch.values[r][k] = staged[turn][r][threadIdx.x].at[k];
    }
    UNROLL for (u32 level = 0; level < WARP_LEVELS; level++) if (warp >> level & 1) stretch.prepend(lefts[level]);
    each_carry(chunk, carries, [&](const A &carry) { stretch.prepend(carry); });
    stretch.store(target);
  }
}

// Gives each chunk of a long segment a slot. Those of one segment are neighbours, in order.
template <class R> INLINE void list_chunks(const Launch &launch, const Target<R> &target) {
  if (is_skipped(launch)) return;
  const u32 lane = threadIdx.x % 32;
  const u64 lines = line_count(launch, target), chunk_len = 1ull << launch.chunk_level;
  for (u64 first = u64(blockIdx.x) * THREADS + threadIdx.x - lane; first < lines; first += u64(gridDim.x) * THREADS) {
    const u64 len = first + lane < lines ? line_at(launch, target, first + lane).len : 0;
    const u64 own_chunks = len > chunk_len ? len + chunk_len - 1 >> launch.chunk_level : 0;
    const u64 own_slot = own_chunks ? atomicAdd(target.board + LISTED, own_chunks) : 0;
    for (u32 lanes = __ballot_sync(~0u, own_chunks > 0); lanes; lanes &= lanes - 1) {
      const u32 owner = __ffs(lanes) - 1;
      const u64 chunks = from_lane(own_chunks, owner), slot = from_lane(own_slot, owner);
      for (u64 chunk = lane; chunk < chunks; chunk += 32) ((Listed *)target.partials)[slot + chunk] = {first + owner, chunk};
    }
  }
}

template <class K, class R> INLINE void run_listed_chunks(Worker<K> &worker, const Target<R> &target) {
  __shared__ u64 ticket;
  const u64 listed = target.board ? target.board[LISTED] : 0;
  if (listed == 0) return;
  while (true) {
    if (threadIdx.x == 0) ticket = atomicAdd(target.board + NEXT_TICKET, 1ull);
    __syncthreads();
    const u64 slot = ticket;
    if (slot >= listed) return;
    const Listed own = ((const Listed *)target.partials)[slot];
    run_chunk(worker, target, line_at(worker.launch, target, own.line), slot - own.chunk, u32(own.chunk));
  }
}

template <class K, class R> INLINE void follow_lines(Worker<K> &worker, const Target<R> &target) {
  const Launch &launch = worker.launch;
  if constexpr (R::CUT == Cut::NOWHERE) {
    const Line line = line_at(launch, target, 0);
    if (u64(blockIdx.x) * WARPS * Stretch<K, 32>::LEN < line.len) run_chunk(worker, target, line, 0, blockIdx.x);
  } else if (R::CUT == Cut::ALONG_AXIS && launch.chunks > 1) {
    // Neighbouring columns share cache lines, so their blocks run together.
    const u32 run = blockIdx.x / u32(launch.inner), outer = run / u32(launch.chunks);
    const u64 number = outer * launch.inner + blockIdx.x % u32(launch.inner);
    run_chunk(worker, target, line_at(launch, target, number), number * launch.chunks, run % u32(launch.chunks));
  } else {
    for (u64 unit = blockIdx.x; unit < launch.units; unit += gridDim.x) {
      if (K::STOPS && launch.stop.flag && __any_sync(~0u, is_stopped<K>(launch, unit))) break;
      run_short_lines(worker, target, (unit * WARPS + threadIdx.x / 32) * launch.warp_lines);
    }
    if constexpr (R::CUT == Cut::AT_OFFSETS) run_listed_chunks(worker, target);
  }
}

template <class K> INLINE void traverse_lines(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch)) return;
  Worker<InTurns<K>> worker(launch, args);
  if constexpr (InTurns<K>::TURNS > 1) scan_chunk_in_turns(worker, K::followed(args));
  else follow_lines(worker, K::followed(args));
  worker.finish();
}

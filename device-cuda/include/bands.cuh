// The traversal of fused stages: a block takes a band of whole rows through one stage after another, while the band is in
// its cache. The planner has made sure that no stage can fail, and that a row needs nothing that another row writes.
//
// A row is cut into `chunks` chunks of one pack for each lane. Its length is a multiple of a pack's, so each pack is whole
// or absent. A band has `group_len` rows, and there are `outer` in all.
#pragma once
#include "windrow.cuh"

// These are in `plan/fusion.rs` too.
constexpr u32 ROW_CHUNKS = 64, BAND_CHUNKS = 96;

struct Band {
  u32 first_row, rows;
};

// A thread's packs in one turn, of the four chunks from `chunk` on.
struct Turn {
  static constexpr u32 PACKS = 4;
  u32 chunk;
  u64 first[PACKS];
  bool exists[PACKS];

  INLINE Turn(const Launch &launch, Band band, u32 width, u32 chunk) : chunk(chunk) {
    const u32 len = u32(launch.len);
    UNROLL for (u32 r = 0; r < PACKS; r++) {
      const u32 row = launch.divisors[2](chunk + r);
      const u32 position = ((chunk + r - row * u32(launch.chunks)) * 32 + threadIdx.x % 32) * width;
      exists[r] = row < band.rows && position < len;
      // A stage has no effects but its own elements and its leaves, so an absent pack can run with the ids of another.
      first[r] = band.first_row * len + (exists[r] ? row * len + position : 0);
    }
  }
};

template <class K> INLINE void fold_band(const Worker<K> &worker, Band band, const typename K::Ordered *roots) {
  using Ordered = typename K::Ordered;
  constexpr u32 PER_LANE = ROW_CHUNKS / 32;
  const Launch &launch = worker.launch;
  const u32 lane = threadIdx.x % 32, chunks = u32(launch.chunks);
  ROLLED for (u32 row = threadIdx.x / 32; row < band.rows; row += WARPS) {
    Ordered own[PER_LANE];
    UNROLL for (u32 k = 0; k < PER_LANE; k++) {
      const u32 chunk = lane * PER_LANE + k;
      own[k] = chunk < chunks ? roots[row * chunks + chunk] : Ordered::neutral();
    }
    const Ordered root = lane_tree(launch, thread_tree(launch, own), (chunks + PER_LANE - 1) / PER_LANE);
    if (lane == 0) worker.each_tree(root, [&](auto &target, auto &total) { target.store(launch, band.first_row + row, total); });
  }
}

template <class K> INLINE void run_band(const Launch &launch, const typename K::Arguments &args, Band band, Turn turn) {
  using Ordered = typename K::Ordered;
  __shared__ Ordered roots[Ordered::EMPTY ? 1 : BAND_CHUNKS];
  Worker<K> worker(launch, args);
  const u32 lane = threadIdx.x % 32;
  ROLLED while (true) {
    Ordered leaves[Turn::PACKS][K::WIDTH];
    worker.run_vectors(turn.first, leaves, [&](u32 r) { return turn.exists[r]; });
    if constexpr (!Ordered::EMPTY) {
      Ordered packs[Turn::PACKS];
      UNROLL for (u32 r = 0; r < Turn::PACKS; r++) packs[r] = turn.exists[r] ? thread_tree(launch, leaves[r]) : Ordered::neutral();
      const Ordered root = row_trees(launch, packs);
      if (lane < 4) roots[turn.chunk + (lane >> 1 | lane << 1) % 4] = root;
    }
    const u32 next = turn.chunk + WARPS * Turn::PACKS;
    if (next >= band.rows * u32(launch.chunks)) break;
    turn = Turn(launch, band, K::WIDTH, next);
  }
  if constexpr (!Ordered::EMPTY) {
    __syncthreads();
    fold_band(worker, band, roots);
  }
  // The next stage reads what this one wrote.
  __syncthreads();
}

template <class First, class... K>
INLINE void traverse_bands(const Launch &launch, const typename First::Arguments &first, const typename K::Arguments &...args) {
  if (is_skipped(launch) || (launch.stop.flag && __syncthreads_or(is_stopped<First>(launch, blockIdx.x)))) return;
  const u32 first_row = blockIdx.x * u32(launch.group_len);
  const Band band{first_row, lesser(u32(launch.group_len), u32(launch.outer) - first_row)};
  // All stages have packs of one width, and so the same first turn.
  const Turn turn(launch, band, First::WIDTH, threadIdx.x / 32 * Turn::PACKS);
  run_band<First>(launch, first, band, turn);
  (run_band<K>(launch, args, band, turn), ...);
}

// What one thread, or one warp, takes of a line at a time, and the tree's prefixes within that.
//
// The tree over the first `k` leaves is that of the aligned blocks which the set bits of `k` name, joined from the right. So
// a leaf becomes its prefix by getting the root of each earlier block put in front, nearest first.
#pragma once
#include "windrow.cuh"

// `len` items from `first` on, `stride` apart. The items outside all segments make two lines that have no results.
struct Line {
  u64 first, len, stride, number;
  bool has_results;
};

template <class T> INLINE T from_lane(const T &value, u32 lane) {
  return shuffled(value, [=](u32 word) { return __shfl_sync(~0u, word, lane); });
}

// Each lane has the root of its aligned run of `distance` lanes. Gives that of the run twice as long, and the other half's.
template <class A> INLINE A double_run(const Launch &launch, const A &own, u32 distance, A &other) {
  other = shuffled(own, [=](u32 word) { return __shfl_xor_sync(~0u, word, distance); });
  const bool is_right = threadIdx.x & distance;
  return A::join(launch, is_right ? other : own, is_right ? own : other);
}

// A light kernel has eight rows, and a thread takes them in two turns. Their leaves wait in shared memory and need no
// registers, so more blocks can load while others wait for earlier ones.
template <class K> struct InTurns : K {
  static constexpr int TURNS = K::ROWS == 8 ? 2 : 1, ROWS = K::ROWS / TURNS;
};

// `K::ROWS` rows, in each of which `LANES` threads have `K::WIDTH` neighbouring items.
template <class K, u32 LANES> struct Stretch {
  using W = Worker<K>;
  using A = typename K::Ordered;
  static constexpr u32 WIDTH = K::WIDTH, ROWS = K::ROWS, ROW = LANES * WIDTH, LEN = ROW * ROWS, FULL = (1u << WIDTH) - 1;

  W &worker;
  const Line &line;
  // That of this thread's first item in the line.
  u64 position;
  A values[ROWS][WIDTH];

  INLINE Stretch(W &worker, const Line &line, u64 start)
      : worker(worker), line(line), position(start + threadIdx.x % LANES * WIDTH) {}

  INLINE Located pack(u32 r) const {
    const u64 at = position + r * ROW;
    return {line.first + at * line.stride, W::mask_of(at, line.len)};
  }

  template <class Fold> INLINE void run(Fold fold) {
    const bool is_whole = position + (ROWS - 1) * ROW + WIDTH <= line.len && line.first % WIDTH == 0;
    worker.run(is_whole, [&](u32 r) { return pack(r); }, fold);
  }

  // Runs the items, and keeps their leaves.
  INLINE void collect() {
    run([&](auto &leaves) {
      UNROLL for (u32 k = 0; k < ROWS * WIDTH; k++) values[k / WIDTH][k % WIDTH] = leaves[k / WIDTH][k % WIDTH];
    });
  }

  // Runs the items, and gives each thread the tree over all.
  INLINE A reduce() {
    A rows[ROWS];
    run([&](auto &leaves) {
      UNROLL for (u32 r = 0; r < ROWS; r++) rows[r] = thread_tree(worker.launch, leaves[r]);
    });
    if constexpr (LANES == 1) return thread_tree(worker.launch, rows);
    else return from_lane(warp_tree(worker.launch, rows), 0);
  }

  INLINE void prepend(const A &left, u32 first_row = 0, u32 rows = ROWS) {
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      if (r < first_row || r >= first_row + rows) continue;
      UNROLL for (u32 k = 0; k < WIDTH; k++) values[r][k] = A::join(worker.launch, left, values[r][k]);
    }
  }

  // Like `reduce`, and keeps each item's prefix within the stretch.
  INLINE A scan(bool is_exclusive) {
    const Launch &launch = worker.launch;
    collect();
    A roots[ROWS];
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      A(&row)[WIDTH] = values[r];
      UNROLL for (u32 half = 1; half < WIDTH; half *= 2) {
        UNROLL for (u32 k = 0; k < WIDTH; k++) {
          if (k & half) row[k] = A::join(launch, row[(k & ~(half - 1)) - 1], row[k]);
        }
      }
      roots[r] = row[WIDTH - 1];
      if (is_exclusive) {
        UNROLL for (u32 k = WIDTH - 1; k > 0; k--) row[k] = row[k - 1];
        row[0] = A::neutral();
      }
      UNROLL for (u32 distance = 1; distance < LANES; distance *= 2) {
        A other;
        roots[r] = double_run(launch, roots[r], distance, other);
        if (threadIdx.x & distance) prepend(other, r, 1);
      }
    }
    UNROLL for (u32 half = 1; half < ROWS; half *= 2) {
      UNROLL for (u32 r = 0; r < ROWS; r += 2 * half) {
        prepend(roots[r], r + half, half);
        roots[r] = A::join(launch, roots[r], roots[r + half]);
      }
    }
    return roots[0];
  }

  // Stores the results, once the prefixes are those within the line.
  template <class R> INLINE void store(const Target<R> &target) const {
    using Value = typename R::Value;
    constexpr u32 BYTES = WIDTH * sizeof(Value), PIECE = BYTES % 16 == 0 ? 16 : BYTES % 8 == 0 ? 8 : 4;
    if (!line.has_results) return;
    const bool is_aligned = u64(target.buffer + line.first) % PIECE == 0;
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      Array<Value, WIDTH> results;
      UNROLL for (u32 k = 0; k < WIDTH; k++) {
        results[k] = R::to_value(worker.launch, R::join(worker.launch, target.identity, values[r][k].only()));
      }
      const Located at = pack(r);
      if constexpr (WIDTH > 1 && BYTES % 4 == 0) {
        if (LIKELY(is_aligned && position + r * ROW + WIDTH <= line.len)) {
          using Piece = Pack<u32, PIECE / 4>;
          const auto pieces = bitcast<Array<Piece, BYTES / PIECE>>(results);
          UNROLL for (u32 k = 0; k < BYTES / PIECE; k++) store_pack((Piece *)(target.buffer + at.first) + k, pieces[k]);
          continue;
        }
      }
      UNROLL for (u32 k = 0; k < WIDTH; k++) {
        if (at.mask >> k & 1) target.buffer[at.first + k] = results[k];
      }
    }
  }
};

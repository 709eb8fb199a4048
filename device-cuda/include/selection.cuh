// The traversal of a selection: a block to each chunk of the items. Counts across the warp give what an item keeps its place
// there, and the board gives the number that earlier blocks have kept.
#pragma once
#include "lines.cuh"

// A block gathers at most this much in shared memory, so that its stores are neighbours.
constexpr u32 MAX_STAGED_BYTES = 32 << 10;

struct Tally {
  static constexpr bool IS_PARTIAL = false;
  u64 kept;

  static INLINE Tally neutral() { return {0}; }
  static INLINE Tally join(const Launch &, Tally a, Tally b) { return {a.kept + b.kept}; }
};

// Called by the whole block, with each warp's count. Gives the number kept before the warp.
template <class R> INLINE u64 count_earlier(const Launch &launch, const Target<R> &target, const Chunk &chunk, u32 of_warp) {
  __shared__ u32 of_warps[WARPS];
  __shared__ Tally carries[CARRIES];
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = of_warp;
  __syncthreads();
  u32 in_block = 0, before_warp = 0;
  UNROLL for (u32 warp = 0; warp < WARPS; warp++) {
    if (warp == threadIdx.x / 32) before_warp = in_block;
    in_block += of_warps[warp];
  }
  trade_roots(launch, Board<Tally>{target.board + BOARD_HEADER, launch.slots}, chunk, Tally{in_block}, true, carries);
  u64 before_block = 0;
  each_carry(chunk, carries, [&](Tally carry) { before_block += carry.kept; });

  if (threadIdx.x == 0 && chunk.is_last) {
    const u64 selected = before_block + in_block, kept = lesser(selected, target.outputs);
    if (selected > kept && !target.truncates) Status{launch}.fail(OVERFLOWED, selected, target.outputs);
    *(u64 *)target.result = kept;
    if (target.counter) *target.counter = kept;
  }
  return before_block + before_warp;
}

// Calls `visit(place, value)` for what the thread has kept of a stretch, with places that count through the warp. Gives the
// warp's count.
template <class R, class K, class Visit> INLINE u32 each_kept(const Stretch<K, 32> &stretch, Visit visit) {
  // One word has the count of each row, in a byte.
  static_assert(K::ROWS <= 4 && 32 * K::WIDTH < 256);
  u32 own = 0;
  UNROLL for (u32 k = 0; k < K::ROWS * K::WIDTH; k++) {
    own += u32(R::is_kept(stretch.values[k / K::WIDTH][k % K::WIDTH].only())) << 8 * (k / K::WIDTH);
  }
  const u32 through = sum_through_lane(own), totals = __shfl_sync(~0u, through, 31);
  u32 kept = 0;
  UNROLL for (u32 r = 0; r < K::ROWS; r++) {
    u32 place = kept + u8(through - own >> 8 * r);
    UNROLL for (u32 k = 0; k < K::WIDTH; k++) {
      const auto &leaf = stretch.values[r][k].only();
      if (R::is_kept(leaf)) visit(place++, leaf);
    }
    kept += u8(totals >> 8 * r);
  }
  return kept;
}

template <class K, class R> INLINE void select_chunk(const Launch &launch, const typename K::Arguments &args, const Target<R> &target) {
  using Value = typename R::Value;
  constexpr u32 WARP_LEN = 32 * K::WIDTH * K::ROWS, LEN = WARPS * WARP_LEN;
  constexpr bool STAGES = K::WIDTH > 1 && LEN * sizeof(Value) <= MAX_STAGED_BYTES;
  using Turn = Stretch<InTurns<K>, 32>;
  static_assert(STAGES || Turn::LEN == WARP_LEN);
  typename Turn::W worker(launch, args);
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const u64 items = items_of(launch), first = u64(blockIdx.x) * LEN;
  if (first >= items && first > 0) return worker.finish();
  // Later blocks wait for its count, so a stopped one only has no items.
  const Line line{0, launch.stop.flag && has_ended(launch) ? 0 : items, 1, 0, true};
  const Chunk chunk{0, blockIdx.x, first + LEN >= items};
  const auto room_after = [&](u64 earlier) { return u32(lesser<u64>(WARP_LEN, target.outputs - lesser(earlier, target.outputs))); };

  if constexpr (STAGES) {
    __shared__ Value staged[WARPS][WARP_LEN];
    u32 kept = 0;
    ROLLED for (u32 turn = 0; turn < InTurns<K>::TURNS; turn++) {
      Turn stretch(worker, line, first + warp * WARP_LEN + turn * Turn::LEN);
      stretch.collect();
      Value *const next = staged[warp] + kept;
      kept += each_kept<R>(stretch, [&](u32 place, const auto &leaf) { next[place] = R::to_value(launch, leaf); });
    }
    const u64 earlier = count_earlier(launch, target, chunk, kept);
    const u32 fitting = lesser(kept, room_after(earlier));
    for (u32 place = lane; place < fitting; place += 32) target.buffer[earlier + place] = staged[warp][place];
  } else {
    Turn stretch(worker, line, first + warp * WARP_LEN);
    stretch.collect();
    const u64 earlier = count_earlier(launch, target, chunk, each_kept<R>(stretch, [](u32, const auto &) {}));
    const u32 room = room_after(earlier);
    each_kept<R>(stretch, [&](u32 place, const auto &leaf) {
      if (place < room) target.buffer[earlier + place] = R::to_value(launch, leaf);
    });
  }
  worker.finish();
}

template <class K> INLINE void traverse_selection(const Launch &launch, const typename K::Arguments &args) {
  if (!is_skipped(launch)) select_chunk<K>(launch, args, K::followed(args));
}

// The traversal of a selection: a block to each chunk of the items. Votes give what an item keeps its place in the warp, and
// the board gives the number that earlier blocks have kept.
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

template <class K, class R> INLINE void select_chunk(Worker<K> &worker, const Target<R> &target) {
  using Value = typename R::Value;
  constexpr u32 WIDTH = K::WIDTH, ROWS = K::ROWS, WARP_LEN = Stretch<K, 32>::LEN, LEN = WARPS * WARP_LEN;
  constexpr bool STAGES = WIDTH > 1 && LEN * sizeof(Value) <= MAX_STAGED_BYTES;
  __shared__ Value staged[STAGES ? LEN : 1];
  const Launch &launch = worker.launch;
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const u64 items = items_of(launch), first = u64(blockIdx.x) * LEN;
  if (first >= items && first > 0) return;
  // Later blocks wait for its count, so a stopped one only has no items.
  const Line line{0, launch.stop.flag && has_ended(launch) ? 0 : items, 1, 0, true};
  Stretch<K, 32> stretch(worker, line, first + warp * WARP_LEN);
  stretch.collect();

  const auto each_kept = [&](u32 r, u32 place, auto visit) {
    UNROLL for (u32 k = 0; k < WIDTH; k++) {
      const auto &leaf = stretch.values[r][k].only();
      if (R::is_kept(leaf)) visit(place++, R::to_value(launch, leaf));
    }
  };
  u32 places[ROWS], kept = 0;
  UNROLL for (u32 r = 0; r < ROWS; r++) {
    places[r] = kept;
    UNROLL for (u32 k = 0; k < WIDTH; k++) {
      const u32 votes = __ballot_sync(~0u, R::is_kept(stretch.values[r][k].only()));
      places[r] += __popc(votes & (1u << lane) - 1);
      kept += __popc(votes);
    }
    if constexpr (STAGES) each_kept(r, warp * WARP_LEN + places[r], [&](u32 place, const Value &value) { staged[place] = value; });
  }

  const u64 earlier = count_earlier(launch, target, Chunk{0, blockIdx.x, first + LEN >= items}, kept);
  const u32 fitting = earlier < target.outputs ? u32(lesser<u64>(kept, target.outputs - earlier)) : 0;
  Value *const output = target.buffer + earlier;
  if constexpr (STAGES) {
    for (u32 place = lane; place < fitting; place += 32) output[place] = staged[warp * WARP_LEN + place];
  } else {
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      each_kept(r, places[r], [&](u32 place, const Value &value) {
        if (place < fitting) output[place] = value;
      });
    }
  }
}

template <class K> INLINE void traverse_selection(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch)) return;
  Worker<K> worker(launch, args);
  select_chunk(worker, K::followed(args));
  worker.finish();
}

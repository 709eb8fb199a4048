// How the blocks of one launch tell each other their roots, so that a line of any length takes one pass.
//
// A block has one chunk of a line. Its *carries* are the roots of the aligned runs of chunks that the set bits of its
// number name. Level `l` of the board holds the root of each whole aligned run of 32^l chunks, which that run's last block
// publishes. So a block reads at most 31 entries of each level, and few blocks wait for one that waits.
//
// A block waits only for earlier chunks, whose blocks have started: NVIDIA's GPUs start blocks in order.
#pragma once
#include "tree.cuh"

constexpr u32 BOARD_LEVELS = 7, CARRIES = 5 * BOARD_LEVELS;

// A block's chunk. The chunks of its line take the board's slots from `first_slot` on.
struct Chunk {
  u64 first_slot;
  u32 number;
  bool is_last;
};

// It starts as zeros.
template <class A> struct Board {
  u64 *entries;
  u64 slots;

  INLINE Notice<A> &entry(u32 level, u64 slot) const {
    for (u32 below = 0; below < level; below++) slot += (slots >> 5 * below) + 1;
    return ((Notice<A> *)entries)[slot];
  }
};

// Called by the whole block, with its root in thread 0. If `needs_carries`, it leaves the carry of bit `b` in `carries[b]`.
template <class A>
INLINE void trade_roots(const Launch &launch, const Board<A> &board, const Chunk &chunk, const A &root, bool needs_carries, A *carries) {
  if (threadIdx.x == 0 && !chunk.is_last) board.entry(0, chunk.first_slot + chunk.number).publish(root);
  // The last warp has no level to wait for. At the block's start, the look would hold up every later block.
  if (launch.stop.flag) look_for_stop(launch, chunk.first_slot + chunk.number, THREADS - 1);
  __syncwarp();
  const u32 lane = threadIdx.x % 32, level = threadIdx.x / 32;
  const u32 run = u32(u64(chunk.number) >> 5 * level), digit = run % 32;
  const bool closes = !chunk.is_last && (~u64(chunk.number) & (32ull << 5 * level) - 1) == 0;
  if (closes || (needs_carries && digit > 0)) {
    A sibling = A::neutral();
    if (lane < digit || closes) sibling = board.entry(level, (chunk.first_slot >> 5 * level) + run - digit + lane).await();
    UNROLL for (u32 bit = 0; bit < 5; bit++) {
      if (lane == (digit & ~1u << bit)) carries[5 * level + bit] = sibling;
      sibling = join_lane(launch, sibling, 1u << bit, (2u << bit) - 1);
    }
    if (closes && lane == 0) board.entry(level + 1, (chunk.first_slot >> 5 * (level + 1)) + run / 32).publish(sibling);
  }
  __syncthreads();
}

// Visits a chunk's carries, nearest first.
template <class A, class Visit> INLINE void each_carry(const Chunk &chunk, const A *carries, Visit visit) {
  ROLLED for (u32 bits = chunk.number; bits; bits &= bits - 1) visit(carries[__ffs(bits) - 1]);
}

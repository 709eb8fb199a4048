// The small launches that stand around and between the stages in a recording's graph.
//
// The stages' arguments never change, so they report to *posts* and leave their results in a *mailbox*, both the graph's own.
// Its first and last launches are given what belongs to one replay. Between replays, no post's flag is raised.
#pragma once
#include "launch.cuh"

constexpr u32 PARAMETER_WORDS = 256;

struct Post {
  u64 flag;
  Report report;
};

// The start of the mailbox. If a stage has failed or a stop was heeded, `post` is one more than the position of its post.
struct Verdict {
  u64 post;
  Report report;
};

// What the graph's launches read of the current replay.
struct Current {
  Guard stop;
  u64 clock;
};

struct Opening {
  Current *current;
  u64 *mailbox, mailbox_words, *parameters, parameter_words;
  u64 values[PARAMETER_WORDS];
};

struct Closing {
  Post *posts;
  u64 post_count, *mailbox, mailbox_words;
  // On the host.
  u64 *delivery;
};

struct Span {
  u8 *start;
  u64 bytes;
};

struct Lap {
  Current *current;
  u64 *nanoseconds;
};

INLINE u64 now() {
  u64 nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

// It checks the replay's predecessors, and stands for them by the first post.
INLINE void open_replay(const Launch &launch, const Opening &opening) {
  for (u64 k = threadIdx.x; k < opening.mailbox_words; k += THREADS) opening.mailbox[k] = 0;
  if (threadIdx.x < opening.parameter_words) opening.parameters[threadIdx.x] = opening.values[threadIdx.x];
  if (threadIdx.x > 0) return;
  *opening.current = {launch.stop, now()};
  is_skipped(launch);
}

// It checks the last post, which is raised if any is, and passes that on to the replay's successors.
INLINE void close_replay(const Launch &launch, const Closing &closing) {
  if (is_skipped(launch)) {
    __syncthreads();
    for (u64 k = threadIdx.x; k < closing.post_count; k += THREADS) {
      Post &post = closing.posts[k];
      // All that come after the first were skipped.
      if (post.flag && post.report.check != SKIPPED) *(Verdict *)closing.mailbox = {k + 1, post.report};
      post.flag = 0;
    }
    __syncthreads();
  }
  for (u64 k = threadIdx.x; k < closing.mailbox_words; k += THREADS) closing.delivery[k] = closing.mailbox[k];
}

INLINE void clear_span(const Launch &, const Span &span) {
  const u64 own = u64(blockIdx.x) * THREADS + threadIdx.x;
  const u64 before = lesser<u64>(span.bytes, -u64(span.start) % 16), vectors = (span.bytes - before) / 16;
  for (u64 k = own; k < vectors; k += u64(gridDim.x) * THREADS) ((uint4 *)(span.start + before))[k] = {};
  if (own < before) span.start[own] = 0;
  if (const u64 after = before + 16 * vectors + own; after < span.bytes) span.start[after] = 0;
}

INLINE void count_lap(const Launch &, const Lap &lap) {
  const u64 end = now();
  *lap.nanoseconds += end - lap.current->clock;
  lap.current->clock = end;
}

// The launch that tells a graph's `while` node whether to run its body. It needs CUDA 12.4, and so has a module of its own.
#pragma once
#include "launch.cuh"

extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(unsigned long long handle, unsigned int value);

struct Decision {
  u64 handle;
  // The rounds since the loop was entered, and in the whole replay.
  u64 *rounds, *total;
  const bool *flag;
  u64 bound;
  // The rounds in the body. It is zero for the launch before the loop.
  u64 step;
};

// A round that has failed is not counted, so the count names it.
INLINE bool goes_on(const Launch &launch, const Decision &decision) {
  if (is_skipped(launch)) return false;
  const u64 done = decision.step ? *decision.rounds + decision.step : 0;
  *decision.rounds = done;
  *decision.total += decision.step;
  if (done >= decision.bound || (decision.flag && !*decision.flag)) return false;
  if (!is_asked_to_stop(launch)) return true;
  report_end(launch.own.flag, launch.own.sequence, launch.report, STOPPED);
  return false;
}

INLINE void decide(const Launch &launch, const Decision &decision) {
  cudaGraphSetConditional(decision.handle, goes_on(launch, decision));
}

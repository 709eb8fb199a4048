// The `cg` example's Poisson problem and its two kernels in plain CUDA, without a graph. Its sums are atomic, and so not
// deterministic. Build: nvcc -std=c++17 -O3 -arch=native cg.cu -o cg. Run: ./cg SIDE ITERATIONS
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cub/block/block_reduce.cuh>
#include <vector>

constexpr unsigned THREADS = 256;

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

template <class T> static T *on_device(const std::vector<T> &values) {
  T *copy;
  check(cudaMalloc(&copy, values.size() * sizeof(T)));
  check(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

struct System {
  unsigned n;
  const unsigned *__restrict__ starts, *__restrict__ columns;
  const double *__restrict__ values;
  double *x, *r, *p, *q;
  // One of each for every iteration, so that none needs clearing. `rr[k + 1]` is that before iteration `k`.
  double *rr, *pq;
  double goal;
};

__device__ void add_up(double value, double *total) {
  using Reduce = cub::BlockReduce<double, THREADS>;
  __shared__ Reduce::TempStorage storage;
  const double sum = Reduce(storage).Sum(value);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void direction(System s, unsigned k) {
  const unsigned i = blockIdx.x * THREADS + threadIdx.x;
  double term = 0;
  if (i < s.n) {
    const double beta = s.rr[k + 1] > s.goal ? s.rr[k + 1] / s.rr[k] : 0;
    double ar = 0;
    for (unsigned j = s.starts[i]; j < s.starts[i + 1]; j++) ar += s.values[j] * s.r[s.columns[j]];
    const double p = s.r[i] + beta * s.p[i], q = ar + beta * s.q[i];
    s.p[i] = p, s.q[i] = q, term = p * q;
  }
  add_up(term, s.pq + k);
}

__global__ void advance(System s, unsigned k) {
  const unsigned i = blockIdx.x * THREADS + threadIdx.x;
  double term = 0;
  if (i < s.n) {
    const double alpha = s.rr[k + 1] > s.goal ? s.rr[k + 1] / s.pq[k] : 0;
    const double r = s.r[i] - alpha * s.q[i];
    s.x[i] += alpha * s.p[i], s.r[i] = r, term = r * r;
  }
  add_up(term, s.rr + k + 2);
}

int main(int count, char **arguments) {
  const int side = count == 3 ? atoi(arguments[1]) : 0, iterations = count == 3 ? atoi(arguments[2]) : 0;
  if (side < 1 || iterations < 2) return fprintf(stderr, "usage: cg SIDE ITERATIONS\n"), 2;
  const unsigned n = side * side;
  std::vector<unsigned> starts{0}, columns;
  std::vector<double> values, b(n), zeros(n), rr(iterations + 2), pq(iterations);
  for (int row = 0; row < side; row++) {
    for (int column = 0; column < side; column++) {
      const int neighbours[5][2] = {{row - 1, column}, {row, column - 1}, {row, column}, {row, column + 1}, {row + 1, column}};
      for (const auto &[down, across] : neighbours) {
        if (down < 0 || down >= side || across < 0 || across >= side) continue;
        columns.push_back(down * side + across);
        values.push_back(down == row && across == column ? 4 : -1);
        b[row * side + column] += values.back() * (1 + columns.back() % 7 / 8.0);
      }
      starts.push_back(columns.size());
    }
  }
  for (const double value : b) rr[0] += value * value;
  const double bb = rr[1] = rr[0];
  const System system{n, on_device(starts), on_device(columns), on_device(values), on_device(zeros), on_device(b),
                      on_device(zeros), on_device(zeros), on_device(rr), on_device(pq), 1e-20 * bb};
  cudaStream_t stream;
  check(cudaStreamCreate(&stream));
  const auto iterate = [&](unsigned k) {
    direction<<<(n + THREADS - 1) / THREADS, THREADS, 0, stream>>>(system, k);
    advance<<<(n + THREADS - 1) / THREADS, THREADS, 0, stream>>>(system, k);
  };
  iterate(0);
  check(cudaStreamSynchronize(stream));
  const auto start = std::chrono::steady_clock::now();
  for (int k = 1; k < iterations; k++) iterate(k);
  double last;
  check(cudaMemcpy(&last, system.rr + iterations + 1, sizeof(last), cudaMemcpyDeviceToHost));
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  printf("iterations per second: %.1f\nrelative residual: %.3e\n", (iterations - 1) / time.count(), std::sqrt(last / bb));
}

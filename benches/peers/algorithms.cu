// CUB's side of ../algorithms. Its working memory is allocated beforehand.
#include "serve.hpp"
#include <cub/cub.cuh>
#include <map>
#define EACH(i, n) for (size_t i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)

constexpr size_t MOST = 1 << 28, TOP = 100;

__global__ void centred(float *x, size_t n, uint64_t seed) { EACH(i, n) x[i] = float(value(seed + i)) - 0.5f; }
__global__ void count_up(unsigned *x, size_t n) { EACH(i, n) x[i] = unsigned(i); }
__global__ void sevens(unsigned *x, size_t n) { EACH(i, n) x[i] = 7; }
__global__ void random_keys(unsigned *x, size_t n) { EACH(i, n) x[i] = unsigned(value(i) * 16777216.0) << 8 | unsigned(value(SEED_A + i) * 256.0); }
__global__ void cut(int *offsets, size_t n, size_t mean_len, size_t jitter) {
  EACH(k, n / mean_len + 1) offsets[k] = int(min(n, k * mean_len + k * k * 40503 % 65521 % jitter));
}
template <class T> __global__ void add_up(const T *x, size_t n, double *total) {
  double own = 0;
  EACH(i, n) own += fabs(double(x[i])) * weight(i);
  atomicAdd(total, own);
}

struct Negative {
  __device__ bool operator()(float x) const { return x < 0; }
};

static void finish() {
  for (cudaError_t status : {cudaDeviceSynchronize(), cudaGetLastError()}) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
  }
}

template <class T> static T *allocate(size_t len) {
  T *start = nullptr;
  cudaMalloc(&start, len * sizeof(T));
  return finish(), start;
}

// `launch` gets the size of the working memory.
template <class T, class Launch> static Variants variant(const T *output, size_t len, Launch launch) {
  static double *total = allocate<double>(1);
  const auto run = [=](size_t) {
    size_t bytes = 12 * MOST;
    if (cudaError_t status = launch(bytes)) throw std::runtime_error(cudaGetErrorString(status));
    finish();
  };
  const auto result = [=] {
    double sum = 0;
    cudaMemset(total, 0, sizeof sum);
    add_up<<<1024, 256>>>(output, len, total);
    cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost);
    return finish(), Values{sum};
  };
  return finish(), Variants{{run, result}};
}

static Variants prepare(const std::string &, const std::string &name, size_t len) {
  using Sort = cub::DeviceRadixSort;
  static float *x = allocate<float>(MOST), *y = allocate<float>(MOST);
  static unsigned *keys = allocate<unsigned>(MOST), *sorted = allocate<unsigned>(MOST);
  static int *offsets = allocate<int>(MOST / 16 + 1);
  static char *work = allocate<char>(12 * MOST);
  const int n = int(len);
  centred<<<1024, 256>>>(x, n, name == "sort_pairs" ? SEED_A : SEED_X);
  cudaMemset(y, 0, n * sizeof(float));
  const auto fill_keys = name == "sort_sorted" || name == "top_100" ? count_up : name == "sort_equal" ? sevens : random_keys;
  fill_keys<<<1024, 256>>>(keys, n);

  const std::map<std::string, std::pair<size_t, size_t>> segments = {
      {"segments_16", {16, 1}}, {"segments_4096", {4096, 1}}, {"segments_uneven", {512, 512}}, {"segments_one", {len, 1}}};
  if (segments.count(name)) {
    const auto [mean_len, jitter] = segments.at(name);
    const int count = int(len / mean_len);
    cut<<<1024, 256>>>(offsets, n, mean_len, jitter);
    return variant(y, count, [=](size_t bytes) { return cub::DeviceSegmentedReduce::Sum(work, bytes, x, y, count, offsets, offsets + 1); });
  }
  if (name == "scan") return variant(y, n, [=](size_t bytes) { return cub::DeviceScan::InclusiveSum(work, bytes, x, y, n); });
  if (name == "select") return variant(y, n, [=](size_t bytes) { return cub::DeviceSelect::If(work, bytes, x, y, offsets, n, Negative{}); });
  if (name == "sort_f32") return variant(y, n, [=](size_t bytes) { return Sort::SortKeys(work, bytes, x, y, n); });
  if (name == "sort_pairs") return variant(y, n, [=](size_t bytes) { return Sort::SortPairs(work, bytes, keys, sorted, x, y, n); });
  if (name == "top_100") return variant(sorted, TOP, [=](size_t bytes) { return Sort::SortPairsDescending(work, bytes, x, y, keys, sorted, n); });
  return variant(sorted, n, [=](size_t bytes) { return Sort::SortKeys(work, bytes, keys, sorted, n); });
}

int main() { return serve(prepare); }

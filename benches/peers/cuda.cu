// The GPU peers `cub`, `cub_gpu_to_gpu`, `cuda` (hand-written kernels) and `driver`. build-cuda.sh builds it ahead.
// A run ends when its value is on the host, or, if it writes a large array, when the stream is idle.
#include "serve.hpp"
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cuda.h>
#include <memory>
#include <thrust/iterator/counting_iterator.h>

#define HAS_GPU_TO_GPU (CCCL_VERSION >= 3001000)
#if HAS_GPU_TO_GPU
#include <cuda/execution>
#endif

constexpr size_t POOL_BYTES = size_t(4) << 30, SCRATCH_BYTES = 64 << 20, RESULT_BYTES = 1 << 20;
constexpr size_t MAX_ITEMS = size_t(1) << 28;
constexpr unsigned THREADS = 256, DOT_THREADS = 1024;

static void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

static void check(CUresult status) {
  if (status != CUDA_SUCCESS) throw std::runtime_error("driver error " + std::to_string(int(status)));
}

__device__ inline size_t global_id() { return blockIdx.x * size_t(blockDim.x) + threadIdx.x; }

template <class T> __global__ void generate(T *x, uint64_t seed) { x[global_id()] = T(value(seed + global_id())); }

// BabelStream's kernels. Lengths are multiples of the block size.
enum Stream { COPY, MUL, ADD, TRIAD };

template <Stream KIND>
__global__ void babel(const double *__restrict__ a, const double *__restrict__ b, double *__restrict__ out) {
  const size_t i = global_id();
  out[i] = KIND == COPY ? a[i] : KIND == MUL ? SCALAR * a[i] : KIND == ADD ? a[i] + b[i] : a[i] + SCALAR * b[i];
}

__global__ void __launch_bounds__(DOT_THREADS)
    babel_dot(const double *__restrict__ a, const double *__restrict__ b, size_t n, double *partials) {
  __shared__ double totals[DOT_THREADS];
  double own = 0;
  for (size_t i = global_id(); i < n; i += size_t(gridDim.x) * DOT_THREADS) own += a[i] * b[i];
  totals[threadIdx.x] = own;
  for (unsigned half = DOT_THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) totals[threadIdx.x] += totals[threadIdx.x + half];
  }
  if (threadIdx.x == 0) partials[blockIdx.x] = totals[0];
}

// Only reads. No input has a sign bit, so the store never happens, but the compiler cannot know that.
template <int LOADS> __global__ void read_all(const int4 *__restrict__ x, int *out) {
  int bits = 0;
#pragma unroll
  for (int k = 0; k < LOADS; k++) {
    const int4 v = x[(blockIdx.x * size_t(LOADS) + k) * THREADS + threadIdx.x];
    bits |= v.x | v.y | v.z | v.w;
  }
  if (bits < 0) *out = bits;
}

__global__ void increment(unsigned *counter) { *counter += 1; }

struct Product {
  const double *a, *b;
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

template <class T> struct Weighted {
  const T *x;
  __host__ __device__ double operator()(int i) const { return x[i] * weight(i); }
};

struct Powers {
  double sum, squares;
};

struct ToPowers {
  __host__ __device__ Powers operator()(float x) const { return {x, double(x) * x}; }
};

struct AddPowers {
  __host__ __device__ Powers operator()(Powers l, Powers r) const { return {l.sum + r.sum, l.squares + r.squares}; }
};

struct Minimum {
  float value;
  int64_t index;
};

template <class T> T *allocate(size_t bytes) {
  T *x;
  check(cudaMalloc(&x, bytes));
  return x;
}

// Runs take windows of it in turn, so that they read memory and not the L2 cache.
template <class T> struct Input {
  static constexpr size_t LEN = POOL_BYTES / sizeof(T);
  T *pool = allocate<T>(POOL_BYTES);

  explicit Input(uint64_t seed) {
    generate<<<LEN / THREADS, THREADS>>>(pool, seed);
    check(cudaGetLastError()), check(cudaDeviceSynchronize());
  }

  const T *window(size_t k, size_t n) const { return pool + k * n % LEN; }
};

struct Gpu {
  Input<float> x{SEED_X};
  Input<double> a{SEED_A}, b{SEED_B};
  double *out = allocate<double>(MAX_ITEMS * sizeof(double));
  void *scratch = allocate<char>(SCRATCH_BYTES), *result = allocate<char>(RESULT_BYTES), *pinned;
  size_t scratch_bytes = SCRATCH_BYTES;
  cudaStream_t stream;
  int multiprocessors;

  Gpu() {
    check(cudaMallocHost(&pinned, RESULT_BYTES));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    // CUB's gpu_to_gpu mode allocates from the default pool, which would give its memory back at each wait.
    cudaMemPool_t pool;
    uint64_t keep = ~0ull;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  }

  template <class T> T *on_device() { return static_cast<T *>(result); }
  template <class T> T *on_host() { return static_cast<T *>(pinned); }

  void wait() { check(cudaGetLastError()), check(cudaStreamSynchronize(stream)); }

  template <class T> T *copy_back(size_t count = 1) {
    check(cudaMemcpyAsync(pinned, result, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    wait();
    return on_host<T>();
  }

  template <class T> std::function<Values()> values(size_t count = 1) {
    return [=] { return Values(on_host<T>(), on_host<T>() + count); };
  }

  template <class Term> double sum_terms(int n, Term term) {
    check(cub::DeviceReduce::TransformReduce(scratch, scratch_bytes, thrust::counting_iterator<int>(0),
                                             on_device<double>(), n, cuda::std::plus<>(), term, 0.0, stream));
    return *copy_back<double>();
  }

  template <class T> std::function<Values()> checksum_of_out(int n) {
    return [=] { return Values{sum_terms(n, Weighted<T>{reinterpret_cast<T *>(out)})}; };
  }
};

static Variants one(std::function<void(size_t)> run, std::function<Values()> result) { return {Variant{run, result}}; }

static Variants gpu_to_gpu_case(Gpu &g, int n) {
#if HAS_GPU_TO_GPU
  namespace execution = cuda::execution;
  auto run = [&g, n](size_t k) {
    auto env = cuda::std::execution::env{execution::require(execution::determinism::gpu_to_gpu),
                                         cuda::stream_ref{g.stream}};
    check(cub::DeviceReduce::Sum(g.x.window(k, n), g.on_device<float>(), n, env));
    g.copy_back<float>();
  };
  return one(run, g.values<float>());
#else
  throw Missing("gpu_to_gpu determinism needs CCCL 3.1: see benches/peers/build-cuda.sh");
#endif
}

static Variants cub_case(Gpu &g, const std::string &name, int n) {
  using cub::DeviceReduce;
  float *floats = g.on_device<float>();
  auto sum = [&g, n, floats](size_t k) {
    check(DeviceReduce::Sum(g.scratch, g.scratch_bytes, g.x.window(k, n), floats, n, g.stream));
    g.copy_back<float>();
  };
  auto dot = [&g, n](size_t k) { g.sum_terms(n, Product{g.a.window(k, n), g.b.window(k, n)}); };
  auto sum_min_max = [&g, n, floats](size_t k) {
    check(DeviceReduce::Sum(g.scratch, g.scratch_bytes, g.x.window(k, n), floats, n, g.stream));
    check(DeviceReduce::Min(g.scratch, g.scratch_bytes, g.x.window(k, n), floats + 1, n, g.stream));
    check(DeviceReduce::Max(g.scratch, g.scratch_bytes, g.x.window(k, n), floats + 2, n, g.stream));
    g.copy_back<float>(3);
  };
  auto argmin = [&g, n](size_t k) {
    Minimum *out = g.on_device<Minimum>();
    check(DeviceReduce::ArgMin(g.scratch, g.scratch_bytes, g.x.window(k, n), &out->value, &out->index, n, g.stream));
    g.copy_back<Minimum>();
  };
  auto minimum = [&g] { return Values{g.on_host<Minimum>()->value, double(g.on_host<Minimum>()->index)}; };
  // One pass, with sums of powers in f64: cheaper than a stable update, and accurate enough for this data.
  auto powers = [&g, n](size_t k) {
    check(DeviceReduce::TransformReduce(g.scratch, g.scratch_bytes, g.x.window(k, n), g.on_device<Powers>(), n,
                                        AddPowers{}, ToPowers{}, Powers{0, 0}, g.stream));
    g.copy_back<Powers>();
  };
  auto moments = [&g, n] {
    const double mean = g.on_host<Powers>()->sum / n;
    return Values{mean, g.on_host<Powers>()->squares / n - mean * mean};
  };
  auto histogram = [&g, n](size_t k) {
    check(cub::DeviceHistogram::HistogramEven(g.scratch, g.scratch_bytes, g.x.window(k, n), g.on_device<unsigned>(),
                                              int(BINS + 1), 0.f, 1.f, n, g.stream));
    g.copy_back<unsigned>(BINS);
  };
  if (name == "sum_f32" || name == "sum_f32_awaited" || name == "sum_f32_exact") return one(sum, g.values<float>());
  if (name == "dot_f64") return one(dot, g.values<double>());
  if (name == "sum_min_max") return one(sum_min_max, g.values<float>(3));
  if (name == "argmin") return one(argmin, minimum);
  if (name == "mean_variance") return one(powers, moments);
  if (name == "histogram_256") return one(histogram, g.values<unsigned>(BINS));
  return {};
}

template <Stream KIND> Variants babel_case(Gpu &g, size_t n) {
  Variants variants;
  for (unsigned threads : {256, 1024}) {
    auto run = [&g, n, threads](size_t k) {
      babel<KIND><<<n / threads, threads, 0, g.stream>>>(g.a.window(k, n), g.b.window(k, n), g.out);
      g.wait();
    };
    variants.push_back({run, g.checksum_of_out<double>(n)});
  }
  return variants;
}

static Variants babel_dot_case(Gpu &g, size_t n) {
  const unsigned blocks = 4 * g.multiprocessors;
  auto run = [&g, n, blocks](size_t k) {
    babel_dot<<<blocks, DOT_THREADS, 0, g.stream>>>(g.a.window(k, n), g.b.window(k, n), n, g.on_device<double>());
    double *partials = g.copy_back<double>(blocks);
    for (unsigned block = 1; block < blocks; block++) partials[0] += partials[block];
  };
  return one(run, g.values<double>());
}

template <int LOADS> Variant read_variant(Gpu &g, size_t n) {
  auto run = [&g, n](size_t k) {
    const int4 *x = reinterpret_cast<const int4 *>(g.x.window(k, n));
    read_all<LOADS><<<n / (4 * LOADS * THREADS), THREADS, 0, g.stream>>>(x, g.on_device<int>());
    g.wait();
  };
  return {run, [] { return Values{}; }};
}

static Variants chain_case(Gpu &g, size_t n) {
  cudaFunction_t function;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(increment)));
  auto run = [&g, n, function](size_t) {
    void *arguments[] = {&g.result};
    check(cudaMemsetAsync(g.result, 0, sizeof(unsigned), g.stream));
    for (size_t i = 0; i < n; i++) check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, g.stream, arguments, nullptr));
    g.copy_back<unsigned>();
  };
  return one(run, g.values<unsigned>());
}

static Variants upload_case(Gpu &g, size_t n) {
  auto pageable = std::make_shared<std::vector<float>>(n);
  check(cudaMemcpy(pageable->data(), g.x.pool, n * sizeof(float), cudaMemcpyDeviceToHost));
  auto run = [&g, n, pageable](size_t) {
    check(cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(g.out), pageable->data(), n * sizeof(float)));
    // From pageable memory that call returns once the last piece is staged.
    check(cudaDeviceSynchronize());
  };
  return one(run, g.checksum_of_out<float>(n));
}

static Variants prepare(const std::string &peer, const std::string &name, size_t n) {
  static Gpu g;
  if (name == "bandwidth") return {read_variant<2>(g, n), read_variant<4>(g, n), read_variant<8>(g, n)};
  if (n > MAX_ITEMS) throw std::runtime_error("too many items");
  if (peer == "cub") return cub_case(g, name, n);
  if (peer == "cub_gpu_to_gpu") return gpu_to_gpu_case(g, n);
  if (name == "babel_copy") return babel_case<COPY>(g, n);
  if (name == "babel_mul") return babel_case<MUL>(g, n);
  if (name == "babel_add") return babel_case<ADD>(g, n);
  if (name == "babel_triad") return babel_case<TRIAD>(g, n);
  if (name == "babel_dot") return babel_dot_case(g, n);
  if (name == "chain" || name == "replay") return chain_case(g, n);
  if (name == "upload") return upload_case(g, n);
  return {};
}

int main() { return serve(prepare); }

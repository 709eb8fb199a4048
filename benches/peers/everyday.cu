// The kernels of ../everyday in plain CUDA, as a user would write them. With -fmad=false they do Windrow's arithmetic.
#include "serve.hpp"
#include <cub/block/block_reduce.cuh>
#include <map>
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
using In = const float *__restrict__;
using Keys = const unsigned *__restrict__;

__global__ void noise(float *v) { v[X] = float(X * 2654435761u >> 8) / (1 << 24); }
__global__ void pattern(unsigned *starts, unsigned *columns, unsigned n) { columns[X] = (X / 16 + X % 16 * 37) % n; if (X <= n) starts[X] = X * 16; }
__global__ void hashed(unsigned *keys) { keys[X] = X * 0x85ebca6bu >> 12; }
__global__ void stencil2(In u, float *v, int n) {
  int c = X, r = Y, i = r * n + c;
  if (r > 0 && c > 0 && r < n - 1 && c < n - 1) v[i] = 0.25f * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1]);
}
__global__ void stencil3(In u, float *v, int n) {
  int x = X, y = Y, z = blockIdx.z, i = (z * n + y) * n + x;
  if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1) v[i] = u[i - n * n] + u[i + n * n] + u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 6.f * u[i];
}
__global__ void transpose(In u, float *v, int n) { v[Y * n + X] = u[X * n + Y]; }
__global__ void nbody(const float4 *__restrict__ p, float *f, int n) {
  float4 o = p[X];
  float ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float4 q = p[j];
    float dx = q.x - o.x, dy = q.y - o.y, dz = q.z - o.z, inverse = 1.f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f), s = q.w * inverse * inverse * inverse;
    ax += dx * s, ay += dy * s, az += dz * s;
  }
  f[X] = ax + ay + az;
}
__global__ void spmv(Keys s, Keys c, In v, In u, float *y) {
  float total = 0;
  for (unsigned k = s[X]; k < s[X + 1]; k++) total += v[k] * u[c[k]];
  y[X] = total;
}
__global__ void matmul(In a, float *c, int n) {
  float total = 0;
  int row = Y, column = X;
  for (int k = 0; k < n; k++) total = fmaf(a[row * n + k], a[k * n + column], total);
  c[row * n + column] = total;
}
__global__ void matmul_tiled(In a, float *c, int n) {
  __shared__ float l[16][16], r[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = Y, column = X;
  float total = 0;
  for (int step = 0; step < n; step += 16) {
    l[y][x] = a[row * n + step + x], r[y][x] = a[(step + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) total = fmaf(l[y][k], r[k][x], total);
    __syncthreads();
  }
  c[row * n + column] = total;
}
__global__ void softmax(In u, float *v) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float shared[2];
  float x[8], peak = -INFINITY, total = 0;
  for (int k = 0; k < 8; k++) peak = fmaxf(peak, x[k] = u[blockIdx.x * 2048 + k * 256 + threadIdx.x]);
  peak = Reduce(storage).Reduce(peak, [](float a, float b) { return fmaxf(a, b); });
  if (!threadIdx.x) shared[0] = peak;
  __syncthreads();
  for (int k = 0; k < 8; k++) total += x[k] = expf(x[k] - shared[0]);
  total = Reduce(storage).Sum(total);
  if (!threadIdx.x) shared[1] = total;
  __syncthreads();
  for (int k = 0; k < 8; k++) v[blockIdx.x * 2048 + k * 256 + threadIdx.x] = x[k] / shared[1];
}
__global__ void gemv(In a, In x, float *y) {
  float total = 0;
  for (int c = threadIdx.x % 32; c < 384; c += 32) total += a[X / 32 * 384 + c] * x[c];
  for (int step = 16; step; step /= 2) total += __shfl_down_sync(~0u, total, step);
  if (threadIdx.x % 32 == 0) y[X / 32] = total;
}
__global__ void mandelbrot(float *v, int n, float step) {
  float x = X * step - 2.f, y = Y * step - 1.5f, a = 0, b = 0;
  int steps = 0;
  for (; steps < 256 && a * a + b * b < 4.f; steps++) { float t = a * a - b * b + x; b = 2.f * a * b + y, a = t; }
  v[Y * n + X] = steps;
}
__global__ void scatter_add(Keys k, In v, float *y) { atomicAdd(y + k[X], v[X]); }


__global__ void blur(In image, In weights, float *v, int n, int radius) {
  int c = X, r = Y, side = 2 * radius + 1;
  float total = 0;
  for (int dy = 0; dy < side; dy++) {
    int y = min(max(r + dy - radius, 0), n - 1);
    for (int dx = 0; dx < side; dx++) total += weights[dy * side + dx] * image[y * n + min(max(c + dx - radius, 0), n - 1)];
  }
  v[r * n + c] = total;
}
__global__ void resize(In image, float *v, int n, int m, float scale) {
  float y = Y * scale, x = X * scale;
  int top = y, left = x, i = top * n + left;
  float down = y - top, right = x - left;
  float upper = image[i] * (1.f - right) + image[i + 1] * right, lower = image[i + n] * (1.f - right) + image[i + n + 1] * right;
  v[Y * m + X] = upper * (1.f - down) + lower * down;
}
__global__ void near(unsigned *list, unsigned n) { list[X] = (X % n + (X / n + 1) * 17) % n; }
__global__ void neighbours(const float4 *__restrict__ places, Keys list, float *v, int n, int count) {
  float4 a = places[X];
  float total = 0;
  for (int k = 0; k < count; k++) {
    float4 b = places[list[k * n + X]];
    float dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z, squared = dx * dx + dy * dy + dz * dz + 0.5f, sixth = 1.f / (squared * squared * squared);
    total += squared < 1.5f ? sixth * (sixth + 1.f) : 0.f;
  }
  v[X] = total;
}
__global__ void shortest_paths(In old, float *v, int n) {
  int from = Y, to = X;
  float best = old[from * n + to];
  for (int via = 0; via < n; via++) best = fminf(best, old[from * n + via] + old[via * n + to]);
  v[from * n + to] = best;
}
__global__ void discount(In paths, In flows, float *v, int n, int periods) {
  float rate = 0.03f, factor = 1, value = 0;
  int i = X;
  for (int t = 0; t < periods; t++) {
    rate += 0.1f * (0.03f - rate) + 0.01f * (paths[t * n + i] - 0.5f);
    factor /= 1.f + 0.25f * rate;
    value += factor * flows[t];
  }
  v[i] = value;
}
__global__ void convolution(In input, In filters, float *v, int channels, int n) {
  int filter = blockIdx.z, r = Y, c = X;
  float total = -1;
  for (int channel = 0; channel < channels; channel++)
    for (int dy = 0; dy < 3; dy++)
      for (int dx = 0; dx < 3; dx++)
        total = fmaf(filters[(filter * channels + channel) * 9 + 3 * dy + dx], input[(channel * (n + 2) + r + dy) * (n + 2) + c + dx], total);
  v[(filter * n + r) * n + c] = fmaxf(total, 0.f);
}

__global__ void add_up(In v, size_t n, double *total) {
  double own = 0;
  for (size_t k = X; k < n; k += gridDim.x * blockDim.x) own += fabs(v[k]) * weight(k);
  atomicAdd(total, own);
}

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

// Every case reads noise from `u` and `x`, and fills the first `n` elements of `v`.
static Variants prepare(const std::string &, const std::string &name, size_t n) {
  static float *u = allocate<float>(1 << 29), *x = allocate<float>(1 << 23), *v = allocate<float>(1 << 28);
  static unsigned *starts = allocate<unsigned>(1 << 24), *keys = allocate<unsigned>(1 << 27);
  static double *total = allocate<double>(1);
  noise<<<1 << 21, 256>>>(u), noise<<<1 << 15, 256>>>(x);
  if (name == "spmv") pattern<<<1 << 19, 256>>>(starts, keys, 1 << 23);
  else if (name == "neighbours") near<<<1 << 19, 256>>>(keys, 1 << 22);
  else hashed<<<1 << 19, 256>>>(keys);
  cudaMemset(v, 0, n * sizeof(float));
  finish();

  const dim3 block(32, 8), square(16, 16);
  const std::map<std::string, std::function<void()>> cases = {
      {"stencil2", [=] { stencil2<<<dim3(512, 2048), block>>>(u, v, 16384); }},
      {"stencil3", [=] { stencil3<<<dim3(16, 64, 512), block>>>(u, v, 512); }},
      {"transpose", [=] { transpose<<<dim3(1024, 1024), square>>>(u, v, 16384); }},
      {"nbody", [=] { nbody<<<512, 256>>>((float4 *)u, v, 131072); }},
      {"spmv", [=] { spmv<<<1 << 15, 256>>>(starts, keys, u, x, v); }},
      {"matmul", [=] { matmul<<<dim3(128, 512), block>>>(u, v, 4096); }},
      {"matmul_tiled", [=] { matmul_tiled<<<dim3(256, 256), square>>>(u, v, 4096); }},
      {"softmax", [=] { softmax<<<65536, 256>>>(u, v); }},
      {"gemv", [=] { gemv<<<700000 / 8, 256>>>(u, x, v); }},
      {"mandelbrot", [=] { mandelbrot<<<dim3(256, 1024), block>>>(v, 8192, 3.f / 8192); }},
      {"scatter_add", [=] { cudaMemsetAsync(v, 0, 4 << 20), scatter_add<<<1 << 18, 256>>>(keys, u, v); }},
      {"blur", [=] { blur<<<dim3(256, 1024), block>>>(u, x, v, 8192, 3); }},
      {"resize", [=] { resize<<<dim3(256, 1024), block>>>(u, v, 6000, 8192, 5999.f / 8192); }},
      {"neighbours", [=] { neighbours<<<1 << 14, 256>>>((float4 *)u, keys, v, 1 << 22, 32); }},
      {"shortest_paths", [=] { shortest_paths<<<dim3(64, 256), block>>>(u, v, 2048); }},
      {"discount", [=] { discount<<<1 << 14, 256>>>(u, x, v, 1 << 22, 60); }},
      {"convolution", [=] { convolution<<<dim3(16, 64, 64), block>>>(u, x, v, 64, 512); }},
  };
  if (!cases.count(name)) return {};
  const auto run = [launch = cases.at(name)](size_t) { launch(), finish(); };
  const auto result = [n] {
    double sum = 0;
    cudaMemset(total, 0, sizeof sum);
    add_up<<<1024, 256>>>(v, n, total);
    cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost);
    return finish(), Values{sum};
  };
  return {{run, result}};
}

int main() { return serve(prepare); }

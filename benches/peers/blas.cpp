// The matrix products of ../algorithms in OpenBLAS or, compiled by nvcc, in cuBLAS, whose default has no TF32.
#include "serve.hpp"
#include <cmath>
#include <memory>

#ifdef __CUDACC__
#include <cublas_v2.h>

static void check(bool is_right) {
  if (!is_right) throw std::runtime_error("a call of CUDA failed");
}

template <class T> struct Matrix {
  T *data = nullptr;
  size_t len;

  explicit Matrix(const std::vector<T> &values) : len(values.size()) {
    check(!cudaMalloc(&data, len * sizeof(T)) && !cudaMemcpy(data, values.data(), len * sizeof(T), cudaMemcpyDefault));
  }
  ~Matrix() { cudaFree(data); }

  std::vector<T> values() const {
    std::vector<T> copy(len);
    return check(!cudaMemcpy(copy.data(), data, len * sizeof(T), cudaMemcpyDefault)), copy;
  }
};

// Its matrices are column-major, so it multiplies the transposes the other way round.
template <class T> static void multiply(int m, int k, int n, const T *a, const T *b, T *c) {
  static cublasHandle_t handle = nullptr;
  if (!handle) check(!cublasCreate(&handle));
  const T one = 1, zero = 0;
  if constexpr (sizeof(T) == 4) check(!cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n));
  else check(!cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n));
  check(!cudaDeviceSynchronize());
}
#else
#include <cblas.h>

template <class T> struct Matrix {
  std::vector<T> stored;
  T *data;

  explicit Matrix(std::vector<T> values) : stored(std::move(values)), data(stored.data()) {}
  std::vector<T> values() const { return stored; }
};

template <class T> static void multiply(int m, int k, int n, const T *a, const T *b, T *c) {
  if constexpr (sizeof(T) == 8) cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
  else if (n == 1) cblas_sgemv(CblasRowMajor, CblasNoTrans, m, k, 1, a, k, b, 1, 0, c, 1);
  else cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
}
#endif

template <class T> static std::shared_ptr<Matrix<T>> centred(size_t len, uint64_t seed) {
  std::vector<T> values(len);
  for (size_t i = 0; i < len; i++) values[i] = float(value(seed + i)) - 0.5f;
  return std::make_shared<Matrix<T>>(std::move(values));
}

template <class T> static Variants product(size_t m, size_t k, size_t n) {
  const auto a = centred<T>(m * k, SEED_A), b = centred<T>(k * n, SEED_B), c = centred<T>(m * n, SEED_X);
  const auto run = [=](size_t) { multiply(int(m), int(k), int(n), a->data, b->data, c->data); };
  const auto result = [=] {
    const std::vector<T> values = c->values();
    double total = 0;
    for (size_t i = 0; i < values.size(); i++) total += std::fabs(values[i]) * weight(i);
    return Values{total};
  };
  return {{run, result}};
}

int main() {
  return serve([](const std::string &, const std::string &name, size_t n) {
    return name == "matmul_f64" ? product<double>(n, n, n) : product<float>(name == "matmul_thin" ? 16 : n, n, name == "matmul_vector" ? 1 : n);
  });
}

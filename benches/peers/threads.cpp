// The OpenMP peer, or with -DUSE_TBB the oneTBB peer, whose leaves OpenMP only vectorises.
#include "serve.hpp"
#include <cstdlib>
#include <memory>

#ifdef USE_TBB
#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

using Range = tbb::blocked_range<size_t>;
constexpr size_t GRAIN = 16384;

template <class Body> __attribute__((noipa)) void for_each(size_t n, Body body) {
  tbb::parallel_for(Range(0, n, GRAIN), [=](const Range &range) {
    const size_t first = range.begin(), end = range.end();
    const Body local = body;
#pragma omp simd
    for (size_t i = first; i < end; i++) local(i);
  });
}

template <class T, bool DETERMINISTIC, class Term> __attribute__((noipa)) T reduce(size_t n, Term term) {
  auto leaf = [=](const Range &range, T before) {
    const size_t first = range.begin(), end = range.end();
    const Term local = term;
    T total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = first; i < end; i++) total += local(i);
    return before + total;
  };
  if (DETERMINISTIC) return tbb::parallel_deterministic_reduce(Range(0, n, GRAIN), T(0), leaf, std::plus<T>());
  return tbb::parallel_reduce(Range(0, n, GRAIN), T(0), leaf, std::plus<T>());
}

template <class T, class Term> std::vector<T (*)(size_t, Term)> reducers() {
  return {reduce<T, false, Term>, reduce<T, true, Term>};
}
#else
template <class Body> __attribute__((noipa)) void for_each(size_t n, Body body) {
#pragma omp parallel for simd schedule(static) firstprivate(body)
  for (size_t i = 0; i < n; i++) body(i);
}

template <class T, class Term> __attribute__((noipa)) T reduce(size_t n, Term term) {
  T total = 0;
#pragma omp parallel for simd reduction(+ : total) schedule(static) firstprivate(term)
  for (size_t i = 0; i < n; i++) total += term(i);
  return total;
}

template <class T, class Term> std::vector<T (*)(size_t, Term)> reducers() { return {reduce<T, Term>}; }
#endif

// The memory of the case in hand.
static std::vector<std::shared_ptr<void>> memory;

template <class T> T *random_array(size_t n, uint64_t seed) {
  T *x = static_cast<T *>(aligned_alloc(64, n * sizeof(T)));
  if (!x) throw std::bad_alloc();
  memory.emplace_back(x, free);
  for_each(n, [=](size_t i) { x[i] = T(value(seed + i)); });
  return x;
}

template <class T, class Term> Variants sums(size_t n, Term term) {
  Variants variants;
  auto total = std::make_shared<T>();
  for (auto reducer : reducers<T, Term>())
    variants.push_back({[=](size_t) { *total = reducer(n, term); }, [=] { return Values{*total}; }});
  return variants;
}

static Variants prepare(const std::string &, const std::string &name, size_t n) {
  memory.clear();
  if (name == "sum_f32" || name == "sum_f32_any_order") {
    const float *x = random_array<float>(n, SEED_X);
    return sums<float>(n, [=](size_t i) { return x[i]; });
  }
  const double *a = random_array<double>(n, SEED_A), *b = random_array<double>(n, SEED_B);
  if (name == "dot_f64") return sums<double>(n, [=](size_t i) { return a[i] * b[i]; });
  if (name != "triad") return {};
  double *out = random_array<double>(n, SEED_X);
  auto triad = [=](size_t) { for_each(n, [=](size_t i) { out[i] = a[i] + SCALAR * b[i]; }); };
  return {Variant{triad, [=] { return Values{checksum(out, n)}; }}};
}

int main() { return serve(prepare); }

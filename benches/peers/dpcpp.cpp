// The DPC++ peer, on its OpenCL CPU device. setup-dpcpp.sh installs both.
#include "serve.hpp"
#include <memory>
#include <sycl/ext/oneapi/experimental/reduction_properties.hpp>
#include <sycl/sycl.hpp>

namespace experimental = sycl::ext::oneapi::experimental;
using sycl::id;
using sycl::range;
using sycl::reduction;

static sycl::property_list from_identity() { return {sycl::property::reduction::initialize_to_identity{}}; }

// The memory of the case in hand.
static std::vector<std::shared_ptr<void>> memory;

template <class T> T *allocate(sycl::queue &q, size_t n) {
  T *x = sycl::malloc_shared<T>(n, q);
  if (!x) throw std::bad_alloc();
  memory.emplace_back(x, [q](void *x) { sycl::free(x, q); });
  return x;
}

static Variants commands(sycl::queue &q, const std::string &name, size_t n) {
  auto ordered = std::make_shared<sycl::queue>(q.get_context(), q.get_device(), sycl::property::queue::in_order{});
  auto nothing = [] { return Values{}; };
  auto round_trip = [](sycl::queue &on) { on.single_task([] {}).wait_and_throw(); };
  auto many = [n](sycl::queue &on) {
    for (size_t i = 0; i < n; i++) on.single_task([] {});
    on.wait_and_throw();
  };
  auto chain_by_events = [&q, n](size_t) {
    sycl::event last;
    for (size_t i = 0; i < n; i++) last = q.single_task(last, [] {});
    last.wait_and_throw();
  };
  if (name == "roundtrip_wait")
    return {{[=, &q](size_t) { round_trip(q); }, nothing}, {[=](size_t) { round_trip(*ordered); }, nothing}};
  if (name == "chain" || name == "replay") return {{chain_by_events, nothing}, {[=](size_t) { many(*ordered); }, nothing}};
  return {Variant{[=, &q](size_t) { many(q); }, nothing}};
}

static Variants reductions(sycl::queue &q, const std::string &name, size_t n) {
  float *x = allocate<float>(q, n), *out = allocate<float>(q, 3);
  unsigned *bins = allocate<unsigned>(q, BINS);
  for (size_t i = 0; i < n; i++) x[i] = float(value(SEED_X + i));

  auto sum = [=, &q](size_t) {
    q.parallel_for(range<1>(n), reduction(out, sycl::plus<float>(), from_identity()), [=](id<1> i, auto &total) {
       total += x[i];
     }).wait_and_throw();
  };
  auto deterministic_sum = [=, &q](size_t) {
    *out = 0;
    auto total = reduction(out, 0.f, sycl::plus<float>(), experimental::properties{experimental::deterministic});
    q.parallel_for(range<1>(n), total, [=](id<1> i, auto &total) { total.combine(x[i]); }).wait_and_throw();
  };
  // Each work-group of 64 owns one contiguous tile.
  auto tiled_sum = [=, &q](size_t) {
    const size_t rows = std::min<size_t>(n / 64, 256);
    auto total = reduction(out, sycl::plus<float>(), from_identity());
    q.parallel_for(sycl::nd_range<1>(n / rows, 64), total, [=](sycl::nd_item<1> item, auto &total) {
       const size_t first = item.get_group(0) * 64 * rows + item.get_local_id(0);
       float own = 0;
       for (size_t row = 0; row < rows; row++) own += x[first + row * 64];
       total += own;
     }).wait_and_throw();
  };
  auto sum_min_max = [=, &q](size_t) {
    q.parallel_for(range<1>(n), reduction(out, sycl::plus<float>(), from_identity()),
                   reduction(out + 1, sycl::minimum<float>(), from_identity()),
                   reduction(out + 2, sycl::maximum<float>(), from_identity()),
                   [=](id<1> i, auto &total, auto &low, auto &high) {
                     const float v = x[i];
                     total += v, low.combine(v), high.combine(v);
                   })
        .wait_and_throw();
  };
  auto histogram = [=, &q](size_t) {
    auto counts = reduction(sycl::span<unsigned, BINS>(bins, BINS), sycl::plus<unsigned>(), from_identity());
    q.parallel_for(range<1>(n), counts, [=](id<1> i, auto &counts) {
       counts[unsigned(x[i] * float(BINS))] += 1u;
     }).wait_and_throw();
  };

  auto total = [=] { return Values{*out}; };
  if (name == "sum_f32") return {{sum, total}, {deterministic_sum, total}};
  if (name == "sum_f32_peer_tiled") return {Variant{tiled_sum, total}};
  if (name == "sum_min_max") return {Variant{sum_min_max, [=] { return Values(out, out + 3); }}};
  if (name == "histogram_256") return {Variant{histogram, [=] { return Values(bins, bins + BINS); }}};
  return {};
}

int main() {
  std::unique_ptr<sycl::queue> q;
  const int status = serve([&](const std::string &, const std::string &name, size_t n) {
    memory.clear();
    try {
      if (!q) q = std::make_unique<sycl::queue>(sycl::cpu_selector_v);
    } catch (const sycl::exception &) {
      throw Missing("DPC++ finds no CPU device");
    }
    const bool is_commands = name == "roundtrip_wait" || name == "chain" || name == "replay" || name == "independent";
    return is_commands ? commands(*q, name, n) : reductions(*q, name, n);
  });
  memory.clear();
  return status;
}

// The data, the timing and the protocol of the C++ peers. They match ../support/{data,timing,program}.rs.
#pragma once
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

constexpr uint64_t SEED_X = 0, SEED_A = 1ull << 32, SEED_B = 2ull << 32;
constexpr size_t BINS = 256;
constexpr double SCALAR = 3.0;

ANYWHERE inline double value(uint64_t index) {
  uint64_t z = (index + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 32)) * 0xD6E8FEB86659FD93ull;
  z = (z ^ (z >> 32)) * 0xD6E8FEB86659FD93ull;
  return double(z >> 40 ? z >> 40 : 1) / 16777216.0;
}

ANYWHERE inline double weight(uint64_t index) { return double(1 + index % 251); }

inline double checksum(const double *x, size_t n) {
  double total = 0;
  for (size_t i = 0; i < n; i++) total += x[i] * weight(i);
  return total;
}

using Values = std::vector<double>;

// One way to do a case. `run` is timed, and is told which window of the input to use. `result` is not timed.
struct Variant {
  std::function<void(size_t)> run;
  std::function<Values()> result;
};
using Variants = std::vector<Variant>;

// Thrown for a case that this installation cannot do.
struct Missing : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline double now_ns() {
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double median_ns(const Variant &variant, double budget) {
  const double start = now_ns();
  size_t window = 0;
  do variant.run(++window);
  while (now_ns() - start < budget / 4);
  std::vector<double> times;
  for (bool last = false; !last;) {
    const double before = now_ns(), spent = before - start;
    last = spent > budget * (times.size() >= 2 ? 1 : 10);
    variant.run(last ? 0 : ++window);
    times.push_back(now_ns() - before);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// Answers requests until the input ends. `prepare(peer, case, n)` gives the variants, and the fastest one counts.
template <class Prepare> int serve(Prepare prepare) {
  std::string peer, name, prepared;
  size_t n;
  double budget;
  Variants variants;
  while (std::cin >> peer >> name >> n >> budget) {
    try {
      const std::string request = peer + " " + name + " " + std::to_string(n);
      if (request != prepared) {
        variants.clear(), prepared.clear();
        variants = prepare(peer, name, n);
        if (variants.empty()) throw std::runtime_error("unknown case " + name);
        prepared = request;
      }
      double best = 1e300;
      Values values;
      for (const Variant &variant : variants) {
        const double ns = median_ns(variant, budget);
        if (ns < best) best = ns, values = variant.result();
      }
      printf("ok %.1f", best);
      for (double v : values) printf(" %.17g", v);
      printf("\n");
    } catch (const Missing &cause) {
      printf("missing %s\n", cause.what());
    } catch (const std::exception &cause) {
      printf("error %s\n", cause.what());
    }
    fflush(stdout);
  }
  return 0;
}

// A stable radix sort, with one launch to count the keys by each byte of their ranks, and one more to move them by each.
//
// `O` describes the keys. In a round, a block puts its tile in order in shared memory, and meanwhile each thread finds how
// many keys of one digit come before the tile. It adds up the counts of earlier tiles, back to one that has published its
// own such sum. That is Adinets and Merrill's "Onesweep". It relies on blocks starting in order, as NVIDIA's do.
//
// Values take the keys' way afterwards, through the same shared memory. So tiles are twice as long, and with them the runs
// that a block stores.
#pragma once
#include "launch.cuh"

constexpr u32 DIGITS = 256, COUNTED_ITEMS = 16, LOOK_BACK = 4;
static_assert(DIGITS == THREADS);

struct Round {
  // Without values, the keys' positions move with them.
  const void *keys, *values;
  void *sorted_keys, *sorted_values;
  // By round and digit, and by tile and digit. Both start as zeros, and the board serves every round.
  u64 *totals, *board;
  // The padding is a key whose digit in this round no other exceeds.
  u64 number, flips, padding;
};

template <class O> INLINE u32 digit_of(typename O::Key key, u64 flips, u32 round) {
  using Key = typename O::Key;
  constexpr Key SIGN = Key(1) << BITS<Key> - 1, ONES = Key(~0ull);
  if constexpr (O::IS_FLOAT) {
    const Key if_negative = Key(0) - (key >> BITS<Key> - 1);
    key = Key(key & ~SIGN) > O::INFINITE ? ONES : key ^ (if_negative | SIGN);
  }
  return (u32(Word<Key>(key) >> 8 * round) ^ u32(flips >> 8 * round)) % DIGITS;
}

template <class O> INLINE void count_digits(const Launch &launch, const Round &round) {
  using Key = typename O::Key;
  if (is_skipped(launch)) return;
  // The sort itself goes on, but the stages after it are skipped.
  if (launch.stop.flag && blockIdx.x == 0) look_for_stop(launch, 0, 0);
  __shared__ u32 counts[O::ROUNDS][DIGITS];
  UNROLL for (u32 k = 0; k < O::ROUNDS; k++) counts[k][threadIdx.x] = 0;
  __syncthreads();
  constexpr u64 TILE = THREADS * COUNTED_ITEMS;
  const u64 len = items_of(launch);
  for (u64 first = blockIdx.x * TILE + threadIdx.x; first < len; first += gridDim.x * TILE) {
    const u32 left = u32(lesser(len - first, TILE));
    Key keys[COUNTED_ITEMS];
    UNROLL for (u32 i = 0; i < COUNTED_ITEMS; i++) keys[i] = i * THREADS < left ? ((const Key *)round.keys)[first + i * THREADS] : 0;
    UNROLL for (u32 i = 0; i < COUNTED_ITEMS; i++) {
      if (i * THREADS >= left) continue;
      UNROLL for (u32 k = 0; k < O::ROUNDS; k++) atomicAdd(&counts[k][digit_of<O>(keys[i], round.flips, k)], 1u);
    }
  }
  __syncthreads();
  UNROLL for (u32 k = 0; k < O::ROUNDS; k++) {
    if (counts[k][threadIdx.x]) atomicAdd(round.totals + k * DIGITS + threadIdx.x, u64(counts[k][threadIdx.x]));
  }
}

// The sum over the block's earlier threads.
template <class T> INLINE T sum_before(T own) {
  __shared__ T of_warps[WARPS];
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  T sum = sum_through_lane(own);
  if (lane == 31) of_warps[warp] = sum;
  __syncthreads();
  UNROLL for (u32 earlier = 0; earlier < WARPS; earlier++) sum += earlier < warp ? of_warps[earlier] : 0;
  return sum - own;
}

// The lanes that have this lane's digit. Eight votes are quicker than the instruction for it. Without the assembly, the
// compiler tests each bit twice.
INLINE u32 lanes_alike(u32 digit) {
  u32 lanes = ~0u;
  UNROLL for (u32 bit = 1; bit < DIGITS; bit *= 2) {
    u32 agreeing;
    asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                 : "=r"(agreeing) : "r"(digit & bit));
    lanes &= agreeing;
  }
  return lanes;
}

// Calls `visit(i)` for each `i` below `COUNT` for which `first + i * STEP` is in the tile. A whole tile needs no tests.
template <u32 COUNT, u32 STEP, class Visit> INLINE void each_within(u32 first, u32 len, Visit visit) {
  if (LIKELY(len == THREADS * COUNT)) {
    UNROLL for (u32 i = 0; i < COUNT; i++) visit(i);
  } else {
    UNROLL for (u32 i = 0; i < COUNT; i++) if (first + i * STEP < len) visit(i);
  }
}

// One digit's entries of the board. An entry is a number above a byte that says in which round it was written, and whether
// it counts only its own tile's keys or also all that come before them.
struct Column {
  volatile u64 *entries;
  u32 counted, summed;

  INLINE Column(const Round &round) : entries(round.board + threadIdx.x), counted(2 * u32(round.number) + 1), summed(counted + 1) {}

  INLINE void publish(u64 number, u32 state) const { entries[u64(blockIdx.x) * DIGITS] = number << 8 | state; }

  // The first tile publishes only its sum, so this never goes past it.
  INLINE u64 look_back() const {
    u64 sum = 0;
    for (u32 end = blockIdx.x;;) {
      u64 seen[LOOK_BACK];
      UNROLL for (u32 k = 0; k < LOOK_BACK; k++) seen[k] = k < end ? entries[u64(end - 1 - k) * DIGITS] : 0;
      UNROLL for (u32 k = 0; k < LOOK_BACK; k++) {
        if (u8(seen[k]) < counted) break;
        sum += seen[k] >> 8;
        if (u8(seen[k]) == summed) return sum;
        end--;
      }
    }
  }
};

// Small numbers that share registers. Each is set once.
template <u32 WIDTH, u32 COUNT> struct Fields {
  static constexpr u32 PER_WORD = 32 / WIDTH;
  u32 words[(COUNT + PER_WORD - 1) / PER_WORD] = {};

  INLINE void set(u32 i, u32 number) { words[i / PER_WORD] |= number << WIDTH * (i % PER_WORD); }
  INLINE u32 operator[](u32 i) const { return words[i / PER_WORD] >> WIDTH * (i % PER_WORD) & (1u << WIDTH) - 1; }
};

template <class O> INLINE void move_by_digit(const Launch &launch, const Round &round) {
  using Key = typename O::Key;
  using Value = typename O::Value;
  constexpr u32 ITEMS = O::ITEMS, TILE = THREADS * ITEMS;
  // Where each warp's next key of each digit goes in the tile, and what turns a place in the tile into one in the output.
  __shared__ u32 places[WARPS][DIGITS];
  __shared__ u64 shifts[DIGITS];
  __shared__ union {
    Key keys[TILE];
    Value values[O::HAS_VALUES ? TILE : 1];
  } staged;
  const u64 first = u64(blockIdx.x) * TILE;
  if (is_skipped(launch) || first >= items_of(launch)) return;
  const u32 len = u32(lesser<u64>(TILE, items_of(launch) - first));
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, own = warp * 32 * ITEMS + lane;
  const auto digit = [&](Key key) { return digit_of<O>(key, round.flips, u32(round.number)); };

  // The padding stays at the tile's end, as the last of the last digit. No tile reads the last one's counts.
  Key keys[ITEMS];
  UNROLL for (u32 i = 0; i < ITEMS; i++) keys[i] = Key(round.padding);
  const Key *const own_keys = (const Key *)round.keys + first + own;
  each_within<ITEMS, 32>(own, len, [&](u32 i) { keys[i] = own_keys[32 * i]; });
  UNROLL for (u32 k = 0; k < DIGITS; k += 32) places[warp][k + lane] = 0;
  __syncwarp();
  UNROLL for (u32 i = 0; i < ITEMS; i++) atomicAdd(&places[warp][digit(keys[i])], 1u);
  __syncthreads();

  const Column column(round);
  u32 count = 0;
  UNROLL for (u32 w = 0; w < WARPS; w++) count += places[w][threadIdx.x];
  if (blockIdx.x > 0) column.publish(count, column.counted);
  const u32 start = sum_before(count);
  u32 next = start;
  UNROLL for (u32 w = 0; w < WARPS; w++) {
    const u32 of_warp = places[w][threadIdx.x];
    places[w][threadIdx.x] = next;
    next += of_warp;
  }
  __syncthreads();

  Fields<16, ITEMS> own_places;
  UNROLL for (u32 i = 0; i < ITEMS; i++) {
    const u32 alike = lanes_alike(digit(keys[i]));
    u32 &next_place = places[warp][digit(keys[i])];
    const u32 place = next_place + __popc(alike & (1u << lane) - 1);
    __syncwarp();
    if (alike >> lane == 1) next_place = place + 1;
    __syncwarp();
    staged.keys[place] = keys[i];
    own_places.set(i, place);
  }

  // They take the keys' registers, and arrive while the block waits for earlier ones.
  Value values[ITEMS] = {};
  if constexpr (O::HAS_VALUES) {
    const Value *const own_values = (const Value *)round.values + first + own;
    if (round.values) each_within<ITEMS, 32>(own, len, [&](u32 i) { values[i] = own_values[32 * i]; });
    else if constexpr (SAME<Value, u64>) each_within<ITEMS, 32>(own, len, [&](u32 i) { values[i] = first + own + 32 * i; });
  }

  const u64 earlier = blockIdx.x > 0 ? column.look_back() : sum_before(round.totals[round.number * DIGITS + threadIdx.x]);
  column.publish(earlier + count, column.summed);
  shifts[threadIdx.x] = earlier - start;
  __syncthreads();

  Fields<8, ITEMS> stored_digits;
  each_within<ITEMS, THREADS>(threadIdx.x, len, [&](u32 i) {
    const u32 place = i * THREADS + threadIdx.x;
    const Key key = staged.keys[place];
    // A sort to indices has no use for its last keys.
    if (!SAME<Value, u64> || round.sorted_keys) ((Key *)round.sorted_keys)[shifts[digit(key)] + place] = key;
    stored_digits.set(i, digit(key));
  });
  if constexpr (O::HAS_VALUES) {
    __syncthreads();
    UNROLL for (u32 i = 0; i < ITEMS; i++) staged.values[own_places[i]] = values[i];
    __syncthreads();
    each_within<ITEMS, THREADS>(threadIdx.x, len, [&](u32 i) {
      const u32 place = i * THREADS + threadIdx.x;
      ((Value *)round.sorted_values)[shifts[stored_digits[i]] + place] = staged.values[place];
    });
  }
}

// The traversals: how threads share out the work-items of a kernel `K`.
//
// A thread takes `K::ROWS` packs of `K::WIDTH` neighbouring items at a time. It loads their own elements first, as
// vectors, runs the bodies on registers, and stores them back. The traversal follows the lines of the kernel's trees,
// whose leaves are `K::Ordered`. What has no order gathers in `K::State`, under any traversal.
//
// A light kernel takes 16 items to a thread, and one with loops or gathers takes one. Trees go through registers, warp
// shuffles and shared memory, and the last block to arrive folds the blocks' roots. So a kernel and its reductions over
// the whole range are one launch, and results by value are written straight to pinned host memory.
#pragma once
#include "bins.cuh"
#include "blocks.cuh"

template <class T, int N> struct alignas(N == 1 ? alignof(T) : sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T at[N];
};

// Left to itself, the compiler splits a pack's store into one for each element.
template <class P> INLINE void store_pack(void *address, const P &pack) {
  if constexpr (sizeof(P) == 16) {
    const auto w = bitcast<Array<u32, 4>>(pack);
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                 : "memory");
  } else {
    *(Word<P> *)address = bitcast<Word<P>>(pack);
  }
}

template <bool WRITES> struct Access {
  static constexpr bool IS_WRITTEN = WRITES;
};

struct NoState {
  Nothing free;
  template <class Arguments, class Visit> INLINE void each(const Arguments &, Visit) {}
};

template <class K> struct Worker {
  using Ordered = typename K::Ordered;
  using Free = decltype(K::State::free);
  static constexpr u32 WIDTH = K::WIDTH, ROWS = K::ROWS, ROW = 32 * WIDTH, TILE = ROW * ROWS;

  const Launch &launch;
  const typename K::Arguments &args;
  typename K::State state;

  INLINE Worker(const Launch &launch, const typename K::Arguments &args) : launch(launch), args(args) {
    state.free = Free::neutral();
    state.each(args, [&](auto &target, auto &spread) { spread.begin(target); });
  }

  INLINE Ordered run_item(Item &it, typename K::Own &own, int k) {
    Ordered leaf = Ordered::neutral();
    K::body(args, it, own, k, leaf, state);
    // Nobody will read them, and this way an element that is always written is never loaded.
    if (it.failed) own.each(args, [&](auto &, auto &pack, auto) { pack.at[k] = {}; });
    return leaf;
  }

  // A pack of which `exists` says no runs on zeros, and is not stored.
  template <class Exists> INLINE void run_vectors(const u64 (&first)[ROWS], Ordered (&leaves)[ROWS][WIDTH], Exists exists) {
    typename K::Own own[ROWS];
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      own[r].each(args, [&](auto &accessor, auto &pack, auto access) {
        if (!exists(r) || (access.IS_WRITTEN && accessor.fresh)) pack = {};
        else pack = *(decltype(&pack))(accessor.data + first[r]);
      });
    }
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      UNROLL for (u32 k = 0; k < WIDTH; k++) {
        Item it = item_at<K>(launch, first[r], k, true);
        leaves[r][k] = run_item(it, own[r], k);
      }
      if (!exists(r)) continue;
      own[r].each(args, [&](auto &accessor, auto &pack, auto access) {
        if constexpr (decltype(access)::IS_WRITTEN && sizeof(pack) >= 4) store_pack(accessor.data + first[r], pack);
        else if (access.IS_WRITTEN) *(decltype(&pack))(accessor.data + first[r]) = pack;
      });
    }
  }

  template <class A> static INLINE bool has_own(const A &accessor, const Item &it) { return K::IS_PROVEN || accessor.has(it.id); }

  template <class A> static INLINE auto &own_element(const A &accessor, const Item &it) {
    return K::IS_PROVEN ? accessor.narrow_at(it.id) : accessor.at(it.id);
  }

  INLINE void run_checked(u64 first, u32 mask, Ordered (&leaves)[WIDTH]) {
    typename K::Own own;
    UNROLL for (u32 k = 0; k < WIDTH; k++) {
      own.each(args, [&](auto &, auto &pack, auto) { pack.at[k] = {}; });
      if (!(mask >> k & 1)) continue;
      const Item it = item_at<K>(launch, first + k, 0, false);
      own.each(args, [&](auto &accessor, auto &pack, auto access) {
        if (has_own(accessor, it) && !(access.IS_WRITTEN && accessor.fresh)) pack.at[k] = own_element(accessor, it);
      });
    }
    UNROLL for (u32 k = 0; k < WIDTH; k++) {
      leaves[k] = Ordered::neutral();
      if (!(mask >> k & 1)) continue;
      Item it = item_at<K>(launch, first + k, 0, false);
      leaves[k] = run_item(it, own, k);
      own.each(args, [&](auto &accessor, auto &pack, auto access) {
        if (access.IS_WRITTEN && has_own(accessor, it)) own_element(accessor, it) = pack.at[k];
      });
    }
  }

  // Which items of the pack at `position` lie below `end`. A position before zero has wrapped around.
  static INLINE u32 mask_of(u64 position, u64 end) {
    u32 mask = 0;
    UNROLL for (u32 k = 0; k < WIDTH; k++) mask |= u32(position + k < end) << k;
    return mask;
  }

  // Lets items gather by themselves before they join the thread's earlier ones, which keeps runs of rounding short.
  template <class Items> INLINE void run_apart(Items items) {
    if constexpr (K::ROUNDS_FREELY) {
      const Free earlier = state.free;
      state.free = Free::neutral();
      items();
      state.free = Free::join(launch, earlier, state.free);
    } else {
      items();
    }
  }

  // `whole` says that every item exists. Each path has its own copy of `fold`, so that the compiler still knows what is
  // constant in the leaves of a whole pack, such as a count of one.
  template <class Locate, class Fold> INLINE void run(bool whole, Locate pack, Fold fold) {
    Ordered leaves[ROWS][WIDTH];
    if constexpr (K::STREAMS) {
      if (launch.vectors && whole) {
        u64 first[ROWS];
        UNROLL for (u32 r = 0; r < ROWS; r++) first[r] = pack(r).first;
        run_apart([&] { run_vectors(first, leaves, [](u32) { return true; }); });
        return fold(leaves);
      }
      // One copy of the code. Indexing `leaves` at run time would push it out of registers for the vectors too.
      Ordered slow[ROWS][WIDTH];
      run_apart([&] { ROLLED for (u32 r = 0; r < ROWS; r++) run_checked(pack(r).first, pack(r).mask, slow[r]); });
      UNROLL for (u32 k = 0; k < ROWS * WIDTH; k++) leaves[k / WIDTH][k % WIDTH] = slow[k / WIDTH][k % WIDTH];
    } else {
      UNROLL for (u32 r = 0; r < ROWS; r++) run_checked(pack(r).first, pack(r).mask, leaves[r]);
    }
    fold(leaves);
  }

  // Gives a root to each reduction whose lines the traversal follows.
  template <class Visit> INLINE void each_tree(const Ordered &roots, Visit visit) const {
    roots.each(args, [&](auto &target, auto &root) {
      if (!target.spills) visit(target, root);
    });
  }

  // Stores the root of a line, or of one of its chunks for the next pass.
  INLINE void emit(const Ordered &roots, u64 index) const {
    each_tree(roots, [&](auto &target, auto &root) {
      if (launch.chunks == 1) target.store(launch, index, root);
      else target.partials[index] = root;
    });
  }

  INLINE void finish() {
    state.each(args, [&](auto &target, auto &spread) { spread.end(launch, target); });
    if constexpr (!Free::EMPTY) {
      __shared__ Free roots[WARPS];
      const Free own = lane_tree(launch, state.free);
      if (threadIdx.x % 32 == 0) roots[threadIdx.x / 32] = own;
      Free root = block_tree(launch, roots, WARPS);
      if (threadIdx.x < 32 && grid_tree(launch, launch.free, root, blockIdx.x, gridDim.x)) {
        root.each(args, [&](auto &target, auto &total) { target.store(launch, 0, total); });
      }
    }
  }
};

struct Located {
  u64 first;
  u32 mask;
};

template <class K> INLINE void run_single(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch) || is_stopped<K>(launch, 0)) return;
  Item it = item_of<1>(launch, Array<u64, 3>{}, 0, true);
  typename K::Own own;
  Worker<K>(launch, args).run_item(it, own, 0);
}

// One line through all items. A unit is `warp_tiles` tiles for each warp, and starts `shift` items early, so that a shard's
// units are aligned subtrees of the whole. A shard hands the host the roots of its whole units; of the two units at its
// ends, those of the whole tiles; and of the two tiles at its ends, the leaves.
template <class K> INLINE void traverse_flat(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch)) return;
  using W = Worker<K>;
  using Ordered = typename K::Ordered;
  constexpr u32 MAX_TILES = SMALL<Ordered> ? 32 : WARPS;
  W worker(launch, args);
  const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, tiles = u32(launch.warp_tiles) * WARPS;
  const u64 shift = K::SHARDED ? launch.shift : 0, count = K::IS_COUNTED ? *launch.counter : launch.count;
  const auto is_whole = [&](u64 first, u64 len) { return first < count && count - first >= len; };
  const auto hand_over = [&](const Ordered &roots, u64 position) {
    worker.each_tree(roots, [&](auto &target, auto &root) { target.result[position] = root; });
  };

  for (u64 unit = blockIdx.x; unit < launch.units; unit += gridDim.x) {
    const u64 unit_first = unit * tiles * W::TILE - shift;
    __shared__ Ordered tile_roots[Ordered::EMPTY ? 1 : MAX_TILES];
    const bool stopped = K::STOPS && launch.stop.flag && __any_sync(~0u, is_stopped<K>(launch, unit));
    if (K::STOPS && launch.units > ORDERLY_UNITS && __syncthreads_or(stopped)) return;
    const bool is_idle = stopped || (K::IS_COUNTED && unit_first >= count);
    if (UNLIKELY(is_idle)) {
      // Unless there are that many, every unit has its part in the tree, so that the tickets go back to zero.
      if constexpr (Ordered::EMPTY) break;
      if (lane < launch.warp_tiles) tile_roots[warp + lane * WARPS] = Ordered::neutral();
    }
    ROLLED for (u32 tile = is_idle ? tiles : warp; tile < tiles; tile += WARPS) {
      const u64 tile_first = unit_first + tile * W::TILE, first = tile_first + lane * W::WIDTH;
      const bool whole = is_whole(tile_first, W::TILE);
      const auto pack = [&](u32 r) { return Located{first + r * W::ROW, W::mask_of(first + r * W::ROW, count)}; };
      Ordered rows[W::ROWS];
      worker.run(whole, pack, [&](auto &leaves) {
        if (K::SHARDED && !whole) {
          UNROLL for (u32 k = 0; k < W::ROWS * W::WIDTH; k++) {
            const u32 place = lane * W::WIDTH + k / W::WIDTH * W::ROW + k % W::WIDTH;
            if (tile_first + place < launch.count) hand_over(leaves[k / W::WIDTH][k % W::WIDTH], (i64(tile_first) > 0) * W::TILE + place);
          }
        }
        UNROLL for (u32 r = 0; r < W::ROWS; r++) rows[r] = thread_tree(launch, leaves[r]);
      });
      if constexpr (!Ordered::EMPTY) {
        const Ordered root = warp_tree(launch, rows);
        if (lane == 0) tile_roots[tile] = root;
        if (K::SHARDED && lane == 0 && whole && !is_whole(unit_first, tiles * W::TILE)) hand_over(root, 2 * W::TILE + (unit > 0) * 32 + tile);
      }
    }
    if constexpr (!Ordered::EMPTY) {
      Ordered root = block_tree(launch, tile_roots, tiles);
      if constexpr (K::SHARDED) {
        if (threadIdx.x == 0) hand_over(root, 2 * W::TILE + 64 + unit);
      } else if (warp == 0 && grid_tree(launch, launch.ordered, root, unit, launch.units)) {
        worker.each_tree(root, [&](auto &target, auto &total) { target.store(launch, 0, total); });
      }
    }
  }
  worker.finish();
}

// `outer` lines of `len` neighbouring items, each padded to `chunks` chunks of `2^chunk_level` items. A chunk is a warp's
// whole tile, or part of one row of it.
template <class K> INLINE void traverse_rows(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch)) return;
  using W = Worker<K>;
  W worker(launch, args);
  const u32 lane = threadIdx.x % 32, level = u32(launch.chunk_level), chunk_len = 1 << level;
  const u64 all_chunks = launch.outer * launch.chunks;
  for (u64 unit = blockIdx.x; unit < launch.units; unit += gridDim.x) {
    const u64 padded = (unit * WARPS + threadIdx.x / 32) * W::TILE + lane * W::WIDTH;
    // Later passes read every chunk's root, so a stopped unit only has no items.
    const bool stopped = is_stopped<K>(launch, unit);
    const u64 count = stopped ? 0 : launch.count, lines = stopped ? 0 : launch.outer;
    const auto pack = [&](u32 r) {
      const u64 at = padded + r * W::ROW;
      if (launch.len == launch.chunks << level) return Located{at, at < count ? (1u << W::WIDTH) - 1 : 0};
      const u64 line = K::IS_PROVEN ? launch.divisors[2](u32(at >> level)) : divide(at >> level, launch.chunks);
      const u64 position = at - (line * launch.chunks << level);
      return Located{line * launch.len + position, line < lines ? W::mask_of(position, launch.len) : 0};
    };
    bool whole = true;
    UNROLL for (u32 r = 0; r < W::ROWS; r++) whole &= pack(r).mask >> W::WIDTH - 1;
    typename K::Ordered rows[W::ROWS];
    worker.run(whole, pack, [&](auto &leaves) {
      UNROLL for (u32 r = 0; r < W::ROWS; r++) rows[r] = thread_tree(launch, leaves[r]);
    });
    if (W::ROWS > 1 && chunk_len == W::TILE) {
      const auto root = warp_tree(launch, rows);
      if (lane == 0 && padded >> level < all_chunks) worker.emit(root, padded >> level);
      continue;
    }
    if constexpr (W::ROWS == 4) {
      if (chunk_len == W::ROW) {
        const auto root = row_trees(launch, rows);
        const u64 chunk = (padded >> level) + (lane >> 1 | lane << 1) % 4;
        if (lane < 4 && chunk < all_chunks) worker.emit(root, chunk);
        continue;
      }
    }
    UNROLL for (u32 r = 0; r < W::ROWS; r++) {
      const auto root = lane_tree(launch, rows[r], chunk_len / W::WIDTH);
      const u64 at = padded + r * W::ROW;
      if ((at & chunk_len - 1) == 0 && at >> level < all_chunks) worker.emit(root, at >> level);
    }
  }
  worker.finish();
}

// Lines that are `inner` items apart. A thread goes down a chunk of `ROWS * 2^chunk_level` items of `WIDTH` neighbouring
// lines, and carries their subtrees as a binary counter does.
template <class K> INLINE void traverse_columns(const Launch &launch, const typename K::Arguments &args) {
  if (is_skipped(launch)) return;
  using W = Worker<K>;
  using Ordered = typename K::Ordered;
  constexpr u32 LEVELS = SMALL<Ordered> ? 6 : 2;
  W worker(launch, args);
  const u64 packs = (launch.inner + W::WIDTH - 1) / W::WIDTH;
  for_each_index(launch.outer * launch.chunks * packs, [&](u64 task) {
    const u64 chunk = divide(task, packs), column = (task - chunk * packs) * W::WIDTH, outer = divide(chunk, launch.chunks);
    const u64 top = (chunk - outer * launch.chunks) * W::ROWS << launch.chunk_level;
    const u32 mask = W::mask_of(column, launch.inner);
    const u64 len = is_stopped<K>(launch, task / THREADS) ? 0 : launch.len;
    Ordered waiting[LEVELS][W::WIDTH], roots[W::WIDTH];
    ROLLED for (u32 turn = 0; turn < 1u << launch.chunk_level; turn++) {
      const u64 row = top + turn * W::ROWS, first = (outer * launch.len + row) * launch.inner + column;
      const auto pack = [&](u32 r) { return Located{first + r * launch.inner, row + r < len ? mask : 0}; };
      worker.run(pack(W::ROWS - 1).mask >> W::WIDTH - 1, pack, [&](auto &leaves) {
        UNROLL for (u32 k = 0; k < W::WIDTH; k++) {
          Ordered line[W::ROWS];
          UNROLL for (u32 r = 0; r < W::ROWS; r++) line[r] = leaves[r][k];
          roots[k] = thread_tree(launch, line);
        }
      });
      const u32 carries = __ffs(~turn) - 1;
      UNROLL for (u32 level = 0; level < LEVELS; level++) {
        UNROLL for (u32 k = 0; k < W::WIDTH; k++) {
          if (level < carries) roots[k] = Ordered::join(launch, waiting[level][k], roots[k]);
          else if (level == carries) waiting[level][k] = roots[k];
        }
      }
    }
    UNROLL for (u32 k = 0; k < W::WIDTH; k++) {
      if (mask >> k & 1) worker.emit(roots[k], chunk * launch.inner + column + k);
    }
  });
  worker.finish();
}

// The kernel whose leaves are the accumulators that an earlier pass left in scratch.
template <class R> struct Reload {
  using Arguments = Target<R>;
  using Ordered = Single<R>;
  using State = NoState;
  struct Own {
    template <class Visit> INLINE void each(const Arguments &, Visit) {}
  };
  static constexpr int RANK = 1, WIDTH = 1, ROWS = SMALL<Ordered> ? 4 : 1;
  static constexpr bool IS_PROVEN = false, IS_COUNTED = false, STREAMS = false, STOPS = false, ROUNDS_FREELY = false, SHARDED = R::SHARDED;

  static INLINE const Target<R> &followed(const Arguments &target) { return target; }
  static INLINE void body(const Arguments &target, Item &it, Own &, int, Ordered &leaf, State &) { leaf.value = target.scratch[it.linear]; }
};

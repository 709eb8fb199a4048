// The roots from which scans and segments take the tree over any prefix of a line.
//
// That tree is the one of the aligned runs which the set bits of its length name, joined from the right. Level `l` has the
// root of each whole run of 2^l leaves that is aligned within its line. Counted through all lines, no two of those start in
// one aligned run of that length, which gives each its place. Level 0 is the leaves. Those from `LOWEST_LEVEL` up lie in
// `board`, and those between are not kept.
#define SHORTEST_RUN (1ul << LOWEST_LEVEL)

typedef struct {
  // Its first leaf's position, counted through all lines in their order.
  u64 start, len;
  // Where its leaves lie.
  u64 first, stride;
} Line;

// The subtree of a level that starts at `position` in a line. There are `count` leaves in all lines.
INLINE __global ACCUMULATOR *node(const Context *context, u64 leaves, u64 count, Line line, u32 level, u64 position) {
  if (level == 0) return IN_SCRATCH(ACCUMULATOR, leaves) + line.first + position * line.stride;
  const u64 level_start = (count >> LOWEST_LEVEL - 1) - (count >> level - 1);
  return IN_SCRATCH(ACCUMULATOR, TARGET.board) + level_start + (line.start + position >> level);
}

// The tree over `len` leaves from `position` on, which are `SHORTEST_RUN` at most.
INLINE ACCUMULATOR fold_leaves(const Context *context, Line line, u64 position, u64 len) {
  ACCUMULATOR leaves[SHORTEST_RUN];
  UNROLL for (u32 k = 0; k < SHORTEST_RUN; k++) {
    leaves[k] = R(neutral)();
    if (k < len) leaves[k] = *node(context, TARGET.scratch, context->launch->count, line, 0, position + k);
  }
  UNROLL for (u32 run = 1; run < SHORTEST_RUN; run *= 2) {
    UNROLL for (u32 k = 0; k < SHORTEST_RUN; k += 2 * run) leaves[k] = R(join)(context, leaves[k], leaves[k + run]);
  }
  return leaves[0];
}

#if CUTS_AT_OFFSETS

INLINE u64 offset_at(const Context *context, u64 k) {
  if (TARGET.has_narrow_offsets) return ADDRESSED(u32, context->R(companion), TARGET.offsets)[k];
  return ADDRESSED(u64, context->R(companion), TARGET.offsets)[k];
}

INLINE Line line_numbered(const Context *context, u64 number) {
  const u64 start = offset_at(context, number);
  return (Line){start, offset_at(context, number + 1) - start, start, 1};
}

// It is empty for a position outside all segments.
INLINE Line line_around(const Context *context, u64 position) {
  if (position < offset_at(context, 0) || position >= offset_at(context, TARGET.segments)) return (Line){position, 0, 0, 1};
  u64 low = 0;
  for (u64 high = TARGET.segments; high - low > 1;) {
    const u64 middle = (low + high) / 2;
    if (offset_at(context, middle) <= position) low = middle;
    else high = middle;
  }
  return line_numbered(context, low);
}

#elif CUTS_ALONG_AXIS

INLINE Line line_numbered(const Context *context, u64 number) {
  const u64 outer = divide(number, TARGET.inner), column = number - outer * TARGET.inner;
  return (Line){number * TARGET.len, TARGET.len, outer * TARGET.len * TARGET.inner + column, TARGET.inner};
}

INLINE Line line_around(const Context *context, u64 position) { return line_numbered(context, divide(position, TARGET.len)); }

#else

INLINE Line line_around(const Context *context, u64 position) { return (Line){0, context->launch->count, 0, 1}; }

#endif

// Makes level `chunk_level` of the one below. A run that starts in an aligned one covers the last position of that.
INLINE void raise_roots(const Context *context) {
  const u32 level = u32(context->launch->chunk_level);
  const u64 count = context->launch->count, len = 1ul << level;
  FOR_EACH_INDEX(place, count >> level) {
    const u64 last = (place + 1) * len - 1;
    const Line line = line_around(context, last);
    const u64 position = (last - line.start) & -len;
    if (position + len > line.len) continue;
    __global ACCUMULATOR *const root = node(context, TARGET.scratch, count, line, level, position);
    if (LOWEST_LEVEL > 1 && level == LOWEST_LEVEL) {
      *root = fold_leaves(context, line, position, SHORTEST_RUN);
      continue;
    }
    const ACCUMULATOR left = *node(context, TARGET.scratch, count, line, level - 1, position);
    const ACCUMULATOR right = *node(context, TARGET.scratch, count, line, level - 1, position + len / 2);
    *root = R(join)(context, left, right);
  }
}

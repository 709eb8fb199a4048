// A stable radix sort, with three launches for each byte of the keys' ranks.
//
// Each of `outer` blocks has a span of `chunks` tiles. The first launch counts each span's keys by digit, and the second sums
// those counts over the spans. In the third, a block puts one tile after another in order in local memory, and stores its runs.
// Values take the keys' way afterwards, through the same memory.
#define DIGITS 256u
#define TILE (THREADS * ITEMS)
// Neighbouring threads rank their keys together, as many as a mask has bits.
#define LANES 32u
#define TEAMS (THREADS / LANES)

typedef struct {
  // Without values, the keys' positions move with them.
  u64 keys, values, sorted_keys, sorted_values;
  // By digit, and by digit and span.
  u64 totals, board;
  // The padding is a key whose digit in this round no other exceeds.
  u64 number, flips, padding;
} Round;

#define PARAMETERS                                                                                                \
  Launch launch, __global Mailbox *mailbox, __global char *scratch, __global const char *counter, Round args,     \
      __global const char *restrict keys_buffer, __global const char *restrict values_buffer,                     \
      __global char *sorted_keys_buffer, __global char *sorted_values_buffer
#define LEN (launch.counter ? *ADDRESSED(const u64, counter, launch.counter) : launch.count)
#define TOTALS ADDRESSED(u64, scratch, args.totals)
#define COUNTS_OF(digit) (ADDRESSED(u64, scratch, args.board) + (digit) * launch.outer)

INLINE u32 digit_of(Key key, const Round *args) {
#if IS_FLOAT
  const Key sign_bit = (Key)1 << BITS(Key) - 1, if_negative = (Key)0 - (key >> BITS(Key) - 1);
  key = (Key)(key & ~sign_bit) > INFINITE ? (Key)~0ul : key ^ (if_negative | sign_bit);
#endif
  const u32 shift = 8 * u32(args->number);
  return (u32((Word)key >> shift) ^ u32(args->flips >> shift)) % DIGITS;
}

#ifdef COUNT_DIGITS
ENTRY void run(PARAMETERS) {
  __local u32 counts[DIGITS];
  if (is_skipped(&launch, mailbox)) return;
  counts[THREAD] = 0;
  sync_local();
  const u64 span = launch.first_unit + BLOCK, end = lesser_u64(LEN, (span + 1) * launch.chunks * TILE);
  ROLLED for (u64 first = span * launch.chunks * TILE + THREAD; first < end; first += TILE) {
    const __global Key *const own = ADDRESSED(const Key, keys_buffer, args.keys) + first;
    const u32 left = u32(lesser_u64(end - first, TILE));
    Key keys[ITEMS];
    UNROLL for (u32 i = 0; i < ITEMS; i++) keys[i] = i * THREADS < left ? own[i * THREADS] : 0;
    UNROLL for (u32 i = 0; i < ITEMS; i++) if (i * THREADS < left) atomic_inc(&counts[digit_of(keys[i], &args)]);
  }
  sync_local();
  COUNTS_OF(THREAD)[span] = counts[THREAD];
}
#endif

#ifdef SUM_SPANS
// A block to each digit.
ENTRY void run(PARAMETERS) {
  __local u64 cells[SUM_CELLS];
  if (is_skipped(&launch, mailbox)) return;
  const u64 digit = launch.first_unit + BLOCK, total = sum_in_place(cells, COUNTS_OF(digit), launch.outer);
  if (THREAD == 0) TOTALS[digit] = total;
}
#endif

#ifdef MOVE_BY_DIGIT
typedef union {
  // Which lanes of each team have each digit, for even and for odd keys of a thread.
  u32 masks[2][TEAMS][DIGITS];
  u64 cells[SUM_CELLS];
  Key keys[TILE];
  Value values[TILE];
} Stage;

// Gives each of a thread's keys the number of its team's earlier ones that have its digit, and leaves the team's counts.
INLINE void rank_in_team(__local Stage *stage, __local ushort (*counts)[DIGITS], const u32 *digits, u32 *ranks) {
  const u32 team = THREAD / LANES, lane = THREAD % LANES;
  UNROLL for (u32 k = 0; k < TEAMS; k++) counts[k][THREAD] = 0, stage->masks[0][k][THREAD] = 0, stage->masks[1][k][THREAD] = 0;
  sync_local();
  UNROLL for (u32 i = 0; i < ITEMS; i++) {
    __local u32 *const mask = &stage->masks[i % 2][team][digits[i]];
    atomic_or(mask, 1u << lane);
    sync_local();
    const u32 alike = *mask;
    ranks[i] = counts[team][digits[i]] + popcount(alike & (1u << lane) - 1);
    sync_local();
    if (alike >> lane == 1) counts[team][digits[i]] = u16(ranks[i] + 1), *mask = 0;
  }
  sync_local();
}

ENTRY void run(PARAMETERS) {
  __local Stage stage;
  // Where each team's keys of each digit start in the tile, and what turns a place in the tile into one in the output.
  __local u16 places[TEAMS][DIGITS];
  __local u64 shifts[DIGITS];
  if (is_skipped(&launch, mailbox)) return;
  const u64 span = launch.first_unit + BLOCK, end = lesser_u64(LEN, (span + 1) * launch.chunks * TILE);
  const u32 own = THREAD / LANES * LANES * ITEMS + THREAD % LANES;
  u64 all_keys;
  // Where the next key of this thread's digit goes.
  u64 next = sum_before_u64(stage.cells, TOTALS[THREAD], &all_keys) + COUNTS_OF(THREAD)[span];

  ROLLED for (u64 first = span * launch.chunks * TILE; first < end; first += TILE) {
    const u32 len = u32(lesser_u64(end - first, TILE));
    // The padding stays at the tile's end, as the last of the last digit. No tile comes after one that has any.
    const __global Key *const own_keys = ADDRESSED(const Key, keys_buffer, args.keys) + first + own;
    Key keys[ITEMS];
    u32 digits[ITEMS], ranks[ITEMS];
    UNROLL for (u32 i = 0; i < ITEMS; i++) keys[i] = own + LANES * i < len ? own_keys[LANES * i] : (Key)args.padding;
#if HAS_VALUES
    // Loaded now, they arrive while the keys are ranked.
    const __global Value *const own_values = ADDRESSED(const Value, values_buffer, args.values) + first + own;
    Value values[ITEMS];
    if (args.values) {
      UNROLL for (u32 i = 0; i < ITEMS; i++) values[i] = own + LANES * i < len ? own_values[LANES * i] : POSITION(0);
    } else {
      UNROLL for (u32 i = 0; i < ITEMS; i++) values[i] = POSITION(first + own + LANES * i);
    }
#endif
    UNROLL for (u32 i = 0; i < ITEMS; i++) digits[i] = digit_of(keys[i], &args);
    sync_local();
    rank_in_team(&stage, places, digits, ranks);

    u32 count = 0, in_tile;
    UNROLL for (u32 team = 0; team < TEAMS; team++) count += places[team][THREAD];
    u32 start = sum_before_u32((__local u32 *)stage.cells, count, &in_tile);
    shifts[THREAD] = next - start;
    next += count;
    UNROLL for (u32 team = 0; team < TEAMS; team++) {
      const u32 of_team = places[team][THREAD];
      places[team][THREAD] = u16(start);
      start += of_team;
    }
    sync_local();
    UNROLL for (u32 i = 0; i < ITEMS; i++) {
      ranks[i] += places[THREAD / LANES][digits[i]];
      stage.keys[ranks[i]] = keys[i];
    }
    sync_local();
    UNROLL for (u32 i = 0; i < ITEMS; i++) {
      const u32 place = i * THREADS + THREAD;
      const Key key = stage.keys[place];
      digits[i] = digit_of(key, &args);
      // A sort to indices has no use for its last keys.
      if (place < len && args.sorted_keys) ADDRESSED(Key, sorted_keys_buffer, args.sorted_keys)[shifts[digits[i]] + place] = key;
    }
#if HAS_VALUES
    sync_local();
    UNROLL for (u32 i = 0; i < ITEMS; i++) stage.values[ranks[i]] = values[i];
    sync_local();
    UNROLL for (u32 i = 0; i < ITEMS; i++) {
      const u32 place = i * THREADS + THREAD;
      if (place < len) ADDRESSED(Value, sorted_values_buffer, args.sorted_values)[shifts[digits[i]] + place] = stage.values[place];
    }
#endif
  }
}
#endif

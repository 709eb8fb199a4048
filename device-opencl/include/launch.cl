// What a launch is told, and how it reports failure. Generated code asserts that these structs have the host's layout.
//
// A struct that a kernel is given cannot hold pointers. So an *address* in one is an offset into a buffer, which is an
// argument of its own. It is zero for none. Its high bits tell the host which buffer that is.
#define THREADS 256u
#define THREAD u32(get_local_id(0))
#define BLOCK u32(get_group_id(0))
#define ADDRESSED(T, buffer, address) ((__global T *)((buffer) + ((address) & ((1ul << OFFSET_BITS) - 1))))
#define OVERFLOWED (~0ul - 2)
#define NO_ITEM (~0ul)

// Divides numbers below 2^31.
typedef struct {
  u32 value, factor, shift;
} Divisor;

INLINE u32 divided(u32 dividend, Divisor by) { return u32(u64(dividend) * by.factor >> by.shift); }

typedef struct {
  u32 first_block, start[3], threads[3], levels[3];
  Divisor rows, columns;
} Boxed;

typedef struct {
  u64 offset[3], shape[3], group_shape[3], count;
  // Whether every own element exists at the item's linear position, aligned for whole vectors.
  u64 vectors;
  // The blocks' units of work, and the traversal's own figures.
  u64 units, warp_tiles, chunk_level, group_len, chunks, shift, outer, len, inner, warp_lines, slots;
  Divisor divisors[3];
  // The units of this slice of the launch, and the number by which the host knows its stage.
  u64 first_unit, end_unit, ticket;
  // Whether an earlier stage may have failed since the host last looked.
  u64 is_guarded;
  u64 counter, log, room, stored_arguments;
  Boxed boxes[3];
} Launch;

// A failure, or a print. For a print, `check` is its position and the next two mean nothing.
typedef struct {
  u64 sequence, check, index, len, item;
  u8 shown[MAX_SHOWN_BYTES];
} Report;

// It has the first failure since the host last looked, with the ticket of its stage.
typedef struct {
  u32 ticket;
  Report report;
} Mailbox;

// A launch's prints take these reports in turn, and one more says that there were too many.
typedef struct {
  Report reports[MAX_PRINTS + 1];
  u32 count;
} Log;

INLINE void sync_group(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
INLINE void sync_local(void) { barrier(CLK_LOCAL_MEM_FENCE); }

// Whether an earlier stage has failed. This stage can only put its own ticket there, so every thread gets the same answer.
INLINE bool is_skipped(const Launch *launch, const __global Mailbox *mailbox) {
#ifdef POCL_DEVICE_ADDRESS_BITS
  // PoCL's usual way with barriers crashes on some that lie in branches and loops. It takes its more general one (CBS) for a
  // kernel that has a loop with barriers and two exits. This one never runs.
  ROLLED for (u64 turn = 0; turn < launch->ticket >> 32; turn++) {
    sync_local();
    if (mailbox->ticket != 0) break;
    sync_local();
  }
#endif
  if (LIKELY(!launch->is_guarded)) return false;
  const u32 ticket = mailbox->ticket;
  return ticket != 0 && ticket != launch->ticket;
}

// A failing work-item returns, and its thread goes on with what the block does together.
typedef struct {
  __global Mailbox *mailbox;
  __global Log *log;
  u32 ticket;
  u64 linear;
  bool failed;
  // Between a group's phases all threads do the same, and only one prints.
  bool is_silent;
} Status;

INLINE void fill_in(__global Report *report, u64 check, u64 index, u64 len, u64 item) {
  report->sequence = 1, report->check = check, report->index = index, report->len = len, report->item = item;
}

INLINE void show(__global Report *report, const void *shown, u32 bytes) {
  for (u32 k = 0; k < bytes; k++) report->shown[k] = ((const u8 *)shown)[k];
}

// Whether this is the first failure, and so the one that is reported.
OUTLINED bool report_failure(__global Mailbox *mailbox, u32 ticket, u64 check, u64 index, u64 len, u64 item) {
  volatile __global u32 *const flag = &mailbox->ticket;
  const bool is_first = *flag == 0 && atomic_cmpxchg(flag, 0u, ticket) == 0;
  if (is_first) fill_in(&mailbox->report, check, index, len, item);
  return is_first;
}

INLINE bool fail(Status *status, u64 check, u64 index, u64 len) {
  status->failed = true;
  return report_failure(status->mailbox, status->ticket, check, index, len, status->linear);
}

INLINE void fail_showing(Status *status, u64 check, const void *shown, u32 bytes) {
  if (fail(status, check, 0, 0)) show(&status->mailbox->report, shown, bytes);
}

INLINE void print(Status *status, u64 position, const void *shown, u32 bytes) {
  volatile __global u32 *const count = &status->log->count;
  if (status->is_silent || *count > MAX_PRINTS) return;
  const u32 turn = atomic_inc(count);
  if (turn > MAX_PRINTS) return;
  fill_in(&status->log->reports[turn], position, 0, 0, status->linear);
  show(&status->log->reports[turn], shown, bytes);
}

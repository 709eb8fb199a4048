// `outer` lines of `len` neighbouring items, each padded to `chunks` chunks of `2^chunk_level` items. A unit is whole chunks.
INLINE void traverse_rows(const Context *context) {
  const Launch *const launch = context->launch;
  const u32 level = u32(launch->chunk_level);
  State state;
  begin(context, &state);
  FOR_EACH_UNIT(unit, launch) {
    Packs packs;
    UNROLL for (u32 r = 0; r < ROWS; r++) {
      const u64 padded = unit * UNIT_LEN + r * ROW_LEN + THREAD * WIDTH;
      if (launch->len == launch->chunks << level) {
        packs.first[r] = padded;
        packs.mask[r] = padded < launch->count ? FULL_MASK : 0;
      } else {
        const u64 line = IS_PROVEN ? divided(u32(padded >> level), launch->divisors[2]) : divide(padded >> level, launch->chunks);
        const u64 position = padded - (line * launch->chunks << level);
        packs.first[r] = line * launch->len + position;
        packs.mask[r] = line < launch->outer ? mask_of(position, launch->len) : 0;
      }
    }
    Leaves leaves;
    run_packs(context, &state, &packs, IN_LINES, &leaves);
    UNROLL for (u32 r = 0; r < ROWS; r++) FOLD_LEAVES(leaves.at[r], WIDTH)
#define END_CHUNKS(name) END_UNIT(name, end_chunks, unit)
    EACH_ORDERED(END_CHUNKS)
  }
  finish(context, &state);
}

// Emptying a team's table into that of its part, and that into the bins.
#pragma once

#include "device/ops/scatter_tables.h"

enum { MERGED_AT_ONCE = 4 };

// Moves a few accumulators of the table into those of another, with their atomics under way
// together.
INLINE void merge_accumulators(table_arguments a, int32_t *into, int32_t *table, int first,
                               addend kind) {
  int64_t carries[MERGED_AT_ONCE] = {0};
  for (int word = 0; word < accumulator_words(a.range, kind); word++) {
    int32_t old[MERGED_AT_ONCE];
    UNROLL()
    for (int i = 0; i < MERGED_AT_ONCE; i++) {
      int slot = first + i * TEAM_THREADS, at = word * a.table_bins + slot;
      int32_t mine = 0;
      if (slot < a.table_bins) mine = table[at], table[at] = 0;
      bool is_digit = word < a.range.digits;
      if (!is_digit && mine) ATOMIC_OR(into + at, mine);
      carries[i] = is_digit ? carries[i] + mine : 0;
      old[i] = (int32_t)carries[i] ? ATOMIC_ADD(into + at, (int32_t)carries[i]) : 0;
    }
    UNROLL()
    for (int i = 0; i < MERGED_AT_ONCE; i++) carries[i] = carry_out(old[i], carries[i]);
  }
}

// Leaves the table zero, and returns whether this team is the part's last.
INLINE bool merge_table(sluice_team *team, table_arguments a, table_shared *s, task t,
                        addend kind) {
  merged_table *merged = &a.merged[t.table];
  for (int first = team->thread; first < a.table_bins; first += MERGED_AT_ONCE * TEAM_THREADS)
    merge_accumulators(a, merged->words, s->table, first, kind);
  if (team->thread == 0 && s->bad) ATOMIC_OR(&merged->bad, 1);
  return arrives_last(team, &merged->arrivals, t.teams);
}

INLINE void take_merged(sluice_team *team, table_arguments a, table_shared *s, task t,
                        addend kind) {
  merged_table *merged = &a.merged[t.table];
  int words = accumulator_words(a.range, kind);
  UNROLL(8)
  for (int i = team->thread; i < words * a.table_bins; i += TEAM_THREADS)
    s->table[i] = ATOMIC_TAKE(&merged->words[i]);
  if (team->thread == 0) s->bad = ATOMIC_TAKE(&merged->bad);
  sluice_team_barrier();
}

INLINE int64_t bin_named(table_arguments a, int64_t index) {
  return a.names.data ? (int64_t)load_index(a.names, index) : index;
}

// A bit for each digit that may not be zero in some accumulator. Most of a float's range is blank.
INLINE uint32_t find_used_digits(table_arguments a, table_shared *s) {
  enum { PER_VECTOR = sizeof(vector) / sizeof *s->table };
  _Static_assert(TABLE_WORDS / (FLOAT_DIGITS + 1) <= PER_VECTOR * TEAM_THREADS,
                 "a thread scans one vector of each digit");
  if (a.table_bins % PER_VECTOR) return (1u << a.range.digits) - 1;
  uint32_t used = 0;
  if (this_thread() < a.table_bins / PER_VECTOR) {
    UNROLL()
    for (int digit = 0; digit < a.range.digits; digit++) {
      vector v = ((const vector *)(s->table + digit * a.table_bins))[this_thread()];
      used |= v[0] | v[1] | v[2] | v[3] ? 1u << digit : 0;
    }
  }
  ATOMIC_OR(&s->used_digits, used);
  sluice_team_barrier();
  return s->used_digits;
}

// Integer bins wrap, so that an overflow can be undone.
INLINE void empty_table(table_arguments a, table_shared *s, int64_t first_bin, addend kind) {
  int32_t *table = s->table;
  int first = 0, last = a.range.digits - 1;
  if (kind == ADD_FLOATS) {
    uint32_t used = find_used_digits(a, s);
    first = used ? __builtin_ctz(used) : 0, last = last_bit(used | 1);
  }
  for (int slot = this_thread(); slot < a.table_bins; slot += TEAM_THREADS) {
    accumulator c = accumulator_at(a, table, slot);
    int128 sum = adds_floats(kind)
                     ? (int128)WITH_INDEX_SIZE(a.bins.size, take_float, c, first, last)
                     : take_integer(c);
    if (sum == 0) continue;
    int64_t index = bin_named(a, first_bin + slot);
    char *bin = address_of(a.bins, index);
    if (adds_floats(kind) || (kind == ADD_ONES && a.kind_of_bins == FLOAT_BINS)) {
      uint64_t bits =
          kind == ADD_ONES ? round_magnitude((uint64_t)sum, 0, false, a.bins.size) : (uint64_t)sum;
      WITH_INDEX_SIZE(a.bins.size, add_to_float_bin, bin, bits);
      continue;
    }
    sum = integer_in(a.bins, load_bits(bin, a.bins.size)) + (a.undo ? -sum : sum);
    store_bits(bin, a.bins.size, (uint64_t)sum);
    if (!a.undo && !sum_fits(sum, a.bins)) stop_on_overflow(a.call, index, STALLED);
  }
}

INLINE void export_table(table_arguments a, int32_t *table, int64_t first_bin, addend kind) {
  for (int slot = this_thread(); slot < a.table_bins && first_bin + slot < a.bin_count;
       slot += TEAM_THREADS)
    export_accumulator(
        accumulator_at(a, table, slot), kind,
        (int64_t *)in_global(a.bins.data) + bin_named(a, first_bin + slot) * a.bin_limbs, a.limbs);
}

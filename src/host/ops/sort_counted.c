// Keys alone that have few values are counted, and each value is then repeated so many times.
#include "host/blocks/sampling.h"
#include "host/ops/sort.h"

#include <stdatomic.h>

static bool repeat_values(backend *host, const sort_job *job, char *values, int64_t *counts,
                          int64_t count) {
  repeat_job repeat = {.in = {values, count, job->keys.item_size, .type = job->keys.type},
                       .counts = {counts, count, 8, .type = SLUICE_I64},
                       .values = job->sorted_keys};
  return host->ops->repeat(host, &repeat, &(result){0}) == SLUICE_OK;
}

// ---- Narrow keys, with a count for every value ----

static bool sort_narrow_keys(backend *host, const sort_job *job) {
  int64_t size = job->keys.item_size, values = INT64_C(1) << 8 * size;
  // Going through the values is one thread's work.
  if (job->keys.count < values * max64(2, threads_for(host, job->keys.count, ENTRY_TRAFFIC)))
    return false;
  int64_t *counts = reserve(host, OUTER_SCRATCH, values * (16 + size));
  if (!counts) return false;
  memset(counts, 0, (size_t)values * 8);
  scatter_add_job count = {.indices = job->keys, .bins = {counts, values, 8, .type = SLUICE_I64}};
  count.indices.type = size == 1 ? SLUICE_U8 : SLUICE_U16;
  count.indices.base = 0;
  if (host->ops->scatter_add(host, &count, &(result){0}) != SLUICE_OK) return false;

  int64_t *counts_by_key = counts + values;
  char *items_by_key = (char *)(counts_by_key + values);
  for (int64_t bits = 0; bits < values; bits++) {
    int64_t key = (int64_t)key_of(job->order.map, (uint64_t)bits, (int)size);
    counts_by_key[key] = counts[bits];
    store_bits(items_by_key + key * size, size, (uint64_t)bits);
  }
  return repeat_values(host, job, items_by_key, counts_by_key, values);
}

// ---- Wide keys, with a hash table of the values that occur ----

enum { SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS, MOST_VALUES = 128, SAMPLED = 256 };

typedef struct {
  uint64_t bits;
  int64_t count;
} tally;

// An empty slot has no count, and bits that belong elsewhere.
typedef struct {
  alignas(LINE_BYTES) tally slots[SLOTS];
  uint16_t taken[MOST_VALUES];
  int values;
} census;

INLINE uint64_t home_of(uint64_t bits) { return bits * 0x9E3779B97F4A7C15 >> (64 - SLOT_BITS); }

static void open_census(census *c) {
  memset(c->slots, 0, sizeof c->slots);
  c->slots[home_of(0)].bits = 1;
  c->values = 0;
}

// Returns false if the values are too many.
static bool add_tally(census *c, tally more) {
  uint64_t slot = home_of(more.bits);
  while (c->slots[slot].count && c->slots[slot].bits != more.bits) slot = (slot + 1) % SLOTS;
  if (!c->slots[slot].count) {
    if (c->values == MOST_VALUES) return false;
    c->taken[c->values++] = (uint16_t)slot;
  }
  c->slots[slot] = (tally){more.bits, c->slots[slot].count + more.count};
  return true;
}

INLINE bool count_items(census *c, const char *items, int64_t count, int size) {
  if (memcmp(items, items + size, (size_t)((count - 1) * size)) == 0)
    return add_tally(c, (tally){load_bits(items, size), count});
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    uint64_t bits = load_bits(items + i * size, size);
    tally *home = &c->slots[home_of(bits)];
    if (__builtin_expect(home->bits == bits, 1))
      home->count++;
    else if (!add_tally(c, (tally){bits, 1}))
      return false;
  }
  return true;
}

typedef struct {
  const sluice_array *keys;
  census *shares;
  atomic_bool has_too_many;
} census_work;

static void count_share(void *context, chunk share) {
  census_work *work = context;
  census *own = &work->shares[share.index];
  open_census(own);
  int64_t size = work->keys->item_size;
  for (int64_t done = 0; done < share.count && !work->has_too_many; done += BATCH) {
    block spare;
    int64_t count = min64(BATCH, share.count - done);
    const char *items = read_block(work->keys, share.first + done, count, size, 1, &spare);
    prefetch_all_beyond(items, count * size);
    if (!(size == 4 ? count_items(own, items, count, 4) : count_items(own, items, count, 8)))
      work->has_too_many = true;
  }
}

// Most inputs fail within a few keys, since the first of a sample have no value twice.
static bool look_few(const sluice_array *keys) {
  uint64_t seen[SLOTS / 64] = {0};
  sampling plan = {SAMPLED, keys->count / SAMPLED};
  for (int64_t i = 0, values = 0; i < SAMPLED; i++) {
    uint64_t home = home_of(load_bits(item_address(keys, sampled_index(plan, i)), keys->item_size));
    values += !(seen[home / 64] >> home % 64 & 1);
    seen[home / 64] |= UINT64_C(1) << home % 64;
    if (values > 24 + i / 4) return false;
  }
  return true;
}

// Returns false if two values have one key, since their items then have to keep their order.
static bool order_values(const census *c, const sort_job *job, char *values, int64_t *counts) {
  int size = (int)job->keys.item_size;
  uint64_t keys[MOST_VALUES] = {0};
  for (int i = 0; i < c->values; i++)
    keys[i] = rank_of(job->order, c->slots[c->taken[i]].bits, size);
  for (int i = 0; i < c->values; i++) {
    int place = 0, ties = 0;
    for (int j = 0; j < c->values; j++) place += keys[j] < keys[i], ties += keys[j] == keys[i];
    if (ties > 1) return false;
    store_bits(values + place * size, size, c->slots[c->taken[i]].bits);
    counts[place] = c->slots[c->taken[i]].count;
  }
  return true;
}

static bool sort_wide_keys(backend *host, const sort_job *job) {
  int64_t count = job->keys.count;
  if (count < UNSHARED_ENTRIES || !look_few(&job->keys)) return false;
  int threads = threads_for(host, count, ITEM_TRAFFIC);
  split shares = split_work(count, ceil_div(count, threads), threads);
  census_work work = {&job->keys,
                      .shares = reserve(host, SCRATCH, threads * (int64_t)sizeof(census))};
  if (!work.shares) return false;
  visit_chunks(&shares, count_share, &work);
  if (work.has_too_many) return false;
  for (const census *c = work.shares + 1; c < work.shares + shares.chunk_count; c++)
    for (int i = 0; i < c->values; i++)
      if (!add_tally(work.shares, c->slots[c->taken[i]])) return false;
  alignas(8) char values[MOST_VALUES * 8];
  int64_t counts[MOST_VALUES];
  return order_values(work.shares, job, values, counts) &&
         repeat_values(host, job, values, counts, work.shares->values);
}

bool sort_by_counting(backend *host, const sort_job *job) {
  if (is_wanted(&job->sorted_values) || is_wanted(&job->permutation) || job->keys.count < 2 * BATCH)
    return false;
  return job->keys.item_size <= 2 ? sort_narrow_keys(host, job) : sort_wide_keys(host, job);
}

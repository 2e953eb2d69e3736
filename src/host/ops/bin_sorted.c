// Bin, for keys that are nearly in order: one counting sort, straight into the output. Each stripe
// of such keys meets few of the bins, so it keeps counts only for the pages of bins that it meets.
#include "host/blocks/radix.h"
#include "host/ops/bin.h"

#include <stdatomic.h>

enum {
  PAGE_BINS = 256,
  // A thread takes turns at so many stripes, since equal keys in one have to wait for each other.
  TURNS = 4,
  // A stripe has room for so many counts for each of its keys, and some pages more.
  COUNTS_PER_KEY = 2,
  SPARE_PAGES = 8,
};

// Counts, and then places.
typedef struct {
  uint32_t bins[PAGE_BINS];
} page;

typedef struct {
  const bin_job *job;
  const entry_list *list;
  split stripes;
  int64_t page_count, pool_pages; // the latter for each stripe
  page *pools;
  page **directories;    // for each stripe and page of bins, null if it has no key there
  uint32_t *totals;      // for each thread's stripes and page of bins
  uint32_t *page_starts; // the place of each page's first key
  atomic_bool has_failed;
} paged_sort;

// A thread's stripes, and a batch of each.
typedef struct {
  page **directories[TURNS];
  entry_list batches[TURNS];
  lookahead ahead[TURNS];
  alignas(LINE_BYTES) uint32_t bins[TURNS][BATCH + LINE_BYTES / 4]; // apart in the cache's sets
} turn_state;

static void begin_turns(turn_state *turns, const paged_sort *sort, chunk group) {
  for (int64_t t = 0; t < TURNS; t++)
    turns->directories[t] = sort->directories + (group.first + t) * sort->page_count;
}

// The last stripes may be short or empty. Returns whether every key has a bin.
static bool read_turns(turn_state *turns, const paged_sort *sort, chunk group, int64_t done) {
  bool is_good = true;
  for (int64_t t = 0; t < TURNS; t++) {
    chunk stripe = chunk_at(&sort->stripes, group.first + t);
    entry_list own = part_of(*sort->list, stripe.first, stripe.count);
    turns->batches[t] = part_of(own, min64(done, own.count), BATCH);
    turns->ahead[t] = look_beyond(&turns->batches[t], true);
    is_good &= find_digits(&turns->batches[t], whole_key(sort->list), turns->bins[t]);
  }
  return is_good;
}

// The stripes are too many to fetch as far ahead as other loops do.
INLINE void look_a_batch_ahead(const turn_state *turns, int64_t i, bool with_payloads) {
  UNROLLED
  for (int t = 0; t < TURNS; t++) {
    const lookahead *ahead = &turns->ahead[t];
    prefetch_line((const void *)(ahead->keys + (uintptr_t)((i + BATCH) * ahead->key_size)));
    if (with_payloads)
      prefetch_line(
          (const void *)(ahead->payloads + (uintptr_t)((i + BATCH) * ahead->payload_size)));
  }
}

typedef struct {
  page *next, *end;
} page_pool;

// Once the pool is empty, all share its last page, and the counts are of no use.
static __attribute__((noinline)) page *take_page(page_pool *pool) {
  if (pool->next == pool->end) return pool->end - 1;
  return memset(pool->next++, 0, sizeof(page));
}

INLINE void count_key(page **directory, uint32_t bin, page_pool *pool) {
  page **entry = &directory[bin / PAGE_BINS];
  if (__builtin_expect(!*entry, 0)) *entry = take_page(pool);
  (*entry)->bins[bin % PAGE_BINS]++;
}

static uint32_t total_of(const page *counts) {
  uint32_t total = 0;
  for (int i = 0; counts && i < PAGE_BINS; i++) total += counts->bins[i];
  return total;
}

static void count_stripes(void *context, chunk group) {
  paged_sort *sort = context;
  turn_state turns;
  begin_turns(&turns, sort, group);
  memset(turns.directories[0], 0, (size_t)(TURNS * sort->page_count) * sizeof(page *));
  page_pool pool = {sort->pools + group.first * sort->pool_pages,
                    sort->pools + (group.first + TURNS) * sort->pool_pages};
  for (int64_t done = 0; done < sort->stripes.chunk_items; done += BATCH) {
    if (!read_turns(&turns, sort, group, done)) pool.next = pool.end;
    if (pool.next == pool.end) break;
    int64_t common = turns.batches[TURNS - 1].count & -LOOK_EVERY;
    for (int64_t i = 0; i < common; i += LOOK_EVERY) {
      look_a_batch_ahead(&turns, i, false);
      for (int64_t j = i; j < i + LOOK_EVERY; j++) {
        UNROLLED
        for (int t = 0; t < TURNS; t++) count_key(turns.directories[t], turns.bins[t][j], &pool);
      }
    }
    for (int t = 0; t < TURNS; t++)
      for (int64_t i = common; i < turns.batches[t].count; i++)
        count_key(turns.directories[t], turns.bins[t][i], &pool);
  }
  if (pool.next == pool.end) sort->has_failed = true;
  uint32_t *totals = sort->totals + group.index * sort->page_count;
  for (int64_t p = 0; p < sort->page_count; p++) {
    totals[p] = 0;
    for (int t = 0; t < TURNS; t++) totals[p] += total_of(turns.directories[t][p]);
  }
}

static void find_page_starts(const paged_sort *sort, int64_t groups) {
  uint32_t *restrict starts = sort->page_starts;
  memset(starts, 0, (size_t)round_up(sort->page_count, lanes_of(4)) * sizeof *starts);
  for (int64_t group = 0; group < groups; group++)
    for (int64_t p = 0; p < sort->page_count; p++)
      starts[p] += sort->totals[group * sort->page_count + p];
  counts_to_places(starts, sort->page_count);
}

static void find_places(void *context, chunk pages) {
  const paged_sort *sort = context;
  int64_t stripes = sort->stripes.chunk_count;
  for (int64_t p = pages.first; p < pages.first + pages.count; p++) {
    page places = {{0}};
    for (int64_t s = 0; s < stripes; s++) {
      const page *counts = sort->directories[s * sort->page_count + p];
      for (int i = 0; counts && i < PAGE_BINS; i++) places.bins[i] += counts->bins[i];
    }
    counts_to_places(places.bins, PAGE_BINS);
    for (int i = 0; i < PAGE_BINS; i++) places.bins[i] += sort->page_starts[p];
    entry_list bins = *sort->list;
    bins.lowest = (uint64_t)p * PAGE_BINS;
    bins.highest = (uint64_t)min64((int64_t)bins.highest, (p + 1) * PAGE_BINS - 1);
    write_offsets(&sort->job->offsets, &bins, places.bins);
    for (int64_t s = 0; s < stripes; s++) {
      page *own = sort->directories[s * sort->page_count + p];
      if (!own) continue;
      for (int i = 0; i < PAGE_BINS; i++) {
        uint32_t count = own->bins[i];
        own->bins[i] = places.bins[i];
        places.bins[i] += count;
      }
    }
  }
}

INLINE void take_place(page *const *directory, uint32_t *bin) {
  *bin = directory[*bin / PAGE_BINS]->bins[*bin % PAGE_BINS]++;
}

static void place_stripes(void *context, chunk group) {
  const paged_sort *sort = context;
  turn_state turns;
  begin_turns(&turns, sort, group);
  uintptr_t size = (uintptr_t)sort->job->out.item_size;
  uintptr_t out = (uintptr_t)sort->job->out.data + (uintptr_t)sort->list->first * size;
  for (int64_t done = 0; done < sort->stripes.chunk_items; done += BATCH) {
    read_turns(&turns, sort, group, done);
    int64_t common = turns.batches[TURNS - 1].count & -LOOK_EVERY;
    for (int64_t i = 0; i < common; i += LOOK_EVERY) {
      look_a_batch_ahead(&turns, i, true);
      for (int64_t j = i; j < i + LOOK_EVERY; j++) {
        UNROLLED
        for (int t = 0; t < TURNS; t++) {
          take_place(turns.directories[t], &turns.bins[t][j]);
          prefetch_line((const void *)(out + turns.bins[t][j] * size));
        }
      }
    }
    for (int t = 0; t < TURNS; t++) {
      for (int64_t i = common; i < turns.batches[t].count; i++)
        take_place(turns.directories[t], &turns.bins[t][i]);
      place_payloads(&sort->job->out, sort->list, &turns.batches[t], turns.bins[t]);
    }
  }
}

bool bin_nearly_sorted(backend *host, const bin_job *job, const entry_list *list) {
  int64_t count = list->count;
  if (count < PAGED_ENTRIES || count > UINT32_MAX || span_of(list) > min64(count, INT32_MAX) ||
      !looks_sorted(list))
    return false;
  int threads = (int)min64(threads_for(host, count, ENTRY_TRAFFIC), count / PAGED_ENTRIES);
  int64_t stripes = (int64_t)threads * TURNS, pages = ceil_div(span_of(list), PAGE_BINS);
  if (stripes * pages > count) return false; // the directories would outgrow the keys
  paged_sort sort = {job, list,
                     split_work(count, round_up(ceil_div(count, stripes), LINE_BYTES), 1),
                     .page_count = pages};
  sort.pool_pages =
      min64(pages + 1, sort.stripes.chunk_items * COUNTS_PER_KEY / PAGE_BINS + SPARE_PAGES);
  sort.pools = reserve(host, SCRATCH,
                       stripes * (sort.pool_pages * (int64_t)sizeof(page) + pages * 8) +
                           (threads + 1) * pages * 4 + VECTOR_BYTES);
  if (!sort.pools) return false;
  sort.directories = (page **)(sort.pools + stripes * sort.pool_pages);
  sort.totals = (uint32_t *)(sort.directories + stripes * pages);
  sort.page_starts = sort.totals + threads * pages;

  split groups = split_work(stripes, TURNS, threads);
  visit_chunks(&groups, count_stripes, &sort);
  if (sort.has_failed) return false;
  find_page_starts(&sort, threads);
  split page_shares = split_evenly(pages, BUCKET_ENTRIES / PAGE_BINS, 1, threads);
  visit_chunks(&page_shares, find_places, &sort);
  visit_chunks(&groups, place_stripes, &sort);
  return true;
}

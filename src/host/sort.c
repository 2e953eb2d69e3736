// Sort. Radix passes deal the entries by their leading digit until a pile fits the cache,
// where it is sorted and written out: for most inputs, one trip through memory.
#include "host/sort.h"
#include "host/fetch.h"
#include "host/leaf.h"
#include "host/radix.h"
#include "host/writer.h"

// Outputs that are not wanted have no room.
typedef struct {
  sluice_array keys, loads;
  sluice_array values, gathered; // if the loads are positions: gathered[j] = values[loads[j]]
  int64_t wanted;                // how many of the first entries matter
} sort_outputs;

// ---- Writing sorted entries, which go to the outputs from `place` on ----

static void write_words(const sluice_array *to, int64_t place, const pile *sorted, int word) {
  if (place >= to->count) return;
  int size = sorted->source->word_size, to_size = (int)to->item_size;
  writer out;
  open_writer(&out, to, place, sorted->count, mode_for(to, to->count));
  for (int64_t done = 0; done < sorted->count; done += BATCH) {
    pile batch = part_of(*sorted, done, BATCH);
    block words;
    unpack_words(&batch, word, to_size == size ? cursor_of(&out) : words.bytes);
    if (to_size < size) narrow_integers(cursor_of(&out), to_size, words.bytes, size, batch.count);
    if (to_size > size) widen_numbers(cursor_of(&out), 8, words.bytes, SLUICE_U32, batch.count);
    advance_by(&out, batch.count * to_size);
  }
  close_writer(&out);
}

static void write_gathered(const sort_outputs *to, int64_t place, const pile *sorted) {
  if (place >= to->gathered.count) return;
  const entry_source *source = sorted->source;
  int64_t size = to->values.item_size, most = max64(1, BLOCK_BYTES / max64(8, size));
  writer out;
  open_writer(&out, &to->gathered, place, sorted->count,
              mode_for(&to->gathered, to->gathered.count));
  for (int64_t done = 0; done < sorted->count && room_of(&out) > 0; done += most) {
    pile batch = part_of(*sorted, done, most);
    block_pair spare;
    item_list list = {read_loads(&batch, &spare), source->word_size, -source->loads.base,
                      batch.count};
    if (size > BLOCK_BYTES) {
      int64_t position = (int64_t)load_bits(list.numbers, list.size) + list.shift;
      write_record(&out, item_address(&to->values, position), size);
    } else {
      fetch_items(cursor_of(&out), &to->values, &list, anywhere_in(&to->values));
      advance_by(&out, batch.count * size);
    }
  }
  close_writer(&out);
}

static void write_sorted(const sort_outputs *to, int64_t place, const pile *sorted) {
  write_words(&to->keys, place, sorted, 0);
  write_words(&to->loads, place, sorted, 1);
  write_gathered(to, place, sorted);
}

// ---- Sorting ----

typedef struct {
  const sort_outputs *to;
  const pile *p;
  const crew *team;
} tied_pile;

static void write_tied_chunk(void *context, chunk part) {
  const tied_pile *tied = context;
  pile own = in_a_buffer(part_of(*tied->p, part.first, part.count), tied->team);
  write_sorted(tied->to, own.first, &own);
}

typedef struct {
  const pile *p;
  const crew *team;
} survey_work;

static rank_survey *survey_slot(const crew *team, int64_t stripe) {
  return (rank_survey *)(team->desks + stripe / STRIPES_PER_THREAD * team->desk_bytes) +
         stripe % STRIPES_PER_THREAD;
}

static void survey_stripe(void *context, chunk stripe) {
  const survey_work *work = context;
  pile own = part_of(*work->p, stripe.first, stripe.count);
  *survey_slot(work->team, stripe.index) = survey_ranks(&own);
}

static rank_survey survey_together(const pile *p, const crew *team) {
  if (team->threads == 1) return survey_ranks(p);
  split stripes = split_into_stripes(p->count, team->threads);
  visit_chunks(&stripes, survey_stripe, &(survey_work){p, team});
  rank_survey ranks = no_ranks();
  for (int64_t stripe = 0; stripe < stripes.chunk_count; stripe++)
    ranks = merge_surveys(ranks, *survey_slot(team, stripe));
  return ranks;
}

static pile_visitor sort_pile;

static void deal_by_leading_digit(sort_outputs *to, const pile *p, uint64_t least,
                                  uint64_t greatest, const crew *team) {
  int bits = bit_length((uint64_t)(p->count - 1) / BUCKET_ENTRIES);
  if (!p->buffer && p->source->order.map.flip) bits += CROWDED_BITS;
  deal_pile(p, leading_digit(least, greatest, (int)min64(MOST_DIGIT_BITS, bits)), team, sort_pile,
            to);
}

static void sort_surveyed(sort_outputs *to, const pile *p, rank_survey ranks, const crew *team) {
  if (p->count <= LEAF_ENTRIES) {
    pile sorted = sort_leaf(p, ranks, team);
    write_sorted(to, p->first, &sorted);
  } else if (ranks.least == ranks.greatest) {
    split parts = split_work(p->count, BUCKET_ENTRIES, team->threads);
    visit_chunks(&parts, write_tied_chunk, &(tied_pile){to, p, team});
  } else {
    deal_by_leading_digit(to, p, ranks.least, ranks.greatest, team);
  }
}

// Keys that fill the pile's range at the very start need no survey before they are dealt.
static void sort_pile(void *context, const pile *p, const crew *team) {
  sort_outputs *to = context;
  if (p->count == 0 || p->first >= to->wanted) return;
  if (p->count > LEAF_ENTRIES) {
    pile start = part_of(*p, 0, BATCH);
    rank_survey ranks = survey_ranks(&start);
    if (ranks.greatest - ranks.least > (p->highest - p->lowest) / 4 * 3 + 3) {
      deal_by_leading_digit(to, p, p->lowest, p->highest, team);
      return;
    }
  }
  sort_surveyed(to, p, survey_together(p, team), team);
}

static crew_needs needs_of(const backend *host, int64_t count, int entry_size) {
  bool deals = count > LEAF_ENTRIES;
  return (crew_needs){.threads = deals ? threads_for(host, count, SORT_TRAFFIC) : 1,
                      .desk_bytes = leaf_bytes(min64(count, LEAF_ENTRIES), entry_size),
                      .buffer_bytes = count * entry_size,
                      .deals = deals};
}

// ---- The call ----

static bool fit_words(const sluice_array *values) {
  int64_t size = values->item_size;
  return size <= 8 && (size & (size - 1)) == 0;
}

// Values travel as the loads if they can and nothing else has to. Else their positions do.
static bool carries_values(const sort_job *job) {
  const sluice_array *values = &job->values, *sorted = &job->sorted_values;
  if (!is_wanted(sorted) || is_wanted(&job->permutation) || !fit_words(values)) return false;
  uintptr_t addresses = (uintptr_t)values->data | (uintptr_t)values->pitch |
                        (uintptr_t)sorted->data | (uintptr_t)sorted->pitch;
  return addresses % (uintptr_t)values->item_size == 0;
}

// Words hold the values or their positions, whichever turn out to be the loads.
static entry_source source_of(const sort_job *job) {
  bool has_values = is_wanted(&job->sorted_values), has_positions = is_wanted(&job->permutation);
  int64_t widest = max64(4, job->keys.item_size);
  if (has_values || has_positions) widest = max64(widest, position_size(job->keys.count));
  if (has_values && !has_positions && job->values.item_size == 8) widest = 8;
  return (entry_source){.keys = as_integers(job->keys),
                        .order = job->order,
                        .rank_mask = all_bits(job->keys.item_size),
                        .loads.base = job->permutation.base,
                        .word_size = (int)widest,
                        .entry_size = (int)widest * (1 + (has_values || has_positions))};
}

int64_t sort_bytes(const backend *host, const sort_job *job) {
  crew_needs needs = needs_of(host, job->keys.count, source_of(job).entry_size);
  return crew_bytes(&needs);
}

void sort_within(const backend *host, const sort_job *job, void *memory) {
  entry_source source = source_of(job);
  sort_outputs to = {.keys = job->sorted_keys, .loads = job->permutation};
  if (carries_values(job)) {
    source.loads = as_integers(job->values);
    to.loads = job->sorted_values;
  } else {
    to.values = job->values;
    to.gathered = job->sorted_values;
  }
  to.wanted = max64(to.keys.count, max64(to.loads.count, to.gathered.count));
  crew_needs needs = needs_of(host, job->keys.count, source.entry_size);
  crew team = seat_crew(&needs, memory);
  pile all = {.source = &source, .count = job->keys.count, .highest = source.rank_mask};
  sort_pile(&to, &all, &team);
}

// Narrow keys alone are counted, and each value is then repeated so many times.
static sluice_status sort_by_counting(backend *host, const sort_job *job, int64_t values) {
  int64_t size = job->keys.item_size, unused;
  int64_t *counts = reserve_outer_scratch(host, values * (16 + size));
  if (!counts) return SLUICE_NO_MEMORY;
  memset(counts, 0, (size_t)values * 8);
  scatter_add_job count = {.indices = job->keys, .bins = {counts, values, 8, .type = SLUICE_I64}};
  count.indices.type = size == 1 ? SLUICE_U8 : SLUICE_U16;
  count.indices.base = 0;
  TRY(host_scatter_add(host, &count, &unused));

  int64_t *counts_by_rank = counts + values;
  char *keys_by_rank = (char *)(counts_by_rank + values);
  for (int64_t key = 0; key < values; key++) {
    int64_t rank = (int64_t)key_of(job->order.map, (uint64_t)key, (int)size);
    counts_by_rank[rank] = counts[key];
    store_bits(keys_by_rank + rank * size, size, (uint64_t)key);
  }
  repeat_job repeat = {.in = {keys_by_rank, values, size, .type = job->keys.type},
                       .counts = {counts_by_rank, values, 8, .type = SLUICE_I64},
                       .values = job->sorted_keys};
  return host_repeat(host, &repeat, &unused);
}

sluice_status host_sort(backend *host, const sort_job *job) {
  int64_t values = job->keys.item_size == 1 ? 1 << 8 : 1 << 16;
  if (job->keys.item_size <= 2 && job->keys.count >= 2 * max64(values, BATCH) &&
      !is_wanted(&job->sorted_values) && !is_wanted(&job->permutation))
    return sort_by_counting(host, job, values);
  void *memory = reserve_scratch(host, sort_bytes(host, job));
  if (!memory) return SLUICE_NO_MEMORY;
  sort_within(host, job, memory);
  return SLUICE_OK;
}

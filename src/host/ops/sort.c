// Sort. A pass splits the entries into leaves that fit the cache, where each is sorted and written
// out: for most inputs, one trip through memory. A list is read whole before any of it is written,
// so outputs may be in place.
#include "host/ops/sort.h"
#include "host/blocks/distribute.h"
#include "host/blocks/fetch.h"
#include "host/blocks/radix.h"
#include "host/blocks/segmentation.h"
#include "host/blocks/writer.h"

// ---- Writing sorted entries, which go to the outputs from `place` on ----

static write_mode mode_of(const sort_outputs *to, const sluice_array *array) {
  return to->is_piecemeal ? WRITE_DIRECTLY : mode_for(array, array->count);
}

static void write_words(const sluice_array *to, int64_t place, const entry_list *sorted, int word,
                        write_mode mode) {
  if (place >= to->count) return;
  int size = sorted->source->word_size, to_size = (int)to->item_size;
  writer out;
  open_writer(&out, to, place, sorted->count, mode);
  bool are_entries = to_size == sorted->source->entry_size && to_size == size;
  if (are_entries)
    write_items(&out, &(sluice_array){entries_of(sorted), .item_size = size}, 0, sorted->count);
  for (int64_t done = 0; !are_entries && done < sorted->count; done += BATCH) {
    entry_list batch = part_of(*sorted, done, BATCH);
    block words;
    unpack_words(&batch, word, to_size == size ? cursor_of(&out) : words.bytes);
    if (to_size < size) narrow_integers(cursor_of(&out), to_size, words.bytes, size, batch.count);
    if (to_size > size) widen_numbers(cursor_of(&out), 8, words.bytes, SLUICE_U32, batch.count);
    advance_by(&out, batch.count * to_size);
  }
  close_writer(&out);
}

static void write_gathered(const sort_outputs *to, int64_t place, const entry_list *sorted) {
  if (place >= to->gathered.count) return;
  const entry_source *source = sorted->source;
  writer out;
  open_writer(&out, &to->gathered, place, sorted->count, mode_of(to, &to->gathered));
  for (int64_t done = 0; done < sorted->count && room_of(&out) > 0; done += BATCH) {
    entry_list batch = part_of(*sorted, done, BATCH);
    block_pair spare;
    item_list list = {read_payloads(&batch, &spare), source->word_size, -source->payloads.base,
                      batch.count};
    write_listed(&out, &to->values, &list, anywhere_in(&to->values));
  }
  close_writer(&out);
}

void write_sorted(const sort_outputs *to, int64_t place, const entry_list *sorted) {
  place += to->first;
  write_words(&to->keys, place, sorted, 0, mode_of(to, &to->keys));
  write_words(&to->payloads, place, sorted, 1, mode_of(to, &to->payloads));
  write_gathered(to, place, sorted);
}

// ---- Sorting ----

typedef struct {
  sort_outputs *to;
  const entry_list *list;
  const workspace *space;
} sort_work;

static void write_tied_chunk(void *context, chunk part) {
  const sort_work *work = context;
  entry_list own = in_a_buffer(part_of(*work->list, part.first, part.count), work->space);
  write_sorted(work->to, own.first, &own);
}

static void survey_share(void *context, chunk share) {
  const sort_work *work = context;
  entry_list own = part_of(*work->list, share.first, share.count);
  *(key_survey *)local_memory_of(work->space, share.index) = survey_keys(&own);
}

static key_survey survey_together(sort_work *work) {
  int threads = work->space->threads;
  split shares = split_work(work->list->count, ceil_div(work->list->count, threads), threads);
  visit_chunks(&shares, survey_share, work);
  key_survey keys = no_keys();
  for (int64_t i = 0; i < shares.chunk_count; i++)
    keys = merge_surveys(keys, *(key_survey *)local_memory_of(work->space, i));
  return keys;
}

// Narrows the list's range to its keys, and writes it out if they are all equal.
static bool is_settled_by_survey(sort_work work, entry_list *list) {
  key_survey keys = survey_together(&work);
  list->lowest = keys.least, list->highest = keys.greatest;
  if (keys.least < keys.greatest) return false;
  split parts = split_evenly(list->count, BUCKET_ENTRIES, LINE_BYTES, work.space->threads);
  visit_chunks(&parts, write_tied_chunk, &work);
  return true;
}

// Apart, since a spline is too large for every frame of the recursion.
static __attribute__((noinline)) void sort_by_spline(sort_work work) {
  entry_list list = *work.list;
  spline map;
  int bits = bucket_bits_for(list.count, work.space->threads);
  if (fit_spline(&map, &list, bits, work.space->local_memory) || !is_settled_by_survey(work, &list))
    distribute(&list, &map, work.space, sort_list, work.to);
}

void sort_list(void *to, const entry_list *list, const workspace *space) {
  sort_work work = {to, list, space};
  entry_list own = *list;
  if (list->count == 0 || list->first >= work.to->wanted) return;
  if (list->count <= LEAF_ENTRIES && is_for_one_thread(list, space->threads)) {
    own = sort_leaf(list, space);
    write_sorted(to, list->first, &own);
  } else if (space->depth < SAMPLED_PASSES && list->lowest < list->highest) {
    sort_by_spline(work);
  } else if (!is_settled_by_survey(work, &own)) {
    // Keys that keep misleading samples lose a whole digit in each pass.
    radix_pass(&own, digit_for_buckets(&own, own.count / BATCH, space), space, sort_list, to);
  }
}

static workspace_needs needs_of(const backend *host, int64_t count, int entry_size) {
  int threads = threads_for(host, count, ENTRY_TRAFFIC);
  if (threads < RADIX_PASS_THREADS && count <= LEAF_ENTRIES) threads = 1;
  return (workspace_needs){threads, local_sort_bytes(count, entry_size, threads),
                           count * entry_size, .makes_passes = threads > 1 || count > LEAF_ENTRIES};
}

// ---- The call ----

// Words hold the values or their positions, whichever turn out to be the payloads.
static entry_source source_of(const sort_job *job) {
  bool has_values = is_wanted(&job->sorted_values), has_positions = is_wanted(&job->permutation);
  int64_t widest = max64(4, job->keys.item_size);
  if (has_values || has_positions) widest = max64(widest, position_size(job->keys.count));
  if (has_values && !has_positions && job->values.item_size == 8) widest = 8;
  return (entry_source){.keys = as_integers(job->keys),
                        .order = job->order,
                        .key_mask = all_bits(job->keys.item_size),
                        .payloads.base = job->permutation.base,
                        .word_size = (int)widest,
                        .entry_size = (int)widest * (1 + (has_values || has_positions))};
}

int64_t sort_bytes(const backend *host, const sort_job *job) {
  workspace_needs needs = needs_of(host, job->keys.count, source_of(job).entry_size);
  return workspace_bytes(&needs);
}

// Also gives the source the payloads that the outputs need.
static sort_outputs outputs_of(const sort_job *job, entry_source *source) {
  sort_outputs to = {.keys = job->sorted_keys, .payloads = job->permutation};
  if (carries_values(job)) {
    source->payloads = as_integers(job->values);
    to.payloads = job->sorted_values;
  } else {
    to.values = job->values;
    to.gathered = job->sorted_values;
  }
  to.wanted = max64(to.keys.count, max64(to.payloads.count, to.gathered.count));
  return to;
}

void sort_within(const backend *host, const sort_job *job, void *memory) {
  entry_source source = source_of(job);
  sort_outputs to = outputs_of(job, &source);
  workspace_needs needs = needs_of(host, job->keys.count, source.entry_size);
  workspace space = lay_out_workspace(&needs, memory);
  entry_list all = {.source = &source, .count = job->keys.count, .highest = source.key_mask};
  sort_list(&to, &all, &space);
}

typedef struct {
  entry_source source;
  sort_outputs to;
} segment_work;

static void sort_batch(const void *context, segment_batch batch, const workspace *space) {
  if (items_in(batch) == 0) return;
  segment_work own = *(const segment_work *)context;
  own.source.skipped = own.to.first = batch.bounds[0];
  own.to.is_piecemeal = items_in(batch) <= LEAF_ENTRIES;
  entry_list list = {&own.source, .count = items_in(batch), .highest = own.source.key_mask};
  if (batch.count == 1 && list.count > SHORT_SEGMENT) {
    sort_list(&own.to, &list, space);
    return;
  }
  entry_list sorted = sort_short_segments(&list, batch.bounds, batch.count, space);
  write_sorted(&own.to, 0, &sorted);
}

static sluice_status sort_segments(backend *host, const sort_job *job) {
  segment_work work = {.source = source_of(job)};
  work.to = outputs_of(job, &work.source);
  segment_tour tour = {&job->segments,
                       job->keys.count,
                       work.source.entry_size,
                       .item_traffic = ENTRY_TRAFFIC,
                       .segment_steps = 1,
                       .most_short = SHORT_SEGMENT,
                       .least_shared = SHARED_SORT_ENTRIES,
                       .leeway = 1,
                       .visit = sort_batch,
                       .work = &work};
  return visit_segments(host, &tour);
}

sluice_status PER_SET(host_sort)(backend *host, const sort_job *job, result *r) {
  (void)r;
  if (job->segments.count) return sort_segments(host, job);
  if (sort_by_counting(host, job)) return SLUICE_OK;
  void *memory = reserve(host, SCRATCH, sort_bytes(host, job));
  if (!memory) return SLUICE_NO_MEMORY;
  sort_within(host, job, memory);
  return SLUICE_OK;
}

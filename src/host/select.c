// Select and compact: test a chunk into a mask, learn how many items the chunks before it keep,
// and then pack the chunk's values and indices by the mask.
#include "host/select.h"
#include "host/ops.h"
#include "host/pack.h"
#include "host/team.h"

typedef struct {
  const backend *host;
  const selection *job;
  // In place, a later chunk may overwrite this one as soon as it has been counted.
  bool saves_items;
} select_work;

// The words of a chunk's summary. The last index is -1 if nothing is kept or no gaps are wanted.
enum { KEPT_COUNT, LAST_KEPT };

typedef struct {
  int64_t kept;
  uint64_t mask[CHUNK_BYTES / WORD_ITEMS];
  alignas(LINE_BYTES) char saved_items[];
} select_notes;

static int64_t last_set_bit(const uint64_t *words, int64_t count) {
  int64_t at = (count - 1) / WORD_ITEMS;
  while (!words[at]) at--;
  return at * WORD_ITEMS + 63 - __builtin_clzll(words[at]);
}

static summary test_into(uint64_t *mask, const selection *job, chunk part) {
  int64_t kept = job->fill(mask, job->rule, part.first, part.count);
  int64_t last = kept && is_wanted(&job->gaps) ? part.first + last_set_bit(mask, part.count) : -1;
  return (summary){{[KEPT_COUNT] = (uint64_t)kept, [LAST_KEPT] = (uint64_t)last}};
}

static summary test_chunk(void *context, chunk part, void *own_notes) {
  const select_work *work = context;
  const selection *job = work->job;
  select_notes *notes = own_notes;
  if (!notes) {
    uint64_t mask[CHUNK_BYTES / WORD_ITEMS];
    return test_into(mask, job, part);
  }
  summary tested = test_into(notes->mask, job, part);
  notes->kept = (int64_t)tested.words[KEPT_COUNT];
  if (work->saves_items) {
    int64_t size = job->items.item_size;
    gather_bytes(notes->saved_items, &job->items, part.first * size, part.count * size);
  }
  return tested;
}

// In place, the lines to be written are still in cache, unless the output has fallen far behind.
static write_mode mode_for_values(const selection *job, int64_t dropped) {
  if (!job->in_place) return mode_for(&job->values, job->items.count);
  return mode_for(&job->values, dropped) == WRITE_STREAMING ? WRITE_STREAMING : WRITE_EXACTLY;
}

// `position` items are kept before the chunk, the last of them at index `previous`.
static void pack_chunk(const select_work *work, chunk part, select_notes *notes, int64_t position,
                       int64_t previous, chunk next) {
  const selection *job = work->job;
  writer out;
  if (is_wanted(&job->values)) {
    open_writer(&out, &job->values, position, notes->kept,
                mode_for_values(job, part.first - position));
    read_ahead(&out, &job->items, next.first, next.count);
    if (work->saves_items) {
      sluice_array saved = {.data = notes->saved_items, .item_size = job->items.item_size};
      pack_values(&out, notes->mask, &saved, 0, part.count);
    } else {
      pack_values(&out, notes->mask, &job->items, part.first, part.count);
    }
    close_writer(&out);
  }
  if (is_wanted(&job->indices)) {
    open_writer(&out, &job->indices, position, notes->kept,
                mode_for(&job->indices, job->tested->count));
    read_ahead(&out, job->tested, next.first, next.count);
    pack_indices(&out, notes->mask, part.first + job->indices.base, part.count);
    close_writer(&out);
  }
  if (is_wanted(&job->gaps)) {
    int64_t skipped = part.first == 0; // no gap ends at the first item
    notes->mask[0] &= ~(uint64_t)skipped;
    open_writer(&out, &job->gaps, position + skipped - 1, notes->kept - skipped,
                mode_for(&job->gaps, job->items.count));
    read_ahead(&out, job->tested, next.first, next.count);
    pack_gaps(&out, notes->mask, part.first, part.count, previous);
    close_writer(&out);
  }
}

static int64_t last_kept_before(const select_work *work, int64_t chunk_index) {
  int64_t last = -1;
  while (last < 0 && chunk_index > 0)
    last = (int64_t)relayed_summary(work->host, --chunk_index).words[LAST_KEPT];
  return max64(last, 0);
}

static void finish_chunk(void *context, chunk part, uint64_t kept_before, void *own_notes,
                         chunk next) {
  const select_work *work = context;
  select_notes *notes = own_notes;
  if (!notes->kept) return;
  int64_t previous = is_wanted(&work->job->gaps) ? last_kept_before(work, part.index) : 0;
  pack_chunk(work, part, notes, (int64_t)kept_before, previous, next);
}

static selected select_alone(const selection *job, const split *parts) {
  select_work work = {.job = job};
  select_notes notes;
  selected kept = {0};
  for (int64_t index = 0; index < parts->chunk_count; index++) {
    chunk part = chunk_at(parts, index);
    summary tested = test_chunk(&work, part, &notes);
    if (!notes.kept) continue;
    pack_chunk(&work, part, &notes, kept.count, kept.last, chunk_at(parts, index + 1));
    kept = (selected){kept.count + notes.kept, (int64_t)tested.words[LAST_KEPT]};
  }
  return kept;
}

// If the outputs have room for few items, little is read twice. Longer chunks then save handovers.
static int64_t chunk_items_for(const selection *job, int64_t size, int threads) {
  int64_t count = job->tested->count, longer = items_per_chunk(ceil_div(size, SPARSE_CHUNK_FACTOR));
  int64_t room = max64(job->values.count, max64(job->indices.count, job->gaps.count));
  bool pays = !job->in_place && room < count / SPARSE_ITEMS &&
              count / longer >= (int64_t)threads * SPARSE_CHUNKS_PER_THREAD;
  return pays ? longer : items_per_chunk(size);
}

selected select_by_rule(backend *host, const selection *job) {
  int64_t count = job->tested->count;
  int64_t value_size = is_wanted(&job->values) ? job->items.item_size : 0;
  int64_t size = max64(job->tested->item_size, value_size);
  int threads =
      threads_for(host, count, size + value_size + job->indices.item_size + job->gaps.item_size);
  if (job->in_place && size > CHUNK_BYTES) threads = 1; // too large to save
  split parts = split_work(count, chunk_items_for(job, size, threads), threads);
  select_work work = {host, job, .saves_items = job->in_place};
  relay_plan plan = {
      .summarize = test_chunk,
      .extend = add_first_word,
      .finish = finish_chunk,
      .notes_bytes = (int64_t)sizeof(select_notes) + (work.saves_items ? CHUNK_BYTES : 0),
      .in_place = job->in_place,
  };
  uint64_t total = 0;
  if (parts.threads == 1 || relay_chunks(host, &parts, &plan, &work, &total) != SLUICE_OK)
    return select_alone(job, &parts);
  bool has_gaps = total && is_wanted(&job->gaps);
  return (selected){(int64_t)total, has_gaps ? last_kept_before(&work, parts.chunk_count) : 0};
}

static int64_t fill_by_test(uint64_t *words, const void *rule, int64_t first, int64_t count) {
  const select_job *job = rule;
  return fill_mask(words, &job->tested, &job->test, first, count);
}

sluice_status host_select(backend *host, const select_job *job, int64_t *kept) {
  selection by_test = {fill_by_test,
                       job,
                       &job->tested,
                       job->items,
                       job->values,
                       job->indices,
                       .in_place = job->in_place};
  *kept = select_by_rule(host, &by_test).count;
  return SLUICE_OK;
}

// The global sort: a sample sort whose cuts are exact. A sample of the first key makes many more
// buckets than there are ranks, and only those that a cut falls in are sorted before they are sent.
// Equal rows stay in their order throughout, so a stable sort of what arrives finishes the job.
#include "core/keys.h"
#include "global/shuffle.h"
#include "global/splitters.h"

#include <inttypes.h>

// The buckets that are cut then hold about a sixteenth of the rows.
enum { PIVOTS_PER_RANK = 32, LEAST_PIVOTS = 255 };

// A lone thread sorts about so many of the rows that arrive at a time, which stay in its cache.
enum { BATCH_ROWS = 8192 };

// A rank's rows of a bucket that is cut: where the order has them, and where the sorted keys do.
typedef struct {
  int64_t in_order, in_keys, count;
} cut_bucket;

typedef struct {
  shuffle *s;
  int keys;
  const sluice_direction *directions;
  int64_t first_item, pivot_count;

  // On the host.
  int64_t *sample;                 // a word for each pivot
  int64_t *starts, *global_starts; // of each bucket, and the end
  int64_t *words;                  // for the splitters
  splitter *splitters;             // for each rank, of its first row
  cut_bucket *cut_buckets;
  int64_t cut_bucket_count, cut_rows;

  // On the back end.
  sluice_array pivots, offsets;
  sluice_array buckets;     // of each row, and later the rows of the buckets that are cut
  sluice_array permutation; // of those, and later of the rows that have arrived
} sorting;

static key_ranking order_of(const sorting *t, int key) {
  return make_key_order(input_of(t->s, key).type,
                        t->directions ? t->directions[key] : SLUICE_ASCENDING);
}

// ---- Planning ----

static void lay_out_tables(void *work, arena *from) {
  sorting *t = work;
  int64_t ranks = t->s->co->group.size;
  t->pivot_count = ranks == 1 ? 0 : max64(PIVOTS_PER_RANK * ranks, LEAST_PIVOTS);
  t->sample = TAKE(from, int64_t, t->pivot_count + 1);
  t->starts = TAKE(from, int64_t, t->pivot_count + 2);
  t->global_starts = TAKE(from, int64_t, t->pivot_count + 3);
  t->words = TAKE(from, int64_t, SPLITTER_WORDS *ranks + 1);
  t->splitters = TAKE(from, splitter, ranks);
  t->cut_buckets = TAKE(from, cut_bucket, ranks);
}

static sluice_status plan(sorting *t, int64_t wanted, terms *common) {
  shuffle *s = t->s;
  for (int key = 0; key < t->keys && key < s->columns; key++) {
    s->operands[key].kind = NUMBERS;
    s->operands[key].use |= FIELD;
  }
  TRY(plan_shuffle(s, lay_out_tables, t));
  if (t->keys < 1 || t->keys > s->columns)
    return REFUSE(&s->c, "`keys` is %d; pass from 1 to the number of columns", t->keys);
  if (wanted < SLUICE_EVEN_SHARE)
    return REFUSE(&s->c, "`wanted` is %" PRId64 "; pass 0 or more, or -1 for an even share",
                  wanted);
  column_set descending = 0;
  for (int key = 0; t->directions && key < t->keys; key++) {
    TRY(check_choice(&s->c, "direction", t->directions[key], SLUICE_DESCENDING));
    descending |= (column_set)t->directions[key] << key;
  }
  *common = (terms){.common = {hash_of_columns(s), t->keys, (int64_t)descending, wanted < 0}};
  return SLUICE_OK;
}

// Finds this rank's share, and leaves in each splitter how many rows come before it.
static sluice_status divide(sorting *t, int64_t wanted) {
  shuffle *s = t->s;
  int ranks = s->co->group.size, self = s->co->group.rank;
  int64_t *items = s->words, *wishes = s->words + ranks, total = 0;
  items[self] = s->co->items, wishes[self] = wanted;
  TRY(combine(s->co, SLUICE_SUM_OF_ALL, s->words, 2 * (int64_t)ranks));
  for (int r = 0; r < ranks; total += items[r++])
    if (r == self) t->first_item = total;
  int128 first = 0;
  for (int r = 0; r < ranks; r++) {
    int128 end = wanted < 0 ? (int128)total * (r + 1) / ranks : first + wishes[r];
    if (r == self) s->share = (sluice_share){(int64_t)(end - first), (int64_t)first, total};
    t->splitters[r].wanted = (int64_t)first;
    first = end;
  }
  t->pivot_count = min64(t->pivot_count, total);
  if (first == total) return SLUICE_OK;
  return REFUSE(&s->c,
                "the ranks have %" PRId64 " items, and want %s; make `wanted` add up to that, or "
                "pass -1 on all for an even share",
                total, first < total ? "fewer" : "more");
}

static void lay_out(void *work, arena *from) {
  sorting *t = work;
  shuffle *s = t->s;
  int64_t items = s->co->items, share = s->share.count, most = max64(items, share);
  take_outputs(s, from);
  t->pivots = take_array(from, input_of(s, 0), t->pivot_count);
  t->offsets = take_array(from, sluice_host(t->starts, 0), t->pivot_count + 2);
  t->buckets = take_array(from, index_type(max64(items, t->pivot_count)), items);
  t->permutation = take_array(from, index_type(most), most);
  s->order = take_array(from, t->buckets, items);
  for (int c = 0; c < s->columns; c++) s->to[c] = take_array(from, input_of(s, c), share);
  s->outbox = take_box(s, from, s->columns, most);
  s->inbox = take_inbox(s, from, share);
}

// ---- Buckets ----

// Any table has one of the sample in each stretch of so many rows, at a place that no period in the
// keys follows.
static int64_t sampled_row(int64_t number, int64_t stretch) {
  uint64_t hash = (uint64_t)number * 0x9E3779B97F4A7C15;
  return number * stretch + (int64_t)((hash >> 16) % (uint64_t)stretch);
}

// Some of the sample's words, as keys.
static sluice_array sample_of(const sorting *t, int64_t first, int64_t count) {
  sluice_array keys = sluice_numbers(t->sample + first, count, input_of(t->s, 0).type, SLUICE_HOST);
  keys = sluice_rows(keys, 1, sizeof *t->sample);
  drop_needless_rows(&keys);
  return keys;
}

// Fills this rank's words of it. The offsets are free to hold their rows.
static sluice_status take_sample(sorting *t) {
  shuffle *s = t->s;
  TRY(fit_outputs(s));
  TRY(reserve_scratch(s, lay_out, t, &(bool){false}));
  upload(&s->c);
  int64_t first = 0, count = 0, stretch = s->share.total / max64(t->pivot_count, 1);
  for (int64_t i = 0; i < t->pivot_count; i++) {
    int64_t row = sampled_row(i, stretch) - t->first_item;
    first += row < 0;
    if (row >= 0 && row < s->co->items) t->starts[count++] = row;
  }
  if (count == 0) return SLUICE_OK;
  gather_job job = {input_of(s, 0), slice(t->offsets, 0, count), .out = slice(t->pivots, 0, count)};
  transfer(s->c.context, sluice_host(t->starts, count), job.indices, 0, count);
  TRY(run_gather(s->c.context, s->c.backend, &job, &(result){0}));
  return fetch_array(s, job.out, sample_of(t, first, count));
}

static sluice_status submit_buckets(backend *b, const void *work, result *r) {
  const sorting *t = work;
  TRY(b->ops->search(
      b, &(search_job){t->pivots, input_of(t->s, 0), order_of(t, 0), SLUICE_LEFT, t->buckets}, r));
  return b->ops->bin(b, &(bin_job){t->buckets, t->offsets, .out = t->s->order}, r);
}

// Lists the rows in order of their buckets.
static sluice_status fill_buckets(sorting *t) {
  shuffle *s = t->s;
  sluice_context *context = s->c.context;
  sluice_array sample = sample_of(t, 0, t->pivot_count);
  if (sample.count > 0)
    TRY(run_sort(context, context->host,
                 &(sort_job){sample, .order = order_of(t, 0), .sorted_keys = sample},
                 &(result){0}));
  if (s->co->items == 0) return SLUICE_OK;
  transfer(context, sample, t->pivots, 0, sample.count);
  TRY(run_job(context, s->c.backend, submit_buckets, t, &(result){0}));
  TRY(fetch_array(s, t->offsets, sluice_host(t->starts, t->offsets.count)));
  memcpy(t->global_starts, t->starts, (size_t)t->offsets.count * sizeof *t->starts);
  return SLUICE_OK;
}

// ---- Cuts ----

// Makes the rows of each splitter's bucket its candidates, unless it falls between two buckets. Its
// cut is then relative to the sorted keys.
static void find_cut_buckets(sorting *t) {
  int64_t bucket = 0, listed = -1;
  for (int r = 0; r < t->s->co->group.size; r++) {
    splitter *p = &t->splitters[r];
    while (bucket <= t->pivot_count && t->global_starts[bucket + 1] <= p->wanted) bucket++;
    p->wanted -= t->global_starts[bucket];
    t->s->cuts[r] = t->starts[bucket];
    if (p->wanted == 0) continue;
    int64_t count = t->starts[bucket + 1] - t->starts[bucket];
    if (bucket != listed && count > 0) {
      t->cut_buckets[t->cut_bucket_count++] = (cut_bucket){t->starts[bucket], t->cut_rows, count};
      t->cut_rows += count, listed = bucket;
    }
    p->first = t->cut_rows - count, p->end = t->cut_rows;
    t->s->cuts[r] -= p->first;
  }
}

// The outbox is free to hold their keys.
static void list_keys(const sorting *t, arena box, sluice_array *keys) {
  for (int key = 0; key < t->keys; key++)
    keys[key] = take_array(&box, input_of(t->s, key), t->cut_rows);
}

static sluice_status submit_cut_keys(backend *b, const void *work, result *r) {
  const sorting *t = work;
  for (const cut_bucket *c = t->cut_buckets; c < t->cut_buckets + t->cut_bucket_count; c++)
    b->ops->copy(b, &t->s->order, c->in_order, &t->buckets, c->in_keys, c->count);
  sluice_array keys[SLUICE_MAX_COLUMNS];
  list_keys(t, t->s->outbox, keys);
  for (int key = 0; key < t->keys; key++)
    b->ops->gather(
        b, &(gather_job){input_of(t->s, key), slice(t->buckets, 0, t->cut_rows), .out = keys[key]},
        r);
  return SLUICE_OK;
}

// The buckets are in order of their keys, so one sort serves them all.
static sluice_status sort_cut_buckets(sorting *t, sorted_keys *keys) {
  shuffle *s = t->s;
  sluice_context *context = s->c.context;
  if (t->cut_rows == 0) return SLUICE_OK;
  TRY(run_job(context, s->c.backend, submit_cut_keys, t, &(result){0}));
  list_keys(t, s->outbox, keys->columns);
  TRY(sluice_sort_columns(context, t->keys, t->keys, keys->columns, t->directions, SLUICE_NONE,
                          keys->columns, t->permutation));
  arena box = s->outbox;
  TRY(fetch_box(s, &box, t->keys, t->cut_rows));
  list_keys(t, box, keys->columns);
  return SLUICE_OK;
}

static sluice_status find_cuts(sorting *t) {
  shuffle *s = t->s;
  int ranks = s->co->group.size, self = s->co->group.rank;
  find_cut_buckets(t);
  sorted_keys keys = {.count = t->keys};
  for (int key = 0; key < t->keys; key++) keys.orders[key] = order_of(t, key);
  TRY(find_splitters(s->co, sort_cut_buckets(t, &keys), &keys, t->splitters, ranks, t->words));
  for (int r = 0; r < ranks; r++) s->cuts[r] += t->splitters[r].first;
  s->cuts[ranks] = s->co->items;
  s->staying = s->cuts[self + 1] - s->cuts[self];
  return SLUICE_OK;
}

// The rows of the buckets that are cut first take their sorted places in the order.
static sluice_status submit_packing(backend *b, const void *work, result *r) {
  const sorting *t = work;
  for (const cut_bucket *c = t->cut_buckets; c < t->cut_buckets + t->cut_bucket_count; c++)
    b->ops->gather(b,
                   &(gather_job){t->buckets, slice(t->permutation, c->in_keys, c->count),
                                 .out = slice(t->s->order, c->in_order, c->count)},
                   r);
  pack_rows(b, t->s, t->starts, t->pivot_count + 1, true, r);
  return SLUICE_OK;
}

// ---- The rows that have arrived ----

// Those of some neighbouring buckets, which can be sorted by themselves.
typedef struct {
  int64_t first, count; // in the share
  int64_t end_bucket;
  sluice_array columns[SLUICE_MAX_COLUMNS];
} batch;

static bool takes_batches(const shuffle *s) {
  for (int c = 0; c < s->columns; c++)
    if (output_of(s, c).width > 1) return false;
  return is_lone_thread(s) && s->share.count > BATCH_ROWS;
}

// What each rank has sent is a run in order of bucket. This leaves the first row and the end of
// each in the shuffle's words.
static void list_runs(const shuffle *s) {
  int64_t *run = s->words, end = 0;
  for (int i = 0, source = 0; i <= s->source_count; i++, run += 2) {
    bool is_own = i == source && end == s->before;
    run[0] = end;
    run[1] = end += is_own ? s->staying : s->sources[source++].count;
  }
}

// Collects the next batch's rows of the first few columns in the outbox, which is free again. False
// if there are none.
static bool next_batch(const sorting *t, int columns, batch *b) {
  const shuffle *s = t->s;
  b->first += b->count;
  b->count = s->share.count - b->first;
  memcpy(b->columns, s->to, (size_t)columns * sizeof *s->to);
  if (b->count == 0 || !takes_batches(s)) return b->count > 0;

  if (b->first == 0) list_runs(s);
  int64_t start = s->share.first + b->first;
  while (b->end_bucket <= t->pivot_count && t->global_starts[b->end_bucket] < start + BATCH_ROWS)
    b->end_bucket++;
  b->count = min64(b->count, t->global_starts[b->end_bucket] - start);
  key_ranking order = order_of(t, 0);
  uint64_t last =
      b->end_bucket > t->pivot_count
          ? UINT64_MAX
          : rank_of(order, (uint64_t)t->sample[b->end_bucket - 1], (int)s->to->item_size);
  arena box = s->outbox;
  for (int c = 0; c < columns; c++) b->columns[c] = take_array(&box, s->to[c], b->count);
  backend *host = s->c.backend;
  for (int64_t *run = s->words, filled = 0; filled < b->count; run += 2) {
    int64_t count = first_above(s->to, order, run[0], run[1], last) - run[0];
    for (int c = 0; c < columns && count > 0; c++)
      host->ops->copy(host, &s->to[c], run[0], &b->columns[c], filled, count);
    run[0] += count, filled += count;
  }
  return true;
}

static sluice_array part_for(const batch *b, sluice_array array) {
  return is_wanted(&array) ? slice(array, b->first, b->count) : array;
}

// A rank must not overwrite its input while another's sort may yet run out of memory. So in place
// this only finds the order.
static sluice_status sort_arrivals(const sorting *t) {
  const shuffle *s = t->s;
  TRY(s->fault);

  bool in_place = s->c.in_place;
  int columns = in_place ? t->keys : s->columns;
  for (batch b = {0}; next_batch(t, columns, &b);) {
    sluice_array out[SLUICE_MAX_COLUMNS];
    for (int c = 0; c < columns; c++)
      out[c] = in_place ? SLUICE_NONE : part_for(&b, output_of(s, c));
    TRY(sluice_sort_columns(s->c.context, t->keys, columns, b.columns, t->directions, SLUICE_NONE,
                            out, in_place ? part_for(&b, t->permutation) : SLUICE_NONE));
  }
  return SLUICE_OK;
}

static sluice_status submit_in_place(backend *back_end, const void *work, result *r) {
  const sorting *t = work;
  const shuffle *s = t->s;
  for (batch b = {0}; s->c.in_place && next_batch(t, s->columns, &b);)
    for (int c = 0; c < s->columns; c++) {
      gather_job job = {b.columns[c], part_for(&b, t->permutation),
                        .out = part_for(&b, output_of(s, c))};
      if (is_wanted(&job.out)) back_end->ops->gather(back_end, &job, r);
    }
  return SLUICE_OK;
}

// ---- The call ----

static sluice_status sort(sorting *t, int64_t wanted) {
  shuffle *s = t->s;
  collective *co = s->co;
  terms common = {0};
  sluice_status own = plan(t, wanted, &common);
  TRY(match_calls(co, own, input_of(s, 0).count, common));
  TRY(divide(t, wanted));
  TRY(combine_or_fail(co, take_sample(t), SLUICE_SUM_OF_ALL, t->sample, t->pivot_count));
  TRY(combine_or_fail(co, fill_buckets(t), SLUICE_SUM_OF_ALL, t->global_starts,
                      t->pivot_count + 2));
  TRY(find_cuts(t));
  TRY(find_routes(s, SLUICE_OK));
  TRY(exchange_rows(s, SLUICE_OK, submit_packing, t));
  TRY(agree(co, sort_arrivals(t), NULL, 0));
  return finish_shuffle(s, run_job(s->c.context, s->c.backend, submit_in_place, t, &(result){0}));
}

sluice_status sluice_global_sort(sluice_context *context, sluice_group group, int keys, int columns,
                                 const sluice_array *in, const sluice_direction *directions,
                                 int64_t wanted, const sluice_array *out, sluice_share *share) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  SHUFFLE s;
  begin_shuffle(&s, &co, columns, in, out, WRITTEN | OPTIONAL);
  sorting t = {&s, keys, .directions = directions};
  return report_share(&s, sort(&t, wanted), share);
}

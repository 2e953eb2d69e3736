// A pass cuts its list into stripes for the threads, counts each stripe's digits, and then moves
// its entries. These wait in a tray for each bucket, so that memory is written in whole lines.
#include "host/blocks/radix.h"

// The start of a thread's local memory, during a pass.
typedef struct {
  alignas(TRAY_BYTES) char trays[MOST_BUCKETS * TRAY_BYTES];
  uint32_t cursors[MOST_BUCKETS]; // in `trays`, at the next place modulo TRAY_BYTES
} tray_rack;

// The end of a thread's local memory, which only passes use.
typedef struct {
  // For each stripe and bucket: first a count, then the stripe's distance into the bucket, and at
  // last the address that the next entries are written to.
  uintptr_t places[STRIPES_PER_THREAD][MOST_BUCKETS];
  // Each nested pass narrows the keys by all but a bit of its digit, unless a sample misled it.
  int64_t bounds[(64 / (MOST_DIGIT_BITS - 1) + 1 + SAMPLED_PASSES) * MOST_BUCKETS + 64];
} pass_layout;

static int64_t local_bytes_for(const workspace_needs *needs) {
  int64_t bytes = needs->local_bytes;
  if (needs->makes_passes) bytes = max64(bytes, sizeof(tray_rack)) + (int64_t)sizeof(pass_layout);
  return round_up(bytes, TRAY_BYTES);
}

int64_t workspace_bytes(const workspace_needs *needs) {
  return TRAY_BYTES + needs->threads * local_bytes_for(needs) +
         (1 + (needs->makes_passes || needs->has_both_buffers)) *
             round_up(needs->buffer_bytes, TRAY_BYTES);
}

workspace lay_out_workspace(const workspace_needs *needs, void *memory) {
  char *local_memory = (char *)memory + -(uintptr_t)memory % TRAY_BYTES;
  char *buffer = local_memory + needs->threads * local_bytes_for(needs);
  return (workspace){needs->threads, local_memory, local_bytes_for(needs),
                     .buffers = {buffer, buffer + round_up(needs->buffer_bytes, TRAY_BYTES)}};
}

static pass_layout *layout_at(const workspace *space, int64_t thread) {
  return (pass_layout *)local_memory_of(space, thread + 1) - 1;
}

int64_t *stacked_bounds(const workspace *space) {
  return layout_at(space, 0)->bounds + space->stacked;
}

typedef struct {
  const entry_list *from;
  digit d;
  const spline *map; // or null, if the digit gives the buckets
  const workspace *space;
  split stripes, buckets;
  char *to;
  int64_t size; // of what is moved for each entry
  bool only_payloads, streams;
  uintptr_t least_place; // nothing is written below this address
  _Atomic bool has_strays;
  int64_t *bounds;
  list_visitor *visit;
  void *work;
} pass_state;

static uintptr_t *places_of(const pass_state *pass, int64_t stripe) {
  return layout_at(pass->space, stripe / STRIPES_PER_THREAD)->places[stripe % STRIPES_PER_THREAD];
}

static bool find_buckets_in(const pass_state *pass, const entry_list *batch, uint32_t *buckets) {
  if (!pass->map) return find_digits(batch, pass->d, buckets);
  find_buckets(pass->map, batch, buckets);
  return true;
}

// Where there is room, entries take turns at several sets of counts, so that equal digits need not
// wait for each other.
static void count_stripe(void *context, chunk stripe) {
  pass_state *pass = context;
  int64_t buckets = pass->buckets.count;
  uintptr_t *counts = places_of(pass, stripe.index), *sets[4];
  int64_t set_count = buckets <= MOST_BUCKETS / 4 ? 4 : buckets <= MOST_BUCKETS / 2 ? 2 : 1;
  for (int set = 0; set < 4; set++) sets[set] = counts + set % set_count * buckets;
  memset(counts, 0, (size_t)(set_count * buckets) * sizeof *counts);

  entry_list own = part_of(*pass->from, stripe.first, stripe.count);
  for (int64_t done = 0; done < own.count; done += BATCH) {
    entry_list batch = part_of(own, done, BATCH);
    alignas(LINE_BYTES) uint32_t digits[BATCH];
    if (!find_buckets_in(pass, &batch, digits)) {
      pass->has_strays = true;
      return;
    }
    lookahead ahead = look_beyond(&batch, false);
    if (is_one_run(digits, batch.count)) {
      counts[digits[0]] += (uintptr_t)batch.count;
      for (int64_t i = 0; i < batch.count; i += LOOK_EVERY) look_ahead(ahead, i);
      continue;
    }
    int64_t i = 0;
    for (; i + LOOK_EVERY <= batch.count; i += LOOK_EVERY) {
      look_ahead(ahead, i);
      UNROLLED
      for (int k = 0; k < LOOK_EVERY; k++) sets[k % 4][digits[i + k]]++;
    }
    for (; i < batch.count; i++) counts[digits[i]]++;
  }
  for (int64_t set = 1; set < set_count; set++)
    for (int64_t bucket = 0; bucket < buckets; bucket++) counts[bucket] += sets[set][bucket];
}

// Goes along each stripe's counts in turn, since they have to come from another thread's cache.
static void find_bounds(const pass_state *pass) {
  int64_t *bounds = pass->bounds, buckets = pass->buckets.count, first = pass->from->first;
  memset(bounds, 0, (size_t)(buckets + 1) * sizeof *bounds);
  for (int64_t stripe = 0; stripe < pass->stripes.chunk_count; stripe++) {
    uintptr_t *places = places_of(pass, stripe);
    for (int64_t bucket = 0; bucket < buckets; bucket++) {
      int64_t count = (int64_t)places[bucket];
      places[bucket] = (uintptr_t)bounds[bucket];
      bounds[bucket] += count;
    }
  }
  for (int64_t bucket = 0; bucket <= buckets; bucket++) {
    int64_t count = bounds[bucket];
    bounds[bucket] = first;
    first += count;
  }
}

// Writes a tray up to byte `end`. Its start is another stripe's or bucket's, the first time.
static void empty_part_of_tray(const pass_state *pass, uintptr_t *place, const char *tray,
                               size_t end) {
  size_t start = *place % TRAY_BYTES;
  if ((intptr_t)(*place - pass->least_place) >= 0)
    memcpy((char *)*place, tray + start, end - start);
  *place += end - start;
}

INLINE void empty_tray(const pass_state *pass, uintptr_t *place, const char *tray) {
  if (*place % TRAY_BYTES || (intptr_t)(*place - pass->least_place) < 0) {
    empty_part_of_tray(pass, place, tray, TRAY_BYTES);
    return;
  }
  char *to = (char *)*place;
  *place += TRAY_BYTES;
  if (pass->streams) {
    UNROLLED
    for (int at = 0; at < TRAY_BYTES; at += VECTOR_BYTES)
      stream_vector(to + at, load_vector(tray + at));
  } else {
    memcpy(to, tray, TRAY_BYTES);
    UNROLLED
    for (size_t at = 0; at < TRAY_BYTES; at += LINE_BYTES)
      prefetch_line((const void *)(*place + at));
  }
}

INLINE void move_entry(const pass_state *pass, tray_rack *rack, uintptr_t *places, uint32_t bucket,
                       const char *entry, uint32_t size) {
  uint32_t cursor = rack->cursors[bucket];
  memcpy(rack->trays + cursor, entry, size);
  cursor += size;
  if (__builtin_expect(cursor % TRAY_BYTES == 0, 0)) {
    cursor -= TRAY_BYTES;
    empty_tray(pass, &places[bucket], rack->trays + cursor);
  }
  rack->cursors[bucket] = cursor;
}

INLINE void move_batch(const pass_state *pass, tray_rack *rack, uintptr_t *places,
                       const entry_list *batch, const uint32_t *digits, const char *entries,
                       uint32_t size) {
  lookahead ahead = look_beyond(batch, true);
  int64_t i = 0, count = batch->count;
  for (; i + LOOK_EVERY <= count; i += LOOK_EVERY) {
    look_ahead(ahead, i);
    UNROLLED
    for (int k = 0; k < LOOK_EVERY; k++)
      move_entry(pass, rack, places, digits[i + k], entries + (i + k) * size, size);
  }
  for (; i < count; i++) move_entry(pass, rack, places, digits[i], entries + i * size, size);
}

static void move_run(const pass_state *pass, tray_rack *rack, uintptr_t *places, uint32_t bucket,
                     const char *entries, int64_t bytes) {
  char *tray = rack->trays + (size_t)bucket * TRAY_BYTES;
  int64_t filled = rack->cursors[bucket] % TRAY_BYTES;
  for (int64_t room; bytes >= (room = TRAY_BYTES - filled);
       entries += room, bytes -= room, filled = 0) {
    memcpy(tray + filled, entries, (size_t)room);
    empty_tray(pass, &places[bucket], tray);
  }
  memcpy(tray + filled, entries, (size_t)bytes);
  rack->cursors[bucket] = bucket * TRAY_BYTES + (uint32_t)(filled + bytes);
}

static const char *read_moved(const pass_state *pass, const entry_list *batch, block_pair *spare) {
  if (pass->only_payloads) {
    const char *payloads = read_payloads(batch, spare);
    if (pass->size == batch->source->word_size) return payloads;
    if (pass->size == 8)
      widen_numbers(spare->original.bytes, 8, payloads, SLUICE_U32, batch->count);
    else
      narrow_integers(spare->original.bytes, (int)pass->size, payloads, batch->source->word_size,
                      batch->count);
    return spare->original.bytes;
  }
  return read_entries(batch, spare);
}

static void move_stripe(void *context, chunk stripe) {
  const pass_state *pass = context;
  tray_rack *rack = (tray_rack *)local_memory_of(pass->space, own_thread(&pass->stripes));
  uintptr_t *places = places_of(pass, stripe.index);
  for (int64_t bucket = 0; bucket < pass->buckets.count; bucket++) {
    places[bucket] = (uintptr_t)pass->to +
                     (uintptr_t)((pass->bounds[bucket] + (int64_t)places[bucket]) * pass->size);
    rack->cursors[bucket] = (uint32_t)bucket * TRAY_BYTES + (uint32_t)(places[bucket] % TRAY_BYTES);
  }

  entry_list own = part_of(*pass->from, stripe.first, stripe.count);
  for (int64_t done = 0; done < own.count; done += BATCH) {
    entry_list batch = part_of(own, done, BATCH);
    alignas(LINE_BYTES) uint32_t digits[BATCH];
    find_buckets_in(pass, &batch, digits);
    block_pair spare;
    const char *entries = read_moved(pass, &batch, &spare);
    if (is_one_run(digits, batch.count))
      move_run(pass, rack, places, digits[0], entries, batch.count * pass->size);
    else if (pass->size == 4)
      move_batch(pass, rack, places, &batch, digits, entries, 4);
    else if (pass->size == 8)
      move_batch(pass, rack, places, &batch, digits, entries, 8);
    else if (pass->size == 16)
      move_batch(pass, rack, places, &batch, digits, entries, 16);
    else if (pass->size == 2)
      move_batch(pass, rack, places, &batch, digits, entries, 2);
    else
      move_batch(pass, rack, places, &batch, digits, entries, 1);
  }

  for (int64_t bucket = 0; bucket < pass->buckets.count; bucket++)
    empty_part_of_tray(pass, &places[bucket], rack->trays + bucket * TRAY_BYTES,
                       rack->cursors[bucket] % TRAY_BYTES);
  if (pass->streams) finish_streaming();
}

static entry_list bucket_at(const pass_state *pass, int64_t index) {
  entry_list bucket = *pass->from;
  bucket.buffer = pass->to;
  bucket.first = pass->bounds[index];
  bucket.count = pass->bounds[index + 1] - bucket.first;
  if (pass->map) return bucket;
  uint64_t lowest = pass->d.least + ((uint64_t)index << pass->d.shift);
  if (index > 0) bucket.lowest = lowest;
  if (index + 1 < pass->buckets.count) bucket.highest = lowest + ((uint64_t)1 << pass->d.shift) - 1;
  return bucket;
}

// Whether one thread would hold up the others. Buckets that stand out tend to have neighbours that
// do too, and those are claimed together.
static bool needs_team(const pass_state *pass, const entry_list *bucket) {
  if (is_for_one_thread(bucket, pass->space->threads)) return false;
  int64_t share = pass->from->count / pass->space->threads;
  if (bucket->count <= LEAF_ENTRIES) return bucket->count > share;
  int64_t mean = pass->from->count / pass->buckets.count;
  return bucket->count > min64(share / 2, max64(2 * mean, share / 16));
}

static void visit_bucket_alone(void *context, chunk part) {
  const pass_state *pass = context;
  entry_list bucket = bucket_at(pass, part.index);
  workspace alone = part_for_thread(pass->space, own_thread(&pass->buckets));
  if (!needs_team(pass, &bucket)) pass->visit(pass->work, &bucket, &alone);
}

static split split_into_stripes(int64_t count, int64_t buckets, int threads) {
  int64_t stripes = min64(threads, max64(1, count / buckets / FEW_PER_BUCKET));
  if (stripes > 1 && count / buckets / stripes >= STRIPES_PER_THREAD * PLENTY_PER_BUCKET)
    stripes *= STRIPES_PER_THREAD;
  return split_work(count, round_up(ceil_div(count, stripes), LINE_BYTES), threads);
}

// Completes a pass that has its list, digit, workspace and destination: finds its buckets' bounds.
static bool plan_pass(pass_state *pass, int64_t stacked) {
  pass->stripes = split_into_stripes(pass->from->count, values_of(pass->d), pass->space->threads);
  pass->buckets = split_work(values_of(pass->d), 1, pass->space->threads);
  pass->streams = pass->from->count * pass->size >= STREAMING_BYTES;
  pass->bounds = layout_at(pass->space, 0)->bounds + stacked;
  visit_chunks(&pass->stripes, count_stripe, pass);
  if (!pass->has_strays) find_bounds(pass);
  return !pass->has_strays;
}

static bool fills_one_bucket(const pass_state *pass) {
  const int64_t *bound = pass->bounds;
  while (bound < pass->bounds + pass->buckets.count && *bound == pass->from->first) bound++;
  return *bound == pass->from->first + pass->from->count;
}

const int64_t *radix_pass_of_payloads(const entry_list *list, const workspace *space,
                                      const sluice_array *to) {
  pass_state pass = {list,
                     whole_key(list),
                     .space = space,
                     .to = to->data,
                     .size = to->item_size,
                     .only_payloads = true,
                     .least_place = (uintptr_t)to->data};
  if (!plan_pass(&pass, space->stacked)) return NULL;
  if (to->count) visit_chunks(&pass.stripes, move_stripe, &pass);
  return pass.bounds;
}

static bool make_pass(const entry_list *list, digit d, const spline *map, const workspace *space,
                      list_visitor *visit, void *work) {
  workspace inner = inside_pass(space, values_of(d));
  pass_state pass = {list,
                     d,
                     map,
                     &inner,
                     .to = other_buffer(space, list),
                     .size = list->source->entry_size,
                     .visit = visit,
                     .work = work};
  if (!plan_pass(&pass, space->stacked)) return false;
  if (fills_one_bucket(&pass))
    pass.to = list->buffer;
  else
    visit_chunks(&pass.stripes, move_stripe, &pass);
  visit_chunks(&pass.buckets, visit_bucket_alone, &pass);
  for (int64_t index = 0; index < pass.buckets.count; index++) {
    entry_list bucket = bucket_at(&pass, index);
    if (needs_team(&pass, &bucket)) visit(work, &bucket, &inner);
  }
  return true;
}

bool radix_pass(const entry_list *list, digit d, const workspace *space, list_visitor *visit,
                void *work) {
  return make_pass(list, d, NULL, space, visit, work);
}

void radix_pass_by_spline(const entry_list *list, const spline *map, const workspace *space,
                          list_visitor *visit, void *work) {
  make_pass(list, (digit){.greatest = (1U << map->bucket_bits) - 1}, map, space, visit, work);
}

entry_list in_a_buffer(entry_list list, const workspace *space) {
  if (list.buffer) return list;
  entry_list packed = list;
  packed.buffer = space->buffers[0];
  for (int64_t done = 0; done < list.count; done += BATCH) {
    entry_list batch = part_of(list, done, BATCH);
    pack_entries(&batch, entries_of(&packed) + done * list.source->entry_size);
  }
  return packed;
}

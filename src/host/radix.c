// A pass counts each stripe's digits, and then moves its entries. These wait in a tray for each
// bucket, so that memory is written in whole lines.
#include "host/radix.h"

// The start of a desk, during a pass. Places are the addresses that buckets are written to.
typedef struct {
  alignas(TRAY_BYTES) char trays[MOST_BUCKETS * TRAY_BYTES];
  uint32_t cursors[MOST_BUCKETS]; // in `trays`, at the next place modulo TRAY_BYTES
} tray_rack;

// The end of a desk, which only passes use.
typedef struct {
  // Counts at first, then distances into buckets.
  uintptr_t places[STRIPES_PER_THREAD][MOST_BUCKETS];
  // Each nested pass narrows the ranks by all but a bit of its digit, unless a sample misled it.
  int64_t bounds[(64 / (MOST_DIGIT_BITS - 1) + 1 + SAMPLED_PASSES) * MOST_BUCKETS + 64];
} ledger;

static int64_t desk_bytes_for(const crew_needs *needs) {
  int64_t bytes = needs->desk_bytes;
  if (needs->deals) bytes = max64(bytes, sizeof(tray_rack)) + (int64_t)sizeof(ledger);
  return round_up(bytes, TRAY_BYTES);
}

int64_t crew_bytes(const crew_needs *needs) {
  return TRAY_BYTES + needs->threads * desk_bytes_for(needs) +
         (1 + needs->deals) * round_up(needs->buffer_bytes, TRAY_BYTES);
}

crew seat_crew(const crew_needs *needs, void *memory) {
  char *desks = (char *)memory + -(uintptr_t)memory % TRAY_BYTES;
  char *buffer = desks + needs->threads * desk_bytes_for(needs);
  return (crew){needs->threads, desks, desk_bytes_for(needs),
                .buffers = {buffer, buffer + round_up(needs->buffer_bytes, TRAY_BYTES)}};
}

static ledger *ledger_at(const crew *team, int64_t desk) {
  return (ledger *)desk_of(team, desk + 1) - 1;
}

typedef struct {
  const pile *from;
  digit d;
  const crew *team;
  split stripes, buckets;
  char *to;
  int64_t size; // of what is moved for each entry
  bool only_loads, streams;
  _Atomic bool has_strays;
  int64_t *bounds;
  pile_visitor *visit;
  void *work;
} pass;

static uintptr_t *places_of(const pass *deal, int64_t stripe) {
  return ledger_at(deal->team, stripe / STRIPES_PER_THREAD)->places[stripe % STRIPES_PER_THREAD];
}

// Where there is room, entries take turns at several sets of counts, so that equal digits need not
// wait for each other.
static void count_stripe(void *context, chunk stripe) {
  pass *deal = context;
  int64_t buckets = deal->buckets.count;
  uintptr_t *counts = places_of(deal, stripe.index), *sets[4];
  int64_t set_count = buckets <= MOST_BUCKETS / 4 ? 4 : buckets <= MOST_BUCKETS / 2 ? 2 : 1;
  for (int set = 0; set < 4; set++) sets[set] = counts + set % set_count * buckets;
  memset(counts, 0, (size_t)(set_count * buckets) * sizeof *counts);

  pile own = part_of(*deal->from, stripe.first, stripe.count);
  for (int64_t done = 0; done < own.count; done += BATCH) {
    pile batch = part_of(own, done, BATCH);
    alignas(LINE_BYTES) uint32_t digits[BATCH];
    if (!find_digits(&batch, deal->d, digits)) {
      deal->has_strays = true;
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
static void find_bounds(const pass *deal) {
  int64_t *bounds = deal->bounds, buckets = deal->buckets.count, first = deal->from->first;
  memset(bounds, 0, (size_t)(buckets + 1) * sizeof *bounds);
  for (int64_t stripe = 0; stripe < deal->stripes.chunk_count; stripe++) {
    uintptr_t *places = places_of(deal, stripe);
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
static void empty_part_of_tray(uintptr_t *place, const char *tray, size_t end) {
  size_t start = *place % TRAY_BYTES;
  memcpy((char *)*place, tray + start, end - start);
  *place += end - start;
}

INLINE void empty_tray(const pass *deal, uintptr_t *place, const char *tray) {
  if (*place % TRAY_BYTES) {
    empty_part_of_tray(place, tray, TRAY_BYTES);
    return;
  }
  char *to = (char *)*place;
  *place += TRAY_BYTES;
  if (deal->streams) {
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

INLINE void move_entry(const pass *deal, tray_rack *rack, uintptr_t *places, uint32_t bucket,
                       const char *entry, uint32_t size) {
  uint32_t cursor = rack->cursors[bucket];
  memcpy(rack->trays + cursor, entry, size);
  cursor += size;
  if (__builtin_expect(cursor % TRAY_BYTES == 0, 0)) {
    cursor -= TRAY_BYTES;
    empty_tray(deal, &places[bucket], rack->trays + cursor);
  }
  rack->cursors[bucket] = cursor;
}

INLINE void move_batch(const pass *deal, tray_rack *rack, uintptr_t *places, const pile *batch,
                       const uint32_t *digits, const char *entries, uint32_t size) {
  lookahead ahead = look_beyond(batch, true);
  int64_t i = 0, count = batch->count;
  for (; i + LOOK_EVERY <= count; i += LOOK_EVERY) {
    look_ahead(ahead, i);
    UNROLLED
    for (int k = 0; k < LOOK_EVERY; k++)
      move_entry(deal, rack, places, digits[i + k], entries + (i + k) * size, size);
  }
  for (; i < count; i++) move_entry(deal, rack, places, digits[i], entries + i * size, size);
}

static void move_run(const pass *deal, tray_rack *rack, uintptr_t *places, uint32_t bucket,
                     const char *entries, int64_t bytes) {
  char *tray = rack->trays + (size_t)bucket * TRAY_BYTES;
  int64_t filled = rack->cursors[bucket] % TRAY_BYTES;
  for (int64_t room; bytes >= (room = TRAY_BYTES - filled);
       entries += room, bytes -= room, filled = 0) {
    memcpy(tray + filled, entries, (size_t)room);
    empty_tray(deal, &places[bucket], tray);
  }
  memcpy(tray + filled, entries, (size_t)bytes);
  rack->cursors[bucket] = bucket * TRAY_BYTES + (uint32_t)(filled + bytes);
}

static const char *read_moved(const pass *deal, const pile *batch, block_pair *spare) {
  if (deal->only_loads) {
    const char *loads = read_loads(batch, spare);
    if (deal->size == batch->source->word_size) return loads;
    if (deal->size == 8)
      widen_numbers(spare->original.bytes, 8, loads, SLUICE_U32, batch->count);
    else
      narrow_integers(spare->original.bytes, 4, loads, 8, batch->count);
    return spare->original.bytes;
  }
  if (batch->buffer) return entries_of(batch);
  pack_entries(batch, (char *)spare);
  return (const char *)spare;
}

static void move_stripe(void *context, chunk stripe) {
  const pass *deal = context;
  tray_rack *rack = (tray_rack *)desk_of(deal->team, own_thread(&deal->stripes));
  uintptr_t *places = places_of(deal, stripe.index);
  for (int64_t bucket = 0; bucket < deal->buckets.count; bucket++) {
    places[bucket] =
        (uintptr_t)(deal->to + (deal->bounds[bucket] + (int64_t)places[bucket]) * deal->size);
    rack->cursors[bucket] = (uint32_t)bucket * TRAY_BYTES + (uint32_t)(places[bucket] % TRAY_BYTES);
  }

  pile own = part_of(*deal->from, stripe.first, stripe.count);
  for (int64_t done = 0; done < own.count; done += BATCH) {
    pile batch = part_of(own, done, BATCH);
    alignas(LINE_BYTES) uint32_t digits[BATCH];
    find_digits(&batch, deal->d, digits);
    block_pair spare;
    const char *entries = read_moved(deal, &batch, &spare);
    if (is_one_run(digits, batch.count))
      move_run(deal, rack, places, digits[0], entries, batch.count * deal->size);
    else if (deal->size == 4)
      move_batch(deal, rack, places, &batch, digits, entries, 4);
    else if (deal->size == 8)
      move_batch(deal, rack, places, &batch, digits, entries, 8);
    else
      move_batch(deal, rack, places, &batch, digits, entries, 16);
  }

  for (int64_t bucket = 0; bucket < deal->buckets.count; bucket++)
    empty_part_of_tray(&places[bucket], rack->trays + bucket * TRAY_BYTES,
                       rack->cursors[bucket] % TRAY_BYTES);
  if (deal->streams) finish_streaming();
}

static pile bucket_at(const pass *deal, int64_t index) {
  pile bucket = *deal->from;
  bucket.buffer = deal->to;
  bucket.first = deal->bounds[index];
  bucket.count = deal->bounds[index + 1] - bucket.first;
  uint64_t lowest = deal->d.least + ((uint64_t)index << deal->d.shift);
  if (index > 0) bucket.lowest = lowest;
  if (index + 1 < deal->buckets.count) bucket.highest = lowest + ((uint64_t)1 << deal->d.shift) - 1;
  return bucket;
}

// Whether one thread would hold up the others. Buckets that stand out tend to have neighbours that
// do too, and those are claimed together.
static bool needs_team(const pass *deal, const pile *bucket) {
  if (is_for_one_thread(bucket, deal->team->threads)) return false;
  int64_t share = deal->from->count / deal->team->threads;
  if (bucket->count <= LEAF_ENTRIES) return bucket->count > share;
  int64_t mean = deal->from->count / deal->buckets.count;
  return bucket->count > min64(share / 2, max64(2 * mean, share / 16));
}

static void visit_bucket_alone(void *context, chunk part) {
  const pass *deal = context;
  pile bucket = bucket_at(deal, part.index);
  crew alone = *deal->team;
  alone.threads = 1;
  alone.desks = desk_of(deal->team, own_thread(&deal->buckets));
  if (!needs_team(deal, &bucket)) deal->visit(deal->work, &bucket, &alone);
}

static split split_into_stripes(int64_t count, int64_t buckets, int threads) {
  int64_t stripes = min64(threads, max64(1, count / buckets / FEW_PER_BUCKET));
  if (stripes > 1 && count / buckets / stripes >= STRIPES_PER_THREAD * PLENTY_PER_BUCKET)
    stripes *= STRIPES_PER_THREAD;
  return split_work(count, round_up(ceil_div(count, stripes), LINE_BYTES), threads);
}

// Completes a pass that has its pile, digit, crew and destination, and finds its buckets' bounds.
static bool plan_pass(pass *deal, int64_t stacked) {
  deal->stripes = split_into_stripes(deal->from->count, values_of(deal->d), deal->team->threads);
  deal->buckets = split_work(values_of(deal->d), 1, deal->team->threads);
  deal->streams = deal->from->count * deal->size >= STREAMING_BYTES;
  deal->bounds = ledger_at(deal->team, 0)->bounds + stacked;
  visit_chunks(&deal->stripes, count_stripe, deal);
  if (!deal->has_strays) find_bounds(deal);
  return !deal->has_strays;
}

static bool fills_one_bucket(const pass *deal) {
  const int64_t *bound = deal->bounds;
  while (bound < deal->bounds + deal->buckets.count && *bound == deal->from->first) bound++;
  return *bound == deal->from->first + deal->from->count;
}

const int64_t *deal_loads(const pile *p, const crew *team, const sluice_array *to) {
  pass deal = {p, whole_rank(p), team, .to = to->data, .size = to->item_size, .only_loads = true};
  if (!plan_pass(&deal, team->stacked)) return NULL;
  if (to->count) visit_chunks(&deal.stripes, move_stripe, &deal);
  return deal.bounds;
}

bool deal_pile(const pile *p, digit d, const crew *team, pile_visitor *visit, void *work) {
  crew inner = *team;
  inner.depth++;
  inner.stacked += values_of(d) + 1;
  pass deal = {p,
               d,
               &inner,
               .to = other_buffer(team, p),
               .size = p->source->entry_size,
               .visit = visit,
               .work = work};
  if (!plan_pass(&deal, team->stacked)) return false;
  if (fills_one_bucket(&deal))
    deal.to = p->buffer;
  else
    visit_chunks(&deal.stripes, move_stripe, &deal);
  visit_chunks(&deal.buckets, visit_bucket_alone, &deal);
  for (int64_t index = 0; index < deal.buckets.count; index++) {
    pile bucket = bucket_at(&deal, index);
    if (needs_team(&deal, &bucket)) visit(work, &bucket, &inner);
  }
  return true;
}

pile in_a_buffer(pile p, const crew *team) {
  if (p.buffer) return p;
  pile packed = p;
  packed.buffer = team->buffers[0];
  for (int64_t done = 0; done < p.count; done += BATCH) {
    pile batch = part_of(p, done, BATCH);
    pack_entries(&batch, entries_of(&packed) + done * p.source->entry_size);
  }
  return packed;
}

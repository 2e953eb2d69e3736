// A pass of the radix sort, in one launch (after Adinets and Merrill's Onesweep). A tile counts its
// digits and publishes them at once, orders its keys in team-shared memory while earlier tiles
// catch up, and then looks back, a thread for each value of the digit. Each run that a tile writes
// has a cost of its own, so tiles are as large as registers allow.
//
// Lanes that share a digit find their order by votes. Atomics are faster, and are right if lanes
// take their turns in order, which GPUs do but do not promise. So they serve only bare keys, whose
// tile can be checked: it has to be in the order of all digits so far.
#include "device/blocks/radix.h"

// Where a pass reads and writes.
typedef struct {
  view keys, sorted_keys, payload, sorted_payload;
  int64_t key_room, payload_room;
} pass_route;

// Every digit has a launch, which learns from the schedule whether it is needed, and whether it is
// the first or the last. Between those two, the keys and the payload go through two spare copies.
typedef struct {
  launch_header call;
  int64_t count;
  pass_route whole; // from the first pass to the last
  line_ranking order;
  const radix_schedule *schedule; // which the spares follow
  uint32_t spare_blocks;          // of SPARE_BLOCK items, in each array there
  uint8_t digit, shift, mask;
  uint8_t descending : 1, reads_plainly : 1, writes_plainly : 1;
  uint8_t is_bare : 1; // whole keys are sorted, upwards and with no payload
  tile_links links;
} pass_arguments;

enum { SPARE_BLOCK = 256 };

typedef struct {
  _Alignas(
      vector) char items[PASS_ITEMS * TEAM_THREADS * 4]; // in order: the keys, then the payload
  union {
    digit_table places[TEAM_WARPS];
    uint8_t digits[PASS_ITEMS * TEAM_THREADS]; // of each place, once all are placed
  };
  union { // what takes a place in the tile to its position in the output
    int64_t targets[DIGIT_VALUES];
    uint32_t low_targets[DIGIT_VALUES];
  };
  ticket_memory ticket;
  pass_route route;
  int64_t count;
  bool tries_atomics;
  bool plain; // the arrays are contiguous and of fewer than 2^32 items, and the outputs take all
} pass_shared;

// All but `first` and `count` are constants.
typedef struct {
  int64_t first;
  int count, key_size, rows; // a thread has an item in each row
  bool whole;                // the tile is full and the pass plain, so nothing needs a guard
} tile_shape;

INLINE int rows_for(bool wide) { return wide ? PASS_ITEMS / 2 : PASS_ITEMS; }

// Where in the tile this thread's first item lies. The others follow, a warp apart.
INLINE int own_item(tile_shape t) { return this_warp() * t.rows * WARP + this_lane(); }

INLINE void load_rows(uint64_t *items, view from, tile_shape t, int size) {
  if (t.whole) from.width = 0;
  int own = own_item(t);
  load_spaced(items, t.rows, WARP, from, t.first + own, t.whole ? t.rows * WARP : t.count - own,
              size);
}

// ---- Ordering a tile ----

INLINE uint32_t digit_of(pass_arguments a, uint64_t key, int size) {
  return (bits_from(line_rank(a.order, key, size), a.shift, size) ^ -(uint32_t)a.descending) &
         a.mask;
}

// Items past the end get the last value, and so the last places.
INLINE uint32_t padded_digit(pass_arguments a, tile_shape t, uint64_t key, int item) {
  return t.whole || item < t.count ? digit_of(a, key, t.key_size) : a.mask;
}

INLINE void count_rows(pass_arguments a, pass_shared *s, tile_shape t, const uint64_t *keys) {
  uint32_t *counts = s->places[this_warp()];
  int own = own_item(t);
  clear_digit_table(counts);
  sync_warp();
  UNROLL()
  for (int i = 0; i < t.rows; i++)
    ATOMIC_ADD(&counts[padded_digit(a, t, keys[i], own + i * WARP)], 1);
}

// Turns the warps' counts of this thread's value into places, and publishes their sum.
typedef struct {
  uint32_t start, count;
} value_run;

INLINE value_run plan_places(sluice_team *team, pass_arguments a, pass_shared *s, int64_t tile) {
  int value = team->thread;
  uint32_t own = count_of_value(s->places, value);
  if ((uint32_t)value <= a.mask) write_link(a.links, tile * DIGIT_VALUES + value, OWN_SUM, own);
  uint32_t start = team_prefix(team, own);
  counts_to_places(s->places, value, start);
  return (value_run){start, own};
}

// Puts the keys in order, and notes their places, two to a word.
INLINE void place_rows(pass_arguments a, pass_shared *s, tile_shape t, const uint64_t *keys,
                       uint32_t *noted) {
  uint32_t *places = s->places[this_warp()], own_bit = 1u << this_lane();
  int own = own_item(t);
  UNROLL()
  for (int i = 0; i < t.rows; i++) {
    uint32_t digit = padded_digit(a, t, opaque(keys[i], t.key_size), own + i * WARP),
             place = take_place(places, digit, match_digit(digit), own_bit);
    store_bits(s->items + (int)place * t.key_size, t.key_size, keys[i]);
    noted[i / 2] = i % 2 ? (uint32_t)opaque(noted[i / 2] | place << 16, 4) : place;
    sync_warp();
  }
}

// Zeros and NaNs have twins of equal rank, whose order no check would see.
INLINE bool may_have_twins(pass_arguments a, tile_shape t, const uint64_t *keys) {
  uint64_t least = UINT32_MAX, highest = 0;
  UNROLL()
  for (int i = 0; i < t.rows; i++) {
    least = lower_key(least, keys[i] << 1, 4);
    highest = higher_key(highest, line_key(a.order.line, keys[i], 4), 4);
  }
  return ballot(least == 0 || !key_above(a.order.ceiling, highest, 4));
}

INLINE void place_by_atomics(pass_arguments a, pass_shared *s, tile_shape t, const uint64_t *keys) {
  uint32_t *places = s->places[this_warp()];
  UNROLL()
  for (int i = 0; i < t.rows; i++) {
    uint32_t key = (uint32_t)opaque(keys[i], 4);
    ((any32 *)s->items)[ATOMIC_ADD(places + digit_of(a, key, 4), 1)] = key;
    end_row_of_atomics();
  }
}

// ---- Sending it ----

// How many keys of this thread's value lie in earlier tiles.
INLINE int64_t look_back_at_value(tile_links c, int64_t tile, int value, bool used) {
  uint64_t gathered = 0;
  int next = used ? (int)tile - 1 : -1;
  while (ballot(next >= 0)) {
    if (next < 0) continue;
    uint64_t links[RADIX_LOOK_BACK];
    UNROLL()
    for (int i = 0; i < RADIX_LOOK_BACK; i++)
      links[i] = load_relaxed(c.words + (int64_t)max32(next - i, 0) * DIGIT_VALUES + value);
    bool going = true;
    UNROLL()
    for (int i = 0; i < RADIX_LOOK_BACK; i++) {
      link_state state = state_of_link(c, links[i]);
      going &= state != NO_SUM && next >= 0;
      if (!going) continue;
      gathered += links[i] & all_bits(LINK_BITS / 8);
      next = state == RUNNING_SUM ? -1 : next - 1;
    }
  }
  return (int64_t)gathered;
}

INLINE void find_targets(pass_arguments a, pass_shared *s, int64_t tile, value_run run,
                         bool whole) {
  int value = this_thread();
  bool used = (uint32_t)value <= a.mask;
  int64_t target =
      ((const radix_schedule *)in_global(a.schedule))->starts[a.digit][value] - run.start;
  int64_t before = look_back_at_value(a.links, tile, value, used);
  if (used)
    write_link(a.links, tile * DIGIT_VALUES + value, RUNNING_SUM, (uint64_t)before + run.count);
  if (whole)
    s->low_targets[value] = (uint32_t)(target + before);
  else
    s->targets[value] = target + before;
}

// Sends what is in order in the tile. Keys note their digits for the payload.
INLINE void send(pass_arguments a, pass_shared *s, tile_shape t, bool keys, int size) {
  view to = keys ? s->route.sorted_keys : s->route.sorted_payload;
  int64_t room = keys ? s->route.key_room : s->route.payload_room;
  int batch = t.whole ? 4 : 1;
  UNROLL(1)
  for (int row = this_thread(); row < t.count; row += batch * TEAM_THREADS) {
    UNROLL()
    for (int i = 0; i < batch; i++) {
      int place = row + i * TEAM_THREADS;
      uint64_t item = load_bits(s->items + place * size, size);
      uint32_t digit = keys ? digit_of(a, item, size) : s->digits[place];
      if (keys) s->digits[place] = (uint8_t)digit;
      if (t.whole && room)
        store_bits((char *)in_global(to.data) +
                       (int64_t)(s->low_targets[digit] + (uint32_t)place) * size,
                   size, item);
      else if (!t.whole && s->targets[digit] + place < room) // positions may widen on arrival
        store_bits(address_of(to, s->targets[digit] + place), size == 4 && to.size == 8 ? 8 : size,
                   item);
    }
  }
}

// The same for a whole tile of bare keys. Returns whether they were in order.
INLINE bool send_checked(sluice_team *team, pass_arguments a, pass_shared *s, tile_shape t) {
  const any32 *keys = (const any32 *)s->items;
  any32 *to = in_global(s->route.sorted_keys.data);
  int unsorted_bits = 32 - DIGIT_BITS - a.shift;
  uint32_t steps_down = 0;
  UNROLL(1)
  for (int row = this_thread(); row < t.count; row += 4 * TEAM_THREADS) {
    UNROLL()
    for (int i = 0; i < 4; i++) {
      int place = row + i * TEAM_THREADS;
      uint32_t own = (uint32_t)line_rank(a.order, keys[place], 4) << unsorted_bits,
               before = (uint32_t)line_rank(a.order, keys[max32(place - 1, 0)], 4) << unsorted_bits;
      steps_down = add_if_above(steps_down, 1, before, own, 4);
      to[s->low_targets[own >> (32 - DIGIT_BITS)] + (uint32_t)place] = keys[place];
    }
  }
  return team_sum(team, steps_down) == 0;
}

// The payload's loads are under way while the keys leave.
INLINE void send_with_payload(pass_arguments a, pass_shared *s, tile_shape t, const uint32_t *noted,
                              int size) {
  if (size == 8 && t.rows == PASS_ITEMS) return;
  uint64_t payload[PASS_ITEMS];
  if (s->route.payload.data) {
    load_rows(payload, s->route.payload, t, size);
  } else {
    int64_t position = t.first + own_item(t) + a.whole.payload.base;
    UNROLL()
    for (int i = 0; i < t.rows; i++) payload[i] = (uint64_t)(position + i * WARP) & all_bits(size);
  }
  sluice_team_barrier();
  send(a, s, t, true, t.key_size);
  sluice_team_barrier();
  UNROLL()
  for (int i = 0; i < t.rows; i++)
    store_bits(s->items + (int)(noted[i / 2] >> i % 2 * 16 & 0xFFFF) * size, size, payload[i]);
  sluice_team_barrier();
  send(a, s, t, false, size);
}

// Returns false if the tile has to be done again, without atomics.
INLINE bool sort_tile(sluice_team *team, pass_arguments a, pass_shared *s, int64_t tile,
                      tile_shape t, bool tries_atomics) {
  uint64_t keys[PASS_ITEMS];
  uint32_t noted[PASS_ITEMS / 2] = {0};
  load_rows(keys, s->route.keys, t, t.key_size);

  count_rows(a, s, t, keys);
  sluice_team_barrier();
  value_run run = plan_places(team, a, s, tile);
  sluice_team_barrier();
  if (tries_atomics && !may_have_twins(a, t, keys))
    place_by_atomics(a, s, t, keys);
  else
    place_rows(a, s, t, keys, noted);
  if (s->route.payload.data)
    prefetch_strip(s->route.payload, t.first + this_warp() * t.rows * WARP, s->count,
                   t.rows * WARP);
  find_targets(a, s, tile, run, t.whole);
  if (a.whole.payload_room) {
    WITH_SIZE(a.whole.payload.size, send_with_payload, a, s, t, noted);
    return true;
  }
  sluice_team_barrier();
  if (tries_atomics) return send_checked(team, a, s, t);
  send(a, s, t, true, t.key_size);
  return true;
}

INLINE int64_t spare_items(pass_arguments a) { return (int64_t)a.spare_blocks * SPARE_BLOCK; }

// Points one side of a route at a spare copy, whose keys the payload follows.
INLINE void use_spare(pass_arguments a, int pass, view *keys, view *payload) {
  int key_size = a.whole.keys.size, payload_size = a.whole.payload.size;
  char *spare = (char *)a.schedule + round_up(sizeof *a.schedule, SPARE_BLOCK) +
                pass % 2 * spare_items(a) * (key_size + payload_size);
  *keys = (view){.data = spare, .size = (uint8_t)key_size};
  *payload = (view){.data = payload_size ? spare + spare_items(a) * key_size : NULL,
                    .size = (uint8_t)payload_size};
}

INLINE void find_route(pass_arguments a, pass_shared *s, uint32_t needed, int64_t dropped) {
  int pass = count_bits(needed & ((1u << a.digit) - 1));
  bool is_first = pass == 0, is_last = needed >> a.digit == 1;
  s->route = a.whole;
  s->route.payload_room = min64(a.whole.payload_room, a.count - dropped);
  if (!is_first) use_spare(a, pass - 1, &s->route.keys, &s->route.payload);
  if (!is_last) {
    use_spare(a, pass, &s->route.sorted_keys, &s->route.sorted_payload);
    s->route.key_room = s->route.payload_room = a.count;
  }
  s->plain = a.count <= UINT32_MAX && (!is_first || a.reads_plainly) &&
             (!is_last || (a.writes_plainly && !dropped));
}

INLINE void sort_tiles(sluice_team *team, pass_arguments a, pass_shared *s, bool wide, int size) {
  const radix_schedule *schedule = in_global(a.schedule);
  uint32_t needed = schedule->needed;
  int64_t dropped = schedule->dropped;
  if (!(needed >> a.digit & 1)) return;
  if (team->thread == 0)
    find_route(a, s, needed, dropped), s->tries_atomics = a.is_bare && schedule->is_diverse;
  share_count(&s->count, a.count);
  int rows = rows_for(wide || size == 8), capacity = rows * TEAM_THREADS;
  EACH_TILE(tile, team, a.links, &s->ticket, ceil_div(s->count, capacity)) {
    int count = items_from(tile * capacity, s->count, capacity);
    if (s->plain && count == capacity &&
        sort_tile(team, a, s, tile, (tile_shape){tile * capacity, capacity, size, rows, true},
                  size == 4 && s->tries_atomics))
      continue;
    sort_tile(team, a, s, tile, (tile_shape){tile * capacity, count, size, rows, false}, false);
  }
}

INLINE void sort_narrow(sluice_team *team, pass_arguments a, pass_shared *s, int size) {
  sort_tiles(team, a, s, false, size);
}
KERNEL_FOR_EACH_SIZE(pass_kernels, sort_narrow, pass_arguments, pass_shared, PASS_TEAMS_PER_SM)

// With half the rows: for payload of 8 bytes, and for keys too few to give every team a tile.
INLINE void sort_wide(sluice_team *team, pass_arguments a, pass_shared *s, int size) {
  sort_tiles(team, a, s, true, size);
}
KERNEL(wide_pass_4, sort_wide, 4, pass_arguments, pass_shared, PASS_TEAMS_PER_SM)
KERNEL(wide_pass_2, sort_wide, 2, pass_arguments, pass_shared, PASS_TEAMS_PER_SM)
KERNEL(wide_pass_1, sort_wide, 1, pass_arguments, pass_shared, PASS_TEAMS_PER_SM)

static bool takes_all(const sluice_array *output, int64_t count) {
  return output->count == 0 || (output->count >= count && is_contiguous(output));
}

void radix_sort(gpu *g, const radix_plan *plan, sluice_array sorted_keys, payload load) {
  int size = (int)plan->keys.item_size, digits = digit_count(plan), width = digit_width(plan);
  int64_t count = plan->keys.count;
  load = with_positions(load, count);
  pool_marks before = g->call.taken;
  pass_arguments a = {.count = count_of(&plan->keys),
                      .whole = {view_of(plan->keys), view_of(sorted_keys), view_of(load.from),
                                view_of(load.to), sorted_keys.count, load.to.count},
                      .order = line_ranking_of(plan->order, size),
                      .schedule = radix_survey(g, plan),
                      .spare_blocks = (uint32_t)ceil_div(count, SPARE_BLOCK),
                      .mask = (uint8_t)((1 << width) - 1),
                      .descending = plan->descending,
                      .is_bare = !load.to.count && sorted_keys.count && !plan->descending &&
                                 plan->low_bit == 0 && plan->end_bit == 8 * size,
                      .reads_plainly = is_contiguous(&plan->keys) && is_contiguous(&load.from),
                      .writes_plainly =
                          takes_all(&sorted_keys, count) && takes_all(&load.to, count) &&
                          (load.to.count == 0 || load.to.item_size == load.from.item_size)};
  take(g, SCRATCH, min64(digits - 1, 2) * spare_items(a) * (size + load.from.item_size));

  bool wide =
      size == 8 || load.from.item_size == 8 ||
      count <= (int64_t)teams_for(g, INT64_MAX, PASS_TEAMS_PER_SM) * TEAM_THREADS * rows_for(true);
  __typeof__(&wide_pass_1) kernel = !wide || size == 8 ? pass_kernels(size)
                                    : size == 4        ? wide_pass_4
                                    : size == 2        ? wide_pass_2
                                                       : wide_pass_1;
  int64_t tiles = ceil_div(count, TEAM_THREADS * rows_for(wide));
  for (int digit = 0; digit < digits; digit++) {
    a.digit = (uint8_t)digit, a.shift = (uint8_t)(plan->low_bit + digit * width);
    a.links = take_links(g, tiles, tiles * DIGIT_VALUES);
    kernel(g, teams_for(g, tiles, PASS_TEAMS_PER_SM), &a);
  }
  g->call.taken = before;
}

// A pass of the radix sort, in one launch (after Adinets and Merrill's Onesweep). A tile counts its
// digits and publishes them at once, lists its items in their new order while earlier tiles catch
// up, and then looks back, a thread for each value of the digit.
#include "device/radix.h"

typedef struct {
  view keys, sorted_keys, cargo, sorted_cargo;
  line_ranking order;
  int64_t count, key_room, cargo_room;
  const int64_t *starts; // of each value of the digit
  chain chain;
  int shift;
  uint32_t mask, flip;
  int capacity; // of a warp
  bool plain;   // the outputs are contiguous, have room for all, and fewer than 2^32 items
} pass_arguments;

enum { BATCH = 4, PASS_ITEMS = TEAM_WARPS * SHORT_STRIP_BYTES / 4 };

typedef struct {
  _Alignas(vector) char items[TEAM_WARPS * SHORT_STRIP_BYTES]; // the keys, and then the cargo
  uint16_t sources[PASS_ITEMS];                                // of each place in the new order
  union {
    uint32_t places[TEAM_WARPS]
                   [DIGIT_VALUES]; // counts, and then each warp's next place for a value
    uint8_t digits[PASS_ITEMS];    // of each place, once all are placed
  };
  union { // what takes a place in the tile to its position in the output
    int64_t targets[DIGIT_VALUES];
    uint32_t low_targets[DIGIT_VALUES];
  };
  ticket_memory ticket;
} pass_shared;

INLINE uint32_t digit_of(pass_arguments a, uint64_t key, int size) {
  uint64_t rank = line_rank(a.order, key, size);
  return (bits_from(rank, a.shift, size) ^ a.flip) & a.mask;
}

// Those of `lanes` that have this lane's digit. The instruction for this is slower.
INLINE uint32_t match_digit(uint32_t lanes, uint32_t digit) {
  UNROLL()
  for (int bit = 0; bit < DIGIT_BITS; bit++) {
#if GPU_ARCH
    uint32_t alike;
    __asm__ volatile("{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0;"
                     "vote.sync.ballot.b32 %0, p, -1; @!p not.b32 %0, %0; }"
                     : "=r"(alike)
                     : "r"(digit), "r"(1 << bit));
    lanes &= alike;
#else
    lanes &= ballot(digit >> bit & 1) ^ ((digit >> bit & 1) - 1);
#endif
  }
  return lanes;
}

// In what follows, `whole` says that the tile is full and the pass plain, and so needs no guards.

INLINE void count_strip(pass_arguments a, pass_shared *s, int64_t tile_first, bool whole,
                        int size) {
  int lane = this_lane(), warp = this_warp(), per_vector = (int)sizeof(vector) / size;
  int64_t first = tile_first + warp * a.capacity;
  char *keys = s->items + warp * a.capacity * size;
  stream_strip(keys, a.keys, first, a.count, a.capacity);
  UNROLL()
  for (int value = 0; value < DIGIT_VALUES; value += WARP) s->places[warp][value + lane] = 0;
  await_strip();
  int count = items_from(first, a.count, a.capacity);
  for (int k = lane * per_vector; k < count; k += WARP * per_vector) {
    vector v = *(const vector *)(keys + k * size);
    UNROLL()
    for (int i = 0; i < per_vector; i++) {
      uint32_t digit = digit_of(a, vector_item(v, i, size), size);
      if (whole || k + i < count) ATOMIC_ADD(&s->places[warp][digit], 1);
    }
  }
}

// Turns the warps' counts of this thread's value into places, and publishes their sum.
typedef struct {
  uint32_t start, count;
} value_run;

INLINE value_run plan_places(sluice_team *team, pass_arguments a, pass_shared *s, int64_t tile) {
  int value = team->thread;
  uint32_t counts[TEAM_WARPS], own = 0;
  for (int warp = 0; warp < TEAM_WARPS; warp++) own += counts[warp] = s->places[warp][value];
  if ((uint32_t)value <= a.mask) write_link(a.chain, tile * DIGIT_VALUES + value, OWN_SUM, own);
  int64_t total;
  uint32_t through = (uint32_t)scan_lanes((int)own);
  uint32_t start = (uint32_t)sluice_team_scan_warps(team, through, &total) + through - own;
  for (uint32_t warp = 0, place = start; warp < TEAM_WARPS; place += counts[warp++])
    s->places[warp][value] = place;
  return (value_run){start, own};
}

INLINE void place_strip(pass_arguments a, pass_shared *s, int tile_count, bool whole, int size) {
  int lane = this_lane(), warp = this_warp(), end = min32(tile_count, (warp + 1) * a.capacity);
  uint32_t *places = s->places[warp], own_bit = 1u << lane;
  int batch = whole ? BATCH : 1;
  for (int row = warp * a.capacity; row < end; row += batch * WARP) {
    uint32_t digits[BATCH];
    UNROLL()
    for (int i = 0; i < batch; i++)
      digits[i] = digit_of(a, load_bits(s->items + (row + lane + i * WARP) * size, size), size);
    UNROLL()
    for (int i = 0; i < batch; i++) {
      int k = row + lane + i * WARP;
      uint32_t peers = match_digit(whole ? UINT32_MAX : ballot(k < end), digits[i]);
      uint32_t place = places[digits[i]] + (uint32_t)count_bits(peers & (own_bit - 1));
      sync_warp();
      if ((peers & -own_bit) == own_bit) places[digits[i]] = place + 1; // the last of its peers
      if (whole || k < end) s->sources[place] = (uint16_t)k;
      sync_warp();
    }
  }
}

// How many keys of this thread's value lie in earlier tiles.
INLINE int64_t look_back_at_value(chain c, int64_t tile, int value, bool used) {
  uint64_t gathered = 0;
  int next = used ? (int)tile - 1 : -1;
  while (ballot(next >= 0)) {
    if (next < 0) continue;
    uint64_t links[RADIX_LOOK_BACK];
    UNROLL()
    for (int i = 0; i < RADIX_LOOK_BACK; i++)
      links[i] = load_relaxed(c.links + (int64_t)max32(next - i, 0) * DIGIT_VALUES + value);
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

INLINE void send(view to, int64_t room, const pass_shared *s, uint32_t digit, int place,
                 uint64_t item, bool whole, int size) {
  if (whole) {
    store_bits((char *)in_global(to.data) +
                   (int64_t)(s->low_targets[digit] + (uint32_t)place) * size,
               size, item);
    return;
  }
  // Positions may travel in 32 bits and arrive in 64.
  int64_t target = s->targets[digit] + place;
  if (target < room) store_bits(address_of(to, target), size == 4 && to.size == 8 ? 8 : size, item);
}

INLINE void send_keys(pass_arguments a, pass_shared *s, int tile_count, bool whole, int size) {
  int batch = whole ? BATCH : 1;
  for (int row = this_thread(); row < tile_count; row += batch * TEAM_THREADS) {
    uint64_t keys[BATCH];
    UNROLL()
    for (int i = 0; i < batch; i++)
      keys[i] = load_bits(s->items + s->sources[row + i * TEAM_THREADS] * size, size);
    UNROLL()
    for (int i = 0; i < batch; i++) {
      uint32_t digit = digit_of(a, keys[i], size);
      s->digits[row + i * TEAM_THREADS] = (uint8_t)digit;
      if (a.key_room)
        send(a.sorted_keys, a.key_room, s, digit, row + i * TEAM_THREADS, keys[i], whole, size);
    }
  }
}

INLINE void send_cargo(pass_arguments a, const pass_shared *s, int64_t tile_first, int tile_count,
                       bool whole, bool loaded, int size) {
  int batch = whole ? BATCH : 1;
  for (int row = this_thread(); row < tile_count; row += batch * TEAM_THREADS) {
    UNROLL()
    for (int i = 0; i < batch; i++) {
      int place = row + i * TEAM_THREADS, source = s->sources[place];
      uint64_t item = loaded ? load_bits(s->items + source * size, size)
                             : (uint64_t)(tile_first + source + a.cargo.base);
      send(a.sorted_cargo, a.cargo_room, s, s->digits[place], place, item, whole, size);
    }
  }
}

INLINE void sort_tile(sluice_team *team, pass_arguments a, pass_shared *s, int64_t tile, bool whole,
                      int size) {
  int64_t first = tile * TEAM_WARPS * a.capacity;
  int count = whole ? TEAM_WARPS * a.capacity : items_from(first, a.count, TEAM_WARPS * a.capacity);
  count_strip(a, s, first, whole, size);
  sluice_team_barrier();
  value_run run = plan_places(team, a, s, tile);
  sluice_team_barrier();
  place_strip(a, s, count, whole, size);

  int64_t strip_first = first + this_warp() * a.capacity;
  if (a.cargo.data) prefetch_strip(a.cargo, strip_first, a.count, a.capacity);
  int value = this_thread();
  bool used = (uint32_t)value <= a.mask;
  int64_t target = ((const int64_t *)in_global(a.starts))[value] - run.start;
  int64_t before = look_back_at_value(a.chain, tile, value, used);
  if (used)
    write_link(a.chain, tile * DIGIT_VALUES + value, RUNNING_SUM, (uint64_t)before + run.count);
  if (whole)
    s->low_targets[value] = (uint32_t)(target + before);
  else
    s->targets[value] = target + before;
  sluice_team_barrier();
  send_keys(a, s, count, whole, size);

  if (a.cargo.data) {
    sluice_team_barrier();
    fetch_strip(s->items + this_warp() * a.capacity * (int)a.cargo.size, a.cargo, strip_first,
                items_from(strip_first, a.count, a.capacity));
    await_fetches();
    sluice_team_barrier();
    WITH_SIZE(a.cargo.size, send_cargo, a, s, first, count, whole, true);
  } else if (a.cargo_room) {
    WITH_INDEX_SIZE(a.sorted_cargo.size, send_cargo, a, s, first, count, whole, false);
  }
}

INLINE void sort_tiles(sluice_team *team, pass_arguments a, pass_shared *s, int size) {
  a.keys.size = a.sorted_keys.size = (uint8_t)size;
  for (int64_t tile; draw_tile(team, a.chain, &s->ticket, &tile);) {
    if (a.plain && (tile + 1) * TEAM_WARPS * a.capacity <= a.count)
      sort_tile(team, a, s, tile, true, size);
    else
      sort_tile(team, a, s, tile, false, size);
  }
}
KERNEL_FOR_EACH_SIZE(pass_kernels, sort_tiles, pass_arguments, pass_shared, STREAMING_TEAMS_PER_SM)

typedef struct {
  sluice_array keys, cargo;
} pairs;

static bool takes_all(const sluice_array *output, int64_t count) {
  return output->count == 0 || (output->count >= count && is_contiguous(output));
}

static bool run_pass(gpu *g, const radix_plan *plan, int digit, pairs from, pairs to) {
  int size = (int)plan->keys.item_size;
  pass_arguments a = {.keys = view_of(from.keys),
                      .sorted_keys = view_of(to.keys),
                      .cargo = view_of(from.cargo),
                      .sorted_cargo = view_of(to.cargo),
                      .order = line_ranking_of(plan->order, size),
                      .count = plan->keys.count,
                      .key_room = to.keys.count,
                      .cargo_room = to.cargo.count,
                      .starts = (const int64_t *)g->buffers[WORK].data + digit * DIGIT_VALUES,
                      .shift = plan->low_bit + digit * digit_width(plan),
                      .mask = (1u << digit_width(plan)) - 1,
                      .flip = plan->descending ? UINT32_MAX : 0,
                      .capacity = short_capacity(max32(size, (int)from.cargo.item_size))};
  a.plain = a.count <= UINT32_MAX && takes_all(&to.keys, a.count) &&
            takes_all(&to.cargo, a.count) && (!a.cargo.data || a.cargo.size == a.sorted_cargo.size);
  int64_t tiles = ceil_div(a.count, TEAM_WARPS * a.capacity);
  if (!begin_chain(g, tiles, tiles * DIGIT_VALUES, &a.chain)) return false;
  pass_kernels(size)(g->shown.device, teams_for(g, tiles, STREAMING_TEAMS_PER_SM), &a);
  return true;
}

sluice_status radix_sort(gpu *g, const radix_plan *plan, sluice_array sorted_keys, cargo load) {
  // A digit on which all keys agree needs no pass, but the last pass also delivers.
  int64_t count = plan->keys.count;
  int digits[MOST_DIGITS], passes = 0, last = digit_count(plan) - 1;
  for (int digit = 0; digit <= last; digit++)
    if (plan->largest[digit] < count || (digit == last && passes == 0)) digits[passes++] = digit;

  pairs from = {plan->keys, load.from};
  if (is_wanted(&load.to) && !is_wanted(&load.from)) {
    from.cargo = index_array(0, count - 1 + load.to.base);
    from.cargo.base = load.to.base;
  }
  pairs spare[2];
  for (int i = 0; i < 2; i++) {
    int64_t room = passes > i + 1 ? count : 0;
    spare[i] = (pairs){array_like(from.keys, room), array_like(from.cargo, room)};
  }
  if (!reserve_arrays(
          g, SORTING,
          (sluice_array *[]){&spare[0].keys, &spare[0].cargo, &spare[1].keys, &spare[1].cargo}, 4))
    return SLUICE_NO_MEMORY;
  for (int pass = 0; pass < passes; pass++) {
    pairs to = pass + 1 < passes ? spare[pass % 2] : (pairs){sorted_keys, load.to};
    if (!run_pass(g, plan, digits[pass], from, to)) return SLUICE_NO_MEMORY;
    from = to;
  }
  return SLUICE_OK;
}

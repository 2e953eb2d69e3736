// A pass of the radix sort, in one launch (after Adinets and Merrill's Onesweep). A tile counts its
// digits and publishes them at once, lists its items in their new order while earlier tiles catch
// up, and then looks back, a thread for each value of the digit.
#include "device/radix.h"

typedef struct {
  view keys, sorted_keys, cargo, sorted_cargo;
  line_ranking order;
  int64_t count, key_room, cargo_room;
  const int64_t *starts; // of each value of the whole digit
  chain chain;
  int shift, dropped_bits; // a pass may leave out the low bits of a digit
  uint32_t mask, flip;
  int capacity; // of a warp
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
  int64_t targets[DIGIT_VALUES]; // what takes a place in the tile to its position in the output
  ticket_memory ticket;
} pass_shared;

INLINE uint32_t digit_of(pass_arguments a, uint64_t key, int size) {
  uint64_t rank = line_rank(a.order, key, size);
  return ((size == 8 ? (uint32_t)(rank >> a.shift) : (uint32_t)rank >> a.shift) ^ a.flip) & a.mask;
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

INLINE void count_strip(pass_arguments a, pass_shared *s, int64_t tile_first, int size) {
  int lane = this_lane(), warp = this_warp();
  int64_t first = tile_first + warp * a.capacity;
  char *keys = s->items + warp * a.capacity * size;
  stream_strip(keys, a.keys, first, a.count, a.capacity);
  UNROLL()
  for (int value = 0; value < DIGIT_VALUES; value += WARP) s->places[warp][value + lane] = 0;
  await_strip();
  int count = items_from(first, a.count, a.capacity);
  for (int row = lane; row < count; row += BATCH * WARP) {
    UNROLL()
    for (int i = 0; i < BATCH; i++) {
      uint32_t digit = digit_of(a, load_bits(keys + (row + i * WARP) * size, size), size);
      if (row + i * WARP < count) ATOMIC_ADD(&s->places[warp][digit], 1);
    }
  }
}

INLINE void place_strip(pass_arguments a, pass_shared *s, int tile_count, int size) {
  int lane = this_lane(), warp = this_warp(), end = min32(tile_count, (warp + 1) * a.capacity);
  uint32_t *places = s->places[warp], before = (1u << lane) - 1;
  for (int row = warp * a.capacity; row < end; row += WARP) {
    int k = row + lane;
    uint32_t digit = digit_of(a, load_bits(s->items + k * size, size), size);
    uint32_t peers = match_digit(ballot(k < end), digit);
    uint32_t place = places[digit] + (uint32_t)count_bits(peers & before);
    sync_warp();
    if (peers >> lane == 1) places[digit] = place + 1;
    if (k < end) s->sources[place] = (uint16_t)k;
    sync_warp();
  }
}

// How many keys of this thread's value lie in earlier tiles.
INLINE int64_t look_back_at_value(chain c, int64_t tile, int value, bool used) {
  uint64_t gathered = 0;
  int64_t next = used ? tile - 1 : -1;
  while (ballot(next >= 0)) {
    uint64_t counts[RADIX_LOOK_BACK];
    link_state states[RADIX_LOOK_BACK];
    UNROLL()
    for (int i = 0; i < RADIX_LOOK_BACK; i++)
      states[i] = next >= i ? read_link(c, (next - i) * DIGIT_VALUES + value, &counts[i], SUM_COUNT)
                            : NO_SUM;
    UNROLL()
    for (int i = 0; i < RADIX_LOOK_BACK && next >= 0 && states[i] != NO_SUM; i++) {
      gathered += counts[i];
      next = states[i] == RUNNING_SUM ? -1 : next - 1;
    }
  }
  return (int64_t)gathered;
}

INLINE void send_keys(pass_arguments a, pass_shared *s, int tile_count, int size) {
  for (int row = this_thread(); row < tile_count; row += BATCH * TEAM_THREADS) {
    uint64_t keys[BATCH];
    UNROLL()
    for (int i = 0; i < BATCH; i++)
      keys[i] = load_bits(
          s->items + s->sources[min32(row + i * TEAM_THREADS, tile_count - 1)] * size, size);
    UNROLL()
    for (int i = 0; i < BATCH; i++) {
      int place = row + i * TEAM_THREADS;
      uint32_t digit = digit_of(a, keys[i], size);
      int64_t target = s->targets[digit] + place;
      s->digits[place] = (uint8_t)digit;
      if (place < tile_count && target < a.key_room)
        store_bits(address_of(a.sorted_keys, target), size, keys[i]);
    }
  }
}

// Positions may travel in 32 bits and arrive in 64.
INLINE void send_cargo(pass_arguments a, const pass_shared *s, int64_t tile_first, int tile_count,
                       int size) {
  UNROLL(4)
  for (int place = this_thread(); place < tile_count; place += TEAM_THREADS) {
    int source = s->sources[place];
    uint64_t item = a.cargo.data ? load_bits(s->items + source * size, size)
                                 : (uint64_t)(tile_first + source + a.cargo.base);
    int64_t target = s->targets[s->digits[place]] + place;
    if (target < a.cargo_room)
      store_bits(address_of(a.sorted_cargo, target),
                 size == 4 && a.sorted_cargo.size == 8 ? 8 : size, item);
  }
}

INLINE void sort_tiles(sluice_team *team, pass_arguments a, pass_shared *s, int size) {
  a.keys.size = a.sorted_keys.size = (uint8_t)size;
  for (int64_t tile; draw_tile(team, a.chain, &s->ticket, &tile);) {
    int64_t first = tile * TEAM_WARPS * a.capacity;
    int count = items_from(first, a.count, TEAM_WARPS * a.capacity), value = team->thread;
    count_strip(a, s, first, size);
    sluice_team_barrier();

    uint32_t own = 0;
    for (int warp = 0; warp < TEAM_WARPS; warp++) own += s->places[warp][value];
    bool used = (uint32_t)value <= a.mask;
    if (used) write_link(a.chain, tile * DIGIT_VALUES + value, OWN_SUM, own);
    int64_t total;
    int through = scan_lanes((int)own);
    uint32_t start =
        (uint32_t)sluice_team_scan_warps(team, (uint64_t)through, &total) + (uint32_t)through - own;
    for (uint32_t warp = 0, place = start; warp < TEAM_WARPS; warp++) {
      uint32_t in_warp = s->places[warp][value];
      s->places[warp][value] = place;
      place += in_warp;
    }
    sluice_team_barrier();
    place_strip(a, s, count, size);

    int64_t strip_first = first + this_warp() * a.capacity;
    if (a.cargo.data) prefetch_strip(a.cargo, strip_first, a.count, a.capacity);
    int64_t value_start =
        used ? ((const int64_t *)in_global(a.starts))[value << a.dropped_bits] : 0;
    int64_t before = look_back_at_value(a.chain, tile, value, used);
    if (used) write_link(a.chain, tile * DIGIT_VALUES + value, RUNNING_SUM, (uint64_t)before + own);
    s->targets[value] = value_start + before - start;
    sluice_team_barrier();
    send_keys(a, s, count, size);
    if (!a.sorted_cargo.data) continue;

    if (a.cargo.data) {
      sluice_team_barrier();
      fetch_strip(s->items + this_warp() * a.capacity * (int)a.cargo.size, a.cargo, strip_first,
                  items_from(strip_first, a.count, a.capacity));
      await_fetches();
      sluice_team_barrier();
    }
    WITH_SIZE(a.cargo.size, send_cargo, a, s, first, count);
  }
}
KERNEL_FOR_EACH_SIZE(pass_kernels, sort_tiles, pass_arguments, pass_shared, STREAMING_TEAMS_PER_SM)

typedef struct {
  sluice_array keys, cargo;
} pairs;

static bool run_pass(gpu *g, const radix_plan *plan, int digit, pairs from, pairs to) {
  int size = (int)plan->keys.item_size, padding = -plan->end_bit & (DIGIT_BITS - 1);
  int dropped = max32(plan->low_bit + padding - digit * DIGIT_BITS, 0);
  pass_arguments a = {.keys = view_of(from.keys),
                      .sorted_keys = view_of(to.keys),
                      .cargo = view_of(from.cargo),
                      .sorted_cargo = view_of(to.cargo),
                      .order = line_ranking_of(plan->order, size),
                      .count = plan->keys.count,
                      .key_room = to.keys.count,
                      .cargo_room = to.cargo.count,
                      .starts = (const int64_t *)g->buffers[WORK].data + digit * DIGIT_VALUES,
                      .shift = digit * DIGIT_BITS - padding + dropped,
                      .dropped_bits = dropped,
                      .mask = (DIGIT_VALUES - 1u) >> dropped,
                      .flip = plan->descending ? UINT32_MAX : 0,
                      .capacity = short_capacity(max32(size, (int)from.cargo.item_size))};
  int64_t tiles = ceil_div(a.count, TEAM_WARPS * a.capacity);
  if (!begin_chain(g, tiles, tiles * DIGIT_VALUES, &a.chain)) return false;
  pass_kernels(size)(g->shown.device, teams_for(g, tiles, STREAMING_TEAMS_PER_SM), &a);
  return true;
}

sluice_status radix_sort(gpu *g, const radix_plan *plan, sluice_array sorted_keys, cargo load) {
  // A digit on which all keys agree needs no pass, but the last pass also delivers.
  int64_t count = plan->keys.count;
  int digits[MOST_DIGITS], passes = 0, padding = -plan->end_bit & (DIGIT_BITS - 1);
  for (int digit = (plan->low_bit + padding) / DIGIT_BITS; digit <= top_digit(plan); digit++)
    if (plan->largest[digit] < count || (digit == top_digit(plan) && passes == 0))
      digits[passes++] = digit;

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

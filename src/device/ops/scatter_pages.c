// Exact scatter-add of floats whose indices lie close together, as those of particles in their
// cells do. Each bin has a fixed-point sum in scratch, whose scale comes from a sample. A team adds
// a tile into pages of such sums in its own memory, and then those to the whole. No bin changes
// before the last launch, so a bad index or a wrong guess costs nothing but time.
#include "device/blocks/keys.h"
#include "device/ops/scatter.h"

// From the top. Values near the sample's largest need only the two in the middle, which a page
// holds in two digits each.
enum { LIMBS = 4, PAGE_DIGITS = 4, DIGIT_WIDTH = 19, MOST_LIMB_WIDTH = 2 * DIGIT_WIDTH };
enum { PAGE_BITS = 4, PAGE_BINS = 1 << PAGE_BITS, PAGES = 128, PROBES = 4, NO_PAGE = -1 };
enum { BATCH = 4, MOST_TILE = 1 << (31 - DIGIT_WIDTH) };

typedef struct {
  launch_header call;
  int64_t count;
  view values, indices, bins;
  int64_t *limbs; // all bins' first limbs, then their second and so on, and then their SAW_ bits
  int *unit;      // the exponent of the lowest limb
  uint32_t bin_count, tile;
  int width; // of a limb, which leaves room to add all updates
  bool skips_none;
} page_arguments;

INLINE int64_t *limb_of(page_arguments a, int limb, uint32_t bin) {
  return (int64_t *)in_global(a.limbs) + (size_t)limb * a.bin_count + bin;
}

INLINE uint32_t *specials_of(page_arguments a, uint32_t bin) {
  return (uint32_t *)limb_of(a, LIMBS, 0) + bin;
}

INLINE double widened(uint64_t bits, int size) {
  return size == 4 ? (double)float_from_bits(bits) : double_from_bits(bits);
}

// ---- The guess ----

// Every team takes the same sample, so that none clears scratch in vain.
INLINE void guess_scale(sluice_team *team, page_arguments a, no_shared *shared, int variant) {
  enum { LEAST_UNIT = -1000, MOST_UNIT = 800, BIAS = 1 << 11 };
  int64_t anywhere =
              (int64_t)multiply_high(scramble((uint64_t)team->thread + 1), (uint64_t)a.count),
          in_row = min64((int64_t)shuffle((uint64_t)anywhere, 0, 8) + this_lane(), a.count - 1);
  uint64_t page = load_bits(address_of(a.indices, in_row), a.indices.size) >> PAGE_BITS,
           bits = load_bits(address_of(a.values, anywhere), a.values.size);
  float_parts parts = WITH_INDEX_SIZE(a.values.size, parts_of, bits);
  bool counts = parts.digits && WITH_INDEX_SIZE(a.values.size, is_finite, bits);
  uint64_t top = counts ? (uint64_t)(BIAS + parts.exponent + fraction_width(a.values.size) + 1) : 0;
  top = sluice_team_best_warp(team, (sluice_team_slot){highest_in_warp(top, 4), 0}, false).value;
  int unit = (top ? (int)top - BIAS : 0) + 2 - (LIMBS - 1) * a.width;
  uint32_t too_fine = team_sum(team, counts && parts.exponent < unit),
           alone = team_sum(team, count_bits(match_lanes(page, 8)) == 1);
  if (too_fine || unit < LEAST_UNIT || unit > MOST_UNIT || alone > TEAM_THREADS / 2) {
    if (this_team() == 0 && team->thread == 0) end_early(a.call, STALLED);
    return;
  }
  if (this_team() == 0 && team->thread == 0) *(int *)in_global(a.unit) = unit;
  vector *scratch = in_global(a.limbs);
  for (int64_t i = warp_in_grid() * WARP + this_lane();
       (char *)(scratch + i) < (char *)specials_of(a, a.bin_count); i += grid_warps() * WARP)
    scratch[i] = (vector){0};
}
KERNEL(guess_kernel, guess_scale, 0, page_arguments, no_shared, LIGHT_TEAMS_PER_SM)

// ---- Adding ----

typedef struct {
  _Alignas(vector) uint32_t digits[PAGES][PAGE_BINS][PAGE_DIGITS];
  int32_t pages[PAGES]; // which one each place holds
} pages_shared;

// Adding this to a value rounds it to whole units of a limb, and leaves their number in the low
// bits.
INLINE double rounder_for(page_arguments a, int unit, int limb) {
  int exponent = unit + (LIMBS - 1 - limb) * a.width + fraction_width(8);
  return double_from_bits((uint64_t)(exponent + exponent_limit(8) - 1) << fraction_width(8) |
                          (uint64_t)1 << (fraction_width(8) - 1));
}

typedef struct {
  int64_t units;
  double rest;
} cut_value;

INLINE cut_value cut_at(double value, double rounder) {
  double sum = value + rounder;
  return (cut_value){(int64_t)(bits_of_double(sum) - bits_of_double(rounder)),
                     value - (sum - rounder)};
}

// For a value that has no page, or does not fit one.
INLINE void add_to_limbs(page_arguments a, int unit, uint32_t bin, double value) {
  uint64_t bits = bits_of_double(value);
  if (!is_finite(bits, 8)) {
    ATOMIC_OR(specials_of(a, bin), special_of(bits, 8));
    return;
  }
  UNROLL(1)
  for (int limb = 0; limb < LIMBS && value != 0; limb++) {
    cut_value cut = cut_at(value, rounder_for(a, unit, limb));
    if (cut.units) ATOMIC_ADD((uint64_t *)limb_of(a, limb, bin), (uint64_t)cut.units);
    value = cut.rest;
  }
  if (value != 0 || parts_of(bits, 8).exponent + fraction_width(8) + 2 > unit + LIMBS * a.width)
    end_early(a.call, STALLED);
}

// The place of a page, or NO_PAGE if those that it may have are taken.
INLINE int find_page(pages_shared *s, int32_t page) {
  uint32_t place = multiply_high32((uint32_t)page * 0x9E3779B9, PAGES);
  if (__atomic_load_n(s->pages + place, __ATOMIC_RELAXED) == page) return (int)place;
  UNROLL(1)
  for (int probe = 0; probe < PROBES; probe++, place = (place + 1) % PAGES) {
    int32_t holder = __atomic_load_n(s->pages + place, __ATOMIC_RELAXED);
    if (holder == NO_PAGE && ATOMIC_SWAP_IF(s->pages + place, &holder, page)) return (int)place;
    if (holder == page) return (int)place;
  }
  return NO_PAGE;
}

// Atomics on one word take turns, so neighbouring lanes add their digits in different orders.
INLINE void add_to_page(uint32_t *digits, int64_t high, int64_t low, uint32_t lane) {
  int64_t limbs[2] = {lane & 2 ? low : high, lane & 2 ? high : low};
  UNROLL()
  for (uint32_t i = 0; i < PAGE_DIGITS; i++) {
    int64_t limb = limbs[i / 2];
    ATOMIC_ADD(digits + (i ^ lane % PAGE_DIGITS), (i ^ lane) & 1
                                                      ? (uint32_t)(limb >> DIGIT_WIDTH)
                                                      : (uint32_t)limb % (1 << DIGIT_WIDTH));
  }
}

INLINE void add_rows(page_arguments a, pages_shared *s, int unit, int64_t first, int left,
                     int size) {
  uint64_t indices[BATCH], values[BATCH];
  WITH_SIZE(a.indices.size, load_spaced, indices, BATCH, WARP, a.indices, first, left);
  load_spaced(values, BATCH, WARP, a.values, first, left, size);
  double rounders[2] = {rounder_for(a, unit, 1), rounder_for(a, unit, 2)},
         limit =
             double_from_bits((uint64_t)(unit + (LIMBS - 1) * a.width - 1 + exponent_limit(8) - 1)
                              << fraction_width(8));
  uint32_t lane = (uint32_t)this_lane();
  UNROLL()
  for (int i = 0; i < BATCH; i++) {
    uint64_t bin = (indices[i] - a.indices.base) & all_bits(a.indices.size);
    if (i * WARP >= left) continue;
    if (bin >= a.bin_count) {
      if (!a.skips_none || bin != all_bits(a.indices.size)) stop(a.call, SLUICE_BAD_ELEMENT);
      continue;
    }
    double value = widened(values[i], size);
    cut_value high = cut_at(value, rounders[0]), low = cut_at(high.rest, rounders[1]);
    int place = find_page(s, (int32_t)(bin >> PAGE_BITS));
    if (place != NO_PAGE && low.rest == 0 && __builtin_fabs(value) < limit)
      add_to_page(s->digits[place][bin % PAGE_BINS], high.units, low.units, lane);
    else
      add_to_limbs(a, unit, (uint32_t)bin, value);
  }
}

// A lane to each limb of a page's bins. Leaves the pages free.
INLINE void flush_pages(page_arguments a, pages_shared *s) {
  enum { SHARE = PAGES / TEAM_WARPS };
  int lane = this_lane(), first = this_warp() * SHARE;
  int32_t own = lane < SHARE ? s->pages[first + lane] : NO_PAGE;
  if (lane < SHARE) s->pages[first + lane] = NO_PAGE;
  for (uint32_t used = ballot(own != NO_PAGE); used; used &= used - 1) {
    int place = __builtin_ctz(used);
    uint32_t bin = (uint32_t)shuffle((uint32_t)own, place, 4) * PAGE_BINS + (uint32_t)lane / 2;
    any64 *pair = (any64 *)s->digits[first + place] + lane;
    int64_t units = ((int64_t)*pair >> 32) * (1 << DIGIT_WIDTH) + (uint32_t)*pair;
    *pair = 0;
    if (units) ATOMIC_ADD((uint64_t *)limb_of(a, 1 + lane % 2, bin), (uint64_t)units);
  }
}

INLINE void add_tiles(sluice_team *team, page_arguments a, pages_shared *s, int size) {
  int unit = *(const int *)in_global(a.unit);
  for (int i = team->thread; i < PAGES * PAGE_BINS; i += TEAM_THREADS)
    ((vector *)s->digits)[i] = (vector){0};
  if (team->thread < PAGES) s->pages[team->thread] = NO_PAGE;
  for (int64_t tile = this_team() * (int64_t)a.tile; tile < a.count;
       tile += grid_teams() * (int64_t)a.tile) {
    int count = items_from(tile, a.count, (int)a.tile);
    prefetch_strip(a.values, tile + this_warp() * (MOST_TILE / TEAM_WARPS), tile + count,
                   MOST_TILE / TEAM_WARPS);
    prefetch_strip(a.indices, tile + this_warp() * (MOST_TILE / TEAM_WARPS), tile + count,
                   MOST_TILE / TEAM_WARPS);
    sluice_team_barrier();
    UNROLL(1)
    for (int first = this_warp() * BATCH * WARP + this_lane(); first < count;
         first += BATCH * TEAM_THREADS)
      add_rows(a, s, unit, tile + first, count - first, size);
    sluice_team_barrier();
    flush_pages(a, s);
  }
}
KERNEL(pages_of_floats, add_tiles, 4, page_arguments, pages_shared, ROOMY_TEAMS_PER_SM)
KERNEL(pages_of_doubles, add_tiles, 8, page_arguments, pages_shared, ROOMY_TEAMS_PER_SM)

// ---- Rounding ----

INLINE uint64_t round_limbs(const int64_t *limbs, int width, int unit, int size) {
  enum { LOW_WORDS = 3, WORDS = LOW_WORDS + 4 };
  int128 one = 1, low = limbs[2] * (one << width) + limbs[3],
         high = limbs[0] * (one << width) + limbs[1] + (low >> 2 * width);
  int spare = 32 * LOW_WORDS - 2 * width;
  low = (low & ((one << 2 * width) - 1)) << spare;
  uint32_t words[WORDS];
  UNROLL()
  for (int i = 0; i < WORDS; i++)
    words[i] = (uint32_t)(i < LOW_WORDS ? low >> 32 * i : high >> 32 * (i - LOW_WORDS));
  return round_words(words, 1, WORDS, unit - spare, size);
}

INLINE void add_sums(sluice_team *team, page_arguments a, no_shared *shared, int size) {
  int unit = *(const int *)in_global(a.unit);
  a.bins.size = (uint8_t)size;
  for (int64_t bin = warp_in_grid() * WARP + this_lane(); bin < a.bin_count;
       bin += grid_warps() * WARP) {
    int64_t limbs[LIMBS];
    for (int limb = 0; limb < LIMBS; limb++) limbs[limb] = *limb_of(a, limb, (uint32_t)bin);
    uint32_t specials = *specials_of(a, (uint32_t)bin);
    prefetch_to_l2(address_of(a.bins, bin));
    uint64_t sum = specials ? special_sum(specials, size) : round_limbs(limbs, a.width, unit, size);
    if (sum) add_to_float_bin(address_of(a.bins, bin), sum, size);
  }
}
KERNEL(float_sums, add_sums, 4, page_arguments, no_shared, LIGHT_TEAMS_PER_SM)
KERNEL(double_sums, add_sums, 8, page_arguments, no_shared, LIGHT_TEAMS_PER_SM)

void add_by_pages(gpu *g, const updates *u) {
  int64_t count = u->indices.count,
          bytes = u->bin_count * (int64_t)(LIMBS * sizeof(int64_t) + sizeof(uint32_t)),
          resident = teams_for(g, INT64_MAX, ROOMY_TEAMS_PER_SM),
          tile = round_up(ceil_div(count, resident * ceil_div(count, resident * MOST_TILE)),
                          BATCH * TEAM_THREADS);
  page_arguments a = {.count = count_of(&u->indices),
                      view_of(u->values),
                      view_of(u->indices),
                      view_of(u->bins),
                      take(g, SCRATCH, round_up(bytes, sizeof(vector))),
                      take(g, SCRATCH, sizeof *a.unit),
                      (uint32_t)u->bin_count,
                      (uint32_t)tile,
                      min32(63 - bit_length((uint64_t)count), MOST_LIMB_WIDTH),
                      u->indices.skips_none};
  guess_kernel(g, teams_for(g, ceil_div(bytes, TILE_BYTES), LIGHT_TEAMS_PER_SM), &a);
  (a.values.size == 4 ? pages_of_floats : pages_of_doubles)(
      g, teams_for(g, ceil_div(count, tile), ROOMY_TEAMS_PER_SM), &a);
  (a.bins.size == 4 ? float_sums : double_sums)(
      g, teams_for(g, ceil_div(u->bin_count, TEAM_THREADS), LIGHT_TEAMS_PER_SM), &a);
}

// An item's ordinal is its place among the values of its type: an integer itself, or a float's
// magnitude bits with its sign. Everything here is integer arithmetic, and so exact.
#include "core/keys.h"
#include "core/exact.h"
#include "core/number.h"

// `map` gives the ordinals modulo the item's range. NaNs fall outside the two bounds.
typedef struct {
  key_map map;
  int128 lowest, highest;
} ordinals;

static ordinals ordinals_of(sluice_type type, bool by_abs) {
  int size = size_of_type(type);
  uint64_t sign = top_bit(size);
  if (is_float(type)) {
    int128 infinity = infinity_bits(size);
    return by_abs ? (ordinals){{.flip = sign}, 0, infinity}
                  : (ordinals){{.flip = sign - 1, .step = 1}, -infinity, infinity};
  }
  if (!is_signed_integer(type)) return (ordinals){{0}, 0, all_bits(size)};
  return by_abs ? (ordinals){{.flip = all_bits(size), .step = 1}, 0, sign}
                : (ordinals){{0}, -(int128)sign, sign - 1};
}

// ±digits · 2^exponent
typedef struct {
  bool negative, infinite, nan;
  uint64_t digits;
  int exponent;
} exact_number;

static exact_number take_apart(sluice_number number) {
  if (is_integer(number.type)) {
    bool negative = is_signed_integer(number.type) && number.i < 0;
    return (exact_number){.negative = negative, .digits = negative ? -number.u : number.u};
  }
  uint64_t bits = bits_of_double(number.f), magnitude = bits & (top_bit(8) - 1);
  float_parts parts = parts_of(magnitude, 8);
  return (exact_number){.negative = bits != magnitude,
                        .infinite = magnitude == infinity_bits(8),
                        .nan = magnitude > infinity_bits(8),
                        .digits = (uint64_t)parts.digits,
                        .exponent = parts.exponent};
}

// The ordinals on either side of a number, which are equal if the type holds it.
typedef struct {
  int128 below, above;
} bracket;

// Brackets digits · 2^shift. Only a double's 53 digits are ever shifted far to the left.
static bracket bracket_shifted(uint64_t digits, int shift) {
  if (shift >= 0) {
    int128 value = (int128)digits << min64(shift, 65);
    return (bracket){value, value};
  }
  int64_t dropped = min64(-shift, 64);
  int128 below = (int128)digits >> dropped;
  return (bracket){below, below + (below << dropped != digits)};
}

static bracket bracket_magnitude(sluice_type type, exact_number number) {
  if (is_integer(type) || number.digits == 0)
    return bracket_shifted(number.digits, number.exponent);

  int size = size_of_type(type), fraction = fraction_width(size);
  int128 infinity = infinity_bits(size);
  if (number.infinite) return (bracket){infinity, infinity};
  int least_step = least_exponent(size);
  int leading = 63 - __builtin_clzll(number.digits) + number.exponent;
  int step = (int)max64(leading - fraction, least_step);
  bracket steps = bracket_shifted(number.digits, number.exponent - step);
  int128 binade = (int128)(step - least_step) << fraction;
  if (binade + steps.below >= infinity) return (bracket){infinity - 1, infinity};
  return (bracket){binade + steps.below, binade + steps.above};
}

key_test make_key_test(sluice_type type, sluice_test test) {
  ordinals all = ordinals_of(type, test.by_abs);
  exact_number threshold = take_apart(test.threshold);
  bracket at = bracket_magnitude(type, threshold);
  if (threshold.negative) at = (bracket){-at.above, -at.below};

  int128 first = at.above, last = at.below;
  switch (test.compare) {
  case SLUICE_LT: first = all.lowest, last = at.above - 1; break;
  case SLUICE_LE: first = all.lowest; break;
  case SLUICE_GE: last = all.highest; break;
  case SLUICE_GT: first = at.below + 1, last = all.highest; break;
  default: break;
  }
  if (first < all.lowest) first = all.lowest;
  if (last > all.highest) last = all.highest;

  uint64_t every_key = all_bits(size_of_type(type));
  bool negate = test.compare == SLUICE_NE;
  if (threshold.nan || first > last) return (key_test){.last = every_key, .negate = !negate};
  all.map.bias = (uint64_t)-first & every_key;
  return (key_test){.map = all.map, .last = (uint64_t)(last - first), .negate = negate};
}

static key_ranking rank_ordinals(ordinals all, sluice_type type, unsigned ranking, winner wins) {
  uint64_t every_key = all_bits(size_of_type(type));
  uint64_t span = (uint64_t)(all.highest - all.lowest), worst = (uint64_t)all.lowest;
  key_map map = all.map;
  if (wins == LOWEST_WINS) {
    map.invert = every_key;
    map.step = -map.step & every_key;
    worst = ~(uint64_t)all.highest;
  }
  // The numbers go to one end of the keys, which leaves the other end to the NaNs.
  bool nan_wins = is_float(type) && (ranking & SLUICE_NAN_WINS);
  uint64_t floor = is_float(type) && !nan_wins ? every_key - span : 0;
  map.bias = (floor - worst) & every_key;
  return (key_ranking){.map = map, .floor = floor, .ceiling = nan_wins ? span + 1 : every_key};
}

key_ranking make_key_ranking(sluice_type type, unsigned ranking, winner wins) {
  return rank_ordinals(ordinals_of(type, ranking & SLUICE_BY_ABS), type, ranking, wins);
}

key_ranking make_strict_ranking(sluice_type type, winner wins) {
  ordinals all = ordinals_of(type, false);
  all.lowest -= all.map.step; // without its step, each negative float is one place lower
  all.map.step = 0;
  return rank_ordinals(all, type, 0, wins);
}

bool convert_number(sluice_number number, sluice_type type, uint64_t *bits) {
  exact_number parts = take_apart(number);
  int size = size_of_type(type);
  if (is_float(type)) {
    *bits = parts.nan ? canonical_nan(size)
                      : round_magnitude(parts.digits, parts.exponent, false, size) |
                            (parts.negative ? top_bit(size) : 0);
    return true;
  }
  bracket at = bracket_magnitude(type, parts);
  int128 value = parts.negative ? -at.below : at.below;
  *bits = (uint64_t)value & all_bits(size);
  return at.below == at.above && fits(value, type);
}

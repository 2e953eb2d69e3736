// Inputs whose shape decides which way a back end goes: keys, indices into bins, and things to add.
#include "runner.h"

// ---- Keys ----

static void set_whole(operand *op, int64_t i, int64_t value) {
  if (is_float(op->array.type))
    set_float(op, i, (double)value);
  else
    set_integer(op, i, value);
}

// It crosses zero if the type has a sign, and climbs in steps if the type is too narrow.
static void make_ramp(operand *op, bool falling) {
  int shift = 0;
  while (op->array.item_size < 4 && op->count >> shift >> 8 * op->array.item_size) shift++;
  int64_t first = facts[op->array.type].lowest < 0 ? -((op->count + 1) >> shift) / 2 : 0;
  for (int64_t i = 0; i < op->count; i++)
    set_whole(op, falling ? op->count - 1 - i : i, first + (i >> shift));
}

static void make_cluster(operand *op) {
  uint64_t centre = random_bits(), varying = ((uint64_t)2 << below(20)) - 1;
  if (one_in(3)) varying <<= below(8 * op->array.item_size);
  for (int64_t i = 0; i < op->count; i++) set_integer(op, i, centre ^ (random_bits() & varying));
}

static void draw_from_few(operand *op, int64_t values) {
  operand *few = blank(op->array.type, values);
  for (int64_t i = 0; i < values; i++) set_value(few, i, edge_value(op->array.type));
  for (int64_t i = 0; i < op->count; i++) copy_item(few, below(values), op, i);
}

// NaNs of both signs and many payloads.
static void make_mostly_nan(operand *op) {
  uint64_t nan = op->array.type == SLUICE_F32 ? 0x7FC00000 : 0x7FF8000000000000;
  uint64_t varying = is_float(op->array.type) ? UINT64_MAX : 0;
  int64_t rarity = ONE_OF(10, 1000, op->count / 3 + 1, INT64_MAX);
  for (int64_t i = 0; i < op->count; i++)
    set_integer(op, i, one_in(rarity) ? random_bits() : nan | (random_bits() & varying));
}

static void make_spikes(operand *op) {
  int64_t period = (int64_t)2 << below(12), height = ONE_OF(0, 100);
  for (int64_t i = 0; i < op->count; i++)
    set_whole(op, i, (i & (period - 1)) == 0 ? height + below(20) : 30 + below(60));
}

// How many bits a whole number that is not negative may have.
static int digits_of(const operand *op) {
  if (is_float(op->array.type)) return op->array.type == SLUICE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
  return 8 * (int)op->array.item_size - 1;
}

// The sum of four draws is bell-shaped enough, and rounds alike with any C library. Its variance
// is 1.
static double any_normal(void) {
  double sum = -2;
  for (int i = 0; i < 4; i++) sum += (double)(random_bits() >> 11) * 0x1p-53;
  return sum * sqrt(3);
}

static void make_bell(operand *op, bool of_logarithms) {
  double scale = is_float(op->array.type) ? 1 : ldexp(1, digits_of(op) - (of_logarithms ? 16 : 2));
  for (int64_t i = 0; i < op->count; i++) {
    double x = scale * (of_logarithms ? exp2(4 * any_normal()) : any_normal());
    if (is_float(op->array.type))
      set_float(op, i, x);
    else
      set_integer(op, i, (int64_t)x);
  }
}

static void make_morton_codes(operand *op) {
  enum { CLUSTERS = 12, AXES = 3 };
  int levels = digits_of(op) / AXES;
  double centres[CLUSTERS][AXES];
  for (int i = 0; i < CLUSTERS * AXES; i++) centres[i / AXES][i % AXES] = 0.5 + any_normal() / 10;
  for (int64_t i = 0; i < op->count; i++) {
    int64_t cluster = below(CLUSTERS), code = 0;
    for (int axis = 0; axis < AXES; axis++) {
      double x = centres[cluster][axis] + any_normal() / (double)(32 << cluster);
      int64_t cell = (int64_t)(x * (1 << levels));
      for (int level = 0; level < levels; level++)
        code |= (cell >> level & 1) << (AXES * level + axis);
    }
    set_whole(op, i, code);
  }
}

// The bits between the two halves are mostly zeros.
static void make_rows_and_columns(operand *op) {
  int half = (digits_of(op) + 1) / 2;
  int64_t rows = min64(op->count / 20 + 1, INT64_C(1) << (half - 1));
  for (int64_t i = 0; i < op->count; i++) {
    int64_t row = below(rows);
    set_whole(op, i, row << half | (row + below(40)) % rows);
  }
}

// Some items trade places with a close neighbour, and a very few with any other.
static void make_nearly_sorted(operand *op) {
  make_ramp(op, false);
  operand *held = blank_like(op, 1);
  for (int64_t i = 0; i < op->count; i += 1 + below(40)) {
    int64_t j = one_in(100) ? below(op->count) : min64(i + below(100), op->count - 1);
    copy_item(op, i, held, 0), copy_item(op, j, op, i), copy_item(held, 0, op, j);
  }
}

static void make_heavy_hitters(operand *op) {
  make_bell(op, false);
  int64_t values = ONE_OF(1, 3, 50), rarity = ONE_OF(2, 2, 10);
  for (int64_t i = values; i < op->count; i++) {
    if (one_in(rarity)) copy_item(op, below(1 + below(values)), op, i);
  }
}

operand *shaped_keys(sluice_type type, int64_t count, key_shape shape) {
  if (shape == ALL_EQUAL) return filled(type, count, edge_value(type));
  operand *op = blank(type, count);
  switch (shape) {
  case CLUSTERED: make_cluster(op); break;
  case RISING:
  case FALLING: make_ramp(op, shape == FALLING); break;
  case FEW_VALUES: draw_from_few(op, ONE_OF(2, 3, 16)); break;
  case MOSTLY_NAN: make_mostly_nan(op); break;
  case SPIKED: make_spikes(op); break;
  case NORMAL:
  case LOG_NORMAL: make_bell(op, shape == LOG_NORMAL); break;
  case MORTON: make_morton_codes(op); break;
  case ROW_AND_COLUMN: make_rows_and_columns(op); break;
  case NEARLY_SORTED: make_nearly_sorted(op); break;
  case HEAVY_HITTERS: make_heavy_hitters(op); break;
  default:
    for (int64_t i = 0; i < count; i++) set_integer(op, i, random_bits());
  }
  return op;
}

operand *any_keys(sluice_type type, int64_t count) {
  if (one_in(3)) return random_numbers(type, count);
  return shaped_keys(type, count, one_in(5) ? SCATTERED : below(ALL_SHAPES));
}

operand *with_twins(operand *keys) {
  if (!is_float(keys->array.type)) return keys;
  uint64_t sign = (uint64_t)1 << (8 * keys->array.item_size - 1);
  uint64_t nan = keys->array.type == SLUICE_F32 ? 0x7FC00000 : 0x7FF8000000000000;
  for (int64_t i = below(9), gap = ONE_OF(3, 30, 3000); i < keys->count; i += 1 + below(gap))
    set_integer(keys, i, one_in(2) ? random_bits() & sign : random_bits() | nan);
  return keys;
}

// ---- Indices ----

operand *spread_over(operand *indices, int64_t bins, spread how) {
  int64_t n = indices->count, hot[] = {ONE_OF(0, bins - 1, below(bins)), below(bins), below(bins)};
  for (int64_t i = 0; i < n; i++) {
    int64_t bin = below(bins);
    switch (how) {
    case ONE_BIN: bin = hot[0]; break;
    case HOT_BINS: bin = one_in(10) ? bin : hot[below(COUNT_OF(hot))]; break;
    case SKEWED: bin >>= below(64 - __builtin_clzll(bins)); break;
    case IN_ORDER: bin = i * bins / n; break;
    case IN_REVERSE: bin = (n - 1 - i) * bins / n; break;
    default: break;
    }
    set_index(indices, i, bin);
  }
  return indices;
}

operand *dropping(operand *indices) {
  if (!holds(indices->array.type, indices->array.base - 1)) return indices;
  double density = any_density();
  for (int64_t i = 0; i < indices->count; i++) {
    if (chance(density)) set_index(indices, i, -1);
  }
  indices->array = sluice_skipping_none(indices->array);
  return indices;
}

// Besides the neighbours of the range, those that a cut to 32 bits would bring into it.
static wide any_bad_index(const operand *indices, int64_t bins) {
  int base = indices->array.base;
  for (;;) {
    wide bad = ONE_OF(base - 1, base + bins, base + bins, INT32_MIN, UINT32_MAX, (1LL << 32) + base,
                      INT64_MIN, INT64_MAX);
    if (indices->array.skips_none && bad == base - 1) continue;
    if (holds(indices->array.type, bad) && (bad < base || bad >= base + bins)) return bad;
  }
}

int64_t spoil_indices(operand *indices, int64_t bins) {
  int64_t first = ONE_OF(0, indices->count - 1, below(indices->count), below(indices->count));
  set_integer(indices, first, any_bad_index(indices, bins));
  if (one_in(2))
    set_integer(indices, first + below(indices->count - first), any_bad_index(indices, bins));
  return first;
}

// ---- Things to add ----

// Biased exponents, as a float stores them.
typedef struct {
  int64_t first, count;
} binades;

static void set_within(operand *op, int64_t i, binades span, uint64_t kept_bits) {
  int fraction = op->array.type == SLUICE_F32 ? FLT_MANT_DIG - 1 : DBL_MANT_DIG - 1;
  uint64_t sign = (uint64_t)1 << (8 * op->array.item_size - 1);
  uint64_t digits = random_bits() & kept_bits & (sign | (((uint64_t)1 << fraction) - 1));
  set_integer(op, i, digits | (uint64_t)(span.first + below(span.count)) << fraction);
}

static binades binades_of(float_range range, int64_t finite) {
  switch (range) {
  case NARROW:
  case OUTLIERS: return (binades){one_in(2) ? finite / 2 - 4 : below(finite - 40), 1 + below(8)};
  case FULL_RANGE: return (binades){0, finite};
  case SUBNORMAL: return (binades){0, 1 + below(3)};
  case NEAR_OVERFLOW: return (binades){finite - 3 - below(12), 3};
  default: return (binades){finite / 2 - 30, 60};
  }
}

operand *ranged_floats(sluice_type type, int64_t count, float_range range) {
  operand *op = blank(type, count);
  if (range == WHOLE) {
    for (int64_t i = 0; i < count; i++) set_float(op, i, (double)(below(7) - 3));
    return op;
  }
  int64_t finite = type == SLUICE_F32 ? 255 : 2047;
  binades span = binades_of(range, finite);
  uint64_t kept_bits = one_in(4) ? UINT64_MAX >> (65 - 8 * op->array.item_size) : UINT64_MAX;
  if (one_in(4)) kept_bits &= UINT64_MAX << (type == SLUICE_F32 ? 21 : 50); // short digits tie
  for (int64_t i = 0; i < count; i++) set_within(op, i, span, kept_bits);
  for (int64_t odd = count ? ONE_OF(1, 1, 2, 9) : 0; odd > 0; odd--) {
    if (range == OUTLIERS) set_within(op, below(count), (binades){0, finite}, UINT64_MAX);
    if (range == NOT_FINITE)
      set_within(op, below(count), (binades){finite, 1},
                 one_in(4) ? UINT64_MAX : (uint64_t)1 << (8 * op->array.item_size - 1));
  }
  return op;
}

operand *lopsided_floats(void) {
  operand *op = blank(SLUICE_F32, 1 << 20);
  for (int64_t i = 0; i < op->count; i++)
    set_float(op, i, ldexp((double)(7919 * i % 2001 - 1000), (int)(i % 24 - 12)));
  return op;
}

operand *integers_within(sluice_type type, int64_t count, int bits) {
  operand *op = blank(type, count);
  bool has_sign = facts[type].lowest < 0;
  for (int64_t i = 0; i < count; i++) {
    uint64_t random = random_bits();
    set_integer(op, i,
                has_sign ? (uint64_t)((int64_t)random >> (64 - bits)) : random >> (64 - bits));
  }
  return op;
}

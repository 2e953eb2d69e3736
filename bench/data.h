// The inputs, as pure functions of an item's position, and the checksum that verifies outputs.
// Both run where the arrays are, and a reference needs no array at all.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <sluice/sluice.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ inline
#else
#define ANYWHERE inline
#endif
// For a switch that a loop should decide only once.
#define INLINED __attribute__((always_inline)) ANYWHERE

namespace bench {

// ---- Items travel as 64-bit words. A longer record repeats its word, changed at each lap. ----

template <class To, class From> ANYWHERE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

ANYWHERE uint64_t low_bytes(uint64_t word, int64_t size) {
  return size >= 8 ? word : word & ((uint64_t{1} << 8 * size) - 1);
}

ANYWHERE uint64_t encode(double value, sluice_type type, int64_t size) {
  if (type == SLUICE_F32) return same_bits<uint32_t>(float(value));
  if (type == SLUICE_F64) return same_bits<uint64_t>(value);
  return low_bytes(uint64_t(int64_t(value)), size);
}

ANYWHERE int64_t offset_of(const sluice_array &array, int64_t i) {
  if (!array.width) return i * array.item_size;
  return i / array.width * array.pitch + i % array.width * array.item_size;
}

ANYWHERE uint8_t record_byte(uint64_t word, int64_t k) { return (word >> k % 8 * 8) + k / 8; }

ANYWHERE void store(const sluice_array &array, int64_t i, uint64_t word) {
  uint8_t *item = static_cast<uint8_t *>(array.data) + offset_of(array, i);
  if (array.item_size == 4 && array.type != SLUICE_RECORD)
    *reinterpret_cast<uint32_t *>(item) = word;
  else if (array.item_size == 8)
    *reinterpret_cast<uint64_t *>(item) = word;
  else
    for (int64_t k = 0; k < array.item_size; k++) item[k] = record_byte(word, k);
}

ANYWHERE uint64_t load(const sluice_array &array, int64_t i) {
  const uint8_t *item = static_cast<const uint8_t *>(array.data) + offset_of(array, i);
  if (array.item_size == 4 && array.type != SLUICE_RECORD)
    return *reinterpret_cast<const uint32_t *>(item);
  if (array.item_size == 8) return *reinterpret_cast<const uint64_t *>(item);
  uint64_t word = 0;
  for (int64_t k = 0; k < array.item_size; k++) {
    if (k < 8) word |= uint64_t{item[k]} << 8 * k;
    if (item[k] != record_byte(word, k)) return ~word;
  }
  return word;
}

// ---- Inputs ----

enum class Shape : uint8_t {
  UNIFORM,    // floats in [-1, 1], integers over their whole range
  SIXTEENTHS, // the same floats cut to 1/16, so that a scan is exact in any order
  OCTAL,      // 0 to 7, and only 0 past 2^29 items, so that the sum fits 32 bits
  FLAGS,      // 1 where a uniform float's magnitude is at least `parameter`
  ONES,
  UP_TO_8,
  ZIPF,       // 2^20 / k for a uniform k from 1 to 2^20: 14 on average
  GIANT,      // ones, and a single count of 8 * `parameter`, which is the number of counts
  DENSE,      // floats in [-1, 1] with full mantissas, doubles too: multiples of 2^-62
  RISING,     // consecutive floats
  BITS,       // integers of `parameter` random bits
  BELOW,      // integers from 0 up to `parameter`
  SKEWED,     // the same range, with half at 0, a sixth at 1, a twelfth at 2, ...
  QUOTIENTS,  // i / `parameter`
  MULTIPLES,  // i * `parameter`
  RULER,      // running sums of 1, 2, 1, 4, 1, 2, 1, 8, ...: one step in k is k or more
  JITTERED,   // one of the four integers from 4 i
  NORMAL,     // bell-shaped floats with full mantissas, whose standard deviation is `parameter`
  NEAR_ONE,   // ones, but for a share `parameter` of zeros and twos
  CELLS,      // i / `parameter`, but for a share `drift` that has moved to a neighbouring cell
  UNEVEN,     // i * `parameter`, plus up to half of `parameter`
  LOG_NORMAL, // floats whose bits are NORMAL, so that `parameter` counts octaves
  WAVE, // a smooth field with a little noise, which depends on the column of a grid `parameter`
        // wide
  // Keys of `parameter` bits.
  MORTON,        // codes of points in `most` bell-shaped clusters
  NEARLY_SORTED, // `most` keys, each within 32 places of its own but for 1% that are anywhere
  FEW,           // `most` distinct ones
  ENTRIES,       // row << `parameter` | column, in a band of a matrix with `most` rows
};

struct Source {
  Shape shape;
  sluice_type type;
  int64_t size;
  uint64_t seed;
  double parameter;
  double most = HUGE_VAL; // where MULTIPLES, RULER and UNEVEN stop, or a number of things
  double drift = 0;

  ANYWHERE uint64_t mixed(int64_t i) const {
    uint64_t x = (uint64_t(i) + (seed << 40) + 1) * 0x9E3779B97F4A7C15;
    x = (x ^ x >> 31) * 0xBF58476D1CE4E5B9;
    return x ^ x >> 29;
  }

  ANYWHERE uint32_t random(int64_t i) const { return mixed(i) >> 16; }

  ANYWHERE float uniform(int64_t i) const { return float(int32_t(random(i))) * 0x1p-31F; }

  // A number in [-1, 1], stretched to the range of an integer type of 1, 2 or 4 bytes.
  ANYWHERE double scaled(float x) const {
    if (type == SLUICE_F32 || type == SLUICE_F64) return x;
    double top = size == 1 ? INT8_MAX : size == 2 ? INT16_MAX : INT32_MAX;
    return double(llrint(x * top));
  }

  ANYWHERE uint64_t random64(int64_t i) const { return uint64_t{random(~i)} << 32 | random(i); }

  ANYWHERE uint32_t below(int64_t i) const {
    uint32_t bits = random(i + 5), bound = uint32_t(parameter);
    return bound & (bound - 1) ? bits % bound : bits & (bound - 1); // spares a division
  }

  ANYWHERE uint64_t word_of_bits(int64_t i) const {
    return random64(i + 9) & ~uint64_t{0} >> (64 - int(parameter));
  }

  ANYWHERE double capped(double x) const { return x < most ? x : most; }

  ANYWHERE static int64_t ruler(int64_t i) {
    int64_t sum = 0;
    for (int k = 0; i >> k; k++) sum += ((i >> k) - (i >> (k + 1))) << k;
    return sum;
  }

  // The sum of eight random bytes and a fraction, since a logarithm would differ between the host
  // and the GPU. With a `parameter` of 1/2 or more it is a multiple of 2^-92.
  ANYWHERE double normal(int64_t i) const {
    constexpr uint64_t EVEN_BYTES = 0x00FF00FF00FF00FF;
    constexpr int64_t MEAN = 1020, DEVIATION = 209, ONE = 1 << 30;
    uint64_t bytes = mixed(i);
    auto sum =
        int64_t(((bytes & EVEN_BYTES) + (bytes >> 8 & EVEN_BYTES)) * 0x0001000100010001 >> 48);
    int64_t units = (sum - MEAN) * ONE + int32_t(random(~i)) / 4;
    double x = double(units) * (parameter * (1.0 / (DEVIATION * ONE)));
    return size == 4 ? float(x) : x;
  }

  // A direction from 0 to 3 for a given share of the items, and -1 for the rest.
  ANYWHERE int move(int64_t i, double share) const {
    uint32_t bits = random(i + 3);
    return (bits >> 2) < share * 0x1p30 ? int(bits % 4) : -1;
  }

  // The cells are a square grid that wraps around.
  ANYWHERE double cell(int64_t i) const {
    double home = floor(double(i) / parameter);
    int direction = move(i, drift);
    if (direction < 0) return home;
    double step = direction & 2 ? floor(sqrt(most)) : 1;
    double reached = direction & 1 ? home + step : home + most - step;
    return reached < most ? reached : reached - most;
  }

  // A cluster's standard deviation is from 1/16 to 1/128 of the box, which wraps around.
  ANYWHERE uint64_t morton(int64_t i) const {
    constexpr uint64_t SIDE = 1 << 21;
    int64_t cluster = random(~i) % uint32_t(most);
    uint64_t centre = random64(-cluster), code = 0;
    for (int axis = 0; axis < 3; axis++, centre /= SIDE) {
      uint64_t steps = mixed(3 * i + axis);
      uint64_t offset = steps % SIDE + steps / SIDE % SIDE + steps / SIDE / SIDE % SIDE;
      uint64_t x = (centre + (offset >> (3 + cluster % 4))) % SIDE;
      x = (x | x << 32) & 0x001F00000000FFFF;
      x = (x | x << 16) & 0x001F0000FF0000FF;
      x = (x | x << 8) & 0x100F00F00F00F00F;
      x = (x | x << 4) & 0x10C30C30C30C30C3;
      code |= ((x | x << 2) & 0x1249249249249249) << axis;
    }
    return code >> (63 - int(parameter));
  }

  ANYWHERE uint64_t nearly_sorted(int64_t i) const {
    uint64_t largest = ~uint64_t{0} >> (64 - int(parameter));
    uint64_t step = largest / (uint64_t(most) + 32);
    if (!step || move(i, 0.01) >= 0) return word_of_bits(i);
    return (i + random(i + 1) % 32) * step + word_of_bits(i) % step;
  }

  ANYWHERE uint64_t entry(int64_t i) const {
    constexpr uint32_t BAND = 1024;
    uint32_t rows = uint32_t(most), row = random(i) % rows;
    return uint64_t{row} << int(parameter) | (row + rows - BAND / 2 + random(~i) % BAND) % rows;
  }

  // The shapes from MORTON on, which a double cannot hold.
  ANYWHERE uint64_t key(int64_t i) const {
    switch (shape) {
    case Shape::MORTON: return morton(i);
    case Shape::NEARLY_SORTED: return nearly_sorted(i);
    case Shape::FEW: return word_of_bits(random(i) % uint32_t(most));
    default: return entry(i);
    }
  }

  INLINED double value(int64_t i) const {
    switch (shape) {
    case Shape::UNIFORM: return scaled(uniform(i));
    case Shape::SIXTEENTHS: return int(uniform(i) * 16) / 16.0;
    case Shape::OCTAL: return i < 1 << 29 ? random(i) % 8 : 0;
    case Shape::FLAGS: return fabsf(uniform(i)) >= parameter;
    case Shape::ONES: return 1;
    case Shape::UP_TO_8: return random(i + 77) % 9;
    case Shape::ZIPF: return int((1U << 20) / (random(i + 77) % (1U << 20) + 1));
    case Shape::GIANT: return i == (parameter > 12345 ? 12345 : 0) ? 8 * parameter : 1;
    case Shape::DENSE: return size == 4 ? uniform(i) : double(int64_t(random64(i)) >> 1) * 0x1p-62;
    case Shape::RISING: return same_bits<float>(uint32_t((1 << 29) + i % (1 << 30)));
    case Shape::BITS: return double(word_of_bits(i));
    case Shape::BELOW: return below(i);
    case Shape::SKEWED: return int(uint32_t(parameter) / (below(i) + 1) - 1);
    case Shape::QUOTIENTS: return floor(double(i) / parameter);
    case Shape::MULTIPLES: return capped(double(i) * parameter);
    case Shape::RULER: return capped(double(ruler(i)));
    case Shape::JITTERED: return double(4 * i + random(i) % 4);
    case Shape::NORMAL: return normal(i);
    case Shape::NEAR_ONE: return move(i, parameter) < 0 ? 1 : move(i, parameter) & 2;
    case Shape::CELLS: return cell(i);
    case Shape::UNEVEN:
      return i ? capped(double(i * int(parameter) + random(i) % (int(parameter) / 2 + 1))) : 0;
    case Shape::LOG_NORMAL:
      return same_bits<double>(int64_t(normal(i) * 0x1p52) + same_bits<int64_t>(1.0));
    case Shape::WAVE:
      return float(fabs(double(i % int64_t(parameter)) / parameter - 0.375) + uniform(i) * 0x1p-16);
    default: return double(key(i));
    }
  }

  INLINED uint64_t word(int64_t i) const {
    if (shape >= Shape::MORTON) return key(i);
    return shape == Shape::BITS ? word_of_bits(i) : encode(value(i), type, size);
  }
};

// ---- Checksums ----

// The checksum of a sequence of words. Those of its pieces can be made apart and then joined.
struct Digest {
  uint64_t count = 0;
  uint64_t sum = 0;      // of the words' hashes: the same for any order
  uint64_t weighted = 0; // of each hash times its position

  ANYWHERE static uint64_t hash(uint64_t word) {
    word = (word ^ word >> 32 ^ 0x5851F42D4C957F2D) * 0xD6E8FEB86659FD93;
    return word ^ word >> 29;
  }

  ANYWHERE void append(uint64_t word, uint64_t times = 1) {
    join({times, hash(word) * times, hash(word) * (times * (times - 1) / 2)});
  }

  ANYWHERE void join(const Digest &next) {
    weighted += next.weighted + count * next.sum;
    sum += next.sum;
    count += next.count;
  }
};

} // namespace bench

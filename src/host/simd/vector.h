// The vectors of the instruction set that this file is being compiled for.
//
// A `vec` is VECTOR_BYTES of bits. Functions take the `size` of its lanes, 1, 2, 4 or 8 bytes, as a
// constant. common.h has what the compiler's vector extensions express well. Each set adds:
//
//   PER_SET(name)                    the name with the set's suffix, for symbols that are linked
//   greater_bits(a, b, size)         bit i is set if lane i of a is greater than b's, as signed
//   maximum(a, b, size)              of each lane, as signed
//   lesser_words(a, b)               the minimum of each 4-byte lane, as signed
//   other_words(a, b, lesser)        the maximum, given that
//   ones_where(bits, size)           lane i is bit i, for lanes of 2 bytes or more
//   append_lanes(to, v, bits, size)  stores the lanes whose bit is set side by side, and returns
//                                    their end; may clobber a whole vector at `to`
//   permute_words(v, sources)        4-byte lane i is lane sources[i] of v
//   look_up_words(table, indices)    4-byte lane i is table[indices[i]]
//   add_float_pairs(a, b, size)      a[0] + a[1], a[2] + a[3], ..., then the same of b
//   load_first_words(from, count)    zeros after `count` 4-byte lanes, and reads only those; the
//                                    count may be negative or too large
//   load_pieces(from, starts, step)  16-byte piece i is from from + starts[i * step]
//   repeat_record(from, cycle)       a record of up to 16 bytes, and copies of it up to
//                                    REPEATED_BYTES; byte i of `cycle` is i modulo its size
//   interleave(a, b, half, size)     in each piece, the lanes of its low (0) or high (1) half,
//                                    from a and b in turn
//   stream_vector(to, v)             an aligned store that may bypass the cache
//   finish_streaming()               orders such stores before all later ones
//
// defaults.h has a few more, which only NEON does in its own way, and marks.h collects comparisons.
//
// An argument named `bits` may hold anything above the last lane's bit.
#pragma once

#if defined(SET_AVX512)
#include "host/simd/avx512.h"
#elif defined(SET_AVX2)
#include "host/simd/avx2.h"
#elif defined(SET_NEON)
#include "host/simd/neon.h"
#else
#include "host/simd/portable.h"
#endif

// Host calls whose scratch cannot be allocated.
#include "harness/harness.h"

enum { COUNT = 200000 };

// The OpenMP runtime aborts if it is refused, but asks for less than any limit here.
static size_t largest_block = SIZE_MAX;

__attribute__((visibility("default"))) void *aligned_alloc(size_t alignment, size_t size) {
  void *memory;
  if (size > largest_block) return NULL;
  return posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, size)
             ? NULL
             : memory;
}

static sluice_context *open_host(void) {
  return open_context((sluice_options){.backend = SLUICE_ON_HOST, .threads = 7});
}

// The flags go last, and would like more threads and so more scratch than the narrow column.
TEST(columns_in_place_are_never_left_half_compacted) {
  EACH_CASE(i, 6) {
    sluice_context *host = open_host();
    uint8_t *narrow = temporary(COUNT);
    int64_t *flags = temporary(COUNT * sizeof *flags), kept = 0;
    for (int64_t k = 0; k < COUNT; k++) narrow[k] = (uint8_t)k, flags[k] = k % 2 * k;
    sluice_array columns[] = {sluice_host(flags, COUNT), sluice_host(narrow, COUNT)};
    largest_block = (size_t)32 << 10 << i;
    sluice_status status =
        sluice_compact_columns(host, 2, columns, columns[0], columns, SLUICE_NONE, &kept);
    largest_block = SIZE_MAX;
    expect_equal(status, SLUICE_OK);
    expect_equal(2 * kept, COUNT);
    for (int64_t k = 0; k < kept; k++)
      expect(flags[k] == 2 * k + 1 && narrow[k] == (uint8_t)flags[k], "row %" PRId64, k);
  }
}

static sluice_status call_with_scratch(sluice_context *host, int which, sluice_array in,
                                       sluice_array out) {
  sluice_array none = SLUICE_NONE;
  switch (which) {
  case 0: return sluice_sort(host, in, none, SLUICE_ASCENDING, out, none, none);
  case 1: return sluice_top_k(host, in, COUNT / 2, 0, out, none, NULL);
  case 2: return sluice_bin(host, in, out, none);
  default: return sluice_scatter_add(host, in, in, SLUICE_REPRODUCIBLE, out);
  }
}

TEST(a_call_without_memory_changes_nothing_and_the_context_goes_on) {
  EACH_CASE(which, 4) {
    sluice_context *host = open_host();
    int32_t *in = temporary(COUNT * sizeof *in), *out = temporary(COUNT * sizeof *out);
    for (int32_t k = 0; k < COUNT; k++) in[k] = k * 7 % (COUNT - 1), out[k] = -1;
    sluice_array from = sluice_host(in, COUNT), to = sluice_host(out, COUNT);
    largest_block = 32 << 10;
    sluice_status status = call_with_scratch(host, which, from, to);
    largest_block = SIZE_MAX;
    expect_equal(status, SLUICE_NO_MEMORY);
    expect_words(sluice_last_error(host).message, "out of host memory");
    for (int32_t k = 0; k < COUNT; k++) expect_equal(out[k], -1);
    expect_equal(call_with_scratch(host, which, from, to), SLUICE_OK);
  }
}

// The reports of failures that a back end meets.
#include "call.h"

#include <inttypes.h>

sluice_status fail_no_memory(call *c) {
  return fail(c->context, SLUICE_NO_MEMORY,
              "out of %s memory for scratch; free some, or work in smaller pieces",
              c->context->ran_on == SLUICE_ON_GPU ? "GPU" : "host");
}

sluice_status fail_on_sum(call *c, const char *place, int64_t position, sluice_type type) {
  c->context->error.position = position;
  return fail(c->context, SLUICE_OVERFLOW,
              "the sum at %s %" PRId64 " does not fit %s; add into a type that holds it", place,
              position, type_name(type));
}

typedef struct {
  int128 first, end;
} index_range;

static bool is_in_range(void *range, int128 *index) { // NOLINT(readability-non-const-parameter)
  const index_range *allowed = range;
  return *index >= allowed->first && *index < allowed->end;
}

sluice_status fail_on_index(call *c, sluice_status status, const operand *indices, int64_t count) {
  if (status == SLUICE_NO_MEMORY) return fail_no_memory(c);
  int base = indices->array->base;
  index_range allowed = {base, (int128)base + count};
  int64_t position = walk_integers(c->context, indices->array, is_in_range, &allowed) + base;
  c->context->error.position = position;
  return fail(c->context, SLUICE_BAD_ELEMENT,
              "item %" PRId64
              " of `%s` is out of range; make it at least %d and less than %" PRId64,
              position, indices->name, base, base + count);
}

#include "section.h"

#include <string.h>

sluice_type type_of(argument a) {
  static const sluice_type integers[9] = {
      [1] = SLUICE_I8, [2] = SLUICE_I16, [4] = SLUICE_I32, [8] = SLUICE_I64};
  int family = a->type & CFI_type_mask;
  if (a->elem_len > 8) return SLUICE_RECORD;
  if (family == CFI_type_Integer || family == CFI_type_Logical) return integers[a->elem_len];
  return a->type == CFI_type_float    ? SLUICE_F32
         : a->type == CFI_type_double ? SLUICE_F64
                                      : SLUICE_RECORD;
}

// With no address, an array is either an empty expression, or not allocated and of any extents.
void describe_section(section *s, argument a) {
  s->type = SLUICE_UNUSED;
  if (!a) return;
  s->first = a->base_addr;
  s->item_size = (int64_t)a->elem_len;
  s->place = SLUICE_HOST;
  s->count = s->rank = 1;
  axis *last = s->axes;
  *last = (axis){1, s->item_size};
  for (int d = 0; d < a->rank && s->count > 0; d++) {
    axis next = {extent_of(a, d), a->dim[d].sm};
    if (!s->first && next.extent > 0) continue;
    bool is_assumed_size = d == a->rank - 1 && a->dim[d].extent == -1;
    s->count *= is_assumed_size ? -1 : next.extent;
    if (next.stride == last->extent * last->stride)
      last->extent *= next.extent;
    else if (next.extent > 1)
      *++last = next;
  }
  if (s->count > 0) s->rank += last - s->axes;
  if (s->first || s->count == 0) s->type = type_of(a);
}

bool same_section(const section *a, const section *b) {
  return a->first == b->first && a->item_size == b->item_size && a->rank == b->rank &&
         memcmp(a->axes, b->axes, (size_t)a->rank * sizeof(axis)) == 0;
}

bool runs_backwards(const section *s) {
  for (int i = 1; i < s->rank; i++)
    if (s->axes[i].stride < 0) return true;
  return false;
}

bool is_rows(const section *s) { return s->rank == 1 || (s->rank == 2 && s->axes[1].stride > 0); }

int64_t count_planes(const section *s) {
  return s->rank < 3 ? 1 : s->count / (s->axes[0].extent * s->axes[1].extent);
}

sluice_array plane_of(const section *s, int64_t plane) {
  char *start = s->first;
  for (const axis *a = s->axes + 2; a < s->axes + s->rank; plane /= a++->extent)
    start += plane % a->extent * a->stride;
  sluice_array rows = {start,     s->count,        s->item_size,
                       .base = 1, .type = s->type, .place = s->place};
  if (s->rank == 1) return rows;
  rows.width = s->axes[0].extent;
  rows.pitch = s->axes[1].stride;
  rows.count = rows.width * s->axes[1].extent;
  return rows;
}

// ---- Sections that are not rows ----

// The same items, with every axis running towards higher addresses.
static section forwards(section s) {
  for (axis *a = s.axes; a < s.axes + s.rank; a++) {
    if (a->stride > 0) continue;
    s.first += (a->extent - 1) * a->stride;
    a->stride = -a->stride;
  }
  return s;
}

static sluice_status move_planes(sluice_context *context, const section *s, sluice_array contiguous,
                                 packing way) {
  for (int64_t i = 0, planes = count_planes(s); i < planes; i++) {
    sluice_array plane = plane_of(s, i);
    contiguous.count = plane.count;
    sluice_status status = way == PACK ? sluice_copy(context, plane, contiguous)
                                       : sluice_copy(context, contiguous, plane);
    if (status != SLUICE_OK) return status;
    contiguous.data = (char *)contiguous.data + plane.count * plane.item_size;
  }
  return SLUICE_OK;
}

INLINE void reverse_blocks(char *low, int64_t count, int64_t block, int64_t word) {
  for (char *high = low + (count - 1) * block; low < high; low += block, high -= block) {
    for (int64_t i = 0; i < block; i += word) {
      uint64_t bits = load_bits(low + i, word);
      store_bits(low + i, word, load_bits(high + i, word));
      store_bits(high + i, word, bits);
    }
  }
}

// Turns contiguous items from the order of forwards() into the section's, or back.
static void reverse_axes(const section *s, char *items) {
  int64_t block = s->item_size;
  for (const axis *a = s->axes; a < s->axes + s->rank; block *= a++->extent) {
    if (a->stride > 0) continue;
    for (char *at = items; at < items + s->count * s->item_size; at += a->extent * block) {
      if (block % 8 == 0)
        reverse_blocks(at, a->extent, block, 8);
      else if (block % 4 == 0)
        reverse_blocks(at, a->extent, block, 4);
      else
        reverse_blocks(at, a->extent, block, 1);
    }
  }
}

sluice_status move_section(sluice_context *context, const section *s, sluice_array contiguous,
                           packing way) {
  section rising = forwards(*s);
  if (way == UNPACK) reverse_axes(s, contiguous.data);
  sluice_status status = move_planes(context, &rising, contiguous, way);
  if (way == PACK) reverse_axes(s, contiguous.data);
  return status;
}

// A Fortran array as Sluice sees it: items in array element order, along the fewest axes.
#pragma once

#include "common/array.h"

#include <ISO_Fortran_binding.h>

// An argument of any type and rank. Null if it is absent.
typedef const CFI_cdesc_t *argument;

// gfortran passes a variable that is not allocated, which counts as absent, with a null address.
static inline bool is_present(argument a) { return a && a->base_addr; }

typedef struct {
  int64_t extent, stride; // in items, and in bytes
} axis;

typedef struct {
  char *first;
  int64_t count; // negative for an assumed-size array
  int64_t item_size;
  sluice_type type; // SLUICE_UNUSED if the array is absent or not allocated
  sluice_place place;
  int64_t rank; // at least 1. The first axis is a run of adjacent items, if only of one
  axis axes[CFI_MAX_RANK + 1];
} section;

// Logicals are integers of their size, and whatever is no number is a record.
sluice_type type_of(argument);

void describe_section(section *, argument);
bool same_section(const section *, const section *);
bool runs_backwards(const section *);

// Whether the section is rows with one pitch. If so, rows_of is all of it, and else its first
// plane.
bool is_rows(const section *);
sluice_array rows_of(const section *);

typedef enum { PACK, UNPACK } packing;

// Copies between a section and contiguous memory, which is on the host if the section runs
// backwards. Only the library touches the section, which may be on the GPU. Unpacking leaves the
// contiguous items in some other order.
sluice_status move_section(sluice_context *, const section *, sluice_array contiguous, packing);

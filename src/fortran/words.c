// What the library's messages say to a Fortran program.
#include "bridge.h"

#include <stdio.h>
#include <string.h>

// A column's two arrays have the names that sluice_column gives them.
static operand_name name_in_fortran(const char *name, int column) {
  operand_name n;
  bool is_input = !strcmp(name, "in") || !strcmp(name, "keys");
  if (column)
    snprintf(n.text, sizeof n.text, "columns(%d)%%%s", column, is_input ? "in" : "out");
  else
    snprintf(n.text, sizeof n.text, "%s", strcmp(name, "flags") ? name : "mask");
  return n;
}

// It has no unsigned integers.
static const char *type_in_fortran(sluice_type type) {
  static const char *const names[] = {
      [SLUICE_UNUSED] = "none",        [SLUICE_RECORD] = "record",
      [SLUICE_I8] = "integer(int8)",   [SLUICE_I16] = "integer(int16)",
      [SLUICE_I32] = "integer(int32)", [SLUICE_I64] = "integer(int64)",
      [SLUICE_F32] = "real(real32)",   [SLUICE_F64] = "real(real64)"};
  return names[type];
}

const vocabulary fortran_words = {
    .operand = name_in_fortran,
    .type = type_in_fortran,
    .floats = "reals",
    .counts = "sizes",
    .is_absent = "is absent or not allocated",
    .is_record = "has a type or kind that Sluice can only move",
    .is_bool = "is logical",
    .as_in_place = "pass the very array that is the input",
    .a_constant = "the module's constants for it",
    .a_bool = ".true. or .false.",
    .no_ranking = "leave out `by_abs` and `nan_wins`",
    .by_rows = "leave them out",
    .default_options = "leave it out for the default",
    .bad_test = "`compare` is no comparison; use SLUICE_LT, _LE, _EQ, _NE, _GE or _GT"};

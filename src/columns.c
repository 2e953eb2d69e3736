#include "columns.h"

// As in "values[12]". snprintf would take longer than a small call.
static void name_column(char *name, const char *array, int column) {
  while (*array) *name++ = *array++;
  *name++ = '[';
  if (column >= 10) *name++ = (char)('0' + column / 10);
  *name++ = (char)('0' + column % 10);
  memcpy(name, "]", sizeof "]");
}

sluice_status list_columns(call *c, column_table *table, int columns, const sluice_array *in,
                           const sluice_array *out, const char *out_name) {
  TRY(begin_call(c));
  if (columns < 1 || columns > SLUICE_MAX_COLUMNS || !in || !out)
    return fail(c->context, SLUICE_BAD_ARGUMENT,
                "`columns` is %d, or `in` or `%s` is null; pass from 1 to %d arrays in each",
                columns, out_name, SLUICE_MAX_COLUMNS);
  c->operands = table->operands;
  c->operand_count = 2 * columns;
  for (int i = 0; i < c->operand_count; i++) {
    bool is_input = i < columns;
    int column = is_input ? i : i - columns;
    table->arrays[i] = is_input ? in[column] : out[column];
    name_column(table->names[i], is_input ? "in" : out_name, column);
    table->operands[i] =
        (operand)OPERAND(table->names[i], &table->arrays[i], ANY_ITEMS, is_input ? READ : WRITTEN);
  }
  return SLUICE_OK;
}

sluice_status check_columns(call *c, const operand *in, const operand *out, int columns) {
  TRY(check_operands(c));
  for (int i = 0; i < columns; i++) {
    TRY(check_same_count(c, &in[i], in));
    TRY(check_same_type(c, &out[i], &in[i]));
  }
  return SLUICE_OK;
}

#include "calls/columns.h"
#include "core/overlap.h"

void list_columns(call *c, int columns, const sluice_array *in, const sluice_array *out,
                  const operand *like) {
  if (columns < 1 || columns > SLUICE_MAX_COLUMNS || !in || !out) return;
  for (int i = 0; i < columns; i++) {
    operand *input = &c->operands[i], *output = &c->operands[columns + i];
    *input = (operand)OPERAND("in", in[i], ANY_ITEMS, READ);
    *output = *like;
    output->given = out[i];
    input->column = output->column = (uint8_t)(i + 1);
    if (like->replaces) output->replaces = output->column;
  }
  c->operand_count = 2 * columns;
}

sluice_status check_columns(call *c, int columns) {
  if (columns == 0)
    return REFUSE(
        c,
        "`columns` is out of range, or one of its lists is null; pass from 1 to %d arrays in each",
        SLUICE_MAX_COLUMNS);
  for (int i = 0; i < columns; i++) {
    TRY(check_same_count(c, i, 0));
    TRY(check_same_type(c, columns + i, i));
  }
  return SLUICE_OK;
}

void begin_columns(column_walk *w, const call *c, int columns, column_set chosen,
                   const sluice_array *steering) {
  const operand *out = c->operands + columns;
  w->in = c->operands, w->out = out, w->joinable = w->count = w->done = 0;
  int64_t widths[SLUICE_MAX_COLUMNS];
  for (int i = 0; i < columns; i++) {
    if (!(chosen >> i & 1)) continue;
    bool is_last = columns > 1 && is_in_place(steering, &out[i].array);
    w->joinable += !is_last;
    widths[i] = is_last ? -1 : out[i].array.item_size;
    int place = w->count++;
    for (; place > 0 && widths[w->order[place - 1]] < widths[i]; place--)
      w->order[place] = w->order[place - 1];
    w->order[place] = (uint8_t)i;
  }
  if (c->backend == c->context->host || !is_contiguous(steering) || steering->skips_none)
    w->joinable = 0;
}

static bool has_plain_words(const sluice_array *array, int64_t size) {
  return array->count > 0 && is_contiguous(array) && array->item_size == size && 8 % size == 0 &&
         (uintptr_t)array->data % (uintptr_t)size == 0;
}

const joined_columns *next_columns(column_walk *w, sluice_array *in, sluice_array *out) {
  *in = w->in[w->order[w->done]].array, *out = w->out[w->order[w->done]].array;
  joined_columns *joined = &w->joined;
  for (joined->count = 0; joined->count < MOST_JOINED && w->done < w->joinable; w->done++) {
    const sluice_array *from = &w->in[w->order[w->done]].array,
                       *to = &w->out[w->order[w->done]].array;
    if (!has_plain_words(from, in->item_size) || !has_plain_words(to, in->item_size)) break;
    joined->pairs[joined->count++] = (column_pair){from->data, to->data};
  }
  w->done += joined->count == 0;
  return joined->count ? joined : NULL;
}

column_set moved_columns(const call *c, int columns) {
  column_set set = 0;
  for (int i = 0; i < columns; i++)
    set |= (column_set)(c->operands[columns + i].array.count > 0) << i;
  return set;
}

column_set columns_in_place(const call *c, int columns) {
  column_set set = 0;
  for (int i = 0; i < columns; i++)
    set |= (column_set)is_in_place(&c->operands[i].array, &c->operands[columns + i].array) << i;
  return set;
}

int64_t widest_of(const call *c, column_set set) {
  int64_t widest = 0;
  for (; set; set &= set - 1)
    widest = max64(widest, c->operands[__builtin_ctzll(set)].array.item_size);
  return widest;
}

sluice_array take_spare(char **spare, sluice_array model, const sluice_array *lead) {
  sluice_array array = {*spare,
                        lead->count,
                        model.item_size,
                        .base = model.base,
                        .type = model.type,
                        .place = lead->place,
                        .pending = lead->pending};
  *spare += spare_bytes(array.count, array.item_size);
  return array;
}

// No gather can fail, since its indices are a permutation and it takes no scratch.
void permute_columns(backend *b, const call *c, int columns, column_set chosen, gather_job job,
                     char *spare, result *r) {
  column_set in_place = chosen & columns_in_place(c, columns);
  column_walk walk;
  begin_columns(&walk, c, columns, chosen & ~in_place, &job.indices);
  while (walk.done < walk.count) {
    job.joined = next_columns(&walk, &job.in, &job.out);
    b->ops->gather(b, &job, r);
  }
  for (job.joined = NULL; in_place; in_place &= in_place - 1) {
    int i = __builtin_ctzll(in_place);
    const sluice_array *column = &c->operands[i].array;
    job.in = take_spare(&(char *){spare}, *column, column), job.out = array_at(c, columns + i);
    b->ops->copy(b, column, 0, &job.in, 0, column->count);
    b->ops->gather(b, &job, r);
  }
}

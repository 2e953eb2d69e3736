// Sort, of one array or a table. The permutation and the offsets follow the columns among the
// operands.
#include "calls/columns.h"
#include "calls/segments.h"
#include "core/keys.h"

typedef struct {
  int keys;
  column_set descending;
  sluice_direction worst; // a direction that is neither, if there is one
} sort_options;

static int columns_of(const call *c) { return c->operand_count / 2 - 1; }
static int permutation_of(const call *c) { return c->operand_count - 2; }
static int offsets_of(const call *c) { return c->operand_count - 1; }

static bool has_segments(const call *c) {
  const sluice_array *offsets = &c->operands[offsets_of(c)].array;
  return is_wanted(offsets) || offsets->is_every;
}

static sluice_status plan_sort(call *c) {
  const sort_options *options = c->options;
  TRY(check_choice(c, "direction", options->worst, SLUICE_DESCENDING));
  TRY(check_columns(c, columns_of(c)));
  if (options->keys < 1 || options->keys > columns_of(c))
    return REFUSE(c, "`keys` is %d; pass from 1 to the number of columns", options->keys);
  TRY(check_holds_index(c, permutation_of(c), array_at(c, 0).count - 1));
  need_room(c, array_at(c, 0).count);
  if (has_segments(c)) {
    TRY(check_segments_to_order(c, 0, offsets_of(c)));
    // The number of segments shapes the launches, so it cannot be left pending. Offsets that have
    // nothing to sort are checked on the host.
    segmentation segments = segments_of(c, 0, offsets_of(c));
    c->ends_on_host = segments.offsets.pending || (segments.length && c->is_pending) ||
                      segments.count == 0 || c->room == 0 ||
                      !(moved_columns(c, columns_of(c)) || array_at(c, permutation_of(c)).count);
  }
  return check_room_in_place(c);
}

// For one key, with no outputs yet.
static sort_job job_for(const call *c, int key) {
  const sort_options *options = c->options;
  sluice_direction direction =
      options->descending >> key & 1 ? SLUICE_DESCENDING : SLUICE_ASCENDING;
  return (sort_job){.keys = array_at(c, key),
                    .order = make_key_order(array_at(c, key).type, direction),
                    .segments =
                        has_segments(c) ? segments_of(c, 0, offsets_of(c)) : (segmentation){0}};
}

// Finds the permutation with a stable sort by each key, from the least significant, and then moves
// the columns. Only the last sort writes a column, so that none has changed if one fails.
static sluice_status sort_table(backend *b, const call *c, result *r) {
  int keys = ((const sort_options *)c->options)->keys, columns = columns_of(c);
  column_set others = moved_columns(c, columns) & ~(column_set)1,
             later_keys = ALL_COLUMNS >> 1 >> (64 - keys);
  sluice_array first = array_at(c, 0), order = array_at(c, permutation_of(c)),
               own_order = is_wanted(&order) ? SLUICE_NONE : index_type(first.count - 1);
  char *spare = b->ops->spare(
      b, spare_bytes(first.count, own_order.item_size) +
             spare_bytes(
                 first.count,
                 max64(widest_of(c, later_keys | (others & columns_in_place(c, columns))), 1)));
  if (!spare) return SLUICE_NO_MEMORY;
  if (is_wanted(&own_order)) order = take_spare(&spare, own_order, &first);
  order.pending = first.pending;

  gather_job by_order = {.indices = order, .within = job_for(c, 0).segments.offsets};
  for (int key = keys - 1; key >= 0; key--) {
    sort_job job = job_for(c, key);
    if (key == keys - 1) {
      job.permutation = order;
    } else {
      by_order.in = job.keys;
      by_order.out = job.keys = take_spare(&(char *){spare}, job.keys, &first);
      b->ops->gather(b, &by_order, r);
      job.values = job.sorted_values = order;
      job.is_leading_key = true;
    }
    if (key == 0) job.sorted_keys = array_at(c, columns);
    TRY(b->ops->sort(b, &job, r));
  }
  permute_columns(b, c, columns, others, by_order, spare, r);
  return SLUICE_OK;
}

static sluice_status submit_sort(backend *b, const void *work, result *r) {
  const call *c = work;
  int columns = columns_of(c);
  column_set moved = moved_columns(c, columns), others = moved & ~(column_set)1;
  sort_job job = job_for(c, 0);
  job.sorted_keys = array_at(c, columns), job.permutation = array_at(c, permutation_of(c));
  if ((!moved && job.permutation.count == 0) || (has_segments(c) && job.segments.count == 0))
    return SLUICE_OK;
  if (others) {
    job.values = array_at(c, __builtin_ctzll(others));
    job.sorted_values = array_at(c, columns + __builtin_ctzll(others));
  }
  bool is_plain = !c->in_place && !has_segments(c);
  bool is_one_job = ((const sort_options *)c->options)->keys == 1 && !(others & (others - 1)) &&
                    (is_plain || !others || carries_values(&job));
  if (c->room < c->needed && !(is_one_job && is_plain)) return SLUICE_OK;
  return is_one_job ? b->ops->sort(b, &job, r) : sort_table(b, c, r);
}

static sluice_status finish_sort(call *c) {
  sluice_array offsets = array_at(c, offsets_of(c));
  if (offsets.count > 0 && (c->result.status != SLUICE_OK || c->ends_on_host))
    TRY(fail_on_offset(c, &offsets, array_at(c, 0).count));
  return finish_outputs(c);
}

static const procedure sorting = {plan_sort, submit_sort, .finish = finish_sort};

static void add_direction(sort_options *options, int key, sluice_direction direction) {
  options->descending |= (column_set)(direction == SLUICE_DESCENDING) << key;
  if ((unsigned)direction > SLUICE_DESCENDING) options->worst = direction;
}

sluice_status sluice_sort(sluice_context *context, sluice_array keys, sluice_array values,
                          sluice_direction direction, sluice_array sorted_keys,
                          sluice_array sorted_values, sluice_array permutation) {
  sort_options options = {.keys = 1};
  add_direction(&options, 0, direction);
  operand operands[] = {
      OPERAND("keys", keys, NUMBERS, READ | LEADS | FIELD),
      OPERAND("values", values, ANY_ITEMS, is_wanted(&sorted_values) ? READ : READ | OPTIONAL),
      IN_PLACE_OPERAND("sorted_keys", sorted_keys, NUMBERS, WRITTEN | OPTIONAL, 0),
      IN_PLACE_OPERAND("sorted_values", sorted_values, ANY_ITEMS, WRITTEN | OPTIONAL, 1),
      OPERAND("permutation", permutation, INDICES, WRITTEN | OPTIONAL),
      OPERAND("offsets", SLUICE_NONE, INDICES, OPTIONAL)};
  return make_call(&(call){CALL(context, __func__, &sorting, operands), OPTIONS(options)});
}

sluice_status sluice_sort_columns(sluice_context *context, int keys, int columns,
                                  const sluice_array *in, const sluice_direction *directions,
                                  sluice_array offsets, const sluice_array *out,
                                  sluice_array permutation) {
  // What lies outside the segments has to come back from a GPU as it was.
  uint16_t use = WRITTEN | OPTIONAL | (is_wanted(&offsets) ? READ : 0);
  sort_options options = {.keys = keys};
  operand operands[MOST_OPERANDS];
  call c = {context, __func__, &sorting, operands, OPTIONS(options)};
  list_columns(&c, columns, in, out, &(operand)IN_PLACE_OPERAND("out", {0}, ANY_ITEMS, use, 0));
  for (int key = 0; key < keys && key < c.operand_count / 2; key++) {
    operands[key].kind = NUMBERS;
    operands[key].use |= key == 0 ? LEADS | FIELD : is_wanted(&out[key]) ? 0 : FIELD;
    if (directions) add_direction(&options, key, directions[key]);
  }
  operands[c.operand_count++] = (operand)OPERAND("permutation", permutation, INDICES, use);
  operands[c.operand_count++] = (operand)OFFSETS_OPERAND(0);
  return make_call(&c);
}

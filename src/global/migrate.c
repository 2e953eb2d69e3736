// Migrate: bin the rows by their destinations, and shuffle them.
#include "core/keys.h"
#include "core/overlap.h"
#include "global/sweep.h"

#include <inttypes.h>

// A sweep lists only the rows that leave, if at most one of so many does.
enum { ROWS_PER_LEAVER = 12 };

typedef struct {
  shuffle *s;
  bool sweeps, has_routes;
  bool few_leave;
  sluice_array leavers, destinations; // those few, in order, and where they go
  sluice_array cuts;                  // on the back end
  arena spare;                        // for the rows that stay, of any one column
} migration;

static operand *destinations_of(shuffle *s) { return &s->operands[2 * s->columns]; }

// ---- Scratch ----

static bool needs_spare(const shuffle *s, int c) {
  sluice_array in = input_of(s, c);
  return s->to[c].width > 1 || is_in_place(&in, &s->to[c]);
}

static void lay_out(void *work, arena *from) {
  migration *m = work;
  shuffle *s = m->s;
  int64_t items = s->co->items, few = m->sweeps ? items / ROWS_PER_LEAVER : 0, widest = 0;
  s->order = take_array(from, index_type(items), items);
  m->leavers = take_array(from, s->order, few);
  m->destinations = take_array(from, destinations_of(s)->array, few);
  m->cuts = take_array(from, sluice_host(s->cuts, 0), s->co->group.size + INT64_C(1));
  if (!m->has_routes) return;

  take_outputs(s, from);
  for (int c = 0; c < s->columns; c++) {
    s->to[c] = output_of(s, c);
    if (!m->sweeps && needs_spare(s, c)) widest = max64(widest, s->to[c].item_size);
  }
  m->spare = *from;
  take_bytes(from, widest * s->staying);
  s->outbox = take_box(s, from, s->columns, s->leaving);
  s->inbox = take_inbox(s, from, s->arriving);
}

// ---- Listing the rows ----

static sluice_array as_ranks(sluice_array destinations) {
  destinations.base = 0, destinations.skips_none = is_signed_integer(destinations.type);
  return destinations;
}

static sluice_status fail_on_destination(shuffle *s) {
  operand *o = destinations_of(s);
  o->array = as_ranks(o->array);
  sluice_status status = fail_on_index(&s->c, 2 * s->columns, s->co->group.size);
  if (status != SLUICE_BAD_ELEMENT) return status;
  return fail(s->c.context, status,
              "item %" PRId64 " of `%s` is no rank; make it from 0 to %d, or -1 to drop the item",
              s->c.context->last.error.position += o->given.base, NAME(o), s->co->group.size - 1);
}

// Sets the cuts, and the order if that is wanted.
static sluice_status bin_by_rank(migration *m, sluice_array destinations, sluice_array order) {
  shuffle *s = m->s;
  result r;
  TRY(run_bin(s->c.context, s->c.backend, &(bin_job){as_ranks(destinations), m->cuts, .out = order},
              &r));
  if (r.status != SLUICE_OK) return fail_on_destination(s);
  return fetch_array(s, m->cuts, sluice_host(s->cuts, m->cuts.count));
}

static sluice_status list_rows(migration *m) {
  shuffle *s = m->s;
  int self = s->co->group.rank;
  if (s->co->items == 0) return SLUICE_OK;
  upload(&s->c);
  sluice_array all = destinations_of(s)->array;
  if (m->sweeps) {
    key_test leaves = make_key_test(all.type, sluice_if(SLUICE_NE, self));
    result r;
    TRY(run_select(s->c.context, s->c.backend,
                   &(select_job){all, all, leaves, m->destinations, .indices = m->leavers}, &r));
    m->few_leave = r.count <= m->leavers.count;
    s->staying = all.count - r.count;
    if (m->few_leave) return bin_by_rank(m, slice(m->destinations, 0, r.count), SLUICE_NONE);
  }
  TRY(bin_by_rank(m, all, s->order));
  s->staying = s->cuts[self + 1] - s->cuts[self];
  return SLUICE_OK;
}

// ---- Packing ----

static void keep_rows(backend *b, const migration *m, int c, result *r) {
  const shuffle *s = m->s;
  arena spare = m->spare;
  gather_job job = {input_of(s, c), slice(s->order, s->cuts[s->co->group.rank], s->staying),
                    .out = needs_spare(s, c) ? take_array(&spare, s->to[c], s->staying)
                                             : slice(s->to[c], s->before, s->staying)};
  b->ops->gather(b, &job, r);
  if (needs_spare(s, c)) b->ops->copy(b, &job.out, 0, &s->to[c], s->before, s->staying);
}

static sluice_status submit_packing(backend *b, const void *work, result *r) {
  const migration *m = work;
  shuffle *s = m->s;
  if (m->few_leave) {
    sweep_runs(s, slice(m->leavers, 0, s->co->items - s->staying), m->destinations);
  } else if (m->sweeps) {
    sweep_lists(s);
  } else {
    pack_rows(b, s, s->cuts, s->co->group.size, false, r);
    for (int c = 0; c < s->columns && s->staying > 0; c++) keep_rows(b, m, c, r);
  }
  return SLUICE_OK;
}

// ---- The call ----

// The boxes' sizes are known only with the routes. If scratch has to grow for them, the rows are
// listed again.
static sluice_status prepare(migration *m) {
  if (m->has_routes) TRY(fit_outputs(m->s));
  bool is_new;
  TRY(reserve_scratch(m->s, lay_out, m, &is_new));
  return is_new || !m->has_routes ? list_rows(m) : SLUICE_OK;
}

static sluice_status migrate(shuffle *s) {
  sluice_status own = plan_shuffle(s, NULL, NULL);
  if (own == SLUICE_OK) own = check_same_count(&s->c, 2 * s->columns, 0);
  TRY(match_calls(s->co, own, destinations_of(s)->array.count,
                  (terms){.common = {own ? 0 : hash_of_columns(s)}}));
  migration m = {s, .sweeps = can_sweep(s)};
  TRY(find_routes(s, prepare(&m)));
  m.has_routes = true;
  TRY(exchange_rows(s, prepare(&m), submit_packing, &m));
  return finish_shuffle(s, SLUICE_OK);
}

sluice_status sluice_global_migrate(sluice_context *context, sluice_group group,
                                    sluice_array destinations, int columns, const sluice_array *in,
                                    const sluice_array *out, sluice_share *share) {
  COLLECTIVE co;
  TRY(begin_collective(&co, context, group, __func__));
  SHUFFLE s;
  begin_shuffle(&s, &co, columns, in, out, WRITTEN);
  s.operands[s.c.operand_count++] =
      (operand)OPERAND("destinations", destinations, INTEGERS, READ | POSITIONS | FIELD);
  return report_share(&s, migrate(&s), share);
}

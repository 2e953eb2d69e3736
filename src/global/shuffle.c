// The plan of a shuffle, its scratch and its end.
#include "global/shuffle.h"
#include "host/host.h"

#include <stdlib.h>

// ---- Planning ----

void begin_shuffle(shuffle *s, collective *co, int columns, const sluice_array *in,
                   const sluice_array *out, uint16_t use) {
  static const procedure no_steps = {0};
  *s = (shuffle){co, {co->c.context, co->c.name, &no_steps, .operands = s->operands}, .columns = 0};
  list_columns(&s->c, columns, in, out, &(operand)IN_PLACE_OPERAND("out", {0}, ANY_ITEMS, use, 0));
  s->columns = s->c.operand_count / 2;
}

void end_shuffle(shuffle *s) {
  free(s->tables);
  free(s->messages);
}

static void take_tables(shuffle *s, layout *lay_out, void *work, arena *from) {
  int64_t ranks = s->co->group.size;
  s->cuts = TAKE(from, int64_t, ranks + 1);
  s->words = TAKE(from, int64_t, 2 * ranks + 1);
  s->targets = TAKE(from, notice, ranks);
  s->sources = TAKE(from, notice, ranks);
  s->notices = TAKE(from, sluice_message, 2 * ranks);
  if (lay_out) lay_out(work, from);
}

static sluice_status reserve_tables(shuffle *s, layout *lay_out, void *work) {
  arena trial = {0};
  take_tables(s, lay_out, work, &trial);
  s->tables = calloc(trial.next, 1);
  if (!s->tables) return fail_no_memory(s->c.context, s->c.context->host);
  take_tables(s, lay_out, work, &(arena){.next = (uintptr_t)s->tables});
  return SLUICE_OK;
}

sluice_status plan_shuffle(shuffle *s, layout *tables, void *work) {
  TRY(s->co->excuse);
  if (!s->co->group.exchange)
    return REFUSE(&s->c, "`group` has no `exchange`; give it one, or make it with sluice_mpi");
  TRY(check_operands(&s->c));
  TRY(check_columns(&s->c, s->columns));
  TRY(choose_backend(&s->c));
  s->place = gpu_of_call(&s->c) ? SLUICE_DEVICE : SLUICE_HOST;
  return reserve_tables(s, tables, work);
}

int64_t hash_of_columns(const shuffle *s) {
  uint64_t hash = 0;
  for (int c = 0; c < s->columns; c++) {
    sluice_array in = input_of(s, c);
    hash = (hash ^ hash >> 32 ^ ((uint64_t)in.item_size << 4 | in.type)) * 0x9E3779B97F4A7C15;
  }
  return (int64_t)hash;
}

sluice_status fit_outputs(shuffle *s) {
  need_room(&s->c, s->share.count);
  return check_room(&s->c, s->c.room, s->share.count);
}

// ---- Scratch ----

arena take_box(const shuffle *s, arena *from, int columns, int64_t rows) {
  arena box = *from;
  for (int c = 0; c < columns; c++) take_array(from, input_of(s, c), rows);
  return box;
}

static void take_stand_ins(shuffle *s, arena *from, uint16_t use) {
  if (s->place == SLUICE_HOST) return;
  EACH_OPERAND(o, &s->c) {
    if (!(o->use & use) || !is_wanted(&o->given) || o->given.place == SLUICE_DEVICE) continue;
    o->staged = take_array(from, o->array, o->array.count).data;
    use_stand_in(o);
  }
}

void take_outputs(shuffle *s, arena *from) { take_stand_ins(s, from, WRITTEN); }

static void take_all(shuffle *s, layout *lay_out, void *work, arena *from) {
  take_stand_ins(s, from, READ);
  lay_out(work, from);
}

sluice_status reserve_scratch(shuffle *s, layout *lay_out, void *work, bool *is_new) {
  enum { NOWHERE = 256 }; // not null, which would mean no stand-in
  arena trial = {NOWHERE, s->place};
  take_all(s, lay_out, work, &trial);
  backend *b = s->c.backend;
  gpu_backend *gpu = gpu_of_call(&s->c);
  int64_t bytes = with_headroom((int64_t)trial.next - NOWHERE), held = b->scratch_bytes;
  void *memory = gpu ? gpu->staging(gpu, bytes, true) : reserve(b, GLOBAL_SCRATCH, bytes);
  if (gpu) TRY(check_gpu(s->c.context, gpu));
  if (!memory) return fail_no_memory(s->c.context, b);
  *is_new = b->scratch_bytes != held;
  take_all(s, lay_out, work, &(arena){(uintptr_t)memory, s->place});
  return SLUICE_OK;
}

sluice_status fetch_array(shuffle *s, sluice_array from, sluice_array to) {
  transfer(s->c.context, from, to, 0, from.count);
  return s->place == SLUICE_HOST ? SLUICE_OK : check_gpu(s->c.context, gpu_of_call(&s->c));
}

// ---- The end ----

// Only a GPU can still fail, so ranks on hosts need not wait for each other.
sluice_status finish_shuffle(shuffle *s, sluice_status own) {
  if (s->fault) own = s->fault;
  gpu_backend *gpu = gpu_of_call(&s->c);
  if (gpu && own == SLUICE_OK) {
    deliver_all(&s->c, s->share.count);
    if (s->c.drains) gpu->drain(gpu);
    own = check_gpu(s->c.context, gpu);
  }
  return s->any_on_gpu ? agree(s->co, own, NULL, 0) : own;
}

sluice_status report_share(const shuffle *s, sluice_status status, sluice_share *share) {
  if (status == SLUICE_TOO_SMALL) s->c.context->last.error.needed = s->share.count;
  if (share && (status == SLUICE_OK || status == SLUICE_TOO_SMALL)) *share = s->share;
  return status;
}

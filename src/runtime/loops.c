// The library's side of sluice/loop.h: it lends a loop its memory, and reads the loop's report.

// First, since its parameters would shadow the library's types.
#include <sluice/loop.h>

#include "runtime/loops.h"

#include <inttypes.h>
#include <stdlib.h>

struct user_loop {
  sluice_handle handle; // or 0, if the loop is not open
  int64_t items;        // of a list
  sluice_loop_report *report;
  sluice_loop_state *state; // with its links, where the context's regions run
  int link_shift;           // there are 2^this links
  uint16_t epoch;           // of the last loop, or 0 if the state has to be cleared
  int life;                 // of the GPU, whose memory a reset takes away
};

// ---- Memory ----

static int64_t state_bytes(int link_shift) {
  return round_up((int64_t)(sizeof(sluice_loop_state) + (sizeof(uint64_t) << link_shift)),
                  SLUICE_STATE_ALIGNMENT);
}

static bool is_lost(sluice_context *context, const user_loop *l) {
  return l->life && (!open_gpus(context) || l->life != context->home->life);
}

static void free_state(sluice_context *context, user_loop *l) {
  if (!l->life)
    free(l->state), free(l->report);
  else if (!is_lost(context, l))
    context->home->free(context->home, l->state);
  *l = (user_loop){0};
}

void release_loops(sluice_context *context, bool closes) {
  bool any_open = false;
  for (user_loop *l = context->loops; l && l < context->loops + MOST_OPEN_LOOPS; l++) {
    if (closes || !l->handle) free_state(context, l);
    any_open |= l->handle != 0;
  }
  if (!any_open) free(context->loops), context->loops = NULL;
}

int64_t loop_bytes(const sluice_context *context) {
  int64_t bytes = 0;
  for (const user_loop *l = context->loops; l && l < context->loops + MOST_OPEN_LOOPS; l++)
    bytes += l->state ? state_bytes(l->link_shift) : 0;
  return bytes;
}

static sluice_status allocate_state(sluice_context *context, gpu_backend *gpu, user_loop *l,
                                    int link_shift) {
  free_state(context, l);
  int64_t bytes = state_bytes(link_shift);
  if (gpu) {
    l->state = gpu->alloc(gpu, bytes);
    l->report = gpu->loop_reports + (l - context->loops), l->life = gpu->life;
  } else {
    l->state = aligned_alloc(SLUICE_STATE_ALIGNMENT, (size_t)bytes);
    l->report = malloc(sizeof *l->report);
  }
  l->link_shift = link_shift;
  if (l->state && l->report) return SLUICE_OK;
  sluice_status status = gpu ? check_gpu(context, gpu) : SLUICE_OK;
  if (gpu) *l = (user_loop){0};
  free_state(context, l);
  if (status == SLUICE_OK) fail_no_memory(context, gpu ? &gpu->base : context->host);
  return status ? status : SLUICE_NO_MEMORY;
}

static sluice_status clear_state(sluice_context *context, gpu_backend *gpu, user_loop *l) {
  sluice_array words = sluice_numbers(l->state, state_bytes(l->link_shift) / 8, SLUICE_U64,
                                      gpu ? SLUICE_DEVICE : SLUICE_HOST);
  if (gpu) context->gpu = gpu;
  TRY(run_fill(context, backend_at(context, &words), &(fill_job){words, 0}, &(result){0}));
  write_one(context, words, offsetof(sluice_loop_state, report) / 8, (uintptr_t)l->report);
  write_one(context, words, offsetof(sluice_loop_state, add_on_host) / 8,
            (uintptr_t)context->host->ops->add_values);
  return gpu ? check_gpu(context, gpu) : SLUICE_OK;
}

// ---- Beginning ----

static user_loop *find_loop(const sluice_context *context, sluice_handle handle) {
  for (user_loop *l = context->loops; l && l < context->loops + MOST_OPEN_LOOPS; l++)
    if (l->handle == handle) return l;
  return NULL;
}

// A GPU's team may have one thread, so that its tiles have only that thread's rows.
static int link_shift_for(int64_t items, bool on_gpu) {
  int64_t tiles = ceil_div(items, on_gpu ? SLUICE_GPU_TILE_ROWS : SLUICE_HOST_TILE_ROWS);
  return bit_length((uint64_t)max64(tiles, SLUICE_SMALL_TILES) - 1);
}

static sluice_status open_loop(sluice_context *context, int64_t items, sluice_handle kind,
                               sluice_handle *handle) {
  const int64_t most_items = (int64_t)SLUICE_GPU_TILE_ROWS << 31;
  if (!handle)
    return fail(context, SLUICE_BAD_ARGUMENT, "`%s` is null; pass its address",
                kind ? "sums" : "list");
  if (items < 0 || items > most_items)
    return fail(context, SLUICE_BAD_ARGUMENT, "`items` is %" PRId64 "; pass from 0 to %" PRId64,
                items, most_items);
  if (!context->loops) context->loops = calloc(MOST_OPEN_LOOPS, sizeof *context->loops);
  if (!context->loops) return fail_no_memory(context, context->host);
  user_loop *l = find_loop(context, 0);
  if (!l)
    return fail(context, SLUICE_BAD_ARGUMENT, "%d lists and sums are open; end one of them first",
                MOST_OPEN_LOOPS);

  settle(context);
  gpu_backend *gpu = find_home(context);
  if (gpu) gpu->revive(gpu);
  if (gpu) TRY(check_gpu(context, gpu));
  int link_shift = link_shift_for(items, gpu);
  if (!l->state || link_shift > l->link_shift || is_lost(context, l))
    TRY(allocate_state(context, gpu, l, link_shift));
  if (l->epoch % SLUICE_LAST_EPOCH == 0) TRY(clear_state(context, gpu, l));
  l->epoch = (uint16_t)(l->epoch % SLUICE_LAST_EPOCH + 1);
  l->items = items;
  context->ran_on = gpu ? SLUICE_ON_GPU : SLUICE_ON_HOST;
  memset(l->report, 0, kind ? sizeof *l->report : offsetof(sluice_loop_report, sums));
  *handle = l->handle = (sluice_handle)l->epoch << SLUICE_EPOCH_SHIFT | (uintptr_t)l->state |
                        (gpu ? SLUICE_HANDLE_ON_GPU : 0) | kind | (sluice_handle)l->link_shift;
  return SLUICE_OK;
}

static sluice_status begin(sluice_context *context, const char *name, int64_t items,
                           sluice_handle kind, sluice_handle *handle) {
  if (handle) *handle = 0; // with which a loop does nothing
  TRY(enter(context, name));
  sluice_status status = open_loop(context, items, kind, handle);
  leave(context);
  return status;
}

sluice_status sluice_begin_list(sluice_context *context, int64_t items, sluice_list *list) {
  return begin(context, __func__, items, 0, list);
}

sluice_status sluice_begin_sums(sluice_context *context, sluice_sums *sums) {
  return begin(context, __func__, 0, SLUICE_HANDLE_SUMS, sums);
}

// Enough teams to fill a GPU come first, and then more rows for each thread, up to a tile's.
int sluice_teams(sluice_context *context, int64_t items) {
  enum { BUSY_TEAMS = 256, MOST_TEAMS = 1056 };
  if (!context) return 1;
  await_turn(context);
  bool on_gpu = find_home(context);
  leave(context);
  if (!on_gpu) return 1;
  int64_t tile = SLUICE_LOOP_THREADS;
  while (tile < SLUICE_LOOP_THREADS * SLUICE_GPU_TILE_ROWS && tile * BUSY_TEAMS < items) tile *= 2;
  return (int)min64(max64(ceil_div(items, tile), 1), MOST_TEAMS);
}

// ---- Ending ----

static const char *const faults[] = {
    [SLUICE_FAULT_REPEATED] =
        "more than one loop has used it; run one, in no `distribute` or `for`",
    [SLUICE_FAULT_KIND] = "a loop of the other kind has used it; append to a list, and add to sums",
    [SLUICE_FAULT_ITEMS] = "its loop's items are negative, or more than it was begun for",
    [SLUICE_FAULT_CAPACITY] = "its loop's capacity is negative; pass 0 or more",
    [SLUICE_FAULT_COUNT] = "an item's count is negative or above 2^31 - 1",
    [SLUICE_FAULT_TOO_MANY] = "it has 2^48 outputs or more; make it in parts"};

// Closes a loop, and gives its report if it has run properly.
static sluice_status close_loop(sluice_context *context, sluice_handle handle, sluice_handle kind,
                                const sluice_loop_report **report) {
  const char *name = kind ? "sums" : "list";
  user_loop *l =
      handle && (handle & SLUICE_HANDLE_SUMS) == kind ? find_loop(context, handle) : NULL;
  if (!l)
    return fail(context, SLUICE_BAD_ARGUMENT,
                "`%s` is not open; end once what sluice_begin_%s gave for this context", name,
                name);
  uint16_t epoch = l->epoch;
  l->handle = 0, l->epoch = 0; // a loop that went wrong may have left its counter anywhere
  if (l->life && !is_lost(context, l)) context->home->revive(context->home);
  if (is_lost(context, l) || (l->life && !context->home->bounce))
    return fail(context, SLUICE_NO_DEVICE, "`%s` was lost with the GPU; begin again", name);

  const sluice_loop_report *r = *report = l->report;
  uint32_t fault = !r->fault && r->items > l->items ? SLUICE_FAULT_ITEMS : r->fault;
  if (fault)
    return fail(context,
                fault == SLUICE_FAULT_COUNT      ? SLUICE_BAD_ELEMENT
                : fault == SLUICE_FAULT_TOO_MANY ? SLUICE_OVERFLOW
                                                 : SLUICE_BAD_ARGUMENT,
                "`%s` has no result, since %s", name, faults[fault]);
  if (r->epoch != epoch)
    return fail(context, SLUICE_BAD_ARGUMENT,
                "no loop has finished with `%s`; run one in all teams of a region on the device "
                "that sluice_device_number names, and wait for it",
                name);
  l->epoch = epoch;
  return SLUICE_OK;
}

static sluice_status end_list(sluice_context *context, sluice_list list, int64_t *length) {
  const sluice_loop_report *report = NULL;
  sluice_status status = close_loop(context, list, 0, &report);
  if (status != SLUICE_OK || !report) return status;
  if (length) *length = report->length;
  return check_room(&(call){.context = context}, report->capacity, report->length);
}

sluice_status sluice_end_list(sluice_context *context, sluice_list list, int64_t *length) {
  TRY(enter(context, __func__));
  sluice_status status = end_list(context, list, length);
  leave(context);
  return status;
}

static const limb_format sum_format = {-1074, 32, SLUICE_DOUBLE_DIGITS};

sluice_status take_sums(sluice_context *context, sluice_sums sums, sluice_array totals,
                        unrounded_sums *taken) {
  const sluice_loop_report *report = NULL;
  sluice_status status = close_loop(context, sums, SLUICE_HANDLE_SUMS, &report);
  if (status != SLUICE_OK || !report) return status;
  operand operands[] = {OPERAND("totals", totals, NUMBERS, WRITTEN)};
  call c = {CALL(context, context->call_name, &(procedure){0}, operands)};
  settle(context);
  TRY(check_operands(&c));
  if (!is_float(totals.type) || totals.pending || totals.count != report->sum_count)
    return REFUSE(&c,
                  "`totals` has %" PRId64 " items of type %s; give it a double or a float for each "
                  "of the loop's %" PRId64 " sums",
                  totals.count, WORDS(&c)->type(totals.type), report->sum_count);
  sluice_backend ran_on = context->ran_on;
  TRY(choose_backend(&c)); // only to see that the totals can be reached
  context->ran_on = ran_on;
  for (int64_t s = 0; s < totals.count; s++) {
    memcpy(taken->words[s], report->sums[s], sizeof taken->words[s]);
    export_specials(taken->words[s], sum_format, (uint32_t)report->sums[s][sum_format.count]);
  }
  return SLUICE_OK;
}

sluice_status round_sums(sluice_context *context, unrounded_sums *sums, sluice_array totals) {
  uint64_t bits[SLUICE_MOST_SUMS] = {0};
  sluice_array rounded = sluice_numbers(bits, totals.count, totals.type, SLUICE_HOST);
  for (int64_t s = 0; s < totals.count; s++) {
    sluice_array one = sluice_numbers(item_address(&rounded, s), 1, totals.type, SLUICE_HOST);
    uint32_t saw = specials_counted(sums->words[s][sum_format.count]);
    if (saw)
      store_bits(one.data, one.item_size, special_sum(saw, (int)one.item_size));
    else
      context->host->ops->add_limbs(context->host, sums->words[s], sum_format, &one);
  }
  locate_again(context, &totals);
  transfer(context, rounded, totals, 0, totals.count);
  return totals.place == SLUICE_DEVICE ? check_gpu(context, context->gpu) : SLUICE_OK;
}

sluice_status sluice_end_sums(sluice_context *context, sluice_sums sums, sluice_array totals) {
  TRY(enter(context, __func__));
  unrounded_sums taken = {0};
  sluice_status status = take_sums(context, sums, totals, &taken);
  if (status == SLUICE_OK) status = round_sums(context, &taken, totals);
  leave(context);
  return status;
}

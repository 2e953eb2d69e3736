// A shuffle's use of the network.
#include "global/shuffle.h"
#include "host/host.h"

#include <stdlib.h>

enum { MOST_MESSAGE_BYTES = 1 << 30 }; // since MPI counts in ints

// ---- Routes ----

static int by_rank(const void *a, const void *b) {
  return (int)(((const notice *)a)->rank - ((const notice *)b)->rank);
}

// Each rank has learnt how many others send to it, but not which. A notice on its way names its
// sender. It can meet no other message, since a collective comes before and after.
static sluice_status exchange_notices(shuffle *s) {
  sluice_message *sends = s->notices, *receives = sends + s->target_count;
  notice *own = (notice *)s->words;
  for (int i = 0; i < s->target_count; i++) {
    own[i] = (notice){s->co->group.rank, s->targets[i].count};
    sends[i] = (sluice_message){(int)s->targets[i].rank, sizeof(notice), .data = &own[i]};
  }
  for (int i = 0; i < s->source_count; i++)
    receives[i] = (sluice_message){SLUICE_ANY_RANK, sizeof(notice), .data = &s->sources[i]};
  TRY(exchange(s->co, sends, s->target_count, receives, s->source_count));
  qsort(s->sources, (size_t)s->source_count, sizeof(notice), by_rank);
  for (int i = 0; i < s->source_count && s->sources[i].rank < s->co->group.rank; i++)
    s->before += s->sources[i].count;
  return SLUICE_OK;
}

sluice_status find_routes(shuffle *s, sluice_status own) {
  int ranks = s->co->group.size, self = s->co->group.rank;
  int64_t *rows = s->words, *senders = s->words + ranks;
  for (int r = 0; r < ranks; r++) {
    rows[r] = own ? 0 : r == self ? s->staying : s->cuts[r + 1] - s->cuts[r];
    senders[r] = r != self && rows[r] > 0;
    if (!senders[r]) continue;
    s->targets[s->target_count++] = (notice){r, rows[r]};
    s->leaving += rows[r];
  }
  TRY(combine_or_fail(s->co, own, SLUICE_SUM_OF_ALL, s->words, 2 * (int64_t)ranks));
  s->share = (sluice_share){.count = rows[self]};
  for (int r = 0; r < ranks; s->share.total += rows[r++])
    if (r == self) s->share.first = s->share.total;
  s->arriving = rows[self] - s->staying;
  s->source_count = (int)senders[self];
  return exchange_notices(s);
}

// ---- The boxes, and their mirror ----

static sluice_array bytes_of_box(const shuffle *s, arena box, int columns, int64_t rows) {
  arena end = box;
  take_box(s, &end, columns, rows);
  return sluice_numbers((void *)box.next, (int64_t)(end.next - box.next), SLUICE_U8, box.place);
}

static bool is_mirrored(const shuffle *s) {
  return s->place == SLUICE_DEVICE && !s->co->group.takes_device_memory;
}

static bool arrives_directly(const shuffle *s, int c) {
  return !is_mirrored(s) && is_contiguous(&s->to[c]);
}

arena take_inbox(const shuffle *s, arena *from, int64_t rows) {
  arena box = *from;
  for (int c = 0; c < s->columns && !is_mirrored(s); c++)
    if (!arrives_directly(s, c)) take_array(from, s->to[c], rows);
  return box;
}

// The pinned buffers themselves serve if they are large enough, which saves a copy each way.
static sluice_status reserve_mirror(shuffle *s, int64_t bytes) {
  backend *host = s->c.context->host;
  s->mirror = bytes <= 2 * BOUNCE_BYTES ? s->c.context->gpu->bounce
                                        : reserve(host, GLOBAL_SCRATCH, with_headroom(bytes));
  return s->mirror ? SLUICE_OK : fail_no_memory(s->c.context, host);
}

static bool is_pinned(const shuffle *s) { return s->mirror == s->c.context->gpu->bounce; }

// If this fails, the GPU keeps the error for the next check.
static void fill_mirror(shuffle *s, sluice_array bytes) {
  gpu_backend *gpu = s->c.context->gpu;
  if (!is_pinned(s)) {
    transfer(s->c.context, bytes, sluice_host(s->mirror, bytes.count), 0, bytes.count);
  } else if (bytes.count > 0) {
    gpu->start_copy(gpu, s->mirror, bytes.data, bytes.count);
    gpu->drain(gpu);
  }
}

sluice_status fetch_box(shuffle *s, arena *box, int columns, int64_t rows) {
  if (s->place == SLUICE_HOST) return SLUICE_OK;
  sluice_array bytes = bytes_of_box(s, *box, columns, rows);
  TRY(reserve_mirror(s, bytes.count));
  fill_mirror(s, bytes);
  *box = (arena){(uintptr_t)s->mirror, SLUICE_HOST};
  return check_gpu(s->c.context, s->c.context->gpu);
}

static arena outbox_in_reach(const shuffle *s) {
  return is_mirrored(s) ? (arena){(uintptr_t)s->mirror, SLUICE_HOST} : s->outbox;
}

static arena inbox_in_reach(const shuffle *s) {
  if (!is_mirrored(s)) return s->inbox;
  arena box = outbox_in_reach(s);
  take_box(s, &box, s->columns, s->leaving);
  return box;
}

static sluice_status reserve_for_network(shuffle *s) {
  int64_t bytes = bytes_of_box(s, s->outbox, s->columns, s->leaving).count +
                  bytes_of_box(s, s->inbox, s->columns, s->arriving).count;
  if (is_mirrored(s)) TRY(reserve_mirror(s, bytes));
  int64_t most =
      (int64_t)s->columns * (s->target_count + s->source_count) + bytes / MOST_MESSAGE_BYTES;
  if (most < INT_MAX) s->messages = malloc((size_t)(most + 1) * sizeof *s->messages);
  if (s->messages) return SLUICE_OK;
  fail_no_memory(s->c.context, s->c.context->host);
  return SLUICE_NO_MEMORY;
}

// ---- The exchange ----

// Adds the messages for those ranks, whose rows follow each other but for a gap at this rank's.
static sluice_message *list_messages(const shuffle *s, sluice_message *next, const notice *ranks,
                                     int count, sluice_array rows, int64_t gap) {
  for (int64_t i = 0, first = 0; i < count; first += ranks[i++].count) {
    char *data = item_address(&rows, ranks[i].rank > s->co->group.rank ? first + gap : first);
    int64_t bytes = ranks[i].count * rows.item_size;
    for (int64_t done = 0; done < bytes; done += MOST_MESSAGE_BYTES)
      *next++ = (sluice_message){(int)ranks[i].rank, (int)min64(bytes - done, MOST_MESSAGE_BYTES),
                                 .data = data + done};
  }
  return next;
}

static sluice_status exchange_boxes(shuffle *s) {
  arena outbox = outbox_in_reach(s), inbox = inbox_in_reach(s);
  sluice_message *sends = s->messages, *next = sends;
  for (int c = 0; c < s->columns; c++)
    next = list_messages(s, next, s->targets, s->target_count,
                         take_array(&outbox, s->to[c], s->leaving), 0);
  sluice_message *receives = next;
  for (int c = 0; c < s->columns; c++) {
    bool is_direct = arrives_directly(s, c);
    next = list_messages(s, next, s->sources, s->source_count,
                         is_direct ? s->to[c] : take_array(&inbox, s->to[c], s->arriving),
                         is_direct ? s->staying : 0);
  }
  return exchange(s->co, sends, (int)(receives - sends), receives, (int)(next - receives));
}

// An MPI that takes device memory wants that GPU's context to be current, and knows nothing of the
// work on its stream.
static sluice_status exchange_on_gpu(shuffle *s) {
  gpu_backend *gpu = s->c.context->gpu;
  const cuda_driver *driver = s->c.context->driver;
  gpu->drain(gpu);
  bool is_pushed = driver->cuCtxPushCurrent_v2(gpu->context) == 0;
  sluice_status status = exchange_boxes(s);
  if (is_pushed) driver->cuCtxPopCurrent_v2(&(void *){NULL});
  return status;
}

// Moves some of a column's rows from the inbox, and may leave that under way.
static void unpack_part(shuffle *s, sluice_array rows, const sluice_array *to, int64_t place) {
  if (rows.count == 0) return;
  gpu_backend *gpu = s->c.context->gpu;
  if (is_mirrored(s) && !is_pinned(s))
    transfer(s->c.context, rows, *to, place, rows.count);
  else if (is_mirrored(s) && is_contiguous(to))
    gpu->start_copy(gpu, item_address(to, place), rows.data, rows.count * rows.item_size);
  else
    s->c.backend->ops->copy(s->c.backend, &rows, 0, to, place, rows.count);
}

static sluice_status unpack_rows(shuffle *s) {
  arena box = inbox_in_reach(s);
  for (int c = 0; c < s->columns; c++) {
    if (arrives_directly(s, c)) continue;
    sluice_array rows = take_array(&box, s->to[c], s->arriving);
    unpack_part(s, slice(rows, 0, s->before), &s->to[c], 0);
    unpack_part(s, slice(rows, s->before, s->arriving - s->before), &s->to[c],
                s->before + s->staying);
  }
  if (s->place == SLUICE_HOST) return SLUICE_OK;
  gpu_backend *gpu = s->c.context->gpu;
  gpu->drain(gpu);
  return check_gpu(s->c.context, gpu);
}

sluice_status exchange_rows(shuffle *s, sluice_status own, submitter *pack, const void *work) {
  int64_t on_gpu = s->place == SLUICE_DEVICE;
  TRY(agree(s->co, own ? own : reserve_for_network(s), &on_gpu, 1));
  s->any_on_gpu = on_gpu;
  s->fault = run_job(s->c.context, s->c.backend, pack, work, &(result){0});
  if (is_mirrored(s) && !s->fault)
    fill_mirror(s, bytes_of_box(s, s->outbox, s->columns, s->leaving));
  TRY(s->place == SLUICE_DEVICE && !is_mirrored(s) ? exchange_on_gpu(s) : exchange_boxes(s));
  if (!s->fault) s->fault = unpack_rows(s);
  return SLUICE_OK;
}

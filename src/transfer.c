// Moving items between the host and the GPU. Each side copies between its own layout and the pinned
// bounce buffer, which handles any two layouts and is faster than the driver's pageable copy.
#include "call.h"

static sluice_array bounce_for(sluice_context *context, const sluice_array *array) {
  return sluice_records(context->gpu->bounce, BOUNCE_BYTES / array->item_size, array->item_size,
                        SLUICE_HOST);
}

void transfer(sluice_context *context, sluice_array from, sluice_array to, int64_t to_first,
              int64_t count) {
  if (count == 0) return;
  backend *sender = backend_at(context, &from), *receiver = backend_at(context, &to);
  if (sender == receiver) {
    sender->ops->copy(sender, &from, 0, &to, to_first, count);
    return;
  }
  if (from.item_size > BOUNCE_BYTES) {
    count *= from.item_size;
    to_first *= from.item_size;
    from = as_words(from, 1);
    to = as_words(to, 1);
  }
  sluice_array bounce = bounce_for(context, &from);
  for (int64_t first = 0; first < count; first += bounce.count) {
    int64_t part = min64(bounce.count, count - first);
    sender->ops->copy(sender, &from, first, &bounce, 0, part);
    receiver->ops->copy(receiver, &bounce, 0, &to, to_first + first, part);
  }
}

void write_one(sluice_context *context, sluice_array to, int64_t i, uint64_t bits) {
  uint64_t item;
  store_bits(&item, to.item_size, bits);
  transfer(context, sluice_numbers(&item, 1, to.type, SLUICE_HOST), to, i, 1);
}

static int64_t walk(sluice_context *context, const sluice_array *array, int skip, bool rewrite,
                    visitor *visit, void *state) {
  backend *owner = backend_at(context, array);
  uint64_t block[512];
  sluice_array window = array->place == SLUICE_DEVICE
                            ? bounce_for(context, array)
                            : sluice_numbers(block, COUNT_OF(block), array->type, SLUICE_HOST);
  for (int64_t first = skip; first < array->count; first += window.count) {
    int64_t part = min64(window.count, array->count - first);
    owner->ops->copy(owner, array, first, &window, 0, part);
    for (int64_t i = 0; i < part; i++) {
      char *address = item_address(&window, i);
      int128 item = integer_from_bits(array->type, load_bits(address, array->item_size));
      if (!visit(state, &item)) return first + i;
      store_bits(address, array->item_size, (uint64_t)item);
    }
    if (rewrite) owner->ops->copy(owner, &window, 0, array, first - skip, part);
  }
  return array->count;
}

int64_t walk_integers(sluice_context *context, const sluice_array *array, visitor *visit,
                      void *state) {
  return walk(context, array, 0, false, visit, state);
}

void rewrite_integers(sluice_context *context, const sluice_array *array, int skip, visitor *visit,
                      void *state) {
  walk(context, array, skip, true, visit, state);
}

// Exact scatter-add where most bins get no update. There is a cell for each update, and a hash
// table leads all of a bin's updates to the cell of its last one.
#include "host/blocks/fetch.h"
#include "host/ops/scatter.h"

_Static_assert(HASHED_ENTRIES <= UINT16_MAX, "a slot holds an update's number");

// All but `slots` have an item for each update.
typedef struct {
  char *keys;
  uint32_t *cells;
  uint16_t *collided, *slots;
  int slot_bits;
} hashing;

static int slot_bits_for(int64_t count) {
  return bit_length((uint64_t)(count * SLOTS_PER_UPDATE - 1));
}

int64_t hashing_bytes(int64_t count) {
  return round_up(count, LINE_BYTES) * (8 + 4 + 2) +
         round_up(INT64_C(2) << slot_bits_for(count), LINE_BYTES);
}

static hashing lay_out(char *memory, int64_t count) {
  int64_t room = round_up(count, LINE_BYTES);
  uint32_t *cells = (uint32_t *)(memory + 8 * room);
  uint16_t *collided = (uint16_t *)(cells + room);
  return (hashing){memory, cells, collided, collided + room, slot_bits_for(count)};
}

// Each update writes its number to its slot, and then reads the number that stayed. So slots need
// no clearing, and nothing branches. Lists those that find another bin's, and returns their count.
INLINE int64_t find_cells(hashing h, int64_t count, bool all, uint64_t multiplier, int size) {
  int shift = 64 - h.slot_bits;
  int64_t collided = 0;
#pragma GCC unroll 4
  for (int64_t k = 0; k < count; k++) {
    int64_t i = all ? k : h.collided[k];
    h.slots[load_bits(h.keys + i * size, size) * multiplier >> shift] = (uint16_t)i;
  }
#pragma GCC unroll 4
  for (int64_t k = 0; k < count; k++) {
    int64_t i = all ? k : h.collided[k];
    uint64_t key = load_bits(h.keys + i * size, size);
    int64_t last = h.slots[key * multiplier >> shift];
    h.cells[i] = (uint32_t)last;
    h.collided[collided] = (uint16_t)i;
    collided += load_bits(h.keys + last * size, size) != key;
  }
  return collided;
}

// Updates that collide try again with another hash.
INLINE void find_all_cells(hashing h, int64_t count, int size) {
  const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  uint64_t multiplier = golden_ratio;
  count = find_cells(h, count, true, multiplier, size);
  while (count) count = find_cells(h, count, false, multiplier *= golden_ratio, size);
}

// In order, so that a bin's last update has the last word. The arguments are copies, which stores
// cannot alias.
INLINE void put_back(sluice_array bins, item_list list, const char *items, int64_t size,
                     int64_t key_size) {
  bins.item_size = size;
  list.size = key_size;
#pragma GCC unroll 4
  for (int64_t i = 0; i < list.count; i++)
    store_bits(item_address(&bins, number_at(&list, i)), size, load_bits(items + i * size, size));
}

// Adds at most a BATCH of cells, from `first` on.
static void add_to_listed_bins(scatter_work *work, const table *sums, int64_t first,
                               item_list list) {
  if (work->totals) {
    for (int64_t i = 0; i < list.count; i++)
      merge_cells(work->totals, number_at(&list, i), sums, first + i, 1);
    return;
  }
  if (work->exported.count) {
    for (int64_t i = 0; i < list.count; i++)
      export_cell(work, sums, first + i, number_at(&list, i));
    return;
  }
  const sluice_array *bins = work->bins;
  block items;
  fetch_items(items.bytes, bins, &list, anywhere_in(bins));
  int64_t wrapped = add_cells_to_bins(sums, first, list.count, items.bytes, bins, work->undo);
  if (wrapped < list.count) note_overflow(work, number_at(&list, wrapped));
  if (bins->item_size == 4 && list.size == 4)
    put_back(*bins, list, items.bytes, 4, 4);
  else if (bins->item_size == 8)
    put_back(*bins, list, items.bytes, 8, list.size);
  else
    put_back(*bins, list, items.bytes, bins->item_size, list.size);
}

bool add_by_hashing(scatter_work *work, const entry_list *list, const workspace *space) {
  if (!has_good_indices(work, list)) return true;
  bit_range range = range_of_list(work->kind, list);
  table sums = {work->kind, list->count, space->local_memory + hashing_bytes(list->count)};
  sums.kind.format = format_for(range, list->count);
  if (!fits_table(sums.kind, list->count)) return false;

  hashing h = lay_out(space->local_memory, list->count);
  int64_t size = list->source->word_size;
  block_pair spare;
  for (int64_t done = 0; done < list->count; done += BATCH) {
    entry_list batch = part_of(*list, done, BATCH);
    memcpy(h.keys + done * size, read_key_bits(&batch, &spare), (size_t)(batch.count * size));
  }
  if (size == 4)
    find_all_cells(h, list->count, 4);
  else
    find_all_cells(h, list->count, 8);

  clear_cells(&sums);
  for (int64_t done = 0; done < list->count; done += BATCH) {
    entry_list batch = part_of(*list, done, BATCH);
    sum_batch(&sums, &batch, h.cells + done);
  }
  // Integers come here only if one may wrap, and the lowest such bin may be anywhere in the list.
  int64_t step = is_integer(work->bins->type) && !work->totals ? 1 : BATCH;
  for (int64_t first = 0; first < list->count; first += step)
    add_to_listed_bins(work, &sums, first,
                       (item_list){h.keys + first * size, size, -list->source->keys.base,
                                   min64(step, list->count - first)});
  return true;
}

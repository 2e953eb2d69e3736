// Select and compact: test a chunk into a mask, learn how many items the chunks before it keep,
// and then pack the chunk's values and indices by the mask.
#include "host/mask.h"
#include "host/ops.h"
#include "host/team.h"
#include "host/writer.h"

typedef enum { PACK_VALUES, PACK_INDICES } packing;

// Which of up to 64 words are not zero. Looping over these bits skips empty words at the cost of
// one misprediction a block, whatever the density.
INLINE uint64_t occupied_words(const uint64_t *words, int64_t count) {
  uint64_t occupied = 0;
  while (count--) occupied = 2 * occupied + (words[count] != 0);
  return occupied;
}

// Packs items[first + i], or the index first + i, for each set bit i.
INLINE void pack_lanes(writer *out, const uint64_t *words, const sluice_array *items, int64_t first,
                       int64_t count, packing what, int size) {
  block spare;
  for (int64_t done = 0, length; done < count && room_of(out) > 0; done += length) {
    length = min64(BLOCK_BYTES / size, count - done);
    if (what == PACK_VALUES) length = block_length(items, first + done, length, WORD_ITEMS);
    const uint64_t *block_words = words + done / WORD_ITEMS;
    uint64_t occupied = occupied_words(block_words, ceil_div(length, WORD_ITEMS));
    if (!occupied) continue;
    const char *values = NULL;
    if (what == PACK_VALUES)
      values = read_block(items, first + done, length, size, WORD_ITEMS, &spare);
    char *to = cursor_of(out);
    for (; occupied; occupied &= occupied - 1) {
      int64_t at = __builtin_ctzll(occupied);
      uint64_t word = block_words[at];
      int64_t i = at * WORD_ITEMS;
      vec indices = add(splat((uint64_t)(first + done + i), size), lane_numbers(size), size);
      UNROLLED
      for (int64_t lane = 0; lane < WORD_ITEMS; lane += lanes_of(size)) {
        vec v = what == PACK_VALUES ? load_vector(values + (i + lane) * size) : indices;
        to = append_lanes(to, v, word >> lane, size);
        indices = add(indices, splat((uint64_t)lanes_of(size), size), size);
      }
    }
    advance_to(out, to);
  }
}

static void pack_records(writer *out, const uint64_t *words, const sluice_array *items,
                         int64_t first, int64_t count) {
  const sluice_array records = *items; // a copy that the writer's stores cannot alias
  for (int64_t i = 0; i < count && room_of(out) > 0; i += WORD_ITEMS)
    for (uint64_t word = words[i / WORD_ITEMS]; word; word &= word - 1)
      write_record(out, item_address(&records, first + i + __builtin_ctzll(word)),
                   records.item_size);
}

static void pack_values(writer *out, const uint64_t *words, const sluice_array *items,
                        int64_t first, int64_t count) {
  switch (items->item_size) {
  case 1: pack_lanes(out, words, items, first, count, PACK_VALUES, 1); break;
  case 2: pack_lanes(out, words, items, first, count, PACK_VALUES, 2); break;
  case 4: pack_lanes(out, words, items, first, count, PACK_VALUES, 4); break;
  case 8: pack_lanes(out, words, items, first, count, PACK_VALUES, 8); break;
  default: pack_records(out, words, items, first, count); break;
  }
}

static void pack_indices(writer *out, const uint64_t *words, int64_t first, int64_t count) {
  if (out->array->item_size == 4)
    pack_lanes(out, words, NULL, first, count, PACK_INDICES, 4);
  else
    pack_lanes(out, words, NULL, first, count, PACK_INDICES, 8);
}

typedef struct {
  const select_job *job;
  // In place, a later chunk may overwrite this one as soon as it has been counted.
  bool saves_items;
} select_work;

typedef struct {
  int64_t kept;
  uint64_t mask[CHUNK_BYTES / WORD_ITEMS];
  alignas(LINE_BYTES) char saved_items[];
} select_notes;

static int64_t count_passing(const select_job *job, chunk part) {
  uint64_t words[BLOCK_BYTES / WORD_ITEMS];
  int64_t kept = 0;
  for (int64_t done = 0; done < part.count; done += BLOCK_BYTES)
    kept += fill_mask(words, &job->tested, &job->test, part.first + done,
                      min64(BLOCK_BYTES, part.count - done));
  return kept;
}

static summary test_chunk(void *context, chunk part, void *own_notes) {
  const select_work *work = context;
  const select_job *job = work->job;
  select_notes *notes = own_notes;
  if (!notes) return (summary){{(uint64_t)count_passing(job, part)}};
  notes->kept = fill_mask(notes->mask, &job->tested, &job->test, part.first, part.count);
  if (work->saves_items) {
    int64_t size = job->items.item_size;
    gather_bytes(notes->saved_items, &job->items, part.first * size, part.count * size);
  }
  return (summary){{(uint64_t)notes->kept}};
}

// In place, the lines to be written are still in cache, unless the output has fallen far behind.
static write_mode mode_for_values(const select_job *job, int64_t dropped) {
  if (!job->in_place) return mode_for(&job->values, job->items.count);
  return mode_for(&job->values, dropped) == WRITE_STREAMING ? WRITE_STREAMING : WRITE_EXACTLY;
}

static void pack_chunk(void *context, chunk part, uint64_t kept_before, void *own_notes,
                       chunk next) {
  const select_work *work = context;
  const select_job *job = work->job;
  select_notes *notes = own_notes;
  int64_t position = (int64_t)kept_before;
  writer out;
  if (is_wanted(&job->values)) {
    open_writer(&out, &job->values, position, notes->kept,
                mode_for_values(job, part.first - position));
    read_ahead(&out, &job->items, next.first, next.count);
    if (work->saves_items) {
      sluice_array saved = {.data = notes->saved_items, .item_size = job->items.item_size};
      pack_values(&out, notes->mask, &saved, 0, part.count);
    } else {
      pack_values(&out, notes->mask, &job->items, part.first, part.count);
    }
    close_writer(&out);
  }
  if (is_wanted(&job->indices)) {
    open_writer(&out, &job->indices, position, notes->kept,
                mode_for(&job->indices, job->tested.count));
    read_ahead(&out, &job->tested, next.first, next.count);
    pack_indices(&out, notes->mask, part.first + job->indices.base, part.count);
    close_writer(&out);
  }
}

static uint64_t select_alone(select_work *work, const split *parts) {
  select_notes notes;
  uint64_t kept = 0;
  for (int64_t index = 0; index < parts->chunk_count; index++) {
    chunk part = chunk_at(parts, index);
    summary tested = test_chunk(work, part, &notes);
    pack_chunk(work, part, kept, &notes, chunk_at(parts, index + 1));
    kept += tested.words[0];
  }
  return kept;
}

sluice_status host_select(backend *host, const select_job *job, int64_t *kept) {
  int64_t count = job->tested.count;
  int64_t value_size = is_wanted(&job->values) ? job->items.item_size : 0;
  int64_t size = max64(job->tested.item_size, value_size);
  int threads = threads_for(host, count, size + value_size + job->indices.item_size);
  if (job->in_place && size > CHUNK_BYTES) threads = 1; // too large to save
  split parts = split_work(count, items_per_chunk(size), threads);
  select_work work = {.job = job, .saves_items = job->in_place && parts.threads > 1};

  uint64_t total = 0;
  sluice_status status = SLUICE_OK;
  if (parts.threads == 1) {
    total = select_alone(&work, &parts);
  } else {
    relay_plan plan = {
        .summarize = test_chunk,
        .extend = add_first_word,
        .finish = pack_chunk,
        .notes_bytes = (int64_t)sizeof(select_notes) + (work.saves_items ? CHUNK_BYTES : 0),
        .in_place = job->in_place,
    };
    status = relay_chunks(host, &parts, &plan, &work, &total);
  }
  *kept = (int64_t)total;
  return status;
}

// Scatter-add, and which way a pile of updates takes. They are summed in tables if those fit the
// cache, for all the bins or for a window of them that gets most updates. Updates that are few for
// their bins go there directly, or are hashed if they have to be summed first. Else a radix pass
// deals the updates by bin, and each bucket is treated the same way.
//
// Integer bins wrap. If any has, the whole job runs again and subtracts.
#include "host/ops.h"
#include "host/processor.h"
#include "host/scatter.h"

// From the first addends, which saves reading the pile twice. Where those show finer bits than a
// few of them do, the bottom will go on sinking, by about a bit each time that their number
// doubles.
static limb_format guess_format(cell_kind kind, const pile *p) {
  enum { HEADROOM = 3 };
  pile first = part_of(*p, 0, max64(BATCH, min64(p->count / GUESSED_SHARE, MOST_GUESSED)));
  bit_range range = range_of_pile(kind, &first);
  if (!notes_specials(kind) || first.count == p->count || range.top <= range.bottom)
    return format_for(range, p->count);
  pile few = part_of(first, 0, first.count / 32);
  if (range.bottom < range_of_pile(kind, &few).bottom - 1)
    range.bottom -= bit_length((uint64_t)(p->count / first.count));
  range.top += HEADROOM;
  return with_slack_shared(format_for(range, p->count), range);
}

// Looks for adjacent bins that get most of the updates, and are few enough for tables.
static bool find_window(const pile *p, const crew *team, cell_kind kind, int hits, digit *window) {
  int64_t cells = min64(TABLE_BYTES / 4 / cell_size(kind), p->count / team->threads / 8);
  digit crowd = find_crowd(p, hits);
  if (crowd.greatest - crowd.least > (uint64_t)cells) return false;
  *window = ranks_around(crowd, (uint64_t)cells, whole_rank(p));
  return true;
}

// Whether cells for all the bins would take longer than hashing.
static bool is_sparse(const pile *p, cell_kind kind) {
  return span_of(p) > p->count &&
         span_of(p) > SPARSE_LIMBS_PER_UPDATE * p->count / kind.format.count;
}

// Whether so many updates a bin pay for each thread to clear and merge a table of all the bins.
static bool fills_tables(const pile *p, cell_kind kind, int threads, int updates) {
  return table_bytes(kind, span_of(p)) <= SMALL_TABLE_BYTES ||
         span_of(p) * threads * updates <= p->count;
}

// A team deals the updates if it cannot fill its tables, but a few threads make do with them.
static bool suits_tables(const pile *p, cell_kind kind, int threads) {
  return fits_table(kind, span_of(p)) && !is_sparse(p, kind) &&
         (threads < DEALING_THREADS || is_for_one_thread(p, threads) ||
          fills_tables(p, kind, threads, 1));
}

// Whether a window could still beat tables that suit.
static bool has_idle_bins(const pile *p, cell_kind kind, int threads) {
  return p->count > WINDOW_ENTRIES && !fills_tables(p, kind, threads, BUSY_UPDATES_PER_BIN);
}

// Whether one thread is done with scattered updates before a team could have dealt them.
static bool stays_alone(const pile *p, int threads) {
  return is_for_one_thread(p, threads) ||
         (threads < DEALING_THREADS && span_of(p) <= NEAR_CACHE_BYTES / 8);
}

// Whether to add the updates one at a time, like a plain loop.
static bool goes_directly(const scatter_work *work, const pile *p, int threads) {
  if (work->exported.count || !(work->kind.float_size || is_integer(work->bins->type)))
    return false;
  if (p->count <= DIRECT_ENTRIES) return true;
  return stays_alone(p, threads) && p->count / DIRECT_UPDATES_PER_BIN < span_of(p);
}

static pile_visitor add_pile;
static void add_updates(scatter_work *work, const pile *p, const crew *team, bool may_spill);

// Returns whether tables would serve, for all the bins or else for a window of them.
static bool try_tables(scatter_work *work, const pile *p, const crew *team, cell_kind *kind,
                       bool for_all, bool may_spill) {
  if (!for_all && !may_spill) return false;
  kind->format = guess_format(*kind, p);
  int64_t spilled;
  do {
    bool has_all = for_all && suits_tables(p, *kind, team->threads);
    digit window = whole_rank(p);
    bool has_window =
        may_spill && (!has_all || has_idle_bins(p, *kind, team->threads)) &&
        find_window(p, team, *kind, has_all ? SURE_WINDOW_HITS : WINDOW_HITS, &window);
    if (!has_all && !has_window) return false;
    spilled = add_through_tables(work, p, team, kind, window);
  } while (spilled == MISFIT);
  pile strays = part_of(*p, 0, spilled);
  strays.buffer = other_buffer(team, p);
  add_updates(work, &strays, team, false);
  return true;
}

static void add_updates(scatter_work *work, const pile *p, const crew *team, bool may_spill) {
  if (p->count == 0) return;
  cell_kind kind = work->kind;
  bool is_direct = goes_directly(work, p, team->threads);
  if (try_tables(work, p, team, &kind, !is_direct && !is_sparse(p, kind), may_spill)) return;
  if (is_direct && add_directly(work, p)) return;
  if (p->count <= HASHED_ENTRIES && stays_alone(p, team->threads) && add_by_hashing(work, p, team))
    return;
  int64_t buckets = is_sparse(p, kind) ? p->count / BUCKET_ENTRIES
                                       : span_of(p) * cell_size(kind) / BUCKET_TABLE_BYTES;
  if (!deal_pile(p, digit_for_buckets(p, buckets, team), team, add_pile, work))
    work->has_bad_index = true;
}

static void add_pile(void *work, const pile *p, const crew *team) {
  add_updates(work, p, team, p->count > WINDOW_ENTRIES);
}

static cell_kind kind_of(const scatter_add_job *job, int word_size) {
  sluice_type values = job->values.type;
  if (is_float(values))
    return (cell_kind){.addends = word_size == 4 ? SLUICE_F32 : SLUICE_F64,
                       .float_size =
                           job->any_order ? (int)max64(word_size, job->bins.item_size) : 0};
  if (!is_integer(values)) return (cell_kind){.addends = SLUICE_UNUSED};
  if (is_signed_integer(values))
    return (cell_kind){.addends = word_size == 4 ? SLUICE_I32 : SLUICE_I64};
  return (cell_kind){.addends = word_size == 4 ? SLUICE_U32 : SLUICE_U64};
}

// Enough for the widest format.
static crew_needs needs_of(const backend *host, const pile *all, const scatter_work *work) {
  cell_kind kind = work->kind;
  bit_range widest = {0, 64, false};
  if (notes_specials(kind)) {
    int size = size_of_type(kind.addends);
    widest = (bit_range){least_exponent(size) - 64, exponent_limit(size) + 8, false};
  }
  kind.format = format_for(widest, all->count);
  int64_t count = all->count;
  int threads = threads_for(host, count, ENTRY_TRAFFIC);
  if (suits_tables(all, kind, threads) && !has_idle_bins(all, kind, threads) &&
      !goes_directly(work, all, threads))
    return (crew_needs){threads, (int64_t)sizeof(table_header) + table_bytes(kind, span_of(all)), 0,
                        false};
  int64_t cells = SPARSE_LIMBS_PER_UPDATE * min64(count, TABLE_BYTES);
  int64_t cell_bytes = min64(table_bytes(kind, cells), table_bytes(kind, 0) + TABLE_BYTES);
  return (crew_needs){threads, hashing_bytes(min64(count, HASHED_ENTRIES)) + cell_bytes,
                      count * all->source->entry_size,
                      .deals = threads > 1 || count > HASHED_ENTRIES || !fits_table(kind, count)};
}

static sluice_status add_with_crew(backend *host, scatter_work *work, const pile *all,
                                   int64_t *overflowed) {
  crew_needs needs = needs_of(host, all, work);
  void *memory = reserve(host, SCRATCH, crew_bytes(&needs));
  if (!memory) return SLUICE_NO_MEMORY;
  crew team = seat_crew(&needs, memory);
  add_pile(work, all, &team);
  if (work->overflowed == INT64_MAX) return SLUICE_OK;
  *overflowed = work->overflowed;
  work->undo = true;
  add_pile(work, all, &team);
  return SLUICE_OVERFLOW;
}

sluice_status host_scatter_add(backend *host, const scatter_add_job *job, int64_t *overflowed) {
  entry_source source;
  pile all = pile_of_indices(&source, &job->indices, job->bins.count,
                             is_wanted(&job->values) ? job->values.item_size : 0);
  source.loads = job->values;
  scatter_work work = {&job->bins, job->format, kind_of(job, source.word_size),
                       .overflowed = INT64_MAX};
  work.kind.format.count = 1; // until a pile knows better
  float_mode saved = enter_default_float_mode();
  bool needs_no_crew =
      all.count <= DIRECT_ENTRIES && goes_directly(&work, &all, 1) && add_directly(&work, &all);
  sluice_status status = needs_no_crew ? SLUICE_OK : add_with_crew(host, &work, &all, overflowed);
  restore_float_mode(saved);
  return work.has_bad_index ? SLUICE_BAD_ELEMENT : status;
}

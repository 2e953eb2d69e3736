// How the exact sums of loop.h work. Include that: nothing here is a stable interface.
#ifndef SLUICE_LOOP_SUM_H
#define SLUICE_LOOP_SUM_H

#include <sluice/loop_parts.h>

// A thread's items, from `first` on, which it takes in short runs.
typedef struct {
  sluice_worker worker;
  bool works;
  int64_t first, end, step;
} sluice_part;

SLUICE_INLINE void sluice_report_sums(const sluice_worker *w, sluice_loop_report *report,
                                      int count) {
  report->sum_count = count, report->epoch = sluice_epoch_of(w->handle);
}

#if SLUICE_LANES == 1

// A host thread gathers the values of a run, and the library adds them as it would for sluice_sum.
// So that takes the widest vectors, and the caller's flags and floating-point mode cannot change
// it.
enum { SLUICE_HOST_RUN = 128 };

// One batch is gathered while the one before it waits. By the time that the library reads that, its
// stores have reached the cache, and the adding overlaps with the loads of the caller's next items.
typedef struct {
  sluice_running_total total;
  double batches[2][SLUICE_BATCH_VALUES + SLUICE_BATCH_LINE];
  int64_t waiting;
  sluice_host_adder *add;
} sluice_adder_memory;

// It lies apart from its memory, whose address the library gets, so that it can stay in registers.
typedef struct {
  sluice_adder_memory *memory;
  int turn;       // the batch that is being gathered
  uint64_t count; // of the run's values so far
} sluice_adder;

SLUICE_INLINE void sluice_pass_batch(sluice_adder *adder, uint64_t count, int64_t *sum) {
  sluice_adder_memory *memory = adder->memory;
  __builtin_memset(memory->batches[adder->turn] + count, 0, SLUICE_BATCH_LINE * sizeof(double));
  adder->turn ^= 1;
  memory->add(&memory->total, memory->batches[adder->turn], memory->waiting, sum);
  memory->waiting = (int64_t)count;
}

// Where each item adds a value or two, the compiler can tell that a run never fills a batch. It
// then drops the test, and can make vectors of the caller's loop.
SLUICE_INLINE void sluice_take(sluice_adder *adder, double value) {
  uint64_t place = adder->count++ % SLUICE_BATCH_VALUES;
  adder->memory->batches[adder->turn][place] = value;
  if (__builtin_expect(place == SLUICE_BATCH_VALUES - 1, 0))
    sluice_pass_batch(adder, SLUICE_BATCH_VALUES, 0);
}

SLUICE_INLINE void sluice_end_run(sluice_part *part, sluice_adder *adders, int count) {
  part->first += SLUICE_HOST_RUN;
  for (int s = 0; s < count; s++) {
    sluice_pass_batch(&adders[s], adders[s].count % SLUICE_BATCH_VALUES, 0);
    adders[s].count = 0;
  }
}

SLUICE_INLINE int sluice_run_length(const sluice_part *part) {
  uint64_t left = (uint64_t)(part->end - part->first);
  return left < SLUICE_HOST_RUN ? (int)left : SLUICE_HOST_RUN;
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define SLUICE_EACH_IN_RUN(i, adders, count)                                                       \
  for (int64_t sluice_k_ = 0, sluice_length_ = sluice_run_length(&sluice_part_),                   \
               i = sluice_part_.first;                                                             \
       sluice_k_ < sluice_length_; sluice_k_++, i++)
// NOLINTEND(bugprone-macro-parentheses)

// Narrows a range of items to one of its even parts.
SLUICE_INLINE void sluice_divide_items(sluice_part *part, int number, int parts) {
  int64_t each = (part->end - part->first) / parts, rest = (part->end - part->first) % parts;
  part->first += number * each + (number < rest ? number : rest);
  part->end = part->first + each + (number < rest);
}

SLUICE_INLINE sluice_part sluice_start_adding(sluice_handle sums, int64_t items,
                                              sluice_adder *adders, sluice_adder_memory *memory,
                                              int count) {
  sluice_part part = {sluice_worker_for(sums), false, 0, items, 1};
  part.works = sluice_may_work(&part.worker, true, items);
  if (!part.works) return part;
  sluice_divide_items(&part, sluice_team_number(), sluice_team_count());
  sluice_divide_items(&part, sluice_thread_number(), sluice_thread_count());
  for (int s = 0; s < count; s++) {
    __builtin_memset(&memory[s].total, 0, sizeof memory[s].total);
    memory[s].waiting = 0, memory[s].add = sluice_state_of(sums)->add_on_host;
    adders[s].memory = &memory[s], adders[s].turn = 0, adders[s].count = 0;
  }
  return part;
}

SLUICE_INLINE void sluice_finish_adding(sluice_part *part, sluice_adder *adders, int count) {
  sluice_loop_report *report = sluice_state_of(part->worker.handle)->report;
  for (int s = 0; s < count; s++) sluice_pass_batch(&adders[s], 0, report->sums[s]);
  if (sluice_thread_number() == 0 && sluice_team_number() == 0)
    sluice_report_sums(&part->worker, report, count);
  sluice_sign_off(&part->worker);
  part->works = false;
}

#else

// A GPU's thread adds in registers while that loses nothing, and else to its team's accumulator.
// Teams add theirs to the state, which the last of them moves to the report.
//
// Adding takes a branch, which no load can be moved across. So the last value of each item is held
// until the end of its run, and the loads of a run's items are in flight at once.
enum { SLUICE_GPU_RUN = 4 };

typedef struct {
  double high, low;
  int32_t *team_sum;
  bool has_latest;
  double latest, held[SLUICE_GPU_RUN];
} sluice_adder;

typedef char sluice_adder_memory;

SLUICE_INLINE void sluice_add_to_team(const sluice_adder *adder, double value) {
  sluice_accumulator sum = {adder->team_sum, 1, {SLUICE_DOUBLE_DIGITS, sluice_least_exponent(8)}};
  sluice_add_float(sum, sluice_bits_of_double(value), 8);
}

SLUICE_INLINE void sluice_add_now(sluice_adder *adder, double value) {
  double high = adder->high, low = adder->low;
  // As bits, since -ffast-math would let a NaN compare equal to zero.
  if (__builtin_expect(sluice_bits_of_double(sluice_add_to_pair(&high, &low, value)) << 1 == 0, 1))
    adder->high = high, adder->low = low;
  else
    sluice_add_to_team(adder, value);
}

SLUICE_INLINE void sluice_take(sluice_adder *adder, double value) {
  if (adder->has_latest) sluice_add_now(adder, adder->latest);
  adder->has_latest = true, adder->latest = value;
}

// The values that many sums would hold take too many registers.
SLUICE_INLINE int sluice_run_length(int count) { return count > 2 ? 1 : SLUICE_GPU_RUN; }

SLUICE_INLINE void sluice_end_item(sluice_adder *adders, int count, int place) {
  SLUICE_UNROLLED
  for (int s = 0; s < count; s++)
    adders[s].held[place] = adders[s].latest, adders[s].has_latest = false, adders[s].latest = 0;
}

SLUICE_INLINE void sluice_end_run(sluice_part *part, sluice_adder *adders, int count) {
  part->first += sluice_run_length(count) * part->step;
  SLUICE_UNROLLED
  for (int s = 0; s < count; s++) {
    SLUICE_UNROLLED
    for (int place = 0; place < sluice_run_length(count); place++)
      sluice_add_now(&adders[s], adders[s].held[place]);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a name
#define SLUICE_EACH_IN_RUN(i, adders, count)                                                       \
  SLUICE_UNROLLED                                                                                  \
  for (int sluice_k_ = 0; sluice_k_ < sluice_run_length(count);                                    \
       sluice_end_item(adders, count, sluice_k_++))                                                \
    for (int64_t i = sluice_part_.first + sluice_k_ * sluice_part_.step,                           \
                 sluice_once_ = i < sluice_part_.end;                                              \
         sluice_once_; sluice_once_ = 0)
// NOLINTEND(bugprone-macro-parentheses)

SLUICE_INLINE sluice_part sluice_start_adding(sluice_handle sums, int64_t items,
                                              sluice_adder *adders, sluice_adder_memory *unused,
                                              int count) {
  (void)unused;
  sluice_worker w = sluice_worker_for(sums);
  sluice_part part = {w, sluice_may_work(&w, true, items),
                      (int64_t)sluice_team_number() * w.threads + w.thread, items,
                      (int64_t)sluice_team_count() * w.threads};
  if (!part.works) return part;
  sluice_worker_sync(&w); // an earlier loop's sums may still be in use
  SLUICE_UNROLLED
  for (int s = 0; s < count; s++) {
    sluice_adder zero = {0, 0, sluice_worker_memory()->sums[s], false, 0, {0}};
    adders[s] = zero;
    SLUICE_ROLLED
    for (int word = w.thread; word < SLUICE_SUM_WORDS; word += w.threads) zero.team_sum[word] = 0;
  }
  sluice_worker_sync(&w);
  return part;
}

// A whole warp first brings its sums together in one lane, or their atomics would all collide.
SLUICE_INLINE void sluice_empty_adder(const sluice_worker *w, sluice_adder *adder) {
  int lane = sluice_worker_lane(w), holders = w->width;
  SLUICE_ROLLED
  while (w->width == SLUICE_LANES && holders > 1) {
    holders /= 2;
    double high = sluice_shuffle_double(w->lanes, adder->high, lane + holders);
    double low = sluice_shuffle_double(w->lanes, adder->low, lane + holders);
    if (lane < holders) sluice_add_now(adder, high), sluice_add_now(adder, low);
  }
  if (lane < holders) sluice_add_to_team(adder, adder->high), sluice_add_to_team(adder, adder->low);
}

// By one warp. It leaves the state zero.
SLUICE_INLINE void sluice_move_sum(const sluice_worker *w, int64_t *from, int64_t *to) {
  enum { AT_ONCE = (SLUICE_SUM_WORDS + SLUICE_LANES - 1) / SLUICE_LANES };
  SLUICE_ROLLED
  for (int first = w->thread; first < SLUICE_SUM_WORDS; first += AT_ONCE * w->width) {
    int64_t words[AT_ONCE];
    for (int k = 0, at = first; k < AT_ONCE; k++, at += w->width)
      words[k] = at < SLUICE_SUM_WORDS ? __atomic_exchange_n(from + at, 0, __ATOMIC_RELAXED) : 0;
    for (int k = 0, at = first; k < AT_ONCE; k++, at += w->width)
      if (words[k]) to[at] = words[k];
  }
}

SLUICE_INLINE void sluice_finish_adding(sluice_part *part, sluice_adder *adders, int count) {
  const sluice_worker *w = &part->worker;
  sluice_loop_state *state = sluice_state_of(w->handle);
  sluice_loop_report *report = state->report;
  part->works = false;
  SLUICE_UNROLLED
  for (int s = 0; s < count; s++) sluice_empty_adder(w, &adders[s]);
  sluice_worker_sync(w);
  if (w->thread >= w->width) return;

  for (int s = 0; s < count; s++) {
    SLUICE_ROLLED
    for (int word = w->thread; word < SLUICE_SUM_WORDS; word += w->width)
      sluice_merge_word(state->sums[s], word, sluice_worker_memory()->sums[s][word]);
  }
  sluice_warp_barrier(w->lanes);
  uint32_t last = (uint32_t)sluice_team_count() - 1;
  bool is_last = w->thread == 0 && sluice_count_in_order(&state->counter, last) == last;
  if (sluice_warp_ballot(w->lanes, is_last)) {
    sluice_warp_barrier(w->lanes);
    for (int s = 0; s < count; s++) sluice_move_sum(w, state->sums[s], report->sums[s]);
    if (is_last) sluice_report_sums(w, report, count);
  }
  sluice_sign_off(w);
}

#endif

// NOLINTBEGIN(bugprone-macro-parentheses): it declares names
// A count that is out of range gives an array of negative length, which does not compile.
#define SLUICE_EACH_ADDED_ITEM(sums, i, items, adders, count)                                      \
  SLUICE_WITH_ARRAY(sluice_adder, adders,                                                          \
                    (int)(count) <= (int)SLUICE_MOST_SUMS && (count) > 0 ? (count) : -1)           \
  SLUICE_WITH_ARRAY(sluice_adder_memory, sluice_memory_, count)                                    \
  for (sluice_part sluice_part_ = sluice_start_adding(sums, items, adders, sluice_memory_, count); \
       sluice_part_.works; sluice_finish_adding(&sluice_part_, adders, count))                     \
    for (; sluice_part_.first < sluice_part_.end; sluice_end_run(&sluice_part_, adders, count))    \
  SLUICE_EACH_IN_RUN(i, adders, count)
// NOLINTEND(bugprone-macro-parentheses)

#endif

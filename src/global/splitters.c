// A radix select of all splitters at once, a key at a time.
#include "global/splitters.h"

enum { DIGITS = SPLITTER_WORDS, DIGIT_BITS = 4 };

typedef struct {
  collective *co;
  splitter *splitters, *end;
  int64_t *words;
  const sluice_array *key;
  key_ranking order;
} selection;

#define EACH_SPLITTER(p, all, condition)                                                           \
  for (splitter * (p) = (all)->splitters; (p) < (all)->end; (p)++)                                 \
    if (condition(p))

static bool is_open(const splitter *p) { return p->wanted > 0; }
static bool has_range(const splitter *p) { return is_open(p) && p->low < p->high; }

static uint64_t rank_at(const sluice_array *keys, key_ranking order, int64_t row) {
  int size = (int)keys->item_size;
  return rank_of(order, load_bits((char *)keys->data + row * size, size), size);
}

int64_t first_above(const sluice_array *keys, key_ranking order, int64_t first, int64_t end,
                    uint64_t rank) {
  for (int64_t count = end - first; count > 0; count /= 2)
    first += rank_at(keys, order, first + count / 2) <= rank ? count - count / 2 : 0;
  return first;
}

// Collectives take the maximum of signed words.
static int64_t as_word(uint64_t rank) { return (int64_t)(rank ^ top_bit(8)); }
static uint64_t as_rank(int64_t word) { return (uint64_t)word ^ top_bit(8); }

// Narrows each range to the least and the greatest of its candidates.
static sluice_status survey(const selection *all, sluice_status own) {
  int64_t *word = all->words;
  EACH_SPLITTER(p, all, is_open) {
    bool has_some = own == SLUICE_OK && p->first < p->end;
    *word++ = as_word(has_some ? ~rank_at(all->key, all->order, p->first) : 0);
    *word++ = as_word(has_some ? rank_at(all->key, all->order, p->end - 1) : 0);
  }
  TRY(combine_or_fail(all->co, own, SLUICE_MAX_OF_ALL, all->words, word - all->words));
  word = all->words;
  EACH_SPLITTER(p, all, is_open) {
    p->low = ~as_rank(*word++);
    p->high = as_rank(*word++);
  }
  return SLUICE_OK;
}

static int shift_of(const splitter *p) {
  return (int)max64(bit_length(p->high - p->low) - DIGIT_BITS, 0);
}

static uint64_t last_of_digit(const splitter *p, int digit) {
  uint64_t reach = ((uint64_t)(digit + 1) << shift_of(p)) - 1;
  return reach < p->high - p->low ? p->low + reach : p->high;
}

static int64_t end_of_digit(const selection *all, const splitter *p, int64_t first, int digit) {
  return first_above(all->key, all->order, first, p->end, last_of_digit(p, digit));
}

// Keeps the candidates of the digit that the cut falls in. Returns whether those were all.
static bool choose_digit(const selection *all, splitter *p, const int64_t *ends) {
  int digit = 0;
  while (ends[digit] <= p->wanted) digit++;
  int64_t earlier = digit ? ends[digit - 1] : 0;
  int64_t first = digit ? end_of_digit(all, p, p->first, digit - 1) : p->first;
  *p = (splitter){first, end_of_digit(all, p, first, digit), p->wanted - earlier,
                  digit ? last_of_digit(p, digit - 1) + 1 : p->low, last_of_digit(p, digit)};
  return earlier == 0 && ends[digit] == ends[DIGITS - 1] && has_range(p);
}

// Narrows the ranges until each has one key or its cut is found. One that is far too wide, as for
// equal keys, shows when a digit rules out nothing.
static sluice_status select_by_key(const selection *all, sluice_status own) {
  for (bool surveys = true;;) {
    if (surveys) TRY(survey(all, own));
    int64_t *ends = all->words;
    EACH_SPLITTER(p, all, has_range)
    for (int64_t digit = 0, end = p->first; digit < DIGITS; digit++)
      *ends++ = (end = end_of_digit(all, p, end, (int)digit)) - p->first;
    if (ends == all->words) return SLUICE_OK;
    TRY(combine(all->co, SLUICE_SUM_OF_ALL, all->words, ends - all->words));
    surveys = false, ends = all->words;
    EACH_SPLITTER(p, all, has_range) {
      surveys |= choose_digit(all, p, ends);
      ends += DIGITS;
    }
  }
}

// The candidates that are left are equal in every key.
static sluice_status break_ties(const selection *all) {
  int64_t *word = all->words;
  EACH_SPLITTER(p, all, is_open) *word++ = p->end - p->first;
  TRY(combine(all->co, SLUICE_SUM_OF_EARLIER, all->words, word - all->words));
  word = all->words;
  EACH_SPLITTER(p, all, is_open)
  p->first += min64(max64(p->wanted - *word++, 0), p->end - p->first);
  return SLUICE_OK;
}

static bool any_is_open(const selection *all) {
  EACH_SPLITTER(p, all, is_open) return true;
  return false;
}

sluice_status find_splitters(collective *co, sluice_status own, const sorted_keys *keys,
                             splitter *splitters, int64_t count, int64_t *words) {
  selection all = {co, splitters, splitters + count, .words = words};
  for (int k = 0; k < keys->count && (k == 0 || any_is_open(&all)); k++) {
    all.key = &keys->columns[k], all.order = keys->orders[k];
    TRY(select_by_key(&all, own));
  }
  return break_ties(&all);
}

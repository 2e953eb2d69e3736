// The running top k: the best of many scores that are never stored. Each team keeps the best of its
// part in a queue, and then one team merges the parts' lists through another.
#include "support.h"

#include <math.h>
#include <sluice/team.h>

enum { K = 256, PARTS = 200, PART = 100003, AT_ONCE = 4 };

static float score_of(int64_t id) { return uniform(id, 0) * uniform(id, 1); }

// Leaves the K best of each part in `lists`.
static void search_parts(sluice_scored *lists) {
#pragma omp target teams distribute thread_limit(256) device(device) is_device_ptr(lists)
  for (int part = 0; part < PARTS; part++) {
    sluice_team_scratch scratch;
    sluice_queue_scratch queue_scratch;
    sluice_scored best[K];
#pragma omp parallel
    {
      sluice_team team = sluice_team_join(&scratch);
      sluice_queue queue;
      sluice_queue_begin(&queue, &team, &queue_scratch, best, K);
      for (int start = 0; start < PART; start += AT_ONCE * team.threads) {
        // Asking once about the highest of a few scores makes the usual miss almost free.
        int first = start + AT_ONCE * team.thread;
        int64_t id = (int64_t)part * PART + first;
        float scores[AT_ONCE], highest = 0;
        for (int i = 0; i < AT_ONCE; i++) {
          scores[i] = first + i < PART ? score_of(id + i) : NAN;
          highest = scores[i] > highest ? scores[i] : highest;
        }
        if (sluice_queue_wants(&queue, highest))
          for (int i = 0; i < AT_ONCE; i++) sluice_queue_offer(&queue, scores[i], id + i);
      }
      sluice_queue_finish(&queue);
      for (int i = team.thread; i < K; i += team.threads) lists[part * K + i] = best[i];
    }
  }
}

// A list that is not full ends in NaNs, which the queue ignores.
static void merge_lists(const sluice_scored *lists, sluice_scored *best) {
#pragma omp target teams num_teams(1) thread_limit(256) device(device) is_device_ptr(lists)        \
    map(from : best[0 : K])
  {
    sluice_team_scratch scratch;
    sluice_queue_scratch queue_scratch;
#pragma omp parallel
    {
      sluice_team team = sluice_team_join(&scratch);
      sluice_queue queue;
      sluice_queue_begin(&queue, &team, &queue_scratch, best, K);
      // Taking the lists' leaders first raises the bar soonest.
      for (int start = 0; start < PARTS * K; start += team.threads) {
        int i = start + team.thread, at = i % PARTS * K + i / PARTS;
        bool inside = i < PARTS * K;
        sluice_queue_offer(&queue, inside ? lists[at].score : NAN, inside ? lists[at].id : 0);
      }
      sluice_queue_finish(&queue);
    }
  }
}

// The entries are true and in order, and no others beat the last.
static void verify(const sluice_scored *best) {
  for (int i = 0; i < K; i++)
    if (best[i].score != score_of(best[i].id) || (i > 0 && !sluice_beats(best[i - 1], best[i])))
      fail("entry %d is wrong", i);
  int ahead = 0;
  for (int64_t id = 0; id < (int64_t)PARTS * PART; id++)
    ahead += sluice_beats((sluice_scored){score_of(id), id}, best[K - 1]);
  if (ahead != K - 1) fail("%d scores beat the last entry", ahead);
}

int main(void) {
  open_sluice();
  sluice_scored *lists = ON_DEVICE(sluice_scored, PARTS * K), best[K];
  search_parts(lists);
  merge_lists(lists, best);
  verify(best);
  printf("Best       %.9f at %" PRId64 "\n", best[0].score, best[0].id);
  printf("Last kept  %.9f at %" PRId64 "\n", best[K - 1].score, best[K - 1].id);
  print_checksum(1, (sluice_array[]){sluice_records(best, K, sizeof *best, SLUICE_HOST)});
  close_sluice();
}

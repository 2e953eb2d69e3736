// team.h and loop.h are C++ too.
#include <sluice/loop.h>
#include <sluice/team.h>

static bool loops_are_right(sluice_context *context) {
  int odd[5] = {}, twice[20] = {};
  double totals[2] = {};
  sluice_list tested, counted;
  sluice_sums sums;
  if (sluice_begin_list(context, 10, &tested) || sluice_begin_list(context, 10, &counted) ||
      sluice_begin_sums(context, &sums))
    return false;
#pragma omp parallel num_threads(3)
  {
    SLUICE_APPEND_IF(tested, i, 10, i % 2 == 1, slot, 5) odd[slot] = int(i);
    SLUICE_APPEND(counted, i, 10, 2, slots, 20) twice[slots.first] = twice[slots.end - 1] = int(i);
    SLUICE_SUM_OVER(sums, i, 10, sum, 2) sluice_add(&sum[i % 2], 0.1);
  }
  return !sluice_end_list(context, tested, nullptr) && odd[4] == 9 &&
         !sluice_end_list(context, counted, nullptr) && twice[13] == 6 &&
         !sluice_end_sums(context, sums, sluice_host(totals, 2)) && totals[1] == 0.5;
}

int main() {
  sluice_team_scratch scratch;
  sluice_queue_scratch queue_scratch;
  sluice_scored best[2];
  int wrong = 0;
#pragma omp parallel num_threads(3) reduction(+ : wrong)
  {
    sluice_team team = sluice_team_join(&scratch);
    wrong += sluice_team_argmax(&team, team.thread, team.thread).id != team.threads - 1;
    sluice_queue queue;
    sluice_queue_begin(&queue, &team, &queue_scratch, best, 2);
    for (int i = team.thread; i < 100; i += team.threads) sluice_queue_offer(&queue, i % 50, i);
    wrong += sluice_queue_finish(&queue) != 2 || best[0].id != 49 || best[1].id != 99;
  }
  sluice_context *context = nullptr;
  wrong += sluice_open(&context, nullptr) || !loops_are_right(context);
  sluice_close(context);
  return wrong;
}

// team.h is C++ too.
#include <sluice/team.h>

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
  return wrong;
}

// The library's only contact with the host's OpenMP runtime, which is the caller's if it has one.
#pragma once

#include <stdbool.h>

int openmp_threads(void); // of the caller's next parallel region
int openmp_device(void);  // the caller's default
int openmp_host_device(void);

// Sets how many threads this thread's teams have, or with 0 as many as the caller's own. The size
// does not follow the work, because GCC's runtime ends the threads that a smaller team leaves out,
// and the caller's threadprivate data with them.
void size_teams(int threads);

// Runs task(work, member) on at most `members` threads of a team.
typedef void team_task(void *work, int member);
void run_team(int members, team_task *task, void *work);

// That number again, within a task of more than one member.
int team_member(void);

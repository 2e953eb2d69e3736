// A communicator as a sluice_group.
#include <sluice/mpi.h>
#include <string.h>

static int combine(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  MPI_Comm communicator = MPI_Comm_f2c((MPI_Fint)handle);
  if (how != SLUICE_SUM_OF_EARLIER)
    return MPI_Allreduce(MPI_IN_PLACE, words, count, MPI_INT64_T,
                         how == SLUICE_SUM_OF_ALL ? MPI_SUM : MPI_MAX, communicator);
  int rank = 0, error = MPI_Exscan(MPI_IN_PLACE, words, count, MPI_INT64_T, MPI_SUM, communicator);
  MPI_Comm_rank(communicator, &rank);
  if (rank == 0) memset(words, 0, (size_t)count * sizeof *words); // MPI leaves them undefined
  return error;
}

// Any other call of MPI's would abort.
static bool is_running(void) {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started && !ended;
}

sluice_group sluice_mpi(MPI_Comm communicator) {
  sluice_group group = {0};
  int is_inter = 0;
  if (!is_running() || communicator == MPI_COMM_NULL ||
      MPI_Comm_test_inter(communicator, &is_inter) || is_inter)
    return group;
  MPI_Comm_rank(communicator, &group.rank);
  MPI_Comm_size(communicator, &group.size);
  group.combine = combine;
  group.handle = MPI_Comm_c2f(communicator);
  return group;
}

sluice_group sluice_mpi_from_fortran(MPI_Fint communicator) {
  return sluice_mpi(is_running() ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL);
}

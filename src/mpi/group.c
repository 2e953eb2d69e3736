// A communicator as a sluice_group.
#include <dlfcn.h>
#include <sluice/mpi.h>
#include <stdatomic.h>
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

// ---- The duplicate that messages go through, as an attribute of the caller's communicator ----

static int free_duplicate(MPI_Comm communicator, int key, void *attribute, void *unused) {
  (void)communicator, (void)key, (void)unused;
  if (!is_running()) return MPI_SUCCESS;
  MPI_Comm duplicate = MPI_Comm_f2c((MPI_Fint)(intptr_t)attribute);
  return MPI_Comm_free(&duplicate);
}

static int find_key(int *key) {
  static _Atomic int shared = MPI_KEYVAL_INVALID;
  *key = shared;
  if (*key != MPI_KEYVAL_INVALID) return MPI_SUCCESS;
  int own, error = MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_duplicate, &own, NULL);
  if (error) return error;
  if (!atomic_compare_exchange_strong(&shared, key, own)) return MPI_Comm_free_keyval(&own);
  *key = own;
  return MPI_SUCCESS;
}

static int find_duplicate(MPI_Comm communicator, MPI_Comm *duplicate) {
  void *attribute = NULL;
  int key, is_there = 0, error = find_key(&key);
  if (!error) error = MPI_Comm_get_attr(communicator, key, &attribute, &is_there);
  if (is_there) *duplicate = MPI_Comm_f2c((MPI_Fint)(intptr_t)attribute);
  if (is_there || error) return error;
  error = MPI_Comm_dup(communicator, duplicate);
  return error ? error
               : MPI_Comm_set_attr(communicator, key, (void *)(intptr_t)MPI_Comm_c2f(*duplicate));
}

// ---- Messages ----

_Static_assert(sizeof(MPI_Request) <= sizeof(intptr_t), "a message has room for its request");

static MPI_Request *request_of(sluice_message *m) { return (MPI_Request *)&m->request; }

// Returns the first error, after which the messages are only marked as not under way.
static int start(MPI_Comm communicator, sluice_message *messages, int count, bool sends,
                 int error) {
  for (sluice_message *m = messages; m < messages + count; m++) {
    int rank = m->rank == SLUICE_ANY_RANK ? MPI_ANY_SOURCE : m->rank;
    if (!error)
      error = sends ? MPI_Isend(m->data, m->bytes, MPI_BYTE, rank, 0, communicator, request_of(m))
                    : MPI_Irecv(m->data, m->bytes, MPI_BYTE, rank, 0, communicator, request_of(m));
    if (error) *request_of(m) = MPI_REQUEST_NULL;
  }
  return error;
}

// After an error they are cancelled, so that nothing arrives in memory that has found another use.
static int finish(sluice_message *messages, int count, int error) {
  for (sluice_message *m = messages; m < messages + count; m++) {
    if (!error) error = MPI_Wait(request_of(m), MPI_STATUS_IGNORE);
    if (!error || *request_of(m) == MPI_REQUEST_NULL) continue;
    MPI_Cancel(request_of(m));
    MPI_Request_free(request_of(m));
  }
  return error;
}

static int exchange(intptr_t handle, sluice_message *sends, int send_count,
                    sluice_message *receives, int receive_count) {
  MPI_Comm duplicate = MPI_COMM_NULL;
  int error = find_duplicate(MPI_Comm_f2c((MPI_Fint)handle), &duplicate);
  error = start(duplicate, receives, receive_count, false, error);
  error = start(duplicate, sends, send_count, true, error);
  return finish(sends, send_count, finish(receives, receive_count, error));
}

// Open MPI and MPICH have this extension, and a program may run under another build than its own.
static bool takes_device_memory(void) {
  int (*query)(void);
  void *symbol = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  memcpy((void *)&query, (void *)&symbol, sizeof query);
  return symbol && query();
}

// ---- The group ----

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
  group.exchange = exchange;
  group.takes_device_memory = takes_device_memory();
  return group;
}

sluice_group sluice_mpi_from_fortran(MPI_Fint communicator) {
  return sluice_mpi(is_running() ? MPI_Comm_f2c(communicator) : MPI_COMM_NULL);
}

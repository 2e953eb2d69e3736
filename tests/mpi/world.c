#include "world.h"

sluice_group world;
static bool is_in_test;

static void leave_world(void) {
  fflush(NULL);
  if (is_in_test) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  MPI_Finalize();
}

void run_on_world(void (*body)(void)) {
  if (is_in_test) leave_world();
  if (!world.size) {
    assert_null(sluice_mpi(MPI_COMM_WORLD).combine);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    atexit(leave_world);
    world = sluice_mpi(MPI_COMM_WORLD);
  }
  is_in_test = true;
  body();
  is_in_test = false;
}

const part *cut_up(int64_t count) {
  part *parts = temporary(world.size * (int64_t)sizeof *parts);
  bool even = one_in(4);
  for (int64_t rank = 0, first = 0, length; rank < world.size; rank++, first += length) {
    int64_t left = count - first, ranks_left = world.size - rank;
    length = even || ranks_left == 1
                 ? left / ranks_left
                 : ONE_OF(0, min64(1, left), below(left + 1), below(left + 1), left / 2, left);
    parts[rank] = (part){first, length};
  }
  return parts;
}

void draw_apart(void) {
  for (int rank = 0; rank < world.rank; rank++) random_bits();
}

part divide(int64_t count) {
  part own = cut_up(count)[world.rank];
  draw_apart();
  return own;
}

operand *part_of(const operand *whole, part own) {
  if (!whole) return NULL;
  operand *op = blank_like(whole, own.count);
  op->array.base = whole->array.base;
  memcpy(op->items, item(whole, own.first), (size_t)(own.count * op->array.item_size));
  return op;
}

sluice_array items_of(const operand *op) {
  if (!op) return SLUICE_NONE;
  sluice_array array = sluice_rows(op->array, 0, 0);
  array.data = op->items;
  array.place = SLUICE_HOST;
  return array;
}

sluice_status status_for_room(int64_t needed, int64_t room) {
  int is_short = needed > room;
  MPI_Allreduce(MPI_IN_PLACE, &is_short, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return is_short ? SLUICE_TOO_SMALL : SLUICE_OK;
}

void check_report(sluice_status status, int64_t position, int64_t needed) {
  sluice_error error = sluice_last_error(context);
  expect_equal(error.status, status);
  expect_equal(error.position, position);
  expect_equal(error.needed, status == SLUICE_TOO_SMALL ? needed : 0);
  if (status != SLUICE_OK) expect_words(error.message, "sluice_global_");
}

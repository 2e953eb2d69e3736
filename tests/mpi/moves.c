// Migrate and sort give each rank its part of what a plain loop makes of the whole table.
#include "harness/ledger.h"
#include "world.h"

enum { MOST_COLUMNS = 8 };

typedef struct {
  table whole;
  operand *destinations; // of a migration; else this sorts
  int keys;
  sluice_direction directions[MOST_COLUMNS];
  int64_t wanted;

  part own;
  positions rows; // of the whole, that this rank has to get
  sluice_share share;

  // This rank's arrays. A column in place has one operand, which is as long as either needs.
  table t;
  sluice_array own_destinations;
  int64_t room;
  bool is_plain; // all its columns are contiguous, for which a lone thread has ways of its own
} move;

static int64_t size_for_moves(void) {
  return one_in(4) ? below(3 * world.size) : min64(any_size(), sortable_size());
}

// ---- What has to happen ----

static void plain_migration(move *m) {
  m->rows = (positions){0, temporary(m->destinations->count * 8)};
  for (int64_t i = 0; i < m->destinations->count; i++) {
    wide to = integer_at(m->destinations, i);
    if (to == world.rank) m->rows.at[m->rows.count++] = i;
    m->share.first += to >= 0 && to < world.rank;
    m->share.total += to >= 0;
  }
  m->share.count = m->rows.count;
}

// A stable sort by each key, from the least significant.
static void plain_sort(move *m, part wanted) {
  int64_t count = m->whole.in[0]->count;
  positions order = {count, temporary(count * 8)};
  for (int64_t i = 0; i < count; i++) order.at[i] = i;
  for (int key = m->keys - 1; key >= 0; key--) {
    positions next = plain_order(picked_from(m->whole.in[key], order), m->directions[key], false,
                                 NAN_LAST, count);
    for (int64_t i = 0; i < count; i++) next.at[i] = order.at[next.at[i]];
    order = next;
  }
  m->rows = (positions){wanted.count, order.at + wanted.first};
  m->share = (sluice_share){wanted.count, wanted.first, count};
}

// ---- Drawing the whole ----

typedef enum { NONE_LEAVE, FEW_LEAVE, FEW_DROP, ANYWHERE, TO_ONE, TO_THE_NEXT, PATTERNS } pattern;

static int destination_for(pattern how, int from) {
  switch (how) {
  case NONE_LEAVE: return from;
  case FEW_LEAVE: return one_in(50) ? (from + (int)ONE_OF(1, world.size - 1)) % world.size : from;
  case FEW_DROP: return one_in(20) ? (int)below(world.size + 1) - 1 : from;
  case ANYWHERE: return (int)below(world.size + 1) - 1;
  case TO_ONE: return world.size / 2;
  default: return (from + 1) % world.size;
  }
}

static move migration_of(table whole, pattern how) {
  int64_t count = whole.in[0]->count;
  bool drops = how == FEW_DROP || how == ANYWHERE;
  move m = {whole, .destinations = any_base(
                       blank(drops ? SLUICE_I8 + 2 * below(4) : any_integer_type(), count))};
  const part *parts = cut_up(count);
  for (int from = 0; from < world.size; from++)
    for (int64_t i = 0; i < parts[from].count; i++)
      set_integer(m.destinations, parts[from].first + i, destination_for(how, from));
  m.own = parts[world.rank];
  plain_migration(&m);
  return m;
}

static move sorting_of(table whole, int keys) {
  int64_t count = whole.in[0]->count;
  move m = {whole, .keys = keys, .own = cut_up(count)[world.rank]};
  for (int key = 0; key < keys; key++) m.directions[key] = below(2);
  bool even = one_in(2);
  int64_t first = count * world.rank / world.size, end = count * (world.rank + 1) / world.size;
  part wanted = even ? (part){first, end - first} : cut_up(count)[world.rank];
  m.wanted = even ? SLUICE_EVEN_SHARE : wanted.count;
  plain_sort(&m, wanted);
  return m;
}

static move any_migration(int64_t count) {
  return migration_of(any_table(1 + (int)below(4), count), (pattern)below(PATTERNS));
}

// All keys but the last mostly have few values, so that the later ones decide something.
static move any_sorting(int64_t count) {
  int keys = (int)ONE_OF(1, 1, 2, 3);
  table whole = any_table(keys + (int)below(3), count);
  for (int key = 0; key < keys; key++) {
    key_shape shape = key < keys - 1 && !one_in(4) ? ONE_OF(FEW_VALUES, ALL_EQUAL, MOSTLY_NAN)
                                                   : below(ALL_SHAPES);
    whole.in[key] = shaped_keys(any_type(), count, shape);
    if (one_in(3)) with_twins(whole.in[key]);
  }
  return sorting_of(whole, keys);
}

// ---- Making the call ----

static sluice_array cut_to(sluice_array array, int64_t count) {
  array.count = count;
  return array;
}

static void give_column(move *m, int c, bool in_place) {
  const operand *whole = m->whole.in[c];
  operand *in = m->t.in[c] =
      blank_like(whole, in_place ? max64(m->own.count, m->room) : m->own.count);
  if (m->is_plain) contiguous(in);
  memcpy(in->items, item(whole, m->own.first), (size_t)(m->own.count * in->array.item_size));
  m->t.out[c] = in_place ? in : blank_like(whole, m->room);
  if (m->is_plain) contiguous(m->t.out[c]);
  if (!in_place && !m->destinations && one_in(6) && m->room >= m->rows.count) m->t.out[c] = NULL;
  m->t.from[c] = cut_to(use(in), m->own.count);
  m->t.to[c] = m->t.out[c] ? cut_to(use(m->t.out[c]), m->room) : SLUICE_NONE;
}

// The ranks differ in their layouts, and in which columns are in place.
static void give_arrays(move *m, int64_t room) {
  draw_apart();
  m->room = room, m->t.columns = m->whole.columns, m->is_plain = one_in(2);
  int64_t odds = ONE_OF(1, 2, INT32_MAX);
  for (int c = 0; c < m->t.columns; c++) give_column(m, c, m->own.count > 0 && one_in(odds));
  m->own_destinations = use(part_of(m->destinations, m->own));
}

static sluice_status call_with(move *m, sluice_group group, sluice_share *share) {
  if (m->destinations)
    return sluice_global_migrate(context, group, m->own_destinations, m->t.columns, m->t.from,
                                 m->t.to, share);
  return sluice_global_sort(context, group, m->keys, m->t.columns, m->t.from, m->directions,
                            m->wanted, m->t.to, share);
}

static void expect_rows(move *m) {
  for (int c = 0; c < m->t.columns; c++) plain_pick(m->whole.in[c], m->rows, m->t.out[c], NULL);
}

// The emulator's device memory is the host's too, so any MPI can stand in for one that takes it.
static sluice_group any_group(void) {
  sluice_group group = world;
  group.takes_device_memory |= has_emulator() && one_in(2);
  return group;
}

static void check_move(move *m, sluice_group group) {
  sluice_share share;
  sluice_status status = status_for_room(m->rows.count, m->room);
  expect_global(call_with(m, group, &share), status, -1, m->rows.count);
  assert_memory_equal(&share, &m->share, sizeof share);
  if (status == SLUICE_OK) expect_rows(m);
}

static void check_with_any_room(move m) {
  bool is_enough = !one_in(6);
  if (one_in(2)) context = context_number(0);
  give_arrays(&m, is_enough || one_in(2) ? m.rows.count + ONE_OF(0, 0, 7) : any_room(m.rows.count));
  check_move(&m, any_group());
}

// ---- Results ----

WORLD_TEST(migrate_keeps_the_order_of_the_whole) {
  RANDOM_CASES(200) check_with_any_room(any_migration(size_for_moves()));
}

WORLD_TEST(sort_gives_each_rank_the_share_that_it_wants) {
  RANDOM_CASES(200) check_with_any_room(any_sorting(size_for_moves()));
}

// Tables that outgrow the caches and the pinned buffers, and so go in rounds, blocks and batches.
WORLD_TEST(long_columns) {
  EACH_CASE(i, targets_gpu() ? 2 : 8) {
    context = open_context((sluice_options){.threads = 1});
    int64_t count = (i < 4 ? 6000 : 20000) * (int64_t)world.size;
    table whole = {2, .in = {shaped_keys(any_type(), count, below(ALL_SHAPES)),
                             blank_records(i < 4 ? 1800 : 72, count)}};
    with_random_bytes(whole.in[1]);
    move m = i < 4 ? migration_of(whole, i < 2 ? ANYWHERE : FEW_DROP) : sorting_of(whole, 1);
    m.is_plain = i > 0;
    m.room = m.rows.count, m.t.columns = whole.columns;
    give_column(&m, 0, false), give_column(&m, 1, i % 2);
    m.own_destinations = use(part_of(m.destinations, m.own));
    check_move(&m, world);
  }
}

WORLD_TEST(sort_cuts_equal_keys_in_their_order) {
  EACH_CASE(i, 6) {
    table whole = any_table(2, 3000);
    whole.in[0] = filled(any_type(), 3000, 1);
    for (int other = 0; other < i * i; other++) set_value(whole.in[0], below(3000), 2 * below(2));
    check_with_any_room(sorting_of(whole, 1));
  }
}

// What steers a table of records in place is one of their fields, and is overwritten with them.
WORLD_TEST(a_destination_or_key_may_be_a_field) {
  RANDOM_CASES(40) {
    int64_t count = world.size * below(2000);
    operand *field = blank(SLUICE_I32, count);
    for (int64_t i = 0; i < count; i++) set_integer(field, i, below(world.size));
    move m = {{1, .in = {records_of(&field, 1)}}, field, .own = cut_up(count)[world.rank]};
    plain_migration(&m); // which is also the order of a sort by them
    m.room = m.rows.count;
    operand *records = blank_like(m.whole.in[0], max64(m.own.count, m.room));
    contiguous(records)->alignment = sizeof(int32_t);
    int64_t size = records->array.item_size;
    memcpy(records->items, item(m.whole.in[0], m.own.first), (size_t)(m.own.count * size));

    sluice_array all = use(records), in = cut_to(all, m.own.count), out = cut_to(all, m.room);
    sluice_array keys = sluice_rows(
        sluice_numbers((char *)all.data + field->field.offset, in.count, SLUICE_I32, all.place), 1,
        size);
    expect_global(turn % 2
                      ? sluice_global_migrate(context, world, keys, 1, &in, &out, NULL)
                      : sluice_global_sort(context, world, 1, 2, (sluice_array[]){keys, in}, NULL,
                                           m.room, (sluice_array[]){SLUICE_NONE, out}, NULL),
                  SLUICE_OK, -1, 0);
    plain_pick(m.whole.in[0], m.rows, records, NULL);
  }
}

// ---- Failures, after which the arrays in place are as they were ----

static move any_move_with_arrays(bool sorts) {
  move m = sorts ? any_sorting(600) : migration_of(any_table(3, 600), ANYWHERE);
  give_arrays(&m, m.rows.count);
  return m;
}

WORLD_TEST(a_bad_destination_is_named_in_the_whole) {
  RANDOM_CASES(40) {
    move m = any_migration(1 + below(3000));
    int64_t bad = below(m.destinations->count);
    bool is_signed = facts[m.destinations->array.type].lowest < 0;
    set_integer(m.destinations, bad, ONE_OF(world.size, 100, is_signed ? -2 : -1));
    set_integer(m.destinations, bad + below(m.destinations->count - bad), 101);
    give_arrays(&m, m.destinations->count);
    expect_global(call_with(&m, world, NULL), SLUICE_BAD_ELEMENT, bad + m.destinations->array.base,
                  0);
    expect_words(sluice_last_error(context).message, "or -1 to drop");
  }
}

WORLD_TEST(wishes_and_columns_that_do_not_fit_together) {
  static const char *const causes[] = {"want more", "`wanted` is -2", "`keys` is 9", "`direction`",
                                       "`columns`", "`exchange`",     "differ",      "differ"};
  EACH_CASE(i, COUNT_OF(causes) - (world.size == 1 ? 2 : 0)) {
    move m =
        sorting_of((table){2, .in = {filled(SLUICE_I32, 50, 1), filled(SLUICE_F32, 50, 1)}}, 1);
    give_arrays(&m, 60);
    m.wanted = m.rows.count;
    sluice_group group = world;
    switch (world.rank == world.size - 1 ? i : -1) {
    case 0: m.wanted++; break;
    case 1: m.wanted = -2; break;
    case 2: m.keys = 9; break;
    case 3: m.directions[0] = 2; break;
    case 4: m.t.columns = 0; break;
    case 5: group.exchange = NULL; break;
    case 6: m.wanted = SLUICE_EVEN_SHARE; break;
    case 7: m.t.columns = 1; break;
    default: break;
    }
    expect_global(call_with(&m, group, NULL), SLUICE_BAD_ARGUMENT, -1, 0);
    expect_words(sluice_last_error(context).message, causes[i]);
  }
}

// Outputs that are not in place may hold anything after a failure, so they are checked at the end.
static void verify_inputs(move *m) {
  scrap_outputs(&m->t);
  verify_operands();
  for (int c = 0; c < m->t.columns; c++)
    if (m->t.out[c]) m->t.out[c]->unspecified_tail = 0;
}

WORLD_TEST(each_allocation_failing_in_turn_on_one_rank) {
  EACH_CASE(i, 4) {
    context = open_context((sluice_options){.threads = 1});
    move m = any_move_with_arrays(i % 2);
    open_ledger();
    int grants = 0;
    for (;; grants++) {
      sluice_release_scratch(context);
      ration(grants, world.rank == i % world.size ? INT32_MAX : 0);
      if (call_with(&m, world, NULL) == SLUICE_OK) break;
      check_report(SLUICE_NO_MEMORY, -1, 0);
      ration(0, 0);
      verify_inputs(&m);
    }
    ration(0, 0);
    assert_true(grants >= 3);
    expect_rows(&m);
  }
}

static int good_steps;

static int combine_then_break(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  return good_steps-- > 0 ? world.combine(handle, how, words, count) : 17;
}

static int exchange_then_break(intptr_t handle, sluice_message *sends, int send_count,
                               sluice_message *receives, int receive_count) {
  return world.exchange(handle, sends, send_count, receives, receive_count) || good_steps-- <= 0;
}

// A migration has moved its columns by the time that it sends them.
WORLD_TEST(each_step_of_the_network_failing_in_turn) {
  enum { STEPS_BEFORE_MOVING = 4, MOST_STEPS = 24 };
  sluice_group frail = world;
  frail.combine = combine_then_break, frail.exchange = exchange_then_break;
  EACH_CASE(i, STEPS_BEFORE_MOVING + 1 + MOST_STEPS) {
    bool sorts = i > STEPS_BEFORE_MOVING;
    move m = any_move_with_arrays(sorts);
    good_steps = sorts ? i - STEPS_BEFORE_MOVING - 1 : i;
    if (call_with(&m, frail, NULL) == SLUICE_OK) {
      assert_true(good_steps >= 0);
      expect_rows(&m);
      continue;
    }
    check_report(SLUICE_NO_NETWORK, -1, 0);
    expect_equal(good_steps, -1);
    scrap_outputs(&m.t);
    bool may_have_moved = sorts ? targets_gpu() : i == STEPS_BEFORE_MOVING;
    for (int c = 0; may_have_moved && c < m.t.columns; c++) use_scrap(m.t.out[c]);
  }
}

static int combine_then_fault(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  if (good_steps-- == 0 && world.rank == 0) setenv("MOCK_GPU_FAILS", "cuLaunchKernelEx", 1);
  return world.combine(handle, how, words, count);
}

WORLD_TEST(a_gpu_failing_after_each_collective_in_turn) {
  enum { MIGRATION_STEPS = 3, SORT_STEPS = 14 };
  sluice_group frail = world;
  frail.combine = combine_then_fault;
  int failures = 0;
  EACH_CASE(i, has_emulator() ? MIGRATION_STEPS + SORT_STEPS : 0) {
    move m = any_move_with_arrays(i >= MIGRATION_STEPS);
    good_steps = i < MIGRATION_STEPS ? i : i - MIGRATION_STEPS;
    sluice_status status = call_with(&m, frail, NULL);
    unsetenv("MOCK_GPU_FAILS");
    int seen = 1 << status;
    MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
    expect_equal(seen, 1 << (status ? SLUICE_NO_DEVICE : SLUICE_OK));
    failures += status != SLUICE_OK;
    if (status == SLUICE_OK) expect_rows(&m);
    for (int c = 0; status && c < m.t.columns; c++) use_scrap(m.t.out[c]);
  }
  assert_true(failures > 0 || !has_emulator());
}

// ---- What crosses the network, and what is kept ----

WORLD_TEST(the_callers_own_messages_are_left_alone) {
  EACH_CASE(sorts, 2) {
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    int word = -1;
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, own, &request);
    move m = any_move_with_arrays(sorts);
    check_move(&m, sluice_mpi(own));
    MPI_Send(&world.rank, 1, MPI_INT, world.rank, 0, own);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_equal(word, world.rank);
    MPI_Comm_free(&own);
  }
}

static struct {
  int64_t collectives, words, messages, bytes;
} sent;

static int combine_and_count(intptr_t handle, sluice_collective how, int64_t *words, int count) {
  sent.collectives++, sent.words += count;
  return world.combine(handle, how, words, count);
}

static int exchange_and_count(intptr_t handle, sluice_message *sends, int send_count,
                              sluice_message *receives, int receive_count) {
  sent.messages += send_count;
  for (int i = 0; i < send_count; i++) sent.bytes += sends[i].bytes;
  return world.exchange(handle, sends, send_count, receives, receive_count);
}

// The figures of docs/clusters.md, here in terms of what this rank receives, summed over the ranks.
WORLD_TEST(only_the_items_that_leave_are_sent_and_once) {
  enum { ROW_BYTES = 12, NOTICE_BYTES = 16 };
  sluice_group group = world;
  group.combine = combine_and_count, group.exchange = exchange_and_count;
  EACH_CASE(i, PATTERNS + 1) {
    int64_t count = 2000 * (int64_t)world.size;
    table whole = {2, .in = {shaped_keys(SLUICE_F64, count, NORMAL), filled(SLUICE_F32, count, 1)}};
    move m = i < PATTERNS ? migration_of(whole, i) : sorting_of(whole, 1);
    int64_t *ends = temporary(world.size * 8), end = m.own.first + m.own.count;
    MPI_Allgather(&end, 1, MPI_INT64_T, ends, 1, MPI_INT64_T, MPI_COMM_WORLD);
    int64_t arrivals = 0, sources = 0;
    for (int r = 0; r < world.size; r++) {
      int64_t from_there = 0;
      for (int64_t j = 0; r != world.rank && j < m.rows.count; j++)
        from_there += m.rows.at[j] >= (r ? ends[r - 1] : 0) && m.rows.at[j] < ends[r];
      arrivals += from_there, sources += from_there > 0;
    }
    give_arrays(&m, m.rows.count);
    memset(&sent, 0, sizeof sent);
    check_move(&m, group);
    int64_t surplus[] = {sent.messages - (1 + whole.columns) * sources,
                         sent.bytes - ROW_BYTES * arrivals - NOTICE_BYTES * sources};
    MPI_Allreduce(MPI_IN_PLACE, surplus, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect_equal(surplus[0], 0);
    expect_equal(surplus[1], 0);
    assert_in_range(sent.collectives, 3, (i < PATTERNS ? 3 : 16) + targets_gpu());
    assert_in_range(sent.words, 1, i < PATTERNS ? 20 + 2 * world.size : 550 + 150 * world.size);
  }
}

// The first of many ranks, of which the others are empty.
static int exchange_alone(intptr_t handle, sluice_message *sends, int send_count,
                          sluice_message *receives, int receive_count) {
  (void)handle, (void)sends, (void)receives;
  return send_count + receive_count;
}

WORLD_TEST(scratch_follows_the_items_and_not_the_ranks) {
  enum { ITEMS = 30000, ROW_BYTES = 16, RANKS = 300 };
  EACH_CASE(sorts, 2) {
    operand *keys = placed(shaped_keys(SLUICE_I64, ITEMS, RISING), SLUICE_DEVICE);
    sluice_array in[] = {use(keys), use(placed(filled(SLUICE_I64, ITEMS, 0), SLUICE_DEVICE))};
    int64_t bytes[2];
    for (int many = 0; many < 2; many++) {
      sluice_group group = lone_rank();
      group.size = many ? RANKS : RANKS / 10, group.exchange = exchange_alone;
      context = open_context((sluice_options){.threads = 1});
      expect_global(sorts ? sluice_global_sort(context, group, 1, 2, in, NULL, ITEMS, in, NULL)
                          : sluice_global_migrate(context, group, in[1], 2, in, in, NULL),
                    SLUICE_OK, -1, 0);
      bytes[many] = sluice_scratch_bytes(context);
    }
    assert_in_range(bytes[0], 1, (sorts ? 9 : 3) * ITEMS * ROW_BYTES);
    assert_in_range(bytes[1], 1, bytes[0] + bytes[0] / 8 + 1024 * RANKS);
  }
}

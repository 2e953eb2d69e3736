// Opening contexts, what they report, and their independence.
#include "harness/harness.h"
#include <pthread.h>

static void expect_no_context(sluice_options options, const char *words) {
  sluice_context *opened = context;
  expect_equal(sluice_open(&opened, &options), SLUICE_BAD_ARGUMENT);
  assert_null(opened);
  expect_equal(sluice_last_error(NULL).status, SLUICE_BAD_ARGUMENT);
  expect_words(sluice_last_error(NULL).message, words);
}

TEST(null_options_are_the_defaults) {
  sluice_context *opened = NULL;
  expect_equal(sluice_open(&opened, NULL), SLUICE_OK);
  expect_equal(sluice_last_error(NULL).status, SLUICE_OK);
  expect_equal(sluice_last_error(opened).status, SLUICE_OK);
  expect_equal(sluice_ran_on(opened), SLUICE_AUTO);
  assert_true(sluice_describe(opened).threads >= 1);
  sluice_close(opened);
  sluice_close(NULL);
}

TEST(bad_options_are_refused) {
  expect_no_context((sluice_options){.backend = 3}, "backend");
  expect_no_context((sluice_options){.threads = -1}, "threads");
  expect_no_context((sluice_options){.choose_device = true, .device = -5}, "device");
  expect_no_context((sluice_options){.reserved[7] = 1}, "does not know");
  expect_equal(sluice_open(NULL, NULL), SLUICE_BAD_ARGUMENT);
}

TEST(bad_settings_are_refused) {
  const char *const variables[] = {"SLUICE_BACKEND", "SLUICE_ISA"};
  EACH_CASE(i, COUNT_OF(variables)) {
    const char *old = getenv(variables[i]);
    char saved[32];
    snprintf(saved, sizeof saved, "%s", old ? old : "");
    setenv(variables[i], "abacus", 1);
    sluice_context *opened = NULL;
    sluice_status status = sluice_open(&opened, NULL);
    if (old)
      setenv(variables[i], saved, 1);
    else
      unsetenv(variables[i]);
    expect_equal(status, SLUICE_BAD_ARGUMENT);
    expect_words(sluice_last_error(NULL).message, variables[i]);
  }
}

TEST(a_context_has_a_gpu_or_says_why_not) {
  sluice_info info = sluice_describe(open_context((sluice_options){.threads = 3}));
  expect_equal(info.threads, 3);
  expect_words("portable neon avx2 avx512", info.instruction_set);
  assert_true(!info.gpu != !info.why_no_gpu);
  assert_string_not_equal(info.gpu ? info.gpu : info.why_no_gpu, "");
  if (is_set("SLUICE_BACKEND", "gpu")) assert_non_null(info.gpu);

  assert_null(sluice_describe(host_context()).gpu);
  expect_words(sluice_describe(host_context()).why_no_gpu, "SLUICE_ON_HOST");
}

TEST(a_device_that_does_not_exist_is_no_gpu) {
  sluice_options options = {.backend = SLUICE_ON_GPU, .choose_device = true, .device = 999};
  sluice_context *opened = NULL;
  expect_equal(sluice_open(&opened, &options), SLUICE_NO_DEVICE);
  assert_null(opened);
}

TEST(an_error_stays_with_its_context_until_the_next_call) {
  sluice_array in = use(placed(filled(SLUICE_I32, 3, 1), SLUICE_HOST));
  sluice_best best;
  expect_error(sluice_argmax(context, in, 99, &best), SLUICE_BAD_ARGUMENT, -1, 0);
  expect_equal(sluice_argmax(host_context(), in, 0, &best), SLUICE_OK);
  expect_words(sluice_last_error(context).message, "ranking");
  expect_ok(sluice_argmax(context, in, 0, &best));
  assert_string_equal(sluice_last_error(context).message, "");
}

enum { CALLERS = THREAD_COUNTS, ITEMS = 70001 };

typedef struct {
  pthread_t thread;
  sluice_context *context;
  sluice_array in, out;
  int rounds, failures;
} caller;

static void *scan_repeatedly(void *argument) {
  caller *c = argument;
  for (int i = 0; i < c->rounds; i++)
    c->failures += sluice_scan(c->context, c->in, SLUICE_EXCLUSIVE, c->out, NULL) != SLUICE_OK;
  return NULL;
}

TEST(threads_with_their_own_contexts_do_not_meet) {
  caller callers[CALLERS];
  for (int i = 0; i < CALLERS; i++) {
    operand *out = blank(SLUICE_I64, ITEMS);
    callers[i] = (caller){.context = context_number(i),
                          .in = use(filled(SLUICE_I32, ITEMS, i + 1)),
                          .out = use(out),
                          .rounds = scaled(20)};
    for (int64_t j = 0; j < ITEMS; j++) set_value(out, j, j * (i + 1));
  }
  for (caller *c = callers; c < callers + CALLERS; c++)
    expect_equal(pthread_create(&c->thread, NULL, scan_repeatedly, c), 0);
  for (caller *c = callers; c < callers + CALLERS; c++) pthread_join(c->thread, NULL);
  for (caller *c = callers; c < callers + CALLERS; c++) expect_equal(c->failures, 0);
}

// Forking, and what a process writes.
#include "harness/harness.h"
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MANY = 1 << 20, PATIENCE_SECONDS = 60 };

static bool sums_ones(sluice_context *own, sluice_array ones) {
  sluice_number total;
  return !sluice_sum(own, ones, &total) && total.i == ones.count;
}

static void expect_in_fork(bool (*check)(sluice_array), sluice_array array) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    alarm(PATIENCE_SECONDS);
    _exit(!check(array));
  }
  int status = -1;
  waitpid(child, &status, 0);
  expect_equal(status, 0);
}

static bool old_and_new_contexts_work(sluice_array ones) {
  sluice_context *fresh;
  return sums_ones(context, ones) &&
         !sluice_open(&fresh, &(sluice_options){SLUICE_ON_HOST, .threads = 2}) &&
         sums_ones(fresh, ones);
}

TEST(a_forked_child_works_without_its_parents_threads) {
  sluice_array ones = sluice_host((int32_t *)filled(SLUICE_I32, MANY, 1)->items, MANY);
  context = open_context((sluice_options){SLUICE_ON_HOST, .threads = 2});
  assert_true(sums_ones(context, ones));
  expect_in_fork(old_and_new_contexts_work, ones);
  assert_true(sums_ones(context, ones));
}

static bool is_refused(sluice_context *own) {
  sluice_error error = sluice_last_error(own);
  return error.status == SLUICE_NO_DEVICE && strstr(error.message, "fork");
}

static bool only_the_host_works(sluice_array lost) {
  sluice_context *strict;
  sluice_array ones = sluice_device((int *)sluice_alloc(context, 2 * sizeof(int)), 2);
  bool right =
      !sums_ones(context, lost) && is_refused(context) &&
      !sluice_fill(context, sluice_number_of(1), ones) && sums_ones(context, ones) &&
      sluice_ran_on(context) == SLUICE_ON_HOST && !sluice_describe(context).gpu &&
      sluice_open(&strict, &(sluice_options){.backend = SLUICE_ON_GPU}) == SLUICE_NO_DEVICE;
  sluice_free(context, ones.data);
  sluice_release_scratch(context);
  sluice_close(context);
  return right;
}

// Stands in for the emulator's memory, which outlives a fork.
static sluice_array unreadable(void) { return sluice_device((int *)4096, 1000); }

static void require_gpu(void) {
  if (!is_child() && !sluice_describe(context).gpu)
    skip_because("This needs a GPU or the emulator.");
}

TEST(a_forked_child_leaves_the_gpu_to_its_parent) {
  require_gpu();
  if (!in_new_process("SLUICE_BACKEND=")) return;
  sluice_array ones = use(placed(filled(SLUICE_I32, 1000, 1), SLUICE_DEVICE));
  assert_true(sums_ones(context, ones));
  bool is_emulated = strcmp(sluice_describe(context).gpu, "Emulated GPU") == 0;
  expect_in_fork(only_the_host_works, is_emulated ? unreadable() : ones);
  assert_true(sums_ones(context, ones));
}

TEST(so_does_the_child_of_a_program_that_started_the_driver_itself) {
  require_gpu();
  if (!in_new_process("SLUICE_BACKEND=")) return;
  int (*start)(unsigned) = (int (*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuInit");
  expect_equal(start(0), 0);
  expect_in_fork(only_the_host_works, unreadable());
}

// What a good call and a bad one write to standard error.
static void capture(const char *log_setting, char *text, size_t room) {
  setenv("SLUICE_LOG", log_setting, 1);
  sluice_context *own = open_context((sluice_options){0});
  unsetenv("SLUICE_LOG");
  FILE *file = tmpfile();
  int saved = dup(STDERR_FILENO);
  expect(file && saved >= 0 && dup2(fileno(file), STDERR_FILENO) >= 0, "no file for the log");
  sluice_array ones = sluice_host(((int[]){1, 1, 1}), 3);
  bool right = sums_ones(own, ones) && sluice_sum(own, ones, NULL);
  expect(dup2(saved, STDERR_FILENO) >= 0 && !close(saved) && !fseek(file, 0, SEEK_SET),
         "the log is lost");
  assert_true(right);
  text[fread(text, 1, room - 1, file)] = '\0';
  fclose(file);
}

TEST(the_log_has_each_calls_time_place_and_size) {
  char text[512];
  capture("1", text, sizeof text);
  assert_true(strncmp(text, "sluice_sum: ", 12) == 0 && strtod(text + 12, NULL) >= 0);
  expect_words(text, is_set("SLUICE_BACKEND", "gpu") ? " us on gpu, in 3 i32 (staged)\n"
                                                     : " us on host, in 3 i32 (host)\n");
  expect_words(text, " us; failed: `total` is null");
  capture("0", text, sizeof text);
  assert_string_equal(text, "");
}

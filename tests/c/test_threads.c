/* The pool, and how runners use threads. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "base/pool.h"
#include "os/threads.h"
#include "support.h"

#define DENSE MODELS "dense.tflite"
#define THREADS 4
#define TASKS 100

typedef struct ledger {
  int runs[TASKS];
  atomic_bool busy[THREADS];
  atomic_int clashes;
} ledger;

static void record(const void *context, size_t task, int thread) {
  ledger *book = (ledger *)context;
  if (atomic_exchange(&book->busy[thread], true)) book->clashes++;
  book->runs[task]++;
  book->busy[thread] = false;
}

TEST(every_task_runs_once) {
  for (int threads = 1; threads <= THREADS; threads++) {
    tw_pool *pool = threads > 1 ? tw_pool_create(threads, NULL) : NULL;
    assert_int_equal(tw_pool_size(pool), threads);
    for (size_t round = 0; round < 1000; round++) {
      ledger book = {0};
      size_t count = round % (TASKS + 1);
      tw_pool_run(pool, NULL, count, record, &book);
      for (size_t i = 0; i < TASKS; i++) assert_int_equal(book.runs[i], i < count);
      assert_int_equal(book.clashes, 0);
    }
    tw_pool_destroy(pool);
  }
}

static void pause_for(long milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

/* Returns early only if both tasks are running at once. */
static void meet(const void *context, size_t task, int thread) {
  (void)task;
  ledger *book = (ledger *)context;
  book->busy[thread] = true;
  for (int i = 0; i < 10000 && !(book->busy[0] && book->busy[1]); i++) pause_for(1);
}

TEST(a_sleeping_worker_wakes_for_a_job) {
  tw_pool *pool = tw_pool_create(2, NULL);
  pause_for(50);
  ledger book = {0};
  tw_pool_run(pool, NULL, 2, meet, &book);
  assert_true(book.busy[0] && book.busy[1]);
  tw_pool_destroy(pool);
}

/* Whether the model gives the right sums for an input filled with `value`. */
static bool sums_rows(twite_runner *runner, float value) {
  twite_tensor *input = twite_runner_input(runner, 0);
  size_t count = twite_tensor_bytes(input) / sizeof(float);
  float *values = twite_tensor_mutable_data(input, NULL);
  for (size_t i = 0; i < count; i++) values[i] = value;
  if (twite_runner_run(runner, NULL) != TWITE_OK) return false;
  const float *sums = twite_tensor_data(twite_runner_output(runner, 0), NULL);
  for (size_t i = 0; i < count; i++) {
    if (sums[i] != 256 * value) return false;
  }
  return true;
}

static twite_runner *run_with(int threads) {
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.threads = threads;
  twite_runner *runner = open_runner(DENSE, &options);
  assert_true(sums_rows(runner, 1));
  return runner;
}

/* Up to a constant. 0 where the system does not tell. */
static int count_threads(void) {
#if defined(_WIN32)
  return 0; /* Wine would show Linux's folder, but not that of this process. */
#endif
  pause_for(50); /* a thread that was joined can still be listed for a moment */
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  while (tasks && readdir(tasks)) count++;
  if (tasks) closedir(tasks);
  return count;
}

TEST(the_caller_counts_as_one_thread) {
  int before = count_threads();
  if (!before) skip();
  for (int threads = 0; threads <= 3; threads++) {
    twite_runner *runner = run_with(threads);
    assert_int_equal(count_threads() - before, threads ? threads - 1 : 0);
    twite_runner_release(runner);
  }
  assert_int_equal(count_threads(), before);
}

/* On Windows, `clock` would count idle time too. */
static double busy_seconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

TEST(idle_workers_sleep) {
  twite_runner *runner = run_with(THREADS);
  pause_for(100);
  double start = busy_seconds();
  pause_for(300);
  assert_true(busy_seconds() - start < 0.01);
  assert_true(sums_rows(runner, 2));
  twite_runner_release(runner);
}

/* Gives its argument back if every result was right. */
static void *serve(void *network) {
  twite_runner *runner = twite_runner_create(network, NULL, NULL);
  bool right = runner != NULL;
  for (int32_t rows = 1; right && rows < 30; rows += 7) {
    twite_runner_resize(runner, twite_runner_input(runner, 0), 2, (int32_t[]){rows, 256}, NULL);
    right = sums_rows(runner, (float)rows);
  }
  twite_runner_release(runner);
  return right ? network : NULL;
}

TEST(runners_share_a_network_across_threads) {
  twite_model *model = twite_model_from_file(DENSE, NULL);
  twite_network *network = twite_network_create(model, NULL, NULL);
  twite_model_release(model);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) assert_false(pthread_create(&threads[i], NULL, serve, network));
  for (int i = 0; i < THREADS; i++) {
    void *result;
    pthread_join(threads[i], &result);
    assert_non_null(result);
  }
  twite_network_release(network);
}

#if !defined(_WIN32)
static void read_mask(void *mask) { pthread_sigmask(SIG_BLOCK, NULL, mask); }

TEST(threads_block_signals_but_those_of_their_own_faults) {
  sigset_t mask;
  tw_thread thread;
  assert_true(tw_thread_start(&thread, read_mask, &mask));
  tw_thread_join(&thread);
  assert_true(sigismember(&mask, SIGINT) && sigismember(&mask, SIGTERM));
  assert_false(sigismember(&mask, SIGSEGV) || sigismember(&mask, SIGBUS));
  read_mask(&mask);
  assert_false(sigismember(&mask, SIGINT));
}
#endif

int main(void) {
  const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_task_runs_once),
    cmocka_unit_test(a_sleeping_worker_wakes_for_a_job),
    cmocka_unit_test(the_caller_counts_as_one_thread),
    cmocka_unit_test(idle_workers_sleep),
#if !defined(_WIN32)
    cmocka_unit_test(threads_block_signals_but_those_of_their_own_faults),
#endif
    cmocka_unit_test(runners_share_a_network_across_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

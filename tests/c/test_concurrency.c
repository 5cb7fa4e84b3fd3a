/* Runners on many threads, and in forked children. `make test-races` runs it under ThreadSanitizer.
 * A hang is ended by an alarm. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "backends/weight_cache.h"
#include "base/cpu.h"
#include "base/pool.h"
#include "support.h"

#define CALLERS 8
#define SHAPES 4
#define PATIENCE 300

static twite_network *open_network(const char *path) {
  twite_model *model = twite_model_from_file(path, NULL);
  twite_network *network = twite_network_create(model, NULL, NULL);
  twite_model_release(model);
  assert_non_null(network);
  return network;
}

static twite_runner *runner_with(twite_network *network, int threads) {
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.threads = threads;
  return twite_runner_create(network, &options, NULL);
}

/* A digest of the result for an image of one of several shapes, or 0. */
static uint64_t answer(twite_runner *runner, int32_t shape) {
  twite_tensor *input = twite_runner_input(runner, 0), *output = twite_runner_output(runner, 0);
  if (twite_runner_resize(runner, input, 4, (int32_t[]){1, 3 + 9 * shape, 24, 3}, NULL)) return 0;
  void *values = twite_tensor_mutable_data(input, NULL);
  for (size_t i = 0; i < tw_tensor_count(input); i++) {
    if (input->type == TWITE_FLOAT32) ((float *)values)[i] = (float)(i % 13) / 8;
    if (input->type == TWITE_INT8) ((int8_t *)values)[i] = (int8_t)(i * 7 % 101);
  }
  if (twite_runner_run(runner, NULL)) return 0;
  return tw_hash_bytes(1, twite_tensor_data(output, NULL), twite_tensor_bytes(output));
}

typedef struct caller {
  twite_network *network;
  int number, threads;
  pthread_t thread;
  uint64_t answers[SHAPES];
} caller;

static void *serve(void *argument) {
  caller *own = argument;
  twite_runner *runner = runner_with(own->network, own->threads);
  for (int i = 0; i < 2 * SHAPES; i++) {
    int32_t shape = (own->number + i) % SHAPES;
    own->answers[shape] = answer(runner, shape);
  }
  twite_runner_release(runner);
  return NULL;
}

/* The network is fresh, so the callers also race to pack its weights. */
static void assert_callers_agree(const char *path, int threads) {
  caller alone = {.network = open_network(path), .threads = 1}, callers[CALLERS];
  serve(&alone);
  twite_network_release(alone.network);
  for (int i = 0; i < SHAPES; i++) assert_int_not_equal(alone.answers[i], 0);
  twite_network *network = open_network(path);
  for (int i = 0; i < CALLERS; i++) {
    callers[i] = (caller){.network = network, .number = i, .threads = threads};
    assert_false(pthread_create(&callers[i].thread, NULL, serve, &callers[i]));
  }
  for (int i = 0; i < CALLERS; i++) pthread_join(callers[i].thread, NULL);
  for (int i = 0; i < CALLERS; i++) {
    assert_memory_equal(callers[i].answers, alone.answers, sizeof alone.answers);
  }
  twite_network_release(network);
}

TEST(eight_runners_give_the_answer_of_one) {
  assert_callers_agree(MODELS "layers_float32.tflite", 1);
  assert_callers_agree(MODELS "layers_qint8.tflite", 1);
}

/* Integers, since the order of a float sum may depend on the thread count. */
TEST(so_do_eight_that_have_workers) { assert_callers_agree(MODELS "layers_qint8.tflite", 3); }

TEST(far_more_threads_than_cores_give_the_same_answer) {
  twite_network *network = open_network(MODELS "layers_qint8.tflite");
  twite_runner *one = runner_with(network, 1), *many = runner_with(network, 64);
  for (int32_t i = 0; i < SHAPES; i++) assert_int_equal(answer(many, i), answer(one, i));
  twite_runner_release(one);
  twite_runner_release(many);
  twite_network_release(network);
}

static void count_task(const void *context, size_t task, int thread) {
  (void)task, (void)thread;
  ++*(atomic_int *)context;
}

/* Workers spin for half a millisecond before they sleep. The first rounds end the pool as its
 * workers arrive for the job, and the rest on either side of that moment. */
TEST(a_pool_ends_while_its_workers_arrive_or_fall_asleep) {
  for (uint64_t round = 0; round < 1000; round++) {
    tw_pool *pool = tw_pool_create(2 + (int)round % 3, NULL);
    atomic_int done = 0;
    tw_pool_run(pool, NULL, 8, count_task, &done);
    uint64_t until = tw_nanoseconds() + (round < 600 ? 0 : 400000 + (round - 600) * 1000);
    while (tw_nanoseconds() < until) tw_cpu_relax();
    tw_pool_destroy(pool);
    assert_int_equal(done, 8);
  }
}

typedef struct canceller {
  twite_runner *runner;
  atomic_bool is_done;
} canceller;

static void *keep_cancelling(void *argument) {
  canceller *own = argument;
  for (; !own->is_done; nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL)) {
    twite_runner_cancel(own->runner);
  }
  return NULL;
}

TEST(a_cancel_at_any_moment_spoils_no_answer) {
  twite_network *network = open_network(MODELS "layers_qint8.tflite");
  twite_runner *calm = runner_with(network, 1);
  canceller other = {.runner = runner_with(network, 2)};
  pthread_t thread;
  assert_false(pthread_create(&thread, NULL, keep_cancelling, &other));
  int wrong = 0;
  for (int32_t round = 0, cancelled = 0; cancelled < 20; round++) {
    uint64_t got = answer(other.runner, round % SHAPES);
    cancelled += got == 0;
    wrong += got != 0 && got != answer(calm, round % SHAPES);
  }
  other.is_done = true;
  pthread_join(thread, NULL);
  assert_int_equal(wrong, 0);
  assert_int_equal(answer(other.runner, 1), answer(calm, 1));
  twite_runner_release(other.runner);
  twite_runner_release(calm);
  twite_network_release(network);
}

static void assert_succeeded(pid_t child) {
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

TEST(a_forked_child_runs_resizes_and_releases) {
  twite_network *network = open_network(MODELS "layers_qint8.tflite");
  twite_runner *runner = runner_with(network, 4);
  uint64_t small = answer(runner, 0), large = answer(runner, 3);
  for (int asleep = 0; asleep < 2; asleep++) {
    if (asleep) nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    pid_t child = fork();
    if (child == 0) {
      alarm(PATIENCE);
      bool right = answer(runner, 3) == large && answer(runner, 0) == small;
      twite_runner_release(runner);
      _exit(!right);
    }
    assert_succeeded(child);
  }
  assert_int_equal(answer(runner, 0), small);
  twite_runner_release(runner);
  twite_network_release(network);
}

static void pack_seven(const void *context, void *packed) {
  (void)context;
  *(char *)packed = 7;
}

/* As if another thread had forked just now: the child has a lock that nobody there will open. */
static void fork_and_pack(const void *context, void *packed) {
  pack_seven(context, packed);
  pid_t child = fork();
  if (child == 0) {
    alarm(PATIENCE);
    tw_packing other = {&(tw_tensor){0}, "b", 1, 1, pack_seven, .holder = NULL};
    _exit(*(const char *)tw_weight_cache_get((tw_weight_cache *)context, &other, NULL) != 7);
  }
  assert_succeeded(child);
}

TEST(a_child_forked_while_weights_are_packed_can_pack) {
  tw_weight_cache cache;
  tw_weight_cache_init(&cache, NULL);
  tw_packing first = {&(tw_tensor){0}, "a", 1, 1, fork_and_pack, &cache, .holder = NULL};
  assert_non_null(tw_weight_cache_get(&cache, &first, NULL));
  tw_weight_cache_destroy(&cache);
}

int main(void) {
  alarm(PATIENCE);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(eight_runners_give_the_answer_of_one),
      cmocka_unit_test(so_do_eight_that_have_workers),
      cmocka_unit_test(far_more_threads_than_cores_give_the_same_answer),
      cmocka_unit_test(a_pool_ends_while_its_workers_arrive_or_fall_asleep),
      cmocka_unit_test(a_cancel_at_any_moment_spoils_no_answer),
      cmocka_unit_test(a_forked_child_runs_resizes_and_releases),
      cmocka_unit_test(a_child_forked_while_weights_are_packed_can_pack),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

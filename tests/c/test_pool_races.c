/* The pool, compiled with a pause inside each window in which a worker could miss the call to stop.
 * Unwidened, they are a few instructions long. A hang is ended by an alarm. */
#include <stdatomic.h>
#include <time.h>

#include "os/threads.h"

static atomic_int paused;

static void pause_for(long microseconds) {
  nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

static void dawdle(void) {
  paused++;
  pause_for(3000);
}

#undef atomic_compare_exchange_weak
#define atomic_compare_exchange_weak(...) (dawdle(), atomic_compare_exchange_strong(__VA_ARGS__))
#define tw_condition_wait(...) (dawdle(), tw_condition_wait(__VA_ARGS__))
#include "base/pool.c" /* NOLINT(bugprone-suspicious-include) */
#include "support.h"

#define ROUNDS 10

static void await_pause(const void *before, size_t task, int thread) {
  (void)task, (void)thread;
  while (paused == *(const int *)before) pause_for(20);
}

/* Returns once the worker is about to sleep. */
static tw_pool *drowsy_pool(void) {
  int before = paused;
  tw_pool *pool = tw_pool_create(2, NULL);
  assert_non_null(pool);
  await_pause(&before, 0, 0);
  return pool;
}

TEST(a_worker_that_is_falling_asleep_stops) {
  for (int round = 0; round < ROUNDS; round++) tw_pool_destroy(drowsy_pool());
}

/* The job lasts until the worker is about to join it. */
TEST(a_worker_that_is_late_for_the_last_job_stops) {
  for (int round = 0; round < ROUNDS; round++) {
    tw_pool *pool = drowsy_pool();
    int before = paused;
    tw_pool_run(pool, NULL, 2, await_pause, &before);
    tw_pool_destroy(pool);
  }
}

int main(void) {
#if !defined(_WIN32)
  alarm(60);
#endif
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_worker_that_is_falling_asleep_stops),
      cmocka_unit_test(a_worker_that_is_late_for_the_last_job_stops),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

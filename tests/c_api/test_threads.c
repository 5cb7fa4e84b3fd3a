/* Thread counts, the XNNPACK calls, sharing between threads, and cancellation. */
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client.h"

static int thread_count(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *each; tasks && (each = readdir(tasks));) count += each->d_name[0] != '.';
  if (tasks) closedir(tasks);
  return count;
}

/* A thread that has been joined can stay listed for a moment. */
static void assert_threads(int wanted) {
  if (thread_count() == 0) skip();
  for (int tries = 0; tries < 5000 && thread_count() != wanted; tries++) usleep(1000);
  assert_int_equal(thread_count(), wanted);
}

static bool sums_rows(TfLiteInterpreter *interpreter) {
  float *input = TfLiteTensorData(input_of(interpreter));
  for (int i = 0; i < 64 * 256; i++) input[i] = 2;
  return TfLiteInterpreterInvoke(interpreter) == kTfLiteOk &&
         output_of(interpreter)->data.f[64 * 256 - 1] == 512;
}

static TfLiteDelegate *xnnpack(int threads) {
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.num_threads = threads;
  return TfLiteXNNPackDelegateCreate(&options);
}

TEST(the_delegates_thread_count_overrides_the_options) {
  static const struct {
    int options, delegate, wanted;
  } cases[] = {{-1, 0, 1}, {0, 0, 1}, {3, 0, 3}, {1, 4, 4}, {4, 2, 2}, {-7, -7, 1}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
    TfLiteDelegate *delegate = xnnpack(cases[i].delegate);
    TfLiteInterpreterOptionsSetNumThreads(options, cases[i].options);
    TfLiteInterpreterOptionsAddDelegate(options, delegate);
    TfLiteXNNPackDelegateDelete(delegate);
    TfLiteInterpreter *interpreter = allocated(MODEL("dense"), options);
    assert_true(sums_rows(interpreter));
    assert_threads(cases[i].wanted);
    TfLiteInterpreterDelete(interpreter);
  }
}

TEST(a_delegate_can_come_after_allocation_and_the_first_sets_the_threads) {
  TfLiteInterpreter *interpreter = create(MODEL("triple"), NULL);
  TfLiteDelegate *two = xnnpack(2), *three = xnnpack(3);
  const TfLiteTensor *output = output_of(interpreter);
  assert_ok(resize_input(interpreter, 0, 3));
  assert_ok(TfLiteInterpreterAllocateTensors(interpreter));
  set_floats(input_of(interpreter), 1, 2, 3);
  assert_ok(TfLiteInterpreterModifyGraphWithDelegate(interpreter, two));
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  assert_floats(output, 3, 6, 9);
  assert_ok(TfLiteInterpreterModifyGraphWithDelegate(interpreter, two));
  assert_ok(TfLiteInterpreterModifyGraphWithDelegate(interpreter, three));
  assert_threads(2);
  TfLiteInterpreterDelete(interpreter);
  TfLiteXNNPackDelegateDelete(two);
  TfLiteXNNPackDelegateDelete(three);
}

static const TfLiteTensor *halved(TfLiteInterpreter *interpreter) {
  assert_ok(TfLiteTensorCopyFromBuffer(input_of(interpreter), (int8_t[]){1, 3, -3, 5}, 4));
  assert_ok(TfLiteInterpreterInvoke(interpreter));
  return output_of(interpreter);
}

TEST(ties_go_upward_without_the_delegate_and_to_even_with_it) {
  TfLiteDelegate *delegate = TfLiteXNNPackDelegateCreate(NULL);
  TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreter *plain = allocated(MODEL("halving"), NULL),
                    *later = allocated(MODEL("halving"), NULL);
  TfLiteInterpreter *first = allocated(MODEL("halving"), options);
  assert_ok(TfLiteInterpreterModifyGraphWithDelegate(later, delegate));
  assert_holds(halved(plain), int8_t, 1, 2, -1, 3);
  assert_holds(halved(first), int8_t, 0, 2, -2, 2);
  assert_holds(halved(later), int8_t, 0, 2, -2, 2);
  TfLiteInterpreterDelete(plain);
  TfLiteInterpreterDelete(first);
  TfLiteInterpreterDelete(later);
  TfLiteXNNPackDelegateDelete(delegate);
}

TEST(only_the_first_field_of_the_options_is_read) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
  int32_t *oldest_layout = (int32_t *)(pages + page) - 1;
  *oldest_layout = 5;
  TfLiteDelegate *delegate = TfLiteXNNPackDelegateCreate((void *)oldest_layout);
  assert_int_equal(TfLiteXNNPackDelegateGetOptions(delegate)->num_threads, 5);
  TfLiteXNNPackDelegateDelete(delegate);
  munmap(pages, 2 * page);
}

TEST(null_options_and_the_weights_cache_are_accepted) {
  struct TfLiteXNNPackDelegateWeightsCache *cache =
      TfLiteXNNPackDelegateWeightsCacheCreateWithSize(1024);
  TfLiteDelegate *delegate = TfLiteXNNPackDelegateCreate(NULL);
  assert_int_equal(TfLiteXNNPackDelegateGetFlags(delegate),
                   TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8);
  assert_null(TfLiteXNNPackDelegateGetThreadPool(delegate));
  assert_true(TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(cache));
  assert_true(TfLiteXNNPackDelegateWeightsCacheFinalizeHard(cache));
  TfLiteXNNPackDelegateDelete(delegate);
  TfLiteXNNPackDelegateWeightsCacheDelete(cache);
}

static void *create_and_run(void *model) {
  TfLiteInterpreter *interpreter = TfLiteInterpreterCreate(model, NULL);
  bool works = TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk && sums_rows(interpreter);
  return works ? interpreter : NULL;
}

TEST(threads_share_a_model_and_another_thread_deletes_their_interpreters) {
  TfLiteModel *model = TfLiteModelCreateFromFile(MODEL("dense"));
  pthread_t threads[4];
  void *interpreters[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, create_and_run, model);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], &interpreters[i]);
  TfLiteModelDelete(model);
  for (int i = 0; i < 4; i++) {
    assert_true(interpreters[i] && sums_rows(interpreters[i]));
    TfLiteInterpreterDelete(interpreters[i]);
  }
}

typedef struct canceller {
  TfLiteInterpreter *interpreter;
  atomic_bool is_done;
} canceller;

static void *keep_cancelling(void *argument) {
  canceller *job = argument;
  while (!atomic_load(&job->is_done)) {
    TfLiteInterpreterCancel(job->interpreter);
    sched_yield();
  }
  return NULL;
}

TEST(cancelling_ends_an_endless_run_and_spares_the_next) {
  reports seen = {0};
  TfLiteInterpreterOptions *options = reporting_to(&seen);
  assert_ok(TfLiteInterpreterOptionsEnableCancellation(options, true));
  canceller job = {.interpreter = create(MODEL("loop"), options)};
  pthread_t thread;
  pthread_create(&thread, NULL, keep_cancelling, &job);
  assert_ok(TfLiteInterpreterAllocateTensors(job.interpreter));
  set_floats(input_of(job.interpreter), INFINITY);
  assert_int_equal(TfLiteInterpreterInvoke(job.interpreter), kTfLiteCancelled);
  atomic_store(&job.is_done, true);
  pthread_join(thread, NULL);
  assert_ok(TfLiteInterpreterCancel(job.interpreter));
  set_floats(input_of(job.interpreter), 2);
  assert_gives(job.interpreter, -2);
  assert_int_equal(seen.count, 0);
  TfLiteInterpreterDelete(job.interpreter);
}

TEST(cancelling_must_be_enabled) {
  for (int enabled = 0; enabled < 2; enabled++) {
    TfLiteInterpreterOptions *options = TfLiteInterpreterOptionsCreate();
    assert_ok(TfLiteInterpreterOptionsEnableCancellation(options, enabled));
    TfLiteInterpreter *interpreter = create(MODEL("signatures"), options);
    TfLiteSignatureRunner *runner = TfLiteInterpreterGetSignatureRunner(interpreter, "multiply");
    assert_int_equal(TfLiteInterpreterCancel(interpreter), enabled ? kTfLiteOk : kTfLiteError);
    assert_int_equal(TfLiteSignatureRunnerCancel(runner), enabled ? kTfLiteOk : kTfLiteError);
    TfLiteSignatureRunnerDelete(runner);
    TfLiteInterpreterDelete(interpreter);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_delegates_thread_count_overrides_the_options),
      cmocka_unit_test(a_delegate_can_come_after_allocation_and_the_first_sets_the_threads),
      cmocka_unit_test(ties_go_upward_without_the_delegate_and_to_even_with_it),
      cmocka_unit_test(only_the_first_field_of_the_options_is_read),
      cmocka_unit_test(null_options_and_the_weights_cache_are_accepted),
      cmocka_unit_test(threads_share_a_model_and_another_thread_deletes_their_interpreters),
      cmocka_unit_test(cancelling_ends_an_endless_run_and_spares_the_next),
      cmocka_unit_test(cancelling_must_be_enabled),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

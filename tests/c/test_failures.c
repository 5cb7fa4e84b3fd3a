/* Fails each allocation and each start of a thread in turn: test_failures [MODEL...]
 *
 * A model is swept only if it has an operator or a kernel that none before it had. Under a
 * sanitizer every block of a region is an allocation of its own, which reaches many more paths. */
#include <glob.h>

#include "allocations.h"
#include "base/hash_index.h"
#include "runtime/network.h"
#include "support.h"
#include "twite_inspect.h"

#define MOST_FEATURES 4096
/* The network's own record, a pool, and what the allocator adds to each block. */
#define UNBUDGETED(blocks) (sizeof(twite_network) + 1024 + 128 * (blocks))

typedef struct life {
  const char *path;
  twite_options options;
  twite_model *model;
  twite_network *network;
  twite_runner *runner;
  size_t bytes_with_model;
  uint64_t digest; /* of every result */
  twite_error error;
} life;

static bool load(life *l) {
  l->model = twite_model_from_file(l->path, &l->error);
  l->bytes_with_model = watched.bytes;
  return l->model != NULL;
}

static bool build(life *l) {
  l->network = twite_network_create(l->model, &l->options, &l->error);
  return l->network != NULL;
}

static bool start(life *l) {
  l->runner = twite_runner_create(l->network, &l->options, &l->error);
  twite_runner_set_deadline(l->runner, 10, NULL);
  return l->runner != NULL;
}

/* Inputs that the file gives no values get some. */
static bool prepare(life *l) {
  twite_tensor *input;
  for (int i = 0; (input = twite_runner_input(l->runner, i)); i++) {
    float *values = twite_tensor_mutable_data(input, NULL);
    if (twite_tensor_type(input) != TWITE_FLOAT32) continue;
    for (size_t k = 0; k < twite_tensor_bytes(input) / sizeof *values; k++) {
      if (values[k] == 0) values[k] = (float)(k % 7 + 1) / 4;
    }
  }
  return !twite_runner_prepare(l->runner, &l->error);
}

static uint64_t digest_of(uint64_t digest, const twite_tensor *tensor) {
  size_t bytes = twite_tensor_bytes(tensor);
  const void *data = twite_tensor_data(tensor, NULL);
  if (tw_type_size(tensor->type) == 0) return digest; /* its last byte may have spare bits */
  if (tensor->type != TWITE_STRING) return tw_hash_bytes(digest, data, bytes);
  for (const twite_string *each = data; bytes > 0; each++, bytes -= sizeof *each) {
    digest = tw_hash_bytes(digest, each->bytes, each->size);
  }
  return digest;
}

/* A run that fails may have updated some state and not the rest. */
static bool run(life *l) {
  twite_runner_reset(l->runner);
  if (twite_runner_run(l->runner, &l->error)) return false;
  const twite_tensor *output;
  for (int i = 0; (output = twite_runner_output(l->runner, i)); i++) {
    l->digest = digest_of(l->digest, output);
  }
  return true;
}

static bool enlarge(life *l) {
  twite_tensor *input = twite_runner_input(l->runner, 0);
  if (twite_tensor_rank(input) == 0) return true;
  tw_shape shape = input->shape;
  shape.dims[0] *= 3;
  return !twite_runner_resize(l->runner, input, shape.rank, shape.dims, &l->error);
}

static bool (*const phases[])(life *) = {load, build, start, prepare, run, enlarge, prepare, run};
enum { PHASES_TO_FIRST_RUN = 5, PHASE_COUNT = TW_COUNT(phases) };

static void end(life *l) {
  twite_runner_release(l->runner);
  twite_network_release(l->network);
  twite_model_release(l->model);
}

/* Returns how many phases succeeded. One that meets a refusal must say so, and work when retried.
 */
static size_t live(life *l, size_t phase_count) {
  for (size_t i = 0; i < phase_count; i++) {
    if (phases[i](l)) continue;
    if (!watched.last_refused) return i;
    if (l->error.status != TWITE_OUT_OF_MEMORY) {
      fail_msg("%s, request %zu: %s", l->path, watched.first_refused, l->error.message);
    }
    watched.last_refused = 0;
    if (!phases[i](l)) fail_msg("%s, retried: %s", l->path, l->error.message);
  }
  return phase_count;
}

static bool is_new(uint64_t feature) {
  static uint64_t seen[MOST_FEATURES];
  static size_t count;
  for (size_t i = 0; i < count; i++) {
    if (seen[i] == feature) return false;
  }
  assert_true(count < MOST_FEATURES);
  seen[count++] = feature;
  return true;
}

static bool has_new_feature(const life *l) {
  bool found = false;
  twite_step_report step;
  for (int i = 0; twite_inspect_step(l->runner, i, &step); i++) {
    uint64_t name = tw_hash_bytes(0, step.name, strlen(step.name));
    found |= is_new(tw_hash_bytes(name, step.kernel, strlen(step.kernel)));
  }
  for (int i = 0; i < twite_model_operator_count(l->model, 0); i++) {
    const char *name = twite_model_operator_name(l->model, 0, i);
    found |= is_new(tw_hash_bytes(1, name, strlen(name)));
  }
  return found;
}

static void assert_budget_covers_all(const life *l) {
  size_t held = watched.bytes - l->bytes_with_model, charged = l->network->budget.used;
  if (charged <= held && held - charged <= UNBUDGETED(watched.blocks)) return;
  fail_msg("%s holds %zu bytes, but its budget has %zu", l->path, held, charged);
}

/* Whether refusing these requests made a phase fail. A `digest` of 0 stands for random results. */
static bool is_noticed(const life *unborn, size_t phase_count, uint64_t digest, size_t first,
                       size_t last) {
  watched = (allocations){.first_refused = first, .last_refused = last};
  life l = *unborn;
  assert_int_equal(live(&l, phase_count), phase_count);
  end(&l);
  if (watched.bytes || watched.blocks) fail_msg("%s leaks at request %zu", l.path, first);
  if (digest && l.digest != digest) fail_msg("%s differs at request %zu", l.path, first);
  return watched.last_refused == 0;
}

/* Each failure costs a whole life, so a large model gets only every so many, unless
 * TWITE_TEST_SEEDS asks for more tests. */
static size_t stride_for(const life *l) {
  if (getenv("TWITE_TEST_SEEDS")) return 1;
  uint64_t multiply_adds = 0;
  twite_step_report step;
  for (int i = 0; twite_inspect_step(l->runner, i, &step); i++) multiply_adds += step.multiply_adds;
  return 1 + multiply_adds / 500000 + (size_t)twite_model_operator_count(l->model, 0) / 32;
}

/* Returns the number of failures that were tried. */
static size_t sweep(const char *path, const twite_options *options) {
  const life unborn = {.path = path, .options = *options};
  life whole = unborn, again = unborn;
  watched = (allocations){0};
  size_t phase_count = live(&whole, PHASES_TO_FIRST_RUN);
  bool is_wanted = phase_count == PHASES_TO_FIRST_RUN && has_new_feature(&whole);
  if (is_wanted) assert_budget_covers_all(&whole);
  size_t stride = is_wanted ? stride_for(&whole) : 1;
  end(&whole);
  if (!is_wanted) return 0;

  whole = unborn;
  phase_count = live(&whole, PHASE_COUNT); /* not every model can be resized */
  end(&whole);
  watched = (allocations){0};
  live(&again, phase_count);
  end(&again);
  uint64_t digest = again.digest == whole.digest ? whole.digest : 0;
  size_t requests = watched.requests;
  for (size_t i = 1; i <= requests; i += stride) {
    /* Where the library gets by without one, all that follow are refused as well. */
    if (!is_noticed(&unborn, phase_count, digest, i, i)) {
      is_noticed(&unborn, phase_count, digest, i, SIZE_MAX);
    }
  }
  return (requests + stride - 1) / stride;
}

static char **paths;

TEST(every_failure_is_survived) {
  size_t failures = 0, models = 0;
  for (char **path = paths; *path; path++) {
    twite_options options = TWITE_DEFAULT_OPTIONS;
    options.threads = models % 8 ? 1 : 3;
    for (int i = 0; i < 2; i++, options.backends = "ref") {
      size_t tried = sweep(*path, &options);
      failures += tried, models += tried > 0;
    }
  }
  watched.last_refused = 0;
  print_message("%zu requests failed in turn, in %zu networks\n", failures, models);
  assert_true(models > 0);
}

int main(int argc, char **argv) {
  glob_t found;
  if (glob(MODELS "*.tflite", 0, NULL, &found) != 0) return 1;
  paths = argc > 1 ? argv + 1 : found.gl_pathv;
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_failure_is_survived)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  globfree(&found);
  return failed;
}

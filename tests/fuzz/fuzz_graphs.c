/* Well-formed files with senseless contents, on `ref` and on `cpu`, which have to agree. */
#include "agreement.h"
#include "drive.h"
#include "mutate.h"

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed) {
  return mutate_file((tw_bytes){bytes, size}, (tw_bytes){0}, seed, bytes, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *into, size_t capacity,
                                 unsigned seed) {
  /* libFuzzer would make every second mutation a graft, and models would only grow. */
  tw_bytes graft = seed % 16 ? (tw_bytes){0} : (tw_bytes){second, second_size};
  return mutate_file((tw_bytes){first, first_size}, graft, seed, into, capacity);
}

enum { REF, CPU, UNFUSED, RUNNER_COUNT };

static bool met_limit(twite_status status) {
  return status == TWITE_OUT_OF_MEMORY || status == TWITE_TIMED_OUT;
}

/* False once a failure may have set the runners' states apart. */
static bool run_and_compare(twite_runner *const *runners, bool rounds_as_builtin, uint64_t seed) {
  twite_error error;
  twite_status wanted = feed_and_run(runners[REF], 0, seed, &error);
  if (wanted == TWITE_TIMED_OUT) return false;
  twite_status got = feed_and_run(runners[CPU], 0, seed, &error);
  if (wanted != TWITE_OK || met_limit(got)) return false; /* `cpu` may prune what `ref` fails on */
  if (got != TWITE_OK) {
    if (must_run_alike(runners[REF])) finding("only cpu fails: %s", error.message);
    return false;
  }
  require_agreement(runners[REF], runners[CPU], rounds_as_builtin);
  if (!runners[UNFUSED]) return true;
  if (feed_and_run(runners[UNFUSED], 0, seed, &error) != TWITE_OK) return false;
  require_same_outputs(runners[UNFUSED], runners[CPU]);
  return true;
}

static void compare_backends(twite_model *model, twite_runner **runners, uint64_t choice) {
  twite_error error;
  bool rounds_as_builtin = (choice >> 60 & 3) == 0;
  twite_options fast = {.isa = some_level(choice & 0xff),
                        .threads = choice >> 8 & 63 ? 1 : 3,
                        .builtin_rounding = rounds_as_builtin};
  runners[CPU] = open_runner(model, fast, &error);
  if (!runners[CPU]) {
    /* Folding meets faults early, even in a branch that is never taken. */
    if (met_limit(error.status) || twite_model_subgraph_count(model) > 1) return;
    if (feed_and_run(runners[REF], 0, choice, &error) != TWITE_OK) return;
    finding("only cpu refuses it: %s", error.message);
  }
  if (is_all_integer(model)) {
    twite_options plain = {.isa = some_level((choice & 0xff) + 1),
                           .keep_all = true,
                           .builtin_rounding = rounds_as_builtin};
    runners[UNFUSED] = open_runner(model, plain, &error);
  }
  if (!run_and_compare(runners, rounds_as_builtin, choice) || choice >> 14 & 1) return;
  for (int i = 0; choice >> 15 & 1 && i < RUNNER_COUNT && runners[i]; i++) {
    if (!resize_an_input(runners[i], 0, choice >> 16)) return;
  }
  run_and_compare(runners, rounds_as_builtin, choice + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  twite_error error;
  twite_model *model = twite_model_from_memory(bytes, size, TWITE_BORROW, &error);
  if (!model) return 0;
  twite_runner *runners[RUNNER_COUNT] = {
      open_runner(model, (twite_options){.backends = "ref", .keep_all = true}, &error)};
  if (runners[REF]) compare_backends(model, runners, fingerprint(bytes, size));
  for (int i = 0; i < RUNNER_COUNT; i++) twite_runner_release(runners[i]);
  twite_model_release(model);
  return 0;
}

/* Any bytes, as a model: loads it, reads all that it describes, and runs each entry point. */
#include <string.h>

#include "drive.h"
#include "twite_inspect.h"

#define MOST_SIGNATURES 4

static void read_text(const char *text) {
  volatile size_t length = text ? strlen(text) : 0;
  (void)length;
}

static void read_model(const twite_model *model) {
  for (int s = 0; s < twite_model_subgraph_count(model); s++) {
    for (int i = 0; i < twite_model_tensor_count(model, s); i++) {
      read_text(twite_tensor_name(twite_model_tensor(model, s, i)));
      read_tensor(twite_model_tensor(model, s, i));
    }
    for (int i = 0; i < twite_model_operator_count(model, s); i++) {
      read_text(twite_model_operator_name(model, s, i));
    }
  }
  twite_error error;
  twite_model_find_input(model, 0, "x", &error);
  twite_model_find_output(model, 0, "y", &error);
  for (int is_input = 0; is_input < 2; is_input++) {
    twite_port_metadata metadata;
    if (twite_inspect_metadata(model, is_input, 0, &metadata)) read_text(metadata.label_file);
  }
}

/* Goes on after a failure, which has to leave the runner usable. */
static void exercise(twite_runner *runner, int subgraph, uint64_t choice) {
  twite_error error;
  if (!succeeded(!twite_runner_select(runner, subgraph, blank(&error)), &error)) return;
  if (choice & 1) succeeded(!twite_runner_prepare(runner, blank(&error)), &error);
  bool timed_out = feed_and_run(runner, subgraph, choice, &error) == TWITE_TIMED_OUT;
  if (choice & 2 && !timed_out) feed_and_run(runner, subgraph, choice + 1, &error);
  if (choice & 4) twite_runner_reset(runner);
  resize_an_input(runner, subgraph, choice >> 3);
  feed_and_run(runner, subgraph, choice + 2, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  twite_error error;
  twite_model *model = twite_model_from_memory(bytes, size, TWITE_BORROW, blank(&error));
  if (!succeeded(model, &error)) return 0;
  read_model(model);
  uint64_t choice = fingerprint(bytes, size);
  twite_options options = {
      .backends = choice % 4 ? "cpu" : "ref",
      .isa = some_level(choice >> 2 & 0xff),
      .keep_all = (choice >> 10 & 7) == 0,
      .builtin_rounding = (choice >> 13 & 3) == 0,
  };
  twite_runner *runner = open_runner(model, options, &error);
  if (runner) exercise(runner, 0, choice >> 16);
  for (int i = 0; runner && i < twite_model_signature_count(model) && i < MOST_SIGNATURES; i++) {
    exercise(runner, twite_model_signature(model, i)->subgraph, choice >> (17 + i));
  }
  twite_runner_release(runner);
  twite_model_release(model);
  return 0;
}

/* Runs models on stored inputs, so that tests can judge a build that they cannot load.
 *
 *   replay THREADS ALLOW_FP16 OUTPUT MODEL...
 *
 * MODEL.in holds the bytes of all inputs, for one run after another, and OUTPUT gets those of all
 * outputs likewise. It prints the level in use, and then a line of kernels for each model. */
#include <stdio.h>
#include <stdlib.h>

#include "twite_inspect.h"

static void require(bool holds, const char *path, const char *problem) {
  if (holds) return;
  fprintf(stderr, "%s: %s\n", path, problem);
  exit(1);
}

/* False at the end of the file. */
static bool feed(twite_runner *runner, FILE *inputs) {
  twite_tensor *input;
  for (int i = 0; (input = twite_runner_input(runner, i)); i++) {
    size_t size = twite_tensor_bytes(input);
    if (fread(twite_tensor_mutable_data(input, NULL), 1, size, inputs) != size) return false;
  }
  return true;
}

static void replay(const char *path, const twite_options *options, FILE *outputs) {
  twite_error error;
  twite_runner *runner = twite_open(path, options, &error);
  require(runner, path, error.message);
  char inputs_path[4096];
  snprintf(inputs_path, sizeof inputs_path, "%s.in", path);
  FILE *inputs = fopen(inputs_path, "rb");
  require(inputs, inputs_path, "cannot be read");
  while (feed(runner, inputs)) {
    require(twite_runner_run(runner, &error) == TWITE_OK, path, error.message);
    const twite_tensor *output;
    for (int i = 0; (output = twite_runner_output(runner, i)); i++) {
      fwrite(twite_tensor_data(output, NULL), 1, twite_tensor_bytes(output), outputs);
    }
  }
  twite_step_report step;
  for (int i = 0; twite_inspect_step(runner, i, &step); i++) printf("%s,", step.kernel);
  printf("\n");
  fclose(inputs);
  twite_runner_release(runner);
}

int main(int count, char **arguments) {
  require(count > 4, arguments[0], "too few arguments");
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.threads = (int32_t)strtol(arguments[1], NULL, 10);
  options.allow_fp16 = arguments[2][0] == '1';
  FILE *outputs = fopen(arguments[3], "wb");
  require(outputs, arguments[3], "cannot be written");
  twite_error error;
  const char *level = twite_inspect_default_isa(&error);
  require(level, arguments[0], error.message);
  puts(level);
  for (int i = 4; i < count; i++) replay(arguments[i], &options, outputs);
  return fclose(outputs) != 0;
}

/* twite run */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "inputs.h"
#include "npy.h"
#include "results.h"

#define MAX_NAME_LENGTH 64

/* The position keeps names apart, and keeps them from starting with a dot or a dash. */
static char *output_path(const char *directory, int position, const char *name) {
  char *path = format_text("%s/%d_%.*s.npy", directory, position, MAX_NAME_LENGTH, name);
  char *end = path + strlen(path) - strlen(".npy");
  for (char *c = path + strlen(directory) + 1; c < end; c++) {
    if (!isalnum((unsigned char)*c) && *c != '-') *c = '_';
  }
  return path;
}

static bool write_outputs(twite_runner *runner, const char *directory) {
  bool written = make_directory(directory);
  for (int i = 0; written && twite_runner_output(runner, i); i++) {
    const twite_tensor *output = twite_runner_output(runner, i);
    char *path = output_path(directory, i, twite_tensor_name(output));
    written = npy_write(path, output);
    free(path);
  }
  return written;
}

static bool infer(twite_runner *runner, const char *model, const inputs *fed) {
  twite_error error;
  if (twite_runner_run(runner, &error) != TWITE_OK) {
    return fail("%s: %s%s", model, error.message, fed->resized.text);
  }
  for (int i = 0; twite_runner_output(runner, i); i++) {
    const twite_tensor *output = twite_runner_output(runner, i);
    if (twite_tensor_bytes(output) && !twite_tensor_data(output, &error)) {
      return fail("%s: %s", model, error.message);
    }
  }
  return true;
}

static exit_status run(const arguments *given) {
  twite_error error;
  twite_runner *runner = twite_open(given->model, &given->engine, &error);
  if (!runner) {
    notice("%s", error.message);
    return EXIT_BAD_INPUT;
  }
  inputs fed;
  bool done = feed_inputs(runner, given, &fed) && infer(runner, given->model, &fed) &&
              print_results(runner, given) &&
              (!given->output_directory || write_outputs(runner, given->output_directory));
  inputs_free(&fed);
  twite_runner_release(runner);
  return done ? EXIT_OK : EXIT_BAD_INPUT;
}

const command run_command = {
    .name = "run",
    .summary = "Run a model on .npy files or images, and show its outputs",
    .usage = "MODEL -i [NAME=]FILE... [options]",
    .example = "mobilenet.tflite -i parrot.jpg --labels labels.txt -o results",
    .takes = {[OPTION_INPUT] = true,
              [OPTION_OUTPUT] = true,
              [OPTION_LABELS] = true,
              [OPTION_MEAN] = true,
              [OPTION_STD] = true,
              [OPTION_THREADS] = true,
              [OPTION_BACKENDS] = true,
              [OPTION_NO_FALLBACK] = true},
    .run = run,
};

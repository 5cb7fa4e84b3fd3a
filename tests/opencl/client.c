/* A program on the C API: client MODEL BACKENDS FOLDER, with an input's bytes on standard input.
 * It writes the output's bytes, and any notice or error to standard error. */
#include <stdio.h>

#include "twite.h"

static twite_status run(twite_runner *runner, twite_error *error) {
  const char *notice = twite_network_notice(twite_runner_network(runner));
  if (notice) fprintf(stderr, "notice: %s\n", notice);
  twite_tensor *input = twite_runner_input(runner, 0);
  void *values = twite_tensor_mutable_data(input, error);
  if (!values) return error->status;
  if (fread(values, twite_tensor_bytes(input), 1, stdin) != 1) return TWITE_IO_ERROR;
  if (twite_runner_run(runner, error)) return error->status;
  const twite_tensor *output = twite_runner_output(runner, 0);
  fwrite(twite_tensor_data(output, NULL), twite_tensor_bytes(output), 1, stdout);
  return TWITE_OK;
}

int main(int count, char **arguments) {
  if (count != 4) return 2;
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.backends = arguments[2];
  options.cache_directory = arguments[3];
  options.no_fallback = true;
  twite_error error = {0};
  twite_runner *runner = twite_open(arguments[1], &options, &error);
  twite_status status = runner ? run(runner, &error) : error.status;
  twite_runner_release(runner);
  if (status)
    fprintf(stderr, "%s: %s\n", status == TWITE_DEVICE_ERROR ? "device" : "other", error.message);
  return status != TWITE_OK;
}

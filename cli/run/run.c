/* twite run */
#include <stdlib.h>

#include "formats/npy.h"
#include "results.h"

static struct { const char *directory, *labels; } asked;

static const option options[] = {
    {'o', "output", "DIR", "write each output to DIR as a .npy file", .text = &asked.directory},
    {0, "labels", "FILE", "class names, one a line (default: the model's own)",
     .text = &asked.labels},
    {0}};

static bool write_outputs(twite_runner *runner, const char *directory) {
  bool written = make_directory(directory);
  for (int i = 0; written && twite_runner_output(runner, i); i++) {
    const twite_tensor *output = twite_runner_output(runner, i);
    char *path =
        format_text("%s/%d_%s.npy", directory, i, safe_file_name(twite_tensor_name(output)).text);
    written = npy_write(path, output);
    free(path);
  }
  return written;
}

static exit_status run(const arguments *given) {
  session open;
  input_sets sets = {0};
  bool done = session_open(&open, &given->session) &&
              assign_inputs(&open, given->input_files, false, &sets);
  for (size_t i = 0; done && i < sets.count; i++) {
    done = feed_set(&open, &sets, i, &given->reading) && session_run(&open) &&
           print_results(open.runner, open.path, asked.labels) &&
           (!asked.directory || write_outputs(open.runner, asked.directory));
  }
  input_sets_free(&sets);
  session_close(&open);
  return done ? EXIT_OK : EXIT_BAD_INPUT;
}

const command run_command = {
    .name = "run",
    .summary = "Run a model on .npy files or images, and show its outputs",
    .usage = "MODEL -i [NAME=]FILE... [options]",
    .example = "mobilenet.tflite -i parrot.jpg --labels labels.txt -o results",
    .takes = TAKES_ALL,
    .options = options,
    .run = run,
};

/* The command line of TensorFlow Lite's benchmark_model. */
#ifndef CLI_BENCHMARK_FLAGS_H
#define CLI_BENCHMARK_FLAGS_H

#include "session/session.h"

/* In the order of the flag's choices. */
enum { PROFILE_AS_TEXT, PROFILE_AS_CSV, PROFILE_AS_PROTO };

/* A text that was not given is NULL. */
typedef struct benchmark_job {
  bool wants_help;
  session_options session;
  int runs, warmup_runs;
  double min_seconds, max_seconds, warmup_seconds, delay, frequency;
  bool is_dry, lists_signatures, reports_peak;
  const char *layers, *shapes, *ranges, *value_files;
  bool profiles;
  int profile_format;
  const char *profile_path, *output_path, *example_path, *result_path;
} benchmark_job;

/* Also logs the flags that were given. NULL on failure, which is reported. */
const benchmark_job *read_benchmark_job(int argc, char **argv);
void print_benchmark_help(void);

#endif

/* What benchmark_model prints and saves. Each function reports its own failure. */
#ifndef CLI_BENCHMARK_RESULTS_H
#define CLI_BENCHMARK_RESULTS_H

#include "flags.h"
#include "replaced/history.h"

typedef struct benchmark_figures {
  double model_megabytes, init_seconds;
  size_t init_memory, overall_memory; /* the growth of the peak, in bytes */
  series warmup, runs;
} benchmark_figures;

/* "count=50 first=812 curr=790 ...", in microseconds. */
phrase series_text(const series *times, bool with_percentiles);
void log_summary(const benchmark_figures *figures, bool with_peak);

/* As a BenchmarkResult message. */
bool save_figures(const benchmark_job *job, const benchmark_figures *figures, const session *open);
/* One after another, as LiteRT holds them. */
bool save_raw_outputs(const char *path, const session *open);
/* As a tensorflow.Example message. */
bool save_example(const char *path, const session *open);

/* In the job's format, to its file or to standard output. */
bool give_profile(const benchmark_job *job, const history *steps);

#endif

/* Times runs, and sums up their times. All times are in seconds. */
#ifndef CLI_TIMING_H
#define CLI_TIMING_H

#include "common/json.h"
#include "session/session.h"

/* The resident memory of the process in bytes, now and at its peak. 0 if the system won't say. */
size_t resident_memory(void);
size_t peak_memory(void);

/* Start from zeros. So that a long series doesn't show as the model's memory, it keeps only an even
 * sample of its times for the percentiles, unless `keeps_all` is set. */
typedef struct series {
  bool keeps_all;
  size_t count;
  double first, last, min, max, total;
  double spread; /* the sum of the squared distances from the mean */
  double *kept;  /* in order, while there are `count` of them */
  size_t kept_count;
  double cpu; /* that all threads used in `time_runs` */
} series;

void series_add(series *times, double seconds);
void series_free(series *times);

/* Percentiles are interpolated, and the deviation is the population's. Zeros for no times. */
typedef struct time_summary {
  double min, median, mean, p90, p99, max, deviation;
} time_summary;

time_summary summarize_times(const series *times);
/* With a key for each, as "median_ms". */
json_t *time_summary_json(const series *times);

/* Goes on until it has both `runs` and `min_seconds`. If `max_seconds` is not 0, no run starts
 * after that. */
typedef struct timed_loop {
  const char *activity; /* names the progress that a terminal shows; NULL for none */
  size_t runs;
  double min_seconds, max_seconds;
  /* Optional. Called before each run and not timed; it reports its own failure. */
  bool (*before_run)(void *context);
  void *context;
} timed_loop;

/* These add to `times`, and report a run that fails. */
bool time_one_run(session *open, series *times);
bool time_runs(session *open, const timed_loop *loop, series *times);

#endif

#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/growth.h"
#include "common/progress.h"

#define MOST_KEPT 16384

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Not getrusage, whose peak includes that of the process that started this one. */
static size_t memory_figure(const char *key) {
  FILE *status = fopen("/proc/self/status", "r");
  if (!status) return 0;
  size_t kilobytes = 0;
  for (char line[256]; !kilobytes && fgets(line, sizeof line, status);) {
    if (strncmp(line, key, strlen(key)) == 0) kilobytes = strtoul(line + strlen(key), NULL, 10);
  }
  fclose(status);
  return kilobytes * 1024;
}

size_t resident_memory(void) { return memory_figure("VmRSS:"); }
size_t peak_memory(void) { return memory_figure("VmHWM:"); }

void series_add(series *times, double seconds) {
  if (!times->count) times->first = times->min = times->max = seconds;
  double mean_before = times->count ? times->total / (double)times->count : seconds;
  times->count++;
  times->total += seconds;
  times->spread += (seconds - mean_before) * (seconds - times->total / (double)times->count);
  times->last = seconds;
  times->min = fmin(times->min, seconds);
  times->max = fmax(times->max, seconds);
  if (times->keeps_all || times->kept_count < MOST_KEPT) {
    APPEND(times->kept, times->kept_count, seconds);
    return;
  }
  size_t place = (size_t)(drand48() * (double)times->count); /* reservoir sampling */
  if (place < MOST_KEPT) times->kept[place] = seconds;
}

void series_free(series *times) {
  free(times->kept);
  *times = (series){0};
}

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

static double percentile(const double *sorted, size_t count, double fraction) {
  double place = fraction * (double)(count - 1);
  double below = sorted[(size_t)place], above = sorted[(size_t)ceil(place)];
  return below + (above - below) * (place - floor(place));
}

time_summary summarize_times(const series *times) {
  size_t count = times->kept_count;
  if (!count) return (time_summary){0};
  double *sorted = memcpy(allocate(count, sizeof *sorted), times->kept, count * sizeof *sorted);
  qsort(sorted, count, sizeof *sorted, by_value);
  time_summary found = {
      .min = times->min,
      .median = percentile(sorted, count, 0.5),
      .mean = times->total / (double)times->count,
      .p90 = percentile(sorted, count, 0.9),
      .p99 = percentile(sorted, count, 0.99),
      .max = times->max,
      .deviation = sqrt(fmax(times->spread, 0) / (double)times->count),
  };
  free(sorted);
  return found;
}

json_t *time_summary_json(const series *times) {
  time_summary s = summarize_times(times);
  return json_pack("{sf sf sf sf sf sf sf}", "min_ms", s.min * 1e3, "median_ms", s.median * 1e3,
                   "mean_ms", s.mean * 1e3, "p90_ms", s.p90 * 1e3, "p99_ms", s.p99 * 1e3, "max_ms",
                   s.max * 1e3, "deviation_ms", s.deviation * 1e3);
}

bool time_one_run(session *open, series *times) {
  double start = seconds_now();
  if (!session_run(open)) return false;
  series_add(times, seconds_now() - start);
  return true;
}

static bool is_over(const timed_loop *loop, size_t runs, double seconds) {
  if (runs && loop->max_seconds > 0 && seconds >= loop->max_seconds) return true;
  return runs >= loop->runs && seconds >= loop->min_seconds;
}

/* At the pace so far. */
static size_t expected_runs(const timed_loop *loop, size_t runs, double seconds) {
  if (!runs || seconds <= 0) return 0;
  double pace = (double)runs / seconds;
  double expected = fmax((double)loop->runs, pace * loop->min_seconds);
  if (loop->max_seconds > 0) expected = fmin(expected, pace * loop->max_seconds);
  return expected < (double)SIZE_MAX ? (size_t)ceil(expected) : 0;
}

static bool get_ready(const timed_loop *loop, series *times) {
  if (!loop->before_run) return true;
  double start = cpu_seconds();
  bool ready = loop->before_run(loop->context);
  times->cpu -= cpu_seconds() - start;
  return ready;
}

bool time_runs(session *open, const timed_loop *loop, series *times) {
  double cpu_start = cpu_seconds(), start = seconds_now(), seconds = 0;
  bool ran = true;
  for (size_t runs = 0; ran && !is_over(loop, runs, seconds); runs++) {
    if (loop->activity) progress_show(loop->activity, runs, expected_runs(loop, runs, seconds));
    ran = get_ready(loop, times) && time_one_run(open, times);
    seconds = seconds_now() - start;
  }
  times->cpu += cpu_seconds() - cpu_start;
  return ran;
}

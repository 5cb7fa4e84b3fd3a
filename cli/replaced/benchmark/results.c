#include "results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "protobuf.h"
#include "replaced/log.h"

#define MEBIBYTE 1048576.0

static long long microseconds(double seconds) { return llround(seconds * 1e6); }

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

/* The original's rule, which does not interpolate. */
static double percentile(const series *times, size_t percent) {
  size_t count = times->kept_count;
  if (!count) return 0;
  double *sorted = memcpy(allocate(count, sizeof *sorted), times->kept, count * sizeof *sorted);
  qsort(sorted, count, sizeof *sorted, by_value);
  double found = sorted[count * percent / 100];
  free(sorted);
  return found;
}

phrase series_text(const series *times, bool with_percentiles) {
  time_summary s = summarize_times(times);
  phrase text = {0};
  phrase_add(&text, "count=%zu", times->count);
  if (microseconds(s.min) != microseconds(s.max)) {
    phrase_add(&text, " first=%lld curr=%lld min=%lld max=%lld avg=%g std=%lld",
               microseconds(times->first), microseconds(times->last), microseconds(s.min),
               microseconds(s.max), s.mean * 1e6, microseconds(s.deviation));
  } else if (times->count) {
    phrase_add(&text, " curr=%lld%s", microseconds(s.min), times->count > 1 ? "(all same)" : "");
  }
  if (with_percentiles) {
    phrase_add(&text, " p5=%lld median=%lld p95=%lld", microseconds(percentile(times, 5)),
               microseconds(percentile(times, 50)), microseconds(percentile(times, 95)));
  }
  return text;
}

void log_summary(const benchmark_figures *figures, bool with_peak) {
  log_info(
      "Inference timings in us: Init: %lld, First inference: %lld, Warmup (avg): %g, "
      "Inference (avg): %g",
      microseconds(figures->init_seconds), microseconds(figures->warmup.first),
      summarize_times(&figures->warmup).mean * 1e6, summarize_times(&figures->runs).mean * 1e6);
  if (!peak_memory()) return;
  log_info("Memory footprint delta from the start of the tool (MB): init=%g overall=%g",
           (double)figures->init_memory / MEBIBYTE, (double)figures->overall_memory / MEBIBYTE);
  if (with_peak) {
    log_info("Overall peak memory footprint (MB) via periodic monitoring: %g",
             (double)peak_memory() / MEBIBYTE);
  }
}

bool save_figures(const benchmark_job *job, const benchmark_figures *figures, const session *open) {
  enum { LATENCY = 2, MEMORY, MISCELLANY };
  enum { INIT_KILOBYTES = 1, OVERALL_KILOBYTES, PEAK_MEGABYTES };
  enum { MODEL_MEGABYTES = 1, RUNS, WARMUP_RUNS, THROUGHPUT };
  const series *runs = &figures->runs;
  time_summary s = summarize_times(runs);
  /* In the order of their fields. */
  const double seconds[] = {s.mean,
                            s.min,
                            s.max,
                            s.deviation,
                            percentile(runs, 50),
                            percentile(runs, 5),
                            percentile(runs, 95),
                            figures->init_seconds,
                            figures->warmup.first,
                            summarize_times(&figures->warmup).mean};
  bytes result = {0}, latency = {0}, memory = {0}, miscellany = {0};
  for (size_t i = 0; i < COUNT(seconds); i++) put_float(&latency, (int)i + 1, seconds[i] * 1e3);
  put_integer(&memory, INIT_KILOBYTES, (int64_t)(figures->init_memory / 1024));
  put_integer(&memory, OVERALL_KILOBYTES, (int64_t)(figures->overall_memory / 1024));
  if (job->reports_peak) put_float(&memory, PEAK_MEGABYTES, (double)peak_memory() / MEBIBYTE);
  double input_bytes = 0;
  for (int i = 0; i < open->input_count; i++) {
    input_bytes += (double)twite_tensor_bytes(twite_runner_input(open->runner, i));
  }
  put_float(&miscellany, MODEL_MEGABYTES, figures->model_megabytes);
  put_integer(&miscellany, RUNS, (int64_t)runs->count);
  put_integer(&miscellany, WARMUP_RUNS, (int64_t)figures->warmup.count);
  if (runs->count) put_float(&miscellany, THROUGHPUT, input_bytes / s.mean / MEBIBYTE);
  put_message(&result, LATENCY, latency);
  put_message(&result, MEMORY, memory);
  put_message(&result, MISCELLANY, miscellany);
  if (!save_message(job->result_path, result)) return false;
  log_info("Saved benchmark result to: %s", job->result_path);
  return true;
}

/* A count, where each string starts and where the last one ends, and then their bytes. */
static void write_strings(FILE *stream, const twite_string *strings, size_t count) {
  uint32_t number = (uint32_t)count;
  fwrite(&number, sizeof number, 1, stream);
  number = (uint32_t)((count + 2) * sizeof number);
  for (size_t i = 0; i <= count; i++) {
    fwrite(&number, sizeof number, 1, stream);
    if (i < count) number += (uint32_t)strings[i].size;
  }
  for (size_t i = 0; i < count; i++) {
    if (strings[i].size) fwrite(strings[i].bytes, 1, strings[i].size, stream);
  }
}

bool save_raw_outputs(const char *path, const session *open) {
  draft *file = draft_open(path);
  for (int i = 0; file && i < open->output_count; i++) {
    array values = view_of(twite_runner_output(open->runner, i));
    if (values.type == TWITE_STRING) {
      write_strings(file->stream, values.data, shape_count(values.shape));
    } else if (values.data) {
      fwrite(values.data, 1, array_bytes(values), file->stream);
    }
  }
  return file && draft_commit(file);
}

static bytes feature_of(array values) {
  enum { VALUES = 1, FLOAT_LIST, INTEGER_LIST };
  bool is_whole = is_integer_type(values.type) || values.type == TWITE_BOOL;
  bytes feature = {0}, list = {0}, packed = {0};
  if (!is_number_type(values.type) || is_complex_type(values.type)) return feature;
  for (size_t i = 0; i < shape_count(values.shape); i++) {
    double value = stored_value(values.type, values.data, i);
    if (!is_whole) {
      put_float(&packed, 0, value);
    } else {
      bool is_wide = type_bits(values.type) == 64;
      put_integer(&packed, 0, is_wide ? ((const int64_t *)values.data)[i] : (int64_t)value);
    }
  }
  put_message(&list, VALUES, packed);
  put_message(&feature, is_whole ? INTEGER_LIST : FLOAT_LIST, list);
  return feature;
}

bool save_example(const char *path, const session *open) {
  enum { FEATURES = 1, ENTRY = 1, KEY = 1, VALUE = 2 };
  bytes example = {0}, features = {0};
  for (int i = 0; i < open->output_count; i++) {
    const twite_tensor *output = twite_runner_output(open->runner, i);
    bytes entry = {0}, feature = feature_of(view_of(output));
    if (!feature.size) {
      log_warning("%s is saved without values, as it is %s", port_text("output", i, output).text,
                  twite_type_name(twite_tensor_type(output)));
    }
    put_text(&entry, KEY, twite_tensor_name(output));
    put_message(&entry, VALUE, feature);
    put_message(&features, ENTRY, entry);
  }
  put_message(&example, FEATURES, features);
  return save_message(path, example);
}

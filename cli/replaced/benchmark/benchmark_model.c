/* The command as TensorFlow Lite's benchmark_model. */
#include <float.h>
#include <math.h>
#include <time.h>

#include "common/progress.h"
#include "layers.h"
#include "replaced/log.h"
#include "replaced/tools.h"
#include "results.h"

#define LONGEST_SLEEP 1e9

typedef struct benchmark {
  const benchmark_job *job;
  session_options options;
  twite_model *model; /* read beforehand, to make sense of the flags */
  input_layers layers;
  session open;
  benchmark_figures figures;
  history steps;
  double next_start; /* 0 before the first run of a loop */
} benchmark;

static void list_signatures(const twite_model *model) {
  int count = twite_model_signature_count(model);
  log_info("The Model contains %d signature key(s).", count);
  if (count) log_info("They are listed below: ");
  for (int i = 0; i < count; i++) {
    log_info("-> Signature Key: %s", twite_model_signature(model, i)->key);
  }
}

static bool choose_inputs(benchmark *b) {
  int count = twite_model_signature_count(b->model), subgraph;
  if (!b->options.signature && count == 1) {
    b->options.signature = twite_model_signature(b->model, 0)->key;
  }
  if (!find_subgraph(b->model, &b->options, &subgraph)) return false;
  if (b->options.signature) {
    log_info("Using signature: %s", b->options.signature);
  } else if (count) {
    log_warning(
        "the model has %d signatures and --signature_to_run_for names none, so the main "
        "subgraph runs",
        count);
  }
  bool read = read_layers(b->job, b->model, subgraph, &b->layers);
  b->options.shapes = b->layers.shapes;
  return read;
}

static void sleep_for(double seconds) {
  if (!(seconds > 0)) return;
  double whole, fraction = modf(fmin(seconds, LONGEST_SLEEP), &whole);
  nanosleep(&(struct timespec){(time_t)whole, (long)(fraction * 1e9)}, NULL);
}

static bool before_run(void *context) {
  benchmark *b = context;
  const benchmark_job *job = b->job;
  history_note(&b->steps);
  double now = seconds_now();
  if (b->next_start) sleep_for(job->frequency > 0 ? b->next_start - now : job->delay);
  if (!b->next_start) b->next_start = now;
  if (job->frequency > 0) b->next_start += 1 / job->frequency;
  return true;
}

static bool run_loop(benchmark *b, const char *activity, int runs, double seconds, series *times) {
  log_info(
      "Running benchmark for at least %d iterations and at least %g seconds but terminate if "
      "exceeding %g seconds.",
      runs, seconds, b->job->max_seconds);
  timed_loop loop = {.activity = activity,
                     .runs = runs > 0 ? (size_t)runs : 0,
                     .min_seconds = seconds,
                     .max_seconds = fmax(b->job->max_seconds, DBL_MIN),
                     .before_run = before_run,
                     .context = b};
  b->next_start = 0;
  if (!time_runs(&b->open, &loop, times)) return false;
  log_info("%s", series_text(times, true).text);
  print_line("%s", "");
  return true;
}

static bool measure(benchmark *b) {
  const benchmark_job *job = b->job;
  benchmark_figures *figures = &b->figures;
  size_t memory_before = peak_memory(), file_size;
  double start = seconds_now();
  if (!session_open(&b->open, &b->options)) return false;
  bool is_stand_in;
  const char *device = twite_inspect_device(twite_runner_network(b->open.runner), &is_stand_in);
  if (is_stand_in) return fail("%s is no GPU; name it in TWITE_OPENCL_DEVICE to use it", device);
  if (!session_prepare(&b->open)) return false;
  figures->init_seconds = seconds_now() - start;
  figures->init_memory = peak_memory() - memory_before;
  twite_inspect_file(b->model, &file_size);
  figures->model_megabytes = (double)file_size / 1e6;
  log_info("The input model file size (MB): %g", figures->model_megabytes);
  log_info("Initialized session in %gms.", figures->init_seconds * 1e3);
  if (!feed_layers(&b->layers, &b->open) ||
      !run_loop(b, "warm-up", job->warmup_runs, job->warmup_seconds, &figures->warmup)) {
    return false;
  }
  if (job->profiles) history_start(&b->steps, &b->open, false);
  if (!run_loop(b, "run", job->runs, job->min_seconds, &figures->runs)) return false;
  history_note(&b->steps);
  figures->overall_memory = peak_memory() - memory_before;
  return true;
}

static bool report(const benchmark *b) {
  const benchmark_job *job = b->job;
  log_summary(&b->figures, job->reports_peak);
  if ((job->output_path || job->example_path) && !b->figures.warmup.count &&
      !b->figures.runs.count) {
    return fail("the model has not run, so there are no outputs to save");
  }
  return (!job->profiles || !b->figures.runs.count || give_profile(job, &b->steps)) &&
         (!job->result_path || save_figures(job, &b->figures, &b->open)) &&
         (!job->output_path || save_raw_outputs(job->output_path, &b->open)) &&
         (!job->example_path || save_example(job->example_path, &b->open));
}

static bool run(benchmark *b) {
  twite_error error;
  b->options = b->job->session;
  b->model = twite_model_from_file(b->options.model, &error);
  if (!b->model) return fail("Failed to load model %s", error.message);
  log_info("Loaded model %s", b->options.model);
  if (!b->job->lists_signatures) return choose_inputs(b) && measure(b) && report(b);
  list_signatures(b->model);
  return true;
}

int benchmark_model_main(int argc, char **argv) {
  static const log_style style = {"INFO: ", "WARN: ", "ERROR: ", .errors_to_output = false};
  log_start(&style);
  benchmark b = {.job = read_benchmark_job(argc, argv)};
  if (b.job && b.job->wants_help) print_benchmark_help();
  bool succeeded = b.job && (b.job->wants_help || run(&b));
  history_free(&b.steps);
  series_free(&b.figures.warmup);
  series_free(&b.figures.runs);
  session_close(&b.open);
  free_layers(&b.layers);
  twite_model_release(b.model);
  int status = log_end(succeeded);
  if (!succeeded) fprintf(stderr, "%sBenchmarking failed.\n", style.error);
  return status;
}

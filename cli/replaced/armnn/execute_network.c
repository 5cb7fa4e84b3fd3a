/* The command as Arm NN's ExecuteNetwork. */
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "common/progress.h"
#include "info/report.h"
#include "replaced/log.h"
#include "replaced/tools.h"
#include "reports.h"
#include "tensor_text.h"

enum { WITH_FILES, WITH_BACKENDS, WITH_TFLITE, CHECK_COUNT };

typedef struct execution {
  const network_job *job;
  session open;
  port_order inputs, outputs;
  network_times times;
  output_check checks[CHECK_COUNT];
} execution;

static bool order_by_names(const session *open, bool is_input, text_list names, port_order *order) {
  int count = is_input ? open->input_count : open->output_count;
  order->count = names.count ? names.count : (size_t)count;
  order->positions = allocate(order->count, sizeof *order->positions);
  for (size_t i = 0; !names.count && i < order->count; i++) order->positions[i] = (int)i;
  for (size_t i = 0; i < names.count; i++) {
    twite_error error;
    order->positions[i] = (is_input ? twite_model_find_input : twite_model_find_output)(
        open->model, open->subgraph, names.items[i], &error);
    if (order->positions[i] < 0) return fail("%s", error.message);
    for (size_t k = 0; is_input && k < i; k++) {
      if (order->positions[k] != order->positions[i]) continue;
      return fail("--input-name names '%s' twice", names.items[i]);
    }
  }
  return !is_input || order->count == (size_t)count ||
         fail("--input-name has %zu names, but the model has %d inputs", names.count, count);
}

/* The parser's binding ids follow the tensors' numbers. */
static void order_by_binding(const session *open, port_order outputs) {
  int *positions = outputs.positions;
  for (size_t i = 1; i < outputs.count; i++) {
    int moved = positions[i], tensor = twite_tensor_index(twite_runner_output(open->runner, moved));
    size_t k = i;
    for (; k && twite_tensor_index(twite_runner_output(open->runner, positions[k - 1])) > tensor;
         k--) {
      positions[k] = positions[k - 1];
    }
    positions[k] = moved;
  }
}

static bool check_files(const network_job *job, const char *flag, text_list files, port_order ports,
                        const char *role) {
  if (files.count && (!ports.count || files.count % ports.count)) {
    return fail("--%s has %zu files, which is not a multiple of the %zu %s", flag, files.count,
                ports.count, role);
  }
  return !job->reuses_buffers || files.count <= ports.count ||
         fail("--reuse-buffers allows only one set of files in --%s", flag);
}

static bool arrange_ports(execution *e) {
  const network_job *job = e->job;
  if (!order_by_names(&e->open, true, job->input_names, &e->inputs) ||
      !order_by_names(&e->open, false, job->output_names, &e->outputs)) {
    return false;
  }
  if (job->executor == BY_PARSER && !job->output_names.count)
    order_by_binding(&e->open, e->outputs);
  /* A file of another shape is a mistake, unless the model leaves the shape open. */
  for (int i = 0; i < e->open.input_count; i++) {
    const twite_tensor *input = twite_runner_input(e->open.runner, i);
    e->open.inputs[i].is_shaped |= shape_equal(declared_shape_of(input), shape_of(input));
  }
  return check_files(job, "input-tensor-data", job->input_files, e->inputs, "inputs") &&
         check_files(job, "write-outputs-to-file", job->output_files, e->outputs, "outputs") &&
         check_files(job, "compare-output", job->compared_files, e->outputs, "outputs");
}

/* Inputs survive a run, so one set of files is read once. */
static bool feed(execution *e, int iteration) {
  text_list files = e->job->input_files;
  if (!files.count || (iteration > 0 && files.count == e->inputs.count)) return true;
  for (size_t i = 0; i < e->inputs.count; i++) {
    const char *path = file_for(files, e->inputs, iteration, i);
    if (!feed_values(&e->open, e->inputs.positions[i], path, e->job->quantizes)) return false;
  }
  return true;
}

static bool load(execution *e) {
  double start = seconds_now();
  if (!open_on_backends(&e->open, &e->job->session)) return false;
  e->times.loading = seconds_now() - start;
  log_info("Initialization time: %.2f ms.", e->times.loading * 1e3);
  if (!arrange_ports(e) || !feed(e, 0)) return false;
  start = seconds_now();
  if (!session_prepare(&e->open)) return false;
  e->times.planning = seconds_now() - start;
  log_info("Optimization time: %.2f ms", e->times.planning * 1e3);
  return true;
}

static bool draw_graph(const session_options *options) {
  const char *slash = strrchr(options->model, '/');
  const char *dot = strrchr(slash ? slash : options->model, '.');
  if (!dot || strcmp(dot, ".dot") == 0) dot = strchr(options->model, '\0');
  char *path = format_text("%.*s.dot", (int)(dot - options->model), options->model);
  overview all;
  bool drawn = overview_open(options, &all) && save_graph(&all, true, path);
  overview_close(&all);
  free(path);
  return drawn;
}

static void announce(const execution *e) {
  const network_job *job = e->job;
  if (job->iterations > 1)
    log_info("Network will be executed %d times successively.", job->iterations);
  if (!job->input_files.count) {
    log_warning("The input data was generated, note that the output will not be useful");
  }
  if (job->is_quiet) log_info("Printing outputs to console is disabled.");
  log_flush();
  if (job->executor == BY_TFLITE) print_line("Running on twite's ref backend in place of TfLite");
  if (job->executor != BY_PARSER) return;
  print_line("===== Network Info =====");
  print_line("Inputs in order:");
  for (size_t i = 0; i < e->inputs.count; i++) {
    describe_tensor(twite_runner_input(e->open.runner, e->inputs.positions[i]));
  }
  print_line("Outputs in order:");
  for (size_t i = 0; i < e->outputs.count; i++) {
    describe_tensor(twite_runner_output(e->open.runner, e->outputs.positions[i]));
  }
  print_line("%s", "");
}

static bool open_check(execution *e, int kind, const char *backends) {
  e->checks[kind] =
      (output_check){.job = e->job, .open = &e->open, .outputs = e->outputs, .backends = backends};
  return check_open(&e->checks[kind]);
}

static bool open_checks(execution *e) {
  const network_job *job = e->job;
  return (!job->compared_files.count || open_check(e, WITH_FILES, NULL)) &&
         (!job->compared_backends || open_check(e, WITH_BACKENDS, job->compared_backends)) &&
         (!job->compares_with_tflite || open_check(e, WITH_TFLITE, "ref"));
}

static bool report_time(double milliseconds, double threshold) {
  log_info("Inference time: %.2f ms", milliseconds);
  if (threshold == 0) return true;
  log_info("Threshold time: %.2f ms", threshold);
  log_info("Threshold time - Inference time: %.2f ms", threshold - milliseconds);
  return milliseconds <= threshold ||
         fail("Elapsed inference time is greater than provided threshold time.");
}

static bool iterate(execution *e, int iteration) {
  const network_job *job = e->job;
  if (iteration > 0 && !(feed(e, iteration) && session_prepare(&e->open))) return false;
  if (!time_one_run(&e->open, &e->times.runs)) return false;
  history_note(&e->times.steps);
  log_flush();
  if (job->prints_layers) print_layers(&e->open);
  if (job->saves_layers && iteration + 1 == job->iterations && !save_layers(&e->open)) return false;
  for (int i = 0; i < CHECK_COUNT; i++) {
    if (!check_add(&e->checks[i], iteration)) return false;
  }
  return give_outputs(job, &e->open, e->outputs, iteration) &&
         report_time(e->times.runs.last * 1e3, job->threshold);
}

static bool execute(execution *e) {
  const network_job *job = e->job;
  log_info("twite v%s in place of ArmNN", twite_version());
  text_list read[] = {job->input_files, job->compared_files};
  for (size_t list = 0; list < COUNT(read); list++) {
    for (size_t i = 0; i < read[list].count; i++) protect_file(read[list].items[i]);
  }
  if (!load(e) || (job->draws_graph && !draw_graph(&job->session)) || !open_checks(e)) {
    return false;
  }
  announce(e);
  e->times.runs.keeps_all = job->prints_events;
  if (job->prints_events || job->prints_profile) {
    history_start(&e->times.steps, &e->open, job->prints_events);
  }
  for (int i = 0; i < job->iterations; i++) {
    if (!iterate(e, i)) return false;
  }
  if (job->prints_events) {
    print_events(&e->times, job->prints_details || job->prints_only_details,
                 !job->prints_only_details);
  }
  if (job->prints_profile) print_profile(&e->times.steps.profile);
  size_t wrong = 0;
  for (int i = 0; i < CHECK_COUNT; i++) wrong += check_print(&e->checks[i]);
  return wrong == 0 || fail("%zu of the compared outputs differ by more than rounding", wrong);
}

int execute_network_main(int argc, char **argv) {
  static const log_style style = {"Info: ", "Warning: ", "Fatal: ", .errors_to_output = true};
  log_start(&style);
  execution e = {.job = read_network_job(argc, argv)};
  if (e.job && e.job->wants_help) print_network_help();
  bool succeeded = e.job && (e.job->wants_help || execute(&e));
  for (int i = 0; i < CHECK_COUNT; i++) check_close(&e.checks[i]);
  history_free(&e.times.steps);
  series_free(&e.times.runs);
  free(e.inputs.positions);
  free(e.outputs.positions);
  session_close(&e.open);
  return log_end(succeeded);
}

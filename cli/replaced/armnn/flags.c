#include "flags.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replaced/lists.h"
#include "replaced/log.h"

#define MOST_THREADS 64
/* A container sees all of its host's cores. */
#define MOST_DEFAULT_THREADS 8

static network_job job = {.session = {.engine = TWITE_DEFAULT_OPTIONS}, .iterations = 1};

/* What the job follows from. */
static struct {
  text_list compute, compared, operands;
  const char *inputs, *data, *shapes, *outputs, *written, *saved, *cache_file;
  bool serializes, old_delegate, profiles_to_file, has_timeline;
} given;

#define SWITCH(letter, name, help, target) \
  { letter, name, "BOOL", help, .flag = &(target) }

static bool add_backends(const option *self, const char *text) {
  split_into(self->letter == 'c' ? &given.compute : &given.compared, text, ',');
  return true;
}

static const option options[] = {
    {'m', "model-path", "FILE", "the .tflite model", .text = &job.session.model},
    {'c', "compute", "LIST", "backends, in order of preference", .parse = add_backends},
    {'T', "tflite-executor", "parser|delegate|opaquedelegate|tflite",
     "whose output formats to use; tflite also runs on CpuRef", .choice = &job.executor},
    {'x', "subgraph-number", "N", "the subgraph to run", .integer = &job.session.subgraph},
    {'I', "iterations", "N", "how many runs", .integer = &job.iterations, .low = 1},
    {'r', "threshold-time", "MS", "fail if a run lasts longer", .number = &job.threshold},
    {0, "number-of-threads", "N", "default: one for each core, up to 8",
     .integer = &job.session.engine.threads, .high = MOST_THREADS},
    SWITCH(0, "fp16-turbo-mode", "allow half precision", job.session.engine.allow_fp16),
    {0, "cached-network-filepath", "FILE", "keep compiled GPU programs in its folder",
     .text = &given.cache_file},
    {'i', "input-name", "LIST", "the order of the inputs", .text = &given.inputs},
    {'d', "input-tensor-data", "LIST", "text or .npy files, one or more for each input",
     .text = &given.data},
    {'s', "input-tensor-shape", "D,D:D,D", "resize the inputs", .text = &given.shapes},
    SWITCH('q', "quantize-input", "the input files hold real values", job.quantizes),
    SWITCH(0, "real-input", NULL, job.quantizes), /* as the readers' messages call it */
    {'o', "output-name", "LIST", "the outputs to give, and their order", .text = &given.outputs},
    {'w', "write-outputs-to-file", "LIST", "text or .npy files, one or more for each output",
     .text = &given.written},
    SWITCH('l', "dequantize-output", "give real values", job.dequantizes),
    SWITCH('N', "do-not-print-output", "print no values", job.is_quiet),
    SWITCH('R', "reuse-buffers", "refuse more than one set of files", job.reuses_buffers),
    {'C', "compare-output", "LIST", "compare with saved outputs", .text = &given.saved},
    {'B', "compare-output-with-backend", "LIST", "compare with a run on these backends",
     .parse = add_backends},
    SWITCH('A', "compare-with-tflite", "compare with CpuRef, in place of LiteRT",
           job.compares_with_tflite),
    SWITCH('p', "print-intermediate-layers", "print each layer's output", job.prints_layers),
    SWITCH('F', "print-intermediate-layers-to-file",
           "save them in ArmNNIntermediateLayerOutputs, in the temporary folder", job.saves_layers),
    SWITCH('v', "visualize-optimized-model", "write a .dot file beside the model", job.draws_graph),
    SWITCH('e', "event-based-profiling", "print the time of each step, as JSON and as a table",
           job.prints_events),
    SWITCH(0, "output-network-details", "describe the steps in that JSON", job.prints_details),
    SWITCH(0, "output-network-details-only", "and leave out the times", job.prints_only_details),
    SWITCH('a', "enable-external-profiling", "print the table alone", job.prints_profile),
    SWITCH('g', "file-only-external-profiling", "likewise", given.profiles_to_file),
    SWITCH(0, "timeline-profiling", "likewise", given.has_timeline),
    SWITCH(0, "serialize-to-armnn", NULL, given.serializes),
    SWITCH('D', "armnn-tflite-delegate", NULL, given.old_delegate),
    SWITCH('h', "help", "show this help", job.wants_help),
    {0}};

static const option idle_options[] = {IDLE_SWITCH(0, "allow-expanded-dims"),
                                      IDLE_SWITCH(0, "bf16-turbo-mode"),
                                      IDLE_SWITCH('n', "concurrent"),
                                      IDLE_VALUE('u', "counter-capture-period"),
                                      IDLE_VALUE('b', "dynamic-backends-path"),
                                      IDLE_SWITCH(0, "enable-fast-math"),
                                      IDLE_VALUE(0, "file-format"),
                                      IDLE_SWITCH(0, "import-inputs-if-aligned"),
                                      IDLE_VALUE('k', "incoming-capture-file"),
                                      IDLE_SWITCH(0, "infer-output-shape"),
                                      IDLE_VALUE('y', "input-type"),
                                      IDLE_VALUE(0, "MLGOTuningFilePath"),
                                      IDLE_VALUE('f', "model-format"),
                                      IDLE_VALUE('j', "outgoing-capture-file"),
                                      IDLE_VALUE('z', "output-type"),
                                      IDLE_SWITCH(0, "parse-unsupported"),
                                      IDLE_SWITCH(0, "save-cached-network"),
                                      IDLE_VALUE('P', "thread-pool-size"),
                                      IDLE_VALUE(0, "tuning-level"),
                                      IDLE_VALUE(0, "tuning-path"),
                                      {0}};

void print_network_help(void) {
  print_line("Usage: ExecuteNetwork -m MODEL -c BACKENDS [options]");
  print_line("Runs a model with twite %s, in place of Arm NN's tool.", twite_version());
  print_line("%s", "");
  print_options((const option *const[]){options, NULL});
  print_idle(idle_options);
  print_line("%s", "");
  print_line("Example:");
  print_line("  ExecuteNetwork -m model.tflite -c CpuAcc -d input.txt -w output.txt -I 10");
  /* Arm NN's own evaluate_network.sh reads the last list in the help. */
  print_line("Possible backends: [ CpuAcc, CpuRef, GpuAcc ]");
}

static bool is_on(const char *idle_switch) {
  const option *row = idle_options;
  while (strcmp(row->name, idle_switch) != 0) row++;
  return *row->flag;
}

static bool check_combinations(void) {
  if (given.serializes) return fail("--serialize-to-armnn: twite cannot write an .armnn file");
  if (!job.session.model) return fail("--model-path is required; see 'ExecuteNetwork --help'");
  if (is_on("infer-output-shape") && is_on("allow-expanded-dims")) {
    return fail("--infer-output-shape and --allow-expanded-dims cannot be used together");
  }
  if (is_on("bf16-turbo-mode") && !is_on("enable-fast-math")) {
    return fail("--bf16-turbo-mode needs --enable-fast-math");
  }
  if (given.has_timeline && !job.prints_profile) {
    return fail("--timeline-profiling needs --enable-external-profiling");
  }
  return !(job.prints_details || job.prints_only_details) || job.prints_events ||
         fail("the network's details need --event-based-profiling");
}

static bool read_backends(void) {
  const char **backends = &job.session.engine.backends;
  if (given.compared.count && !translate_backends(given.compared, &job.compared_backends)) {
    return false;
  }
  if (job.executor == BY_TFLITE) {
    *backends = "ref";
    return true;
  }
  if (!given.compute.count) return fail("--compute is required; see 'ExecuteNetwork --help'");
  return translate_backends(given.compute, backends);
}

bool open_on_backends(session *open, const session_options *wanted) {
  if (!session_open(open, wanted)) return false;
  if (strcmp(wanted->engine.backends, "opencl") != 0) return true;
  bool is_stand_in;
  return (twite_inspect_device(twite_runner_network(open->runner), &is_stand_in) && !is_stand_in) ||
         fail(
             "None of the preferred backends [GpuAcc ] are supported. Current platform provides "
             "[CpuAcc CpuRef ]");
}

static bool read_shapes(void) {
  text_list *shapes = &job.session.shapes, names = job.input_names;
  split_into(shapes, given.shapes, ':');
  if (shapes->count && names.count && shapes->count != names.count) {
    return fail("--input-tensor-shape has %zu shapes, but --input-name has %zu names",
                shapes->count, names.count);
  }
  for (size_t i = 0; i < shapes->count; i++) {
    if (!is_shape_text(shapes->items[i])) {
      return fail("--input-tensor-shape takes shapes such as 1,224,224,3; got '%s'",
                  shapes->items[i]);
    }
    if (names.count) {
      shapes->items[i] = lasting(format_text("%s=%s", names.items[i], shapes->items[i]));
    }
  }
  return true;
}

static void derive_the_rest(void) {
  twite_options *engine = &job.session.engine;
  long cores = sysconf(_SC_NPROCESSORS_ONLN);
  if (!engine->threads && cores > 0) {
    engine->threads = cores < MOST_DEFAULT_THREADS ? (int32_t)cores : MOST_DEFAULT_THREADS;
  }
  if (given.cache_file && *given.cache_file) {
    engine->cache_directory = dirname(lasting(format_text("%s", given.cache_file)));
  }
  engine->keep_all = job.prints_layers || job.saves_layers;
  if (given.old_delegate) job.executor = BY_DELEGATE;
  if (job.prints_profile || given.profiles_to_file) {
    log_warning("twite sends no profiling packets, and prints its own profile instead");
  }
  job.prints_profile |= given.profiles_to_file || (job.prints_events && !job.prints_only_details);
  split_into(&job.input_names, given.inputs, ',');
  split_into(&job.input_files, given.data, ',');
  split_into(&job.output_names, given.outputs, ',');
  split_into(&job.output_files, given.written, ',');
  split_into(&job.compared_files, given.saved, ',');
}

const network_job *read_network_job(int argc, char **argv) {
  const option *const tables[] = {options, idle_options, NULL};
  if (!parse_options("ExecuteNetwork", tables, argc, argv, &given.operands)) return NULL;
  job.wants_help |= argc < 2;
  if (job.wants_help) return &job;
  if (!check_combinations()) return NULL;
  warn_of_idle(idle_options);
  for (size_t i = 0; i < given.operands.count; i++) {
    log_warning("'%s' belongs to no option, and is ignored", given.operands.items[i]);
  }
  derive_the_rest();
  return read_backends() && read_shapes() ? &job : NULL;
}

#include "flags.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "replaced/lists.h"
#include "replaced/log.h"

static benchmark_job job = {.session = {.engine = TWITE_DEFAULT_OPTIONS},
                            .runs = 50,
                            .warmup_runs = 1,
                            .min_seconds = 1,
                            .max_seconds = 150,
                            .warmup_seconds = 0.5,
                            .delay = -1,
                            .frequency = -1};

/* What the job follows from. */
static struct {
  int threads;
  bool is_verbose, uses_gpu, gpu_may_round, uses_xnnpack, forces_fp16, exports_runtime_info;
  const char *name, *csv_path, *delegate, *delegate_options;
} given = {.threads = -1, .gpu_may_round = true, .uses_xnnpack = true};

/* The help of each is the label under which the original logs it. */
#define ROW(name, value, label, ...) \
  { 0, name, value, label, .given = &(bool){false}, __VA_ARGS__ }
#define SWITCH(name, label, target) ROW(name, "BOOL", label, .flag = &(target))
#define WHOLE(name, label, target, least) \
  ROW(name, "N", label, .integer = &(target), .low = (least))
#define REAL(name, label, target) ROW(name, "X", label, .number = &(target), .low = -INFINITY)
#define TEXT(name, label, target) ROW(name, "TEXT", label, .text = &(target))

static const option options[] = {
    SWITCH("verbose", "Log parameter values verbosely", given.is_verbose),
    WHOLE("num_runs", "Min num runs", job.runs, INT_MIN),
    REAL("min_secs", "Min runs duration (seconds)", job.min_seconds),
    REAL("max_secs", "Max runs duration (seconds)", job.max_seconds),
    REAL("run_delay", "Inter-run delay (seconds)", job.delay),
    REAL("run_frequency", "Number of prorated runs per second", job.frequency),
    WHOLE("num_threads", "Num threads", given.threads, -1),
    TEXT("benchmark_name", "Benchmark name", given.name),
    WHOLE("warmup_runs", "Min warmup runs", job.warmup_runs, INT_MIN),
    REAL("warmup_min_secs", "Min warmup runs duration (seconds)", job.warmup_seconds),
    SWITCH("dry_run", "Run w/o invoking kernels", job.is_dry),
    SWITCH("report_peak_memory_footprint", "Report the peak memory footprint", job.reports_peak),
    TEXT("graph", "Graph", job.session.model),
    TEXT("signature_to_run_for", "Signature to run", job.session.signature),
    SWITCH("list_signatures", "List signatures from the provided model", job.lists_signatures),
    TEXT("input_layer", "Input layers", job.layers),
    TEXT("input_layer_shape", "Input shapes", job.shapes),
    TEXT("input_layer_value_range", "Input value ranges", job.ranges),
    TEXT("input_layer_value_files", "Input value files", job.value_files),
    SWITCH("allow_fp16", "Allow fp16", job.session.engine.allow_fp16),
    SWITCH("require_full_delegation", "Require full delegation", job.session.engine.no_fallback),
    SWITCH("enable_op_profiling", "Enable op profiling", job.profiles),
    ROW("op_profiling_output_mode", "stdout|csv|proto", "Op profiling output mode.",
        .choice = &job.profile_format),
    TEXT("op_profiling_output_file", "Op profiling output file.", job.profile_path),
    TEXT("profiling_output_csv_file", "CSV File to export profiling data to", given.csv_path),
    TEXT("output_filepath", "File path to export outputs layer to", job.output_path),
    TEXT("output_proto_filepath", "File path to export outputs layer as tf example to",
         job.example_path),
    TEXT("result_file_path", "File path to save the benchmark result in binary proto format",
         job.result_path),
    TEXT("delegate_serialize_dir", "Directory for delegate serialization",
         job.session.engine.cache_directory),
    SWITCH("use_gpu", "Use gpu", given.uses_gpu),
    SWITCH("gpu_precision_loss_allowed", "Allow lower precision in gpu", given.gpu_may_round),
    SWITCH("use_xnnpack", "Use xnnpack", given.uses_xnnpack),
    SWITCH("xnnpack_force_fp16", "xnnpack_force_fp16", given.forces_fp16),
    TEXT("external_delegate_path", "External delegate path", given.delegate),
    TEXT("external_delegate_options", "External delegate options", given.delegate_options),
    SWITCH("export_model_runtime_info", NULL, given.exports_runtime_info),
    SWITCH("help", NULL, job.wants_help),
    {0}};

static const option idle_options[] = {IDLE_VALUE(0, "alloc_type_display_length"),
                                      IDLE_SWITCH(0, "allow_dynamic_profiling_buffer_increase"),
                                      IDLE_VALUE(0, "coreml_version"),
                                      IDLE_VALUE(0, "delegate_serialize_token"),
                                      IDLE_SWITCH(0, "disable_delegate_clustering"),
                                      IDLE_SWITCH(0, "disable_nnapi_cpu"),
                                      IDLE_SWITCH(0, "enable_builtin_cast_constant_cache"),
                                      IDLE_VALUE(0, "first_delegate_node_index"),
                                      IDLE_VALUE(0, "gpu_backend"),
                                      IDLE_VALUE(0, "gpu_experimental_enable_quant"),
                                      IDLE_SWITCH(0, "gpu_inference_for_sustained_speed"),
                                      IDLE_VALUE(0, "gpu_invoke_loop_times"),
                                      IDLE_VALUE(0, "gpu_wait_type"),
                                      IDLE_VALUE(0, "hexagon_lib_path"),
                                      IDLE_SWITCH(0, "hexagon_profiling"),
                                      IDLE_VALUE(0, "last_delegate_node_index"),
                                      IDLE_VALUE(0, "max_delegated_partitions"),
                                      IDLE_VALUE(0, "max_profiling_buffer_entries"),
                                      IDLE_VALUE(0, "memory_footprint_check_interval_ms"),
                                      IDLE_VALUE(0, "min_nodes_per_partition"),
                                      IDLE_VALUE(0, "model_runtime_info_output_file"),
                                      IDLE_VALUE(0, "nnapi_accelerator_name"),
                                      IDLE_SWITCH(0, "nnapi_allow_dynamic_dimensions"),
                                      IDLE_SWITCH(0, "nnapi_allow_fp16"),
                                      IDLE_VALUE(0, "nnapi_execution_preference"),
                                      IDLE_VALUE(0, "nnapi_execution_priority"),
                                      IDLE_VALUE(0, "nnapi_support_library_path"),
                                      IDLE_SWITCH(0, "nnapi_use_burst_mode"),
                                      IDLE_VALUE(0, "optimize_memory_for_large_tensors"),
                                      IDLE_VALUE(0, "output_prefix"),
                                      IDLE_SWITCH(0, "print_postinvoke_state"),
                                      IDLE_SWITCH(0, "print_preinvoke_state"),
                                      IDLE_SWITCH(0, "release_dynamic_tensors"),
                                      IDLE_VALUE(0, "tensor_name_display_length"),
                                      IDLE_VALUE(0, "tensor_type_display_length"),
                                      IDLE_SWITCH(0, "use_caching"),
                                      IDLE_SWITCH(0, "use_coreml"),
                                      IDLE_SWITCH(0, "use_hexagon"),
                                      IDLE_SWITCH(0, "use_nnapi"),
                                      IDLE_SWITCH(0, "use_ynnpack"),
                                      IDLE_VALUE(0, "xnnpack_runtime_flags"),
                                      IDLE_VALUE(0, "xnnpack_weight_cache_file_path"),
                                      IDLE_SWITCH(0, "ynnpack_consistent_arithmetic"),
                                      IDLE_SWITCH(0, "ynnpack_fast_math"),
                                      IDLE_SWITCH(0, "ynnpack_no_excess_precision"),
                                      IDLE_SWITCH(0, "ynnpack_static_shape"),
                                      {0}};

static const option *const tables[] = {options, idle_options, NULL};

void print_benchmark_help(void) {
  print_line("Usage: benchmark_model --graph=MODEL [--flag=value ...]");
  print_line("Times a model with twite %s, in place of TensorFlow Lite's tool.", twite_version());
  print_line("%s", "");
  for (const option *row = options; row->name; row++) {
    phrase form = {0};
    phrase_add(&form, "--%s=%s", row->name, row->value);
    if (row->help) print_line("  %-36s %s", form.text, row->help);
  }
  print_idle(idle_options);
  print_line("%s", "");
  print_line("Example:");
  print_line("  benchmark_model --graph=model.tflite --num_threads=2 --enable_op_profiling=true");
}

/* The original reads only --name=value, and only the first of each name. */
static bool is_consumed(char **argv, int position) {
  const char *word = argv[position];
  size_t length = strcspn(word, "=");
  if (strncmp(word, "--", 2) != 0 || !word[length]) return strcmp(word, "--help") == 0;
  for (int i = 1; i < position; i++) {
    if (strncmp(argv[i], word, length + 1) == 0) return false;
  }
  for (const option *const *table = tables; *table; table++) {
    for (const option *row = *table; row->name; row++) {
      if (strlen(row->name) + 2 == length && strncmp(row->name, word + 2, length - 2) == 0) {
        return true;
      }
    }
  }
  return false;
}

static bool parse(int argc, char **argv) {
  char **words = allocate((size_t)argc + 1, sizeof *words);
  const char *left = "";
  int count = 0;
  for (int i = 0; i < argc; i++) {
    if (i == 0 || is_consumed(argv, i)) {
      words[count++] = argv[i];
    } else {
      left = lasting(format_text("%s %s", left, argv[i]));
    }
  }
  bool parsed = parse_options("benchmark_model", tables, count, words, &(text_list){0});
  free(words);
  if (parsed && !job.wants_help) log_info("STARTING!");
  if (parsed && *left) log_warning("Unconsumed cmdline flags:%s", left);
  return parsed;
}

static void log_flag(const option *row) {
  if (row->flag) log_info("%s: [%d]", row->help, *row->flag);
  if (row->integer) log_info("%s: [%d]", row->help, *row->integer);
  if (row->number) log_info("%s: [%g]", row->help, *row->number);
  if (row->text) log_info("%s: [%s]", row->help, *row->text ? *row->text : "");
  if (!row->choice) return;
  const char *word = row->value;
  for (int i = 0; i < *row->choice; i++) word = strchr(word, '|') + 1;
  log_info("%s: [%.*s]", row->help, (int)strcspn(word, "|"), word);
}

static void log_flags(void) {
  for (const option *row = options; row->name; row++) {
    bool is_always_logged = row->flag == &given.is_verbose || row->text == &job.session.signature;
    if (row->help && (*row->given || given.is_verbose || is_always_logged)) log_flag(row);
    if (row->text && *row->text && !**row->text) *row->text = NULL;
  }
}

static bool read_delegate_option(const char *pair) {
  const char *colon = strchr(pair, ':'), *value = colon ? colon + 1 : "";
  const char *key = lasting(format_text("%.*s", (int)strcspn(pair, ":"), pair));
  if (strcmp(key, "backends") == 0) {
    static text_list names;
    split_into(&names, value, ',');
    const char *listed;
    if (!translate_backends(names, &listed)) return false;
    job.session.engine.backends = lasting(format_text("%s,cpu", listed)); /* as in the delegate */
    return true;
  }
  if (strcmp(key, "number-of-threads") == 0) {
    char *end;
    long threads = strtol(value, &end, 10);
    if (end == value || *end || threads < 0 || threads > TWITE_MAX_THREADS) {
      return fail("the delegate option number-of-threads takes a number up to %d; got '%s'",
                  TWITE_MAX_THREADS, value);
    }
    if (threads) job.session.engine.threads = (int32_t)threads;
  } else if (strcmp(key, "reduce-fp32-to-fp16") == 0) {
    job.session.engine.allow_fp16 |= strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
  } else {
    log_warning("the delegate option %s has no effect in twite", key);
  }
  return true;
}

/* twite stands in for Arm NN's delegate and for its own. Any other would run on other hardware. */
static bool read_delegate(void) {
  const char *slash = strrchr(given.delegate, '/'), *name = slash ? slash + 1 : given.delegate;
  if (!strstr(name, "armnn") && !strstr(name, "twite")) {
    return fail("--external_delegate_path: twite cannot host %s", given.delegate);
  }
  log_warning("%s is not loaded: twite runs the model itself", given.delegate);
  static text_list pairs;
  split_into(&pairs, given.delegate_options, ';');
  for (size_t i = 0; i < pairs.count; i++) {
    if (!read_delegate_option(pairs.items[i])) return false;
  }
  return true;
}

static bool derive_the_rest(void) {
  twite_options *engine = &job.session.engine;
  if (!job.session.model) {
    return fail("Please specify the name of your TF Lite input file with --graph");
  }
  if (given.exports_runtime_info) {
    return fail(
        "--export_model_runtime_info describes LiteRT's interpreter; try 'twite info --json'");
  }
  if (given.threads > TWITE_MAX_THREADS)
    return fail("--num_threads takes at most %d", TWITE_MAX_THREADS);
  if (!given.uses_xnnpack) log_warning("--use_xnnpack has no effect in twite");
  engine->threads = given.threads > 0 ? given.threads : 1;
  engine->allow_fp16 |= given.forces_fp16 || (given.uses_gpu && given.gpu_may_round);
  if (given.uses_gpu) engine->backends = engine->no_fallback ? "opencl" : "opencl,cpu";
  if (given.csv_path) {
    job.profile_format = PROFILE_AS_CSV;
    job.profile_path = given.csv_path;
  }
  if (job.profiles && job.profile_format == PROFILE_AS_PROTO && !job.profile_path) {
    return fail("--op_profiling_output_mode=proto needs --op_profiling_output_file");
  }
  if (job.is_dry) {
    job.runs = job.warmup_runs = 0;
    job.min_seconds = job.warmup_seconds = -1;
  }
  return !given.delegate || read_delegate();
}

const benchmark_job *read_benchmark_job(int argc, char **argv) {
  if (!parse(argc, argv)) return NULL;
  if (job.wants_help) return &job;
  log_flags();
  warn_of_idle(idle_options);
  return derive_the_rest() ? &job : NULL;
}

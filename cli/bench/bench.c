/* twite bench */
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "common/progress.h"
#include "common/verdict.h"
#include "profile.h"
#include "timing.h"

#define WARM_UP_SECONDS 0.3
#define USUAL_RUNS 20
#define USUAL_SECONDS 1
#define MOST_SECONDS 30
#define MEBIBYTE (1024.0 * 1024)

static const struct {
  const char *name;
  size_t offset;
} figures[] = {{"min", offsetof(time_summary, min)},   {"median", offsetof(time_summary, median)},
               {"mean", offsetof(time_summary, mean)}, {"p90", offsetof(time_summary, p90)},
               {"p99", offsetof(time_summary, p99)},   {"max", offsetof(time_summary, max)}};

static double milliseconds_of(const time_summary *summary, size_t figure) {
  return 1e3 * *(const double *)((const char *)summary + figures[figure].offset);
}

static struct {
  int runs, warm_up;
  bool has_warm_up, resets, profiles, lists_times;
  double seconds, thresholds[COUNT(figures)]; /* 0 for none */
  const char *trace;
} asked;

static bool parse_threshold(const option *self, const char *text) {
  const char *equals = strchr(text, '='), *name = equals ? text : "median";
  size_t figure = 0, length = strcspn(name, "=");
  while (figure < COUNT(figures) && (strlen(figures[figure].name) != length ||
                                     strncmp(figures[figure].name, name, length) != 0)) {
    figure++;
  }
  char *end;
  double limit = strtod(equals ? equals + 1 : text, &end);
  if (figure == COUNT(figures) || *end || !isfinite(limit) || limit <= 0) {
    return fail(
        "--%s takes milliseconds above 0, alone or after min=, median=, mean=, p90=, p99= "
        "or max=; got '%s'",
        self->name, text);
  }
  asked.thresholds[figure] = limit;
  return true;
}

static const option options[] = {
    {0, "runs", "N", "how many runs to time", .integer = &asked.runs, .low = 1},
    {0, "time", "SECONDS", "how long to go on; with --runs, whichever ends first",
     .number = &asked.seconds, .low = 0.001},
    {0, "warmup", "N", "untimed runs after the first (default: for 0.3 seconds)",
     .integer = &asked.warm_up, .given = &asked.has_warm_up},
    {0, "reset", NULL, "reset the model's state before each run", .flag = &asked.resets},
    {0, "threshold", "[FIGURE=]MS",
     "exit with 1 if the median, or FIGURE, is above MS: min, mean, p90, p99 or max",
     .parse = parse_threshold},
    {0, "times", NULL, "list the time of each run", .flag = &asked.lists_times},
    {0, "profile", NULL, "show the time and the GMAC/s of each operator", .flag = &asked.profiles},
    {0, "trace", "FILE", "write a timeline of the operators, for Perfetto", .text = &asked.trace},
    {0}};

typedef struct benchmark {
  const arguments *given;
  session open;
  input_sets sets;
  size_t next_set;
  double load, plan;
  series first, warm_up, timed, profiled;
  size_t memory_before, memory_peak;
  profile recorded;
} benchmark;

static bool before_run(void *context) {
  benchmark *b = context;
  if (asked.resets) twite_runner_reset(b->open.runner);
  return b->sets.count == 1 ||
         feed_set(&b->open, &b->sets, b->next_set++ % b->sets.count, &b->given->reading);
}

/* Reading the inputs is not part of any figure. */
static bool start(benchmark *b) {
  b->memory_before = resident_memory();
  double started = seconds_now();
  if (!session_open(&b->open, &b->given->session)) return false;
  b->load = seconds_now() - started;
  if (!assign_inputs(&b->open, b->given->input_files, true, &b->sets) ||
      !feed_set(&b->open, &b->sets, 0, &b->given->reading)) {
    return false;
  }
  if (!may_replace(asked.trace)) return false;
  if (asked.profiles || asked.trace) profile_start(&b->recorded, &b->open, asked.trace);
  started = seconds_now();
  if (!session_prepare(&b->open)) return false;
  b->plan = seconds_now() - started;
  bool ran = time_one_run(&b->open, &b->first);
  profile_stop(&b->recorded);
  return ran;
}

static bool run_loop(benchmark *b, const char *activity, timed_loop loop, series *times) {
  loop.activity = activity;
  loop.before_run = asked.resets || b->sets.count > 1 ? before_run : NULL;
  loop.context = b;
  return time_runs(&b->open, &loop, times);
}

static timed_loop warm_up_limits(const benchmark *b) {
  if (asked.has_warm_up) return (timed_loop){.runs = (size_t)asked.warm_up};
  return (timed_loop){.runs = b->first.total < WARM_UP_SECONDS,
                      .min_seconds = WARM_UP_SECONDS - b->first.total};
}

static timed_loop limits(void) {
  if (asked.runs) return (timed_loop){.runs = (size_t)asked.runs, .max_seconds = asked.seconds};
  if (asked.seconds > 0) return (timed_loop){.runs = 1, .min_seconds = asked.seconds};
  return (timed_loop){
      .runs = USUAL_RUNS, .min_seconds = USUAL_SECONDS, .max_seconds = MOST_SECONDS};
}

/* The profile has runs of its own, so that its cost is in none of the other figures. */
static bool measure(benchmark *b) {
  if (!start(b) || !run_loop(b, "warming up", warm_up_limits(b), &b->warm_up) ||
      !run_loop(b, "timing", limits(), &b->timed)) {
    return false;
  }
  b->memory_peak = peak_memory();
  if (!asked.profiles && !asked.trace) return true;
  profile_forget(&b->recorded);
  profile_resume(&b->recorded);
  return run_loop(b, "profiling", limits(), &b->profiled) &&
         (!asked.trace || write_trace(&b->recorded, asked.trace));
}

static size_t memory_growth(const benchmark *b) {
  return b->memory_peak > b->memory_before ? b->memory_peak - b->memory_before : 0;
}

static int threads_of(const benchmark *b) {
  return b->given->session.engine.threads ? b->given->session.engine.threads : 1;
}

static void print_text(const benchmark *b, const time_summary *summary) {
  print_line("%s on %s, %d thread%s", b->open.path, backends_of(&b->given->session), threads_of(b),
             plural((size_t)threads_of(b)));
  for (int i = 0; i < b->open.input_count; i++) {
    const twite_tensor *input = twite_runner_input(b->open.runner, i);
    const char *source = b->sets.paths[i] ? b->sets.paths[i] : "generated";
    print_line("  %s: %s %s, %s%s", port_text("input", i, input).text,
               twite_type_name(twite_tensor_type(input)), shape_text(shape_of(input)).text, source,
               b->sets.count > 1 ? " and others in turn" : "");
  }
  print_line("%-12s %10.4f ms, of which %.4f to plan", "load", 1e3 * (b->load + b->plan),
             1e3 * b->plan);
  print_line("%-12s %10.4f ms", "first run", 1e3 * b->first.total);
  print_line("%-12s %10zu, after %zu to warm up", "runs", b->timed.count, b->warm_up.count);
  for (size_t i = 0; i < COUNT(figures); i++) {
    print_line("%-12s %10.4f ms", figures[i].name, milliseconds_of(summary, i));
  }
  print_line("%-12s %10.4f ms", "deviation", 1e3 * summary->deviation);
  print_line("%-12s %10.4f ms a run, on all threads", "CPU time",
             1e3 * b->timed.cpu / (double)b->timed.count);
  if (b->memory_peak) {
    print_line("%-12s %10.1f MiB, of which %.1f came with the model", "peak memory",
               (double)b->memory_peak / MEBIBYTE, (double)memory_growth(b) / MEBIBYTE);
  }
  for (size_t i = 0; asked.lists_times && i < b->timed.count; i++) {
    print_line("run %-8zu %10.4f ms", i, 1e3 * b->timed.kept[i]);
  }
  if (!asked.profiles) return;
  print_line("%s", "");
  print_profile(&b->recorded);
}

static json_t *inputs_json(const benchmark *b) {
  json_t *inputs = json_array();
  for (int i = 0; i < b->open.input_count; i++) {
    json_t *input = json_tensor(twite_runner_input(b->open.runner, i));
    json_object_set_new(input, "generated", json_boolean(!b->sets.paths[i]));
    json_array_append_new(inputs, input);
  }
  return inputs;
}

static json_t *results_json(const benchmark *b) {
  json_t *times = asked.lists_times ? json_array() : NULL;
  for (size_t i = 0; times && i < b->timed.count; i++) {
    json_array_append_new(times, json_real(1e3 * b->timed.kept[i]));
  }
  json_t *document =
      json_pack("{so so si so sf sf sf so so}", "model", json_text(b->open.path), "backends",
                json_text(backends_of(&b->given->session)), "threads", threads_of(b), "inputs",
                inputs_json(b), "load_ms", 1e3 * (b->load + b->plan), "plan_ms", 1e3 * b->plan,
                "first_run_ms", 1e3 * b->first.total, "warmup_runs", json_count(b->warm_up.count),
                "runs", json_count(b->timed.count));
  json_object_update_new(document, time_summary_json(&b->timed));
  json_object_update_new(
      document,
      json_pack("{sf so? so? so* so*}", "cpu_ms", 1e3 * b->timed.cpu / (double)b->timed.count,
                "peak_memory_bytes", b->memory_peak ? json_count(b->memory_peak) : NULL,
                "model_memory_bytes", b->memory_peak ? json_count(memory_growth(b)) : NULL,
                "times_ms", times, "profile", asked.profiles ? profile_json(&b->recorded) : NULL));
  return document;
}

static exit_status report(const benchmark *b) {
  time_summary summary = summarize_times(&b->timed);
  verdict checks = {0};
  for (size_t i = 0; i < COUNT(figures); i++) {
    double limit = asked.thresholds[i], found = milliseconds_of(&summary, i);
    if (limit == 0) continue;
    verdict_check(&checks, found <= limit, "the %s time is %.4g ms, above the threshold of %g",
                  figures[i].name, found, limit);
  }
  if (b->given->json) {
    print_json(with_verdict(results_json(b), &checks));
  } else {
    print_text(b, &summary);
    print_verdict(&checks);
  }
  return verdict_end(&checks);
}

static exit_status run(const arguments *given) {
  arguments lenient = *given;
  lenient.reading.takes_any_values = true;
  benchmark b = {.given = &lenient, .timed = {.keeps_all = asked.lists_times}};
  exit_status status = measure(&b) ? report(&b) : EXIT_BAD_INPUT;
  series *all[] = {&b.first, &b.warm_up, &b.timed, &b.profiled};
  for (size_t i = 0; i < COUNT(all); i++) series_free(all[i]);
  profile_free(&b.recorded);
  input_sets_free(&b.sets);
  session_close(&b.open);
  return status;
}

const command bench_command = {
    .name = "bench",
    .summary = "Time a model, and show where its time goes",
    .usage = "MODEL [-i FILE...] [options]",
    .description =
        "Inputs that have no file are generated. Without --runs or --time, it takes at\n"
        "least 20 runs and 1 second, and stops after 30 seconds. A profile or a trace\n"
        "comes from further runs, so that it does not disturb the times.",
    .example = "mobilenet.tflite --threads 2 --runs 200 --threshold p99=15 --profile",
    .takes = TAKES_ALL,
    .options = options,
    .operands_are_inputs = true,
    .run = run,
};

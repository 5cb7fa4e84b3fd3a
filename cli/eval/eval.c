/* twite eval */
#include <limits.h>

#include "choice.h"
#include "scoring.h"

static trial_choice choice;
static scoring asked = {.allowed = {-1, -1, -1, -1, -1}};
static const char *label_file;
static bool has_real_goldens;

static const option options[] = {
    {'e', "expected", "[NAME=]FILE", "a golden output; once for each output of each sequence",
     .list = &choice.goldens},
    {0, "real-output", NULL, "golden files hold real values, as float32 if they are raw",
     .flag = &has_real_goldens},
    {0, "images", "DIR", "labelled images, in a folder for each class", .text = &choice.images},
    {0, "truth", "FILE", "the images' labels instead: lines of IMAGE LABEL, or of LABEL alone",
     .text = &choice.truth},
    {0, "labels", "FILE", "class names, one a line (default: the model's own)",
     .text = &label_file},
    {0, "label-offset", "N", "add N to labels that are numbers, as for a background class",
     .integer = &asked.label_offset, .low = -INT_MAX},
    {0, "scores", "NAME", "the output that ranks the classes (default: the first that can)",
     .text = &asked.scores},
    CHOICE_OPTIONS(choice),
    {0, "time", "SECONDS", "start no sequence after this time", .number = &choice.limits.seconds,
     .low = 0.001},
    {0, "repeat", "N", "go through the sequences N times", .integer = &choice.limits.passes,
     .low = 1},
    {0, "max-error", "E", "exit with 1 if an output is off by more than E, in real values",
     .number = &asked.allowed.largest_error},
    {0, "max-mse", "E", "exit with 1 if an output's mean square error is above E",
     .number = &asked.allowed.mean_square_error},
    {0, "max-steps", "N", "exit with 1 if an integer output is off by more than N steps",
     .integer = &asked.allowed.steps},
    {0, "min-top1", "PERCENT", "exit with 1 if top-1 accuracy is lower",
     .number = &asked.allowed.top_1, .high = 100},
    {0, "min-top5", "PERCENT", "exit with 1 if top-5 accuracy is lower",
     .number = &asked.allowed.top_5, .high = 100},
    {0}};

static void print_summary(const trial *tried, const trial_tally *tally) {
  phrase done = {0}, baseline = {0};
  phrase_add(&done, "%zu", tally->sequences);
  if (tally->sequences < tally->offered) phrase_add(&done, " of %zu", tally->offered);
  phrase_add(&done, " %s%s", tried->images.count ? "image" : "sequence", plural(tally->offered));
  if (!tried->images.count) {
    phrase_add(&done, ", %zu step%s", tally->times.count, plural(tally->times.count));
  }
  print_line("%s: %s", tried->name ? tried->name : tried->open.path, done.text);
  time_summary times = summarize_times(&tally->times);
  if (tried->baseline_seconds > 0) {
    phrase_add(&baseline, "; the list's baseline is %g", 1e3 * tried->baseline_seconds);
  }
  print_line("one inference in ms: median %.4f, mean %.4f, deviation %.4f%s", 1e3 * times.median,
             1e3 * times.mean, 1e3 * times.deviation, baseline.text);
}

bool run_scored(trial *tried, scoring *how, const trial_visitor *visitor) {
  trial_tally *tally = &how->tally;
  if (!trial_run(tried, how->limits, visitor, tally)) return false;
  if (how->prints) print_summary(tried, tally);
  json_t *baseline = tried->baseline_seconds > 0 ? json_real(1e3 * tried->baseline_seconds) : NULL;
  json_object_update_new(
      how->results, json_pack("{so so so so so so*}", "model", json_text(tried->open.path),
                              "sequences", json_count(tally->sequences), "sequences_offered",
                              json_count(tally->offered), "steps", json_count(tally->times.count),
                              "time", time_summary_json(&tally->times), "baseline_ms", baseline));
  return true;
}

static bool limits_errors(void) {
  return asked.allowed.largest_error >= 0 || asked.allowed.mean_square_error >= 0 ||
         asked.allowed.steps >= 0;
}

static bool limits_accuracy(void) { return asked.allowed.top_1 >= 0 || asked.allowed.top_5 >= 0; }

/* A tolerance that nothing is held against would always pass. */
static bool check_tolerances(bool has_images, bool has_goldens) {
  if (limits_errors() && !has_goldens) {
    return fail("--max-error, --max-mse and --max-steps need golden outputs");
  }
  return !limits_accuracy() || has_images || fail("--min-top1 and --min-top5 need labelled images");
}

static bool is_fraction(double percent) { return percent > 0 && percent < 1; }

static bool check_usage(const arguments *given, const mlts_list *list) {
  if (is_fraction(asked.allowed.top_1) || is_fraction(asked.allowed.top_5)) {
    return fail("--min-top1 and --min-top5 take percent: write 90, and not 0.9");
  }
  size_t count = json_array_size(list->models), with_images = 0;
  for (size_t i = 0; i < count; i++) with_images += mlts_has_images(list, i);
  if (count) return check_tolerances(with_images > 0, with_images < count);
  if (!given->input_files.count && !choice.goldens.count && !choice.data && !choice.images) {
    return fail("eval needs -i and -e, --data, --images or an MLTS list; see 'twite eval --help'");
  }
  return check_tolerances(choice.images, !choice.images);
}

static exit_status evaluate(const arguments *given, const mlts_list *list, size_t index,
                            json_t *results) {
  trial tried = {.reading = given->reading,
                 .golden_reading = {.format = given->reading.format, .real = has_real_goldens}};
  scoring how = asked;
  how.limits = choice.limits;
  how.prints = !given->json;
  how.results = results;
  bool scored = open_trial(given, &choice, list, index, &tried);
  if (label_file) tried.labels = label_file;
  scored = scored && (tried.images.count ? score_images : score_goldens)(&tried, &how);
  if (scored) with_verdict(results, &how.checks);
  if (scored && how.prints) print_verdict(&how.checks);
  exit_status status = verdict_end(&how.checks);
  series_free(&how.tally.times);
  trial_free(&tried);
  return scored ? status : EXIT_BAD_INPUT;
}

/* A model that cannot be evaluated does not stop the others. */
static exit_status evaluate_list(const arguments *given, const mlts_list *list, size_t count,
                                 json_t *document) {
  json_t *models = json_array();
  size_t outcomes[EXIT_BAD_INPUT + 1] = {0};
  for (size_t i = 0; i < count; i++) {
    json_t *results = json_pack("{so sb}", "name", json_text(mlts_name(list, i)), "passed", false);
    exit_status status = evaluate(given, list, i, results);
    json_object_set_new(results, "evaluated", json_boolean(status != EXIT_BAD_INPUT));
    json_array_append_new(models, results);
    outcomes[status]++;
    if (given->json || count == 1) continue;
    if (status == EXIT_BAD_INPUT) print_line("%s: not evaluated", mlts_name(list, i));
    print_line("%s", "");
  }
  json_object_set_new(document, "models", models);
  json_object_set_new(document, "passed", json_boolean(outcomes[EXIT_OK] == count));
  if (!given->json && count > 1) {
    print_line("%zu models: %zu failed a check, and %zu could not be evaluated", count,
               outcomes[EXIT_CHECK_FAILED], outcomes[EXIT_BAD_INPUT]);
  }
  if (outcomes[EXIT_BAD_INPUT]) return EXIT_BAD_INPUT;
  return outcomes[EXIT_CHECK_FAILED] ? EXIT_CHECK_FAILED : EXIT_OK;
}

static exit_status run(const arguments *given) {
  mlts_list list;
  size_t count;
  exit_status status = EXIT_BAD_INPUT;
  if (choose_trials(given, &choice, &list, &count) && check_usage(given, &list)) {
    json_t *document = json_object();
    status = list.models ? evaluate_list(given, &list, count, document)
                         : evaluate(given, &list, 0, document);
    if (given->json && (list.models || status != EXIT_BAD_INPUT)) print_json(json_incref(document));
    json_decref(document);
  }
  mlts_list_free(&list);
  return status;
}

const command eval_command = {
    .name = "eval",
    .summary = "Check a model against golden outputs or labelled images",
    .usage = "MODEL (-i FILE... -e FILE... | --data DIR | --images DIR) [options]",
    .description =
        "Each set of input files is a sequence, and a file may hold many steps, one after\n"
        "the other. The model's state is reset before each sequence, and carries over\n"
        "between its steps. A class folder is named by a label or a class number. In\n"
        "place of MODEL, a .json model list of Android's MLTS runs all that it names.",
    .example = "mobilenet.tflite --images validation --crop 0.875 --min-top1 70",
    .takes = TAKES_ALL,
    .options = options,
    .operands_are_inputs = true,
    .run = run,
};

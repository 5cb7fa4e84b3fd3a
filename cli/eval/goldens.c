/* Scores a trial against its golden outputs. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/growth.h"
#include "difference.h"
#include "scoring.h"
#include "steps.h"

typedef struct output_score {
  golden_steps golden;
  difference total;
  trial_place worst;
} output_score;

typedef struct golden_scores {
  trial *tried;
  output_score *outputs;
  /* For an evaluator: the first output over the sequence so far. */
  double *expected, *actual;
  size_t expected_count, actual_count, width;
  bytes mean_deviation;
  double greatest[MAX_MEASURES];
} golden_scores;

static bool is_checked(const trial *tried, int position) { return tried->goldens[position]; }

static bool read_goldens(void *context, trial_place at) {
  golden_scores *scores = context;
  const trial *tried = scores->tried;
  int count = tried->open.output_count;
  const char *const *paths = tried->goldens + at.sequence * (size_t)count;
  for (int i = 0; at.step == 0 && i < count; i++) {
    if (!paths[i]) continue;
    array_request request = session_request_among(&tried->open, false, i, paths);
    golden_steps *golden = &scores->outputs[i].golden;
    golden_steps_free(golden);
    if (!golden_steps_read(&request, paths[i], &tried->golden_reading, golden)) return false;
  }
  return true;
}

/* MLTS's evaluators read stored values, and scale them only by the file that the list names. */
static void append_row(const golden_scores *scores, array row, double **table, size_t *count) {
  for (size_t i = 0; i < scores->width; i++) {
    float pair[] = {0, 1};
    if (scores->mean_deviation.data) {
      memcpy(pair, scores->mean_deviation.data + i * sizeof pair, sizeof pair);
    }
    APPEND(*table, *count, stored_value(row.type, row.data, i) * pair[1] + pair[0]);
  }
}

static bool judge_step(golden_scores *scores, trial_place at) {
  const trial *tried = scores->tried;
  array output = view_of(twite_runner_output(tried->open.runner, 0));
  size_t width = shape_count(output.shape);
  if (at.step == 0) scores->width = width, scores->expected_count = scores->actual_count = 0;
  if (width != scores->width || width < tried->judge->least_width) {
    return fail("%s: %s needs the same number of values in each step, at least %zu; got %zu",
                tried->name, tried->judge->name, tried->judge->least_width, width);
  }
  if (tried->mean_deviation && scores->mean_deviation.size != width * 2 * sizeof(float)) {
    return fail("%s has %zu bytes, but must have two float32 for each of the output's %zu values",
                tried->mean_deviation, scores->mean_deviation.size, width);
  }
  append_row(scores, scores->outputs[0].golden.current, &scores->expected, &scores->expected_count);
  append_row(scores, output, &scores->actual, &scores->actual_count);
  step_table table = {scores->expected, scores->actual, at.step_count, width};
  const sequence_measure *measures = tried->judge->measures;
  for (int i = 0; at.step + 1 == at.step_count && i < MAX_MEASURES && measures[i].name; i++) {
    scores->greatest[i] = fmax(scores->greatest[i], measures[i].of(&table));
  }
  return true;
}

static bool compare_step(void *context, trial_place at) {
  golden_scores *scores = context;
  const trial *tried = scores->tried;
  for (int i = 0; i < tried->open.output_count; i++) {
    if (!is_checked(tried, i)) continue;
    output_score *score = &scores->outputs[i];
    array_request request = session_request(&tried->open, false, i);
    if (!golden_steps_take(&score->golden, &request, at.step, at.step_count)) return false;
    array output = view_of(twite_runner_output(tried->open.runner, i));
    double before = largest_error(&score->total.real);
    difference_add(&score->total, score->golden.current, output);
    if (largest_error(&score->total.real) > before) score->worst = at;
  }
  return !tried->judge || judge_step(scores, at);
}

static bool has_stored_errors(const output_score *score, const twite_tensor *output) {
  return description_of(output).quantization.count &&
         score->total.stored.count == score->total.real.count;
}

static json_t *errors_json(const error_sums *sums) {
  return json_pack("{so so}", "mse", json_number(mean_square_error(sums)), "max_error",
                   json_number(largest_error(sums)));
}

static json_t *output_json(const trial *tried, int position, const output_score *score) {
  const twite_tensor *output = twite_runner_output(tried->open.runner, position);
  const error_sums *real = &score->total.real;
  json_t *object = json_tensor(output), *worst = NULL;
  if (real->differing) {
    worst = json_pack("{so so so so}", "sequence", json_count(score->worst.sequence), "step",
                      json_count(score->worst.step), "element", json_count(score->total.worst),
                      "file", json_text(sequence_name(tried, score->worst.sequence)));
  }
  json_object_update_new(object, errors_json(real));
  json_object_update_new(
      object, json_pack("{si so so so so* so*}", "position", position, "values",
                        json_count(real->count), "differing", json_count(real->differing),
                        "not_finite", json_count(real->unmatched), "stored",
                        has_stored_errors(score, output) ? errors_json(&score->total.stored) : NULL,
                        "worst", worst));
  return object;
}

static void print_output(const trial *tried, int position, const output_score *score) {
  const twite_tensor *output = twite_runner_output(tried->open.runner, position);
  const error_sums *real = &score->total.real, *stored = &score->total.stored;
  print_line("%s: %s %s", port_text("output", position, output).text,
             twite_type_name(twite_tensor_type(output)), shape_text(shape_of(output)).text);
  phrase in_steps[2] = {0};
  if (has_stored_errors(score, output)) {
    phrase_add(&in_steps[0], " (stored: %.6g)", mean_square_error(stored));
    phrase_add(&in_steps[1], " (stored: %.6g)", largest_error(stored));
  }
  print_line("  mean square error  %.6g%s", mean_square_error(real), in_steps[0].text);
  print_line("  largest error      %.6g%s", largest_error(real), in_steps[1].text);
  print_line("  differing values   %" PRIu64 " of %" PRIu64, real->differing, real->count);
  if (real->unmatched) print_line("  NaN or infinite    %" PRIu64 " of those", real->unmatched);
  if (!real->differing) return;
  const char *name = sequence_name(tried, score->worst.sequence);
  print_line("  worst              element %zu, in step %zu of sequence %zu%s%s",
             score->total.worst, score->worst.step, score->worst.sequence, name ? ", " : "",
             name ? name : "");
}

static void check_limit(scoring *how, const char *figure, double found, double limit, phrase name) {
  if (limit < 0) return;
  verdict_check(&how->checks, found <= limit, "the %s is %.6g, above %g, in %s", figure, found,
                limit, name.text);
}

static bool check_output(const trial *tried, int position, const output_score *score,
                         scoring *how) {
  const twite_tensor *output = twite_runner_output(tried->open.runner, position);
  phrase name = port_text("output", position, output);
  const tolerances *allowed = &how->allowed;
  const error_sums *real = &score->total.real;
  check_limit(how, "largest error", largest_error(real), allowed->largest_error, name);
  check_limit(how, "mean square error", mean_square_error(real), allowed->mean_square_error, name);
  array described = description_of(output);
  if (allowed->steps < 0 || !is_integer_type(described.type)) return true;
  const error_sums *stored = described.quantization.count ? &score->total.stored : real;
  check_limit(how, "largest error in steps", largest_error(stored), allowed->steps, name);
  return stored->count == real->count || fail("--max-steps needs the golden values of %s as %s",
                                              name.text, twite_type_name(described.type));
}

static void report_measures(const golden_scores *scores, scoring *how) {
  const sequence_measure *measures = scores->tried->judge->measures;
  for (int i = 0; i < MAX_MEASURES && measures[i].name; i++) {
    double found = scores->greatest[i];
    json_object_set_new(how->results, measures[i].name, json_number(found));
    if (how->prints) print_line("%s  %.6g", measures[i].name, found);
    verdict_check(&how->checks, found <= measures[i].limit, "%s is %.6g, above MLTS's limit of %g",
                  measures[i].name, found, measures[i].limit);
  }
}

static bool report(const golden_scores *scores, scoring *how) {
  const trial *tried = scores->tried;
  json_t *outputs = json_array();
  json_object_set_new(how->results, "outputs", outputs);
  for (int i = 0; i < tried->open.output_count; i++) {
    if (!is_checked(tried, i)) continue;
    if (!check_output(tried, i, &scores->outputs[i], how)) return false;
    json_array_append_new(outputs, output_json(tried, i, &scores->outputs[i]));
    if (how->prints) print_output(tried, i, &scores->outputs[i]);
  }
  if (tried->judge) report_measures(scores, how);
  return true;
}

bool score_goldens(trial *tried, scoring *how) {
  int count = tried->open.output_count, checked = 0, integers = 0;
  for (int i = 0; i < count; i++) {
    if (!is_checked(tried, i)) continue;
    checked++;
    integers += is_integer_type(twite_tensor_type(twite_runner_output(tried->open.runner, i)));
  }
  if (!checked) {
    return fail("there are no golden outputs: give them with -e, or with --data as output_N files");
  }
  /* In a list, it is meant for the other models. */
  if (how->allowed.steps >= 0 && !integers && !tried->name) {
    return fail("--max-steps needs an integer output; for these, use --max-error");
  }
  golden_scores scores = {tried, .outputs = allocate((size_t)count, sizeof *scores.outputs)};
  bool scored =
      (!tried->mean_deviation || read_file(tried->mean_deviation, &scores.mean_deviation)) &&
      run_scored(tried, how, &(trial_visitor){read_goldens, compare_step, &scores}) &&
      report(&scores, how);
  for (int i = 0; i < count; i++) golden_steps_free(&scores.outputs[i].golden);
  free(scores.outputs);
  free(scores.expected);
  free(scores.actual);
  free(scores.mean_deviation.data);
  return scored;
}

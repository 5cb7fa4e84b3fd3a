/* Runs the sequences of a trial. */
#include "trial.h"

#include <stdlib.h>

#include "common/progress.h"
#include "steps.h"

void trial_free(trial *tried) {
  session_close(&tried->open);
  free(tried->inputs);
  free(tried->goldens);
  dataset_free(&tried->images);
  paths_free(&tried->owned);
  *tried = (trial){0};
}

static const char *const *inputs_of(const trial *tried, size_t sequence) {
  return tried->inputs + sequence * (size_t)tried->open.input_count;
}

const char *sequence_name(const trial *tried, size_t sequence) {
  const char *const *paths = inputs_of(tried, sequence);
  for (int i = 0; i < tried->open.input_count; i++) {
    if (paths[i]) return paths[i];
  }
  return NULL;
}

/* An input with a single step keeps its values through the sequence. */
static bool read_inputs(trial *tried, size_t sequence, input_steps *inputs, size_t *step_count) {
  session *open = &tried->open;
  const char *const *paths = inputs_of(tried, sequence);
  const input_steps *longest = NULL;
  for (int i = 0; i < open->input_count; i++) {
    if (!paths[i] && tried->generates && !feed_generated(open, i, sequence)) return false;
    if (!paths[i]) continue;
    array_request request = session_request_among(open, true, i, paths);
    if (!input_steps_read(open, &request, paths[i], &tried->reading, &inputs[i])) return false;
    if (inputs[i].count == 1) continue;
    if (longest && longest->count != inputs[i].count) {
      return fail("%s has %zu steps, but %s of the same sequence has %zu", paths[i],
                  inputs[i].count, longest->path, longest->count);
    }
    longest = &inputs[i];
  }
  *step_count = longest ? longest->count : 1;
  return check_options_used(open, &tried->reading);
}

/* Planning is not part of the time. */
static bool run_step(trial *tried, const input_steps *inputs, trial_place at,
                     const trial_visitor *visitor, series *times) {
  session *open = &tried->open;
  for (int i = 0; i < open->input_count; i++) {
    if (!input_steps_feed(open, i, &inputs[i], at.step)) return false;
  }
  if (visitor->before_step && !visitor->before_step(visitor->context, at)) return false;
  if (session_prepare(open) && time_one_run(open, times)) {
    return !visitor->after_step || visitor->after_step(visitor->context, at);
  }
  const char *name = sequence_name(tried, at.sequence);
  if (name) notice("that was in step %zu of %s", at.step, name);
  return false;
}

static bool run_sequence(trial *tried, size_t total, const trial_visitor *visitor,
                         trial_tally *tally) {
  input_steps *inputs = allocate((size_t)tried->open.input_count, sizeof *inputs);
  trial_place at = {.sequence = tally->sequences % tried->count};
  twite_runner_reset(tried->open.runner);
  tried->open.resized = (phrase){0};
  bool ran = read_inputs(tried, at.sequence, inputs, &at.step_count);
  for (; ran && at.step < at.step_count; at.step++) {
    if (total == 1) {
      progress_show("steps", at.step, at.step_count);
    } else {
      progress_show(tried->images.count ? "images" : "sequences", tally->sequences, total);
    }
    ran = run_step(tried, inputs, at, visitor, &tally->times);
  }
  for (int i = 0; i < tried->open.input_count; i++) free(inputs[i].values.data);
  free(inputs);
  return ran;
}

bool trial_run(trial *tried, trial_limits limits, const trial_visitor *visitor,
               trial_tally *tally) {
  *tally = (trial_tally){.offered = tried->count * (size_t)(limits.passes ? limits.passes : 1)};
  size_t total = tally->offered;
  if (limits.sequences && (size_t)limits.sequences < total) total = (size_t)limits.sequences;
  double start = seconds_now();
  while (tally->sequences < total) {
    if (!run_sequence(tried, total, visitor, tally)) return false;
    tally->sequences++;
    if (limits.seconds > 0 && seconds_now() - start >= limits.seconds) break;
  }
  return true;
}

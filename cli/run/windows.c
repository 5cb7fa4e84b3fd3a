#include "windows.h"

#include <stdlib.h>
#include <string.h>

#include "common/progress.h"

/* Counts and class numbers have no useful mean. */
static bool is_measure(array values) {
  if (is_integer_type(values.type)) return values.quantization.count;
  return is_float_type(values.type);
}

static bool start_stack(const session *open, array first, size_t windows, array *stack) {
  if (!is_number_type(first.type) || type_bits(first.type) < 8) return true;
  if (first.shape.rank == TWITE_MAX_RANK || windows > INT32_MAX) return true;
  *stack = first;
  stack->shape = (shape){first.shape.rank + 1, {(int32_t)windows}};
  memcpy(stack->shape.dims + 1, first.shape.dims, (size_t)first.shape.rank * sizeof(int32_t));
  stack->quantization.axis++;
  return array_allocate(open->path, stack);
}

static void drop(array *values) {
  free(values->data);
  values->data = NULL;
}

/* `sum` is float64, and has the first window's shape. */
static void gather(array values, size_t window, double weight, array *sum, array *stack) {
  if (!shape_equal(values.shape, sum->shape)) {
    drop(sum);
    drop(stack);
  }
  size_t size = array_bytes(values);
  if (stack->data && size) memcpy((char *)stack->data + window * size, values.data, size);
  if (!sum->data) return;
  double *reals = array_reals(values), *totals = sum->data;
  for (size_t i = 0, count = shape_count(values.shape); i < count; i++)
    totals[i] += weight * reals[i];
  free(reals);
}

static array mean_of(array sum, double total_weight) {
  size_t count = shape_count(sum.shape);
  float *means = allocate(count, sizeof *means);
  for (size_t i = 0; i < count; i++) means[i] = (float)(((double *)sum.data)[i] / total_weight);
  return (array){.type = TWITE_FLOAT32, .shape = sum.shape, .data = means};
}

static bool add_window(session *open, size_t window, double weight, bool stack, array *sums,
                       outcome *result) {
  for (int i = 0; i < result->count; i++) {
    array values = view_of(twite_runner_output(open->runner, i));
    if (window == 0) {
      sums[i] = (array){.type = TWITE_FLOAT64, .shape = values.shape};
      if (is_measure(values) && !array_allocate(open->path, &sums[i])) return false;
      if (stack && !start_stack(open, values, result->windows, &result->stacks[i])) return false;
    }
    gather(values, window, weight, &sums[i], &result->stacks[i]);
  }
  return true;
}

outcome current_outcome(const session *open) {
  size_t count = (size_t)open->output_count;
  outcome result = {1, open->output_count, allocate(count, sizeof(array)),
                    allocate(count, sizeof(array)), allocate(count, sizeof(bool))};
  for (int i = 0; i < result.count; i++)
    result.values[i] = view_of(twite_runner_output(open->runner, i));
  return result;
}

/* A last window that is partly padding counts for as much of it as is sound. */
bool run_windows(session *open, feedback *loops, bool stack, window_listener listener,
                 outcome *result) {
  const input_sequence *sound = session_sequence(open);
  *result = current_outcome(open);
  result->windows = sound->count;
  array *sums = allocate((size_t)result->count, sizeof *sums);
  double total = 0;
  bool done = true, has_more;
  for (size_t window = 0; done && window < result->windows; window++) {
    progress_show("window", window, result->windows);
    done = (window == 0 || session_advance(open, &has_more)) && run_with_feedback(loops, open) &&
           add_window(open, window, sound->share, stack, sums, result) &&
           listener.hear(listener.context, total * sound->seconds,
                         (total + sound->share) * sound->seconds);
    total += sound->share;
  }
  for (int i = 0; i < result->count; i++) {
    result->is_mean[i] = done && sums[i].data && !is_fed_back(loops, i);
    result->values[i] = result->is_mean[i] ? mean_of(sums[i], total)
                                           : view_of(twite_runner_output(open->runner, i));
    free(sums[i].data);
  }
  free(sums);
  return done;
}

void outcome_free(outcome *result) {
  for (int i = 0; i < result->count; i++) {
    if (result->is_mean[i]) free(result->values[i].data);
    free(result->stacks[i].data);
  }
  free(result->values);
  free(result->stacks);
  free(result->is_mean);
}

#include "checks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compare/isolate.h"
#include "replaced/log.h"
#include "tensor_text.h"

/* What another order of sums may do to a float, as a share of the output's largest value. */
#define FLOAT_TOLERANCE 1e-4
#define HALF_TOLERANCE 1e-2

static session_options options_for(const output_check *c, const char *backends, bool keeps_all) {
  session_options options = c->job->session;
  options.engine.backends = backends;
  options.engine.keep_all = keeps_all;
  return options;
}

bool check_open(output_check *c) {
  text_list files = c->backends ? c->job->output_files : c->job->compared_files;
  c->set_count = files.count ? files.count / c->outputs.count : 1;
  if (c->set_count > (size_t)c->job->iterations) c->set_count = (size_t)c->job->iterations;
  c->found = allocate(c->set_count * c->outputs.count, sizeof *c->found);
  session_options options = options_for(c, c->backends, false);
  return !c->backends || open_on_backends(&c->other, &options);
}

/* The strings of an input stay those of `from`. */
static bool run_alike(session *other, const session *from) {
  for (int i = 0; i < from->input_count; i++) {
    if (!session_feed_converted(other, i, "the other side",
                                view_of(twite_runner_input(from->runner, i))))
      return false;
  }
  return session_run(other);
}

static double tolerance_of(const network_job *job, array values) {
  if (!has_fractions(values.type)) return 0;
  double peak = 0;
  for (size_t i = 0; i < number_count(values); i++) {
    double size = fabs(number_at(values, i));
    if (isfinite(size) && size > peak) peak = size;
  }
  bool has_halves = job->session.engine.allow_fp16 || type_bits(values.type) <= 16;
  return peak * (has_halves ? HALF_TOLERANCE : FLOAT_TOLERANCE);
}

/* Compares output `i` of `subject` with that of `reference` or, without one, with its file. */
static bool measure(const output_check *c, const session *subject, const session *reference,
                    int iteration, size_t i, checked_output *result) {
  int position = c->outputs.positions[i];
  shown_output actual = show_output(c->job, subject, position), expected = {0};
  bool done = true;
  if (reference) {
    expected = show_output(c->job, reference, position);
  } else {
    array_request request = session_request(subject, false, position);
    request.wanted = actual.values;
    request.wanted.data = NULL;
    done = load_values(file_for(c->job->compared_files, c->outputs, iteration, i), &request,
                       actual.values, &expected.values);
    expected.own = expected.values.data;
  }
  *result = (checked_output){0};
  if (done && !difference_add(&result->error, expected.values, actual.values)) {
    done = fail("%s cannot be compared: it is %s, and in the other run %s",
                port_text("output", position, actual.tensor).text,
                shape_text(actual.values.shape).text, shape_text(expected.values.shape).text);
  }
  double error = largest_error(&result->error.real);
  result->is_wrong = error > 0 && error > tolerance_of(c->job, actual.values);
  if (error > 0 && !result->is_wrong) result->reason = (phrase){"that is the rounding of floats"};
  free(actual.own);
  free(expected.own);
  return done;
}

static bool any_wrong(const output_check *c, const checked_output *set) {
  for (size_t i = 0; i < c->outputs.count; i++) {
    if (set[i].is_wrong) return true;
  }
  return false;
}

/* Says whether a new session, on the same inputs, gives what `reference` or else the files have. */
static bool try_backends(const output_check *c, const char *backends, const session *reference,
                         int iteration, bool *agrees) {
  session_options options = options_for(c, backends, false);
  session fresh = {0};
  bool done = session_open(&fresh, &options) && run_alike(&fresh, c->open);
  *agrees = done;
  for (size_t i = 0; *agrees && i < c->outputs.count; i++) {
    checked_output result;
    done = measure(c, &fresh, reference, iteration, i, &result);
    *agrees = done && !result.is_wrong;
  }
  session_close(&fresh);
  return done;
}

/* Files have no layers to examine, but they may be just what another backend gives. That tells
 * nothing about a run that depends on earlier ones. */
static bool excuse_files(const output_check *c, int iteration, checked_output *set) {
  static const char *const others[][2] = {{"ref", "CpuRef"}, {"cpu", "CpuAcc"}};
  const char *own = c->job->session.engine.backends;
  bool is_repeatable = true, agrees = false;
  if (iteration > 0 && !try_backends(c, own, c->open, iteration, &is_repeatable)) return false;
  for (size_t k = 0; is_repeatable && !agrees && k < COUNT(others); k++) {
    if (strcmp(others[k][0], own) == 0) continue;
    if (!try_backends(c, others[k][0], NULL, iteration, &agrees)) return false;
    for (size_t i = 0; agrees && i < c->outputs.count; i++) {
      if (set[i].is_wrong) phrase_add(&set[i].reason, "the file has what %s gives", others[k][1]);
      set[i].is_wrong = false;
    }
  }
  return true;
}

static bool examine_layers(const output_check *c, comparison *layers) {
  const char *own = c->job->session.engine.backends;
  session_options subject = options_for(c, own, true), lone = options_for(c, own, false);
  session_options reference = options_for(c, c->backends, true);
  if (!side_open(&layers->subject, &subject) || !run_alike(&layers->subject.open, c->open) ||
      !side_open(&layers->reference, &reference) || !run_alike(&layers->reference.open, c->open)) {
    return false;
  }
  size_t tensor_count = (size_t)layers->subject.tensor_count;
  reading *expected = allocate(tensor_count, sizeof *expected);
  for (size_t t = 0; t < tensor_count; t++) {
    expected[t] = read_tensor(side_tensor(&layers->reference, (int)t));
  }
  layers->allows_fp16 = subject.engine.allow_fp16;
  layers->layers = allocate(tensor_count, sizeof *layers->layers);
  list_layers(layers);
  isolator alone = isolator_create(layers, &lone);
  bool done = isolate_layers(&alone, expected);
  isolator_free(&alone);
  free(expected);
  judge(layers, &(tolerances){NAN, NAN, NAN, NAN, NAN, .layer_steps = 1});
  return done;
}

/* A step of rounding in each layer can move a quantized model's outputs by a quarter of their size,
 * so no tolerance on those tells it from a fault. The layers are judged, as by `twite compare`. */
static bool excuse_backends(const output_check *c, checked_output *set) {
  comparison layers = {0};
  bool done = examine_layers(c, &layers);
  const layer_row *first = first_diverging(&layers);
  for (size_t i = 0; done && i < c->outputs.count; i++) {
    if (!set[i].is_wrong || set[i].error.real.unmatched) continue;
    set[i].is_wrong = first != NULL;
    if (first) {
      phrase_add(&set[i].reason, "the first layer that diverges is %s:%d:%d",
                 operator_name(&layers.subject, first->operator_index), c->open->subgraph,
                 first->operator_index);
    } else {
      phrase_add(&set[i].reason, "each layer differs only by its rounding");
    }
  }
  side_close(&layers.subject);
  side_close(&layers.reference);
  free(layers.layers);
  return done;
}

bool check_add(output_check *c, int iteration) {
  if (!c->found) return true;
  if (c->backends && !run_alike(&c->other, c->open)) return false;
  if ((size_t)(c->job->iterations - iteration) > c->set_count) return true;
  checked_output *set = &c->found[(size_t)iteration % c->set_count * c->outputs.count];
  for (size_t i = 0; i < c->outputs.count; i++) {
    if (!measure(c, c->open, c->backends ? &c->other : NULL, iteration, i, &set[i])) return false;
  }
  if (!any_wrong(c, set)) return true;
  return c->backends ? excuse_backends(c, set) : excuse_files(c, iteration, set);
}

size_t check_print(const output_check *c) {
  size_t wrong = 0;
  for (size_t i = 0; i < c->set_count * c->outputs.count; i++) {
    const checked_output *found = &c->found[i];
    const error_sums *bytes = &found->error.bytes, *real = &found->error.real;
    log_flush();
    /* Strings have no bytes to compare, so they count as 0 or 1 each. */
    print_line("Byte level root mean square error: %g",
               root_mean_square_error(bytes->count ? bytes : real));
    wrong += found->is_wrong;
    if (!real->differing) continue;
    int position = c->outputs.positions[i % c->outputs.count];
    log_info(
        "%s: %llu of %llu values differ, by at most %g; their real values have an RMSE of %g%s%s",
        twite_tensor_name(twite_runner_output(c->open->runner, position)),
        (unsigned long long)real->differing, (unsigned long long)real->count, largest_error(real),
        root_mean_square_error(real), *found->reason.text ? "; " : "", found->reason.text);
  }
  return wrong;
}

void check_close(output_check *c) {
  session_close(&c->other);
  free(c->found);
}

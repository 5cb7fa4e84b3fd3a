#include "outputs.h"

#include <stdlib.h>
#include <string.h>

#include "replaced/log.h"
#include "tensor_text.h"

/* An output as the job wants it. Only `own` is freed. */
typedef struct shown_output {
  const twite_tensor *tensor;
  array values;
  void *own;
} shown_output;

static shown_output show(const network_job *job, const session *open, int position) {
  const twite_tensor *tensor = twite_runner_output(open->runner, position);
  shown_output shown = {tensor, view_of(tensor), NULL};
  if (!job->dequantizes || !shown.values.quantization.count) return shown;
  size_t count = shape_count(shown.values.shape);
  double *reals = array_reals(shown.values);
  float *floats = shown.own = allocate(count, sizeof *floats);
  for (size_t i = 0; i < count; i++) floats[i] = (float)reals[i];
  free(reals);
  shown.values = (array){.type = TWITE_FLOAT32, .shape = shown.values.shape, .data = floats};
  return shown;
}

static const char *file_for(text_list files, port_order outputs, int iteration, size_t i) {
  return files.count ? files.items[((size_t)iteration * outputs.count + i) % files.count] : NULL;
}

static bool give(const network_job *job, const session *open, shown_output shown, const char *path,
                 size_t i, int iteration) {
  const char *name = twite_tensor_name(shown.tensor);
  bool by_parser = job->executor == BY_PARSER;
  if (path && by_parser) {
    log_info("Writing output: %s bindingId: '%lld' of iteration: %d to file: '%s'", name,
             twite_tensor_index(shown.tensor) * 256LL + open->subgraph, iteration + 1, path);
  } else if (path) {
    log_info("Writing output %zu' of iteration: %d to file: '%s'", i, iteration + 1, path);
  }
  if (path && !save_values(path, by_parser ? name : NULL, shown.values)) return false;
  log_flush();
  /* The interpreter's values go to the file instead. */
  if (path && !by_parser) shown.values.shape = (shape){1, {0}};
  if (!job->is_quiet) print_values(name, shown.values);
  return true;
}

bool give_outputs(const network_job *job, const session *open, port_order outputs, int iteration) {
  bool given = true;
  for (size_t i = 0; given && i < outputs.count; i++) {
    shown_output shown = show(job, open, outputs.positions[i]);
    given =
        give(job, open, shown, file_for(job->output_files, outputs, iteration, i), i, iteration);
    free(shown.own);
  }
  return given;
}

bool comparison_open(comparison *c, const network_job *job, const char *backends,
                     port_order outputs) {
  text_list files = backends ? job->output_files : job->compared_files;
  c->set_count = files.count ? files.count / outputs.count : 1;
  if (c->set_count > (size_t)job->iterations) c->set_count = (size_t)job->iterations;
  c->found = allocate(c->set_count * outputs.count, sizeof *c->found);
  if (!backends) return true;
  session_options options = job->session;
  options.engine.backends = backends;
  options.engine.keep_all = false;
  return session_open(&c->other, &options);
}

/* The strings of an input stay those of `from`. */
static bool run_alike(session *other, const session *from) {
  for (int i = 0; i < from->input_count; i++) {
    array given = view_of(twite_runner_input(from->runner, i)), copy = given;
    if (!array_allocate(from->path, &copy)) return false;
    if (given.data) memcpy(copy.data, given.data, array_bytes(given));
    if (!session_feed(other, i, from->path, copy)) return false;
  }
  return session_run(other);
}

static bool expected_of(const comparison *c, const network_job *job, const session *open,
                        int position, const char *path, array actual, shown_output *expected) {
  if (c->other.runner) {
    *expected = show(job, &c->other, position);
    return true;
  }
  array_request request = session_request(open, false, position);
  request.wanted = actual;
  request.wanted.data = NULL;
  bool loaded = load_values(path, &request, actual, &expected->values);
  expected->own = expected->values.data;
  return loaded;
}

bool comparison_add(comparison *c, const network_job *job, const session *open, port_order outputs,
                    int iteration) {
  if (!c->found) return true;
  bool added = !c->other.runner || run_alike(&c->other, open);
  if ((size_t)(job->iterations - iteration) > c->set_count) return added;
  difference *found = &c->found[(size_t)iteration % c->set_count * outputs.count];
  for (size_t i = 0; added && i < outputs.count; i++) {
    int position = outputs.positions[i];
    shown_output actual = show(job, open, position), expected = {0};
    const char *path = file_for(job->compared_files, outputs, iteration, i);
    added = expected_of(c, job, open, position, path, actual.values, &expected);
    if (added && !difference_add(&found[i], expected.values, actual.values)) {
      added = fail("%s cannot be compared: it is %s, and in the other run %s",
                   port_text("output", position, actual.tensor).text,
                   shape_text(actual.values.shape).text, shape_text(expected.values.shape).text);
    }
    free(actual.own);
    free(expected.own);
  }
  return added;
}

size_t comparison_print(const comparison *c, const session *open, port_order outputs) {
  size_t differing = 0;
  for (size_t i = 0; i < c->set_count * outputs.count; i++) {
    const difference *found = &c->found[i];
    /* Strings have no bytes to compare, so they count as 0 or 1 each. */
    double error = root_mean_square_error(found->bytes.count ? &found->bytes : &found->real);
    log_flush();
    print_line("Byte level root mean square error: %g", error);
    if (error == 0) continue;
    differing++;
    int position = outputs.positions[i % outputs.count];
    log_info("%s: %llu of %llu values differ, by at most %g; their real values have an RMSE of %g",
             twite_tensor_name(twite_runner_output(open->runner, position)),
             (unsigned long long)found->real.differing, (unsigned long long)found->real.count,
             largest_error(&found->real), root_mean_square_error(&found->real));
  }
  return differing;
}

void comparison_close(comparison *c) {
  session_close(&c->other);
  free(c->found);
}

/* A profile as tables and as JSON. */
#include <stdlib.h>
#include <string.h>

#include "profile.h"

/* A row in one run, at its median time for each call, or the sum of such rows. */
typedef struct line {
  const profile_row *row;
  size_t steps;
  double calls, milliseconds, multiply_adds;
} line;

typedef struct report {
  line *steps, *kinds, total;
  size_t step_count, kind_count;
} report;

static void add_line(line *sum, const line *part) {
  sum->steps += part->steps;
  sum->calls += part->calls;
  sum->milliseconds += part->milliseconds;
  sum->multiply_adds += part->multiply_adds;
}

static int compare(long long a, long long b) { return (a > b) - (a < b); }

static int by_place(const void *first, const void *second) {
  const profile_row *a = ((const line *)first)->row, *b = ((const line *)second)->row;
  if (a->subgraph != b->subgraph) return compare(a->subgraph, b->subgraph);
  if (a->kind != b->kind) return compare(a->kind, b->kind);
  if (a->index != b->index) return compare(a->index, b->index);
  return a->node != b->node ? compare(a->node, b->node) : compare(a - b, 0);
}

static int slowest_first(const void *first, const void *second) {
  const line *a = first, *b = second;
  return (a->milliseconds < b->milliseconds) - (a->milliseconds > b->milliseconds);
}

static report report_of(const profile *recorded) {
  report made = {.steps = allocate(recorded->row_count, sizeof(line)),
                 .kinds = allocate(recorded->row_count, sizeof(line))};
  double runs = recorded->runs ? (double)recorded->runs : 1;
  for (size_t i = 0; i < recorded->row_count; i++) {
    const profile_row *row = &recorded->rows[i];
    if (!row->calls || row->kind == TWITE_EVENT_SUBGRAPH) continue;
    double calls = (double)row->calls / runs;
    line step = {row, 1, calls, calls * summarize_times(&row->call_times).median * 1e3,
                 (double)row->multiply_adds / runs};
    made.steps[made.step_count++] = step;
    add_line(&made.total, &step);
    size_t k = 0;
    while (k < made.kind_count && strcmp(made.kinds[k].row->name, row->name) != 0) k++;
    if (k == made.kind_count) made.kinds[made.kind_count++].row = row;
    add_line(&made.kinds[k], &step);
  }
  qsort(made.steps, made.step_count, sizeof(line), by_place);
  qsort(made.kinds, made.kind_count, sizeof(line), slowest_first);
  return made;
}

static void report_free(report *made) {
  free(made->steps);
  free(made->kinds);
}

static double percent_of(const line *part, const report *made) {
  return made->total.milliseconds > 0 ? 100 * part->milliseconds / made->total.milliseconds : 0;
}

static double gmacs_of(const line *part) {
  return part->milliseconds > 0 ? part->multiply_adds / part->milliseconds * 1e-6 : 0;
}

#define FIGURES_HEADING "   calls         ms       %%   GMAC/s"

static phrase figures(const line *part, const report *made) {
  phrase text = {0};
  phrase_add(&text, "%8.6g %10.4f %7.1f", part->calls, part->milliseconds, percent_of(part, made));
  phrase_add(&text, part->multiply_adds > 0 ? " %8.2f" : "        -", gmacs_of(part));
  return text;
}

static void widen(int *width, const char *text) {
  if (strlen(text) > (size_t)*width) *width = (int)strlen(text);
}

/* "7" in the selected subgraph, "7.1" within that composite, "2:7" in subgraph 2, and "2:" for its
 * planning. */
static phrase place_of(const profile *recorded, const profile_row *row) {
  phrase text = {0};
  if (row->subgraph != recorded->open->subgraph) phrase_add(&text, "%d:", (int)row->subgraph);
  if (row->kind == TWITE_EVENT_STEP) phrase_add(&text, "%d", (int)row->index);
  if (row->part >= 0) phrase_add(&text, ".%d", (int)row->part);
  return text;
}

static phrase output_shape_of(const profile_row *row) {
  return row->output ? shape_text(row->output_shape) : (phrase){"-"};
}

void print_profile(const profile *recorded) {
  report made = report_of(recorded);
  int title = (int)strlen("operator"), kernel = (int)strlen("kernel");
  for (size_t i = 0; i < made.step_count; i++) {
    widen(&title, row_title(made.steps[i].row).text);
    widen(&kernel, made.steps[i].row->kernel);
  }
  print_line("%6s  %-*s  %-*s " FIGURES_HEADING "  output", "node", title, "operator", kernel,
             "kernel");
  for (size_t i = 0; i < made.step_count; i++) {
    const profile_row *row = made.steps[i].row;
    print_line("%6s  %-*s  %-*s %s  %s", place_of(recorded, row).text, title, row_title(row).text,
               kernel, *row->kernel ? row->kernel : "-", figures(&made.steps[i], &made).text,
               output_shape_of(row).text);
  }
  print_line("%s", "");
  print_line("%6s  %-*s " FIGURES_HEADING, "steps", title, "operator");
  for (size_t i = 0; i < made.kind_count; i++) {
    const line *kind = &made.kinds[i];
    print_line("%6zu  %-*s %s", kind->steps, title, row_title(kind->row).text,
               figures(kind, &made).text);
  }
  print_line("%6zu  %-*s %s", made.total.steps, title, "total", figures(&made.total, &made).text);
  report_free(&made);
}

static json_t *with_figures(json_t *object, const line *part, const report *made) {
  json_object_set_new(object, "calls", json_real(part->calls));
  json_object_set_new(object, "ms", json_real(part->milliseconds));
  json_object_set_new(object, "percent", json_real(percent_of(part, made)));
  json_object_set_new(object, "multiply_adds", json_real(part->multiply_adds));
  json_object_set_new(object, "gmacs_per_second", json_real(gmacs_of(part)));
  return object;
}

json_t *row_json(const profile_row *row) {
  json_t *object =
      json_pack("{so si}", "operator", json_text(row_title(row).text), "subgraph", row->subgraph);
  if (row->kind == TWITE_EVENT_PLAN) json_object_set_new(object, "stage", json_integer(row->index));
  if (row->kind != TWITE_EVENT_STEP) return object;
  json_object_set_new(object, "node", json_integer(row->index));
  if (row->part >= 0) json_object_set_new(object, "part", json_integer(row->part));
  json_object_set_new(object, "kernel", json_text(row->kernel));
  if (!row->output) return object;
  json_object_set_new(object, "output", json_text(row->output));
  json_object_set_new(object, "output_shape", json_shape(row->output_shape));
  return object;
}

json_t *profile_json(const profile *recorded) {
  report made = report_of(recorded);
  json_t *steps = json_array(), *kinds = json_array();
  for (const line *step = made.steps; step < made.steps + made.step_count; step++) {
    json_array_append_new(steps, with_figures(row_json(step->row), step, &made));
  }
  for (const line *kind = made.kinds; kind < made.kinds + made.kind_count; kind++) {
    json_t *object = json_pack("{so so}", "operator", json_text(row_title(kind->row).text), "steps",
                               json_count(kind->steps));
    json_array_append_new(kinds, with_figures(object, kind, &made));
  }
  json_t *document =
      json_pack("{so so so so}", "runs", json_count(recorded->runs), "steps", steps, "operators",
                kinds, "total", with_figures(json_object(), &made.total, &made));
  report_free(&made);
  return document;
}

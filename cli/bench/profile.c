/* Records a profile. */
#include "profile.h"

#include <stdlib.h>
#include <string.h>

#include "common/growth.h"
#include "common/work.h"

/* A trace ends with the run that passes the first, or at the second even within a run. */
#define ENOUGH_SPANS 50000
#define MOST_SPANS 500000
#define COMPOSITE "STABLEHLO_COMPOSITE"
#define MOST_INPUTS 48 /* of an operator that multiplies: a bidirectional LSTM */

static const char *name_of(const twite_event *event) {
  return event->step.name ? event->step.name : "";
}

static const char *kernel_of(const twite_event *event) {
  return event->step.kernel ? event->step.kernel : "";
}

static int32_t index_of(const twite_event *event) {
  return event->kind == TWITE_EVENT_STEP ? event->step.operator_index : event->stage;
}

static bool is_for(const profile_row *row, const twite_event *event) {
  return row->index == index_of(event) && row->node == event->node &&
         row->subgraph == event->subgraph && row->kind == event->kind &&
         strcmp(row->kernel, kernel_of(event)) == 0 && strcmp(row->name, name_of(event)) == 0;
}

static const twite_network *network_of(const profile *recorded) {
  return twite_runner_network(recorded->open->runner);
}

/* The nodes that have replaced a composite all bear its number, and follow one another. */
static int32_t part_of(const profile *recorded, const twite_event *event) {
  if (event->kind != TWITE_EVENT_STEP) return -1;
  const char *stored =
      twite_model_operator_name(recorded->open->model, event->subgraph, index_of(event));
  if (!stored || strcmp(stored, COMPOSITE) != 0 || strcmp(name_of(event), COMPOSITE) == 0)
    return -1;
  int32_t first = event->node;
  twite_node_report before;
  while (twite_inspect_node(network_of(recorded), event->subgraph, first - 1, &before) &&
         before.operator_index == index_of(event)) {
    first--;
  }
  return event->node - first;
}

/* Runs repeat their order, so the search starts after the last row that it found. */
static size_t find_row(profile *recorded, const twite_event *event) {
  for (size_t i = 0; i < recorded->row_count; i++) {
    size_t row = (recorded->next_row + i) % recorded->row_count;
    if (is_for(&recorded->rows[row], event)) return row;
  }
  profile_row added = {.kind = event->kind,
                       .subgraph = event->subgraph,
                       .index = index_of(event),
                       .node = event->node,
                       .part = part_of(recorded, event),
                       .name = format_text("%s", name_of(event)),
                       .kernel = format_text("%s", kernel_of(event))};
  APPEND(recorded->rows, recorded->row_count, added);
  return recorded->row_count - 1;
}

/* The reference kernels do not count their work. */
static uint64_t multiply_adds_of(const profile *recorded, const twite_event *event) {
  if (event->step.multiply_adds || strcmp(kernel_of(event), "reference") != 0) {
    return event->step.multiply_adds;
  }
  const twite_network *network = network_of(recorded);
  int count, output_count;
  const int32_t *reads =
      twite_inspect_operands(network, event->subgraph, event->node, false, &count);
  const int32_t *writes =
      twite_inspect_operands(network, event->subgraph, event->node, true, &output_count);
  const twite_tensor *inputs[MOST_INPUTS];
  if (count > MOST_INPUTS || !output_count) return 0;
  for (int i = 0; i < count; i++) inputs[i] = twite_inspect_event_tensor(event, reads[i]);
  return operator_multiply_adds(name_of(event), inputs, count,
                                twite_inspect_event_tensor(event, writes[0]));
}

static void note_output(const profile *recorded, profile_row *row, const twite_event *event) {
  int count = 0;
  const int32_t *outputs =
      row->part < 0
          ? twite_model_operator_outputs(recorded->open->model, row->subgraph, row->index, &count)
          : twite_inspect_operands(network_of(recorded), row->subgraph, row->node, true, &count);
  const twite_tensor *output = count ? twite_inspect_event_tensor(event, outputs[0]) : NULL;
  row->output = twite_tensor_name(output);
  row->output_shape = shape_of(output);
}

/* The time of the span, less that of the spans within it, which it replaces on the stack. */
static uint64_t own_time(profile *recorded, profile_span span) {
  uint64_t own = span.end - span.start;
  for (; recorded->ended_count; recorded->ended_count--) {
    const profile_span *inner = &recorded->ended[recorded->ended_count - 1];
    if (inner->start < span.start) break;
    uint64_t taken = inner->end - inner->start; /* A device's clock can run a little fast. */
    own -= taken < own ? taken : own;
  }
  APPEND(recorded->ended, recorded->ended_count, span);
  return own;
}

static void end_run(profile *recorded) {
  recorded->runs++;
  recorded->ended_count = 0;
  if (recorded->trace_count >= ENOUGH_SPANS) recorded->trace_limit = recorded->trace_count;
  for (size_t i = 0; i < recorded->row_count; i++) {
    profile_row *row = &recorded->rows[i];
    if (row->calls == row->earlier_calls) continue;
    series_add(&row->call_times, (double)(row->nanoseconds - row->earlier_nanoseconds) * 1e-9 /
                                     (double)(row->calls - row->earlier_calls));
    row->earlier_calls = row->calls;
    row->earlier_nanoseconds = row->nanoseconds;
  }
}

static void notify(void *context, const twite_event *event) {
  profile *recorded = context;
  profile_span span = {find_row(recorded, event), event->start, event->end};
  recorded->next_row = span.row + 1;
  profile_row *row = &recorded->rows[span.row];
  row->calls++;
  row->multiply_adds += multiply_adds_of(recorded, event);
  row->nanoseconds += own_time(recorded, span);
  if (event->kind == TWITE_EVENT_STEP) note_output(recorded, row, event);

  if (recorded->traces && recorded->trace_count < recorded->trace_limit) {
    APPEND(recorded->trace, recorded->trace_count, span);
  } else if (recorded->traces) {
    recorded->trace_is_cut = true;
  }
  if (event->kind == TWITE_EVENT_SUBGRAPH && event->subgraph == recorded->open->subgraph) {
    end_run(recorded);
  }
}

phrase row_title(const profile_row *row) {
  phrase title = {0};
  if (row->kind == TWITE_EVENT_SUBGRAPH) {
    phrase_add(&title, "subgraph %d", (int)row->subgraph);
  } else {
    phrase_add(&title, "%s", row->kind == TWITE_EVENT_PLAN ? "(planning)" : row->name);
  }
  return title;
}

void profile_start(profile *recorded, const session *open, bool traces) {
  *recorded = (profile){
      .open = open, .observer = {notify, recorded}, .traces = traces, .trace_limit = MOST_SPANS};
  profile_resume(recorded);
}

void profile_stop(profile *recorded) {
  if (recorded->open) twite_inspect_observe(recorded->open->runner, NULL);
}

void profile_resume(profile *recorded) {
  twite_inspect_observe(recorded->open->runner, &recorded->observer);
}

void profile_forget(profile *recorded) {
  recorded->runs = 0;
  for (size_t i = 0; i < recorded->row_count; i++) {
    profile_row *row = &recorded->rows[i];
    row->calls = row->multiply_adds = row->nanoseconds = 0;
    row->earlier_calls = row->earlier_nanoseconds = 0;
    series_free(&row->call_times);
  }
}

void profile_free(profile *recorded) {
  profile_stop(recorded);
  for (size_t i = 0; i < recorded->row_count; i++) {
    free(recorded->rows[i].name);
    free(recorded->rows[i].kernel);
    series_free(&recorded->rows[i].call_times);
  }
  free(recorded->rows);
  free(recorded->ended);
  free(recorded->trace);
  *recorded = (profile){0};
}

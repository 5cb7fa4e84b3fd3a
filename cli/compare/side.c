#include "side.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/progress.h"

#define MOST_TIMED_RUNS 5
#define TIMING_SECONDS 0.5

const char *operator_name(const side *of, int index) {
  return twite_model_operator_name(of->open.model, of->open.subgraph, index);
}

bool operator_is(const side *of, int index, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(operator_name(of, index), names[i]) == 0) return true;
  }
  return false;
}

index_list operator_inputs(const side *of, int index) {
  index_list list;
  list.items = twite_model_operator_inputs(of->open.model, of->open.subgraph, index, &list.count);
  return list;
}

index_list operator_outputs(const side *of, int index) {
  index_list list;
  list.items = twite_model_operator_outputs(of->open.model, of->open.subgraph, index, &list.count);
  return list;
}

const twite_tensor *side_tensor(const side *of, int index) {
  return twite_runner_tensor(of->open.runner, index);
}

static void link_tensors(side *of) {
  enum { UNREAD = -2 };
  for (int t = 0; t < of->tensor_count; t++) {
    const twite_tensor *stored = twite_model_tensor(of->open.model, of->open.subgraph, t);
    of->links[t] = (tensor_links){-1, UNREAD, !twite_tensor_is_constant(stored)};
  }
  for (int i = 0; i < of->open.input_count; i++) {
    of->links[twite_tensor_index(twite_runner_input(of->open.runner, i))].varies = true;
  }
  for (int op = 0; op < of->operator_count; op++) {
    index_list inputs = operator_inputs(of, op), outputs = operator_outputs(of, op);
    bool varies = inputs.count == 0;
    for (int i = 0; i < inputs.count; i++) {
      if (inputs.items[i] < 0) continue;
      tensor_links *input = &of->links[inputs.items[i]];
      input->sole_reader = input->sole_reader == UNREAD || input->sole_reader == op ? op : -1;
      varies |= input->varies;
    }
    for (int i = 0; i < outputs.count; i++) {
      of->links[outputs.items[i]].producer = op;
      of->links[outputs.items[i]].varies = varies;
    }
  }
  for (int t = 0; t < of->tensor_count; t++) {
    if (of->links[t].sole_reader == UNREAD) of->links[t].sole_reader = -1;
  }
}

static void add_time(void *context, const twite_event *event) {
  side *of = context;
  int op = event->step.operator_index;
  if (event->kind != TWITE_EVENT_STEP || event->subgraph != of->open.subgraph) return;
  if (op >= 0 && op < of->operator_count) {
    of->latest[op] += (double)(event->end - event->start) / 1e9;
  }
}

bool side_open(side *made, const session_options *options) {
  *made = (side){.backends = backends_of(options), .timer = {add_time, made}};
  if (!session_open(&made->open, options)) return false;
  made->operator_count = twite_model_operator_count(made->open.model, made->open.subgraph);
  made->tensor_count = twite_model_tensor_count(made->open.model, made->open.subgraph);
  made->links = allocate((size_t)made->tensor_count, sizeof *made->links);
  made->seconds = allocate((size_t)made->operator_count, sizeof *made->seconds);
  made->latest = allocate((size_t)made->operator_count, sizeof *made->latest);
  for (int op = 0; op < made->operator_count; op++) made->seconds[op] = INFINITY;
  link_tensors(made);
  twite_inspect_observe(made->open.runner, &made->timer);
  return true;
}

void side_close(side *gone) {
  session_close(&gone->open);
  free(gone->links);
  free(gone->seconds);
  free(gone->latest);
}

static bool run_timed(side *of) {
  memset(of->latest, 0, (size_t)of->operator_count * sizeof *of->latest);
  if (!session_run(&of->open)) return false;
  for (int op = 0; op < of->operator_count; op++) {
    of->seconds[op] = fmin(of->seconds[op], of->latest[op]);
  }
  return true;
}

/* The first run is repeated, since one timing of a layer is easily spoilt. It also pays for fresh
 * pages, though that is nothing beside the work of `ref`. */
bool side_run(side *of) {
  double start = seconds_now();
  for (int done = 1; run_timed(of); done++) {
    bool is_warm = done > 1 || strcmp(of->backends, "ref") == 0;
    of->is_timed |= done == MOST_TIMED_RUNS || (is_warm && seconds_now() - start > TIMING_SECONDS);
    if (of->is_timed) return true;
    twite_runner_reset(of->open.runner);
  }
  return false;
}

reading read_tensor(const twite_tensor *tensor) {
  array values = view_of(tensor);
  return (reading){type_bits(values.type) && (values.data || !shape_count(values.shape)), values};
}

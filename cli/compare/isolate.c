#include "isolate.h"

#include <stdlib.h>
#include <string.h>

#include "common/progress.h"

isolator isolator_create(comparison *results, const session_options *options) {
  size_t count = (size_t)results->subject.operator_count;
  return (isolator){results, options, allocate(count, sizeof(session))};
}

void isolator_free(isolator *gone) {
  for (int op = 0; gone->kept && op < gone->results->subject.operator_count; op++) {
    session_close(&gone->kept[op]);
  }
  free(gone->kept);
}

void isolator_reset(isolator *with) {
  for (int op = 0; op < with->results->subject.operator_count; op++) {
    twite_runner_reset(with->kept[op].runner);
  }
}

/* Leaves `open` empty for an operator that cannot be cut out. */
static bool open_layer(const isolator *with, int op, session *open) {
  const session *whole = &with->results->subject.open;
  const twite_options *engine = &with->options->engine;
  twite_error error;
  twite_model *model =
      twite_inspect_layer((twite_model *)whole->model, whole->subgraph, op, &error);
  if (!model && error.status == TWITE_UNSUPPORTED) return true;
  twite_network *network = model ? twite_network_create(model, engine, &error) : NULL;
  *open = (session){.path = whole->path, .model = model};
  open->runner = network ? twite_runner_create(network, engine, &error) : NULL;
  twite_network_release(network);
  twite_model_release(model);
  if (!open->runner || twite_runner_set_deadline(open->runner, with->options->deadline, &error)) {
    return fail("%s: operator %d alone: %s", whole->path, op, error.message);
  }
  open->input_count = twite_model_input_count(model, 0);
  open->inputs = allocate((size_t)open->input_count, sizeof *open->inputs);
  return true;
}

static bool has_state(const side *of, int op) {
  index_list inputs = operator_inputs(of, op);
  for (int i = 0; i < inputs.count; i++) {
    if (twite_tensor_is_variable(side_tensor(of, inputs.items[i]))) return true;
  }
  const char *name = operator_name(of, op);
  return strncmp(name, "RANDOM_", 7) == 0 || strcmp(name, "MULTINOMIAL") == 0;
}

/* One pass over the layers. */
typedef struct pass {
  const side *subject;
  const reading *expected;
  reading *carried; /* copies of the lone results that nothing is expected of */
} pass;

static reading input_for(const pass *now, int tensor) {
  reading own = read_tensor(side_tensor(now->subject, tensor)), given = now->expected[tensor];
  if (!given.is_known) return now->carried[tensor].is_known ? now->carried[tensor] : own;
  bool is_text = given.values.type == TWITE_STRING;
  if (is_text != (own.values.type == TWITE_STRING)) return own;
  if (shape_count(given.values.shape) == shape_count(own.values.shape)) {
    given.values.shape =
        given.values.quantization.count > 1 ? given.values.shape : own.values.shape;
  }
  return given;
}

static bool carry(pass *now, int tensor, array values) {
  if (values.type == TWITE_STRING) return true; /* its text goes with the layer's runner */
  array copy = description_of(side_tensor(now->subject, tensor));
  copy.shape = values.shape;
  if (!array_allocate("a layer's result", &copy)) return false;
  if (values.data) memcpy(copy.data, values.data, array_bytes(copy));
  now->carried[tensor] = (reading){true, copy};
  return true;
}

/* `rows` are the operator's. */
static bool run_layer(pass *now, session *open, layer_row *rows, size_t count) {
  for (int i = 0; i < open->input_count; i++) {
    reading given = input_for(now, twite_tensor_index(twite_runner_input(open->runner, i)));
    if (!given.is_known) return true;
    if (!session_feed_converted(open, i, "the other side", given.values)) return false;
  }
  twite_error error;
  if (twite_runner_run(open->runner, &error) != TWITE_OK) {
    /* The reference's values need not suit the layer, as when they are indices out of range. */
    if (error.status == TWITE_BAD_SHAPE || error.status == TWITE_BAD_DATA) return true;
    return fail("%s: operator %d alone: %s", open->path, rows->operator_index, error.message);
  }
  for (layer_row *row = rows; row < rows + count; row++) {
    reading result = read_tensor(twite_runner_tensor(open->runner, row->tensor));
    const reading *expected = &now->expected[row->tensor];
    if (!result.is_known) continue;
    if (expected->is_known) add_finding(&row->own, expected->values, result.values);
    if (!expected->is_known && !carry(now, row->tensor, result.values)) return false;
  }
  return true;
}

bool isolate_layers(isolator *with, const reading *expected) {
  comparison *of = with->results;
  size_t tensor_count = (size_t)of->subject.tensor_count;
  pass now = {&of->subject, expected, allocate(tensor_count, sizeof(reading))};
  bool done = true;
  for (size_t first = 0, end = 0; done && first < of->layer_count; first = end) {
    int op = of->layers[first].operator_index;
    while (end < of->layer_count && of->layers[end].operator_index == op) end++;
    progress_show("layer", first, of->layer_count);
    session *open = &with->kept[op];
    done = (open->runner || open_layer(with, op, open)) &&
           (!open->runner || run_layer(&now, open, of->layers + first, end - first));
    if (!has_state(&of->subject, op)) session_close(open);
  }
  for (size_t t = 0; t < tensor_count; t++) free(now.carried[t].values.data);
  free(now.carried);
  return done;
}

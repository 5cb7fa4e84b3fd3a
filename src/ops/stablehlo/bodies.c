/* STABLEHLO_REDUCE and STABLEHLO_SORT, whose bodies are subgraphs on scalars. A reduction by a
 * single usual operator becomes the builtin for it. Any other body is run for each pair. */
#include <math.h>

#include "ops/expand/idioms.h"
#include "ops/host.h"
#include "ops/support/accumulate.h"
#include "ops/support/combiner.h"
#include "ops/support/rearrange.h"

#define VALUES \
  "float32|float16|bfloat16|float64|int8|uint8|int16|uint16|int32|uint32|int64|uint64|bool+"
#define CALLS (TW_OP_STATEFUL | TW_OP_HOSTED | TW_OP_CALLS)

/* Each layout fills in those that its operator has. */
typedef struct body_options {
  tw_integers dimensions;
  int64_t dimension;
  int32_t body_subgraph_index, comparator_subgraph_index;
} body_options;

#define FIELD(member, kind, slot) TW_FIELD(body_options, member, kind, slot, 0)

static const tw_options_layout reduce_layout =
    TW_LAYOUT(body_options, TW_FROM_TABLE, TW_SECOND_UNION + 6, FIELD(dimensions, INT64S, 0),
              FIELD(body_subgraph_index, SUBGRAPH, 1));
static const tw_options_layout sort_layout =
    TW_LAYOUT(body_options, TW_FROM_TABLE, TW_SECOND_UNION + 14, FIELD(dimension, INT64, 0),
              FIELD(comparator_subgraph_index, SUBGRAPH, 2));

static const tw_subgraph *body_of(const tw_graph *graph, const tw_node *node) {
  const body_options *o = node->options;
  bool sorts = node->op->options == &sort_layout;
  return &graph->subgraphs[sorts ? o->comparator_subgraph_index : o->body_subgraph_index];
}

static bool is_port(const tw_subgraph *body, tw_indices ports, int i, twite_type type) {
  const tw_tensor *port = &body->tensors[ports.items[i]];
  return port->type == type && port->origin != TW_VARIABLE;
}

/* A reducer takes all the totals and then all the elements, and a comparator takes pairs. */
static bool check_body(tw_call *call, bool compares) {
  const tw_subgraph *body = body_of(call->graph, call->node);
  int count = call->output_count;
  bool fits = call->input_count == (compares ? count : 2 * count) &&
              body->inputs.count == 2 * count && body->outputs.count == (compares ? 1 : count);
  for (int i = 0; fits && i < 2 * count; i++) {
    int own = compares ? i / 2 : i % count;
    twite_type type = call->outputs[own]->type;
    fits = is_port(body, body->inputs, i, type) && call->inputs[compares ? own : i]->type == type &&
           is_port(body, body->outputs, compares ? 0 : own, compares ? TWITE_BOOL : type);
  }
  TW_REQUIRE(call, fits, "its operands and those of its body, subgraph %d, do not suit each other",
             (int)body->index);
  return true;
}

static bool require_one_shape(tw_call *call) {
  for (int i = 1; i < call->output_count; i++) {
    if (!tw_require_shape(call, call->inputs[i], &call->inputs[0]->shape)) return false;
  }
  return true;
}

static char *element_at(const tw_tensor *tensor, size_t i) {
  return (char *)tensor->data + i * tw_type_size(tensor->type);
}

typedef struct callee {
  const tw_subgraph *body;
  tw_tensor *tensors;
} callee;

static bool find_callee(tw_call *call, callee *to) {
  to->body = body_of(call->graph, call->node);
  to->tensors = call->host->tensors(call->host, to->body->index, call->error);
  return to->tensors != NULL;
}

static void pass(const callee *to, int parameter, void *element) {
  tw_tensor *scalar = &to->tensors[to->body->inputs.items[parameter]];
  tw_tensor_set_shape(scalar, &(tw_shape){0});
  scalar->data = element;
}

static const tw_tensor *result_of(const callee *from, int i) {
  return &from->tensors[from->body->outputs.items[i]];
}

static bool run_body(tw_call *call, const callee *own) {
  if (!call->host->run(call->host, own->body->index, 0, call->error)) return false;
  for (int i = 0; i < own->body->outputs.count; i++) {
    if (!tw_require_count(call, result_of(own, i), 1)) return false;
  }
  return true;
}

/* The state is a walk over the input, whose operand 0 is the output. */
static bool prepare_reduce(tw_call *call) {
  tw_integers axes = ((const body_options *)call->options)->dimensions;
  const tw_shape *input = &call->inputs[0]->shape;
  bool reduced[TWITE_MAX_RANK] = {false};
  for (size_t i = 0; i < axes.count; i++) {
    int axis;
    if (!tw_resolve_axis(call, axes.items[i], input->rank, &axis)) return false;
    reduced[axis] = true;
  }
  tw_shape kept = *input, dropped = {0};
  for (int d = 0; d < input->rank; d++) {
    if (reduced[d]) kept.dims[d] = 1;
    if (!reduced[d]) dropped.dims[dropped.rank++] = input->dims[d];
  }
  tw_walk *walk = TW_NEW_STATE(call, tw_walk);
  if (!walk || !require_one_shape(call)) return false;
  tw_walk_broadcast(walk, input, (const tw_shape *[]){&kept, input}, 2);
  for (int i = 0; i < call->output_count; i++) {
    const tw_tensor *initial = call->inputs[call->output_count + i];
    if (!tw_require_count(call, initial, 1) || !tw_set_output(call, i, &dropped)) return false;
  }
  call->scratch_bytes = (size_t)call->output_count * sizeof(tw_number);
  return true;
}

/* A result can be another of the body's inputs, so the body reads copies of the totals. */
static bool reduce_element(tw_call *call, const callee *reducer, size_t total, size_t element) {
  int count = call->output_count;
  tw_number *copies = call->scratch;
  for (int i = 0; i < count; i++) {
    const tw_tensor *totals = call->outputs[i];
    pass(reducer, i, memcpy(&copies[i], element_at(totals, total), tw_type_size(totals->type)));
    pass(reducer, count + i, element_at(call->inputs[i], element));
  }
  if (!run_body(call, reducer)) return false;
  for (int i = 0; i < count; i++) {
    const tw_tensor *result = result_of(reducer, i);
    memcpy(element_at(call->outputs[i], total), result->data, result->bytes);
  }
  return true;
}

static bool run_reduce(tw_call *call) {
  const tw_walk *walk = call->state;
  callee reducer;
  if (call->outputs[0]->bytes == 0) return true;
  if (!find_callee(call, &reducer)) return false;
  for (int i = 0; i < call->output_count; i++) {
    tw_fill_tensor(call->outputs[i], call->inputs[call->output_count + i]);
  }
  for (tw_cursor row = tw_walk_rows(walk); row.left; tw_walk_next(walk, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      size_t total = (size_t)tw_at(&row, 0, i), element = (size_t)tw_at(&row, 1, i);
      if (!reduce_element(call, &reducer, total, element)) return false;
    }
  }
  return true;
}

static bool check_reduce(tw_call *call) { return check_body(call, false); }

/* Gives REPLACE unless the body only combines its two inputs. */
static tw_combiner combiner_of(const tw_subgraph *body) {
  const tw_node *node = body->nodes;
  if (body->node_count != 1 || node->obstacle || body->outputs.count != 1 ||
      node->inputs.count != 2 || node->outputs.count != 1 ||
      node->outputs.items[0] != body->outputs.items[0]) {
    return TW_COMBINE_REPLACE;
  }
  const int32_t *read = node->inputs.items, *given = body->inputs.items;
  bool reads_both =
      (read[0] == given[0] && read[1] == given[1]) || (read[0] == given[1] && read[1] == given[0]);
  bool may_activate = node->code == TW_ADD || node->code == TW_MUL;
  if (!reads_both || read[0] == read[1] ||
      (may_activate && tw_node_integer(node, "fused_activation_function"))) {
    return TW_COMBINE_REPLACE;
  }
  return tw_combiner_of_code(node->code);
}

static void expand_reduce(tw_expansion *x) {
  static const tw_op general = {
      .options = &reduce_layout, .flags = CALLS, .prepare = prepare_reduce, .run = run_reduce};
  static const struct twin {
    tw_opcode reduction, step;
    float neutral;
  } twins[] = {
      [TW_COMBINE_ADD] = {TW_SUM, TW_ADD, 0},
      [TW_COMBINE_MULTIPLY] = {TW_REDUCE_PROD, TW_MUL, 1},
      [TW_COMBINE_MINIMUM] = {TW_REDUCE_MIN, TW_MINIMUM, INFINITY},
      [TW_COMBINE_MAXIMUM] = {TW_REDUCE_MAX, TW_MAXIMUM, -INFINITY},
      [TW_COMBINE_ALL] = {TW_REDUCE_ALL, TW_LOGICAL_AND, 1},
      [TW_COMBINE_ANY] = {TW_REDUCE_ANY, TW_LOGICAL_OR, 0},
  };
  const tw_tensor *input = tw_tensor_at(x, x->in[0]), *initial = tw_tensor_at(x, x->in[1]);
  tw_combiner combiner = combiner_of(body_of(x->graph, x->node));
  /* The builtins have only logical AND and OR, no uint64, and finite extremes of no elements. */
  if (combiner == TW_COMBINE_REPLACE ||
      (combiner >= TW_COMBINE_ALL) != (input->type == TWITE_BOOL) || input->type == TWITE_UINT64 ||
      input->bytes == 0) {
    tw_add_kernel(x, &general, x->node->options, x->node->inputs, x->node->outputs);
    return;
  }
  const struct twin *twin = &twins[combiner];
  tw_ref axes = tw_vector(x, ((const body_options *)x->node->options)->dimensions);
  tw_ref result = tw_binary(x, twin->reduction, x->in[0], axes);
  bool is_neutral = initial->origin == TW_CONSTANT && tw_tensor_count(initial) == 1 &&
                    tw_real_at(initial, 0) == twin->neutral;
  tw_yield(x, 0, is_neutral ? result : tw_binary(x, twin->step, result, x->in[1]));
}

const tw_op tw_op_STABLEHLO_REDUCE = {
    .types = VALUES " > " VALUES,
    .options = &reduce_layout,
    .flags = CALLS,
    .check = check_reduce,
    .expand = expand_reduce,
};

static bool check_sort(tw_call *call) { return check_body(call, true); }

/* The state is the axis. */
static bool prepare_sort(tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  int64_t stored = ((const body_options *)call->options)->dimension;
  int *axis = TW_NEW_STATE(call, int);
  if (!axis || !require_one_shape(call) || !tw_resolve_axis(call, stored, shape->rank, axis)) {
    return false;
  }
  for (int i = 0; i < call->output_count; i++) {
    if (!tw_set_output(call, i, shape)) return false;
  }
  call->scratch_bytes =
      call->inputs[0]->bytes ? 2 * sizeof(size_t) * (size_t)shape->dims[*axis] : 0;
  return true;
}

/* Merges two runs of element numbers. Equal elements keep their order. */
static bool merge(tw_call *call, const callee *comparator, const size_t *a, const size_t *middle,
                  const size_t *end, size_t *to) {
  const size_t *b = middle;
  while (a < middle && b < end) {
    for (int i = 0; i < call->input_count; i++) {
      pass(comparator, 2 * i, element_at(call->inputs[i], *b));
      pass(comparator, 2 * i + 1, element_at(call->inputs[i], *a));
    }
    if (!run_body(call, comparator)) return false;
    *to++ = tw_tensor_integer(result_of(comparator, 0), 0) ? *b++ : *a++;
  }
  while (a < middle) *to++ = *a++;
  while (b < end) *to++ = *b++;
  return true;
}

static bool sort_line(tw_call *call, const callee *comparator, size_t first, size_t count,
                      size_t stride) {
  size_t *from = call->scratch, *to = from + count;
  for (size_t i = 0; i < count; i++) from[i] = first + i * stride;
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t i = 0; i < count; i += 2 * run) {
      const size_t *middle = from + TW_MIN(i + run, count),
                   *end = from + TW_MIN(i + 2 * run, count);
      if (!merge(call, comparator, from + i, middle, end, to + i)) return false;
    }
    size_t *merged = to;
    to = from;
    from = merged;
  }
  for (int k = 0; k < call->output_count; k++) {
    for (size_t i = 0; i < count; i++) {
      tw_copy_elements(call->outputs[k], first + i * stride, call->inputs[k], from[i], 1);
    }
  }
  return true;
}

static bool run_sort(tw_call *call) {
  const tw_shape *shape = &call->inputs[0]->shape;
  int axis = *(const int *)call->state;
  size_t count = (size_t)shape->dims[axis], stride = tw_shape_span(shape, axis + 1, shape->rank);
  callee comparator;
  if (!find_callee(call, &comparator)) return false;
  for (size_t slab = 0; slab < tw_shape_count(shape); slab += count * stride) {
    for (size_t lane = 0; lane < stride; lane++) {
      if (!sort_line(call, &comparator, slab + lane, count, stride)) return false;
    }
  }
  return true;
}

const tw_op tw_op_STABLEHLO_SORT = {
    .types = VALUES " > " VALUES,
    .options = &sort_layout,
    .flags = CALLS,
    .check = check_sort,
    .prepare = prepare_sort,
    .run = run_sort,
};

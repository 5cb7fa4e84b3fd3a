#include "backends/opencl/epilogue.h"

#include "backends/opencl/movement.h"
#include "plan/expression.h"

#define BYTES 256

/* The kernels hold one running value, which each term replaces, and can save one earlier value. */
typedef struct chain {
  const tw_plan_node *node;
  tw_argument start;
  int saved_at, operand_count;
  tw_cl_term terms[TW_CL_TERMS];
  tw_value *operands[TW_CL_OPERANDS];
} chain;

/* The running value that term `t` meets. */
static tw_argument running_at(const chain *c, int t) {
  return t == 0 ? c->start : (tw_argument){TW_FROM_TERM, (uint8_t)(t - 1)};
}

/* Says where term `t` finds its second value. */
static bool find_source(chain *c, int t, tw_argument other) {
  tw_cl_term *term = &c->terms[t];
  int at = t;
  while (at >= 0 && !tw_same_argument(running_at(c, at), other)) at--;
  if (at >= 0) {
    term->source = at == t ? TW_CL_FROM_ITSELF : TW_CL_FROM_SAVED;
    if (at < t && c->saved_at < 0) c->saved_at = at;
    return at == t || at == c->saved_at;
  }
  tw_value *value = tw_input_value(c->node, other.index);
  const tw_tensor *tensor = value->tensor;
  if (tw_known_scalar(c->node, other)) {
    term->scalar =
        tw_cl_is_byte(tensor) ? (float)tw_tensor_integer(tensor, 0) : *(const float *)tensor->data;
    return true;
  }
  if (c->operand_count == TW_CL_OPERANDS) return false;
  term->source = c->operand_count;
  c->operands[c->operand_count++] = value;
  return true;
}

static bool add_term(chain *c, int t) {
  const tw_term *given = &c->node->terms[t];
  const tw_call *call = given->call;
  tw_cl_term *term = &c->terms[t];
  tw_cl_describe_term(call->node, call->inputs[0], tw_optional_input(call, 1), call->outputs[0],
                      term);
  term->swapped = !tw_same_argument(given->arguments[0], running_at(c, t));
  return (!term->swapped || tw_same_argument(given->arguments[1], running_at(c, t))) &&
         (call->input_count == 1 || find_source(c, t, given->arguments[!term->swapped]));
}

/* A map starts from the larger input of its first term. */
static tw_argument start_of(const tw_plan_node *node) {
  if (node->kind != TW_NODE_MAP) return (tw_argument){.source = TW_OWN_RESULT};
  const tw_argument *arguments = node->terms->arguments;
  bool second_is_larger =
      arguments[1].source == TW_FROM_INPUT && tw_input_tensor(node, arguments[1].index)->bytes >
                                                  tw_input_tensor(node, arguments[0].index)->bytes;
  return arguments[second_is_larger];
}

/* False if the expression is no such chain. A kernel is compiled for floats or for bytes, so only
 * the first term of a map can convert. */
static bool make_chain(const tw_plan_node *node, chain *c) {
  *c = (chain){node, start_of(node), .saved_at = -1};
  bool is_map = node->kind == TW_NODE_MAP, in_bytes = tw_cl_is_byte(tw_result_tensor(node));
  if (node->term_count > TW_CL_TERMS || (!is_map && tw_cl_is_byte(node->own_result) != in_bytes)) {
    return false;
  }
  for (int t = 0; t < node->term_count; t++) {
    if (tw_cl_is_byte(node->terms[t].call->outputs[0]) != in_bytes || !add_term(c, t) ||
        (!is_map && c->terms[t].function >= TW_CL_FIRST_RARE)) {
      return false;
    }
  }
  return true;
}

/* The kernels know of broadcasts, but of no other view. */
bool tw_cl_expression_suits(const tw_plan_node *node) {
  const tw_shape *space = &tw_result_tensor(node)->shape;
  for (int i = node->own_input_count; i < node->input_count; i++) {
    const tw_shape *shape = &tw_input_tensor(node, i)->shape;
    tw_view broadcast = tw_broadcast_view(shape, space);
    if (shape->rank > space->rank || !tw_views_equal(&node->inputs[i].view, &broadcast))
      return false;
    for (int d = 1; d <= shape->rank; d++) {
      int32_t extent = shape->dims[shape->rank - d];
      if (extent != 1 && extent != space->dims[space->rank - d]) return false;
    }
  }
  chain c;
  return tw_is_dense(node->outputs) && make_chain(node, &c) &&
         (node->kind == TW_NODE_MAP || tw_shape_equal(space, &node->own_result->shape));
}

/* An extent of `shape`, counted as the dimensions of `space` are. */
static int32_t aligned_extent(const tw_shape *space, const tw_shape *shape, int d) {
  d -= space->rank - shape->rank;
  return d < 0 ? 1 : shape->dims[d];
}

bool tw_cl_find_broadcast(const tw_shape *space, int end, const tw_shape *shape,
                          tw_cl_broadcast *broadcast) {
  int divisor = 1, modulus = 1, repeats = 1;
  for (int d = end - 1; d >= 0; d--) {
    int32_t extent = space->dims[d];
    if (aligned_extent(space, shape, d) == 1) {
      *(modulus == 1 ? &divisor : &repeats) *= extent;
    } else {
      if (repeats > 1) return false;
      modulus *= extent;
    }
  }
  bool needs_division = modulus > 1 && (divisor > 1 || repeats > 1);
  *broadcast = (tw_cl_broadcast){needs_division ? divisor : 0, modulus, modulus > 1};
  return true;
}

/* With the dimensions from `split` on as columns. */
static bool describe_operand(const tw_shape *space, int split, const tw_shape *shape,
                             tw_cl_operand *operand) {
  size_t columns = 1;
  for (int d = split; d < space->rank; d++) columns *= (size_t)aligned_extent(space, shape, d);
  if (columns > 1 && columns != tw_shape_span(space, split, space->rank)) return false;
  if (!tw_cl_find_broadcast(space, split, shape, &operand->rows)) return false;
  operand->has_columns = columns > 1;
  operand->rows.stride *= (int)columns;
  return true;
}

/* The rare broadcast that an operand cannot describe is written out first. */
static tw_cl_value *bind_operand(tw_cl_partition *partition, const tw_shape *space, int split,
                                 const tw_tensor *tensor, tw_cl_value *value,
                                 tw_cl_operand *operand) {
  operand->sign = tw_cl_sign(tensor);
  if (describe_operand(space, split, &tensor->shape, operand)) return value;
  describe_operand(space, split, space, operand);
  tw_walk walk;
  tw_walk_broadcast(&walk, space, (const tw_shape *[]){space, &tensor->shape}, 2);
  return tw_cl_gather(partition, value, &walk, tw_shape_count(space));
}

static tw_cl_value *make_tables(tw_cl_partition *partition, const chain *c) {
  int16_t tables[TW_CL_TERMS][BYTES] = {{0}};
  uint8_t bytes[BYTES], results[BYTES];
  for (int i = 0; i < BYTES; i++) bytes[i] = (uint8_t)i;
  size_t size = 0;
  for (int s = 0; s < c->node->term_count && !partition->has_failed; s++) {
    if (c->terms[s].function != TW_CL_LOOK_UP) continue;
    partition->has_failed =
        !tw_tabulate(c->node->terms[s].call, bytes, results, partition->lowering->error);
    int sign = tw_cl_sign(c->node->terms[s].call->outputs[0]);
    for (int i = 0; i < BYTES && !partition->has_failed; i++) {
      tables[s][i] = (int16_t)((results[i] ^ sign) - sign);
    }
    size = (size_t)(s + 1) * sizeof tables[0];
  }
  return size ? tw_cl_table(partition, tables, size) : NULL;
}

static bool append(tw_cl_partition *partition, tw_cl_launch *launch, const chain *c, int split,
                   tw_cl_format format) {
  const tw_tensor *result = tw_result_tensor(c->node);
  const tw_shape *space = &result->shape;
  tw_cl_epilogue *e = &launch->parameters.epilogue;
  e->columns = (int)tw_shape_span(space, split, space->rank);
  e->term_count = c->node->term_count, e->saved_at = c->saved_at;
  memcpy(e->terms, c->terms, sizeof e->terms);
  for (int i = 0; i < c->operand_count; i++) {
    launch->values[TW_CL_FIRST_OPERAND + i] =
        bind_operand(partition, space, split, c->operands[i]->tensor,
                     tw_cl_input(partition, c->operands[i]), &e->operands[i]);
  }
  launch->values[TW_CL_TABLES] = make_tables(partition, c);
  launch->values[TW_CL_OUTPUT] = tw_cl_new_value(partition, format, tw_shape_count(space));
  return tw_cl_append(partition, launch) &&
         tw_cl_publish(partition, tw_result_value(c->node), launch->values[TW_CL_OUTPUT]);
}

bool tw_cl_finish(tw_cl_partition *partition, tw_cl_launch *launch, size_t columns) {
  const tw_tensor *result = tw_result_tensor(partition->current);
  chain c;
  make_chain(partition->current, &c);
  int split = result->shape.rank;
  while (tw_shape_span(&result->shape, split, result->shape.rank) < columns) split--;
  return append(partition, launch, &c, split, tw_cl_format_of(partition, result));
}

/* Rows that are as long as the operands allow waste the fewest lanes. */
static int choose_split(const chain *c, const tw_shape *space) {
  int split = 0;
  for (tw_cl_operand unused; split < space->rank - 1; split++) {
    bool fits =
        describe_operand(space, split, &tw_input_tensor(c->node, c->start.index)->shape, &unused);
    for (int i = 0; i < c->operand_count; i++) {
      fits &= describe_operand(space, split, &c->operands[i]->tensor->shape, &unused);
    }
    if (fits) break;
  }
  return split;
}

bool tw_cl_lower_map(tw_cl_partition *partition) {
  const tw_tensor *result = tw_result_tensor(partition->current);
  const tw_shape *space = &result->shape;
  chain c;
  make_chain(partition->current, &c);
  tw_value *input = tw_input_value(c.node, c.start.index);

  int split = choose_split(&c, space);
  size_t columns = tw_shape_span(space, split, space->rank);
  size_t rows = tw_shape_span(space, 0, split);
  /* A single row may end in the buffer's slack. */
  tw_cl_launch launch = {
      .variant = {.kernel = TW_CL_MAP, .is_aligned = columns % 4 == 0 || rows == 1},
      .parameters.items = (int)(rows * tw_cl_vec4s(columns)),
  };
  for (int i = 0; i < c.node->term_count; i++) {
    launch.variant.has_rare_functions |= c.terms[i].function >= TW_CL_FIRST_RARE;
  }
  /* The floats at either end of a quantized model never pass through f16. */
  bool converts = c.terms[0].function == TW_CL_RESCALE;
  bool keeps_floats = converts && !tw_cl_is_byte(result) && c.operand_count == 0;
  tw_cl_value *value = (converts ? tw_cl_unconverted_input : tw_cl_input)(partition, input);
  launch.values[TW_CL_INPUT] =
      bind_operand(partition, space, split, input->tensor, value, &launch.parameters.input);
  return append(partition, &launch, &c, split,
                keeps_floats ? TW_CL_FLOAT : tw_cl_format_of(partition, result));
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  tw_cl_term term;
  bool fits =
      tw_cl_describe_term(node, tw_node_input(subgraph, node, 0), tw_node_input(subgraph, node, 1),
                          tw_node_output(subgraph, node, 0), &term);
  return fits ? NULL : TW_CL_DECLINE_TYPES;
}

const tw_cl_op tw_cl_elementwise = {.decline = decline};

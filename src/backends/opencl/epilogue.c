#include "backends/opencl/epilogue.h"

#include "backends/opencl/movement.h"

#define BYTES 256

/* Stage i is the call that makes value i + 1 from value i. */
typedef struct chain {
  int length, saved_at, operand_count;
  const tw_tensor *values[TW_CL_STAGES + 1];
  int32_t reads[TW_CL_STAGES + 1];
  const tw_call *calls[TW_CL_STAGES];
  tw_cl_stage stages[TW_CL_STAGES];
  const tw_tensor *operands[TW_CL_OPERANDS];
} chain;

static bool find_source(chain *c, const tw_tensor *other, tw_cl_stage *stage) {
  int at = c->length;
  while (at >= 0 && c->values[at] != other) at--;
  if (at >= 0) {
    c->reads[at]++;
    stage->source = at == c->length ? TW_CL_FROM_ITSELF : TW_CL_FROM_SAVED;
    if (at < c->length && c->saved_at < 0) c->saved_at = at;
    return at == c->length || at == c->saved_at;
  }
  if (tw_tensor_is_known(other) && tw_tensor_count(other) == 1) {
    stage->scalar =
        tw_cl_is_byte(other) ? (float)tw_tensor_integer(other, 0) : *(const float *)other->data;
    return true;
  }
  if (c->operand_count == TW_CL_OPERANDS) return false;
  stage->source = c->operand_count;
  c->operands[c->operand_count++] = other;
  return true;
}

/* Adds an element-wise call that reads the last value. A failure leaves the chain spoilt. */
static bool add_stage(chain *c, const tw_call *call) {
  tw_cl_stage *stage = &c->stages[c->length];
  const tw_tensor *a = call->inputs[0], *b = tw_optional_input(call, 1);
  tw_cl_describe_stage(call->node, a, b, call->outputs[0], stage);
  stage->swapped = a != c->values[c->length];
  if (stage->swapped && b != c->values[c->length]) return false;
  if (b && !find_source(c, stage->swapped ? a : b, stage)) return false;
  c->reads[c->length]++;
  c->calls[c->length++] = call;
  c->values[c->length] = call->outputs[0];
  return true;
}

/* Whether nobody else sees the values from `first` up to the last. */
static bool is_closed(const tw_cl_partition *partition, const chain *c, int first) {
  for (int i = first; i < c->length; i++) {
    const tw_tensor *value = c->values[i];
    if (value->readable || partition->lowering->reader_counts[value->index] != c->reads[i]) {
      return false;
    }
  }
  return true;
}

/* Only calls that follow directly are taken, so their other inputs are sure to exist. */
static void extend(tw_cl_partition *partition, chain *c, bool takes_rare_functions) {
  int first = c->length;
  const tw_tensor *result = c->values[first];
  chain longer = *c;
  for (tw_call *call = partition->current + 1; call < partition->end; call++) {
    if (longer.length == TW_CL_STAGES || !tw_cl_is_elementwise(call->node) ||
        !tw_shape_equal(&call->outputs[0]->shape, &result->shape) ||
        tw_cl_is_byte(call->outputs[0]) != tw_cl_is_byte(result) || !add_stage(&longer, call) ||
        (!takes_rare_functions && longer.stages[longer.length - 1].function >= TW_CL_FIRST_RARE)) {
      return;
    }
    if (!is_closed(partition, &longer, first)) continue;
    *c = longer;
    partition->current = call;
  }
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
  int16_t tables[TW_CL_STAGES][BYTES] = {{0}};
  uint8_t bytes[BYTES], results[BYTES];
  for (int i = 0; i < BYTES; i++) bytes[i] = (uint8_t)i;
  size_t size = 0;
  for (int s = 0; s < c->length && !partition->has_failed; s++) {
    if (c->stages[s].function != TW_CL_LOOK_UP) continue;
    partition->has_failed = !tw_tabulate(c->calls[s], bytes, results, partition->lowering->error);
    int sign = tw_cl_sign(c->values[s + 1]);
    for (int i = 0; i < BYTES && !partition->has_failed; i++) {
      tables[s][i] = (int16_t)((results[i] ^ sign) - sign);
    }
    size = (size_t)(s + 1) * sizeof tables[0];
  }
  return size ? tw_cl_table(partition, tables, size) : NULL;
}

static bool append(tw_cl_partition *partition, tw_cl_launch *launch, const chain *c, int split,
                   tw_cl_format format) {
  const tw_tensor *result = c->values[c->length];
  const tw_shape *space = &result->shape;
  tw_cl_epilogue *e = &launch->parameters.epilogue;
  e->columns = (int)tw_shape_span(space, split, space->rank);
  e->stage_count = c->length, e->saved_at = c->saved_at;
  memcpy(e->stages, c->stages, sizeof e->stages);
  for (int i = 0; i < c->operand_count; i++) {
    launch->values[TW_CL_FIRST_OPERAND + i] =
        bind_operand(partition, space, split, c->operands[i],
                     tw_cl_input(partition, c->operands[i]), &e->operands[i]);
  }
  launch->values[TW_CL_TABLES] = make_tables(partition, c);
  launch->values[TW_CL_OUTPUT] = tw_cl_new_value(partition, format, tw_shape_count(space));
  return tw_cl_append(partition, launch) &&
         tw_cl_publish(partition, result, launch->values[TW_CL_OUTPUT]);
}

bool tw_cl_finish(tw_cl_partition *partition, tw_cl_launch *launch, size_t columns) {
  const tw_tensor *result = partition->current->outputs[0];
  chain c = {.saved_at = -1, .values = {result}};
  extend(partition, &c, false);
  int split = result->shape.rank;
  while (tw_shape_span(&result->shape, split, result->shape.rank) < columns) split--;
  return append(partition, launch, &c, split, tw_cl_format_of(partition, result));
}

/* Rows that are as long as the operands allow waste the fewest lanes. */
static int choose_split(const chain *c, const tw_shape *space) {
  int split = 0;
  for (tw_cl_operand unused; split < space->rank - 1; split++) {
    bool fits = describe_operand(space, split, &c->values[0]->shape, &unused);
    for (int i = 0; i < c->operand_count; i++) {
      fits &= describe_operand(space, split, &c->operands[i]->shape, &unused);
    }
    if (fits) break;
  }
  return split;
}

static bool lower(tw_cl_partition *partition, const tw_call *call) {
  const tw_tensor *input = call->inputs[0], *second = tw_optional_input(call, 1);
  const tw_tensor *result = call->outputs[0];
  const tw_shape *space = &result->shape;
  if (second && second->bytes > input->bytes) input = second;
  chain c = {.saved_at = -1, .values = {input}};
  add_stage(&c, call);
  extend(partition, &c, true);

  int split = choose_split(&c, space);
  size_t columns = tw_shape_span(space, split, space->rank);
  size_t rows = tw_shape_span(space, 0, split);
  /* A single row may end in the buffer's slack. */
  tw_cl_launch launch = {
      .variant = {.kernel = TW_CL_MAP, .is_aligned = columns % 4 == 0 || rows == 1},
      .parameters.items = (int)(rows * tw_cl_vec4s(columns)),
  };
  for (int i = 0; i < c.length; i++) {
    launch.variant.has_rare_functions |= c.stages[i].function >= TW_CL_FIRST_RARE;
  }
  /* The floats at either end of a quantized model never pass through f16. */
  bool converts = c.stages[0].function == TW_CL_RESCALE;
  bool keeps_floats = converts && !tw_cl_is_byte(result) && c.operand_count == 0;
  tw_cl_value *value = (converts ? tw_cl_unconverted_input : tw_cl_input)(partition, input);
  launch.values[TW_CL_INPUT] =
      bind_operand(partition, space, split, input, value, &launch.parameters.input);
  return append(partition, &launch, &c, split,
                keeps_floats ? TW_CL_FLOAT : tw_cl_format_of(partition, result));
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  tw_cl_stage stage;
  bool fits =
      tw_cl_describe_stage(node, tw_node_input(subgraph, node, 0), tw_node_input(subgraph, node, 1),
                           tw_node_output(subgraph, node, 0), &stage);
  return fits ? NULL : TW_CL_DECLINE_TYPES;
}

const tw_cl_op tw_cl_elementwise = {lower, .decline = decline};

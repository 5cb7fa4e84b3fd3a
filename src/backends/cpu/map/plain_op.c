#include "backends/cpu/map/plain_op.h"

#include "backends/cpu/map/elements.h"
#include "base/selection.h"
#include "ops/call.h"
#include "ops/support/accumulate.h"
#include "ops/support/activation.h"
#include "ops/support/fixed_point.h"
#include "ops/types.h"

/* Sets of elements. */
#define ONLY(element) (1 << TW_ELEMENT_##element)
#define SIGNED (ONLY(INT8) | ONLY(INT16) | ONLY(INT32) | ONLY(INT64))
#define INTEGERS (SIGNED | ONLY(UINT8) | ONLY(UINT16) | ONLY(UINT32))
#define COMPARABLE (INTEGERS | ONLY(BOOL) | ONLY(FLOAT32))

static const struct operation {
  int16_t code;
  uint16_t operation, elements;
  bool rescales; /* Quantized operands are not taken as they are stored. */
} operations[] = {
    {TW_EQUAL, TW_IS_EQUAL, COMPARABLE, true},
    {TW_NOT_EQUAL, TW_IS_EQUAL, COMPARABLE, true},
    {TW_LESS, TW_IS_LESS, COMPARABLE, true},
    {TW_LESS_EQUAL, TW_IS_LESS, COMPARABLE, true},
    {TW_GREATER, TW_IS_LESS, COMPARABLE, true},
    {TW_GREATER_EQUAL, TW_IS_LESS, COMPARABLE, true},
    {TW_ADD, TW_PLAIN_ADD, INTEGERS, true},
    {TW_SUB, TW_PLAIN_SUBTRACT, INTEGERS, true},
    {TW_MUL, TW_PLAIN_MULTIPLY, INTEGERS, true},
    {TW_DIV, TW_PLAIN_DIVIDE, SIGNED, true},
    {TW_SQUARED_DIFFERENCE, TW_PLAIN_SQUARED_DIFFERENCE, INTEGERS, true},
    {TW_ABS, TW_PLAIN_ABS, SIGNED, true},
    {TW_SIGN, TW_PLAIN_SIGN, SIGNED | ONLY(FLOAT32), true},
    {TW_NEG, TW_PLAIN_NEGATE, SIGNED, false},
    {TW_MAXIMUM, TW_PLAIN_MAXIMUM, INTEGERS, false},
    {TW_MINIMUM, TW_PLAIN_MINIMUM, INTEGERS, false},
    {TW_FLOOR_DIV, TW_PLAIN_FLOOR_DIVIDE, SIGNED | ONLY(FLOAT32), false},
    {TW_FLOOR_MOD, TW_PLAIN_FLOOR_MODULO, SIGNED | ONLY(FLOAT32), false},
    {TW_POW, TW_PLAIN_POWER, SIGNED | ONLY(FLOAT32), false},
    {TW_BITWISE_XOR, TW_PLAIN_XOR, INTEGERS, false},
    {TW_RIGHT_SHIFT, TW_PLAIN_RIGHT_SHIFT, INTEGERS, false},
    {TW_LOGICAL_AND, TW_PLAIN_AND, ONLY(BOOL), false},
    {TW_LOGICAL_OR, TW_PLAIN_OR, ONLY(BOOL), false},
    {TW_STABLEHLO_ADD, TW_PLAIN_ADD, INTEGERS, false},
    {TW_STABLEHLO_MULTIPLY, TW_PLAIN_MULTIPLY, INTEGERS, false},
    {TW_STABLEHLO_MAXIMUM, TW_PLAIN_MAXIMUM, INTEGERS, false},
    {TW_STABLEHLO_MINIMUM, TW_PLAIN_MINIMUM, INTEGERS, false},
    {TW_STABLEHLO_AND, TW_PLAIN_AND, INTEGERS | ONLY(BOOL), false},
    {TW_STABLEHLO_OR, TW_PLAIN_OR, INTEGERS | ONLY(BOOL), false},
    {TW_STABLEHLO_SHIFT_LEFT, TW_PLAIN_LEFT_SHIFT, SIGNED, false},
};

static const struct operation *operation_of(const tw_node *node) {
  for (size_t i = 0; i < TW_COUNT(operations); i++) {
    if (operations[i].code == node->code) return &operations[i];
  }
  return NULL;
}

bool tw_may_be_plain(const tw_node *node) { return operation_of(node); }

static bool is_narrow_and_quantized(const tw_tensor *tensor) {
  return (tw_is_byte(tensor) || tensor->type == TWITE_INT16) && tw_is_quantized(tensor);
}

static void describe_outcomes(int outcomes, tw_map_constants *c) {
  bool below = outcomes & TW_BELOW, same = outcomes & TW_SAME, above = outcomes & TW_ABOVE;
  if (below == above) {
    c->is_negated = below;
  } else if (same && c->element != TW_ELEMENT_FLOAT32) {
    c->is_negated = true, c->is_swapped ^= below;
  } else {
    c->operation = same ? TW_IS_AT_MOST : TW_IS_LESS, c->is_swapped ^= above;
  }
}

/* The reference kernel compares in 256ths, but for the order of 16-bit values, which is exact. One
 * scale and zero point leave values in their stored order, unless that rounds some together. */
static bool describe_scaled_comparison(const tw_tensor *a, tw_map_op *op) {
  const tw_tensor *b = op->b;
  bool is_exact = a->type == TWITE_INT16 && op->constants.operation == TW_IS_LESS;
  float coarsest = a->type == TWITE_INT16 ? 0x1p5f : 0x1p8f;
  if (!is_narrow_and_quantized(a) || !is_narrow_and_quantized(b)) return false;
  if (a->scale == b->scale && a->zero_point == b->zero_point &&
      (is_exact || (a->scale >= 0x1p-8f && a->scale <= coarsest))) {
    return true;
  }
  op->kind = TW_MAP_COMPARE_SCALED;
  op->constants.b_zero_point = b->zero_point;
  op->constants.a_multiplier = tw_multiplier_from(a->scale);
  op->constants.b_multiplier = tw_multiplier_from(b->scale);
  return !is_exact;
}

bool tw_describe_plain(const tw_node *node, const tw_tensor *a, const tw_tensor *output,
                       bool is_swapped, tw_map_op *op) {
  const struct operation *found = operation_of(node);
  tw_element element = tw_element_of(a->type);
  if (!TW_KEEPS(PLAIN_MAPS) || !found || !(found->elements >> element & 1) ||
      (op->b && op->b->type != a->type) || tw_node_activation(node)) {
    return false;
  }
  op->kind = TW_MAP_PLAIN;
  op->constants = (tw_map_constants){.a_zero_point = a->zero_point,
                                     .element = (uint8_t)element,
                                     .operation = (uint8_t)found->operation,
                                     .is_swapped = is_swapped};
  const tw_tensor *first = is_swapped ? op->b : a;
  bool is_scaled = found->rescales && tw_type_size(a->type) <= 2 && tw_is_quantized(first);
  if (found->elements != COMPARABLE) return output->type == a->type && !is_scaled;
  describe_outcomes(node->op->variant, &op->constants);
  return !is_scaled || describe_scaled_comparison(a, op);
}

bool tw_describe_requantization(const tw_tensor *input, const tw_tensor *output, tw_map_op *op) {
  bool is_wide = output->type == TWITE_INT32 && tw_is_quantized(output) && !output->zero_point;
  if (!TW_KEEPS(PLAIN_MAPS) || !is_narrow_and_quantized(input) ||
      !(is_wide || is_narrow_and_quantized(output)))
    return false;
  op->kind = TW_MAP_REQUANTIZE;
  op->constants =
      (tw_map_constants){.a_zero_point = input->zero_point,
                         .b_zero_point = output->zero_point,
                         .element = (uint8_t)tw_element_of(input->type),
                         .cast_to = (uint8_t)tw_element_of(output->type),
                         .multiplier = tw_multiplier_from((double)input->scale / output->scale)};
  return true;
}

/* ---- Operands that can be errors ---- */

static bool is_valid(const tw_map_constants *c, const tw_tensor *second) {
  tw_number values[TW_NUMBER_BATCH];
  int64_t faults = 0; /* in the sign bit */
  for (size_t at = 0, total = tw_tensor_count(second); at < total; at += TW_NUMBER_BATCH) {
    size_t count = TW_MIN(total - at, TW_NUMBER_BATCH);
    tw_numbers_read(second, at, count, values);
    if (c->operation == TW_PLAIN_POWER) {
      for (size_t i = 0; i < count; i++) faults |= values[i].integer;
    } else {
      for (size_t i = 0; i < count; i++) faults |= -(int64_t)(values[i].integer == 0);
    }
  }
  return faults >= 0;
}

bool tw_needs_check(const tw_map_op *op, const tw_tensor *second) {
  const tw_map_constants *c = &op->constants;
  bool may_fail = c->operation == TW_PLAIN_DIVIDE || c->operation == TW_PLAIN_FLOOR_DIVIDE ||
                  c->operation == TW_PLAIN_FLOOR_MODULO || c->operation == TW_PLAIN_POWER;
  return op->kind == TW_MAP_PLAIN && c->element != TW_ELEMENT_FLOAT32 && may_fail &&
         !(tw_tensor_is_known(second) && is_valid(c, second));
}

typedef struct checked {
  tw_call *call;
  tw_map_kernel *kernel;
  tw_map_constants constants;
  tw_map block;  /* less its addresses */
  tw_walk outer; /* over the inputs, with one block at each place */
} checked;

/* The operator's own kernel words the error. */
static bool run_checked(void *state, const tw_workspace *workspace) {
  const checked *s = state;
  tw_call *call = s->call;
  if (!is_valid(&s->constants, call->inputs[1])) {
    call->error = workspace->error;
    return tw_call_run(call, workspace->shared_scratch);
  }
  int a = s->constants.is_swapped;
  size_t size = tw_element_size(s->constants.element);
  tw_map map = s->block;
  map.output = call->outputs[0]->data;
  for (tw_cursor row = tw_walk_rows(&s->outer); row.left; tw_walk_next(&s->outer, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      map.a = (const char *)call->inputs[a]->data + (size_t)tw_at(&row, a, i) * size;
      map.b = (const char *)call->inputs[!a]->data + (size_t)tw_at(&row, !a, i) * size;
      s->kernel(&map, &s->constants);
      map.output = (char *)map.output + map.rows * map.output_stride;
    }
  }
  return true;
}

bool tw_lower_checked(tw_partition *partition, tw_call *call, const tw_map_op *op) {
  checked *s = TW_PLAN_NEW(partition, checked, 1);
  if (!s) return false;
  *s = (checked){call, tw_map_kernel_of(partition->kernels, op), .constants = op->constants};
  const tw_shape *shapes[] = {&call->inputs[0]->shape, &call->inputs[1]->shape};
  tw_walk *walk = &s->outer;
  tw_walk_broadcast(walk, &call->outputs[0]->shape, shapes, 2);
  tw_cursor row = tw_walk_rows(walk);
  /* The kernel's `a` must vary along a row. */
  int a = s->constants.is_swapped = row.steps[0] == 0;
  size_t size = tw_element_size(s->constants.element);
  s->block = (tw_map){1, row.length, .output_stride = row.length * size,
                      .b_is_scalar = row.steps[!a] == 0};
  if (walk->rank > 0 && --walk->rank > 0) {
    s->block.rows = walk->extents[--walk->rank];
    s->block.a_stride = (size_t)walk->strides[walk->rank][a] * size;
    s->block.b_stride = (size_t)walk->strides[walk->rank][!a] * size;
  }
  return tw_emit(partition->lowering, call->node, "map", run_checked, s);
}

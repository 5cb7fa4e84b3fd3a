#include "ops/support/combiner.h"

#include <math.h>

#include "ops/table.h"

tw_combiner tw_combiner_of_code(int32_t code) {
  switch (code) {
    case TW_ADD:
    case TW_STABLEHLO_ADD: return TW_COMBINE_ADD;
    case TW_MUL:
    case TW_STABLEHLO_MULTIPLY: return TW_COMBINE_MULTIPLY;
    case TW_MINIMUM:
    case TW_STABLEHLO_MINIMUM: return TW_COMBINE_MINIMUM;
    case TW_MAXIMUM:
    case TW_STABLEHLO_MAXIMUM: return TW_COMBINE_MAXIMUM;
    case TW_LOGICAL_AND:
    case TW_STABLEHLO_AND: return TW_COMBINE_ALL;
    case TW_LOGICAL_OR:
    case TW_STABLEHLO_OR: return TW_COMBINE_ANY;
    default: return TW_COMBINE_REPLACE;
  }
}

/* The passes would fold or prune a node that does not lead from an input to the result. */
static bool is_whole_body(const tw_subgraph *body, const tw_node *node) {
  const tw_tensor *operand = tw_node_input(body, node, 0);
  return body->node_count == 1 && operand && operand->origin == TW_INPUT &&
         node->outputs.count == 1 && body->outputs.count == 1 &&
         body->outputs.items[0] == node->outputs.items[0];
}

bool tw_check_body(tw_call *call, int32_t subgraph) {
  const tw_subgraph *body = &call->graph->subgraphs[subgraph];
  if (body->node_count == 0) return true;
  const tw_node *node = &body->nodes[0];
  TW_REQUIRE(call,
             is_whole_body(body, node) && tw_combiner_of_code(node->code) != TW_COMBINE_REPLACE &&
                 !(node->options && tw_node_integer(node, "fused_activation_function")),
             "its body, subgraph %d, must be a single ADD, MUL, MINIMUM, MAXIMUM, AND or OR",
             (int)subgraph);
  TW_REQUIRE(call, node->code != TW_STABLEHLO_OR || call->outputs[0]->type == TWITE_BOOL,
             "its body, subgraph %d, may be an OR only for bool", (int)subgraph);
  return true;
}

tw_combiner tw_combiner_of_body(const tw_call *call, int32_t subgraph) {
  const tw_subgraph *body = &call->graph->subgraphs[subgraph];
  return body->node_count ? tw_combiner_of_code(body->nodes[0].code) : TW_COMBINE_REPLACE;
}

#define AS_IS(x) (x)
#define AS_TRUTH(x) ((x) != 0)

/* Values are compared as `value_type`, and added and multiplied as `sum_type`. */
#define DEFINE_ROW(name, stored_type, value_type, sum_type, load, store) \
  static void name(const tw_cursor *cursor, tw_combiner combiner, void *to, const void *from) { \
    tw_cursor row = *cursor; \
    for (size_t i = 0; i < row.length; i++) { \
      value_type a = load(((const stored_type *)to)[tw_at(&row, 0, i)]); \
      value_type b = load(((const stored_type *)from)[tw_at(&row, 1, i)]); \
      switch (combiner) { \
        case TW_COMBINE_ADD: a = (value_type)((sum_type)a + (sum_type)b); break; \
        case TW_COMBINE_MULTIPLY: a = (value_type)((sum_type)a * (sum_type)b); break; \
        case TW_COMBINE_MINIMUM: a = isnan((double)a) || a <= b ? a : b; break; \
        case TW_COMBINE_MAXIMUM: a = isnan((double)a) || a >= b ? a : b; break; \
        case TW_COMBINE_ALL: a = a != 0 && b != 0; break; \
        default: a = a != 0 || b != 0; \
      } \
      ((stored_type *)to)[tw_at(&row, 0, i)] = store(a); \
    } \
  }
#define DEFINE_INTEGER_ROW(name, type) DEFINE_ROW(name, type, type, uint64_t, AS_IS, AS_IS)

DEFINE_ROW(combine_float16, uint16_t, float, float, tw_float_from_half, tw_half_from_float)
DEFINE_ROW(combine_float32, float, float, float, AS_IS, AS_IS)
DEFINE_ROW(combine_float64, double, double, double, AS_IS, AS_IS)
DEFINE_ROW(combine_bool, uint8_t, int, int, AS_TRUTH, AS_TRUTH)
DEFINE_INTEGER_ROW(combine_int8, int8_t)
DEFINE_INTEGER_ROW(combine_int16, int16_t)
DEFINE_INTEGER_ROW(combine_int32, int32_t)
DEFINE_INTEGER_ROW(combine_int64, int64_t)
DEFINE_INTEGER_ROW(combine_uint8, uint8_t)
DEFINE_INTEGER_ROW(combine_uint16, uint16_t)
DEFINE_INTEGER_ROW(combine_uint32, uint32_t)
DEFINE_INTEGER_ROW(combine_uint64, uint64_t)

typedef void row_function(const tw_cursor *row, tw_combiner combiner, void *to, const void *from);

static row_function *const row_functions[TW_TYPE_COUNT] = {
    [TWITE_FLOAT16] = combine_float16, [TWITE_FLOAT32] = combine_float32,
    [TWITE_FLOAT64] = combine_float64, [TWITE_BOOL] = combine_bool,
    [TWITE_INT8] = combine_int8,       [TWITE_INT16] = combine_int16,
    [TWITE_INT32] = combine_int32,     [TWITE_INT64] = combine_int64,
    [TWITE_UINT8] = combine_uint8,     [TWITE_UINT16] = combine_uint16,
    [TWITE_UINT32] = combine_uint32,   [TWITE_UINT64] = combine_uint64,
};

void tw_walk_combine(const tw_walk *walk, tw_combiner combiner, twite_type type, void *to,
                     const void *from, tw_interrupt *interrupt) {
  if (combiner == TW_COMBINE_REPLACE) {
    tw_walk_copy(walk, tw_type_size(type), to, from);
    return;
  }
  for (tw_cursor row = tw_walk_rows(walk); row.left; tw_walk_next(walk, &row)) {
    if (!tw_may_spend(interrupt, row.length)) return;
    row_functions[type](&row, combiner, to, from);
  }
}

bool tw_sum_would_drift(tw_combiner combiner, twite_type type, size_t terms) {
  return combiner == TW_COMBINE_ADD && (type == TWITE_FLOAT32 || type == TWITE_FLOAT16) &&
         terms > (type == TWITE_FLOAT32 ? 1024 : 64);
}

void tw_walk_add_to_doubles(const tw_walk *walk, twite_type type, tw_number *to, const void *from,
                            tw_interrupt *interrupt) {
  for (tw_cursor row = tw_walk_rows(walk); row.left; tw_walk_next(walk, &row)) {
    if (!tw_may_spend(interrupt, row.length)) return;
    for (size_t i = 0; i < row.length; i++) {
      ptrdiff_t at = tw_at(&row, 1, i);
      to[tw_at(&row, 0, i)].real += type == TWITE_FLOAT32
                                        ? ((const float *)from)[at]
                                        : tw_float_from_half(((const uint16_t *)from)[at]);
    }
  }
}

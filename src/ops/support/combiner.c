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

/* A run can stop after each longer row, or after this many of the others. */
#define LONG_ROW 1024

#define AS_IS(x) (x)
#define AS_TRUTH(x) ((x) != 0)

/* Values are compared as `value_type`, and added and multiplied as `sum_type`. */
#define DEFINE_LOOPS(name, stored_type, value_type, sum_type, load, store) \
  static void name(const tw_plane *plane, tw_combiner combiner, void *to, const void *from) { \
    const tw_plane p = *plane; \
    for (ptrdiff_t y = 0; y < p.rows; y++) { \
      for (ptrdiff_t i = 0; i < p.length; i++) { \
        ptrdiff_t at = y * p.row_steps[0] + i * p.steps[0]; \
        value_type a = load(((const stored_type *)to)[at]); \
        value_type b = load(((const stored_type *)from)[y * p.row_steps[1] + i * p.steps[1]]); \
        switch (combiner) { \
          case TW_COMBINE_ADD: a = (value_type)((sum_type)a + (sum_type)b); break; \
          case TW_COMBINE_MULTIPLY: a = (value_type)((sum_type)a * (sum_type)b); break; \
          case TW_COMBINE_MINIMUM: a = isnan((double)a) || a <= b ? a : b; break; \
          case TW_COMBINE_MAXIMUM: a = isnan((double)a) || a >= b ? a : b; break; \
          case TW_COMBINE_ALL: a = a != 0 && b != 0; break; \
          default: a = a != 0 || b != 0; \
        } \
        ((stored_type *)to)[at] = store(a); \
      } \
    } \
  }
#define DEFINE_INTEGER_LOOPS(name, type) DEFINE_LOOPS(name, type, type, uint64_t, AS_IS, AS_IS)

DEFINE_LOOPS(combine_float16, uint16_t, float, float, tw_float_from_half, tw_half_from_float)
DEFINE_LOOPS(combine_float32, float, float, float, AS_IS, AS_IS)
DEFINE_LOOPS(combine_float64, double, double, double, AS_IS, AS_IS)
DEFINE_LOOPS(combine_bool, uint8_t, int, int, AS_TRUTH, AS_TRUTH)
DEFINE_INTEGER_LOOPS(combine_int8, int8_t)
DEFINE_INTEGER_LOOPS(combine_int16, int16_t)
DEFINE_INTEGER_LOOPS(combine_int32, int32_t)
DEFINE_INTEGER_LOOPS(combine_int64, int64_t)
DEFINE_INTEGER_LOOPS(combine_uint8, uint8_t)
DEFINE_INTEGER_LOOPS(combine_uint16, uint16_t)
DEFINE_INTEGER_LOOPS(combine_uint32, uint32_t)
DEFINE_INTEGER_LOOPS(combine_uint64, uint64_t)

typedef void plane_function(const tw_plane *plane, tw_combiner combiner, void *to,
                            const void *from);

static plane_function *const plane_functions[TW_TYPE_COUNT] = {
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
  ptrdiff_t size = (ptrdiff_t)tw_type_size(type);
  tw_cursor row = tw_walk_rows(walk);
  tw_plane plane = tw_plane_of(walk, &row), part = plane;
  for (; row.left; tw_walk_next_plane(walk, &plane, &row)) {
    for (ptrdiff_t y = 0; y < plane.rows; y += part.rows) {
      part.rows = plane.length > LONG_ROW ? 1 : TW_MIN(plane.rows - y, LONG_ROW);
      if (!tw_may_spend(interrupt, (size_t)(part.rows * part.length))) return;
      plane_functions[type](&part, combiner,
                            (char *)to + (row.starts[0] + y * part.row_steps[0]) * size,
                            (const char *)from + (row.starts[1] + y * part.row_steps[1]) * size);
    }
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

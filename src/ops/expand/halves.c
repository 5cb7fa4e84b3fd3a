#include "ops/expand/halves.h"

#include "ops/expand/idioms.h"
#include "ops/nn/convolution.h"
#include "ops/support/elementwise.h"

/* The filter is the same input in every operator that has one. */
#define FILTER 1

bool tw_is_layer(int32_t code) {
  /* clang-format off */
  switch (code) {
    case TW_AVERAGE_POOL_2D: case TW_BATCH_MATMUL: case TW_CONV_2D: case TW_CONV_3D:
    case TW_DEPTHWISE_CONV_2D: case TW_FULLY_CONNECTED: case TW_L2_NORMALIZATION:
    case TW_LOG_SOFTMAX: case TW_MAX_POOL_2D: case TW_MEAN: case TW_REDUCE_MAX: case TW_REDUCE_MIN:
    case TW_RESIZE_BILINEAR: case TW_SOFTMAX: case TW_SUM: case TW_TRANSPOSE_CONV:
      return true;
    default: return false;
  }
  /* clang-format on */
}

static bool only_moves_or_converts(int32_t code) {
  return code == TW_QUANTIZE || code == TW_DEQUANTIZE || code == TW_SELECT || code == TW_SELECT_V2;
}

static bool is_half(const tw_expansion *x, tw_ref ref) {
  return tw_type_at(x, ref) == TWITE_FLOAT16;
}

/* Between float16 and a type that only float32 has a fast cast with. */
static bool casts_past_floats(const tw_expansion *x, const tw_node *node) {
  tw_ref from = node->inputs.items[0], to = node->outputs.items[0];
  twite_type other = tw_type_at(x, is_half(x, from) ? to : from);
  return is_half(x, from) != is_half(x, to) && other != TWITE_FLOAT32 && tw_type_size(other) > 0;
}

/* A comparison has only float16 inputs, and a layer of float32 may have a float16 filter. */
static bool computes_on_halves(tw_expansion *x, const tw_node *node) {
  if (node->inputs.count == 0 || node->outputs.count != 1) return false;
  if (tw_is_layer(node->code)) return is_half(x, node->outputs.items[0]);
  if (node->code == TW_CAST) return casts_past_floats(x, node);
  return tw_is_elementwise(node->code) && !only_moves_or_converts(node->code) &&
         is_half(x, node->inputs.items[0]);
}

static bool lacks_kernel(tw_expansion *x, const tw_node *node) {
  return computes_on_halves(x, node) && !tw_has_kernel(x, node);
}

/* A constant filter stays as it is, since the packers read float16. */
static void widen(tw_expansion *x) {
  tw_node node = *x->node;
  node.inputs.items = tw_expansion_allocate(x, (size_t)node.inputs.count, sizeof(tw_ref));
  node.outputs.items = tw_expansion_allocate(x, 1, sizeof(tw_ref));
  for (int32_t i = 0; !x->failed && i < node.inputs.count; i++) {
    bool is_filter = i == FILTER && tw_node_has_filter(&node) &&
                     tw_tensor_at(x, x->in[i])->origin == TW_CONSTANT;
    bool stays = is_filter || !is_half(x, x->in[i]);
    node.inputs.items[i] = stays ? x->in[i] : tw_cast(x, x->in[i], TWITE_FLOAT32);
  }
  tw_ref result = x->node->outputs.items[0];
  tw_ref wide = is_half(x, result) ? tw_new_result(x, TWITE_FLOAT32) : result;
  if (x->failed) return;
  node.outputs.items[0] = wide;
  tw_add_node(x, &node);
  if (wide != result) tw_add_builtin(x, TW_CAST, TW_REFS(wide), TW_REFS(result));
}

bool tw_widen_halves(tw_graph *graph, tw_subgraph *subgraph, bool is_eager, twite_error *error) {
  tw_expander expander = {is_eager ? computes_on_halves : lacks_kernel, .expand = widen};
  return tw_apply_expander(graph, subgraph, &expander, error);
}

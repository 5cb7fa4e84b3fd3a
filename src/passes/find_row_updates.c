/* TensorFlow's converter writes "set row i of a list" as
 *
 *   concatenate(x[:i], expand_dims(row, 0), x[i + 1:])
 *
 * The slices change shape with i, so a loop would be planned again in each turn, and would copy its
 * whole result. As one update, it is planned once and writes only the row. */
#include "ops/shape/update.h"
#include "ops/table.h"
#include "passes/passes.h"

typedef struct finder {
  const tw_subgraph *subgraph;
  const tw_node **writers; /* by tensor index */
} finder;

static const tw_tensor *input_of(const finder *f, const tw_node *node, int i) {
  return tw_node_input(f->subgraph, node, i);
}

/* The writer of a tensor, if it is that operator and has no activation. Otherwise NULL. */
static const tw_node *writer_of(const finder *f, const tw_tensor *tensor, int32_t code) {
  const tw_node *node = tensor ? f->writers[tensor->index] : NULL;
  bool fits = node && node->code == code && !tw_node_integer(node, "fused_activation_function");
  return fits ? node : NULL;
}

static bool is_index_type(const tw_tensor *tensor) {
  return tensor->type == TWITE_INT32 || tensor->type == TWITE_INT64;
}

/* The number of elements, if they are constant integers that all equal `value`. Otherwise 0. */
static size_t count_of(const tw_tensor *tensor, int64_t value) {
  if (!tensor || tensor->origin != TW_CONSTANT || !is_index_type(tensor)) return 0;
  size_t count = tw_tensor_count(tensor);
  for (size_t i = 0; i < count; i++) {
    if (i == TWITE_MAX_RANK || tw_tensor_integer(tensor, i) != value) return 0;
  }
  return count;
}

static const tw_tensor *without_reshapes(const finder *f, const tw_tensor *tensor) {
  for (int hops = 0; hops < 4; hops++) {
    const tw_node *node = writer_of(f, tensor, TW_RESHAPE);
    if (!node) node = writer_of(f, tensor, TW_EXPAND_DIMS);
    if (node) tensor = input_of(f, node, 0);
  }
  return tensor;
}

/* For a vector that is an index and then `count` times the value `rest`, gives that index. */
static const tw_tensor *leading_index(const finder *f, const tw_tensor *vector, int64_t rest,
                                      size_t count) {
  if (count == 0) return without_reshapes(f, vector);
  const tw_node *join = writer_of(f, vector, TW_CONCATENATION);
  if (!join) join = writer_of(f, vector, TW_PACK);
  if (!join || tw_node_integer(join, "axis") != 0) return NULL;
  size_t found = 0;
  for (int i = 1; i < join->inputs.count; i++) {
    size_t more = count_of(input_of(f, join, i), rest);
    if (more == 0) return NULL;
    found += more;
  }
  return found == count ? without_reshapes(f, input_of(f, join, 0)) : NULL;
}

static bool is_successor(const finder *f, const tw_tensor *next, const tw_tensor *index) {
  const tw_node *sum = index ? writer_of(f, next, TW_ADD) : NULL;
  for (int i = 0; sum && i < 2; i++) {
    if (without_reshapes(f, input_of(f, sum, i)) == index && count_of(input_of(f, sum, !i), 1) == 1)
      return true;
  }
  return false;
}

static bool has_one_row(const finder *f, const tw_tensor *tensor) {
  const tw_node *node = writer_of(f, tensor, TW_EXPAND_DIMS);
  if (node) return count_of(input_of(f, node, 1), 0) == 1;
  node = writer_of(f, tensor, TW_RESHAPE);
  const tw_tensor *shape = node ? input_of(f, node, 1) : NULL;
  return shape && shape->origin == TW_CONSTANT && shape->type == TWITE_INT32 &&
         shape->shape.rank == 1 && shape->bytes > 0 && tw_tensor_integer(shape, 0) == 1;
}

static bool is_stored_like(const tw_tensor *a, const tw_tensor *b) {
  return a->scale == b->scale && a->zero_point == b->zero_point && a->quantization.count <= 1;
}

static void replace(const finder *f, tw_node *join) {
  const tw_node *head = writer_of(f, input_of(f, join, 0), TW_SLICE);
  const tw_node *tail = writer_of(f, input_of(f, join, 2), TW_SLICE);
  if (!head || !tail || input_of(f, head, 0) != input_of(f, tail, 0)) return;
  const tw_tensor *whole = input_of(f, head, 0), *sizes = input_of(f, head, 2);
  size_t rank = count_of(input_of(f, head, 1), 0);
  /* A variable could change between the slices and the concatenation. */
  if (rank == 0 || count_of(input_of(f, tail, 2), -1) != rank || whole->origin == TW_VARIABLE ||
      tw_type_size(whole->type) == 0 || !has_one_row(f, input_of(f, join, 1)) ||
      !is_successor(f, leading_index(f, input_of(f, tail, 1), 0, rank - 1),
                    leading_index(f, sizes, -1, rank - 1))) {
    return;
  }
  for (int i = 0; i <= 3; i++) {
    const tw_tensor *part = i < 3 ? input_of(f, join, i) : tw_node_output(f->subgraph, join, 0);
    if (!is_stored_like(part, whole)) return;
  }
  /* The sizes of the first slice serve as the starts, since the others are moved up to 0. */
  join->code = TW_DYNAMIC_UPDATE_SLICE, join->op = &tw_op_row_update, join->options = NULL;
  join->inputs.items[0] = whole->index, join->inputs.items[2] = sizes->index;
}

bool tw_find_row_updates(tw_graph *graph, tw_subgraph *subgraph, twite_error *error) {
  tw_region region = {.budget = graph->region.budget};
  finder f = {subgraph, TW_NEW(&region, const tw_node *, (size_t)subgraph->tensor_count)};
  if (!f.writers) return tw_fail_memory(error);
  bool has_changed = false;
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    if (node->obstacle || node->outputs.count != 1) continue;
    f.writers[node->outputs.items[0]] = node;
    if (node->inputs.count == 3 &&
        writer_of(&f, tw_node_output(subgraph, node, 0), TW_CONCATENATION) &&
        tw_node_integer(node, "axis") == 0) {
      replace(&f, node);
      has_changed |= node->code != TW_CONCATENATION;
    }
  }
  tw_region_free(&region);
  return !has_changed || tw_prune_dead_nodes(graph, subgraph, error);
}

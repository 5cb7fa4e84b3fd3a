#include "ops/expand/idioms.h"

#include "ops/support/accumulate.h"
#include "ops/support/window.h"

void tw_expand_to_twin(tw_expansion *x) {
  tw_add_builtin(x, (tw_opcode)x->variant, x->node->inputs, x->node->outputs);
}

tw_ref tw_scalar(tw_expansion *x, twite_type type, double value) {
  tw_ref ref = tw_new_constant(x, type, &(tw_shape){0});
  if (x->failed || value == 0) return ref;
  tw_tensor *scalar = &x->subgraph.tensors[ref];
  tw_number number = {value};
  if (!tw_holds_reals(scalar)) number.integer = (int64_t)TW_CLAMP(value, INT32_MIN, INT32_MAX);
  bool fits = tw_holds_reals(scalar) ? type != TWITE_COMPLEX128 : (double)number.integer == value;
  if (!fits || type == TWITE_STRING || type == TWITE_VARIANT || type == TWITE_RESOURCE) {
    tw_refuse(x, "it does not take %s", twite_type_name(type));
    return TW_NO_REF;
  }
  tw_numbers_write(scalar, 0, 1, &number);
  return ref;
}

tw_ref tw_scalar_like(tw_expansion *x, tw_ref like, double value) {
  return tw_scalar(x, tw_type_at(x, like), value);
}

static tw_ref integers_shaped(tw_expansion *x, tw_integers values, const tw_shape *shape) {
  tw_ref ref = tw_new_constant(x, TWITE_INT64, shape);
  const tw_tensor *constant = tw_tensor_at(x, ref);
  if (constant->bytes) memcpy(constant->data, values.items, constant->bytes);
  return ref;
}

tw_ref tw_vector(tw_expansion *x, tw_integers values) {
  return integers_shaped(x, values, &(tw_shape){1, {(int32_t)values.count}});
}

tw_ref tw_unary(tw_expansion *x, tw_opcode code, tw_ref a) {
  return tw_compute(x, code, tw_type_at(x, a), TW_REFS(a));
}

tw_ref tw_binary(tw_expansion *x, tw_opcode code, tw_ref a, tw_ref b) {
  bool compares = code == TW_EQUAL || code == TW_NOT_EQUAL || code == TW_LESS ||
                  code == TW_LESS_EQUAL || code == TW_GREATER || code == TW_GREATER_EQUAL;
  return tw_compute(x, code, compares ? TWITE_BOOL : tw_type_at(x, a), TW_REFS(a, b));
}

tw_ref tw_with_scalar(tw_expansion *x, tw_opcode code, tw_ref a, double b) {
  return tw_binary(x, code, a, tw_scalar_like(x, a, b));
}

tw_ref tw_select(tw_expansion *x, tw_ref condition, tw_ref a, tw_ref b) {
  return tw_compute(x, TW_SELECT_V2, tw_type_at(x, a), TW_REFS(condition, a, b));
}

tw_ref tw_cast(tw_expansion *x, tw_ref a, twite_type type) {
  return tw_type_at(x, a) == type ? a : tw_compute(x, TW_CAST, type, TW_REFS(a));
}

tw_ref tw_shape_of(tw_expansion *x, tw_ref a) {
  return tw_compute(x, TW_SHAPE, TWITE_INT32, TW_REFS(a));
}

tw_ref tw_reshape_like(tw_expansion *x, tw_ref a, tw_ref like) {
  return tw_binary(x, TW_RESHAPE, a, tw_shape_of(x, like));
}

tw_ref tw_copy_of(tw_expansion *x, tw_ref a) { return tw_reshape_like(x, a, a); }

tw_ref tw_count_to(tw_expansion *x, tw_ref count) {
  tw_ref zero = tw_scalar(x, TWITE_INT32, 0), one = tw_scalar(x, TWITE_INT32, 1);
  return tw_compute(x, TW_RANGE, TWITE_INT32, TW_REFS(zero, count, one));
}

tw_ref tw_reduce_along(tw_expansion *x, tw_opcode code, tw_ref a, int axis, bool keeps) {
  tw_ref result = tw_binary(x, code, a, tw_scalar(x, TWITE_INT32, axis));
  tw_set_option(x, "keep_dims", keeps);
  return result;
}

static bool has_room(tw_expansion *x, int count) {
  if (count == TWITE_MAX_RANK) tw_refuse(x, "it needs a rank above the limit of %d", count);
  return count < TWITE_MAX_RANK;
}

void tw_add_dim(tw_expansion *x, tw_dims *dims, int64_t dim) {
  if (has_room(x, dims->count)) dims->items[dims->count++] = dim;
}

void tw_add_dims(tw_expansion *x, tw_dims *dims, tw_integers more) {
  for (size_t i = 0; i < more.count && !x->failed; i++) tw_add_dim(x, dims, more.items[i]);
}

int tw_find_dim(const tw_dims *dims, int64_t dim) {
  int at = dims->count - 1;
  while (at >= 0 && dims->items[at] != dim) at--;
  return at;
}

static bool is_ascending(const tw_dims *order) {
  for (int d = 0; d < order->count; d++) {
    if (order->items[d] != d) return false;
  }
  return true;
}

static void require_permutation(tw_expansion *x, const tw_dims *order) {
  for (int d = 0; d < order->count; d++) {
    if (tw_find_dim(order, d) < 0) tw_refuse(x, "its options do not name each dimension once");
  }
}

tw_ref tw_permute(tw_expansion *x, tw_ref a, const tw_dims *order) {
  require_permutation(x, order);
  if (is_ascending(order)) return a;
  return tw_binary(x, TW_TRANSPOSE, a, tw_vector(x, tw_dims_list(order)));
}

tw_ref tw_unpermute(tw_expansion *x, tw_ref a, const tw_dims *order) {
  tw_dims inverse = *order;
  for (int d = 0; d < order->count; d++) inverse.items[d] = tw_find_dim(order, d);
  return tw_permute(x, a, &inverse);
}

/* The operator behind a recipe has the tensor of extent i as its input i. Its variant is the rank
 * of its result. */
static bool prepare_extents(tw_call *call) {
  const tw_recipe *recipe = call->options;
  return (!recipe->rank || tw_require_rank(call, call->inputs[0], recipe->rank, recipe->rank)) &&
         tw_set_output(call, 0, &(tw_shape){call->variant, {call->variant ? recipe->count : 0}});
}

static int slice_bound(int bound, int rank) {
  return bound < 0 ? TW_MAX(bound + rank, 0) : TW_MIN(bound, rank);
}

static bool run_extents(tw_call *call) {
  const tw_recipe *recipe = call->options;
  int32_t *results = call->outputs[0]->data;
  for (int i = 0; i < recipe->count; i++) {
    const tw_extent *extent = &recipe->extents[i];
    results[i] = extent->from;
    if (!call->inputs[i]) continue;
    const tw_shape *shape = &call->inputs[i]->shape;
    size_t product = tw_shape_span(shape, slice_bound(extent->from, shape->rank),
                                   slice_bound(extent->to, shape->rank));
    TW_REQUIRE(call, product <= INT32_MAX, TW_TENSOR " is too large", TW_OF(call->inputs[i]));
    results[i] = (int32_t)product;
  }
  return true;
}

static tw_ref emit_extents(tw_expansion *x, const tw_recipe *recipe, int rank) {
  static const tw_op by_rank[] = {
      {.flags = TW_OP_READS_SHAPES, .prepare = prepare_extents, .run = run_extents},
      {.flags = TW_OP_READS_SHAPES, .variant = 1, .prepare = prepare_extents, .run = run_extents},
  };
  tw_ref inputs[TWITE_MAX_RANK], result = tw_new_result(x, TWITE_INT32);
  for (int i = 0; i < recipe->count; i++) inputs[i] = recipe->extents[i].of;
  tw_recipe *kept = tw_expansion_allocate(x, 1, sizeof *kept);
  if (kept) *kept = *recipe;
  tw_add_kernel(x, &by_rank[rank], kept, (tw_indices){inputs, recipe->count}, TW_REFS(result));
  return result;
}

void tw_add_extent(tw_expansion *x, tw_recipe *recipe, tw_extent extent) {
  if (has_room(x, recipe->count)) recipe->extents[recipe->count++] = extent;
}

tw_ref tw_shape_from(tw_expansion *x, const tw_recipe *recipe) {
  return emit_extents(x, recipe, 1);
}

tw_ref tw_measure(tw_expansion *x, tw_extent extent) {
  return emit_extents(x, TW_RECIPE(extent), 0);
}

tw_ref tw_regroup(tw_expansion *x, tw_ref a, const tw_recipe *recipe) {
  return tw_binary(x, TW_RESHAPE, a, tw_shape_from(x, recipe));
}

/* A factor as a stack of matrices. */
typedef struct matrices {
  tw_ref stack;
  tw_dims free;
  bool has_inner_first;
} matrices;

static tw_dims joined(tw_expansion *x, tw_dims first, const tw_dims *second, const tw_dims *third) {
  tw_add_dims(x, &first, tw_dims_list(second));
  tw_add_dims(x, &first, tw_dims_list(third));
  return first;
}

/* BATCH_MATMUL takes either order of a matrix's dimensions, which often saves the transpose. */
static matrices as_matrices(tw_expansion *x, const tw_factor *factor) {
  matrices m = {0};
  for (int d = 0; d < factor->rank; d++) {
    bool is_free = tw_find_dim(&factor->batch, d) < 0 && tw_find_dim(&factor->inner, d) < 0;
    if (is_free) tw_add_dim(x, &m.free, d);
  }
  tw_dims order = joined(x, factor->batch, &factor->inner, &m.free);
  m.has_inner_first = is_ascending(&order);
  if (!m.has_inner_first) order = joined(x, factor->batch, &m.free, &factor->inner);
  if (order.count != factor->rank) tw_refuse(x, "its options do not name each dimension once");
  m.stack = tw_permute(x, factor->tensor, &order);
  /* The reshape also vets the rank, which a resize can change. It would copy a constant. */
  const tw_tensor *stored = tw_tensor_at(x, factor->tensor);
  if (m.free.count == 1 && factor->inner.count == 1 && stored->origin == TW_CONSTANT &&
      stored->shape.rank == factor->rank) {
    return m;
  }
  tw_recipe recipe = {.rank = factor->rank};
  int batches = factor->batch.count;
  int middle = batches + (m.has_inner_first ? factor->inner.count : m.free.count);
  for (int d = 0; d < batches; d++) tw_add_extent(x, &recipe, TW_DIM(m.stack, d));
  tw_add_extent(x, &recipe, (tw_extent){m.stack, batches, middle});
  tw_add_extent(x, &recipe, (tw_extent){m.stack, middle, TW_TO_END});
  m.stack = tw_regroup(x, m.stack, &recipe);
  return m;
}

tw_ref tw_contract(tw_expansion *x, const tw_factor *left, const tw_factor *right) {
  if (left->batch.count != right->batch.count || left->inner.count != right->inner.count) {
    tw_refuse(x, "its operands must have equally many batch and contracting dimensions");
  }
  matrices a = as_matrices(x, left), b = as_matrices(x, right);
  tw_ref product = tw_binary(x, TW_BATCH_MATMUL, a.stack, b.stack);
  tw_set_option(x, "adj_x", a.has_inner_first);
  tw_set_option(x, "adj_y", !b.has_inner_first);
  if (a.free.count == 1 && b.free.count == 1) return product;
  tw_recipe recipe = {0};
  for (int d = 0; d < left->batch.count; d++) tw_add_extent(x, &recipe, TW_DIM(product, d));
  for (int i = 0; i < a.free.count; i++) {
    tw_add_extent(x, &recipe, TW_DIM(left->tensor, (int32_t)a.free.items[i]));
  }
  for (int i = 0; i < b.free.count; i++) {
    tw_add_extent(x, &recipe, TW_DIM(right->tensor, (int32_t)b.free.items[i]));
  }
  return tw_regroup(x, product, &recipe);
}

static void set_for_each_axis(tw_expansion *x, const char *const names[3], int axes,
                              const int64_t *values) {
  for (int a = 0; a < axes; a++) tw_set_option(x, names[3 - axes + a], (double)values[a]);
}

void tw_set_strides(tw_expansion *x, const tw_sliding *sliding) {
  static const char *const names[] = {"stride_d", "stride_h", "stride_w"};
  tw_set_option(x, "padding", sliding->padding);
  set_for_each_axis(x, names, sliding->axes, sliding->strides);
}

tw_ref tw_convolve(tw_expansion *x, tw_ref input, tw_ref filter, const tw_sliding *sliding,
                   bool is_depthwise) {
  static const char *const names[] = {"dilation_d_factor", "dilation_h_factor",
                                      "dilation_w_factor"};
  tw_opcode code = sliding->axes == 3 ? TW_CONV_3D
                   : is_depthwise     ? TW_DEPTHWISE_CONV_2D
                                      : TW_CONV_2D;
  if (code == TW_CONV_2D) filter = tw_permute(x, filter, &(tw_dims){4, {3, 0, 1, 2}});
  if (code == TW_DEPTHWISE_CONV_2D) {
    filter = tw_regroup(x, filter,
                        TW_RECIPE(TW_FIXED(1), TW_DIM(filter, 0), TW_DIM(filter, 1),
                                  (tw_extent){filter, 2, TW_TO_END}));
  }
  tw_ref result = tw_binary(x, code, input, filter);
  tw_set_strides(x, sliding);
  set_for_each_axis(x, names, sliding->axes, sliding->dilations);
  return result;
}

tw_ref tw_pad_with(tw_expansion *x, tw_ref a, tw_integers pairs, double value) {
  bool pads = false;
  for (size_t i = 0; i < pairs.count; i++) pads |= pairs.items[i] != 0;
  if (!pads) return a;
  tw_ref amounts = integers_shaped(x, pairs, &(tw_shape){2, {(int32_t)(pairs.count / 2), 2}});
  if (value == 0) return tw_binary(x, TW_PAD, a, amounts);
  tw_ref fill = tw_scalar_like(x, a, value);
  return tw_compute(x, TW_PADV2, tw_type_at(x, a), TW_REFS(a, amounts, fill));
}

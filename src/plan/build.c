#include "plan/build.h"

#include <math.h>

#include "ops/support/elementwise.h"
#include "ops/support/rearrange.h"

typedef struct builder {
  tw_plan *plan;
  const tw_plan_source *source;
  tw_call *call;
  const struct tw_backend *backend;
  bool is_pinned;
} builder;

/* NULL for no tensor. The call's own tensors all have their values by now. */
static tw_value *value_of(const builder *b, const tw_tensor *tensor) {
  return tensor ? b->source->values[tensor->index] : NULL;
}

static bool has_dynamic_range(const tw_call *call) {
  return tw_node_has_filter(call->node) && call->outputs[0]->type == TWITE_FLOAT32 &&
         tw_type_bits(call->inputs[1]->type) <= 8;
}

static bool make_values(builder *b) {
  const tw_plan_source *source = b->source;
  const tw_call *call = b->call;
  int32_t depth = 0;
  bool is_coarse = has_dynamic_range(call);
  b->is_pinned = call->node->op->flags & (TW_OP_STATEFUL | TW_OP_DATA_SHAPED);
  for (int i = 0; i < call->input_count + call->output_count; i++) {
    bool is_input = i < call->input_count;
    tw_tensor *tensor = is_input ? call->inputs[i] : call->outputs[i - call->input_count];
    if (!tensor) continue;
    tw_value **value = &source->values[tensor->index];
    if (!*value) {
      if (!(*value = tw_new_value(b->plan, tensor))) return false;
      bool is_kept = tensor->origin == TW_INPUT ? source->lent[tensor->index] : tensor->readable;
      (*value)->escapes = is_kept || source->last_readers[tensor->index] >= source->end;
      if (is_input && source->owners[tensor->index])
        (*value)->owner = source->owners[tensor->index];
    }
    b->is_pinned |= tensor->origin == TW_VARIABLE;
    if (is_input) {
      depth = TW_MAX(depth, (*value)->depth);
      is_coarse |= (*value)->is_coarse;
    } else {
      (*value)->depth = depth + 1, (*value)->is_coarse = is_coarse;
      (*value)->is_local = !(call->node->op->flags & TW_OP_DATA_SHAPED);
    }
  }
  return true;
}

static void start(const builder *b, tw_draft *draft, tw_node_kind kind, int output) {
  tw_tensor *result = b->call->outputs[output];
  tw_operand written = {value_of(b, result), .view = tw_dense_view(&result->shape)};
  tw_draft_anew(draft, kind,
                &(tw_plan_node){.backend = b->backend, .call = b->call, .outputs = &written});
  draft->node.is_pinned = b->is_pinned;
}

static tw_plan_node *append(const builder *b, const tw_draft *draft) {
  tw_plan_node *node = tw_insert(b->plan, b->plan->last, draft);
  if (node) tw_credit_node(b->plan, node, b->call->node);
  return node;
}

static void add_call(const builder *b) {
  const tw_call *call = b->call;
  tw_plan_node *node = tw_new_node(b->plan, call->input_count, call->output_count);
  if (!node) return;
  node->kind = TW_NODE_CALL, node->call = b->call, node->is_pinned = b->is_pinned;
  for (int i = 0; i < call->input_count + call->output_count; i++) {
    int output = i - call->input_count;
    const tw_tensor *tensor = output < 0 ? call->inputs[i] : call->outputs[output];
    tw_operand *operand = output < 0 ? &node->inputs[i] : &node->outputs[output];
    operand->value = value_of(b, tensor);
    if (tensor) operand->view = tw_dense_view(&tensor->shape);
  }
  node->own_result = call->output_count ? call->outputs[0] : NULL;
  node->backend = b->backend;
  if (!b->plan->accepts(b->plan->context, node)) node->backend = b->source->fallback;
  tw_link_node(b->plan, b->plan->last, node);
  tw_credit_node(b->plan, node, call->node);
}

/* ---- Convolutions and matrix multiplications ---- */

static void draft_convolution(const builder *b, tw_draft *draft, const tw_convolution *shape) {
  start(b, draft, TW_NODE_CONVOLUTION, 0);
  draft->node.convolution = *shape;
  tw_draft_input(draft, value_of(b, shape->input), NULL);
  tw_draft_input(draft, value_of(b, shape->filter), NULL);
  tw_draft_input(draft, value_of(b, shape->bias), NULL);
}

static tw_view matrix_view(size_t rows, size_t row_stride, size_t columns, size_t column_stride) {
  tw_view view = {0};
  tw_view_append(&view, rows, (ptrdiff_t)row_stride);
  tw_view_append(&view, columns, (ptrdiff_t)column_stride);
  return view;
}

/* Older converters write attention as fully connected layers whose weights are computed. */
static void draft_computed_weights(const builder *b, tw_draft *draft) {
  const tw_convolution *shape = b->call->state;
  size_t rows = (size_t)shape->axes[TW_WIDTH].output;
  size_t depth = shape->input_channels, columns = shape->output_channels;
  tw_view left = matrix_view(rows, depth, depth, 1), right = matrix_view(depth, 1, columns, depth);
  start(b, draft, TW_NODE_MATMUL, 0);
  draft->node.activation = shape->activation;
  draft->output.view = matrix_view(rows, columns, columns, 1);
  tw_draft_input(draft, value_of(b, shape->input), &left);
  tw_draft_input(draft, value_of(b, shape->filter), &right);
  if (shape->bias) tw_draft_input(draft, value_of(b, shape->bias), NULL);
}

/* An operand of BATCH_MATMUL, with a matrix for each of the result's. */
static tw_view matrices_view(const tw_shape *operand, const tw_shape *result, bool is_adjoint) {
  tw_shape space = *result;
  int rows = space.rank - 2;
  memcpy(space.dims + rows, operand->dims + operand->rank - 2, 2 * sizeof *space.dims);
  tw_view view = tw_broadcast_view(operand, &space), stored = view;
  for (int i = 0; is_adjoint && i < 2; i++) {
    view.extents[rows + i] = stored.extents[rows + !i];
    view.strides[rows + i] = stored.strides[rows + !i];
  }
  return view;
}

bool tw_is_one_constant_matrix(const tw_node *matmul, const tw_tensor *right) {
  return right->origin == TW_CONSTANT && !right->blocks && !tw_node_integer(matmul, "adj_x") &&
         tw_shape_span(&right->shape, 0, right->shape.rank - 2) == 1;
}

static bool draft_batch_matmul(const builder *b, tw_draft *draft) {
  const tw_call *call = b->call;
  const tw_shape *result = &call->outputs[0]->shape;
  if (tw_is_one_constant_matrix(call->node, call->inputs[1])) {
    tw_convolution shape = *(const tw_convolution *)call->state;
    size_t rows = tw_shape_span(result, 0, result->rank - 1);
    shape.axes[TW_WIDTH].input = shape.axes[TW_WIDTH].output = (int32_t)rows;
    draft_convolution(b, draft, &shape);
    return rows <= INT32_MAX;
  }
  start(b, draft, TW_NODE_MATMUL, 0);
  for (int i = 0; i < 2; i++) {
    bool is_adjoint =
        i ? tw_node_integer(call->node, "adj_y") : tw_node_integer(call->node, "adj_x");
    tw_view view = matrices_view(&call->inputs[i]->shape, result, is_adjoint);
    tw_draft_input(draft, value_of(b, call->inputs[i]), &view);
  }
  return true;
}

/* ---- Maps, norms and copies ---- */

static void draft_map(const builder *b, tw_draft *draft) {
  const tw_call *call = b->call;
  const tw_shape *space = &call->outputs[0]->shape;
  start(b, draft, TW_NODE_MAP, 0);
  draft->terms[draft->node.term_count++] = (tw_term){.call = call};
  for (int i = 0; i < call->input_count; i++) {
    tw_shape shape = call->inputs[i]->shape;
    /* SELECT lines a vector of conditions up with the first dimension, not with the last. */
    while (call->node->code == TW_SELECT && shape.rank < space->rank) shape.dims[shape.rank++] = 1;
    tw_view view = tw_broadcast_view(&shape, space);
    draft->inputs[draft->node.input_count++] =
        (tw_operand){value_of(b, call->inputs[i]), .view = view};
    draft->terms[0].arguments[i] = (tw_argument){TW_FROM_INPUT, (uint8_t)i};
  }
}

/* The operator divides by a norm of at least 1e-6. */
static void draft_l2_norm(const builder *b, tw_draft *draft) {
  const tw_shape *shape = &b->call->inputs[0]->shape;
  size_t count = (size_t)shape->dims[shape->rank - 1];
  start(b, draft, TW_NODE_NORM, 0);
  draft->node.norm = (tw_norm){.outer = tw_shape_count(shape) / count,
                               .count = count,
                               .inner = 1,
                               .group = 1,
                               .variance_scale = (float)count,
                               .least_variance = 1e-12f,
                               .clamp = {-INFINITY, INFINITY}};
  for (int i = 0; i < 3; i++)
    tw_draft_input(draft, i ? NULL : value_of(b, b->call->inputs[0]), NULL);
}

/* Whether an operator that usually computes gives its first input back. */
static bool is_identity(const tw_call *call) {
  int32_t code = call->node->code;
  if (code == TW_CAST) return call->inputs[0]->type == call->outputs[0]->type;
  if (code == TW_ADD_N) return call->input_count == 1;
  return (code == TW_RESIZE_BILINEAR || code == TW_RESIZE_NEAREST_NEIGHBOR) &&
         tw_shape_equal(&call->inputs[0]->shape, &call->outputs[0]->shape);
}

static bool draft_copy(const builder *b, tw_draft *draft, const tw_copy *copy) {
  const tw_walk *walk = &copy->walk;
  if (walk->rank > TW_VIEW_RANK) return false;
  tw_view to = {.offset = walk->origins[0]}, from = {.offset = walk->origins[1]};
  for (int d = 0; d < walk->rank; d++) {
    tw_view_append(&to, walk->extents[d], walk->strides[d][0]);
    tw_view_append(&from, walk->extents[d], walk->strides[d][1]);
  }
  start(b, draft, TW_NODE_COPY, copy->output);
  draft->node.table = copy->table;
  draft->output.view = to;
  tw_draft_input(draft, value_of(b, b->call->inputs[copy->input]), &from);
  return true;
}

static tw_plan_node *add_fill(const builder *b, const tw_rearrangement *work) {
  const tw_call *call = b->call;
  tw_value *element = NULL;
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i] == work->fill) element = value_of(b, work->fill);
  }
  if (!element) element = tw_new_value(b->plan, (tw_tensor *)work->fill);
  tw_draft draft;
  tw_view everywhere = tw_broadcast_view(&(tw_shape){0}, &call->outputs[0]->shape);
  start(b, &draft, TW_NODE_COPY, 0);
  tw_draft_input(&draft, element, &everywhere);
  draft.node.is_fill = work->copy_count > 0;
  return append(b, &draft);
}

/* The copies into one output, and the fill under them, form a group. */
static bool add_rearrangement(const builder *b) {
  const tw_rearrangement *work = b->call->state;
  bool needs_fill = work->fill;
  tw_draft draft;
  if (tw_type_size(b->call->outputs[0]->type) == 0) return false;
  for (size_t i = 0; i < work->copy_count; i++) {
    if (!draft_copy(b, &draft, &work->copies[i]) || !tw_is_accepted(b->plan, &draft)) return false;
    needs_fill &= tw_view_count(&draft.output.view) < tw_tensor_count(b->call->outputs[0]);
  }
  tw_plan_node *latest = needs_fill ? add_fill(b, work) : NULL;
  for (size_t i = 0; i < work->copy_count; i++) {
    draft_copy(b, &draft, &work->copies[i]);
    tw_plan_node *leader = draft.output.value->writer;
    tw_plan_node *node = leader ? tw_insert(b->plan, leader, &draft) : append(b, &draft);
    if (node && leader)
      tw_join(b->plan, latest && latest->leader == leader ? latest : leader, node);
    latest = node;
  }
  return true;
}

/* False for an operator that is of no kind but a call. */
static bool draft_node(const builder *b, tw_draft *draft) {
  const tw_call *call = b->call;
  int32_t code = call->node->code;
  if (call->output_count != 1) return false;
  if (code == TW_BATCH_MATMUL) return draft_batch_matmul(b, draft);
  if (code == TW_FULLY_CONNECTED && call->inputs[1]->origin != TW_CONSTANT) {
    draft_computed_weights(b, draft);
  } else if (tw_node_has_filter(call->node)) {
    draft_convolution(b, draft, call->state);
  } else if (is_identity(call)) {
    start(b, draft, TW_NODE_COPY, 0);
    tw_draft_input(draft, value_of(b, call->inputs[0]), NULL);
  } else if (tw_is_elementwise(code) && call->input_count <= TW_TERM_ARGUMENTS) {
    draft_map(b, draft);
  } else if (code == TW_L2_NORMALIZATION) {
    draft_l2_norm(b, draft);
  } else if (code == TW_DYNAMIC_UPDATE_SLICE) {
    start(b, draft, TW_NODE_UPDATE, 0);
    for (int i = 0; i < 3; i++) tw_draft_input(draft, value_of(b, call->inputs[i]), NULL);
  } else {
    return false;
  }
  return true;
}

static bool add_typed(const builder *b) {
  if (tw_node_rearranges(b->call->node)) return add_rearrangement(b);
  tw_draft draft;
  return draft_node(b, &draft) && tw_is_accepted(b->plan, &draft) && append(b, &draft);
}

void tw_build_plan(tw_plan *plan, const tw_plan_source *source) {
  for (size_t i = 0; i < source->count; i++) {
    builder b = {plan, source, &source->calls[i], .backend = source->backends[i]};
    if (!make_values(&b)) return;
    if (b.backend && (b.backend == source->fallback || !add_typed(&b))) add_call(&b);
  }
}

/* The reductions and segment operators whose totals do not fit floats. They fill the same wide
 * totals as the operators' own kernels do, and leave the finishing to those. */
#include "backends/cpu/map/elements.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/reduce.h"
#include "ops/call.h"
#include "ops/math/reduce.h"

typedef struct totals {
  tw_call *call;
  tw_totals_kernel *kernel;
  tw_totalling matrix;
  /* A reduction has one matrix at each place of this walk. Operand 0 is the totals. */
  tw_walk outer;
} totals;

static bool run_reduction(void *state, const tw_workspace *workspace) {
  const totals *t = state;
  const tw_tensor *input = t->call->inputs[0];
  tw_number *all = (void *)workspace->shared_scratch;
  tw_totalling matrix = t->matrix;
  size_t size = tw_type_size(input->type);
  tw_totals_start(t->call->variant, input, all, tw_tensor_count(t->call->outputs[0]));
  for (tw_cursor row = tw_walk_rows(&t->outer); row.left; tw_walk_next(&t->outer, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      matrix.totals = all + tw_at(&row, 0, i);
      matrix.input = (const char *)input->data + (size_t)tw_at(&row, 1, i) * size;
      t->kernel(&matrix);
    }
  }
  tw_finish_reduction(t->call, all);
  return true;
}

/* The operator's own kernel words the error for an id that is too large. */
static bool run_segments(void *state, const tw_workspace *workspace) {
  const totals *t = state;
  tw_tensor *output = t->call->outputs[0];
  tw_totalling matrix = t->matrix;
  matrix.input = t->call->inputs[0]->data, matrix.ids = t->call->inputs[1]->data;
  matrix.totals = workspace->shared_scratch;
  for (size_t y = 0; y < matrix.rows; y++) {
    if (matrix.ids[y] < output->shape.dims[0]) continue;
    t->call->error = workspace->error;
    return tw_call_run(t->call, workspace->shared_scratch);
  }
  tw_totals_start(t->call->variant, output, matrix.totals, tw_tensor_count(output));
  t->kernel(&matrix);
  tw_numbers_write(output, 0, tw_tensor_count(output), matrix.totals);
  return true;
}

/* NULL, with the error set, if memory runs out. */
static totals *emit(tw_partition *partition, tw_call *call, tw_step_run *run) {
  static const tw_total_kind kinds[] = {[TW_REDUCE_SUM] = TW_TOTAL_SUM,
                                        [TW_REDUCE_MEAN] = TW_TOTAL_SUM,
                                        [TW_REDUCE_PRODUCT] = TW_TOTAL_PRODUCT,
                                        [TW_REDUCE_TO_MAX] = TW_TOTAL_MAXIMUM,
                                        [TW_REDUCE_TO_MIN] = TW_TOTAL_MINIMUM};
  totals *t = TW_PLAN_NEW(partition, totals, 1);
  tw_step *step = t ? tw_emit(partition->lowering, call->node, "totals", run, t) : NULL;
  if (!step) return NULL;
  step->shared_scratch_bytes = call->scratch_bytes;
  t->call = call, t->kernel = partition->kernels->add_to_totals;
  t->matrix =
      (tw_totalling){kinds[call->variant], tw_element_of(call->inputs[0]->type), 1, .count = 1};
  t->matrix.may_wrap = call->variant == TW_REDUCE_SUM;
  return t;
}

/* Kept and reduced dimensions alternate in the walk, so its last two are a matrix. */
bool tw_lower_totals(tw_partition *partition, tw_call *call) {
  totals *t = emit(partition, call, run_reduction);
  if (!t) return false;
  tw_walk *walk = &t->outer;
  *walk = ((const tw_reduction *)call->state)->walk;
  if (walk->rank > 0) {
    t->matrix.count = walk->extents[--walk->rank];
    t->matrix.is_along = walk->strides[walk->rank][0] == 0;
  }
  if (walk->rank > 0) t->matrix.rows = walk->extents[--walk->rank];
  return true;
}

static bool lower_segments(tw_partition *partition, tw_call *call) {
  totals *t = emit(partition, call, run_segments);
  if (!t) return false;
  t->matrix.rows = tw_tensor_count(call->inputs[1]);
  t->matrix.count = tw_tensor_count(call->inputs[0]) / t->matrix.rows;
  return true;
}

static const char *decline_segments(const tw_subgraph *subgraph, const tw_node *node) {
  twite_type type = tw_node_input(subgraph, node, 0)->type;
  bool fits = type == TWITE_FLOAT32 || type == TWITE_INT32 || type == TWITE_INT64;
  return fits && tw_node_input(subgraph, node, 1)->type == TWITE_INT32 ? NULL : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_segments = {decline_segments, .lower = lower_segments};

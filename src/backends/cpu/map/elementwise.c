/* An element-wise node that no earlier step has taken, with those that follow it. */
#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/operators.h"
#include "ops/support/walk.h"

/* Of the result, for all links to pass over while it is in L1. */
#define BLOCK_BYTES 8192

enum { RESULT, A, B };

typedef struct elementwise {
  tw_map_op op;
  tw_map_kernel *kernel;
  const tw_tensor *a;
  size_t repeats; /* if above 1, each task lays out `b` that many times in its scratch */
  size_t input_size;
  tw_walk walk; /* of rank 2 or more */
  tw_epilogue epilogue;
  size_t count, block, tasks;
} elementwise;

/* The first node, for elements [at, end) of the result: as many whole rows at a time as there are.
 */
static void apply_first(const elementwise *e, const char *b, size_t at, size_t end) {
  const tw_walk *walk = &e->walk;
  int outer = walk->rank - 2;
  size_t length = walk->extents[outer + 1], size = e->input_size;

  while (at < end) {
    tw_cursor row = tw_walk_some_rows(walk, at / length, 1);
    size_t skip = at % length, count = TW_MIN(length - skip, end - at);
    size_t rows_left = walk->extents[outer] - row.indices[outer];
    tw_map map = {
        .rows = count < length ? 1 : TW_MIN((end - at) / length, rows_left),
        .count = count,
        .output = (char *)e->epilogue.output->data + at * e->epilogue.element_size,
        .output_stride = length * e->epilogue.element_size,
        .a = (const char *)e->a->data + (size_t)tw_at(&row, A, skip) * size,
        .a_stride = (size_t)walk->strides[outer][A] * size,
        .b = b ? b + (size_t)tw_at(&row, B, skip) * size : NULL,
        .b_stride = (size_t)walk->strides[outer][B] * size,
        .b_is_scalar = row.steps[B] == 0,
    };
    e->kernel(&map, &e->op.constants);
    at += map.rows * count;
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const elementwise *e = job->state;
  const tw_epilogue *epilogue = &e->epilogue;
  size_t blocks = tw_divide_up(e->count, e->block), channels = epilogue->channels;
  size_t at = tw_share_start(blocks, e->tasks, task) * e->block;
  size_t end = TW_MIN(tw_share_start(blocks, e->tasks, task + 1) * e->block, e->count);
  char *b = e->op.b ? e->op.b->data : NULL;
  if (e->repeats > 1)
    tw_repeat_row(e->op.b, e->repeats, b = tw_thread_scratch(job->workspace, thread));
  if (epilogue->length == 0) {
    apply_first(e, b, at, end);
    return;
  }
  for (; at < end; at += e->block) {
    size_t count = TW_MIN(e->block, end - at);
    apply_first(e, b, at, at + count);
    char *block = (char *)epilogue->output->data + at * epilogue->element_size;
    tw_epilogue_apply(epilogue, block, at / channels, count / channels, 0, channels);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const elementwise *e = state;
  return tw_run_tasks(e, workspace, true, e->tasks, run_task);
}

/* Small tensors without broadcasting, where the walk would cost more than the work. */
static bool run_whole(void *state, const tw_workspace *workspace) {
  const elementwise *e = state;
  const tw_epilogue *epilogue = &e->epilogue;
  tw_map map = {.rows = 1, .count = e->count, .output = epilogue->output->data, .a = e->a->data};
  map.b = e->op.b ? e->op.b->data : NULL;
  map.b_is_scalar = e->walk.strides[1][B] == 0;
  e->kernel(&map, &e->op.constants);
  if (epilogue->length > 0) {
    tw_epilogue_apply(epilogue, map.output, 0, e->count / epilogue->channels, 0,
                      epilogue->channels);
  }
  (void)workspace;
  return true;
}

static void lay_out(elementwise *e, const tw_tensor *result) {
  tw_walk *walk = &e->walk;
  const tw_shape *shapes[] = {&result->shape, &e->a->shape, e->op.b ? &e->op.b->shape : NULL};
  tw_walk_broadcast(walk, &result->shape, shapes, e->op.b ? 3 : 2);
  if (walk->rank >= 2) return;
  walk->extents[1] = walk->rank ? walk->extents[0] : 1;
  memcpy(walk->strides[1], walk->strides[0], sizeof walk->strides[0]);
  walk->extents[0] = 1;
  walk->rank = 2;
}

/* Takes the first node or nodes, and returns their result; NULL if no kernel suits. The kernels
 * want `a` to vary along the innermost dimension. */
static tw_tensor *take_first(tw_partition *partition, tw_call *call, elementwise *e) {
  for (int a = 0; a < call->input_count; a++) {
    e->a = call->inputs[a];
    bool is_spread = e->a->bytes == 1 && tw_tensor_count(call->outputs[0]) > 1;
    if (call->input_count == 2 && is_spread && a == 0) continue;
    tw_tensor *result = tw_take_silu(partition, call, e->a, false, &e->op);
    if (!result) result = tw_take_table(partition, call, e->a, false, &e->op);
    if (!result && (!tw_map_op_of_call(partition, call, a, &e->op) || e->op.kind == TW_MAP_LOOKUP))
      continue;
    if (!result) result = call->outputs[0];
    lay_out(e, result);
    if (e->walk.strides[e->walk.rank - 1][A] != 0 || tw_tensor_count(result) == 1) return result;
  }
  return NULL;
}

/* Takes several of the rows at a time. The last may be short, as any last row of a task can be. */
static void lengthen_rows(tw_partition *partition, elementwise *e) {
  tw_walk *walk = &e->walk;
  bool repeats_b = e->op.b && walk->rank == 2 && walk->extents[0] > 1 && walk->strides[0][B] == 0 &&
                   walk->strides[1][B] == 1;
  if (!repeats_b || walk->strides[0][A] == 0) return;
  size_t repeats = tw_row_repeats(partition, e->op.b);
  if (walk->extents[0] < 8 * repeats) return;
  e->repeats = repeats;
  walk->extents[1] *= repeats;
  walk->strides[0][A] *= (ptrdiff_t)repeats;
}

static bool lower(tw_partition *partition, tw_call *call) {
  elementwise *e = TW_PLAN_NEW(partition, elementwise, 1);
  if (!e) return false;
  tw_tensor *result = take_first(partition, call, e);
  if (!result && partition->lowering->builtin_rounding)
    return tw_lower_untabulated(partition, call);
  if (!result) return tw_lower_on_reference(partition, call);
  lengthen_rows(partition, e);
  tw_epilogue *epilogue = &e->epilogue;
  tw_take_epilogue(partition, result, epilogue);
  e->kernel = partition->kernels->maps[e->op.kind];
  e->input_size = tw_type_size(e->a->type);
  e->count = tw_tensor_count(result);
  e->block =
      tw_round_up(BLOCK_BYTES / epilogue->element_size, epilogue->length ? epilogue->channels : 1);
  double vectors = (double)e->count / (double)partition->kernels->lanes;
  e->tasks = tw_task_count(partition, 3 * vectors * (1 + epilogue->length));

  bool is_whole = e->count <= e->block && e->walk.rank == 2 && e->walk.extents[0] == 1;
  tw_step *step = tw_emit(partition->lowering, call->node, "map", is_whole ? run_whole : run, e);
  if (!step) return false;
  if (e->repeats > 1) step->thread_scratch_bytes = e->repeats * e->op.b->bytes;
  tw_use(partition->lowering, e->a);
  tw_use(partition->lowering, e->op.b);
  tw_use_epilogue(partition, epilogue);
  if (!tw_epilogue_reads_results(epilogue) && e->input_size == epilogue->element_size) {
    tw_allow_in_place(partition->lowering, epilogue->output, call->inputs[call->inputs[0] != e->a]);
  }
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  tw_map_op op;
  bool fits =
      tw_map_op_of_node(node, tw_node_input(subgraph, node, 0), tw_node_input(subgraph, node, 1),
                        tw_node_output(subgraph, node, 0), 0, &op);
  return fits ? NULL : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_elementwise = {decline, lower};

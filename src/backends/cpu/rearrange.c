/* Operators that only move elements. A result that is one stretch of an input is a view of it. */
#include "ops/rearrange.h"

#include "backends/cpu/move.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/pooling.h"

/* Moves that share cache lines take turns, in blocks that stay in the first cache but give each
 * move enough to do. */
#define BLOCK_BYTES 16384
#define BYTES_PER_TURN 2048

typedef struct plan {
  tw_move *moves;
  size_t count;
  size_t tasks, blocks_per_task;
} plan;

static void run_task(const void *context, size_t task, int thread) {
  const plan *p = ((const tw_job *)context)->state;
  for (size_t block = 0; block < p->blocks_per_task; block++) {
    for (size_t i = 0; i < p->count; i++) {
      tw_run_move(&p->moves[i], task * p->blocks_per_task + block, p->tasks * p->blocks_per_task);
    }
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const plan *p = state;
  return tw_run_tasks(p, workspace, true, p->tasks, run_task);
}

/* Where there is one block, and each move is one call of a kernel. */
static bool run_flat(void *state, const tw_workspace *workspace) {
  const plan *p = state;
  for (size_t i = 0; i < p->count; i++) tw_run_flat_move(&p->moves[i]);
  (void)workspace;
  return true;
}

static plan *new_plan(tw_partition *partition, size_t most_moves) {
  plan *p = TW_PLAN_NEW(partition, plan, 1);
  if (p) p->moves = TW_PLAN_NEW(partition, tw_move, most_moves);
  return p && p->moves ? p : NULL;
}

static bool emit(tw_partition *partition, const tw_call *call, plan *p) {
  if (p->count == 0) return true;
  double cycles = 0;
  size_t bytes = 0;
  bool is_flat = true, is_strided = false;
  for (const tw_move *move = p->moves; move < p->moves + p->count; move++) {
    cycles += tw_move_cycles(move);
    bytes += tw_move_bytes(move);
    is_flat &= move->kernel && move->outer_rank == 0;
    is_strided |= move->inner.count > 1;
  }
  p->tasks = tw_task_count(partition, cycles);
  size_t block = TW_MAX(BLOCK_BYTES, BYTES_PER_TURN * p->count);
  p->blocks_per_task = is_strided && p->count > 1 ? tw_divide_up(bytes, block * p->tasks) : 1;
  is_flat &= p->tasks * p->blocks_per_task == 1;
  const char *kernel = p->moves[0].across.count > 1 ? "transpose" : "copy";
  if (!tw_emit(partition->lowering, call->node, kernel, is_flat ? run_flat : run, p)) return false;
  for (const tw_move *move = p->moves; move < p->moves + p->count; move++) {
    if (!tw_tensor_is_known(move->from)) tw_use(partition->lowering, move->from);
    tw_use(partition->lowering, move->to);
  }
  return true;
}

static bool add_fill(tw_partition *partition, plan *p, const tw_tensor *to,
                     const tw_tensor *pattern, const tw_walk *walk) {
  if (tw_walk_rows(walk).left == 0) return true;
  tw_move *move = &p->moves[p->count++];
  *move = (tw_move){.to = to, .from = pattern};
  return tw_plan_move(partition, move, walk, true);
}

/* Indices [first, first + count) of dimension `axis`, in those places of the dimensions before it
 * that the input covers. */
static tw_walk slab(const tw_call *call, int axis, int32_t first, int32_t count) {
  const tw_rearrangement *work = call->state;
  const tw_shape *inner = &call->inputs[0]->shape, *outer = &call->outputs[0]->shape;
  tw_walk walk = {0};
  for (int d = 0; d < outer->rank; d++) {
    int32_t start = d < axis ? work->leading[d] : d == axis ? first : 0;
    int32_t extent = d < axis ? inner->dims[d] : d == axis ? count : outer->dims[d];
    tw_walk_add_steps(&walk, extent, TW_ALONG(outer, d, start, 1), (tw_stepping){0});
  }
  return walk;
}

static bool add_border(tw_partition *partition, plan *p, const tw_call *call,
                       const tw_tensor *pattern) {
  const tw_rearrangement *work = call->state;
  const tw_tensor *output = call->outputs[0];
  for (int d = 0; d < output->shape.rank; d++) {
    int32_t end = work->leading[d] + call->inputs[0]->shape.dims[d];
    tw_walk before = slab(call, d, 0, work->leading[d]);
    tw_walk after = slab(call, d, end, output->shape.dims[d] - end);
    if (!add_fill(partition, p, output, pattern, &before) ||
        !add_fill(partition, p, output, pattern, &after)) {
      return false;
    }
  }
  return true;
}

/* A border joins the copies in `p`. Any other fill lies under them, so it is a step of its own. */
static bool lower_fill(tw_partition *partition, plan *p, const tw_call *call) {
  const tw_rearrangement *work = call->state;
  tw_tensor *pattern = TW_PLAN_NEW(partition, tw_tensor, 1);
  char *bytes = TW_PLAN_NEW(partition, char, TW_FILL_BYTES);
  if (!pattern || !bytes) return false;
  size_t size = tw_type_size(work->fill->type);
  for (size_t at = 0; at < TW_FILL_BYTES; at += size) memcpy(bytes + at, work->fill->data, size);
  *pattern = (tw_tensor){.data = bytes, .origin = TW_CONSTANT};
  if (work->is_border) return add_border(partition, p, call, pattern);
  tw_walk all = {0};
  tw_walk_add(&all, tw_tensor_count(call->outputs[0]), TW_STRIDES(1, 0));
  plan *first = new_plan(partition, 1);
  return first && add_fill(partition, first, call->outputs[0], pattern, &all) &&
         emit(partition, call, first);
}

static bool make_view(tw_partition *partition, const tw_call *call, const tw_copy *copy) {
  const tw_walk *walk = &copy->walk;
  const tw_tensor *output = call->outputs[copy->output];
  if (copy->table || walk->rank > 1 || (walk->rank == 1 && walk->strides[0][1] != 1)) return false;
  size_t offset = (size_t)walk->origins[1] * tw_type_size(output->type);
  return (walk->rank ? walk->extents[0] : 1) == tw_tensor_count(output) &&
         tw_make_view(partition->lowering, output, call->inputs[copy->input], offset);
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_rearrangement *work = call->state;
  size_t size = tw_type_size(call->outputs[0]->type);
  if (size == 0 || (work->fill && (!tw_tensor_is_known(work->fill) || TW_FILL_BYTES % size))) {
    return tw_lower_on_reference(partition, call);
  }
  tw_call *pool = tw_pool_after_padding(partition, call);
  if (pool) return tw_lower_pool(partition, pool, call);

  size_t most_fills = work->is_border ? 2 * (size_t)call->outputs[0]->shape.rank : 0;
  plan *p = new_plan(partition, work->copy_count + most_fills);
  if (!p) return false;
  for (size_t i = 0; i < work->copy_count; i++) {
    const tw_copy *copy = &work->copies[i];
    if (make_view(partition, call, copy)) continue;
    tw_move *move = &p->moves[p->count++];
    *move = (tw_move){call->outputs[copy->output], call->inputs[copy->input], .table = copy->table};
    if (!tw_plan_move(partition, move, &copy->walk, false)) return false;
  }
  bool is_view = p->count < work->copy_count;
  return (!work->fill || is_view || lower_fill(partition, p, call)) && emit(partition, call, p);
}

const tw_cpu_op tw_cpu_rearrange = {NULL, lower};

/* Operators that only move elements. A result that is one stretch of an input is a view of it. */
#include "ops/support/rearrange.h"

#include "backends/cpu/move/move.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/pooling.h"

/* Moves that share cache lines take turns, in blocks that stay in L1 but give each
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

/* The two walks visit the elements of one tensor in order: the first writes it and the second reads
 * it. Finds the walk that leaves it out, if their dimensions divide each other. */
static bool chain_walks(tw_walk first, tw_walk second, tw_walk *chained) {
  tw_walk reversed = {0};
  while (first.rank > 0 && second.rank > 0) {
    size_t *a = &first.extents[first.rank - 1], *b = &second.extents[second.rank - 1];
    ptrdiff_t *from = &first.strides[first.rank - 1][1], *to = &second.strides[second.rank - 1][0];
    size_t extent = TW_MIN(*a, *b);
    if (*a % extent || *b % extent || reversed.rank == TW_WALK_RANK) return false;
    reversed.extents[reversed.rank] = extent;
    memcpy(reversed.strides[reversed.rank++], TW_STRIDES(*to, *from), sizeof reversed.strides[0]);
    *a /= extent, *b /= extent;
    *from *= (ptrdiff_t)extent, *to *= (ptrdiff_t)extent;
    first.rank -= *a == 1, second.rank -= *b == 1;
  }
  *chained = (tw_walk){.origins = {second.origins[0], first.origins[1]}};
  for (int d = reversed.rank - 1; d >= 0; d--) {
    tw_walk_add(chained, reversed.extents[d], reversed.strides[d]);
  }
  return true;
}

static bool writes_all_in_order(const tw_walk *walk, const tw_tensor *output) {
  size_t count = 1;
  for (int d = walk->rank - 1; d >= 0; count *= walk->extents[d--]) {
    if (walk->strides[d][0] != (ptrdiff_t)count) return false;
  }
  return count == tw_tensor_count(output);
}

/* A result that is only concatenated need not exist: the concatenation fetches its elements. */
static bool leave_to_concatenation(const tw_partition *partition, const tw_call *call,
                                   const tw_copy *copy) {
  tw_tensor *source = call->inputs[copy->input], *part = call->outputs[copy->output];
  if (copy->table || source->origin == TW_VARIABLE) return false;
  tw_call *reader = tw_sole_reader(partition, part);
  if (!reader || reader->node->code != TW_CONCATENATION) return false;
  const tw_rearrangement *joining = reader->state;
  tw_copy *next = joining->copies;
  while (reader->inputs[next->input] != part) next++;
  if (next->table || !writes_all_in_order(&copy->walk, part) ||
      !chain_walks(copy->walk, next->walk, &next->walk)) {
    return false;
  }
  reader->inputs[next->input] = source;
  return true;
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
    if (make_view(partition, call, copy) || leave_to_concatenation(partition, call, copy)) continue;
    tw_move *move = &p->moves[p->count++];
    *move = (tw_move){call->outputs[copy->output], call->inputs[copy->input], .table = copy->table};
    if (!tw_plan_move(partition, move, &copy->walk, false)) return false;
  }
  bool needs_fill = work->fill && p->count == work->copy_count; /* else a copy covered it all */
  return (!needs_fill || lower_fill(partition, p, call)) && emit(partition, call, p);
}

const tw_cpu_op tw_cpu_rearrange = {NULL, lower};

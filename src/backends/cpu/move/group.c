/* The step of a group of copies and maps, which may be just one of them. */
#include "backends/cpu/map/map.h"
#include "backends/cpu/operators.h"
#include "base/selection.h"
#include "ops/support/rearrange.h"

/* Members that share cache lines take turns, in blocks that stay in L1 but give each member enough
 * to do. */
#define BLOCK_BYTES 16384
#define BYTES_PER_TURN 2048

typedef struct group {
  tw_move *moves;
  tw_map_loops *maps;
  size_t move_count, map_count;
  size_t tasks, blocks_per_task;
} group;

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const group *g = job->state;
  size_t shares = g->tasks * g->blocks_per_task;
  for (size_t share = task * g->blocks_per_task; share < (task + 1) * g->blocks_per_task; share++) {
    for (size_t i = 0; i < g->move_count; i++) tw_run_move(&g->moves[i], share, shares);
    for (size_t i = 0; i < g->map_count; i++) {
      if (TW_KEEPS(MAPS))
        tw_run_map(&g->maps[i], share, shares, tw_thread_scratch(job->workspace, thread));
    }
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const group *g = state;
  return tw_run_tasks(g, workspace, true, g->tasks, run_task);
}

/* Where there is one block, and each move is one call of a kernel. */
static bool run_small(void *state, const tw_workspace *workspace) {
  const group *g = state;
  for (size_t i = 0; i < g->move_count; i++) tw_run_flat_move(&g->moves[i]);
  for (size_t i = 0; i < g->map_count; i++)
    if (TW_KEEPS(MAPS)) tw_run_map(&g->maps[i], 0, 1, workspace->thread_scratch);
  return true;
}

static group *new_group(tw_partition *partition, size_t most_moves, size_t most_maps) {
  group *g = TW_PLAN_NEW(partition, group, 1);
  if (!g) return NULL;
  g->moves = TW_PLAN_NEW(partition, tw_move, most_moves);
  g->maps = TW_PLAN_NEW(partition, tw_map_loops, most_maps);
  return g->moves && g->maps ? g : NULL;
}

static bool emit(tw_partition *partition, const tw_plan_node *node, group *g) {
  double cycles = 0, shared_bytes = 0; /* of the cache lines at the ends of rows */
  size_t bytes = 0, scratch_bytes = 0, count = g->move_count + g->map_count;
  bool is_small = true, is_strided = false;
  for (const tw_move *move = g->moves; move < g->moves + g->move_count; move++) {
    cycles += tw_move_cycles(move);
    bytes += tw_move_bytes(move);
    is_small &= move->kernel && move->outer_rank == 0;
    if (move->inner.count > 1) {
      shared_bytes += (double)tw_move_bytes(move) / (double)move->size * TW_ALIGNMENT;
    }
  }
  for (const tw_map_loops *map = g->maps; map < g->maps + g->map_count; map++) {
    cycles += map->cycles;
    bytes += map->planes * map->rows * map->columns * tw_type_size(map->operands->tensor->type);
    is_strided |= map->rows > 1;
    scratch_bytes = TW_MAX(scratch_bytes, map->scratch_bytes);
  }
  is_strided |= 4 * shared_bytes > (double)bytes;
  g->tasks = tw_task_count(partition, cycles);
  size_t block = TW_MAX(BLOCK_BYTES, BYTES_PER_TURN * count);
  g->blocks_per_task = is_strided && count > 1 ? tw_divide_up(bytes, block * g->tasks) : 1;
  is_small &= g->tasks * g->blocks_per_task == 1;
  const char *kernel = g->map_count ? "map" : tw_move_transposes(g->moves) ? "transpose" : "copy";
  tw_step *step =
      tw_emit(partition->lowering, node->call->node, kernel, is_small ? run_small : run, g);
  if (step) step->thread_scratch_bytes = scratch_bytes;
  return step;
}

/* The element of a copy that reads just one, repeated to the length that a fill takes, if it is
 * known already. Otherwise, and for lack of memory, NULL. */
static const tw_tensor *pattern_of(tw_partition *partition, const tw_plan_node *copy) {
  const tw_tensor *source = tw_input_tensor(copy, 0);
  size_t size = tw_type_size(source->type);
  if (!tw_view_is_scalar(&copy->inputs->view) || !tw_tensor_is_known(source) || copy->table ||
      TW_FILL_BYTES % size != 0) {
    return NULL;
  }
  tw_tensor *pattern =
      tw_region_allocate(partition->lowering->region, 1, sizeof *pattern + TW_FILL_BYTES);
  if (!pattern) return NULL;
  *pattern = (tw_tensor){.data = pattern + 1, .origin = TW_CONSTANT};
  tw_repeat_row((const char *)source->data + (size_t)copy->inputs->view.offset * size, size,
                TW_FILL_BYTES / size, pattern->data);
  return pattern;
}

/* `pattern` is that of the copy, or NULL. */
static bool add_move(tw_partition *partition, group *g, const tw_plan_node *copy,
                     const tw_tensor *pattern, tw_walk walk) {
  if (tw_walk_rows(&walk).left == 0) return true;
  tw_move *move = &g->moves[g->move_count++];
  *move = (tw_move){tw_result_tensor(copy), pattern ? pattern : tw_input_tensor(copy, 0),
                    .table = copy->table};
  if (pattern) walk.origins[1] = 0;
  return tw_plan_move(partition, move, &walk, pattern);
}

static bool add_copy(tw_partition *partition, group *g, const tw_plan_node *copy) {
  return add_move(partition, g, copy, pattern_of(partition, copy),
                  tw_walk_between(&copy->outputs->view, &copy->inputs->view));
}

/* Indices [first, first + count) of dimension `axis`, in those places of the dimensions before it
 * that the core covers. */
static tw_walk slab(const tw_call *pad, int axis, int32_t first, int32_t count) {
  const tw_rearrangement *work = pad->state;
  const tw_shape *outer = &pad->outputs[0]->shape;
  tw_walk walk = {0};
  for (int d = 0; d < outer->rank; d++) {
    int32_t start = d < axis ? work->leading[d] : d == axis ? first : 0;
    int32_t extent = d < axis ? work->core[d] : d == axis ? count : outer->dims[d];
    tw_walk_add_steps(&walk, extent, TW_ALONG(outer, d, start, 1), (tw_stepping){0});
  }
  return walk;
}

static bool add_border(tw_partition *partition, group *g, const tw_plan_node *fill) {
  const tw_call *pad = fill->call;
  const tw_rearrangement *work = pad->state;
  const tw_shape *shape = &pad->outputs[0]->shape;
  const tw_tensor *pattern = pattern_of(partition, fill);
  for (int d = 0; d < shape->rank; d++) {
    int32_t end = work->leading[d] + work->core[d];
    tw_walk slabs[] = {slab(pad, d, 0, work->leading[d]), slab(pad, d, end, shape->dims[d] - end)};
    for (int side = 0; side < 2; side++) {
      slabs[side].origins[1] = fill->inputs->view.offset;
      if (!add_move(partition, g, fill, pattern, slabs[side])) return false;
    }
  }
  return true;
}

/* A border joins the other members. Any other fill lies under them, so it is a step of its own. */
static bool add_fill(tw_partition *partition, group *g, const tw_plan_node *fill) {
  const tw_rearrangement *work = fill->call->state;
  if (work->is_border) return add_border(partition, g, fill);
  group *first = new_group(partition, work->has_core ? (size_t)2 * TWITE_MAX_RANK : 1, 0);
  if (!first || !(work->has_core ? add_border : add_copy)(partition, first, fill)) return false;
  return first->move_count == 0 || emit(partition, fill, first);
}

bool tw_lower_group(tw_partition *partition, const tw_plan_node *node) {
  size_t moves = node->is_fill ? 2 * TWITE_MAX_RANK : 0, maps = 0;
  TW_EACH_MEMBER(member, node)++ *(member->kind == TW_NODE_MAP ? &maps : &moves);
  group *g = new_group(partition, moves, maps);
  if (!g) return false;
  TW_EACH_MEMBER(member, node) {
    bool added = TW_KEEPS(MAPS) && member->kind == TW_NODE_MAP
                     ? tw_plan_map(partition, member, &g->maps[g->map_count++])
                 : member->is_fill ? add_fill(partition, g, member)
                                   : add_copy(partition, g, member);
    if (!added) return false;
  }
  return emit(partition, node, g);
}

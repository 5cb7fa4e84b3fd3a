/* GATHER and GATHER_ND. The indices are checked and turned into offsets once, and then:
 *
 *   for each batch
 *     for each of its tables
 *       copy the slices at that batch's offsets */
#include "ops/shape/gather.h"

#include "backends/cpu/operators.h"
#include "ops/call.h"

typedef struct gather {
  tw_call *call;
  const tw_lookup *lookup;
  const tw_movement_loops *loops;
  const size_t *known_offsets; /* NULL unless the indices are known when planning */
  size_t slice_bytes, table_bytes, tasks;
} gather;

static inline size_t index_at(const void *indices, size_t size, size_t i) {
  if (size == 2) return (size_t)((const int16_t *)indices)[i];
  if (size == 4) return (size_t)((const int32_t *)indices)[i];
  uint64_t index = ((const uint64_t *)indices)[i];
  return index > SIZE_MAX ? SIZE_MAX : (size_t)index;
}

/* One pass for each dimension, so that the inner loop is a plain one. */
static inline bool locate_as(const gather *g, size_t size, size_t *offsets) {
  const tw_lookup *lookup = g->lookup;
  const void *indices = g->call->inputs[1]->data;
  size_t count = lookup->count, depth = (size_t)(lookup->end - lookup->first);
  size_t stride = g->slice_bytes;
  if (depth == 0) memset(offsets, 0, count * sizeof *offsets);
  for (size_t d = depth; d-- > 0;) {
    size_t extent = (size_t)g->call->inputs[0]->shape.dims[lookup->first + (int)d];
    size_t *end = offsets + count, at = d;
    if (d + 1 == depth) {
      for (size_t *offset = offsets; offset < end; offset++, at += depth) {
        size_t index = index_at(indices, size, at);
        if (index >= extent) return false;
        *offset = index * stride;
      }
    } else {
      for (size_t *offset = offsets; offset < end; offset++, at += depth) {
        size_t index = index_at(indices, size, at);
        if (index >= extent) return false;
        *offset += index * stride;
      }
    }
    stride *= extent;
  }
  return true;
}

/* Finds the offset of each slice in its table, and returns whether all indices are in range. */
static bool locate(const gather *g, size_t *offsets) {
  switch (g->call->inputs[1]->type) {
    case TWITE_INT16: return locate_as(g, 2, offsets);
    case TWITE_INT32: return locate_as(g, 4, offsets);
    default: return locate_as(g, 8, offsets);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const gather *g = job->state;
  const size_t *offsets =
      g->known_offsets ? g->known_offsets : (const void *)job->workspace->shared_scratch;
  size_t share = g->lookup->share, tables = g->lookup->tables;
  size_t total = g->lookup->batches * tables * share;
  if (g->tasks == 1 && total == share) { /* The divisions below would double a small one's time. */
    g->loops->gather(share, g->slice_bytes, g->call->inputs[0]->data, offsets,
                     g->call->outputs[0]->data);
    return;
  }
  size_t at = tw_share_start(total, g->tasks, task),
         end = tw_share_start(total, g->tasks, task + 1);
  size_t table = at / share, skipped = at % share, left_in_batch = tables - table % tables;
  const char *from = (const char *)g->call->inputs[0]->data + table * g->table_bytes;
  char *to = g->call->outputs[0]->data;
  for (offsets += table / tables * share; at < end; from += g->table_bytes, skipped = 0) {
    size_t count = TW_MIN(share - skipped, end - at);
    g->loops->gather(count, g->slice_bytes, from, offsets + skipped, to + at * g->slice_bytes);
    at += count;
    if (--left_in_batch == 0) left_in_batch = tables, offsets += share;
  }
  (void)thread;
}

/* The operator's own kernel words the error for an index that is out of range. */
static bool run(void *state, const tw_workspace *workspace) {
  const gather *g = state;
  if (!g->known_offsets && !locate(g, (void *)workspace->shared_scratch)) {
    g->call->error = workspace->error;
    return tw_call_run(g->call, workspace->shared_scratch);
  }
  return tw_run_tasks(g, workspace, g->tasks > 1, g->tasks, run_task);
}

/* One slice of one table, where the loops above would take longer than the copy. */
static bool run_one(void *state, const tw_workspace *workspace) {
  const gather *g = state;
  const tw_tensor *table = g->call->inputs[0];
  uint32_t index = *(const uint32_t *)g->call->inputs[1]->data;
  if (index >= (uint32_t)table->shape.dims[g->lookup->first]) return run(state, workspace);
  memcpy(g->call->outputs[0]->data, (const char *)table->data + index * g->slice_bytes,
         g->slice_bytes);
  return true;
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_lookup *lookup = call->state;
  size_t size = tw_type_size(call->inputs[0]->type), bytes = call->outputs[0]->bytes;
  gather *g = TW_PLAN_NEW(partition, gather, 1);
  if (!g) return false;
  *g = (gather){call, lookup, &partition->kernels->movement, .slice_bytes = lookup->slice * size,
                .table_bytes = lookup->table * size};
  g->tasks = tw_task_count(partition, (double)bytes / 16 + (double)bytes / (double)g->slice_bytes);
  if (lookup->kept_positions) {
    size_t *offsets = TW_PLAN_NEW(partition, size_t, lookup->count);
    if (!offsets) return false;
    if (!locate(g, offsets)) return tw_lower_on_reference(partition, call);
    g->known_offsets = offsets;
  }
  bool is_one = call->inputs[1]->type == TWITE_INT32 && call->inputs[1]->bytes == sizeof(int32_t) &&
                bytes == g->slice_bytes && g->tasks == 1;
  tw_step *step = tw_emit(partition->lowering, call->node, "gather", is_one ? run_one : run, g);
  if (step) step->shared_scratch_bytes = call->scratch_bytes;
  return step;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  return tw_type_size(tw_node_input(subgraph, node, 0)->type) ? NULL : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_gather = {decline, .lower = lower};

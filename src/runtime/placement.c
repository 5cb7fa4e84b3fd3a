#include "runtime/placement.h"

#include "runtime/arena.h"

/* The address sanitizer is told which parts of an arena are in use, and gets gaps between them. */
#ifdef TW_SANITIZE
#include <sanitizer/asan_interface.h>
#define GAP TW_ALIGNMENT
#else
#define ASAN_POISON_MEMORY_REGION(start, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(start, size) (void)0
#define GAP 0
#endif

/* A result that lives in the arena. */
typedef struct tenant {
  tw_tensor *tensor;
  size_t block;
  bool has_parts; /* some view covers less than all of it */
} tenant;

typedef struct placement {
  tw_frame *frame;
  tw_stage *stage;
  int32_t end_node; /* the position after the stage's last node */
  tenant *tenants;
  size_t tenant_count;
  tw_block *blocks;
  size_t block_count;
} placement;

static tenant *tenant_of(const placement *p, const tw_tensor *tensor) {
  size_t at = (size_t)p->frame->tenant_positions[tensor->index];
  return at < p->tenant_count && p->tenants[at].tensor == tensor ? &p->tenants[at] : NULL;
}

static bool outlives_stage(const placement *p, const tw_tensor *tensor) {
  return tensor->readable || p->frame->schedule->last_readers[tensor->index] >= p->end_node;
}

static bool add_view(placement *p, tw_tensor *tensor, twite_error *error) {
  tw_stage *stage = p->stage;
  const tw_usage *usage = &p->frame->usages[tensor->index];
  tw_view *views = tw_region_extend(&stage->region, stage->views, stage->view_count, sizeof *views);
  if (!views) return tw_fail_memory(error);
  stage->views = views;
  views[stage->view_count++] = (tw_view){tensor, usage->parent, usage->offset};
  if (outlives_stage(p, tensor)) {
    p->frame->usages[usage->parent->index].last_step = (int32_t)stage->step_count + 1;
  }
  return true;
}

/* Sorts a result into those with memory of their own, views, tenants, and those fused away. */
static bool classify(placement *p, tw_tensor *tensor, twite_error *error) {
  tw_usage *usage = &p->frame->usages[tensor->index];
  if (tensor->binding.data) return tw_tensor_resize(tensor, &tensor->shape, error);
  if (usage->parent) return add_view(p, tensor, error);
  if (outlives_stage(p, tensor)) usage->last_step = (int32_t)p->stage->step_count + 1;
  if (!usage->first_step && tensor->bytes > 0) return true;
  p->frame->tenant_positions[tensor->index] = (int32_t)p->tenant_count;
  p->tenants[p->tenant_count++].tensor = tensor;
  return true;
}

/* A tenant takes over its donor's block if that falls free at the step that writes it. Donors come
 * first in node order, so they have their blocks by then. */
static void assign_block(placement *p, tenant *next) {
  const tw_usage *usage = &p->frame->usages[next->tensor->index];
  const tenant *donor = usage->donor ? tenant_of(p, usage->donor) : NULL;
  if (donor && donor < next && !donor->has_parts &&
      p->frame->usages[usage->donor->index].last_step == usage->first_step &&
      p->blocks[donor->block].last_step == usage->first_step) {
    next->block = donor->block;
    p->blocks[next->block].last_step = usage->last_step;
    return;
  }
  next->block = p->block_count++;
  size_t size = next->tensor->bytes + GAP;
  p->blocks[next->block] = (tw_block){size, usage->first_step, usage->last_step, 0};
}

/* Scratch follows the tensors. It is in one place for all steps, so that it stays in cache. */
static bool allocate_arena(tw_stage *stage, tw_pool *pool, size_t extent, twite_error *error) {
  size_t shared = 0, per_thread = 0;
  for (size_t i = 0; i < stage->step_count; i++) {
    shared = TW_MAX(shared, tw_aligned_size(stage->steps[i].shared_scratch_bytes));
    per_thread = TW_MAX(per_thread, tw_aligned_size(stage->steps[i].thread_scratch_bytes));
  }
  size_t scratch = tw_size_add(shared, tw_size_multiply(per_thread, (size_t)tw_pool_size(pool)));
  size_t total = tw_size_add(extent, scratch);
  if (total > stage->arena.capacity || tw_buffer_is_wasteful(&stage->arena, total)) {
    tw_buffer_free(&stage->arena); /* first, so that the budget need not cover both */
  }
  if (!tw_buffer_reserve(&stage->arena, total)) {
    return tw_fail(error, TWITE_OUT_OF_MEMORY, "out of memory: these shapes need %zu MiB or more",
                   total >> 20);
  }
  char *start = (char *)stage->arena.data + extent;
  ASAN_POISON_MEMORY_REGION(stage->arena.data, stage->arena.capacity);
  ASAN_UNPOISON_MEMORY_REGION(start, scratch);
  stage->workspace = (tw_workspace){.pool = pool,
                                    .shared_scratch = start,
                                    .thread_scratch = start + shared,
                                    .thread_scratch_stride = per_thread};
  return true;
}

static bool place(placement *p, const tw_node *first, tw_region *region, twite_error *error) {
  tw_frame *frame = p->frame;
  const tw_node *end = frame->subgraph->nodes + p->end_node;
  size_t results = 0, extent;
  for (const tw_node *node = first; node < end; node++) results += (size_t)node->outputs.count;
  p->tenants = TW_NEW(region, tenant, results);
  p->blocks = TW_NEW(region, tw_block, results);
  if (!p->tenants || !p->blocks) return tw_fail_memory(error);

  for (const tw_node *node = first; node < end; node++) {
    if (!node->backend || node->op->flags & TW_OP_DATA_SHAPED) continue;
    for (int i = 0; i < node->outputs.count; i++) {
      if (!classify(p, &frame->tensors[node->outputs.items[i]], error)) return false;
    }
  }
  /* Only now, since a view can come before its parent, as the parts of a concatenation do. */
  for (size_t i = 0; i < p->stage->view_count; i++) {
    const tw_view *view = &p->stage->views[i];
    tenant *owner = tenant_of(p, view->parent);
    if (owner) owner->has_parts |= view->tensor->bytes != view->parent->bytes;
  }
  for (size_t i = 0; i < p->tenant_count; i++) assign_block(p, &p->tenants[i]);
  if (!tw_arena_place(region, p->blocks, p->block_count, &extent)) return tw_fail_memory(error);
  if (!allocate_arena(p->stage, frame->context->pool, extent, error)) return false;
  for (const tenant *each = p->tenants; each < p->tenants + p->tenant_count; each++) {
    each->tensor->data = (char *)p->stage->arena.data + p->blocks[each->block].offset;
    ASAN_UNPOISON_MEMORY_REGION(each->tensor->data, each->tensor->bytes);
    /* Stale bytes would be wild pointers to a caller who reads a result before the first run. */
    if (each->tensor->type == TWITE_STRING) tw_tensor_clear(each->tensor);
  }
  return true;
}

bool tw_place_stage(tw_frame *frame, int32_t stage, twite_error *error) {
  const int32_t *starts = frame->schedule->stage_starts;
  placement p = {.frame = frame, .stage = &frame->stages[stage], .end_node = starts[stage + 1]};
  tw_region region = {.budget = frame->region.budget};
  bool placed = place(&p, frame->subgraph->nodes + starts[stage], &region, error);
  tw_region_free(&region);
  return placed;
}

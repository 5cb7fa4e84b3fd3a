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

/* Whether a value lives in the arena. One that no step uses has been fused away, but even an empty
 * one needs an address. */
static bool is_tenant(const tw_value *value) {
  return value->is_local && !value->parent && !value->tensor->binding.data &&
         (value->first_step || value->tensor->bytes == 0);
}

static bool add_alias(tw_stage *stage, const tw_value *value) {
  tw_alias *aliases =
      tw_region_extend(&stage->region, stage->aliases, stage->alias_count, sizeof *aliases);
  if (!aliases) return false;
  stage->aliases = aliases;
  aliases[stage->alias_count++] = (tw_alias){value->tensor, value->parent->tensor, value->offset};
  return true;
}

/* A value takes over its donor's block, which falls free at the step that writes it. */
static void assign_block(tw_value *value, tw_block *blocks, size_t *count) {
  const tw_value *donor = value->donor;
  value->block = donor && is_tenant(donor) ? donor->block : (*count)++;
  tw_block *block = &blocks[value->block];
  if (!block->first_step) *block = (tw_block){value->tensor->bytes + GAP, value->first_step, 0, 0};
  block->last_step = value->last_step;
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

/* Serves the values that are bound or are aliases, and counts those that live in the arena. */
static bool place_the_rest(tw_stage *stage, const tw_plan *plan, size_t *tenant_count,
                           twite_error *error) {
  for (tw_value *value = plan->values; value; value = value->next) {
    tw_tensor *tensor = value->tensor;
    if (!value->is_local) continue;
    if (value->escapes) value->last_step = (int32_t)stage->step_count + 1;
    if (tensor->binding.data && !tw_tensor_resize(tensor, &tensor->shape, error)) return false;
    if (value->parent && !add_alias(stage, value)) return tw_fail_memory(error);
    *tenant_count += is_tenant(value);
  }
  return true;
}

bool tw_place_values(tw_stage *stage, tw_plan *plan, tw_pool *pool, twite_error *error) {
  size_t tenant_count = 0, block_count = 0, extent;
  if (!place_the_rest(stage, plan, &tenant_count, error)) return false;
  tw_block *blocks = TW_NEW(&plan->region, tw_block, tenant_count);
  if (!blocks) return tw_fail_memory(error);
  /* Donors need their blocks first, so the values that have one follow in the order of the nodes.
   */
  for (tw_value *value = plan->values; value; value = value->next) {
    if (is_tenant(value) && !value->donor) assign_block(value, blocks, &block_count);
  }
  TW_EACH_NODE(node, plan) {
    tw_value *value = node->output_count == 1 ? tw_result_value(node) : NULL;
    if (value && value->donor && is_tenant(value)) assign_block(value, blocks, &block_count);
  }
  if (!tw_arena_place(&plan->region, blocks, block_count, &extent)) return tw_fail_memory(error);
  if (!allocate_arena(stage, pool, extent, error)) return false;
  for (const tw_value *value = plan->values; value; value = value->next) {
    tw_tensor *tensor = value->tensor;
    if (!is_tenant(value)) continue;
    tensor->data = (char *)stage->arena.data + blocks[value->block].offset;
    ASAN_UNPOISON_MEMORY_REGION(tensor->data, tensor->bytes);
    /* Stale bytes would be wild pointers to a caller who reads a result before the first run. */
    if (tensor->type == TWITE_STRING) tw_tensor_clear(tensor);
  }
  return true;
}

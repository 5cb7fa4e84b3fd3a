/* Resizes. A bilinear one first stretches the input rows that it needs to the output's width, and
 * then blends whole rows, which suits any number of channels. Integers are within 1 LSB of `ref`.
 */
#include "ops/nn/resize.h"

#include "backends/cpu/map/epilogue.h"
#include "backends/cpu/operators.h"

/* Floats of two stretched rows that stay in L1 for all the rows made from them. */
#define BLOCK 2048

typedef struct resize {
  const tw_tensor *input;
  const tw_resize_source *sources; /* of the rows */
  size_t input_height, height, width, channels;
  size_t input_row_bytes, row_bytes;
  size_t rows, tasks;
  tw_epilogue epilogue;
  const tw_kernels *kernels;
  /* Only where every output pixel is an input pixel. */
  const size_t *offsets;
  /* Only where not. */
  const tw_pixel_pair *pairs;
  const tw_resize_loops *stretcher;
  tw_blend_kernel *blend;
  tw_map_kernel *widen;  /* NULL for floats */
  size_t stretched_room; /* floats of scratch for each of two rows; a staged input row follows */
  bool is_staged;
} resize;

/* Rows are counted through the whole batch. */
static const char *input_row(const resize *r, size_t output_row, int32_t y) {
  size_t row = output_row / r->height * r->input_height + (size_t)y;
  return (const char *)r->input->data + row * r->input_row_bytes;
}

static char *output_row(const resize *r, size_t row) {
  return (char *)r->epilogue.output->data + row * r->row_bytes;
}

static void finish_rows(const resize *r, size_t first, size_t count) {
  tw_epilogue_apply(&r->epilogue, output_row(r, first), first * r->width, count * r->width, 0,
                    r->channels);
}

static void pick_rows(const resize *r, size_t first, size_t end) {
  const char *previous = NULL;
  for (size_t row = first; row < end; row++) {
    const char *from = input_row(r, row, r->sources[row % r->height].low);
    if (from == previous && r->epilogue.length == 0) {
      memcpy(output_row(r, row), output_row(r, row - 1), r->row_bytes);
      continue;
    }
    r->kernels->movement.gather(r->width, r->channels * r->epilogue.element_size, from, r->offsets,
                                output_row(r, row));
    finish_rows(r, row, 1);
    previous = from;
  }
}

/* The two latest stretched rows. */
typedef struct row_cache {
  float *scratch;
  const char *sources[2];
} row_cache;

/* Does not evict the one that was made from `kept`. */
static const float *stretched(const resize *r, row_cache *cache, const char *row,
                              const char *kept) {
  size_t slot = cache->sources[1] == row || (cache->sources[0] != row && cache->sources[0] == kept);
  float *to = cache->scratch + slot * r->stretched_room;
  if (cache->sources[slot] == row) return to;
  cache->sources[slot] = row;
  float *staged = cache->scratch + 2 * r->stretched_room;
  if (r->widen) {
    size_t count = r->input_row_bytes / r->epilogue.element_size;
    r->widen(&(tw_map){.rows = 1, .count = count, .output = staged, .a = row},
             &(tw_map_constants){.a_scale = 1, .is_unsigned = r->input->type == TWITE_UINT8});
  } else if (r->is_staged) {
    memcpy(staged, row, r->input_row_bytes);
  }
  const float *from = r->is_staged ? staged : (const void *)row;
  r->stretcher->stretch(r->width, r->channels, from, r->pairs, to);
  return to;
}

static void blend_rows(const resize *r, size_t first, size_t end, float *scratch) {
  row_cache cache = {.scratch = scratch};
  size_t length = r->width * r->channels;
  while (first < end) {
    size_t y = first % r->height, most = TW_MIN(end - first, r->height - y), count = 1;
    const tw_resize_source *s = &r->sources[y];
    while (count < most && s[count].low == s->low && s[count].high == s->high) count++;
    const char *low = input_row(r, first, s->low), *high = input_row(r, first, s->high);
    const float *top = stretched(r, &cache, low, high), *bottom = stretched(r, &cache, high, low);
    for (size_t at = 0; at < length; at += BLOCK) {
      for (size_t i = 0; i < count; i++) {
        r->blend(TW_MIN(BLOCK, length - at), top + at, bottom + at, s[i].weight,
                 output_row(r, first + i) + at * r->epilogue.element_size);
      }
    }
    finish_rows(r, first, count);
    first += count;
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const resize *r = job->state;
  size_t first = tw_share_start(r->rows, r->tasks, task);
  size_t end = tw_share_start(r->rows, r->tasks, task + 1);
  if (r->offsets) {
    pick_rows(r, first, end);
  } else {
    blend_rows(r, first, end, tw_thread_scratch(job->workspace, thread));
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const resize *r = state;
  return tw_run_tasks(r, workspace, true, r->tasks, run_task);
}

static bool plan_picks(tw_partition *partition, resize *r, const tw_resize_source *columns) {
  size_t *offsets = TW_PLAN_NEW(partition, size_t, r->width);
  for (size_t x = 0; offsets && x < r->width; x++) {
    offsets[x] = (size_t)columns[x].low * r->channels * r->epilogue.element_size;
  }
  r->offsets = offsets;
  return offsets;
}

_Static_assert(TW_RESIZE_UNIT == 1 << TW_BLEND_BITS, "a fixed-point blend is exact");

static tw_blend_type blend_type(twite_type type, bool builtin_rounding) {
  if (type == TWITE_INT8) return builtin_rounding ? TW_BLEND_INT8_FIXED : TW_BLEND_INT8;
  if (type == TWITE_UINT8) return builtin_rounding ? TW_BLEND_UINT8_UPWARD : TW_BLEND_UINT8;
  return type == TWITE_FLOAT32 ? TW_BLEND_FLOAT : TW_BLEND_INT16;
}

/* Also says how much scratch a thread needs. */
static bool plan_blends(tw_partition *partition, resize *r, const tw_resize_source *columns,
                        size_t *scratch_bytes) {
  tw_pixel_pair *pairs = TW_PLAN_NEW(partition, tw_pixel_pair, r->width);
  if (!pairs) return false;
  for (size_t x = 0; x < r->width; x++) {
    tw_resize_source s = columns[x];
    pairs[x] = (tw_pixel_pair){(uint32_t)((size_t)s.low * r->channels),
                               (uint32_t)((size_t)s.high * r->channels), 1 - s.weight, s.weight};
  }
  r->pairs = pairs;
  const tw_kernels *level = partition->isas; /* the first that takes a pixel at once */
  while (level < r->kernels && level->lanes < r->channels) level++;
  r->stretcher = &level->resize;

  twite_type type = r->input->type;
  r->blend = r->kernels->resize.blend[blend_type(type, partition->lowering->builtin_rounding)];
  if (type != TWITE_FLOAT32) {
    r->widen = r->kernels->maps[type == TWITE_INT16 ? TW_MAP_DEQUANTIZE_I16 : TW_MAP_DEQUANTIZE];
  }
  r->is_staged = r->widen || r->channels < level->lanes;
  r->stretched_room = tw_round_up(r->width * r->channels + level->lanes, TW_ALIGNMENT / 4);
  size_t staged = r->is_staged ? r->input_row_bytes / tw_type_size(type) + level->lanes : 0;
  *scratch_bytes = (2 * r->stretched_room + staged) * sizeof(float);
  return true;
}

typedef enum mapping { IDENTITY, PICKS, BLENDS } mapping;

static mapping mapping_of(const tw_resize_source *sources, int32_t from, int32_t to) {
  bool is_identity = from == to;
  for (int32_t i = 0; i < to; i++) {
    if (sources[i].low != sources[i].high) return BLENDS;
    is_identity &= sources[i].low == i;
  }
  return is_identity ? IDENTITY : PICKS;
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_resize *sources = call->state;
  tw_tensor *input = call->inputs[0], *result = call->outputs[0];
  const int32_t *from = input->shape.dims, *to = result->shape.dims;
  mapping down = mapping_of(sources->rows, from[1], to[1]);
  mapping across = mapping_of(sources->columns, from[2], to[2]), both = TW_MAX(down, across);
  size_t size = tw_type_size(input->type), input_length = tw_shape_span(&input->shape, 2, 4);

  resize *r = TW_PLAN_NEW(partition, resize, 1);
  if (!r) return false;
  *r = (resize){
      .input = input,
      .sources = sources->rows,
      .input_height = (size_t)from[1],
      .height = (size_t)to[1],
      .width = (size_t)to[2],
      .channels = (size_t)to[3],
      .input_row_bytes = input_length * size,
      .row_bytes = tw_shape_span(&result->shape, 2, 4) * size,
      .rows = tw_shape_span(&result->shape, 0, 2),
      .kernels = partition->kernels,
  };
  if (!tw_plan_epilogue(partition, partition->node, &r->epilogue)) return false;
  size_t scratch_bytes = 0;
  if (both == BLENDS ? !plan_blends(partition, r, sources->columns, &scratch_bytes)
                     : !plan_picks(partition, r, sources->columns)) {
    return false;
  }
  double words = both == BLENDS ? (double)tw_tensor_count(result) : (double)result->bytes / 4;
  double cycles = words / (double)r->kernels->lanes * (3 + 2 * r->epilogue.length);
  size_t tasks = tw_task_count(partition, cycles + (double)(r->rows * r->width));
  r->tasks = TW_MIN(tasks, r->rows);
  const char *kernel = both == BLENDS ? "bilinear" : "nearest";
  tw_step *step = tw_emit(partition->lowering, call->node, kernel, run, r);
  if (!step) return false;
  step->thread_scratch_bytes = scratch_bytes;
  return true;
}

static bool suits(const tw_partition *partition, const tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  (void)partition;
  return tw_type_size(input->type) > 0 && (uint64_t)tw_shape_span(&input->shape, 2, 4) >> 32 == 0;
}

const tw_cpu_op tw_cpu_resize = {.lower = lower, .suits = suits, .has_epilogue = true};

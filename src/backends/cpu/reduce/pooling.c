/* Pools, a row of the output at a time. An L2 pool is the root of an average of squares. */
#include "backends/cpu/reduce/pooling.h"

#include <math.h>

#include "backends/cpu/operators.h"
#include "ops/support/activation.h"
#include "ops/support/rearrange.h"

tw_stretch tw_window_at(const tw_axis *axis, const int32_t *border, size_t at) {
  int64_t start = tw_axis_position(axis, (int64_t)at, 0);
  int64_t from = TW_MAX(start, 0), to = TW_MIN(start + axis->filter, axis->input);
  int64_t low = border ? border[0] : 0, high = axis->input - (border ? border[1] : 0);
  int64_t first = TW_MAX(from, low), taps = TW_MAX(TW_MIN(to, high) - first, 0);
  return (tw_stretch){at, 1, taps ? (size_t)(first - low) : 0, (size_t)taps, taps < to - from};
}

const tw_stretch *tw_find_stretches(tw_partition *partition, const tw_axis *axis,
                                    const int32_t *border, size_t *count) {
  tw_stretch *stretches = NULL, *last = NULL;
  *count = 0;
  for (size_t at = 0; at < (size_t)axis->output; at++) {
    tw_stretch next = tw_window_at(axis, border, at);
    if (last && next.taps == last->taps && next.meets_border == last->meets_border &&
        next.input == last->input + last->length * (size_t)axis->stride) {
      last->length++;
      continue;
    }
    stretches = tw_region_extend(partition->lowering->region, stretches, *count, sizeof next);
    if (!stretches) return (void)tw_fail_memory(partition->lowering->error), NULL;
    last = &stretches[(*count)++];
    *last = next;
  }
  return stretches;
}

typedef struct pool {
  const tw_tensor *input, *output;
  const tw_axis *axes;
  int32_t borders[TW_WINDOW_AXES][2];
  tw_pooling_kernel *kernel;
  /* If not NULL, this first pools down the window's rows, for a whole row at once. */
  tw_pooling_kernel *first_pass;
  tw_pool_windows windows; /* what all calls of the kernel share */
  float border_low;        /* a border raises a maximum just as a lower limit does */
  size_t pixel_bytes;      /* of the output, and of what the first pass gives */
  size_t input_pixel_bytes, image_bytes, row_elements;
  const tw_stretch *stretches;
  size_t stretch_count, rows, tasks;
  size_t stride; /* in pixels, along a row */
  bool is_average;
  tw_map_kernel *const *maps; /* only for an L2 pool */
  tw_map_constants limits;    /* of its roots */
} pool;

static void pool_row(const pool *p, const char *image, tw_stretch planes, tw_stretch rows,
                     char *output, void *scratch) {
  tw_pool_windows w = p->windows;
  const char *input = image + planes.input * w.plane_stride + rows.input * w.row_stride;
  size_t pixel_bytes = p->first_pass ? p->pixel_bytes : p->input_pixel_bytes;
  w.planes = planes.taps, w.rows = rows.taps;
  w.input_pixel_stride = p->stride * pixel_bytes;
  if (p->first_pass) {
    tw_pool_windows down = w;
    down.pixels = down.columns = 1;
    down.channels = p->row_elements, down.input_pixel_stride = w.row_stride;
    down.input = input, down.output = scratch;
    if (p->is_average) down.low = -INFINITY, down.high = INFINITY;
    p->first_pass(&down);
    input = scratch, w.planes = w.rows = 1;
  }
  for (const tw_stretch *s = p->stretches; s < p->stretches + p->stretch_count; s++) {
    bool meets_border = planes.meets_border || rows.meets_border || s->meets_border;
    w.low = meets_border ? p->border_low : p->windows.low;
    w.pixels = s->length, w.columns = s->taps;
    w.input = input + s->input * pixel_bytes;
    w.output = output + s->output * p->pixel_bytes;
    p->kernel(&w);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const pool *p = job->state;
  size_t depth = (size_t)p->axes[TW_DEPTH].output, height = (size_t)p->axes[TW_HEIGHT].output;
  size_t row_bytes = (size_t)p->axes[TW_WIDTH].output * p->pixel_bytes;
  size_t end = tw_share_start(p->rows, p->tasks, task + 1);
  const char *input = p->maps ? job->workspace->shared_scratch : p->input->data;
  for (size_t row = tw_share_start(p->rows, p->tasks, task); row < end; row++) {
    size_t plane = row / height;
    char *output = (char *)p->output->data + row * row_bytes;
    pool_row(p, input + plane / depth * p->image_bytes,
             tw_window_at(&p->axes[TW_DEPTH], p->borders[TW_DEPTH], plane % depth),
             tw_window_at(&p->axes[TW_HEIGHT], p->borders[TW_HEIGHT], row % height), output,
             tw_thread_scratch(job->workspace, thread));
    if (!p->maps) continue;
    tw_map roots = {1, row_bytes / sizeof(float), output, .a = output};
    p->maps[TW_MAP_SQRT](&roots, &p->limits);
    p->maps[TW_MAP_CLAMP](&roots, &p->limits);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const pool *p = state;
  if (p->maps) {
    tw_map squares = {1, tw_tensor_count(p->input), workspace->shared_scratch, .a = p->input->data};
    p->maps[TW_MAP_SQUARE](&squares, &p->limits);
  }
  return tw_run_tasks(p, workspace, true, p->tasks, run_task);
}

static bool takes_maximum(const tw_call *call) {
  return call->node->code == TW_MAX_POOL_2D || call->node->code == TW_MAX_POOL_3D;
}

static double taps_along(const tw_axis *axis) { return TW_MIN(axis->filter, axis->input); }

bool tw_pool_has_short_rows(const tw_pooling *shape) {
  double reads = (double)shape->channels * shape->axes[TW_WIDTH].output;
  for (int a = 0; a < TW_WINDOW_AXES; a++) reads *= taps_along(&shape->axes[a]);
  return reads <= 0x1p30;
}

static void take_border(pool *p, const tw_call *padding) {
  const tw_rearrangement *work = padding->state;
  p->input = padding->inputs[0];
  const tw_shape *shape = &p->input->shape;
  for (int d = shape->rank - 2, a = TW_WIDTH; d > 0; d--, a--) {
    p->borders[a][0] = work->leading[d];
    p->borders[a][1] = p->axes[a].input - shape->dims[d] - work->leading[d];
  }
  float value = p->input->type == TWITE_FLOAT32 ? *(const float *)work->fill->data
                                                : (float)tw_tensor_integer(work->fill, 0);
  p->border_low = fminf(fmaxf(value, p->windows.low), p->windows.high);
}

/* As in `ref`, integers are pooled as they are stored. */
static void set_limits(pool *p, const tw_node *node) {
  tw_float_range limits =
      tw_activation_range((int32_t)tw_node_integer(node, "fused_activation_function"));
  if (p->output->type != TWITE_FLOAT32) {
    tw_integer_range range = tw_quantized_range(limits, p->output);
    limits = (tw_float_range){(float)range.low, (float)range.high};
  }
  p->windows.low = limits.low, p->windows.high = limits.high;
}

static tw_pooled_type pooled_type(twite_type type) {
  if (type == TWITE_FLOAT32) return TW_POOLED_FLOAT;
  if (type == TWITE_FLOAT16) return TW_POOLED_HALF;
  if (type == TWITE_INT16) return TW_POOLED_INT16;
  return type == TWITE_INT8 ? TW_POOLED_INT8 : TW_POOLED_UINT8;
}

/* The best level whose vectors `count` elements fill, if a lane takes `per_lane` of them. */
static const tw_kernels *level_for(const tw_partition *partition, size_t count, size_t per_lane) {
  const tw_kernels *level = partition->kernels;
  while (level > partition->isas && level->lanes * per_lane > count) level--;
  return level;
}

/* Returns about how many cycles a row of the output takes. */
static double choose_kernels(const tw_partition *partition, pool *p, bool is_maximum) {
  tw_pooled_type type = pooled_type(p->input->type);
  size_t per_lane = is_maximum ? 4 / tw_type_size(p->input->type) : 1;
  const tw_kernels *level = level_for(partition, p->windows.channels, per_lane);
  const tw_kernels *wide = level_for(partition, p->row_elements, per_lane);
  p->kernel = (is_maximum ? level->pooling.maximum : level->pooling.average)[type];

  const double overhead = 4; /* of a vector of results, in taps */
  double rows = taps_along(&p->axes[TW_DEPTH]) * taps_along(&p->axes[TW_HEIGHT]);
  double columns = taps_along(&p->axes[TW_WIDTH]);
  double vectors =
      (double)tw_divide_up(p->windows.channels, level->lanes * per_lane) * p->axes[TW_WIDTH].output;
  double in_one_pass = vectors * (rows * columns + overhead);
  double in_two = vectors * (columns + overhead) +
                  (double)tw_divide_up(p->row_elements, wide->lanes * per_lane) * (rows + overhead);
  /* An average of integers would round twice. */
  if ((!is_maximum && p->output->type != TWITE_FLOAT32) || in_one_pass <= in_two)
    return in_one_pass;
  p->first_pass = (is_maximum ? wide->pooling.maximum : wide->pooling.average)[type];
  if (!is_maximum) p->kernel = level->pooling.average[TW_POOLED_FLOAT];
  return in_two;
}

static double most_taps(const tw_pooling *shape) {
  double taps = 1;
  for (int a = 0; a < TW_WINDOW_AXES; a++) taps *= taps_along(&shape->axes[a]);
  return taps;
}

static bool sums_fit(const tw_pooling *shape, twite_type type, bool rounds_away) {
  double taps = most_taps(shape);
  if (rounds_away) return taps <= TW_MOST_TAPS_AWAY;
  return type == TWITE_FLOAT32 || taps <= (type == TWITE_INT16 ? 0x1p16 : 0x1p23);
}

static bool rounds_away(const tw_partition *partition, const tw_call *call) {
  return partition->lowering->builtin_rounding && tw_is_byte(call->inputs[0]);
}

static bool suits(const tw_partition *partition, const tw_call *call) {
  return tw_pool_has_short_rows(call->state) &&
         (takes_maximum(call) ||
          sums_fit(call->state, call->inputs[0]->type, rounds_away(partition, call)));
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_pooling *shape = call->state;
  const tw_call *padding = partition->node->padding;
  bool is_maximum = takes_maximum(call);
  pool *p = TW_PLAN_NEW(partition, pool, 1);
  if (!p) return false;
  *p = (pool){.input = tw_input_value(partition->node, 0)->tensor,
              .output = call->outputs[0],
              .axes = shape->axes,
              .is_average = !is_maximum};
  set_limits(p, call->node);
  if (call->node->code == TW_L2_POOL_2D) {
    p->maps = partition->kernels->maps;
    p->limits = (tw_map_constants){p->windows.low, .high = p->windows.high};
    p->windows.low = 0, p->windows.high = INFINITY;
  }
  if (padding) take_border(p, padding);
  const tw_shape *image = &(padding ? padding : call)->inputs[0]->shape;
  const int32_t *width = &image->dims[image->rank - 2];
  p->pixel_bytes = shape->channels * tw_type_size(p->output->type);
  p->input_pixel_bytes = shape->channels * tw_type_size(p->input->type);
  p->image_bytes = p->input->bytes / shape->batches;
  p->row_elements = (size_t)width[0] * shape->channels;
  p->windows.channels = shape->channels;
  p->windows.rounds_away = rounds_away(partition, call);
  p->stride = (size_t)TW_MIN(p->axes[TW_WIDTH].stride, width[0]);
  p->windows.row_stride = (size_t)width[0] * p->input_pixel_bytes;
  p->windows.plane_stride = (size_t)width[-1] * p->windows.row_stride;
  p->stretches =
      tw_find_stretches(partition, &p->axes[TW_WIDTH], p->borders[TW_WIDTH], &p->stretch_count);
  if (!p->stretches) return false;
  p->rows = tw_shape_span(&p->output->shape, 0, p->output->shape.rank - 2);
  size_t tasks =
      tw_task_count(partition, choose_kernels(partition, p, is_maximum) * (double)p->rows);
  p->tasks = TW_MIN(tasks, p->rows);

  tw_step *step = tw_emit(partition->lowering, call->node, "pool", run, p);
  if (!step) return false;
  step->shared_scratch_bytes = p->maps ? p->input->bytes : 0;
  step->thread_scratch_bytes = p->first_pass ? (size_t)width[0] * p->pixel_bytes : 0;
  return true;
}

/* Narrower pixels would need a level that cannot. */
static bool takes_halves(const tw_partition *partition, const tw_call *call) {
  const tw_pooling *shape = call->state;
  return call->node->code == TW_AVERAGE_POOL_2D && most_taps(shape) <= TW_MOST_HALF_TAPS &&
         level_for(partition, shape->channels, 1)->takes_halves;
}

const tw_cpu_op tw_cpu_pooling = {.lower = lower, .suits = suits, .takes_halves = takes_halves};

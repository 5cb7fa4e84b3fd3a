/* A depthwise layer together with the dense layer before it, the pointwise layer after it, or both,
 * run a band of lines at a time. What passes between them stays in cache, and takes no room in the
 * arena. */
#include "backends/cpu/conv/bands.h"

#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/depthwise.h"

/* A smaller tensor stays in L2 anyway. */
#define SMALLEST_TENSOR_BYTES ((size_t)128 << 10)
/* Each band reads all the weights again. */
#define MOST_WEIGHT_BYTES ((size_t)128 << 10)
#define MOST_RING_BYTES ((size_t)512 << 10)
#define BAND_PIXELS ((size_t)12 * TW_TILE_ROWS)
/* Threads each compute the lines that they both need, which should be a small part of the work. */
#define LINES_PER_SHARED_LINE 6

typedef struct bands {
  tw_dense *expand, *project; /* either may be NULL */
  tw_depthwise_layer depthwise;
  size_t band_lines, ring_lines, tasks;
  size_t ring_at, middle_at, dense_scratch_at; /* in a thread's scratch */
} bands;

static size_t span_of(const tw_axis *axis) {
  return (size_t)(axis->filter - 1) * (size_t)axis->dilation + 1;
}

/* Brings into the ring the input lines that outputs up to `last` need. `filled` is the first line
 * that is not there yet. */
static void expand_lines(const bands *b, size_t batch, size_t last, size_t *filled, char *scratch) {
  const tw_axis *axes = b->depthwise.layer.shape.axes, *height = &axes[TW_HEIGHT];
  int64_t end = tw_axis_position(height, (int64_t)last, height->filter - 1) + 1;
  for (end = TW_MIN(end, height->input); (int64_t)*filled < end;) {
    size_t slot = *filled % b->ring_lines,
           count = TW_MIN((size_t)end - *filled, b->ring_lines - slot);
    tw_dense_lines(
        b->expand, batch * (size_t)height->input + *filled, count, (size_t)axes[TW_WIDTH].input,
        scratch + b->ring_at + slot * b->depthwise.input_line_bytes, scratch + b->dense_scratch_at);
    *filled += count;
  }
}

/* Output lines [first, end) of one image. */
static void run_lines(const bands *b, size_t batch, size_t first, size_t end, char *scratch) {
  const tw_depthwise_layer *depthwise = &b->depthwise;
  const tw_convolution *shape = &depthwise->layer.shape;
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  const char *ring = scratch + b->ring_at;
  if (!b->expand)
    ring = (const char *)shape->input->data +
           batch * (size_t)height->input * depthwise->input_line_bytes;
  const tw_epilogue *last = b->project ? &b->project->layer.epilogue : &depthwise->layer.epilogue;
  size_t width = (size_t)shape->axes[TW_WIDTH].output,
         line_bytes = width * last->channels * last->element_size;
  size_t filled = (size_t)TW_MAX(tw_axis_position(height, (int64_t)first, 0), 0);
  tw_depthwise_start(depthwise, scratch);
  for (size_t y = first, count; y < end; y += count) {
    size_t number = batch * (size_t)height->output + y;
    char *output = (char *)last->output->data + number * line_bytes;
    char *middle = b->project ? scratch + b->middle_at : output;
    count = TW_MIN(end - y, b->band_lines);
    if (b->expand) expand_lines(b, batch, y + count - 1, &filled, scratch);
    for (size_t i = 0; i < count; i++) {
      tw_depthwise_line(depthwise, ring, b->ring_lines, number + i,
                        middle + i * depthwise->output_line_bytes, scratch);
    }
    if (b->project)
      tw_dense_pixels(b->project, number * width, count * width, middle, output,
                      scratch + b->dense_scratch_at);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const bands *b = job->state;
  const tw_convolution *shape = &b->depthwise.layer.shape;
  size_t height = (size_t)shape->axes[TW_HEIGHT].output, total = shape->batches * height;
  size_t end = tw_share_start(total, b->tasks, task + 1);
  for (size_t line = tw_share_start(total, b->tasks, task), count; line < end; line += count) {
    count = TW_MIN(end - line, height - line % height);
    run_lines(b, line / height, line % height, line % height + count,
              tw_thread_scratch(job->workspace, thread));
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  return tw_run_tasks(state, workspace, true, ((const bands *)state)->tasks, run_task);
}

static bool suits_as_dense(const tw_convolution *shape) {
  bool is_dynamic = shape->input->type == TWITE_FLOAT32 && shape->filter->quantization.count > 0;
  size_t weight_bytes = tw_tensor_count(shape->filter) * tw_type_size(shape->input->type);
  return shape->groups == 1 && !is_dynamic && weight_bytes <= MOST_WEIGHT_BYTES;
}

/* Whether there are enough lines for the threads, if neighbours each compute `shared_lines`. */
static bool shares_well(const tw_partition *partition, const tw_convolution *shape,
                        size_t shared_lines) {
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool);
  size_t lines = shape->batches * (size_t)shape->axes[TW_HEIGHT].input;
  return threads == 1 || lines >= threads * LINES_PER_SHARED_LINE * TW_MAX(shared_lines, 1);
}

static bool suits_as_depthwise(const tw_partition *partition, const tw_convolution *shape) {
  return tw_depthwise_suits(partition, shape) && shape->input_channels == shape->output_channels;
}

static bool suits_after_expansion(const tw_partition *partition, const tw_convolution *shape) {
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  size_t span = span_of(height),
         line_bytes = shape->input->bytes / shape->batches / (size_t)height->input;
  return suits_as_depthwise(partition, shape) && span >= (size_t)height->stride &&
         span <= MOST_RING_BYTES / line_bytes &&
         shares_well(partition, shape, span - (size_t)height->stride);
}

/* Whether the second of two neighbours can follow the first through its bands. */
static bool pair_pays(const tw_partition *partition, const tw_plan_node *first) {
  const tw_plan_node *next = first->next_member;
  const tw_tensor *passed = tw_result_tensor(first);
  const tw_convolution *shape = &next->convolution;
  if (passed->bytes < SMALLEST_TENSOR_BYTES || tw_tensor_count(passed) > INT32_MAX ||
      !tw_is_fixed(shape)) {
    return false;
  }
  /* An image that is one pixel wide is computed as a single line. */
  if (first->convolution.axes[TW_WIDTH].output == 1) return false;
  /* The epilogue may have written it through a reshape. */
  if (!tw_shape_equal(&passed->shape, &first->own_result->shape)) return false;
  if (suits_as_depthwise(partition, &first->convolution)) {
    return tw_code_of(next) == TW_CONV_2D && tw_is_pointwise(shape) && suits_as_dense(shape) &&
           !tw_depthwise_suits(partition, shape) && shares_well(partition, shape, 0);
  }
  return first->leader == first && tw_code_of(first) == TW_CONV_2D &&
         suits_as_dense(&first->convolution) &&
         !tw_depthwise_suits(partition, &first->convolution) &&
         tw_code_of(next) == TW_DEPTHWISE_CONV_2D && suits_after_expansion(partition, shape);
}

bool tw_bands_pay(const tw_partition *partition, const tw_plan_node *leader) {
  TW_EACH_MEMBER(member, leader) {
    if (member->next_member && !pair_pays(partition, member)) return false;
  }
  return true;
}

static tw_dense *plan_dense(tw_partition *partition, const tw_layer *layer) {
  tw_dense *dense = TW_PLAN_NEW(partition, tw_dense, 1);
  return dense && tw_plan_dense(partition, layer, true, dense) ? dense : NULL;
}

/* Returns the bytes of scratch. */
static size_t lay_out(const tw_partition *partition, bands *b, uint64_t multiply_adds) {
  const tw_depthwise_layer *depthwise = &b->depthwise;
  const tw_convolution *shape = &depthwise->layer.shape;
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool);
  b->tasks = tw_task_count(partition, (double)multiply_adds / (double)partition->kernels->lanes);
  if (b->expand && b->tasks > threads) {
    size_t rounds = shape->batches * (size_t)height->output /
                    (threads * 2 * LINES_PER_SHARED_LINE * span_of(height));
    b->tasks = TW_CLAMP(rounds * threads, threads, b->tasks);
  }
  b->band_lines = tw_divide_up(BAND_PIXELS, (size_t)shape->axes[TW_WIDTH].output);
  b->ring_lines = (size_t)height->input;
  if (b->expand)
    b->ring_lines =
        TW_MIN(b->ring_lines, (b->band_lines - 1) * (size_t)height->stride + span_of(height));
  /* i8x4 may read a little past their last pixel. */
  size_t middle_bytes = b->project ? b->band_lines * depthwise->output_line_bytes + 4 : 0;
  b->ring_at = tw_depthwise_scratch_bytes(depthwise);
  b->middle_at =
      b->ring_at +
      tw_round_up(b->expand ? b->ring_lines * depthwise->input_line_bytes : 0, TW_ALIGNMENT);
  b->dense_scratch_at = b->middle_at + tw_round_up(middle_bytes, TW_ALIGNMENT);
  size_t for_expand = b->expand ? tw_dense_scratch_bytes(b->expand) : 0;
  size_t for_project = b->project ? tw_dense_scratch_bytes(b->project) : 0;
  return b->dense_scratch_at + TW_MAX(for_expand, for_project);
}

bool tw_lower_bands(tw_partition *partition, const tw_layer *layers, size_t count) {
  size_t middle = tw_depthwise_suits(partition, &layers->shape) ? 0 : 1;
  bands *b = TW_PLAN_NEW(partition, bands, 1);
  if (!b) return false;
  if (middle > 0) b->expand = plan_dense(partition, &layers[0]);
  if ((middle > 0 && !b->expand) || !tw_plan_depthwise(partition, &layers[middle], &b->depthwise))
    return false;
  if (count > middle + 1) b->project = plan_dense(partition, &layers[middle + 1]);
  if (count > middle + 1 && !b->project) return false;

  tw_step *step = tw_emit(partition->lowering, layers->node, "depthwise bands", run, b);
  if (!step) return false;
  for (size_t i = 0; i < count; i++) {
    step->multiply_adds += tw_layer_multiply_adds(&layers[i]);
  }
  step->thread_scratch_bytes = lay_out(partition, b, step->multiply_adds);
  return true;
}

/* MediaPipe's max pool that also says where each maximum was, and the unpool that puts it back. */
#include <stdatomic.h>

#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/pooling.h"
#include "ops/call.h"
#include "ops/support/activation.h"

/* Floats count exactly up to here. */
#define MOST_PLACES (1 << 24)

typedef struct plan {
  tw_call *call;
  const tw_pooling_loops *loops;
  tw_float_range limits;
  size_t filter_height, filter_width;
  size_t rows, tasks;          /* rows of the smaller image */
  const tw_stretch *stretches; /* only for the pool */
  size_t stretch_count;
  atomic_bool *met_stray; /* only for the unpool */
} plan;

static void pool_row(const plan *p, size_t row) {
  const tw_pooling *shape = p->call->state;
  const tw_axis *down = &shape->axes[TW_HEIGHT], *across = &shape->axes[TW_WIDTH];
  size_t channels = shape->channels, row_length = (size_t)across->input * channels;
  tw_stretch rows = tw_window_at(down, NULL, row % (size_t)down->output);
  size_t input_row = row / (size_t)down->output * (size_t)down->input + rows.input;
  int64_t rows_cut = (int64_t)rows.input - tw_axis_position(down, (int64_t)rows.output, 0);
  for (const tw_stretch *s = p->stretches; s < p->stretches + p->stretch_count; s++) {
    size_t from = input_row * row_length + s->input * channels;
    size_t to = (row * (size_t)across->output + s->output) * channels;
    int64_t columns_cut = (int64_t)s->input - tw_axis_position(across, (int64_t)s->output, 0);
    tw_pool_windows windows = {
        .pixels = s->length,
        .channels = channels,
        .input = (const float *)p->call->inputs[0]->data + from,
        .input_pixel_stride =
            (size_t)TW_MIN(across->stride, across->input) * channels * sizeof(float),
        .planes = 1,
        .rows = rows.taps,
        .columns = s->taps,
        .row_stride = row_length * sizeof(float),
        .output = (float *)p->call->outputs[0]->data + to,
        .low = p->limits.low,
        .high = p->limits.high,
    };
    tw_places places = {(float *)p->call->outputs[1]->data + to,
                        (int32_t)(rows_cut * across->filter + columns_cut), across->filter};
    p->loops->maximum_and_place(&windows, &places);
  }
}

static void unpool_row(const plan *p, size_t row) {
  const int32_t *dims = p->call->inputs[0]->shape.dims;
  size_t length = (size_t)dims[2] * (size_t)dims[3], output_length = length * p->filter_width;
  tw_unpooling unpooling = {
      .pixels = (size_t)dims[2],
      .channels = (size_t)dims[3],
      .values = (const float *)p->call->inputs[0]->data + row * length,
      .places = (const float *)p->call->inputs[1]->data + row * length,
      .rows = p->filter_height,
      .columns = p->filter_width,
      .output = (float *)p->call->outputs[0]->data + row * p->filter_height * output_length,
      .row_stride = output_length * sizeof(float),
      .low = p->limits.low,
      .high = p->limits.high,
  };
  if (!p->loops->unpool(&unpooling)) atomic_store(p->met_stray, true);
}

static void run_task(const void *context, size_t task, int thread) {
  const plan *p = ((const tw_job *)context)->state;
  size_t end = tw_share_start(p->rows, p->tasks, task + 1);
  for (size_t row = tw_share_start(p->rows, p->tasks, task); row < end; row++) {
    (p->stretches ? pool_row : unpool_row)(p, row);
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const plan *p = state;
  tw_run_tasks(p, workspace, true, p->tasks, run_task);
  if (!atomic_exchange(p->met_stray, false)) return true;
  /* The reference kernel finds the bad index again, and words the error. */
  p->call->error = workspace->error;
  return tw_call_run(p->call, NULL);
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_node *node = call->node;
  int64_t height = tw_node_integer(node, "filter_height");
  int64_t width = tw_node_integer(node, "filter_width");
  bool is_pool = node->code == TW_MAX_POOL_WITH_ARGMAX;
  if (height * width >= MOST_PLACES || (is_pool && !tw_pool_has_short_rows(call->state))) {
    return tw_lower_on_reference(partition, call);
  }
  plan *p = TW_PLAN_NEW(partition, plan, 1);
  atomic_bool *met_stray = TW_PLAN_NEW(partition, atomic_bool, 1);
  if (!p || !met_stray) return false;
  const tw_tensor *smaller = is_pool ? call->outputs[0] : call->inputs[0];
  double vectors = (double)tw_tensor_count(smaller) / (double)partition->kernels->lanes;
  *p = (plan){
      .call = call,
      .loops = &partition->kernels->pooling,
      .limits = tw_activation_range((int32_t)tw_node_integer(node, "fused_activation_function")),
      .filter_height = (size_t)height,
      .filter_width = (size_t)width,
      .rows = tw_shape_span(&smaller->shape, 0, 2),
      .tasks = tw_task_count(partition, 3 * vectors * (double)(height * width)),
      .met_stray = met_stray,
  };
  p->tasks = TW_MIN(p->tasks, p->rows);
  if (is_pool) {
    const tw_pooling *shape = call->state;
    p->stretches = tw_find_stretches(partition, &shape->axes[TW_WIDTH], NULL, &p->stretch_count);
    if (!p->stretches) return false;
  }
  if (!tw_emit(partition->lowering, node, is_pool ? "argmax pool" : "unpool", run, p)) return false;
  return true;
}

const tw_cpu_op tw_cpu_argmax_pooling = {NULL, .lower = lower};

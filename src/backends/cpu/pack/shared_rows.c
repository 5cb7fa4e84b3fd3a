#include "backends/cpu/pack/shared_rows.h"

#define FEWEST_ROWS 16
#define FEWEST_CHANNELS 32

typedef struct quantizer {
  const tw_kernels *kernels;
  const tw_tensor *floats, *result;
  size_t rows, channels, tasks;
} quantizer;

static void run_task(const void *context, size_t task, int thread) {
  const quantizer *q = ((const tw_job *)context)->state;
  tw_operands kind = tw_shared_rows_kind(q->kernels);
  size_t first = tw_share_start(q->rows, q->tasks, task);
  size_t stride = q->channels * tw_activation_size(kind);
  tw_map map = {tw_share_start(q->rows, q->tasks, task + 1) - first,
                q->channels,
                tw_shared_row(q->result, q->channels, stride, first),
                stride,
                .a = (const float *)q->floats->data + first * q->channels,
                .a_stride = q->channels * sizeof(float)};
  q->kernels->quantize_rows(&map, kind, tw_shared_quantization(q->result) + first);
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const quantizer *q = state;
  return tw_run_tasks(q, workspace, true, q->tasks, run_task);
}

bool tw_shared_rows_pay(const tw_convolution *shape) {
  size_t channels = shape->input_channels, rows = tw_tensor_count(shape->input) / channels;
  return channels >= FEWEST_CHANNELS && channels % 4 == 0 && rows >= FEWEST_ROWS &&
         rows <= INT32_MAX;
}

bool tw_lower_shared_rows(tw_partition *partition, const tw_plan_node *node) {
  quantizer *q = TW_PLAN_NEW(partition, quantizer, 1);
  if (!q) return false;
  const tw_tensor *floats = tw_input_tensor(node, 0);
  size_t count = tw_tensor_count(floats), channels = node->convolution.input_channels;
  *q = (quantizer){
      partition->kernels,
      floats,
      tw_result_tensor(node),
      count / channels,
      channels,
      tw_task_count(partition, 4.0 * (double)count / (double)partition->kernels->lanes)};
  return tw_emit(partition->lowering, node->call->node, "quantize rows", run, q);
}

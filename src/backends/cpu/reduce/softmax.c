/* SOFTMAX and LOG_SOFTMAX. Quantized results are within 1 LSB of the reference's. */
#include <float.h>
#include <math.h>

#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/reduce.h"
#include "base/rounded_math.h"
#include "base/selection.h"
#include "ops/nn/softmax.h"

/* The maximum's weight. With the reference's precision, long rows of tiny weights sum alike. */
#define FULL_WEIGHT 0x1p19f
/* From this many rows of two bytes on, a table of all results is worth making. */
#define ROWS_FOR_TABLE 64

typedef struct softmax {
  const tw_tensor *input, *output;
  tw_softmax_kernel *kernel;
  tw_softmax whole;
  const float *real_weights; /* under `builtin_rounding`, instead of the kernel and its own */
  size_t row_bytes, tasks;
  /* For rows of two bytes: both results, by the first less the second, plus 255. */
  uint8_t (*pairs)[2];
} softmax;

/* The sum of floats depends on its order, so this cannot use vectors. */
static void softmax_in_order(const tw_softmax *s, const float *weights) {
  const uint8_t *from = s->input, to_unsigned = s->range.flip ^ 0x80;
  uint8_t *to = s->output;
  for (size_t y = 0; y < s->rows; y++, from += s->count, to += s->count) {
    int peak = 0;
    float sum = 0;
    for (size_t i = 0; i < s->count; i++) peak = TW_MAX(peak, from[i] ^ to_unsigned);
    for (size_t i = 0; i < s->count; i++) sum += weights[peak - (from[i] ^ to_unsigned)];
    float factor = 1 / (sum / s->lsbs);
    for (size_t i = 0; i < s->count; i++) {
      double share = weights[peak - (from[i] ^ to_unsigned)] * factor;
      int value = (int)(share + 0.5) + s->range.zero_point;
      to[i] = (uint8_t)TW_MIN(value, s->range.high) ^ s->range.flip;
    }
  }
}

static void compute(const softmax *s, const tw_softmax *part) {
  if (s->real_weights) {
    softmax_in_order(part, s->real_weights);
  } else {
    s->kernel(part);
  }
}

static void look_up_pairs(const softmax *s, const tw_softmax *part) {
  const uint8_t *from = part->input, *end = from + 2 * part->rows, flip = part->range.flip ^ 0x80;
  uint8_t(*pairs)[2] = s->pairs + UINT8_MAX;
  for (uint8_t *to = part->output; from < end; from += 2, to += 2) {
    memcpy(to, pairs[(from[0] ^ flip) - (from[1] ^ flip)], 2);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const softmax *s = ((const tw_job *)context)->state;
  tw_softmax part = s->whole;
  size_t first = tw_share_start(part.rows, s->tasks, task);
  part.rows = tw_share_start(part.rows, s->tasks, task + 1) - first;
  part.input = (const char *)s->input->data + first * s->row_bytes;
  part.output = (char *)s->output->data + first * s->row_bytes;
  if (s->pairs) {
    look_up_pairs(s, &part);
  } else {
    compute(s, &part);
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const softmax *s = state;
  return tw_run_tasks(s, workspace, s->tasks > 1, s->tasks, run_task);
}

static bool tabulate_pairs(tw_partition *partition, softmax *s) {
  tw_softmax all = s->whole;
  all.rows = 2 * UINT8_MAX + 1;
  s->pairs = tw_lowering_allocate(partition->lowering, all.rows, sizeof *s->pairs);
  if (!s->pairs) return false;
  for (int i = 0; i < (int)all.rows; i++) {
    s->pairs[i][0] = (uint8_t)(TW_MAX(i - UINT8_MAX, 0) ^ all.range.flip ^ 0x80);
    s->pairs[i][1] = (uint8_t)(TW_MAX(UINT8_MAX - i, 0) ^ all.range.flip ^ 0x80);
  }
  all.input = all.output = s->pairs;
  compute(s, &all);
  return true;
}

static bool weigh_in_integers(tw_partition *partition, softmax *s) {
  uint32_t *weights = TW_PLAN_NEW(partition, uint32_t, UINT8_MAX + 1);
  if (!weights) return false;
  double weight = FULL_WEIGHT, decay = exp(-(double)s->input->scale * s->whole.beta);
  for (int distance = 0; distance <= UINT8_MAX && weight >= 0.5; distance++) {
    weights[distance] = (uint32_t)lrint(weight);
    weight *= decay;
  }
  s->whole.weights = weights;
  return true;
}

/* As TensorFlow Lite's built-in kernel does. */
static bool weigh_in_floats(tw_partition *partition, softmax *s) {
  float *weights = TW_PLAN_NEW(partition, float, UINT8_MAX + 1);
  if (!weights) return false;
  float slope = -s->input->scale * s->whole.beta;
  weights[0] = 1; /* whatever the slope */
  for (int distance = 1; distance <= UINT8_MAX; distance++) {
    weights[distance] = tw_expf(slope * (float)distance);
  }
  s->real_weights = weights;
  return true;
}

static bool plan_bytes(tw_partition *partition, softmax *s) {
  bool as_builtin = partition->lowering->builtin_rounding;
  if (!(as_builtin ? weigh_in_floats : weigh_in_integers)(partition, s)) return false;
  s->whole.lsbs = 1 / s->output->scale;
  s->whole.range = tw_byte_range_of(s->output, 0);
  return s->whole.count != 2 || s->whole.rows < ROWS_FOR_TABLE || tabulate_pairs(partition, s);
}

static bool is_logarithm(const tw_node *node) {
  return TW_KEEPS(LOG_SOFTMAX) && node->code == TW_LOG_SOFTMAX;
}

static bool plan_byte_logarithms(tw_partition *partition, const tw_call *call, softmax *s) {
  s->kernel = partition->kernels->softmax.byte_logarithms;
  s->whole.beta = 1;
  if (!weigh_in_integers(partition, s)) return false;
  /* A larger step is beyond the reach anyway. */
  s->whole.beta = TW_MIN(s->input->scale, 64), s->whole.lsbs = 16;
  s->whole.reach = tw_log_softmax_reach(call);
  s->whole.range = tw_byte_range_of(s->output, 0);
  return true;
}

/* Under `builtin_rounding`, logarithms of bytes keep the operator's own fixed point. */
static bool suits(const tw_partition *partition, const tw_call *call) {
  return !is_logarithm(call->node) || !tw_is_byte(call->inputs[0]) ||
         (tw_log_softmax_reach(call) >= 0 && !partition->lowering->builtin_rounding);
}

static bool lower(tw_partition *partition, tw_call *call) {
  tw_tensor *input = call->inputs[0];
  size_t count = (size_t)input->shape.dims[input->shape.rank - 1];
  size_t rows = tw_tensor_count(input) / count;
  softmax *s = TW_PLAN_NEW(partition, softmax, 1);
  if (!s) return false;
  const tw_kernels *kernels =
      count == 2 && rows > 4 ? partition->kernels : tw_kernels_for_rows(partition, count, false);
  *s = (softmax){
      .input = input,
      .output = call->outputs[0],
      .kernel = tw_is_byte(input) ? kernels->softmax.bytes : kernels->softmax.floats,
      .whole = {rows, count, .beta = tw_node_float(call->node, "beta")},
      .row_bytes = count * tw_type_size(input->type),
  };
  if (is_logarithm(call->node) && tw_is_byte(input)) {
    if (!plan_byte_logarithms(partition, call, s)) return false;
  } else if (is_logarithm(call->node)) {
    s->kernel = kernels->softmax.logarithms;
  } else if (tw_is_byte(input) && !plan_bytes(partition, s)) {
    return false;
  }
  double row_cycles = (double)count * (tw_is_byte(input) ? 2 : 8 / (double)kernels->lanes);
  s->tasks = tw_task_count(partition, (double)rows * (count == 2 ? 2 : 20 + row_cycles));
  s->tasks = TW_MIN(s->tasks, rows);
  if (!tw_emit(partition->lowering, call->node, "softmax", run, s)) return false;
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *output = tw_node_output(subgraph, node, 0);
  if (node->code == TW_LOG_SOFTMAX)
    return output->type == TWITE_FLOAT32 || tw_is_byte(output) ? NULL : TW_DECLINE_TYPES;
  float beta = tw_node_float(node, "beta");
  if (output->type != TWITE_FLOAT32 && !tw_is_byte(output)) return TW_DECLINE_TYPES;
  if (tw_is_byte(output) && output->scale < 0x1p-10f) return "its output's scale is too fine";
  return beta > 0 && beta < FLT_MAX / 2 ? NULL : "its beta is not an ordinary positive number";
}

const tw_cpu_op tw_cpu_softmax = {decline, .lower = lower, .suits = suits};

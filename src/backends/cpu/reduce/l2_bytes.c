/* L2_NORMALIZATION of bytes. Each row is an exact sum of squares, and then one multiplication. That
 * of floats is a norm node instead. */
#include <math.h>

#include "backends/cpu/operators.h"

/* A fixed count lets compilers vectorise the sum. */
#define RUN ((size_t)32)

typedef struct l2_bytes {
  const tw_tensor *input, *output;
  tw_map_kernel *scale;
  tw_map_constants constants;
  size_t rows, count, tasks;
} l2_bytes;

static inline int32_t square_of(uint8_t byte, uint8_t flip, int16_t zero_point) {
  int16_t value = (int16_t)((byte ^ flip) - zero_point);
  return value * value;
}

static int64_t sum_squares(const uint8_t *row, size_t count, uint8_t flip, int16_t zero_point) {
  int64_t sum = 0;
  size_t at = 0;
  for (; at + RUN <= count; at += RUN) {
    int32_t run = 0;
    for (size_t i = 0; i < RUN; i++) run += square_of(row[at + i], flip, zero_point);
    sum += run;
  }
  for (; at < count; at++) sum += square_of(row[at], flip, zero_point);
  return sum;
}

static void run_task(const void *context, size_t task, int thread) {
  const l2_bytes *n = ((const tw_job *)context)->state;
  tw_map_constants c = n->constants;
  uint8_t flip = c.is_unsigned ? 0 : 0x80;
  size_t end = tw_share_start(n->rows, n->tasks, task + 1);
  for (size_t y = tw_share_start(n->rows, n->tasks, task); y < end; y++) {
    const uint8_t *row = (const uint8_t *)n->input->data + y * n->count;
    int64_t sum = sum_squares(row, n->count, flip, (int16_t)(c.a_zero_point + flip));
    c.a_scale = 128 / sqrtf((float)TW_MAX(sum, 1));
    n->scale(&(tw_map){1, n->count, (char *)n->output->data + y * n->count, .a = row, .b = row,
                       .b_is_scalar = true},
             &c);
  }
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const l2_bytes *n = state;
  return tw_run_tasks(n, workspace, n->tasks > 1, n->tasks, run_task);
}

/* The sum of bytes serves, with no share for its second operand. */
static bool lower(tw_partition *partition, tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  size_t count = (size_t)input->shape.dims[input->shape.rank - 1], rows = input->bytes / count;
  if (!tw_is_byte(input) || partition->lowering->builtin_rounding)
    return tw_lower_on_reference(partition, call);
  l2_bytes *n = TW_PLAN_NEW(partition, l2_bytes, 1);
  if (!n) return false;
  size_t tasks = tw_task_count(partition, (double)input->bytes + 50 * (double)rows);
  *n = (l2_bytes){input,
                  call->outputs[0],
                  partition->kernels->maps[TW_MAP_ADD_BYTES],
                  {.a_zero_point = input->zero_point,
                   .is_unsigned = input->type == TWITE_UINT8,
                   .range = tw_byte_range_of(call->outputs[0], 0)},
                  rows,
                  count,
                  TW_MIN(tasks, rows)};
  return tw_emit(partition->lowering, call->node, "normalize rows", run, n);
}

const tw_cpu_op tw_cpu_l2_normalization = {.lower = lower};

#include "backends/cpu/partition.h"

#include "ops/support/activation.h"

/* A job costs under a microsecond. A small step that stays on one thread pays more than that to
 * fetch its input from the other cores' caches. */
#define CYCLES_PER_THREAD 3000.0
#define CYCLES_PER_TASK 30000.0
#define TASKS_PER_THREAD 8.0
/* A run stops only between tasks. */
#define LONGEST_TASK_CYCLES 5e7
#define MOST_ROUNDS 1e6

tw_byte_range tw_byte_range_of(const tw_tensor *tensor, int32_t activation) {
  tw_integer_range range = tw_quantized_range(tw_activation_range(activation), tensor);
  int32_t shift = tensor->type == TWITE_UINT8 ? 128 : 0;
  return (tw_byte_range){(int8_t)(tensor->zero_point - shift), (int8_t)(range.low - shift),
                         (int8_t)(range.high - shift), (uint8_t)shift};
}

bool tw_lower_on_reference(tw_partition *partition, tw_call *call) {
  return tw_emit_reference(partition->lowering, call);
}

size_t tw_task_count(const tw_partition *partition, double cycles) {
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool);
  double long_rounds = cycles / (LONGEST_TASK_CYCLES * (double)threads);
  if (long_rounds >= TASKS_PER_THREAD) return threads * (size_t)TW_MIN(long_rounds, MOST_ROUNDS);
  if (threads == 1 || cycles < 2 * CYCLES_PER_THREAD) return 1;
  double rounds = cycles / (CYCLES_PER_TASK * (double)threads);
  return threads * (size_t)TW_CLAMP(rounds, 1, TASKS_PER_THREAD);
}

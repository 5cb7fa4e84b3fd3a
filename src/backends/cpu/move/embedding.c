/* EMBEDDING_LOOKUP. Each row is copied, or dequantized in spans that share a scale. */
#include "backends/cpu/operators.h"
#include "ops/call.h"

/* A float16 result passes through this many floats at a time. It is even, as spans of nibbles are.
 */
#define PIECE ((size_t)1024)
/* Rows are copied this many at a time. */
#define LISTED ((size_t)256)
#define LISTED_SPANS ((size_t)64)

typedef struct embedding {
  tw_call *call;
  const tw_tensor *ids, *table, *output;
  const tw_kernels *kernels;
  size_t count;       /* of the ids */
  size_t spans, span; /* A row has that many spans, of that many elements with one scale. */
  size_t tasks;
} embedding;

/* The values from element `first` on, as a span with that scale and zero point. */
static inline tw_quantized_span values_at(const void *data, twite_type type, size_t first,
                                          float scale, float zero_point) {
  /* Old converters labelled symmetric int8 weights as uint8. */
  bool is_unsigned = type == TWITE_UINT4 || (type == TWITE_UINT8 && zero_point != 0);
  return (tw_quantized_span){
      (const char *)data + (first >> (type != TWITE_INT8 && type != TWITE_UINT8)), scale,
      zero_point, is_unsigned};
}

/* The same with those of span `span`, in which `first` lies. */
static tw_quantized_span span_at(const tw_tensor *table, size_t span, size_t first) {
  const tw_blocks *blocks = table->blocks;
  if (!blocks) {
    size_t own = table->quantization.count > 1 ? span : 0;
    return values_at(table->data, table->type, first, table->quantization.scales[own],
                     (float)table->quantization.zero_points[own]);
  }
  const void *scales = blocks->scales->data;
  float scale = blocks->scales->type == TWITE_FLOAT16
                    ? tw_float_from_half(((const uint16_t *)scales)[span])
                    : ((const float *)scales)[span];
  return values_at(table->data, table->type, first, scale,
                   blocks->zero_points ? (float)tw_tensor_integer(blocks->zero_points, span) : 0);
}

/* Spans are listed, since a call for each would take longer than a short one does. */
static void dequantize_rows(const embedding *e, size_t first, size_t end) {
  const tw_tensor *table = e->table;
  const twite_quantization q = table->quantization;
  const uint32_t *ids = e->ids->data;
  const void *data = table->data;
  twite_type type = table->type;
  size_t length = e->span, row_mask = q.count > 1 ? SIZE_MAX : 0;
  tw_quantized_span list[LISTED_SPANS];
  for (size_t at = first * e->spans, row = first, within = 0, count; at < end * e->spans;
       at += count) {
    count = TW_MIN(end * e->spans - at, LISTED_SPANS);
    if (table->blocks) {
      for (size_t i = 0; i < count; i++) {
        size_t span = ids[row] * e->spans + within;
        list[i] = span_at(table, span, span * length);
        if (++within == e->spans) within = 0, row++;
      }
    } else {
      for (size_t i = 0; i < count; i++) {
        size_t id = ids[at + i];
        list[i] = values_at(data, type, id * length, q.scales[id & row_mask],
                            (float)q.zero_points[id & row_mask]);
      }
    }
    e->kernels->movement.dequantize(list, count, length, !tw_is_byte(table),
                                    (float *)e->output->data + at * length);
  }
}

static void dequantize_to_halves(const embedding *e, size_t row, char *to) {
  for (size_t span = row * e->spans; span < (row + 1) * e->spans; span++) {
    for (size_t at = 0, count; at < e->span; at += count, to += count * sizeof(uint16_t)) {
      float wide[PIECE];
      count = TW_MIN(e->span - at, PIECE);
      tw_quantized_span part = span_at(e->table, span, span * e->span + at);
      e->kernels->movement.dequantize(&part, 1, count, !tw_is_byte(e->table), wide);
      e->kernels->movement.casts[TW_CAST_FLOAT_TO_HALF](&(tw_map){1, count, to, .a = wide},
                                                        &(tw_map_constants){0});
    }
  }
}

static void copy_rows(const embedding *e, size_t first, size_t end, size_t bytes) {
  const uint32_t *ids = e->ids->data;
  size_t offsets[LISTED];
  for (size_t count; first < end; first += count) {
    count = TW_MIN(end - first, LISTED);
    for (size_t i = 0; i < count; i++) offsets[i] = ids[first + i] * bytes;
    e->kernels->movement.gather(count, bytes, e->table->data, offsets,
                                (char *)e->output->data + first * bytes);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const embedding *e = ((const tw_job *)context)->state;
  const int32_t *ids = e->ids->data;
  size_t bytes = e->output->bytes / e->count, end = tw_share_start(e->count, e->tasks, task + 1);
  /* Reading one row can make a whole huge page of the file resident. */
  size_t together = e->table->is_packed && *e->table->is_packed ? 2 : e->count;
  for (size_t first = tw_share_start(e->count, e->tasks, task); first < end; first += together) {
    size_t last = TW_MIN(first + together, end);
    if (e->output->type == e->table->type) {
      copy_rows(e, first, last, bytes);
    } else if (e->output->type == TWITE_FLOAT32) {
      dequantize_rows(e, first, last);
    } else {
      for (size_t i = first; i < last; i++) {
        dequantize_to_halves(e, (size_t)ids[i], (char *)e->output->data + i * bytes);
      }
    }
    tw_tensor_evict_if_packed(e->table);
  }
  (void)thread;
}

/* The operator's own kernel words the error for an index that is out of range. */
static bool run(void *state, const tw_workspace *workspace) {
  const embedding *e = state;
  const uint32_t *ids = e->ids->data;
  for (size_t i = 0; i < e->count; i++) {
    if (ids[i] < (uint32_t)e->table->shape.dims[0]) continue;
    e->call->error = workspace->error;
    return tw_call_run(e->call, workspace->shared_scratch);
  }
  return tw_run_tasks(e, workspace, e->tasks > 1, e->tasks, run_task);
}

static size_t span_of(const tw_tensor *table) {
  return table->blocks ? (size_t)table->blocks->size
                       : tw_shape_span(&table->shape, 1, table->shape.rank);
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_tensor *table = call->inputs[1], *output = call->outputs[0];
  embedding *e = TW_PLAN_NEW(partition, embedding, 1);
  if (!e) return false;
  size_t count = tw_tensor_count(call->inputs[0]);
  size_t tasks = tw_task_count(partition, (double)output->bytes / 16 + 10 * (double)count);
  *e = (embedding){.call = call,
                   .ids = call->inputs[0],
                   .table = table,
                   .output = output,
                   .kernels = partition->kernels,
                   .count = count,
                   .spans = tw_tensor_count(output) / count / span_of(table),
                   .span = span_of(table),
                   /* Threads would make more pages of a packed table resident at once. */
                   .tasks = table->is_packed ? 1 : TW_MIN(tasks, count)};
  tw_step *step = tw_emit(partition->lowering, call->node, "lookup", run, e);
  if (step) step->shared_scratch_bytes = call->scratch_bytes;
  return step;
}

/* A span must start at a whole byte, and a blockwise table must have rows of whole blocks. */
static bool suits(const tw_partition *partition, const tw_call *call) {
  const tw_tensor *table = call->inputs[1];
  (void)partition;
  if (call->outputs[0]->type == table->type) return true;
  return (tw_is_byte(table) || (tw_type_bits(table->type) == 4 && span_of(table) % 2 == 0)) &&
         (!table->blocks || table->shape.rank > 1);
}

const tw_cpu_op tw_cpu_embedding = {.lower = lower, .suits = suits};

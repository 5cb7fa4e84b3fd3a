/* The driver that takes LSTM and RNN cells through a sequence, in one direction or both. */
#include "ops/recurrent/recurrent.h"

/* Inputs do not depend on the state, so about this many vectors share one pass over their weights.
 */
#define VECTORS_AT_ONCE 32

bool tw_require_merged_outputs(tw_call *call, bool merge_outputs) {
  int count = call->variant == TW_BIDIRECTIONAL && !merge_outputs ? 2 : 1;
  TW_REQUIRE(call, call->output_count == count, "it has %d outputs, but merge_outputs asks for %d",
             call->output_count, count);
  return true;
}

tw_sequence *tw_new_sequence(tw_call *call, bool time_major, int32_t activation, bool asymmetric) {
  const int32_t *dims = call->inputs[0]->shape.dims;
  int rank = call->variant == TW_SINGLE_STEP ? 2 : 3;
  if (!tw_require_rank(call, call->inputs[0], rank, rank)) return NULL;
  size_t batches = (size_t)dims[rank == 3 && time_major];
  tw_sequence *sequence = tw_new_recurrent(call, sizeof *sequence, batches, activation, asymmetric);
  if (!sequence) return NULL;
  if (rank == 3) sequence->layer.steps = (size_t)dims[!time_major];
  sequence->time_major = time_major;
  sequence->span = TW_MIN(sequence->layer.steps, tw_divide_up(VECTORS_AT_ONCE, TW_MAX(batches, 1)));
  return sequence;
}

static bool init_stream(tw_call *call, tw_stream *stream, const tw_tensor *tensor, tw_stack weights,
                        size_t units) {
  const tw_sequence *sequence = call->state;
  tw_shape shape = call->inputs[0]->shape;
  int last = shape.rank - 1;
  if (!tw_require_rank(call, tensor, shape.rank, shape.rank)) return false;
  shape.dims[last] = tensor->shape.dims[last];
  if (!tw_require_shape(call, tensor, &shape)) return false;
  stream->tensor = tensor;
  size_t width = (size_t)shape.dims[last], capacity = sequence->span * sequence->layer.batches;
  if (!sequence->time_major && sequence->layer.batches > 1 && sequence->layer.steps > 1) {
    stream->gathered = tw_call_allocate(call, capacity * width, tw_type_size(tensor->type));
    if (!stream->gathered) return false;
  }
  stream->matrix = tw_add_matrix(call, weights, units, width, capacity);
  return stream->matrix != NULL;
}

static bool connect_cell(tw_call *call, tw_cell *cell, const tw_cell_operands *o) {
  tw_sequence *sequence = call->state;
  bool backward = sequence->cells[0] != NULL, has_auxiliary = o->auxiliary_weights.count > 0;
  sequence->cells[backward] = cell;
  *cell = (tw_cell){.state = o->state, .width = o->width, .units = o->units, .biases = o->biases};
  TW_REQUIRE(call, o->auxiliary_input || !has_auxiliary,
             "it has auxiliary weights, but no auxiliary input");
  bool replaced = backward && o->auxiliary_input && !has_auxiliary;
  if (!tw_require_batches(call, o->state, o->width) ||
      !init_stream(call, &cell->input, replaced ? o->auxiliary_input : call->inputs[0], o->weights,
                   o->units) ||
      (has_auxiliary &&
       !init_stream(call, &cell->auxiliary, o->auxiliary_input, o->auxiliary_weights, o->units))) {
    return false;
  }
  if (o->recurrent_weights.count > 0) {
    cell->recurrent =
        tw_add_matrix(call, o->recurrent_weights, o->units, o->width, sequence->layer.batches);
    if (!cell->recurrent) return false;
  }
  if (o->state->type != TWITE_FLOAT32) return true;
  const tw_matrix *matrix = cell->input.matrix;
  cell->sums =
      tw_call_allocate(call, tw_size_multiply(matrix->capacity, matrix->rows), sizeof(float));
  return cell->sums != NULL;
}

void *tw_add_cell(tw_call *call, size_t size, const tw_cell_operands *operands) {
  tw_cell *cell = tw_call_allocate(call, 1, size);
  return cell && connect_cell(call, cell, operands) ? cell : NULL;
}

bool tw_set_sequence_outputs(tw_call *call) {
  tw_cell *const *cells = ((const tw_sequence *)call->state)->cells;
  int64_t width = 0;
  for (int i = 0; i < 2 && cells[i]; i++) {
    bool merged = call->output_count == 1;
    width = (merged ? width : 0) + (int64_t)cells[i]->width;
    tw_shape shape = call->inputs[0]->shape;
    shape.rank--;
    if (!tw_append_dim(call, &shape, width) || !tw_set_output(call, merged ? 0 : i, &shape)) {
      return false;
    }
  }
  return true;
}

/* Where the vector of one step and batch lies in an input or output. */
static char *vector_at(const tw_sequence *sequence, const tw_tensor *tensor, size_t step,
                       size_t batch) {
  const tw_recurrent *layer = &sequence->layer;
  size_t index = sequence->time_major ? step * layer->batches + batch : batch * layer->steps + step;
  size_t width = (size_t)tensor->shape.dims[tensor->shape.rank - 1];
  return (char *)tensor->data + index * width * tw_type_size(tensor->type);
}

/* The vectors of `count` steps from `first`, by step and then by batch. */
static const void *load_steps(const tw_sequence *sequence, const tw_stream *stream, size_t first,
                              size_t count) {
  char *to = stream->gathered;
  if (!to) return vector_at(sequence, stream->tensor, first, 0);
  size_t bytes = stream->matrix->columns * tw_type_size(stream->tensor->type);
  for (size_t step = first; step < first + count; step++) {
    for (size_t b = 0; b < sequence->layer.batches; b++, to += bytes) {
      memcpy(to, vector_at(sequence, stream->tensor, step, b), bytes);
    }
  }
  return stream->gathered;
}

/* Returns the `sums` of those steps. */
static void *multiply_inputs(const tw_sequence *sequence, const tw_cell *cell, size_t first,
                             size_t count) {
  const tw_recurrent *layer = &sequence->layer;
  const tw_stream *input = &cell->input, *auxiliary = &cell->auxiliary;
  const void *values = load_steps(sequence, input, first, count);
  size_t vectors = count * layer->batches;
  if (!cell->sums) {
    tw_multiply_int8(layer, input->matrix, values, input->tensor->zero_point, vectors);
    return input->matrix->products;
  }
  tw_start_sums(&cell->biases, cell->units, vectors, cell->sums);
  tw_accumulate(layer, input->matrix, values, vectors, cell->sums);
  if (auxiliary->tensor) {
    values = load_steps(sequence, auxiliary, first, count);
    tw_accumulate(layer, auxiliary->matrix, values, vectors, cell->sums);
  }
  return cell->sums;
}

/* Writes its results `offset` bytes into the vectors of the output, and returns their size. */
static size_t run_cell(const tw_sequence *sequence, bool backward, const tw_tensor *output,
                       size_t offset) {
  const tw_recurrent *layer = &sequence->layer;
  const tw_cell *cell = sequence->cells[backward];
  const char *state = cell->state->data;
  size_t bytes = cell->width * tw_type_size(cell->state->type);
  size_t step_bytes = layer->batches * cell->input.matrix->rows * sizeof(int32_t);
  for (size_t done = 0; cell->state->bytes > 0 && done < layer->steps; done += sequence->span) {
    size_t count = TW_MIN(layer->steps - done, sequence->span);
    if (!tw_may_spend(cell->input.matrix->interrupt, count * step_bytes)) break;
    size_t first = backward ? layer->steps - done - count : done;
    char *sums = multiply_inputs(sequence, cell, first, count);
    for (size_t i = 0; i < count; i++) {
      size_t at = backward ? count - 1 - i : i;
      cell->step(layer, cell, sums + at * step_bytes);
      for (size_t b = 0; b < layer->batches; b++) {
        memcpy(vector_at(sequence, output, first + at, b) + offset, state + b * bytes, bytes);
      }
    }
  }
  return bytes;
}

bool tw_run_sequence(tw_call *call) {
  const tw_sequence *sequence = call->state;
  bool merged = call->output_count == 1;
  size_t bytes = run_cell(sequence, false, call->outputs[0], 0);
  if (sequence->cells[1]) run_cell(sequence, true, call->outputs[!merged], merged ? bytes : 0);
  return true;
}

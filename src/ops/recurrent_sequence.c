/* The driver that takes LSTM and RNN cells through a sequence, in one direction or both. */
#include "ops/recurrent.h"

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
  return sequence;
}

static bool init_stream(tw_call *call, tw_stream *stream, const tw_tensor *tensor) {
  const tw_sequence *sequence = call->state;
  tw_shape shape = call->inputs[0]->shape;
  int last = shape.rank - 1;
  if (!tw_require_rank(call, tensor, shape.rank, shape.rank)) return false;
  shape.dims[last] = tensor->shape.dims[last];
  if (!tw_require_shape(call, tensor, &shape)) return false;
  stream->tensor = tensor;
  size_t width = (size_t)shape.dims[last];
  if (!sequence->time_major && sequence->layer.batches > 1 && sequence->layer.steps > 1) {
    stream->gathered = tw_allocate_batches(call, width, tw_type_size(tensor->type));
    if (!stream->gathered) return false;
  }
  return tw_init_vectors(call, &stream->vectors, width, tensor->zero_point);
}

static bool connect_cell(tw_call *call, tw_cell *cell, const tw_tensor *state, size_t width,
                         const tw_tensor *auxiliary, bool has_auxiliary_weights) {
  tw_sequence *sequence = call->state;
  bool backward = sequence->cells[0] != NULL;
  sequence->cells[backward] = cell;
  cell->previous.tensor = state;
  TW_REQUIRE(call, auxiliary || !has_auxiliary_weights,
             "it has auxiliary weights, but no auxiliary input");
  bool replaced = backward && auxiliary && !has_auxiliary_weights;
  return tw_require_batches(call, state, width) &&
         tw_init_vectors(call, &cell->previous.vectors, width, state->zero_point) &&
         init_stream(call, &cell->input, replaced ? auxiliary : call->inputs[0]) &&
         (!has_auxiliary_weights || init_stream(call, &cell->auxiliary, auxiliary));
}

void *tw_add_cell(tw_call *call, size_t size, const tw_tensor *state, size_t width,
                  const tw_tensor *auxiliary, bool has_auxiliary_weights) {
  tw_cell *cell = tw_call_allocate(call, 1, size);
  if (!cell || !connect_cell(call, cell, state, width, auxiliary, has_auxiliary_weights)) {
    return NULL;
  }
  return cell;
}

bool tw_set_sequence_outputs(tw_call *call) {
  tw_cell *const *cells = ((const tw_sequence *)call->state)->cells;
  int64_t width = 0;
  for (int i = 0; i < 2 && cells[i]; i++) {
    bool merged = call->output_count == 1;
    width = (merged ? width : 0) + (int64_t)cells[i]->previous.vectors.width;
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

static void load(const tw_recurrent *layer, tw_stream *stream, const void *values) {
  stream->vectors.values = values;
  if (stream->tensor->type == TWITE_FLOAT32) tw_load_floats(layer, &stream->vectors, values);
}

static void load_step(const tw_sequence *sequence, tw_stream *stream, size_t step) {
  char *gathered = stream->gathered;
  size_t bytes = stream->vectors.width * tw_type_size(stream->tensor->type);
  for (size_t b = 0; gathered && b < sequence->layer.batches; b++) {
    memcpy(gathered + b * bytes, vector_at(sequence, stream->tensor, step, b), bytes);
  }
  load(&sequence->layer, stream,
       gathered ? gathered : vector_at(sequence, stream->tensor, step, 0));
}

/* Writes its results `offset` bytes into the vectors of the output, and returns their size. */
static size_t run_cell(const tw_sequence *sequence, bool backward, const tw_tensor *output,
                       size_t offset) {
  const tw_recurrent *layer = &sequence->layer;
  tw_cell *cell = sequence->cells[backward];
  const tw_tensor *state = cell->previous.tensor;
  size_t bytes = cell->previous.vectors.width * tw_type_size(state->type);
  for (size_t i = 0; state->bytes > 0 && i < layer->steps; i++) {
    size_t step = backward ? layer->steps - 1 - i : i;
    load_step(sequence, &cell->input, step);
    if (cell->auxiliary.tensor) load_step(sequence, &cell->auxiliary, step);
    load(layer, &cell->previous, state->data);
    cell->step(layer, cell);
    for (size_t b = 0; b < layer->batches; b++) {
      memcpy(vector_at(sequence, output, step, b) + offset, (char *)state->data + b * bytes, bytes);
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

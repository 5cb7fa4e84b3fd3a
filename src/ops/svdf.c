/* SVDF: each filter keeps a memory of its latest products with the input, and each unit is a
 * weighted sum over the memories of `rank` filters. */
#include "ops/fixed_point.h"
#include "ops/recurrent.h"

typedef struct svdf_options {
  int32_t rank, fused_activation_function;
  bool asymmetric_quantize_inputs;
} svdf_options;

static const tw_options_layout layout =
    TW_LAYOUT(svdf_options, TW_FROM_TABLE, 6, TW_FIELD(svdf_options, rank, INT32, 0, 0),
              TW_FIELD(svdf_options, fused_activation_function, ENUM, 1, 0),
              TW_FIELD(svdf_options, asymmetric_quantize_inputs, BOOL, 2, 0));

enum { INPUT, FEATURE_WEIGHTS, TIME_WEIGHTS, BIAS, STATE };

typedef struct svdf {
  tw_recurrent layer;
  tw_vectors input;
  const tw_matrix *features;
  size_t filters, memory, units, rank;
  float *latest;
  tw_multiplier to_state, to_output;
} svdf;

static bool check(tw_call *call) {
  const svdf_options *options = call->options;
  int32_t activation = options->fused_activation_function;
  TW_REQUIRE(call, options->rank > 0, "its rank %d must be positive", (int)options->rank);
  TW_REQUIRE(call, call->inputs[INPUT]->type == TWITE_FLOAT32 || activation <= TW_ACTIVATION_RELU,
             "its activation %d must be NONE or RELU for integers", (int)activation);
  return tw_require_known_activation(call, activation) &&
         tw_require_variable(call, call->inputs[STATE]);
}

static bool prepare(tw_call *call) {
  const svdf_options *options = call->options;
  const tw_tensor *input = call->inputs[INPUT], *time = call->inputs[TIME_WEIGHTS];
  const tw_tensor *bias = call->inputs[BIAS], *state = call->inputs[STATE];
  if (!tw_require_rank(call, input, 2, 2) || !tw_require_rank(call, time, 2, 2)) return false;
  TW_REQUIRE(call, time->shape.dims[0] % options->rank == 0 && time->shape.dims[1] > 0,
             TW_TENSOR " must have a multiple of %d rows, and at least one column", TW_OF(time),
             (int)options->rank);
  svdf *s =
      tw_new_recurrent(call, sizeof *s, (size_t)input->shape.dims[0],
                       options->fused_activation_function, options->asymmetric_quantize_inputs);
  if (!s) return false;
  s->filters = (size_t)time->shape.dims[0];
  s->memory = (size_t)time->shape.dims[1];
  s->rank = (size_t)options->rank;
  s->units = s->filters / s->rank;
  if (!tw_require_batches(call, state, tw_tensor_count(time)) ||
      (bias && !tw_require_count(call, bias, s->units)) ||
      !tw_init_vectors(call, &s->input, (size_t)input->shape.dims[1], input->zero_point)) {
    return false;
  }
  s->features = tw_add_matrix(call, call->inputs[FEATURE_WEIGHTS], s->filters, &s->input);
  if (!s->features) return false;
  if (input->type == TWITE_FLOAT32) {
    s->latest = tw_allocate_batches(call, s->filters, sizeof(float));
    if (!s->latest) return false;
  } else {
    s->to_state =
        tw_multiplier_from((double)input->scale * s->features->weights->scale / state->scale);
    s->to_output = tw_multiplier_from((double)state->scale * time->scale / call->outputs[0]->scale);
  }
  return tw_set_output(call, 0, &(tw_shape){2, {input->shape.dims[0], (int32_t)s->units}});
}

static float weigh_floats(const tw_tensor *weights, size_t first, const float *memory,
                          size_t count) {
  float sum = 0;
  if (weights->type == TWITE_FLOAT32) {
    const float *row = (const float *)weights->data + first;
    for (size_t i = 0; i < count; i++) sum += row[i] * memory[i];
    return sum;
  }
  const int8_t *row = (const int8_t *)weights->data + first;
  for (size_t i = 0; i < count; i++) sum += (float)row[i] * memory[i];
  return sum * weights->scale;
}

static void run_float(const tw_call *call, svdf *s) {
  const tw_recurrent *layer = &s->layer;
  float *state = call->inputs[STATE]->data, *output = call->outputs[0]->data;
  tw_load_floats(layer, &s->input, call->inputs[INPUT]->data);
  tw_start_sums(layer, NULL, s->filters, s->latest);
  tw_accumulate(layer, s->features, &s->input, s->latest);
  for (size_t i = 0; i < layer->batches * s->filters; i++) {
    state[(i + 1) * s->memory - 1] = s->latest[i];
  }
  size_t span = s->rank * s->memory;
  tw_start_sums(layer, call->inputs[BIAS], s->units, output);
  for (size_t b = 0; b < layer->batches; b++) {
    for (size_t u = 0; u < s->units; u++, state += span) {
      output[b * s->units + u] += weigh_floats(call->inputs[TIME_WEIGHTS], u * span, state, span);
    }
  }
  tw_activate(layer, output, layer->batches * s->units);
}

/* As in LiteRT, RELU is left to the range of the output. */
static void run_integer(const tw_call *call, svdf *s) {
  int16_t *state = call->inputs[STATE]->data;
  int8_t *output = call->outputs[0]->data;
  const int32_t *bias = call->inputs[BIAS] ? call->inputs[BIAS]->data : NULL;
  int64_t zero_point = call->outputs[0]->zero_point;
  s->input.values = call->inputs[INPUT]->data;
  const int32_t *latest = tw_multiply_integers(&s->layer, s->features, &s->input);
  for (size_t i = 0; i < s->layer.batches * s->filters; i++) {
    state[(i + 1) * s->memory - 1] = tw_saturate_int16(tw_rescale(latest[i], s->to_state));
  }
  size_t span = s->rank * s->memory;
  for (size_t b = 0; b < s->layer.batches; b++) {
    const int16_t *weights = call->inputs[TIME_WEIGHTS]->data;
    for (size_t u = 0; u < s->units; u++, state += span, weights += span) {
      int32_t sum = bias ? bias[u] : 0;
      for (size_t i = 0; i < span; i++) sum = tw_add_wrapping(sum, weights[i] * state[i]);
      *output++ = tw_saturate_int8(zero_point + tw_rescale(sum, s->to_output));
    }
  }
}

static bool run(tw_call *call) {
  const tw_tensor *state = call->inputs[STATE];
  if (state->bytes == 0) return true;
  /* One move ages every memory. What spills into the one before lands on its latest entry. */
  size_t size = tw_type_size(state->type);
  memmove(state->data, (char *)state->data + size, state->bytes - size);
  (state->type == TWITE_FLOAT32 ? run_float : run_integer)(call, call->state);
  return true;
}

const tw_op tw_op_SVDF = {
    .types =
        "float32 T T float32? float32 > float32: float32 qint8 quint8; "
        "qint8 qint8 qint16 int32? qint16 > qint8",
    .options = &layout,
    .flags = TW_OP_STATEFUL,
    .check = check,
    .prepare = prepare,
    .run = run,
};

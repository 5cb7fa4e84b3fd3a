/* SVDF: each filter keeps a memory of its latest products with the input, and each unit is a
 * weighted sum over the memories of `rank` filters. */
#include "ops/recurrent/recurrent.h"
#include "ops/support/fixed_point.h"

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
  const tw_matrix *features;
  size_t filters, memory, units, rank;
  void *latest;  /* for each batch and filter, of the state's type */
  int32_t *sums; /* for each unit, in the integer form */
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
      (bias && !tw_require_count(call, bias, s->units))) {
    return false;
  }
  const tw_tensor *features = call->inputs[FEATURE_WEIGHTS];
  s->features = tw_add_matrix(call, tw_stack_of(features), s->filters, (size_t)input->shape.dims[1],
                              s->layer.batches);
  if (!s->features) return false;
  s->latest = tw_allocate_batches(call, s->filters, tw_type_size(state->type));
  if (!s->latest) return false;
  if (input->type != TWITE_FLOAT32) {
    s->sums = tw_call_allocate(call, s->units, sizeof(int32_t));
    if (!s->sums) return false;
    s->to_state = tw_multiplier_from((double)input->scale * features->scale / state->scale);
    s->to_output = tw_multiplier_from((double)state->scale * time->scale / call->outputs[0]->scale);
  }
  return tw_set_output(call, 0, &(tw_shape){2, {input->shape.dims[0], (int32_t)s->units}});
}

static void run_float(const tw_call *call, const svdf *s) {
  const tw_recurrent *layer = &s->layer;
  const tw_tensor *time = call->inputs[TIME_WEIGHTS];
  float *state = call->inputs[STATE]->data, *output = call->outputs[0]->data, *latest = s->latest;
  size_t count = layer->batches * s->filters, span = s->rank * s->memory;
  memset(latest, 0, count * sizeof *latest);
  tw_accumulate(layer, s->features, call->inputs[INPUT]->data, layer->batches, latest);
  for (size_t i = 0; i < count; i++) state[(i + 1) * s->memory - 1] = latest[i];
  tw_stack bias = tw_stack_of(call->inputs[BIAS]);
  tw_start_sums(&bias, s->units, layer->batches, output);
  for (size_t b = 0; b < layer->batches; b++, state += s->units * span) {
    float *sums = output + b * s->units;
    if (time->type == TWITE_FLOAT32) {
      layer->loops->dot_floats(time->data, state, s->units, span, sums);
    } else {
      layer->loops->dot_scaled(time->data, time->scale, state, s->units, span, sums);
    }
  }
  tw_activate(layer, output, layer->batches * s->units);
}

/* As in LiteRT, RELU is left to the range of the output. */
static void run_integer(const tw_call *call, const svdf *s) {
  const tw_recurrent *layer = &s->layer;
  const tw_tensor *input = call->inputs[INPUT], *bias = call->inputs[BIAS];
  int16_t *state = call->inputs[STATE]->data, *latest = s->latest;
  size_t count = layer->batches * s->filters, span = s->rank * s->memory;
  const int32_t *products =
      tw_multiply_int8(layer, s->features, input->data, input->zero_point, layer->batches);
  layer->loops->sum_to_int16(&(tw_gate_term){products, NULL, s->to_state}, NULL, count, latest);
  for (size_t i = 0; i < count; i++) state[(i + 1) * s->memory - 1] = latest[i];
  int8_t *output = call->outputs[0]->data;
  tw_gate_term term = {s->sums, bias ? bias->data : NULL, s->to_output};
  tw_int8_range range = {call->outputs[0]->zero_point, INT8_MIN, INT8_MAX};
  for (size_t b = 0; b < layer->batches; b++, state += s->units * span, output += s->units) {
    layer->loops->dot_int16(call->inputs[TIME_WEIGHTS]->data, state, s->units, span, s->sums);
    layer->loops->term_to_int8(&term, s->units, range, output);
  }
}

/* This form is LiteRT for Microcontrollers'. Its state has a zero point. */
static void run_bytes(const tw_call *call, const svdf *s) {
  const tw_recurrent *layer = &s->layer;
  const tw_tensor *input = call->inputs[INPUT], *bias = call->inputs[BIAS];
  const int8_t *time = call->inputs[TIME_WEIGHTS]->data;
  int8_t *state = call->inputs[STATE]->data, *latest = s->latest, *output = call->outputs[0]->data;
  int32_t zero_point = call->inputs[STATE]->zero_point;
  size_t count = layer->batches * s->filters, span = s->rank * s->memory;
  const int32_t *products =
      tw_multiply_int8(layer, s->features, input->data, input->zero_point, layer->batches);
  layer->loops->term_to_int8(&(tw_gate_term){products, NULL, s->to_state}, count,
                             (tw_int8_range){zero_point, INT8_MIN, INT8_MAX}, latest);
  for (size_t i = 0; i < count; i++) state[(i + 1) * s->memory - 1] = latest[i];
  tw_gate_term term = {s->sums, bias ? bias->data : NULL, s->to_output};
  tw_int8_range range = {call->outputs[0]->zero_point, INT8_MIN, INT8_MAX};
  for (size_t b = 0; b < layer->batches; b++, output += s->units) {
    for (size_t u = 0; u < s->units; u++, state += span) {
      uint32_t sum = 0;
      for (size_t i = 0; i < span; i++)
        sum += (uint32_t)(time[u * span + i] * (state[i] - zero_point));
      s->sums[u] = (int32_t)sum;
    }
    layer->loops->term_to_int8(&term, s->units, range, output);
  }
}

static bool run(tw_call *call) {
  const tw_tensor *state = call->inputs[STATE];
  if (state->bytes == 0) return true;
  /* One move ages every memory. What spills into the one before lands on its latest entry. */
  size_t size = tw_type_size(state->type);
  memmove(state->data, (char *)state->data + size, state->bytes - size);
  (size == sizeof(float) ? run_float : size == 1 ? run_bytes : run_integer)(call, call->state);
  return true;
}

const tw_op tw_op_SVDF = {
    .types =
        "float32 T T float32? float32 > float32: float32 qint8 quint8; "
        "qint8 qint8 T int32? T > qint8: qint16 qint8",
    .options = &layout,
    .flags = TW_OP_STATEFUL,
    .check = check,
    .prepare = prepare,
    .run = run,
};

/* BATCH_MATMUL: GEMMs of matrices, whose leading dimensions broadcast. */
#include "ops/nn/gemm.h"
#include "ops/support/walk.h"

typedef struct batch_matmul_options {
  bool adj_x, adj_y, asymmetric_quantize_inputs;
} batch_matmul_options;

static const tw_options_layout batch_matmul_layout = TW_LAYOUT(
    batch_matmul_options, TW_FROM_TABLE, 101, TW_FIELD(batch_matmul_options, adj_x, BOOL, 0, 0),
    TW_FIELD(batch_matmul_options, adj_y, BOOL, 1, 0),
    TW_FIELD(batch_matmul_options, asymmetric_quantize_inputs, BOOL, 2, 0));

typedef struct batch_matmul {
  tw_ref_gemm gemm; /* of one pair */
  tw_walk pairs;    /* counts whole matrices of the two inputs and the output */
} batch_matmul;

static tw_shape batch_shape(const tw_tensor *tensor) {
  tw_shape shape = tensor->shape;
  shape.rank -= 2;
  return shape;
}

static void choose_arithmetic(const batch_matmul_options *options, tw_ref_gemm *p) {
  twite_type output = p->output->type;
  if (output == TWITE_FLOAT32 && tw_type_bits(p->convolution.filter->type) <= 8) {
    p->dynamic_range = options->asymmetric_quantize_inputs ? TW_QUANTIZED_ASYMMETRICALLY
                                                           : TW_QUANTIZED_SYMMETRICALLY;
  }
  p->rounding = output == TWITE_INT32   ? TW_UNSCALED
                : output == TWITE_INT16 ? TW_ROUND_WIDE
                                        : TW_ROUND_TWICE;
}

static bool prepare_batch_matmul(tw_call *call) {
  const batch_matmul_options *options = call->options;
  const tw_tensor *x = call->inputs[0], *y = call->inputs[1];
  tw_ref_gemm *p = tw_ref_gemm_start(call, x, y, NULL);
  if (!p || !tw_require_rank(call, x, 2, TWITE_MAX_RANK) ||
      !tw_require_rank(call, y, 2, TWITE_MAX_RANK)) {
    return false;
  }
  tw_shape x_batches = batch_shape(x), y_batches = batch_shape(y), batches;
  const int32_t *x_dims = x->shape.dims + x_batches.rank, *y_dims = y->shape.dims + y_batches.rank;
  int32_t rows = x_dims[options->adj_x], depth = x_dims[!options->adj_x];
  int32_t units = y_dims[!options->adj_y];
  TW_REQUIRE(call, depth == y_dims[options->adj_y],
             "the inner dimensions of " TW_TENSOR " and " TW_TENSOR " must match", TW_OF(x),
             TW_OF(y));
  if (!tw_broadcast_shape(call, &x_batches, &y_batches, &batches)) return false;
  tw_shape shape = batches;
  shape.dims[shape.rank++] = rows;
  shape.dims[shape.rank++] = units;

  tw_ref_gemm_set_matrix(p, rows, depth, units);
  if (!options->adj_y) {
    p->convolution.output_stride = 1;
    p->convolution.input_stride = (size_t)units;
  }
  p->input_is_transposed = options->adj_x;
  p->channel_axis = y_batches.rank + !options->adj_y;
  choose_arithmetic(options, p);
  if (!tw_set_output(call, 0, &shape) || !tw_ref_gemm_finish(call, p)) return false;

  batch_matmul *state = TW_NEW_STATE(call, batch_matmul);
  if (!state) return false;
  state->gemm = *p;
  tw_walk_broadcast(&state->pairs, &batches, (const tw_shape *[]){&x_batches, &y_batches, &batches},
                    3);
  return true;
}

static bool run_batch_matmul(tw_call *call) {
  const batch_matmul *state = call->state;
  const tw_convolution *c = &state->gemm.convolution;
  size_t rows = (size_t)c->axes[TW_WIDTH].input;
  for (tw_cursor row = tw_walk_rows(&state->pairs); row.left; tw_walk_next(&state->pairs, &row)) {
    for (size_t i = 0; i < row.length; i++) {
      tw_ref_gemm_origin origin = {
          .input = (size_t)tw_at(&row, 0, i) * rows * c->input_channels,
          .filter = (size_t)tw_at(&row, 1, i) * c->input_channels * c->output_channels,
          .output = (size_t)tw_at(&row, 2, i) * rows * c->output_channels,
      };
      tw_ref_gemm_compute(&state->gemm, origin, call->scratch);
    }
  }
  return true;
}

const tw_op tw_op_BATCH_MATMUL = {
    .types =
        "float32 float32|int8|int4 > float32; qint8 int8|int4 > qint8; int8 int8 > int32; "
        "qint16 int16|int8|int4 > qint16",
    .wider_types = "T T > T: float64 int32 int64",
    .options = &batch_matmul_layout,
    .prepare = prepare_batch_matmul,
    .run = run_batch_matmul,
};

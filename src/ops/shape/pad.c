/* Operators that put elements around or between those of a tensor: PAD, PADV2, STABLEHLO_PAD,
 * DILATE and MIRROR_PAD. */
#include "ops/support/rearrange.h"
#include "ops/types.h"

/* Of one dimension. Each fits in 32 bits. A negative edge crops. */
typedef struct padding {
  int64_t before, after, between;
} padding;

/* Begins the rearrangement, and adds all of it but the fill. */
static bool spread_input(tw_call *call, const padding *paddings) {
  const tw_shape *from = &call->inputs[0]->shape;
  tw_shape shape = {0};
  for (int d = 0; d < from->rank; d++) {
    int64_t gaps = TW_MAX(from->dims[d] - 1, 0) * paddings[d].between;
    int64_t extent = paddings[d].before + from->dims[d] + gaps + paddings[d].after;
    if (!tw_append_dim(call, &shape, TW_MAX(extent, 0))) return false;
  }
  if (!tw_begin_rearrangement(call, &shape)) return false;

  tw_rearrangement *work = call->state;
  work->is_border = true;
  tw_walk walk = {0};
  for (int d = 0; d < from->rank; d++) {
    int64_t before = paddings[d].before, step = paddings[d].between + 1;
    /* Element i lands at before + i * step, which is inside the output for i in [first, end). */
    int64_t first = (TW_MAX(-before, 0) + step - 1) / step;
    int64_t end = (shape.dims[d] - before + step - 1) / step;
    tw_walk_add_steps(&walk, TW_MIN(end, from->dims[d]) - first,
                      TW_ALONG(&shape, d, before + first * step, step),
                      TW_ALONG(from, d, first, 1));
    work->is_border &= before >= 0 && paddings[d].after >= 0 && step == 1;
    work->leading[d] = (int32_t)before, work->core[d] = call->inputs[0]->shape.dims[d];
    work->has_core = work->is_border;
  }
  return tw_add_copy(call, 0, 0, &walk);
}

/* From input 1, which holds a pair for each dimension. */
static bool read_paddings(tw_call *call, padding *paddings) {
  const tw_tensor *pairs = call->inputs[1];
  int rank = call->inputs[0]->shape.rank;
  if (!tw_require_shape(call, pairs, &(tw_shape){2, {rank, 2}})) return false;
  for (int i = 0; i < 2 * rank; i++) {
    int64_t amount = tw_tensor_integer(pairs, i);
    TW_REQUIRE(call, amount >= 0 && amount <= INT32_MAX,
               TW_TENSOR " holds the padding %lld, which is negative or too large", TW_OF(pairs),
               (long long)amount);
    *(i % 2 ? &paddings[i / 2].after : &paddings[i / 2].before) = amount;
  }
  return true;
}

static bool check_pad(tw_call *call) {
  const tw_tensor *value = tw_optional_input(call, 2), *output = call->outputs[0];
  if (!value || tw_type_bits(value->type) > 16) return true;
  return !tw_is_quantized(value) || !tw_is_quantized(output) ||
         tw_require_same_quantization(call, value, output);
}

static bool prepare_pad(tw_call *call) {
  padding paddings[TWITE_MAX_RANK] = {{0}};
  if (!read_paddings(call, paddings) || !spread_input(call, paddings)) return false;
  return tw_optional_input(call, 2) ? tw_fill_with_input(call, 2) : tw_fill_with_zero_point(call);
}

/* Files use either code with either number of inputs. */
#define PAD_OP \
  { \
    .types = TW_EVERY_TYPE("T int32|int64|int16|int8|bool T? > T"), .shape_inputs = 1 << 1, \
    .check = check_pad, .prepare = prepare_pad, .run = tw_run_rearrangement, \
  }

const tw_op tw_op_PAD = PAD_OP;
const tw_op tw_op_PADV2 = PAD_OP;

typedef struct stablehlo_options {
  tw_integers edge_padding_low, edge_padding_high, interior_padding;
} stablehlo_options;

static const tw_options_layout stablehlo_layout =
    TW_LAYOUT(stablehlo_options, TW_FROM_TABLE, TW_SECOND_UNION + 10,
              TW_FIELD(stablehlo_options, edge_padding_low, INT64S, 0, 0),
              TW_FIELD(stablehlo_options, edge_padding_high, INT64S, 1, 0),
              TW_FIELD(stablehlo_options, interior_padding, INT64S, 2, 0));

/* A list that is too short leaves the last dimensions alone. */
static bool read_amount(tw_call *call, tw_integers list, int d, int64_t lowest, int64_t *amount) {
  *amount = (size_t)d < list.count ? list.items[d] : 0;
  TW_REQUIRE(call, *amount >= lowest && *amount <= INT32_MAX,
             "its padding %lld of dimension %d is out of range", (long long)*amount, d);
  return true;
}

static bool prepare_stablehlo_pad(tw_call *call) {
  const stablehlo_options *options = call->options;
  padding paddings[TWITE_MAX_RANK] = {{0}};
  for (int d = 0; d < call->inputs[0]->shape.rank; d++) {
    if (!read_amount(call, options->edge_padding_low, d, INT32_MIN, &paddings[d].before) ||
        !read_amount(call, options->edge_padding_high, d, INT32_MIN, &paddings[d].after) ||
        !read_amount(call, options->interior_padding, d, 0, &paddings[d].between)) {
      return false;
    }
  }
  return spread_input(call, paddings) && tw_fill_with_input(call, 1);
}

const tw_op tw_op_STABLEHLO_PAD = {
    .types = TW_EVERY_TYPE("T T > T"),
    .options = &stablehlo_layout,
    .prepare = prepare_stablehlo_pad,
    .run = tw_run_rearrangement,
};

static bool prepare_dilate(tw_call *call) {
  const tw_tensor *dilations = call->inputs[1];
  int rank = call->inputs[0]->shape.rank;
  if (!tw_require_count(call, dilations, (size_t)rank)) return false;
  padding paddings[TWITE_MAX_RANK] = {{0}};
  for (int d = 0; d < rank; d++) {
    paddings[d].between = tw_tensor_integer(dilations, d) - 1;
    TW_REQUIRE(call, paddings[d].between >= 0, TW_TENSOR " must be positive", TW_OF(dilations));
  }
  return spread_input(call, paddings) && tw_fill_with_input(call, 2);
}

const tw_op tw_op_DILATE = {
    .types = TW_EVERY_TYPE("T int32 T > T"),
    .shape_inputs = 1 << 1,
    .prepare = prepare_dilate,
    .run = tw_run_rearrangement,
};

typedef struct mirror_options {
  int32_t mode;
} mirror_options;

enum { MIRROR_REFLECT, MIRROR_SYMMETRIC };

static const tw_options_layout mirror_layout =
    TW_LAYOUT(mirror_options, TW_FROM_TABLE, 77, TW_FIELD(mirror_options, mode, ENUM, 0, 0));

static bool check_mirror_pad(tw_call *call) {
  int32_t mode = ((const mirror_options *)call->options)->mode;
  TW_REQUIRE(call, mode == MIRROR_REFLECT || mode == MIRROR_SYMMETRIC,
             "its mode %d is not REFLECT or SYMMETRIC", (int)mode);
  return tw_check_one_scale(call);
}

static bool prepare_mirror_pad(tw_call *call) {
  const tw_shape *from = &call->inputs[0]->shape;
  /* A reflection does not repeat the element at the edge. */
  int64_t skipped = ((const mirror_options *)call->options)->mode == MIRROR_REFLECT;
  padding paddings[TWITE_MAX_RANK] = {{0}};
  if (!read_paddings(call, paddings)) return false;
  tw_shape shape = {0};
  for (int d = 0; d < from->rank; d++) {
    int64_t before = paddings[d].before, after = paddings[d].after, widest = TW_MAX(before, after);
    TW_REQUIRE(call, widest == 0 || widest <= from->dims[d] - skipped,
               "dimension %d of " TW_TENSOR " is too short to mirror %lld elements", d,
               TW_OF(call->inputs[0]), (long long)widest);
    if (!tw_append_dim(call, &shape, before + from->dims[d] + after)) return false;
  }
  if (!tw_begin_rearrangement(call, &shape)) return false;

  tw_pieces *pieces = tw_call_allocate(call, (size_t)from->rank, sizeof *pieces);
  if (!pieces) return false;
  for (int d = 0; d < from->rank; d++) {
    int64_t before = paddings[d].before, extent = from->dims[d];
    tw_walk *walks = pieces[d].walks;
    pieces[d].count = 3;
    tw_walk_add_steps(&walks[0], before, TW_ALONG(&shape, d, 0, 1),
                      TW_ALONG(from, d, before - 1 + skipped, -1));
    tw_walk_add_steps(&walks[1], extent, TW_ALONG(&shape, d, before, 1), TW_ALONG(from, d, 0, 1));
    tw_walk_add_steps(&walks[2], paddings[d].after, TW_ALONG(&shape, d, before + extent, 1),
                      TW_ALONG(from, d, extent - 1 - skipped, -1));
  }
  return tw_add_nested_copies(call, pieces, from->rank);
}

const tw_op tw_op_MIRROR_PAD = {
    .types = TW_EVERY_TYPE("T int32|int64 > T"),
    .options = &mirror_layout,
    .shape_inputs = 1 << 1,
    .check = check_mirror_pad,
    .prepare = prepare_mirror_pad,
    .run = tw_run_rearrangement,
};

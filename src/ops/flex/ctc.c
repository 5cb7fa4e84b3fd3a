/* CTCGreedyDecoder: the best class at each time, without blanks. Its input is [time, batch, class].
 * The outputs are a sparse tensor's indices, values and shape, and each path's negated score. */
#include "ops/flex/attributes.h"

typedef struct ctc_options {
  bool merge_repeated;
  int32_t blank_index; /* counted from the end if it is negative */
} ctc_options;

static const tw_options_layout layout =
    TW_ATTRIBUTES(ctc_options, TW_ATTRIBUTE(ctc_options, merge_repeated, BOOL, false),
                  TW_ATTRIBUTE(ctc_options, blank_index, INT32, -1));

enum { INDICES, VALUES, SHAPE, SCORES };

typedef struct emission {
  int32_t batch, place, label;
} emission;

static bool prepare(tw_call *call) {
  const tw_tensor *logits = call->inputs[0];
  const int32_t *dims = logits->shape.dims,
                blank = ((const ctc_options *)call->options)->blank_index;
  if (!tw_require_rank(call, logits, 3, 3) ||
      !tw_require_count(call, call->inputs[1], (size_t)dims[1]))
    return false;
  TW_REQUIRE(call, blank >= -dims[2] && blank < dims[2],
             "its blank_index %d is not a class of " TW_TENSOR, (int)blank, TW_OF(logits));
  TW_REQUIRE(call, (int64_t)dims[0] * dims[1] <= INT32_MAX, TW_TENSOR " is too large",
             TW_OF(logits));
  call->scratch_bytes = tw_size_multiply(tw_shape_span(&logits->shape, 0, 2) + 1, sizeof(emission));
  return true;
}

/* Appends one batch's emissions, and counts them. */
static int32_t decode(const tw_call *call, int32_t batch, int32_t length, emission *emissions) {
  const ctc_options *options = call->options;
  const int32_t *dims = call->inputs[0]->shape.dims;
  int32_t blank = options->blank_index + (options->blank_index < 0 ? dims[2] : 0), previous = -1,
          count = 0;
  double score = 0;
  for (size_t t = 0; t < (size_t)length; t++) {
    const float *row = (const float *)call->inputs[0]->data + (t * dims[1] + batch) * dims[2];
    int32_t best = 0;
    for (int32_t c = 1; c < dims[2]; c++) best = row[c] > row[best] ? c : best;
    score -= row[best];
    if (best != blank && !(options->merge_repeated && best == previous)) {
      emissions[count] = (emission){batch, count, best};
      count++;
    }
    previous = best;
  }
  ((float *)call->outputs[SCORES]->data)[batch] = (float)score;
  return count;
}

static bool run(tw_call *call) {
  const int32_t *dims = call->inputs[0]->shape.dims, *lengths = call->inputs[1]->data;
  emission *emissions = call->scratch;
  int32_t total = 0, longest = 0;
  if (!tw_resize_output(call, SCORES, &(tw_shape){2, {dims[1], 1}})) return false;
  for (int32_t b = 0; b < dims[1]; b++) {
    TW_REQUIRE(call, lengths[b] >= 0 && lengths[b] <= dims[0],
               TW_TENSOR " holds the length %d, but there are %d steps", TW_OF(call->inputs[1]),
               (int)lengths[b], (int)dims[0]);
    int32_t count = decode(call, b, lengths[b], emissions + total);
    total += count;
    longest = TW_MAX(longest, count);
  }
  if (!tw_resize_output(call, INDICES, &(tw_shape){2, {total, 2}}) ||
      !tw_resize_output(call, VALUES, &(tw_shape){1, {total}}) ||
      !tw_resize_output(call, SHAPE, &(tw_shape){1, {2}})) {
    return false;
  }
  int64_t *indices = call->outputs[INDICES]->data, *values = call->outputs[VALUES]->data;
  for (const emission *each = emissions; each < emissions + total; each++) {
    *indices++ = each->batch;
    *indices++ = each->place;
    *values++ = each->label;
  }
  memcpy(call->outputs[SHAPE]->data, (int64_t[]){dims[1], longest}, 2 * sizeof(int64_t));
  return true;
}

const tw_op tw_op_FlexCTCGreedyDecoder = {
    .types = "float32 int32 > int64 int64 int64 float32",
    .options = &layout,
    .flags = TW_OP_DATA_SHAPED,
    .prepare = prepare,
    .run = run,
};

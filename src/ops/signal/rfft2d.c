/* RFFT2D: the transform of the last two dimensions, each cropped or padded to its given length. */
#include "ops/signal/fft.h"

/* It takes the lengths that are not powers of two, which the converter writes too. */
extern const tw_op tw_op_FlexRFFT2D;

typedef struct rfft_state {
  size_t height, width, bins;
  tw_fft across, down;
} rfft_state;

static bool prepare(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *given = call->inputs[1];
  if (!tw_require_rank(call, input, 2, TWITE_MAX_RANK) || !tw_require_count(call, given, 2)) {
    return false;
  }
  const int32_t *lengths = given->data;
  for (int i = 0; i < 2; i++) {
    if (lengths[i] > 0 && (lengths[i] & (lengths[i] - 1)) == 0) continue;
    call->variant = tw_op_FlexRFFT2D.variant;
    return tw_op_FlexRFFT2D.prepare(call);
  }
  tw_shape shape = input->shape;
  shape.dims[shape.rank - 2] = lengths[0];
  shape.dims[shape.rank - 1] = lengths[1] / 2 + 1;
  rfft_state *s = TW_NEW_STATE(call, rfft_state);
  if (!s || !tw_set_output(call, 0, &shape)) return false;
  if (call->outputs[0]->bytes == 0) return true;
  s->height = (size_t)lengths[0];
  s->width = (size_t)lengths[1];
  s->bins = s->width / 2 + 1;
  /* A width of 1 is padded to 2, which has the same first bin and a second one to spare. */
  size_t pairs = tw_divide_up(s->width, 2);
  /* One row of samples, then both parts of a plane and of a column. */
  call->scratch_bytes =
      tw_size_multiply(pairs + s->height * (pairs + 1) + s->height, 2 * sizeof(double));
  return tw_fft_init(call, &s->across, pairs) && tw_fft_init(call, &s->down, s->height);
}

static void transform_columns(const rfft_state *s, double *real, double *imaginary,
                              double *column) {
  size_t stride = s->across.length + 1;
  for (size_t x = 0; x < s->bins; x++) {
    for (size_t y = 0; y < s->height; y++) {
      column[y] = real[s->down.order[y] * stride + x];
      column[s->height + y] = imaginary[s->down.order[y] * stride + x];
    }
    tw_fft_complex(&s->down, column, column + s->height);
    for (size_t y = 0; y < s->height; y++) {
      real[y * stride + x] = column[y];
      imaginary[y * stride + x] = column[s->height + y];
    }
  }
}

/* These two take a few values at a time, which compilers vectorize. */
static void widen(const float *from, size_t count, double *to) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (size_t k = 0; k < 4; k++) to[i + k] = from[i + k];
  }
  for (; i < count; i++) to[i] = from[i];
}

static void interleave(const double *real, const double *imaginary, size_t count, float *to) {
  size_t i = 0, most = count / 4 * 4;
  for (; i < most; i++) to[2 * i] = (float)real[i], to[2 * i + 1] = (float)imaginary[i];
  for (; i < count; i++) to[2 * i] = (float)real[i], to[2 * i + 1] = (float)imaginary[i];
}

static bool run(tw_call *call) {
  if (call->variant) return tw_op_FlexRFFT2D.run(call);
  const rfft_state *s = call->state;
  const tw_shape *shape = &call->inputs[0]->shape;
  size_t rows = (size_t)shape->dims[shape->rank - 2],
         columns = (size_t)shape->dims[shape->rank - 1];
  size_t planes = tw_shape_span(shape, 0, shape->rank - 2), stride = s->across.length + 1;
  double *samples = call->scratch, *real = samples + 2 * s->across.length;
  double *imaginary = real + s->height * stride, *column = imaginary + s->height * stride;
  const float *input = call->inputs[0]->data;
  float *output = call->outputs[0]->data;
  for (size_t plane = 0; plane < planes; plane++) {
    for (size_t y = 0; y < s->height; y++) {
      size_t used = y < rows ? TW_MIN(columns, s->width) : 0;
      if (used) widen(input + (plane * rows + y) * columns, used, samples);
      memset(samples + used, 0, (2 * s->across.length - used) * sizeof *samples);
      tw_fft_real(&s->across, samples, real + y * stride, imaginary + y * stride);
    }
    if (s->height > 1) transform_columns(s, real, imaginary, column);
    for (size_t y = 0; y < s->height; y++, output += 2 * s->bins) {
      interleave(real + y * stride, imaginary + y * stride, s->bins, output);
    }
  }
  return true;
}

const tw_op tw_op_RFFT2D = {
    .types = "float32 int32 > complex64",
    .shape_inputs = 1 << 1,
    .prepare = prepare,
    .run = run,
};

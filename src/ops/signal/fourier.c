/* TensorFlow's Fourier transforms of the last one to three dimensions: complex or real, forward or
 * inverse, and of any length. Each batch is loaded into a grid of complex doubles, transformed
 * along one axis after another, and stored.
 *
 * A length n that is no power of two uses Bluestein's algorithm. With the chirp
 * w[k] = exp(-i pi k^2 / n), the transform is w times the convolution of x w with the conjugate of
 * w, and that convolution is done with transforms of a power of two. */
#include <math.h>

#include "ops/signal/fft.h"

/* The variant is the number of axes, plus these. */
enum { AXES = 3, INVERSE = 4, REAL = 8 };

#define LONGEST (1 << 28)

typedef struct complex_number {
  double re, im;
} complex_number;

static complex_number times(complex_number a, complex_number b) {
  return (complex_number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static complex_number conjugate(complex_number a) { return (complex_number){a.re, -a.im}; }

typedef struct axis {
  size_t length;
  tw_fft fft;
  complex_number *chirp, *spectrum; /* NULL for a power of two */
} axis;

/* The leading axes that an operator lacks have length 1. */
typedef struct transform {
  axis axes[AXES];
  size_t line; /* the longest of the powers of two */
} transform;

/* Transforms `count` values, with zeros after them. The two parts of the result are in `line`. */
static void transform_padded(const tw_fft *fft, const complex_number *values, size_t count,
                             double *line) {
  for (size_t i = 0; i < fft->length; i++) {
    complex_number value = fft->order[i] < count ? values[fft->order[i]] : (complex_number){0, 0};
    line[i] = value.re;
    line[fft->length + i] = value.im;
  }
  tw_fft_complex(fft, line, line + fft->length);
}

static complex_number result_at(const tw_fft *fft, const double *line, size_t i) {
  return (complex_number){line[i], line[fft->length + i]};
}

static bool prepare_axis(tw_call *call, size_t n, axis *a) {
  a->length = n;
  if ((n & (n - 1)) == 0) return tw_fft_init(call, &a->fft, n);
  size_t m = 1;
  while (m < 2 * n - 1) m *= 2;
  a->chirp = tw_call_allocate(call, n, sizeof *a->chirp);
  a->spectrum = tw_call_allocate(call, m, sizeof *a->spectrum);
  double *line = tw_call_allocate(call, m, 2 * sizeof *line);
  if (!a->chirp || !a->spectrum || !line || !tw_fft_init(call, &a->fft, m)) return false;
  for (size_t k = 0; k < n; k++) {
    double angle = M_PI * (double)((uint64_t)k * k % (2 * n)) / (double)n;
    a->chirp[k] = (complex_number){cos(angle), -sin(angle)};
    a->spectrum[k] = a->spectrum[(m - k) % m] =
        (complex_number){cos(angle) / (double)m, sin(angle) / (double)m};
  }
  transform_padded(&a->fft, a->spectrum, m, line);
  for (size_t k = 0; k < m; k++) a->spectrum[k] = result_at(&a->fft, line, k);
  return true;
}

/* Transforms forwards, in place. `work` has room for two lines of complex numbers. */
static void transform_line(const axis *a, complex_number *values, size_t stride,
                           complex_number *work) {
  const tw_fft *fft = &a->fft;
  double *line = (double *)(work + fft->length);
  for (size_t k = 0; k < a->length; k++) {
    work[k] = a->chirp ? times(values[k * stride], a->chirp[k]) : values[k * stride];
  }
  transform_padded(fft, work, a->length, line);
  if (!a->chirp) {
    for (size_t k = 0; k < a->length; k++) values[k * stride] = result_at(fft, line, k);
    return;
  }
  for (size_t k = 0; k < fft->length; k++)
    work[k] = conjugate(times(result_at(fft, line, k), a->spectrum[k]));
  transform_padded(fft, work, fft->length, line);
  for (size_t k = 0; k < a->length; k++)
    values[k * stride] = times(conjugate(result_at(fft, line, k)), a->chirp[k]);
}

static size_t grid_size(const transform *t) {
  return t->axes[0].length * t->axes[1].length * t->axes[2].length;
}

/* A real transform is told its lengths, and crops or pads its input to them. */
static bool prepare(tw_call *call) {
  int axes = call->variant & AXES;
  bool is_real = call->variant & REAL;
  transform *t = TW_NEW_STATE(call, transform);
  if (!t || !tw_require_rank(call, call->inputs[0], axes, TWITE_MAX_RANK) ||
      (is_real && !tw_require_count(call, call->inputs[1], (size_t)axes))) {
    return false;
  }
  tw_shape shape = call->inputs[0]->shape;
  int32_t *dims = shape.dims + shape.rank - axes, lengths[AXES] = {1, 1, 1};
  for (int a = 0; a < axes; a++) {
    if (is_real) dims[a] = ((const int32_t *)call->inputs[1]->data)[a];
    TW_REQUIRE(call, dims[a] >= is_real && dims[a] <= LONGEST, "it cannot have the length %d",
               (int)dims[a]);
    lengths[AXES - axes + a] = dims[a];
  }
  if (is_real && !(call->variant & INVERSE)) dims[axes - 1] = dims[axes - 1] / 2 + 1;
  if (!tw_set_output(call, 0, &shape)) return false;
  if (call->outputs[0]->bytes == 0) return true;
  for (int a = 0; a < AXES; a++) {
    if (!prepare_axis(call, (size_t)lengths[a], &t->axes[a])) return false;
    t->line = TW_MAX(t->line, t->axes[a].fft.length);
  }
  call->scratch_bytes = tw_size_multiply(grid_size(t) + 2 * t->line, sizeof(complex_number));
  return true;
}

/* Copies between the grid and one batch of a tensor, as far as both reach. An inverse transform is
 * the forward one between conjugates. */
static void exchange(const tw_call *call, const tw_tensor *tensor, size_t batch,
                     complex_number *grid) {
  const transform *t = call->state;
  size_t extents[AXES] = {1, 1, 1};
  for (int back = 1; back <= (call->variant & AXES); back++) {
    extents[AXES - back] = (size_t)tensor->shape.dims[tensor->shape.rank - back];
  }
  bool stores = tensor == call->outputs[0], is_inverse = call->variant & INVERSE;
  bool is_complex = tensor->type == TWITE_COMPLEX64 || tensor->type == TWITE_COMPLEX128;
  bool is_double = tensor->type == TWITE_FLOAT64 || tensor->type == TWITE_COMPLEX128;
  size_t parts = is_complex ? 2 : 1, count = TW_MIN(extents[2], t->axes[2].length);
  double gain = stores && is_inverse ? 1 / (double)grid_size(t) : 1,
         factors[] = {gain, is_inverse ? -gain : gain};
  for (size_t z = 0; z < TW_MIN(extents[0], t->axes[0].length); z++) {
    for (size_t y = 0; y < TW_MIN(extents[1], t->axes[1].length); y++) {
      double *line = (double *)(grid + (z * t->axes[1].length + y) * t->axes[2].length);
      size_t at = ((batch * extents[0] + z) * extents[1] + y) * extents[2] * parts;
      for (size_t x = 0; x < count; x++) {
        for (size_t p = 0; p < parts; p++, at++) {
          double *cell = &line[2 * x + p];
          if (!stores) {
            *cell = factors[p] * (is_double ? ((const double *)tensor->data)[at]
                                            : ((const float *)tensor->data)[at]);
          } else if (is_double) {
            ((double *)tensor->data)[at] = factors[p] * *cell;
          } else {
            ((float *)tensor->data)[at] = (float)(factors[p] * *cell);
          }
        }
      }
    }
  }
}

/* The last axis comes last, so that an inverse real transform can complete it by symmetry. */
static void transform_grid(const tw_call *call, complex_number *grid) {
  const transform *t = call->state;
  size_t size = grid_size(t), stride = size;
  for (int a = 0; a < AXES; a++) {
    size_t n = t->axes[a].length;
    stride /= n;
    bool mirrors = a == AXES - 1 && (call->variant & ~AXES) == (INVERSE | REAL);
    for (complex_number *slab = grid; n > 1 && slab < grid + size; slab += n * stride) {
      for (size_t k = n / 2 + 1; mirrors && k < n; k++) slab[k] = conjugate(slab[n - k]);
      for (size_t lane = 0; lane < stride; lane++)
        transform_line(&t->axes[a], slab + lane, stride, grid + size);
    }
  }
}

static bool run(tw_call *call) {
  const tw_shape *shape = &call->outputs[0]->shape;
  size_t batches = tw_shape_span(shape, 0, shape->rank - (call->variant & AXES)),
         size = grid_size(call->state);
  for (size_t batch = 0; batch < batches && tw_may_spend(call->interrupt, 16 * size); batch++) {
    complex_number *grid = memset(call->scratch, 0, size * sizeof *grid);
    exchange(call, call->inputs[0], batch, grid);
    transform_grid(call, grid);
    exchange(call, call->outputs[0], batch, grid);
  }
  return true;
}

#define TRANSFORM(name, forms, kind) \
  const tw_op tw_op_Flex##name = { \
      .types = (forms), .shape_inputs = 1 << 1, .variant = (kind), .prepare = prepare, .run = run}
#define FAMILY(name, forms, kind) \
  TRANSFORM(name, forms, (kind) | 1); \
  TRANSFORM(name##2D, forms, (kind) | 2); \
  TRANSFORM(name##3D, forms, (kind) | 3)

FAMILY(FFT, "T > T: complex64 complex128", 0);
FAMILY(IFFT, "T > T: complex64 complex128", INVERSE);
FAMILY(RFFT, "float32 int32 > complex64; float64 int32 > complex128", REAL);
FAMILY(IRFFT, "complex64 int32 > float32; complex128 int32 > float64", INVERSE | REAL);

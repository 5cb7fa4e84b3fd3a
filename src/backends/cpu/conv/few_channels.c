#include "backends/cpu/conv/few_channels.h"

#include <math.h>

#include "backends/cpu/conv/dense.h"
#include "backends/cpu/pack/input.h"
#include "backends/cpu/pack/weights.h"
#include "base/selection.h"

/* The cost model counts cycles for one output pixel, at one vector multiply-add a cycle. */
#define LANE_SUM_CYCLES 10.0
#define REQUIRED_GAIN 1.25
#define MOST_FOLDED_WEIGHTS ((size_t)1 << 16)

/* In a folded filter of floats, the structural zeros are the only negative zeros. */
#define STRUCTURAL_ZERO (-0.0f)

/* The sum behind one output: runs of consecutive values. */
typedef struct sum_shape {
  double runs, length;
} sum_shape;

static sum_shape sum_of(const tw_convolution *shape) {
  double taps[TW_WINDOW_AXES];
  for (int a = 0; a < TW_WINDOW_AXES; a++) {
    taps[a] = shape->axes[a].filter / (shape->transposed ? (double)shape->axes[a].stride : 1);
  }
  double lines = taps[TW_DEPTH] * taps[TW_HEIGHT],
         channels = (double)shape->input_channels / (double)shape->groups;
  bool joins = shape->groups == 1 && shape->axes[TW_WIDTH].dilation == 1;
  return joins ? (sum_shape){lines, taps[TW_WIDTH] * channels}
               : (sum_shape){lines * taps[TW_WIDTH], channels};
}

static double steps(double length, size_t step) {
  return (double)(size_t)(length / (double)step + 0.999);
}

/* A single vector of columns waits for its loads, unless a narrower level can do two at once. */
static double tiled_cycles(const tw_partition *partition, const tw_layer *layer,
                           const tw_convolution *shape, tw_operands kind) {
  const tw_kernels *kernels = partition->kernels;
  bool in_floats = layer->arithmetic == TW_IN_F32;
  size_t columns = shape->output_channels / shape->groups;
  double vectors = (double)tw_divide_up(columns, kernels->lanes);
  double per_unit = vectors > 1                                        ? vectors
                    : kind != TW_I8X4 && 2 * columns <= kernels->lanes ? 0.8
                                                                       : 1.3;
  sum_shape sum = sum_of(shape);
  double units = sum.runs * steps(sum.length, 4 / tw_activation_size(kind));
  return (double)shape->groups * (units * per_unit * tw_tiled_kernel(kernels, kind)->unit_cost +
                                  vectors * (in_floats ? 3 : 5) + 3);
}

/* Half a vector of columns still waits for its loads. A fully connected layer often has one row,
 * whose few accumulators would wait for one another. */
static double paired_cycles(const tw_partition *partition, const tw_layer *layer,
                            tw_operands kind) {
  const tw_gemm_kernel *kernel = tw_allowed_paired_kernel(partition, kind);
  size_t columns = layer->shape.output_channels / layer->shape.groups;
  if (!TW_KEEPS(SPECIAL_KERNELS) || !kernel || columns > kernel->panel_width ||
      layer->node->code == TW_FULLY_CONNECTED) {
    return INFINITY;
  }
  size_t halves = tw_divide_up(2 * columns, partition->kernels->lanes);
  sum_shape sum = sum_of(&layer->shape);
  size_t depth = (size_t)steps(sum.length, 4 / tw_activation_size(kind)), pairs = depth / 2;
  /* Stepping from run to run would take longer than a single pair of units does. */
  if (sum.runs > 1 && depth <= 2) return INFINITY;
  double vectors = (double)tw_divide_up(halves, 2);
  double run =
      (double)pairs * TW_MAX((double)halves, 1.3) + (double)(depth % 2) * TW_MAX(vectors, 1.3);
  return (double)layer->shape.groups *
         (sum.runs * run + vectors * (layer->arithmetic == TW_IN_F32 ? 6 : 8) + 3);
}

const tw_gemm_kernel *tw_paired_kernel(const tw_partition *partition, const tw_layer *layer,
                                       tw_operands kind) {
  bool pays =
      paired_cycles(partition, layer, kind) < tiled_cycles(partition, layer, &layer->shape, kind);
  return pays ? partition->kernels->gemm[kind][TW_GEMM_PAIRED] : NULL;
}

static double gemm_cycles(const tw_partition *partition, const tw_layer *layer) {
  tw_operands kind = tw_dense_operands(partition, layer);
  double tiled = tiled_cycles(partition, layer, &layer->shape, kind);
  return fmin(tiled, paired_cycles(partition, layer, kind));
}

static double dots_cycles(const tw_partition *partition, const tw_layer *layer) {
  sum_shape sum = sum_of(&layer->shape);
  const tw_gemm_kernel *kernel = tw_dot_kernel(partition, layer);
  size_t per_vector = partition->kernels->lanes * 4 / tw_activation_size(kernel->kind);
  return (double)layer->shape.output_channels *
         (kernel->unit_cost * sum.runs * steps(sum.length, per_vector) + LANE_SUM_CYCLES);
}

bool tw_dots_pay(const tw_partition *partition, const tw_layer *layer) {
  return REQUIRED_GAIN * dots_cycles(partition, layer) < gemm_cycles(partition, layer);
}

/* Along the width of a transposed convolution, the fold is the stride, which leaves a stride of 1.
 */
static tw_convolution folded_shape(const tw_convolution *shape, size_t fold) {
  tw_convolution folded = *shape;
  tw_axis *width = &folded.axes[TW_WIDTH];
  if (shape->transposed) {
    tw_sweep sweep = tw_sweep_of(width, true);
    width->filter = (int32_t)sweep.reach;
    width->padding = (int32_t)(sweep.origin + (int64_t)sweep.reach - 1);
    width->stride = 1;
  } else {
    width->filter = (width->filter - 1) * width->dilation + 1 + ((int32_t)fold - 1) * width->stride;
    width->stride *= (int32_t)fold;
  }
  width->dilation = 1;
  width->output /= (int32_t)fold;
  folded.groups = 1;
  folded.output_channels *= fold;
  folded.input_stride = 1;
  folded.tap_stride = folded.input_channels;
  folded.output_stride = folded.tap_stride * (size_t)width->filter *
                         (size_t)folded.axes[TW_HEIGHT].filter *
                         (size_t)folded.axes[TW_DEPTH].filter;
  /* Windows that tile the line are the pixels of a pointwise layer. */
  if (!shape->transposed && width->filter == width->stride && !width->padding &&
      width->input == (int64_t)width->output * width->stride) {
    folded.input_channels = folded.tap_stride *= (size_t)width->filter;
    *width = (tw_axis){width->output, width->output, 1, 1, 1, 0};
  }
  return folded;
}

size_t tw_best_fold(const tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  const tw_axis *width = &shape->axes[TW_WIDTH];
  size_t most = partition->kernels->panel_width / shape->output_channels, best = 1;
  bool is_modest = width->stride <= 16 && (int64_t)width->filter * width->dilation <= 1024;
  bool is_plain = tw_type_size(shape->filter->type) > 0 && !shape->filter->blocks;
  bool quantizes_rows = layer->arithmetic == TW_DYNAMIC_RANGE && tw_layer_taps(layer) == 1;
  if (!is_modest || !is_plain || !tw_is_fixed(shape) || quantizes_rows) return 1;
  double dots = dots_cycles(partition, layer), gemm = gemm_cycles(partition, layer);
  double least = TW_MIN(dots, gemm) / REQUIRED_GAIN;
  for (size_t fold = 2; fold <= most; fold++) {
    if ((size_t)width->output % fold != 0 || (shape->transposed && fold != (size_t)width->stride))
      continue;
    tw_convolution folded = folded_shape(shape, fold);
    double cycles =
        tiled_cycles(partition, layer, &folded, tw_dense_operands(partition, layer)) / (double)fold;
    bool is_small = folded.output_stride <= MOST_FOLDED_WEIGHTS / folded.output_channels;
    if (cycles < least && is_small && tw_dense_suits(&folded)) least = cycles, best = fold;
  }
  return best;
}

typedef struct folding {
  const tw_convolution *shape, *folded;
  size_t fold;
  bool in_floats; /* or else the folded filter keeps the type that is stored */
} folding;

/* Where tap t of the r-th pixel lies along the folded filter, or -1. */
static int64_t folded_tap(const folding *f, int64_t r, int64_t t) {
  const tw_axis *width = &f->shape->axes[TW_WIDTH];
  if (!f->shape->transposed) return r * width->stride + t * width->dilation;
  int64_t distance = r + width->padding - t * width->dilation;
  return distance % width->stride ? -1
                                  : f->folded->axes[TW_WIDTH].padding - distance / width->stride;
}

static void fold_filter(const void *context, void *packed) {
  const folding *f = context;
  const tw_convolution *shape = f->shape;
  const tw_tensor *filter = shape->filter;
  size_t size = f->in_floats ? sizeof(float) : tw_type_size(filter->type),
         inputs = shape->input_channels / shape->groups;
  size_t taps = (size_t)shape->axes[TW_WIDTH].filter, column_size = f->folded->output_stride;
  size_t lines = (size_t)shape->axes[TW_DEPTH].filter * (size_t)shape->axes[TW_HEIGHT].filter;
  for (size_t column = 0; column < f->folded->output_channels; column++) {
    size_t channel = column % shape->output_channels,
           group = channel / (shape->output_channels / shape->groups);
    char *to = (char *)packed + column * column_size * size;
    float *reals = (float *)(void *)to;
    for (size_t i = 0; f->in_floats && i < column_size; i++) reals[i] = STRUCTURAL_ZERO;
    if (size == 1) memset(to, tw_weight_zero_point(filter, channel), column_size);
    for (size_t tap = 0; tap < lines * taps; tap++) {
      int64_t place =
          folded_tap(f, (int64_t)(column / shape->output_channels), (int64_t)(tap % taps));
      size_t first = tap / taps * (column_size / lines) + (size_t)place * shape->input_channels +
                     group * inputs;
      for (size_t i = 0; place >= 0 && i < inputs; i++) {
        size_t source =
            channel * shape->output_stride + tap * shape->tap_stride + i * shape->input_stride;
        if (f->in_floats) {
          tw_weights_real(filter, channel, (ptrdiff_t)source, 0, 1, &reals[first + i]);
          if (reals[first + i] == 0) reals[first + i] = 0.0f;
        } else {
          memcpy(to + (first + i) * size, (const char *)filter->data + source * size, size);
        }
      }
    }
  }
}

static void *repeat(tw_partition *partition, const void *values, size_t bytes, size_t times) {
  char *copies = tw_lowering_allocate(partition->lowering, times, bytes);
  for (size_t i = 0; copies && i < times; i++) memcpy(copies + i * bytes, values, bytes);
  return copies;
}

bool tw_fold_pixels(tw_partition *partition, size_t fold, tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  tw_convolution folded = folded_shape(shape, fold);
  tw_tensor *filter = TW_PLAN_NEW(partition, tw_tensor, 2);
  if (!filter) return false;
  *filter = *shape->filter;
  bool in_floats = layer->arithmetic == TW_IN_F32;
  if (in_floats) filter->type = TWITE_FLOAT32, filter->quantization = (twite_quantization){0};
  tw_tensor_set_shape(
      filter, &(tw_shape){2, {(int32_t)folded.output_channels, (int32_t)folded.output_stride}});
  const tw_axis *width = &shape->axes[TW_WIDTH];
  tw_weight_matrix key = {
      .origin = shape->transposed ? width->padding : -1,
      .first_column = shape->groups,
      .columns = folded.output_channels,
      .column_stride = (ptrdiff_t)shape->output_stride,
      .taps = {(size_t)shape->axes[TW_DEPTH].filter, (size_t)shape->axes[TW_HEIGHT].filter,
               (size_t)width->filter},
      .tap_strides = {(ptrdiff_t)shape->tap_stride, width->stride, width->dilation},
      .channels = shape->input_channels,
      .channel_stride = (ptrdiff_t)shape->input_stride,
      .joined_taps = fold,
  };
  tw_layout layout = {TW_LAYOUT_FOLDED, .kind = in_floats ? TW_F32 : TW_I16X2};
  filter->data = (void *)tw_cached(partition, shape->filter, &key, layout, filter->bytes,
                                   fold_filter, &(folding){shape, &folded, fold, in_floats});
  if (!filter->data) return false;
  twite_quantization *quantization = &filter->quantization;
  if (quantization->count > 1) {
    quantization->scales =
        repeat(partition, quantization->scales, 4 * shape->output_channels, fold);
    quantization->zero_points =
        repeat(partition, quantization->zero_points, 4 * shape->output_channels, fold);
    quantization->count *= (int32_t)fold;
    if (!quantization->scales || !quantization->zero_points) return false;
  }
  folded.filter = filter;
  if (shape->bias) {
    tw_tensor *bias = &filter[1];
    *bias = (tw_tensor){repeat(partition, shape->bias->data, shape->bias->bytes, fold),
                        .type = shape->bias->type, .origin = TW_CONSTANT};
    if (!bias->data) return false;
    folded.bias = bias;
  }
  layer->shape = folded;
  layer->epilogue.fold = fold;
  return true;
}

static float sum_own_taps(const tw_gemm *gemm, size_t row, size_t column, size_t padded_columns) {
  const char *start = (const char *)gemm->input +
                      (gemm->row_offsets ? gemm->row_offsets[row] : row * gemm->input_stride);
  const float *weight = (const float *)gemm->weights + column;
  float sum = ((const float *)gemm->bias)[column];
  for (size_t tap = 0; tap < gemm->taps && !isnan(sum); tap++) {
    const float *run = (const float *)(const void *)(start + gemm->tap_offsets[tap]);
    for (size_t i = 0; i < gemm->depth; i++, weight += padded_columns) {
      if (tw_float_bits(*weight) != tw_float_bits(STRUCTURAL_ZERO)) sum += run[i] * *weight;
    }
  }
  return sum;
}

/* A folded layer has one panel, and no gaps between its rows of outputs. */
void tw_mend_folded(const tw_kernels *kernels, const tw_gemm *gemm) {
  float *outputs = gemm->output;
  size_t count = gemm->rows * gemm->columns, padded = tw_round_up(gemm->columns, kernels->lanes);
  if (!isnan(kernels->energy(outputs, NULL, count))) return;
  for (size_t i = 0; i < count; i++) {
    if (!isnan(outputs[i])) continue;
    float sum = sum_own_taps(gemm, i / gemm->columns, i % gemm->columns, padded);
    if (gemm->residual) sum += ((const float *)gemm->residual)[i];
    outputs[i] = sum < gemm->low ? gemm->low : sum > gemm->high ? gemm->high : sum;
  }
}

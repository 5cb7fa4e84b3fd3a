#include "backends/cpu/pack/columns.h"

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/conv/split_k.h"
#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"

typedef struct bias_part {
  const tw_tensor *bias;
  size_t first, count;
} bias_part;

static void copy_bias(const void *context, void *to) {
  const bias_part *part = context;
  memcpy(to, (const uint32_t *)part->bias->data + part->first, 4 * part->count);
}

/* A bias that is not known yet is in floats. */
static uint32_t *bias_of(tw_partition *partition, const tw_layer *layer, bias_part part,
                         size_t padded) {
  if (part.bias && !tw_tensor_is_known(part.bias)) {
    bias_part *lasting = TW_PLAN_NEW(partition, bias_part, 1);
    if (!lasting) return NULL;
    *lasting = part;
    return tw_packed_on_every_run(partition, 4 * padded, copy_bias, lasting);
  }
  uint32_t *bias = TW_PLAN_NEW(partition, uint32_t, padded);
  if (bias && part.bias && layer->arithmetic != TW_IN_I16) copy_bias(&part, bias);
  return bias;
}

/* Every plan does this for every channel, so the next two work on four channels at a time. The
 * arrays that they write have room for that. */
typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));
typedef uint32_t four_words __attribute__((vector_size(16), aligned(4), may_alias));

static void find_scales(const tw_layer *layer, size_t first, size_t count, float *scales) {
  const tw_tensor *filter = layer->shape.filter;
  bool is_per_channel = filter->quantization.count > 1;
  if (is_per_channel) memcpy(scales, filter->quantization.scales + first, 4 * count);
  bool is_dynamic = layer->arithmetic == TW_DYNAMIC_RANGE;
  float input = is_dynamic ? 1 : layer->shape.input->scale,
        output = is_dynamic ? 1 : layer->result->scale;
  for (size_t c = 0; c < count; c += 4) {
    four_floats *some = (four_floats *)(scales + c);
    if (!is_per_channel) *some = (four_floats){0} + filter->scale;
    *some = input * *some / output;
  }
}

static void subtract_offset(uint32_t *bias, const int32_t *weight_sums, uint32_t offset,
                            size_t count) {
  size_t c = 0;
  for (; c + 4 <= count; c += 4)
    *(four_words *)(bias + c) -= offset * *(const four_words *)(weight_sums + c);
  for (; c < count; c++) bias[c] -= offset * (uint32_t)weight_sums[c];
}

bool tw_columns_of(tw_partition *partition, const tw_layer *layer, size_t first, size_t count,
                   const int32_t *weight_sums, int32_t offset, tw_column_terms *columns) {
  const tw_convolution *shape = &layer->shape;
  size_t padded = count + partition->kernels->lanes;
  uint32_t *bias = bias_of(partition, layer, (bias_part){shape->bias, first, count}, padded);
  float *scales = layer->arithmetic == TW_IN_F32 ? NULL : TW_PLAN_NEW(partition, float, padded);
  if (!bias || (!scales && layer->arithmetic != TW_IN_F32)) return false;
  if (scales) find_scales(layer, first, count, scales);
  if (layer->arithmetic == TW_IN_I8 && weight_sums)
    subtract_offset(bias, weight_sums, (uint32_t)offset, count);
  for (size_t c = 0; scales && layer->arithmetic == TW_IN_I16 && shape->bias && c < count; c++) {
    ((float *)(void *)bias)[c] = (float)tw_tensor_integer(shape->bias, first + c) * scales[c];
  }
  *columns = (tw_column_terms){bias, .scales = layer->in_fixed_point ? NULL : scales};
  if (!layer->in_fixed_point) return true;
  columns->multipliers = tw_layer_multipliers(partition, layer, first, count);
  return columns->multipliers != NULL;
}

static size_t column_bytes_of(const tw_gemm *gemm, tw_operands kind) {
  return gemm->taps * gemm->depth * (kind == TW_I16X2_W8 ? 2 : 4);
}

static inline void aim_at_panel(const tw_gemm_kernel *kernel, const tw_gemm *whole,
                                size_t column_bytes, size_t column, size_t end, bool prefetch,
                                tw_gemm *panel) {
  panel->columns = TW_MIN(end - column, kernel->panel_width);
  panel->weights = (const char *)whole->weights + column * column_bytes;
  panel->bias = (const int32_t *)whole->bias + column;
  panel->upcoming_bytes = 0;
  if (!prefetch) return;
  size_t later = whole->columns - column - panel->columns;
  size_t most = TW_MIN(kernel->panel_width * column_bytes, TW_MOST_PREFETCHED_BYTES);
  panel->upcoming =
      later ? (const char *)panel->weights + panel->columns * column_bytes : whole->upcoming;
  panel->upcoming_bytes = TW_MIN(later ? later * column_bytes : whole->upcoming_bytes, most);
}

/* The two formats have their weights in the same order, so that a matrix is packed only once
 * however many rows its plans have. */
static void widen_and_multiply(const tw_kernels *kernels, tw_gemm *panel, size_t column_bytes,
                               void *widened) {
  size_t count = tw_round_up(panel->columns, kernels->lanes) * column_bytes;
  kernels->maps[TW_MAP_WIDEN](&(tw_map){1, count, widened, .a = panel->weights},
                              &(tw_map_constants){0});
  panel->weights = widened;
  tw_tiled_kernel(kernels, TW_I16X2)->run(panel);
}

void tw_multiply_columns(const tw_kernels *kernels, const tw_gemm_kernel *kernel,
                         const tw_gemm *whole, size_t first, size_t end, bool prefetch,
                         void *widened) {
  /* A copy would wait for the stores that have just filled it in, which short calls notice. */
  if (end == whole->columns && end <= kernel->panel_width && (prefetch || !whole->upcoming_bytes) &&
      !widened && !whole->gives_i16) {
    kernel->run(whole);
    return;
  }
  tw_operands kind = kernel->kind;
  size_t output_size = tw_operands_are_real(kind) || whole->row_quantization ? sizeof(float) : 1;
  if (whole->gives_i16) output_size = sizeof(int16_t);
  size_t column_bytes = column_bytes_of(whole, kind);
  tw_gemm panel = *whole;
  for (size_t column = first; column < end; column += panel.columns) {
    aim_at_panel(kernel, whole, column_bytes, column, end, prefetch, &panel);
    panel.output = (char *)whole->output + column * output_size;
    panel.first_multiplier = column;
    if (whole->scales) panel.scales = whole->scales + column;
    if (whole->weight_sums) panel.weight_sums = whole->weight_sums + column;
    if (whole->residual) panel.residual = (const float *)whole->residual + column;
    if (tw_needs_split_k(whole)) {
      tw_gemm_split_k(kernels, kernel, &panel);
    } else if (widened) {
      widen_and_multiply(kernels, &panel, column_bytes, widened);
    } else {
      kernel->run(&panel);
    }
  }
}

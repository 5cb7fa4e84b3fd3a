#include "backends/cpu/pack/columns.h"

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/conv/split_k.h"
#include "backends/cpu/pack/weights.h"

/* Enough of the next weights to start on, without flushing the current ones from the cache. */
#define MOST_PREFETCHED ((size_t)320 << 10)
/* Sums wait in a block of this size, in L1, to be rescaled. It is whole panels wide.
 */
#define SUM_ROWS ((size_t)8 * TW_TILE_ROWS)
#define SUM_COLUMNS ((size_t)64)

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
    return tw_packed_on_every_run(partition, part.bias, 4 * padded, copy_bias, lasting);
  }
  uint32_t *bias = TW_PLAN_NEW(partition, uint32_t, padded);
  if (bias && part.bias && layer->arithmetic != TW_IN_I16) copy_bias(&part, bias);
  return bias;
}

bool tw_columns_of(tw_partition *partition, const tw_layer *layer, size_t first, size_t count,
                   const int32_t *weight_sums, int32_t offset, tw_column_terms *columns) {
  const tw_convolution *shape = &layer->shape;
  size_t padded = count + partition->kernels->lanes;
  uint32_t *bias = bias_of(partition, layer, (bias_part){shape->bias, first, count}, padded);
  float *scales = layer->arithmetic == TW_IN_F32 ? NULL : TW_PLAN_NEW(partition, float, padded);
  if (!bias || (!scales && layer->arithmetic != TW_IN_F32)) return false;
  bool in_i16 = layer->arithmetic == TW_IN_I16;
  for (size_t c = 0; scales && c < count; c++) {
    scales[c] = tw_weight_scale(shape->filter, first + c);
    if (layer->arithmetic == TW_DYNAMIC_RANGE) continue;
    scales[c] = shape->input->scale * scales[c] / layer->result->scale;
    if (in_i16 && shape->bias) {
      ((float *)(void *)bias)[c] = (float)tw_tensor_integer(shape->bias, first + c) * scales[c];
    }
    if (weight_sums && !in_i16) bias[c] -= (uint32_t)offset * (uint32_t)weight_sums[c];
  }
  *columns = (tw_column_terms){bias, .scales = layer->in_fixed_point ? NULL : scales};
  if (!layer->in_fixed_point) return true;
  columns->multipliers = tw_layer_multipliers(partition, layer, first, count);
  return columns->multipliers != NULL;
}

static size_t column_bytes_of(const tw_gemm *gemm, tw_operands kind) {
  return gemm->taps * gemm->depth * (kind == TW_I16X2_W8 ? 2 : 4);
}

static inline void aim_at_panel(const tw_kernels *kernels, const tw_gemm *whole,
                                size_t column_bytes, size_t column, size_t end, bool prefetch,
                                tw_gemm *panel) {
  panel->columns = TW_MIN(end - column, kernels->panel_width);
  panel->weights = (const char *)whole->weights + column * column_bytes;
  panel->bias = (const int32_t *)whole->bias + column;
  panel->upcoming_bytes = 0;
  if (!prefetch) return;
  size_t later = whole->columns - column - panel->columns;
  size_t most = TW_MIN(kernels->panel_width * column_bytes, MOST_PREFETCHED);
  panel->upcoming =
      later ? (const char *)panel->weights + panel->columns * column_bytes : whole->upcoming;
  panel->upcoming_bytes = TW_MIN(later ? later * column_bytes : whole->upcoming_bytes, most);
}

static void multiply_and_rescale(const tw_kernels *kernels, tw_operands kind, const tw_gemm *whole,
                                 const tw_column_multipliers *multipliers, size_t first, size_t end,
                                 bool prefetch) {
  _Alignas(TW_ALIGNMENT) int32_t sums[SUM_ROWS][SUM_COLUMNS];
  tw_rescaling block = {.sums = sums,
                        sizeof *sums,
                        .output_stride = whole->output_stride,
                        multipliers,
                        .range = whole->range};
  tw_gemm panel = *whole;
  panel.output_stride = sizeof *sums;
  size_t column_bytes = column_bytes_of(whole, kind), blocks = tw_divide_up(whole->rows, SUM_ROWS);
  for (size_t start = first; start < end; start += SUM_COLUMNS) {
    block.first_column = start;
    block.columns = TW_MIN(end - start, SUM_COLUMNS);
    for (size_t row = 0; row < whole->rows; row += SUM_ROWS) {
      block.rows = panel.rows = TW_MIN(whole->rows - row, SUM_ROWS);
      if (whole->row_offsets) {
        panel.row_offsets = whole->row_offsets + row;
      } else {
        panel.input = (const char *)whole->input + row * whole->input_stride;
      }
      if (whole->row_bias) panel.row_bias = whole->row_bias + row;
      for (size_t at = 0; at < block.columns; at += panel.columns) {
        aim_at_panel(kernels, whole, column_bytes, start + at, end, prefetch, &panel);
        if (panel.upcoming_bytes && blocks > 1) { /* each block of rows fetches its share */
          panel.upcoming_bytes /= blocks;
          panel.upcoming = (const char *)panel.upcoming + row / SUM_ROWS * panel.upcoming_bytes;
        }
        panel.output = &sums[0][at];
        kernels->gemm[kind](&panel);
      }
      block.output = (char *)whole->output + row * whole->output_stride + start;
      kernels->rescale(&block);
    }
  }
}

void tw_multiply_columns(const tw_kernels *kernels, tw_operands kind, const tw_gemm *whole,
                         const tw_column_multipliers *multipliers, size_t first, size_t end,
                         bool prefetch) {
  if (multipliers) {
    multiply_and_rescale(kernels, kind, whole, multipliers, first, end, prefetch);
    return;
  }
  size_t output_size = tw_operands_are_real(kind) || whole->row_quantization ? sizeof(float) : 1;
  if (whole->gives_i16) output_size = sizeof(int16_t);
  size_t column_bytes = column_bytes_of(whole, kind);
  tw_gemm panel = *whole;
  for (size_t column = first; column < end; column += panel.columns) {
    aim_at_panel(kernels, whole, column_bytes, column, end, prefetch, &panel);
    panel.output = (char *)whole->output + column * output_size;
    if (whole->scales) panel.scales = whole->scales + column;
    if (whole->weight_sums) panel.weight_sums = whole->weight_sums + column;
    if (whole->residual) panel.residual = (const float *)whole->residual + column;
    if (tw_needs_split_k(whole)) {
      tw_gemm_split_k(kernels, &panel);
    } else {
      kernels->gemm[kind](&panel);
    }
  }
}

#include "backends/cpu/pack/weights.h"

/* Weights that need converting pass through a block of this many columns and units. */
#define BLOCK_COLUMNS 16
#define BLOCK_UNITS 128

/* Planning asks this often, and memcmp is the fastest loop at hand. */
static bool has_one_zero_point(const twite_quantization *quantization) {
  const int32_t *all = quantization->zero_points;
  return quantization->count <= 1 ||
         memcmp(all, all + 1, sizeof *all * (size_t)(quantization->count - 1)) == 0;
}

bool tw_weights_are_symmetric(const tw_tensor *weights) {
  const twite_quantization *quantization = &weights->quantization;
  bool is_signed =
      weights->type == TWITE_INT8 || weights->type == TWITE_INT4 || weights->type == TWITE_INT2;
  return is_signed && !weights->blocks &&
         (quantization->count == 0 ||
          (quantization->zero_points[0] == 0 && has_one_zero_point(quantization)));
}

static float real_at(const tw_tensor *tensor, size_t i) {
  switch (tensor->type) {
    case TWITE_FLOAT32: return ((const float *)tensor->data)[i];
    case TWITE_FLOAT16: return tw_float_from_half(((const uint16_t *)tensor->data)[i]);
    case TWITE_BFLOAT16: return tw_float_from_bfloat(((const uint16_t *)tensor->data)[i]);
    default: return (float)tw_tensor_integer(tensor, i);
  }
}

tw_weight_terms tw_weight_terms_at(const tw_tensor *weights, size_t channel, size_t at) {
  const tw_blocks *blocks = weights->blocks;
  if (!blocks) {
    return (tw_weight_terms){tw_weight_scale(weights, channel),
                             (float)tw_weight_zero_point(weights, channel)};
  }
  size_t block = at / (size_t)blocks->size;
  return (tw_weight_terms){real_at(blocks->scales, block),
                           blocks->zero_points ? real_at(blocks->zero_points, block) : 0};
}

void tw_weights_real(const tw_tensor *weights, size_t channel, ptrdiff_t first, ptrdiff_t stride,
                     size_t count, float *to) {
  bool is_float = weights->type == TWITE_FLOAT32 || weights->type == TWITE_FLOAT16;
  tw_weight_terms terms = {1, 0};
  for (size_t i = 0; i < count; i++, first += stride) {
    if (!is_float && (i == 0 || weights->blocks))
      terms = tw_weight_terms_at(weights, channel, (size_t)first);
    float stored = real_at(weights, (size_t)first);
    to[i] = is_float ? stored : (stored - terms.zero_point) * terms.scale;
  }
}

void tw_weights_centred(const tw_tensor *weights, size_t channel, ptrdiff_t first, ptrdiff_t stride,
                        size_t count, int16_t *to) {
  int64_t zero_point = tw_weight_zero_point(weights, channel);
  if (!tw_is_byte(weights)) {
    for (size_t i = 0; i < count; i++, first += stride) {
      to[i] = (int16_t)(tw_tensor_integer(weights, (size_t)first) - zero_point);
    }
    return;
  }
  const uint8_t *bytes = weights->data, flip = weights->type == TWITE_INT8 ? 128 : 0;
  for (size_t i = 0; i < count; i++, first += stride) {
    to[i] = (int16_t)((bytes[first] ^ flip) - (zero_point + flip));
  }
}

/* One run of one panel. */
typedef struct strip {
  const tw_kernels *kernels;
  const tw_gemm_kernel *kernel;
  const tw_tensor *weights;
  const tw_weight_matrix *matrix;
  tw_operands kind;
  ptrdiff_t origin;
  size_t first_column, columns;
  char *to;
  size_t unit_stride;
} strip;

/* Gives `count` weights along the input channels, in the form that the GEMM wants. */
static void convert_channels(const strip *s, size_t output, ptrdiff_t from, size_t count,
                             void *to) {
  const tw_tensor *weights = s->weights;
  ptrdiff_t stride = s->matrix->channel_stride;
  int32_t zero_point = tw_weight_zero_point(weights, output);
  tw_map_constants constants = {.a_zero_point = zero_point,
                                .is_unsigned = weights->type == TWITE_UINT8,
                                .range.flip = (uint8_t)zero_point};
  if (s->kind == TW_F32) {
    tw_weights_real(weights, output, from, stride, count, to);
  } else if (s->kind == TW_F16X2) {
    float real[2 * BLOCK_UNITS];
    tw_weights_real(weights, output, from, stride, count, real);
    s->kernels->maps[TW_MAP_TO_FLOAT16](&(tw_map){1, count, to, .a = real}, &constants);
  } else if (tw_is_byte(weights) && stride == 1) {
    /* Bytes stay bytes only with the zero point in the middle of their range, which a flip removes.
     */
    tw_map map = {1, count, to, .a = (const char *)weights->data + from};
    s->kernels->maps[s->kind == TW_I16X2 ? TW_MAP_WIDEN : TW_MAP_FLIP](&map, &constants);
  } else if (s->kind == TW_I16X2) {
    tw_weights_centred(weights, output, from, stride, count, to);
  } else {
    int16_t wide[4 * BLOCK_UNITS];
    tw_weights_centred(weights, output, from, stride, count, wide);
    for (size_t i = 0; i < count; i++) ((int8_t *)to)[i] = (int8_t)wide[i];
  }
}

/* Converts elements [first, first + count) of a column's run. */
static void convert(const strip *s, size_t column, size_t first, size_t count, size_t element_size,
                    char *to) {
  const tw_weight_matrix *m = s->matrix;
  ptrdiff_t tap = s->origin + (ptrdiff_t)column * m->column_stride;
  for (; first >= m->channels; first -= m->channels) tap += m->tap_strides[TW_WIDTH];
  for (; count > 0; first = 0, tap += m->tap_strides[TW_WIDTH]) {
    size_t some = TW_MIN(m->channels - first, count);
    convert_channels(s, m->first_column + s->first_column + column,
                     tap + (ptrdiff_t)first * m->channel_stride, some, to);
    to += some * element_size, count -= some;
  }
}

/* Turns columns that each lie in a row of `from` into `units` rows of the panel. */
static void transpose(const strip *s, size_t columns, size_t units, const char *from,
                      size_t from_stride, char *to) {
  if (s->kind == TW_I16X2_W8) {
    s->kernels->movement.transpose(2, columns, units, from, from_stride, to, s->unit_stride);
  } else {
    s->kernels->transpose_words(columns, units, from, from_stride, to, s->unit_stride);
  }
}

static void pack_converting(const strip *s, size_t length, size_t per_unit) {
  size_t unit_size = s->kind == TW_I16X2_W8 ? 2 : 4, element_size = unit_size / per_unit;
  uint32_t block[BLOCK_COLUMNS][BLOCK_UNITS];
  for (size_t column = 0; column < s->columns; column += BLOCK_COLUMNS) {
    size_t columns = TW_MIN(s->columns - column, BLOCK_COLUMNS);
    for (size_t first = 0; first < length; first += BLOCK_UNITS * per_unit) {
      size_t count = TW_MIN(length - first, BLOCK_UNITS * per_unit),
             units = tw_divide_up(count, per_unit);
      for (size_t c = 0; c < columns; c++) {
        convert(s, column + c, first, count, element_size, (char *)block[c]);
        memset((char *)block[c] + count * element_size, 0,
               (units * per_unit - count) * element_size);
      }
      transpose(s, columns, units, (const char *)block, sizeof block[0],
                s->to + first / per_unit * s->unit_stride + column * unit_size);
    }
  }
}

static void pack_strip(const strip *s) {
  const tw_weight_matrix *m = s->matrix;
  size_t length = m->joined_taps * m->channels, per_unit = 4 / tw_activation_size(s->kind);
  twite_type as_packed = s->kind == TW_F32     ? TWITE_FLOAT32
                         : s->kind == TW_F16X2 ? TWITE_FLOAT16
                         : s->kind == TW_I16X2 ? TWITE_INT16
                                               : TWITE_INT8;
  size_t size = tw_type_size(as_packed);
  bool is_regular =
      m->joined_taps == 1 || m->tap_strides[TW_WIDTH] == (ptrdiff_t)m->channels * m->channel_stride;
  bool is_verbatim = s->weights->type == as_packed && is_regular && length % per_unit == 0;
  const char *from = is_verbatim ? (const char *)s->weights->data + (size_t)s->origin * size : NULL;
  if (is_verbatim && m->channel_stride == 1) {
    transpose(s, s->columns, length / per_unit, from, (size_t)m->column_stride * size, s->to);
  } else if (is_verbatim && s->kind == TW_F32 && m->column_stride == 1) {
    s->kernels->movement.copy(length, s->columns * size, from, m->channel_stride * (ptrdiff_t)size,
                              s->to, (ptrdiff_t)s->unit_stride);
  } else {
    pack_converting(s, length, per_unit);
  }
}

void tw_pack(const tw_kernels *kernels, const tw_gemm_kernel *kernel, const tw_tensor *weights,
             const tw_weight_matrix *m, void *packed) {
  tw_operands kind = kernel->kind;
  strip s = {kernels, kernel, weights, m, kind, .to = packed};
  size_t runs = tw_matrix_runs(m), per_line = m->taps[TW_WIDTH] / m->joined_taps;
  for (; s.first_column < m->columns; s.first_column += kernel->panel_width) {
    s.columns = TW_MIN(m->columns - s.first_column, kernel->panel_width);
    s.unit_stride = tw_round_up(s.columns, kernel->column_multiple) * (kind == TW_I16X2_W8 ? 2 : 4);
    for (size_t run = 0; run < runs; run++) {
      size_t line = run / per_line;
      s.origin = m->origin + (ptrdiff_t)s.first_column * m->column_stride +
                 (ptrdiff_t)(line / m->taps[TW_HEIGHT]) * m->tap_strides[TW_DEPTH] +
                 (ptrdiff_t)(line % m->taps[TW_HEIGHT]) * m->tap_strides[TW_HEIGHT] +
                 (ptrdiff_t)(run % per_line) * m->tap_strides[TW_WIDTH];
      pack_strip(&s);
      s.to += tw_matrix_depth(m, kind) * s.unit_stride;
    }
  }
}

/* Tensors that share a buffer may quantize it differently. Only floats take in the scales. */
static uint64_t quantization_digest(const tw_tensor *weights, bool with_scales) {
  const twite_quantization *quantization = &weights->quantization;
  const tw_blocks *blocks = weights->blocks;
  uint64_t hash = tw_hash(1, weights->type);
  if (blocks) {
    hash = tw_hash(tw_hash(hash, (uint64_t)blocks->size), (uintptr_t)blocks->scales->data);
    hash = tw_hash(hash, (uintptr_t)(blocks->zero_points ? blocks->zero_points->data : NULL));
  }
  size_t count = (size_t)quantization->count;
  hash = tw_hash_bytes(hash, quantization->zero_points,
                       4 * (has_one_zero_point(quantization) ? TW_MIN(count, 1) : count));
  return with_scales ? tw_hash_bytes(hash, quantization->scales, 4 * count) : hash;
}

const void *tw_cached(tw_partition *partition, const tw_tensor *weights,
                      const tw_weight_matrix *matrix, tw_layout layout, size_t size,
                      void (*pack)(const void *context, void *packed), const void *context) {
  struct {
    uint64_t quantization;
    size_t family, kind, width, variant;
    tw_weight_matrix matrix;
  } key;
  memset(&key, 0, sizeof key);
  key.quantization = quantization_digest(weights, tw_operands_are_real(layout.kind));
  key.family = layout.family, key.kind = layout.kind;
  key.width = layout.width, key.variant = layout.variant;
  key.matrix = *matrix;
  tw_lowering *lowering = partition->lowering;
  tw_packing packing = {weights,
                        &key,
                        sizeof key,
                        size,
                        pack,
                        context,
                        layout.is_transient ? lowering->region : NULL,
                        layout.scratch};
  return tw_weight_cache_get(lowering->cache, &packing, lowering->error);
}

typedef struct repacking {
  void (*pack)(const void *context, void *packed);
  const void *context;
  void *packed;
} repacking;

static bool repack(void *state, const tw_workspace *workspace) {
  const repacking *r = state;
  r->pack(r->context, r->packed);
  (void)workspace;
  return true;
}

void *tw_packed_on_every_run(tw_partition *partition, size_t size,
                             void (*pack)(const void *context, void *packed), const void *context) {
  repacking *r = TW_PLAN_NEW(partition, repacking, 1);
  void *packed = TW_PLAN_NEW(partition, char, size);
  if (!r || !packed ||
      !tw_emit(partition->lowering, partition->node->call->node, "pack", repack, r))
    return NULL;
  *r = (repacking){pack, context, packed};
  return packed;
}

/* The panels of i8x4 are followed by the sums of their columns, taken while each panel is in cache.
 */
static void pack_with_sums(const void *context, void *packed) {
  const strip *whole = context;
  const tw_gemm_kernel *kernel = whole->kernel;
  tw_weight_matrix panel = *whole->matrix;
  size_t column_bytes = tw_packed_column_bytes(&panel, whole->kind);
  int32_t *sums = (int32_t *)((char *)packed + tw_packed_bytes(kernel, &panel));
  for (size_t column = 0; column < whole->matrix->columns; column += panel.columns) {
    char *to = (char *)packed + column * column_bytes;
    panel.columns = TW_MIN(whole->matrix->columns - column, kernel->panel_width);
    tw_pack(whole->kernels, kernel, whole->weights, &panel, to);
    if (kernel->sum_columns)
      kernel->sum_columns(to, column_bytes / 4, panel.columns, sums + column);
    if (kernel->arrange)
      kernel->arrange(to, tw_matrix_runs(&panel), tw_matrix_depth(&panel, whole->kind),
                      panel.columns);
    panel.first_column += panel.columns;
    panel.origin += (ptrdiff_t)panel.columns * panel.column_stride;
  }
}

static const void *pack_computed(tw_partition *partition, const strip *whole, size_t size) {
  strip *lasting = TW_PLAN_NEW(partition, strip, 1);
  tw_weight_matrix *matrix = TW_PLAN_NEW(partition, tw_weight_matrix, 1);
  if (!lasting || !matrix) return NULL;
  *lasting = *whole, *matrix = *whole->matrix;
  lasting->matrix = matrix;
  return tw_packed_on_every_run(partition, size, pack_with_sums, lasting);
}

bool tw_pack_layer(tw_partition *partition, const tw_kernels *kernels, const tw_gemm_kernel *kernel,
                   const tw_tensor *weights, const tw_weight_matrix *matrix, bool is_transient,
                   tw_panels *panels) {
  strip whole = {kernels, kernel, weights, matrix, kernel->kind, .to = NULL};
  size_t bytes = tw_packed_bytes(kernel, matrix);
  size_t sum_bytes =
      kernel->sum_columns ? 4 * tw_round_up(matrix->columns, kernel->column_multiple) : 0;
  size_t size = tw_size_add(bytes, sum_bytes);
  tw_layout layout = {TW_LAYOUT_PANELS, kernel->kind, kernel->panel_width, kernel->column_multiple,
                      .is_transient = is_transient};
  panels->weights = weights->origin == TW_CONSTANT ? tw_cached(partition, weights, matrix, layout,
                                                               size, pack_with_sums, &whole)
                                                   : pack_computed(partition, &whole, size);
  if (!panels->weights) return false;
  panels->scales = NULL;
  panels->sums = sum_bytes ? (const int32_t *)(panels->weights + bytes) : NULL;
  return true;
}

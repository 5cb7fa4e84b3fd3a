/* Brings blocks of keys and values into the form that attention's GEMMs read. */
#include "backends/cpu/matmul/attention.h"

/* By Cauchy-Schwarz, these norms keep every sum within 32 bits, with room for the rounding. */
#define VALUE_NORM 13200.0f
_Static_assert(TW_ATTENTION_KEY_BLOCK <= 96 && TW_I16_WEIGHT_LIMIT <= 16383, "sums could overflow");

tw_key_block tw_read_key_block(const tw_kernels *kernels, const tw_key_rows *rows, size_t group,
                               size_t first, size_t count, float *room) {
  ptrdiff_t at = tw_view_position(&rows->groups, rows->groups.rank, group) +
                 (ptrdiff_t)first * rows->key_stride;
  if (rows->tensor->type == TWITE_FLOAT32) {
    return (tw_key_block){(const float *)rows->tensor->data + at, rows->key_stride, rows->stride};
  }
  bool is_by_key = rows->stride == 1;
  size_t lines = is_by_key ? count : rows->length, length = is_by_key ? rows->length : count;
  tw_map map = {lines,
                length,
                room,
                length * sizeof(float),
                .a = (const uint16_t *)rows->tensor->data + at,
                .a_stride = (size_t)(is_by_key ? rows->key_stride : rows->stride) * 2};
  kernels->movement.casts[TW_CAST_HALF_TO_FLOAT](&map, &(tw_map_constants){0});
  return (tw_key_block){room, is_by_key ? (ptrdiff_t)length : 1, is_by_key ? 1 : (ptrdiff_t)length};
}

/* `from` is a matrix with any strides. The result's rows are `stride` units apart. */
static void narrow(const tw_kernels *kernels, tw_tile from, size_t rows, size_t columns, float norm,
                   float *units, size_t stride, float *scales, float *room) {
  const ptrdiff_t size = sizeof(float);
  if (from.stride != size) {
    tw_tile turned = {(char *)room, (ptrdiff_t)columns * size, .stride = size};
    tw_move_tile(kernels, sizeof(float), rows, columns, &from, &turned);
    from = turned;
  }
  kernels->attention.narrow_columns(&(tw_narrowing){rows, columns, (const float *)from.data,
                                                    from.row_stride / size, norm, units, stride,
                                                    scales});
}

void tw_narrow_key_block(const tw_attention *a, size_t group, size_t block, char *shared_scratch,
                         float *room) {
  const ptrdiff_t size = sizeof(float);
  size_t first = block * TW_ATTENTION_KEY_BLOCK;
  size_t count = TW_MIN(a->key_count - first, TW_ATTENTION_KEY_BLOCK);
  tw_narrow_block to = tw_narrow_block_at(a, shared_scratch, group, block);
  float *turned = room + tw_key_block_floats(a);
  tw_key_block keys = tw_read_key_block(a->kernels, &a->keys, group, first, count, room);
  narrow(a->kernels,
         (tw_tile){(char *)keys.data, keys.stride * size, .stride = keys.key_stride * size},
         a->keys.length, count, TW_QUERY_NORM, to.keys, TW_ATTENTION_KEY_BLOCK, to.key_scales,
         turned);
  tw_key_block values = tw_read_key_block(a->kernels, &a->values, group, first, count, room);
  narrow(a->kernels,
         (tw_tile){(char *)values.data, values.key_stride * size, .stride = values.stride * size},
         count, a->values.length, VALUE_NORM, to.values, a->values.length, to.value_scales, turned);
}

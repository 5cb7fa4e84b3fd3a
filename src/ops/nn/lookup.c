/* Operators that fetch rows of a table: EMBEDDING_LOOKUP, its sparse form, and HASHTABLE_LOOKUP. */
#include <math.h>

#include "ops/op.h"

static size_t row_length(const tw_tensor *table) {
  return tw_shape_span(&table->shape, 1, table->shape.rank);
}

/* Output 0 gets one of the table's rows for each element of input 0. */
static bool set_rows_output(tw_call *call, const tw_tensor *table) {
  if (!tw_require_rank(call, call->inputs[0], 1, 1) ||
      !tw_require_rank(call, table, 1, TWITE_MAX_RANK)) {
    return false;
  }
  tw_shape shape = table->shape;
  shape.dims[0] = call->inputs[0]->shape.dims[0];
  return tw_set_output(call, 0, &shape);
}

static bool require_index(tw_call *call, const tw_tensor *indices, int32_t index, int32_t extent) {
  TW_REQUIRE(call, index >= 0 && index < extent, TW_TENSOR " holds index %d, outside [0, %d)",
             TW_OF(indices), (int)index, (int)extent);
  return true;
}

static bool require_blocks(tw_call *call, const tw_tensor *table) {
  const tw_blocks *blocks = table->blocks;
  const tw_tensor *scales = blocks->scales, *zero_points = blocks->zero_points;
  TW_REQUIRE(call, blocks->size > 0 && table->shape.dims[table->shape.rank - 1] % blocks->size == 0,
             TW_TENSOR " does not divide into blocks of %d", TW_OF(table), (int)blocks->size);
  TW_REQUIRE(call,
             scales->origin == TW_CONSTANT &&
                 (scales->type == TWITE_FLOAT16 || scales->type == TWITE_FLOAT32),
             "its block scales, " TW_TENSOR ", must be constant floats", TW_OF(scales));
  int64_t low, high;
  TW_REQUIRE(call,
             !zero_points || (zero_points->origin == TW_CONSTANT &&
                              tw_type_range(zero_points->type, &low, &high)),
             "its block zero points, " TW_TENSOR ", must be constant integers", TW_OF(zero_points));
  size_t count = tw_tensor_count(table) / (size_t)blocks->size;
  return tw_require_count(call, scales, count) &&
         (!zero_points || tw_require_count(call, zero_points, count));
}

static bool prepare_embedding(tw_call *call) {
  const tw_tensor *table = call->inputs[1], *output = call->outputs[0];
  const twite_quantization *q = &table->quantization;
  if (!set_rows_output(call, table)) return false;
  if (output->type == table->type) {
    TW_REQUIRE(call, !table->blocks && q->count <= 1,
               TW_TENSOR " has several scales, so the result must be float", TW_OF(table));
    TW_REQUIRE(call, row_length(table) % 8 * tw_type_bits(table->type) % 8 == 0,
               "the rows of " TW_TENSOR " must be whole bytes", TW_OF(table));
    return true;
  }
  if (output->type == TWITE_FLOAT16) call->scratch_bytes = row_length(table) * sizeof(float);
  if (table->blocks) return require_blocks(call, table);
  TW_REQUIRE(call, q->count == 1 || (q->axis == 0 && q->count == table->shape.dims[0]),
             TW_TENSOR " must have one scale, or one for each row", TW_OF(table));
  return true;
}

static void dequantize_span(const tw_tensor *table, size_t first, size_t count, float scale,
                            int64_t zero_point, float *to) {
  /* Old converters labelled symmetric int8 weights as uint8. */
  bool is_unsigned = table->type == TWITE_UINT4 || (table->type == TWITE_UINT8 && zero_point != 0);
  const uint8_t *bytes = table->data;
  size_t bits = tw_type_bits(table->type);
  int mask = (1 << bits) - 1, sign = is_unsigned ? 0 : (mask + 1) / 2;
  float zero = (float)(zero_point + sign);
  if (bits == 8) {
    for (size_t i = 0; i < count; i++) to[i] = ((float)(bytes[first + i] ^ sign) - zero) * scale;
    return;
  }
  for (size_t i = 0, bit = first * bits; i < count; i++, bit += bits) {
    to[i] = ((float)((bytes[bit / 8] >> bit % 8 & mask) ^ sign) - zero) * scale;
  }
}

static void dequantize_row(const tw_tensor *table, size_t row, size_t length, float *to) {
  const tw_blocks *blocks = table->blocks;
  if (!blocks) {
    const twite_quantization *q = &table->quantization;
    size_t k = q->count > 1 ? row : 0;
    dequantize_span(table, row * length, length, q->scales[k], q->zero_points[k], to);
    return;
  }
  size_t size = (size_t)blocks->size, count = length / size;
  const void *scales = blocks->scales->data;
  for (size_t b = row * count; b < (row + 1) * count; b++, to += size) {
    float scale = blocks->scales->type == TWITE_FLOAT16
                      ? tw_float_from_half(((const uint16_t *)scales)[b])
                      : ((const float *)scales)[b];
    int64_t zero_point = blocks->zero_points ? tw_tensor_integer(blocks->zero_points, b) : 0;
    dequantize_span(table, b * size, size, scale, zero_point, to);
  }
}

static bool run_embedding(tw_call *call) {
  const tw_tensor *ids = call->inputs[0], *table = call->inputs[1], *output = call->outputs[0];
  size_t count = tw_tensor_count(ids), length = row_length(table), bytes = output->bytes / count;
  for (size_t i = 0; i < count; i++) {
    int32_t row = ((const int32_t *)ids->data)[i];
    if (!require_index(call, ids, row, table->shape.dims[0])) return false;
    void *to = (char *)output->data + i * bytes;
    if (output->type == table->type) {
      memcpy(to, (const char *)table->data + (size_t)row * bytes, bytes);
    } else if (output->type == TWITE_FLOAT32) {
      dequantize_row(table, (size_t)row, length, to);
    } else {
      float *wide = call->scratch;
      dequantize_row(table, (size_t)row, length, wide);
      for (size_t k = 0; k < length; k++) ((uint16_t *)to)[k] = tw_half_from_float(wide[k]);
    }
    /* Reading one row can make a whole huge page of the file resident. */
    if (i % 2 || i + 1 == count) tw_tensor_evict_if_packed(table);
  }
  return true;
}

const tw_op tw_op_EMBEDDING_LOOKUP = {
    .types =
        "int32 T > T; int32 T > T: int4 uint4 int2; "
        "int32 int8|uint8|int4|uint4|int2 > float32|float16",
    .prepare = prepare_embedding,
    .run = run_embedding,
};

enum { IDS, POSITIONS, DENSE_SHAPE, WEIGHTS, TABLE };
enum { COMBINER_SUM, COMBINER_MEAN, COMBINER_SQRTN };

typedef struct sparse_options {
  int32_t combiner;
} sparse_options;

static const tw_options_layout sparse_layout =
    TW_LAYOUT(sparse_options, TW_FROM_TABLE, 20, TW_FIELD(sparse_options, combiner, ENUM, 0, 0));

/* What has gone into one row of the result. */
typedef struct bag {
  float weight;
  bool used;
} bag;

static bool check_sparse(tw_call *call) {
  int combiner = ((const sparse_options *)call->options)->combiner;
  TW_REQUIRE(call, combiner >= COMBINER_SUM && combiner <= COMBINER_SQRTN, "combiner %d is unknown",
             combiner);
  return true;
}

/* The ids form a sparse tensor, whose last dimension is combined away. */
static bool prepare_sparse(tw_call *call) {
  const tw_tensor *ids = call->inputs[IDS], *dense = call->inputs[DENSE_SHAPE];
  const tw_tensor *table = call->inputs[TABLE];
  if (!tw_require_rank(call, ids, 1, 1) || !tw_require_rank(call, dense, 1, 1) ||
      !tw_require_rank(call, table, 1, TWITE_MAX_RANK) ||
      !tw_require_shape(call, call->inputs[WEIGHTS], &ids->shape) ||
      !tw_require_shape(call, call->inputs[POSITIONS],
                        &(tw_shape){2, {ids->shape.dims[0], dense->shape.dims[0]}})) {
    return false;
  }
  int bag_rank = dense->shape.dims[0] - 1;
  TW_REQUIRE(call, bag_rank >= 0, TW_TENSOR " must not be empty", TW_OF(dense));
  tw_shape shape = {0};
  for (int d = 0; d < bag_rank; d++) {
    if (!tw_append_dim(call, &shape, tw_tensor_integer(dense, (size_t)d))) return false;
  }
  for (int d = 1; d < table->shape.rank; d++) {
    if (!tw_append_dim(call, &shape, table->shape.dims[d])) return false;
  }
  if (!tw_set_output(call, 0, &shape)) return false;
  call->scratch_bytes = tw_shape_span(&shape, 0, bag_rank) * sizeof(bag);
  return true;
}

static bool run_sparse(tw_call *call) {
  const tw_tensor *ids = call->inputs[IDS], *positions = call->inputs[POSITIONS];
  const tw_tensor *table = call->inputs[TABLE], *output = call->outputs[0];
  int combiner = ((const sparse_options *)call->options)->combiner;
  int bag_rank = positions->shape.dims[1] - 1;
  size_t length = row_length(table), bag_count = tw_shape_span(&output->shape, 0, bag_rank);
  const int32_t *position = positions->data;
  float *sums = memset(output->data, 0, output->bytes);
  bag *bags = memset(call->scratch, 0, bag_count * sizeof(bag));
  for (size_t i = 0; i < tw_tensor_count(ids); i++, position += bag_rank + 1) {
    int32_t id = ((const int32_t *)ids->data)[i];
    if (!require_index(call, ids, id, table->shape.dims[0])) return false;
    if (!tw_may_spend(call->interrupt, length)) break;
    size_t b = 0;
    for (int d = 0; d < bag_rank; d++) {
      if (!require_index(call, positions, position[d], output->shape.dims[d])) return false;
      b = b * (size_t)output->shape.dims[d] + (size_t)position[d];
    }
    float weight = ((const float *)call->inputs[WEIGHTS]->data)[i];
    const float *row = (const float *)table->data + (size_t)id * length;
    for (size_t k = 0; k < length; k++) sums[b * length + k] += row[k] * weight;
    bags[b].weight += combiner == COMBINER_SQRTN ? weight * weight : weight;
    bags[b].used = true;
  }
  for (size_t b = 0; combiner != COMBINER_SUM && b < bag_count; b++) {
    float divisor = combiner == COMBINER_SQRTN ? sqrtf(bags[b].weight) : bags[b].weight;
    for (size_t k = 0; bags[b].used && k < length; k++) sums[b * length + k] /= divisor;
  }
  return true;
}

const tw_op tw_op_EMBEDDING_LOOKUP_SPARSE = {
    .types = "int32 int32 int32 float32 float32 > float32",
    .options = &sparse_layout,
    .shape_inputs = 1 << DENSE_SHAPE,
    .check = check_sparse,
    .prepare = prepare_sparse,
    .run = run_sparse,
};

static bool prepare_hashtable(tw_call *call) {
  const tw_tensor *keys = call->inputs[1], *table = call->inputs[2];
  return set_rows_output(call, table) &&
         tw_require_shape(call, keys, &(tw_shape){1, {table->shape.dims[0]}}) &&
         tw_set_output(call, 1, &call->inputs[0]->shape);
}

/* The keys ascend. Gives `count` for one that is missing. */
static size_t find_key(const int32_t *keys, size_t count, int32_t key) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = (low + high) / 2;
    if (keys[middle] == key) return middle;
    if (keys[middle] < key) low = middle + 1;
    if (keys[middle] > key) high = middle;
  }
  return count;
}

static bool run_hashtable(tw_call *call) {
  const tw_tensor *wanted = call->inputs[0], *keys = call->inputs[1], *table = call->inputs[2];
  size_t key_count = tw_tensor_count(keys), length = row_length(table);
  size_t bytes = length * tw_type_size(table->type);
  uint8_t *hits = call->outputs[1]->data;
  for (size_t i = 0, count = tw_tensor_count(wanted); i < count; i++) {
    size_t row = find_key(keys->data, key_count, ((const int32_t *)wanted->data)[i]);
    void *to = (char *)call->outputs[0]->data + i * bytes;
    hits[i] = row < key_count;
    if (hits[i]) {
      memcpy(to, (const char *)table->data + row * bytes, bytes);
    } else if (table->type == TWITE_STRING) {
      for (size_t k = 0; k < length; k++) ((twite_string *)to)[k] = (twite_string){"", 0};
    } else {
      memset(to, 0, bytes);
    }
  }
  return true;
}

const tw_op tw_op_HASHTABLE_LOOKUP = {
    .types = "int32 int32 T > T uint8",
    .prepare = prepare_hashtable,
    .run = run_hashtable,
};

/* Reads a subgraph's tensors: shapes, quantization and constant data. */
#include <float.h>
#include <math.h>

#include "base/numeric.h"
#include "base/selection.h"
#include "model/reader.h"

enum {
  SHAPE,
  TYPE,
  BUFFER,
  NAME,
  QUANTIZATION,
  IS_VARIABLE,
  SPARSITY,
  SHAPE_SIGNATURE,
  EXTERNAL_BUFFER = 10
};
enum { SCALES = 2, ZERO_POINTS, DETAILS_TAG, DETAILS, QUANTIZED_DIMENSION };
enum { BLOCK_SCALES, BLOCK_ZERO_POINTS, BLOCK_SIZE, BLOCK_SHAPE };
enum { DETAILS_NONE, DETAILS_CUSTOM, DETAILS_BLOCKWISE, DETAILS_MULTI_AXIS };

static bool read_dims(tw_reader *reader, tw_fb_vector dims, tw_shape *shape) {
  if (dims.count > TWITE_MAX_RANK) {
    return tw_fail(reader->error, TWITE_UNSUPPORTED, "its rank is %zu, and the limit is %d",
                   dims.count, TWITE_MAX_RANK);
  }
  shape->rank = (int32_t)dims.count;
  if (dims.count) memcpy(shape->dims, dims.items, dims.count * sizeof(int32_t));
  return true;
}

static bool read_shape(tw_reader *reader, tw_fb_table table, tw_tensor *tensor) {
  tw_shape shape = {0};
  tw_shape *signature = tw_reader_allocate(reader, 1, sizeof *signature);
  if (!signature || !read_dims(reader, tw_fb_items(table, SHAPE, 4), &shape) ||
      !read_dims(reader, tw_fb_items(table, SHAPE_SIGNATURE, 4), signature)) {
    return false;
  }
  if (signature->rank != shape.rank) *signature = shape;
  for (int i = 0; i < shape.rank; i++) {
    if (shape.dims[i] == -1) shape.dims[i] = 1; /* old converters stored open dimensions here */
  }
  if (!tw_shape_is_valid(&shape)) {
    return tw_malformed(reader, "its shape %s is negative or too large", TW_SHAPE_TEXT(&shape));
  }
  tensor->signature = signature;
  tw_tensor_set_shape(tensor, &shape);
  return true;
}

static bool give_axis(tw_reader *reader, int32_t axis, tw_tensor *tensor) {
  twite_quantization *quantization = &tensor->quantization;
  if (axis < 0 || axis >= tensor->shape.rank) {
    /* Some converters gave biases the axis of their filter. */
    if (tensor->shape.rank > 1 && quantization->count > 1) {
      return tw_malformed(reader, "it is quantized along dimension %d, but its shape is %s",
                          (int)axis, TW_SHAPE_TEXT(&tensor->shape));
    }
    axis = 0;
  }
  quantization->axis = axis;
  if (quantization->count == 1) return true;
  if (tensor->shape.rank > 0 && quantization->count == tensor->shape.dims[axis]) return true;
  return tw_malformed(reader, "it has %d scales for dimension %d of shape %s",
                      (int)quantization->count, (int)axis, TW_SHAPE_TEXT(&tensor->shape));
}

static int64_t signed_at(tw_numbers list, size_t i) {
  int32_t narrow;
  memcpy(&narrow, list.items + i * list.width, sizeof narrow);
  int64_t wide = narrow;
  if (list.width == sizeof wide) memcpy(&wide, list.items + i * list.width, sizeof wide);
  return wide;
}

/* Scales mean nothing on these, and kernels that also take integers must not meet them. */
static bool is_float(const tw_tensor *tensor) {
  return tensor->type == TWITE_FLOAT32 || tensor->type == TWITE_FLOAT16;
}

void tw_adopt_first_scale(tw_tensor *tensor) {
  const twite_quantization *stored = &tensor->quantization;
  bool counts = stored->count > 0 && !is_float(tensor);
  /* A denormal scale would be positive at load, and zero during a run. */
  tensor->scale = counts && stored->scales[0] > 0 ? fmaxf(stored->scales[0], FLT_MIN) : 0;
  tensor->zero_point = counts ? stored->zero_points[0] : 0;
}

bool tw_give_affine(tw_reader *reader, tw_numbers scales, tw_numbers zero_points, int32_t axis,
                    tw_tensor *tensor) {
  size_t count = scales.count;
  if (count == 0) return true;
  if (zero_points.count != count && zero_points.count != 1) {
    return tw_malformed(reader, "it has %zu scales but %zu zero points", count, zero_points.count);
  }
  const float *steps = tw_reader_keep(reader, scales.items, 4 * count, sizeof(float));
  int32_t *zeros = tw_reader_allocate(reader, count, sizeof(int32_t));
  if (!steps || !zeros) return false;
  for (size_t i = 0; i < count; i++) {
    int64_t zero_point = signed_at(zero_points, zero_points.count > 1 ? i : 0);
    if (!isfinite(steps[i]) || steps[i] < 0 || zero_point < INT32_MIN || zero_point > INT32_MAX) {
      return tw_malformed(reader, "scale %g with zero point %lld is not a valid quantization",
                          steps[i], (long long)zero_point);
    }
    zeros[i] = (int32_t)zero_point;
  }
  tensor->quantization = (twite_quantization){(int32_t)count, 0, steps, zeros};
  if (!give_axis(reader, axis, tensor)) return false;
  if (count > 1 && is_float(tensor)) tensor->quantization = (twite_quantization){0};
  tw_adopt_first_scale(tensor);
  return true;
}

static bool read_affine(tw_reader *reader, tw_fb_table table, tw_tensor *tensor) {
  tw_fb_vector scales = tw_fb_items(table, SCALES, sizeof(float));
  tw_fb_vector zeros = tw_fb_items(table, ZERO_POINTS, sizeof(int64_t));
  return tw_give_affine(reader, (tw_numbers){scales.items, scales.count, sizeof(float)},
                        (tw_numbers){zeros.items, zeros.count, sizeof(int64_t)},
                        (int32_t)tw_fb_signed(table, QUANTIZED_DIMENSION, 4, 0), tensor);
}

/* The tensors that it names may come later, so their sizes are checked by the operators. */
static bool read_blockwise(tw_reader *reader, tw_fb_table table, const tw_model_subgraph *subgraph,
                           tw_tensor *tensor) {
  int64_t scales = tw_fb_signed(table, BLOCK_SCALES, 4, 0);
  int64_t zero_points = tw_fb_signed(table, BLOCK_ZERO_POINTS, 4, 0);
  int64_t size = tw_fb_signed(table, BLOCK_SIZE, 4, 0);
  if (scales < 0 || scales >= subgraph->tensor_count || zero_points < -1 ||
      zero_points >= subgraph->tensor_count || size < 0) {
    return tw_malformed(reader, "its blockwise quantization has tensors %d and %d and size %d",
                        (int)scales, (int)zero_points, (int)size);
  }
  tw_blocks *blocks = tw_reader_allocate(reader, 1, sizeof *blocks);
  if (!blocks) return false;
  *blocks = (tw_blocks){(int32_t)size, &subgraph->tensors[scales],
                        zero_points < 0 ? NULL : &subgraph->tensors[zero_points]};
  tensor->blocks = blocks;
  return true;
}

static int32_t int32_at(tw_bytes bytes, size_t i) {
  int32_t value;
  memcpy(&value, bytes.data + 4 * i, sizeof value);
  return value;
}

/* Strings are stored as a count, then count + 1 offsets, and then the bytes. */
bool tw_split_strings(tw_bytes stored, size_t count, twite_string *strings, twite_error *error) {
  if (stored.size / 4 < count + 2 || (size_t)int32_at(stored, 0) != count) {
    return tw_fail(error, TWITE_BAD_MODEL, "its buffer does not hold %zu strings", count);
  }
  for (size_t i = 0; i < count; i++) {
    int32_t start = int32_at(stored, i + 1), end = int32_at(stored, i + 2);
    if (start < 0 || end < start || (size_t)end > stored.size) {
      return tw_fail(error, TWITE_BAD_MODEL, "string %zu lies outside its buffer", i);
    }
    strings[i] = (twite_string){(const char *)stored.data + start, (size_t)(end - start)};
  }
  return true;
}

bool tw_give_dense(tw_reader *reader, tw_bytes stored, tw_tensor *tensor) {
  if (tensor->type == TWITE_STRING) {
    size_t count = tw_tensor_count(tensor); /* one that the buffer cannot hold is refused unread */
    tensor->data = tw_reader_allocate(reader, TW_MIN(count, stored.size / 4), sizeof(twite_string));
    return tensor->data && tw_split_strings(stored, count, tensor->data, reader->error);
  }
  if (stored.size < tensor->bytes) {
    return tw_malformed(reader, "%s %s needs %zu bytes, but its buffer has %zu",
                        twite_type_name(tensor->type), TW_SHAPE_TEXT(&tensor->shape), tensor->bytes,
                        stored.size);
  }
  size_t alignment = tw_type_alignment(tensor->type);
  tensor->data = (void *)tw_reader_align(reader, stored.data, tensor->bytes, alignment);
  return tensor->data != NULL;
}

/* Below this size, having a constant resident twice costs less than reading its pages again. */
#define LARGE_CONSTANT ((size_t)8 << 20)

static bool read_data(tw_reader *reader, tw_fb_table table, tw_tensor *tensor) {
  size_t buffer = (size_t)tw_fb_unsigned(table, BUFFER, 4);
  if (buffer > 0 && buffer >= reader->buffer_count) {
    return tw_malformed(reader, "it names buffer %zu of %zu", buffer, reader->buffer_count);
  }
  if (tw_fb_unsigned(table, IS_VARIABLE, 1)) tensor->origin = TW_VARIABLE;
  tw_bytes stored = buffer ? reader->buffers[buffer] : (tw_bytes){0};
  tw_fb_table sparsity = tw_fb_child(table, SPARSITY);
  bool is_sparse = sparsity.at != 0;
  if ((stored.size == 0 && !is_sparse) || tensor->origin == TW_VARIABLE) return true;
  tensor->origin = TW_CONSTANT;
  tensor->readable = true;
  tensor->mapping = reader->model->source.mapping;
  if (stored.size >= LARGE_CONSTANT) tensor->is_packed = &reader->packed[buffer];
  if (is_sparse && !TW_KEEPS(SPARSE_TENSORS)) {
    return tw_fail(reader->error, TWITE_UNSUPPORTED, "the reader of sparse tensors " TW_LEFT_OUT);
  }
  if (is_sparse) return tw_read_sparse(reader, sparsity, stored, tensor);
  if (!tw_give_dense(reader, stored, tensor)) return false;
  /* A copy of misaligned bytes serves the buffer's later tensors too, so they share one packing. */
  if (tensor->type != TWITE_STRING && tensor->data != stored.data && tensor->bytes == stored.size) {
    reader->buffers[buffer].data = tensor->data;
    tw_mapping_evict(tensor->mapping, stored.data, stored.size);
  }
  return true;
}

static bool read_quantization(tw_reader *reader, tw_fb_table table,
                              const tw_model_subgraph *subgraph, tw_tensor *tensor) {
  const char **obstacle = &subgraph->obstacles[tensor->index];
  tw_fb_table details = tw_fb_child(table, DETAILS);
  /* Some writers name a kind of details and store none. */
  switch (details.at ? tw_fb_unsigned(table, DETAILS_TAG, 1) : DETAILS_NONE) {
    case DETAILS_NONE: return read_affine(reader, table, tensor);
    case DETAILS_BLOCKWISE: return read_blockwise(reader, details, subgraph, tensor);
    case DETAILS_CUSTOM: *obstacle = "has a custom quantization"; return true;
    case DETAILS_MULTI_AXIS: *obstacle = "has a multi-axis quantization"; return true;
    default: *obstacle = "has an unknown kind of quantization"; return true;
  }
}

static bool read_tensor(tw_reader *reader, tw_fb_table table, const tw_model_subgraph *subgraph,
                        tw_tensor *tensor) {
  uint64_t type = tw_fb_unsigned(table, TYPE, 1);
  if (type >= TW_TYPE_COUNT) return tw_malformed(reader, "its type %d is unknown", (int)type);
  tensor->type = (twite_type)type;
  if (!read_shape(reader, table, tensor) ||
      !read_quantization(reader, tw_fb_child(table, QUANTIZATION), subgraph, tensor)) {
    return false;
  }
  if (!tw_fb_unsigned(table, EXTERNAL_BUFFER, 4)) return read_data(reader, table, tensor);
  tensor->origin = TW_CONSTANT;
  subgraph->obstacles[tensor->index] = "has its data in an external file";
  return true;
}

void tw_require_block_constants(tw_model_subgraph *subgraph) {
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    const tw_blocks *blocks = subgraph->tensors[i].blocks;
    if (blocks && (!blocks->scales->data || (blocks->zero_points && !blocks->zero_points->data))) {
      subgraph->obstacles[i] = "has block scales or zero points that are not constants";
    }
  }
}

/* Replaces a tensor that has a value for each block by one that has a value for each row of each
 * block. `rows` is the shape of the latter. */
static bool repeat_for_rows(tw_reader *reader, const tw_shape *block, const tw_shape *rows,
                            const tw_tensor **values) {
  const tw_tensor *stored = *values;
  tw_shape grid = *rows;
  for (int d = 0; d < grid.rank - 1; d++) {
    grid.dims[d] = (int32_t)tw_divide_up((size_t)rows->dims[d], (size_t)block->dims[d]);
  }
  size_t size = tw_type_size(stored->type), count = tw_shape_count(rows);
  if (!size || tw_tensor_count(stored) != tw_shape_count(&grid)) {
    return tw_malformed(reader, "its blocks of %s need %s values of a whole-byte type in tensor %d",
                        TW_SHAPE_TEXT(block), TW_SHAPE_TEXT(&grid), (int)stored->index);
  }
  tw_tensor *repeated = tw_reader_allocate(reader, 1, sizeof *repeated);
  char *data = repeated ? tw_reader_allocate(reader, count, size) : NULL;
  if (!data) return false;
  *repeated = *stored;
  repeated->data = data;
  tw_tensor_set_shape(repeated, rows);
  *values = repeated;
  size_t length = (size_t)rows->dims[rows->rank - 1];
  for (size_t at = 0; at < count; at += length) {
    size_t from = 0, rest = at / length;
    for (int d = rows->rank - 2; d >= 0; rest /= (size_t)rows->dims[d--]) {
      size_t index = rest % (size_t)rows->dims[d] / (size_t)block->dims[d];
      from += index * tw_shape_span(&grid, d + 1, grid.rank);
    }
    memcpy(data + at * size, (const char *)stored->data + from * size, length * size);
  }
  return true;
}

/* A block shape replaces the block size. Kernels know only blocks within a row, so a block of
 * several rows becomes one for each. */
static bool read_block_shape(tw_reader *reader, tw_fb_table table, tw_tensor *tensor) {
  tw_fb_table details = tw_fb_child(tw_fb_child(table, QUANTIZATION), DETAILS);
  tw_shape block = {0}, rows = tensor->shape;
  if (!read_dims(reader, tw_fb_items(details, BLOCK_SHAPE, 4), &block)) return false;
  if (block.rank == 0) return true;
  if (block.rank != rows.rank || !tw_shape_is_valid(&block) || tw_shape_count(&block) == 0) {
    return tw_malformed(reader, "its blocks of %s do not suit its shape %s", TW_SHAPE_TEXT(&block),
                        TW_SHAPE_TEXT(&rows));
  }
  tw_blocks *blocks = (tw_blocks *)tensor->blocks;
  int last = rows.rank - 1;
  blocks->size = block.dims[last];
  if (tw_shape_span(&block, 0, last) == 1) return true;
  rows.dims[last] /= blocks->size;
  return repeat_for_rows(reader, &block, &rows, &blocks->scales) &&
         (!blocks->zero_points || repeat_for_rows(reader, &block, &rows, &blocks->zero_points));
}

static bool blame_tensor(tw_reader *reader, const tw_tensor *tensor) {
  tw_error_prepend(reader->error, "tensor %d ('" TW_NAME "'): ", (int)tensor->index, tensor->name);
  return false;
}

bool tw_read_tensors(tw_reader *reader, tw_fb_vector tables, tw_model_subgraph *subgraph) {
  if (!tw_reader_count(reader, &reader->tensor_count, tables.count, "tensors")) return false;
  subgraph->tensors = tw_reader_allocate(reader, tables.count, sizeof(tw_tensor));
  subgraph->obstacles = tw_reader_allocate(reader, tables.count, sizeof(const char *));
  if (!subgraph->tensors || !subgraph->obstacles) return false;
  subgraph->tensor_count = (int32_t)tables.count;
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    tw_fb_table table = tw_fb_table_at(tables, (size_t)i);
    tw_tensor *tensor = &subgraph->tensors[i];
    tensor->index = i;
    tensor->name = tw_reader_string(reader, table, NAME);
    if (!tensor->name) return false;
    if (!read_tensor(reader, table, subgraph, tensor)) return blame_tensor(reader, tensor);
  }
  tw_require_block_constants(subgraph);
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    tw_tensor *tensor = &subgraph->tensors[i];
    if (!tensor->blocks || subgraph->obstacles[i]) continue;
    tw_fb_table table = tw_fb_table_at(tables, (size_t)i);
    if (!read_block_shape(reader, table, tensor)) return blame_tensor(reader, tensor);
  }
  return true;
}

#include "host_tensors.h"

#include "host_types.h"
#include "messages.h"
#include "model/reader.h"
#include "ops/op.h"

/* This is about what a tensor's record and its share of the operators take in a file. */
#define RECORD_BYTES 256

bool read_host_shape(const TfLiteTensor *host, tw_shape *shape, twite_error *error) {
  const TfLiteIntArray *dims = host->dims;
  return tw_shape_from_caller(dims ? dims->size : 0, dims ? dims->data : NULL, shape, error);
}

static tw_numbers numbers_of(const TfLiteIntArray *array) {
  if (!array) return (tw_numbers){0};
  return (tw_numbers){(const uint8_t *)array->data, (size_t)array->size, sizeof(int)};
}

static bool read_shapes(const TfLiteTensor *host, tw_tensor *tensor, tw_shape *signature,
                        twite_error *error) {
  tw_shape shape;
  if (!read_host_shape(host, &shape, error)) return false;
  tw_tensor_set_shape(tensor, &shape);
  *signature = shape;
  tw_numbers stored = numbers_of(host->dims_signature);
  if (stored.count > 0 && stored.count == (size_t)shape.rank) {
    memcpy(signature->dims, stored.items, stored.count * stored.width);
  }
  return true;
}

static bool read_affine(tw_reader *reader, const TfLiteAffineQuantization *given,
                        tw_tensor *tensor) {
  if (!given->scale) return true;
  tw_numbers scales = {(const uint8_t *)given->scale->data, (size_t)given->scale->size,
                       sizeof(float)};
  return tw_give_affine(reader, scales, numbers_of(given->zero_point), given->quantized_dimension,
                        tensor);
}

static bool read_blocks(tw_reader *reader, const TfLiteBlockwiseQuantization *given,
                        tw_tensor *tensor) {
  const tw_model_subgraph *subgraph = reader->model->subgraphs;
  if (given->scale < 0 || given->scale >= subgraph->tensor_count || given->zero_point < -1 ||
      given->zero_point >= subgraph->tensor_count || given->blocksize <= 0) {
    return tw_malformed(reader, "its blocks have no size or no scales");
  }
  tw_blocks *blocks = tw_reader_allocate(reader, 1, sizeof *blocks);
  if (!blocks) return false;
  *blocks = (tw_blocks){given->blocksize, &subgraph->tensors[given->scale],
                        given->zero_point < 0 ? NULL : &subgraph->tensors[given->zero_point]};
  tensor->blocks = blocks;
  return true;
}

static bool read_quantization(tw_reader *reader, TfLiteQuantization given, tw_tensor *tensor) {
  if (given.type == kTfLiteNoQuantization || !given.params) return true;
  if (given.type == kTfLiteAffineQuantization) return read_affine(reader, given.params, tensor);
  if (given.type == kTfLiteBlockwiseQuantization) return read_blocks(reader, given.params, tensor);
  return tw_malformed(reader, "its quantization is of kind %d", (int)given.type);
}

static bool read_sparse(tw_reader *reader, const TfLiteSparsity *given, tw_bytes stored,
                        tw_tensor *tensor) {
  tw_sparsity sparsity = {.order = numbers_of(given->traversal_order),
                          .block_map = numbers_of(given->block_map),
                          .level_count = (size_t)given->dim_metadata_size};
  for (size_t i = 0; i < TW_MIN(sparsity.level_count, TW_MAX_SPARSE_LEVELS); i++) {
    const TfLiteDimensionMetadata *level = &given->dim_metadata[i];
    sparsity.levels[i] =
        (tw_sparse_level){(uint32_t)level->format, (uint32_t)level->dense_size,
                          numbers_of(level->array_segments), numbers_of(level->array_indices)};
  }
  return tw_give_sparse(reader, &sparsity, stored, tensor);
}

static bool read_data(tw_reader *reader, const TfLiteTensor *host, tw_tensor *tensor) {
  if (host->allocation_type > kTfLiteCustom) {
    return tw_malformed(reader, "its memory is of kind %d", (int)host->allocation_type);
  }
  if (tensor->origin != TW_CONSTANT) return true;
  tw_bytes stored = {host->data.uint8, host->data.uint8 ? host->bytes : 0};
  if (host->sparsity) return read_sparse(reader, host->sparsity, stored, tensor);
  return tw_give_dense(reader, stored, tensor);
}

static bool read_tensor(tw_reader *reader, const TfLiteTensor *host, tw_tensor *tensor,
                        tw_shape *signature) {
  tensor->name = host->name ? host->name : "";
  tensor->signature = signature;
  tensor->readable = host->allocation_type == kTfLiteMmapRo;
  tensor->origin = tensor->readable ? TW_CONSTANT : host->is_variable ? TW_VARIABLE : TW_COMPUTED;
  tensor->type = TWITE_VARIANT; /* for any that is unknown */
  type_from_host((int)host->type, &tensor->type);
  if (tensor->type == TWITE_VARIANT || tensor->type == TWITE_RESOURCE) {
    return tw_malformed(reader, "only LiteRT can read what it holds");
  }
  return read_shapes(host, tensor, signature, reader->error) &&
         read_quantization(reader, host->quantization, tensor) && read_data(reader, host, tensor);
}

/* The reader rations memory by the size of the file, which a delegate never sees. */
static size_t estimate_file_size(const TfLiteContext *context) {
  size_t size = 0;
  for (size_t i = 0; i < context->tensors_size; i++) {
    const TfLiteTensor *host = &context->tensors[i];
    size = tw_size_add(size, RECORD_BYTES);
    if (host->allocation_type == kTfLiteMmapRo) size = tw_size_add(size, host->bytes);
  }
  return size;
}

bool read_host_tensors(const TfLiteContext *context, twite_model *model, twite_error *error) {
  tw_model_subgraph *subgraph = model->subgraphs;
  size_t count = context->tensors_size;
  model->source.bytes.size = estimate_file_size(context);
  subgraph->tensor_count = (int32_t)count;
  subgraph->tensors = TW_NEW(&model->region, tw_tensor, count);
  subgraph->obstacles = TW_NEW(&model->region, const char *, count);
  tw_shape *signatures = TW_NEW(&model->region, tw_shape, count);
  if (!subgraph->tensors || !subgraph->obstacles || !signatures) return tw_fail_memory(error);
  for (size_t i = 0; i < count; i++) {
    twite_error cause;
    tw_reader reader = {.model = model, .error = &cause};
    subgraph->tensors[i].index = (int32_t)i;
    if (read_tensor(&reader, &context->tensors[i], &subgraph->tensors[i], &signatures[i])) continue;
    tw_error_prepend(&cause, "has a flaw (");
    tw_error_append(&cause, ")");
    subgraph->obstacles[i] = keep_message(&model->region, &cause);
    if (!subgraph->obstacles[i]) return tw_fail_memory(error);
  }
  tw_require_block_constants(subgraph);
  return true;
}

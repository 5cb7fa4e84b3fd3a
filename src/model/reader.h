/* This holds what the parts of the file reader share, with each other and with the LiteRT delegate.
 */
#ifndef TW_MODEL_READER_H
#define TW_MODEL_READER_H

#include "base/error.h"
#include "model/model.h"

typedef struct tw_reader {
  twite_model *model;
  twite_error *error;
  tw_bytes *buffers;
  atomic_bool *packed; /* for each buffer, what its tensors' `is_packed` points to */
  size_t buffer_count;
  size_t visited;                      /* see `tw_reader_visit` */
  size_t tensor_count, operator_count; /* so far, in all subgraphs */
} tw_reader;

/* A whole model may have this many subgraphs, this many tensors and this many operators. */
#define TW_MAX_COUNT ((size_t)1 << 20)

#define tw_malformed(reader, ...) tw_fail((reader)->error, TWITE_BAD_MODEL, __VA_ARGS__)

/* Memory of the model. It is rationed by the file's size, since tables that are shared many times
 * could make a small file need any amount. Sets the error on failure. */
void *tw_reader_allocate(tw_reader *reader, size_t count, size_t size);
/* Accounts for work on `bytes` of the file, now or when a network is made. That is rationed too, as
 * a table or a name is visited once for each time that it is shared. */
bool tw_reader_visit(tw_reader *reader, size_t bytes);
/* Reads a string and counts it as a visit. Returns "" if it is absent, and NULL on failure. */
const char *tw_reader_string(tw_reader *reader, tw_fb_table table, int slot);
/* Accounts for the tables of `count` more subgraphs, tensors or operators. */
bool tw_reader_count(tw_reader *reader, size_t *total, size_t count, const char *what);
/* Returns the items in place if they are aligned, or else a copy. */
const void *tw_reader_align(tw_reader *reader, const void *items, size_t bytes, size_t alignment);
/* The same for names and scales, which are always copied out of a mapped file: their getters cannot
 * fail, so they must outlast its bytes. */
const void *tw_reader_keep(tw_reader *reader, const void *items, size_t bytes, size_t alignment);

/* Fills `subgraph->tensors`. */
bool tw_read_tensors(tw_reader *reader, tw_fb_vector tables, tw_model_subgraph *subgraph);
/* Gives the tensor the dense form of the `stored` values, which a sparsity table arranges. */
bool tw_read_sparse(tw_reader *reader, tw_fb_table table, tw_bytes stored, tw_tensor *tensor);

/* The functions below check the parts of a tensor whatever their source, once it has its type and
 * shape. */

/* This is a list of numbers of `width` bytes each, which may be misaligned. */
typedef struct tw_numbers {
  const uint8_t *items;
  size_t count, width;
} tw_numbers;

#define TW_MAX_SPARSE_LEVELS ((size_t)2 * TWITE_MAX_RANK)

typedef struct tw_sparse_level {
  uint32_t format, dense_size;
  tw_numbers segments, indices;
} tw_sparse_level;

typedef struct tw_sparsity {
  tw_numbers order, block_map;
  size_t level_count; /* as stored, so it may exceed those that are filled in */
  tw_sparse_level levels[TW_MAX_SPARSE_LEVELS];
} tw_sparsity;

/* Zero points are signed, and 4 or 8 bytes wide. */
bool tw_give_affine(tw_reader *reader, tw_numbers scales, tw_numbers zero_points, int32_t axis,
                    tw_tensor *tensor);
/* Sets `scale` and `zero_point` from the tensor's quantization, or to zeros for a float. */
void tw_adopt_first_scale(tw_tensor *tensor);
bool tw_give_dense(tw_reader *reader, tw_bytes stored, tw_tensor *tensor);
bool tw_give_sparse(tw_reader *reader, const tw_sparsity *sparsity, tw_bytes stored,
                    tw_tensor *tensor);
/* Points each of the records at its string. */
bool tw_split_strings(tw_bytes stored, size_t count, twite_string *strings, twite_error *error);
/* Sets the obstacles of tensors whose block scales turned out not to be constants. */
void tw_require_block_constants(tw_model_subgraph *subgraph);

#endif

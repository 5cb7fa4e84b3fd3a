/* What the parts of the file reader share. */
#ifndef TW_MODEL_READER_H
#define TW_MODEL_READER_H

#include "base/error.h"
#include "model/model.h"

typedef struct tw_reader {
  twite_model *model;
  twite_error *error;
  tw_bytes *buffers;
  size_t buffer_count;
} tw_reader;

#define tw_malformed(reader, ...) tw_fail((reader)->error, TWITE_BAD_MODEL, __VA_ARGS__)

/* Memory of the model. It is rationed by the file's size, since tables that are shared many times
 * could make a small file need any amount. Sets the error on failure. */
void *tw_reader_allocate(tw_reader *reader, size_t count, size_t size);
/* The items in place if they are aligned, or else a copy. */
const void *tw_reader_align(tw_reader *reader, const void *items, size_t bytes, size_t alignment);

/* Fills `subgraph->tensors`. */
bool tw_read_tensors(tw_reader *reader, tw_fb_vector tables, tw_model_subgraph *subgraph);
/* Gives the tensor the dense form of the `stored` values, which a sparsity table arranges. */
bool tw_read_sparse(tw_reader *reader, tw_fb_table table, tw_bytes stored, tw_tensor *tensor);

#endif

/* A model file, decoded into a tree that can be edited and written again. One draft exists at a
 * time: its parts last until `draft_forget`. */
#ifndef FUZZ_DRAFT_H
#define FUZZ_DRAFT_H

#include "base/memory.h"

/* Slots of the schema's tables. */
enum { MODEL_CODES = 1, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4 };
enum { CODE_OLD_BUILTIN, CODE_CUSTOM_NAME, CODE_BUILTIN = 3 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_NODES };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_QUANTIZATION = 4, TENSOR_IS_VARIABLE };
enum { TENSOR_SPARSITY = 6, TENSOR_SIGNATURE };
enum { SCALES = 2, ZERO_POINTS, QUANTIZED_AXIS = 6 };
enum { NODE_CODE, NODE_INPUTS, NODE_OUTPUTS, NODE_TAG, NODE_OPTIONS, NODE_CUSTOM_OPTIONS };
enum { NODE_INTERMEDIATES = 8, NODE_TAG_2 = 11, NODE_OPTIONS_2 };
enum { SLOT_COUNT = 16 }; /* of the widest table, the options of STABLEHLO_CONVOLUTION */

/* A part's form is a character:
 *   1 4 8 f    a number of that many bytes, or a float
 *   b h i l r  a list of 1, 2, 4 or 8-byte integers, or of floats; text is a list of bytes
 *   {          a table, whose children are its slots, or NULL where absent
 *   [          a list of tables */
typedef struct part {
  char form;
  size_t count;
  uint8_t *bytes;
  struct part **children;
} part;

part *draft_read(tw_bytes file);
/* The file's size, or 0 if it does not fit. */
size_t draft_write(const part *root, uint8_t *into, size_t capacity);
void draft_forget(void);

/* The forms of the slots of an options table, with '-' for those that no operator reads. */
const char *option_forms(int tag);

part *new_part(char form, size_t count);
part *copy_part(const part *original);
/* The part in a table's slot, which is made if it is absent. */
part *field(part *table, int slot, char form);
/* A number in a table's slot, or 0. */
int64_t number_in(const part *table, int slot);

size_t width_of(char form);
int64_t item(const part *numbers, size_t i);
void set_item(part *numbers, size_t i, int64_t value);
/* For a list of numbers, which repeats its items to grow. */
void set_count(part *list, size_t count);
/* For any list. The new item is zero or NULL. */
void insert_item(part *list, size_t at);
void remove_item(part *list, size_t at);
void append_number(part *list, int64_t value);
/* Returns its index. */
int64_t append_table(part *list, part *table);

#endif

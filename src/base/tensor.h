/* The description of a tensor, which models, graphs and runners each hold their own copy of. */
#ifndef TW_BASE_TENSOR_H
#define TW_BASE_TENSOR_H

#include "base/memory.h"
#include "twite.h"

#define TW_TYPE_COUNT (TWITE_FLOAT8_E5M2 + 1)

/* Returns the number of bits in an element. */
size_t tw_type_bits(twite_type type);
/* Returns the number of bytes in an element, or 0 for a packed type. */
static inline size_t tw_type_size(twite_type type) { return tw_type_bits(type) / 8; }
/* Returns the alignment that an element needs. */
size_t tw_type_alignment(twite_type type);
/* Gives the range of an integer type of up to 32 bits, and returns false for any other type. */
bool tw_type_range(twite_type type, int64_t *low, int64_t *high);

/* Extents are never negative, and the product of those that are not 0 is at most TW_MAX_ELEMENTS,
 * so no product of extents overflows a ptrdiff_t, even counted in bytes. */
typedef struct tw_shape {
  int32_t rank;
  int32_t dims[TWITE_MAX_RANK];
} tw_shape;

#define TW_MAX_ELEMENTS ((size_t)PTRDIFF_MAX / 16)

bool tw_shape_is_valid(const tw_shape *shape);
bool tw_shape_equal(const tw_shape *a, const tw_shape *b);

/* Returns the product of the extents of dimensions [from, to). */
static inline size_t tw_shape_span(const tw_shape *shape, int from, int to) {
  size_t count = 1;
  for (int i = from; i < to; i++) count *= (size_t)shape->dims[i];
  return count;
}

static inline size_t tw_shape_count(const tw_shape *shape) {
  return tw_shape_span(shape, 0, shape->rank);
}

/* TW_SHAPE_TEXT(&shape) gives text such as "[1,224,224,3]", for messages. It lasts to the end of
 * the enclosing block. */
#define TW_SHAPE_TEXT_SIZE (12 * TWITE_MAX_RANK + 3)
const char *tw_shape_format(const tw_shape *shape, char text[TW_SHAPE_TEXT_SIZE]);
#define TW_SHAPE_TEXT(shape) tw_shape_format(shape, (char[TW_SHAPE_TEXT_SIZE]){0})

/* Where a tensor's values come from. */
typedef enum tw_origin {
  TW_COMPUTED, /* written by a node during a run */
  TW_CONSTANT, /* the same for every runner of a network */
  TW_SETTLED,  /* follows from shapes and constants, so it is computed when the plan is made */
  TW_INPUT,
  TW_VARIABLE, /* updated in place, and kept from run to run */
} tw_origin;

typedef struct twite_tensor tw_tensor;

/* One scale for each `size` consecutive elements of the last dimension. */
typedef struct tw_blocks {
  int32_t size;
  const tw_tensor *scales;
  const tw_tensor *zero_points; /* NULL means zeros */
} tw_blocks;

struct twite_tensor {
  void *data;
  size_t bytes;
  tw_shape shape;
  twite_type type;
  tw_origin origin;
  bool readable; /* whether the public API hands out `data` */
  int32_t index;
  const char *name;
  /* The first scale and zero point, or zeros. */
  float scale;
  int32_t zero_point;
  twite_quantization quantization;
  const tw_blocks *blocks;    /* blockwise quantization, or NULL */
  const tw_shape *signature;  /* the stored shape, with -1 for open dimensions */
  struct tw_mapping *mapping; /* the file that a constant's data may lie in, or NULL */
  /* For a large constant in that file, this says whether a backend has packed its bytes. */
  _Atomic bool *is_packed;
  /* Memory outside the arena: the tensor's own, and a buffer that the caller has bound. */
  tw_buffer storage, binding;
};

/* Tensor numbers within a subgraph. */
typedef struct tw_indices {
  int32_t *items;
  int32_t count;
} tw_indices;

/* Sets a valid shape, and the size that goes with it. The data is left alone. */
void tw_tensor_set_shape(tw_tensor *tensor, const tw_shape *shape);

/* Also points `data` at the binding or else at the tensor's own storage, with undefined contents.
 * A failure changes nothing. */
bool tw_tensor_resize(tw_tensor *tensor, const tw_shape *shape, twite_error *error);

static inline size_t tw_tensor_count(const tw_tensor *tensor) {
  return tw_shape_count(&tensor->shape);
}

/* Returns whether the values can be read while the plan is made. */
static inline bool tw_tensor_is_known(const tw_tensor *tensor) {
  return tensor->origin == TW_CONSTANT || tensor->origin == TW_SETTLED;
}

/* Call this after reading some rows of a constant. If it is resident in packed form too, as an
 * embedding table that is also the last layer's weights is, the file's pages are given back. */
void tw_tensor_evict_if_packed(const tw_tensor *tensor);

/* Returns element `i` of a tensor of bool or of any integer type, packed ones included. */
int64_t tw_tensor_integer(const tw_tensor *tensor, size_t i);

#endif

/* Tensors as numbers and as text. */
#ifndef CLI_TENSORS_H
#define CLI_TENSORS_H

#include "numbers.h"
#include "support.h"

typedef struct shape {
  int rank;
  int32_t dims[TWITE_MAX_RANK];
} shape;

shape shape_of(const twite_tensor *tensor);
/* With -1 for each dimension that the model leaves open. */
shape declared_shape_of(const twite_tensor *tensor);
/* SIZE_MAX on overflow. */
size_t shape_count(shape of);
bool shape_equal(shape a, shape b);
/* Without its dimensions of 1. */
shape shape_squeezed(shape dims);
/* "[1,224,224,3]", with "?" for an open dimension. */
phrase shape_text(shape of);

/* "input 0 'image'". */
phrase port_text(const char *role, int position, const twite_tensor *tensor);

/* Elements laid out as in a tensor, or with none, the description of what is wanted. */
typedef struct array {
  twite_type type;
  shape shape;
  twite_quantization quantization; /* borrowed; with a count of 0 for floats */
  void *data;                      /* the text of strings that a reader made follows them */
} array;

/* The type, shape and quantization alone. */
array description_of(const twite_tensor *tensor);
/* With the tensor's own data, which is NULL if it is empty or cannot be read. */
array view_of(const twite_tensor *tensor);
/* SIZE_MAX on overflow. */
size_t array_bytes(array of);
/* Gives it zeroed data, which the caller frees, or reports the lack of memory. */
bool array_allocate(const char *subject, array *made);

bool is_quantized(array of);
/* In type and quantization. */
bool same_encoding(array a, array b);
/* The real value of element `i`, given its stored one. */
double dequantize(const array *of, size_t i, double stored);
/* Every element, dequantized, of a numeric array. The caller frees the result. */
double *array_reals(array of);
/* The same for a tensor that can be read. */
double *real_values(const twite_tensor *tensor);
/* Quantizes or rounds a real value into element `i`. False if it had to be clamped. */
bool store_real(array into, size_t i, double real);

#endif

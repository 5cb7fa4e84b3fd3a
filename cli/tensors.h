/* Tensors as numbers and as text. */
#ifndef CLI_TENSORS_H
#define CLI_TENSORS_H

#include "support.h"
#include "twite.h"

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
/* "[1,224,224,3]", with "?" for an open dimension. */
phrase shape_text(shape of);

/* "input 0 'image'". */
phrase port_text(const char *role, int position, const twite_tensor *tensor);

/* Whether the functions below can read it. A complex number reads as its magnitude. */
bool is_numeric(const twite_tensor *tensor);
double stored_value(twite_type type, const void *data, size_t i);
/* Every element, dequantized, of a tensor that can be read. The caller frees the result. */
double *real_values(const twite_tensor *tensor);

#endif

/* NumPy's .npy format. Each function reports its own failure. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "files.h"
#include "tensors.h"

/* Row-major and in the machine's byte order, whatever the file had. */
typedef struct npy_array {
  twite_type type;
  shape shape;
  bytes elements; /* laid out as in a tensor; the text of strings follows in the same allocation */
} npy_array;

bool is_npy(bytes file);
/* Reads versions 1 to 3. The caller frees `elements.data`. */
bool npy_parse(const char *path, bytes file, npy_array *array);

bool npy_has_type(twite_type type);
/* Writes the stored values: as float32, which is exact, for a type that NumPy lacks. */
bool npy_write(const char *path, const twite_tensor *tensor);

#endif

/* NumPy's .npy format. Each function reports its own failure. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include "common/files.h"
#include "common/tensors.h"

bool is_npy(bytes file);
/* Reads versions 1 to 3, into row-major order and the machine's byte order. The caller frees
 * `parsed->data`, even on failure. */
bool npy_parse(const char *path, bytes file, array *parsed);
/* Checks the header alone, given the start of a file of `file_size` bytes. */
bool npy_shape(const char *path, bytes head, size_t file_size, shape *found);

bool npy_has_type(twite_type type);
/* Writes the stored values: as float32, which is exact, for a type that NumPy lacks. */
bool npy_write_array(const char *path, array values);
/* The same, but for a quantized tensor its real values as float32. */
bool npy_write_real(const char *path, array values);

#endif

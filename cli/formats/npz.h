/* NumPy's .npz format: a zip archive of .npy files. */
#ifndef CLI_NPZ_H
#define CLI_NPZ_H

#include "arrays.h"

bool is_npz(bytes file);
/* Decides from the shape in its header whether an array is worth unpacking. */
typedef bool shape_check(const char *path, const array_request *request, shape *found);

/* Unpacks the .npy file that the request asks for, which the caller frees, and gives its name for
 * messages. `check` may be NULL. Both report their own failure. */
bool npz_extract(const char *path, bytes file, const array_request *request, shape_check *check,
                 bytes *member, phrase *place);

#endif

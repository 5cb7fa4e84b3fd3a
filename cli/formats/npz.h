/* NumPy's .npz format: a zip archive of .npy files. */
#ifndef CLI_NPZ_H
#define CLI_NPZ_H

#include "arrays.h"

bool is_npz(bytes file);
/* The .npy file that the request asks for, which the caller frees, and its name for messages.
 * Reports its own failure. */
bool npz_extract(const char *path, bytes file, const array_request *request, bytes *member,
                 phrase *place);

#endif

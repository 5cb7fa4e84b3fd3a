/* The real values that a model takes for pixels of 0 to 255. It is never guessed. */
#ifndef CLI_SCALING_H
#define CLI_SCALING_H

#include "formats/arrays.h"
#include "session.h"

/* Reads "imagenet" or "LOW..HIGH". */
bool named_scaling(const char *name, normalization *scaling);

/* Takes it from the flags, the model or its twin, or else reports the flag to add. */
bool choose_scaling(session *open, const array_request *request, int channels,
                    const read_options *how, normalization *scaling);

/* Allocates `result` and fills it from float64 pixels, which are one or more pictures of `step`.
 * Reports its own failure. */
bool scale_pixels(const char *path, array pixels, shape step, const normalization *scaling,
                  array *result);

#endif

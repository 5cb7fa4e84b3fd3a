/* Between twite's arrays of `twite_string` and TensorFlow Lite's single block: a count, the offset
 * of each string and of the end, and then the bytes. */
#ifndef TW_C_API_PACKED_STRINGS_H
#define TW_C_API_PACKED_STRINGS_H

#include "report.h"
#include "tensorflow/lite/c/common.h"

bool lite_strings_are_valid(const void *block, size_t size);
/* Returns 0 unless the block is long enough for its offsets. */
int32_t lite_string_count(const void *block, size_t size);
/* Fails for an index or an offset out of range. The string points into the block. */
bool lite_string_at(const void *block, size_t size, int32_t index, twite_string *string);

/* Replaces the tensor's data, which `strings` may point into, and makes it dynamic. */
bool lite_strings_pack(TfLiteTensor *tensor, const twite_string *strings, size_t count,
                       twite_error *error);
/* Does the same for the elements of `source`. If it has none yet, the tensor is left without data.
 */
bool lite_strings_take(TfLiteTensor *tensor, const twite_tensor *source, twite_error *error);

/* Checks what a client has written, and makes the tensor a vector unless its shape fits that. */
bool lite_strings_accept(TfLiteTensor *tensor, twite_error *error);
/* Fills `target`, which has the shape of a tensor that was accepted, from that tensor's `block` or
 * from a copy of it. Without a block the strings are empty. */
void lite_strings_unpack(twite_tensor *target, const void *block, size_t size);

#endif

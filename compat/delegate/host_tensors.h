/* Describes LiteRT's tensors as the file reader describes a file's. */
#ifndef TW_DELEGATE_HOST_TENSORS_H
#define TW_DELEGATE_HOST_TENSORS_H

#include "model/model.h"
#include "tensorflow/lite/c/common.h"

/* Fills the tensors of the model's only subgraph, under the host's numbers. They borrow its names
 * and constants. One that twite cannot use gets an obstacle, so only lack of memory is a failure.
 */
bool read_host_tensors(const TfLiteContext *context, twite_model *model, twite_error *error);

/* Fails for a shape that twite cannot hold. */
bool read_host_shape(const TfLiteTensor *host, tw_shape *shape, twite_error *error);

#endif

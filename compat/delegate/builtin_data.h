/* Reads the C structs in which LiteRT holds the options of builtin operators. */
#ifndef TW_DELEGATE_BUILTIN_DATA_H
#define TW_DELEGATE_BUILTIN_DATA_H

#include "model/model.h"

/* Sets the `ready_options` of a builtin, whose operands are in `tensors`, from its node's
 * `builtin_data`. Fails as unsupported if that does not give every option that twite needs. */
bool read_builtin_data(tw_region *region, const void *data, const tw_tensor *tensors,
                       tw_model_operator *op, twite_error *error);

#endif

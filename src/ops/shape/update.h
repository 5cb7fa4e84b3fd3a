/* What passes and backends share with DYNAMIC_UPDATE_SLICE. */
#ifndef TW_OPS_SHAPE_UPDATE_H
#define TW_OPS_SHAPE_UPDATE_H

#include "ops/op.h"

/* A DYNAMIC_UPDATE_SLICE that replaces one whole row of the first dimension. It stands for slices
 * and a concatenation, so a row outside the tensor is an error, and is not moved inside. */
extern const tw_op tw_op_row_update;

/* Vets the starts of either form, as it runs. */
bool tw_require_update_starts(tw_call *call);

#endif

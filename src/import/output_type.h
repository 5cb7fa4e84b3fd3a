/* Many of LiteRT's kernels overwrite the stored type of their output, so files get by with a wrong
 * one, most often the schema's default of float32. */
#ifndef TW_IMPORT_OUTPUT_TYPE_H
#define TW_IMPORT_OUTPUT_TYPE_H

#include "ops/op.h"

/* For those operators, gives the outputs the type that follows from the inputs and options. */
void tw_correct_output_type(const tw_call *call);

#endif

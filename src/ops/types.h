/* The notation in which an operator lists its operands.
 *
 *   "float32 float32|int8 float32? > float32; T T > T: int32 qint8"
 *
 * Forms are split by ';', and a node has to fit one. A form is inputs, '>' and outputs. An operand
 * is one or more types split by '|', and then maybe '?' (optional), '+' (one or more) or '*' (any
 * number). A type is its name, or:
 *
 *   qint8 and so on   that integer type, with a single positive scale and a zero point in range
 *   any               any type with whole-byte elements
 *   T                 the same type throughout the form: one of those after ':', or else any */
#ifndef TW_OPS_TYPES_H
#define TW_OPS_TYPES_H

#include "ops/op.h"

bool tw_types_match(const char *forms, const tw_call *call);

/* Appends the call's operands in the same notation. */
void tw_types_describe(const tw_call *call, twite_error *message);

/* Whether a tensor fits the 'q' prefix. */
bool tw_is_quantized(const tw_tensor *tensor);

#endif

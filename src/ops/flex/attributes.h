/* What Flex operators share: the reading of their attributes, and a way to define them. */
#ifndef TW_OPS_FLEX_ATTRIBUTES_H
#define TW_OPS_FLEX_ATTRIBUTES_H

#include "ops/expand/expansion.h"

/* Stores the attribute that the field names, or the field's fallback, at `into`. Integers in lists
 * are checked to fit 32 bits. */
bool tw_read_attribute(tw_region *region, tw_bytes stored, const tw_option_field *field, void *into,
                       twite_error *error);

#define TW_ATTRIBUTES(type, ...) TW_LAYOUT(type, TW_FROM_NODE_DEF, 0, __VA_ARGS__)
#define TW_ATTRIBUTE(type, member, kind, fallback) TW_FIELD(type, member, kind, 0, fallback)

/* These read one attribute of the operator that is being expanded. An absent string is "". */
int32_t tw_integer_attribute(tw_expansion *x, const char *name, int32_t fallback);
float tw_float_attribute(tw_expansion *x, const char *name, float fallback);
const char *tw_text_attribute(tw_expansion *x, const char *name);
tw_integers tw_list_attribute(tw_expansion *x, const char *name);

/* Whether the attribute `data_format` puts channels before the spatial dimensions. */
bool tw_has_channels_first(tw_expansion *x);

/* Defines the operator for a TW_FLEX row of table.inc, as an expansion. */
#define TW_FLEX_EXPANSION(name, forms, function, choice) \
  const tw_op tw_op_Flex##name = {.types = (forms), .variant = (choice), .expand = (function)}

#define TW_FLEX_REALS "float32 float16 bfloat16 float64"

/* Adds the builtin that is the operator's variant, with the attributes of the same names as its
 * options. */
void tw_expand_flex_twin(tw_expansion *x);

#endif

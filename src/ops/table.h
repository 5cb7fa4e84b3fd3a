/* The operators that twite knows, by code and by name. */
#ifndef TW_OPS_TABLE_H
#define TW_OPS_TABLE_H

#include "ops/op.h"

/* Builtins have the file's codes, and the custom operators that are built in follow them. */
typedef enum tw_opcode {
#define TW_BUILTIN(code, name) TW_##name = (code),
#define TW_NAME_ONLY(code, name) TW_##name = (code),
#define TW_BUILT_IN_CUSTOM(name, text) TW_##name,
#include "ops/table.inc"
  TW_OPCODE_COUNT
} tw_opcode;

/* The code for an operator as a file names it; TW_CUSTOM if it is not in the table. */
tw_opcode tw_opcode_find(int32_t builtin_code, const char *custom_name);
const char *tw_opcode_name(tw_opcode code);
/* NULL if there is no kernel. */
const tw_op *tw_opcode_op(tw_opcode code);
/* Whether there is a kernel, but not in this build. */
bool tw_opcode_is_left_out(tw_opcode code);

#endif

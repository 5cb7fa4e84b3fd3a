#include "ops/table.h"

#include <string.h>

#define TW_BUILTIN(code, name) extern const tw_op tw_op_##name;
#define TW_NAME_ONLY(code, name)
#define TW_BUILT_IN_CUSTOM(name, text) extern const tw_op tw_op_##name;
#include "ops/table.inc"

static const struct {
  const char *name;
  const tw_op *op;
  bool is_custom;
} rows[TW_OPCODE_COUNT] = {
#define TW_BUILTIN(code, name) [code] = {#name, &tw_op_##name, false},
#define TW_NAME_ONLY(code, name) [code] = {#name, NULL, false},
#define TW_BUILT_IN_CUSTOM(name, text) [TW_##name] = {text, &tw_op_##name, true},
#include "ops/table.inc"
};

tw_opcode tw_opcode_find(int32_t builtin_code, const char *custom_name) {
  if (!custom_name) {
    bool known = builtin_code < TW_OPCODE_COUNT && !rows[builtin_code].is_custom;
    return known ? (tw_opcode)builtin_code : TW_CUSTOM;
  }
  for (int code = TW_OPCODE_COUNT - 1; rows[code].is_custom; code--) {
    if (strcmp(rows[code].name, custom_name) == 0) return (tw_opcode)code;
  }
  return TW_CUSTOM;
}

const char *tw_opcode_name(tw_opcode code) { return rows[code].name; }

const tw_op *tw_opcode_op(tw_opcode code) { return rows[code].op; }

#include "ops/table.h"

#include <string.h>

#include "base/selection.h"

#define TW_BUILTIN(code, name) extern const tw_op tw_op_##name;
#define TW_NAME_ONLY(code, name)
#define TW_BUILT_IN_CUSTOM(name, text) extern const tw_op tw_op_##name;
#include "ops/table.inc"

/* Rows find their names by offsets, which unlike pointers need no relocation. */
static const struct names {
#define TW_BUILTIN(code, name) char of_##name[sizeof #name];
#define TW_NAME_ONLY(code, name) char of_##name[sizeof #name];
#define TW_BUILT_IN_CUSTOM(name, text) char of_##name[sizeof(text)];
#include "ops/table.inc"
} names = {
#define TW_BUILTIN(code, name) #name,
#define TW_NAME_ONLY(code, name) #name,
#define TW_BUILT_IN_CUSTOM(name, text) text,
#include "ops/table.inc"
};

static const struct {
  const tw_op *op;
  uint16_t name;
  bool is_custom, has_kernel;
} rows[TW_OPCODE_COUNT] = {
#define TW_BUILTIN(code, name) \
  [code] = {TW_KEEPS(name) ? &tw_op_##name : NULL, offsetof(struct names, of_##name), false, true},
#define TW_NAME_ONLY(code, name) [code] = {NULL, offsetof(struct names, of_##name), false, false},
#define TW_BUILT_IN_CUSTOM(name, text) \
  [TW_##name] = {TW_KEEPS(name) ? &tw_op_##name : NULL, offsetof(struct names, of_##name), true, \
                 true},
#include "ops/table.inc"
};

tw_opcode tw_opcode_find(int32_t builtin_code, const char *custom_name) {
  if (!custom_name) {
    bool known = builtin_code < TW_OPCODE_COUNT && !rows[builtin_code].is_custom;
    return known ? (tw_opcode)builtin_code : TW_CUSTOM;
  }
  for (int code = TW_OPCODE_COUNT - 1; rows[code].is_custom; code--) {
    if (strcmp(tw_opcode_name((tw_opcode)code), custom_name) == 0) return (tw_opcode)code;
  }
  return TW_CUSTOM;
}

const char *tw_opcode_name(tw_opcode code) { return (const char *)&names + rows[code].name; }

const tw_op *tw_opcode_op(tw_opcode code) { return rows[code].op; }

bool tw_opcode_is_left_out(tw_opcode code) { return rows[code].has_kernel && !rows[code].op; }

#include "ops/flex/table.h"

#include "base/selection.h"
#include "ops/flex/attributes.h"

#define TW_FLEX_TWIN(name, twin) \
  static const tw_op tw_op_Flex##name = {.variant = TW_##twin, .expand = tw_expand_flex_twin};
#define TW_FLEX_SAME(name, other) extern const tw_op tw_op_##other;
#define TW_FLEX(name) extern const tw_op tw_op_Flex##name;
#include "ops/flex/table.inc"

#define PREFIX "Flex"

static const struct {
  const char *name;
  const tw_op *op;
} rows[] = {
#define TW_FLEX_TWIN(name, twin) {PREFIX #name, &tw_op_Flex##name},
#define TW_FLEX_SAME(name, other) {PREFIX #name, &tw_op_##other},
#define TW_FLEX(name) {PREFIX #name, &tw_op_Flex##name},
#include "ops/flex/table.inc"
};

const tw_op *tw_flex_operator(const char *name) {
  if (!TW_KEEPS(FLEX) || strncmp(name, PREFIX, strlen(PREFIX)) != 0) return NULL;
  for (size_t i = 0; i < TW_COUNT(rows); i++) {
    if (strcmp(rows[i].name, name) == 0) return rows[i].op;
  }
  return NULL;
}

const tw_op *tw_flex_operator_at(size_t index, const char **name) {
  if (!TW_KEEPS(FLEX) || index >= TW_COUNT(rows)) return NULL;
  *name = rows[index].name;
  return rows[index].op;
}

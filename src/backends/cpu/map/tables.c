#include "backends/cpu/map/tables.h"

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/map/map_op.h"
#include "plan/expression.h"

static void count_up(uint8_t *bytes) {
  for (int i = 0; i < TW_TABLE_BYTES; i++) bytes[i] = (uint8_t)i;
}

const uint8_t *tw_table_of_call(tw_partition *partition, const tw_call *call) {
  const tw_lowering *lowering = partition->lowering;
  const uint8_t **kept = &partition->tables[call - lowering->calls];
  if (*kept) return *kept;
  uint8_t bytes[TW_TABLE_BYTES], results[TW_TABLE_BYTES];
  count_up(bytes);
  bool is_filled = lowering->builtin_rounding ? tw_tabulate_as_builtin(call, bytes, results)
                                              : tw_tabulate(call, bytes, results, NULL);
  if (is_filled) *kept = tw_region_copy(lowering->region, results, sizeof results, 1);
  return *kept;
}

/* The byte that an argument is a function of, and its values for each of that byte's. */
static tw_argument source_of(const tw_byte_tables *tables, tw_argument argument, uint8_t *values) {
  if (argument.source == TW_FROM_TERM && tables->sources[argument.index].source != TW_ABSENT) {
    memcpy(values, tables->values[argument.index], TW_TABLE_BYTES);
    return tables->sources[argument.index];
  }
  count_up(values);
  return argument;
}

bool tw_tabulate_term(tw_partition *partition, const tw_plan_node *node, int t,
                      tw_byte_tables *tables) {
  const tw_term *term = &node->terms[t];
  const tw_call *call = term->call;
  tables->sources[t] = (tw_argument){.source = TW_ABSENT};
  if (call->input_count > 2 || tw_type_bits(call->inputs[0]->type) != 8 ||
      tw_type_bits(call->outputs[0]->type) != 8) {
    return false;
  }
  int a = call->input_count == 2 && tw_known_scalar(node, term->arguments[0]);
  tw_map_op op;
  if (!tw_map_op_of_call(partition, call, a, &op)) return false;
  uint8_t firsts[TW_TABLE_BYTES], seconds[TW_TABLE_BYTES], *results = tables->values[t];
  tw_argument source = source_of(tables, term->arguments[a], firsts);
  if (op.kind == TW_MAP_LOOKUP) {
    const uint8_t *table = tw_table_of_call(partition, call);
    for (int i = 0; i < TW_TABLE_BYTES; i++) results[i] = table[firsts[i]];
  } else {
    const void *scalar = op.b ? tw_known_scalar(node, term->arguments[!a]) : NULL;
    if (!op.b ||
        (!scalar && !tw_same_argument(source, source_of(tables, term->arguments[!a], seconds)))) {
      return false;
    }
    tw_map map = {1,
                  TW_TABLE_BYTES,
                  results,
                  .a = firsts,
                  .b = scalar ? scalar : seconds,
                  .b_is_scalar = scalar};
    tw_map_kernel_of(partition->kernels, &op)(&map, &op.constants);
  }
  tables->sources[t] = source;
  return true;
}

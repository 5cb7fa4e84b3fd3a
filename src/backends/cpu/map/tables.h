/* Any function of one byte is a lookup table, however many terms it takes. Each term is evaluated
 * just as it would run alone, so the table gives the same bytes. */
#ifndef TW_BACKENDS_CPU_MAP_TABLES_H
#define TW_BACKENDS_CPU_MAP_TABLES_H

#include "backends/cpu/partition.h"

#define TW_TABLE_BYTES 256

/* By term. The source of a term that is no such function is TW_ABSENT. */
typedef struct tw_byte_tables {
  tw_argument sources[TW_MOST_TERMS];
  uint8_t values[TW_MOST_TERMS][TW_TABLE_BYTES];
} tw_byte_tables;

/* The table of an operator with one input of bytes, from its reference kernel. NULL, with no error,
 * if that refuses some byte, if one table will not do, or if memory runs out. */
const uint8_t *tw_table_of_call(tw_partition *partition, const tw_call *call);

/* Fills in term `t`, after all those before it. Returns whether it is a function of one byte. */
bool tw_tabulate_term(tw_partition *partition, const tw_plan_node *node, int t,
                      tw_byte_tables *tables);

#endif

/* The description of the operators that read or write at indices which arrive as data. */
#ifndef TW_OPS_GATHER_H
#define TW_OPS_GATHER_H

#include "ops/op.h"

/* What `prepare` leaves as the call's state. There are `count` tuples of indices into dimensions
 * [first, end) of a tensor, and each picks a slice of that many elements. */
typedef struct tw_lookup {
  size_t count;
  int first, end;
  size_t slice;
  /* Indices that are known in advance are located on the first run only. Otherwise NULL. */
  size_t *kept_positions;
  bool is_located;
  /* In a gather, each batch has an equal share of the tuples, and uses it on `tables` tables of
   * `table` elements. */
  size_t batches, share, tables, table;
} tw_lookup;

#endif

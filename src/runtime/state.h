/* The store holds what a runner's operators keep between runs: variables, tables, random streams
 * and the like. */
#ifndef TW_RUNTIME_STATE_H
#define TW_RUNTIME_STATE_H

#include "base/hash_index.h"
#include "ops/host.h"

/* An empty store is all zeros. */
typedef struct tw_state_store {
  tw_region region;
  tw_hash_index index;
  struct tw_state_entry *latest;
} tw_state_store;

/* Makes the record if it is new. NULL for lack of memory. */
void *tw_state_find(tw_state_store *store, const tw_state_kind *kind, const void *owner,
                    uint64_t key);
void tw_state_reset(tw_state_store *store);
/* Resets only the records that last one run. */
void tw_state_begin_run(tw_state_store *store);
void tw_state_release(tw_state_store *store);

#endif

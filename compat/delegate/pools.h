/* One set of workers for all partitions of an interpreter, which run one at a time. Each with its
 * own would have them spin against each other. */
#ifndef TW_DELEGATE_POOLS_H
#define TW_DELEGATE_POOLS_H

#include "base/pool.h"
#include "os/threads.h"
#include "tensorflow/lite/c/common.h"

typedef struct pool_list {
  tw_mutex lock;
  struct shared_pool *first;
} pool_list;

/* `threads` is at least 2. Returns NULL on failure. */
tw_pool *borrow_pool(pool_list *list, TfLiteContext *context, int threads, twite_error *error);
/* Accepts NULL. */
void return_pool(pool_list *list, tw_pool *pool);

#endif

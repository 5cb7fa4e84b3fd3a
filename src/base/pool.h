/* Worker threads that share out numbered tasks with their caller. */
#ifndef TW_BASE_POOL_H
#define TW_BASE_POOL_H

#include "base/interrupt.h"

#define TW_MAX_THREADS 256

typedef struct tw_pool tw_pool;

/* `thread` is below the pool's size, and no two tasks run with the same one at once. */
typedef void tw_task(const void *context, size_t task, int thread);

/* `threads` counts the caller and is at least 2. A null pool stands for the caller alone. */
tw_pool *tw_pool_create(int threads, twite_error *error);
void tw_pool_destroy(tw_pool *pool);
int tw_pool_size(const tw_pool *pool);

/* Runs tasks 0 to count - 1 and waits for them. Each thread starts on its own contiguous share, so
 * that consecutive jobs find their data in its cache, and then helps the others. Nothing waits for
 * a worker that has not turned up, be it asleep, descheduled or lost in a fork. Once the
 * interrupt is due, the remaining tasks are dropped. */
void tw_pool_run(tw_pool *pool, const tw_interrupt *interrupt, size_t count, tw_task *task,
                 const void *context);

#endif

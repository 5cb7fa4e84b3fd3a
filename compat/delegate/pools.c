#include "pools.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct shared_pool {
  struct shared_pool *next;
  const void *interpreter;
  tw_pool *pool;
  int borrowers;
} shared_pool;

/* LiteRT keeps its own workers in this context, and so forbids two runs at once that share it. */
static const void *interpreter_of(TfLiteContext *context) {
  const void *workers = context->GetExternalContext(context, kTfLiteCpuBackendContext);
  return workers ? workers : context;
}

static shared_pool *find_or_add(pool_list *list, const void *interpreter, int threads,
                                twite_error *error) {
  for (shared_pool *each = list->first; each; each = each->next) {
    if (each->interpreter == interpreter && tw_pool_size(each->pool) == threads) return each;
  }
  shared_pool *added = malloc(sizeof *added);
  tw_pool *pool = added || tw_fail_memory(error) ? tw_pool_create(threads, error) : NULL;
  if (!pool) {
    free(added);
    return NULL;
  }
  *added = (shared_pool){list->first, interpreter, pool, 0};
  return list->first = added;
}

tw_pool *borrow_pool(pool_list *list, TfLiteContext *context, int threads, twite_error *error) {
  tw_mutex_lock(&list->lock);
  shared_pool *found = find_or_add(list, interpreter_of(context), threads, error);
  if (found) found->borrowers++;
  tw_mutex_unlock(&list->lock);
  return found ? found->pool : NULL;
}

void return_pool(pool_list *list, tw_pool *pool) {
  if (!pool) return;
  tw_mutex_lock(&list->lock);
  shared_pool **link = &list->first;
  while ((*link)->pool != pool) link = &(*link)->next;
  shared_pool *found = *link;
  if (--found->borrowers == 0) {
    *link = found->next;
    tw_pool_destroy(pool);
    free(found);
  }
  tw_mutex_unlock(&list->lock);
}

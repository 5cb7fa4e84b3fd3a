/* A bound on the memory that a network and its runners hold together. Any thread may use it. */
#ifndef TW_BASE_BUDGET_H
#define TW_BASE_BUDGET_H

#include <stdatomic.h>

#include "twite.h"

/* A zeroed budget allows as much as the machine has. */
typedef struct tw_budget {
  size_t limit;                /* the caller's, or 0 */
  atomic_size_t machine_limit; /* 0 until it is needed */
  atomic_size_t used;
  atomic_size_t refused; /* the total that the latest failure wanted; 0 if it was the system's */
} tw_budget;

/* All of these accept a null budget, which has no bound. */
bool tw_budget_take(tw_budget *budget, size_t bytes);
void tw_budget_return(tw_budget *budget, size_t bytes);
/* Returns bytes that the system then failed to provide. */
void tw_budget_cancel(tw_budget *budget, size_t bytes);

/* Adds the figures to an error that the budget has caused, and leaves any other alone. */
void tw_budget_explain(tw_budget *budget, twite_error *error);

#endif

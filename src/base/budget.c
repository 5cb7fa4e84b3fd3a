#include "base/budget.h"

#include "base/error.h"
#include "base/numeric.h"
#include "os/pages.h"

/* Asking the system takes longer than loading a small model. */
#define ALWAYS_AFFORDABLE ((size_t)32 << 20)

/* The system grants more than it has, and kills the program once that is used. An eighth is left
 * for the rest of the program. */
static size_t machine_limit(void) {
  return TW_MAX(tw_os_memory_limit() / 8 * 7, ALWAYS_AFFORDABLE);
}

static bool allows(tw_budget *budget, size_t total) {
  if (budget->limit) return total <= budget->limit;
  if (total <= ALWAYS_AFFORDABLE) return true;
  if (!atomic_load(&budget->machine_limit)) atomic_store(&budget->machine_limit, machine_limit());
  return total <= atomic_load(&budget->machine_limit);
}

bool tw_budget_take(tw_budget *budget, size_t bytes) {
  if (!budget) return true;
  size_t used = atomic_load(&budget->used), total;
  while (allows(budget, total = tw_size_add(used, bytes))) {
    if (atomic_compare_exchange_weak(&budget->used, &used, total)) return true;
  }
  atomic_store(&budget->refused, total);
  return false;
}

void tw_budget_return(tw_budget *budget, size_t bytes) {
  if (budget) atomic_fetch_sub(&budget->used, bytes);
}

void tw_budget_cancel(tw_budget *budget, size_t bytes) {
  tw_budget_return(budget, bytes);
  if (budget) atomic_store(&budget->refused, 0);
}

void tw_budget_explain(tw_budget *budget, twite_error *error) {
  if (!budget || !error || error->status != TWITE_OUT_OF_MEMORY) return;
  size_t refused = atomic_exchange(&budget->refused, 0);
  if (!refused) return;
  tw_error_append(error, "; at least %zu bytes are needed, and %s %zu", refused,
                  budget->limit ? "the memory budget is" : "this machine can spare",
                  budget->limit ? budget->limit : atomic_load(&budget->machine_limit));
}

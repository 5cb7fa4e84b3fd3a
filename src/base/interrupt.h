/* Stops long work early: when it is cancelled, at a deadline, or after a set amount of work. */
#ifndef TW_BASE_INTERRUPT_H
#define TW_BASE_INTERRUPT_H

#include <stdatomic.h>

#include "os/system.h"
#include "twite.h"

/* Asks the caller now and then whether to cancel, on the thread that does the work. */
typedef struct tw_poller {
  bool (*wants_to_cancel)(void);
  atomic_bool *cancelled;
  uint32_t checks;
  uint64_t next_time;
} tw_poller;

/* A zeroed interrupt has no limit. Once it is due, it stays so until it is armed again. */
typedef struct tw_interrupt {
  atomic_bool cancelled;
  uint64_t limit;    /* nanoseconds that one piece of work may last */
  uint64_t deadline; /* of the present piece */
  /* Counted in passes through an inner loop, by the thread that armed it. */
  uint64_t spent, next_look;
  uint64_t allowance; /* the most that may be spent, or 0 for no limit */
  tw_poller *poller;  /* may be NULL */
} tw_interrupt;

bool tw_interrupt_set_limit(tw_interrupt *interrupt, double seconds, twite_error *error);
/* Starts a piece of work. */
void tw_interrupt_arm(tw_interrupt *interrupt);

/* These are the slow paths of the inline functions below. */
void tw_interrupt_poll(tw_poller *poller);
bool tw_interrupt_is_late(const tw_interrupt *interrupt);
void tw_interrupt_report(const tw_interrupt *interrupt, twite_error *error);
bool tw_interrupt_look(tw_interrupt *interrupt);

/* The functions below accept a null interrupt, which is never due. */

/* Returns whether the work must stop. Any thread may ask. */
static inline bool tw_interrupt_is_due(const tw_interrupt *interrupt) {
  return interrupt && (atomic_load_explicit(&interrupt->cancelled, memory_order_relaxed) ||
                       (interrupt->limit && tw_interrupt_is_late(interrupt)));
}

/* Fails if the work must stop. Only the thread that armed the interrupt may call it. */
static inline bool tw_interrupt_check(const tw_interrupt *interrupt, twite_error *error) {
  if (interrupt && interrupt->poller) tw_interrupt_poll(interrupt->poller);
  if (!tw_interrupt_is_due(interrupt)) return true;
  tw_interrupt_report(interrupt, error);
  return false;
}

/* Returns whether to go on with about `work` more passes through an inner loop. It is cheap enough
 * to call in the loop around that one, but workers must not call it. A caller that gets false just
 * returns with its results unfinished, and the runtime then reports the failure. */
static inline bool tw_may_spend(tw_interrupt *interrupt, size_t work) {
  if (!interrupt) return true;
  interrupt->spent += work;
  return interrupt->spent < interrupt->next_look || tw_interrupt_look(interrupt);
}

#endif

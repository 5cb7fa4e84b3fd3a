/* Lets long work stop early: at another thread's wish, at a deadline, or after a set amount. */
#ifndef TW_BASE_INTERRUPT_H
#define TW_BASE_INTERRUPT_H

#include <stdatomic.h>

#include "twite.h"

/* All zeros means no limit. Once it is due, it stays so until it is armed again. */
typedef struct tw_interrupt {
  atomic_bool cancelled;
  uint64_t limit;    /* nanoseconds that one piece of work may last */
  uint64_t deadline; /* of the present piece */
  /* Counted in passes through an inner loop, by the thread that armed it. */
  uint64_t spent, next_look;
  uint64_t allowance;
} tw_interrupt;

bool tw_interrupt_set_limit(tw_interrupt *interrupt, double seconds, twite_error *error);
/* Starts a piece of work. */
void tw_interrupt_arm(tw_interrupt *interrupt);

/* The slow halves of the functions below. */
bool tw_interrupt_is_late(const tw_interrupt *interrupt);
void tw_interrupt_report(const tw_interrupt *interrupt, twite_error *error);
bool tw_interrupt_look(tw_interrupt *interrupt);

/* The functions below accept a null interrupt, which is never due. */

/* Whether the work must stop. Any thread may ask. */
static inline bool tw_interrupt_is_due(const tw_interrupt *interrupt) {
  return interrupt && (atomic_load_explicit(&interrupt->cancelled, memory_order_relaxed) ||
                       (interrupt->limit && tw_interrupt_is_late(interrupt)));
}

/* Fails if the work must stop. */
static inline bool tw_interrupt_check(const tw_interrupt *interrupt, twite_error *error) {
  if (!tw_interrupt_is_due(interrupt)) return true;
  tw_interrupt_report(interrupt, error);
  return false;
}

/* Whether to go on with about `work` more passes through an inner loop. It is cheap enough for the
 * loop around that one, but is not for workers. Whoever gets false just leaves its results undone:
 * the runtime looks again afterwards, and reports the failure. */
static inline bool tw_may_spend(tw_interrupt *interrupt, size_t work) {
  if (!interrupt) return true;
  interrupt->spent += work;
  return interrupt->spent < interrupt->next_look || tw_interrupt_look(interrupt);
}

#endif

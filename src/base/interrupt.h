/* Lets long work stop early, at another thread's wish or at a deadline. */
#ifndef TW_BASE_INTERRUPT_H
#define TW_BASE_INTERRUPT_H

#include <stdatomic.h>

#include "twite.h"

/* All zeros means no limit. */
typedef struct tw_interrupt {
  atomic_bool cancelled;
  uint64_t limit;    /* nanoseconds that one piece of work may last */
  uint64_t deadline; /* of the present piece */
} tw_interrupt;

bool tw_interrupt_set_limit(tw_interrupt *interrupt, double seconds, twite_error *error);
/* Starts a piece of work. */
void tw_interrupt_arm(tw_interrupt *interrupt);
/* Fails if the work must stop. */
bool tw_interrupt_check(const tw_interrupt *interrupt, twite_error *error);

#endif

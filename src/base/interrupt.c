#include "base/interrupt.h"

#include <math.h>

#include "base/error.h"

/* This is about 290 years, so adding the present time cannot overflow. */
#define LONGEST_LIMIT 0x1p63
#define WORK_BETWEEN_LOOKS 65536
/* Reading the clock costs as much as a tiny step, so most checks skip it. */
#define CHECKS_BETWEEN_CLOCK_READS 16
#define NANOSECONDS_BETWEEN_POLLS 50000000

bool tw_interrupt_set_limit(tw_interrupt *interrupt, double seconds, twite_error *error) {
  if (!(seconds >= 0)) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "the deadline is %g seconds, but must be 0 or more",
                   seconds);
  }
  interrupt->limit = (uint64_t)fmin(ceil(seconds * 1e9), LONGEST_LIMIT);
  return true;
}

void tw_interrupt_arm(tw_interrupt *interrupt) {
  atomic_store_explicit(&interrupt->cancelled, false, memory_order_relaxed);
  if (interrupt->limit) interrupt->deadline = tw_nanoseconds() + interrupt->limit;
}

void tw_interrupt_poll(tw_poller *poller) {
  if (++poller->checks % CHECKS_BETWEEN_CLOCK_READS != 0 || tw_nanoseconds() < poller->next_time) {
    return;
  }
  if (poller->wants_to_cancel()) atomic_store(poller->cancelled, true);
  poller->next_time = tw_nanoseconds() + NANOSECONDS_BETWEEN_POLLS;
}

bool tw_interrupt_is_late(const tw_interrupt *interrupt) {
  return tw_nanoseconds() >= interrupt->deadline;
}

void tw_interrupt_report(const tw_interrupt *interrupt, twite_error *error) {
  if (atomic_load(&interrupt->cancelled)) {
    tw_error_set(error, TWITE_CANCELLED, "cancelled");
  } else {
    tw_error_set(error, TWITE_TIMED_OUT, "the deadline of %g seconds has passed",
                 (double)interrupt->limit / 1e9);
  }
}

bool tw_interrupt_look(tw_interrupt *interrupt) {
  if (interrupt->poller) tw_interrupt_poll(interrupt->poller);
  if (interrupt->allowance && interrupt->spent > interrupt->allowance) {
    atomic_store(&interrupt->cancelled, true);
  }
  if (tw_interrupt_is_due(interrupt)) return false;
  interrupt->next_look = interrupt->spent + WORK_BETWEEN_LOOKS;
  return true;
}

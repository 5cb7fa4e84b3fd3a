#include "base/interrupt.h"

#include <math.h>

#include "base/cpu.h"
#include "base/error.h"

/* About 290 years, so that adding the present time cannot overflow. */
#define LONGEST_LIMIT 0x1p63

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

bool tw_interrupt_check(const tw_interrupt *interrupt, twite_error *error) {
  if (atomic_load_explicit(&interrupt->cancelled, memory_order_relaxed)) {
    return tw_fail(error, TWITE_CANCELLED, "cancelled");
  }
  if (!interrupt->limit || tw_nanoseconds() < interrupt->deadline) return true;
  return tw_fail(error, TWITE_TIMED_OUT, "the deadline of %g seconds has passed",
                 (double)interrupt->limit / 1e9);
}

/* Random choices for the mutator, which favour the values at which arithmetic goes wrong. */
#ifndef FUZZ_NUMBERS_H
#define FUZZ_NUMBERS_H

#include "draft.h"

void seed_choices(uint64_t seed);
/* 0 if the limit is. */
size_t below(size_t limit);
static inline bool one_in(size_t count) { return below(count) == 0; }
#define ONE_OF(items) ((items)[below(sizeof(items) / sizeof((items)[0]))])

int64_t odd_integer(int64_t previous, size_t width);
float odd_float(float previous);
int32_t odd_extent(int32_t previous);

/* Changes a number, one or all items of a list, or the length of a list. */
void disturb(part *numbers);

#endif

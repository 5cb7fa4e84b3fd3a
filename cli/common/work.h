/* How much arithmetic an operator is, whichever backend and algorithm run it. */
#ifndef CLI_WORK_H
#define CLI_WORK_H

#include "twite.h"

/* The multiply-adds of the direct algorithm, padding included, for convolutions, matrix products
 * and recurrent layers, and 0 for all else. Inputs that are absent are NULL. */
uint64_t operator_multiply_adds(const char *name, const twite_tensor *const *inputs,
                                int input_count, const twite_tensor *output);

#endif

/* For the families that serve many types of element. They are plain loops, which the compiler
 * vectorises where the level has the instructions. */
#ifndef TW_KERNELS_PLAIN_LOOPS_H
#define TW_KERNELS_PLAIN_LOOPS_H

#include "kernels/vector.h"

/* Says that no turn of a loop reads what another writes, which holds for a map in place too. */
#if defined(TW_SANITIZE)
#define INDEPENDENT
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety) interleave_count(1)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Elements go through buffers on the stack this many at a time. */
#define CHUNK ((size_t)256)

/* Operands need no alignment, and a result may overwrite an operand of another type. */
#define STORED(name, type) typedef type stored_##name __attribute__((aligned(1), may_alias))
STORED(BOOL, uint8_t);
STORED(INT8, int8_t);
STORED(UINT8, uint8_t);
STORED(INT16, int16_t);
STORED(UINT16, uint16_t);
STORED(INT32, int32_t);
STORED(UINT32, uint32_t);
STORED(INT64, int64_t);
STORED(FLOAT32, float);
STORED(FLOAT64, double);

#endif

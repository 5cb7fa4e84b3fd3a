// Assertions for an operator's own code. NDEBUG turns off those named DCHECK.
#ifndef TWITE_TFLITE_KERNELS_INTERNAL_COMPATIBILITY_H
#define TWITE_TFLITE_KERNELS_INTERNAL_COMPATIBILITY_H

#include <cstdint>
#include <cstdlib>

#define TFLITE_CHECK(condition) ((condition) ? static_cast<void>(0) : std::abort())
#define TFLITE_CHECK_EQ(a, b) TFLITE_CHECK((a) == (b))
#define TFLITE_CHECK_NE(a, b) TFLITE_CHECK((a) != (b))
#define TFLITE_CHECK_LT(a, b) TFLITE_CHECK((a) < (b))
#define TFLITE_CHECK_LE(a, b) TFLITE_CHECK((a) <= (b))
#define TFLITE_CHECK_GT(a, b) TFLITE_CHECK((a) > (b))
#define TFLITE_CHECK_GE(a, b) TFLITE_CHECK((a) >= (b))

#ifdef NDEBUG
#define TFLITE_DCHECK(condition) static_cast<void>(sizeof(!(condition)))
#else
#define TFLITE_DCHECK(condition) TFLITE_CHECK(condition)
#endif
#define TFLITE_DCHECK_EQ(a, b) TFLITE_DCHECK((a) == (b))
#define TFLITE_DCHECK_NE(a, b) TFLITE_DCHECK((a) != (b))
#define TFLITE_DCHECK_LT(a, b) TFLITE_DCHECK((a) < (b))
#define TFLITE_DCHECK_LE(a, b) TFLITE_DCHECK((a) <= (b))
#define TFLITE_DCHECK_GT(a, b) TFLITE_DCHECK((a) > (b))
#define TFLITE_DCHECK_GE(a, b) TFLITE_DCHECK((a) >= (b))

#endif

/* The number formats that kernels share. */
#ifndef TW_KERNELS_OPERANDS_H
#define TW_KERNELS_OPERANDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a 32-bit unit holds. A microkernel multiplies a unit of activations by a unit of weights. */
typedef enum tw_operands {
  TW_F32,
  TW_I16X2,      /* two 16-bit integers on each side */
  TW_I16X2_W8,   /* the same, with the weights stored as bytes, which halves their traffic */
  TW_I8X4,       /* four bytes, as TW_I8X4_OFFSET says, times four signed bytes */
  TW_I16,        /* one 16-bit integer on each side, the weight followed by a zero */
  TW_I8_WIDENED, /* the same, for activations that are bytes */
  TW_F16X2,      /* two float16 values on each side, but only one in a depthwise kernel */
  TW_OPERAND_KINDS
} tw_operands;

static inline bool tw_operands_are_real(tw_operands kind) {
  return kind == TW_F32 || kind == TW_F16X2;
}

/* The activations of i8x4 are unsigned bytes less this, which makes them signed on Arm. In their
 * bits, that is a flip. */
#if defined(__aarch64__)
#define TW_I8X4_OFFSET 128
#else
#define TW_I8X4_OFFSET 0
#endif

/* The number that a byte of activations stands for. */
static inline int32_t tw_activation_byte(tw_operands kind, uint8_t byte) {
  return kind == TW_I8X4 ? (byte ^ TW_I8X4_OFFSET) - TW_I8X4_OFFSET : byte;
}

/* How a scaled value becomes a byte: it is rounded to even, offset by the zero point and clamped,
 * all as int8, and then its bits are flipped. A flip of 0x80 makes it uint8. */
typedef struct tw_byte_range {
  int8_t zero_point, low, high;
  uint8_t flip;
} tw_byte_range;

/* Requantization in fixed point, for results that must round as TensorFlow Lite's built-in kernels
 * do. There is a `tw_multiplier` for each column, with a mantissa that is not negative and a shift
 * within 31. Each array has room for a whole vector after its last column.
 *
 * An accumulator is shifted left, wrapping, and multiplied by the mantissa with ties upward. It is
 * then shifted right, with ties away from zero where `away` is -1 and upward where it is 0. */
typedef struct tw_column_multipliers {
  const int32_t *mantissas, *shifts, *away;
  bool is_ordinary; /* whether every shift is negative and every tie goes upward */
  /* Ordinary multipliers may also come as the arrays of their `tw_split_multiplier`. */
  const float *upper, *lower, *nudges;
} tw_column_multipliers;

/* Both roundings of an ordinary multiplier together give floor(x * upper + x * lower + nudge).
 * `upper` is a multiple of 2^-23, and the rest of the sum is below 2 for any x whose result does
 * not saturate a byte. So two fused multiply-adds that round downward give that floor exactly. */
typedef struct tw_split_multiplier {
  float upper, lower, nudge;
} tw_split_multiplier;

#define TW_MOST_SPLIT_SHIFT 14

/* Splits a mantissa of 0 or at least 2^30, with a right shift of 1 to TW_MOST_SPLIT_SHIFT. */
static inline tw_split_multiplier tw_split_of(int32_t mantissa, int right) {
  int32_t low_bits = mantissa & ((256 << right) - 1);
  float unit = 1.0f / (float)(1 << right);
  return (tw_split_multiplier){(float)(mantissa - low_bits) * 0x1p-31f * unit,
                               (float)low_bits * 0x1p-31f * unit, 0.5f + 0.5f * unit};
}

#endif

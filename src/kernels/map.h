/* Element-wise kernels, all with one signature, so that they can be chained over a block. */
#ifndef TW_KERNELS_MAP_H
#define TW_KERNELS_MAP_H

#include "base/scaling.h"
#include "kernels/elements.h"
#include "kernels/operands.h"

typedef enum tw_map_kind {
  /* Floats, of `a` alone. */
  TW_MAP_CLAMP,
  TW_MAP_LEAKY_RELU, /* the slope is `a_scale` */
  TW_MAP_HARD_SWISH,
  TW_MAP_LOGISTIC,
  TW_MAP_SILU,
  TW_MAP_TANH,
  TW_MAP_GELU,
  TW_MAP_GELU_TANH,
  TW_MAP_ELU,
  TW_MAP_EXP,
  TW_MAP_LOG,
  TW_MAP_SQRT,
  TW_MAP_RSQRT,
  TW_MAP_ABS,
  TW_MAP_NEGATE,
  TW_MAP_SQUARE,
  TW_MAP_POWER, /* to `exponent`, which is positive */
  TW_MAP_SINE,  /* or with an `a_scale` of a half instead of 0, the cosine */
  TW_MAP_FLOOR, /* or with an `a_scale` of -1 instead of 1, the ceiling */
  TW_MAP_ROUND, /* to even */
  /* Floats, of `a` and `b`, and then clamped. */
  TW_MAP_ADD,
  TW_MAP_SUBTRACT,
  TW_MAP_SUBTRACT_FROM, /* b - a */
  TW_MAP_MULTIPLY,
  TW_MAP_DIVIDE,
  TW_MAP_DIVIDE_INTO, /* b / a */
  TW_MAP_MAXIMUM,
  TW_MAP_MINIMUM,
  TW_MAP_SQUARED_DIFFERENCE,
  TW_MAP_PRELU,
  /* Bytes to bytes in `range`. Below, A and B are the inputs less their zero points. */
  TW_MAP_ADD_BYTES,      /* A * a_scale + B * b_scale */
  TW_MAP_MULTIPLY_BYTES, /* A * B * a_scale */
  TW_MAP_PRELU_BYTES,    /* A * a_scale, or where that is negative, A * B * b_scale */
  TW_MAP_LOOKUP,         /* table[a] */
  TW_MAP_RAMPS,          /* by `ramps`, at a level where that beats a lookup */
  TW_MAP_FLIP,           /* a ^ range.flip */
  /* The first three of those in fixed point, where multipliers apply as in `tw_rescale`. Their
     shifts are from -30 to 13, and for a sum negative. */
  TW_MAP_ADD_FIXED,      /* the sum of A and B as addends, times `multiplier` */
  TW_MAP_MULTIPLY_FIXED, /* A * B * multiplier */
  TW_MAP_PRELU_FIXED,    /* A * a_multiplier, or where A is negative, A * B * multiplier */
  /* (128 A * a_multiplier - 128 B * b_multiplier)^2 * multiplier. The first two are at most a
     half, the last is below that, and shifts go down to -31. */
  TW_MAP_SQUARED_DIFFERENCE_FIXED,
  TW_MAP_ADD_I16,      /* clamp(a * a_scale + b * b_scale), rounded to even */
  TW_MAP_MULTIPLY_I16, /* clamp(a * b * a_scale), rounded to even */
  /* 16 bits to 16 bits, exactly as the operators in ops/math/unary_quantized.c give them. Results
     have `b_zero_point`, and lie from `low` to `high`. */
  TW_MAP_CURVE_I16, /* between the 513 points of the `table`, which lie 128 apart from INT16_MIN on
                     */
  /* A logistic function, or if `is_tanh` that, from a `table` of 256 unsigned points. They lie 512
     or 256 apart in a * mantissa / 2^shift of the `multiplier`, whose mantissa has 15 bits. */
  TW_MAP_SIGMOID_I16,
  TW_MAP_ROOT_I16, /* sqrt(A * a_scale) / b_scale, cut toward zero, with 0 for a negative A */
  /* A * a_multiplier, or for a negative A, A * b_multiplier, negated if it `is_negated` */
  TW_MAP_SLOPES_I16,
  TW_MAP_ABS_I16, /* |A| * a_multiplier */
  /* Of the `element` type. The `operation` takes `b` first if it `is_swapped`. */
  TW_MAP_PLAIN,
  /* The same for a comparison of 256 A * a_multiplier with 256 B * b_multiplier. Here and in the
     next, elements have up to 16 bits, and multipliers apply as in `tw_rescale`. */
  TW_MAP_COMPARE_SCALED,
  /* To `cast_to`: A * multiplier + b_zero_point, saturated. That zero point is 0 for int32. */
  TW_MAP_REQUANTIZE,
  /* Conversions. */
  TW_MAP_WIDEN,          /* bytes to 16 bits: A */
  TW_MAP_DEQUANTIZE,     /* bytes to floats: A * a_scale */
  TW_MAP_QUANTIZE,       /* floats to bytes in `range`: a * a_scale */
  TW_MAP_DEQUANTIZE_I16, /* 16 bits to floats: A * a_scale */
  TW_MAP_RESCALE_I16,    /* 16 bits to 16 bits: as a sum of those, with a `b_scale` of 0 */
  TW_MAP_QUANTIZE_I16,   /* floats to 16 bits: clamp(a * a_scale), rounded to even */
  TW_MAP_TO_FLOAT16,     /* floats to half precision, at a level that has kernels for it */
  /* From `element` to `cast_to`. Integers wrap. Floats are cut toward zero and saturate, with NaN
     giving the highest value. */
  TW_MAP_CAST,
  TW_MAP_KINDS
} tw_map_kind;

/* Of elements as they are stored. Integers wrap. */
typedef enum tw_operation {
  /* For all but float64. They give bools, which are negated if the constants say so. */
  TW_IS_EQUAL,
  TW_IS_LESS,
  /* For all integers, and for bools AND and OR. */
  TW_PLAIN_AND,
  TW_PLAIN_OR,
  TW_PLAIN_XOR,
  TW_PLAIN_ADD,
  TW_PLAIN_SUBTRACT,
  TW_PLAIN_MULTIPLY,
  TW_PLAIN_SQUARED_DIFFERENCE,
  TW_PLAIN_MAXIMUM,
  TW_PLAIN_MINIMUM,
  TW_PLAIN_RIGHT_SHIFT, /* by 0 to one less than the bits, or by the nearest of those */
  /* For signed integers. */
  TW_PLAIN_LEFT_SHIFT, /* which gives 0 for any other count than those */
  TW_PLAIN_NEGATE,
  TW_PLAIN_ABS,
  TW_PLAIN_DIVIDE, /* toward zero */
  /* For signed integers and float32. An integer divisor is not 0, nor such an exponent negative. */
  TW_PLAIN_SIGN,
  TW_PLAIN_FLOOR_DIVIDE,
  TW_PLAIN_FLOOR_MODULO,
  TW_PLAIN_POWER,
  /* For float32 alone, where NaN makes it differ from the negation of a swapped TW_IS_LESS. */
  TW_IS_AT_MOST,
  TW_OPERATIONS
} tw_operation;

/* Brings an operand to the scale of a sum: x * whole + (x * fraction + nudge) / 2^bits, rounded
 * down. Neither part goes beyond 2^30 for any x within 255, nor their sum beyond 2^27. */
typedef struct tw_addend {
  int32_t whole, fraction, nudge, bits;
} tw_addend;

/* For a byte x, this is (256 x + low) * slope / 65536 + offset, rounded down. */
typedef struct tw_ramp {
  uint16_t slope; /* below 2^15 */
  int16_t offset;
  uint8_t low;
} tw_ramp;

/* Gives the first line, or if it is bent the higher of the two, shifted right by 2 to 7 and
 * saturated to an unsigned byte. The flips turn signed bytes into unsigned ones, and back. */
typedef struct tw_ramps {
  tw_ramp lines[2];
  bool is_bent;
  uint8_t shift, input_flip, output_flip;
} tw_ramps;

typedef struct tw_map_constants {
  float low, high;
  float a_scale, b_scale;
  int32_t a_zero_point, b_zero_point;
  bool is_unsigned; /* of input bytes */
  tw_byte_range range;
  uint8_t exponent;
  uint8_t element, cast_to; /* each a tw_element */
  uint8_t operation;        /* a tw_operation */
  bool is_swapped, is_negated, is_tanh;
  /* Where the table says that it `takes_halves`, a float kernel can take and give float16. At any
   * level, a comparison can take them, as int16 `element`s. `b` may still be a float, which for a
   * comparison must be a scalar. */
  bool on_halves, b_is_float;
  const uint8_t *table;
  const tw_ramps *ramps;
  tw_multiplier multiplier, a_multiplier, b_multiplier;
  tw_addend a_addend, b_addend;
} tw_map_constants;

/* A block of `rows` by `count` elements. A stride of 0 repeats a row. The output may be exactly an
 * input of the same size. */
typedef struct tw_map {
  size_t rows, count;
  void *output;
  size_t output_stride;
  const void *a;
  size_t a_stride;
  const void *b;
  size_t b_stride;
  bool b_is_scalar; /* one element for each row */
} tw_map;

typedef void tw_map_kernel(const tw_map *map, const tw_map_constants *constants);

#endif

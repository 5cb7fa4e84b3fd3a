#include "numbers.h"

#include <float.h>
#include <math.h>

size_t type_bits(twite_type type) {
  switch (type) {
    case TWITE_INT2: return 2;
    case TWITE_INT4:
    case TWITE_UINT4: return 4;
    case TWITE_BOOL:
    case TWITE_INT8:
    case TWITE_UINT8:
    case TWITE_FLOAT8_E4M3FN:
    case TWITE_FLOAT8_E5M2: return 8;
    case TWITE_INT16:
    case TWITE_UINT16:
    case TWITE_FLOAT16:
    case TWITE_BFLOAT16: return 16;
    case TWITE_INT32:
    case TWITE_UINT32:
    case TWITE_FLOAT32: return 32;
    case TWITE_INT64:
    case TWITE_UINT64:
    case TWITE_FLOAT64:
    case TWITE_COMPLEX64: return 64;
    case TWITE_COMPLEX128: return 128;
    case TWITE_STRING: return 8 * sizeof(twite_string);
    case TWITE_RESOURCE:
    case TWITE_VARIANT: break;
  }
  return 0;
}

bool is_number_type(twite_type type) {
  return type != TWITE_STRING && type != TWITE_RESOURCE && type != TWITE_VARIANT;
}

bool is_integer_type(twite_type type) {
  switch (type) {
    case TWITE_INT2:
    case TWITE_INT4:
    case TWITE_INT8:
    case TWITE_INT16:
    case TWITE_INT32:
    case TWITE_INT64:
    case TWITE_UINT4:
    case TWITE_UINT8:
    case TWITE_UINT16:
    case TWITE_UINT32:
    case TWITE_UINT64: return true;
    default: return false;
  }
}

bool is_float_type(twite_type type) {
  return is_number_type(type) && !is_whole_type(type) && !is_complex_type(type);
}

bool is_whole_type(twite_type type) { return type == TWITE_BOOL || is_integer_type(type); }

bool is_complex_type(twite_type type) {
  return type == TWITE_COMPLEX64 || type == TWITE_COMPLEX128;
}

twite_type part_type(twite_type type) {
  return type == TWITE_COMPLEX64 ? TWITE_FLOAT32 : type == TWITE_COMPLEX128 ? TWITE_FLOAT64 : type;
}

number_range range_of(twite_type type) {
  switch (type) {
    case TWITE_BOOL: return (number_range){0, 1};
    case TWITE_INT2: return (number_range){-2, 1};
    case TWITE_INT4: return (number_range){-8, 7};
    case TWITE_UINT4: return (number_range){0, 15};
    case TWITE_INT8: return (number_range){INT8_MIN, INT8_MAX};
    case TWITE_UINT8: return (number_range){0, UINT8_MAX};
    case TWITE_INT16: return (number_range){INT16_MIN, INT16_MAX};
    case TWITE_UINT16: return (number_range){0, UINT16_MAX};
    case TWITE_INT32: return (number_range){INT32_MIN, INT32_MAX};
    case TWITE_UINT32: return (number_range){0, UINT32_MAX};
    case TWITE_INT64: return (number_range){-0x1p63, nextafter(0x1p63, 0)};
    case TWITE_UINT64: return (number_range){0, nextafter(0x1p64, 0)};
    case TWITE_FLOAT8_E4M3FN: return (number_range){-448, 448};
    case TWITE_FLOAT8_E5M2: return (number_range){-57344, 57344};
    case TWITE_FLOAT16: return (number_range){-65504, 65504};
    case TWITE_BFLOAT16: return (number_range){-0x1.fep127, 0x1.fep127};
    case TWITE_FLOAT32:
    case TWITE_COMPLEX64: return (number_range){-FLT_MAX, FLT_MAX};
    default: return (number_range){-DBL_MAX, DBL_MAX};
  }
}

/* A float narrower than 32 bits. One that lacks infinities uses its top exponent for numbers. */
static double small_float(unsigned bits, int exponent_bits, int fraction_bits, bool has_infinity) {
  unsigned one = 1u << fraction_bits, top = (1u << exponent_bits) - 1;
  unsigned fraction = bits & (one - 1), exponent = bits >> fraction_bits & top;
  double sign = bits >> (exponent_bits + fraction_bits) ? -1 : 1;
  if (exponent == top && has_infinity) return fraction ? NAN : sign * INFINITY;
  if (exponent == top && fraction == one - 1) return NAN;
  int shift = (exponent ? (int)exponent : 1) - (int)(top / 2) - fraction_bits;
  return sign * ldexp(exponent ? one + fraction : fraction, shift);
}

static int packed_integer(const uint8_t *data, size_t i, int bits, bool is_signed) {
  size_t per_byte = (size_t)(8 / bits);
  int field = data[i / per_byte] >> (i % per_byte * (size_t)bits) & ((1 << bits) - 1);
  return is_signed && field >> (bits - 1) ? field - (1 << bits) : field;
}

#define AT(type, i) (((const type *)data)[i])

double stored_value(twite_type type, const void *data, size_t i) {
  switch (type) {
    case TWITE_BOOL: return AT(uint8_t, i) != 0;
    case TWITE_INT2: return packed_integer(data, i, 2, true);
    case TWITE_INT4: return packed_integer(data, i, 4, true);
    case TWITE_UINT4: return packed_integer(data, i, 4, false);
    case TWITE_INT8: return AT(int8_t, i);
    case TWITE_UINT8: return AT(uint8_t, i);
    case TWITE_INT16: return AT(int16_t, i);
    case TWITE_UINT16: return AT(uint16_t, i);
    case TWITE_INT32: return AT(int32_t, i);
    case TWITE_UINT32: return AT(uint32_t, i);
    case TWITE_INT64: return (double)AT(int64_t, i);
    case TWITE_UINT64: return (double)AT(uint64_t, i);
    case TWITE_FLOAT8_E4M3FN: return small_float(AT(uint8_t, i), 4, 3, false);
    case TWITE_FLOAT8_E5M2: return small_float(AT(uint8_t, i), 5, 2, true);
    case TWITE_FLOAT16: return small_float(AT(uint16_t, i), 5, 10, true);
    case TWITE_BFLOAT16: return small_float(AT(uint16_t, i), 8, 7, true);
    case TWITE_FLOAT32: return AT(float, i);
    case TWITE_FLOAT64: return AT(double, i);
    case TWITE_COMPLEX64: return hypotf(AT(float, 2 * i), AT(float, 2 * i + 1));
    case TWITE_COMPLEX128: return hypot(AT(double, 2 * i), AT(double, 2 * i + 1));
    default: return NAN;
  }
}

/* The nearest, with ties to even. A finite value is within the type's range. */
static unsigned small_float_bits(double value, int exponent_bits, int fraction_bits) {
  unsigned top = (1u << exponent_bits) - 1, sign = signbit(value) ? top + 1 : 0;
  if (isnan(value)) return ((top + 1) << fraction_bits) - 1;
  if (isinf(value)) return (sign | top) << fraction_bits;
  int lowest = 1 - (int)(top / 2), exponent = ilogb(fmax(fabs(value), ldexp(1, lowest)));
  unsigned steps = (unsigned)nearbyint(ldexp(fabs(value), fraction_bits - exponent));
  return ((sign | (unsigned)(exponent - lowest)) << fraction_bits) + steps;
}

static void pack_integer(uint8_t *data, size_t i, unsigned bits, int value) {
  size_t per_byte = 8 / bits, shift = i % per_byte * bits;
  unsigned mask = ((1u << bits) - 1) << shift;
  data[i / per_byte] = (uint8_t)((data[i / per_byte] & ~mask) | ((unsigned)value << shift & mask));
}

#define SET(type, i, value) (((type *)data)[i] = (type)(value))

static void store_in_range(twite_type type, void *data, size_t i, double value) {
  switch (type) {
    case TWITE_INT2: pack_integer(data, i, 2, (int)value); break;
    case TWITE_INT4:
    case TWITE_UINT4: pack_integer(data, i, 4, (int)value); break;
    case TWITE_INT8: SET(int8_t, i, value); break;
    case TWITE_BOOL:
    case TWITE_UINT8: SET(uint8_t, i, value); break;
    case TWITE_INT16: SET(int16_t, i, value); break;
    case TWITE_UINT16: SET(uint16_t, i, value); break;
    case TWITE_INT32: SET(int32_t, i, value); break;
    case TWITE_UINT32: SET(uint32_t, i, value); break;
    case TWITE_INT64: SET(int64_t, i, value); break;
    case TWITE_UINT64: SET(uint64_t, i, value); break;
    case TWITE_FLOAT8_E4M3FN: SET(uint8_t, i, small_float_bits(value, 4, 3)); break;
    case TWITE_FLOAT8_E5M2: SET(uint8_t, i, small_float_bits(value, 5, 2)); break;
    case TWITE_FLOAT16: SET(uint16_t, i, small_float_bits(value, 5, 10)); break;
    case TWITE_BFLOAT16: SET(uint16_t, i, small_float_bits(value, 8, 7)); break;
    case TWITE_FLOAT32: SET(float, i, value); break;
    case TWITE_FLOAT64: SET(double, i, value); break;
    case TWITE_COMPLEX64: SET(float, 2 * i, value), SET(float, 2 * i + 1, 0); break;
    case TWITE_COMPLEX128: SET(double, 2 * i, value), SET(double, 2 * i + 1, 0); break;
    default: break;
  }
}

bool store_value(twite_type type, void *data, size_t i, double value) {
  number_range range = range_of(type);
  bool is_whole = is_whole_type(type);
  if (is_whole) value = round(value);
  bool is_special = !is_whole && (isnan(value) || (isinf(value) && type != TWITE_FLOAT8_E4M3FN));
  double kept = is_special ? value : fmin(fmax(value, range.low), range.high);
  store_in_range(type, data, i, kept);
  /* The largest float, once printed, can read back as slightly more. */
  return is_special || kept == value || (!is_whole && fabs(value / kept) < 1 + FLT_EPSILON);
}

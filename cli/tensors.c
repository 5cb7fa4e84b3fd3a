#include "tensors.h"

#include <math.h>
#include <string.h>

static shape make_shape(int rank, const int32_t *dims) {
  shape made = {.rank = rank};
  for (int i = 0; i < rank; i++) made.dims[i] = dims[i];
  return made;
}

shape shape_of(const twite_tensor *tensor) {
  return make_shape(twite_tensor_rank(tensor), twite_tensor_shape(tensor));
}

shape declared_shape_of(const twite_tensor *tensor) {
  int rank = 0;
  const int32_t *dims = twite_tensor_shape_signature(tensor, &rank);
  return make_shape(rank, dims);
}

size_t shape_count(shape of) {
  size_t count = 1;
  for (int i = 0; i < of.rank; i++) {
    if (__builtin_mul_overflow(count, (size_t)of.dims[i], &count)) return SIZE_MAX;
  }
  return count;
}

bool shape_equal(shape a, shape b) {
  return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

phrase shape_text(shape of) {
  phrase text = {"["};
  for (int i = 0; i < of.rank; i++) {
    phrase_add(&text, of.dims[i] < 0 ? "%s?" : "%s%d", i ? "," : "", (int)of.dims[i]);
  }
  phrase_add(&text, "]");
  return text;
}

phrase port_text(const char *role, int position, const twite_tensor *tensor) {
  phrase text = {0};
  phrase_add(&text, "%s %d '%.400s'", role, position, twite_tensor_name(tensor));
  return text;
}

bool is_numeric(const twite_tensor *tensor) {
  twite_type type = twite_tensor_type(tensor);
  return type != TWITE_STRING && type != TWITE_RESOURCE && type != TWITE_VARIANT;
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

static bool is_float(twite_type type) { return strstr(twite_type_name(type), "float") != NULL; }

double *real_values(const twite_tensor *tensor) {
  shape dims = shape_of(tensor);
  twite_type type = twite_tensor_type(tensor);
  size_t count = shape_count(dims);
  const void *data = twite_tensor_data(tensor, NULL);
  double *values = allocate(count, sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = stored_value(type, data, i);

  const twite_quantization *quantization = twite_tensor_quantization(tensor);
  if (quantization->count == 0 || is_float(type))
    return values; /* Floats can carry stale scales. */
  size_t run = 1;
  for (int d = dims.rank - 1; d >= 0 && d > quantization->axis; d--) run *= (size_t)dims.dims[d];
  for (size_t i = 0; run && i < count; i++) {
    size_t channel = i / run % (size_t)quantization->count;
    values[i] = quantization->scales[channel] * (values[i] - quantization->zero_points[channel]);
  }
  return values;
}

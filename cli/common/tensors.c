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
    if (of.dims[i] == 0) return 0;
  }
  for (int i = 0; i < of.rank; i++) {
    if (__builtin_mul_overflow(count, (size_t)of.dims[i], &count)) return SIZE_MAX;
  }
  return count;
}

bool shape_equal(shape a, shape b) {
  return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

shape shape_squeezed(shape dims) {
  shape kept = {0};
  for (int d = 0; d < dims.rank; d++) {
    if (dims.dims[d] != 1) kept.dims[kept.rank++] = dims.dims[d];
  }
  return kept;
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

bool is_quantized(array of) { return of.quantization.count > 0; }

bool same_encoding(array a, array b) {
  size_t count = (size_t)a.quantization.count;
  if (a.type != b.type || a.quantization.count != b.quantization.count) return false;
  for (size_t i = 0; i < count; i++) {
    if (a.quantization.scales[i] != b.quantization.scales[i]) return false;
    if (a.quantization.zero_points[i] != b.quantization.zero_points[i]) return false;
  }
  return count < 2 || a.quantization.axis == b.quantization.axis;
}

array description_of(const twite_tensor *tensor) {
  array described = {.type = twite_tensor_type(tensor), .shape = shape_of(tensor)};
  /* Floats can carry stale scales. */
  if (is_integer_type(described.type)) described.quantization = *twite_tensor_quantization(tensor);
  return described;
}

array view_of(const twite_tensor *tensor) {
  array view = description_of(tensor);
  view.data = (void *)twite_tensor_data(tensor, NULL);
  return view;
}

size_t array_bytes(array of) {
  size_t count = shape_count(of.shape), bits = type_bits(of.type), size;
  if (count == SIZE_MAX) return SIZE_MAX;
  if (bits < 8) return count / 8 * bits + (count % 8 * bits + 7) / 8;
  return __builtin_mul_overflow(count, bits / 8, &size) ? SIZE_MAX : size;
}

bool array_allocate(const char *subject, array *made) {
  made->data = try_allocate(subject, array_bytes(*made), 1);
  return made->data;
}

static size_t channel_of(const array *of, size_t i) {
  if (of->quantization.count == 1) return 0;
  for (int d = of->shape.rank - 1; d >= 0 && d > of->quantization.axis; d--) {
    i /= (size_t)of->shape.dims[d];
  }
  return i % (size_t)of->quantization.count;
}

double dequantize(const array *of, size_t i, double stored) {
  if (!of->quantization.count) return stored;
  size_t channel = channel_of(of, i);
  return of->quantization.scales[channel] * (stored - of->quantization.zero_points[channel]);
}

double *array_reals(array of) {
  size_t count = shape_count(of.shape);
  double *values = allocate(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = dequantize(&of, i, stored_value(of.type, of.data, i));
  return values;
}

double *real_values(const twite_tensor *tensor) { return array_reals(view_of(tensor)); }

bool store_real(array into, size_t i, double real) {
  size_t channel = into.quantization.count ? channel_of(&into, i) : 0;
  if (into.quantization.count && into.quantization.scales[channel] > 0) {
    real = round(real / into.quantization.scales[channel]) + into.quantization.zero_points[channel];
  }
  return store_value(into.type, into.data, i, real);
}

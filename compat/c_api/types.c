#include "types.h"

static const struct {
  const char *name;
  twite_type own;
  uint8_t bits;
} types[] = {
    [kTfLiteNoType] = {.name = "NOTYPE"},
    [kTfLiteFloat32] = {"FLOAT32", TWITE_FLOAT32, 32},
    [kTfLiteInt32] = {"INT32", TWITE_INT32, 32},
    [kTfLiteUInt8] = {"UINT8", TWITE_UINT8, 8},
    [kTfLiteInt64] = {"INT64", TWITE_INT64, 64},
    [kTfLiteString] = {"STRING", TWITE_STRING, 0},
    [kTfLiteBool] = {"BOOL", TWITE_BOOL, 8},
    [kTfLiteInt16] = {"INT16", TWITE_INT16, 16},
    [kTfLiteComplex64] = {"COMPLEX64", TWITE_COMPLEX64, 64},
    [kTfLiteInt8] = {"INT8", TWITE_INT8, 8},
    [kTfLiteFloat16] = {"FLOAT16", TWITE_FLOAT16, 16},
    [kTfLiteFloat64] = {"FLOAT64", TWITE_FLOAT64, 64},
    [kTfLiteComplex128] = {"COMPLEX128", TWITE_COMPLEX128, 128},
    [kTfLiteUInt64] = {"UINT64", TWITE_UINT64, 64},
    [kTfLiteResource] = {"RESOURCE", TWITE_RESOURCE, 0},
    [kTfLiteVariant] = {"VARIANT", TWITE_VARIANT, 0},
    [kTfLiteUInt32] = {"UINT32", TWITE_UINT32, 32},
    [kTfLiteUInt16] = {"UINT16", TWITE_UINT16, 16},
    [kTfLiteInt4] = {"INT4", TWITE_INT4, 4},
    [kTfLiteBFloat16] = {"BFLOAT16", TWITE_BFLOAT16, 16},
    [kTfLiteInt2] = {"INT2", TWITE_INT2, 2},
    [kTfLiteUInt4] = {"UINT4", TWITE_UINT4, 4},
    [kTfLiteFloat8E4M3FN] = {"FLOAT8_E4M3FN", TWITE_FLOAT8_E4M3FN, 8},
    [kTfLiteFloat8E5M2] = {"FLOAT8_E5M2", TWITE_FLOAT8_E5M2, 8},
};
#define TYPE_COUNT (sizeof types / sizeof *types)

const char *TfLiteTypeGetName(TfLiteType type) {
  return (size_t)type < TYPE_COUNT ? types[type].name : "Unknown type";
}

TfLiteType lite_type(twite_type type) {
  for (size_t i = kTfLiteNoType + 1; i < TYPE_COUNT; i++) {
    if (types[i].own == type) return (TfLiteType)i;
  }
  return kTfLiteNoType;
}

size_t lite_type_bits(TfLiteType type) { return (size_t)type < TYPE_COUNT ? types[type].bits : 0; }

bool lite_element_count(const TfLiteIntArray *shape, size_t *count) {
  *count = 1;
  for (int i = 0; shape && i < shape->size; i++) {
    if (shape->data[i] < 0 || __builtin_mul_overflow(*count, shape->data[i], count)) return false;
  }
  return true;
}

bool lite_byte_count(TfLiteType type, const TfLiteIntArray *shape, size_t *bytes) {
  size_t count, bits = lite_type_bits(type);
  if (!lite_element_count(shape, &count)) return false;
  if (bits % 8 == 0) return !__builtin_mul_overflow(count, bits / 8, bytes);
  *bytes = count / (8 / bits) + (count % (8 / bits) != 0);
  return true;
}

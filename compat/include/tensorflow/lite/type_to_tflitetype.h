#ifndef TWITE_TFLITE_TYPE_TO_TFLITETYPE_H
#define TWITE_TFLITE_TYPE_TO_TFLITETYPE_H

#include <complex>
#include <string>

#include "tensorflow/lite/core/c/common.h"

namespace tflite {

template <class T>
constexpr TfLiteType typeToTfLiteType() {
  return kTfLiteNoType;
}

template <TfLiteType code>
struct TfLiteTypeToType {};

#define TWITE_PAIR_TYPE(type, code) \
  template <> \
  constexpr TfLiteType typeToTfLiteType<type>() { \
    return code; \
  } \
  template <> \
  struct TfLiteTypeToType<code> { \
    using Type = type; \
  }
TWITE_PAIR_TYPE(bool, kTfLiteBool);
TWITE_PAIR_TYPE(int8_t, kTfLiteInt8);
TWITE_PAIR_TYPE(uint8_t, kTfLiteUInt8);
TWITE_PAIR_TYPE(int16_t, kTfLiteInt16);
TWITE_PAIR_TYPE(uint16_t, kTfLiteUInt16);
TWITE_PAIR_TYPE(int32_t, kTfLiteInt32);
TWITE_PAIR_TYPE(uint32_t, kTfLiteUInt32);
TWITE_PAIR_TYPE(int64_t, kTfLiteInt64);
TWITE_PAIR_TYPE(uint64_t, kTfLiteUInt64);
TWITE_PAIR_TYPE(TfLiteFloat16, kTfLiteFloat16);
TWITE_PAIR_TYPE(TfLiteBFloat16, kTfLiteBFloat16);
TWITE_PAIR_TYPE(float, kTfLiteFloat32);
TWITE_PAIR_TYPE(double, kTfLiteFloat64);
TWITE_PAIR_TYPE(std::complex<float>, kTfLiteComplex64);
TWITE_PAIR_TYPE(std::complex<double>, kTfLiteComplex128);
TWITE_PAIR_TYPE(std::string, kTfLiteString);
#undef TWITE_PAIR_TYPE

}  // namespace tflite

#endif

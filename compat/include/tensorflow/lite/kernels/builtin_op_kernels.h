// Register_CONV_2D and so on. Each registration stands for twite's kernel in a resolver or a node;
// calling its own functions is an error.
#ifndef TWITE_TFLITE_KERNELS_BUILTIN_OP_KERNELS_H
#define TWITE_TFLITE_KERNELS_BUILTIN_OP_KERNELS_H

#include "tensorflow/lite/core/c/common.h"

namespace tflite {
namespace ops {
namespace builtin {

#define TWITE_BUILTIN(code, name) TfLiteRegistration *Register_##name();
#include "tensorflow/lite/schema/builtin_operators.inc"
#undef TWITE_BUILTIN

}  // namespace builtin

namespace custom {

TfLiteRegistration *Register_AUDIO_SPECTROGRAM();
TfLiteRegistration *Register_DETECTION_POSTPROCESS();
TfLiteRegistration *Register_MFCC();

}  // namespace custom
}  // namespace ops
}  // namespace tflite

#endif

/* The experimental calls of TensorFlow Lite that language bindings link. */
#ifndef TWITE_TFLITE_C_API_EXPERIMENTAL_H
#define TWITE_TFLITE_C_API_EXPERIMENTAL_H

#include "tensorflow/lite/core/c/c_api.h"
#include "tensorflow/lite/core/c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Copies the name, and the registration's `init`, `free`, `prepare` and `invoke`. The operator then
 * serves every version. Creating an interpreter fails if two versions have different functions. */
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions *options,
                                                         const char *name,
                                                         const TfLiteRegistration *registration,
                                                         int32_t min_version, int32_t max_version);
/* Builtin operators cannot be replaced, so after this creating an interpreter fails. */
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions *options,
                                                          TfLiteBuiltinOperator code,
                                                          const TfLiteRegistration *registration,
                                                          int32_t min_version, int32_t max_version);
/* The model runs on the CPU either way, as it does wherever there is no NNAPI. */
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions *options,
                                                         bool enable);
/* Lets an interpreter be created without the delegates that it cannot host. */
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetEnableDelegateFallback(
    TfLiteInterpreterOptions *options, bool enable);

/* Takes the thread count of this library's XNNPACK delegate, until the first invocation; fetch data
 * pointers anew afterwards. Otherwise it gives kTfLiteDelegateError, and changes nothing. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(
    const TfLiteInterpreter *interpreter, TfLiteDelegate *delegate);

/* -1 for a position out of range. */
TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter *interpreter,
                                                             int32_t position);
TFL_CAPI_EXPORT int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter *interpreter,
                                                              int32_t position);

TFL_CAPI_EXPORT int32_t
TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter *interpreter);
TFL_CAPI_EXPORT TfLiteTensor *TfLiteInterpreterGetVariableTensor(
    const TfLiteInterpreter *interpreter, int32_t position);
/* Restores resource variables, tables and random streams too. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter);

/* The same as cancelling the runner's interpreter. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner);

#ifdef __cplusplus
}
#endif

#endif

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

/* Takes this library's XNNPACK, GPU and external delegates; fetch data pointers anew afterwards.
 * For any other it gives kTfLiteDelegateError, and changes nothing. */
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

/* Makes an input or an output live in the caller's buffer, with no copy. The buffer is aligned to
 * 64 bytes, unless the flags waive that, and its size is checked when tensors are allocated. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(
    TfLiteInterpreter *interpreter, int index, const TfLiteCustomAllocation *allocation,
    int64_t flags);

/* This is TfLiteInterpreterCreate, since every builtin operator is always there. */
TFL_CAPI_EXPORT TfLiteInterpreter *TfLiteInterpreterCreateWithSelectedOps(
    const TfLiteModel *model, const TfLiteInterpreterOptions *options);

/* Resolvers are not supported, so after any of these creating an interpreter fails. */
struct TfLiteRegistration_V1;
struct TfLiteRegistration_V2;
struct TfLiteRegistration_V3;
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolver(
    TfLiteInterpreterOptions *options,
    const TfLiteRegistration *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const TfLiteRegistration *(*find_custom)(void *, const char *, int), void *user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverV3(
    TfLiteInterpreterOptions *options,
    const struct TfLiteRegistration_V3 *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const struct TfLiteRegistration_V3 *(*find_custom)(void *, const char *, int), void *user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverV2(
    TfLiteInterpreterOptions *options,
    const struct TfLiteRegistration_V2 *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const struct TfLiteRegistration_V2 *(*find_custom)(void *, const char *, int), void *user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverV1(
    TfLiteInterpreterOptions *options,
    const struct TfLiteRegistration_V1 *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const struct TfLiteRegistration_V1 *(*find_custom)(void *, const char *, int), void *user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverExternal(
    TfLiteInterpreterOptions *options, const TfLiteOperator *(*find_builtin)(void *, int, int),
    const TfLiteOperator *(*find_custom)(void *, const char *, int), void *user_data);
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    TfLiteInterpreterOptions *options,
    const TfLiteOperator *(*find_builtin_first)(void *, int, int),
    const TfLiteOperator *(*find_custom_first)(void *, const char *, int),
    const TfLiteRegistration *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const TfLiteRegistration *(*find_custom)(void *, const char *, int), void *user_data);

/* Tensors always live in the host's memory. Setting a handle fails, and getting one gives none. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter *interpreter,
                                                              TfLiteTensor *tensor,
                                                              TfLiteBufferHandle handle,
                                                              TfLiteOpaqueDelegate *delegate);
TFL_CAPI_EXPORT TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter *interpreter,
                                                              int index, TfLiteBufferHandle *handle,
                                                              TfLiteOpaqueDelegate **delegate);
TFL_CAPI_EXPORT void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter *interpreter,
                                                      bool allow);
TFL_CAPI_EXPORT TfLiteStatus
TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter *interpreter, int index);

/* twite has no telemetry, so the profiler is never called. */
struct TfLiteTelemetryProfilerStruct;
TFL_CAPI_EXPORT void TfLiteInterpreterOptionsSetTelemetryProfiler(
    TfLiteInterpreterOptions *options, struct TfLiteTelemetryProfilerStruct *profiler);

/* The same as cancelling the runner's interpreter. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner);

#ifdef __cplusplus
}
#endif

#endif

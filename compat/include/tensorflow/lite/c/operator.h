/* Custom operators whose functions see only opaque handles. c_api_opaque.h has the accessors. */
#ifndef TWITE_TFLITE_OPERATOR_H
#define TWITE_TFLITE_OPERATOR_H

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/async/c/types.h"
#include "tensorflow/lite/core/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Only one with kTfLiteBuiltinCustom and a name can be added to an interpreter. The name is copied.
 * Functions that are set "with data" get `user_data` first, and take precedence. */
TFL_CAPI_EXPORT TfLiteOperator *TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char *name,
                                                     int version, void *user_data);
/* The same, under the name that TensorFlow Lite 2.17 gives it. */
TFL_CAPI_EXPORT TfLiteOperator *TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code,
                                                             const char *name, int version,
                                                             void *user_data);
TFL_CAPI_EXPORT void TfLiteOperatorDelete(TfLiteOperator *op);

TFL_CAPI_EXPORT TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator *op);
TFL_CAPI_EXPORT const char *TfLiteOperatorGetCustomName(const TfLiteOperator *op);
TFL_CAPI_EXPORT int TfLiteOperatorGetVersion(const TfLiteOperator *op);
TFL_CAPI_EXPORT void *TfLiteOperatorGetUserData(const TfLiteOperator *op);

/* Makes a node's state from its options, before the node is first prepared. */
TFL_CAPI_EXPORT void TfLiteOperatorSetInit(TfLiteOperator *op,
                                           void *(*init)(TfLiteOpaqueContext *context,
                                                         const char *options, size_t size));
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetInitWithData(
    TfLiteOperator *op,
    void *(*init)(void *user_data, TfLiteOpaqueContext *context, const char *options, size_t size));

/* Frees that state, when the interpreter is deleted. */
TFL_CAPI_EXPORT void TfLiteOperatorSetFree(TfLiteOperator *op,
                                           void (*release)(TfLiteOpaqueContext *context,
                                                           void *state));
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetFreeWithData(
    TfLiteOperator *op,
    void (*release)(void *user_data, TfLiteOpaqueContext *context, void *state));

/* Whenever shapes change, checks the inputs and resizes the outputs or makes them dynamic. */
TFL_CAPI_EXPORT void TfLiteOperatorSetPrepare(TfLiteOperator *op,
                                              TfLiteStatus (*prepare)(TfLiteOpaqueContext *context,
                                                                      TfLiteOpaqueNode *node));
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetPrepareWithData(
    TfLiteOperator *op,
    TfLiteStatus (*prepare)(void *user_data, TfLiteOpaqueContext *context, TfLiteOpaqueNode *node));

TFL_CAPI_EXPORT void TfLiteOperatorSetInvoke(TfLiteOperator *op,
                                             TfLiteStatus (*invoke)(TfLiteOpaqueContext *context,
                                                                    TfLiteOpaqueNode *node));
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetInvokeWithData(
    TfLiteOperator *op,
    TfLiteStatus (*invoke)(void *user_data, TfLiteOpaqueContext *context, TfLiteOpaqueNode *node));

/* There is no asynchronous execution, so the kernel is never asked for, and the second fails. */
TFL_CAPI_EXPORT void TfLiteOperatorSetAsyncKernel(
    TfLiteOperator *op,
    TfLiteAsyncKernel *(*kernel)(TfLiteOpaqueContext *context, TfLiteOpaqueNode *node));
TFL_CAPI_EXPORT TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator *op, TfLiteAsyncKernel *(*kernel)(void *user_data, TfLiteOpaqueContext *context,
                                                     TfLiteOpaqueNode *node));

/* Permits an output to share an input's memory, which twite does not take up. */
TFL_CAPI_EXPORT void TfLiteOperatorSetInplaceOperator(TfLiteOperator *op, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif

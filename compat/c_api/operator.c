#include "operator.h"

#include <stdlib.h>
#include <string.h>

TfLiteOperator *lite_operator_copy(const TfLiteOperator *op) {
  size_t name_size = op->name ? strlen(op->name) + 1 : 0;
  TfLiteOperator *copy = malloc(sizeof *copy + name_size);
  if (!copy) return NULL;
  *copy = *op;
  if (op->name) copy->name = memcpy(copy + 1, op->name, name_size);
  return copy;
}

/* Later fields are missing from old releases' structs, and some bindings leave them undefined. */
TfLiteOperator *lite_operator_from_registration(const char *name,
                                                const TfLiteRegistration *registration) {
  return lite_operator_copy(&(TfLiteOperator){
      .code = kTfLiteBuiltinCustom,
      .name = name,
      .init.plain = registration->init,
      .release.plain = registration->free,
      .prepare.plain = registration->prepare,
      .invoke.plain = registration->invoke,
  });
}

void *lite_operator_init(const TfLiteOperator *op, TfLiteContext *context, const TfLiteNode *node) {
  TfLiteOpaqueContext *opaque = (TfLiteOpaqueContext *)context;
  const char *options = node->custom_initial_data;
  size_t size = (size_t)node->custom_initial_data_size;
  if (op->init.with_data) return op->init.with_data(op->user_data, opaque, options, size);
  if (op->init.opaque) return op->init.opaque(opaque, options, size);
  return op->init.plain ? op->init.plain(context, options, size) : NULL;
}

void lite_operator_release(const TfLiteOperator *op, TfLiteContext *context, void *state) {
  if (op->release.with_data) {
    op->release.with_data(op->user_data, (TfLiteOpaqueContext *)context, state);
  } else if (op->release.opaque) {
    op->release.opaque((TfLiteOpaqueContext *)context, state);
  } else if (op->release.plain) {
    op->release.plain(context, state);
  }
}

TfLiteStatus lite_operator_step(const TfLiteOperator *op, lite_step step, TfLiteContext *context,
                                TfLiteNode *node) {
  TfLiteOpaqueContext *opaque = (TfLiteOpaqueContext *)context;
  if (step.with_data) return step.with_data(op->user_data, opaque, (TfLiteOpaqueNode *)node);
  if (step.opaque) return step.opaque(opaque, (TfLiteOpaqueNode *)node);
  return step.plain ? step.plain(context, node) : kTfLiteOk;
}

TfLiteOperator *TfLiteOperatorCreate(TfLiteBuiltinOperator code, const char *name, int version,
                                     void *user_data) {
  return lite_operator_copy(
      &(TfLiteOperator){.code = code, .name = name, .version = version, .user_data = user_data});
}

TfLiteOperator *TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char *name,
                                             int version, void *user_data) {
  return TfLiteOperatorCreate(code, name, version, user_data);
}

void TfLiteOperatorDelete(TfLiteOperator *op) { free(op); }

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator *op) {
  return op ? op->code : kTfLiteBuiltinCustom;
}

const char *TfLiteOperatorGetCustomName(const TfLiteOperator *op) { return op ? op->name : NULL; }

int TfLiteOperatorGetVersion(const TfLiteOperator *op) { return op ? op->version : -1; }

void *TfLiteOperatorGetUserData(const TfLiteOperator *op) { return op ? op->user_data : NULL; }

void TfLiteOperatorSetInit(TfLiteOperator *op,
                           void *(*init)(TfLiteOpaqueContext *, const char *, size_t)) {
  if (op) op->init.opaque = init;
}

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator *op,
                                           void *(*init)(void *, TfLiteOpaqueContext *,
                                                         const char *, size_t)) {
  if (op) op->init.with_data = init;
  return op ? kTfLiteOk : kTfLiteError;
}

void TfLiteOperatorSetFree(TfLiteOperator *op, void (*release)(TfLiteOpaqueContext *, void *)) {
  if (op) op->release.opaque = release;
}

TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator *op,
                                           void (*release)(void *, TfLiteOpaqueContext *, void *)) {
  if (op) op->release.with_data = release;
  return op ? kTfLiteOk : kTfLiteError;
}

void TfLiteOperatorSetPrepare(TfLiteOperator *op,
                              TfLiteStatus (*prepare)(TfLiteOpaqueContext *, TfLiteOpaqueNode *)) {
  if (op) op->prepare.opaque = prepare;
}

TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator *op,
                                              TfLiteStatus (*prepare)(void *, TfLiteOpaqueContext *,
                                                                      TfLiteOpaqueNode *)) {
  if (op) op->prepare.with_data = prepare;
  return op ? kTfLiteOk : kTfLiteError;
}

void TfLiteOperatorSetInvoke(TfLiteOperator *op,
                             TfLiteStatus (*invoke)(TfLiteOpaqueContext *, TfLiteOpaqueNode *)) {
  if (op) op->invoke.opaque = invoke;
}

TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator *op,
                                             TfLiteStatus (*invoke)(void *, TfLiteOpaqueContext *,
                                                                    TfLiteOpaqueNode *)) {
  if (op) op->invoke.with_data = invoke;
  return op ? kTfLiteOk : kTfLiteError;
}

void TfLiteOperatorSetAsyncKernel(TfLiteOperator *op,
                                  TfLiteAsyncKernel *(*kernel)(TfLiteOpaqueContext *,
                                                               TfLiteOpaqueNode *)) {
  (void)op;
  (void)kernel;
}

TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(
    TfLiteOperator *op,
    TfLiteAsyncKernel *(*kernel)(void *, TfLiteOpaqueContext *, TfLiteOpaqueNode *)) {
  (void)op;
  (void)kernel;
  return kTfLiteError;
}

void TfLiteOperatorSetInplaceOperator(TfLiteOperator *op, uint64_t flags) {
  (void)op;
  (void)flags;
}

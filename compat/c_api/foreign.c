/* The calls that serve foreign delegates and resolvers, which twite does not host. They exist so
 * that a program that names them loads, and then gets an error that it can handle. */
#include "interpreter.h"
#include "tensorflow/lite/c/c_api_opaque.h"

/* The signatures are TensorFlow Lite's, and a refusal needs few of their parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

/* ---- Delegates ---- */

TfLiteDelegate TfLiteDelegateCreate(void) { return (TfLiteDelegate){0}; }

TfLiteOpaqueDelegate *TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder *builder) {
  struct {
    TfLiteDelegate delegate;
    TfLiteOpaqueDelegateBuilder builder;
  } *both = builder ? calloc(1, sizeof *both) : NULL;
  if (!both) return NULL;
  both->builder = *builder;
  both->delegate.opaque_delegate_builder = &both->builder;
  return &both->delegate;
}

void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate *delegate) { free(delegate); }

void *TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate *delegate) {
  if (!delegate) return NULL;
  const TfLiteOpaqueDelegateBuilder *builder = delegate->opaque_delegate_builder;
  return builder ? builder->data : delegate->data_;
}

/* ---- Buffer handles and telemetry ---- */

TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter *interpreter, TfLiteTensor *tensor,
                                              TfLiteBufferHandle handle,
                                              TfLiteOpaqueDelegate *delegate) {
  if (!interpreter) return kTfLiteError;
  twite_error error;
  return lite_conclude(interpreter->reporter, lite_fail(&error, LITE_FOREIGN_DELEGATE), &error);
}

TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter *interpreter, int index,
                                              TfLiteBufferHandle *handle,
                                              TfLiteOpaqueDelegate **delegate) {
  if (!handle || !delegate) return kTfLiteError;
  *handle = kTfLiteNullBufferHandle;
  *delegate = NULL;
  return TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, index);
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter *interpreter,
                                                         int index) {
  return TfLiteInterpreterGetTensor(interpreter, index) ? kTfLiteOk : kTfLiteError;
}

void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter *interpreter, bool allow) {}

void TfLiteInterpreterOptionsSetTelemetryProfiler(TfLiteInterpreterOptions *options,
                                                  struct TfLiteTelemetryProfilerStruct *profiler) {}

/* ---- Resolvers ---- */

static void refuse_resolver(TfLiteInterpreterOptions *options) {
  if (!options) return;
  options->refusal = "twite takes no operator resolver; add each custom operator by name instead";
}

void TfLiteInterpreterOptionsSetOpResolver(
    TfLiteInterpreterOptions *options,
    const TfLiteRegistration *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const TfLiteRegistration *(*find_custom)(void *, const char *, int), void *user_data) {
  refuse_resolver(options);
}

void TfLiteInterpreterOptionsSetOpResolverV3(
    TfLiteInterpreterOptions *options,
    const struct TfLiteRegistration_V3 *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const struct TfLiteRegistration_V3 *(*find_custom)(void *, const char *, int),
    void *user_data) {
  refuse_resolver(options);
}

void TfLiteInterpreterOptionsSetOpResolverV2(
    TfLiteInterpreterOptions *options,
    const struct TfLiteRegistration_V2 *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const struct TfLiteRegistration_V2 *(*find_custom)(void *, const char *, int),
    void *user_data) {
  refuse_resolver(options);
}

void TfLiteInterpreterOptionsSetOpResolverV1(
    TfLiteInterpreterOptions *options,
    const struct TfLiteRegistration_V1 *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const struct TfLiteRegistration_V1 *(*find_custom)(void *, const char *, int),
    void *user_data) {
  refuse_resolver(options);
}

void TfLiteInterpreterOptionsSetOpResolverExternal(
    TfLiteInterpreterOptions *options, const TfLiteOperator *(*find_builtin)(void *, int, int),
    const TfLiteOperator *(*find_custom)(void *, const char *, int), void *user_data) {
  refuse_resolver(options);
}

void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    TfLiteInterpreterOptions *options,
    const TfLiteOperator *(*find_builtin_first)(void *, int, int),
    const TfLiteOperator *(*find_custom_first)(void *, const char *, int),
    const TfLiteRegistration *(*find_builtin)(void *, TfLiteBuiltinOperator, int),
    const TfLiteRegistration *(*find_custom)(void *, const char *, int), void *user_data) {
  refuse_resolver(options);
}

/* ---- The whole graph ---- */

static TfLiteStatus refuse(const TfLiteOpaqueContext *context, const char *function) {
  TfLiteOpaqueContextReportError((TfLiteOpaqueContext *)context,
                                 "twite does not offer %s to a custom operator", function);
  return kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext *context,
                                                 TfLiteIntArray **plan) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetExternalContext(TfLiteOpaqueContext *context, void **external,
                                                   TfLiteExternalContextType type) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext *context, int index,
                                                       TfLiteOpaqueNode **node,
                                                       TfLiteOperator **op) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(
    TfLiteOpaqueContext *context, TfLiteOperator *op, const TfLiteIntArray *nodes,
    TfLiteOpaqueDelegate *delegate) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetInputs(const TfLiteOpaqueContext *context, const int **inputs,
                                          int *count) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetOutputs(const TfLiteOpaqueContext *context, const int **outputs,
                                           int *count) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetVariables(const TfLiteOpaqueContext *context,
                                             const int **variables, int *count) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextAcquireSubgraphContext(TfLiteOpaqueContext *context, int subgraph,
                                                       TfLiteOpaqueContext **acquired) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextReleaseSubgraphContext(TfLiteOpaqueContext *context, int subgraph) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(TfLiteOpaqueContext *context,
                                                                  int subgraph) {
  return refuse(context, __func__);
}

TfLiteStatus TfLiteOpaqueContextGetNodeInitDataMmapInfo(const TfLiteOpaqueContext *context,
                                                        const TfLiteOpaqueNode *node, int *file,
                                                        int64_t *offset, int64_t *size) {
  return refuse(context, __func__);
}

size_t TfLiteOpaqueContextGetNumNodes(const TfLiteOpaqueContext *context) {
  (void)refuse(context, __func__);
  return 0;
}

const char *TfLiteOpaqueContextGetName(const TfLiteOpaqueContext *context) {
  (void)refuse(context, __func__);
  return "";
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */

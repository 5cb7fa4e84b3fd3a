/* The opaque handles are the plain structs under other names. */
#include "arrays.h"
#include "node.h"
#include "packed_strings.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "types.h"

#define TENSOR(opaque) ((TfLiteTensor *)(opaque))
#define NODE(opaque) ((TfLiteNode *)(opaque))
#define CONTEXT(opaque) ((TfLiteContext *)(opaque))

static TfLiteStatus status_of(bool succeeded) { return succeeded ? kTfLiteOk : kTfLiteError; }

/* ---- Tensors ---- */

TfLiteType TfLiteOpaqueTensorType(const TfLiteOpaqueTensor *tensor) {
  return TfLiteTensorType(TENSOR(tensor));
}

int32_t TfLiteOpaqueTensorNumDims(const TfLiteOpaqueTensor *tensor) {
  return TfLiteTensorNumDims(TENSOR(tensor));
}

int32_t TfLiteOpaqueTensorDim(const TfLiteOpaqueTensor *tensor, int32_t dimension) {
  return TfLiteTensorDim(TENSOR(tensor), dimension);
}

static const TfLiteIntArray *signature_of(const TfLiteTensor *tensor) {
  return !tensor ? NULL : tensor->dims_signature ? tensor->dims_signature : tensor->dims;
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor *tensor,
                                                   int32_t *rank) {
  const TfLiteIntArray *signature = signature_of(TENSOR(tensor));
  *rank = signature ? signature->size : -1;
  return status_of(tensor);
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor *tensor, int32_t dimension,
                                               int32_t *extent) {
  const TfLiteIntArray *signature = signature_of(TENSOR(tensor));
  if (!signature || dimension < 0 || dimension >= signature->size) return kTfLiteError;
  *extent = signature->data[dimension];
  return kTfLiteOk;
}

int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor *tensor) {
  return tensor && TENSOR(tensor)->is_variable;
}

size_t TfLiteOpaqueTensorByteSize(const TfLiteOpaqueTensor *tensor) {
  return TfLiteTensorByteSize(TENSOR(tensor));
}

void *TfLiteOpaqueTensorData(const TfLiteOpaqueTensor *tensor) {
  return TfLiteTensorData(TENSOR(tensor));
}

TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor *tensor) {
  return tensor ? TENSOR(tensor)->allocation_type : kTfLiteMemNone;
}

const char *TfLiteOpaqueTensorName(const TfLiteOpaqueTensor *tensor) {
  return TfLiteTensorName(TENSOR(tensor));
}

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor *tensor) {
  return tensor ? TENSOR(tensor)->quantization : (TfLiteQuantization){kTfLiteNoQuantization, NULL};
}

TfLiteQuantizationParams TfLiteOpaqueTensorGetQuantizationParams(const TfLiteOpaqueTensor *tensor) {
  return TfLiteTensorQuantizationParams(TENSOR(tensor));
}

TfLiteStatus TfLiteOpaqueTensorCopyFromBuffer(TfLiteOpaqueTensor *tensor, const void *buffer,
                                              size_t size) {
  return TfLiteTensorCopyFromBuffer(TENSOR(tensor), buffer, size);
}

TfLiteStatus TfLiteOpaqueTensorCopyToBuffer(const TfLiteOpaqueTensor *tensor, void *buffer,
                                            size_t size) {
  return TfLiteTensorCopyToBuffer(TENSOR(tensor), buffer, size);
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor *tensor) {
  if (!tensor || TENSOR(tensor)->allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(TENSOR(tensor));
  TENSOR(tensor)->allocation_type = kTfLiteDynamic;
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor *tensor) {
  if (TfLiteOpaqueTensorType(tensor) != kTfLiteString) return 0;
  return lite_string_count(TENSOR(tensor)->data.data, TENSOR(tensor)->bytes);
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor *tensor, int index,
                                         const char **bytes, int *size) {
  twite_string string;
  if (TfLiteOpaqueTensorType(tensor) != kTfLiteString ||
      !lite_string_at(TENSOR(tensor)->data.data, TENSOR(tensor)->bytes, index, &string)) {
    return kTfLiteError;
  }
  *bytes = string.bytes;
  *size = (int)string.size;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor *tensor, const char *const *strings,
                                            int count, const int *sizes) {
  if (TfLiteOpaqueTensorType(tensor) != kTfLiteString || count < 0) return kTfLiteError;
  twite_string *list = calloc((size_t)count + 1, sizeof *list);
  bool written = list != NULL;
  for (int i = 0; written && i < count; i++) {
    list[i] = (twite_string){strings[i], (size_t)sizes[i]};
    written = sizes[i] >= 0;
  }
  twite_error error;
  written = written && lite_strings_pack(TENSOR(tensor), list, (size_t)count, &error) &&
            lite_int_array_assign(&TENSOR(tensor)->dims, 1, &count);
  free(list);
  return status_of(written);
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor *tensor, const char *bytes,
                                           int size) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &bytes, 1, &size);
}

/* ---- Nodes ---- */

static TfLiteStatus lend(const TfLiteIntArray *list, const int **indices, int *count) {
  *indices = list->data;
  *count = list->size;
  return kTfLiteOk;
}

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode *node) {
  return NODE(node)->inputs->size;
}

int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode *node) {
  return NODE(node)->outputs->size;
}

int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode *node, int position) {
  return lite_int_array_at(NODE(node)->inputs, position);
}

int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode *node, int position) {
  return lite_int_array_at(NODE(node)->outputs, position);
}

const TfLiteOpaqueTensor *TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext *context,
                                                   const TfLiteOpaqueNode *node, int position) {
  return TfLiteOpaqueContextGetOpaqueTensor(context,
                                            lite_int_array_at(NODE(node)->inputs, position));
}

TfLiteOpaqueTensor *TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext *context,
                                              const TfLiteOpaqueNode *node, int position) {
  return TfLiteOpaqueContextGetOpaqueTensor(context,
                                            lite_int_array_at(NODE(node)->outputs, position));
}

TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode *node, const int **indices, int *count) {
  return lend(NODE(node)->inputs, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode *node, const int **indices,
                                     int *count) {
  return lend(NODE(node)->outputs, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode *node, const int **indices,
                                         int *count) {
  return lend(NODE(node)->temporaries, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode *node, const int *indices, int count) {
  return status_of(lite_int_array_assign(&NODE(node)->temporaries, count, indices));
}

void *TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode *node) { return NODE(node)->user_data; }

void *TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode *node) {
  return NODE(node)->builtin_data;
}

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode *node,
                                                  const void **options, int *size) {
  *options = NODE(node)->custom_initial_data;
  *size = NODE(node)->custom_initial_data_size;
  return kTfLiteOk;
}

/* ---- Contexts ---- */

size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext *context) {
  return CONTEXT(context)->tensors_size;
}

TfLiteOpaqueTensor *TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext *context,
                                                       int index) {
  if (index < 0 || (size_t)index >= CONTEXT(context)->tensors_size) return NULL;
  return (TfLiteOpaqueTensor *)&CONTEXT(context)->tensors[index];
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext *context,
                                             TfLiteOpaqueTensor *tensor, TfLiteIntArray *shape) {
  return CONTEXT(context)->ResizeTensor(CONTEXT(context), TENSOR(tensor), shape);
}

TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext *context, TfLiteType type,
                                              size_t *bytes) {
  *bytes = (lite_type_bits(type) + 7) / 8;
  TF_LITE_ENSURE_MSG(CONTEXT(context), *bytes > 0, "%s has no fixed size", TfLiteTypeGetName(type));
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextGetMetadata(TfLiteOpaqueContext *context, const char *name,
                                            const char **bytes, size_t *size) {
  return CONTEXT(context)->GetModelMetadata(CONTEXT(context), name, bytes, size);
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext *context, const char *format,
                                      va_list arguments) {
  lite_node_report(CONTEXT(context), format, arguments);
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  lite_node_report(CONTEXT(context), format, arguments);
  va_end(arguments);
}

/* ---- Temporary tensors ---- */

struct TfLiteOpaqueTensorBuilder {
  TfLiteTensor tensor;
};

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderCreate(void) {
  return calloc(1, sizeof(TfLiteOpaqueTensorBuilder));
}

void TfLiteOpaqueTensorBuilderDelete(TfLiteOpaqueTensorBuilder *builder) { free(builder); }

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetType(TfLiteOpaqueTensorBuilder *builder,
                                                            TfLiteType type) {
  if (builder) builder->tensor.type = type;
  return builder;
}

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetAllocationType(
    TfLiteOpaqueTensorBuilder *builder, TfLiteAllocationType type) {
  if (builder) builder->tensor.allocation_type = type;
  return builder;
}

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetData(TfLiteOpaqueTensorBuilder *builder,
                                                            void *data) {
  if (builder) builder->tensor.data.data = data;
  return builder;
}

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetQuantizationParams(
    TfLiteOpaqueTensorBuilder *builder, TfLiteQuantizationParams params) {
  if (builder) builder->tensor.params = params;
  return builder;
}

TfLiteOpaqueTensorBuilder *TfLiteOpaqueTensorBuilderSetQuantization(
    TfLiteOpaqueTensorBuilder *builder, TfLiteQuantization quantization) {
  if (builder) builder->tensor.quantization = quantization;
  return builder;
}

TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext *context,
                                          TfLiteOpaqueTensorBuilder *builder, int *index) {
  TfLiteContext *plain = CONTEXT(context);
  TF_LITE_ENSURE_MSG(plain, builder, "the tensor builder is NULL");
  const TfLiteTensor *wanted = &builder->tensor;
  TF_LITE_ENSURE_MSG(plain,
                     wanted->allocation_type == kTfLiteDynamic ||
                         (lite_tensor_is_in_arena(wanted) && !wanted->data.data),
                     "an added tensor must be dynamic, or else in the arena and without data");
  TF_LITE_ENSURE_STATUS(plain->AddTensors(plain, 1, index));
  TfLiteTensor *added = &plain->tensors[plain->tensors_size - 1];
  added->type = wanted->type;
  added->allocation_type = wanted->allocation_type;
  added->data = wanted->data;
  added->params = wanted->params;
  added->quantization = wanted->quantization;
  return kTfLiteOk;
}

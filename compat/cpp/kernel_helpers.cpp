// What custom operators call: operands, windows and strings.
#include <cstdlib>

#include "support.h"
#include "tensorflow/lite/kernels/kernel_util.h"
#include "tensorflow/lite/kernels/padding.h"
#include "tensorflow/lite/string_util.h"

namespace tflite {
namespace {

TfLiteTensor *Operand(const TfLiteContext *context, const TfLiteIntArray *list, int position) {
  int index = lite_int_array_at(list, position);
  return static_cast<size_t>(index) < context->tensors_size ? &context->tensors[index] : nullptr;
}

TfLiteStatus Require(const TfLiteContext *context, const TfLiteTensor *tensor, const char *role,
                     int position) {
  auto *reporting = const_cast<TfLiteContext *>(context);
  TF_LITE_ENSURE_MSG(reporting, tensor, "the node has no %s %d", role, position);
  return kTfLiteOk;
}

void MakeDynamic(TfLiteTensor *tensor, TfLiteAllocationType type) {
  if (tensor->allocation_type == type) return;
  TfLiteTensorDataFree(tensor);
  tensor->allocation_type = type;
}

int64_t Span(int filter, int dilation) { return (int64_t{filter} - 1) * dilation + 1; }

}  // namespace

// ---- Operands ----

const TfLiteTensor *GetInput(const TfLiteContext *context, const TfLiteNode *node, int position) {
  return Operand(context, node->inputs, position);
}

const TfLiteTensor *GetOptionalInputTensor(const TfLiteContext *context, const TfLiteNode *node,
                                           int position) {
  return GetInput(context, node, position);
}

TfLiteTensor *GetOutput(TfLiteContext *context, const TfLiteNode *node, int position) {
  return Operand(context, node->outputs, position);
}

TfLiteTensor *GetTemporary(TfLiteContext *context, const TfLiteNode *node, int position) {
  return Operand(context, node->temporaries, position);
}

TfLiteTensor *GetVariableInput(TfLiteContext *context, const TfLiteNode *node, int position) {
  TfLiteTensor *input = Operand(context, node->inputs, position);
  return input && input->is_variable ? input : nullptr;
}

TfLiteStatus GetInputSafe(const TfLiteContext *context, const TfLiteNode *node, int position,
                          const TfLiteTensor **tensor) {
  *tensor = Operand(context, node->inputs, position);
  return Require(context, *tensor, "input", position);
}

TfLiteStatus GetOutputSafe(const TfLiteContext *context, const TfLiteNode *node, int position,
                           TfLiteTensor **tensor) {
  *tensor = Operand(context, node->outputs, position);
  return Require(context, *tensor, "output", position);
}

TfLiteStatus GetTemporarySafe(const TfLiteContext *context, const TfLiteNode *node, int position,
                              TfLiteTensor **tensor) {
  *tensor = Operand(context, node->temporaries, position);
  return Require(context, *tensor, "temporary", position);
}

TfLiteStatus CalculateShapeForBroadcast(TfLiteContext *context, const TfLiteTensor *a,
                                        const TfLiteTensor *b, TfLiteIntArray **shape) {
  if (NumDimensions(a) < NumDimensions(b)) std::swap(a, b);
  OwnedArray result(TfLiteIntArrayCopy(a->dims));
  TF_LITE_ENSURE_MSG(context, result, "out of memory");
  int *aligned = result->data + NumDimensions(a) - NumDimensions(b);
  for (int i = 0; i < NumDimensions(b); i++) {
    int extent = SizeOfDimension(b, i);
    if (aligned[i] == 1) aligned[i] = extent;
    TF_LITE_ENSURE_MSG(context, extent == 1 || extent == aligned[i],
                       "dimensions of %d and %d do not broadcast", aligned[i], extent);
  }
  *shape = result.release();
  return kTfLiteOk;
}

int TfLiteTypeGetSize(TfLiteType type) { return static_cast<int>(lite_type_bits(type) / 8); }

void SetTensorToDynamic(TfLiteTensor *tensor) { MakeDynamic(tensor, kTfLiteDynamic); }

void SetTensorToPersistentRo(TfLiteTensor *tensor) { MakeDynamic(tensor, kTfLitePersistentRo); }

// ---- Windows ----

int ComputeOutSize(TfLitePadding padding, int input, int filter, int stride, int dilation) {
  if (stride < 1 || (padding != kTfLitePaddingSame && padding != kTfLitePaddingValid)) return 0;
  int64_t starts = padding == kTfLitePaddingSame ? input : input - Span(filter, dilation) + 1;
  return starts > 0 ? static_cast<int>((starts + stride - 1) / stride) : 0;
}

int ComputePaddingWithOffset(int stride, int dilation, int input, int filter, int output,
                             int *offset) {
  int64_t covered = (int64_t{output} - 1) * stride + Span(filter, dilation);
  int64_t total = std::max<int64_t>(covered - input, 0);
  *offset = static_cast<int>(total % 2);
  return static_cast<int>(total / 2);
}

int ComputePadding(int stride, int dilation, int input, int filter, int output) {
  int offset;
  return ComputePaddingWithOffset(stride, dilation, input, filter, output, &offset);
}

TfLitePaddingValues ComputePaddingHeightWidth(int stride_height, int stride_width,
                                              int dilation_height, int dilation_width,
                                              int input_height, int input_width, int filter_height,
                                              int filter_width, TfLitePadding padding,
                                              int *output_height, int *output_width) {
  *output_height =
      ComputeOutSize(padding, input_height, filter_height, stride_height, dilation_height);
  *output_width = ComputeOutSize(padding, input_width, filter_width, stride_width, dilation_width);
  TfLitePaddingValues values;
  values.height = ComputePaddingWithOffset(stride_height, dilation_height, input_height,
                                           filter_height, *output_height, &values.height_offset);
  values.width = ComputePaddingWithOffset(stride_width, dilation_width, input_width, filter_width,
                                          *output_width, &values.width_offset);
  return values;
}

// ---- Strings ----

TfLiteStatus DynamicBuffer::AddString(const char *bytes, size_t size) {
  if (size > max_length_ - bytes_.size()) return kTfLiteError;
  if (size) bytes_.append(bytes, size);
  ends_.push_back(bytes_.size());
  return kTfLiteOk;
}

TfLiteStatus DynamicBuffer::AddJoinedString(const std::vector<StringRef> &parts,
                                            StringRef separator) {
  std::string joined;
  for (const StringRef &part : parts) {
    if (&part != parts.data()) joined.append(separator.str, separator.len);
    joined.append(part.str, part.len);
  }
  return AddString(joined.data(), joined.size());
}

int DynamicBuffer::WriteToBuffer(char **block) const {
  std::vector<twite_string> strings;
  strings.reserve(ends_.size());
  size_t start = 0;
  for (size_t end : ends_) {
    strings.push_back({bytes_.data() + start, end - start});
    start = end;
  }
  TfLiteTensor packed{};
  twite_error error;
  bool has_block = lite_strings_pack(&packed, strings.data(), strings.size(), &error);
  *block = packed.data.raw;
  return has_block ? static_cast<int>(packed.bytes) : -1;
}

void DynamicBuffer::WriteToTensor(TfLiteTensor *tensor, TfLiteIntArray *shape) const {
  if (shape && shape != tensor->dims) TfLiteIntArrayFree(std::exchange(tensor->dims, shape));
  TfLiteTensorDataFree(tensor);
  tensor->allocation_type = kTfLiteDynamic;
  tensor->bytes = static_cast<size_t>(std::max(WriteToBuffer(&tensor->data.raw), 0));
}

void DynamicBuffer::WriteToTensorAsVector(TfLiteTensor *tensor) const {
  WriteToTensor(tensor, ArrayOf({static_cast<int>(ends_.size())}).release());
}

namespace {

StringRef StringAt(const void *block, size_t size, int index) {
  twite_string string{"", 0};
  lite_string_at(block, size, index, &string);
  return {string.bytes, string.size};
}

}  // namespace

int GetStringCount(const TfLiteTensor *tensor) {
  return lite_string_count(tensor->data.data, tensor->bytes);
}

StringRef GetString(const TfLiteTensor *tensor, int index) {
  return StringAt(tensor->data.data, tensor->bytes, index);
}

int GetStringCount(const void *block) { return lite_string_count(block, SIZE_MAX); }

StringRef GetString(const void *block, int index) { return StringAt(block, SIZE_MAX, index); }

}  // namespace tflite

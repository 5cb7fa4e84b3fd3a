// What custom operators use to reach and to describe their operands.
#ifndef TWITE_TFLITE_KERNELS_KERNEL_UTIL_H
#define TWITE_TFLITE_KERNELS_KERNEL_UTIL_H

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>

#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/core/c/common.h"
#include "tensorflow/lite/string_type.h"

namespace tflite {

// Null for a position out of range, and for an input that is absent.
const TfLiteTensor *GetInput(const TfLiteContext *context, const TfLiteNode *node, int position);
const TfLiteTensor *GetOptionalInputTensor(const TfLiteContext *context, const TfLiteNode *node,
                                           int position);
TfLiteTensor *GetOutput(TfLiteContext *context, const TfLiteNode *node, int position);
TfLiteTensor *GetTemporary(TfLiteContext *context, const TfLiteNode *node, int position);
// Null too for an input that is not a variable.
TfLiteTensor *GetVariableInput(TfLiteContext *context, const TfLiteNode *node, int position);

// These report what the others answer with null.
TfLiteStatus GetInputSafe(const TfLiteContext *context, const TfLiteNode *node, int position,
                          const TfLiteTensor **tensor);
TfLiteStatus GetOutputSafe(const TfLiteContext *context, const TfLiteNode *node, int position,
                           TfLiteTensor **tensor);
TfLiteStatus GetTemporarySafe(const TfLiteContext *context, const TfLiteNode *node, int position,
                              TfLiteTensor **tensor);

inline int NumInputs(const TfLiteNode *node) { return node->inputs ? node->inputs->size : 0; }
inline int NumOutputs(const TfLiteNode *node) { return node->outputs ? node->outputs->size : 0; }
inline int NumDimensions(const TfLiteTensor *tensor) { return tensor->dims->size; }
inline int SizeOfDimension(const TfLiteTensor *tensor, int axis) {
  return tensor->dims->data[axis];
}

inline int64_t NumElements(const int *shape, int rank) {
  int64_t count = 1;
  for (int i = 0; i < rank; i++) count *= shape[i];
  return count;
}
inline int64_t NumElements(const TfLiteIntArray *shape) {
  return NumElements(shape->data, shape->size);
}
inline int64_t NumElements(const TfLiteTensor *tensor) { return NumElements(tensor->dims); }

inline bool HaveSameShapes(const TfLiteTensor *a, const TfLiteTensor *b) {
  return TfLiteIntArrayEqual(a->dims, b->dims) != 0;
}
// Gives a new array, or reports shapes that do not broadcast.
TfLiteStatus CalculateShapeForBroadcast(TfLiteContext *context, const TfLiteTensor *a,
                                        const TfLiteTensor *b, TfLiteIntArray **shape);
// The bytes of an element, or 0 if that is not a fixed whole number.
int TfLiteTypeGetSize(TfLiteType type);

inline bool IsConstantTensor(const TfLiteTensor *tensor) {
  return tensor->allocation_type == kTfLiteMmapRo;
}
inline bool IsConstantOrPersistentTensor(const TfLiteTensor *tensor) {
  return IsConstantTensor(tensor) || tensor->allocation_type == kTfLitePersistentRo;
}
inline bool IsDynamicTensor(const TfLiteTensor *tensor) {
  return tensor->allocation_type == kTfLiteDynamic;
}
// Its shape is then set, by the context's ResizeTensor, while the operator runs.
void SetTensorToDynamic(TfLiteTensor *tensor);
void SetTensorToPersistentRo(TfLiteTensor *tensor);

template <class T>
void CalculateActivationRange(TfLiteFusedActivation activation, T *low, T *high) {
  *low = std::numeric_limits<T>::lowest();
  *high = std::numeric_limits<T>::max();
  if (activation == kTfLiteActRelu || activation == kTfLiteActRelu6) *low = 0;
  if (activation == kTfLiteActRelu6) *high = 6;
  if (activation == kTfLiteActReluN1To1) {
    *low = -1;
    *high = 1;
  }
}

}  // namespace tflite

#endif

// The geometry of a sliding window.
#ifndef TWITE_TFLITE_KERNELS_PADDING_H
#define TWITE_TFLITE_KERNELS_PADDING_H

#include "tensorflow/lite/core/c/builtin_op_data.h"
#include "tensorflow/lite/kernels/internal/types.h"

namespace tflite {

// 0 for an unknown padding, and for a stride below 1.
int ComputeOutSize(TfLitePadding padding, int input, int filter, int stride, int dilation = 1);
// The padding before the input. That after it is greater by `offset`, which is 0 or 1.
int ComputePaddingWithOffset(int stride, int dilation, int input, int filter, int output,
                             int *offset);
int ComputePadding(int stride, int dilation, int input, int filter, int output);
TfLitePaddingValues ComputePaddingHeightWidth(int stride_height, int stride_width,
                                              int dilation_height, int dilation_width,
                                              int input_height, int input_width, int filter_height,
                                              int filter_width, TfLitePadding padding,
                                              int *output_height, int *output_width);

}  // namespace tflite

#endif

/* The options of builtin operators, as a node's `builtin_data` holds them. */
#ifndef TWITE_TFLITE_BUILTIN_OP_DATA_H
#define TWITE_TFLITE_BUILTIN_OP_DATA_H

#include "tensorflow/lite/core/c/common.h"

typedef enum TfLitePadding {
  kTfLitePaddingUnknown,
  kTfLitePaddingSame,
  kTfLitePaddingValid,
} TfLitePadding;

typedef enum TfLiteMirrorPaddingMode {
  kTfLiteMirrorPaddingUnknown,
  kTfLiteMirrorPaddingReflect,
  kTfLiteMirrorPaddingSymmetric,
} TfLiteMirrorPaddingMode;

typedef enum TfLiteFusedActivation {
  kTfLiteActNone,
  kTfLiteActRelu,
  kTfLiteActReluN1To1,
  kTfLiteActRelu6,
  kTfLiteActTanh,
  kTfLiteActSignBit,
  kTfLiteActSigmoid,
} TfLiteFusedActivation;

typedef enum TfLiteFullyConnectedWeightsFormat {
  kTfLiteFullyConnectedWeightsFormatDefault,
  kTfLiteFullyConnectedWeightsFormatShuffled4x16Int8,
} TfLiteFullyConnectedWeightsFormat;

typedef enum TfLiteLSTMKernelType {
  kTfLiteLSTMFullKernel,
  kTfLiteLSTMBasicKernel,
} TfLiteLSTMKernelType;

typedef struct TfLitePaddingValues {
  int width, height, width_offset, height_offset;
} TfLitePaddingValues;

/* ---- Layers ---- */

typedef struct TfLiteConvParams {
  TfLitePadding padding;
  int stride_width, stride_height;
  TfLiteFusedActivation activation;
  int dilation_width_factor, dilation_height_factor;
  TfLiteType quantized_bias_type;
} TfLiteConvParams;

typedef struct TfLiteDepthwiseConvParams {
  TfLitePadding padding;
  int stride_width, stride_height;
  int depth_multiplier;
  TfLiteFusedActivation activation;
  int dilation_width_factor, dilation_height_factor;
} TfLiteDepthwiseConvParams;

typedef struct TfLiteTransposeConvParams {
  TfLitePadding padding;
  int stride_width, stride_height;
  TfLiteFusedActivation activation;
  TfLiteType quantized_bias_type;
} TfLiteTransposeConvParams;

typedef struct TfLiteConv3DParams {
  TfLitePadding padding;
  int stride_width, stride_height, stride_depth;
  int dilation_width_factor, dilation_height_factor, dilation_depth_factor;
  TfLiteFusedActivation activation;
} TfLiteConv3DParams, TfLiteConv3DTransposeParams;

typedef struct TfLitePoolParams {
  TfLitePadding padding;
  int stride_width, stride_height, filter_width, filter_height;
  TfLiteFusedActivation activation;
  struct {
    TfLitePaddingValues padding;
  } computed;
} TfLitePoolParams;

typedef struct TfLiteFullyConnectedParams {
  TfLiteFusedActivation activation;
  TfLiteFullyConnectedWeightsFormat weights_format;
  bool keep_num_dims, asymmetric_quantize_inputs;
  TfLiteType quantized_bias_type;
} TfLiteFullyConnectedParams;

typedef struct TfLiteBatchMatMulParams {
  bool adj_x, adj_y, asymmetric_quantize_inputs;
} TfLiteBatchMatMulParams;

typedef struct TfLiteSVDFParams {
  int rank;
  TfLiteFusedActivation activation;
  bool asymmetric_quantize_inputs;
} TfLiteSVDFParams;

typedef struct TfLiteRNNParams {
  TfLiteFusedActivation activation;
  bool asymmetric_quantize_inputs;
} TfLiteRNNParams;

typedef struct TfLiteSequenceRNNParams {
  bool time_major;
  TfLiteFusedActivation activation;
  bool asymmetric_quantize_inputs;
} TfLiteSequenceRNNParams;

typedef struct TfLiteLSTMParams {
  TfLiteFusedActivation activation;
  float cell_clip, proj_clip;
  TfLiteLSTMKernelType kernel_type;
  bool asymmetric_quantize_inputs;
} TfLiteLSTMParams;

typedef struct TfLiteUnidirectionalSequenceLSTMParams {
  TfLiteFusedActivation activation;
  float cell_clip, proj_clip;
  bool time_major, asymmetric_quantize_inputs, diagonal_recurrent_tensors;
} TfLiteUnidirectionalSequenceLSTMParams;

/* ---- Arithmetic ---- */

typedef struct TfLiteAddParams {
  TfLiteFusedActivation activation;
  bool pot_scale_int16;
} TfLiteAddParams, TfLiteSubParams;

typedef struct TfLiteMulParams {
  TfLiteFusedActivation activation;
} TfLiteMulParams, TfLiteDivParams, TfLiteL2NormParams;

typedef struct TfLiteSoftmaxParams {
  float beta;
} TfLiteSoftmaxParams;

typedef struct TfLiteLeakyReluParams {
  float alpha;
} TfLiteLeakyReluParams;

typedef struct TfLiteGeluParams {
  bool approximate;
} TfLiteGeluParams;

typedef struct TfLiteLocalResponseNormParams {
  int radius;
  float bias, alpha, beta;
} TfLiteLocalResponseNormParams;

typedef struct TfLiteFakeQuantParams {
  float min, max;
  int num_bits;
  bool narrow_range;
} TfLiteFakeQuantParams;

typedef struct TfLiteReducerParams {
  bool keep_dims;
} TfLiteReducerParams;

typedef struct TfLiteCumsumParams {
  bool exclusive, reverse;
} TfLiteCumsumParams;

typedef struct TfLiteArgMaxParams {
  TfLiteType output_type;
} TfLiteArgMaxParams, TfLiteArgMinParams;

typedef struct TfLiteUniqueParams {
  TfLiteType index_out_type;
} TfLiteUniqueParams;

typedef struct TfLiteResizeBilinearParams {
  bool align_corners, half_pixel_centers;
} TfLiteResizeBilinearParams, TfLiteResizeNearestNeighborParams;

/* ---- Shapes and movement ---- */

typedef struct TfLiteShapeParams {
  TfLiteType out_type;
} TfLiteShapeParams;

typedef struct TfLiteReshapeParams {
  int32_t shape[8];
  int num_dimensions;
} TfLiteReshapeParams;

typedef struct TfLiteSqueezeParams {
  int32_t squeeze_dims[8];
  int num_squeeze_dims;
} TfLiteSqueezeParams;

typedef struct TfLiteConcatenationParams {
  int axis;
  TfLiteFusedActivation activation;
} TfLiteConcatenationParams;

typedef struct TfLitePackParams {
  int values_count, axis;
} TfLitePackParams;

typedef struct TfLiteUnpackParams {
  int num, axis;
} TfLiteUnpackParams;

typedef struct TfLiteSplitParams {
  int num_splits;
} TfLiteSplitParams, TfLiteSplitVParams;

typedef struct TfLiteStridedSliceParams {
  int begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
  bool offset;
} TfLiteStridedSliceParams;

typedef struct TfLiteSpaceToDepthParams {
  int block_size;
} TfLiteSpaceToDepthParams, TfLiteDepthToSpaceParams;

typedef struct TfLiteMirrorPaddingParams {
  TfLiteMirrorPaddingMode mode;
} TfLiteMirrorPaddingParams;

typedef struct TfLiteReverseSequenceParams {
  int seq_dim, batch_dim;
} TfLiteReverseSequenceParams;

typedef struct TfLiteGatherParams {
  int axis, batch_dims;
} TfLiteGatherParams;

typedef struct TfLiteOneHotParams {
  int axis;
} TfLiteOneHotParams;

#endif

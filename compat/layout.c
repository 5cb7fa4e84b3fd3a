/* Pins the structs that cross into code built against TensorFlow Lite's own headers. Each line
 * gives the bytes with 64-bit pointers, then with 32-bit ones. */
#include "tensorflow/lite/c/common.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#if UINTPTR_MAX > UINT32_MAX
#define BY_POINTER_SIZE(wide, narrow) (wide)
#else
#define BY_POINTER_SIZE(wide, narrow) (narrow)
#endif

#define PIN_SIZE(type, wide, narrow) \
  _Static_assert(sizeof(type) == BY_POINTER_SIZE(wide, narrow), "the size of " #type)
#define PIN(type, field, wide, narrow) \
  _Static_assert(offsetof(type, field) == BY_POINTER_SIZE(wide, narrow), #type "." #field)

/* What follows an odd number of 32-bit words before an int64_t: 4 bytes on Arm, none on x86. */
enum { INT64_PADDING = _Alignof(int64_t) - 4 };

PIN_SIZE(TfLiteIntArray, 4, 4);
PIN(TfLiteIntArray, size, 0, 0);
PIN(TfLiteIntArray, data, 4, 4);

PIN_SIZE(TfLiteFloatArray, 4, 4);
PIN(TfLiteFloatArray, size, 0, 0);
PIN(TfLiteFloatArray, data, 4, 4);

PIN_SIZE(TfLiteQuantizationParams, 8, 8);
PIN(TfLiteQuantizationParams, scale, 0, 0);
PIN(TfLiteQuantizationParams, zero_point, 4, 4);

PIN_SIZE(TfLiteQuantization, 16, 8);
PIN(TfLiteQuantization, type, 0, 0);
PIN(TfLiteQuantization, params, 8, 4);

PIN_SIZE(TfLiteAffineQuantization, 24, 12);
PIN(TfLiteAffineQuantization, scale, 0, 0);
PIN(TfLiteAffineQuantization, zero_point, 8, 4);
PIN(TfLiteAffineQuantization, quantized_dimension, 16, 8);

PIN_SIZE(TfLiteBlockwiseQuantization, 16, 16);
PIN(TfLiteBlockwiseQuantization, scale, 0, 0);
PIN(TfLiteBlockwiseQuantization, zero_point, 4, 4);
PIN(TfLiteBlockwiseQuantization, blocksize, 8, 8);
PIN(TfLiteBlockwiseQuantization, quantized_dimension, 12, 12);

PIN_SIZE(TfLiteDimensionMetadata, 24, 16);
PIN(TfLiteDimensionMetadata, format, 0, 0);
PIN(TfLiteDimensionMetadata, dense_size, 4, 4);
PIN(TfLiteDimensionMetadata, array_segments, 8, 8);
PIN(TfLiteDimensionMetadata, array_indices, 16, 12);

PIN_SIZE(TfLiteSparsity, 32, 16);
PIN(TfLiteSparsity, traversal_order, 0, 0);
PIN(TfLiteSparsity, block_map, 8, 4);
PIN(TfLiteSparsity, dim_metadata, 16, 8);
PIN(TfLiteSparsity, dim_metadata_size, 24, 12);

PIN_SIZE(TfLiteTensor, 112, 64);
PIN(TfLiteTensor, type, 0, 0);
PIN(TfLiteTensor, data, 8, 4);
PIN(TfLiteTensor, dims, 16, 8);
PIN(TfLiteTensor, params, 24, 12);
PIN(TfLiteTensor, allocation_type, 32, 20);
PIN(TfLiteTensor, bytes, 40, 24);
PIN(TfLiteTensor, allocation, 48, 28);
PIN(TfLiteTensor, name, 56, 32);
PIN(TfLiteTensor, delegate, 64, 36);
PIN(TfLiteTensor, buffer_handle, 72, 40);
PIN(TfLiteTensor, data_is_stale, 76, 44);
PIN(TfLiteTensor, is_variable, 77, 45);
PIN(TfLiteTensor, quantization, 80, 48);
PIN(TfLiteTensor, sparsity, 96, 56);
PIN(TfLiteTensor, dims_signature, 104, 60);

PIN_SIZE(TfLiteNode, 80, 40);
PIN(TfLiteNode, inputs, 0, 0);
PIN(TfLiteNode, outputs, 8, 4);
PIN(TfLiteNode, intermediates, 16, 8);
PIN(TfLiteNode, temporaries, 24, 12);
PIN(TfLiteNode, user_data, 32, 16);
PIN(TfLiteNode, builtin_data, 40, 20);
PIN(TfLiteNode, custom_initial_data, 48, 24);
PIN(TfLiteNode, custom_initial_data_size, 56, 28);
PIN(TfLiteNode, delegate, 64, 32);
PIN(TfLiteNode, might_have_side_effect, 72, 36);

PIN_SIZE(TfLiteRegistration, 88, 48);
PIN(TfLiteRegistration, init, 0, 0);
PIN(TfLiteRegistration, free, 8, 4);
PIN(TfLiteRegistration, prepare, 16, 8);
PIN(TfLiteRegistration, invoke, 24, 12);
PIN(TfLiteRegistration, profiling_string, 32, 16);
PIN(TfLiteRegistration, builtin_code, 40, 20);
PIN(TfLiteRegistration, custom_name, 48, 24);
PIN(TfLiteRegistration, version, 56, 28);
PIN(TfLiteRegistration, registration_external, 64, 32);
PIN(TfLiteRegistration, async_kernel, 72, 36);
PIN(TfLiteRegistration, inplace_operator, 80, 40);

PIN_SIZE(TfLiteDelegate, 56, 32 + INT64_PADDING * 2);
PIN(TfLiteDelegate, data_, 0, 0);
PIN(TfLiteDelegate, Prepare, 8, 4);
PIN(TfLiteDelegate, CopyFromBufferHandle, 16, 8);
PIN(TfLiteDelegate, CopyToBufferHandle, 24, 12);
PIN(TfLiteDelegate, FreeBufferHandle, 32, 16);
PIN(TfLiteDelegate, flags, 40, 20 + INT64_PADDING);
PIN(TfLiteDelegate, opaque_delegate_builder, 48, 28 + INT64_PADDING);

PIN_SIZE(TfLiteDelegateParams, 32, 16);
PIN(TfLiteDelegateParams, delegate, 0, 0);
PIN(TfLiteDelegateParams, nodes_to_replace, 8, 4);
PIN(TfLiteDelegateParams, input_tensors, 16, 8);
PIN(TfLiteDelegateParams, output_tensors, 24, 12);

PIN_SIZE(TfLiteContext, 200, 100);
PIN(TfLiteContext, tensors_size, 0, 0);
PIN(TfLiteContext, GetExecutionPlan, 8, 4);
PIN(TfLiteContext, tensors, 16, 8);
PIN(TfLiteContext, impl_, 24, 12);
PIN(TfLiteContext, ResizeTensor, 32, 16);
PIN(TfLiteContext, ReportError, 40, 20);
PIN(TfLiteContext, AddTensors, 48, 24);
PIN(TfLiteContext, GetNodeAndRegistration, 56, 28);
PIN(TfLiteContext, ReplaceNodeSubsetsWithDelegateKernels, 64, 32);
PIN(TfLiteContext, recommended_num_threads, 72, 36);
PIN(TfLiteContext, GetExternalContext, 80, 40);
PIN(TfLiteContext, SetExternalContext, 88, 44);
PIN(TfLiteContext, allow_fp32_relax_to_fp16, 96, 48);
PIN(TfLiteContext, profiler, 104, 52);
PIN(TfLiteContext, AllocatePersistentBuffer, 112, 56);
PIN(TfLiteContext, AllocateBufferForEval, 120, 60);
PIN(TfLiteContext, RequestScratchBufferInArena, 128, 64);
PIN(TfLiteContext, GetScratchBuffer, 136, 68);
PIN(TfLiteContext, ResizeTensorExplicit, 144, 72);
PIN(TfLiteContext, PreviewDelegatePartitioning, 152, 76);
PIN(TfLiteContext, GetTensor, 160, 80);
PIN(TfLiteContext, GetEvalTensor, 168, 84);
PIN(TfLiteContext, GetModelMetadata, 176, 88);
PIN(TfLiteContext, AcquireSubgraphContext, 184, 92);
PIN(TfLiteContext, ReleaseSubgraphContext, 192, 96);

PIN_SIZE(TfLiteXNNPackDelegateOptions, 32, 20);
PIN(TfLiteXNNPackDelegateOptions, num_threads, 0, 0);
PIN(TfLiteXNNPackDelegateOptions, flags, 4, 4);
PIN(TfLiteXNNPackDelegateOptions, weights_cache, 8, 8);
PIN(TfLiteXNNPackDelegateOptions, handle_variable_ops, 16, 12);
PIN(TfLiteXNNPackDelegateOptions, experimental_adaptive_avx_optimization, 17, 13);
PIN(TfLiteXNNPackDelegateOptions, experimental_weight_cache_file_path, 24, 16);

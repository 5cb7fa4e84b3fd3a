/* The structs that TensorFlow Lite shares with operators and delegates, as twite declares them.
 * Programs built against other declarations read them, so their layouts are fixed. */
#ifndef TWITE_TFLITE_COMMON_H
#define TWITE_TFLITE_COMMON_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/lite/core/c/c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TfLiteContext TfLiteContext;
typedef struct TfLiteRegistration TfLiteRegistration;

/* ---- Arrays: each is one block from malloc ---- */

typedef struct TfLiteIntArray {
  int size;
  int data[];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  float data[];
} TfLiteFloatArray;

TFL_CAPI_EXPORT size_t TfLiteIntArrayGetSizeInBytes(int size);
TFL_CAPI_EXPORT TfLiteIntArray *TfLiteIntArrayCreate(int size);
TFL_CAPI_EXPORT TfLiteIntArray *TfLiteIntArrayCopy(const TfLiteIntArray *array);
TFL_CAPI_EXPORT int TfLiteIntArrayEqual(const TfLiteIntArray *a, const TfLiteIntArray *b);
TFL_CAPI_EXPORT int TfLiteIntArrayEqualsArray(const TfLiteIntArray *array, int size,
                                              const int *values);
TFL_CAPI_EXPORT void TfLiteIntArrayFree(TfLiteIntArray *array);

TFL_CAPI_EXPORT int TfLiteFloatArrayGetSizeInBytes(int size);
TFL_CAPI_EXPORT TfLiteFloatArray *TfLiteFloatArrayCreate(int size);
TFL_CAPI_EXPORT TfLiteFloatArray *TfLiteFloatArrayCopy(const TfLiteFloatArray *array);
TFL_CAPI_EXPORT void TfLiteFloatArrayFree(TfLiteFloatArray *array);

/* ---- Tensors ---- */

typedef struct TfLiteComplex64 {
  float re, im;
} TfLiteComplex64;

typedef struct TfLiteComplex128 {
  double re, im;
} TfLiteComplex128;

typedef struct TfLiteFloat16 {
  uint16_t data;
} TfLiteFloat16;

typedef struct TfLiteBFloat16 {
  uint16_t data;
} TfLiteBFloat16;

typedef union TfLitePtrUnion {
  void *data;
  char *raw;
  const char *raw_const;
  bool *b;
  int8_t *int8;
  uint8_t *uint8;
  int16_t *i16;
  uint16_t *ui16;
  int32_t *i32;
  uint32_t *u32;
  int64_t *i64;
  uint64_t *u64;
  TfLiteFloat16 *f16;
  TfLiteBFloat16 *bf16;
  float *f;
  double *f64;
  TfLiteComplex64 *c64;
  TfLiteComplex128 *c128;
} TfLitePtrUnion;

typedef enum TfLiteAllocationType {
  kTfLiteMemNone = 0,
  kTfLiteMmapRo = 1, /* a constant */
  kTfLiteArenaRw = 2,
  kTfLiteArenaRwPersistent = 3, /* a variable */
  kTfLiteDynamic = 4,           /* sized while running */
  kTfLitePersistentRo = 5,      /* computed while preparing */
  kTfLiteCustom = 6,            /* the caller's buffer */
  kTfLiteVariantObject = 7,
  kTfLiteNonCpu = 8,
} TfLiteAllocationType;

typedef enum TfLiteQuantizationType {
  kTfLiteNoQuantization = 0,
  kTfLiteAffineQuantization = 1,
  kTfLiteBlockwiseQuantization = 2,
  kTfLiteMultiAxisQuantization = 3,
} TfLiteQuantizationType;

/* `params` points to the struct that `type` names. */
typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void *params;
} TfLiteQuantization;

typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray *scale;
  TfLiteIntArray *zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

/* `scale` and `zero_point` are the indices of tensors. */
typedef struct TfLiteBlockwiseQuantization {
  int32_t scale;
  int32_t zero_point;
  int32_t blocksize;
  int32_t quantized_dimension;
} TfLiteBlockwiseQuantization;

typedef struct TfLiteDimensionMetadata {
  TfLiteDimensionType format;
  int dense_size;
  TfLiteIntArray *array_segments;
  TfLiteIntArray *array_indices;
} TfLiteDimensionMetadata;

typedef struct TfLiteSparsity {
  TfLiteIntArray *traversal_order;
  TfLiteIntArray *block_map;
  TfLiteDimensionMetadata *dim_metadata;
  int dim_metadata_size;
} TfLiteSparsity;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1 };

/* The data of a string tensor is an int32 count, then count + 1 int32 offsets from the start of the
 * data, then the strings' bytes. */
struct TfLiteTensor {
  TfLiteType type;
  TfLitePtrUnion data;
  TfLiteIntArray *dims;
  TfLiteQuantizationParams params;
  TfLiteAllocationType allocation_type;
  size_t bytes;
  const void *allocation;
  const char *name;
  TfLiteDelegate *delegate;
  TfLiteBufferHandle buffer_handle;
  bool data_is_stale;
  bool is_variable;
  TfLiteQuantization quantization;
  TfLiteSparsity *sparsity;
  const TfLiteIntArray *dims_signature; /* -1 for an open dimension; may be NULL or empty */
};

/* "FLOAT32", "INT8" and so on. */
TFL_CAPI_EXPORT const char *TfLiteTypeGetName(TfLiteType type);

/* The data of a kTfLiteDynamic tensor is a block from malloc. This resizes it, keeps its contents
 * and sets `bytes`. It leaves other tensors alone. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteTensorRealloc(size_t bytes, TfLiteTensor *tensor);
/* Leaves any tensor without data, and frees that of a dynamic one. */
TFL_CAPI_EXPORT void TfLiteTensorDataFree(TfLiteTensor *tensor);
/* This is TfLiteTensorRealloc, which keeps the contents in either case. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor *tensor,
                                                         bool preserve_data);
/* Copies the type, the shape and the data to a tensor that has as many bytes. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteTensorCopy(const TfLiteTensor *from, TfLiteTensor *to);
/* Returns the shape signature, or the shape if there is none. */
TFL_CAPI_EXPORT const TfLiteIntArray *TfLiteTensorGetDimsSignature(const TfLiteTensor *tensor);

/* These are for records that the caller has made, and not for those of an interpreter. */
TFL_CAPI_EXPORT void TfLiteQuantizationFree(TfLiteQuantization *quantization);
TFL_CAPI_EXPORT void TfLiteSparsityFree(TfLiteSparsity *sparsity);
TFL_CAPI_EXPORT void TfLiteTensorFree(TfLiteTensor *tensor);
TFL_CAPI_EXPORT void TfLiteTensorReset(TfLiteType type, const char *name, TfLiteIntArray *dims,
                                       TfLiteQuantizationParams quantization, char *buffer,
                                       size_t size, TfLiteAllocationType allocation_type,
                                       const void *allocation, bool is_variable,
                                       TfLiteTensor *tensor);

typedef struct TfLiteCustomAllocation {
  void *data;
  size_t bytes;
} TfLiteCustomAllocation;

typedef enum TfLiteCustomAllocationFlags {
  kTfLiteCustomAllocationFlagsNone = 0,
  kTfLiteCustomAllocationFlagsSkipAlignCheck = 1,
} TfLiteCustomAllocationFlags;

typedef enum TfLiteAllocationStrategy {
  kTfLiteAllocationStrategyUnknown = 0,
  kTfLiteAllocationStrategyNone = 1,
  kTfLiteAllocationStrategyMMap = 2,
  kTfLiteAllocationStrategyArena = 3,
  kTfLiteAllocationStrategyMalloc = 4,
  kTfLiteAllocationStrategyNew = 5,
} TfLiteAllocationStrategy;

typedef enum TfLiteRunStability {
  kTfLiteRunStabilityUnknown = 0,
  kTfLiteRunStabilityUnstable = 1,
  kTfLiteRunStabilitySingleRun = 2,
  kTfLiteRunStabilityAcrossRuns = 3,
} TfLiteRunStability;

typedef enum TfLiteRunStep {
  kTfLiteRunStepUnknown = 0,
  kTfLiteRunStepInit = 1,
  kTfLiteRunStepPrepare = 2,
  kTfLiteRunStepEval = 3,
} TfLiteRunStep;

/* These follow from the tensor's allocation type. */
TFL_CAPI_EXPORT TfLiteAllocationStrategy TfLiteTensorGetAllocationStrategy(const TfLiteTensor *t);
TFL_CAPI_EXPORT TfLiteRunStability TfLiteTensorGetBufferAddressStability(const TfLiteTensor *t);
TFL_CAPI_EXPORT TfLiteRunStability TfLiteTensorGetDataStability(const TfLiteTensor *t);
TFL_CAPI_EXPORT TfLiteRunStep TfLiteTensorGetDataKnownStep(const TfLiteTensor *t);
TFL_CAPI_EXPORT TfLiteRunStep TfLiteTensorGetShapeKnownStep(const TfLiteTensor *t);

/* ---- Operators ---- */

/* The index that stands for an absent input. */
#define kTfLiteOptionalTensor (-1)

typedef struct TfLiteNode {
  TfLiteIntArray *inputs; /* these four hold indices into the context's tensors */
  TfLiteIntArray *outputs;
  TfLiteIntArray *intermediates;
  TfLiteIntArray *temporaries;
  void *user_data; /* what `init` returned */
  void *builtin_data;
  const void *custom_initial_data;
  int custom_initial_data_size;
  TfLiteDelegate *delegate;
  bool might_have_side_effect;
} TfLiteNode;

struct TfLiteRegistration { /* NOLINT(clang-analyzer-optin.performance.Padding): a fixed layout */
  void *(*init)(TfLiteContext *context, const char *buffer, size_t length);
  void (*free)(TfLiteContext *context, void *user_data);
  TfLiteStatus (*prepare)(TfLiteContext *context, TfLiteNode *node);
  TfLiteStatus (*invoke)(TfLiteContext *context, TfLiteNode *node);
  const char *(*profiling_string)(const TfLiteContext *context, const TfLiteNode *node);
  int32_t builtin_code;
  const char *custom_name;
  int version;
  TfLiteOperator *registration_external;
  struct TfLiteAsyncKernel *(*async_kernel)(TfLiteContext *context, TfLiteNode *node);
  uint64_t inplace_operator;
};

/* ---- Delegates ---- */

typedef enum TfLiteDelegateFlags {
  kTfLiteDelegateFlagsNone = 0,
  kTfLiteDelegateFlagsAllowDynamicTensors = 1,
  kTfLiteDelegateFlagsRequirePropagatedShapes = 2,
  kTfLiteDelegateFlagsPerOperatorProfiling = 4,
  kTfLiteDelegateFlagsHintFullyDelegatedToSingleDelegate = 8,
} TfLiteDelegateFlags;

struct TfLiteDelegate {
  void *data_;
  TfLiteStatus (*Prepare)(TfLiteContext *context, TfLiteDelegate *delegate);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext *context, TfLiteDelegate *delegate,
                                       TfLiteBufferHandle handle, TfLiteTensor *tensor);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteContext *context, TfLiteDelegate *delegate,
                                     TfLiteBufferHandle handle, TfLiteTensor *tensor);
  void (*FreeBufferHandle)(TfLiteContext *context, TfLiteDelegate *delegate,
                           TfLiteBufferHandle *handle);
  int64_t flags;
  struct TfLiteOpaqueDelegateBuilder *opaque_delegate_builder;
};

typedef struct TfLiteOpaqueDelegateBuilder {
  void *data;
  TfLiteStatus (*Prepare)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate, void *data);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate,
                                       void *data, TfLiteBufferHandle handle,
                                       TfLiteOpaqueTensor *tensor);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate,
                                     void *data, TfLiteBufferHandle handle,
                                     TfLiteOpaqueTensor *tensor);
  void (*FreeBufferHandle)(TfLiteOpaqueContext *context, TfLiteOpaqueDelegate *delegate, void *data,
                           TfLiteBufferHandle *handle);
  int64_t flags;
} TfLiteOpaqueDelegateBuilder;

/* A program can make a delegate, but an interpreter reports that it cannot host it. */
TFL_CAPI_EXPORT TfLiteDelegate TfLiteDelegateCreate(void);
TFL_CAPI_EXPORT TfLiteOpaqueDelegate *TfLiteOpaqueDelegateCreate(
    const TfLiteOpaqueDelegateBuilder *builder);
TFL_CAPI_EXPORT void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate *delegate);
TFL_CAPI_EXPORT void *TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate *delegate);

/* One partition: the buffer that the `init` of a delegate's kernel gets. */
typedef struct TfLiteDelegateParams {
  TfLiteDelegate *delegate;
  TfLiteIntArray *nodes_to_replace;
  TfLiteIntArray *input_tensors;
  TfLiteIntArray *output_tensors;
} TfLiteDelegateParams;

/* ---- What the host offers to operators and delegates ---- */

typedef enum TfLiteExternalContextType {
  kTfLiteEigenContext = 0,
  kTfLiteGemmLowpContext = 1,
  kTfLiteEdgeTpuContext = 2,
  kTfLiteCpuBackendContext = 3,
} TfLiteExternalContextType;

typedef struct TfLiteExternalContext TfLiteExternalContext;
typedef struct TfLiteEvalTensor TfLiteEvalTensor;

struct TfLiteContext {
  size_t tensors_size;
  TfLiteStatus (*GetExecutionPlan)(TfLiteContext *context, TfLiteIntArray **plan);
  TfLiteTensor *tensors;
  void *impl_;
  /* Takes over `shape`, even when it fails. */
  TfLiteStatus (*ResizeTensor)(TfLiteContext *context, TfLiteTensor *tensor, TfLiteIntArray *shape);
  void (*ReportError)(TfLiteContext *context, const char *format, ...);
  /* Moves `tensors`. */
  TfLiteStatus (*AddTensors)(TfLiteContext *context, int count, int *first_index);
  TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext *context, int index, TfLiteNode **node,
                                         TfLiteRegistration **registration);
  TfLiteStatus (*ReplaceNodeSubsetsWithDelegateKernels)(TfLiteContext *context,
                                                        TfLiteRegistration registration,
                                                        const TfLiteIntArray *nodes,
                                                        TfLiteDelegate *delegate);
  int recommended_num_threads;
  TfLiteExternalContext *(*GetExternalContext)(TfLiteContext *context,
                                               TfLiteExternalContextType type);
  void (*SetExternalContext)(TfLiteContext *context, TfLiteExternalContextType type,
                             TfLiteExternalContext *external);
  bool allow_fp32_relax_to_fp16;
  void *profiler;
  void *(*AllocatePersistentBuffer)(TfLiteContext *context, size_t bytes);
  TfLiteStatus (*AllocateBufferForEval)(TfLiteContext *context, size_t bytes, void **buffer);
  TfLiteStatus (*RequestScratchBufferInArena)(TfLiteContext *context, size_t bytes, int *index);
  void *(*GetScratchBuffer)(TfLiteContext *context, int index);
  TfLiteStatus (*ResizeTensorExplicit)(TfLiteContext *context, TfLiteTensor *tensor, int rank,
                                       const int *shape);
  TfLiteStatus (*PreviewDelegatePartitioning)(TfLiteContext *context, const TfLiteIntArray *nodes,
                                              TfLiteDelegateParams **partitions, int *count);
  TfLiteTensor *(*GetTensor)(const TfLiteContext *context, int index);
  TfLiteEvalTensor *(*GetEvalTensor)(const TfLiteContext *context, int index);
  TfLiteStatus (*GetModelMetadata)(const TfLiteContext *context, const char *name,
                                   const char **bytes, size_t *size);
  TfLiteStatus (*AcquireSubgraphContext)(TfLiteContext *context, int subgraph,
                                         TfLiteContext **acquired);
  TfLiteStatus (*ReleaseSubgraphContext)(TfLiteContext *context, int subgraph);
};

/* ---- Checks for an operator's functions: each returns from the caller if it fails ---- */

#define TF_LITE_KERNEL_LOG(context, ...) (context)->ReportError(context, __VA_ARGS__)

#define TF_LITE_ENSURE_STATUS(call) \
  do { \
    const TfLiteStatus ensured_status = (call); \
    if (ensured_status != kTfLiteOk) return ensured_status; \
  } while (0)
#define TF_LITE_ENSURE_OK(context, call) TF_LITE_ENSURE_STATUS(call)

#define TF_LITE_ENSURE_MSG(context, condition, ...) \
  do { \
    if (condition) break; \
    TF_LITE_KERNEL_LOG(context, __VA_ARGS__); \
    return kTfLiteError; \
  } while (0)
#define TF_LITE_ENSURE(context, condition) \
  TF_LITE_ENSURE_MSG(context, condition, "%s:%d: expected %s", __FILE__, __LINE__, #condition)
#define TF_LITE_ENSURE_EQ(context, a, b) \
  TF_LITE_ENSURE_MSG(context, (a) == (b), "%s:%d: %s is %lld, but %s is %lld", __FILE__, __LINE__, \
                     #a, (long long)(a), #b, (long long)(b))
#define TF_LITE_ENSURE_TYPES_EQ(context, a, b) \
  TF_LITE_ENSURE_MSG(context, (a) == (b), "%s:%d: %s is %s, but %s is %s", __FILE__, __LINE__, #a, \
                     TfLiteTypeGetName(a), #b, TfLiteTypeGetName(b))

#ifdef __cplusplus
}
#endif

#endif

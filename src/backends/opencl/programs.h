/* Kernels are compiled when a plan first needs them, once for each network. */
#ifndef TW_BACKENDS_OPENCL_PROGRAMS_H
#define TW_BACKENDS_OPENCL_PROGRAMS_H

#include "backends/opencl/device.h"

/* Each is a file in kernels/. */
typedef enum tw_cl_kernel {
  TW_CL_MAP,
  TW_CL_COPY,
  TW_CL_GEMM,
  TW_CL_THIN_GEMM,
  TW_CL_DEPTHWISE,
  TW_CL_POOL,
  TW_CL_REDUCE,
  TW_CL_SOFTMAX,
  TW_CL_RESIZE,
} tw_cl_kernel;

/* How elements are stored on the device. The last two are weights less their zero point. */
typedef enum tw_cl_format {
  TW_CL_FLOAT,
  TW_CL_HALF,
  TW_CL_BYTE,
  TW_CL_CHAR,
  TW_CL_SHORT,
} tw_cl_format;

static inline size_t tw_cl_format_size(tw_cl_format format) {
  return format == TW_CL_FLOAT ? 4 : format == TW_CL_HALF || format == TW_CL_SHORT ? 2 : 1;
}

/* All that is fixed when a program is compiled. No shape is, so a model needs few. */
typedef struct tw_cl_variant {
  uint8_t kernel;
  uint8_t input, output, weights; /* formats */
  bool is_aligned, has_aligned_weights, is_windowed, has_rare_functions;
} tw_cl_variant;

/* As the profile shows it. */
const char *tw_cl_kernel_name(tw_cl_kernel kernel);

/* The work-group that it wants, if the device allows. */
size_t tw_cl_group_size(tw_cl_kernel kernel);

/* NULL, with the error set, on failure. */
tw_cl_handle tw_cl_program(tw_cl_device *device, tw_cl_variant variant, twite_error *error);

#endif

/* Packing copies the input that a block of windows covers into scratch memory, with its padding and
 * in the GEMM's number format. Every tap of every window is then a fixed offset away. */
#ifndef TW_BACKENDS_CPU_INPUT_H
#define TW_BACKENDS_CPU_INPUT_H

#include "backends/cpu/conv/layer.h"

/* How activations become a GEMM's operands. */
typedef struct tw_conversion {
  tw_map_kernel *kernel;
  tw_map_constants constants;
  size_t units_per_element; /* of the kernel's count */
  uint8_t padding;          /* the byte that zeros are made of */
} tw_conversion;

/* This takes any input but floats that are to be quantized. */
tw_conversion tw_conversion_of(const tw_kernels *kernels, const tw_tensor *input, tw_operands kind);

/* The 8-bit quantization that covers some floats, and the conversion to it. */
tw_row_quantization tw_fit_quantization(const tw_kernels *kernels, const float *values,
                                        size_t count);
tw_conversion tw_conversion_to(const tw_kernels *kernels, tw_row_quantization quantization,
                               tw_operands kind);

/* The windows along one axis. A transposed convolution has one for each `stride` outputs. */
typedef struct tw_sweep {
  size_t windows, block;
  size_t reach, advance; /* packed elements in a window, and from one window to the next */
  size_t skip;           /* input elements from one packed element to the next */
  int64_t origin;        /* the input position of the first packed element */
  size_t input;
  size_t stride; /* bytes between packed elements */
  /* Under a wide dilation, most of what a block spans lies between its taps. Each tap along this
   * axis then gets a copy of its own, of only the elements that it meets. */
  size_t taps, dilation;
  size_t copy_stride; /* bytes between those copies, or 0 if the taps share one */
} tw_sweep;

tw_sweep tw_sweep_of(const tw_axis *axis, bool transposed);

static inline size_t tw_sweep_extent(const tw_sweep *sweep, size_t windows) {
  return tw_size_add(tw_size_multiply(windows - 1, sweep->advance),
                     sweep->copy_stride ? 1 : sweep->reach);
}

/* Sets the strides for the current blocks and packed pixels of `pixel_bytes`, and returns the size
 * of a block. */
size_t tw_lay_out_sweeps(tw_sweep sweeps[TW_WINDOW_AXES], size_t pixel_bytes);

/* The bytes from a window's start to its element `distance` along one axis. */
static inline size_t tw_sweep_offset(const tw_sweep *sweep, size_t distance) {
  return sweep->copy_stride ? distance / sweep->dilation * sweep->copy_stride
                            : distance * sweep->stride;
}

/* Whether any window reaches outside the input. */
bool tw_sweep_is_padded(const tw_sweep *sweep);

/* Some consecutive windows along each axis. */
typedef struct tw_windows {
  size_t first[TW_WINDOW_AXES], count[TW_WINDOW_AXES];
} tw_windows;

/* `pixel_bytes` is the size of a pixel of `image`. */
void tw_pack_input(const tw_sweep sweeps[TW_WINDOW_AXES], const tw_windows *windows,
                   const tw_conversion *conversion, const char *image, size_t channels,
                   size_t pixel_bytes, char *packed);

#endif

#include "backends/cpu/pack/input.h"

tw_conversion tw_conversion_of(const tw_kernels *kernels, const tw_tensor *input,
                               tw_operands kind) {
  tw_conversion conversion = {kernels->maps[TW_MAP_FLIP], .units_per_element = 1};
  if (kind == TW_F16X2) {
    conversion.kernel = kernels->maps[TW_MAP_TO_FLOAT16];
  } else if (!tw_is_byte(input)) {
    conversion.units_per_element = tw_type_size(input->type);
  } else if (kind == TW_I8X4) {
    conversion.constants.range.flip = (input->type == TWITE_INT8 ? 0x80 : 0) ^ TW_I8X4_OFFSET;
    conversion.padding = (uint8_t)input->zero_point ^ conversion.constants.range.flip;
  } else {
    conversion.kernel = kernels->maps[TW_MAP_WIDEN];
    conversion.constants.is_unsigned = input->type == TWITE_UINT8;
    conversion.constants.a_zero_point = input->zero_point;
  }
  return conversion;
}

tw_row_quantization tw_fit_quantization(const tw_kernels *kernels, const float *values,
                                        size_t count) {
  float low = 0, high = 0;
  kernels->range(values, count, &low, &high);
  return tw_quantization_covering(low, high);
}

tw_conversion tw_conversion_to(const tw_kernels *kernels, tw_row_quantization quantization,
                               tw_operands kind) {
  return (tw_conversion){
      .kernel = kernels->maps[kind == TW_I8X4 ? TW_MAP_QUANTIZE : TW_MAP_QUANTIZE_I16],
      .constants = tw_quantizing_constants(quantization),
      .units_per_element = 1,
      .padding = kind == TW_I8X4 ? (uint8_t)quantization.zero_point ^ TW_I8X4_OFFSET : 0,
  };
}

static int64_t divide_down(int64_t n, int64_t step) { return n / step - (n % step < 0); }

tw_sweep tw_sweep_of(const tw_axis *axis, bool transposed) {
  int64_t span = (int64_t)(axis->filter - 1) * axis->dilation + 1, stride = axis->stride;
  tw_sweep sweep = {(size_t)axis->output, 1,        (size_t)span, 1, 1, -axis->padding,
                    (size_t)axis->input,  .taps = 1};
  if (transposed) {
    sweep.windows = tw_divide_up(sweep.windows, (size_t)stride);
    sweep.origin = -divide_down(span - 1 - axis->padding, stride);
    sweep.reach = (size_t)(divide_down(stride - 1 + axis->padding, stride) - sweep.origin + 1);
  } else if (axis->filter == 1) {
    sweep.skip = (size_t)stride;
  } else {
    sweep.advance = (size_t)stride;
    sweep.taps = (size_t)axis->filter, sweep.dilation = (size_t)axis->dilation;
  }
  return sweep;
}

size_t tw_lay_out_sweeps(tw_sweep sweeps[TW_WINDOW_AXES], size_t pixel_bytes) {
  size_t bytes = pixel_bytes;
  for (int a = TW_WIDTH; a >= 0; a--) {
    tw_sweep *sweep = &sweeps[a];
    size_t copy = tw_size_add(tw_size_multiply(sweep->block - 1, sweep->advance), 1);
    sweep->copy_stride = sweep->taps > 1 && copy < sweep->dilation;
    sweep->stride = bytes;
    bytes = tw_size_multiply(bytes, tw_sweep_extent(sweep, sweep->block));
  }
  for (int a = TW_WIDTH; a >= 0; a--) {
    if (!sweeps[a].copy_stride) continue;
    sweeps[a].copy_stride = bytes;
    bytes = tw_size_multiply(bytes, sweeps[a].taps);
  }
  return bytes;
}

bool tw_sweep_is_padded(const tw_sweep *sweep) {
  uint64_t last = (uint64_t)(tw_sweep_extent(sweep, sweep->windows) - 1) * sweep->skip;
  return sweep->origin != 0 || last >= sweep->input;
}

/* Of `extent` packed elements, [from, to) come from the input, starting at position `source`. */
typedef struct overlap {
  size_t extent, from, to, source;
} overlap;

static overlap overlap_of(const tw_sweep *sweep, size_t first, size_t count, size_t tap) {
  int64_t skip = (int64_t)sweep->skip, extent = (int64_t)tw_sweep_extent(sweep, count);
  int64_t start = sweep->origin + (int64_t)(first * sweep->advance + tap * sweep->dilation) * skip;
  int64_t from = -start, to = (int64_t)sweep->input - start;
  if (skip > 1) from = -divide_down(start, skip), to = -divide_down(-to, skip);
  from = TW_CLAMP(from, 0, extent);
  to = TW_CLAMP(to, from, extent);
  return (overlap){(size_t)extent, (size_t)from, (size_t)to, (size_t)(start + from * skip)};
}

/* Pads all of a plane but the lines `y` and the pixels `x`. The end of one line and the start of
 * the next are one stretch. */
static void pad_plane(char *plane, overlap y, overlap x, size_t line_bytes, size_t pixel_bytes,
                      uint8_t padding) {
  size_t done = 0, end = (y.extent - 1) * line_bytes + x.extent * pixel_bytes;
  for (size_t line = y.from; line < y.to; line++) {
    size_t start = line * line_bytes + x.from * pixel_bytes;
    if (start > done) memset(plane + done, padding, start - done);
    done = line * line_bytes + x.to * pixel_bytes;
  }
  if (end > done) memset(plane + done, padding, end - done);
}

static void pack_copy(const tw_sweep sweeps[TW_WINDOW_AXES], const overlap overlaps[TW_WINDOW_AXES],
                      const tw_conversion *conversion, const char *image, size_t channels,
                      size_t pixel_bytes, char *packed) {
  const tw_sweep *depth = &sweeps[TW_DEPTH], *height = &sweeps[TW_HEIGHT],
                 *width = &sweeps[TW_WIDTH];
  overlap z = overlaps[TW_DEPTH], y = overlaps[TW_HEIGHT], x = overlaps[TW_WIDTH];
  size_t line_bytes = width->input * pixel_bytes, units = channels * conversion->units_per_element;
  for (size_t plane = 0; plane < z.extent; plane++, packed += depth->stride) {
    bool exists = plane >= z.from && plane < z.to && x.from < x.to && y.from < y.to;
    pad_plane(packed, exists ? y : (overlap){.extent = y.extent}, x, height->stride, width->stride,
              conversion->padding);
    if (!exists) continue;
    size_t line = (z.source + (plane - z.from) * depth->skip) * height->input + y.source;
    const char *from = image + line * line_bytes + x.source * pixel_bytes;
    char *to = packed + y.from * height->stride + x.from * width->stride;
    size_t lines = y.to - y.from, pixels = x.to - x.from, from_stride = height->skip * line_bytes;
    if (width->skip == 1) {
      tw_map map = {lines, pixels * units, to, height->stride, from, from_stride, .b = NULL};
      conversion->kernel(&map, &conversion->constants);
      continue;
    }
    for (size_t i = 0; i < lines; i++, to += height->stride, from += from_stride) {
      tw_map map = {pixels, units, to, width->stride, from, width->skip * pixel_bytes, .b = NULL};
      conversion->kernel(&map, &conversion->constants);
    }
  }
}

void tw_pack_input(const tw_sweep sweeps[TW_WINDOW_AXES], const tw_windows *windows,
                   const tw_conversion *conversion, const char *image, size_t channels,
                   size_t pixel_bytes, char *packed) {
  size_t taps[TW_WINDOW_AXES] = {0};
  for (int a = 0; a >= 0;) {
    overlap overlaps[TW_WINDOW_AXES];
    char *to = packed;
    for (a = 0; a < TW_WINDOW_AXES; a++) {
      overlaps[a] = overlap_of(&sweeps[a], windows->first[a], windows->count[a], taps[a]);
      to += taps[a] * sweeps[a].copy_stride;
    }
    pack_copy(sweeps, overlaps, conversion, image, channels, pixel_bytes, to);
    for (a = TW_WIDTH; a >= 0 && (!sweeps[a].copy_stride || ++taps[a] == sweeps[a].taps); a--)
      taps[a] = 0;
  }
}

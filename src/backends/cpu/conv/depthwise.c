#include "backends/cpu/conv/depthwise.h"

#include "backends/cpu/pack/columns.h"
#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"
#include "base/selection.h"

/* The rounding errors of a sum in half precision grow with its length. */
#define MOST_FLOAT16_TAPS 128
/* The kernels compute this many outputs together. */
#define SPAN 8

bool tw_depthwise_suits(const tw_partition *partition, const tw_convolution *shape) {
  const tw_axis *depth = &shape->axes[TW_DEPTH];
  bool is_flat = depth->input == 1 && depth->output == 1 && depth->filter == 1;
  /* A line cannot be interrupted. */
  double line_work = (double)shape->axes[TW_WIDTH].output * (double)tw_tensor_count(shape->filter);
  return line_work <= 0x1p32 && shape->groups == shape->input_channels && shape->groups > 1 &&
         !shape->transposed && is_flat && shape->output_channels >= partition->isas->lanes;
}

/* Scratch holds two lists of lines. For half precision, as many converted lines follow, after the
 * number of the input line that each holds, so that consecutive outputs convert no line twice. */
static size_t list_bytes(const tw_depthwise_layer *depthwise) {
  return tw_round_up(2 * depthwise->line_count * sizeof(void *), TW_ALIGNMENT);
}

static int64_t *converted_numbers(const tw_depthwise_layer *depthwise, void *scratch) {
  return (void *)((char *)scratch + list_bytes(depthwise));
}

size_t tw_depthwise_scratch_bytes(const tw_depthwise_layer *depthwise) {
  size_t converted = sizeof(int64_t) + depthwise->input_line_bytes / 2;
  size_t rest = depthwise->to_float16 ? tw_size_multiply(depthwise->line_count, converted) : 0;
  return tw_size_add(list_bytes(depthwise), tw_aligned_size(rest));
}

void tw_depthwise_start(const tw_depthwise_layer *depthwise, void *scratch) {
  for (size_t i = 0; depthwise->to_float16 && i < depthwise->line_count; i++) {
    converted_numbers(depthwise, scratch)[i] = -1;
  }
}

static const void *converted_line(const tw_depthwise_layer *depthwise, const void *line, int64_t y,
                                  void *scratch) {
  size_t slot =
      (size_t)(y / depthwise->layer.shape.axes[TW_HEIGHT].dilation) % depthwise->line_count;
  int64_t *numbers = converted_numbers(depthwise, scratch);
  char *to = (char *)(numbers + depthwise->line_count) + slot * (depthwise->input_line_bytes / 2);
  if (numbers[slot] == y) return to;
  numbers[slot] = y;
  depthwise->to_float16(&(tw_map){1, depthwise->input_line_bytes / 4, to, .a = line}, NULL);
  return to;
}

static void find_lines(const tw_depthwise_layer *depthwise, const char *ring, size_t ring_size,
                       size_t number, size_t count, const void **lines) {
  const tw_axis *height = &depthwise->layer.shape.axes[TW_HEIGHT];
  int64_t y = tw_axis_position(height, (int64_t)number, 0);
  for (size_t i = 0; i < depthwise->line_count + count - 1; i++, y += height->dilation) {
    bool exists = i < (size_t)height->filter + count - 1 && y >= 0 && y < height->input;
    uint32_t slot = (uint32_t)y;
    if (exists && slot >= ring_size) slot %= (uint32_t)ring_size;
    lines[i] = exists ? ring + slot * depthwise->input_line_bytes : depthwise->line.padding_line;
    if (exists && depthwise->to_float16) lines[i] = converted_line(depthwise, lines[i], y, lines);
  }
}

/* Outputs that are a dilation apart are an undilated convolution of every such input. */
static void compute_phases(const tw_depthwise_layer *depthwise, const tw_depthwise *whole,
                           const void **shifted) {
  tw_depthwise line = *whole;
  size_t width = whole->output_width, phases = whole->dilation, inputs = whole->input_width;
  line.lines = shifted;
  line.dilation = 1, line.input_pixel_stride *= phases, line.output_pixel_stride *= phases;
  for (size_t phase = 0; phase < TW_MIN(phases, width); phase++) {
    ptrdiff_t first = whole->first_pixel + (ptrdiff_t)phase, period = (ptrdiff_t)phases;
    size_t pixel = (size_t)((first % period + period) % period);
    for (size_t i = 0; i < depthwise->line_count; i++)
      shifted[i] =
          (const char *)whole->lines[i] + TW_MIN(pixel, inputs) * whole->input_pixel_stride;
    line.first_pixel = (first - (ptrdiff_t)pixel) / period;
    line.input_width = pixel < inputs ? tw_divide_up(inputs - pixel, phases) : 0;
    line.output = (char *)whole->output + phase * whole->output_pixel_stride;
    line.output_width = tw_divide_up(width - phase, phases);
    depthwise->kernel(&line);
  }
}

/* `slice` is the layer's `line`, or part of its channels. Its `lines` are the first list in
 * scratch. It is passed by address, since a copy would wait for the stores that have just changed
 * it. */
static void compute_line(const tw_depthwise_layer *depthwise, const tw_depthwise *slice,
                         const void **lines) {
  if (TW_KEEPS(SPECIAL_KERNELS) && depthwise->wide_kernel) {
    tw_depthwise wide = depthwise->wide_line;
    wide.lines = lines, wide.output = slice->output;
    if (slice->channels) depthwise->kernel(slice);
    depthwise->wide_kernel(&wide, depthwise->first_wide_channel);
  } else if (slice->stride > 1 || slice->dilation == 1 ||
             slice->output_width < slice->dilation * SPAN / 2) {
    depthwise->kernel(slice);
  } else { /* Each phase fills half a span. */
    compute_phases(depthwise, slice, lines + depthwise->line_count);
  }
}

void tw_depthwise_lines(const tw_depthwise_layer *depthwise, const char *ring, size_t ring_size,
                        size_t first, size_t count, char *output, void *scratch) {
  const tw_epilogue *epilogue = &depthwise->layer.epilogue;
  size_t channels = depthwise->layer.shape.output_channels, width = depthwise->line.output_width;
  size_t most = TW_KEEPS(FLOATS) && count > 1 ? depthwise->slice_channels : channels;
  size_t first_in_image = first % (size_t)depthwise->layer.shape.axes[TW_HEIGHT].output;
  tw_depthwise slice = depthwise->line;
  slice.lines = scratch;
  for (size_t channel = 0, some; channel < channels; channel += some) {
    some = channels - channel < most + depthwise->lanes ? channels - channel : most;
    if (some < channels) slice.channels = some;
    for (size_t i = 0, lines; i < count; i += lines) {
      lines = TW_KEEPS(SPECIAL_KERNELS) && depthwise->pair_kernel && count - i > 1 ? 2 : 1;
      char *to = output + i * depthwise->output_line_bytes;
      find_lines(depthwise, ring + sizeof(float) * channel, ring_size, first_in_image + i, lines,
                 scratch);
      slice.output = to + sizeof(float) * channel;
      if (lines == 2) {
        depthwise->pair_kernel(&slice);
      } else {
        compute_line(depthwise, &slice, scratch);
      }
      tw_epilogue_apply(epilogue, to, (first + i) * width, lines * width, channel, some);
    }
    if (some == channels) return;
    slice.weights = (const float *)slice.weights + some * slice.units * slice.filter_width;
    slice.bias = (const float *)slice.bias + some;
  }
}

static size_t multiplier_of(const tw_convolution *shape) {
  return shape->output_channels / shape->input_channels;
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_depthwise_layer *depthwise = job->state;
  const tw_convolution *shape = &depthwise->layer.shape;
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  const char *input =
      multiplier_of(shape) > 1 ? job->workspace->shared_scratch : shape->input->data;
  size_t total = shape->batches * (size_t)height->output,
         end = tw_share_start(total, depthwise->tasks, task + 1);
  size_t first = tw_share_start(total, depthwise->tasks, task);
  void *scratch = tw_thread_scratch(job->workspace, thread);
  for (size_t number = first, count; number < end; number += count) {
    count = TW_MIN(end - number, (size_t)height->output - number % (size_t)height->output);
    tw_depthwise_start(depthwise, scratch);
    const char *image = input + number / (size_t)height->output * (size_t)height->input *
                                    depthwise->input_line_bytes;
    char *output =
        (char *)depthwise->layer.epilogue.output->data + number * depthwise->output_line_bytes;
    tw_depthwise_lines(depthwise, image, (size_t)height->input, number, count, output, scratch);
  }
}

/* With a multiplier, each input channel is first repeated, once for each of its outputs. */
static inline void repeat_elements(const tw_tensor *input, size_t size, size_t multiplier,
                                   char *to) {
  for (const char *from = input->data, *end = from + input->bytes; from < end; from += size) {
    for (size_t m = 0; m < multiplier; m++, to += size) memcpy(to, from, size);
  }
}

static void repeat_channels(const tw_tensor *input, size_t multiplier, char *repeated) {
  switch (tw_type_size(input->type)) {
    case 1: repeat_elements(input, 1, multiplier, repeated); break;
    case 2: repeat_elements(input, 2, multiplier, repeated); break;
    default: repeat_elements(input, 4, multiplier, repeated);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const tw_depthwise_layer *depthwise = state;
  const tw_convolution *shape = &depthwise->layer.shape;
  if (multiplier_of(shape) > 1)
    repeat_channels(shape->input, multiplier_of(shape), workspace->shared_scratch);
  return tw_run_tasks(depthwise, workspace, true, depthwise->tasks, run_task);
}

typedef struct packing {
  const tw_convolution *shape;
  tw_operands kind;
  size_t lanes, unit_count;  /* of one channel */
  size_t first_wide_channel; /* This is the number of channels, if none is wide. */
} packing;

/* The general kernel takes at least one whole vector, or nothing. */
static size_t general_channels(const packing *p) {
  return p->first_wide_channel ? TW_MAX(p->first_wide_channel, p->lanes) : 0;
}

static size_t general_positions(const packing *p) {
  return tw_round_up(general_channels(p), p->lanes);
}

static size_t wide_positions(const packing *p) {
  if (!TW_KEEPS(SPECIAL_KERNELS)) return 0;
  return tw_round_up(p->shape->output_channels - p->first_wide_channel, 4 * p->lanes);
}

static size_t wide_channel(const packing *p, size_t position) {
  return tw_wide_depthwise_channel(p->lanes, p->first_wide_channel, p->shape->output_channels,
                                   position);
}

static size_t packed_units(const packing *p) {
  return (general_positions(p) + wide_positions(p)) * p->unit_count;
}

static void pack_channel(const packing *p, size_t channel, char *to, int32_t *sum) {
  const tw_convolution *shape = p->shape;
  size_t width = (size_t)shape->axes[TW_WIDTH].filter, unit_rows = tw_depthwise_unit_rows(p->kind);
  ptrdiff_t at = (ptrdiff_t)(channel * shape->output_stride);
  *sum = 0;
  for (size_t y = 0; y < (size_t)shape->axes[TW_HEIGHT].filter; y++) {
    for (size_t x = 0; x < width; x++, at += (ptrdiff_t)shape->tap_stride) {
      void *unit = to + (y / unit_rows * width + x) * 4 * p->lanes;
      if (p->kind == TW_F32) {
        tw_weights_real(shape->filter, channel, at, 0, 1, unit);
        continue;
      }
      if (p->kind == TW_F16X2) {
        float real;
        tw_weights_real(shape->filter, channel, at, 0, 1, &real);
        *(uint16_t *)unit = tw_half_from_float(real);
        continue;
      }
      int16_t weight;
      tw_weights_centred(shape->filter, channel, at, 0, 1, &weight);
      if (p->kind == TW_I8X4) ((int8_t *)unit)[y % unit_rows] = (int8_t)weight;
      if (p->kind != TW_I8X4) ((int16_t *)unit)[y % unit_rows] = weight;
      *sum = (int32_t)((uint32_t)*sum + (uint32_t)weight);
    }
  }
}

/* The weights are followed by the sum of each channel's. */
static void pack(const void *context, void *packed) {
  const packing *p = context;
  size_t general = general_positions(p);
  int32_t *sums = (int32_t *)packed + packed_units(p);
  for (size_t first = 0; first < general + wide_positions(p); first += p->lanes) {
    for (size_t lane = 0; lane < p->lanes; lane++) {
      size_t channel = first < general ? TW_MIN(first, general_channels(p) - p->lanes) + lane
                                       : wide_channel(p, first - general + lane);
      pack_channel(p, channel, (char *)packed + 4 * (first * p->unit_count + lane), &sums[channel]);
    }
  }
}

static tw_operands operands_of(const tw_partition *partition, const tw_kernels *kernels,
                               const tw_layer *layer) {
  if (layer->arithmetic == TW_IN_F32) {
    bool may_round = partition->lowering->allow_fp16 && tw_layer_taps(layer) <= MOST_FLOAT16_TAPS;
    return may_round && kernels->depthwise[TW_F16X2] ? TW_F16X2 : TW_F32;
  }
  if (layer->arithmetic == TW_IN_I16) return TW_I16;
  bool suits_i8x4 = tw_weights_are_symmetric(layer->shape.filter) &&
                    (TW_I8X4_OFFSET == 0 || layer->shape.input->type == TWITE_INT8);
  if (suits_i8x4 && kernels->depthwise[TW_I8X4]) return TW_I8X4;
  return kernels->depthwise[TW_I8_WIDENED] ? TW_I8_WIDENED : TW_I16X2;
}

static const tw_kernels *choose_kernel(const tw_partition *partition,
                                       tw_depthwise_layer *depthwise) {
  const tw_kernels *kernels = partition->kernels;
  while (kernels->lanes > depthwise->layer.shape.output_channels) kernels--;
  depthwise->kind = operands_of(partition, kernels, &depthwise->layer);
  depthwise->kernel = kernels->depthwise[depthwise->kind];
  if (depthwise->kind == TW_F16X2) depthwise->to_float16 = kernels->maps[TW_MAP_TO_FLOAT16];
  return kernels;
}

static const int32_t *packed_weights(tw_partition *partition, const tw_kernels *kernels,
                                     const packing *p) {
  const tw_convolution *shape = p->shape;
  size_t size = 4 * (packed_units(p) + shape->output_channels);
  if (shape->filter->origin != TW_CONSTANT) {
    packing *lasting = TW_PLAN_NEW(partition, packing, 1);
    if (!lasting) return NULL;
    *lasting = *p;
    return tw_packed_on_every_run(partition, size, pack, lasting);
  }
  tw_weight_matrix key = {
      .columns = shape->output_channels,
      .column_stride = (ptrdiff_t)shape->output_stride,
      .taps = {1, (size_t)shape->axes[TW_HEIGHT].filter, (size_t)shape->axes[TW_WIDTH].filter}};
  tw_layout layout = {TW_LAYOUT_DEPTHWISE, p->kind, kernels->lanes,
                      .variant = p->first_wide_channel};
  return tw_cached(partition, shape->filter, &key, layout, size, pack, p);
}

/* The wide kernel leaves up to half a vector of bytes to the general one, and else overlaps. */
static size_t first_wide_channel(const tw_kernels *kernels, const tw_convolution *shape,
                                 tw_operands kind) {
  const tw_axis *width = &shape->axes[TW_WIDTH];
  size_t channels = shape->output_channels, rest = channels % (4 * kernels->lanes);
  bool suits = TW_KEEPS(SPECIAL_KERNELS) && kernels->depthwise_wide && kind == TW_I8X4 &&
               channels > rest && (width->filter == 3 || width->filter == 5) &&
               width->stride <= 2 && width->dilation == 1 &&
               shape->axes[TW_HEIGHT].filter == width->filter;
  /* Its sums start four pixels before the line, which a short one does not repay. */
  suits &= width->filter == 3 || width->stride == 2 || width->output >= 20;
  return !suits ? channels : rest > 2 * kernels->lanes ? 0 : rest;
}

/* Copies an array by channel, if there is one, into the wide kernel's order. That keeps every four
 * channels together. */
static const void *in_wide_order(const packing *p, const void *by_channel, uint32_t **room) {
  if (!by_channel) return NULL;
  uint32_t *to = *room;
  size_t count = wide_positions(p), lanes = p->lanes;
  for (size_t first = 0; first < count; first += 4 * lanes) {
    const uint32_t *from = (const uint32_t *)by_channel + wide_channel(p, first);
    for (size_t v = 0; v < 4; v++) {
      for (size_t lane = 0; lane < lanes; lane += 4)
        memcpy(to + first + v * lanes + lane, from + 4 * (lane + v), 4 * sizeof *to);
    }
  }
  *room += count;
  return to;
}

static bool plan_wide(tw_partition *partition, const packing *p, tw_depthwise_layer *depthwise) {
  tw_depthwise *wide = &depthwise->wide_line;
  *wide = depthwise->line;
  depthwise->line.channels = general_channels(p);
  depthwise->first_wide_channel = p->first_wide_channel;
  depthwise->wide_kernel = partition->kernels->depthwise_wide;
  const tw_column_multipliers *all = wide->multipliers;
  uint32_t *room = TW_PLAN_NEW(partition, uint32_t, (all ? 7 : 2) * wide_positions(p));
  if (!room) return false;
  wide->weights = (const int32_t *)wide->weights + general_positions(p) * p->unit_count;
  wide->bias = in_wide_order(p, wide->bias, &room);
  wide->scales = in_wide_order(p, wide->scales, &room);
  if (!all) return true;
  tw_column_multipliers *own = TW_PLAN_NEW(partition, tw_column_multipliers, 1);
  if (!own) return false;
  own->mantissas = in_wide_order(p, all->mantissas, &room);
  own->shifts = in_wide_order(p, all->shifts, &room);
  own->away = in_wide_order(p, all->away, &room);
  own->is_ordinary = all->is_ordinary;
  own->upper = in_wide_order(p, all->upper, &room);
  own->lower = in_wide_order(p, all->lower, &room);
  own->nudges = in_wide_order(p, all->nudges, &room);
  wide->multipliers = own;
  return true;
}

/* Where pixels are a multiple of 1 KiB apart, a slice would compete for a few sets of the cache. */
static size_t slice_channels_of(const tw_depthwise_layer *depthwise) {
  const tw_depthwise *line = &depthwise->line;
  size_t channel_bytes = sizeof(float) * line->input_width * depthwise->line_count;
  size_t channels = TW_DEPTHWISE_WINDOW_BYTES / channel_bytes / 16 * 16;
  bool pays = TW_KEEPS(FLOATS) && depthwise->kind == TW_F32 && channels >= 32 &&
              line->input_pixel_stride % 1024 != 0 &&
              depthwise->layer.shape.axes[TW_HEIGHT].dilation == 1;
  return pays ? channels : line->channels;
}

/* Half a cache line from each of many pixels that share a few sets would be fetched twice. */
static bool suits_pairs(const tw_depthwise_layer *depthwise) {
  const tw_depthwise *line = &depthwise->line;
  const tw_axis *height = &depthwise->layer.shape.axes[TW_HEIGHT];
  return depthwise->kind == TW_F32 && height->filter == 3 && line->filter_width == 3 &&
         height->stride == 1 && line->stride == 1 && height->dilation == 1 && line->dilation == 1 &&
         (4 * depthwise->lanes == TW_ALIGNMENT || line->input_pixel_stride % 512 != 0);
}

bool tw_plan_depthwise(tw_partition *partition, const tw_layer *layer,
                       tw_depthwise_layer *depthwise) {
  depthwise->layer = *layer;
  const tw_kernels *kernels = choose_kernel(partition, depthwise);
  const tw_convolution *shape = &depthwise->layer.shape;
  const tw_axis *height = &shape->axes[TW_HEIGHT], *width = &shape->axes[TW_WIDTH];
  size_t channels = shape->output_channels, pixel_bytes = channels * layer->epilogue.element_size;
  size_t unit_rows = tw_depthwise_unit_rows(depthwise->kind),
         units = tw_divide_up((size_t)height->filter, unit_rows);
  uint8_t flip = shape->input->type == TWITE_INT8 ? 0x80 : 0;
  if (depthwise->kind == TW_I8X4) flip ^= TW_I8X4_OFFSET;
  uint8_t zero = layer->arithmetic == TW_IN_F32 ? 0 : (uint8_t)shape->input->zero_point;
  depthwise->line_count = units * unit_rows;
  depthwise->input_line_bytes = (size_t)width->input * pixel_bytes;
  depthwise->output_line_bytes = (size_t)width->output * pixel_bytes;

  packing p = {shape, depthwise->kind, kernels->lanes, units * (size_t)width->filter,
               first_wide_channel(kernels, shape, depthwise->kind)};
  const int32_t *packed = packed_weights(partition, kernels, &p);
  char *padding_line = TW_PLAN_NEW(partition, char, depthwise->input_line_bytes);
  tw_column_terms columns;
  if (!packed || !padding_line ||
      !tw_columns_of(partition, layer, 0, channels, packed + packed_units(&p),
                     tw_activation_byte(p.kind, zero ^ flip), &columns)) {
    return false;
  }
  if (zero) memset(padding_line, zero, depthwise->input_line_bytes);
  depthwise->line = (tw_depthwise){
      .channels = channels,
      .padding_line = padding_line,
      .units = units,
      .filter_width = (size_t)width->filter,
      .stride = (size_t)width->stride,
      .dilation = width->filter > 1 ? (size_t)width->dilation : 1,
      .first_pixel = -width->padding,
      .input_width = (size_t)width->input,
      .input_pixel_stride = channels * tw_depthwise_input_size(p.kind),
      .weights = packed,
      .output_width = (size_t)width->output,
      .output_pixel_stride = pixel_bytes,
      .bias = columns.bias,
      .scales = columns.scales,
      .multipliers = columns.multipliers,
      .low = layer->clamp.low,
      .high = layer->clamp.high,
      .range = layer->range,
      .flip = flip,
      .padding = zero ^ flip,
  };
  depthwise->lanes = kernels->lanes;
  if (suits_pairs(depthwise) && !partition->decides_ties)
    depthwise->pair_kernel = kernels->depthwise_pair;
  depthwise->slice_channels = slice_channels_of(depthwise);
  double vectors = (double)tw_tensor_count(layer->result) / (double)kernels->lanes;
  depthwise->tasks = tw_task_count(partition, vectors * (double)(p.unit_count + 6));
  return !TW_KEEPS(SPECIAL_KERNELS) || p.first_wide_channel == channels ||
         plan_wide(partition, &p, depthwise);
}

bool tw_lower_depthwise(tw_partition *partition, const tw_layer *layer) {
  static const char *const names[TW_OPERAND_KINDS] = {
      [TW_F32] = "depthwise f32",     [TW_F16X2] = "depthwise f16",
      [TW_I16X2] = "depthwise i16x2", [TW_I8X4] = "depthwise i8x4",
      [TW_I16] = "depthwise i16",     [TW_I8_WIDENED] = "depthwise i8 widened"};
  tw_depthwise_layer *depthwise = TW_PLAN_NEW(partition, tw_depthwise_layer, 1);
  if (!depthwise || !tw_plan_depthwise(partition, layer, depthwise)) return false;
  tw_step *step = tw_emit_layer(partition, layer, names[depthwise->kind], run, depthwise);
  if (!step) return false;
  size_t multiplier = multiplier_of(&layer->shape);
  step->thread_scratch_bytes = tw_depthwise_scratch_bytes(depthwise);
  if (multiplier > 1)
    step->shared_scratch_bytes = tw_size_multiply(layer->shape.input->bytes, multiplier);
  return true;
}

/* Dynamic-range matrices of 4 or 2 bits, which are packed at 4 as kernels/gemm_i4.h lays them out.
 *
 *   quantize all rows to bytes, and sum their blocks
 *   for each block of rows, and each chunk of the panels       one task
 *     for each panel: microkernel, over all rows of the block
 *     apply the fused element-wise nodes */
#include "backends/cpu/matmul/gemm_i4.h"

#include "backends/cpu/matmul/tasks.h"
#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"

bool tw_gemm_i4_suits(const tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  const tw_tensor *filter = shape->filter;
  bool is_matrix = layer->node->code == TW_FULLY_CONNECTED || layer->node->code == TW_BATCH_MATMUL;
  if (!is_matrix || shape->input->type != TWITE_FLOAT32 || layer->node->is_weight_only)
    return false;
  if (filter->type != TWITE_INT4 && filter->type != TWITE_INT2) return false;
  size_t size = filter->blocks ? (size_t)filter->blocks->size : shape->input_channels;
  if (size > TW_LARGEST_I4_BLOCK) return false;
  if (filter->blocks) return size % TW_I4_GROUP == 0;
  /* Small layers are quicker as bytes, which need less padding. */
  uint64_t padded = (uint64_t)tw_round_up(size, TW_I4_GROUP) *
                    tw_round_up(shape->output_channels, partition->kernels->panel_width);
  return layer->arithmetic == TW_DYNAMIC_RANGE &&
         padded - padded / 8 <= (uint64_t)size * shape->output_channels;
}

/* ---- Packing ---- */

/* Up to eight consecutive weights, as int4. The rest are zeros. */
static uint32_t read_word(const tw_tensor *filter, size_t first, size_t count) {
  size_t per_byte = filter->type == TWITE_INT4 ? 2 : 4, at = per_byte == 2 ? first / 2 : first / 4;
  uint64_t bits = 0;
  if (filter->bytes - at >= sizeof bits) {
    memcpy(&bits, (const char *)filter->data + at, sizeof bits);
  } else {
    memcpy(&bits, (const char *)filter->data + at, filter->bytes - at);
  }
  if (per_byte == 2) {
    bits >>= first % 2 * 4;
  } else {
    bits = bits >> first % 4 * 2 & 0xffff;
    bits = (bits | bits << 8) & 0x00ff00ff;
    bits = (bits | bits << 4) & 0x0f0f0f0f;
    bits = (bits | bits << 2) & 0x33333333;
    bits |= (bits & 0x22222222) * 6; /* extends the signs */
  }
  return (uint32_t)bits & UINT32_MAX >> (32 - 4 * TW_MIN(count, 8));
}

static void transpose_i4(uint32_t words[8]) {
  static const uint32_t masks[] = {0x0f0f0f0f, 0x00ff00ff, 0x0000ffff};
#pragma GCC unroll 24
  for (unsigned step = 0; step < 24; step++) {
    unsigned distance = 1u << step / 8, i = step % 8;
    if (i & distance) continue;
    uint32_t difference = (words[i] >> 4 * distance ^ words[i + distance]) & masks[step / 8];
    words[i] ^= difference << 4 * distance;
    words[i + distance] ^= difference;
  }
}

typedef struct packer {
  const tw_kernels *kernels;
  const tw_convolution *shape;
  tw_i4_matrix matrix; /* without its arrays */
  bool has_shifts;
} packer;

static void gather_words(const packer *p, size_t first, size_t columns, uint32_t *to) {
  const tw_tensor *filter = p->shape->filter;
  size_t depth = p->shape->input_channels, width = p->kernels->panel_width;
  if (p->shape->input_stride == 1 && filter->type == TWITE_INT4 && depth % 8 == 0) {
    p->kernels->transpose_words(columns, depth / 8, (const char *)filter->data + first * depth / 2,
                                depth / 2, to, 4 * width);
    return;
  }
  for (size_t c = 0; c < columns; c += 8) {
    for (size_t k = 0; k < depth; k += 8) {
      uint32_t *words = to + k / 8 * width + c;
      if (p->shape->input_stride == 1) {
        for (size_t i = 0; i < TW_MIN(columns - c, 8); i++)
          words[i] = read_word(filter, (first + c + i) * depth + k, depth - k);
        continue;
      }
      for (size_t i = 0; i < TW_MIN(depth - k, 8); i++)
        words[i] = read_word(filter, (k + i) * p->shape->input_stride + first + c, columns - c);
      transpose_i4(words);
    }
  }
}

/* Layers without blocks have one of scale 1, so that any scales can share the packed weights. */
static void gather_scales(const packer *p, const tw_i4_matrix *m, size_t first, size_t columns) {
  const tw_blocks *blocks = p->shape->filter->blocks;
  for (size_t c = 0; c < columns; c++) {
    size_t from = (first + c) * m->blocks, to = first * m->blocks + c;
    for (size_t end = from + m->blocks; from < end; from++, to += p->kernels->panel_width) {
      if (!blocks) {
        ((float *)m->scales)[to] = 1;
        continue;
      }
      if (m->has_half_scales) {
        ((uint16_t *)m->scales)[to] = ((const uint16_t *)blocks->scales->data)[from];
      } else {
        ((float *)m->scales)[to] = ((const float *)blocks->scales->data)[from];
      }
      if (!m->shifts) continue;
      float scale = m->has_half_scales ? tw_float_from_half(((uint16_t *)m->scales)[to])
                                       : ((float *)m->scales)[to];
      m->shifts[to] = scale * (float)tw_tensor_integer(blocks->zero_points, from);
    }
  }
}

/* Returns the size of the arrays, and points the matrix at them if there is memory. */
static size_t lay_out(const packer *p, char *memory, tw_i4_matrix *m) {
  *m = p->matrix;
  size_t columns = tw_round_up(p->shape->output_channels, p->kernels->panel_width);
  size_t blocks = tw_size_multiply(columns, m->blocks);
  size_t scales = tw_size_multiply(blocks, m->block_size / 2);
  size_t shifts = tw_size_add(scales, blocks * (m->has_half_scales ? 2 : 4));
  size_t totals = tw_size_add(shifts, p->has_shifts ? 4 * blocks : 0);
  if (memory) {
    m->words = (void *)memory;
    m->scales = memory + scales;
    m->shifts = p->has_shifts ? (void *)(memory + shifts) : NULL;
    m->totals = (void *)(memory + totals);
  }
  return tw_size_add(totals, 4 * columns);
}

static void pack(const void *context, void *packed) {
  const packer *p = context;
  tw_i4_matrix m;
  lay_out(p, packed, &m);
  size_t width = p->kernels->panel_width, column_words = m.blocks * m.block_size / 8;
  for (size_t first = 0; first < p->shape->output_channels; first += width) {
    size_t columns = TW_MIN(p->shape->output_channels - first, width);
    gather_words(p, first, columns, m.words + first * column_words);
    gather_scales(p, &m, first, columns);
    p->kernels->gemm_i4.arrange(&m, first / width);
  }
}

static bool has_nonzero_byte(const tw_tensor *tensor) {
  const char *bytes = tensor->data;
  return bytes[0] || memcmp(bytes, bytes + 1, tensor->bytes - 1) != 0;
}

static bool pack_matrix(tw_partition *partition, const tw_convolution *shape, tw_i4_matrix *m) {
  const tw_blocks *blocks = shape->filter->blocks;
  size_t depth = shape->input_channels;
  packer p = {
      partition->kernels, shape, {1, tw_round_up(depth, TW_I4_GROUP), .words = NULL}, false};
  if (blocks) {
    p.matrix = (tw_i4_matrix){depth / (size_t)blocks->size, (size_t)blocks->size,
                              blocks->scales->type == TWITE_FLOAT16, .words = NULL};
    p.has_shifts = blocks->zero_points && has_nonzero_byte(blocks->zero_points);
  }
  const uintptr_t key[] = {shape->filter->type,
                           shape->output_channels,
                           depth,
                           shape->input_stride,
                           p.kernels->panel_width,
                           p.matrix.block_size,
                           p.matrix.has_half_scales,
                           blocks ? (uintptr_t)blocks->scales->data : 0,
                           p.has_shifts ? (uintptr_t)blocks->zero_points->data : 0,
                           p.has_shifts ? blocks->zero_points->type : 0};
  tw_packing packing = {shape->filter, key, sizeof key,    lay_out(&p, NULL, m),
                        pack,          &p,  .holder = NULL};
  const void *packed =
      tw_weight_cache_get(partition->lowering->cache, &packing, partition->lowering->error);
  if (packed) lay_out(&p, (char *)packed, m);
  return packed != NULL;
}

/* ---- Running ---- */

typedef struct i4_layer {
  tw_layer layer;
  const tw_kernels *kernels;
  tw_gemm_i4 gemm; /* the whole of it */
  size_t quantizing_tasks, unpacked_bytes;
  tw_gemm_tasks tasks;
} i4_layer;

static void quantize_row(const i4_layer *n, const float *from, char *row) {
  const tw_i4_matrix *m = &n->gemm.matrix;
  size_t depth = n->layer.shape.input_channels;
  float low = 0, high = 0;
  n->kernels->range(from, depth, &low, &high);
  tw_row_quantization own = tw_quantization_covering(low, high);
  tw_map_constants constants = tw_quantizing_constants(own);
  constants.range.flip = 0;
  n->kernels->maps[TW_MAP_QUANTIZE](&(tw_map){1, depth, row, .a = from}, &constants);
  memset(row + depth, 0, m->blocks * m->block_size - depth);
  n->kernels->gemm_i4.sum_blocks(m, row);
  /* The zero point cancels only to within rounding, but zeros must give the bias alone. */
  own = (tw_row_quantization){low == high ? 0 : own.scale, own.zero_point - 128};
  memcpy(row + tw_i4_row_bytes(m) - sizeof own, &own, sizeof own);
}

static void quantize_task(const void *context, size_t task, int thread) {
  (void)thread;
  const tw_job *job = context;
  const i4_layer *n = job->state;
  const tw_convolution *shape = &n->layer.shape;
  size_t end = tw_share_start(n->gemm.rows, n->quantizing_tasks, task + 1);
  for (size_t row = tw_share_start(n->gemm.rows, n->quantizing_tasks, task); row < end; row++) {
    quantize_row(n, (const float *)shape->input->data + row * shape->input_channels,
                 job->workspace->shared_scratch + row * n->gemm.input_stride);
  }
}

static void multiply_task(const void *context, size_t number, int thread) {
  const tw_job *job = context;
  const i4_layer *n = job->state;
  const tw_epilogue *epilogue = &n->layer.epilogue;
  tw_gemm_i4 p = n->gemm;
  tw_gemm_task task = tw_gemm_task_at(&n->tasks, number);
  size_t row = task.first_row, end = task.end_column;
  p.rows = task.rows;
  p.input = job->workspace->shared_scratch + row * p.input_stride;
  p.output = (float *)epilogue->output->data + row * n->tasks.columns;
  if (n->unpacked_bytes) p.unpacked = tw_thread_scratch(job->workspace, thread);

  size_t step = tw_round_up(TW_EPILOGUE_BYTES / (p.rows * sizeof(float)) + 1, n->tasks.panel_width);
  for (p.first_column = task.first_column; p.first_column < end; p.first_column = p.end_column) {
    p.end_column = TW_MIN(p.first_column + step, end);
    n->kernels->gemm_i4.multiply(&p);
    tw_epilogue_apply(epilogue, p.output, row, p.rows, p.first_column,
                      p.end_column - p.first_column);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const i4_layer *n = state;
  tw_run_tasks(n, workspace, n->quantizing_tasks > 1, n->quantizing_tasks, quantize_task);
  return tw_run_tasks(n, workspace, n->tasks.parallel, n->tasks.count, multiply_task);
}

static void plan_tasks(const tw_partition *partition, i4_layer *n) {
  size_t rows = n->gemm.rows, columns = n->gemm.end_column;
  double vectors = (double)n->layer.shape.input_channels / (double)n->kernels->lanes;
  n->quantizing_tasks = TW_MIN(tw_task_count(partition, 3 * vectors * (double)rows), rows);
  n->tasks = tw_plan_gemm_tasks(partition, rows, columns,
                                TW_GEMM_I4_BLOCK_BYTES / n->gemm.input_stride + 1,
                                vectors * (double)columns * (double)(rows + 6) / 7);
  size_t unpacked_bytes = tw_i4_unpacked_bytes(&n->gemm.matrix, n->tasks.panel_width);
  if (rows > TW_TILE_ROWS && unpacked_bytes <= 2 * TW_MOST_WIDENED_BYTES)
    n->unpacked_bytes = unpacked_bytes;
}

bool tw_lower_gemm_i4(tw_partition *partition, const tw_layer *layer) {
  const tw_convolution *shape = &layer->shape;
  size_t columns = shape->output_channels, padded = tw_round_up(columns, partition->kernels->lanes);
  i4_layer *n = TW_PLAN_NEW(partition, i4_layer, 1);
  float *scales = TW_PLAN_NEW(partition, float, 2 * padded);
  tw_i4_matrix matrix;
  if (!n || !scales || !pack_matrix(partition, shape, &matrix)) return false;
  for (size_t c = 0; c < columns; c++)
    scales[c] = shape->filter->blocks ? 1 : tw_weight_scale(shape->filter, c);
  if (shape->bias) memcpy(scales + padded, shape->bias->data, columns * sizeof(float));
  n->layer = *layer;
  n->kernels = partition->kernels;
  n->gemm = (tw_gemm_i4){
      .matrix = matrix,
      .rows = (size_t)shape->axes[TW_WIDTH].output,
      .end_column = columns,
      .input_stride = tw_round_up(tw_i4_row_bytes(&matrix), TW_ALIGNMENT),
      .column_scales = scales,
      .bias = scales + padded,
      .output_stride = columns * sizeof(float),
      .low = layer->clamp.low,
      .high = layer->clamp.high,
  };
  plan_tasks(partition, n);
  tw_step *step = tw_emit_layer(partition, &n->layer, "dense i4", run, n);
  if (!step) return false;
  step->shared_scratch_bytes = tw_size_multiply(n->gemm.rows, n->gemm.input_stride);
  step->thread_scratch_bytes = n->unpacked_bytes;
  return true;
}

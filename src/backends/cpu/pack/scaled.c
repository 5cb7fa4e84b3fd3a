#include "backends/cpu/pack/scaled.h"

#include "base/selection.h"

/* These are the costs of scaling: for each vector of a row, each run, each row, and each vector of
 * results. */
#define VECTOR_COST 4.0
#define RUN_COST 3.0
#define ROW_COST 8.0
#define RESULT_COST 3.0
/* A single vector of columns waits for its loads. */
#define ONE_VECTOR_COST 1.3
#define REQUIRED_GAIN 1.1

tw_row_cost tw_float_gemm_cost(const tw_partition *partition, double runs, size_t length,
                               size_t columns) {
  const tw_kernels *kernels = partition->kernels;
  double vectors = (double)tw_divide_up(columns, kernels->lanes);
  tw_row_cost plain = {TW_F32, runs * (double)length * vectors};
  if (!TW_KEEPS(SPECIAL_KERNELS) || !partition->lowering->allow_fp16 ||
      runs * (double)length > TW_MOST_SCALED_TERMS)
    return plain;
  double units = (double)tw_divide_up(length, 2) * tw_tiled_kernel(kernels, TW_I16X2)->unit_cost;
  double scaling = VECTOR_COST * (double)tw_divide_up(length, kernels->lanes) + RUN_COST;
  double cost = runs * (units * TW_MAX(vectors, ONE_VECTOR_COST) + scaling) + ROW_COST +
                RESULT_COST * vectors;
  return REQUIRED_GAIN * cost < plain.cost ? (tw_row_cost){TW_I16X2, cost} : plain;
}

typedef struct packer {
  const tw_kernels *kernels;
  const tw_tensor *weights;
  const tw_weight_matrix *matrix;
  size_t weight_bytes;
  void *floats; /* One panel passes through this memory. */
} packer;

static void pack(const void *context, void *packed) {
  const packer *p = context;
  const tw_kernels *kernels = p->kernels;
  tw_weight_matrix panel = *p->matrix;
  size_t runs = tw_matrix_runs(&panel), length = panel.joined_taps * panel.channels;
  float *scales = (void *)((char *)packed + p->weight_bytes);
  for (size_t column = 0; column < p->matrix->columns; column += panel.columns) {
    panel.columns = TW_MIN(p->matrix->columns - column, kernels->panel_width);
    size_t padded = tw_round_up(panel.columns, kernels->lanes);
    if (padded > panel.columns) memset(p->floats, 0, runs * length * padded * sizeof(float));
    tw_pack(kernels, tw_tiled_kernel(kernels, TW_F32), p->weights, &panel, p->floats);
    size_t column_bytes = tw_packed_column_bytes(&panel, TW_I16X2);
    char *to = (char *)packed + column * column_bytes;
    kernels->scaling.panel(p->floats, runs, length, padded, to, scales + column);
    panel.first_column += panel.columns;
    panel.origin += (ptrdiff_t)panel.columns * panel.column_stride;
  }
}

bool tw_pack_scaled(tw_partition *partition, const tw_kernels *kernels,
                    const tw_gemm_kernel *kernel, const tw_tensor *weights,
                    const tw_weight_matrix *matrix, bool is_transient, tw_panels *panels) {
  packer p = {kernels, weights, matrix, tw_packed_bytes(kernel, matrix), NULL};
  size_t padded = tw_round_up(matrix->columns, kernels->lanes);
  tw_layout layout = {TW_LAYOUT_SCALED,
                      TW_F32,
                      kernel->panel_width,
                      kernel->column_multiple,
                      .is_transient = is_transient,
                      .scratch = {&p.floats, tw_packed_column_bytes(matrix, TW_F32) *
                                                 TW_MIN(padded, kernels->panel_width)}};
  const char *packed = tw_cached(partition, weights, matrix, layout,
                                 tw_size_add(p.weight_bytes, sizeof(float) * padded), pack, &p);
  if (!packed) return false;
  *panels = (tw_panels){packed, .scales = (const void *)(packed + p.weight_bytes)};
  return true;
}

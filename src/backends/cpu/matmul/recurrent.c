/* LSTM, RNN and SVDF keep their operators' own logic, and gain vector loops and packed weights. */
#include "ops/recurrent/recurrent.h"

#include "backends/cpu/operators.h"
#include "ops/call.h"

/* Tells these bands apart from the other layouts in the cache. */
#define LAYOUT_BANDS 0x62616e64

typedef struct layer_step {
  tw_call *call;
  const tw_workspace *workspace; /* of the current run */
} layer_step;

/* A matrix whose rows are cut into bands, as `tw_band_gemm` reads them. */
typedef struct banded {
  const tw_matrix *matrix;
  const tw_kernels *kernels;
  const layer_step *step;
  const char *weights;
  size_t band_rows, depth, unit_bytes;
  size_t tasks;
} banded;

typedef struct gemm {
  const banded *bands;
  const void *vectors;
  size_t count;
  char *sums;
} gemm;

/* The rows from `first`, which starts a band, to `end`. */
static void multiply_rows(const gemm *p, size_t first, size_t end) {
  const banded *bands = p->bands;
  const tw_matrix *matrix = bands->matrix;
  const tw_recurrent_loops *loops = &bands->kernels->recurrent;
  tw_band_gemm band = {
      .count = p->count,
      .depth = bands->depth,
      .input = p->vectors,
      .input_stride = matrix->columns * (matrix->is_float ? sizeof(float) : sizeof(int16_t)),
      .sums_stride = 4 * matrix->rows,
  };
  for (size_t row = first; row < end; row += bands->band_rows) {
    band.width = TW_MIN(end - row, bands->band_rows);
    band.weights = bands->weights + row * bands->depth * bands->unit_bytes;
    band.sums = p->sums + 4 * row;
    (matrix->is_float ? loops->add_floats : loops->write_i16x2_w8)(&band);
  }
}

static void multiply_share(const void *context, size_t task, int thread) {
  (void)thread;
  const gemm *p = ((const tw_job *)context)->state;
  size_t rows = p->bands->matrix->rows, band_rows = p->bands->band_rows;
  size_t count = tw_divide_up(rows, band_rows), tasks = p->bands->tasks;
  size_t end = tw_share_start(count, tasks, task + 1) * band_rows;
  multiply_rows(p, tw_share_start(count, tasks, task) * band_rows, TW_MIN(end, rows));
}

static void multiply(const tw_matrix *matrix, const void *vectors, size_t count, void *sums) {
  const banded *bands = matrix->backend;
  gemm p = {bands, vectors, count, sums};
  if (bands->tasks == 1) {
    multiply_rows(&p, 0, matrix->rows);
  } else {
    tw_run_tasks(&p, bands->step->workspace, true, bands->tasks, multiply_share);
  }
}

/* Turns `rows` rows of bytes into columns of pairs. An odd byte at the end is paired with zero. */
static void transpose_pairs(const tw_matrix *matrix, size_t rows, const uint8_t *from, char *to,
                            size_t to_stride) {
  size_t columns = matrix->columns;
  uint16_t flip = (uint16_t)(matrix->flip * 0x101);
  for (size_t c = 0; c + 1 < columns; c += 2, to += to_stride) {
    for (size_t r = 0; r < rows; r++) {
      uint16_t pair;
      memcpy(&pair, from + r * columns + c, sizeof pair);
      ((uint16_t *)to)[r] = pair ^ flip;
    }
  }
  for (size_t r = 0; columns % 2 && r < rows; r++) {
    to[2 * r] = (char)(from[(r + 1) * columns - 1] ^ matrix->flip);
  }
}

static void pack(const void *context, void *packed) {
  const banded *bands = context;
  const tw_matrix *matrix = bands->matrix;
  size_t part_rows = matrix->rows / matrix->weights.count, lanes = bands->kernels->lanes;
  size_t row_bytes = matrix->columns * (matrix->is_float ? sizeof(float) : 1);
  for (size_t row = 0, count; row < matrix->rows; row += count) {
    size_t in_part = row % part_rows, in_band = row % bands->band_rows, first = row - in_band;
    size_t width = TW_MIN(matrix->rows - first, bands->band_rows);
    size_t stride = tw_round_up(width, lanes) * bands->unit_bytes;
    count = TW_MIN(TW_MIN(part_rows - in_part, width - in_band), 2 * lanes);
    const uint8_t *from =
        (const uint8_t *)matrix->weights.parts[row / part_rows]->data + in_part * row_bytes;
    char *to = (char *)packed + (first * bands->depth + in_band) * bands->unit_bytes;
    if (matrix->is_float) {
      bands->kernels->transpose_words(count, matrix->columns, from, row_bytes, to, stride);
    } else {
      transpose_pairs(matrix, count, from, to, stride);
    }
  }
}

static void pack_nothing(const void *context, void *packed) { (void)context, (void)packed; }

/* The first part stands for the stack. The others get empty entries, which give their pages back.
 */
static bool fetch_packed(tw_lowering *lowering, banded *bands) {
  const tw_matrix *matrix = bands->matrix;
  size_t lanes = bands->kernels->lanes;
  for (size_t p = 0; p < matrix->weights.count; p++) {
    struct {
      size_t layout, lanes, rows, columns, unit_bytes, flip, part;
      const void *parts[TW_MAX_PARTS];
    } key = {LAYOUT_BANDS, lanes, matrix->rows, matrix->columns, bands->unit_bytes,
             matrix->flip, p,     {0}};
    for (size_t i = 0; i < matrix->weights.count; i++)
      key.parts[i] = matrix->weights.parts[i]->data;
    size_t size =
        tw_size_multiply(tw_round_up(matrix->rows, lanes), bands->depth * bands->unit_bytes);
    tw_packing packing = {matrix->weights.parts[p], &key,  sizeof key,    p ? 0 : size,
                          p ? pack_nothing : pack,  bands, .holder = NULL};
    const void *packed = tw_weight_cache_get(lowering->cache, &packing, lowering->error);
    if (!packed) return false;
    if (p == 0) bands->weights = packed;
  }
  return true;
}

/* Weights that are computed keep the plain GEMM. */
static bool take_matrix(tw_partition *partition, const layer_step *step, tw_matrix *matrix) {
  for (size_t p = 0; p < matrix->weights.count; p++) {
    if (matrix->weights.parts[p]->origin != TW_CONSTANT) return true;
  }
  banded *bands = TW_PLAN_NEW(partition, banded, 1);
  if (!bands) return false;
  size_t lanes = partition->kernels->lanes;
  *bands = (banded){
      .matrix = matrix,
      .kernels = partition->kernels,
      .step = step,
      .band_rows = TW_BAND_VECTORS * lanes,
      .depth = matrix->is_float ? matrix->columns : tw_divide_up(matrix->columns, 2),
      .unit_bytes = matrix->is_float ? 4 : 2,
  };
  double cycles =
      (double)matrix->capacity * (double)matrix->rows * (double)bands->depth / (double)lanes;
  size_t tasks = tw_task_count(partition, cycles),
         count = tw_divide_up(matrix->rows, bands->band_rows);
  bands->tasks = TW_MIN(tasks, count);
  matrix->backend = bands;
  matrix->multiply = multiply;
  return fetch_packed(partition->lowering, bands);
}

static bool run(void *state, const tw_workspace *workspace) {
  layer_step *step = state;
  step->workspace = workspace;
  step->call->error = workspace->error;
  return tw_call_run(step->call, NULL);
}

static bool lower(tw_partition *partition, tw_call *call) {
  tw_recurrent *layer = call->state;
  layer_step *state = TW_PLAN_NEW(partition, layer_step, 1);
  if (!state) return false;
  state->call = call;
  layer->loops = &partition->kernels->recurrent.cell;
  uint64_t weights = 0;
  for (size_t i = 0; i < layer->matrix_count; i++) {
    if (!take_matrix(partition, state, &layer->matrices[i])) return false;
    weights += (uint64_t)layer->matrices[i].rows * layer->matrices[i].columns;
  }
  if (call->node->code == TW_SVDF) weights += tw_tensor_count(call->inputs[2]); /* over time */
  tw_step *step = tw_emit(partition->lowering, call->node, "recurrent", run, state);
  if (!step) return false;
  step->multiply_adds = weights * layer->batches * layer->steps;
  return true;
}

const tw_cpu_op tw_cpu_recurrent = {NULL, .lower = lower};

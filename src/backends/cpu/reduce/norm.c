/* Rows are normalized one by one. Columns take two passes: the first finds the mean and the squared
 * distances from it in each block of rows while that is in cache, and those are then merged. */
#include <math.h>

#include "backends/cpu/map/epilogue.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/reduce.h"

/* Of a block, in floats: for the epilogue's sake along rows, and the statistics' down columns. */
#define ROW_BLOCK 2048
#define COLUMN_BLOCK 32768
#define FEWEST_BLOCK_ROWS 32

typedef struct normalization {
  tw_norm form;
  const tw_tensor *input, *gain, *bias; /* The last two may be NULL. */
  const tw_reduce_loops *loops;
  tw_epilogue epilogue;
  const float *ones, *zeros; /* stand in for the gain and the bias */
  /* Down columns, this is one image, and each row may be several of the input's. */
  size_t rows, width;
  size_t blocks, tasks;
} normalization;

/* What the tasks of one pass share. */
typedef struct pass {
  const normalization *n;
  size_t origin;      /* the first element */
  float *statistics;  /* for each block, a row of means and a row of squares */
  tw_normalize whole; /* less the rows, the input and the output */
  tw_normalize_kernel *kernel;
} pass;

static void measure(const void *context, size_t block, int thread) {
  const pass *p = ((const tw_job *)context)->state;
  const normalization *n = p->n;
  size_t first = tw_share_start(n->rows, n->blocks, block);
  size_t rows = tw_share_start(n->rows, n->blocks, block + 1) - first;
  float *means = p->statistics + 2 * block * n->width;
  const float *input = (const float *)n->input->data + p->origin + first * n->width;
  tw_reduce r = {rows, n->width, input, means, .scale = 1 / (float)rows, .centres = means};
  if (n->form.is_centred) {
    n->loops->down[TW_SUM_FLOATS](&r);
  } else {
    memset(means, 0, n->width * sizeof *means);
  }
  r.output = means + n->width, r.scale = 1;
  n->loops->squares_down(&r);
  (void)thread;
}

/* Finds the mean and the variance of `group` channels from `first`. */
static void merge_group(const pass *p, size_t first, double *mean, double *variance) {
  const normalization *n = p->n;
  size_t shorter = n->rows / n->blocks, longer_blocks = n->rows % n->blocks;
  /* Distances from the first mean are small, so nothing cancels. */
  double origin = p->statistics[first], distances = 0, squares = 0;
  for (size_t block = 0; block < n->blocks; block++) {
    const float *means = p->statistics + 2 * block * n->width;
    double rows = (double)(shorter + (block < longer_blocks));
    for (size_t start = first; start < n->width; start += n->form.inner) {
      for (size_t i = start; i < start + n->form.group; i++) {
        double distance = means[i] - origin;
        distances += rows * distance;
        squares += rows * distance * distance + means[n->width + i];
      }
    }
  }
  double count = (double)(n->form.count * n->form.group), shift = distances / count;
  *mean = origin + shift, *variance = fabs(squares / count - shift * shift);
}

/* Points the pass at rows of centres, gains and biases, which follow the statistics. */
static void merge_blocks(pass *p) {
  const normalization *n = p->n;
  size_t width = n->width, channels = n->form.inner;
  float *centres = p->statistics + 2 * n->blocks * width, *gains = centres + width;
  float *biases = gains + width;
  for (size_t first = 0; first < channels; first += n->form.group) {
    double mean, variance;
    merge_group(p, first, &mean, &variance);
    float factor = tw_normalizing_factor(&p->whole, (float)variance);
    for (size_t c = first; c < first + n->form.group; c++) {
      for (size_t i = c; i < width; i += channels) {
        centres[i] = (float)mean;
        gains[i] = p->whole.gains[c] * factor, biases[i] = p->whole.biases[c];
      }
    }
  }
  p->whole.centres = centres, p->whole.gains = gains, p->whole.biases = biases;
}

static void apply(const void *context, size_t task, int thread) {
  const pass *p = ((const tw_job *)context)->state;
  const normalization *n = p->n;
  const tw_epilogue *epilogue = &n->epilogue;
  size_t row = tw_share_start(n->rows, n->tasks, task), channels = epilogue->channels;
  size_t end = tw_share_start(n->rows, n->tasks, task + 1);
  size_t step = epilogue->length ? tw_divide_up(ROW_BLOCK, n->width) : end - row;
  for (tw_normalize block = p->whole; row < end; row += step) {
    size_t at = p->origin + row * n->width;
    block.rows = TW_MIN(end - row, step);
    block.input = (const float *)n->input->data + at;
    block.output = (float *)epilogue->output->data + at;
    p->kernel(&block);
    if (epilogue->length == 0) continue;
    tw_epilogue_apply(epilogue, block.output, at / channels, block.rows * n->width / channels, 0,
                      channels);
  }
  (void)thread;
}

static pass start_pass(const normalization *n, tw_normalize_kernel *kernel) {
  const tw_norm *form = &n->form;
  tw_normalize whole = {.count = n->width,
                        .gains = n->gain ? n->gain->data : n->ones,
                        .biases = n->bias ? n->bias->data : n->zeros,
                        .low = form->clamp.low,
                        .high = form->clamp.high,
                        .variance_scale = form->variance_scale,
                        .epsilon = form->epsilon,
                        .least_variance = form->least_variance,
                        .is_centred = form->is_centred};
  return (pass){n, .whole = whole, .kernel = kernel};
}

static bool run_rows(void *state, const tw_workspace *workspace) {
  const normalization *n = state;
  pass p = start_pass(n, n->loops->normalize_rows);
  return tw_run_tasks(&p, workspace, n->tasks > 1, n->tasks, apply);
}

static bool run_columns(void *state, const tw_workspace *workspace) {
  const normalization *n = state;
  for (size_t image = 0; image < n->form.outer; image++) {
    pass p = start_pass(n, n->loops->normalize_columns);
    p.origin = image * n->rows * n->width;
    p.statistics = (float *)workspace->shared_scratch;
    tw_run_tasks(&p, workspace, n->tasks > 1, n->blocks, measure);
    merge_blocks(&p);
    tw_run_tasks(&p, workspace, n->tasks > 1, n->tasks, apply);
  }
  return true;
}

static void plan_columns(normalization *n) {
  size_t count = n->form.count, folding = tw_row_folding(count, n->form.inner);
  while (count % folding != 0) folding /= 2;
  n->rows = count / folding, n->width = n->form.inner * folding;
  n->blocks = TW_MIN(tw_divide_up(n->rows * n->width, COLUMN_BLOCK),
                     tw_divide_up(n->rows, FEWEST_BLOCK_ROWS));
}

bool tw_lower_norm(tw_partition *partition, const tw_plan_node *node) {
  tw_norm form = node->norm;
  bool along_rows = form.inner == 1;
  size_t length = along_rows ? form.count : form.inner;
  normalization *n = TW_PLAN_NEW(partition, normalization, 1);
  float *stand_ins = TW_PLAN_NEW(partition, float, 2 * length);
  if (!n || !stand_ins) return false;
  for (size_t i = 0; i < length; i++) stand_ins[i] = 1;
  *n = (normalization){form,
                       tw_input_tensor(node, 0),
                       tw_input_tensor(node, 1),
                       tw_input_tensor(node, 2),
                       .ones = stand_ins,
                       .zeros = stand_ins + length,
                       .rows = form.outer,
                       .width = form.count};
  if (!along_rows) plan_columns(n);
  const tw_kernels *kernels = tw_kernels_for_rows(partition, n->width, false);
  n->loops = &kernels->reduce;
  if (!tw_plan_epilogue(partition, node, &n->epilogue)) return false;
  tw_epilogue_yield_clamp(&n->epilogue, &n->form.clamp);
  double vectors = (double)tw_divide_up(n->width, kernels->lanes);
  n->tasks = tw_task_count(partition, (double)n->rows * (10 + vectors * (5 + n->epilogue.length)));
  n->tasks = TW_MIN(n->tasks, n->rows);

  tw_lowering *lowering = partition->lowering;
  tw_step *step = along_rows
                      ? tw_emit(lowering, node->call->node, "normalize rows", run_rows, n)
                      : tw_emit(lowering, node->call->node, "normalize columns", run_columns, n);
  if (!step) return false;
  if (!along_rows) step->shared_scratch_bytes = (2 * n->blocks + 3) * n->width * sizeof(float);
  return true;
}

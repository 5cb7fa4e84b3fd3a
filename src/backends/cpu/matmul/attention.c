#include "backends/cpu/matmul/attention.h"

#include <math.h>

#include "backends/cpu/map/map_op.h"
#include "backends/cpu/matmul/matrices.h"

/* The most calls between the two GEMMs. */
#define LONGEST_CHAIN 10
/* Rows of scores at a time. */
#define BAND_ROWS ((size_t)8 * TW_TILE_ROWS)

/* An element-wise node between the first GEMM and the softmax. */
typedef struct adjustment {
  tw_map_op op;
  tw_matrices b;
} adjustment;

typedef struct attention {
  const tw_kernels *kernels;
  tw_matrices queries, keys, values, result;
  tw_gemm scoring, mixing;
  adjustment *adjustments;
  size_t adjustment_count;
  float beta;
  size_t row_blocks, task_count;
  bool parallel;
  /* In a thread's scratch, after the packed keys. */
  size_t values_offset, scores_offset, queries_offset;
} attention;

static void multiply(const tw_kernels *kernels, tw_gemm *gemm, const float *packed, size_t columns,
                     float *output) {
  for (size_t column = 0; column < columns; column += kernels->panel_width) {
    gemm->columns = TW_MIN(columns - column, kernels->panel_width);
    gemm->weights = packed + column * gemm->depth;
    gemm->output = output + column;
    tw_tiled_kernel(kernels, TW_F32)->run(gemm);
  }
}

static void adjust(const attention *a, size_t head, size_t first, size_t rows, float *scores) {
  size_t count = tw_columns(&a->keys), stride = count * sizeof(float);
  for (const adjustment *j = a->adjustments; j < a->adjustments + a->adjustment_count; j++) {
    tw_map map = {rows, count, scores, stride, scores, stride, .b = NULL};
    if (j->op.b) {
      map.b = (const float *)j->op.b->data + tw_row_start(&j->b, head, first);
      map.b_stride = tw_row_stride(&j->b) * sizeof(float);
      map.b_is_scalar = tw_column_stride(&j->b) == 0;
    }
    a->kernels->maps[j->op.kind](&map, &j->op.constants);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const attention *a = job->state;
  const tw_kernels *kernels = a->kernels;
  size_t head = task / a->row_blocks, block = task % a->row_blocks;
  size_t count = tw_columns(&a->keys), width = tw_columns(&a->values);
  float *keys = tw_thread_scratch(job->workspace, thread);
  float *values = keys + a->values_offset, *scores = keys + a->scores_offset;
  tw_pack_columns(kernels, &a->keys, TW_F32, head, 0, count, keys);
  tw_pack_columns(kernels, &a->values, TW_F32, head, 0, width, values);

  tw_gemm scoring = a->scoring, mixing = a->mixing;
  mixing.input = scores;
  size_t first = tw_share_start(tw_rows(&a->queries), a->row_blocks, block);
  size_t end = tw_share_start(tw_rows(&a->queries), a->row_blocks, block + 1);
  for (; first < end; first += BAND_ROWS) {
    size_t rows = scoring.rows = mixing.rows = TW_MIN(end - first, BAND_ROWS);
    tw_read_float_rows(kernels, &a->queries, head, first, keys + a->queries_offset, &scoring);
    multiply(kernels, &scoring, keys, count, scores);
    adjust(a, head, first, rows, scores);
    kernels->softmax.floats(&(tw_softmax){rows, count, scores, scores, .beta = a->beta});
    multiply(kernels, &mixing, values, width,
             (float *)a->result.tensor->data + tw_row_start(&a->result, head, first));
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const attention *a = state;
  return tw_run_tasks(a, workspace, a->parallel, a->task_count, run_task);
}

/* Whether two tensors are the same stack of matrices, whatever the dimensions of the stack. */
static bool are_alike(const tw_tensor *a, const tw_tensor *b) {
  return b->type == TWITE_FLOAT32 && a->bytes == b->bytes && b->shape.rank >= 2 &&
         memcmp(a->shape.dims + a->shape.rank - 2, b->shape.dims + b->shape.rank - 2,
                2 * sizeof(int32_t)) == 0;
}

static bool is_float_gemm(const tw_call *call) {
  return call->node->code == TW_BATCH_MATMUL && call->inputs[0]->type == TWITE_FLOAT32 &&
         call->inputs[1]->type == TWITE_FLOAT32 && !tw_has_one_constant_matrix(call);
}

/* A variable may change before the step runs. */
static bool reads_variable(const tw_call *call) {
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i] && call->inputs[i]->origin == TW_VARIABLE) return true;
  }
  return false;
}

bool tw_put_off_attention(tw_partition *partition, const tw_call *call) {
  if (!is_float_gemm(call) || reads_variable(call)) return false;
  const tw_call *chain[LONGEST_CHAIN], *next;
  const tw_tensor *scores = call->outputs[0];
  bool has_softmax = false;
  int length = 0;
  while ((next = tw_sole_reader(partition, scores)) && !is_float_gemm(next)) {
    tw_map_op op;
    bool is_softmax = next->node->code == TW_SOFTMAX;
    bool fits = next->node->code == TW_RESHAPE ||
                (!has_softmax && (is_softmax || tw_map_op_of_call(partition, next,
                                                                  next->inputs[0] != scores, &op)));
    if (!fits || length == LONGEST_CHAIN || reads_variable(next) ||
        !are_alike(scores, next->outputs[0])) {
      return false;
    }
    has_softmax |= is_softmax;
    chain[length++] = next;
    scores = next->outputs[0];
  }
  if (!next || !has_softmax || next->inputs[0] != scores || tw_node_integer(next->node, "adj_x")) {
    return false;
  }
  const tw_shape *from = &scores->shape, *to = &next->outputs[0]->shape;
  if (tw_shape_span(from, 0, from->rank - 2) != tw_shape_span(to, 0, to->rank - 2)) return false;
  for (int i = 0; i < length; i++) tw_take(partition, chain[i]);
  return true;
}

/* The call before `call` in a chain that was put off, or NULL. */
static const tw_call *previous(const tw_partition *partition, const tw_call *call) {
  const tw_call *writer = tw_put_off_writer(partition, call, call->inputs[0]);
  if (writer || call->input_count < 2 || !call->inputs[1]) return writer;
  return tw_put_off_writer(partition, call, call->inputs[1]);
}

bool tw_ends_attention(const tw_partition *partition, const tw_call *call) {
  do {
    call = tw_put_off_writer(partition, call, call->inputs[0]);
  } while (call && call->node->code == TW_RESHAPE);
  return call && call->node->code == TW_SOFTMAX;
}

/* The softmax can take a constant factor that comes just before it. */
static bool fold_into_beta(attention *a, const tw_map_op *op) {
  bool scales = op->kind == TW_MAP_MULTIPLY || op->kind == TW_MAP_DIVIDE;
  if (!scales || !tw_tensor_is_known(op->b) || op->b->bytes != sizeof(float) ||
      op->constants.low != -INFINITY || op->constants.high != INFINITY) {
    return false;
  }
  float b = *(const float *)op->b->data;
  float beta = op->kind == TW_MAP_MULTIPLY ? a->beta * b : a->beta / b;
  if (!(beta > 0x1p-30f && beta < 0x1p30f)) return false;
  a->beta = beta;
  return true;
}

/* Goes back along the chain, so the adjustments fill their array from its end. Returns the first
 * GEMM. */
static const tw_call *plan_chain(const tw_partition *partition, const tw_call *last, attention *a) {
  const tw_call *call = previous(partition, last);
  a->adjustments += LONGEST_CHAIN;
  for (const tw_call *before; call->node->code != TW_BATCH_MATMUL; call = before) {
    before = previous(partition, call);
    int scores = call->inputs[0] != before->outputs[0];
    adjustment j = {0};
    if (call->node->code == TW_SOFTMAX) a->beta = tw_node_float(call->node, "beta");
    if (!tw_map_op_of_call(partition, call, scores, &j.op)) continue;
    if (a->adjustment_count == 0 && fold_into_beta(a, &j.op)) continue;
    if (j.op.b) j.b = tw_broadcast_matrices(call->inputs[!scores], &call->outputs[0]->shape);
    *--a->adjustments = j;
    a->adjustment_count++;
  }
  return call;
}

bool tw_lower_attention(tw_partition *partition, const tw_call *call) {
  attention *a = TW_PLAN_NEW(partition, attention, 1);
  if (!a || !(a->adjustments = TW_PLAN_NEW(partition, adjustment, LONGEST_CHAIN))) return false;
  const tw_call *first = plan_chain(partition, call, a);
  a->kernels = partition->kernels;
  a->queries = tw_operand_matrices(partition, first, 0);
  a->keys = tw_operand_matrices(partition, first, 1);
  a->values = tw_operand_matrices(partition, call, 1);
  a->result = tw_take_result_matrices(partition, call->outputs[0]);

  size_t rows = tw_rows(&a->queries), depth = tw_rows(&a->keys), count = tw_columns(&a->keys);
  size_t width = tw_columns(&a->values), lanes = a->kernels->lanes;
  a->scoring = tw_plain_gemm(partition, depth);
  a->mixing = tw_plain_gemm(partition, count);
  if (!a->scoring.bias || !a->mixing.bias) return false;
  a->scoring.output_stride = a->mixing.input_stride = count * sizeof(float);
  a->mixing.output_stride = tw_row_stride(&a->result) * sizeof(float);
  size_t band = TW_MIN(rows, BAND_ROWS);
  a->values_offset = tw_size_multiply(depth, tw_round_up(count, lanes));
  a->scores_offset =
      tw_size_add(a->values_offset, tw_size_multiply(count, tw_round_up(width, lanes)));
  a->queries_offset = tw_size_add(a->scores_offset, band * count);

  size_t scores = tw_tensor_count(first->outputs[0]), heads = scores / (rows * count);
  size_t wanted =
      tw_task_count(partition, (double)scores * (double)(depth + width + 16) / (double)lanes);
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool);
  a->parallel = wanted > 1;
  /* Each block packs the keys and values again, so heads are cut only to even out the threads. */
  a->row_blocks = a->parallel && heads % threads ? tw_divide_up(2 * threads, heads) : 1;
  if (wanted > 64 * threads) a->row_blocks = tw_divide_up(wanted, heads); /* or to be interrupted */
  a->row_blocks = TW_MIN(a->row_blocks, tw_divide_up(rows, BAND_ROWS));
  a->task_count = heads * a->row_blocks;

  tw_lowering *lowering = partition->lowering;
  tw_step *step = tw_emit(lowering, call->node, "attention", run, a);
  if (!step) return false;
  step->thread_scratch_bytes =
      tw_size_multiply(tw_size_add(a->queries_offset, band * depth), sizeof(float));
  step->multiply_adds = (uint64_t)scores * (depth + width);
  tw_use(lowering, a->queries.tensor);
  tw_use(lowering, a->keys.tensor);
  tw_use(lowering, a->values.tensor);
  tw_use(lowering, a->result.tensor);
  for (size_t i = 0; i < a->adjustment_count; i++) tw_use(lowering, a->adjustments[i].op.b);
  return true;
}

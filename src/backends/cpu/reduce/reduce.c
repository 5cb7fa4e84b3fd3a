/* MEAN, SUM and the extremes, of bools too. Each run of reduced dimensions is a stage, and the
 * totals pass from one stage to the next as floats. The order of the sums down a column depends on
 * neither the level nor the threads, so quantized results do not, even where those floats are
 * inexact. Float16 is read as it is. A few 16-bit integers have an exact total in floats too. */
#include "backends/cpu/reduce/reduce.h"

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/operators.h"
#include "base/selection.h"
#include "ops/math/reduce.h"
#include "ops/types.h"

#define FOLDED_MULTIPLE 64
#define WIDEST_FOLDED 1024
/* With fewer rows, the extra passes of folding cost more than they save. */
#define FEWEST_FOLDED 32

/* A tall matrix is cut into parts for the threads, and a further stage totals the parts. */
#define PART_BYTES 32768
#define PART_ROWS 24
#define MOST_PARTS 8
/* A running float sum drifts, so a sum is also cut until no part has more folded rows than this. */
#define MOST_PART_ROWS 8192
/* Three stages cover any count of rows, and a fourth may total the threads' parts. */
#define MOST_STAGES_PER_RUN 4

/* Up to this many 16-bit integers for each result are worth widening. */
#define MOST_WIDENED_TERMS 32

/* Makes [outer, parts, inner] from [outer, rows, inner]. */
typedef struct stage {
  size_t outer, rows, inner, parts;
  size_t element_size, folding, tasks;
  tw_reduce_kernel *kernel, *float_kernel;
  tw_reduce constants;
  size_t scratch_offset; /* of its results */
} stage;

typedef struct reduce {
  const tw_tensor *input, *output;
  stage *stages;
  size_t stage_count, scratch_bytes;
  tw_map_kernel *widen;    /* NULL, unless the first stage reads floats from the start of scratch */
  tw_map_kernel *quantize; /* NULL for floats */
  tw_map_constants quantization;
  bool in_fixed_point; /* instead of `quantize` */
  tw_total_rounding rounding;
} reduce;

typedef struct stage_run {
  const stage *stage;
  const char *input;
  float *output;
} stage_run;

const tw_kernels *tw_kernels_for_rows(const tw_partition *partition, size_t count, bool must_fill) {
  const tw_kernels *best = partition->kernels, *narrower = best;
  while (narrower > partition->isas && narrower->lanes == best->lanes) narrower--;
  bool is_short = must_fill ? count < best->lanes : 2 * count <= best->lanes;
  return is_short && narrower > partition->isas ? narrower : best;
}

size_t tw_row_folding(size_t rows, size_t columns) {
  size_t folding = 1;
  while (folding * columns % FOLDED_MULTIPLE != 0 && 2 * folding * columns <= WIDEST_FOLDED &&
         2 * folding * folding <= rows) {
    folding *= 2;
  }
  return folding;
}

/* Totals the folded rows, puts those left over after the result, and totals that. */
static void reduce_folded(const stage *s, const tw_reduce *whole, float *scratch) {
  size_t folded_rows = whole->rows / s->folding, spare = whole->rows % s->folding;
  tw_reduce r = *whole;
  r.rows = folded_rows, r.count = s->folding * s->inner, r.output = scratch, r.scale = 1;
  s->kernel(&r);
  if (spare) {
    r.input = (const char *)r.input + folded_rows * r.count * s->element_size;
    r.output += r.count;
    r.rows = 1, r.count = spare * s->inner;
    s->kernel(&r);
  }
  r = *whole;
  r.rows = s->folding + spare, r.input = scratch, r.on_halves = false;
  s->float_kernel(&r);
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const stage_run *run = job->state;
  const stage *s = run->stage;
  size_t at = tw_share_start(s->outer * s->parts, s->tasks, task);
  size_t end = tw_share_start(s->outer * s->parts, s->tasks, task + 1);
  tw_reduce r = s->constants;
  if (s->inner == 1) {
    r.rows = end - at, r.count = s->rows;
    r.input = run->input + at * s->rows * s->element_size;
    r.output = run->output + at;
    s->kernel(&r);
    return;
  }
  if (s->parts == 1 && s->folding == 1) {
    r.rows = s->rows, r.count = s->inner, r.more_matrices = end - at - 1;
    r.input = run->input + at * s->rows * s->inner * s->element_size;
    r.output = run->output + at * s->inner;
    s->kernel(&r);
    return;
  }
  for (; at < end; at++) {
    size_t part = at % s->parts, first = tw_share_start(s->rows, s->parts, part);
    r.rows = tw_share_start(s->rows, s->parts, part + 1) - first, r.count = s->inner;
    r.input = run->input + (at / s->parts * s->rows + first) * s->inner * s->element_size;
    r.output = run->output + at * s->inner;
    if (s->folding > 1) {
      reduce_folded(s, &r, tw_thread_scratch(job->workspace, thread));
    } else {
      s->kernel(&r);
    }
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const reduce *r = state;
  const void *totals = r->input->data;
  if (r->widen) {
    r->widen(&(tw_map){1, tw_tensor_count(r->input), workspace->shared_scratch, .a = totals},
             &(tw_map_constants){.a_scale = 1});
    totals = workspace->shared_scratch;
  }
  for (const stage *s = r->stages, *end = s + r->stage_count; s < end; s++) {
    bool is_final = s + 1 == end && !r->quantize;
    void *output = is_final ? r->output->data : workspace->shared_scratch + s->scratch_offset;
    tw_run_tasks(&(stage_run){s, totals, output}, workspace, s->tasks > 1, s->tasks, run_task);
    totals = output;
  }
  if (r->in_fixed_point) {
    tw_round_totals(&r->rounding, totals, r->output);
  } else if (r->quantize) {
    r->quantize(&(tw_map){1, tw_tensor_count(r->output), r->output->data, .a = totals},
                &r->quantization);
  }
  return true;
}

static void add_stage(const tw_partition *partition, reduce *r, tw_reducer reducer, stage *s) {
  bool sums = reducer == TW_REDUCE_SUM || reducer == TW_REDUCE_MEAN;
  s->element_size = r->stage_count == 0 && !r->widen ? tw_type_size(r->input->type) : sizeof(float);
  bool reads_bytes = s->element_size == 1;
  tw_reduce_kind float_kind = sums ? TW_SUM_FLOATS : TW_EXTREME_FLOATS;
  tw_reduce_kind kind = !reads_bytes ? float_kind : sums ? TW_SUM_BYTES : TW_EXTREME_BYTES;
  s->parts = s->folding = 1;
  size_t bytes = s->rows * s->inner * s->element_size;
  if (s->inner > 1) {
    while (s->outer * s->parts < MOST_PARTS && 2 * s->parts * PART_BYTES <= bytes &&
           2 * s->parts * PART_ROWS <= s->rows) {
      s->parts *= 2;
    }
    for (;; s->parts *= 2) {
      s->folding = s->rows < FEWEST_FOLDED ? 1 : tw_row_folding(s->rows / s->parts, s->inner);
      if (!sums || s->rows / s->parts / s->folding <= MOST_PART_ROWS) break;
    }
    s->kernel = partition->kernels->reduce.down[kind];
    s->float_kernel = partition->kernels->reduce.down[float_kind];
  } else {
    size_t count =
        s->rows == 2 && s->element_size == sizeof(float) ? partition->kernels->lanes : s->rows;
    s->kernel = tw_kernels_for_rows(partition, count, false)->reduce.along[kind];
  }
  s->constants = (tw_reduce){.scale = 1,
                             .zero_point = r->input->zero_point,
                             .is_unsigned = r->input->type != TWITE_INT8,
                             .is_minimum = reducer == TW_REDUCE_TO_MIN,
                             .on_halves = s->element_size == 2};
  s->tasks = tw_task_count(partition, (double)s->outer * ((double)bytes / 20 + 4));
  s->tasks = TW_MIN(s->tasks, s->outer * s->parts);
  s->scratch_offset = r->scratch_bytes;
  r->scratch_bytes += tw_round_up(s->outer * s->parts * s->inner * sizeof(float), 64);
  r->stages[r->stage_count++] = *s;
}

/* From the innermost run of reduced dimensions outwards. Returns how many runs there are. */
static int plan_stages(const tw_partition *partition, reduce *r, const tw_reduction *reduction) {
  const tw_walk *walk = &reduction->walk;
  size_t outer = tw_tensor_count(r->input), inner = 1;
  int runs = 0;
  for (int d = walk->rank - 1; d >= 0; d--) {
    outer /= walk->extents[d];
    if (walk->strides[d][0] != 0) {
      inner *= walk->extents[d];
      continue;
    }
    runs++;
    for (stage s = {outer, walk->extents[d], .inner = inner}; s.rows > 1; s.rows = s.parts) {
      add_stage(partition, r, reduction->reducer, &s);
    }
  }
  if (runs == 0) add_stage(partition, r, reduction->reducer, &(stage){1, 1, .inner = inner});
  return runs;
}

static bool fits_floats(const tw_node *node, const tw_tensor *input) {
  return node->code != TW_REDUCE_PROD &&
         (input->type == TWITE_FLOAT32 || input->type == TWITE_BOOL ||
          (tw_is_byte(input) && tw_is_quantized(input)));
}

/* The sums of unscaled integers wrap, and the built-in kernels round in fixed point. */
static bool widens(const tw_partition *partition, const tw_call *call) {
  const tw_reduction *reduction = call->state;
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  if (!TW_KEEPS(INT16) || input->type != TWITE_INT16 || reduction->count > MOST_WIDENED_TERMS)
    return false;
  if (reduction->reducer == TW_REDUCE_TO_MAX || reduction->reducer == TW_REDUCE_TO_MIN) return true;
  return reduction->rescales && !partition->lowering->builtin_rounding && !input->zero_point &&
         !output->zero_point;
}

static bool lower(tw_partition *partition, tw_call *call) {
  bool is_widened = widens(partition, call);
  if (TW_KEEPS(TOTALS) && !is_widened && !fits_floats(call->node, call->inputs[0]))
    return tw_lower_totals(partition, call);
  const tw_reduction *reduction = call->state;
  reduce *r = TW_PLAN_NEW(partition, reduce, 1);
  size_t most_runs = (size_t)reduction->walk.rank / 2 + 1;
  stage *stages = TW_PLAN_NEW(partition, stage, MOST_STAGES_PER_RUN * most_runs);
  if (!r || !stages) return false;
  *r = (reduce){tw_input_value(partition->node, 0)->tensor, call->outputs[0], .stages = stages};
  if (is_widened) {
    r->widen = partition->kernels->maps[TW_MAP_DEQUANTIZE_I16];
    r->scratch_bytes = tw_aligned_size(tw_tensor_count(r->input) * sizeof(float));
  }
  int runs = plan_stages(partition, r, reduction);
  stage *last = &stages[r->stage_count - 1];
  double divisor = reduction->reducer == TW_REDUCE_MEAN ? (double)reduction->count : 1;
  double ratio = reduction->rescales ? (double)r->input->scale / r->output->scale / divisor : 1;
  if (is_widened) {
    r->quantize = partition->kernels->maps[TW_MAP_QUANTIZE_I16];
    r->quantization =
        (tw_map_constants){INT16_MIN, INT16_MAX, .a_scale = (float)TW_MIN(ratio, 0x1p16)};
  } else if (r->input->type == TWITE_BOOL) {
    r->stages->constants.zero_point = 0;
    r->quantize = partition->kernels->maps[TW_MAP_QUANTIZE];
    r->quantization = (tw_map_constants){.a_scale = 1, .range = {.high = 1}};
  } else if (tw_is_byte(r->input)) {
    r->in_fixed_point = partition->lowering->builtin_rounding && reduction->rescales &&
                        reduction->reducer == TW_REDUCE_MEAN;
    if (r->in_fixed_point) r->rounding = tw_total_rounding_of(call);
    size_t longest = runs > 1 ? TW_LONGEST_EXACT_SUM : TW_LONGEST_BYTE_SUM;
    if (reduction->count > longest) return tw_lower_on_reference(partition, call);
    r->quantize = partition->kernels->maps[TW_MAP_QUANTIZE];
    r->quantization.a_scale = (float)TW_MIN(ratio, 256);
    r->quantization.range = tw_byte_range_of(r->output, 0);
  } else {
    last->constants.scale = (float)(1 / divisor);
    r->scratch_bytes = last->scratch_offset;
  }
  tw_step *step = tw_emit(partition->lowering, call->node, "reduce", run, r);
  if (!step) return false;
  step->shared_scratch_bytes = r->scratch_bytes;
  step->thread_scratch_bytes = sizeof(float) * 2 * WIDEST_FOLDED;
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *input = tw_node_input(subgraph, node, 0);
  bool has_scale = input->type == TWITE_INT16 && input->scale != 0;
  bool has_totals = input->type == TWITE_FLOAT32 || input->type == TWITE_INT32 ||
                    input->type == TWITE_INT64 ||
                    (input->type == TWITE_INT16 && !(has_scale && node->code == TW_REDUCE_PROD));
  return fits_floats(node, input) || (TW_KEEPS(TOTALS) && has_totals) ? NULL : TW_DECLINE_TYPES;
}

/* Shorter rows are faster as floats. */
static bool takes_halves(const tw_partition *partition, const tw_call *call) {
  const tw_walk *walk = &((const tw_reduction *)call->state)->walk;
  return call->node->code != TW_REDUCE_PROD && walk->rank > 0 &&
         (walk->extents[walk->rank - 1] >= partition->kernels->lanes ||
          walk->strides[walk->rank - 1][0] != 0);
}

const tw_cpu_op tw_cpu_reduce = {decline, .lower = lower, .takes_halves = takes_halves};

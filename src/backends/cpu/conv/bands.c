/* A chain of 2D layers runs depth first, a band of lines at a time. What passes between them stays
 * in cache, and takes no room in the arena.
 *
 *   to compute some lines of a layer, for each band of them
 *     have the layer before compute those of the band's input lines that it has not yet
 *     compute the band, into the next layer's buffer or into the chain's output
 *
 * A depthwise layer's buffer is a ring of lines. A dense layer needs its lines in order, so the few
 * that two bands share are moved to the start of its buffer. */
#include "backends/cpu/conv/bands.h"

#include "backends/cpu/conv/dense.h"
#include "backends/cpu/conv/depthwise.h"
#include "backends/cpu/tuning.h"

#define BAND_PIXELS ((size_t)12 * TW_TILE_ROWS)
/* Threads each compute the lines that they both need, which should be a small part of the work. */
#define LINES_PER_SHARED_LINE 6

typedef struct stage {
  tw_dense *dense; /* Exactly one of these two is not NULL. */
  tw_depthwise_layer *depthwise;
  tw_axis height;
  size_t width, band_lines;
  size_t input_line_bytes, output_line_bytes;
  size_t buffer_lines;          /* of its input; the first stage reads the whole image instead */
  size_t buffer_at, scratch_at; /* in a thread's scratch */
} stage;

typedef struct chain {
  const tw_tensor *input, *output;
  size_t batches, count, tasks;
  stage stages[TW_MOST_BAND_LAYERS];
} chain;

/* One thread's pass down part of an image. The buffer of stage i has its input lines up to
 * `filled[i]`, and counts its slots from line `origin[i]`. */
typedef struct pass {
  const chain *chain;
  size_t batch;
  char *scratch;
  size_t origin[TW_MOST_BAND_LAYERS], filled[TW_MOST_BAND_LAYERS];
} pass;

static size_t span_of(const tw_axis *axis) {
  return (size_t)(axis->filter - 1) * (size_t)axis->dilation + 1;
}

/* The input line under a tap of an output line, or the nearest edge of the input. */
static size_t input_line(const stage *s, size_t line, int32_t tap, int64_t beyond) {
  return (size_t)TW_CLAMP(tw_axis_position(&s->height, (int64_t)line, tap) + beyond, 0,
                          s->height.input);
}

static void compute(pass *p, size_t i, size_t first, size_t end, char *output);

/* Brings input lines [first, end) into the buffer of stage i. */
static void fill(pass *p, size_t i, size_t first, size_t end) {
  const stage *s = &p->chain->stages[i];
  char *buffer = p->scratch + s->buffer_at;
  size_t *filled = &p->filled[i], bytes = s->input_line_bytes;
  if (s->dense) {
    if (*filled > first)
      memmove(buffer, buffer + (first - p->origin[i]) * bytes, (*filled - first) * bytes);
    p->origin[i] = first;
  }
  for (*filled = TW_MAX(*filled, first); *filled < end;) {
    size_t slot = (*filled - p->origin[i]) % s->buffer_lines;
    size_t count = TW_MIN(end - *filled, s->buffer_lines - slot);
    compute(p, i - 1, *filled, *filled + count, buffer + slot * bytes);
    *filled += count;
  }
}

/* Computes output lines [first, end) of stage i. */
static void compute(pass *p, size_t i, size_t first, size_t end, char *output) {
  const stage *s = &p->chain->stages[i];
  const char *input = i > 0 ? p->scratch + s->buffer_at
                            : (const char *)p->chain->input->data +
                                  p->batch * (size_t)s->height.input * s->input_line_bytes;
  for (size_t y = first, count; y < end; y += count, output += count * s->output_line_bytes) {
    count = TW_MIN(end - y, s->band_lines);
    if (i > 0)
      fill(p, i, input_line(s, y, 0, 0), input_line(s, y + count - 1, s->height.filter - 1, 1));
    size_t number = p->batch * (size_t)s->height.output + y;
    char *scratch = p->scratch + s->scratch_at;
    if (s->depthwise) {
      tw_depthwise_lines(s->depthwise, input, s->buffer_lines, number, count, output, scratch);
    } else if (s->dense->is_pointwise) {
      tw_dense_pixels(s->dense, number * s->width, count * s->width,
                      input + (y - p->origin[i]) * s->input_line_bytes, output, scratch);
    } else {
      tw_dense_lines(s->dense, input, p->origin[i], number, count, output, scratch);
    }
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const chain *c = job->state;
  const stage *last = &c->stages[c->count - 1];
  size_t height = (size_t)last->height.output, total = c->batches * height;
  size_t end = tw_share_start(total, c->tasks, task + 1);
  for (size_t line = tw_share_start(total, c->tasks, task), count; line < end; line += count) {
    pass p = {c, line / height, tw_thread_scratch(job->workspace, thread), .origin = {0}};
    for (const stage *s = c->stages; s <= last; s++) {
      if (s->depthwise) tw_depthwise_start(s->depthwise, p.scratch + s->scratch_at);
    }
    count = TW_MIN(end - line, height - line % height);
    compute(&p, c->count - 1, line % height, line % height + count,
            (char *)c->output->data + line * last->output_line_bytes);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  return tw_run_tasks(state, workspace, true, ((const chain *)state)->tasks, run_task);
}

/* ---- Which chains pay ---- */

static size_t band_lines_of(const tw_convolution *shape) {
  return tw_divide_up(BAND_PIXELS, (size_t)shape->axes[TW_WIDTH].output);
}

static size_t input_line_bytes_of(const tw_convolution *shape) {
  return (size_t)shape->axes[TW_WIDTH].input * shape->input_channels *
         tw_type_size(shape->input->type);
}

static size_t buffer_lines_of(const tw_convolution *shape) {
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  size_t lines = (band_lines_of(shape) - 1) * (size_t)height->stride + span_of(height);
  return TW_MIN(lines, (size_t)height->input);
}

static size_t weight_bytes_of(const tw_convolution *shape) {
  return tw_tensor_count(shape->filter) * tw_type_size(shape->input->type);
}

/* How many input lines two threads both need, if they both need `shared` output lines. */
static size_t shared_input_lines(const tw_axis *height, size_t shared) {
  size_t stride = (size_t)height->stride;
  return shared * stride + TW_MAX(span_of(height), stride) - stride;
}

static bool suits_as_member(const tw_partition *partition, const tw_plan_node *node) {
  const tw_convolution *shape = &node->convolution;
  if (tw_code_of(node) != TW_CONV_2D && tw_code_of(node) != TW_DEPTHWISE_CONV_2D) return false;
  if (tw_depthwise_suits(partition, shape)) return shape->input_channels == shape->output_channels;
  bool is_dynamic = shape->input->type == TWITE_FLOAT32 && shape->filter->quantization.count > 0;
  return shape->groups == 1 && !is_dynamic && weight_bytes_of(shape) <= TW_MOST_BAND_WEIGHT_BYTES;
}

/* Whether the second of two neighbours can take the first's result line by line. */
static bool can_follow(const tw_plan_node *first) {
  const tw_tensor *passed = tw_result_tensor(first);
  const tw_convolution *shape = &first->next_member->convolution;
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  /* An image that is one pixel wide is computed as a single line, and an epilogue may have written
   * its result through a reshape. */
  return tw_tensor_count(passed) <= INT32_MAX && tw_is_fixed(shape) &&
         span_of(height) >= (size_t)height->stride && shape->axes[TW_WIDTH].input > 1 &&
         tw_shape_equal(&passed->shape, &first->own_result->shape);
}

/* Buffers and weights must fit in cache together, and threads must not repeat much work. A chain
 * that has just taken a second dense layer in a row leaves room for a depthwise one after it, since
 * an expansion is the worst place to stop. */
static bool fits(const tw_partition *partition, const tw_convolution *const *shapes, size_t count,
                 bool may_expand) {
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool), bytes = 0;
  size_t shared = may_expand ? 2 : 0,
         ratio = (size_t)LINES_PER_SHARED_LINE * (count + may_expand > 3 ? 2 : 1);
  for (; count > 1; count--) {
    const tw_convolution *shape = shapes[count - 1];
    const tw_axis *height = &shape->axes[TW_HEIGHT];
    shared = shared_input_lines(height, shared);
    if (threads > 1 &&
        shape->batches * (size_t)height->input / (threads * ratio) < TW_MAX(shared, 1))
      return false;
    bytes =
        tw_size_add(bytes, tw_size_multiply(buffer_lines_of(shape), input_line_bytes_of(shape)));
    bytes = tw_size_add(bytes, weight_bytes_of(shape));
  }
  return bytes <= (may_expand ? TW_BAND_CHAIN_BYTES / 2 : TW_BAND_CHAIN_BYTES);
}

bool tw_bands_pay(const tw_partition *partition, const tw_plan_node *leader) {
  const tw_convolution *shapes[TW_MOST_BAND_LAYERS];
  size_t count = 0, dense_in_a_row = 0;
  TW_EACH_MEMBER(member, leader) {
    const tw_convolution *shape = &member->convolution;
    if (count == TW_MOST_BAND_LAYERS || !suits_as_member(partition, member)) return false;
    if (member->next_member && !can_follow(member)) return false;
    dense_in_a_row = shape->groups > 1 ? 0 : dense_in_a_row + 1;
    /* Only a large tensor is worth a cut in the GEMMs on both of its sides, or a longer chain. */
    bool is_block = dense_in_a_row < 2 && count < (leader->convolution.groups > 1 ? 2 : 3);
    size_t least = is_block ? TW_SMALLEST_BANDED_BYTES : 4 * TW_SMALLEST_BANDED_BYTES;
    if (count > 0 && shapes[count - 1]->groups > 1) least = TW_SMALLEST_BANDED_BYTES;
    if (count > 0 && shape->input->bytes < least) return false;
    shapes[count++] = shape;
  }
  return fits(partition, shapes, count, dense_in_a_row > 1);
}

/* ---- Planning ---- */

static bool plan_stage(tw_partition *partition, const tw_layer *layer, stage *s) {
  const tw_convolution *shape = &layer->shape;
  s->height = shape->axes[TW_HEIGHT];
  s->width = (size_t)shape->axes[TW_WIDTH].output;
  s->band_lines = band_lines_of(shape);
  s->buffer_lines = buffer_lines_of(shape);
  s->input_line_bytes = input_line_bytes_of(shape);
  s->output_line_bytes = s->width * shape->output_channels * layer->epilogue.element_size;
  if (shape->groups > 1) {
    s->depthwise = TW_PLAN_NEW(partition, tw_depthwise_layer, 1);
    return s->depthwise && tw_plan_depthwise(partition, layer, s->depthwise);
  }
  s->dense = TW_PLAN_NEW(partition, tw_dense, 1);
  return s->dense && tw_plan_dense(partition, layer, true, s->dense);
}

/* Returns the bytes of scratch. The dense layers share theirs, which keeps nothing between bands.
 */
static size_t lay_out(chain *c) {
  size_t bytes = 0, for_dense = 0;
  stage *first = c->stages, *end = first + c->count;
  first->buffer_lines = (size_t)first->height.input;
  if (first->dense) first->band_lines = SIZE_MAX; /* It cuts blocks of its own. */
  for (stage *s = first; s < end; s++) {
    s->buffer_at = bytes;
    if (s > first) bytes += tw_aligned_size(s->buffer_lines * s->input_line_bytes);
    s->scratch_at = bytes;
    if (s->depthwise) bytes = tw_size_add(bytes, tw_depthwise_scratch_bytes(s->depthwise));
    if (s->dense) for_dense = TW_MAX(for_dense, tw_dense_scratch_bytes(s->dense));
  }
  for (stage *s = first; s < end; s++) {
    if (s->dense) s->scratch_at = bytes;
  }
  return tw_size_add(bytes, for_dense);
}

/* Each task starts its buffers anew, so there are only as many as keep that cheap. */
static size_t count_tasks(const tw_partition *partition, const chain *c, uint64_t multiply_adds) {
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool), shared = 0;
  size_t tasks =
      tw_task_count(partition, (double)multiply_adds / (double)partition->kernels->lanes);
  for (const stage *s = c->stages + c->count - 1; s > c->stages && tasks > threads; s--) {
    shared = shared_input_lines(&s->height, shared);
    if (shared == 0) continue;
    size_t lines = c->batches * (size_t)s->height.input;
    size_t rounds = lines / (threads * 4 * LINES_PER_SHARED_LINE * shared);
    tasks = TW_CLAMP(rounds * threads, threads, tasks);
  }
  return tasks;
}

bool tw_lower_bands(tw_partition *partition, const tw_layer *layers, size_t count) {
  chain *c = TW_PLAN_NEW(partition, chain, 1);
  if (!c) return false;
  c->input = layers->shape.input, c->output = layers[count - 1].epilogue.output;
  c->batches = layers->shape.batches, c->count = count;
  uint64_t multiply_adds = 0;
  bool has_depthwise = false;
  for (size_t i = 0; i < count; i++) {
    if (!plan_stage(partition, &layers[i], &c->stages[i])) return false;
    multiply_adds += tw_layer_multiply_adds(&layers[i]);
    has_depthwise |= c->stages[i].depthwise != NULL;
  }
  c->tasks = count_tasks(partition, c, multiply_adds);
  const char *name = has_depthwise ? "depthwise bands" : "dense bands";
  tw_step *step = tw_emit(partition->lowering, layers->node, name, run, c);
  if (!step) return false;
  step->multiply_adds = multiply_adds;
  step->thread_scratch_bytes = lay_out(c);
  return true;
}

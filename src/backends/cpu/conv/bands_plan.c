/* Plans the chains that bands.h describes. */
#include "backends/cpu/conv/bands.h"
#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"
#include "base/selection.h"

#define BAND_PIXELS ((size_t)12 * TW_TILE_ROWS)
#define MATRIX_BAND_ROWS ((size_t)16 * TW_TILE_ROWS)
/* Threads each compute the lines that they both need, which should be a small part of the work. */
#define LINES_PER_SHARED_LINE 6

/* What both the choice of a chain and its plan start from. */
typedef struct outline {
  size_t count;
  const tw_convolution *shapes[TW_MOST_BAND_LAYERS];
  size_t shortcuts[TW_MOST_BAND_LAYERS], band_lines[TW_MOST_BAND_LAYERS]; /* as in a stage */
  size_t buffer_lines[TW_MOST_BAND_LAYERS];
} outline;

static size_t span_of(const tw_axis *axis) {
  return (size_t)(axis->filter - 1) * (size_t)axis->dilation + 1;
}

/* A depthwise kernel that takes two lines at a time is worth a taller band, but not a long one. */
static size_t band_lines_of(const tw_partition *partition, const tw_convolution *shape) {
  size_t width = (size_t)shape->axes[TW_WIDTH].output;
  bool in_pairs = partition->kernels->depthwise_pair && shape->input->type == TWITE_FLOAT32 &&
                  width <= 2 * BAND_PIXELS;
  return tw_round_up(tw_divide_up(BAND_PIXELS, width), in_pairs ? 2 : 1);
}

static size_t input_line_bytes_of(const tw_convolution *shape) {
  return (size_t)shape->axes[TW_WIDTH].input * shape->input_channels *
         tw_type_size(shape->input->type);
}

static size_t buffer_lines_of(const tw_convolution *shape, size_t band_lines) {
  const tw_axis *height = &shape->axes[TW_HEIGHT];
  size_t lines = (band_lines - 1) * (size_t)height->stride + span_of(height);
  return TW_MIN(lines, (size_t)height->input);
}

static size_t weight_bytes_of(const tw_convolution *shape) {
  return tw_tensor_count(shape->filter) * tw_type_size(shape->input->type);
}

/* Whether each output line lies over the input line of the same number. */
static bool keeps_lines(const tw_axis *height) {
  return height->stride == 1 && height->input == height->output && height->padding >= 0 &&
         (size_t)height->padding < span_of(height);
}

/* Lets stage `last` read the input of stage `first`, if it can. No buffer serves two such readers.
 */
static bool add_shortcut(outline *o, size_t first, size_t last) {
  if (o->shortcuts[last] == first) return true;
  size_t lines = o->band_lines[last];
  for (size_t i = first; i <= last; i++) {
    const tw_axis *height = &o->shapes[i]->axes[TW_HEIGHT];
    if (!keeps_lines(height) || o->shortcuts[i] == first) return false;
    lines += span_of(height) - 1;
  }
  if (o->shortcuts[last] || o->shapes[last]->groups > 1) return false;
  /* With room to spare, a dense layer's buffer is seldom moved. */
  if (o->shapes[first]->groups == 1) lines *= 2;
  o->shortcuts[last] = first;
  o->buffer_lines[first] =
      TW_CLAMP(lines, o->buffer_lines[first], (size_t)o->shapes[first]->axes[TW_HEIGHT].input);
  return true;
}

/* Fails if there are too many members, or if their shortcuts do not suit. */
static bool draw_outline(const tw_partition *partition, const tw_plan_node *leader, outline *o) {
  const tw_value *images[TW_MOST_BAND_LAYERS];
  o->count = 0;
  TW_EACH_MEMBER(member, leader) {
    size_t last = o->count++;
    if (last == TW_MOST_BAND_LAYERS) return false;
    images[last] = tw_input_value(member, 0);
    o->shapes[last] = &member->convolution;
    o->shortcuts[last] = 0, o->band_lines[last] = band_lines_of(partition, o->shapes[last]);
    o->buffer_lines[last] = buffer_lines_of(o->shapes[last], o->band_lines[last]);
    for (int i = member->own_input_count; TW_KEEPS(MAPS) && i < member->input_count; i++) {
      const tw_operand *input = &member->inputs[i];
      for (size_t first = 1; first <= last; first++) {
        if (input->value != images[first]) continue;
        const tw_tensor *tensor = input->value->tensor;
        bool is_alike = tw_is_dense(input) && tensor->bytes == member->own_result->bytes &&
                        tw_shape_equal(&tensor->shape, &member->own_result->shape);
        if (!is_alike || !add_shortcut(o, first, last)) return false;
      }
    }
  }
  return true;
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
static bool fits(const tw_partition *partition, const outline *o, bool may_expand) {
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool), bytes = 0;
  size_t shared = may_expand ? 2 : 0,
         ratio = (size_t)LINES_PER_SHARED_LINE * (o->count + may_expand > 3 ? 2 : 1);
  for (size_t i = o->count - 1; i > 0; i--) {
    const tw_convolution *shape = o->shapes[i];
    const tw_axis *height = &shape->axes[TW_HEIGHT];
    shared = shared_input_lines(height, shared);
    if (threads > 1 &&
        shape->batches * (size_t)height->input / (threads * ratio) < TW_MAX(shared, 1))
      return false;
    bytes = tw_size_add(bytes, tw_size_multiply(o->buffer_lines[i], input_line_bytes_of(shape)));
    bytes = tw_size_add(bytes, weight_bytes_of(shape));
  }
  return bytes <= (may_expand ? TW_BAND_CHAIN_BYTES / 2 : TW_BAND_CHAIN_BYTES);
}

/* The bytes that stay in cache because stage i is not the start of a step: its input, or a larger
 * shortcut that passes it by. */
static size_t kept_bytes(const outline *o, size_t i) {
  size_t bytes = o->shapes[i]->input->bytes;
  for (size_t last = i; last < o->count; last++) {
    size_t first = o->shortcuts[last];
    if (first && first <= i) bytes = TW_MAX(bytes, o->shapes[first]->input->bytes);
  }
  return bytes;
}

/* Each band reads both matrices again. That must take less than the round trip of the rows between
 * them, as it does in a transformer's feed-forward block if the weights are narrow. */
static bool matrices_pay(const tw_partition *partition, const outline *o) {
  const tw_convolution *first = o->shapes[0], *second = o->shapes[1];
  size_t weight_size = tw_weights_are_symmetric(first->filter) ? 1
                       : partition->lowering->allow_fp16       ? 2
                                                               : 4;
  size_t weights = tw_size_add(first->input_channels, second->output_channels) * weight_size;
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool);
  return o->count == 2 && !o->shortcuts[1] && tw_is_fixed(first) && tw_is_fixed(second) &&
         first->output_channels == second->input_channels &&
         second->input->bytes >= TW_SMALLEST_BANDED_MATRIX_BYTES &&
         (size_t)second->axes[TW_WIDTH].input >= 2 * threads * MATRIX_BAND_ROWS &&
         weights <= 4 * MATRIX_BAND_ROWS * tw_type_size(second->input->type);
}

bool tw_bands_pay(const tw_partition *partition, const tw_plan_node *leader) {
  outline o;
  if (!draw_outline(partition, leader, &o)) return false;
  if (tw_code_of(leader) == TW_FULLY_CONNECTED)
    return tw_code_of(leader->next_member) == TW_FULLY_CONNECTED && matrices_pay(partition, &o);
  size_t i = 0, dense_in_a_row = 0;
  TW_EACH_MEMBER(member, leader) {
    if (!suits_as_member(partition, member) || (member->next_member && !can_follow(member)))
      return false;
    dense_in_a_row = member->convolution.groups > 1 ? 0 : dense_in_a_row + 1;
    /* Only a large tensor is worth a cut in the GEMMs on both of its sides, or a longer chain. */
    bool is_block = dense_in_a_row < 2 && i < (leader->convolution.groups > 1 ? 2 : 3);
    size_t least = is_block ? TW_SMALLEST_BANDED_BYTES : 4 * TW_SMALLEST_BANDED_BYTES;
    if (i > 0 && o.shapes[i - 1]->groups > 1) least = TW_SMALLEST_BANDED_BYTES;
    if (i > 0 && kept_bytes(&o, i) < least) return false;
    i++;
  }
  return fits(partition, &o, dense_in_a_row > 1);
}

/* ---- Planning ---- */

static bool plan_stage(tw_partition *partition, const tw_layer *layer, tw_band_stage *s) {
  const tw_convolution *shape = &layer->shape;
  s->height = shape->axes[TW_HEIGHT];
  s->width = (size_t)shape->axes[TW_WIDTH].output;
  s->input_line_bytes = input_line_bytes_of(shape);
  s->output_line_bytes = s->width * shape->output_channels * layer->epilogue.element_size;
  if (layer->node->code == TW_FULLY_CONNECTED) { /* Each row counts as a line. */
    s->height = shape->axes[TW_WIDTH];
    s->input_line_bytes /= s->width, s->output_line_bytes /= s->width;
    s->width = 1;
    s->buffer_lines = s->band_lines = MATRIX_BAND_ROWS;
  }
  if (shape->groups > 1) {
    s->depthwise = TW_PLAN_NEW(partition, tw_depthwise_layer, 1);
    return s->depthwise && tw_plan_depthwise(partition, layer, s->depthwise);
  }
  s->dense = TW_PLAN_NEW(partition, tw_dense, 1);
  return s->dense && tw_plan_dense(partition, layer, true, s->dense);
}

/* Returns the bytes of scratch. The dense layers share theirs, which keeps nothing between bands.
 */
static size_t lay_out(tw_chain *c) {
  size_t bytes = 0, for_dense = 0;
  tw_band_stage *first = c->stages, *end = first + c->count;
  first->buffer_lines = (size_t)first->height.input;
  if (first->dense) first->band_lines = SIZE_MAX; /* It cuts blocks of its own. */
  for (tw_band_stage *s = first; s < end; s++) {
    s->buffer_at = bytes;
    if (s > first) bytes += tw_aligned_size(s->buffer_lines * s->input_line_bytes);
    s->scratch_at = bytes;
    if (s->depthwise) bytes = tw_size_add(bytes, tw_depthwise_scratch_bytes(s->depthwise));
    if (s->dense) for_dense = TW_MAX(for_dense, tw_dense_scratch_bytes(s->dense));
  }
  for (tw_band_stage *s = first; s < end; s++) {
    if (s->dense) s->scratch_at = bytes;
  }
  return tw_size_add(bytes, for_dense);
}

/* Each task starts its buffers anew, so there are only as many as keep that cheap. */
static size_t count_tasks(const tw_partition *partition, const tw_chain *c,
                          uint64_t multiply_adds) {
  size_t threads = (size_t)tw_pool_size(partition->lowering->pool), shared = 0;
  size_t tasks =
      tw_task_count(partition, (double)multiply_adds / (double)partition->kernels->lanes);
  const tw_band_stage *last = c->stages + c->count - 1;
  if (last->dense && last->dense->streams_weights) {
    size_t rounds = (size_t)last->height.output / (threads * 4 * last->band_lines);
    tasks = TW_MIN(tasks, TW_MAX(rounds, 1) * threads);
  }
  for (const tw_band_stage *s = last; s > c->stages && tasks > threads; s--) {
    shared = shared_input_lines(&s->height, shared);
    if (shared == 0) continue;
    size_t lines = c->batches * (size_t)s->height.input;
    size_t rounds = lines / (threads * 4 * LINES_PER_SHARED_LINE * shared);
    tasks = TW_CLAMP(rounds * threads, threads, tasks);
  }
  return tasks;
}

bool tw_lower_bands(tw_partition *partition, const tw_plan_node *leader, const tw_layer *layers) {
  outline o;
  draw_outline(partition, leader, &o);
  size_t count = o.count;
  tw_chain *c = TW_PLAN_NEW(partition, tw_chain, 1);
  if (!c || !(c->stages = TW_PLAN_NEW(partition, tw_band_stage, count))) return false;
  c->input = layers->shape.input, c->output = layers[count - 1].epilogue.output;
  c->batches = layers->shape.batches, c->count = count;
  uint64_t multiply_adds = 0;
  bool has_depthwise = false;
  for (size_t i = 0; i < count; i++) {
    c->stages[i] = (tw_band_stage){.band_lines = o.band_lines[i],
                                   .buffer_lines = o.buffer_lines[i],
                                   .shortcut = o.shortcuts[i]};
    if (!plan_stage(partition, &layers[i], &c->stages[i])) return false;
    multiply_adds += tw_layer_multiply_adds(&layers[i]);
    has_depthwise |= c->stages[i].depthwise != NULL;
  }
  c->tasks = count_tasks(partition, c, multiply_adds);
  const char *name = has_depthwise ? "depthwise bands" : "dense bands";
  tw_step *step = tw_emit(partition->lowering, layers->node, name, tw_bands_run, c);
  if (!step) return false;
  step->multiply_adds = multiply_adds;
  step->thread_scratch_bytes = lay_out(c);
  return true;
}

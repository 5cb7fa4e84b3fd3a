/* Operators that trade blocks of space for depth or for batches: SPACE_TO_DEPTH, DEPTH_TO_SPACE,
 * SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND. */
#include "ops/support/rearrange.h"

enum { FROM_SPACE, TO_SPACE };

typedef struct depth_options {
  int32_t block_size;
} depth_options;

static const tw_options_layout space_to_depth_layout =
    TW_LAYOUT(depth_options, TW_FROM_TABLE, 19, TW_FIELD(depth_options, block_size, INT32, 0, 0));
static const tw_options_layout depth_to_space_layout =
    TW_LAYOUT(depth_options, TW_FROM_TABLE, 94, TW_FIELD(depth_options, block_size, INT32, 0, 0));

static bool check_depth(tw_call *call) {
  int32_t block = ((const depth_options *)call->options)->block_size;
  TW_REQUIRE(call, block > 0, "its block_size %d is not positive", (int)block);
  return true;
}

/* Multiplies or divides dimension d of what began as the input's shape. The factor is positive. */
static bool scale_dim(tw_call *call, tw_shape *shape, int d, int32_t factor, bool grows) {
  int64_t extent = shape->dims[d];
  TW_REQUIRE(call, grows ? extent * factor <= INT32_MAX : extent % factor == 0,
             "dimension %d of " TW_TENSOR " is %s blocks of %d", d, TW_OF(call->inputs[0]),
             grows ? "too large for" : "not made of whole", (int)factor);
  shape->dims[d] = (int32_t)(grows ? extent * factor : extent / factor);
  return true;
}

static bool prepare_depth(tw_call *call) {
  int32_t block = ((const depth_options *)call->options)->block_size;
  bool to_space = call->variant == TO_SPACE;
  tw_shape shape = call->inputs[0]->shape;
  if (!tw_require_rank(call, call->inputs[0], 4, 4)) return false;
  for (int d = 1; d <= 2; d++) {
    if (!scale_dim(call, &shape, d, block, to_space) ||
        !scale_dim(call, &shape, 3, block, !to_space)) {
      return false;
    }
  }
  if (!tw_begin_rearrangement(call, &shape)) return false;
  if (tw_shape_count(&shape) == 0) return true;

  /* Within a row of blocks, space is [line][block][run] and depth is [block][line][run]. */
  const tw_shape *deep = to_space ? &call->inputs[0]->shape : &shape;
  ptrdiff_t run = deep->dims[3] / block, row = tw_shape_stride(deep, 1);
  ptrdiff_t outer = to_space ? block : deep->dims[2], inner = to_space ? deep->dims[2] : block;
  tw_walk walk = {0};
  tw_walk_add(&walk, tw_shape_span(deep, 0, 2), TW_STRIDES(row, row));
  tw_walk_add(&walk, (size_t)outer, TW_STRIDES(inner * run, run));
  tw_walk_add(&walk, (size_t)inner, TW_STRIDES(run, outer * run));
  tw_walk_add(&walk, (size_t)run, TW_STRIDES(1, 1));
  return tw_add_copy(call, 0, 0, &walk);
}

#define DEPTH_OP(layout, direction) \
  { \
    .types = TW_EVERY_TYPE("T > T"), .options = &(layout), .variant = (direction), \
    .check = check_depth, .prepare = prepare_depth, .run = tw_run_rearrangement, \
  }

const tw_op tw_op_SPACE_TO_DEPTH = DEPTH_OP(space_to_depth_layout, FROM_SPACE);
const tw_op tw_op_DEPTH_TO_SPACE = DEPTH_OP(depth_to_space_layout, TO_SPACE);

/* One dimension of space. With `margin` more positions before it, it is cut into blocks: position p
 * is in block p / size, and goes to the batches of phase p % size. */
typedef struct blocking {
  int32_t size, margin;
} blocking;

static void add_steps(const tw_call *call, tw_walk *walk, int64_t count, tw_stepping in_space,
                      tw_stepping in_batches) {
  bool to_space = call->variant == TO_SPACE;
  tw_walk_add_steps(walk, count, to_space ? in_space : in_batches,
                    to_space ? in_batches : in_space);
}

/* The pieces are the end of a first block, whole blocks, and the start of a last block. */
static void cut_into_blocks(const tw_call *call, const tw_shape *space, const tw_shape *batched,
                            int d, blocking blocks, ptrdiff_t phase_stride, tw_pieces *pieces) {
  int64_t size = blocks.size, at = TW_MAX(blocks.margin, 0);
  int64_t end = TW_MIN((int64_t)blocks.margin + space->dims[d], batched->dims[d] * size);
  while (at < end) {
    int64_t phase = at % size, phases = TW_MIN(size - phase, end - at);
    int64_t count = phases == size ? (end - at) / size : 1;
    tw_walk *walk = &pieces->walks[pieces->count++];
    add_steps(call, walk, count, TW_ALONG(space, d, at - blocks.margin, size),
              TW_ALONG(batched, d, at / size, 1));
    add_steps(call, walk, phases, TW_ALONG(space, d, 0, 1), (tw_stepping){phase_stride, phase, 1});
    at += count * phases;
  }
}

/* Reads the blocks of dimensions 1 to `last`, and works out the output's shape. */
static bool read_blocks(tw_call *call, int last, blocking *blocks, tw_shape *shape) {
  const tw_tensor *sizes = call->inputs[1], *margins = call->inputs[2];
  bool to_space = call->variant == TO_SPACE;
  if (!tw_require_shape(call, margins, &(tw_shape){2, {last, 2}})) return false;
  for (int d = 1; d <= last; d++) {
    const int32_t *pair = (const int32_t *)margins->data + 2 * (size_t)(d - 1);
    blocks[d] = (blocking){((const int32_t *)sizes->data)[d - 1], pair[0]};
    TW_REQUIRE(call, blocks[d].size > 0, TW_TENSOR " must be positive", TW_OF(sizes));
    TW_REQUIRE(call, !to_space || (pair[0] >= 0 && pair[1] >= 0), TW_TENSOR " must not be negative",
               TW_OF(margins));
    int64_t both = (int64_t)pair[0] + pair[1];
    int64_t extent =
        to_space ? (int64_t)shape->dims[d] * blocks[d].size - both : shape->dims[d] + both;
    TW_REQUIRE(call, extent >= 0 && extent <= INT32_MAX,
               TW_TENSOR " would give dimension %d the extent %lld", TW_OF(margins), d,
               (long long)extent);
    shape->dims[d] = (int32_t)extent;
    if (!to_space && !scale_dim(call, shape, d, blocks[d].size, false)) return false;
    if (!scale_dim(call, shape, 0, blocks[d].size, !to_space)) return false;
  }
  return true;
}

/* The blocks that hold no padding. */
static void find_core(const tw_call *call, const blocking *blocks) {
  tw_rearrangement *work = call->state;
  const tw_shape *space = &call->inputs[0]->shape, *batched = &call->outputs[0]->shape;
  work->has_core = true, work->core[0] = batched->dims[0];
  for (int d = 1; d < batched->rank; d++) {
    int64_t size = blocks[d].size, first = (TW_MAX(blocks[d].margin, 0) + size - 1) / size;
    int64_t end = TW_MIN(((int64_t)blocks[d].margin + space->dims[d]) / size, batched->dims[d]);
    work->leading[d] = (int32_t)first, work->core[d] = (int32_t)TW_MAX(end - first, 0);
    work->has_core &= end > first;
  }
}

static bool prepare_batch(tw_call *call) {
  const tw_tensor *input = call->inputs[0], *sizes = call->inputs[1];
  bool to_space = call->variant == TO_SPACE;
  if (!tw_require_rank(call, sizes, 1, 1)) return false;
  int last = sizes->shape.dims[0];
  TW_REQUIRE(call, last < input->shape.rank, TW_TENSOR " has too many entries for " TW_TENSOR,
             TW_OF(sizes), TW_OF(input));
  blocking blocks[TWITE_MAX_RANK];
  for (int d = 0; d < TWITE_MAX_RANK; d++) blocks[d] = (blocking){1, 0};
  tw_shape shape = input->shape;
  if (!read_blocks(call, last, blocks, &shape) || !tw_begin_rearrangement(call, &shape) ||
      (!to_space && !tw_fill_with_zero_point(call))) {
    return false;
  }
  if (input->bytes == 0 || tw_shape_count(&shape) == 0) return true;

  if (!to_space) find_core(call, blocks);
  const tw_shape *space = to_space ? &shape : &input->shape;
  const tw_shape *batched = to_space ? &input->shape : &shape;
  tw_pieces *pieces = tw_call_allocate(call, (size_t)shape.rank, sizeof *pieces);
  if (!pieces) return false;
  ptrdiff_t phase_stride = space->dims[0] * tw_shape_stride(batched, 0);
  for (int d = shape.rank - 1; d >= 0; d--) {
    cut_into_blocks(call, space, batched, d, blocks[d], phase_stride, &pieces[d]);
    phase_stride *= blocks[d].size;
  }
  return tw_add_nested_copies(call, pieces, shape.rank);
}

#define BATCH_OP(direction) \
  { \
    .types = TW_EVERY_TYPE("T int32 int32 > T"), .shape_inputs = 1 << 1 | 1 << 2, \
    .variant = (direction), .check = tw_check_one_scale, .prepare = prepare_batch, \
    .run = tw_run_rearrangement, \
  }

const tw_op tw_op_SPACE_TO_BATCH_ND = BATCH_OP(FROM_SPACE);
const tw_op tw_op_BATCH_TO_SPACE_ND = BATCH_OP(TO_SPACE);

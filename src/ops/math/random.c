/* RANDOM_UNIFORM, RANDOM_STANDARD_NORMAL and MULTINOMIAL. For given seeds the numbers are
 * LiteRT's. */
#include <float.h>
#include <math.h>

#include "base/cpu.h"
#include "ops/host.h"
#include "ops/support/philox.h"

#define BLOCK_WORDS 4
#define BATCH_WORDS ((size_t)256)

typedef struct random_options {
  int64_t seed, seed2;
} random_options;

static const tw_options_layout random_layout =
    TW_LAYOUT(random_options, TW_FROM_TABLE, 114, TW_FIELD(random_options, seed, INT64, 0, 0),
              TW_FIELD(random_options, seed2, INT64, 1, 0));

typedef struct stream {
  bool is_seeded;
  uint64_t key, lane;
  uint64_t position; /* in blocks */
} stream;

static void rewind_stream(void *record) { ((stream *)record)->position = 0; }

/* The options tell nodes apart, and are still shared by the copies that inlining makes. */
static stream *stream_of(tw_call *call) {
  static const tw_state_kind kind = {.size = sizeof(stream), .reset = rewind_stream};
  stream *found = tw_call_state(call, &kind, (uintptr_t)call->options);
  if (!found || found->is_seeded) return found;
  const random_options *options = call->options;
  /* LiteRT keeps 32 bits of each seed. Two zeros ask for numbers that differ every time. */
  *found = (stream){true, (uint64_t)(int32_t)options->seed, (uint64_t)(int32_t)options->seed2, 0};
  if (!found->key && !found->lane) *found = (stream){true, tw_nanoseconds(), (uintptr_t)found, 0};
  return found;
}

typedef struct block {
  uint32_t words[BLOCK_WORDS];
} block;

static inline block next_block(stream *from) {
  uint64_t position = from->position++;
  block x = {{(uint32_t)position, (uint32_t)(position >> 32), (uint32_t)from->lane,
              (uint32_t)(from->lane >> 32)}};
  tw_philox(from->key, x.words);
  return x;
}

/* The Box-Muller transform, in place. */
static void make_normal(float pair[2]) {
  float radius = sqrtf(-2 * logf(TW_MAX(pair[0], 1e-7f))), angle = (float)(2 * M_PI * pair[1]);
  pair[0] = radius * sinf(angle);
  pair[1] = radius * cosf(angle);
}

enum { UNIFORM, NORMAL };

static bool prepare_random(tw_call *call) {
  tw_shape shape;
  return tw_require_rank(call, call->inputs[0], 1, 1) &&
         tw_shape_from_values(call, call->inputs[0], &shape) && tw_set_output(call, 0, &shape);
}

static bool run_random(tw_call *call) {
  stream *source = stream_of(call);
  if (!source) return false;
  float *output = call->outputs[0]->data, values[BATCH_WORDS] = {0};
  for (size_t at = 0, total = tw_tensor_count(call->outputs[0]); at < total; at += BATCH_WORDS) {
    size_t count = TW_MIN(total - at, BATCH_WORDS), blocks = tw_divide_up(count, BLOCK_WORDS);
    block bits[BATCH_WORDS / BLOCK_WORDS];
    for (size_t b = 0; b < blocks; b++) bits[b] = next_block(source);
    for (size_t b = 0; b < blocks; b++) {
      for (size_t i = 0; i < BLOCK_WORDS; i++) {
        values[b * BLOCK_WORDS + i] = (float)(int32_t)(bits[b].words[i] & 0x7fffff) * 0x1p-23f;
      }
    }
    for (size_t i = 0; call->variant == NORMAL && i < count; i += 2) make_normal(values + i);
    memcpy(output + at, values, count * sizeof(float));
  }
  return true;
}

#define RANDOM_OP(distribution) \
  { \
    .types = "int32|int64 > float32", .options = &random_layout, .flags = TW_OP_STATEFUL, \
    .shape_inputs = 1 << 0, .variant = (distribution), .prepare = prepare_random, \
    .run = run_random, \
  }

const tw_op tw_op_RANDOM_UNIFORM = RANDOM_OP(UNIFORM);
const tw_op tw_op_RANDOM_STANDARD_NORMAL = RANDOM_OP(NORMAL);

static bool prepare_multinomial(tw_call *call) {
  const tw_tensor *logits = call->inputs[0];
  if (!tw_require_rank(call, logits, 2, 2) || !tw_require_count(call, call->inputs[1], 1)) {
    return false;
  }
  TW_REQUIRE(call, logits->shape.dims[1] > 0, TW_TENSOR " has no class", TW_OF(logits));
  call->scratch_bytes = (size_t)logits->shape.dims[1] * sizeof(double);
  int32_t samples = (int32_t)tw_tensor_integer(call->inputs[1], 0);
  return tw_set_output(call, 0, &(tw_shape){2, {logits->shape.dims[0], samples}});
}

/* A logit that is not finite has no weight. */
static void accumulate_weights(const float *logits, size_t classes, double *sums) {
  double largest = -FLT_MAX, sum = 0;
  for (size_t i = 0; i < classes; i++) {
    if (isfinite(logits[i]) && logits[i] > largest) largest = logits[i];
  }
  for (size_t i = 0; i < classes; i++) {
    if (isfinite(logits[i])) sum += exp(logits[i] - largest);
    sums[i] = sum;
  }
}

static size_t pick_class(const double *sums, size_t classes, const uint32_t words[2]) {
  uint64_t bits = (uint64_t)(words[0] & 0xfffff) << 32 | words[1];
  double point = (double)bits * 0x1p-52 * sums[classes - 1];
  size_t low = 0, high = classes;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (sums[middle] > point) high = middle;
    if (sums[middle] <= point) low = middle + 1;
  }
  return low;
}

static bool run_multinomial(tw_call *call) {
  stream *source = stream_of(call);
  if (!source) return false;
  tw_tensor *output = call->outputs[0];
  size_t classes = (size_t)call->inputs[0]->shape.dims[1], samples = (size_t)output->shape.dims[1];
  stream draws = *source;
  /* TensorFlow sets this many blocks aside for each run. */
  source->position += (uint64_t)output->shape.dims[0] * tw_round_up(samples, 4) * 512;
  const float *logits = call->inputs[0]->data;
  block bits = {{0}};
  for (size_t at = 0, count = tw_tensor_count(output); at < count; logits += classes) {
    accumulate_weights(logits, classes, call->scratch);
    for (size_t end = at + samples; at < end; at++) {
      if (at % 2 == 0) bits = next_block(&draws);
      size_t picked = pick_class(call->scratch, classes, bits.words + at % 2 * 2);
      if (output->type == TWITE_INT32) ((int32_t *)output->data)[at] = (int32_t)picked;
      if (output->type == TWITE_INT64) ((int64_t *)output->data)[at] = (int64_t)picked;
    }
  }
  return true;
}

const tw_op tw_op_MULTINOMIAL = {
    .types = "float32 int32 > int32|int64",
    .options = &random_layout,
    .flags = TW_OP_STATEFUL,
    .shape_inputs = 1 << 1,
    .prepare = prepare_multinomial,
    .run = run_multinomial,
};

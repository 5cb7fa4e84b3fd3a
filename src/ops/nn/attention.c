/* The custom operators of converted language models: attention, and two ways to keep its keys and
 * values. Their tensors are in the order batch, token, head, channel. */
#include "ops/expand/idioms.h"
#include "ops/host.h"

enum { BATCH, TOKEN, HEAD, CHANNEL };

typedef struct attention_options {
  float scale, logit_cap; /* each counts only if it is positive */
} attention_options;

static const tw_options_layout attention_layout = TW_LAYOUT(
    attention_options, TW_FROM_FLEXBUFFER, 0, TW_FIELD(attention_options, scale, FLOAT, 0, 0),
    TW_FIELD(attention_options, logit_cap, FLOAT, 0, 0));

/* Multiplies each head of `rows` by its head of `shared`. Where consecutive heads share one, their
 * rows are stacked for the product. */
static tw_ref multiply_heads(tw_expansion *x, tw_ref rows, tw_ref shared, bool are_grouped,
                             bool is_transposed) {
  tw_ref stacked = rows;
  if (are_grouped) {
    stacked = tw_regroup(
        x, rows, TW_RECIPE(TW_DIM(rows, 0), TW_DIM(shared, 1), TW_FIXED(-1), TW_DIM(rows, 3)));
  }
  tw_ref product = tw_binary(x, TW_BATCH_MATMUL, stacked, shared);
  tw_set_option(x, "adj_y", is_transposed);
  if (!are_grouped) return product;
  return tw_regroup(
      x, product, TW_RECIPE(TW_DIM(rows, 0), TW_DIM(rows, 1), TW_DIM(rows, 2), TW_DIM(product, 3)));
}

static void expand_attention(tw_expansion *x) {
  enum { QUERY, KEY, VALUE, MASK };
  static const tw_dims heads_first = {4, {BATCH, HEAD, TOKEN, CHANNEL}};
  const attention_options *options = x->node->options;
  int32_t heads = tw_tensor_at(x, x->in[QUERY])->shape.dims[HEAD];
  int32_t key_heads = tw_tensor_at(x, x->in[KEY])->shape.dims[HEAD];
  bool are_grouped = key_heads > 0 && heads != key_heads;
  if (are_grouped && heads % key_heads) {
    tw_refuse(x, "its %d query heads cannot share %d key heads", (int)heads, (int)key_heads);
  }
  tw_ref scale = tw_scalar(x, TWITE_FLOAT32, options->scale);
  if (!(options->scale > 0)) {
    tw_ref depth = tw_measure(x, TW_DIM(x->in[QUERY], CHANNEL));
    scale = tw_unary(x, TW_RSQRT, tw_cast(x, depth, TWITE_FLOAT32));
  }
  tw_ref query = tw_permute(x, tw_binary(x, TW_MUL, x->in[QUERY], scale), &heads_first);
  tw_ref key = tw_permute(x, x->in[KEY], &heads_first);
  tw_ref value = tw_permute(x, x->in[VALUE], &heads_first);
  tw_ref scores = multiply_heads(x, query, key, are_grouped, true);
  if (options->logit_cap > 0) {
    scores = tw_unary(x, TW_TANH, tw_with_scalar(x, TW_DIV, scores, options->logit_cap));
    scores = tw_with_scalar(x, TW_MUL, scores, options->logit_cap);
  }
  if (x->node->inputs.count > MASK && x->in[MASK] != TW_NO_REF) {
    scores = tw_binary(x, TW_ADD, scores, x->in[MASK]);
  }
  tw_ref weights = tw_unary(x, TW_SOFTMAX, scores);
  tw_set_option(x, "beta", 1);
  tw_yield(x, 0,
           tw_permute(x, multiply_heads(x, weights, value, are_grouped, false), &heads_first));
}

const tw_op tw_op_ATTENTION = {
    .types = "float32 float32 float32 float32? > float32",
    .options = &attention_layout,
    .expand = expand_attention,
};

/* Vets the last three inputs, which are positions and the keys and values for them. Both outputs
 * become caches of `length` tokens. */
static bool prepare_caches(tw_call *call, int32_t length) {
  tw_tensor *const *last = call->inputs + call->input_count - 3;
  tw_shape shape = last[1]->shape;
  shape.dims[BATCH] = 1;
  if (!tw_require_rank(call, last[1], 4, 4) || !tw_require_shape(call, last[1], &shape) ||
      !tw_require_shape(call, last[2], &shape) ||
      !tw_require_count(call, last[0], (size_t)shape.dims[TOKEN])) {
    return false;
  }
  shape.dims[TOKEN] = length;
  return tw_set_output(call, 0, &shape) && tw_set_output(call, 1, &shape);
}

static size_t token_bytes(const tw_tensor *cache) {
  return tw_shape_span(&cache->shape, HEAD, CHANNEL + 1) * sizeof(float);
}

static bool prepare_external(tw_call *call) {
  return prepare_caches(call, call->inputs[0]->shape.dims[TOKEN]) &&
         tw_require_shape(call, call->inputs[0], &call->outputs[0]->shape) &&
         tw_require_shape(call, call->inputs[1], &call->outputs[0]->shape);
}

/* A position below the one before it marks the start of padding. A caller may bind a cache and its
 * result to one buffer. */
static bool run_external(tw_call *call) {
  const int32_t *positions = call->inputs[2]->data;
  for (int k = 0; k < 2; k++) {
    const tw_tensor *cache = call->outputs[k];
    size_t size = token_bytes(cache);
    if (cache->data != call->inputs[k]->data)
      memcpy(cache->data, call->inputs[k]->data, cache->bytes);
    for (size_t i = 0; i < tw_tensor_count(call->inputs[2]); i++) {
      if (i > 0 && positions[i] < positions[i - 1]) break;
      TW_REQUIRE(call, positions[i] >= 0 && positions[i] < cache->shape.dims[TOKEN],
                 "position %d is outside " TW_TENSOR, (int)positions[i], TW_OF(call->inputs[k]));
      memcpy((char *)cache->data + (size_t)positions[i] * size,
             (const char *)call->inputs[3 + k]->data + i * size, size);
    }
  }
  return true;
}

const tw_op tw_op_EXTERNAL_KV_CACHE = {
    .types = "T T int32 T T > T T: float32",
    .prepare = prepare_external,
    .run = run_external,
};

typedef struct cache_options {
  int32_t kv_cache_max, layer_index;
} cache_options;

static const tw_options_layout cache_layout = TW_LAYOUT(
    cache_options, TW_FROM_FLEXBUFFER, 0, TW_FIELD(cache_options, kv_cache_max, INT32, 0, 0),
    TW_FIELD(cache_options, layer_index, INT32, 0, 0));

#define DEFAULT_CACHE_LENGTH 2048

/* A window of consecutive positions, which all signatures share. It holds the keys and then the
 * values. */
typedef struct layer_cache {
  tw_buffer memory;
  size_t bytes;
  int64_t first_position;
} layer_cache;

static void clear_cache(void *record) {
  layer_cache *cache = record;
  if (cache->bytes) memset(cache->memory.data, 0, cache->bytes);
  cache->first_position = 0;
}

static void release_cache(void *record) { tw_buffer_free(&((layer_cache *)record)->memory); }

static bool prepare_internal(tw_call *call) {
  static const tw_state_kind kind = {
      .size = sizeof(layer_cache), .reset = clear_cache, .release = release_cache};
  const cache_options *options = call->options;
  int32_t length = options->kv_cache_max > 0 ? options->kv_cache_max : DEFAULT_CACHE_LENGTH;
  if (!prepare_caches(call, length)) return false;
  TW_REQUIRE(call, call->inputs[1]->shape.dims[TOKEN] <= length,
             TW_TENSOR " has more tokens than the %d of its cache", TW_OF(call->inputs[1]),
             (int)length);
  call->state = tw_call_state(call, &kind, (uint64_t)TW_MAX(options->layer_index, 0));
  return call->state != NULL;
}

/* The window slides on when the new tokens would pass its end. */
static bool run_internal(tw_call *call) {
  layer_cache *cache = call->state;
  size_t bytes = call->outputs[0]->bytes, size = token_bytes(call->outputs[0]);
  if (bytes == 0) return true;
  if (!cache->bytes) {
    cache->memory.budget = call->region->budget;
    if (!tw_buffer_reserve(&cache->memory, 2 * bytes)) return tw_fail_memory(call->error);
    cache->bytes = 2 * bytes;
  }
  TW_REQUIRE(call, cache->bytes == 2 * bytes, "its layer's cache has another size than " TW_TENSOR,
             TW_OF(call->outputs[0]));
  int64_t tokens = call->inputs[1]->shape.dims[TOKEN], length = call->outputs[0]->shape.dims[TOKEN];
  int64_t position = tokens ? tw_tensor_integer(call->inputs[0], 0) : cache->first_position;
  TW_REQUIRE(call, position >= cache->first_position,
             "position %lld is before the first one in its cache, %lld", (long long)position,
             (long long)cache->first_position);
  int64_t shift = TW_MAX(position - cache->first_position - (length - tokens), 0);
  cache->first_position += shift;
  size_t dropped = (size_t)TW_MIN(shift, length) * size;
  for (int k = 0; k < 2; k++) {
    char *kept = (char *)cache->memory.data + (size_t)k * bytes;
    if (dropped) memmove(kept, kept + dropped, bytes - dropped);
    memcpy(kept + (size_t)(position - cache->first_position) * size, call->inputs[1 + k]->data,
           (size_t)tokens * size);
    memcpy(call->outputs[k]->data, kept, bytes);
  }
  return true;
}

const tw_op tw_op_KV_CACHE = {
    .types = "int64 T T > T T: float32",
    .options = &cache_layout,
    .flags = TW_OP_STATEFUL | TW_OP_HOSTED,
    .prepare = prepare_internal,
    .run = run_internal,
};

/* LSH_PROJECTION: each seed gives one bit, the sign of a weighted sum of the rows' hashes. */
#include "ops/op.h"

/* FarmHash's Fingerprint64. Models are trained against its exact values. */
#define PRIME_0 UINT64_C(0xc3a5c85c97cb3127)
#define PRIME_1 UINT64_C(0xb492b66fbe98f273)
#define PRIME_2 UINT64_C(0x9ae16a3b2f90404f)

static inline uint64_t load(const uint8_t *bytes, size_t size) {
  uint64_t value = 0;
  memcpy(&value, bytes, size);
  return value;
}

static uint64_t word(const uint8_t *bytes) { return load(bytes, 8); }
static uint64_t rotate_right(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }
static uint64_t fold(uint64_t x) { return x ^ x >> 47; }

static uint64_t mix(uint64_t a, uint64_t b, uint64_t factor) {
  return fold((b ^ fold((a ^ b) * factor)) * factor) * factor;
}

static uint64_t stir(uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
  return rotate_right(a + b, 43) + rotate_right(c, 30) + d;
}

/* For 4 to 64 bytes. */
static uint64_t fingerprint_short(const uint8_t *key, size_t size) {
  const uint8_t *end = key + size;
  uint64_t factor = PRIME_2 + 2 * size;
  if (size < 8) return mix(size + (load(key, 4) << 3), load(end - 4, 4), factor);
  if (size <= 16) {
    uint64_t a = word(key) + PRIME_2, b = word(end - 8);
    return mix(rotate_right(b, 37) * factor + a, (rotate_right(a, 25) + b) * factor, factor);
  }
  uint64_t a = word(key) * (size <= 32 ? PRIME_1 : PRIME_2), b = word(key + 8);
  uint64_t c = word(end - 8) * factor, outer = stir(a, b, c, word(end - 16) * PRIME_2);
  uint64_t hash = mix(outer, a + rotate_right(b + PRIME_2, 18) + c, factor);
  if (size <= 32) return hash;
  uint64_t e = word(key + 16) * factor, f = word(key + 24), g = (outer + word(end - 32)) * factor;
  uint64_t inner = stir(e, f, g, (hash + word(end - 24)) * factor);
  return mix(inner, e + rotate_right(f + a, 18) + g, factor);
}

typedef struct hash_state {
  uint64_t x, y, z, v[2], w[2];
} hash_state;

static void absorb_32(const uint8_t *bytes, uint64_t a, uint64_t b, uint64_t pair[2]) {
  uint64_t first = a + word(bytes), three = first + word(bytes + 8) + word(bytes + 16);
  pair[0] = three + word(bytes + 24);
  pair[1] = rotate_right(b + first + word(bytes + 24), 21) + rotate_right(three, 44) + first;
}

static void absorb_64(hash_state *s, const uint8_t *bytes, uint64_t factor, uint64_t gain) {
  uint64_t x =
      (rotate_right(s->x + s->y + s->v[0] + word(bytes + 8), 37) * factor) ^ s->w[1] * gain;
  s->y = rotate_right(s->y + s->v[1] + word(bytes + 48), 42) * factor;
  s->y += s->v[0] * gain + word(bytes + 40);
  s->x = rotate_right(s->z + s->w[0], 33) * factor;
  s->z = x;
  absorb_32(bytes, s->v[1] * factor, s->z + s->w[0], s->v);
  absorb_32(bytes + 32, s->x + s->w[1], s->y + word(bytes + 16), s->w);
}

/* The bytes that are hashed: those of a seed, and then those of a row. Rows are equal shares of the
 * tensor as LiteRT stores it, which for strings is `header` and then their text. */
typedef struct hash_key {
  const float *seed;
  const tw_tensor *rows;
  const uint32_t *header; /* the count of strings, where each starts, and where the last ends */
  size_t row_start, row_bytes;
} hash_key;

/* The stored bytes that lie together from `at` on. It lowers `size` to their count. */
static const void *stored_bytes(const hash_key *key, size_t at, size_t *size) {
  if (!key->header) return (const char *)key->rows->data + at;
  const uint32_t *starts = key->header + 1;
  if (at < starts[0]) {
    *size = TW_MIN(*size, starts[0] - at);
    return (const char *)key->header + at;
  }
  size_t low = 0;
  for (size_t high = key->header[0]; high - low > 1;) {
    size_t middle = low + (high - low) / 2;
    *(starts[middle] <= at ? &low : &high) = middle;
  }
  *size = TW_MIN(*size, starts[low + 1] - at);
  return ((const twite_string *)key->rows->data)[low].bytes + (at - starts[low]);
}

static const uint8_t *fetch(const hash_key *key, size_t at, size_t size, uint8_t *bytes) {
  size_t done = 0;
  if (at < sizeof *key->seed) {
    done = sizeof *key->seed - at;
    memcpy(bytes, (const char *)key->seed + at, done);
  }
  for (size_t some; done < size; done += some) {
    some = size - done;
    const void *from = stored_bytes(key, key->row_start + at + done - sizeof *key->seed, &some);
    memcpy(bytes + done, from, some);
  }
  return bytes;
}

/* For more than 64 bytes. */
static uint64_t fingerprint_long(const hash_key *key) {
  uint8_t bytes[64] = {0};
  size_t size = sizeof *key->seed + key->row_bytes;
  hash_state s = {.x = 81 * PRIME_2 + word(fetch(key, 0, 8, bytes)), .y = 81 * PRIME_1 + 113};
  s.z = fold(s.y * PRIME_2 + 113) * PRIME_2;
  for (size_t at = 0; at + 64 < size; at += 64)
    absorb_64(&s, fetch(key, at, 64, bytes), PRIME_1, 1);
  uint64_t factor = PRIME_1 + 2 * (s.z & 0xff);
  s.w[0] += (size - 1) % 64;
  s.v[0] += s.w[0];
  s.w[0] += s.v[0];
  absorb_64(&s, fetch(key, size - 64, 64, bytes), factor, 9);
  return mix(mix(s.v[0], s.w[0], factor) + fold(s.y) * PRIME_0 + s.z,
             mix(s.v[1], s.w[1], factor) + s.x, factor);
}

#define MOST_SEEDS 32
#define ROWS_AT_ONCE ((size_t)32)

enum { SEEDS, ROWS, WEIGHTS };
enum { PROJECTION_SPARSE = 1, PROJECTION_DENSE };

typedef struct lsh_options {
  int32_t type;
} lsh_options;

static const tw_options_layout layout =
    TW_LAYOUT(lsh_options, TW_FROM_TABLE, 4, TW_FIELD(lsh_options, type, ENUM, 0, 0));

static bool check(tw_call *call) {
  int type = ((const lsh_options *)call->options)->type;
  TW_REQUIRE(call, type == PROJECTION_SPARSE || type == PROJECTION_DENSE,
             "projection type %d is neither sparse nor dense", type);
  return true;
}

static bool is_dense(const tw_call *call) {
  return ((const lsh_options *)call->options)->type == PROJECTION_DENSE;
}

static bool prepare(tw_call *call) {
  const tw_tensor *seeds = call->inputs[SEEDS], *rows = call->inputs[ROWS];
  const tw_tensor *weights = tw_optional_input(call, WEIGHTS);
  if (!tw_require_rank(call, seeds, 2, 2) || !tw_require_rank(call, rows, 1, TWITE_MAX_RANK) ||
      (weights && !tw_require_count(call, weights, (size_t)rows->shape.dims[0]))) {
    return false;
  }
  TW_REQUIRE(call, seeds->shape.dims[1] <= MOST_SEEDS,
             TW_TENSOR " must have at most %d seeds in a row", TW_OF(seeds), MOST_SEEDS);
  if (rows->type == TWITE_STRING)
    call->scratch_bytes = (tw_tensor_count(rows) + 2) * sizeof(uint32_t);
  tw_shape shape = {0};
  int64_t count = (int64_t)seeds->shape.dims[0] * (is_dense(call) ? seeds->shape.dims[1] : 1);
  return tw_append_dim(call, &shape, count) && tw_set_output(call, 0, &shape);
}

static bool describe_rows(tw_call *call, hash_key *key) {
  const tw_tensor *rows = key->rows = call->inputs[ROWS];
  size_t bytes = rows->bytes, count = tw_tensor_count(rows);
  if (rows->type == TWITE_STRING) {
    uint32_t *header = call->scratch;
    header[0] = (uint32_t)count;
    bytes = call->scratch_bytes;
    for (size_t i = 0; i <= count; i++) {
      TW_REQUIRE(call, bytes <= INT32_MAX, TW_TENSOR " must hold less than 2 GB", TW_OF(rows));
      header[i + 1] = (uint32_t)bytes;
      if (i < count) bytes = tw_size_add(bytes, ((const twite_string *)rows->data)[i].size);
    }
    key->header = header;
  }
  key->row_bytes = bytes / (size_t)TW_MAX(rows->shape.dims[0], 1);
  return true;
}

/* Short keys are fetched for several rows at once, and then only their seeds change. */
static void project(const tw_call *call, hash_key key, size_t seeds, double *sums) {
  const tw_tensor *weights = tw_optional_input(call, WEIGHTS);
  size_t rows = (size_t)key.rows->shape.dims[0], size = sizeof *key.seed + key.row_bytes;
  const float *first_seed = key.seed;
  uint8_t keys[ROWS_AT_ONCE][64];
  for (size_t first = 0, count; first < rows; first += count) {
    count = size <= sizeof *keys ? TW_MIN(rows - first, ROWS_AT_ONCE) : 1;
    for (size_t i = 0; i < count; i++) {
      key.row_start = (first + i) * key.row_bytes;
      if (size <= sizeof *keys) fetch(&key, 0, size, keys[i]);
    }
    for (size_t s = 0; s < seeds; s++) {
      if (!tw_may_spend(call->interrupt, count * (size + 64))) return;
      key.seed = first_seed + s;
      for (size_t i = 0; i < count; i++) memcpy(keys[i], key.seed, sizeof *key.seed);
      double sum = sums[s];
      for (size_t i = 0; i < count; i++) {
        uint64_t bits =
            size <= sizeof *keys ? fingerprint_short(keys[i], size) : fingerprint_long(&key);
        double hash = (double)(int64_t)bits;
        sum += weights ? ((const float *)weights->data)[first + i] * hash : hash;
      }
      sums[s] = sum;
    }
  }
}

/* The sparse form reads a row's bits as a number, below the number of that row. */
static bool run(tw_call *call) {
  const tw_tensor *seeds = call->inputs[SEEDS];
  hash_key key = {.seed = seeds->data};
  if (!describe_rows(call, &key)) return false;
  uint32_t *output = call->outputs[0]->data;
  size_t count = (size_t)seeds->shape.dims[1];
  for (int32_t i = 0; i < seeds->shape.dims[0] && tw_may_spend(call->interrupt, 1);
       i++, key.seed += count) {
    double sums[MOST_SEEDS] = {0};
    if (count > 0) project(call, key, count, sums);
    uint32_t bits = (uint32_t)i;
    for (size_t k = 0; k < count; k++) {
      bits = bits << 1 | (sums[k] > 0);
      if (is_dense(call)) *output++ = bits & 1;
    }
    if (!is_dense(call)) *output++ = bits;
  }
  return true;
}

const tw_op tw_op_LSH_PROJECTION = {
    .types = "float32 any float32? > int32",
    .options = &layout,
    .check = check,
    .prepare = prepare,
    .run = run,
};

/* Attention as one step, in memory that is linear in the number of keys. attention_plan.c works out
 * this description, and attention.c runs it.
 *
 * The queries that share their keys and values form a group. With grouped-query attention that is
 * several heads. A task is a tile of one group's queries. */
#ifndef TW_BACKENDS_CPU_ATTENTION_H
#define TW_BACKENDS_CPU_ATTENTION_H

#include "backends/cpu/map/program.h"

/* The scores of a tile exist for this many keys at a time. */
#define TW_ATTENTION_KEY_BLOCK (3 * TW_MASK_GRANULE)

/* Something that has a row for each query. Positions count elements. */
typedef struct tw_query_rows {
  const tw_tensor *tensor;
  tw_view groups, queries; /* A row starts at the sum of these two positions. */
  ptrdiff_t stride;        /* along a row */
} tw_query_rows;

/* The keys or the values, which are float32 or float16. Positions count elements. */
typedef struct tw_key_rows {
  const tw_tensor *tensor;
  tw_view groups;
  ptrdiff_t key_stride, stride;
  size_t length;
} tw_key_rows;

/* The last term of the expression, where that is a mask which can rule keys out. */
typedef struct tw_attention_mask {
  int input;        /* among the expression's, or -1 if there is no such mask */
  bool is_additive; /* rather than conditions */
  bool seen;        /* the condition under which a key is seen */
  float ceiling;    /* of the score of a key that is not seen */
  /* The flags that sum up the mask lie in the shared scratch, once for each of its distinct rows.
   */
  tw_view distinct_rows;
  tw_query_rows flags;
  size_t rows, granules, survey_tasks;
} tw_attention_mask;

typedef struct tw_attention {
  const tw_kernels *kernels;
  tw_query_rows queries, result;
  tw_key_rows keys, values;
  size_t key_count, query_count, group_count; /* The queries are those of one group. */
  float query_scale, beta;
  const tw_query_rows *inputs; /* of the expression */
  int input_count;
  tw_program masked, unmasked; /* The second is for keys whose scores the mask leaves alone. */
  tw_attention_mask mask;
  /* With few queries, vectors run along the keys and the values instead of across the queries. */
  bool has_few_queries;
  /* Both GEMMs multiply 16-bit integers. The shared scratch then has a `tw_narrow_block` for each
   * group and block, after the mask's flags and one more row of those, which is their union. */
  bool is_narrow;
  size_t key_blocks, narrow_blocks_at;
  size_t tile_queries, tiles;
  bool is_parallel;
  /* In a thread's scratch, in bytes. The queries come first. */
  size_t scores_at, sums_at, statistics_at, flags_at, blocks_at, inputs_at;
} tw_attention;

bool tw_run_attention(void *state, const tw_workspace *workspace);

/* Some keys or values, in floats. */
typedef struct tw_key_block {
  const float *data;
  ptrdiff_t key_stride, stride;
} tw_key_block;

static inline size_t tw_key_block_floats(const tw_attention *a) {
  return tw_size_multiply(TW_ATTENTION_KEY_BLOCK, TW_MAX(a->keys.length, a->values.length));
}

/* Float32 is read where it lies. Float16 is widened into `room`, and at most one block at a time.
 */
tw_key_block tw_read_key_block(const tw_kernels *kernels, const tw_key_rows *rows, size_t group,
                               size_t first, size_t count, float *room);

/* Queries and keys are scaled to this Euclidean norm, so that their products fit 32 bits. */
#define TW_QUERY_NORM 32767.0f

/* A block of keys as pairs [depth / 2, block], and its values as pairs [block / 2, width]. */
typedef struct tw_narrow_block {
  float *keys, *key_scales, *values, *value_scales;
} tw_narrow_block;

static inline size_t tw_narrow_block_bytes(const tw_attention *a) {
  return tw_aligned_size(4 * (TW_ATTENTION_KEY_BLOCK * (tw_divide_up(a->keys.length, 2) + 1) +
                              (TW_ATTENTION_KEY_BLOCK / 2 + 1) * a->values.length));
}

static inline tw_narrow_block tw_narrow_block_at(const tw_attention *a, char *shared_scratch,
                                                 size_t group, size_t block) {
  size_t at = a->narrow_blocks_at + (group * a->key_blocks + block) * tw_narrow_block_bytes(a);
  float *keys = (float *)(shared_scratch + at);
  float *key_scales = keys + TW_ATTENTION_KEY_BLOCK * tw_divide_up(a->keys.length, 2);
  float *values = key_scales + TW_ATTENTION_KEY_BLOCK;
  return (tw_narrow_block){keys, key_scales, values,
                           values + TW_ATTENTION_KEY_BLOCK / 2 * a->values.length};
}

/* Fills one in. `room` has two blocks of floats. */
void tw_narrow_key_block(const tw_attention *a, size_t group, size_t block, char *shared_scratch,
                         float *room);

#endif

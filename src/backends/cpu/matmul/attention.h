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

/* The keys or the values. Positions count elements. */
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
  size_t granules, survey_tasks;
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
  size_t tile_queries, tiles;
  bool is_parallel;
  /* In a thread's scratch, in bytes. The queries come first. */
  size_t scores_at, sums_at, statistics_at, flags_at, inputs_at;
} tw_attention;

bool tw_run_attention(void *state, const tw_workspace *workspace);

#endif

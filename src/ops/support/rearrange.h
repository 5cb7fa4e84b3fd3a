/* Operators that only move elements. Their `prepare` describes the work as data, and one shared
 * `run` carries it out. A backend may read the description and do the same in its own way. */
#ifndef TW_OPS_REARRANGE_H
#define TW_OPS_REARRANGE_H

#include "ops/support/walk.h"

/* Moves elements from `call->inputs[input]` to `call->outputs[output]`, which have one type. */
typedef struct tw_copy {
  int input, output;
  /* Operand 0 is the output and operand 1 the input. It is never empty. Extents of 1 are dropped
   * and contiguous dimensions merged, so a plain block has rank 0, or rank 1 and strides of 1.
   * Output strides are positive; input strides may also be zero or negative. */
  tw_walk walk;
  /* If not NULL, the copy rescales: each byte b is written as table[b]. Only a CONCATENATION of
   * 8-bit tensors that are quantized differently has one. */
  const uint8_t *table;
} tw_copy;

/* First the fill, if there is one, and then the copies. No two copies write the same element, so
 * they may run in any order or at once. Without a fill they write every element of every output.
 *
 * The elements may be of any type: mind that `tw_type_size` is 0 for the packed ones. */
typedef struct tw_rearrangement {
  /* NULL, or a single element that all of output 0 is set to. It may be an input of the call, whose
   * data is there before the run only if `tw_tensor_is_known`. */
  const tw_tensor *fill;
  tw_copy *copies;
  size_t copy_count;
  /* Whether the output is all of input 0 within a border of `fill`, as with PAD. */
  bool is_border;
  /* If `has_core`, the copies write all of the box that starts at `leading` and has the extents
   * `core`, so the fill may leave that out. Within a border, the box is the input. */
  bool has_core;
  int32_t leading[TWITE_MAX_RANK], core[TWITE_MAX_RANK];
} tw_rearrangement;

bool tw_run_rearrangement(tw_call *call);

/* Whether a prepared call of this node has a `tw_rearrangement` as its `state`. */
static inline bool tw_node_rearranges(const tw_node *node) {
  return node->op && node->op->run == tw_run_rearrangement;
}

/* The rest is for the operators. */

/* Makes the `types` of a form in which T is any type, packed ones included. */
#define TW_EVERY_TYPE(form) form "; " form ": int4 uint4 int2"

/* A whole `check`, for operators whose quantized operands must all share one scale. */
bool tw_check_one_scale(tw_call *call);

/* Sets the shape of output 0 and starts an empty description. The functions below add to it. */
bool tw_begin_rearrangement(tw_call *call, const tw_shape *shape);
/* Leaves out an empty walk. */
bool tw_add_copy(tw_call *call, int input, int output, const tw_walk *walk);
bool tw_fill_with_input(tw_call *call, int input);
/* Fills with an integer in the range of the output's type, or with 0 for any type. */
bool tw_fill_with_integer(tw_call *call, int32_t value);
/* Fills with what stands for 0 in the output. */
bool tw_fill_with_zero_point(tw_call *call);

/* `result` is `shape` with a new dimension at `axis`, which is from 0 to the rank. */
bool tw_insert_dim(tw_call *call, const tw_shape *shape, int axis, int64_t extent,
                   tw_shape *result);

static inline ptrdiff_t tw_shape_stride(const tw_shape *shape, int d) {
  return (ptrdiff_t)tw_shape_span(shape, d + 1, shape->rank);
}

/* The indices first, first + step and so on, of a dimension with this stride. */
typedef struct tw_stepping {
  ptrdiff_t stride;
  int64_t first, step;
} tw_stepping;

#define TW_ALONG(shape, d, first, step) ((tw_stepping){tw_shape_stride(shape, d), first, step})

/* Adds an innermost dimension to the walk of a copy. Only the `count` indices that are visited need
 * be in range. */
void tw_walk_add_steps(tw_walk *walk, int64_t count, tw_stepping to, tw_stepping from);

/* One dimension of a copy from input 0 to output 0, where it is not one stretch but up to three. */
typedef struct tw_pieces {
  int count;
  tw_walk walks[3];
} tw_pieces;

/* Adds a copy for each way to nest one piece of each dimension. */
bool tw_add_nested_copies(tw_call *call, const tw_pieces *dimensions, int count);

/* These take tensors of one type, which may be packed. Positions count elements. */
void tw_copy_walk(const tw_walk *walk, tw_tensor *to, const tw_tensor *from);
void tw_copy_elements(tw_tensor *to, size_t to_at, const tw_tensor *from, size_t from_at,
                      size_t count);
void tw_fill_tensor(tw_tensor *tensor, const tw_tensor *element);

#endif

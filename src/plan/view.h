/* A view gives the position of an element in a tensor for each index of a space:
 *
 *   position = offset + sum of index[d] * strides[d]
 *
 * Reshapes, transposes, slices, reversals and broadcasts are all views, so a node that reads
 * through a view needs none of them to run. The indices of a space are numbered in row-major order.
 */
#ifndef TW_PLAN_VIEW_H
#define TW_PLAN_VIEW_H

#include "ops/support/walk.h"

/* Splitting dimensions can take a space past a tensor's rank. */
#define TW_VIEW_RANK (TWITE_MAX_RANK + 2)

/* Strides count elements, and are 0 along a dimension of extent 1. */
typedef struct tw_view {
  int rank;
  ptrdiff_t offset;
  size_t extents[TW_VIEW_RANK];
  ptrdiff_t strides[TW_VIEW_RANK];
} tw_view;

/* Asks for dimension `dimension` to become two, of which the inner has `extent` indices. */
typedef struct tw_split {
  int dimension;
  size_t extent;
} tw_split;

/* All the elements of a tensor of this shape, in order. */
tw_view tw_dense_view(const tw_shape *shape);
/* The view that gives each index of `view`'s space its own number. */
tw_view tw_numbering_view(const tw_view *view);
/* A dense tensor as it broadcasts to `space`, by NumPy's rules. */
tw_view tw_broadcast_view(const tw_shape *shape, const tw_shape *space);

/* Adds an innermost dimension. The rank must allow it. */
static inline void tw_view_append(tw_view *view, size_t extent, ptrdiff_t stride) {
  view->extents[view->rank] = extent;
  view->strides[view->rank++] = extent == 1 ? 0 : stride;
}

/* The product of the extents of dimensions [from, to). */
static inline size_t tw_view_span(const tw_view *view, int from, int to) {
  size_t count = 1;
  for (int d = from; d < to; d++) count *= view->extents[d];
  return count;
}

static inline size_t tw_view_count(const tw_view *view) {
  return tw_view_span(view, 0, view->rank);
}

/* The position of index number `number` of the first `rank` dimensions, with the rest at 0. */
ptrdiff_t tw_view_position(const tw_view *view, int rank, size_t number);

bool tw_views_equal(const tw_view *a, const tw_view *b);
/* Whether it visits consecutive elements in order, from any offset. */
bool tw_view_is_contiguous(const tw_view *view);
/* Whether it visits a single element. */
bool tw_view_is_scalar(const tw_view *view);
/* Whether it visits each of `count` elements exactly once, with no negative stride. */
bool tw_view_is_permutation(const tw_view *view, size_t count);

/* Drops dimensions of extent 1 from views of one space, and merges neighbours wherever all of the
 * views allow it. */
void tw_coalesce_views(tw_view *views, int count);

/* The rank must allow it, and the extent must divide the dimension's. */
void tw_view_split(tw_view *view, tw_split split);

/* Chains two views: `outer` picks index numbers of `inner`'s space, and the result has the
 * positions that `inner` gives to those. If no strides can express that, returns false and sets
 * `split` to a split of `outer` that would help, or to zeros. `result` may be `outer`. */
bool tw_view_compose(const tw_view *outer, const tw_view *inner, tw_view *result, tw_split *split);

/* Lays the same positions out as a matrix of that many columns, if strides can express it. */
bool tw_view_as_matrix(const tw_view *view, size_t columns, tw_view *matrix);

/* Sorts the dimensions of `view` so that the permutation `by`, of the same space, would become
 * dense. An index number of the result is therefore a position of `by`: a copy from `view` to `by`
 * equals one from the result to the result's numbering view. */
tw_view tw_view_reorder(const tw_view *view, const tw_view *by);

/* The same view with positions that count bytes, for elements of that size. */
tw_view tw_view_in_bytes(const tw_view *view, size_t size);

/* The walk of a copy between two views of one space. */
tw_walk tw_walk_between(const tw_view *to, const tw_view *from);

#endif

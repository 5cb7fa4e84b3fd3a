#include "plan/view.h"

static void number_indices(tw_view *view) {
  ptrdiff_t stride = 1;
  view->offset = 0;
  for (int d = view->rank - 1; d >= 0; stride *= (ptrdiff_t)view->extents[d--]) {
    view->strides[d] = view->extents[d] == 1 ? 0 : stride;
  }
}

tw_view tw_dense_view(const tw_shape *shape) {
  tw_view view = {.rank = shape->rank};
  for (int d = 0; d < shape->rank; d++) view.extents[d] = (size_t)shape->dims[d];
  number_indices(&view);
  return view;
}

tw_view tw_numbering_view(const tw_view *view) {
  tw_view numbering = *view;
  number_indices(&numbering);
  return numbering;
}

tw_view tw_broadcast_view(const tw_shape *shape, const tw_shape *space) {
  tw_view view = {.rank = space->rank};
  ptrdiff_t stride = 1;
  for (int d = space->rank - 1, own = shape->rank - 1; d >= 0; d--, own--) {
    view.extents[d] = (size_t)space->dims[d];
    if (own < 0 || shape->dims[own] == 1) continue;
    view.strides[d] = stride;
    stride *= shape->dims[own];
  }
  return view;
}

ptrdiff_t tw_view_position(const tw_view *view, int rank, size_t number) {
  ptrdiff_t position = view->offset;
  for (int d = rank - 1; number > 0; number /= view->extents[d--]) {
    position += (ptrdiff_t)(number % view->extents[d]) * view->strides[d];
  }
  return position;
}

bool tw_views_equal(const tw_view *a, const tw_view *b) {
  if (a->rank != b->rank || a->offset != b->offset) return false;
  for (int d = 0; d < a->rank; d++) {
    if (a->extents[d] != b->extents[d] || a->strides[d] != b->strides[d]) return false;
  }
  return true;
}

bool tw_view_is_contiguous(const tw_view *view) {
  ptrdiff_t stride = 1;
  for (int d = view->rank - 1; d >= 0; stride *= (ptrdiff_t)view->extents[d--]) {
    if (view->extents[d] > 1 && view->strides[d] != stride) return false;
  }
  return true;
}

bool tw_view_is_scalar(const tw_view *view) {
  for (int d = 0; d < view->rank; d++) {
    if (view->strides[d] != 0) return false;
  }
  return true;
}

bool tw_view_is_permutation(const tw_view *view, size_t count) {
  if (view->offset != 0 || tw_view_count(view) != count) return false;
  if (tw_view_is_contiguous(view)) return true;
  tw_view sorted = tw_view_reorder(view, view);
  return tw_view_is_contiguous(&sorted);
}

void tw_coalesce_views(tw_view *views, int count) {
  int rank = 0;
  for (int d = 0; d < views->rank; d++) {
    size_t extent = views->extents[d];
    if (extent == 1) continue;
    bool merges = rank > 0;
    for (int i = 0; merges && i < count; i++) {
      merges = views[i].strides[rank - 1] == views[i].strides[d] * (ptrdiff_t)extent;
    }
    if (merges) extent *= views->extents[--rank];
    for (int i = 0; i < count; i++) {
      views[i].extents[rank] = extent;
      views[i].strides[rank] = views[i].strides[d];
    }
    rank++;
  }
  for (int i = 0; i < count; i++) views[i].rank = rank;
}

void tw_view_split(tw_view *view, tw_split split) {
  int at = split.dimension;
  for (int d = view->rank++; d > at; d--) {
    view->extents[d] = view->extents[d - 1];
    view->strides[d] = view->strides[d - 1];
  }
  view->extents[at] /= split.extent;
  view->strides[at] *= (ptrdiff_t)split.extent;
  view->extents[at + 1] = split.extent;
}

/* An index number is a numeral whose digits are the indices of `inner`. Each dimension of `outer`
 * must move just one digit, and no digit may carry. */
bool tw_view_compose(const tw_view *outer, const tw_view *inner, tw_view *result, tw_split *split) {
  tw_view digits = *inner, composed = *outer;
  tw_coalesce_views(&digits, 1);
  ptrdiff_t lowest[TW_VIEW_RANK] = {0}, highest[TW_VIEW_RANK] = {0};
  size_t rest = (size_t)outer->offset;
  composed.offset = digits.offset;
  for (int i = digits.rank - 1; rest > 0; rest /= digits.extents[i--]) {
    if (i < 0) return false;
    lowest[i] = highest[i] = (ptrdiff_t)(rest % digits.extents[i]);
    composed.offset += lowest[i] * digits.strides[i];
  }
  *split = (tw_split){0};
  for (int d = 0; d < outer->rank; d++) {
    ptrdiff_t sign = outer->strides[d] < 0 ? -1 : 1;
    size_t distance = (size_t)(sign * outer->strides[d]), extent = outer->extents[d];
    if (distance == 0) continue;
    int i = digits.rank - 1;
    if (i < 0) return false;
    for (; distance >= digits.extents[i]; distance /= digits.extents[i--]) {
      if (i == 0 || distance % digits.extents[i] != 0) return false;
    }
    size_t reach = (extent - 1) * distance, period = digits.extents[i] / distance;
    if (reach >= digits.extents[i]) {
      if (digits.extents[i] % distance == 0 && extent % period == 0) *split = (tw_split){d, period};
      return false;
    }
    (sign < 0 ? lowest : highest)[i] += sign * (ptrdiff_t)reach;
    if (lowest[i] < 0 || highest[i] >= (ptrdiff_t)digits.extents[i]) return false;
    composed.strides[d] = sign * (ptrdiff_t)distance * digits.strides[i];
  }
  *result = composed;
  return true;
}

bool tw_view_as_matrix(const tw_view *view, size_t columns, tw_view *matrix) {
  *matrix = (tw_view){0};
  tw_view_append(matrix, tw_view_count(view) / columns, (ptrdiff_t)columns);
  tw_view_append(matrix, columns, 1);
  return tw_view_compose(matrix, view, matrix, &(tw_split){0});
}

/* Dimensions of extent 1 keep their places, so a dense `by` changes nothing. */
tw_view tw_view_reorder(const tw_view *view, const tw_view *by) {
  int places[TW_VIEW_RANK], order[TW_VIEW_RANK], count = 0;
  for (int d = 0; d < by->rank; d++) {
    if (by->extents[d] == 1) continue;
    int at = count;
    for (; at > 0 && by->strides[order[at - 1]] < by->strides[d]; at--) order[at] = order[at - 1];
    order[at] = places[count++] = d;
  }
  tw_view sorted = *view;
  for (int i = 0; i < count; i++) {
    sorted.extents[places[i]] = view->extents[order[i]];
    sorted.strides[places[i]] = view->strides[order[i]];
  }
  return sorted;
}

tw_view tw_view_in_bytes(const tw_view *view, size_t size) {
  tw_view scaled = *view;
  scaled.offset *= (ptrdiff_t)size;
  for (int d = 0; d < view->rank; d++) scaled.strides[d] *= (ptrdiff_t)size;
  return scaled;
}

tw_walk tw_walk_between(const tw_view *to, const tw_view *from) {
  tw_walk walk = {.origins = {to->offset, from->offset}};
  for (int d = 0; d < to->rank; d++) {
    tw_walk_add(&walk, to->extents[d], TW_STRIDES(to->strides[d], from->strides[d]));
  }
  return walk;
}

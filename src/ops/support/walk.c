#include "ops/support/walk.h"

void tw_walk_add(tw_walk *walk, size_t extent, const ptrdiff_t strides[TW_WALK_OPERANDS]) {
  if (extent == 1) return;
  bool merges = walk->rank > 0;
  for (int k = 0; merges && k < TW_WALK_OPERANDS; k++) {
    merges = walk->strides[walk->rank - 1][k] == strides[k] * (ptrdiff_t)extent;
  }
  if (!merges) walk->extents[walk->rank++] = 1;
  walk->extents[walk->rank - 1] *= extent;
  memcpy(walk->strides[walk->rank - 1], strides, sizeof walk->strides[0]);
}

void tw_walk_broadcast(tw_walk *walk, const tw_shape *space, const tw_shape *const *operands,
                       int count) {
  *walk = (tw_walk){0};
  for (int d = 0; d < space->rank; d++) {
    ptrdiff_t strides[TW_WALK_OPERANDS] = {0};
    for (int k = 0; k < count; k++) {
      const tw_shape *shape = operands[k];
      int own = d - (space->rank - shape->rank);
      if (own < 0 || shape->dims[own] == 1) continue;
      strides[k] = (ptrdiff_t)tw_shape_span(shape, own + 1, shape->rank);
    }
    tw_walk_add(walk, (size_t)space->dims[d], strides);
  }
}

bool tw_broadcast_shape(tw_call *call, const tw_shape *a, const tw_shape *b, tw_shape *result) {
  tw_shape joint = {.rank = TW_MAX(a->rank, b->rank)};
  for (int back = 1; back <= joint.rank; back++) {
    int32_t m = back <= a->rank ? a->dims[a->rank - back] : 1;
    int32_t n = back <= b->rank ? b->dims[b->rank - back] : 1;
    TW_REQUIRE(call, m == n || m == 1 || n == 1, "shapes %s and %s do not broadcast together",
               TW_SHAPE_TEXT(a), TW_SHAPE_TEXT(b));
    joint.dims[joint.rank - back] = m == 1 ? n : m;
  }
  *result = joint;
  return true;
}

tw_cursor tw_walk_some_rows(const tw_walk *walk, size_t first, size_t count) {
  tw_cursor row = {.left = count, .length = walk->rank ? walk->extents[walk->rank - 1] : 1};
  memcpy(row.starts, walk->origins, sizeof row.starts);
  if (walk->rank) memcpy(row.steps, walk->strides[walk->rank - 1], sizeof row.steps);
  for (int d = walk->rank - 2; d >= 0 && first > 0; first /= walk->extents[d--]) {
    row.indices[d] = first % walk->extents[d];
    for (int k = 0; k < TW_WALK_OPERANDS; k++) {
      row.starts[k] += (ptrdiff_t)row.indices[d] * walk->strides[d][k];
    }
  }
  return row;
}

tw_cursor tw_walk_rows(const tw_walk *walk) {
  size_t count = walk->rank == 0 || walk->extents[walk->rank - 1] > 0;
  for (int d = 0; d < walk->rank - 1; d++) count *= walk->extents[d];
  return tw_walk_some_rows(walk, 0, count);
}

/* With a constant size, each copy is one move. */
static inline void copy_plane(tw_plane p, ptrdiff_t unit, size_t size, char *to, const char *from) {
  for (ptrdiff_t y = 0; y < p.rows; y++) {
    for (ptrdiff_t i = 0; i < p.length; i++) {
      memcpy(to + (y * p.row_steps[0] + i * p.steps[0]) * unit,
             from + (y * p.row_steps[1] + i * p.steps[1]) * unit, size);
    }
  }
}

void tw_walk_copy(const tw_walk *walk, size_t element_size, void *to, const void *from) {
  ptrdiff_t unit = (ptrdiff_t)element_size;
  tw_cursor row = tw_walk_rows(walk);
  tw_plane plane = tw_plane_of(walk, &row), pieces = plane;
  size_t size = element_size;
  if (row.steps[0] == 1 && row.steps[1] == 1) {
    pieces = (tw_plane){1, plane.rows, .steps = {plane.row_steps[0], plane.row_steps[1]}};
    size *= row.length;
  }
  for (; row.left; tw_walk_next_plane(walk, &plane, &row)) {
    char *target = (char *)to + row.starts[0] * unit;
    const char *source = (const char *)from + row.starts[1] * unit;
    switch (size) {
      case 1: copy_plane(pieces, unit, 1, target, source); break;
      case 2: copy_plane(pieces, unit, 2, target, source); break;
      case 4: copy_plane(pieces, unit, 4, target, source); break;
      case 8: copy_plane(pieces, unit, 8, target, source); break;
      default: copy_plane(pieces, unit, size, target, source);
    }
  }
}

/* Totals along rows and down columns. Within a run of elements, they are kept in the narrowest
 * type that holds them, which fills the vectors best. */
#include "kernels/plain_loops.h"

/* An int32 holds the sum of this many 16-bit integers. */
#define LONGEST_RUN ((size_t)1 << 15)
/* With fewer rows, totals on the stack would take longer to merge than they save. */
#define FEWEST_ROWS 8

/* From this length on, a row is folded like a column. */
#define FOLDED_ROW (8 * CHUNK)

#define SUM(total, x) ((total) + (x))
#define WRAPPING_SUM SUM
#define PRODUCT(total, x) ((total) * (x))
#define MAXIMUM(total, x) ((x) > (total) ? (x) : (total))
#define MINIMUM(total, x) ((x) < (total) ? (x) : (total))
#define REAL_MAXIMUM(total, x) ((((x) > (total)) | ((x) != (x))) ? (x) : (total))
#define REAL_MINIMUM(total, x) ((((x) < (total)) | ((x) != (x))) ? (x) : (total))

/* `run` is the type of the totals within a run, which start as `start`, and `whole` of the final
 * ones. Short rows are folded, so that several of them fill the totals on the stack. */
#define DEFINE(type, join, run, start, whole) \
  static void along_##type##_##join(const tw_totalling *t) { \
    const stored_##type *x = t->input; \
    __typeof__(whole) *totals = t->totals; \
    for (size_t y = 0, rows = t->rows, count = t->count; y < rows; y++, x += count) { \
      for (size_t at = 0; at < count; at += LONGEST_RUN) { \
        run total = start; \
        for (size_t i = at, end = TW_MIN(count, at + LONGEST_RUN); i < end; i++) { \
          total = (run)join(total, (run)x[i]); \
        } \
        totals[y] = join(totals[y], (whole)total); \
      } \
    } \
  } \
\
  static void by_row_##type##_##join(const tw_totalling *t) { \
    const stored_##type *x = t->input; \
    const int32_t *ids = t->ids; \
    __typeof__(whole) *all = t->totals; \
    size_t rows = t->rows, count = t->count; \
    if (ids && count > 0 && count <= 3) { \
      ROLLED for (size_t y = 0; y < rows; y++, x += count) { \
        if (ids[y] < 0) continue; \
        __typeof__(whole) *totals = all + (size_t)ids[y] * count; \
        totals[0] = join(totals[0], (whole)x[0]); \
        if (count > 1) totals[1] = join(totals[1], (whole)x[1]); \
        if (count > 2) totals[2] = join(totals[2], (whole)x[2]); \
        OPAQUE(y); \
      } \
      return; \
    } \
    for (size_t y = 0; y < rows; y++, x += count) { \
      if (ids && ids[y] < 0) continue; \
      __typeof__(whole) *totals = all + (ids ? (size_t)ids[y] * count : 0); \
      INDEPENDENT for (size_t i = 0; i < count; i++) totals[i] = join(totals[i], (whole)x[i]); \
    } \
  } \
\
  static void down_##type##_##join(const tw_totalling *t, size_t folding) { \
    size_t width = folding * t->count, rows = t->rows / folding; \
    __typeof__(whole) *totals = t->totals; \
    for (size_t top = 0; top < rows; top += LONGEST_RUN) { \
      for (size_t left = 0; left < width; left += CHUNK) { \
        size_t count = TW_MIN(width - left, CHUNK); \
        run strip[CHUNK]; \
        for (size_t i = 0; i < count; i++) strip[i] = start; \
        for (size_t y = top; y < TW_MIN(rows, top + LONGEST_RUN); y++) { \
          const stored_##type *x = (const stored_##type *)t->input + y * width + left; \
          INDEPENDENT for (size_t i = 0; i < count; i++) strip[i] = \
              (run)join(strip[i], (run)x[i]); \
        } \
        for (size_t i = 0, column = left; i < count; i++) { \
          totals[column] = join(totals[column], (whole)strip[i]); \
          if (++column == t->count) column = 0; \
        } \
      } \
    } \
  }

#define DEFINE_INTEGERS(type, own, sum, product) \
  DEFINE(type, SUM, sum, 0, uint64_t) \
  DEFINE(type, PRODUCT, product, 1, uint64_t) \
  DEFINE(type, MAXIMUM, own, type##_MIN, int64_t) \
  DEFINE(type, MINIMUM, own, type##_MAX, int64_t)

DEFINE_INTEGERS(INT16, int16_t, int32_t, uint32_t)
DEFINE_INTEGERS(INT32, int32_t, int64_t, uint32_t)
DEFINE_INTEGERS(INT64, int64_t, uint64_t, uint64_t)
DEFINE(INT32, WRAPPING_SUM, uint32_t, 0, uint64_t)
DEFINE(FLOAT32, SUM, double, 0, double)
DEFINE(FLOAT32, PRODUCT, double, 1, double)
DEFINE(FLOAT32, REAL_MAXIMUM, float, -INFINITY, double)
DEFINE(FLOAT32, REAL_MINIMUM, float, INFINITY, double)

typedef struct loops {
  tw_totals_kernel *along, *by_row;
  void (*down)(const tw_totalling *t, size_t folding);
} loops;

#define LOOPS(type, join) \
  { along_##type##_##join, by_row_##type##_##join, down_##type##_##join }
#define ALL_LOOPS(type, maximum, minimum) \
  { LOOPS(type, SUM), LOOPS(type, PRODUCT), LOOPS(type, maximum), LOOPS(type, minimum) }

static const loops *loops_for(const tw_totalling *t) {
  static const loops all[][TW_TOTAL_KINDS] = {
      ALL_LOOPS(INT16, MAXIMUM, MINIMUM), ALL_LOOPS(INT32, MAXIMUM, MINIMUM),
      ALL_LOOPS(INT64, MAXIMUM, MINIMUM), ALL_LOOPS(FLOAT32, REAL_MAXIMUM, REAL_MINIMUM)};
  static const loops wrapping = LOOPS(INT32, WRAPPING_SUM);
  if (t->may_wrap && t->kind == TW_TOTAL_SUM && t->element == TW_ELEMENT_INT32) return &wrapping;
  int type = t->element == TW_ELEMENT_FLOAT32 ? 3 : __builtin_ctzl(tw_element_size(t->element)) - 1;
  return &all[type][t->kind];
}

/* Compilers keep the order of a float product, and each factor would wait for the one before. */
static void multiply_along(const tw_totalling *t) {
  enum { WAYS = 8 };
  const stored_FLOAT32 *x = t->input;
  for (size_t y = 0; y < t->rows; y++, x += t->count) {
    double parts[WAYS] = {1, 1, 1, 1, 1, 1, 1, 1}, rest = 1;
    size_t i = 0;
    for (; i + WAYS <= t->count; i += WAYS) {
      for (size_t k = 0; k < WAYS; k++) parts[k] *= x[i + k];
    }
    for (; i < t->count; i++) rest *= x[i];
    for (size_t k = 0; k < WAYS; k += 2) rest *= parts[k] * parts[k + 1];
    ((double *)t->totals)[y] *= rest;
  }
}

static void add_down(const tw_totalling *t, const loops *chosen) {
  size_t folding = 1;
  while (2 * folding * t->count <= CHUNK && 2 * folding * FEWEST_ROWS <= t->rows) folding *= 2;
  chosen->down(t, folding);
  tw_totalling rest = *t;
  rest.rows %= folding;
  rest.input =
      (const char *)t->input + (t->rows - rest.rows) * t->count * tw_element_size(t->element);
  chosen->by_row(&rest);
}

static void add_to_totals(const tw_totalling *t) {
  const loops *chosen = loops_for(t);
  bool compares = t->kind == TW_TOTAL_MAXIMUM || t->kind == TW_TOTAL_MINIMUM;
  if (t->is_along && compares && t->element == TW_ELEMENT_INT64 && t->count >= FOLDED_ROW) {
    /* Each comparison would wait several cycles for the one before. */
    tw_totalling column = {t->kind, t->element, t->count, .count = 1};
    for (size_t y = 0; y < t->rows; y++) {
      column.input = (const int64_t *)t->input + y * t->count,
      column.totals = (int64_t *)t->totals + y;
      add_down(&column, chosen);
    }
  } else if (t->is_along) {
    bool is_chain = t->element == TW_ELEMENT_FLOAT32 && t->kind == TW_TOTAL_PRODUCT;
    (is_chain && t->count >= 16 ? multiply_along : chosen->along)(t);
  } else if (t->ids || t->rows < FEWEST_ROWS) {
    chosen->by_row(t);
  } else {
    add_down(t, chosen);
  }
}

INSTALL(plain_totals) {
  if (TW_KEEPS(TOTALS)) table->add_to_totals = add_to_totals;
}

#include "elements.h"

static int64_t integer_total(tw_total_kind kind, int64_t total, int64_t x) {
  if (kind == TW_TOTAL_SUM) return (int64_t)((uint64_t)total + (uint64_t)x);
  if (kind == TW_TOTAL_PRODUCT) return (int64_t)((uint64_t)total * (uint64_t)x);
  return kind == TW_TOTAL_MAXIMUM ? TW_MAX(total, x) : TW_MIN(total, x);
}

static double real_total(tw_total_kind kind, double total, double x) {
  if (kind == TW_TOTAL_SUM || isnan(total) || isnan(x)) return total + x;
  if (kind == TW_TOTAL_PRODUCT) return total * x;
  return kind == TW_TOTAL_MAXIMUM ? fmax(total, x) : fmin(total, x);
}

/* Odd integers and powers of two keep a product from vanishing, and floats exact in any order. */
static void *make_input(const tw_totalling *t) {
  size_t count = t->rows * t->count;
  char *data = random_bytes(count * tw_element_size(t->element));
  for (size_t i = 0; i < count; i++) {
    if (t->element == TW_ELEMENT_FLOAT32) {
      ((float *)data)[i] = one_in(2000) ? NAN : ldexpf(one_in(2) ? -1 : 1, random_int(-2, 2));
    } else if (t->kind == TW_TOTAL_PRODUCT) {
      data[i * tw_element_size(t->element)] |= 1;
    }
  }
  return data;
}

/* Clears the bits that the contract leaves open. */
static void make_comparable(const tw_totalling *t, void *totals, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (t->element == TW_ELEMENT_FLOAT32) {
      if (isnan(((double *)totals)[i])) ((double *)totals)[i] = NAN;
    } else if (t->kind == TW_TOTAL_PRODUCT || (t->kind == TW_TOTAL_SUM && t->may_wrap)) {
      ((uint64_t *)totals)[i] &= UINT64_MAX >> (64 - 8 * tw_element_size(t->element));
    }
  }
}

CHECK(add_to_totals, (size_t)4 * TW_TOTAL_KINDS * 3 * 10) {
  const tw_element elements[] = {TW_ELEMENT_INT16, TW_ELEMENT_INT32, TW_ELEMENT_INT64,
                                 TW_ELEMENT_FLOAT32};
  tw_totalling t = {.element = elements[sweep(0, 3, 1)]};
  t.kind = (tw_total_kind)sweep(0, TW_TOTAL_KINDS - 1, TW_TOTAL_SUM);
  size_t form = sweep(0, 2, 0), segments = 4;
  t.count = pick(1, one_in(4) ? 300 : 24, 64), t.rows = pick(1, t.count > 24 ? 20 : 70, 64);
  if (form == 1 && t.element != TW_ELEMENT_FLOAT32 && one_in(3)) t.count += 2040, t.rows = 2;
  t.may_wrap = one_in(2);
  t.is_along = form == 1, t.input = make_input(&t);
  if (form == 2) t.ids = random_ints(t.rows, -1, (int32_t)segments - 1);
  size_t count = t.is_along ? t.rows : t.ids ? segments * t.count : t.count;
  bool is_real = t.element == TW_ELEMENT_FLOAT32;
  output result = new_output(count * 8);
  double *reals = result.wanted;
  int64_t *integers = result.wanted;
  for (size_t i = 0; i < count; i++) {
    if (is_real) reals[i] = random_int(-3, 3);
    if (!is_real) integers[i] = random_int(-3, 3);
  }
  t.totals = memcpy(result.got, result.wanted, result.size);
  for (size_t i = 0; i < t.rows * t.count; i++) {
    size_t y = i / t.count;
    if (t.ids && t.ids[y] < 0) continue;
    size_t at = t.is_along ? y : i % t.count + (t.ids ? (size_t)t.ids[y] * t.count : 0);
    if (is_real) {
      reals[at] = real_total(t.kind, reals[at], real_at(t.element, t.input, i));
    } else {
      integers[at] = integer_total(t.kind, integers[at], integer_at(t.element, t.input, i));
    }
  }
  CALL(k->add_to_totals(&t));
  make_comparable(&t, result.got, count);
  make_comparable(&t, result.wanted, count);
  expect_bytes(result);
}

/* These sums pass 32 bits. */
CHECK(long_sums_of_i16, 2) {
  tw_totalling t = {TW_TOTAL_SUM, TW_ELEMENT_INT16, .is_along = sweep(0, 1, 1)};
  size_t count = 70001;
  t.rows = t.is_along ? 1 : count, t.count = t.is_along ? count : 1;
  int16_t *input = random_bytes(count * sizeof *input);
  for (size_t i = 0; i < count; i++) input[i] = INT16_MIN;
  output result = new_output(sizeof(int64_t));
  *(int64_t *)result.wanted = (int64_t)count * INT16_MIN;
  t.input = input, t.totals = memset(result.got, 0, result.size);
  CALL(k->add_to_totals(&t));
  expect_bytes(result);
}

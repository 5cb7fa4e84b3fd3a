/* A fetch beyond the packed weights gives no wrong result, but can halve a model's speed. */
#include "backends/cpu/pack/columns.h"
#include "support.h"

#define PANEL_WIDTH 16
#define DEPTH 8
#define COLUMN_BYTES ((size_t)4 * DEPTH)
#define COLUMNS (2 * PANEL_WIDTH + 3)

static tw_gemm calls[3];
static size_t call_count;

static void record(const tw_gemm *gemm) {
  assert_in_range(call_count, 0, 2);
  calls[call_count++] = *gemm;
}

static const char *multiply(const char *next_layer, size_t next_bytes, bool prefetch) {
  static const char weights[COLUMNS * COLUMN_BYTES];
  static float bias[COLUMNS], output[COLUMNS];
  const tw_gemm_kernel kernel = {record, TW_F32, .panel_width = PANEL_WIDTH};
  const tw_gemm whole = {.rows = 1,
                         .columns = COLUMNS,
                         .taps = 1,
                         .depth = DEPTH,
                         .weights = weights,
                         .upcoming = next_layer,
                         .upcoming_bytes = next_bytes,
                         .output = output,
                         .bias = bias};
  call_count = 0;
  tw_multiply_columns(NULL, &kernel, &whole, 0, COLUMNS, prefetch, NULL);
  assert_int_equal(call_count, 3);
  return weights;
}

static void each_panel_fetches_the_next_and_no_more(void **state) {
  static const char next_layer[40];
  const char *weights = multiply(next_layer, sizeof next_layer, true);
  assert_ptr_equal(calls[0].upcoming, weights + PANEL_WIDTH * COLUMN_BYTES);
  assert_int_equal(calls[0].upcoming_bytes, PANEL_WIDTH * COLUMN_BYTES);
  assert_ptr_equal(calls[1].upcoming, calls[2].weights);
  assert_int_equal(calls[1].upcoming_bytes, 3 * COLUMN_BYTES);
  assert_ptr_equal(calls[2].upcoming, next_layer);
  assert_int_equal(calls[2].upcoming_bytes, sizeof next_layer);
  (void)state;
}

static void the_last_layer_ends_without_fetching(void **state) {
  multiply(NULL, 0, true);
  assert_int_equal(calls[2].upcoming_bytes, 0);
  (void)state;
}

static void nothing_is_fetched_unless_asked(void **state) {
  static const char next_layer[40];
  multiply(next_layer, sizeof next_layer, false);
  for (size_t i = 0; i < call_count; i++) assert_int_equal(calls[i].upcoming_bytes, 0);
  (void)state;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_panel_fetches_the_next_and_no_more),
      cmocka_unit_test(the_last_layer_ends_without_fetching),
      cmocka_unit_test(nothing_is_fetched_unless_asked),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Loading models, and asking about them. */
#include "support.h"

#define ARITHMETIC MODELS "arithmetic.tflite"

TEST(version_has_three_numbers) {
  int end = 0;
  sscanf(twite_version(), "%*[0-9].%*[0-9].%*[0-9]%n", &end);
  assert_true(end > 0 && twite_version()[end] == '\0');
}

TEST(tensors_are_described) {
  twite_model *model = twite_model_from_file(ARITHMETIC, NULL);
  assert_int_equal(twite_model_subgraph_count(model), 1);
  assert_int_equal(twite_model_tensor_count(model, 0), 6);
  assert_int_equal(twite_model_input_count(model, 0), 2);
  assert_int_equal(twite_model_output_count(model, 0), 2);
  const twite_tensor *right = twite_model_input(model, 0, 1);
  int rank;
  assert_string_equal(twite_tensor_name(right), "right");
  assert_int_equal(twite_tensor_index(right), 1);
  assert_string_equal(twite_type_name(twite_tensor_type(right)), "float32");
  assert_int_equal(twite_tensor_rank(right), 2);
  assert_memory_equal(twite_tensor_shape(right), ((int32_t[]){1, 3}), 8);
  assert_memory_equal(twite_tensor_shape_signature(right, &rank), ((int32_t[]){-1, 3}), 8);
  assert_int_equal(rank, 2);
  assert_int_equal(twite_tensor_quantization(right)->count, 0);
  assert_null(twite_tensor_data(right, NULL));
  assert_floats(twite_model_tensor(model, 0, 3), 1, 2, 3);
  const twite_quantization *coded = twite_tensor_quantization(twite_model_output(model, 0, 1));
  assert_true(coded->count == 2 && coded->axis == 1);
  assert_true(coded->scales[1] == 0.25f && coded->zero_points[1] == 4);
  twite_model_release(model);
}

TEST(operators_signatures_and_metadata_are_described) {
  twite_model *model = twite_model_from_file(ARITHMETIC, NULL);
  int count;
  assert_int_equal(twite_model_operator_count(model, 0), 2);
  assert_string_equal(twite_model_operator_name(model, 0, 1), "MUL");
  assert_memory_equal(twite_model_operator_inputs(model, 0, 1, &count), ((int32_t[]){2, 3}), 8);
  assert_int_equal(count, 2);
  assert_int_equal(twite_model_operator_outputs(model, 0, 1, &count)[0], 4);
  assert_int_equal(count, 1);
  assert_int_equal(twite_model_signature_count(model), 1);
  const twite_signature *signature = twite_model_signature(model, 0);
  assert_string_equal(signature->key, "serve");
  assert_string_equal(signature->inputs[1].name, "b");
  assert_int_equal(signature->outputs[0].tensor, 4);
  size_t size;
  assert_non_null(twite_model_metadata(model, "note", &size));
  assert_int_equal(size, 12);
  assert_null(twite_model_metadata(model, "other", &size));
  twite_model_release(model);
}

TEST(a_wrong_name_lists_the_right_ones) {
  twite_model *model = twite_model_from_file(ARITHMETIC, NULL);
  twite_error error;
  assert_int_equal(twite_model_find_input(model, 0, "right", NULL), 1);
  assert_int_equal(twite_model_find_input(model, 0, "b", NULL), 1);
  assert_int_equal(twite_model_find_output(model, 0, "y", NULL), 0);
  assert_int_equal(twite_model_find_input(model, 0, "middle", &error), -1);
  assert_error(error, TWITE_BAD_ARGUMENT, "'left' (or 'a'), 'right' (or 'b')");
  assert_int_equal(twite_model_find_output(model, 0, NULL, NULL), -1);
  assert_int_equal(twite_model_find_output(model, 1, "y", NULL), -1);
  twite_model_release(model);
}

static void assert_nothing_at(const twite_model *model, int subgraph, int index) {
  int count = 1;
  assert_null(twite_model_tensor(model, subgraph, index));
  assert_null(twite_model_input(model, subgraph, index));
  assert_null(twite_model_output(model, subgraph, index));
  assert_null(twite_model_operator_name(model, subgraph, index));
  assert_null(twite_model_operator_inputs(model, subgraph, index, NULL));
  assert_null(twite_model_operator_outputs(model, subgraph, index, &count));
  assert_int_equal(count, 0);
}

TEST(getters_take_null_and_any_index) {
  twite_model *model = twite_model_from_file(ARITHMETIC, NULL);
  assert_nothing_at(NULL, 0, 0);
  assert_nothing_at(model, -1, 0);
  assert_nothing_at(model, 1, 0);
  assert_nothing_at(model, 0, -1);
  assert_nothing_at(model, 0, 6);
  assert_null(twite_model_signature(model, 1));
  assert_null(twite_model_metadata(NULL, NULL, NULL));
  assert_int_equal(twite_model_subgraph_count(NULL) + twite_model_signature_count(NULL), 0);
  assert_int_equal(twite_tensor_index(NULL), -1);
  assert_int_equal(twite_tensor_rank(NULL) + twite_tensor_bytes(NULL), 0);
  assert_null(twite_tensor_name(NULL));
  assert_null(twite_tensor_shape(NULL));
  assert_null(twite_tensor_shape_signature(NULL, NULL));
  assert_null(twite_tensor_quantization(NULL));
  assert_null(twite_tensor_data(NULL, NULL));
  assert_null(twite_tensor_mutable_data(NULL, NULL));
  assert_string_equal(twite_type_name((twite_type)31), "unknown");
  twite_model_release(model);
  twite_model_release(NULL);
}

TEST(failures_to_load_have_their_status) {
  twite_error error;
  assert_null(twite_model_from_file(NULL, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "NULL");
  assert_null(twite_model_from_memory(NULL, 8, TWITE_COPY, &error));
  assert_error(error, TWITE_BAD_ARGUMENT, "NULL");
  assert_null(twite_model_from_file(MODELS "absent", &error));
  assert_error(error, TWITE_IO_ERROR, "absent");
  assert_null(twite_model_from_memory(NULL, 0, TWITE_BORROW, &error));
  assert_error(error, TWITE_BAD_MODEL, "empty");
  assert_null(twite_open(MODELS "map.flexbuffer", NULL, NULL));
}

TEST(bytes_are_copied_or_borrowed_at_any_alignment) {
  size_t size;
  uint8_t *bytes = read_file(ARITHMETIC, &size), *odd = malloc(size + 1);
  twite_model *copied = twite_model_from_memory(bytes, size, TWITE_COPY, NULL);
  twite_model *borrowed =
      twite_model_from_memory(memcpy(odd + 1, bytes, size), size, TWITE_BORROW, NULL);
  memset(bytes, 0, size);
  free(bytes);
  assert_floats(twite_model_tensor(copied, 0, 3), 1, 2, 3);
  assert_floats(twite_model_tensor(borrowed, 0, 3), 1, 2, 3);
  assert_int_equal((uintptr_t)twite_tensor_data(twite_model_tensor(borrowed, 0, 3), NULL) % 4, 0);
  twite_model_release(copied);
  twite_model_release(borrowed);
  free(odd);
}

/* What matters is that no path crashes or leaks. */
static void load_as_far_as_possible(const uint8_t *bytes, size_t size) {
  twite_model *model = twite_model_from_memory(bytes, size, TWITE_COPY, NULL);
  twite_network_release(twite_network_create(model, NULL, NULL));
  twite_model_release(model);
}

TEST(damage_leaves_nothing_behind) {
  size_t size;
  uint8_t *bytes = read_file(MODELS "stateful.tflite", &size);
  for (size_t at = 0; at < size; at++) {
    load_as_far_as_possible(bytes, at);
    uint8_t flip = (uint8_t)(1 << at % 7);
    bytes[at] ^= flip;
    load_as_far_as_possible(bytes, size);
    bytes[at] ^= flip;
  }
  free(bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(version_has_three_numbers),
      cmocka_unit_test(tensors_are_described),
      cmocka_unit_test(operators_signatures_and_metadata_are_described),
      cmocka_unit_test(a_wrong_name_lists_the_right_ones),
      cmocka_unit_test(getters_take_null_and_any_index),
      cmocka_unit_test(failures_to_load_have_their_status),
      cmocka_unit_test(bytes_are_copied_or_borrowed_at_any_alignment),
      cmocka_unit_test(damage_leaves_nothing_behind),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

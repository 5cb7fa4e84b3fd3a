/* Model files, and the system's part in reading them, on every platform. */
#include "os/files.h"
#include "support.h"

#define MAPPED_SIZE (1 << 19)

/* A name in three scripts, with a character beyond 16 bits. */
#define PATH MODELS "modèle 模型 🐦.bin"

static void write_padded(const char *path, size_t size) {
  size_t length;
  uint8_t *model = read_file(MODELS "arithmetic.tflite", &length);
  uint8_t *padded = memcpy(calloc(1, size), model, length);
  assert_true(tw_file_replace(path, padded, size));
  free(padded);
  free(model);
}

static void assert_runs(twite_runner *runner) {
  assert_ok(twite_runner_run(runner, NULL));
  twite_runner_release(runner);
}

TEST(paths_are_utf_8) {
  for (size_t size = 4096; size <= MAPPED_SIZE; size *= 128) {
    write_padded(PATH, size);
#if defined(_WIN32)
    FILE *file = _wfopen(L"" MODELS L"mod\u00e8le \u6a21\u578b \U0001f426.bin", L"rb");
    assert_non_null(file);
    fclose(file);
#endif
    assert_runs(open_runner(PATH, NULL));
  }
}

TEST(a_path_may_pass_260_characters) {
  char path[TW_OS_TEXT_SIZE];
  snprintf(path, sizeof path, "%s%0240d.bin", MODELS, 0);
  write_padded(path, MAPPED_SIZE);
  assert_runs(open_runner(path, NULL));
}

TEST(what_is_no_file_is_named) {
  twite_error error;
  assert_null(twite_model_from_file(MODELS ".", &error));
  assert_error(error, TWITE_IO_ERROR, "this is a directory");
  assert_null(twite_model_from_file(MODELS "missing", &error));
  assert_error(error, TWITE_IO_ERROR, "missing: cannot open the file: ");
  assert_true(tw_os_require_directory(MODELS, NULL));
  assert_false(tw_os_require_directory(MODELS "arithmetic.tflite", NULL));
}

/* Windows refuses the writer, and other systems let it in once the bytes are safe. */
TEST(a_mapped_file_keeps_its_bytes_when_it_is_emptied) {
  for (int has_writer = 0; has_writer < 2; has_writer++) {
    write_padded(MODELS "emptied.bin", MAPPED_SIZE);
    FILE *earlier = fopen(MODELS "emptied.bin", has_writer ? "ab" : "rb");
    twite_model *model = twite_model_from_file(MODELS "emptied.bin", NULL);
    assert_non_null(model);
    fclose(earlier);
    FILE *writer = fopen(MODELS "emptied.bin", "wb");
    if (writer) fclose(writer);
    twite_network *network = twite_network_create(model, NULL, NULL);
    assert_runs(twite_runner_create(network, NULL, NULL));
    twite_network_release(network);
    twite_model_release(model);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(paths_are_utf_8),
      cmocka_unit_test(a_path_may_pass_260_characters),
      cmocka_unit_test(what_is_no_file_is_named),
      cmocka_unit_test(a_mapped_file_keeps_its_bytes_when_it_is_emptied),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A file is named after the device and the variant, so a new driver or release replaces it. It is a
 * digest and then the driver's binary. The digest covers the binary and all that it was made from,
 * because drivers crash on binaries that are not theirs. */
#include "backends/opencl/program_files.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numeric.h"
#include "os/files.h"

#define DIGEST_SIZE sizeof(uint64_t)
#define LARGEST_FILE (64 << 20)

/* FNV-1a. */
static uint64_t mix(uint64_t digest, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
  return digest;
}

static uint64_t mix_text(uint64_t digest, const char *text) {
  return mix(digest, text, strlen(text) + 1);
}

static uint64_t identity_of(const tw_cl_device *device, const tw_cl_recipe *recipe) {
  return mix_text(mix_text(0xcbf29ce484222325, device->name), recipe->options);
}

static uint64_t digest_of(const tw_cl_device *device, const tw_cl_recipe *recipe,
                          const uint8_t *binary, size_t size) {
  uint64_t digest =
      mix_text(mix_text(identity_of(device, recipe), device->driver), device->version);
  for (size_t i = 0; i < TW_COUNT(recipe->sources); i++) {
    digest = mix_text(digest, recipe->sources[i]);
  }
  return mix(digest, binary, size);
}

static bool name_file(const tw_cl_device *device, const tw_cl_recipe *recipe,
                      char path[TW_OS_TEXT_SIZE]) {
  return snprintf(path, TW_OS_TEXT_SIZE, "%s/twite.%s.%016" PRIx64 ".bin", device->cache_directory,
                  recipe->name, identity_of(device, recipe)) < TW_OS_TEXT_SIZE;
}

/* Returns the size, or 0. */
static size_t read_file(const char *path, tw_buffer *contents) {
  tw_file file;
  if (!tw_file_open(&file, path, NULL)) return 0;
  bool is_read = file.size <= LARGEST_FILE && tw_buffer_reserve(contents, (size_t)file.size) &&
                 tw_file_read(&file, contents->data, NULL);
  tw_file_close(&file);
  return is_read ? (size_t)file.size : 0;
}

static tw_cl_handle revive(const tw_cl_device *device, const tw_cl_recipe *recipe,
                           const uint8_t *contents, size_t size) {
  const uint8_t *binary = contents + DIGEST_SIZE;
  size -= DIGEST_SIZE;
  uint64_t digest = digest_of(device, recipe, binary, size);
  if (memcmp(contents, &digest, DIGEST_SIZE) != 0) return NULL;
  tw_cl_handle program = device->api.CreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                             &binary, NULL, &(int32_t){0});
  if (!program || !device->api.BuildProgram(program, 1, &device->id, recipe->options, NULL, NULL)) {
    return program;
  }
  device->api.ReleaseProgram(program);
  return NULL;
}

tw_cl_handle tw_cl_load_program(const tw_cl_device *device, const tw_cl_recipe *recipe) {
  char path[TW_OS_TEXT_SIZE];
  tw_buffer contents = {0};
  size_t size = name_file(device, recipe, path) ? read_file(path, &contents) : 0;
  tw_cl_handle program = size > DIGEST_SIZE ? revive(device, recipe, contents.data, size) : NULL;
  tw_buffer_free(&contents);
  return program;
}

void tw_cl_save_program(const tw_cl_device *device, const tw_cl_recipe *recipe,
                        tw_cl_handle program) {
  tw_cl_query *query = device->api.GetProgramInfo;
  tw_buffer contents = {0};
  size_t size = 0;
  if (query(program, TW_CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) || size == 0 ||
      !tw_buffer_reserve(&contents, tw_size_add(DIGEST_SIZE, size))) {
    return;
  }
  uint8_t *binary = (uint8_t *)contents.data + DIGEST_SIZE;
  if (!query(program, TW_CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL)) {
    *(uint64_t *)contents.data = digest_of(device, recipe, binary, size);
    char path[TW_OS_TEXT_SIZE];
    if (name_file(device, recipe, path)) tw_file_replace(path, contents.data, DIGEST_SIZE + size);
  }
  tw_buffer_free(&contents);
}

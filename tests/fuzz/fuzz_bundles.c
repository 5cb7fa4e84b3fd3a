/* Any bytes, as a .litertlm or .task file: lists its parts, reads each, and loads it as a model. */
#include <string.h>

#include "drive.h"

#define MOST_PARTS 16

static void read_part(twite_bundle *bundle, const char *name, const uint8_t *bytes, size_t size) {
  twite_error error;
  size_t part_size;
  const uint8_t *part = twite_bundle_part_data(bundle, name, &part_size, blank(&error));
  if (succeeded(part, &error) &&
      (part < bytes || part > bytes + size || part_size > (size_t)(bytes + size - part))) {
    finding("a part lies outside the file");
  }
  twite_model *model = twite_model_from_bundle(bundle, name, blank(&error));
  succeeded(model, &error);
  for (int i = 0; i < twite_model_tensor_count(model, 0); i++) {
    read_tensor(twite_model_tensor(model, 0, i));
  }
  twite_model_release(model);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  twite_error error;
  twite_model *main_model = twite_model_from_memory(bytes, size, TWITE_COPY, blank(&error));
  succeeded(main_model, &error);
  twite_model_release(main_model);
  twite_bundle *bundle = twite_bundle_from_memory(bytes, size, TWITE_BORROW, blank(&error));
  if (!succeeded(bundle, &error)) return 0;
  const char *name;
  for (int i = 0; i < MOST_PARTS && (name = twite_bundle_part_name(bundle, i)); i++) {
    for (int earlier = 0; earlier < i; earlier++) {
      if (strcmp(twite_bundle_part_name(bundle, earlier), name) == 0) finding("a name is repeated");
    }
    read_part(bundle, name, bytes, size);
  }
  read_part(bundle, "absent", bytes, size);
  twite_bundle_release(bundle);
  return 0;
}

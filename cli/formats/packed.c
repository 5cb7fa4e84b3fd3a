#include "packed.h"

#include <stdlib.h>

#define MAX_PACKED_FILE (64 << 20) /* so that a tiny archive cannot unpack into all of memory */

const char *unpack_member(zip_t *archive, const char *name, size_t most_bytes, bytes *content) {
  zip_stat_t status;
  if (zip_stat(archive, name, 0, &status) != 0) return "is not packed in the model";
  if (status.size > most_bytes) return "is too large";
  zip_file_t *file = zip_fopen(archive, name, 0);
  if (!file) return "cannot be unpacked";
  char *data = malloc((size_t)status.size + 1);
  /* Reading on to the end makes libzip verify the checksum. */
  bool intact = data && zip_fread(file, data, status.size) == (zip_int64_t)status.size &&
                zip_fread(file, data + status.size, 1) == 0;
  zip_fclose(file);
  if (intact) {
    data[status.size] = '\0';
    *content = (bytes){data, (size_t)status.size};
    return NULL;
  }
  const char *problem = data ? "is damaged" : "is too large";
  free(data);
  return problem;
}

/* The model's own bytes are read, rather than its file, which may be a bundle. */
static zip_t *open_packed(const twite_model *model) {
  size_t size;
  const void *content = twite_inspect_file(model, &size);
  zip_source_t *source = zip_source_buffer_create(content, size, 0, NULL);
  zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
  if (!archive) zip_source_free(source);
  return archive;
}

bool read_packed_file(const twite_model *model, const char *model_path, const char *name,
                      bytes *content) {
  *content = (bytes){0};
  zip_t *archive = open_packed(model);
  const char *problem = "is not packed in the model, or the zip archive after it is malformed";
  if (archive) {
    problem = unpack_member(archive, name, MAX_PACKED_FILE, content);
    zip_discard(archive);
  }
  return !problem || fail("%s: '%s', which its metadata names, %s", model_path, name, problem);
}

void list_packed_files(const twite_model *model, path_list *names) {
  zip_t *archive = open_packed(model);
  const char *name;
  for (zip_uint64_t i = 0; archive && (name = zip_get_name(archive, i, 0)); i++) {
    paths_add(names, format_text("%s", name));
  }
  if (archive) zip_discard(archive);
}

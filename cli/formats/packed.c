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

bool read_packed_file(const char *model_path, const char *name, bytes *content) {
  *content = (bytes){0};
  zip_t *archive = zip_open(model_path, ZIP_RDONLY, NULL);
  const char *problem = "is not packed in the model, or the zip archive after it is malformed";
  if (archive) {
    problem = unpack_member(archive, name, MAX_PACKED_FILE, content);
    zip_discard(archive);
  }
  return !problem || fail("%s: '%s', which its metadata names, %s", model_path, name, problem);
}

void list_packed_files(const char *model_path, path_list *names) {
  zip_t *archive = zip_open(model_path, ZIP_RDONLY, NULL);
  const char *name;
  for (zip_uint64_t i = 0; archive && (name = zip_get_name(archive, i, 0)); i++) {
    paths_add(names, format_text("%s", name));
  }
  if (archive) zip_discard(archive);
}

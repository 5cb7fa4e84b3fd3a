#include "files.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <zip.h>

#define MAX_NAME_LENGTH 64
#define MAX_PACKED_FILE (64 << 20) /* so that a tiny archive cannot unpack into all of memory */

static bool read_stream(FILE *file, bytes *content) {
  FILE *sink = open_memstream(&content->data, &content->size);
  if (!sink) return false;
  char block[1 << 16];
  size_t size;
  do {
    size = fread(block, 1, sizeof block, file);
  } while (fwrite(block, 1, size, sink) == sizeof block);
  bool complete = feof(file) && !ferror(sink);
  return fclose(sink) == 0 && complete;
}

bool read_file(const char *path, bytes *content) {
  *content = (bytes){0};
  FILE *file = fopen(path, "rb");
  bool read = file && read_stream(file, content);
  if (!read) {
    notice("%s: cannot read the file: %s", path, strerror(errno));
    free(content->data);
    *content = (bytes){0};
  }
  if (file) fclose(file);
  return read;
}

char *skip_byte_order_mark(char *text) {
  static const char mark[] = "\xef\xbb\xbf";
  return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

const char *unpack_member(zip_t *archive, const char *name, size_t most_bytes, bytes *content) {
  zip_stat_t status;
  if (!archive || zip_stat(archive, name, 0, &status) != 0) return "is not packed in the model";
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
  const char *problem = unpack_member(archive, name, MAX_PACKED_FILE, content);
  if (archive) zip_discard(archive);
  return !problem || fail("%s: '%s', which its metadata names, %s", model_path, name, problem);
}

bool make_directory(const char *path) {
  char *prefix = format_text("%s", path);
  for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(prefix, 0777); /* A failure that matters shows again below. */
    *slash = '/';
  }
  free(prefix);
  if (mkdir(path, 0777) == 0) return true;
  int cause = errno;
  struct stat status;
  if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return true;
  return fail("%s: cannot create the directory: %s", path, strerror(cause));
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

phrase safe_file_name(const char *name) {
  phrase safe = {0};
  phrase_add(&safe, "%.*s", MAX_NAME_LENGTH, name);
  for (char *c = safe.text; *c; c++) {
    if (!isalnum((unsigned char)*c) && *c != '-') *c = '_';
  }
  return safe;
}

#include "files.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <utf8proc.h>

#define MAX_NAME_LENGTH 64
#define MAX_FILE_SIZE (UINT64_C(4) << 30)

static bool read_stream(FILE *file, bytes *content) {
  FILE *sink = open_memstream(&content->data, &content->size);
  if (!sink) return false;
  struct stat status;
  bool fits = fstat(fileno(file), &status) != 0 || (uint64_t)status.st_size <= MAX_FILE_SIZE;
  char block[1 << 16];
  for (uint64_t total = 0; fits; fits = (total += sizeof block) <= MAX_FILE_SIZE) {
    if (fwrite(block, 1, fread(block, 1, sizeof block, file), sink) < sizeof block) break;
  }
  bool complete = feof(file) && !ferror(sink);
  if (!fits) errno = EFBIG;
  return fclose(sink) == 0 && complete;
}

bool read_file(const char *path, bytes *content) {
  *content = (bytes){0};
  protect_file(path);
  FILE *file = fopen(path, "rb");
  bool read = file && read_stream(file, content);
  if (!read) {
    notice("%s: cannot read the file: %s", path,
           errno == EFBIG ? "it is over the limit of 4 GiB" : strerror(errno));
    free(content->data);
    *content = (bytes){0};
  }
  if (file) fclose(file);
  return read;
}

bool has_magic(bytes file, size_t offset, const char *magic) {
  size_t size = strlen(magic);
  return file.size >= offset + size && memcmp(file.data + offset, magic, size) == 0;
}

bool decode_utf16(const char *path, bytes *content) {
  if (!has_magic(*content, 0, "\xff\xfe") && !has_magic(*content, 0, "\xfe\xff")) return true;
  bytes left = *content;
  size_t room = left.size / 2 * 3;
  char *text = allocate(room + 1, 1), *end = text;
  iconv_t decoder = iconv_open("UTF-8", "UTF-16");
  bool decoded = (intptr_t)decoder != -1;
  if (decoded) {
    decoded = iconv(decoder, &left.data, &left.size, &end, &room) != SIZE_MAX;
    iconv_close(decoder);
  }
  free(content->data);
  *content = decoded ? (bytes){text, (size_t)(end - text)} : (bytes){0};
  if (!decoded) free(text);
  return decoded || fail("%s: the UTF-16 text is damaged; save it as UTF-8", path);
}

bool read_text_file(const char *path, bytes *content) {
  return read_file(path, content) && decode_utf16(path, content);
}

bool check_utf8(const char *path, bytes text) {
  for (size_t at = 0, line = 1; at < text.size;) {
    utf8proc_int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.data + at,
                                             (utf8proc_ssize_t)(text.size - at), &code);
    if (code <= 0) return fail("%s: line %zu is not UTF-8; save the file as UTF-8", path, line);
    line += code == '\n';
    at += (size_t)size;
  }
  return true;
}

char *skip_byte_order_mark(char *text) {
  static const char mark[] = "\xef\xbb\xbf";
  return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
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

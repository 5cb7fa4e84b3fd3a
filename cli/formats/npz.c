#include "npz.h"

#include <stdlib.h>
#include <string.h>

#include "npy.h"
#include "packed.h"

#define EXTENSION ".npy"
#define MAX_HEADER 16384 /* NumPy itself refuses a header of over 10,000 bytes */
#define MAX_MEMBER UINT32_MAX
#define BEST_COMPRESSION 1100 /* beyond what deflate can do, so a larger claim is false */

bool is_npz(bytes file) {
  return file.size >= 4 &&
         (memcmp(file.data, "PK\3\4", 4) == 0 || memcmp(file.data, "PK\5\6", 4) == 0);
}

static const char *member_name(zip_t *archive, zip_int64_t index) {
  return index < 0 ? NULL : zip_get_name(archive, (zip_uint64_t)index, 0);
}

static const char *find_array(zip_t *archive, const char *key) {
  if (!key) return NULL;
  char *name = format_text("%s" EXTENSION, key);
  zip_int64_t index = zip_name_locate(archive, name, 0);
  free(name);
  return member_name(archive, index);
}

static const char *choose(zip_t *archive, const array_request *request) {
  phrase by_position = {0};
  phrase_add(&by_position, "arr_%d", request->position);
  const char *keys[] = {request->name, request->alias, by_position.text}, *found = NULL;
  for (size_t i = 0; !found && i < COUNT(keys); i++) found = find_array(archive, keys[i]);
  bool takes_any = !request->needs_name && zip_get_num_entries(archive, 0) == 1;
  return !found && takes_any ? member_name(archive, 0) : found;
}

static bool fail_missing(const char *path, zip_t *archive, const array_request *request) {
  phrase keys = {0}, names = {0};
  const char *name;
  for (zip_int64_t i = 0; (name = member_name(archive, i)); i++) {
    size_t length = strlen(name) - (has_extension(name, EXTENSION) ? strlen(EXTENSION) : 0);
    phrase_add(&keys, "%s'%.*s'", i ? ", " : "", (int)length, name);
  }
  if (request->alias) phrase_add(&names, ", '%.200s'", request->alias);
  return fail("%s has no array for %s, which is one with that name%s or 'arr_%d'; it has %s", path,
              request->subject.text, names.text, request->position,
              *keys.text ? keys.text : "none");
}

static bool check_header(const char *place, zip_t *archive, const char *name,
                         const array_request *request, shape_check *check) {
  char head[MAX_HEADER];
  zip_stat_t status;
  zip_file_t *file = zip_stat(archive, name, 0, &status) == 0 ? zip_fopen(archive, name, 0) : NULL;
  zip_int64_t size = file ? zip_fread(file, head, sizeof head) : -1;
  if (file) zip_fclose(file);
  if (size < 0 || (zip_uint64_t)size > status.size) return fail("%s is damaged", place);
  if (status.size > MAX_MEMBER) return fail("%s is over the limit of 4 GiB", place);
  shape found;
  return npy_shape(place, (bytes){head, (size_t)size}, (size_t)status.size, &found) &&
         (!check || check(place, request, &found));
}

bool npz_extract(const char *path, bytes file, const array_request *request, shape_check *check,
                 bytes *member, phrase *place) {
  *member = (bytes){0};
  *place = (phrase){0};
  zip_source_t *source = zip_source_buffer_create(file.data, file.size, 0, NULL);
  zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
  if (!archive) {
    zip_source_free(source);
    return fail("%s: the .npz file is truncated or damaged", path);
  }
  const char *name = choose(archive, request);
  bool extracted = name || fail_missing(path, archive, request);
  if (name) {
    phrase_add(place, "%.300s (%.200s)", path, name);
    extracted = check_header(place->text, archive, name, request, check);
  }
  if (extracted) {
    size_t most =
        file.size < SIZE_MAX / BEST_COMPRESSION ? file.size * BEST_COMPRESSION : PTRDIFF_MAX;
    const char *problem = unpack_member(archive, name, most, member);
    extracted = !problem || fail("%s %s", place->text, problem);
  }
  zip_discard(archive);
  return extracted;
}

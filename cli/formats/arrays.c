#include "arrays.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "npy.h"
#include "npz.h"
#include "picture.h"
#include "sound.h"
#include "text.h"

#define HEAD_SIZE 64

array_request request_for(const char *role, int position, const twite_tensor *tensor) {
  return (array_request){.wanted = description_of(tensor),
                         .subject = port_text(role, position, tensor),
                         .name = twite_tensor_name(tensor),
                         .position = position};
}

static bool is_named_raw(const char *path) {
  return has_extension(path, ".raw") || has_extension(path, ".bin");
}

static bool is_named_text(const char *path) {
  return has_extension(path, ".txt") || has_extension(path, ".csv") || has_extension(path, ".tsv");
}

/* Names the formats that people are likely to bring and that the command does not read. */
static bool check_not_foreign(const char *path, bytes file) {
  static const struct {
    size_t offset;
    const char *magic;
  } media[] = {{4, "ftyp"},  {4, "moov"},  {0, "\x1a\x45\xdf\xa3"}, {8, "AVI "}, {0, "YUV4MPEG2"},
               {0, "FLV\1"}, {0, "#!AMR"}, {0, "\x30\x26\xb2\x75"}};
  for (size_t i = 0; !is_picture(file) && i < COUNT(media); i++) {
    if (!has_magic(file, media[i].offset, media[i].magic)) continue;
    return fail(
        "%s is a video, or a sound in a format that twite does not read; ffmpeg can pipe it in:"
        "\n  ffmpeg -i FILE -f image2pipe -c:v ppm - | twite run MODEL -i -"
        "\n  ffmpeg -i FILE -f au - | twite run MODEL -i -",
        path);
  }
  return true;
}

bool read_input(const char *path, size_t raw_size, const read_options *how, bytes *file) {
  *file = (bytes){0};
  struct stat status;
  bool may_peek = how->format == FORMAT_AUTO && !is_named_raw(path) && !is_named_text(path) &&
                  stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                  (uint64_t)status.st_size != raw_size;
  FILE *stream = may_peek ? fopen(path, "rb") : NULL;
  if (stream) {
    bytes head = {allocate(HEAD_SIZE + 1, 1), 0};
    head.size = fread(head.data, 1, HEAD_SIZE, stream);
    fclose(stream);
    if (is_sound(head) && !is_npy(head)) {
      *file = head;
      return true;
    }
    bool is_readable = check_not_foreign(path, head);
    free(head.data);
    if (!is_readable) return false;
  }
  bool is_written = how->format == FORMAT_AUTO ? is_named_text(path) : how->format == FORMAT_TEXT;
  return (is_written ? read_text_file : read_file)(path, file);
}

/* Raw bytes can look like anything, so a name that says so counts for more than a short magic. */
file_format detect_format(const char *path, bytes file, size_t raw_size, const read_options *how) {
  if (how->format != FORMAT_AUTO) return (file_format)how->format;
  if (is_npy(file)) return FORMAT_NPY;
  if (is_named_raw(path) && file.size == raw_size) return FORMAT_RAW;
  if (is_named_text(path) && is_text(file)) return FORMAT_TEXT;
  if (is_npz(file)) return FORMAT_NPZ;
  if (is_picture(file)) return FORMAT_IMAGE;
  if (is_sound(file) || has_extension(path, ".mp3")) return FORMAT_SOUND;
  if (is_named_raw(path)) return FORMAT_RAW;
  if (is_named_text(path) || (file.size && is_text(file))) return FORMAT_TEXT;
  return file.size == raw_size ? FORMAT_RAW : FORMAT_AUTO;
}

/* An input of rank 0 may be one of unknown rank. */
static bool choose_shape(shape wanted, bool resizable, shape *found) {
  bool is_flat = found->rank == 1 && shape_count(*found) == shape_count(wanted);
  bool same_values = is_flat || shape_equal(shape_squeezed(*found), shape_squeezed(wanted));
  if (same_values && (found->rank != wanted.rank || !resizable)) {
    *found = wanted;
    return true;
  }
  if (!resizable || found->rank == wanted.rank || wanted.rank == 0) return resizable;
  if (found->rank != wanted.rank - 1 || found->rank == 0 || wanted.dims[0] != 1) return false;
  memmove(found->dims + 1, found->dims, (size_t)found->rank++ * sizeof *found->dims);
  found->dims[0] = 1;
  return true;
}

static bool fit_shape(const char *path, const array_request *request, shape *found) {
  array fitted = request->wanted;
  if (!choose_shape(fitted.shape, request->resizable, found)) {
    return fail("%s has shape %s (%zu values), but %s takes %s (%zu values)", path,
                shape_text(*found).text, shape_count(*found), request->subject.text,
                shape_text(fitted.shape).text, shape_count(fitted.shape));
  }
  fitted.shape = *found;
  return !request->most_bytes || array_bytes(fitted) <= request->most_bytes ||
         fail("%s has shape %s, for which %s alone is beyond the memory budget", path,
              shape_text(*found).text, request->subject.text);
}

static bool fail_type(const char *path, const array_request *request, twite_type found,
                      bool convertible) {
  const twite_quantization *quantization = &request->wanted.quantization;
  phrase hint = {0};
  if (quantization->count == 1) {
    phrase_add(&hint, ", as round(real / %g) + %d", quantization->scales[0],
               (int)quantization->zero_points[0]);
  }
  if (convertible) phrase_add(&hint, "; if the values are real ones, --real-input converts them");
  return fail("%s holds %s, but %s takes %s%s", path, twite_type_name(found), request->subject.text,
              twite_type_name(request->wanted.type), hint.text);
}

static bool convert(const char *path, const array_request *request, bool real, array found,
                    array *result) {
  array parts = *result;
  if (is_complex_type(found.type)) {
    found.type = part_type(found.type);
    parts.type = part_type(parts.type);
  }
  size_t count = shape_count(found.shape) * (parts.type == result->type ? 1 : 2), clamped = 0;
  for (size_t i = 0; i < count; i++) {
    double value = stored_value(found.type, found.data, i);
    if (!store_number(parts, i, value, real, &clamped)) {
      return fail("%s: element %zu is %.17g, but %s takes %s", path, i, value,
                  request->subject.text, expected_number(parts, real).text);
    }
  }
  report_clamped(path, request, clamped);
  return true;
}

/* Takes over `found`. */
static bool adopt(const char *path, const array_request *request, bool real, array found,
                  array *result) {
  twite_type type = result->type;
  bool convertible = is_number_type(found.type) && is_number_type(type) &&
                     (!is_complex_type(found.type) || is_complex_type(type));
  bool is_ready = found.type == type && !(real && result->quantization.count), done = false;
  if (!is_ready && !(convertible && (real || !npy_has_type(type)))) {
    fail_type(path, request, found.type, convertible);
  } else if (fit_shape(path, request, &found.shape)) {
    result->shape = found.shape;
    if (is_ready) {
      result->data = found.data;
      return true;
    }
    done = array_allocate(path, result) && convert(path, request, real, found, result);
  }
  free(found.data);
  return done;
}

static bool parse_numpy(const char *path, bytes file, const array_request *request, bool real,
                        array *result) {
  array found;
  if (npy_parse(path, file, &found)) return adopt(path, request, real, found, result);
  free(found.data);
  return false;
}

static bool parse_archive(const char *path, bytes file, const array_request *request, bool real,
                          array *result) {
  bytes member;
  phrase place;
  bool parsed = npz_extract(path, file, request, fit_shape, &member, &place) &&
                parse_numpy(place.text, member, request, real, result);
  free(member.data);
  return parsed;
}

static bool parse_raw(const char *path, bytes file, const array_request *request, array *result) {
  if (!is_number_type(result->type)) {
    return fail("%s: %s takes %s, which raw bytes cannot give", path, request->subject.text,
                twite_type_name(result->type));
  }
  if (file.size != array_bytes(*result)) {
    return fail("%s has %zu bytes, but %s takes %zu, for %s %s", path, file.size,
                request->subject.text, array_bytes(*result), twite_type_name(result->type),
                shape_text(result->shape).text);
  }
  for (size_t i = 0; result->type == TWITE_BOOL && i < file.size; i++) {
    if ((unsigned char)file.data[i] <= 1) continue;
    return fail("%s: byte %zu is %d, but %s takes bool, as 0 or 1", path, i,
                (unsigned char)file.data[i], request->subject.text);
  }
  return array_allocate(path, result) && memcpy(result->data, file.data, file.size);
}

static bool parse_any(const char *path, bytes file, const array_request *request,
                      const read_options *how, array *result) {
  size_t size = is_number_type(result->type) ? array_bytes(*result) : SIZE_MAX;
  switch (detect_format(path, file, size, how)) {
    case FORMAT_NPY: return parse_numpy(path, file, request, how->real, result);
    case FORMAT_NPZ: return parse_archive(path, file, request, how->real, result);
    case FORMAT_TEXT: return text_parse(path, file, request, how->real, result);
    case FORMAT_RAW: return parse_raw(path, file, request, result);
    case FORMAT_AUTO: break;
    default: return fail("%s: an image or a sound cannot give %s", path, request->subject.text);
  }
  if (file.size == 0) return fail("%s: the file is empty", path);
  return check_not_foreign(path, file) &&
         fail(
             "%s: twite cannot read this format: the file is neither a .npy file nor a .npz file, "
             "UTF-8 text, a sound or a picture%s",
             path, size == SIZE_MAX ? "" : "; for a tensor's own bytes, add --input-format raw");
}

bool parse_array(const char *path, bytes file, const array_request *request,
                 const read_options *how, array *result) {
  *result = request->wanted;
  result->data = NULL;
  if (parse_any(path, file, request, how, result)) return true;
  free(result->data);
  result->data = NULL;
  return false;
}

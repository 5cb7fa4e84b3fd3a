#include "steps.h"

#include <stdlib.h>
#include <string.h>

#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/text.h"
#include "session/sentence.h"

/* An archive is replaced by the member that is asked for. */
static bool load(const char *path, const array_request *request, size_t raw_unit,
                 const read_options *how, bytes *file, file_format *format) {
  if (!read_input(path, raw_unit, how, file)) return false;
  bool is_whole = file->size && raw_unit && file->size % raw_unit == 0;
  *format = detect_format(path, *file, is_whole ? file->size : raw_unit, how);
  if (*format != FORMAT_NPZ) return true;
  bytes archive = *file;
  phrase place;
  bool extracted = npz_extract(path, archive, request, NULL, file, &place);
  free(archive.data);
  *format = FORMAT_NPY;
  return extracted && (is_npy(*file) || fail("%s is not a .npy file", place.text));
}

/* A copy of as many elements as `dims` has. Strings go on pointing into `all`. */
static bool slice(const char *path, array all, size_t first, shape dims, array *part) {
  *part = all;
  part->shape = dims;
  if (!array_allocate(path, part)) return false;
  size_t bits = type_bits(all.type), count = shape_count(dims);
  if (bits >= 8 && count) {
    memcpy(part->data, (char *)all.data + first * (bits / 8), count * (bits / 8));
  }
  for (size_t i = 0; bits < 8 && i < count; i++) {
    store_value(all.type, part->data, i, stored_value(all.type, all.data, first + i));
  }
  return true;
}

static shape without_first(shape dims) {
  shape rest = {.rank = dims.rank ? dims.rank - 1 : 0};
  memcpy(rest.dims, dims.dims + 1, (size_t)rest.rank * sizeof *rest.dims);
  return rest;
}

/* Whether `all` is some number of `step`, stacked on a new first axis or joined along their own.
 * Dimensions of 1 do not count, and each step, or all of them together, may be flat. */
static bool is_made_of(shape all, shape step) {
  all = shape_squeezed(all);
  step = shape_squeezed(step);
  size_t count = shape_count(step);
  if (!count || shape_count(all) % count) return false;
  shape rest = without_first(all);
  return all.rank <= 1 || (all.rank == 2 && shape_count(rest) == count) ||
         shape_equal(rest, step) ||
         (all.rank == step.rank && shape_equal(rest, without_first(step)));
}

/* An array that differs from the input only where the model leaves that open is one larger step. */
static bool fits_as_one(shape found, shape declared) {
  for (int d = 0; found.rank == declared.rank && d < found.rank; d++) {
    if (declared.dims[d] >= 0 && declared.dims[d] != found.dims[d]) return false;
  }
  return found.rank == declared.rank;
}

/* Leaves one step where the array does not divide, so that feeding it resizes or explains. */
static void divide_array(shape found, shape declared, const array_request *request,
                         input_steps *steps) {
  bool may_resize = request->resizable;
  if (!shape_count(found) || (may_resize && fits_as_one(found, declared))) return;
  if (may_resize && found.rank && fits_as_one(without_first(found), declared)) {
    steps->step_shape = without_first(found);
  } else if (!is_made_of(found, steps->step_shape)) {
    return;
  }
  steps->count = shape_count(found) / shape_count(steps->step_shape);
}

/* Rounded up, so that reading the file finds what is wrong with it. */
static size_t steps_in(size_t size, size_t step_size) {
  return size && step_size ? (size - 1) / step_size + 1 : 1;
}

/* Sets the count and the shape of the steps, and the shape `whole` in which to read them all. */
static bool count_steps(const session *open, const array_request *request, bytes file,
                        file_format format, input_steps *steps, shape *whole) {
  array wanted = request->wanted;
  size_t count = shape_count(wanted.shape);
  if (format == FORMAT_NPY) {
    bool parsed = npy_shape(steps->path, file, file.size, whole);
    shape declared = declared_shape_of(twite_runner_input(open->runner, request->position));
    if (parsed) divide_array(*whole, declared, request, steps);
    return parsed;
  }
  if (format == FORMAT_TEXT) {
    steps->count = steps_in(text_value_count(file, wanted.type), count);
  } else if (format == FORMAT_RAW && count * type_bits(wanted.type) % 8 == 0) {
    steps->count = steps_in(file.size, array_bytes(wanted));
  }
  *whole = (shape){2, {(int32_t)steps->count, (int32_t)count}};
  return steps->count == 1 || (steps->count | count) <= INT32_MAX ||
         fail("%s: the file is too large", steps->path);
}

static bool read_steps(session *open, const array_request *request, bytes file, file_format format,
                       const read_options *how, input_steps *steps) {
  array_request all = *request;
  bool is_sentence = format == FORMAT_TEXT && is_sentence_for(open, request->position, file, how);
  if (!is_sentence && !count_steps(open, request, file, format, steps, &all.wanted.shape))
    return false;
  read_options as_found = *how;
  as_found.format = format;
  if (steps->count == 1) {
    if (!feed_bytes(open, request->position, steps->path, file, &as_found)) return false;
    const input_sequence *own = open->inputs[request->position].sequence;
    if (own) steps->count = own->count;
    return true;
  }
  if (how->real && request->wanted.quantization.count > 1) {
    return fail("%s: %s has a scale for each channel, so real values must come one step to a file",
                steps->path, request->subject.text);
  }
  phrase_add(&all.subject, ", in %zu whole steps,", steps->count);
  all.most_bytes = 0;
  session_forget(open, request->position);
  return parse_input(open, &all, steps->path, file, &as_found, &steps->values);
}

bool input_steps_read(session *open, const array_request *request, const char *path,
                      const read_options *how, input_steps *steps) {
  *steps = (input_steps){.path = path, .count = 1, .step_shape = request->wanted.shape};
  bytes file;
  file_format format;
  bool read = load(path, request, array_bytes(request->wanted), how, &file, &format) &&
              read_steps(open, request, file, format, how, steps);
  free(file.data);
  return read;
}

bool input_steps_feed(session *open, int position, const input_steps *steps, size_t step) {
  input_sequence *own = open->inputs[position].sequence;
  if (own && step > 0 && steps->count > 1) return own->next(own, open, position);
  array part;
  return !steps->values.data ||
         (slice(steps->path, steps->values, step * shape_count(steps->step_shape),
                steps->step_shape, &part) &&
          session_feed(open, position, steps->path, part));
}

static bool parse_golden_array(const array_request *request, bytes file, bool real,
                               golden_steps *steps) {
  array wanted = request->wanted, *found = &steps->values;
  if (!npy_parse(steps->path, file, found)) return false;
  bool is_stored = is_integer_type(found->type) || !npy_has_type(wanted.type);
  if (is_stored && !real) found->quantization = wanted.quantization;
  return (found->type == TWITE_STRING) == (wanted.type == TWITE_STRING) ||
         fail("%s holds %s, but %s is %s", steps->path, twite_type_name(found->type),
              request->subject.text, twite_type_name(wanted.type));
}

static bool parse_golden(const array_request *request, bytes file, file_format format, bool real,
                         golden_steps *steps) {
  if (format == FORMAT_NPY) return parse_golden_array(request, file, real, steps);
  array_request all = *request;
  if (real && all.wanted.quantization.count) all.wanted = (array){.type = TWITE_FLOAT32};
  steps->is_raw = format == FORMAT_RAW;
  uint64_t count = steps->is_raw ? (uint64_t)file.size * 8 / type_bits(all.wanted.type)
                                 : text_value_count(file, all.wanted.type);
  if (count > INT32_MAX) return fail("%s: the file is too large", steps->path);
  all.wanted.shape = (shape){1, {(int32_t)count}};
  return parse_array(steps->path, file, &all, &(read_options){.format = format}, &steps->values);
}

bool golden_steps_read(const array_request *request, const char *path, const read_options *how,
                       golden_steps *steps) {
  *steps = (golden_steps){.path = path};
  if (!type_bits(request->wanted.type)) {
    return fail("%s: %s is a %s, which has no values to compare", path, request->subject.text,
                twite_type_name(request->wanted.type));
  }
  bytes file;
  file_format format;
  bool read = load(path, request, 1, how, &file, &format) &&
              parse_golden(request, file, format, how->real, steps);
  free(file.data);
  return read;
}

bool golden_steps_take(golden_steps *steps, const array_request *output, size_t step,
                       size_t count) {
  shape dims = output->wanted.shape;
  size_t size = shape_count(dims), total = shape_count(steps->values.shape), first = steps->used;
  size_t bits = type_bits(steps->values.type);
  steps->used += steps->is_raw && bits < 8 ? (size * bits + 7) / 8 * 8 / bits : size;
  bool fits = step + 1 < count ? steps->used <= total : steps->used == total;
  bool is_regular = total == size * count; /* Otherwise the steps may differ in shape. */
  if (!fits || (total && is_regular && !is_made_of(steps->values.shape, dims))) {
    phrase found = {0};
    if (steps->values.shape.rank > 1)
      phrase_add(&found, " as %s", shape_text(steps->values.shape).text);
    return fail(
        "%s has %zu %s values%s, but %s is %s, with %zu, in step %zu of the %zu that the "
        "inputs make",
        steps->path, total, twite_type_name(steps->values.type), found.text, output->subject.text,
        shape_text(dims).text, size, step + 1, count);
  }
  free(steps->current.data);
  return slice(steps->path, steps->values, first, dims, &steps->current);
}

void golden_steps_free(golden_steps *steps) {
  free(steps->values.data);
  free(steps->current.data);
  *steps = (golden_steps){0};
}

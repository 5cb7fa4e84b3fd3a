#include "npy.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define HEADER_ALIGNMENT 64

static const struct {
  twite_type type;
  char kind;
  size_t size;
} dtypes[] = {
    {TWITE_BOOL, 'b', 1},      {TWITE_INT8, 'i', 1},        {TWITE_INT16, 'i', 2},
    {TWITE_INT32, 'i', 4},     {TWITE_INT64, 'i', 8},       {TWITE_UINT8, 'u', 1},
    {TWITE_UINT16, 'u', 2},    {TWITE_UINT32, 'u', 4},      {TWITE_UINT64, 'u', 8},
    {TWITE_FLOAT16, 'f', 2},   {TWITE_FLOAT32, 'f', 4},     {TWITE_FLOAT64, 'f', 8},
    {TWITE_COMPLEX64, 'c', 8}, {TWITE_COMPLEX128, 'c', 16},
};

static size_t dtype_index(twite_type type) {
  size_t i = 0;
  while (i < COUNT(dtypes) && dtypes[i].type != type) i++;
  return i;
}

bool npy_has_type(twite_type type) {
  return type == TWITE_STRING || dtype_index(type) < COUNT(dtypes);
}

bool is_npy(bytes file) {
  return file.size >= MAGIC_SIZE && memcmp(file.data, MAGIC, MAGIC_SIZE) == 0;
}

/* How the file stores its elements. */
typedef struct storage {
  char kind;
  size_t size;
  bool big_endian, column_major;
} storage;

static const char *skip_spaces(const char *at) { return at + strspn(at, " \t\r\n"); }
static bool is_quote(char c) { return c == '\'' || c == '"'; }

/* The header is a Python dictionary. Returns the text of a key's value, or "". */
static const char *find_value(const char *header, const char *key) {
  const char *at = strstr(header, key);
  if (!at || !is_quote(at[strlen(key)])) return "";
  at = skip_spaces(at + strlen(key) + 1);
  return *at == ':' ? skip_spaces(at + 1) : "";
}

static bool parse_number(const char **at, int32_t *number) {
  if (!isdigit((unsigned char)**at)) return false;
  char *end;
  long long value = strtoll(*at, &end, 10);
  *at = end + (*end == 'L'); /* as Python 2 wrote it */
  *number = (int32_t)value;
  return value <= INT32_MAX;
}

static bool parse_shape(const char *at, shape *parsed) {
  if (*at != '(') return false;
  for (at = skip_spaces(at + 1); *at != ')'; at = skip_spaces(at + (*at == ','))) {
    if (parsed->rank == TWITE_MAX_RANK || !parse_number(&at, &parsed->dims[parsed->rank++])) {
      return false;
    }
    at = skip_spaces(at);
  }
  return true;
}

static bool parse_dtype(const char *at, storage *stored, twite_type *type) {
  if (!is_quote(*at++)) return false;
  stored->big_endian = *at == '>';
  if (*at && strchr("<>|=", *at)) at++;
  stored->kind = *at;
  int32_t width;
  if (!*at++ || !parse_number(&at, &width) || !is_quote(*at)) return false;
  stored->size = (size_t)width * (stored->kind == 'U' ? 4 : 1);
  *type = TWITE_STRING;
  if (stored->kind == 'S' || stored->kind == 'U') return width > 0 && width <= INT32_MAX / 4;
  for (size_t i = 0; i < COUNT(dtypes); i++) {
    *type = dtypes[i].type;
    if (dtypes[i].kind == stored->kind && dtypes[i].size == stored->size) return true;
  }
  return false;
}

static bool parse_header(const char *path, const char *header, storage *stored, array *parsed) {
  const char *dtype = find_value(header, "descr"), *order = find_value(header, "fortran_order");
  stored->column_major = strncmp(order, "True", 4) == 0;
  if (!*dtype || (!stored->column_major && strncmp(order, "False", 5) != 0)) {
    return fail("%s: the .npy header is damaged", path);
  }
  if (!parse_dtype(dtype, stored, &parsed->type)) {
    return fail("%s: dtype %.*s is not a plain number, bool or fixed-width string", path,
                (int)strcspn(dtype, ",}"), dtype);
  }
  return parse_shape(find_value(header, "shape"), &parsed->shape) ||
         fail("%s: the shape must be at most %d extents, each below 2^31", path, TWITE_MAX_RANK);
}

static void copy_row_major(char *to, const char *from, size_t size, shape dims) {
  size_t strides[TWITE_MAX_RANK] = {0}, count = shape_count(dims);
  int32_t index[TWITE_MAX_RANK] = {0};
  for (int d = 0; d < dims.rank; d++) {
    strides[d] = d ? strides[d - 1] * (size_t)dims.dims[d - 1] : size;
  }
  for (size_t i = 0, at = 0; i < count; i++) {
    memcpy(to + i * size, from + at, size);
    for (int d = dims.rank - 1; d >= 0; d--) {
      at += strides[d];
      if (++index[d] < dims.dims[d]) break;
      at -= strides[d] * (size_t)index[d];
      index[d] = 0;
    }
  }
}

static void swap_byte_order(bytes elements, storage stored) {
  size_t word = stored.kind == 'c' ? stored.size / 2 : stored.kind == 'U' ? 4 : stored.size;
  for (size_t at = 0; stored.kind != 'S' && at < elements.size; at += word) {
    for (char *low = elements.data + at, *high = low + word - 1; low < high; low++, high--) {
      char kept = *low;
      *low = *high;
      *high = kept;
    }
  }
}

/* UTF-32 to UTF-8, which is never longer. Returns the new size, or SIZE_MAX. */
static size_t encode_utf8(char *text, size_t size) {
  size_t length = 0;
  for (size_t at = 0; at < size; at += 4) {
    int32_t code;
    char encoded[MB_LEN_MAX];
    memcpy(&code, text + at, sizeof code);
    size_t step = wcrtomb(encoded, (wchar_t)code, &(mbstate_t){0});
    if (step > sizeof code) return SIZE_MAX;
    memcpy(text + length, encoded, step);
    length += step;
  }
  return length;
}

static bool make_strings(twite_string *records, size_t count, char *text, storage stored) {
  for (size_t i = 0; i < count; i++, text += stored.size) {
    size_t size = stored.kind == 'U' ? encode_utf8(text, stored.size) : stored.size;
    if (size == SIZE_MAX) return false;
    while (size && !text[size - 1]) size--;
    records[i] = (twite_string){text, size};
  }
  return true;
}

static bool read_elements(const char *path, bytes body, storage stored, array *parsed) {
  size_t count = shape_count(parsed->shape);
  size_t records = parsed->type == TWITE_STRING ? count * sizeof(twite_string) : 0;
  char *memory = parsed->data = try_allocate(path, records + body.size, 1);
  if (!memory) return false;
  bytes raw = {memory + records, body.size};
  if (stored.column_major) {
    copy_row_major(raw.data, body.data, stored.size, parsed->shape);
  } else {
    memcpy(raw.data, body.data, body.size);
  }
  if (stored.big_endian) swap_byte_order(raw, stored);
  return !records || make_strings((twite_string *)memory, count, raw.data, stored) ||
         fail("%s: a string is not valid Unicode", path);
}

/* `file` may be only the start of a file of `file_size` bytes. */
static bool read_header(const char *path, bytes file, size_t file_size, storage *stored,
                        array *parsed, size_t *header_size) {
  *parsed = (array){0};
  if (file.size < MAGIC_SIZE + 6) return fail("%s: the file is truncated", path);
  if (!is_npy(file)) return fail("%s: it is not a .npy file", path);
  int version = (unsigned char)file.data[MAGIC_SIZE];
  if (version < 1 || version > 3) return fail("%s: .npy version %d is unknown", path, version);
  size_t length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size;
  uint32_t length = 0;
  memcpy(&length, file.data + start - length_size, length_size);
  if (length > file.size - start) return fail("%s: the file is truncated", path);

  char *header = memcpy(allocate((size_t)length + 1, 1), file.data + start, length);
  bool understood = parse_header(path, header, stored, parsed);
  free(header);
  if (!understood) return false;
  *header_size = start + length;
  size_t count = shape_count(parsed->shape), size = file_size - *header_size;
  return (count == size / stored->size && size % stored->size == 0) ||
         fail("%s: the file %s: it has %zu bytes of data for %s elements of size %zu", path,
              count > size / stored->size ? "is truncated" : "is longer than its header says", size,
              shape_text(parsed->shape).text, stored->size);
}

bool npy_shape(const char *path, bytes head, size_t file_size, shape *found) {
  array described;
  size_t skipped;
  bool understood = read_header(path, head, file_size, &(storage){0}, &described, &skipped);
  *found = described.shape;
  return understood;
}

bool npy_parse(const char *path, bytes file, array *parsed) {
  storage stored;
  size_t skipped;
  return read_header(path, file, file.size, &stored, parsed, &skipped) &&
         read_elements(path, (bytes){file.data + skipped, file.size - skipped}, stored, parsed);
}

static bool write_array(const char *path, char kind, size_t size, shape dims, const void *data) {
  phrase header = {0};
  phrase_add(&header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
             kind == 'S' || size == 1 ? '|' : '<', kind, size);
  for (int d = 0; d < dims.rank; d++) phrase_add(&header, d ? ", %d" : "%d", (int)dims.dims[d]);
  phrase_add(&header, "%s), }", dims.rank == 1 ? "," : "");
  char start[MAGIC_SIZE + 4] = MAGIC "\1";
  while ((sizeof start + strlen(header.text) + 1) % HEADER_ALIGNMENT) phrase_add(&header, " ");
  phrase_add(&header, "\n");
  uint16_t length = (uint16_t)strlen(header.text);
  memcpy(start + sizeof start - sizeof length, &length, sizeof length);
  bytes pieces[] = {
      {start, sizeof start}, {header.text, length}, {(char *)data, shape_count(dims) * size}};
  return write_file(path, pieces, COUNT(pieces));
}

static bool write_strings(const char *path, shape dims, const twite_string *strings) {
  size_t count = shape_count(dims), width = 1;
  for (size_t i = 0; i < count; i++) width = strings[i].size > width ? strings[i].size : width;
  char *padded = allocate(count, width);
  for (size_t i = 0; i < count; i++) {
    if (strings[i].size) memcpy(padded + i * width, strings[i].bytes, strings[i].size);
  }
  bool written = write_array(path, 'S', width, dims, padded);
  free(padded);
  return written;
}

static bool write_floats(const char *path, array values) {
  size_t count = shape_count(values.shape);
  double *reals = array_reals(values);
  float *floats = allocate(count, sizeof *floats);
  for (size_t i = 0; i < count; i++) floats[i] = (float)reals[i];
  bool written = write_array(path, 'f', sizeof *floats, values.shape, floats);
  free(floats);
  free(reals);
  return written;
}

bool npy_write_array(const char *path, array values) {
  size_t i = dtype_index(values.type);
  if (i < COUNT(dtypes)) {
    return write_array(path, dtypes[i].kind, dtypes[i].size, values.shape, values.data);
  }
  if (values.type == TWITE_STRING) return write_strings(path, values.shape, values.data);
  values.quantization.count = 0;
  if (is_number_type(values.type)) return write_floats(path, values);
  return fail("%s: a %s cannot be written to a file", path, twite_type_name(values.type));
}

bool npy_write_real(const char *path, array values) {
  return (values.quantization.count ? write_floats : npy_write_array)(path, values);
}

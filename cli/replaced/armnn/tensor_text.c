#include "tensor_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/npy.h"
#include "formats/text.h"

const char *armnn_type_name(array of) {
  switch (of.type) {
    case TWITE_FLOAT32: return "Float32";
    case TWITE_FLOAT16: return "Float16";
    case TWITE_BFLOAT16: return "BFloat16";
    case TWITE_INT32: return "Signed32";
    case TWITE_INT64: return "Signed64";
    case TWITE_BOOL: return "Boolean";
    case TWITE_UINT8: return "QAsymmU8";
    case TWITE_INT8: return of.quantization.count > 1 ? "QSymmS8" : "QAsymmS8";
    case TWITE_INT16: return "QSymm16";
    default: return twite_type_name(of.type);
  }
}

void describe_tensor(const twite_tensor *tensor) {
  array of = description_of(tensor);
  const twite_quantization *q = &of.quantization;
  char *name = printable_text(twite_tensor_name(tensor));
  printf("%s, %s, %s", name, of.shape.rank ? shape_text(of.shape).text : "[1]",
         armnn_type_name(of));
  free(name);
  if (*armnn_type_name(of) == 'Q') {
    printf(" Quantization Offset: %d Quantization ", q->count ? (int)q->zero_points[0] : 0);
    if (q->count < 2) printf("scale: %g", q->count ? q->scales[0] : 1);
    for (int i = 0; q->count > 1 && i < q->count; i++) {
      printf(i ? "%g, " : "scales: %g, ", q->scales[i]);
    }
  }
  putchar('\n');
}

static twite_type number_type(twite_type type) {
  return type == TWITE_COMPLEX64 ? TWITE_FLOAT32 : type == TWITE_COMPLEX128 ? TWITE_FLOAT64 : type;
}

bool has_fractions(twite_type type) {
  return is_number_type(type) && !is_integer_type(type) && type != TWITE_BOOL;
}

size_t number_count(array of) { return shape_count(of.shape) * (is_complex_type(of.type) ? 2 : 1); }

double number_at(array of, size_t i) { return stored_value(number_type(of.type), of.data, i); }

void write_number(FILE *stream, array values, size_t i, bool is_brief) {
  if (values.type == TWITE_INT64) {
    fprintf(stream, "%" PRId64, ((const int64_t *)values.data)[i]);
  } else if (values.type == TWITE_UINT64) {
    fprintf(stream, "%" PRIu64, ((const uint64_t *)values.data)[i]);
  } else {
    fprintf(stream,
            !has_fractions(values.type) ? "%.0f"
            : is_brief                  ? "%g"
                                        : "%f",
            number_at(values, i));
  }
}

static void write_values(FILE *stream, array values, bool is_brief) {
  for (size_t i = 0; is_number_type(values.type) && i < number_count(values); i++) {
    write_number(stream, values, i, is_brief);
    fputc(' ', stream);
  }
  for (size_t i = 0; values.type == TWITE_STRING && i < shape_count(values.shape); i++) {
    const twite_string *string = (const twite_string *)values.data + i;
    char *text = printable_bytes(string->size ? string->bytes : "", string->size);
    fprintf(stream, "%s%c", text, stream == stdout ? ' ' : '\n');
    free(text);
  }
}

void print_values(const char *name, array values) {
  char *shown = printable_text(name);
  printf("%s: ", shown);
  free(shown);
  write_values(stdout, values, false);
  putchar('\n');
}

bool save_values(const char *path, const char *name, array values) {
  const char *slash = strrchr(path, '/');
  if (strstr(slash ? slash : path, ".npy")) return npy_write_array(path, values);
  draft *file = draft_open(path);
  if (!file) return false;
  if (name) {
    char *shown = printable_text(name);
    fprintf(file->stream, "%s, %s : ", shown, armnn_type_name(values));
    free(shown);
  }
  write_values(file->stream, values, name != NULL);
  return draft_commit(file);
}

/* Where the values start, after "name, Type : " or the "name: " of older releases. */
static bool skip_header(const char *path, const array_request *request, char **text) {
  char *name = printable_text(request->name), *start = skip_byte_order_mark(*text);
  size_t length = strncmp(start, name, strlen(name)) == 0 ? strlen(name) : 0;
  free(name);
  if (length && start[length] == ':') *text = start + length + 1;
  char *colon = strstr(start + length, " : "), *type = colon;
  while (type && type > start && isalnum((unsigned char)type[-1])) type--;
  if (!type || type < start + 2 || type[-2] != ',' || !isalpha((unsigned char)*type)) return true;
  *text = colon + strlen(" : ");
  const char *wanted = armnn_type_name(request->wanted);
  int size = (int)(colon - type);
  return (strlen(wanted) == (size_t)size && strncmp(type, wanted, (size_t)size) == 0) ||
         fail("%s holds %.*s, but %s is %s", path, size, type, request->subject.text, wanted);
}

static bool reads_back_as(double value, const char *format, array saved, size_t i) {
  char text[400];
  snprintf(text, sizeof text, format, value);
  double element; /* room for one of any type */
  saved.type = number_type(saved.type);
  store_value(saved.type, &element, 0, strtod(text, NULL));
  return stored_value(saved.type, &element, 0) == number_at(saved, i);
}

/* Neither form of text keeps all of a float's digits. */
static void forgive_rounding(array saved, array actual, bool is_brief) {
  for (size_t i = 0; has_fractions(saved.type) && i < number_count(saved); i++) {
    double value = number_at(actual, i);
    bool both_nan = isnan(value) && isnan(number_at(saved, i));
    if (!both_nan && !reads_back_as(value, is_brief ? "%g" : "%f", saved, i)) continue;
    size_t size = type_bits(number_type(saved.type)) / 8;
    memcpy((char *)saved.data + i * size, (const char *)actual.data + i * size, size);
  }
}

static bool parse_saved_text(const char *path, bytes file, const array_request *request,
                             array actual, array *result) {
  char *values = file.data;
  if (!skip_header(path, request, &values)) return false;
  bool has_header = values != file.data;
  if (actual.type == TWITE_STRING) {
    file = (bytes){values, file.size - (size_t)(values - file.data)};
  } else {
    memset(file.data, ' ',
           (size_t)(values - file.data)); /* so that messages have the right place */
  }
  if (!parse_array(path, file, request, &(read_options){.format = FORMAT_TEXT}, result))
    return false;
  forgive_rounding(*result, actual, has_header);
  return true;
}

bool load_values(const char *path, const array_request *request, array actual, array *result) {
  bytes file;
  *result = (array){0};
  bool loaded = read_file(path, &file) &&
                (is_text(file) ? parse_saved_text(path, file, request, actual, result)
                               : parse_array(path, file, request, &(read_options){0}, result));
  free(file.data);
  return loaded;
}

/* Blanks the fraction of each plain decimal, and counts those that were not zero. */
static size_t drop_fractions(char *text) {
  size_t dropped = 0;
  for (char *point = text; (point = strchr(point, '.')); point++) {
    size_t digits = strspn(point + 1, "0123456789");
    if (point == text || !isdigit((unsigned char)point[-1])) continue;
    if (!strchr(" \t\r\n,:", point[1 + digits])) continue;
    dropped += strspn(point + 1, "0") < digits;
    memset(point, ' ', 1 + digits);
  }
  return dropped;
}

bool feed_values(session *open, int position, const char *path, bool real) {
  array wanted = description_of(twite_runner_input(open->runner, position));
  read_options how = {.real = real};
  bytes file;
  bool fed = read_input(path, array_bytes(wanted), &how, &file);
  if (fed && is_integer_type(wanted.type) && !(real && wanted.quantization.count) &&
      detect_format(path, file, array_bytes(wanted), &how) == FORMAT_TEXT) {
    size_t dropped = drop_fractions(file.data);
    if (dropped) {
      notice("%s: %zu of the values lose a fraction, as the input is %s%s", path, dropped,
             twite_type_name(wanted.type),
             wanted.quantization.count ? "; for real values, add --quantize-input" : "");
    }
  }
  fed = fed && feed_bytes(open, position, path, file, &how);
  free(file.data);
  return fed;
}

#include "json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "files.h"
#include "progress.h"

/* jansson has one precision for a whole document. 15 digits print 0.1 as it was typed, but a
 * float64 result needs 17. */
static int digits = 15;

json_t *json_text(const char *text) {
  json_t *value = text ? json_string(text) : json_null();
  if (value) return value;
  char *printable = printable_text(text);
  value = json_string(printable);
  free(printable);
  return value;
}

json_t *json_number(double value) {
  if (isfinite(value)) return json_real(value);
  return json_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

json_t *json_exact_number(double value) {
  digits = DBL_DECIMAL_DIG;
  return json_number(value);
}

json_t *json_count(uint64_t count) {
  return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *json_shape(shape of) {
  json_t *dims = json_array();
  for (int d = 0; d < of.rank; d++) json_array_append_new(dims, json_integer(of.dims[d]));
  return dims;
}

static json_t *json_quantization(const twite_quantization *quantization) {
  if (quantization->count == 0) return NULL;
  json_t *scales = json_array(), *zero_points = json_array();
  for (int i = 0; i < quantization->count; i++) {
    json_array_append_new(scales, json_number(quantization->scales[i]));
    json_array_append_new(zero_points, json_integer(quantization->zero_points[i]));
  }
  return json_pack("{so so si}", "scales", scales, "zero_points", zero_points, "axis",
                   (int)quantization->axis);
}

json_t *json_tensor(const twite_tensor *tensor) {
  return json_pack("{so ss so so*}", "name", json_text(twite_tensor_name(tensor)), "type",
                   twite_type_name(twite_tensor_type(tensor)), "shape",
                   json_shape(shape_of(tensor)), "quantization",
                   json_quantization(twite_tensor_quantization(tensor)));
}

/* Escaping all but ASCII keeps a terminal from acting on a name. A failed write shows in the
 * stream, so any other failure is a lack of memory. */
static void dump(json_t *document, FILE *stream, size_t layout) {
  size_t style = layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits);
  if (json_dumpf(document, stream, style) != 0 && !ferror(stream)) exit_for_memory();
  fputc('\n', stream);
}

void print_json(json_t *document) {
  progress_clear();
  dump(document, stdout, JSON_INDENT(2));
  json_decref(document);
}

bool print_json_line(json_t *document) {
  progress_clear();
  dump(document, stdout, JSON_COMPACT);
  json_decref(document);
  return fflush(stdout) == 0;
}

json_t *read_json(const char *path) {
  bytes file;
  if (!read_text_file(path, &file)) return NULL;
  const char *text = skip_byte_order_mark(file.data);
  json_error_t error;
  json_t *document = json_loadb(text, file.size - (size_t)(text - file.data), 0, &error);
  if (!document) notice("%s: line %d, column %d: %s", path, error.line, error.column, error.text);
  free(file.data);
  return document;
}

bool write_json(const char *path, json_t *document) {
  draft *file = draft_open(path);
  if (file) dump(document, file->stream, JSON_INDENT(2));
  json_decref(document);
  return file && draft_commit(file);
}

#include "text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t\r\n\f\v,;:[]\""
#define SHOWN_TOKEN_BYTES 40

bool is_text(bytes file) {
  for (size_t i = 0; i < file.size; i++) {
    unsigned char c = (unsigned char)file.data[i];
    if (c < '\t' || (c > '\r' && c < ' ') || c >= 0xf5) return false;
  }
  return true;
}

bool store_number(array into, size_t i, double value, bool real, size_t *clamped) {
  if (real && into.quantization.count) {
    *clamped += !store_real(into, i, value);
    return isfinite(value);
  }
  return store_value(into.type, into.data, i, value) &&
         (!is_whole_type(into.type) || value == round(value));
}

phrase expected_number(array into, bool real) {
  phrase text = {0};
  number_range range = range_of(into.type);
  phrase_add(&text, "%s, ", twite_type_name(into.type));
  if (real && into.quantization.count) {
    phrase_add(&text, "from a finite number");
  } else if (into.type == TWITE_BOOL) {
    phrase_add(&text, "as 0, 1, true or false");
  } else if (into.type == TWITE_INT64 || into.type == TWITE_UINT64) {
    phrase_add(&text, "a whole number from %.0f to %" PRIu64, range.low,
               into.type == TWITE_INT64 ? (uint64_t)INT64_MAX : UINT64_MAX);
  } else if (is_whole_type(into.type)) {
    phrase_add(&text, "a whole number from %.0f to %.0f", range.low, range.high);
  } else {
    phrase_add(&text, "a number from %g to %g", range.low, range.high);
  }
  if (!real && into.quantization.count) phrase_add(&text, "; for real values, add --real-input");
  return text;
}

void report_clamped(const char *path, const array_request *request, size_t clamped) {
  if (clamped == 0) return;
  notice("%s: %zu of the values lie beyond the quantized range of %s, and are clamped", path,
         clamped, request->subject.text);
}

typedef struct token {
  const char *start, *line_start;
  size_t size, line;
} token;

static size_t line_end_size(const char *at) {
  return at[0] == '\r' && at[1] == '\n' ? 2 : at[0] == '\r' || at[0] == '\n';
}

/* As numpy.savetxt writes them. A spreadsheet's "#N/A" is none. */
static bool starts_comment(const char *at) { return at[0] == '#' && strchr(" \t\r\n", at[1]); }

static bool next_token(token *found) {
  const char *at = found->start + found->size;
  while (*at && (strchr(SEPARATORS, *at) || starts_comment(at))) {
    if (line_end_size(at)) {
      found->line_start = at += line_end_size(at);
      found->line++;
    } else {
      at += *at == '#' ? strcspn(at, "\r\n") : 1;
    }
  }
  found->start = at;
  found->size = strcspn(at, SEPARATORS);
  return found->size;
}

static phrase place_of(token at) {
  phrase text = {0};
  phrase_add(&text, "line %zu, column %zu", at.line, (size_t)(at.start - at.line_start) + 1);
  return text;
}

static bool is_word(token at, const char *word) {
  return at.size == strlen(word) && strncasecmp(at.start, word, at.size) == 0;
}

static bool store_token(token at, array into, size_t i, bool real, size_t *clamped) {
  char *end = NULL;
  errno = 0;
  /* A double would round these. */
  if (into.type == TWITE_INT64 && !(real && into.quantization.count)) {
    ((int64_t *)into.data)[i] = strtoll(at.start, &end, 10);
  } else if (into.type == TWITE_UINT64 && *at.start != '-' && !(real && into.quantization.count)) {
    ((uint64_t *)into.data)[i] = strtoull(at.start, &end, 10);
  }
  if (end == at.start + at.size) return errno == 0;
  if (into.type == TWITE_BOOL && (is_word(at, "true") || is_word(at, "false"))) {
    return store_value(into.type, into.data, i, is_word(at, "true"));
  }
  double value = strtod(at.start, &end);
  bool overflowed = errno == ERANGE && isinf(value);
  return end == at.start + at.size && !overflowed && store_number(into, i, value, real, clamped);
}

static bool parse_numbers(const char *path, const char *text, const array_request *request,
                          bool real, array *result) {
  if (!array_allocate(path, result)) return false;
  array parts = *result;
  size_t wanted = shape_count(result->shape), count = 0, clamped = 0;
  parts.type = part_type(result->type);
  if (is_complex_type(result->type)) wanted *= 2;
  token at = {text, text, 0, 1}, edge = at;
  double surplus;
  for (; next_token(&at); count++) {
    if (count <= wanted) edge = at;
    if (count >= wanted) parts.data = &surplus;
    if (store_token(at, parts, count < wanted ? count : 0, real, &clamped)) continue;
    bool is_cut = at.size > SHOWN_TOKEN_BYTES;
    return fail("%s: %s: got '%.*s%s', but %s takes %s", path, place_of(at).text,
                is_cut ? SHOWN_TOKEN_BYTES : (int)at.size, at.start, is_cut ? "..." : "",
                request->subject.text, expected_number(parts, real).text);
  }
  if (count != wanted) {
    return fail("%s has %zu values, but %s takes %zu, for %s %s; %s %s%s", path, count,
                request->subject.text, wanted, twite_type_name(result->type),
                shape_text(result->shape).text,
                count > wanted ? "the first too many is at" : "they end at", place_of(edge).text,
                count > wanted && strchr(text, ',') ? ", and every comma ends a value" : "");
  }
  report_clamped(path, request, clamped);
  return true;
}

/* Counts the lines, and with `strings`, stores them trimmed. Blank ones count only if `blanks`. */
static size_t split_lines(const char *text, bool blanks, twite_string *strings) {
  size_t count = 0;
  while (*text) {
    text += strspn(text, " \t");
    size_t length = strcspn(text, "\r\n"), size = length;
    while (size && strchr(" \t", text[size - 1])) size--;
    if ((blanks || size) && strings) strings[count] = (twite_string){text, size};
    count += blanks || size;
    text += length + line_end_size(text + length);
  }
  return count;
}

/* A blank line is an empty string where that gives the right count. */
static bool parse_strings(const char *path, const char *text, const array_request *request,
                          array *result) {
  size_t wanted = shape_count(result->shape);
  bool blanks = split_lines(text, true, NULL) == wanted;
  size_t count = split_lines(text, blanks, NULL);
  if (count != wanted) {
    return fail("%s has %zu lines of text, but %s takes %zu, for string %s", path, count,
                request->subject.text, wanted, shape_text(result->shape).text);
  }
  size_t records = count * sizeof(twite_string), size = strlen(text) + 1;
  char *memory = result->data = try_allocate(path, records + size, 1);
  if (memory) split_lines(memcpy(memory + records, text, size), blanks, result->data);
  return memory;
}

bool has_only_numbers(bytes file) {
  const char *text = skip_byte_order_mark(file.data);
  for (token at = {text, text, 0, 1}; next_token(&at);) {
    char *end;
    strtod(at.start, &end);
    if (end != at.start + at.size) return false;
  }
  return true;
}

size_t text_value_count(bytes file, twite_type type) {
  const char *text = skip_byte_order_mark(file.data);
  if (type == TWITE_STRING) return split_lines(text, false, NULL);
  size_t count = 0;
  for (token at = {text, text, 0, 1}; next_token(&at);) count++;
  return is_complex_type(type) ? count / 2 : count;
}

bool text_parse(const char *path, bytes file, const array_request *request, bool real,
                array *result) {
  if (strlen(file.data) != file.size) return fail("%s: text must be saved as UTF-8", path);
  const char *text = skip_byte_order_mark(file.data);
  if (result->type == TWITE_STRING) return parse_strings(path, text, request, result);
  if (is_number_type(result->type)) return parse_numbers(path, text, request, real, result);
  return fail("%s: %s takes a %s, which no file can give", path, request->subject.text,
              twite_type_name(result->type));
}

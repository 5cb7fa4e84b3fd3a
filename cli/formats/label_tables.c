/* Labels in JSON, YAML and tables. Each is turned into a list with line N for class N. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "document.h"
#include "labels.h"

#define SEPARATORS ",;\t|"
#define NO_SEPARATOR '\x1f' /* for a table of one column, whose names may hold the others */
#define MAX_TITLE_LINES 8

/* The keys or columns that hold each thing, the most telling first. */
static const char *const list_keys[] = {"names",      "id2label",   "labels", "classes",
                                        "classnames", "categories", NULL};
static const char *const name_keys[] = {"displayname",  "commonname",  "classname", "labelname",
                                        "categoryname", "name",        "label",     "class",
                                        "category",     "description", NULL};
static const char *const number_keys[] = {
    "index",  "idx", "classindex", "classid", "labelid",  "categoryid", "id",
    "number", "no",  "class",      "label",   "category", NULL};

/* "Class ID", "class_id" and "classId" are the same key. */
static bool is_key(const char *written, const char *key) {
  for (; *written; written++) {
    if (!strchr(" _-.", *written) && tolower((unsigned char)*written) != *key++) return false;
  }
  return !*key;
}

static json_t *find_member(json_t *object, const char *const *keys, const json_t *except) {
  for (; *keys; keys++) {
    const char *written;
    json_t *value;
    json_object_foreach(object, written, value) {
      if (value != except && is_key(written, *keys)) return value;
    }
  }
  return NULL;
}

/* These return -1 for anything but a whole number. A spreadsheet may write one as "7.0". */
static double number_in_text(const char *text) {
  if (!text || !isdigit((unsigned char)*text)) return -1;
  char *end;
  double number = (double)strtoul(text, &end, 10);
  if (*end && strchr(".,", *end)) end += 1 + strspn(end + 1, "0");
  return *end ? -1 : number;
}

static double number_in(const json_t *value) {
  return json_is_number(value) ? json_number_value(value)
                               : number_in_text(json_string_value(value));
}

/* Keras lists each class as [identifier, name]. */
static bool place(const char *path, json_t *names, double number, json_t *name) {
  if (json_is_array(name)) name = json_array_get(name, json_array_size(name) - 1);
  if (!json_is_string(name) && !json_is_integer(name) && !json_is_null(name)) {
    return number < 0 ? fail("%s: an entry has neither a name nor a class number", path)
                      : fail("%s: found no name for class %.0f", path, number);
  }
  if (number < 0 || number >= MAX_LABEL_NUMBER) {
    return fail("%s: the class '%s' needs a number from 0 to %d", path,
                json_is_string(name) ? json_string_value(name) : "", MAX_LABEL_NUMBER - 1);
  }
  while (json_array_size(names) <= (size_t)number) json_array_append_new(names, json_null());
  if (!json_is_null(json_array_get(names, (size_t)number))) {
    return fail("%s: class %.0f is listed twice", path, number);
  }
  return json_array_set(names, (size_t)number, name) == 0;
}

static double number_of_record(json_t *record) {
  return number_in(find_member(record, number_keys, find_member(record, name_keys, NULL)));
}

static bool place_list(const char *path, json_t *list, json_t *names) {
  bool is_numbered = false, placed = true;
  for (size_t i = 0; i < json_array_size(list); i++) {
    is_numbered |= number_of_record(json_array_get(list, i)) >= 0;
  }
  for (size_t i = 0; placed && i < json_array_size(list); i++) {
    json_t *item = json_array_get(list, i);
    placed = place(path, names, is_numbered ? number_of_record(item) : (double)i,
                   json_is_object(item) ? find_member(item, name_keys, NULL) : item);
  }
  return placed;
}

/* The names are the keys if all values are numbers, as in {"cat": 0}. */
static bool place_map(const char *path, json_t *map, json_t *names) {
  const char *key;
  json_t *value;
  bool has_named_keys = true, placed = true;
  json_object_foreach(map, key, value) has_named_keys &= json_is_integer(value);
  json_object_foreach(map, key, value) {
    json_t *text = json_text(key);
    json_t *name = json_is_object(value) ? find_member(value, name_keys, NULL) : value;
    placed = placed &&
             (has_named_keys         ? place(path, names, number_in(value), text)
              : number_in(text) >= 0 ? place(path, names, number_in(text), name)
                                     : fail("%s: the key '%s' is not a class number", path, key));
    json_decref(text);
  }
  return placed;
}

static bytes lines_of(const json_t *names) {
  bytes text;
  FILE *stream = open_memstream(&text.data, &text.size);
  if (!stream) exit_for_memory();
  for (size_t i = 0; i < json_array_size(names); i++) {
    const json_t *name = json_array_get(names, i);
    if (json_is_integer(name)) fprintf(stream, "%lld", (long long)json_integer_value(name));
    for (const char *c = json_string_value(name); c && *c; c++) {
      fputc(*c == '\r' || *c == '\n' ? ' ' : *c, stream);
    }
    fputc('\n', stream);
  }
  if (fclose(stream) != 0) exit_for_memory();
  return text;
}

bool labels_from_json(const char *path, json_t *document, labels *parsed) {
  *parsed = (labels){0};
  json_t *inner = find_member(document, list_keys, NULL), *names = json_array();
  if (json_is_array(inner) || json_is_object(inner)) document = inner;
  bool done = (json_is_array(document) ? place_list : place_map)(path, document, names) &&
              labels_parse(path, lines_of(names), parsed);
  parsed->is_in_order = true;
  json_decref(names);
  return done;
}

/* Reads one row of CSV, in which a quoted cell may hold separators, line ends and doubled quotes.
 */
static json_t *next_row(const char **text, char separator, char *scratch) {
  json_t *cells = json_array();
  const char *at = *text;
  do {
    char *end = scratch;
    at += strspn(at, " ");
    bool is_quoted = *at == '"';
    for (at += is_quoted; *at && (is_quoted || (*at != separator && !strchr("\r\n", *at))); at++) {
      if (is_quoted && *at == '"' && at[1] != '"') {
        is_quoted = false;
      } else {
        at += is_quoted && *at == '"';
        *end++ = *at;
      }
    }
    while (end > scratch && end[-1] == ' ') end--;
    *end = '\0';
    json_array_append_new(cells, json_text(scratch));
  } while (*at == separator && at++);
  *text = at + strspn(at, "\r\n");
  return cells;
}

/* Pairs the cells that are not empty with the header's. */
static json_t *record_of(const json_t *header, const json_t *cells) {
  json_t *record = json_object();
  for (size_t i = 0; i < json_array_size(header) && i < json_array_size(cells); i++) {
    json_t *cell = json_array_get(cells, i);
    const char *key = json_string_value(json_array_get(header, i));
    if (json_string_length(cell)) json_object_set(record, key, cell);
  }
  return record;
}

/* A header has a column of names. In a file that is not named as a table it must be the first line
 * and have a column of numbers too, since "name" and "class" can be labels themselves. */
static json_t *find_header(const char **text, char separator, bool is_table, char *scratch) {
  for (int line = 0; line < (is_table ? MAX_TITLE_LINES : 1) && **text; line++) {
    json_t *header = next_row(text, separator, scratch), *columns = record_of(header, header);
    json_t *names = find_member(columns, name_keys, NULL);
    bool is_header = names && (find_member(columns, number_keys, names) ||
                               (is_table && (line == 0 || json_object_size(columns) > 1)));
    json_decref(columns);
    if (is_header) return header;
    json_decref(header);
  }
  return NULL;
}

/* Returns the rows as records, or NULL if there is no header. */
static json_t *parse_table(const char *text, bool is_table) {
  char *scratch = allocate(strlen(text) + 1, 1);
  json_t *records = NULL;
  for (const char *separator = SEPARATORS; !records && *separator; separator++) {
    const char *at = text + strspn(text, "\r\n");
    json_t *header = find_header(&at, *separator, is_table, scratch);
    if (header) records = json_array();
    while (header && *at) {
      json_t *cells =
          next_row(&at, json_array_size(header) > 1 ? *separator : NO_SEPARATOR, scratch);
      json_t *record = record_of(header, cells);
      if (json_object_size(record) && !json_equal(cells, header))
        json_array_append(records, record);
      json_decref(record);
      json_decref(cells);
    }
    json_decref(header);
  }
  free(scratch);
  return records;
}

/* A spreadsheet quotes a name that has a comma, also in a list without a header. */
static void unquote(char *line) {
  char *quote = line + strspn(line, "0123456789 \t,;"), *end = strchr(line, '\0') - 1;
  if (*quote != '"' || end <= quote || *end != '"') return;
  for (const char *from = quote + 1; from < end; from += 1 + (*from == '"')) *quote++ = *from;
  *quote = '\0';
}

bool labels_parse_any(const char *path, bytes file, labels *parsed) {
  *parsed = (labels){.text = file.data};
  if (!check_utf8(path, file)) return false;
  const char *text = skip_byte_order_mark(file.data), *start = text + strspn(text, " \t\r\n");
  bool is_named =
      has_extension(path, ".json") || has_extension(path, ".yaml") || has_extension(path, ".yml");
  phrase fault = {0};
  json_t *document =
      is_named || *start == '[' || *start == '{'
          ? parse_document(text, &fault)
          : parse_table(text, has_extension(path, ".csv") || has_extension(path, ".tsv"));
  if (!document && (is_named || (*start == '{' && strchr(start, ':')))) {
    return fail("%s: %s", path, fault.text);
  }
  if (!document) {
    bool is_list = labels_parse(path, file, parsed);
    for (size_t i = 0; is_list && i < parsed->line_count; i++) {
      if (*parsed->lines[i]) unquote((char *)parsed->lines[i]);
    }
    return is_list;
  }
  free(file.data);
  bool done = labels_from_json(path, document, parsed);
  json_decref(document);
  return done;
}

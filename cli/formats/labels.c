#include "labels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"

bool labels_parse(const char *path, bytes file, labels *parsed) {
  *parsed = (labels){.text = file.data};
  if (strlen(file.data) != file.size) return fail("%s: labels must be saved as UTF-8 text", path);
  size_t capacity = 1;
  for (const char *at = file.data; (at = strpbrk(at, "\r\n")); at++) capacity++;
  parsed->lines = allocate(capacity, sizeof *parsed->lines);

  char *at = skip_byte_order_mark(file.data);
  for (size_t count = 1; *at; count++) {
    char *line = at + strspn(at, BLANKS), *end = line + strcspn(line, "\r\n");
    at = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    while (end > line && strchr(BLANKS, end[-1])) end--;
    *end = '\0';
    parsed->lines[count - 1] = line;
    parsed->all_lines = count;
    if (*line) parsed->line_count = count, parsed->name_count++;
  }
  return parsed->name_count || fail("%s: the file has no labels", path);
}

void labels_free(labels *parsed) {
  free(parsed->lines);
  free(parsed->text);
}

/* The name in "7 cat", "7: cat" or "7,cat", or NULL for any other form. */
static const char *after_number(const char *line, unsigned long *number) {
  if (!isdigit((unsigned char)*line)) return NULL;
  char *end;
  *number = strtoul(line, &end, 10);
  size_t gap = strspn(end, BLANKS ":,;");
  return gap && end[gap] ? end + gap : NULL;
}

/* Numbers count only if all lines have distinct ones that fit, since "5 euros" is a name too. */
static size_t place_by_number(const labels *parsed, const char **names, size_t capacity) {
  size_t count = 0;
  for (size_t i = 0; i < parsed->line_count; i++) {
    if (!*parsed->lines[i]) continue;
    unsigned long number;
    const char *name = after_number(parsed->lines[i], &number);
    if (!name || number >= capacity || names[number]) return 0;
    names[number] = name;
    if (number >= count) count = number + 1;
  }
  return count;
}

static size_t place_lines(const labels *parsed, const char **names, size_t capacity, bool blanks) {
  size_t count = 0;
  for (size_t i = 0; i < parsed->line_count; i++) {
    const char *line = parsed->lines[i];
    if (!*line && !blanks) continue;
    if (count == capacity) return 0;
    names[count++] = *line ? line : NULL;
  }
  return count;
}

static size_t place_names(const labels *parsed, const char **names, size_t capacity) {
  return place_lines(parsed, names, capacity, false);
}

/* A blank line stands for a class that has no name. */
static size_t place_with_gaps(const labels *parsed, const char **names, size_t capacity) {
  return place_lines(parsed, names, capacity, true);
}

/* Lists made for models with a background class are often used with models that lack it. */
static bool is_placeholder(const char *name) {
  return !name || !strcasecmp(name, "background") || !strcmp(name, "dummy") || !strcmp(name, "???");
}

const char **labels_fit(const labels *parsed, size_t classes) {
  static size_t (*const readings[])(const labels *, const char **, size_t) = {
      place_with_gaps, place_by_number, place_names, place_with_gaps};
  for (size_t i = !parsed->is_in_order; i < COUNT(readings); i++) {
    const char **names = allocate(classes + 1, sizeof *names);
    size_t count = readings[i](parsed, names, classes + 1);
    bool ends_blank = i == 0 && count && count < classes && parsed->all_lines == classes;
    if (count == classes || ends_blank) return names;
    if (count == classes + 1 && is_placeholder(names[0])) {
      return memmove(names, names + 1, classes * sizeof *names);
    }
    free(names);
  }
  return NULL;
}

size_t labels_class_count(const labels *parsed) {
  if (parsed->is_in_order) return parsed->line_count;
  const char **names = allocate(MAX_LABEL_NUMBER, sizeof *names);
  size_t count = place_by_number(parsed, names, MAX_LABEL_NUMBER);
  free(names);
  return count ? count : parsed->line_count;
}

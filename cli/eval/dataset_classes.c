/* Finds which of a model's classes the labels of a dataset stand for. */
#include <ctype.h>
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "dataset.h"

#define NO_CLASS SIZE_MAX

/* Without case and punctuation, which a folder's name often cannot keep. */
static char *plain_form(const char *text, size_t length) {
  char *plain = allocate(length + 1, 1), *to = plain;
  for (const unsigned char *at = (const unsigned char *)text; length--; at++) {
    if (isalnum(*at) || *at >= 0x80) *to++ = (char)tolower(*at);
  }
  return plain;
}

/* An entry that is there already stays. */
static void add_entry(json_t *index, const char *key, size_t id) {
  if (!*key || json_object_get(index, key)) return;
  json_object_set_new_nocheck(index, key, json_integer((json_int_t)id));
}

static void add_plain_entry(json_t *index, const char *name, size_t length, size_t id) {
  char *plain = plain_form(name, length);
  add_entry(index, plain, id);
  free(plain);
}

/* In falling order of trust: names, their plain forms, the first of a name's synonyms, and the
 * identifier that starts a line such as "n01440764 tench". */
static json_t *index_names(const class_list *classes) {
  json_t *index = json_object();
  for (int form = 0; classes->names && form < 4; form++) {
    for (size_t id = 0; id < classes->count; id++) {
      const char *name = classes->names[id];
      if (!name) continue;
      size_t word = strcspn(name, " \t");
      bool has_identifier =
          word && !isdigit((unsigned char)*name) && isdigit((unsigned char)name[word - 1]);
      if (form == 0) add_entry(index, name, id);
      if (form == 1) add_plain_entry(index, name, strlen(name), id);
      if (form == 2) add_plain_entry(index, name, strcspn(name, ","), id);
      if (form == 3 && has_identifier) add_plain_entry(index, name, word, id);
    }
  }
  return index;
}

/* A label from nested folders may be a name with a slash, or a name and then something else. */
static size_t class_by_name(const json_t *index, const char *label) {
  char *whole = plain_form(label, strlen(label)), *top = plain_form(label, strcspn(label, "/"));
  const json_t *found = json_object_get(index, label);
  if (!found) found = json_object_get(index, whole);
  if (!found) found = json_object_get(index, top);
  free(whole);
  free(top);
  return found ? (size_t)json_integer_value(found) : NO_CLASS;
}

/* "7" or "7.0", and in a folder's name also "07_sneaker". */
static bool read_number(const dataset *set, const char *label, long *number) {
  char *end;
  *number = strtol(label, &end, 10);
  bool has_zero_fraction = *end == '.' && !end[1 + strspn(end + 1, "0")];
  bool ends = !*end || has_zero_fraction || (set->by_folder && strchr("/_-. ", *end));
  return isdigit((unsigned char)*label) && ends && *number <= INT32_MAX;
}

static bool are_numbers(const dataset *set) {
  long number;
  for (size_t i = 0; i < set->label_count; i++) {
    if (!read_number(set, set->labels[i], &number)) return false;
  }
  return true;
}

static bool place_by_number(const dataset *set, const class_list *classes, size_t *found) {
  for (size_t i = 0; i < set->label_count; i++) {
    long number;
    read_number(set, set->labels[i], &number);
    long long id = (long long)number + classes->offset;
    if (id < 0 || (size_t)id >= classes->count) {
      return fail(
          "%s: label '%s' is class %lld, but the model has 0 to %zu; --label-offset shifts "
          "the labels",
          set->source, set->labels[i], id, classes->count - 1);
    }
    found[i] = (size_t)id;
  }
  return true;
}

static int by_text(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

/* As Keras and torchvision number the folders that they train on. */
static bool place_alphabetically(const dataset *set, const class_list *classes, size_t *found) {
  char **tops = allocate(set->label_count, sizeof *tops);
  char **sorted = allocate(set->label_count, sizeof *sorted);
  for (size_t i = 0; i < set->label_count; i++) {
    sorted[i] = tops[i] = format_text("%.*s", (int)strcspn(set->labels[i], "/"), set->labels[i]);
  }
  qsort(sorted, set->label_count, sizeof *sorted, by_text);
  size_t count = 0;
  for (size_t i = 0; i < set->label_count; i++) {
    if (!count || strcmp(sorted[count - 1], sorted[i]) != 0) sorted[count++] = sorted[i];
  }
  bool fits = classes->offset >= 0 && count + (size_t)classes->offset == classes->count;
  for (size_t i = 0; fits && i < set->label_count; i++) {
    char **place = bsearch(&tops[i], sorted, count, sizeof *sorted, by_text);
    found[i] = (size_t)(place - sorted + classes->offset);
  }
  if (fits) {
    notice("the folders name no class, so they count in alphabetical order: '%s' is class %ld",
           sorted[0], classes->offset);
  }
  for (size_t i = 0; i < set->label_count; i++) free(tops[i]);
  free(tops);
  free(sorted);
  return fits;
}

static bool refuse_label(const dataset *set, const class_list *classes, const size_t *found,
                         bool some_are_names) {
  size_t i = 0;
  long number;
  while (found[i] != NO_CLASS || (!some_are_names && read_number(set, set->labels[i], &number))) {
    i++;
  }
  const char *remedy = classes->names ? "none of them has that name" : "give --labels to name them";
  return fail("%s: label '%s' is not one of the model's %zu classes: %s", set->source,
              set->labels[i], classes->count, remedy);
}

/* All labels are read in one way, since a name can look like a number. */
size_t *dataset_classes(const dataset *set, const class_list *classes, bool *by_name) {
  size_t *found = allocate(set->label_count, sizeof *found), named = 0;
  json_t *index = index_names(classes);
  for (size_t i = 0; i < set->label_count; i++) {
    found[i] = class_by_name(index, set->labels[i]);
    named += found[i] != NO_CLASS;
  }
  json_decref(index);
  *by_name = named == set->label_count;
  if (*by_name) return found;
  bool placed = are_numbers(set)
                    ? place_by_number(set, classes, found)
                    : (set->by_folder && !named && place_alphabetically(set, classes, found)) ||
                          refuse_label(set, classes, found, named);
  if (placed) return found;
  free(found);
  return NULL;
}

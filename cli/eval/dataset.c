#include "dataset.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/folders.h"
#include "common/growth.h"

#define SEPARATORS " \t,;:"

enum { JPEG_EXTENSIONS = 2 };
static const char *const extensions[] = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".jfif"};

/* Whether the first `length` bytes end in one of the first `known` extensions. */
static bool names_image(const char *path, size_t length, size_t known) {
  for (size_t i = 0; i < known; i++) {
    size_t size = strlen(extensions[i]);
    if (length > size && strncasecmp(path + length - size, extensions[i], size) == 0) return true;
  }
  return false;
}

static bool list_images(const char *folder, size_t known, path_list *images) {
  path_list files = {0};
  bool listed = list_files_under(folder, &files);
  const char *other = NULL;
  for (size_t i = 0; i < files.count; i++) {
    if (names_image(files.paths[i], strlen(files.paths[i]), known)) {
      paths_add(images, format_text("%s", files.paths[i]));
    } else if (!other) {
      other = files.paths[i];
    }
  }
  if (listed && other) {
    notice("left out %zu of %zu files, such as %s, that are not %s images",
           files.count - images->count, files.count, other,
           known == JPEG_EXTENSIONS ? "JPEG" : "JPEG, PNG, BMP or GIF");
  }
  paths_free(&files);
  return listed && (images->count || fail("%s: the folder has no images", folder));
}

/* `places` maps each label to its place in the list. Takes over `path` and `label`. */
static void add_image(dataset *set, json_t *places, char *path, char *label) {
  const json_t *known = json_object_get(places, label);
  labelled_image image = {path, known ? (size_t)json_integer_value(known) : set->label_count, 0};
  APPEND(set->images, set->count, image);
  if (known) {
    free(label);
    return;
  }
  json_object_set_new_nocheck(places, label, json_integer((json_int_t)set->label_count));
  APPEND(set->labels, set->label_count, label);
}

static int by_position(const void *first, const void *second) {
  const labelled_image *a = first, *b = second;
  if (a->position != b->position) return a->position < b->position ? -1 : 1;
  return strcmp(a->path, b->path);
}

static void interleave(dataset *set) {
  size_t *sizes = allocate(set->label_count, sizeof *sizes);
  for (size_t i = 0; i < set->count; i++) {
    set->images[i].position = (double)sizes[set->images[i].label]++ + 0.5;
  }
  for (size_t i = 0; i < set->count; i++) {
    set->images[i].position /= (double)sizes[set->images[i].label];
  }
  free(sizes);
  qsort(set->images, set->count, sizeof *set->images, by_position);
}

bool dataset_from_folders(const char *folder, dataset *set) {
  *set = (dataset){.source = folder, .by_folder = true};
  path_list images = {0};
  json_t *places = json_object();
  bool listed = list_images(folder, COUNT(extensions), &images);
  for (size_t i = 0; listed && i < images.count; i++) {
    const char *path = images.paths[i], *label = path + strlen(folder);
    label += *label == '/';
    if (strchr(label, '/')) {
      int length = (int)(base_name(label) - label) - 1;
      add_image(set, places, format_text("%s", path), format_text("%.*s", length, label));
    } else {
      listed =
          fail("%s has no label: move it to a folder named for its class, or give --truth", path);
    }
  }
  if (listed) interleave(set);
  json_decref(places);
  paths_free(&images);
  return listed;
}

/* A copy without the separators at its ends, nor the quotes that a spreadsheet puts around it. */
static char *field(const char *start, const char *end) {
  while (start < end && strchr(SEPARATORS, *start)) start++;
  while (end > start && strchr(SEPARATORS, end[-1])) end--;
  bool quoted = end - start >= 2 && *start == '"' && end[-1] == '"';
  char *text = allocate((size_t)(end - start) + 1, 1), *to = text;
  for (const char *at = start + quoted; at < end - quoted; at++) {
    at += quoted && at[0] == '"' && at[1] == '"';
    *to++ = *at;
  }
  return text;
}

/* Where the name of an image at the start of the line ends, or NULL if there is none. */
static const char *after_image(const char *line) {
  for (const char *at = line; *at; at++) {
    const char *end = at + 1 + (at[1] == '"');
    bool ends_field = strchr(SEPARATORS, *end); /* also at the terminator */
    if (ends_field && names_image(line, (size_t)(at + 1 - line), COUNT(extensions))) return end;
  }
  return NULL;
}

static bool is_blank(const char *line) { return !line[strspn(line, SEPARATORS)]; }

/* What a heading says about the lines below it. */
typedef struct table_layout {
  char delimiter; /* 0 if no heading names a column of labels */
  size_t label_column;
} table_layout;

/* The text of a column, or NULL beyond the last. */
static char *cell(const char *line, char delimiter, size_t column) {
  bool is_quoted = false;
  for (const char *start = line, *at = line;; at++) {
    is_quoted ^= *at == '"';
    if (*at && (is_quoted || *at != delimiter)) continue;
    if (column-- == 0) return field(start, at);
    if (!*at) return NULL;
    start = at + 1;
  }
}

static void read_heading(const char *line, table_layout *layout) {
  static const char *const titles[] = {"label", "labels", "class", "category", "target"};
  char delimiter = line[strcspn(line, "\t,;")], *title;
  for (size_t column = 0; delimiter && (title = cell(line, delimiter, column)); column++) {
    for (size_t i = 0; !layout->delimiter && i < COUNT(titles); i++) {
      if (strcasecmp(title, titles[i]) == 0) *layout = (table_layout){delimiter, column};
    }
    free(title);
  }
}

/* Each stays NULL if the line lacks it. */
static void split_pair(const char *line, table_layout layout, char **name, char **label) {
  const char *split = layout.delimiter ? NULL : after_image(line);
  if (split) *name = field(line, split), *label = field(split, strchr(split, '\0'));
  if (!layout.delimiter) return;
  *label = cell(line, layout.delimiter, layout.label_column);
  for (size_t column = 0; (*name = cell(line, layout.delimiter, column)); column++) {
    if (names_image(*name, strlen(*name), COUNT(extensions))) return;
    free(*name);
  }
}

/* Whatever comes before the first image is a heading. */
static bool add_pairs(const char *folder, const labels *lines, json_t *places, dataset *set) {
  table_layout layout = {0};
  bool added = true;
  for (size_t i = 0; added && i < lines->line_count; i++) {
    const char *line = lines->lines[i];
    if (is_blank(line) || *line == '#') continue;
    if (!set->count && !after_image(line)) {
      read_heading(line, &layout);
      continue;
    }
    char *name = NULL, *label = NULL;
    split_pair(line, layout, &name, &label);
    added = name && label && *label;
    if (added) {
      char *path = *name == '/' ? format_text("%s", name) : format_text("%s/%s", folder, name);
      add_image(set, places, path, label);
    } else {
      notice("%s: line %zu is '%s', but must be an image and its label", set->source, i + 1, line);
      free(label);
    }
    free(name);
  }
  return added && (set->count || fail("%s: the file lists no images", set->source));
}

static double mlts_number(const char *path) {
  const char *dash = strchr(base_name(path), '-');
  return dash ? (double)strtoll(dash + 1, NULL, 10) : 0;
}

static int by_mlts_number(const void *first, const void *second) {
  labelled_image a = {.path = *(char *const *)first}, b = {.path = *(char *const *)second};
  a.position = mlts_number(a.path);
  b.position = mlts_number(b.path);
  return by_position(&a, &b);
}

static bool add_in_order(const char *folder, const labels *lines, bool as_mlts, json_t *places,
                         dataset *set) {
  path_list images = {0};
  bool fits = list_images(folder, as_mlts ? JPEG_EXTENSIONS : COUNT(extensions), &images);
  if (fits && images.count != lines->name_count) {
    fits = fail("%s has %zu labels, but %s has %zu images", set->source, lines->name_count, folder,
                images.count);
  }
  if (fits && as_mlts) qsort(images.paths, images.count, sizeof *images.paths, by_mlts_number);
  for (size_t i = 0; fits && i < lines->line_count; i++) {
    const char *line = lines->lines[i];
    if (!*line) continue;
    add_image(set, places, format_text("%s", images.paths[set->count]),
              field(line, strchr(line, '\0')));
  }
  paths_free(&images);
  return fits;
}

bool dataset_from_list(const char *folder, const char *truth, bool as_mlts, dataset *set) {
  *set = (dataset){.source = truth};
  bytes file;
  labels lines = {0};
  bool read = read_text_file(truth, &file) && labels_parse(truth, file, &lines), has_pairs = false;
  for (size_t i = 0; read && !has_pairs && i < lines.line_count; i++) {
    has_pairs = after_image(lines.lines[i]);
  }
  json_t *places = json_object();
  read = read && (has_pairs ? add_pairs(folder, &lines, places, set)
                            : add_in_order(folder, &lines, as_mlts, places, set));
  json_decref(places);
  labels_free(&lines);
  return read;
}

void dataset_free(dataset *set) {
  for (size_t i = 0; i < set->count; i++) free(set->images[i].path);
  for (size_t i = 0; i < set->label_count; i++) free(set->labels[i]);
  free(set->images);
  free(set->labels);
  *set = (dataset){0};
}

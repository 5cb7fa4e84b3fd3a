#include "exporter.h"

#include <stdlib.h>
#include <string.h>

#include "formats/document.h"
#include "formats/packed.h"

const picture_style yolo_style = {
    .pixels = "0..1", .letterboxes = true, .is_aliased = true, .padding = 114};

static json_t *read_notes(const session *open, const char *name) {
  bytes file;
  if (!read_packed_file(open->model, open->path, name, &file)) return NULL;
  json_t *notes = parse_document(file.data, &(phrase){0});
  free(file.data);
  if (json_object_get(notes, "names") && json_object_get(notes, "stride")) return notes;
  json_decref(notes);
  return NULL;
}

/* The file has been meta.txt, temp_meta.txt and metadata.json. */
json_t *export_notes(session *open) {
  if (open->export_notes) return open->export_notes;
  path_list names = {0};
  list_packed_files(open->model, &names);
  for (size_t i = 0; !open->export_notes && i < names.count; i++) {
    if (strstr(names.paths[i], "meta")) open->export_notes = read_notes(open, names.paths[i]);
  }
  paths_free(&names);
  if (!open->export_notes) open->export_notes = json_object();
  return open->export_notes;
}

static const char *noted(session *open, const char *key) {
  const char *text = json_string_value(json_object_get(export_notes(open), key));
  return text ? text : "";
}

const char *exported_task(session *open) { return noted(open, "task"); }

bool is_exported_transformer(session *open) {
  const char *description = noted(open, "description");
  return strstr(noted(open, "head"), "DETR") || strstr(description, "detr") ||
         strstr(description, "DETR");
}

picture_style exporter_style(session *open) {
  const char *task = exported_task(open);
  if (strcmp(task, "classify") == 0) return (picture_style){.pixels = "0..1", .crop = 1};
  picture_style style = *task ? yolo_style : (picture_style){0};
  style.letterboxes &= !is_exported_transformer(open);
  return style;
}

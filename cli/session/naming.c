#include "naming.h"

#include <stdlib.h>

#include "exporter.h"
#include "formats/packed.h"

bool naming_open(naming *source, session *open, const char *path) {
  *source = (naming){.open = open,
                     .path = path,
                     .packed = allocate((size_t)open->output_count, sizeof *source->packed)};
  bytes file;
  for (int i = 0; i < open->output_count; i++) {
    twite_port_metadata said = session_metadata(open, false, i);
    const char *name = said.calibration_file;
    if (name && !(read_packed_file(open->model, open->path, name, &file) &&
                  calibration_parse(name, file, &said, &source->packed[i].scores))) {
      return false;
    }
  }
  return !path || (read_text_file(path, &file) && labels_parse_any(path, file, &source->asked));
}

double calibrated(const naming *source, int position, size_t category, double score) {
  return calibrate(&source->packed[position].scores, category, score);
}

void naming_close(naming *source) {
  for (int i = 0; source->packed && i < source->open->output_count; i++) {
    labels_free(&source->packed[i].list);
    free(source->packed[i].scores.sigmoids);
  }
  free(source->packed);
  labels_free(&source->asked);
}

static class_names fit(const labels *list, size_t classes, size_t otherwise) {
  if (list->name_count == 0) return (class_names){0};
  size_t count = classes ? classes : labels_class_count(list);
  const char **names = labels_fit(list, count);
  if (!names && otherwise) names = labels_fit(list, count = otherwise);
  return (class_names){names, count};
}

/* Faulty labels in the model get a notice, and do not cost the user the result. */
static class_names packed_names(naming *source, int position, size_t classes, size_t otherwise) {
  twite_port_metadata metadata = session_metadata(source->open, false, position);
  bool holds_numbers = classes == 0 || otherwise; /* of classes, rather than their scores */
  const char *name =
      holds_numbers && metadata.value_label_file ? metadata.value_label_file : metadata.label_file;
  packed_labels *packed = &source->packed[position];
  bytes file;
  json_t *exported = json_object_get(export_notes(source->open), "names");
  if (!packed->is_read && exported) {
    labels_from_json(source->open->path, exported, &packed->list);
  } else if (!packed->is_read && name &&
             read_packed_file(source->open->model, source->open->path, name, &file)) {
    labels_parse(name, file, &packed->list);
    packed->list.is_in_order = true;
  }
  packed->is_read = true;
  class_names found = fit(&packed->list, classes, otherwise);
  if (!found.names && !exported && packed->list.name_count && !packed->is_faulted) {
    notice("%s: the packed file '%s' has %zu labels for %zu classes, and is not used",
           source->open->path, name, packed->list.name_count, classes);
    packed->is_faulted = true;
  }
  return found;
}

class_names names_of_either(naming *source, int position, size_t classes, size_t otherwise) {
  class_names found = fit(&source->asked, classes, otherwise);
  source->is_used |= found.names != NULL;
  return found.names ? found : packed_names(source, position, classes, otherwise);
}

class_names names_of(naming *source, int position, size_t classes) {
  return names_of_either(source, position, classes, 0);
}

bool naming_fits(const naming *source, size_t classes) {
  size_t count = source->asked.name_count;
  return !source->path || source->is_used ||
         fail("%s has %zu labels, but the model has %zu classes%s", source->path, count, classes,
              count + 1 == classes ? "; if its class 0 is the background, add a first line for that"
                                   : "; it must have one line for each, and nothing else");
}

const char *name_at(class_names known, double index) {
  return known.names && index >= 0 && index < (double)known.count ? known.names[(size_t)index]
                                                                  : NULL;
}

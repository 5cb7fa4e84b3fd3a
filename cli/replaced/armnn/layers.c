/* The outputs of every layer. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/npy.h"
#include "reports.h"
#include "tensor_text.h"

#define EXTENSION ".numpy"

/* Start it with the session, and the rest zero. */
typedef struct layer_output {
  const session *open;
  int layer, slot, next_slot;
  phrase name; /* fit for JSON and for a file's name */
  array values;
} layer_output;

/* Passes over what has no numbers, or has been folded away. */
static bool next_output(layer_output *at) {
  const session *open = at->open;
  for (; at->layer < twite_model_operator_count(open->model, open->subgraph); at->layer++) {
    int count;
    const int32_t *outputs =
        twite_model_operator_outputs(open->model, open->subgraph, at->layer, &count);
    while ((at->slot = at->next_slot++) < count) {
      at->values = view_of(twite_runner_tensor(open->runner, outputs[at->slot]));
      if (!at->values.data || !is_number_type(at->values.type)) continue;
      at->name = safe_file_name(twite_model_operator_name(open->model, open->subgraph, at->layer));
      phrase_add(&at->name, ":%d:%d", open->subgraph, at->layer);
      return true;
    }
    at->next_slot = 0;
  }
  return false;
}

static void print_json_number(double value) {
  if (isfinite(value)) {
    printf("%g", value);
  } else {
    printf("\"%s\"", isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
  }
}

static void print_nested(array values, int depth, size_t *next) {
  if (depth == values.shape.rank) {
    if (is_integer_type(values.type)) {
      write_number(stdout, values, (*next)++, true);
    } else {
      print_json_number(stored_value(values.type, values.data, (*next)++));
    }
    return;
  }
  putchar('[');
  for (int32_t i = 0; i < values.shape.dims[depth]; i++) {
    if (i) fputs(", ", stdout);
    print_nested(values, depth + 1, next);
  }
  putchar(']');
}

void print_layers(const session *open) {
  for (layer_output at = {.open = open}; next_output(&at);) {
    array values = at.values;
    if (values.shape.rank == 0) values.shape = (shape){1, {1}};
    double low = NAN, high = NAN;
    for (size_t i = 0; i < shape_count(values.shape); i++) {
      low = fmin(low, stored_value(values.type, values.data, i));
      high = fmax(high, stored_value(values.type, values.data, i));
    }
    printf("{ \"layerGuid\": %d, \"layerName\": \"%s\", \"outputSlot\": %d, \"shape\": [", at.layer,
           at.name.text, at.slot);
    for (int d = 0; d < values.shape.rank; d++)
      printf(d ? ", %d" : "%d", (int)values.shape.dims[d]);
    fputs("], \"min\": ", stdout);
    print_json_number(low);
    fputs(", \"max\": ", stdout);
    print_json_number(high);
    fputs(", \"data\": ", stdout);
    print_nested(values, 0, &(size_t){0});
    puts(" }");
  }
}

/* Anyone can make a folder or a link of that name in a shared temporary folder. */
static bool clear_folder(const char *path) {
  struct stat status;
  if (mkdir(path, 0755) != 0 && errno != EEXIST) return fail("%s: %s", path, strerror(errno));
  if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
    return fail("%s is not a folder of this user's; set TMPDIR to another place", path);
  }
  DIR *folder = opendir(path);
  if (!folder) return fail("%s: %s", path, strerror(errno));
  bool cleared = true;
  for (const struct dirent *entry; cleared && (entry = readdir(folder));) {
    cleared = !has_extension(entry->d_name, EXTENSION) ||
              unlinkat(dirfd(folder), entry->d_name, 0) == 0 ||
              fail("%s/%s: %s", path, entry->d_name, strerror(errno));
  }
  closedir(folder);
  return cleared;
}

bool save_layers(const session *open) {
  const char *temporary = getenv("TMPDIR");
  char *folder =
      format_text("%s/ArmNNIntermediateLayerOutputs", temporary && *temporary ? temporary : "/tmp");
  bool saved = clear_folder(folder);
  for (layer_output at = {.open = open}; saved && next_output(&at);) {
    if (at.slot) phrase_add(&at.name, ":%d", at.slot);
    char *path = format_text("%s/%s" EXTENSION, folder, at.name.text);
    saved = npy_write_array(path, at.values);
    free(path);
  }
  free(folder);
  return saved;
}

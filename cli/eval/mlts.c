#include "mlts.h"

#include <stdlib.h>
#include <string.h>

#define LISTS_FOLDER "models_list"
#define INCEPTION_CROP 0.875
#define HALF_RANGE 127.5

bool is_mlts_list(const char *path) { return has_extension(path, ".json"); }

static char *folder_of(const char *path) {
  int length = (int)(base_name(path) - path);
  return length ? format_text("%.*s", length - 1, path) : format_text(".");
}

/* MLTS keeps its lists in a folder among the assets. */
static char *assets_for(const char *path) {
  char *folder = folder_of(path), *real = realpath(folder, NULL);
  if (real && strcmp(base_name(real), LISTS_FOLDER) == 0) {
    char *parent = strcmp(base_name(folder), LISTS_FOLDER) == 0 ? folder_of(folder)
                                                                : format_text("%s/..", folder);
    free(folder);
    folder = parent;
  }
  free(real);
  return folder;
}

static const char *text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static bool is_called(const json_t *model, const char *name) {
  const char *title = text_at(model, "testName");
  return strcmp(text_at(model, "name"), name) == 0 || (title && strcmp(title, name) == 0);
}

static bool choose(mlts_list *list, const json_t *all, text_list names) {
  if (!json_array_size(all)) return fail("%s: there must be a list of \"models\"", list->path);
  phrase known = {0};
  for (size_t i = 0; i < json_array_size(all); i++) {
    json_t *model = json_array_get(all, i);
    if (!text_at(model, "name")) return fail("%s: model %zu has no \"name\"", list->path, i);
    phrase_add(&known, i ? ", %s" : "%s", text_at(model, "name"));
    bool is_chosen = !names.count;
    for (size_t n = 0; n < names.count; n++) is_chosen |= is_called(model, names.items[n]);
    if (is_chosen) json_array_append(list->models, model);
  }
  for (size_t n = 0; n < names.count; n++) {
    size_t i = 0, count = json_array_size(list->models);
    while (i < count && !is_called(json_array_get(list->models, i), names.items[n])) i++;
    if (i < count) continue;
    return fail("%s has no model '%s'; it has %s", list->path, names.items[n], known.text);
  }
  return true;
}

bool mlts_list_read(const char *path, const char *assets, text_list names, mlts_list *list) {
  *list = (mlts_list){path, assets ? format_text("%s", assets) : assets_for(path), json_array()};
  json_t *root = read_json(path);
  bool chosen = root && choose(list, json_object_get(root, "models"), names);
  json_decref(root);
  return chosen;
}

void mlts_list_free(mlts_list *list) {
  free(list->assets);
  json_decref(list->models);
  *list = (mlts_list){0};
}

const char *mlts_name(const mlts_list *list, size_t index) {
  return text_at(json_array_get(list->models, index), "name");
}

bool mlts_has_images(const mlts_list *list, size_t index) {
  return json_object_get(json_array_get(list->models, index), "dataset");
}

typedef struct entry {
  const mlts_list *list;
  const json_t *model;
  trial *tried;
} entry;

#define fail_entry(e, format, ...) \
  fail("%s: model '%s': " format, (e)->list->path, (e)->tried->name, __VA_ARGS__)

/* NULL, with a message, unless the value is a string. */
static const char *asset(const entry *e, const char *key, const json_t *value,
                         const char *extension) {
  const char *name = json_string_value(value);
  if (!name) {
    (void)fail_entry(e, "\"%s\" must be the name of a file", key);
    return NULL;
  }
  if (has_extension(name, extension)) extension = "";
  char *path = *name == '/' ? format_text("%s%s", name, extension)
                            : format_text("%s/%s%s", e->list->assets, name, extension);
  paths_add(&e->tried->owned, path);
  return path;
}

static const char *asset_at(const entry *e, const json_t *object, const char *key) {
  return asset(e, key, json_object_get(object, key), "");
}

/* Leaves `number` alone if there is no such key. */
static bool number_at(const entry *e, const json_t *object, const char *key, double *number) {
  const json_t *value = json_object_get(object, key);
  if (json_is_number(value)) *number = json_number_value(value);
  return !value || json_is_number(value) || fail_entry(e, "\"%s\" must be a number", key);
}

/* As --shape takes it. */
static bool read_input_size(const entry *e, phrase *text) {
  const json_t *sizes = json_object_get(e->model, "inputSize");
  bool is_shape = !sizes || json_is_array(sizes);
  for (size_t d = 0; is_shape && d < json_array_size(sizes); d++) {
    double size = json_number_value(json_array_get(sizes, d));
    is_shape = d < TWITE_MAX_RANK && size >= 1 && size <= INT32_MAX && size == (int32_t)size;
    phrase_add(text, d ? ",%.0f" : "%.0f", size);
  }
  return is_shape ||
         fail_entry(e, "\"inputSize\" must list up to %d whole numbers above 0", TWITE_MAX_RANK);
}

static bool open_model(const entry *e, session_options options) {
  const char *key = json_object_get(e->model, "modelFile") ? "modelFile" : "name";
  phrase size = {0};
  options.model = asset(e, key, json_object_get(e->model, key), ".tflite");
  if (!options.model || !read_input_size(e, &size)) return false;
  const char *shapes[] = {size.text};
  if (!options.shapes.count) options.shapes = (text_list){shapes, *size.text != '\0'};
  if (!session_open(&e->tried->open, &options)) return false;
  if (!e->tried->open.input_count) return fail_entry(e, "%s has no input", options.model);
  twite_type type = twite_tensor_type(twite_runner_input(e->tried->open.runner, 0));
  double own_size = (double)type_bits(type) / 8, stated_size = own_size;
  if (!number_at(e, e->model, "dataSize", &stated_size)) return false;
  return stated_size == own_size || fail_entry(e, "\"dataSize\" is %g, but the input of %s is %s",
                                               stated_size, options.model, twite_type_name(type));
}

/* From the string at `one` or the array at `many`. Only the former may leave ports without. */
static bool read_ports(const entry *e, const json_t *sequence, const char *one, const char *many,
                       int count, const char **paths) {
  const json_t *names = json_object_get(sequence, many);
  bool is_single = json_object_get(sequence, one) || !names;
  size_t given = is_single ? 1 : json_array_size(names);
  bool may_lack = is_single && strcmp(one, "input") == 0;
  if (given > (size_t)count || (given < (size_t)count && !may_lack)) {
    return fail_entry(e, "a sequence names %zu %s, but the model has %d", given, many, count);
  }
  for (size_t i = 0; i < given; i++) {
    paths[i] =
        is_single ? asset_at(e, sequence, one) : asset(e, many, json_array_get(names, i), "");
    if (!paths[i]) return false;
  }
  return true;
}

static bool read_sequences(const entry *e, const json_t *sequences) {
  trial *tried = e->tried;
  int inputs = tried->open.input_count, outputs = tried->open.output_count;
  if (!json_array_size(sequences)) {
    return fail_entry(e, "\"%s\" must list at least one sequence", "inputOutputs");
  }
  tried->reading = tried->golden_reading = (read_options){.format = FORMAT_RAW};
  trial_reserve(tried, json_array_size(sequences));
  for (size_t i = 0; i < tried->count; i++) {
    const json_t *sequence = json_array_get(sequences, i);
    const char **files = tried->inputs + i * (size_t)inputs;
    if (!read_ports(e, sequence, "input", "inputs", inputs, files) ||
        !read_ports(e, sequence, "output", "outputs", outputs,
                    tried->goldens + i * (size_t)outputs)) {
      return false;
    }
    if (!files[inputs - 1] != !tried->inputs[inputs - 1]) {
      return fail_entry(e, "sequence %zu feeds other inputs than the first", i);
    }
  }
  if (tried->inputs[inputs - 1]) return true;
  notice(
      "%s: only the first of %d inputs has files, and the others hold zeros; \"inputs\" can "
      "list a file for each",
      tried->name, inputs);
  return true;
}

/* Pixels go to -1 to 1, and are then quantized as the list says, whatever the model says. */
static bool use_inception(const entry *e) {
  array input = description_of(twite_runner_input(e->tried->open.runner, 0));
  double own_scale = input.quantization.count ? input.quantization.scales[0] : 1;
  double own_zero = input.quantization.count ? input.quantization.zero_points[0] : 0;
  double scale = own_scale, zero = own_zero;
  if (is_integer_type(input.type) && (!number_at(e, e->model, "inputScale", &scale) ||
                                      !number_at(e, e->model, "inputZeroPoint", &zero))) {
    return false;
  }
  if (scale <= 0 || own_scale <= 0) return fail_entry(e, "the scale of %s is not above 0", "input");
  normalization *pixels = &e->tried->reading.pixels;
  if (e->tried->reading.pictures.crop == 0) e->tried->reading.pictures.crop = INCEPTION_CROP;
  for (int c = 0; !pixels->given && c < MAX_CHANNELS; c++) {
    pixels->mean[c] = (float)(HALF_RANGE * (1 - scale * (zero - own_zero)));
    pixels->deviation[c] = (float)(HALF_RANGE * scale / own_scale);
  }
  pixels->given = true;
  return true;
}

static bool read_dataset(const entry *e, const json_t *described) {
  const char *preprocessor = text_at(described, "preprocessor");
  if (!preprocessor || strcmp(preprocessor, "Inception") != 0) {
    return fail_entry(e, "the \"preprocessor\" must be %s", "Inception");
  }
  const char *images = asset_at(e, described, "inputPath");
  const char *truth = images ? asset_at(e, described, "groundTruth") : NULL;
  if (truth && json_object_get(described, "labels")) {
    e->tried->labels = asset_at(e, described, "labels");
    if (!e->tried->labels) return false;
  }
  return truth && use_inception(e) && trial_from_images(e->tried, images, truth, true);
}

static bool read_evaluator(const entry *e) {
  const json_t *described = json_object_get(e->model, "evaluator");
  if (!described) return true;
  const char *name = json_string_value(described);
  if (!name) name = text_at(described, "className");
  trial *tried = e->tried;
  bool is_top_k = name && strcmp(name, "TopK") == 0;
  tried->judge = name ? find_evaluator(name) : NULL;
  if (!is_top_k && !tried->judge) {
    return fail_entry(e, "the evaluator is '%s', but must be TopK, MelCepLogF0 or PhoneErrorRate",
                      name ? name : "");
  }
  if (is_top_k != (tried->images.count > 0)) {
    return fail_entry(e, "%s needs \"%s\"", name, is_top_k ? "dataset" : "inputOutputs");
  }
  if (is_top_k) return number_at(e, described, "expectedTop1", &tried->expected_top_1);
  if (!tried->judge->denormalizes || !json_object_get(described, "outputMeanStdDev")) return true;
  tried->mean_deviation = asset_at(e, described, "outputMeanStdDev");
  return tried->mean_deviation;
}

bool trial_from_mlts(trial *tried, const mlts_list *list, size_t index, session_options options) {
  entry e = {list, json_array_get(list->models, index), tried};
  tried->name = mlts_name(list, index);
  tried->generates = false;
  const json_t *sequences = json_object_get(e.model, "inputOutputs");
  const json_t *images = json_object_get(e.model, "dataset");
  if (!sequences == !images) {
    return fail_entry(&e, "it must have either %s", "\"inputOutputs\" or \"dataset\"");
  }
  return number_at(&e, e.model, "baselineSec", &tried->baseline_seconds) &&
         open_model(&e, options) &&
         (images ? read_dataset(&e, images) : read_sequences(&e, sequences)) && read_evaluator(&e);
}

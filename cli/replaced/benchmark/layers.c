#include "layers.h"

#include <stdlib.h>
#include <string.h>

#include "replaced/lists.h"
#include "replaced/log.h"
#include "session/inputs.h"

/* A name that the model lacks stands for the input in its place in the list. */
static bool place_layer(const twite_model *model, int subgraph, text_list names, size_t i,
                        const char *extents, input_layers *layers) {
  twite_error error;
  int position = twite_model_find_input(model, subgraph, names.items[i], &error);
  if (position < 0 && names.count != (size_t)layers->count) return fail("%s", error.message);
  const twite_tensor *input = twite_model_input(model, subgraph, position < 0 ? (int)i : position);
  if (position < 0) {
    log_warning("Tensor # %d is named %s but flags call it %s", twite_tensor_index(input),
                twite_tensor_name(input), names.items[i]);
    position = (int)i;
  }
  if (layers->items[position].name) {
    return fail("--input_layer names %s twice", port_text("input", position, input).text);
  }
  layers->items[position].name = names.items[i];
  if (!extents || twite_tensor_type(input) == TWITE_STRING) return true;
  layers->shapes.items[position] = extents;
  return is_shape_text(extents) ||
         fail("--input_layer_shape takes shapes such as 1,224,224,3, with no -1; got '%s'",
              extents);
}

static bool read_names(const benchmark_job *job, const twite_model *model, int subgraph,
                       input_layers *layers) {
  text_list names = {0}, shapes = {0};
  split_into(&names, job->layers, ',');
  split_into(&shapes, job->shapes, ':');
  bool read = !shapes.count || shapes.count == names.count ||
              fail("--input_layer_shape has %zu shapes, but --input_layer has %zu names",
                   shapes.count, names.count);
  for (size_t i = 0; read && i < names.count; i++) {
    read = place_layer(model, subgraph, names, i, shapes.count ? shapes.items[i] : NULL, layers);
  }
  free(names.items);
  free(shapes.items);
  return read;
}

static input_layer *layer_named(const input_layers *layers, const char *name, size_t length) {
  for (input_layer *each = layers->items; each < layers->items + layers->count; each++) {
    if (each->name && strlen(each->name) == length && memcmp(each->name, name, length) == 0) {
      return each;
    }
  }
  notice("'%.*s' is not one of the names in --input_layer", (int)length, name);
  return NULL;
}

/* name,low,high:name,low,high, where a name may have colons too. */
static bool read_ranges(const char *text, const input_layers *layers) {
  while (text && *text) {
    size_t length = strcspn(text, ",");
    char *middle = (char *)text + length, *end = middle;
    long long low = *middle ? strtoll(middle + 1, &middle, 10) : 0;
    long long high = *middle == ',' ? strtoll(middle + 1, &end, 10) : 0;
    if (middle <= text + length + 1 || end <= middle + 1 || (*end && *end != ':') || low > high) {
      return fail("--input_layer_value_range takes NAME,LOW,HIGH with whole numbers; got '%s'",
                  text);
    }
    input_layer *layer = layer_named(layers, text, length);
    if (!layer) return false;
    layer->has_range = true;
    layer->range = (number_range){(double)low, (double)high};
    text = end + (*end == ':');
  }
  return true;
}

/* name:path, in which "::" is a colon. */
static bool read_file_item(const char *item, const input_layers *layers) {
  char *text = lasting(format_text("%s", item)), *to = text, *path = NULL;
  for (const char *at = item; *at; at++) {
    if (*at == ':' && at[1] != ':' && !path) path = to + 1;
    if (*at == ':' && at[1] == ':') at++;
    *to++ = *at;
  }
  *to = '\0';
  if (!path) return fail("--input_layer_value_files takes NAME:FILE; got '%s'", item);
  input_layer *layer = layer_named(layers, text, (size_t)(path - 1 - text));
  if (layer && layer->has_range) log_warning("%s has a file, so its range is ignored", layer->name);
  if (layer) layer->file = path;
  return layer != NULL;
}

bool read_layers(const benchmark_job *job, const twite_model *model, int subgraph,
                 input_layers *layers) {
  layers->count = twite_model_input_count(model, subgraph);
  layers->items = allocate((size_t)layers->count, sizeof *layers->items);
  for (int i = 0; i < layers->count; i++) {
    phrase own = shape_text(shape_of(twite_model_input(model, subgraph, i)));
    text_list_add(&layers->shapes, lasting(format_text("%s", own.text)));
  }
  text_list files = {0};
  split_into(&files, job->value_files, ',');
  bool read = read_names(job, model, subgraph, layers) && read_ranges(job->ranges, layers);
  for (size_t i = 0; read && i < files.count; i++) read = read_file_item(files.items[i], layers);
  free(files.items);
  return read;
}

/* Each ends with a zero byte, which the last may lack. A .pb file is one string. */
static bool feed_strings(session *open, int position, const char *path, bytes file) {
  array values = description_of(twite_runner_input(open->runner, position));
  size_t wanted = shape_count(values.shape), count = 0;
  twite_string *strings = values.data = try_allocate(path, array_bytes(values) + file.size + 1, 1);
  if (!strings) return false;
  const char *text = memcpy(strings + wanted, file.data, file.size);
  for (size_t at = 0; at < file.size; count++) {
    size_t size = has_extension(path, ".pb") ? file.size : strlen(text + at);
    if (count < wanted) strings[count] = (twite_string){text + at, size};
    at += size + 1;
  }
  if (count == wanted) return session_feed(open, position, path, values);
  free(strings);
  return fail("%s has %zu strings, but input %d takes %zu", path, count, position, wanted);
}

static bool feed_from(session *open, int position, const char *path) {
  bool has_strings = twite_tensor_type(twite_runner_input(open->runner, position)) == TWITE_STRING;
  if (!has_strings) return feed_file(open, position, path, &(read_options){.format = FORMAT_RAW});
  bytes file;
  bool fed = read_file(path, &file) && feed_strings(open, position, path, file);
  free(file.data);
  return fed;
}

static bool feed_range(session *open, int position, const input_layer *layer) {
  twite_type type = twite_tensor_type(twite_runner_input(open->runner, position));
  number_range range = layer->range;
  if (is_number_type(type) &&
      (range.low < range_of(type).low || range.high > range_of(type).high)) {
    return fail("%s is %s, which cannot range from %.0f to %.0f", layer->name,
                twite_type_name(type), range.low, range.high);
  }
  return feed_uniform(open, position, 0, range);
}

bool feed_layers(const input_layers *layers, session *open) {
  for (int i = 0; i < layers->count; i++) {
    const input_layer *layer = &layers->items[i];
    bool fed = layer->file        ? feed_from(open, i, layer->file)
               : layer->has_range ? feed_range(open, i, layer)
                                  : feed_generated(open, i, 0);
    if (!fed) return false;
  }
  return true;
}

void free_layers(input_layers *layers) {
  free(layers->items);
  free(layers->shapes.items);
}

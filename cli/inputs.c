#include "inputs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "npy.h"
#include "picture.h"

/* Names and paths may both hold '=', so an existing file wins, and then the first split that names
 * an input. `position` is -1 for a plain FILE. */
static bool split_argument(const twite_model *model, const char *argument, int *position,
                           const char **path) {
  *position = -1;
  *path = argument;
  const char *equals = strchr(argument, '=');
  if (!equals || access(argument, F_OK) == 0) return true;
  twite_error error;
  for (; equals && *position < 0; equals = strchr(equals + 1, '=')) {
    char *name = format_text("%.*s", (int)(equals - argument), argument);
    *position = twite_model_find_input(model, 0, name, &error);
    *path = equals + 1;
    free(name);
  }
  return *position >= 0 || fail("%s: %s", argument, error.message);
}

static bool fail_input_count(const twite_model *model, int given_count) {
  int count = twite_model_input_count(model, 0);
  char *list = format_text("%s", "");
  for (int i = 0; i < count; i++) {
    const twite_tensor *input = twite_model_input(model, 0, i);
    char *longer = format_text("%s\n  %s: %s %s", list, port_text("input", i, input).text,
                               twite_type_name(twite_tensor_type(input)),
                               shape_text(declared_shape_of(input)).text);
    free(list);
    list = longer;
  }
  notice("the model needs one -i for each of its inputs, %d in all; got %d%s", count, given_count,
         list);
  free(list);
  return false;
}

/* Named files go where they say, and the others take the remaining inputs in order. */
static bool assign_paths(const twite_model *model, const arguments *given, const char **paths) {
  const char **unnamed = allocate((size_t)given->input_count, sizeof *unnamed), **next = unnamed;
  bool assigned = true;
  for (int i = 0; assigned && i < given->input_count; i++) {
    int position;
    const char *path;
    assigned = split_argument(model, given->inputs[i], &position, &path);
    if (position < 0) {
      *next++ = path;
    } else if (paths[position]) {
      assigned = fail("%s is given twice",
                      port_text("input", position, twite_model_input(model, 0, position)).text);
    } else {
      paths[position] = path;
    }
  }
  next = unnamed;
  for (int i = 0; assigned && i < given->input_count; i++) {
    if (!paths[i]) paths[i] = *next++;
  }
  free(unnamed);
  return assigned;
}

static shape squeezed(shape dims) {
  shape kept = {0};
  for (int d = 0; d < dims.rank; d++) {
    if (dims.dims[d] != 1) kept.dims[kept.rank++] = dims.dims[d];
  }
  return kept;
}

/* The shape that an input takes for an array's. An input of rank 0 may be one of unknown rank. */
static bool choose_shape(shape input, shape array, shape *chosen) {
  bool is_flat = array.rank == 1 && shape_count(array) == shape_count(input);
  if (array.rank != input.rank && (is_flat || shape_equal(squeezed(array), squeezed(input)))) {
    *chosen = input;
  } else if (array.rank == input.rank || input.rank == 0) {
    *chosen = array;
  } else if (array.rank == input.rank - 1 && array.rank > 0 && input.dims[0] == 1) {
    *chosen = (shape){input.rank, {1}};
    memcpy(chosen->dims + 1, array.dims, (size_t)array.rank * sizeof *array.dims);
  } else {
    return false;
  }
  return true;
}

static bool check_type(const char *path, const char *port, const twite_tensor *input,
                       twite_type found) {
  twite_type type = twite_tensor_type(input);
  if (found == type) return true;
  const twite_quantization *quantization = twite_tensor_quantization(input);
  phrase hint = {0};
  if (!npy_has_type(type)) {
    phrase_add(&hint, ", which a .npy file cannot hold");
  } else if (quantization->count == 1 && type != TWITE_FLOAT32) {
    phrase_add(&hint, ", as round(real / %g) + %d", quantization->scales[0],
               (int)quantization->zero_points[0]);
  }
  return fail("%s holds %s, but %s takes %s%s", path, twite_type_name(found), port,
              twite_type_name(type), hint.text);
}

static bool feed_array(twite_runner *runner, int position, const char *path, const npy_array *array,
                       phrase *resized) {
  twite_tensor *input = twite_runner_input(runner, position);
  phrase port = port_text("input", position, input);
  shape before = shape_of(input), chosen;
  if (!check_type(path, port.text, input, array->type)) return false;
  if (!choose_shape(before, array->shape, &chosen)) {
    return fail("%s has shape %s (%zu values), but %s takes %s (%zu values)", path,
                shape_text(array->shape).text, shape_count(array->shape), port.text,
                shape_text(before).text, shape_count(before));
  }
  if (!shape_equal(chosen, before)) {
    phrase_add(resized, "\n  %s has shape %s, so %s was resized from %s", path,
               shape_text(array->shape).text, port.text, shape_text(before).text);
  }
  twite_error error;
  bool shaped = twite_runner_resize(runner, input, chosen.rank, chosen.dims, &error) == TWITE_OK;
  if (shaped && array->elements.size == 0) return true;
  void *data = shaped ? twite_tensor_mutable_data(input, &error) : NULL;
  if (!data) return fail("%s: %s", path, error.message);
  memcpy(data, array->elements.data, array->elements.size);
  return true;
}

static bool feed_file(twite_runner *runner, int position, const char *path, const arguments *given,
                      inputs *fed) {
  bytes file;
  if (!read_file(path, &file)) return false;
  bool done;
  if (is_npy(file)) {
    npy_array array;
    done =
        npy_parse(path, file, &array) && feed_array(runner, position, path, &array, &fed->resized);
    if (array.type == TWITE_STRING) {
      fed->strings[position] = array.elements.data;
    } else {
      free(array.elements.data);
    }
  } else if (is_picture(file)) {
    done = feed_image(runner, position, path, file, &given->pixels);
  } else {
    done = fail("%s: the file is %s", path,
                file.size ? "neither a .npy file nor a JPEG, PNG, BMP or GIF image" : "empty");
  }
  free(file.data);
  return done;
}

bool feed_inputs(twite_runner *runner, const arguments *given, inputs *fed) {
  const twite_model *model = twite_runner_model(runner);
  int count = twite_model_input_count(model, 0);
  *fed = (inputs){.count = count, .strings = allocate((size_t)count, sizeof *fed->strings)};
  if (given->input_count != count) return fail_input_count(model, given->input_count);
  const char **paths = allocate((size_t)count, sizeof *paths);
  bool done = assign_paths(model, given, paths);
  for (int i = 0; done && i < count; i++) done = feed_file(runner, i, paths[i], given, fed);
  free(paths);
  return done;
}

void inputs_free(inputs *fed) {
  for (int i = 0; i < fed->count; i++) free(fed->strings[i]);
  free(fed->strings);
}

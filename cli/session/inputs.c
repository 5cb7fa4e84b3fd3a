#include "inputs.h"

#include <stdlib.h>
#include <string.h>

#include "audio.h"
#include "image.h"
#include "scaling.h"
#include "sentence.h"

array_request session_request(const session *open, bool is_input, int position) {
  const twite_tensor *tensor =
      (is_input ? twite_runner_input : twite_runner_output)(open->runner, position);
  array_request request = request_for(is_input ? "input" : "output", position, tensor);
  request.alias = session_alias(open, is_input, position);
  request.most_bytes = open->memory_budget;
  request.resizable = is_input && !open->inputs[position].is_shaped;
  if (is_input && open->inputs[position].is_resized) {
    request.wanted.shape = open->inputs[position].own_shape;
  }
  return request;
}

array_request session_request_among(const session *open, bool is_input, int position,
                                    const char *const *paths) {
  array_request request = session_request(open, is_input, position);
  for (int other = 0; other < (is_input ? open->input_count : open->output_count); other++) {
    request.needs_name |= other != position && paths[other] == paths[position];
  }
  return request;
}

/* Where a model has several inputs for pictures, an array may as well be a mask or a state. */
static bool takes_pixels(const session *open, int position) {
  for (int i = 0; open->input_count > 1 && i < open->input_count; i++) {
    shape declared = declared_shape_of(twite_runner_input(open->runner, i));
    if (find_image_layout(declared, &(image_layout){0}) != (i == position)) return false;
  }
  return true;
}

bool parse_input(session *open, const array_request *request, const char *path, bytes file,
                 const read_options *how, array *result) {
  bool is_raw = detect_format(path, file, array_bytes(request->wanted), how) == FORMAT_RAW;
  if (!how->pixels.given || is_raw || !is_number_type(request->wanted.type) ||
      !takes_pixels(open, request->position)) {
    return parse_array(path, file, request, how, result);
  }
  array_request plain = *request;
  plain.wanted = (array){.type = TWITE_FLOAT64, .shape = request->wanted.shape};
  plain.most_bytes = plain.most_bytes / type_bits(request->wanted.type) * type_bits(TWITE_FLOAT64);
  read_options as_real = *how;
  as_real.real = true;
  array pixels;
  *result = request->wanted;
  if (!parse_array(path, file, &plain, &as_real, &pixels)) return false;
  result->shape = pixels.shape;
  shape own = shape_of(twite_runner_input(open->runner, request->position));
  bool scaled = scale_pixels(path, pixels, own.rank == pixels.shape.rank ? pixels.shape : own,
                             &how->pixels, result);
  free(pixels.data);
  open->has_scaled = true;
  return scaled;
}

bool check_options_used(const session *open, const read_options *how) {
  if (how->takes_any_values) return true;
  if (how->pixels.given && !open->has_scaled) {
    return fail(
        "--pixels, --mean and --std apply to pictures, and to the array of a model's only "
        "picture input, but there is neither here");
  }
  bool shapes_pictures = how->channels || how->fit || how->pictures.crop || how->pictures.raw_width;
  return !shapes_pictures || open->has_pictured ||
         fail(
             "--crop, --fit, --channels and --frame-size apply to pictures, but there is none "
             "here");
}

static bool feed_request(session *open, const array_request *request, const char *path, bytes file,
                         const read_options *how) {
  session_forget(open, request->position);
  file_format format = detect_format(path, file, array_bytes(request->wanted), how);
  if (format == FORMAT_IMAGE) return feed_image(open, request, path, file, how);
  if (format == FORMAT_SOUND) return feed_sound(open, request, path, file, how);
  if (format == FORMAT_TEXT && is_sentence_for(open, request->position, file, how)) {
    const char *text = skip_byte_order_mark(file.data);
    if (!text[strspn(text, " \t\r\n")]) return fail("%s: the file is empty", path);
    return feed_sentence(open, request->position, path, text, how);
  }
  array values;
  return parse_input(open, request, path, file, how, &values) &&
         session_feed(open, request->position, path, values);
}

bool feed_bytes(session *open, int position, const char *path, bytes file,
                const read_options *how) {
  array_request request = session_request(open, true, position);
  return feed_request(open, &request, path, file, how);
}

bool feed_file(session *open, int position, const char *path, const read_options *how) {
  bytes file;
  size_t raw_size = array_bytes(session_request(open, true, position).wanted);
  bool fed = read_input(path, raw_size, how, &file) && feed_bytes(open, position, path, file, how);
  free(file.data);
  return fed;
}

static bool fail_input_count(const session *open, size_t given_count) {
  char *list = format_text("%s", "");
  for (int i = 0; i < open->input_count; i++) {
    const twite_tensor *input = twite_runner_input(open->runner, i);
    char *longer = format_text("%s\n  %s: %s %s", list, port_text("input", i, input).text,
                               twite_type_name(twite_tensor_type(input)),
                               shape_text(declared_shape_of(input)).text);
    free(list);
    list = longer;
  }
  notice("the model needs one -i for each of its inputs, %d in all; got %zu%s", open->input_count,
         given_count, list);
  free(list);
  return false;
}

static bool add_folder(const char *folder, text_list *list, path_list *listed) {
  size_t first = listed->count;
  if (!list_files_under(folder, listed)) return false;
  for (size_t i = first; i < listed->count; i++) {
    protect_file(listed->paths[i]);
    text_list_add(list, listed->paths[i]);
  }
  return listed->count > first || fail("%s: the folder has no files", folder);
}

static bool sort_by_name(const session *open, text_list files, text_list *named, text_list *unnamed,
                         path_list *listed) {
  for (size_t i = 0, pipes = 0; i < files.count; i++) {
    int position;
    const char *path;
    if (!session_split_file(open, true, files.items[i], &position, &path)) return false;
    if (is_pipe(path) && pipes++) return fail("standard input can serve only one input");
    text_list *list = position < 0 ? unnamed : &named[position];
    if (is_pipe(path) || !is_folder(path)) {
      text_list_add(list, path);
    } else if (!add_folder(path, list, listed)) {
      return false;
    }
  }
  return true;
}

/* Deals files to the inputs that have none yet. False if they do not come out even. */
static bool deal(const session *open, text_list files, text_list *lists, bool may_lack) {
  int count = open->input_count;
  text_list **takers = allocate((size_t)count, sizeof *takers);
  size_t taker_count = 0, dealt = 0;
  for (int i = 0; i < count; i++) {
    if (lists[i].count == 0 && !open->inputs[i].is_supplied) takers[taker_count++] = &lists[i];
  }
  for (size_t i = 0; taker_count && i < files.count; i++) {
    bool is_archive = has_extension(files.items[i], ".npz");
    do {
      text_list_add(takers[dealt++ % taker_count], files.items[i]);
    } while (is_archive && dealt % taker_count);
  }
  free(takers);
  if (taker_count == 0) return files.count == 0;
  return dealt < taker_count ? may_lack : dealt % taker_count == 0;
}

static bool fail_uneven(const session *open, int position, size_t count) {
  phrase times = {0};
  phrase_add(&times, count == 2 ? "twice" : "%zu times", count);
  return fail("%s is given %s, but the other files do not make as many runs",
              port_text("input", position, twite_runner_input(open->runner, position)).text,
              times.text);
}

static bool make_sets(const session *open, text_list *lists, text_list unnamed, size_t given_count,
                      bool may_lack, input_sets *sets) {
  int count = open->input_count, repeated = 0;
  while (repeated < count && lists[repeated].count < 2) repeated++;
  if (!deal(open, unnamed, lists, may_lack)) {
    return repeated < count ? fail_uneven(open, repeated, lists[repeated].count)
                            : fail_input_count(open, given_count);
  }
  for (int i = 0; i < count; i++) {
    if (lists[i].count < 2) continue;
    if (sets->count > 1 && lists[i].count != sets->count) {
      return fail_uneven(open, i, lists[i].count);
    }
    sets->count = lists[i].count;
  }
  sets->paths = allocate(sets->count, (size_t)count * sizeof *sets->paths);
  for (size_t i = 0; i < sets->count * (size_t)count; i++) {
    text_list list = lists[i % (size_t)count];
    if (list.count) sets->paths[i] = list.items[i / (size_t)count % list.count];
    if (sets->count > 1 && is_pipe(sets->paths[i])) {
      return fail("-i - makes its own runs, so each other input takes only one file");
    }
  }
  return true;
}

bool assign_inputs(const session *open, text_list files, bool may_lack, input_sets *sets) {
  *sets = (input_sets){.count = 1};
  text_list *lists = allocate((size_t)open->input_count, sizeof *lists), unnamed = {0};
  bool assigned = sort_by_name(open, files, lists, &unnamed, &sets->listed) &&
                  make_sets(open, lists, unnamed, files.count, may_lack, sets);
  for (int i = 0; i < open->input_count; i++) free(lists[i].items);
  free(lists);
  free(unnamed.items);
  return assigned;
}

void input_sets_free(input_sets *sets) {
  free(sets->paths);
  paths_free(&sets->listed);
}

/* An archive that was dealt to several inputs is read once. */
static bool feed_holders(session *open, const char *const *paths, int first,
                         const read_options *how) {
  const char *path = paths[first];
  array_request own = session_request(open, true, first);
  if (is_pipe(path)) return feed_pipe(open, &own, how);
  bytes file;
  bool fed = read_input(path, array_bytes(own.wanted), how, &file);
  for (int i = first; fed && i < open->input_count; i++) {
    if (paths[i] != path) continue;
    array_request request = session_request_among(open, true, i, paths);
    fed = feed_request(open, &request, path, file, how);
  }
  free(file.data);
  return fed;
}

bool feed_set(session *open, const input_sets *sets, size_t set, const read_options *how) {
  if (set > 0) open->resized = (phrase){0};
  const char *const *paths = sets->paths + set * (size_t)open->input_count;
  bool fed = true;
  for (int i = 0; fed && i < open->input_count; i++) {
    int first = 0;
    while (paths[first] != paths[i]) first++;
    if (!paths[i]) {
      fed = open->inputs[i].is_supplied || feed_generated(open, i, set);
    } else if (first == i) {
      fed = feed_holders(open, paths, i, how);
    }
  }
  return fed && check_options_used(open, how);
}

bool session_feed_converted(session *open, int position, const char *source, array values) {
  const twite_tensor *input = twite_runner_input(open->runner, position);
  phrase subject = port_text("input", position, input);
  array copy = description_of(input);
  bool is_verbatim = same_encoding(copy, values);
  if (!is_verbatim && !(is_number_type(copy.type) && is_number_type(values.type))) {
    return fail("%s: %s is %s, and cannot take %s values", open->path, subject.text,
                twite_type_name(copy.type), twite_type_name(values.type));
  }
  copy.shape = values.shape;
  const twite_quantization *by = &copy.quantization;
  if (by->count > 1 && (by->axis >= copy.shape.rank || copy.shape.dims[by->axis] != by->count)) {
    return fail("%s: %s has a scale for each channel, and cannot take shape %s", open->path,
                subject.text, shape_text(copy.shape).text);
  }
  if (!array_allocate(subject.text, &copy)) return false;
  size_t count = shape_count(copy.shape);
  if (count && is_verbatim) memcpy(copy.data, values.data, array_bytes(copy));
  if (count && !is_verbatim) {
    double *reals = array_reals(values);
    for (size_t i = 0; i < count; i++) store_real(copy, i, reals[i]);
    free(reals);
  }
  return session_feed(open, position, source, copy);
}

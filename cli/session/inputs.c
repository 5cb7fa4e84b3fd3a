#include "inputs.h"

#include <stdlib.h>
#include <string.h>

#include "audio.h"
#include "image.h"

array_request session_request(const session *open, bool is_input, int position) {
  const twite_tensor *tensor =
      (is_input ? twite_runner_input : twite_runner_output)(open->runner, position);
  array_request request = request_for(is_input ? "input" : "output", position, tensor);
  request.alias = session_alias(open, is_input, position);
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

static bool feed_request(session *open, const array_request *request, const char *path, bytes file,
                         const read_options *how) {
  file_format format = detect_format(path, file, array_bytes(request->wanted), how);
  if (format == FORMAT_IMAGE) return feed_image(open, request, path, file, &how->pixels);
  if (format == FORMAT_SOUND) return feed_sound(open, request, path, file, how->sample_rate);
  array values;
  return parse_array(path, file, request, how, &values) &&
         session_feed(open, request->position, path, values);
}

bool feed_bytes(session *open, int position, const char *path, bytes file,
                const read_options *how) {
  array_request request = session_request(open, true, position);
  return feed_request(open, &request, path, file, how);
}

bool feed_file(session *open, int position, const char *path, const read_options *how) {
  bytes file;
  bool fed = read_file(path, &file) && feed_bytes(open, position, path, file, how);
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

static bool sort_by_name(const session *open, text_list files, text_list *named,
                         text_list *unnamed) {
  for (size_t i = 0; i < files.count; i++) {
    int position;
    const char *path;
    if (!session_split_file(open, true, files.items[i], &position, &path)) return false;
    text_list_add(position < 0 ? unnamed : &named[position], path);
  }
  return true;
}

/* Deals files to the inputs that have none yet. False if they do not come out even. */
static bool deal(text_list files, text_list *lists, int count, bool may_lack) {
  text_list **takers = allocate((size_t)count, sizeof *takers);
  size_t taker_count = 0, dealt = 0;
  for (int i = 0; i < count; i++) {
    if (lists[i].count == 0) takers[taker_count++] = &lists[i];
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
  if (!deal(unnamed, lists, count, may_lack)) {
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
  }
  return true;
}

bool assign_inputs(const session *open, text_list files, bool may_lack, input_sets *sets) {
  *sets = (input_sets){.count = 1};
  text_list *lists = allocate((size_t)open->input_count, sizeof *lists), unnamed = {0};
  bool assigned = sort_by_name(open, files, lists, &unnamed) &&
                  make_sets(open, lists, unnamed, files.count, may_lack, sets);
  for (int i = 0; i < open->input_count; i++) free(lists[i].items);
  free(lists);
  free(unnamed.items);
  return assigned;
}

void input_sets_free(input_sets *sets) { free(sets->paths); }

/* An archive that was dealt to several inputs is read once. */
static bool feed_holders(session *open, const char *const *paths, const char *path,
                         const read_options *how) {
  bytes file;
  bool fed = read_file(path, &file);
  for (int i = 0; fed && i < open->input_count; i++) {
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
      fed = feed_generated(open, i, set);
    } else if (first == i) {
      fed = feed_holders(open, paths, paths[i], how);
    }
  }
  return fed;
}

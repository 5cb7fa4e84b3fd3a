/* Finds the files of a trial's sequences. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

void trial_reserve(trial *tried, size_t count) {
  tried->count = count;
  tried->inputs = allocate(count, (size_t)tried->open.input_count * sizeof *tried->inputs);
  tried->goldens = allocate(count, (size_t)tried->open.output_count * sizeof *tried->goldens);
}

static phrase output_text(const session *open, int position) {
  return port_text("output", position, twite_runner_output(open->runner, position));
}

/* To the first sequence that lacks one. */
static bool place_golden(trial *tried, size_t *counts, int position, const char *path) {
  if (counts[position] == tried->count) {
    return fail("%s is one golden file too many for %s: the inputs make %zu sequence%s", path,
                output_text(&tried->open, position).text, tried->count, plural(tried->count));
  }
  tried->goldens[counts[position]++ * (size_t)tried->open.output_count + (size_t)position] = path;
  return true;
}

/* As with inputs, plain files take turns among the outputs that are never named, and a .npz file
 * serves all of those unless there is a file for each. Outputs may go without only if the others
 * are named. */
static bool deal_goldens(trial *tried, text_list plain, size_t *counts) {
  int outputs = tried->open.output_count, *takers = allocate((size_t)outputs, sizeof *takers);
  size_t taker_count = 0, dealt = 0;
  for (int i = 0; i < outputs; i++) {
    if (!counts[i]) takers[taker_count++] = i;
  }
  bool even = taker_count || !plain.count ||
              fail("%s is one golden file too many: every output has its own", plain.items[0]);
  bool may_share = plain.count != taker_count * tried->count;
  for (size_t i = 0; even && taker_count && i < plain.count; i++) {
    do {
      even = place_golden(tried, counts, takers[dealt++ % taker_count], plain.items[i]);
    } while (even && may_share && has_extension(plain.items[i], ".npz") && dealt % taker_count);
  }
  free(takers);
  for (int i = 0; even && i < outputs; i++) {
    if (counts[i] == tried->count || (!counts[i] && !plain.count)) continue;
    even = fail(
        "%s has %zu golden files for %zu sequence%s; to check only some outputs, give "
        "-e NAME=FILE",
        output_text(&tried->open, i).text, counts[i], tried->count, plural(tried->count));
  }
  return even;
}

static bool assign_goldens(trial *tried, text_list files) {
  size_t *counts = allocate((size_t)tried->open.output_count, sizeof *counts);
  text_list plain = {0};
  bool assigned = true;
  for (size_t i = 0; assigned && i < files.count; i++) {
    int position;
    const char *path;
    assigned = session_split_file(&tried->open, false, files.items[i], &position, &path) &&
               (position < 0 || place_golden(tried, counts, position, path));
    if (position < 0) text_list_add(&plain, path);
  }
  assigned = assigned && deal_goldens(tried, plain, counts);
  free(plain.items);
  free(counts);
  return assigned;
}

bool trial_from_files(trial *tried, text_list inputs, text_list goldens) {
  input_sets sets;
  bool assigned = assign_inputs(&tried->open, inputs, tried->generates, &sets);
  if (assigned) {
    trial_reserve(tried, sets.count);
    memcpy(tried->inputs, sets.paths,
           sets.count * (size_t)tried->open.input_count * sizeof *sets.paths);
  }
  for (size_t i = 0; i < sets.listed.count; i++) paths_add(&tried->owned, sets.listed.paths[i]);
  sets.listed.count = 0;
  input_sets_free(&sets);
  return assigned && assign_goldens(tried, goldens);
}

/* The N of "ROLE_N.npy", which is 0 for "ROLE.npy", or -1 for any other name. */
static long position_in_name(const char *path, const char *role) {
  const char *name = base_name(path);
  if (strncmp(name, role, strlen(role)) != 0) return -1;
  name += strlen(role);
  name += *name == '_';
  char *end = (char *)name;
  long position = isdigit((unsigned char)*name) ? strtol(name, &end, 10) : 0;
  return *end == '.' || !*end ? position : -1;
}

/* Fills `paths`, which has a place for each of the model's `count` inputs or outputs. */
static bool sort_files(char *const *files, size_t file_count, const char *role, int count,
                       const char **paths) {
  for (size_t i = 0; i < file_count; i++) {
    long position = position_in_name(files[i], role);
    if (position < 0) continue;
    if (position >= count) return fail("%s: the model has no %s %ld", files[i], role, position);
    if (paths[position]) {
      return fail("%s and %s are both for %s %ld", paths[position], files[i], role, position);
    }
    paths[position] = files[i];
  }
  return true;
}

static bool add_sequence(trial *tried, size_t sequence, const char *folder) {
  size_t first = tried->owned.count;
  if (!list_folder(folder, &tried->owned)) return false;
  char *const *files = tried->owned.paths + first;
  size_t count = tried->owned.count - first;
  const session *open = &tried->open;
  const char **inputs = tried->inputs + sequence * (size_t)open->input_count;
  const char **goldens = tried->goldens + sequence * (size_t)open->output_count;
  if (!sort_files(files, count, "input", open->input_count, inputs) ||
      !sort_files(files, count, "output", open->output_count, goldens)) {
    return false;
  }
  for (int i = 0; i < open->input_count; i++) {
    if (!inputs[i]) return fail("%s has no file input_%d, with any extension", folder, i);
  }
  for (int i = 0; i < open->output_count; i++) {
    if (!goldens[i] == !tried->goldens[i]) continue;
    return fail("%s has %s file output_%d, unlike the first sequence", folder,
                goldens[i] ? "a" : "no", i);
  }
  return true;
}

bool trial_from_folder(trial *tried, const char *folder) {
  path_list entries = {0};
  text_list folders = {0};
  bool read = list_folder(folder, &entries), is_sequence = false;
  for (size_t i = 0; i < entries.count; i++) {
    if (is_folder(entries.paths[i])) {
      text_list_add(&folders, entries.paths[i]);
    } else {
      is_sequence |= position_in_name(entries.paths[i], "input") >= 0;
    }
  }
  if (is_sequence || !folders.count) {
    folders.count = 0;
    text_list_add(&folders, folder);
  }
  trial_reserve(tried, folders.count);
  for (size_t i = 0; read && i < folders.count; i++) {
    read = add_sequence(tried, i, folders.items[i]);
  }
  free(folders.items);
  paths_free(&entries);
  return read;
}

bool trial_from_images(trial *tried, const char *folder, const char *truth, bool as_mlts) {
  if (tried->open.input_count != 1) {
    return fail("%s has %d inputs, but labelled images need a model with one", tried->open.path,
                tried->open.input_count);
  }
  dataset *images = &tried->images;
  if (!(truth ? dataset_from_list(folder, truth, as_mlts, images)
              : dataset_from_folders(folder, images))) {
    return false;
  }
  trial_reserve(tried, images->count);
  for (size_t i = 0; i < images->count; i++) tried->inputs[i] = images->images[i].path;
  return true;
}

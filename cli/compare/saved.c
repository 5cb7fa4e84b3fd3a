#include "saved.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/folders.h"
#include "common/growth.h"
#include "common/json.h"
#include "formats/npy.h"

static void add(saved *files, saved_tensor item) { APPEND(files->items, files->count, item); }

static int output_tensor(const session *open, int position) {
  return twite_tensor_index(twite_runner_output(open->runner, position));
}

static bool list_files(saved *files, const session *open, text_list paths) {
  size_t outputs = (size_t)open->output_count, given = 0;
  for (size_t i = 0; outputs && i < paths.count; i++) {
    bool holds_the_rest = has_extension(paths.items[i], ".npz");
    do {
      int position = (int)(given % outputs);
      add(files, (saved_tensor){.sequence = (long long)(given++ / outputs),
                                .tensor = output_tensor(open, position),
                                .output = position,
                                .path = format_text("%s", paths.items[i])});
    } while (holds_the_rest && given % outputs);
  }
  if (outputs && given % outputs == 0) return true;
  return fail("%s has %zu outputs, and needs a file for each; got %zu", open->path, outputs, given);
}

static bool list_entry(saved *files, const session *open, const char *folder, json_t *entry) {
  saved_tensor item = {.output = -1};
  json_int_t sequence, step;
  const char *file, *role;
  json_t *name;
  json_error_t error;
  if (json_object_get(entry, "call")) return true;
  if (json_unpack_ex(entry, &error, 0, "{ss sI sI si ss so}", "file", &file, "sequence", &sequence,
                     "step", &step, "index", &item.tensor, "role", &role, "name", &name)) {
    return fail("%s/index.json: %s", folder, error.text);
  }
  if (strchr(file, '/')) return fail("%s/index.json: '%s' is outside the folder", folder, file);
  json_t *own_name = json_text(twite_tensor_name(twite_runner_tensor(open->runner, item.tensor)));
  bool is_same = json_is_string(name) && json_equal(name, own_name);
  json_decref(own_name);
  if (!is_same) {
    return fail(
        "%s is a dump of another model: %s has no tensor %d of that name. To match layers "
        "across models, compare the two .tflite files",
        folder, open->path, item.tensor);
  }
  if (strcmp(role, "state") == 0) return true;
  item.sequence = sequence, item.step = step;
  item.is_input = strcmp(role, "input") == 0;
  item.path = format_text("%s/%s", folder, file);
  files->has_inputs |= item.is_input;
  add(files, item);
  return true;
}

static bool list_index(saved *files, const session *open, const char *folder, const char *path) {
  json_t *index = read_json(path), *entries = NULL;
  if (!index) return false;
  json_error_t error;
  int subgraph = 0, is_real = 0;
  bool done = json_unpack_ex(index, &error, 0, "{so s?i s?b}", "tensors", &entries, "subgraph",
                             &subgraph, "real", &is_real) == 0;
  if (!done) notice("%s is not the index of a dump: %s", path, error.text);
  if (done && subgraph != open->subgraph) {
    done = fail("%s is a dump of subgraph %d; choose that with --signature", folder, subgraph);
  }
  for (size_t i = 0; done && i < json_array_size(entries); i++) {
    done = list_entry(files, open, folder, json_array_get(entries, i));
  }
  json_decref(index);
  files->is_real = is_real;
  files->has_layers = true;
  return done;
}

/* The number after `label` at the start of `*text`, which moves on; or -1. */
static long long number_after(const char **text, const char *label) {
  size_t length = strlen(label);
  size_t digits = strncmp(*text, label, length) ? 0 : strspn(*text + length, "0123456789");
  if (digits == 0 || digits > 9) return -1;
  long long number = strtoll(*text + length, NULL, 10);
  *text += length + digits;
  return number;
}

static bool list_names(saved *files, const session *open, const char *folder, long long run);

/* MLTS's dump_S_seq_S[_order_P]_tensor_T, or run's P_NAME.npy or its folder RUN_NAME of those.
 * Other files are passed over. `run` is -1 outside such a folder. */
static bool list_name(saved *files, const session *open, const char *path, long long run) {
  const char *rest = base_name(path);
  saved_tensor item = {.output = (int)number_after(&rest, "")};
  if (item.output >= 0) {
    if (*rest != '_') return true;
    if (is_folder(path)) return run >= 0 || list_names(files, open, path, item.output);
    if (!has_extension(path, ".npy") || strstr(rest, ".windows.npy")) return true;
    item.sequence = run;
    item.tensor = output_tensor(open, item.output);
  } else {
    item.sequence = number_after(&rest, "dump_");
    item.step = number_after(&rest, "_seq_");
    number_after(&rest, "_order_");
    item.tensor = (int)number_after(&rest, "_tensor_");
    if (item.sequence < 0 || item.step < 0 || item.tensor < 0 || *rest) return true;
    files->has_layers = files->is_raw = true;
  }
  if (!twite_runner_tensor(open->runner, item.tensor)) {
    return fail("%s is of another model: %s has no such %s", path, open->path,
                item.output >= 0 ? "output" : "tensor");
  }
  item.path = format_text("%s", path);
  add(files, item);
  return true;
}

static bool list_names(saved *files, const session *open, const char *folder, long long run) {
  path_list entries = {0};
  bool done = list_folder(folder, &entries);
  for (size_t i = 0; done && i < entries.count; i++) {
    done = list_name(files, open, entries.paths[i], run);
  }
  paths_free(&entries);
  return done;
}

static bool list_saved(saved *files, const session *open, const char *folder) {
  char *index = format_text("%s/index.json", folder);
  bool done = access(index, F_OK) == 0 ? list_index(files, open, folder, index)
                                       : list_names(files, open, folder, -1);
  free(index);
  return done && (files->count ||
                  fail("%s holds nothing that 'twite dump' or 'twite run -o' wrote", folder));
}

static int order_of(long long a, long long b) { return (a > b) - (a < b); }

static int by_run(const void *first, const void *second) {
  const saved_tensor *a = first, *b = second;
  return a->sequence != b->sequence ? order_of(a->sequence, b->sequence)
                                    : order_of(a->step, b->step);
}

bool saved_list(saved *files, const session *open, text_list paths) {
  bool has_folder = paths.count == 1 && is_folder(paths.items[0]);
  if (!(has_folder ? list_saved(files, open, paths.items[0]) : list_files(files, open, paths))) {
    return false;
  }
  qsort(files->items, files->count, sizeof *files->items, by_run);
  for (size_t i = 0; i < files->count; i++) {
    files->run_count += i == 0 || by_run(&files->items[i - 1], &files->items[i]) != 0;
    files->items[i].run = files->run_count - 1;
  }
  return true;
}

void saved_free(saved *files) {
  for (size_t i = 0; i < files->count; i++) free(files->items[i].path);
  free(files->items);
}

bool saved_continues_sequence(const saved *files, size_t run) {
  for (size_t i = 1; i < files->count; i++) {
    const saved_tensor *item = &files->items[i];
    if (item->run == run && item[-1].run != run) return item->sequence == item[-1].sequence;
  }
  return false;
}

static bool holds_floats(const char *path, bytes file) {
  array parsed = {0};
  bool is_read = is_npy(file) && npy_parse(path, file, &parsed);
  free(parsed.data);
  return is_read && (parsed.type == TWITE_FLOAT32 || parsed.type == TWITE_FLOAT64);
}

/* Real values in a dump are rounded back to the stored ones that they came from. Others may come
 * from a float model, and are left as they are. */
static bool read_item(const saved *files, const saved_tensor *item, const session *open,
                      array *values) {
  const twite_tensor *tensor = twite_runner_tensor(open->runner, item->tensor);
  array_request request = item->output >= 0 ? session_request(open, false, item->output)
                                            : request_for("tensor", item->tensor, tensor);
  request.resizable = true;
  read_options how = {.format = files->is_raw && item->output < 0 ? FORMAT_RAW : FORMAT_AUTO};
  bytes file;
  if (!read_file(item->path, &file)) return false;
  bool is_coded = is_quantized(request.wanted);
  if (is_coded && item->output >= 0 && (files->is_real || holds_floats(item->path, file))) {
    request.wanted = (array){.type = TWITE_FLOAT32, .shape = request.wanted.shape};
  }
  how.real = is_quantized(request.wanted) ? files->is_real : is_number_type(request.wanted.type);
  bool done = parse_array(item->path, file, &request, &how, values);
  free(file.data);
  return done;
}

bool saved_feed(const saved *files, size_t run, session *open) {
  for (int position = 0; position < open->input_count; position++) {
    const twite_tensor *input = twite_runner_input(open->runner, position);
    const saved_tensor *item = files->items, *end = item + files->count;
    while (item < end && (item->run != run || item->tensor != twite_tensor_index(input))) item++;
    if (item == end) {
      return fail("the dump lacks %s; give the inputs with -i",
                  port_text("input", position, input).text);
    }
    array values;
    if (!read_item(files, item, open, &values) ||
        !session_feed(open, position, item->path, values)) {
      return false;
    }
  }
  return true;
}

bool saved_read(const saved *files, size_t run, const session *open, reading *expected) {
  for (const saved_tensor *item = files->items; item < files->items + files->count; item++) {
    reading *into = &expected[item->tensor];
    if (item->run != run || into->is_known) continue;
    if (!type_bits(twite_tensor_type(twite_runner_tensor(open->runner, item->tensor)))) continue;
    if (!read_item(files, item, open, &into->values)) return false;
    into->is_known = true;
  }
  for (int i = 0; !files->has_layers && i < open->output_count; i++) {
    if (expected[output_tensor(open, i)].is_known) continue;
    return fail("no file holds %s",
                port_text("output", i, twite_runner_output(open->runner, i)).text);
  }
  return true;
}

/* twite dump */
#include <stdlib.h>
#include <string.h>

#include "choice.h"
#include "formats/npy.h"
#include "twite_inspect.h"

#define INDEX_NAME "index.json"

enum { AS_NPY, AS_MLTS, AS_MLTS_10 };

static trial_choice choice;
static struct {
  const char *folder;
  int format;
  bool real, skips_calls;
} asked;

static const option options[] = {
    {'o', "output", "DIR", "the folder to write to", .text = &asked.folder},
    {0, "format", "npy|mlts|mlts10",
     ".npy files with an index (the default), or raw files as MLTS names them now or in Android 10",
     .choice = &asked.format},
    {0, "real-output", NULL, "write quantized tensors as real float32 values, in .npy files",
     .flag = &asked.real},
    {0, "no-calls", NULL, "leave out the subgraphs that IF, WHILE and the like call",
     .flag = &asked.skips_calls},
    CHOICE_OPTIONS(choice),
    {0}};

typedef struct dump {
  trial tried;
  twite_observer observer;
  trial_place at;
  size_t calls; /* of subgraphs, so far in this step */
  bool has_failed;
  json_t *entries;
} dump;

/* One run of a subgraph. */
typedef struct subgraph_run {
  const twite_event *event;
  bool is_call;
  bool *is_written; /* by tensor */
} subgraph_run;

/* As TensorFlow Lite holds them: a count, an offset for each and for the end, and the text. */
static bool write_raw_strings(const char *path, array values) {
  size_t count = shape_count(values.shape), offset = (count + 2) * sizeof(int32_t);
  const twite_string *strings = values.data;
  int32_t *header = allocate(count + 2, sizeof *header);
  bytes *pieces = allocate(count + 1, sizeof *pieces);
  header[0] = (int32_t)count;
  pieces[0] = (bytes){(char *)header, offset};
  for (size_t i = 0; strings && i < count; offset += strings[i++].size) {
    header[i + 1] = (int32_t)offset;
    pieces[i + 1] = (bytes){(char *)strings[i].bytes, strings[i].size};
  }
  header[count + 1] = (int32_t)offset;
  bool written = offset <= INT32_MAX ? write_file(path, pieces, count + 1)
                                     : fail("%s: the strings are too long for this format", path);
  free(header);
  free(pieces);
  return written;
}

static bool write_values(const char *path, array values) {
  if (asked.format == AS_NPY) return (asked.real ? npy_write_real : npy_write_array)(path, values);
  if (values.type == TWITE_STRING) return write_raw_strings(path, values);
  return write_file(path, &(bytes){values.data, array_bytes(values)}, 1);
}

/* In MLTS's names, the number after "seq" is the step. */
static phrase file_name(const dump *d, const subgraph_run *run, const twite_tensor *tensor,
                        int order) {
  phrase name = {0};
  phrase_add(&name, asked.format == AS_NPY ? "sequence_%03zu_step_%03zu" : "dump_%03zu_seq_%03zu",
             d->at.sequence, d->at.step);
  if (run->is_call) phrase_add(&name, "_call_%03zu_subgraph_%d", d->calls, run->event->subgraph);
  if (asked.format == AS_MLTS) phrase_add(&name, "_order_%03d", order);
  phrase_add(&name, "_tensor_%03d", twite_tensor_index(tensor));
  if (asked.format == AS_NPY) {
    phrase_add(&name, "_%s.npy", safe_file_name(twite_tensor_name(tensor)).text);
  }
  return name;
}

static bool is_port(const twite_model *model, int subgraph, int index, bool among_inputs) {
  const twite_tensor *port;
  for (int i = 0;
       (port = (among_inputs ? twite_model_input : twite_model_output)(model, subgraph, i)); i++) {
    if (twite_tensor_index(port) == index) return true;
  }
  return false;
}

static const char *role_of(const twite_model *model, int subgraph, int index) {
  const twite_tensor *tensor = twite_model_tensor(model, subgraph, index);
  if (is_port(model, subgraph, index, true)) return "input";
  if (is_port(model, subgraph, index, false)) return "output";
  if (twite_tensor_is_variable(tensor)) return "state";
  return twite_tensor_is_constant(tensor) ? "constant" : "result";
}

/* `node` is the operator that makes the tensor, or -1. A tensor without values is left out. */
static bool write_tensor(dump *d, const subgraph_run *run, int index, int node, int order) {
  const twite_tensor *tensor = twite_inspect_event_tensor(run->event, index);
  if (!tensor || run->is_written[index]) return true;
  array values = view_of(tensor);
  if (!type_bits(values.type) || (!values.data && shape_count(values.shape))) return true;
  run->is_written[index] = true;
  phrase name = file_name(d, run, tensor, order);
  char *path = format_text("%s/%s", asked.folder, name.text);
  bool written = write_values(path, values);
  free(path);

  const twite_model *model = d->tried.open.model;
  int subgraph = run->event->subgraph;
  json_t *entry = json_pack(
      "{ss so so si so* si ss so* so*}", "file", name.text, "sequence", json_count(d->at.sequence),
      "step", json_count(d->at.step), "subgraph", subgraph, "call",
      run->is_call ? json_count(d->calls) : NULL, "index", index, "role",
      role_of(model, subgraph, index), "node", node < 0 ? NULL : json_integer(node), "operator",
      node < 0 ? NULL : json_text(twite_model_operator_name(model, subgraph, node)));
  json_object_update_new(entry, json_tensor(tensor));
  json_array_append_new(d->entries, entry);
  return written;
}

static bool write_inputs(dump *d, const subgraph_run *run) {
  const twite_tensor *input;
  for (int i = 0; (input = twite_model_input(d->tried.open.model, run->event->subgraph, i)); i++) {
    if (!write_tensor(d, run, twite_tensor_index(input), -1, 0)) return false;
  }
  return true;
}

static bool write_results(dump *d, const subgraph_run *run) {
  const twite_model *model = d->tried.open.model;
  int subgraph = run->event->subgraph, order = 0;
  for (int node = 0; node < twite_model_operator_count(model, subgraph); node++) {
    int count;
    const int32_t *outputs = twite_model_operator_outputs(model, subgraph, node, &count);
    for (int i = 0; i < count; i++) {
      if (!write_tensor(d, run, outputs[i], node, order++)) return false;
    }
  }
  return true;
}

/* Only Android 10's format has the constants, in every step. */
static bool write_the_rest(dump *d, const subgraph_run *run) {
  const twite_tensor *tensor;
  for (int i = 0; (tensor = twite_model_tensor(d->tried.open.model, run->event->subgraph, i));
       i++) {
    bool is_wanted = asked.format == AS_MLTS_10 || twite_tensor_is_variable(tensor);
    if (is_wanted && !write_tensor(d, run, i, -1, 0)) return false;
  }
  return true;
}

/* A called subgraph's tensors last only until its next call, so all are written as it ends. */
static void notify(void *context, const twite_event *event) {
  dump *d = context;
  subgraph_run run = {event, event->subgraph != d->tried.open.subgraph, NULL};
  if (event->kind != TWITE_EVENT_SUBGRAPH || d->has_failed) return;
  if (run.is_call && (asked.skips_calls || asked.format != AS_NPY)) return;
  size_t count = (size_t)twite_model_tensor_count(d->tried.open.model, event->subgraph);
  run.is_written = allocate(count, sizeof *run.is_written);
  d->has_failed = asked.format == AS_MLTS ? !write_results(d, &run)
                                          : !write_inputs(d, &run) || !write_results(d, &run) ||
                                                !write_the_rest(d, &run);
  d->calls++;
  free(run.is_written);
}

static bool before_step(void *context, trial_place at) {
  dump *d = context;
  d->at = at;
  d->calls = 0;
  return true;
}

static bool after_step(void *context, trial_place at) {
  (void)at;
  return !((const dump *)context)->has_failed;
}

static json_t *index_of(const dump *d, const trial_tally *tally) {
  return json_pack("{so si so so sb sO}", "model", json_text(d->tried.open.path), "subgraph",
                   d->tried.open.subgraph, "sequences", json_count(tally->sequences), "steps",
                   json_count(tally->times.count), "real", asked.real, "tensors", d->entries);
}

/* MLTS's own tools expect nothing else in the folder, so its formats get no index. */
static bool write_index(const dump *d, const trial_tally *tally) {
  if (asked.format != AS_NPY) return true;
  char *path = format_text("%s/%s", asked.folder, INDEX_NAME);
  bool written = write_json(path, index_of(d, tally));
  free(path);
  return written;
}

/* The files of an earlier dump would pass for this one's. Its index goes last, so that it stays
 * whole if one of its tensors is an input now and cannot be removed. */
static bool remove_earlier_dump(void) {
  if (asked.format != AS_NPY) {
    return remove_files(asked.folder, "dump_[0-9]*_seq_[0-9]*_tensor_[0-9]*[0-9]");
  }
  return remove_files(asked.folder, "sequence_[0-9]*_step_[0-9]*_tensor_[0-9]*.npy") &&
         remove_files(asked.folder, INDEX_NAME);
}

static bool write_all(dump *d, bool as_json) {
  d->observer = (twite_observer){notify, d};
  twite_inspect_observe(d->tried.open.runner, &d->observer);
  trial_tally tally;
  trial_visitor visitor = {before_step, after_step, d};
  hold_drafts();
  bool written = release_drafts(trial_run(&d->tried, choice.limits, &visitor, &tally) &&
                                write_index(d, &tally) && remove_earlier_dump());
  if (written && as_json) {
    print_json(index_of(d, &tally));
  } else if (written) {
    print_line("%s: %zu tensors of %zu step%s in %zu sequence%s%s", asked.folder,
               json_array_size(d->entries), tally.times.count, plural(tally.times.count),
               tally.sequences, plural(tally.sequences),
               asked.format == AS_NPY ? ", listed in " INDEX_NAME : "");
  }
  series_free(&tally.times);
  return written;
}

static bool check_usage(const mlts_list *list, size_t count) {
  if (!asked.folder) return fail("dump needs -o DIR; see 'twite dump --help'");
  if (asked.real && asked.format != AS_NPY) return fail("--real-output needs --format npy");
  return count == 1 || fail("%s has %zu models: choose one with --name, such as '%s'", list->path,
                            count, mlts_name(list, 0));
}

static exit_status run(const arguments *given) {
  arguments keeping = *given;
  keeping.session.engine.keep_all = true;
  dump d = {.tried = {.reading = given->reading, .generates = true}, .entries = json_array()};
  mlts_list list;
  size_t count;
  bool done = choose_trials(given, &choice, &list, &count) && check_usage(&list, count) &&
              open_trial(&keeping, &choice, &list, 0, &d.tried) && make_directory(asked.folder) &&
              write_all(&d, given->json);
  json_decref(d.entries);
  trial_free(&d.tried);
  mlts_list_free(&list);
  return done ? EXIT_OK : EXIT_BAD_INPUT;
}

const command dump_command = {
    .name = "dump",
    .summary = "Write every intermediate tensor of every step to files",
    .usage = "MODEL [-i FILE... | --data DIR] -o DIR [options]",
    .description =
        "Sequences and steps are as in 'twite eval', and inputs that have no file are\n"
        "generated. In place of MODEL it takes a .json model list of Android's MLTS. A\n"
        "dump replaces an earlier one in DIR, once it is complete.",
    .example = "lstm.tflite -i frames.npy -o tensors --backends ref",
    .takes = TAKES_ALL,
    .options = options,
    .operands_are_inputs = true,
    .run = run,
};

#include "session.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "parts.h"

bool find_subgraph(const twite_model *model, const session_options *options, int *subgraph) {
  *subgraph = options->subgraph;
  if (!options->signature) return true;
  phrase keys = {0};
  const twite_signature *signature;
  for (int i = 0; (signature = twite_model_signature(model, i)); i++) {
    *subgraph = signature->subgraph;
    if (strcmp(signature->key, options->signature) == 0) return true;
    phrase_add(&keys, "%s'%s'", i ? ", " : "", signature->key);
  }
  return fail("%s has no signature '%s'; it has %s", options->model, options->signature,
              *keys.text ? keys.text : "none");
}

const char *backends_of(const session_options *options) {
  return options->engine.backends ? options->engine.backends : "cpu";
}

static bool split_name(const session *open, bool is_input, const char *argument, int *position,
                       const char **rest) {
  *position = -1;
  *rest = argument;
  const char *equals = strchr(argument, '=');
  if (!equals) return true;
  twite_error error;
  for (; equals && *position < 0; equals = strchr(equals + 1, '=')) {
    char *name = format_text("%.*s", (int)(equals - argument), argument);
    *position = (is_input ? twite_model_find_input : twite_model_find_output)(
        open->model, open->subgraph, name, &error);
    *rest = equals + 1;
    free(name);
  }
  return *position >= 0 || fail("%s: %s", argument, error.message);
}

bool session_split_file(const session *open, bool is_input, const char *argument, int *position,
                        const char **path) {
  *position = -1;
  *path = argument;
  if (access(argument, F_OK) != 0 && !split_name(open, is_input, argument, position, path))
    return false;
  protect_file(*path);
  return true;
}

/* "1,224,224,3", "1x224x224x3" or "[1, 224, 224, 3]". */
static bool parse_shape(const char *text, shape *parsed) {
  *parsed = (shape){0};
  bool has_brackets = *text == '[';
  for (text += has_brackets; *text && *text != ']'; text += strspn(text, " ")) {
    if (parsed->rank && !strchr(",x", *text++)) return false;
    text += strspn(text, " ");
    if (!isdigit((unsigned char)*text) || parsed->rank == TWITE_MAX_RANK) return false;
    char *end;
    long long extent = strtoll(text, &end, 10);
    if (extent > INT32_MAX) return false;
    parsed->dims[parsed->rank++] = (int32_t)extent;
    text = end;
  }
  return has_brackets ? strcmp(text, "]") == 0 : parsed->rank && !*text;
}

static bool resize(session *open, int position, const char *source, shape dims) {
  twite_tensor *input = twite_runner_input(open->runner, position);
  if (shape_equal(dims, shape_of(input))) return true;
  phrase_add(&open->resized, "\n  %s has shape %s, so %s was resized from %s", source,
             shape_text(dims).text, port_text("input", position, input).text,
             shape_text(shape_of(input)).text);
  twite_error error;
  return twite_runner_resize(open->runner, input, dims.rank, dims.dims, &error) == TWITE_OK ||
         fail("%s: %s", source, error.message);
}

static bool apply_shapes(session *open, text_list shapes, bool named) {
  for (size_t i = 0; i < shapes.count; i++) {
    int position;
    const char *text;
    shape dims;
    if (!split_name(open, true, shapes.items[i], &position, &text)) return false;
    if ((position >= 0) != named) continue;
    if (!parse_shape(text, &dims)) {
      return fail("--shape takes up to %d extents, as in 1,224,224,3; got '%s'", TWITE_MAX_RANK,
                  text);
    }
    if (!named) position = 0;
    while (!named && position < open->input_count && open->inputs[position].is_shaped) position++;
    if (position == open->input_count || open->inputs[position].is_shaped) {
      return fail("--shape %s is one too many: each input takes one, and the model has %d",
                  shapes.items[i], open->input_count);
    }
    open->inputs[position].is_shaped = true;
    if (!resize(open, position, "--shape", dims)) return false;
  }
  return true;
}

/* A command may open one model many times. */
static void notice_once(const char *remark) {
  static phrase latest;
  phrase text = {0};
  phrase_add(&text, "%s", remark);
  if (strcmp(text.text, latest.text) != 0) notice("%s", remark);
  latest = text;
}

bool session_open(session *open, const session_options *options) {
  *open = (session){.path = options->model, .memory_budget = options->engine.memory_budget};
  protect_file(options->model);
  const char *cache = options->engine.cache_directory;
  if (cache && !make_directory(cache)) return false;
  twite_error error;
  open->runner = open_runner_of(options->model, options->part, &options->engine, &error);
  if (!open->runner ||
      twite_runner_set_deadline(open->runner, options->deadline, &error) != TWITE_OK) {
    return fail("%s", error.message);
  }
  const char *remark = twite_network_notice(twite_runner_network(open->runner));
  if (remark) notice_once(remark);
  open->model = twite_runner_model(open->runner);
  if (!find_subgraph(open->model, options, &open->subgraph)) return false;
  if (twite_runner_select(open->runner, open->subgraph, &error) != TWITE_OK) {
    return fail("%s: %s", open->path, error.message);
  }
  open->input_count = twite_model_input_count(open->model, open->subgraph);
  open->output_count = twite_model_output_count(open->model, open->subgraph);
  open->inputs = allocate((size_t)open->input_count, sizeof *open->inputs);
  return apply_shapes(open, options->shapes, true) && apply_shapes(open, options->shapes, false);
}

void session_forget(session *open, int position) {
  session_input *input = &open->inputs[position];
  free(input->strings);
  picture_free(&input->image);
  if (input->sequence) input->sequence->close(input->sequence);
  input->strings = NULL;
  input->sequence = NULL;
}

void session_close(session *open) {
  for (int i = 0; i < open->input_count; i++) session_forget(open, i);
  json_decref(open->export_notes);
  tokenizer_free(open->tokenizer);
  free(open->inputs);
  twite_runner_release(open->runner);
  *open = (session){0};
}

static bool fail_run(const session *open, const twite_error *error) {
  return fail("%s: %s%s", open->path, error->message, open->resized.text);
}

bool session_prepare(session *open) {
  twite_error error;
  return twite_runner_prepare(open->runner, &error) == TWITE_OK || fail_run(open, &error);
}

bool session_run(session *open) {
  twite_error error;
  if (twite_runner_run(open->runner, &error) != TWITE_OK) return fail_run(open, &error);
  for (int i = 0; i < open->output_count; i++) {
    const twite_tensor *output = twite_runner_output(open->runner, i);
    if (twite_tensor_bytes(output) && !twite_tensor_data(output, &error)) {
      return fail_run(open, &error);
    }
  }
  return true;
}

bool session_reserve(session *open, int position, const char *source, shape dims, array *input) {
  twite_tensor *tensor = twite_runner_input(open->runner, position);
  session_input *own = &open->inputs[position];
  if (!own->is_resized) own->own_shape = shape_of(tensor);
  own->is_resized = !shape_equal(dims, own->own_shape);
  if (!resize(open, position, source, dims)) return false;
  *input = description_of(tensor);
  if (array_bytes(*input) == 0) return true;
  twite_error error;
  input->data = twite_tensor_mutable_data(tensor, &error);
  return input->data || fail("%s: %s", source, error.message);
}

bool session_feed(session *open, int position, const char *source, array values) {
  array input;
  bool fed = session_reserve(open, position, source, values.shape, &input);
  if (fed && input.data) memcpy(input.data, values.data, array_bytes(values));
  if (fed && values.type == TWITE_STRING) {
    free(open->inputs[position].strings);
    open->inputs[position].strings = values.data;
  } else {
    free(values.data);
  }
  return fed;
}

twite_port_metadata session_metadata(session *open, bool is_input, int position) {
  twite_port_metadata metadata = {0};
  if (open->subgraph == 0 && !twite_inspect_metadata(open->model, is_input, position, &metadata)) {
    if (!open->has_damaged_metadata) {
      notice("the model's metadata on %s %d is damaged, and is not used",
             is_input ? "input" : "output", position);
    }
    open->has_damaged_metadata = true;
  }
  return metadata;
}

const char *session_alias(const session *open, bool is_input, int position) {
  int tensor = twite_tensor_index(
      (is_input ? twite_model_input : twite_model_output)(open->model, open->subgraph, position));
  const twite_signature *signature;
  for (int i = 0; (signature = twite_model_signature(open->model, i)); i++) {
    if (signature->subgraph != open->subgraph) continue;
    const twite_port *ports = is_input ? signature->inputs : signature->outputs;
    for (int p = 0; p < (is_input ? signature->input_count : signature->output_count); p++) {
      if (ports[p].tensor == tensor) return ports[p].name;
    }
  }
  return NULL;
}

bool session_advance(session *open, bool *has_more) {
  const input_sequence *ended = NULL;
  *has_more = false;
  for (int i = 0; i < open->input_count; i++) {
    input_sequence *steps = open->inputs[i].sequence;
    if (!steps || (steps->count == 1 && !steps->seconds)) continue;
    if (!steps->next(steps, open, i)) return false;
    *has_more |= !steps->has_ended;
    if (steps->has_ended && !steps->seconds) ended = steps;
  }
  return !*has_more || !ended || fail("%s ends before the other inputs do", ended->path);
}

const input_sequence *session_sequence(const session *open) {
  const input_sequence *longest = NULL;
  for (int i = 0; i < open->input_count; i++) {
    const input_sequence *steps = open->inputs[i].sequence;
    if (steps && !steps->count) return steps;
    if (steps && (!longest || steps->count > longest->count)) longest = steps;
  }
  return longest;
}

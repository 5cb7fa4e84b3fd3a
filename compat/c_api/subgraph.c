#include "subgraph.h"

#include <string.h>

#include "packed_strings.h"

typedef struct lite_slot {
  TfLiteTensor tensor;
  twite_tensor *source;
  struct lite_slot *next;
  void *published; /* what `tensor.data` was set to; clients may point it at their own buffers */
  TfLiteCustomAllocation custom; /* zeros unless the client has set one */
  bool is_input, is_output;
} lite_slot;

/* ---- From twite's tensors to the records ---- */

static void *clients_buffer(const lite_slot *slot) {
  bool is_replaceable = slot->published && (slot->is_input || slot->is_output);
  return is_replaceable && slot->tensor.data.data != slot->published ? slot->tensor.data.data
                                                                     : NULL;
}

/* Clients keep an output's pointer from its allocation on, and write through it. Where twite's own
 * memory would not bear that, they get a copy. */
static bool needs_copy(const lite_subgraph *subgraph, const lite_slot *slot, const void *data) {
  if (!slot->is_output || slot->is_input || slot->tensor.is_variable) return false;
  return !data || slot->tensor.allocation || subgraph->outputs_may_move ||
         twite_tensor_is_constant(slot->source);
}

static bool publish_numbers(const lite_subgraph *subgraph, lite_slot *slot, bool has_run,
                            twite_error *error) {
  TfLiteTensor *tensor = &slot->tensor;
  bool is_constant = twite_tensor_is_constant(slot->source);
  void *data = (void *)twite_tensor_data(slot->source, NULL);
  bool fits = subgraph->is_allocated && tensor->bytes == twite_tensor_bytes(slot->source);
  void *theirs = fits ? clients_buffer(slot) : NULL;
  tensor->data.data = NULL;
  if (!lite_tensor_follow(tensor, slot->source, error)) return false;
  if (theirs) {
    tensor->data.data = theirs;
    if (has_run && data && !slot->is_input) memcpy(theirs, data, tensor->bytes);
    return true;
  }
  if (slot->custom.data) {
    tensor->data.data = slot->custom.data;
  } else if (subgraph->is_allocated && needs_copy(subgraph, slot, data)) {
    tensor->data.data = lite_tensor_storage(tensor);
    /* Before a run the shape may be a placeholder, so finding no memory for it is not an error. */
    if (data && (has_run || is_constant)) {
      if (!tensor->data.data) return lite_fail_memory(error);
      memcpy(tensor->data.data, data, tensor->bytes);
    }
  } else if (subgraph->is_allocated || (is_constant && !slot->is_output)) {
    tensor->data.data = data;
  }
  slot->published = tensor->data.data;
  return true;
}

static bool publish(const lite_subgraph *subgraph, lite_slot *slot, bool has_run,
                    twite_error *error) {
  if (slot->tensor.type != kTfLiteString) return publish_numbers(subgraph, slot, has_run, error);
  if (slot->is_input) return true; /* its shape and data are the client's */
  /* At any other time a result may point into an input that has gone. */
  bool is_readable = has_run || twite_tensor_is_constant(slot->source);
  return lite_tensor_follow(&slot->tensor, slot->source, error) &&
         lite_strings_take(&slot->tensor, is_readable ? slot->source : NULL, error);
}

/* Goes on after a failure, so that no record is left pointing at memory that has moved. */
static bool publish_all(const lite_subgraph *subgraph, bool has_run, twite_error *error) {
  bool succeeded = true;
  for (lite_slot *slot = subgraph->made; slot; slot = slot->next) {
    succeeded &= publish(subgraph, slot, has_run, error);
  }
  return succeeded;
}

/* ---- Opening ---- */

static bool select_in(twite_runner *runner, const lite_subgraph *subgraph, twite_error *error) {
  return twite_runner_select(runner, subgraph->index, error) == TWITE_OK;
}

static lite_slot *slot_of(lite_subgraph *subgraph, twite_tensor *source, twite_error *error) {
  lite_slot **entry = &subgraph->slots[twite_tensor_index(source)];
  if (*entry) return *entry;
  lite_slot *slot = calloc(1, sizeof *slot);
  if (!slot) {
    (void)lite_fail_memory(error);
    return NULL;
  }
  if (!lite_tensor_describe(&slot->tensor, source, error)) {
    lite_tensor_release(&slot->tensor);
    free(slot);
    return NULL;
  }
  slot->source = source;
  slot->next = subgraph->made;
  return *entry = subgraph->made = slot;
}

static bool open_ports(lite_subgraph *subgraph, twite_runner *runner, bool are_inputs,
                       twite_error *error) {
  TfLiteIntArray *indices = are_inputs ? subgraph->inputs : subgraph->outputs;
  for (int i = 0; i < indices->size; i++) {
    twite_tensor *source = (are_inputs ? twite_runner_input : twite_runner_output)(runner, i);
    lite_slot *slot = slot_of(subgraph, source, error);
    if (!slot) return false;
    indices->data[i] = twite_tensor_index(source);
    slot->is_input |= are_inputs;
    slot->is_output |= !are_inputs;
    /* Writing strings changes a shape without an allocation. */
    subgraph->outputs_may_move |= are_inputs && slot->tensor.type == kTfLiteString;
  }
  return true;
}

static bool open_variables(lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  int count = 0;
  for (int i = 0; i < subgraph->tensor_count; i++) {
    count += twite_tensor_is_variable(twite_runner_tensor(runner, i));
  }
  subgraph->variables = TfLiteIntArrayCreate(count);
  if (!subgraph->variables) return lite_fail_memory(error);
  for (int i = 0, found = 0; found < count; i++) {
    twite_tensor *source = twite_runner_tensor(runner, i);
    if (!twite_tensor_is_variable(source)) continue;
    if (!slot_of(subgraph, source, error)) return false;
    subgraph->variables->data[found++] = i;
  }
  return true;
}

/* twite learns the output shapes of WHILE and IF by running them, whereas TensorFlow Lite knows
 * them beforehand. */
static bool has_control_flow(const twite_model *model, int subgraph) {
  for (int i = 0; i < twite_model_operator_count(model, subgraph); i++) {
    const char *name = twite_model_operator_name(model, subgraph, i);
    if (strcmp(name, "WHILE") == 0 || strcmp(name, "IF") == 0) return true;
  }
  return false;
}

static bool fill(lite_subgraph *subgraph, twite_runner *runner, int index, bool pins_data,
                 twite_error *error) {
  const twite_model *model = twite_runner_model(runner);
  int count = twite_model_tensor_count(model, index);
  *subgraph = (lite_subgraph){
      .index = index,
      .tensor_count = count,
      .slots = calloc((size_t)count + 1, sizeof(lite_slot *)),
      .inputs = TfLiteIntArrayCreate(twite_model_input_count(model, index)),
      .outputs = TfLiteIntArrayCreate(twite_model_output_count(model, index)),
      .outputs_may_move = pins_data || has_control_flow(model, index),
      .pins_data = pins_data,
  };
  if (!subgraph->slots || !subgraph->inputs || !subgraph->outputs) return lite_fail_memory(error);
  return select_in(runner, subgraph, error) && open_ports(subgraph, runner, true, error) &&
         open_ports(subgraph, runner, false, error) && open_variables(subgraph, runner, error) &&
         publish_all(subgraph, false, error);
}

lite_subgraph *lite_subgraph_open(twite_runner *runner, int index, bool pins_data,
                                  twite_error *error) {
  lite_subgraph *subgraph = malloc(sizeof *subgraph);
  if (subgraph ? fill(subgraph, runner, index, pins_data, error) : lite_fail_memory(error))
    return subgraph;
  lite_subgraph_close(subgraph);
  return NULL;
}

void lite_subgraph_close(lite_subgraph *subgraph) {
  if (!subgraph) return;
  while (subgraph->made) {
    lite_slot *slot = subgraph->made;
    subgraph->made = slot->next;
    lite_tensor_release(&slot->tensor);
    free(slot);
  }
  free(subgraph->slots);
  free(subgraph->inputs);
  free(subgraph->outputs);
  free(subgraph->variables);
  free(subgraph);
}

TfLiteTensor *lite_subgraph_tensor(lite_subgraph *subgraph, twite_runner *runner, int index) {
  if (index < 0 || index >= subgraph->tensor_count) return NULL;
  if (subgraph->slots[index]) return &subgraph->slots[index]->tensor;
  twite_error error;
  if (!select_in(runner, subgraph, &error)) return NULL;
  lite_slot *slot = slot_of(subgraph, twite_runner_tensor(runner, index), &error);
  return slot && publish(subgraph, slot, false, &error) ? &slot->tensor : NULL;
}

bool lite_subgraph_is_intermediate(const lite_subgraph *subgraph, int index) {
  const lite_slot *slot = subgraph->slots[index];
  return !slot->is_input && !slot->is_output && !slot->tensor.is_variable &&
         slot->tensor.allocation_type != kTfLiteMmapRo;
}

bool lite_subgraph_add_outputs(lite_subgraph *subgraph, const int32_t *indices, size_t count,
                               twite_error *error) {
  for (size_t i = 0; i < count; i++) subgraph->slots[indices[i]]->is_output = true;
  return publish_all(subgraph, false, error);
}

/* ---- Memory that is not the runner's ---- */

/* Binds what must outlast the runner: the caller's buffers, and the inputs that are pinned. */
static bool attach(const lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  for (lite_slot *slot = subgraph->made; slot; slot = slot->next) {
    TfLiteCustomAllocation memory = slot->custom;
    if (!memory.data) {
      if (!subgraph->pins_data || !slot->is_input || !lite_tensor_is_in_arena(&slot->tensor)) {
        continue;
      }
      memory = (TfLiteCustomAllocation){lite_tensor_storage(&slot->tensor), slot->tensor.bytes};
      if (!memory.data) return lite_fail_memory(error);
    }
    twite_tensor *target = twite_runner_tensor(runner, twite_tensor_index(slot->source));
    if (twite_runner_bind(runner, target, memory.data, memory.bytes, error)) return false;
  }
  return true;
}

static bool plan(const lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  return attach(subgraph, runner, error) && twite_runner_prepare(runner, error) == TWITE_OK;
}

/* Makes a plan that has been discarded again. After a failure the subgraph is not allocated. */
static bool refresh(lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  bool is_planned = !subgraph->is_allocated || plan(subgraph, runner, error);
  if (is_planned) return publish_all(subgraph, false, error);
  subgraph->is_allocated = false;
  twite_error later;
  publish_all(subgraph, false, &later);
  return false;
}

bool lite_subgraph_bind(lite_subgraph *subgraph, twite_runner *runner, int index,
                        TfLiteCustomAllocation memory, twite_error *error) {
  lite_slot *slot = index >= 0 && index < subgraph->tensor_count ? subgraph->slots[index] : NULL;
  if (!slot || !(slot->is_input || slot->is_output) ||
      (slot->tensor.allocation_type != kTfLiteArenaRw && !slot->custom.data)) {
    return lite_fail(
        error, "tensor %d is not a numeric input or output, so it cannot have a custom allocation",
        index);
  }
  slot->custom = memory;
  slot->tensor.allocation_type = kTfLiteCustom;
  slot->tensor.data.data = slot->published = memory.data;
  /* A resize may yet make the buffer fit, so the next allocation is the one to report a failure. */
  subgraph->is_allocated =
      subgraph->is_allocated && select_in(runner, subgraph, error) && plan(subgraph, runner, error);
  return publish_all(subgraph, false, error);
}

/* ---- Running ---- */

static bool has_shape(const twite_tensor *tensor, const int *shape, int rank) {
  if (rank != twite_tensor_rank(tensor)) return false;
  return rank == 0 || (shape && !memcmp(shape, twite_tensor_shape(tensor), rank * sizeof *shape));
}

bool lite_subgraph_resize(lite_subgraph *subgraph, twite_runner *runner, int input_index,
                          const int *shape, int rank, twite_error *error) {
  lite_slot *slot = subgraph->slots[input_index];
  bool changes = !has_shape(slot->source, shape, rank);
  if (!select_in(runner, subgraph, error) ||
      twite_runner_resize(runner, slot->source, rank, shape, error) != TWITE_OK) {
    return false;
  }
  if (changes) subgraph->is_allocated = false;
  return (!changes || publish_all(subgraph, false, error)) &&
         lite_tensor_follow(&slot->tensor, slot->source, error);
}

static void reset_variables(const lite_subgraph *subgraph) {
  for (int i = 0; i < subgraph->variables->size; i++) {
    lite_slot *slot = subgraph->slots[subgraph->variables->data[i]];
    int zero = slot->tensor.type == kTfLiteInt8 ? slot->tensor.params.zero_point : 0;
    memset(twite_tensor_mutable_data(slot->source, NULL), zero, twite_tensor_bytes(slot->source));
  }
}

/* Gives twite what the client has put anywhere but in twite's own memory. */
static bool collect_inputs(const lite_subgraph *subgraph, twite_runner *runner,
                           twite_error *error) {
  for (int i = 0; i < subgraph->inputs->size; i++) {
    lite_slot *slot = subgraph->slots[subgraph->inputs->data[i]];
    TfLiteTensor *input = &slot->tensor;
    if (input->type == kTfLiteString) {
      if (!lite_strings_accept(input, error) ||
          twite_runner_resize(runner, slot->source, input->dims->size, input->dims->data, error)) {
        return false;
      }
      lite_strings_unpack(slot->source, input->data.data, input->bytes);
    } else if (clients_buffer(slot)) {
      memmove(twite_tensor_mutable_data(slot->source, NULL), input->data.data,
              twite_tensor_bytes(slot->source));
    }
  }
  return true;
}

bool lite_subgraph_allocate(lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  if (subgraph->is_allocated) return true;
  if (!select_in(runner, subgraph, error) || !plan(subgraph, runner, error)) return false;
  reset_variables(subgraph);
  subgraph->is_allocated = true;
  return publish_all(subgraph, false, error);
}

bool lite_subgraph_invoke(lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  if (!subgraph->is_allocated) {
    return lite_fail(error, "tensors must be allocated before an invocation, and after a resize");
  }
  if (select_in(runner, subgraph, error) && collect_inputs(subgraph, runner, error) &&
      twite_runner_run(runner, error) == TWITE_OK) {
    return publish_all(subgraph, true, error);
  }
  twite_error later;
  publish_all(subgraph, false, &later);
  return false;
}

bool lite_subgraph_replay(const lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  if (!select_in(runner, subgraph, error)) return false;
  for (const lite_slot *slot = subgraph->made; slot; slot = slot->next) {
    if (!slot->is_input && !slot->tensor.is_variable) continue;
    const twite_tensor *from = slot->source;
    twite_tensor *to = twite_runner_tensor(runner, twite_tensor_index(from));
    if (twite_runner_resize(runner, to, twite_tensor_rank(from), twite_tensor_shape(from), error)) {
      return false;
    }
    if (!subgraph->is_allocated) continue;
    memcpy(twite_tensor_mutable_data(to, NULL), twite_tensor_data(from, NULL),
           twite_tensor_bytes(to));
  }
  return !subgraph->is_allocated || plan(subgraph, runner, error);
}

bool lite_subgraph_follow(lite_subgraph *subgraph, twite_runner *runner, twite_error *error) {
  if (!select_in(runner, subgraph, error)) return false;
  for (int i = 0; i < subgraph->tensor_count; i++) {
    if (subgraph->slots[i]) subgraph->slots[i]->source = twite_runner_tensor(runner, i);
  }
  return refresh(subgraph, runner, error);
}

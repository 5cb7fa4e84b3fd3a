#include <stdio.h>
#include <string.h>

#include "interpreter.h"

typedef struct port_list {
  const twite_port *ports;
  int32_t count;
} port_list;

struct TfLiteSignatureRunner {
  TfLiteInterpreter *interpreter;
  lite_subgraph *subgraph;
  port_list inputs, outputs;
  twite_port ports[]; /* both lists, each in order of name, and then the names made up for them */
};

static const twite_model *model_of(const TfLiteInterpreter *interpreter) {
  return interpreter ? twite_runner_model(interpreter->runner) : NULL;
}

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter *interpreter) {
  return twite_model_signature_count(model_of(interpreter));
}

const char *TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter *interpreter, int32_t index) {
  const twite_signature *signature = twite_model_signature(model_of(interpreter), index);
  return signature ? signature->key : NULL;
}

/* A NULL key stands for the signature of the main subgraph. */
static const twite_signature *find_signature(const twite_model *model, const char *key) {
  const twite_signature *signature;
  for (int i = 0; (signature = twite_model_signature(model, i)); i++) {
    if (key ? strcmp(signature->key, key) == 0 : signature->subgraph == 0) break;
  }
  return signature;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const twite_port *)a)->name, ((const twite_port *)b)->name);
}

static port_list sort_into(twite_port *sorted, const twite_port *ports, int32_t count) {
  for (int32_t i = 0; i < count; i++) sorted[i] = ports[i];
  qsort(sorted, (size_t)count, sizeof *sorted, by_name);
  return (port_list){sorted, count};
}

typedef char made_up_name[sizeof "output2147483647"];

/* Names each port after its tensor or, if that has no name, "input0" and so on. */
static port_list name_after_tensors(twite_port *ports, made_up_name *names,
                                    const twite_model *model, const TfLiteIntArray *tensors,
                                    const char *role) {
  for (int i = 0; i < tensors->size; i++) {
    const char *name = twite_tensor_name(twite_model_tensor(model, 0, tensors->data[i]));
    snprintf(names[i], sizeof names[i], "%s%d", role, i);
    ports[i] = (twite_port){*name ? name : names[i], tensors->data[i]};
  }
  return sort_into(ports, ports, tensors->size);
}

/* A model without signatures gets one for its main subgraph. */
static TfLiteSignatureRunner *create_placeholder(TfLiteInterpreter *interpreter,
                                                 twite_error *error) {
  lite_subgraph *subgraph = interpreter->subgraphs[0];
  size_t inputs = (size_t)subgraph->inputs->size, count = inputs + (size_t)subgraph->outputs->size;
  TfLiteSignatureRunner *runner =
      malloc(sizeof *runner + count * (sizeof(twite_port) + sizeof(made_up_name)));
  if (!runner) {
    (void)lite_fail_memory(error);
    return NULL;
  }
  const twite_model *model = model_of(interpreter);
  made_up_name *names = (made_up_name *)(runner->ports + count);
  runner->interpreter = interpreter;
  runner->subgraph = subgraph;
  runner->inputs = name_after_tensors(runner->ports, names, model, subgraph->inputs, "input");
  runner->outputs = name_after_tensors(runner->ports + inputs, names + inputs, model,
                                       subgraph->outputs, "output");
  return runner;
}

static TfLiteSignatureRunner *create(TfLiteInterpreter *interpreter, const char *key,
                                     twite_error *error) {
  if (!key && TfLiteInterpreterGetSignatureCount(interpreter) == 0) {
    return create_placeholder(interpreter, error);
  }
  const twite_signature *signature = find_signature(model_of(interpreter), key);
  if (!signature) {
    lite_error_set(error,
                   key ? "the model has no signature '%s'"
                       : "no signature of the model is for its main subgraph%s",
                   key ? key : "");
    return NULL;
  }
  lite_subgraph *subgraph = lite_interpreter_subgraph(interpreter, signature->subgraph, error);
  if (!subgraph) return NULL;
  size_t count = (size_t)signature->input_count + (size_t)signature->output_count;
  TfLiteSignatureRunner *runner = malloc(sizeof *runner + count * sizeof(twite_port));
  if (!runner) {
    (void)lite_fail_memory(error);
    return NULL;
  }
  runner->interpreter = interpreter;
  runner->subgraph = subgraph;
  runner->inputs = sort_into(runner->ports, signature->inputs, signature->input_count);
  runner->outputs = sort_into(runner->ports + signature->input_count, signature->outputs,
                              signature->output_count);
  return runner;
}

TfLiteSignatureRunner *TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter *interpreter,
                                                           const char *key) {
  if (!interpreter) return NULL;
  twite_error error;
  TfLiteSignatureRunner *runner = create((TfLiteInterpreter *)interpreter, key, &error);
  if (!runner) lite_report(interpreter->reporter, &error);
  return runner;
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner *runner) { free(runner); }

static const char *name_at(port_list list, int32_t position) {
  return position >= 0 && position < list.count ? list.ports[position].name : NULL;
}

/* Returns the port's tensor index, or -1 after a report. */
static int find_port(const TfLiteSignatureRunner *runner, bool is_input, const char *name) {
  port_list list = is_input ? runner->inputs : runner->outputs;
  for (int32_t i = 0; name && i < list.count; i++) {
    if (strcmp(list.ports[i].name, name) == 0) return list.ports[i].tensor;
  }
  twite_error error;
  lite_error_set(&error, "the signature has no %s named '%s'", is_input ? "input" : "output",
                 name ? name : "");
  lite_report(runner->interpreter->reporter, &error);
  return -1;
}

static TfLiteTensor *tensor_at(const TfLiteSignatureRunner *runner, int index) {
  return lite_subgraph_tensor(runner->subgraph, runner->interpreter->runner, index);
}

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner *runner) {
  return runner ? (size_t)runner->inputs.count : 0;
}

size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner *runner) {
  return runner ? (size_t)runner->outputs.count : 0;
}

const char *TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner *runner,
                                              int32_t position) {
  return runner ? name_at(runner->inputs, position) : NULL;
}

const char *TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner *runner,
                                               int32_t position) {
  return runner ? name_at(runner->outputs, position) : NULL;
}

TfLiteTensor *TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner *runner, const char *name) {
  return runner ? tensor_at(runner, find_port(runner, true, name)) : NULL;
}

const TfLiteTensor *TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner *runner,
                                                         const char *name) {
  return runner ? tensor_at(runner, find_port(runner, false, name)) : NULL;
}

static bool require_open(const TfLiteTensor *input, const char *name, const int *shape, int rank,
                         twite_error *error) {
  const TfLiteIntArray *signature = input->dims_signature;
  if (rank != signature->size) {
    return lite_fail(error, "input '%s' has %d dimensions, not %d", name, signature->size, rank);
  }
  for (int i = 0; shape && i < rank; i++) {
    if (signature->data[i] == -1 || signature->data[i] == shape[i]) continue;
    return lite_fail(error, "dimension %d of input '%s' is fixed at %d, and cannot become %d", i,
                     name, signature->data[i], shape[i]);
  }
  return true;
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner *runner, const char *name,
                                                    const int *shape, int32_t rank) {
  int index = runner ? find_port(runner, true, name) : -1;
  const TfLiteTensor *input = index < 0 ? NULL : tensor_at(runner, index);
  if (!input) return kTfLiteError;
  TfLiteInterpreter *interpreter = runner->interpreter;
  twite_error error;
  bool resized =
      require_open(input, name, shape, rank, &error) &&
      lite_subgraph_resize(runner->subgraph, interpreter->runner, index, shape, rank, &error);
  return lite_conclude(interpreter->reporter, resized, &error);
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner *runner) {
  return runner ? lite_interpreter_allocate(runner->interpreter, runner->subgraph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner *runner) {
  return runner ? lite_interpreter_invoke(runner->interpreter, runner->subgraph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner *runner) {
  return runner ? TfLiteInterpreterCancel(runner->interpreter) : kTfLiteError;
}

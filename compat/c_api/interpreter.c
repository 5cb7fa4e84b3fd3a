#include "interpreter.h"

#include "arrays.h"
#include "model.h"

static bool start(TfLiteInterpreter *interpreter, const TfLiteModel *model,
                  const TfLiteInterpreterOptions *options, twite_error *error) {
  interpreter->subgraph_count = twite_model_subgraph_count(model->model);
  interpreter->reporter = options->reporter;
  interpreter->can_cancel = options->can_cancel;
  interpreter->setup = options->setup;
  if (options->may_skip_delegates) interpreter->setup.needs_device = false;
  return lite_options_check(options, error) &&
         lite_customs_define(&interpreter->customs, options, error) &&
         lite_interpreter_start(interpreter, model, error);
}

TfLiteInterpreter *TfLiteInterpreterCreate(const TfLiteModel *model,
                                           const TfLiteInterpreterOptions *options) {
  static const TfLiteInterpreterOptions defaults = {0};
  if (!options) options = &defaults;
  size_t count = model ? (size_t)twite_model_subgraph_count(model->model) : 0;
  TfLiteInterpreter *interpreter = calloc(1, sizeof *interpreter + count * sizeof(lite_subgraph *));
  twite_error error;
  if (!model || !interpreter) {
    lite_error_set(&error, model ? "out of memory" : "the model is NULL");
  } else if (start(interpreter, model, options, &error)) {
    return interpreter;
  }
  TfLiteInterpreterDelete(interpreter);
  lite_report(options->reporter, &error);
  return NULL;
}

TfLiteInterpreter *TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel *model,
                                                          const TfLiteInterpreterOptions *options) {
  return TfLiteInterpreterCreate(model, options);
}

void TfLiteInterpreterDelete(TfLiteInterpreter *interpreter) {
  if (!interpreter) return;
  for (int i = 0; i < interpreter->subgraph_count; i++) {
    lite_subgraph_close(interpreter->subgraphs[i]);
  }
  twite_runner_release(interpreter->runner);
  lite_customs_release(&interpreter->customs);
  free(interpreter->kept);
  free(interpreter);
}

twite_runner *lite_interpreter_runner(const TfLiteInterpreter *interpreter) {
  return interpreter->runner;
}

bool lite_interpreter_has_run(const TfLiteInterpreter *interpreter) { return interpreter->has_run; }

lite_subgraph *lite_interpreter_subgraph(TfLiteInterpreter *interpreter, int index,
                                         twite_error *error) {
  lite_subgraph **subgraph = &interpreter->subgraphs[index];
  if (*subgraph) return *subgraph;
  *subgraph = lite_subgraph_open(interpreter->runner, index, interpreter->setup.pins_data, error);
  return *subgraph;
}

/* ---- Tensors ---- */

static const TfLiteIntArray *inputs_of(const TfLiteInterpreter *interpreter) {
  return interpreter ? interpreter->subgraphs[0]->inputs : NULL;
}

static const TfLiteIntArray *outputs_of(const TfLiteInterpreter *interpreter) {
  return interpreter ? interpreter->subgraphs[0]->outputs : NULL;
}

static const TfLiteIntArray *variables_of(const TfLiteInterpreter *interpreter) {
  return interpreter ? interpreter->subgraphs[0]->variables : NULL;
}

static int32_t size_of(const TfLiteIntArray *list) { return list ? list->size : 0; }

TfLiteTensor *TfLiteInterpreterGetTensor(const TfLiteInterpreter *interpreter, int index) {
  if (!interpreter) return NULL;
  return lite_subgraph_tensor(interpreter->subgraphs[0], interpreter->runner, index);
}

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter *interpreter) {
  return size_of(inputs_of(interpreter));
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter *interpreter) {
  return size_of(outputs_of(interpreter));
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter *interpreter) {
  return size_of(variables_of(interpreter));
}

const int *TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter *interpreter) {
  return interpreter ? inputs_of(interpreter)->data : NULL;
}

const int *TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter *interpreter) {
  return interpreter ? outputs_of(interpreter)->data : NULL;
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter *interpreter,
                                             int32_t position) {
  return lite_int_array_at(inputs_of(interpreter), position);
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter *interpreter,
                                              int32_t position) {
  return lite_int_array_at(outputs_of(interpreter), position);
}

TfLiteTensor *TfLiteInterpreterGetInputTensor(const TfLiteInterpreter *interpreter,
                                              int32_t position) {
  return TfLiteInterpreterGetTensor(interpreter,
                                    lite_int_array_at(inputs_of(interpreter), position));
}

const TfLiteTensor *TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter *interpreter,
                                                     int32_t position) {
  return TfLiteInterpreterGetTensor(interpreter,
                                    lite_int_array_at(outputs_of(interpreter), position));
}

TfLiteTensor *TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter *interpreter,
                                                 int32_t position) {
  return TfLiteInterpreterGetTensor(interpreter,
                                    lite_int_array_at(variables_of(interpreter), position));
}

/* ---- Running ---- */

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter *interpreter, int32_t position,
                                                const int *shape, int32_t rank) {
  if (!interpreter) return kTfLiteError;
  twite_error error;
  int index = lite_int_array_at(inputs_of(interpreter), position);
  bool resized = index < 0 ? lite_fail(&error, "there is no input %d: the model has %d", position,
                                       size_of(inputs_of(interpreter)))
                           : lite_subgraph_resize(interpreter->subgraphs[0], interpreter->runner,
                                                  index, shape, rank, &error);
  return lite_conclude(interpreter->reporter, resized, &error);
}

TfLiteStatus lite_interpreter_bind(TfLiteInterpreter *interpreter, lite_subgraph *subgraph,
                                   int index, const TfLiteCustomAllocation *memory, int64_t flags) {
  twite_error error;
  bool is_bound = false;
  if (!memory || !memory->data) {
    lite_error_set(&error, "the custom allocation of tensor %d is NULL", index);
  } else if ((uintptr_t)memory->data % 64 &&
             !(flags & kTfLiteCustomAllocationFlagsSkipAlignCheck)) {
    lite_error_set(&error, "the custom allocation of tensor %d is not aligned to 64 bytes", index);
  } else {
    is_bound = lite_subgraph_bind(subgraph, interpreter->runner, index, *memory, &error);
  }
  return lite_conclude(interpreter->reporter, is_bound, &error);
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter *interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation *memory,
                                                           int64_t flags) {
  if (!interpreter) return kTfLiteError;
  return lite_interpreter_bind(interpreter, interpreter->subgraphs[0], index, memory, flags);
}

TfLiteStatus lite_interpreter_allocate(TfLiteInterpreter *interpreter, lite_subgraph *subgraph) {
  twite_error error;
  bool allocated = lite_subgraph_allocate(subgraph, interpreter->runner, &error);
  return lite_conclude(interpreter->reporter, allocated, &error);
}

TfLiteStatus lite_interpreter_invoke(TfLiteInterpreter *interpreter, lite_subgraph *subgraph) {
  twite_error error;
  interpreter->has_run |= subgraph->is_allocated;
  atomic_store(&interpreter->is_running, true);
  bool succeeded = lite_subgraph_invoke(subgraph, interpreter->runner, &error);
  atomic_store(&interpreter->is_running, false);
  lite_customs_end_run(&interpreter->customs);
  return lite_conclude(interpreter->reporter, succeeded, &error);
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter *interpreter) {
  if (!interpreter) return kTfLiteError;
  return lite_interpreter_allocate(interpreter, interpreter->subgraphs[0]);
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter *interpreter) {
  if (!interpreter) return kTfLiteError;
  return lite_interpreter_invoke(interpreter, interpreter->subgraphs[0]);
}

/* An allocation must not be cancelled. */
TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter *interpreter) {
  if (!interpreter || !interpreter->can_cancel) return kTfLiteError;
  if (atomic_load(&((TfLiteInterpreter *)interpreter)->is_running)) {
    twite_runner_cancel(interpreter->runner);
  }
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter *interpreter) {
  if (!interpreter) return kTfLiteError;
  twite_runner_reset(interpreter->runner);
  interpreter->has_run = false;
  return kTfLiteOk;
}

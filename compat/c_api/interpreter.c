#include "interpreter.h"

#include "arrays.h"
#include "model.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

/* TensorFlow Lite's library gives XNNPACK the quantized layers only when it is asked to. */
static twite_runner *create_runner(twite_network *network, int32_t threads, bool has_xnnpack,
                                   twite_error *error) {
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.threads = threads;
  options.builtin_rounding = !has_xnnpack;
  return network ? twite_runner_create(network, &options, error) : NULL;
}

static bool start(TfLiteInterpreter *interpreter, const TfLiteModel *model,
                  const TfLiteInterpreterOptions *options, twite_error *error) {
  interpreter->subgraph_count = twite_model_subgraph_count(model->model);
  interpreter->reporter = options->reporter;
  interpreter->has_xnnpack = options->has_xnnpack;
  interpreter->can_cancel = options->can_cancel;
  interpreter->threads = lite_thread_count(options->threads, options->delegate_threads);
  interpreter->customs.threads = interpreter->threads;
  if (!lite_options_check(options, error)) return false;
  bool is_shared = options->operator_count == 0;
  twite_network *network =
      is_shared ? lite_model_network(model, error)
                : lite_customs_network(&interpreter->customs, model->model, options, error);
  interpreter->runner = create_runner(network, interpreter->threads, options->has_xnnpack, error);
  if (!is_shared) twite_network_release(network);
  if (!interpreter->runner) return false;
  interpreter->subgraphs[0] = lite_subgraph_open(interpreter->runner, 0, error);
  return interpreter->subgraphs[0] != NULL;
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
  free(interpreter);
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

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter *interpreter,
                                                           int index,
                                                           const TfLiteCustomAllocation *allocation,
                                                           int64_t flags) {
  if (!interpreter) return kTfLiteError;
  twite_error error;
  bool is_set;
  if (!allocation || !allocation->data) {
    is_set = lite_fail(&error, "the custom allocation is NULL");
  } else if (!(flags & kTfLiteCustomAllocationFlagsSkipAlignCheck) &&
             (uintptr_t)allocation->data % 64 != 0) {
    is_set = lite_fail(&error, "a custom allocation must be aligned to 64 bytes");
  } else {
    is_set = lite_subgraph_set_buffer(interpreter->subgraphs[0], interpreter->runner, index,
                                      *allocation, &error);
  }
  return lite_conclude(interpreter->reporter, is_set, &error);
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
  return kTfLiteOk;
}

/* A runner's threads and rounding are fixed, so this takes a new one, and state cannot move to
 * that. */
static bool add_xnnpack(TfLiteInterpreter *interpreter, int32_t threads, twite_error *error) {
  if (threads == interpreter->threads && (interpreter->has_xnnpack || interpreter->has_run))
    return true;
  if (interpreter->has_run) {
    return lite_fail(error, "the thread count cannot change after the first invocation");
  }
  twite_network *network = (twite_network *)twite_runner_network(interpreter->runner);
  twite_runner *runner = create_runner(network, threads, true, error);
  interpreter->customs.threads = threads;
  bool succeeded = runner != NULL;
  for (int i = 0; succeeded && i < interpreter->subgraph_count; i++) {
    const lite_subgraph *subgraph = interpreter->subgraphs[i];
    succeeded = !subgraph || lite_subgraph_replay(subgraph, runner, error);
  }
  if (!succeeded) {
    twite_runner_release(runner);
    return false;
  }
  for (int i = 0; i < interpreter->subgraph_count; i++) {
    lite_subgraph *subgraph = interpreter->subgraphs[i];
    succeeded &= !subgraph || lite_subgraph_follow(subgraph, runner, error);
  }
  twite_runner_release(interpreter->runner);
  interpreter->runner = runner;
  interpreter->threads = threads;
  interpreter->has_xnnpack = true;
  return succeeded;
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter *interpreter,
                                                      TfLiteDelegate *delegate) {
  if (!interpreter) return kTfLiteError;
  const TfLiteXNNPackDelegateOptions *request = TfLiteXNNPackDelegateGetOptions(delegate);
  twite_error error;
  if (!request) {
    lite_error_set(&error, LITE_FOREIGN_DELEGATE);
  } else if (add_xnnpack((TfLiteInterpreter *)interpreter,
                         lite_thread_count(interpreter->threads, request->num_threads), &error)) {
    return kTfLiteOk;
  }
  lite_report(interpreter->reporter, &error);
  return kTfLiteDelegateError;
}

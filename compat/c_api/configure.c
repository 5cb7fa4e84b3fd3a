/* Gives an interpreter its runner, and changes how that runs. A runner's network and rounding are
 * fixed, so a change in those takes a new runner, to which only shapes and tensors can move. */
#include <string.h>

#include "interpreter.h"
#include "model.h"
#include "twite_inspect.h"

static twite_network *create_network(TfLiteInterpreter *interpreter, twite_model *model,
                                     const lite_setup *setup, twite_error *error) {
  twite_options options = lite_setup_options(setup);
  options.keep = interpreter->kept;
  options.keep_count = interpreter->kept_count;
  twite_network *network = lite_customs_network(&interpreter->customs, model, options, error);
  const char *notice = twite_network_notice(network);
  if (!notice || !setup->needs_device) return network;
  lite_error_set(error, "the GPU delegate cannot be applied: %s", notice);
  twite_network_release(network);
  return NULL;
}

/* Without a network to share, it makes one. */
static twite_runner *create_runner(TfLiteInterpreter *interpreter, twite_model *model,
                                   twite_network *shared, const lite_setup *setup,
                                   twite_error *error) {
  twite_network *network = shared ? shared : create_network(interpreter, model, setup, error);
  twite_options options = lite_setup_options(setup);
  twite_runner *runner = network ? twite_runner_create(network, &options, error) : NULL;
  if (!shared) twite_network_release(network);
  return runner;
}

bool lite_interpreter_start(TfLiteInterpreter *interpreter, const TfLiteModel *model,
                            twite_error *error) {
  const lite_setup *setup = &interpreter->setup;
  if (*setup->refusal) return lite_fail(error, "%s", setup->refusal);
  bool is_plain = !interpreter->customs.count && lite_setup_shares_network(setup, &(lite_setup){0});
  twite_network *shared = is_plain ? lite_model_network(model, error) : NULL;
  if (is_plain && !shared) return false;
  interpreter->customs.threads = lite_setup_options(setup).threads;
  interpreter->runner = create_runner(interpreter, model->model, shared, setup, error);
  return interpreter->runner && lite_interpreter_subgraph(interpreter, 0, error);
}

static bool can_hold_state(const TfLiteInterpreter *interpreter) {
  const twite_model *model = twite_runner_model(interpreter->runner);
  for (int s = 0; s < interpreter->subgraph_count; s++) {
    const twite_tensor *tensor;
    for (int i = 0; (tensor = twite_model_tensor(model, s, i)); i++) {
      if (twite_tensor_is_variable(tensor) || twite_tensor_type(tensor) == TWITE_RESOURCE) {
        return true;
      }
    }
    const char *name;
    for (int i = 0; (name = twite_model_operator_name(model, s, i)); i++) {
      if (strstr(name, "RANDOM_") == name || strcmp(name, "MULTINOMIAL") == 0) return true;
    }
  }
  return interpreter->customs.count > 0;
}

/* Goes on after a failure, so that no record is left pointing at memory that has moved. */
static bool follow(TfLiteInterpreter *interpreter, twite_runner *runner, twite_error *error) {
  bool succeeded = true;
  for (int i = 0; i < interpreter->subgraph_count; i++) {
    lite_subgraph *subgraph = interpreter->subgraphs[i];
    succeeded &= !subgraph || lite_subgraph_follow(subgraph, runner, error);
  }
  return succeeded;
}

static bool replace_runner(TfLiteInterpreter *interpreter, const lite_setup *setup,
                           bool shares_network, twite_error *error) {
  if (interpreter->has_run && can_hold_state(interpreter)) {
    return lite_fail(error,
                     "this change would lose the state that the model has gathered: make it before "
                     "the first invocation, or after ResetVariableTensors");
  }
  twite_runner *old = interpreter->runner;
  twite_network *shared = shares_network ? (twite_network *)twite_runner_network(old) : NULL;
  twite_runner *runner =
      create_runner(interpreter, (twite_model *)twite_runner_model(old), shared, setup, error);
  bool succeeded = runner != NULL;
  for (int i = 0; succeeded && i < interpreter->subgraph_count; i++) {
    const lite_subgraph *subgraph = interpreter->subgraphs[i];
    succeeded = !subgraph || lite_subgraph_replay(subgraph, runner, error);
  }
  if (!succeeded) {
    twite_runner_release(runner);
    return false;
  }
  succeeded = follow(interpreter, runner, error);
  twite_runner_release(old);
  interpreter->runner = runner;
  interpreter->setup = *setup;
  return succeeded;
}

static bool set_threads(TfLiteInterpreter *interpreter, const lite_setup *setup,
                        twite_error *error) {
  int32_t threads = lite_setup_options(setup).threads;
  bool changes = threads != lite_setup_options(&interpreter->setup).threads;
  if (changes && twite_inspect_set_threads(interpreter->runner, threads, error)) return false;
  interpreter->setup = *setup;
  return !changes || follow(interpreter, interpreter->runner, error);
}

bool lite_interpreter_configure(TfLiteInterpreter *interpreter, const lite_setup *setup,
                                twite_error *error) {
  if (*setup->refusal) return lite_fail(error, "%s", setup->refusal);
  const lite_setup *present = &interpreter->setup;
  lite_setup next = *setup;
  /* A stream of results keeps one rounding. Half precision is only ever permitted, so it is passed
   * over where it would cost the state. */
  if (interpreter->has_run) next.has_xnnpack = present->has_xnnpack;
  if (lite_setup_options(&next).allow_fp16 && !lite_setup_options(present).allow_fp16 &&
      interpreter->has_run && can_hold_state(interpreter)) {
    next.allow_fp16 = next.delegate_allows_fp16 = false;
  }
  bool shares_network = lite_setup_shares_network(present, &next);
  interpreter->customs.threads = lite_setup_options(&next).threads;
  bool succeeded = shares_network && next.has_xnnpack == present->has_xnnpack
                       ? set_threads(interpreter, &next, error)
                       : replace_runner(interpreter, &next, shares_network, error);
  interpreter->customs.threads = lite_setup_options(present).threads;
  return succeeded;
}

bool lite_interpreter_keep(TfLiteInterpreter *interpreter, const int *indices, size_t count,
                           twite_error *error) {
  lite_subgraph *main = interpreter->subgraphs[0];
  size_t before = interpreter->kept_count;
  int32_t *kept = realloc(interpreter->kept, (before + count + 1) * sizeof *kept);
  if (!kept) return lite_fail_memory(error);
  interpreter->kept = kept;
  size_t after = before;
  for (size_t i = 0; i < count; i++) {
    if (!lite_subgraph_tensor(main, interpreter->runner, indices[i]))
      return lite_fail_memory(error);
    if (lite_subgraph_is_intermediate(main, indices[i])) kept[after++] = indices[i];
  }
  if (after == before) return true;
  interpreter->kept_count = after;
  if (!replace_runner(interpreter, &interpreter->setup, false, error)) {
    interpreter->kept_count = before;
    return false;
  }
  return lite_subgraph_add_outputs(main, kept + before, after - before, error);
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter *interpreter,
                                                      TfLiteDelegate *delegate) {
  if (!interpreter) return kTfLiteError;
  lite_setup next = interpreter->setup;
  twite_error error;
  if (!lite_setup_add_delegate(&next, delegate)) {
    lite_error_set(&error, LITE_FOREIGN_DELEGATE);
  } else if (lite_interpreter_configure((TfLiteInterpreter *)interpreter, &next, &error)) {
    return kTfLiteOk;
  }
  lite_report(interpreter->reporter, &error);
  return kTfLiteDelegateError;
}

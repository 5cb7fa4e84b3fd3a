/* The public functions of runners. */
#include "runtime/runner.h"

#include "ops/control/callees.h"
#include "ops/flex/table.h"
#include "os/threads.h"
#include "twite_inspect.h"

/* Functions that return a status need an error to read it from, even if the caller gave none. */
#define ENSURE_ERROR(error) \
  twite_error spare; \
  if (!(error)) (error) = &spare

static const tw_source *source_of(const twite_runner *runner) {
  return &runner->context.network->model->source;
}

static twite_status status_of(twite_runner *runner, bool succeeded, twite_error *error) {
  if (runner && !tw_source_confirm(source_of(runner), error)) return error->status;
  if (succeeded) return TWITE_OK;
  if (runner) tw_budget_explain(&runner->context.network->budget, error);
  return error->status;
}

/* Catches a call from a custom operator, and most calls from a second thread. It is no lock. */
static bool is_busy(const twite_runner *runner) {
  return atomic_load_explicit(&runner->context.busy, memory_order_relaxed);
}

static bool require_runner(const twite_runner *runner, twite_error *error) {
  if (!runner) return tw_fail(error, TWITE_BAD_ARGUMENT, "the runner is NULL");
  return !is_busy(runner) ||
         tw_fail(error, TWITE_BAD_ARGUMENT, "the runner is in the middle of a prepare or a run");
}

static void set_busy(twite_runner *runner, bool busy) {
  atomic_store_explicit(&runner->context.busy, busy, memory_order_relaxed);
}

static bool select_subgraph(twite_runner *runner, int subgraph, twite_error *error) {
  int count = runner->context.network->model->subgraph_count;
  if (subgraph < 0 || subgraph >= count) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "there is no subgraph %d: the model has %d", subgraph,
                   count);
  }
  tw_frame **frame = &runner->frames[subgraph].selected;
  if (!*frame && !tw_source_hold(source_of(runner), error)) return false;
  if (!*frame && !tw_require_runnable(&runner->context.network->graph, subgraph, error)) {
    return false;
  }
  if (!*frame) *frame = tw_frame_create(&runner->context, subgraph, false, error);
  if (*frame) runner->selected = *frame;
  return *frame != NULL;
}

static bool start(twite_runner *runner, const twite_options *given, twite_error *error) {
  twite_options options;
  if (!tw_options_read(given, &options, error)) return false;
  if (options.threads < 0 || options.threads > TW_MAX_THREADS) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "the thread count is %d, but must be 1 to %d",
                   (int)options.threads, TW_MAX_THREADS);
  }
  runner->context.builtin_rounding = options.builtin_rounding;
  if (options.threads > 1 && TW_OS_HAS_THREADS) {
    runner->context.pool = tw_pool_create(options.threads, error);
    if (!runner->context.pool) return false;
  }
  return select_subgraph(runner, 0, error);
}

twite_runner *twite_runner_create(twite_network *network, const twite_options *options,
                                  twite_error *error) {
  if (!network) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the network is NULL");
    return NULL;
  }
  size_t frame_count = (size_t)network->graph.subgraph_count;
  tw_buffer memory = {.budget = &network->budget};
  (void)tw_buffer_reserve(&memory, sizeof(twite_runner) + frame_count * sizeof(tw_frame_pair));
  twite_runner *runner = memory.data;
  if (runner) {
    runner->memory = memory;
    runner->context.network = tw_network_retain(network);
    runner->context.frames = runner->frames;
    runner->context.state.region.budget = &network->budget;
  }
  if (runner ? start(runner, options, error) : tw_fail_memory(error)) return runner;
  tw_budget_explain(&network->budget, error);
  twite_runner_release(runner);
  return NULL;
}

twite_runner *twite_open(const char *path, const twite_options *options, twite_error *error) {
  twite_model *model = twite_model_from_file(path, error);
  twite_network *network = model ? twite_network_create(model, options, error) : NULL;
  twite_runner *runner = network ? twite_runner_create(network, options, error) : NULL;
  twite_network_release(network);
  twite_model_release(model);
  return runner;
}

void twite_runner_release(twite_runner *runner) {
  if (!runner) return;
  twite_network *network = runner->context.network;
  tw_pool_destroy(runner->context.pool);
  tw_state_release(&runner->context.state);
  for (int32_t s = 0; s < network->graph.subgraph_count; s++) {
    tw_frame_destroy(runner->frames[s].selected);
    tw_frame_destroy(runner->frames[s].called);
  }
  tw_buffer memory = runner->memory;
  tw_buffer_free(&memory);
  twite_network_release(network);
}

const twite_model *twite_runner_model(const twite_runner *runner) {
  return runner ? runner->context.network->model : NULL;
}

const twite_network *twite_runner_network(const twite_runner *runner) {
  return runner ? runner->context.network : NULL;
}

twite_status twite_runner_select(twite_runner *runner, int subgraph, twite_error *error) {
  ENSURE_ERROR(error);
  return status_of(
      runner, require_runner(runner, error) && select_subgraph(runner, subgraph, error), error);
}

twite_tensor *twite_runner_tensor(twite_runner *runner, int index) {
  if (!runner) return NULL;
  /* Tensors that passes add come after the file's own, and are not the caller's business. */
  int count =
      twite_model_tensor_count(twite_runner_model(runner), runner->selected->subgraph->index);
  return index >= 0 && index < count ? &runner->selected->tensors[index] : NULL;
}

static twite_tensor *tensor_at(twite_runner *runner, tw_indices list, int position) {
  bool listed = position >= 0 && position < list.count;
  return listed ? &runner->selected->tensors[list.items[position]] : NULL;
}

twite_tensor *twite_runner_input(twite_runner *runner, int position) {
  return runner ? tensor_at(runner, runner->selected->subgraph->inputs, position) : NULL;
}

twite_tensor *twite_runner_output(twite_runner *runner, int position) {
  return runner ? tensor_at(runner, runner->selected->subgraph->outputs, position) : NULL;
}

static bool require_own_tensor(twite_runner *runner, const tw_tensor *tensor, twite_error *error) {
  if (!require_runner(runner, error)) return false;
  if (tensor && twite_runner_tensor(runner, tensor->index) == tensor) return true;
  return tw_fail(error, TWITE_BAD_ARGUMENT, "the tensor is not one of the selected subgraph's");
}

/* Moves a tensor that owns its memory to a new shape or binding. A failure changes nothing. */
static bool rehouse(tw_tensor *tensor, const tw_shape *shape, tw_buffer binding,
                    twite_error *error) {
  tw_buffer previous = tensor->binding;
  tensor->binding = binding;
  if (tw_tensor_resize(tensor, shape, error)) return true;
  tensor->binding = previous;
  return false;
}

/* An input that was once large would otherwise hold the budget for ever. */
static void trim_storage(tw_tensor *input) {
  tw_buffer smaller = {.budget = input->storage.budget};
  if (!tw_buffer_is_wasteful(&input->storage, input->bytes)) return;
  if (!tw_buffer_reserve(&smaller, input->bytes)) return;
  tw_buffer_free(&input->storage);
  input->storage = smaller;
  input->data = smaller.data;
}

static bool resize(twite_runner *runner, tw_tensor *input, int rank, const int32_t *dims,
                   twite_error *error) {
  if (!require_own_tensor(runner, input, error)) return false;
  if (input->origin != TW_INPUT && input->origin != TW_VARIABLE) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, TW_TENSOR " is not an input", TW_OF(input));
  }
  tw_shape shape;
  if (!tw_shape_from_caller(rank, dims, &shape, error)) return false;
  if (tw_shape_equal(&shape, &input->shape)) return true;
  if (!rehouse(input, &shape, (tw_buffer){0}, error)) return false;
  trim_storage(input);
  tw_tensor_clear(input);
  tw_frame_unplan(runner->selected, 0);
  return true;
}

twite_status twite_runner_resize(twite_runner *runner, twite_tensor *input, int rank,
                                 const int32_t *shape, twite_error *error) {
  ENSURE_ERROR(error);
  return status_of(runner, resize(runner, input, rank, shape, error), error);
}

static bool bind(twite_runner *runner, tw_tensor *tensor, tw_buffer binding, twite_error *error) {
  if (!require_own_tensor(runner, tensor, error)) return false;
  if (tensor->origin != TW_INPUT && (tensor->origin != TW_COMPUTED || !tensor->readable)) {
    return tw_fail(error, TWITE_BAD_ARGUMENT,
                   TW_TENSOR " is neither an input nor an output that runs compute", TW_OF(tensor));
  }
  size_t alignment = tw_type_alignment(tensor->type);
  if ((uintptr_t)binding.data % alignment != 0) {
    return tw_fail(error, TWITE_BAD_ARGUMENT,
                   "a buffer for " TW_TENSOR " must be aligned to %zu bytes", TW_OF(tensor),
                   alignment);
  }
  runner->selected->protection.is_current = false;
  if (tensor->origin == TW_INPUT) return rehouse(tensor, &tensor->shape, binding, error);
  /* Swapping one buffer for another keeps the plan, which is what makes double buffering cheap. */
  if (tensor->binding.data && binding.data && tensor->data && tensor->bytes <= binding.capacity) {
    tensor->data = binding.data;
  } else {
    tw_frame_unplan(runner->selected, 0);
  }
  tensor->binding = binding;
  return true;
}

twite_status twite_runner_bind(twite_runner *runner, twite_tensor *tensor, void *buffer,
                               size_t size, twite_error *error) {
  ENSURE_ERROR(error);
  return status_of(runner, bind(runner, tensor, (tw_buffer){buffer, size, NULL}, error), error);
}

/* TensorFlow vets the shapes of Flex operators only when they run. Its users therefore prepare a
 * model before they resize it, even if the stored stand-ins for open dimensions do not fit. */
static bool may_await_resize(const tw_frame *frame) {
  const tw_subgraph *subgraph = frame->subgraph;
  bool has_flex = false, has_stand_in = false;
  for (int32_t n = 0; n < subgraph->node_count; n++) {
    has_flex |= tw_flex_operator(subgraph->nodes[n].name) != NULL;
  }
  for (int32_t i = 0; i < subgraph->inputs.count; i++) {
    const tw_tensor *stored = &subgraph->tensors[subgraph->inputs.items[i]];
    bool is_open = stored->shape.rank == 0 || !tw_shape_equal(stored->signature, &stored->shape);
    has_stand_in |= is_open && tw_shape_equal(&frame->tensors[stored->index].shape, &stored->shape);
  }
  return has_flex && has_stand_in;
}

twite_status twite_runner_prepare(twite_runner *runner, twite_error *error) {
  ENSURE_ERROR(error);
  if (!require_runner(runner, error) || !tw_source_hold(source_of(runner), error)) {
    return error->status;
  }
  tw_interrupt_arm(&runner->context.interrupt);
  set_busy(runner, true);
  bool succeeded = tw_frame_prepare(runner->selected, error) ||
                   (error->status == TWITE_BAD_SHAPE && may_await_resize(runner->selected));
  set_busy(runner, false);
  return status_of(runner, succeeded, error);
}

twite_status twite_runner_run(twite_runner *runner, twite_error *error) {
  ENSURE_ERROR(error);
  if (!require_runner(runner, error) || !tw_source_hold(source_of(runner), error)) {
    return error->status;
  }
  tw_interrupt_arm(&runner->context.interrupt);
  set_busy(runner, true);
  tw_state_begin_run(&runner->context.state);
  uint64_t mode = tw_flush_denormals();
  bool succeeded = tw_frame_run(runner->selected, 0, error);
  tw_restore_float_mode(mode);
  if (!succeeded) tw_frame_forget_strings(runner->selected);
  if (!succeeded && error->status == TWITE_OUT_OF_MEMORY) tw_frame_shed(runner->selected);
  set_busy(runner, false);
  return status_of(runner, succeeded, error);
}

void twite_runner_cancel(twite_runner *runner) {
  if (runner) atomic_store(&runner->context.interrupt.cancelled, true);
}

twite_status twite_runner_set_deadline(twite_runner *runner, double seconds, twite_error *error) {
  ENSURE_ERROR(error);
  return status_of(runner,
                   require_runner(runner, error) &&
                       tw_interrupt_set_limit(&runner->context.interrupt, seconds, error),
                   error);
}

static bool set_threads(twite_runner *runner, int threads, twite_error *error) {
  if (!require_runner(runner, error)) return false;
  if (threads < 1 || threads > TW_MAX_THREADS) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "the thread count is %d, but must be 1 to %d",
                   threads, TW_MAX_THREADS);
  }
  tw_pool *pool = threads > 1 ? tw_pool_create(threads, error) : NULL;
  if (threads > 1 && !pool) return false;
  for (int32_t s = 0; s < runner->context.network->graph.subgraph_count; s++) {
    if (runner->frames[s].selected) tw_frame_unplan(runner->frames[s].selected, 0);
    if (runner->frames[s].called) tw_frame_unplan(runner->frames[s].called, 0);
  }
  tw_pool_destroy(runner->context.pool);
  runner->context.pool = pool;
  return true;
}

twite_status twite_inspect_set_threads(twite_runner *runner, int threads, twite_error *error) {
  ENSURE_ERROR(error);
  return status_of(runner, set_threads(runner, threads, error), error);
}

void twite_runner_reset(twite_runner *runner) {
  if (!require_runner(runner, NULL)) return;
  tw_state_reset(&runner->context.state);
  for (int32_t s = 0; s < runner->context.network->graph.subgraph_count; s++) {
    const tw_frame_pair *pair = &runner->frames[s];
    if (pair->called) tw_frame_reset(pair->called);
    if (!pair->selected) continue;
    tw_frame_reset(pair->selected);
    tw_frame_forget_strings(pair->selected); /* they may point into a table */
  }
}

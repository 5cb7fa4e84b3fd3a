/* ARG_MAX and ARG_MIN. */
#include "backends/cpu/operators.h"
#include "backends/cpu/reduce/reduce.h"

typedef struct arg_extreme {
  const tw_tensor *input, *output;
  tw_search_kernel *kernel;
  tw_search search;
  size_t input_stride, output_stride, tasks;
} arg_extreme;

static void run_task(const void *context, size_t task, int thread) {
  const arg_extreme *a = ((const tw_job *)context)->state;
  tw_search search = a->search;
  size_t first = tw_share_start(search.outer, a->tasks, task);
  search.outer = tw_share_start(search.outer, a->tasks, task + 1) - first;
  search.input = (const char *)a->input->data + first * a->input_stride;
  search.output = (char *)a->output->data + first * a->output_stride;
  a->kernel(&search);
  (void)thread;
}

static bool run(void *state, const tw_workspace *workspace) {
  const arg_extreme *a = state;
  return tw_run_tasks(a, workspace, a->tasks > 1, a->tasks, run_task);
}

static bool lower(tw_partition *partition, tw_call *call) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  const tw_shape *shape = &input->shape;
  int axis = (int)tw_tensor_integer(call->inputs[1], 0);
  if (axis < 0) axis += shape->rank;
  tw_search search = {tw_shape_span(shape, 0, axis),
                      (size_t)shape->dims[axis],
                      tw_shape_span(shape, axis + 1, shape->rank),
                      .is_unsigned = input->type == TWITE_UINT8,
                      .is_minimum = call->node->code == TW_ARG_MIN,
                      .is_wide = output->type == TWITE_INT64};
  if (search.extent > TW_LONGEST_SEARCH) return tw_lower_on_reference(partition, call);
  arg_extreme *a = TW_PLAN_NEW(partition, arg_extreme, 1);
  if (!a || !tw_emit(partition->lowering, call->node, "search", run, a)) return false;
  const tw_kernels *kernels =
      tw_kernels_for_rows(partition, search.inner > 1 ? search.inner : search.extent, true);
  double cycles = (double)tw_tensor_count(input) / 8 + 4 * (double)tw_tensor_count(output);
  size_t tasks = tw_task_count(partition, cycles);
  *a = (arg_extreme){
      .input = input,
      .output = output,
      .kernel = tw_is_byte(input) ? kernels->reduce.search_bytes : kernels->reduce.search_floats,
      .search = search,
      .input_stride = input->bytes / search.outer,
      .output_stride = output->bytes / search.outer,
      .tasks = TW_MIN(tasks, search.outer),
  };
  return true;
}

static const char *decline(const tw_subgraph *subgraph, const tw_node *node) {
  const tw_tensor *input = tw_node_input(subgraph, node, 0);
  return input->type == TWITE_FLOAT32 || tw_is_byte(input) ? NULL : TW_DECLINE_TYPES;
}

const tw_cpu_op tw_cpu_arg_extreme = {decline, .lower = lower};

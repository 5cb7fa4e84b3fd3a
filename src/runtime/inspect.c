#include "base/selection.h"
#include "ops/flex/table.h"
#include "ops/table.h"
#include "runtime/runner.h"
#include "twite_inspect.h"

bool twite_inspect_backend(const char *name, twite_error *error) {
  twite_options options = {.size = sizeof options, .backends = name, .no_fallback = true};
  tw_backend_list list;
  bool is_usable = tw_backend_list_open(&options, &list, error);
  tw_backend_list_close(&list);
  return is_usable;
}

_Static_assert(TWITE_MAX_THREADS == TW_MAX_THREADS, "the command offers what the pool allows");

bool twite_inspect_operator(int index, const char **name, const char **types) {
  for (tw_opcode code = 0; code < TW_OPCODE_COUNT; code++) {
    if (!tw_opcode_op(code) || index-- != 0) continue;
    *name = tw_opcode_name(code);
    *types = tw_opcode_op(code)->types;
    return true;
  }
  const tw_op *flex = tw_flex_operator_at((size_t)index, name);
  if (flex) *types = flex->types;
  return flex != NULL;
}

twite_network *twite_inspect_network(twite_model *model, const twite_options *options,
                                     twite_error *error) {
  return tw_network_build(model, options, error);
}

const char *twite_inspect_device(const twite_network *network, bool *is_stand_in) {
  *is_stand_in = false;
  if (!TW_KEEPS(OPENCL)) return NULL;
  const void *device = tw_backend_shared(&network->backends, &tw_backend_opencl);
  return device ? tw_opencl_hooks.name(device, is_stand_in) : NULL;
}

static const tw_subgraph *subgraph_at(const twite_network *network, int index) {
  bool exists = index >= 0 && index < network->graph.subgraph_count;
  return exists ? &network->graph.subgraphs[index] : NULL;
}

static const tw_node *node_at(const twite_network *network, int subgraph, int position) {
  const tw_subgraph *found = subgraph_at(network, subgraph);
  return found && position >= 0 && position < found->node_count ? &found->nodes[position] : NULL;
}

bool twite_inspect_node(const twite_network *network, int subgraph, int position,
                        twite_node_report *report) {
  const tw_node *node = node_at(network, subgraph, position);
  if (!node) return false;
  *report = (twite_node_report){node->index, node->name, node->obstacle,
                                node->backend ? node->backend->name : NULL, node->declined};
  return true;
}

const int32_t *twite_inspect_operands(const twite_network *network, int subgraph, int position,
                                      bool outputs, int *count) {
  const tw_node *node = node_at(network, subgraph, position);
  tw_indices operands = !node ? (tw_indices){0} : outputs ? node->outputs : node->inputs;
  *count = operands.count;
  return operands.items;
}

const twite_tensor *twite_inspect_tensor(const twite_network *network, const twite_runner *runner,
                                         int subgraph, int index) {
  const tw_subgraph *found = runner ? runner->selected->subgraph : subgraph_at(network, subgraph);
  if (!found || index < 0 || index >= found->tensor_count) return NULL;
  return runner ? &runner->selected->tensors[index] : &found->tensors[index];
}

void twite_inspect_memory(const twite_runner *runner, twite_memory_report *report) {
  twite_network *network = runner->context.network;
  const tw_frame *frame = runner->selected;
  *report = (twite_memory_report){atomic_load(&network->budget.used),
                                  network->cache.region.total - network->cache.slab_left, 0};
  for (int32_t s = 0; s < frame->planned_count; s++) {
    report->activations += frame->stages[s].arena.capacity;
  }
}

void twite_inspect_profile(twite_runner *runner, bool enabled) {
  runner->context.profiling = enabled;
}

static const tw_step *step_at(const tw_frame *frame, size_t at) {
  for (int32_t s = 0; s < frame->planned_count; at -= frame->stages[s++].step_count) {
    if (at < frame->stages[s].step_count) return &frame->stages[s].steps[at];
  }
  return NULL;
}

bool twite_inspect_step(const twite_runner *runner, int position, twite_step_report *report) {
  const tw_step *step = step_at(runner->selected, (size_t)position);
  if (!step) return false;
  *report = (twite_step_report){step->node->index, step->node->name, step->kernel,
                                step->multiply_adds, step->nanoseconds};
  return true;
}

int twite_inspect_step_node(const twite_runner *runner, int position) {
  const tw_step *step = step_at(runner->selected, (size_t)position);
  return step ? (int)(step->node - runner->selected->subgraph->nodes) : -1;
}

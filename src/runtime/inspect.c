#include "ops/table.h"
#include "runtime/runner.h"
#include "twite_inspect.h"

const char *twite_inspect_isa(int index) {
  return index >= 0 && index <= (int)tw_isa_of_cpu() ? tw_isa_name((tw_isa)index) : NULL;
}

bool twite_inspect_operator(int index, const char **name, const char **types) {
  for (tw_opcode code = 0; code < TW_OPCODE_COUNT; code++) {
    if (!tw_opcode_op(code) || index-- != 0) continue;
    *name = tw_opcode_name(code);
    *types = tw_opcode_op(code)->types;
    return true;
  }
  return false;
}

twite_network *twite_inspect_network(twite_model *model, const twite_options *options,
                                     twite_error *error) {
  return tw_network_build(model, options, error);
}

bool twite_inspect_node(const twite_network *network, int subgraph, int position,
                        twite_node_report *report) {
  if (subgraph < 0 || subgraph >= network->graph.subgraph_count) return false;
  const tw_subgraph *found = &network->graph.subgraphs[subgraph];
  if (position < 0 || position >= found->node_count) return false;
  const tw_node *node = &found->nodes[position];
  *report = (twite_node_report){node->index, node->name, node->obstacle,
                                node->backend ? node->backend->name : NULL, node->declined};
  return true;
}

void twite_inspect_profile(twite_runner *runner, bool enabled) {
  runner->context.profiling = enabled;
}

bool twite_inspect_step(const twite_runner *runner, int position, twite_step_report *report) {
  const tw_frame *frame = runner->selected;
  size_t at = (size_t)position;
  for (int32_t s = 0; s < frame->planned_count; at -= frame->stages[s++].step_count) {
    if (at >= frame->stages[s].step_count) continue;
    const tw_step *step = &frame->stages[s].steps[at];
    *report = (twite_step_report){step->node->index, step->node->name, step->kernel,
                                  step->multiply_adds, step->nanoseconds};
    return true;
  }
  return false;
}

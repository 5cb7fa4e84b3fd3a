/* Plans as text. The plan graph is dropped once the steps exist, so the text comes from planning
 * again. */
#include "plan/dump.h"
#include "runtime/runner.h"
#include "twite_inspect.h"

static void print_steps(const tw_printer *printer, const tw_stage *stage,
                        const tw_plan_node *node) {
  tw_print(printer, "  # %s", node->backend->name);
  for (size_t i = 0; i < node->step_count; i++) {
    tw_print(printer, "%s %s", i ? "," : ":", stage->steps[node->first_step + i].kernel);
  }
  tw_print(printer, "; operators");
  tw_print_credits(printer, node);
}

static void print_stage(const void *context, const tw_frame *frame, int32_t index,
                        const tw_plan *plan) {
  const tw_printer *printer = context;
  if (frame->staging->stage_count > 1) tw_print(printer, "# stage %d\n", (int)index);
  TW_EACH_NODE(node, plan) {
    TW_EACH_MEMBER(member, node) {
      if (member != node) tw_print(printer, "| ");
      tw_print_node(printer, member);
      if (member == node) print_steps(printer, &frame->stages[index], node);
      tw_print(printer, "\n");
    }
  }
}

static bool plan_again(twite_runner *runner, tw_plan_watch *watch, const void *watcher,
                       twite_error *error) {
  runner->context.plan_watch = watch, runner->context.plan_watcher = watcher;
  tw_frame_unplan(runner->selected, 0);
  bool is_planned = twite_runner_prepare(runner, error) == TWITE_OK;
  runner->context.plan_watch = NULL;
  return is_planned;
}

bool twite_inspect_plan(twite_runner *runner, void (*print)(void *context, const char *text),
                        void *context, twite_error *error) {
  tw_printer printer = {print, context};
  if (!plan_again(runner, print_stage, &printer, error)) return false;
  const tw_frame *frame = runner->selected;
  if (frame->planned_count < frame->staging->stage_count) {
    tw_print(&printer, "# From stage %d on, shapes depend on values that only a run gives.\n",
             (int)frame->planned_count);
  }
  return true;
}

static void note_hosts(const void *context, const tw_frame *frame, int32_t index,
                       const tw_plan *plan) {
  int32_t *hosts = *(int32_t *const *)context;
  const tw_node *nodes = frame->subgraph->nodes;
  TW_EACH_NODE(node, plan) {
    TW_EACH_MEMBER(member, node) {
      for (const tw_credit *credit = member->credits; credit; credit = credit->next) {
        hosts[credit->node - nodes] = (int32_t)(node->call->node - nodes);
      }
    }
  }
  /* An operator such as a SPLIT can be in several nodes, and is shown with its own if it has one.
   */
  TW_EACH_NODE(node, plan) {
    if (node->step_count > 0) hosts[node->call->node - nodes] = (int32_t)(node->call->node - nodes);
  }
  (void)index;
}

bool twite_inspect_hosts(twite_runner *runner, int32_t *hosts, twite_error *error) {
  for (int32_t n = 0; n < runner->selected->subgraph->node_count; n++) hosts[n] = n;
  return plan_again(runner, note_hosts, &hosts, error);
}

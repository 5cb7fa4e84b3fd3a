/* twite info --plan */
#include "report.h"

static void print_piece(void *stream, const char *text) { fputs(text, stream); }

static bool print_plan(const overview *all, int subgraph) {
  survey part;
  twite_error error;
  bool is_done = survey_open(all, subgraph, &part);
  if (is_done && !part.is_planned) {
    is_done = fail("subgraph %d has no plan: %s", subgraph,
                   part.plan_failure ? part.plan_failure : "the model cannot run");
  } else if (is_done && !twite_inspect_plan(part.open.runner, print_piece, stdout, &error)) {
    is_done = fail("%s", error.message);
  }
  survey_close(&part);
  return is_done;
}

static bool is_entry(const twite_model *model, int subgraph) {
  for (int i = 0; i < twite_model_signature_count(model); i++) {
    if (twite_model_signature(model, i)->subgraph == subgraph) return true;
  }
  return subgraph == 0;
}

bool print_plans(const overview *all) {
  for (int subgraph = 0; subgraph < twite_model_subgraph_count(all->model); subgraph++) {
    if (!is_entry(all->model, subgraph)) continue;
    if (subgraph > 0) printf("\n# subgraph %d\n", subgraph);
    if (!print_plan(all, subgraph)) return false;
  }
  return true;
}

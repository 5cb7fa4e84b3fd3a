/* twite info */
#include <string.h>

#include "command.h"
#include "report.h"

static struct {
  const char *dot;
  bool lists_nodes, prints_plan, optimised;
} asked;

static const option options[] = {
    {0, "nodes", NULL, "list each node with its result, MACs, backend and kernel",
     .flag = &asked.lists_nodes},
    {0, "plan", NULL, "print only the plan: each step with its operands, after all fusion",
     .flag = &asked.prints_plan},
    {0, "dot", "FILE", "write the graph for Graphviz; with -, print only that", .text = &asked.dot},
    {0, "optimised", NULL, "draw the graph as it runs: after the passes, fused, and by backend",
     .flag = &asked.optimised},
    {0, "optimized", NULL, NULL, .flag = &asked.optimised},
    {0}};

static bool describe(const overview *all, bool json) {
  if (!all->model && (asked.dot || asked.prints_plan)) return fail("%s", all->fault.message);
  if (asked.optimised && !asked.dot) return fail("--optimised goes with --dot FILE");
  if (asked.prints_plan) {
    return json || asked.dot || asked.lists_nodes ? fail("--plan goes with no other kind of report")
                                                  : print_plans(all);
  }
  if (asked.dot && strcmp(asked.dot, "-") == 0) {
    return json ? fail("--dot - and --json cannot share standard output")
                : write_graph(all, asked.optimised, stdout);
  }
  if (asked.dot && !save_graph(all, asked.optimised, asked.dot)) return false;
  return json ? print_overview_json(all) : print_overview(all, asked.lists_nodes);
}

static exit_status info(const arguments *given) {
  overview all;
  bool done = overview_open(&given->session, &all) && describe(&all, given->json);
  overview_close(&all);
  return done ? EXIT_OK : EXIT_BAD_INPUT;
}

const command info_command = {
    .name = "info",
    .summary = "Show a model's inputs, outputs and operators, and what would run them",
    .usage = "MODEL [options]",
    .description =
        "Also shows its signatures, quantization and metadata, its multiply-adds, and the\n"
        "memory that it needs. A model that cannot run is described too, with the reasons.",
    .example = "mobilenet.tflite --nodes --dot graph.dot",
    .takes = TAKES_SHAPES | TAKES_ENGINE,
    .options = options,
    .run = info,
};

/* A model as a graph in Graphviz's DOT language. */
#include <stdlib.h>
#include <string.h>

#include "report.h"

#define SHOWN_NAME_BYTES 100
#define SHOWN_CONSTANTS 6

/* One subgraph, before or after optimisation. */
typedef struct sheet {
  FILE *stream;
  const survey *part;
  bool optimised;
  const char *first_backend;
  const surveyed_node *nodes;
  int node_count, tensor_count;
  int *writers;    /* by tensor: a node's position, or -1 */
  int *next_fused; /* by node: the next of its step, or -1 */
  bool *is_input;  /* by tensor */
} sheet;

/* Within a quoted label, where Graphviz acts on backslashes and on HTML's entities. */
static void put_line(FILE *stream, const char *text) {
  size_t size = strlen(text);
  char *printable = printable_bytes(text, size < SHOWN_NAME_BYTES ? size : SHOWN_NAME_BYTES);
  for (const char *c = printable; *c; c++) {
    if (*c == '"' || *c == '\\') fputc('\\', stream);
    fputc(*c, stream);
    if (*c == '&') fputs("amp;", stream);
  }
  fputs(size > SHOWN_NAME_BYTES ? "...\\n" : "\\n", stream);
  free(printable);
}

/* Shapes in the file may be stale, so planned ones are used where the plan has the tensor. */
static const twite_tensor *tensor_at(const sheet *page, int32_t index) {
  if (page->optimised) return survey_tensor(page->part, index);
  const twite_tensor *own = twite_model_tensor(page->part->model, page->part->subgraph, index);
  bool is_computed = own && (page->writers[index] >= 0 || page->is_input[index]);
  return is_computed && page->part->is_planned ? survey_tensor(page->part, index) : own;
}

static void put_port(const sheet *page, const char *role, int position, int number,
                     const twite_tensor *tensor) {
  fprintf(page->stream, "    s%d_%s%d [shape=ellipse, fillcolor=\"#eeeeee\", label=\"%s %d\\n",
          page->part->subgraph, role, number, role, position);
  put_line(page->stream, twite_tensor_name(tensor));
  fputs("\"];\n", page->stream);
}

static bool has_source(const sheet *page, int32_t tensor) {
  return tensor >= 0 && (page->writers[tensor] >= 0 || page->is_input[tensor]);
}

static void put_edge(const sheet *page, int32_t tensor, const char *role, int number) {
  int subgraph = page->part->subgraph, writer = page->writers[tensor];
  fprintf(page->stream, "    s%d_%s%d -> s%d_%s%d [label=\" %s\"];\n", subgraph,
          writer < 0 ? "input" : "node", writer < 0 ? (int)tensor : page->nodes[writer].step_owner,
          subgraph, role, number, tensor_text(tensor_at(page, tensor)).text);
}

static void put_operator(const sheet *page, const surveyed_node *node) {
  fprintf(page->stream, "%d  ", (int)node->report.operator_index);
  put_line(page->stream, node->report.name);
  for (int i = 0, shown = 0; !page->optimised && i < node->input_count; i++) {
    const twite_tensor *operand = tensor_at(page, node->inputs[i]);
    if (!operand || has_source(page, node->inputs[i]) || shown++ > SHOWN_CONSTANTS) continue;
    if (twite_tensor_is_variable(operand)) fputs("state ", page->stream);
    put_line(page->stream, shown > SHOWN_CONSTANTS ? "..." : tensor_text(operand).text);
  }
}

static const char *color_of(const twite_node_report *node) {
  if (node->obstacle) return "#f6b8b8";
  if (!node->backend) return "#ffffff";
  if (strcmp(node->backend, "ref") == 0) return "#fbe3b0";
  return strcmp(node->backend, "cpu") == 0 ? "#cfe3f7" : "#cdebcf";
}

static void put_step(const sheet *page, int first) {
  const surveyed_node *owner = &page->nodes[page->nodes[first].step_owner];
  fprintf(page->stream, "    s%d_node%d [fillcolor=\"%s\", label=\"", page->part->subgraph,
          owner->step_owner, color_of(&owner->report));
  for (int n = first; n >= 0; n = page->next_fused[n]) put_operator(page, &page->nodes[n]);
  if (page->optimised) {
    phrase how = {0};
    phrase_add(&how, owner->kernel ? "%s: %s" : "%s", fate_of(&owner->report).taker, owner->kernel);
    put_line(page->stream, how.text);
    if (owner->report.obstacle) put_line(page->stream, owner->report.obstacle);
    if (owner->report.declined) {
      fprintf(page->stream, "%s declines: ", page->first_backend);
      put_line(page->stream, owner->report.declined);
    }
  }
  fputs("\"];\n", page->stream);
}

static void put_steps(sheet *page) {
  int *first = allocate((size_t)page->node_count, sizeof *first); /* by owner, counted from 1 */
  for (int n = page->node_count - 1; n >= 0; n--) {
    page->next_fused[n] = first[page->nodes[n].step_owner] - 1;
    first[page->nodes[n].step_owner] = n + 1;
  }
  for (int n = 0; n < page->node_count; n++) {
    if (first[n]) put_step(page, first[n] - 1);
  }
  free(first);
}

/* One edge for each tensor that a step takes from outside itself. */
static void put_edges(const sheet *page) {
  int *last_reader = allocate((size_t)page->tensor_count, sizeof *last_reader); /* from 1 */
  for (const surveyed_node *node = page->nodes; node < page->nodes + page->node_count; node++) {
    for (int i = 0; i < node->input_count; i++) {
      int32_t tensor = node->inputs[i];
      if (!has_source(page, tensor) || last_reader[tensor] == node->step_owner + 1) continue;
      last_reader[tensor] = node->step_owner + 1;
      int writer = page->writers[tensor];
      if (writer < 0 || page->nodes[writer].step_owner != node->step_owner) {
        put_edge(page, tensor, "node", node->step_owner);
      }
    }
  }
  free(last_reader);
}

static void put_subgraph(sheet *page) {
  const twite_model *model = page->part->model;
  int subgraph = page->part->subgraph;
  page->writers = find_writers(page->nodes, page->node_count, page->tensor_count);
  page->next_fused = allocate((size_t)page->node_count, sizeof *page->next_fused);
  page->is_input = allocate((size_t)page->tensor_count, sizeof *page->is_input);
  fprintf(page->stream, "  subgraph cluster_%d {\n    label=\"subgraph %d\\n", subgraph, subgraph);
  const twite_signature *signature;
  for (int i = 0; (signature = twite_model_signature(model, i)); i++) {
    if (signature->subgraph == subgraph) put_line(page->stream, signature->key);
  }
  fputs("\";\n", page->stream);
  const twite_tensor *port;
  for (int i = 0; (port = twite_model_input(model, subgraph, i)); i++) {
    page->is_input[twite_tensor_index(port)] = true;
    put_port(page, "input", i, twite_tensor_index(port), port);
  }
  put_steps(page);
  put_edges(page);
  for (int i = 0; (port = twite_model_output(model, subgraph, i)); i++) {
    put_port(page, "output", i, i, port);
    if (has_source(page, twite_tensor_index(port)))
      put_edge(page, twite_tensor_index(port), "output", i);
  }
  fputs("  }\n", page->stream);
  free(page->is_input);
  free(page->next_fused);
  free(page->writers);
}

static surveyed_node *list_operators(const twite_model *model, int subgraph, int count) {
  surveyed_node *nodes = allocate((size_t)count, sizeof *nodes);
  for (int i = 0; i < count; i++) {
    nodes[i].report = (twite_node_report){.operator_index = i,
                                          .name = twite_model_operator_name(model, subgraph, i)};
    nodes[i].inputs = twite_model_operator_inputs(model, subgraph, i, &nodes[i].input_count);
    nodes[i].outputs = twite_model_operator_outputs(model, subgraph, i, &nodes[i].output_count);
    nodes[i].step_owner = i;
  }
  return nodes;
}

static void put_survey(const overview *all, const survey *part, bool optimised, FILE *stream) {
  sheet page = {.stream = stream,
                .part = part,
                .optimised = optimised,
                .first_backend = all->first_backend.text};
  page.node_count =
      optimised ? part->node_count : twite_model_operator_count(part->model, part->subgraph);
  page.tensor_count =
      optimised ? survey_tensor_count(part) : twite_model_tensor_count(part->model, part->subgraph);
  surveyed_node *own =
      optimised ? NULL : list_operators(part->model, part->subgraph, page.node_count);
  page.nodes = optimised ? part->nodes : own;
  put_subgraph(&page);
  free(own);
}

bool write_graph(const overview *all, bool optimised, FILE *stream) {
  if (optimised && !all->network) return fail("%s", all->fault.message);
  fputs(
      "digraph model {\n"
      "  graph [fontname=Helvetica, color=\"#999999\", ranksep=0.3];\n"
      "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"filled,rounded\"];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n",
      stream);
  bool surveyed = true;
  for (int s = 0; surveyed && s < twite_model_subgraph_count(all->model); s++) {
    survey part;
    surveyed = survey_open(all, s, &part);
    if (surveyed) put_survey(all, &part, optimised, stream);
    survey_close(&part);
  }
  fputs("}\n", stream);
  return surveyed;
}

bool save_graph(const overview *all, bool optimised, const char *path) {
  draft *file = draft_open(path);
  if (file && write_graph(all, optimised, file->stream)) return draft_commit(file);
  draft_discard(file);
  return false;
}

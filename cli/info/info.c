/* twite info */
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "common/tensors.h"
#include "twite_inspect.h"

static void print_ports(const twite_model *model, const twite_signature *signature, bool is_input) {
  const twite_port *ports = is_input ? signature->inputs : signature->outputs;
  for (int i = 0; i < (is_input ? signature->input_count : signature->output_count); i++) {
    print_line("  %s '%s' is '%s'", is_input ? "input" : "output", ports[i].name,
               twite_tensor_name(twite_model_tensor(model, signature->subgraph, ports[i].tensor)));
  }
}

static void print_signatures(const twite_model *model) {
  for (int i = 0; i < twite_model_signature_count(model); i++) {
    const twite_signature *signature = twite_model_signature(model, i);
    print_line("%s", "");
    print_line("signature '%s': subgraph %d", signature->key, (int)signature->subgraph);
    print_ports(model, signature, true);
    print_ports(model, signature, false);
  }
}

static void add_quantization(phrase *text, const twite_quantization *quantization) {
  if (quantization->count == 1) {
    phrase_add(text, ", scale %g, zero point %d", quantization->scales[0],
               (int)quantization->zero_points[0]);
  } else if (quantization->count > 1) {
    phrase_add(text, ", %d scales along dimension %d", (int)quantization->count,
               (int)quantization->axis);
  }
}

static phrase channels_text(const float *values) {
  phrase text = {0};
  bool uniform = values[0] == values[1] && values[1] == values[2];
  for (int c = 0; c < (uniform ? 1 : 3); c++) phrase_add(&text, "%s%g", c ? "," : "", values[c]);
  return text;
}

static void print_metadata(const twite_model *model, bool is_input, int position) {
  twite_port_metadata metadata;
  if (!twite_inspect_metadata(model, is_input, position, &metadata)) {
    print_line("    metadata: damaged");
  }
  if (metadata.normalized) {
    print_line("    metadata: mean %s, std %s", channels_text(metadata.mean).text,
               channels_text(metadata.deviation).text);
  }
  if (metadata.label_file) print_line("    metadata: labels in '%s'", metadata.label_file);
}

static void print_tensors(const twite_model *model, int subgraph, bool is_input) {
  const twite_tensor *tensor;
  for (int i = 0;
       (tensor = (is_input ? twite_model_input : twite_model_output)(model, subgraph, i)); i++) {
    phrase text = shape_text(declared_shape_of(tensor));
    if (!shape_equal(declared_shape_of(tensor), shape_of(tensor))) {
      phrase_add(&text, " stored as %s", shape_text(shape_of(tensor)).text);
    }
    add_quantization(&text, twite_tensor_quantization(tensor));
    print_line("  %s %d '%s': %s %s", is_input ? "input" : "output", i, twite_tensor_name(tensor),
               twite_type_name(twite_tensor_type(tensor)), text.text);
    if (subgraph == 0) print_metadata(model, is_input, i);
  }
}

/* What becomes of one operator. */
typedef struct fate {
  const char *name, *taker, *declined;
} fate;

static int compare_fates(const void *first, const void *second) {
  const fate *a = first, *b = second;
  int order = strcmp(a->name, b->name);
  if (order == 0) order = strcmp(a->taker, b->taker);
  return order ? order : strcmp(a->declined, b->declined);
}

static fate fate_of(const twite_node_report *node) {
  if (node->obstacle) return (fate){node->name, "cannot run", ""};
  if (!node->backend) return (fate){node->name, "computed when planning", ""};
  return (fate){node->name, node->backend, node->declined ? node->declined : ""};
}

/* Nodes that passes have brought in count beside the file's own operators. */
static fate *list_fates(const twite_model *model, const twite_network *network, int subgraph,
                        size_t *count) {
  int operator_count = twite_model_operator_count(model, subgraph), node_count = 0;
  twite_node_report node;
  while (twite_inspect_node(network, subgraph, node_count, &node)) node_count++;
  fate *fates = allocate((size_t)operator_count + (size_t)node_count, sizeof *fates);
  *count = (size_t)operator_count;
  for (int i = 0; twite_inspect_node(network, subgraph, i, &node); i++) {
    const char *name = twite_model_operator_name(model, subgraph, node.operator_index);
    bool is_own = name && strcmp(name, node.name) == 0 && !fates[node.operator_index].name;
    fates[is_own ? (size_t)node.operator_index : (*count)++] = fate_of(&node);
  }
  for (int i = 0; i < operator_count; i++) {
    if (fates[i].name) continue;
    fates[i] = (fate){twite_model_operator_name(model, subgraph, i), "optimised away", ""};
  }
  qsort(fates, *count, sizeof *fates, compare_fates);
  return fates;
}

static void print_operators(const twite_model *model, const twite_network *network, int subgraph,
                            const char *backends) {
  const char *first = backends ? backends + strspn(backends, ", ") : "cpu";
  size_t count;
  fate *fates = list_fates(model, network, subgraph, &count);
  if (count) print_line("  %5s  %-28s %s", "count", "operator", "backend");
  for (size_t start = 0, end = 0; start < count; start = end) {
    const fate *group = &fates[start];
    while (end < count && compare_fates(group, &fates[end]) == 0) end++;
    phrase reason = {0};
    if (*group->declined) {
      phrase_add(&reason, " (%.*s declines: %s)", (int)strcspn(first, ", "), first,
                 group->declined);
    }
    print_line("  %5zu  %-28s %s%s", end - start, group->name, group->taker, reason.text);
  }
  free(fates);
}

static void print_subgraph(const twite_model *model, const twite_network *network, int subgraph,
                           const char *backends) {
  print_line("%s", "");
  print_line("subgraph %d: operators %d, tensors %d", subgraph,
             twite_model_operator_count(model, subgraph),
             twite_model_tensor_count(model, subgraph));
  print_tensors(model, subgraph, true);
  print_tensors(model, subgraph, false);
  if (network) print_operators(model, network, subgraph, backends);
}

static phrase types_text(const twite_model *model, int subgraph, int index, bool is_input) {
  int count = 0;
  const int32_t *tensors = (is_input ? twite_model_operator_inputs : twite_model_operator_outputs)(
      model, subgraph, index, &count);
  phrase text = {0};
  for (int i = 0; i < count; i++) {
    const twite_tensor *tensor = twite_model_tensor(model, subgraph, tensors[i]);
    phrase_add(&text, "%s%s", i ? ", " : "",
               tensor ? twite_type_name(twite_tensor_type(tensor)) : "none");
  }
  return text;
}

static void print_obstacles_heading(void) {
  print_line("%s", "");
  print_line("This model cannot run:");
}

static void print_obstacles(const twite_model *model, const twite_network *network) {
  bool listed_any = false;
  for (int s = 0; s < twite_model_subgraph_count(model); s++) {
    twite_node_report node;
    for (int i = 0; twite_inspect_node(network, s, i, &node); i++) {
      if (!node.obstacle) continue;
      if (!listed_any) print_obstacles_heading();
      listed_any = true;
      print_line("  subgraph %d, operator %d, %s (%s) -> (%s): %s", s, (int)node.operator_index,
                 node.name, types_text(model, s, node.operator_index, true).text,
                 types_text(model, s, node.operator_index, false).text, node.obstacle);
    }
  }
}

static exit_status info(const arguments *given) {
  twite_error error;
  twite_model *model = twite_model_from_file(given->session.model, &error);
  twite_network *network =
      model ? twite_inspect_network(model, &given->session.engine, &error) : NULL;
  /* A readable file with a broken graph is still worth describing. */
  if (!model || (!network && error.status != TWITE_BAD_MODEL)) {
    notice("%s", error.message);
    twite_model_release(model);
    return EXIT_BAD_INPUT;
  }
  print_line("%s: subgraphs %d, signatures %d", given->session.model,
             twite_model_subgraph_count(model), twite_model_signature_count(model));
  print_signatures(model);
  for (int s = 0; s < twite_model_subgraph_count(model); s++) {
    print_subgraph(model, network, s, given->session.engine.backends);
  }
  if (network) {
    print_obstacles(model, network);
  } else {
    print_obstacles_heading();
    print_line("  %s", error.message);
  }
  twite_network_release(network);
  twite_model_release(model);
  return EXIT_OK;
}

const command info_command = {
    .name = "info",
    .summary = "Show a model's inputs, outputs and operators, and what would run them",
    .usage = "MODEL [options]",
    .example = "mobilenet.tflite --backends cpu --no-fallback",
    .takes = TAKES_ENGINE,
    .run = info,
};

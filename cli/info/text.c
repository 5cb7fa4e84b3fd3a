/* What `twite info` prints. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

#define SHOWN_METADATA_BYTES 80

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
  if (metadata.value_label_file) {
    print_line("    metadata: labels for its values in '%s'", metadata.value_label_file);
  }
  if (metadata.sample_rate) {
    print_line("    metadata: sound at %" PRIu32 " Hz, channels %" PRIu32, metadata.sample_rate,
               metadata.channels);
  }
  if (metadata.box_form) print_line("    metadata: boxes as %s", box_text(&metadata).text);
  if (metadata.name) {
    print_line("    metadata: '%s'%s%s", metadata.name, metadata.description ? ": " : "",
               metadata.description ? metadata.description : "");
  }
}

static void print_about(const overview *all) {
  const char *topic, *text;
  for (int i = 0; twite_inspect_about(all->model, i, &topic, &text); i++) {
    if (text) print_line("  %s: %s", topic, text);
  }
  for (int i = 0; (topic = twite_inspect_metadata_name(all->model, i)); i++) {
    size_t size;
    twite_model_metadata(all->model, topic, &size);
    phrase value = metadata_text(all->model, topic);
    print_line("  metadata '%s': %zu bytes%s%s", topic, size, *value.text ? ", " : "", value.text);
  }
  for (size_t i = 0; i < all->packed_files.count; i++) {
    print_line("  packed file '%s'", all->packed_files.paths[i]);
  }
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

/* "cpu", or "ref (cpu declines: the reason)". */
static phrase fate_text(const overview *all, fate of) {
  phrase text = {0};
  phrase_add(&text, "%s", of.taker);
  if (*of.declined) phrase_add(&text, " (%s declines: %s)", all->first_backend.text, of.declined);
  return text;
}

static void print_operators(const overview *all, const survey *part) {
  size_t count;
  fate *fates = count_fates(part, &count);
  if (count) print_line("  %5s  %-28s %s", "count", "operator", "backend");
  for (size_t i = 0; i < count; i++) {
    print_line("  %5zu  %-28s %s", fates[i].count, fates[i].name, fate_text(all, fates[i]).text);
  }
  free(fates);
}

static void print_nodes(const overview *all, const survey *part) {
  if (part->node_count == 0) return;
  print_line("  %5s  %-28s %-26s %12s  %s", "index", "node", "result", "MACs", "backend");
  for (const surveyed_node *node = part->nodes; node < part->nodes + part->node_count; node++) {
    const twite_tensor *result = node->output_count ? survey_tensor(part, node->outputs[0]) : NULL;
    phrase runs_as = fate_text(all, fate_of(&node->report));
    if (node->kernel) phrase_add(&runs_as, ", kernel %s", node->kernel);
    if (&part->nodes[node->step_owner] != node) {
      phrase_add(&runs_as, ", fused into %d",
                 (int)part->nodes[node->step_owner].report.operator_index);
    }
    print_line("  %5d  %-28s %-26s %12" PRIu64 "  %s", (int)node->report.operator_index,
               node->report.name, result ? tensor_text(result).text : "", node->multiply_adds,
               runs_as.text);
  }
}

static phrase size_text(size_t size) {
  static const char *const units[] = {"KiB", "MiB", "GiB"};
  double amount = (double)size / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < COUNT(units); unit++) amount /= 1024;
  phrase text = {0};
  phrase_add(&text, "%.1f %s", amount, units[unit]);
  return text;
}

static void print_planned_outputs(const survey *part) {
  for (int i = 0; i < part->open.output_count; i++) {
    shape planned = shape_of(twite_runner_output(part->open.runner, i));
    if (shape_equal(planned, shape_of(twite_model_output(part->model, part->subgraph, i))))
      continue;
    print_line("  output %d is planned as %s", i, shape_text(planned).text);
  }
}

static void print_needs(const survey *part) {
  print_line("  multiply-adds: %" PRIu64 " (%.3g GMAC)%s", part->multiply_adds,
             (double)part->multiply_adds / 1e9, part->is_planned ? "" : ", at the file's shapes");
  if (part->plan_failure)
    print_line("  memory: unknown, as planning fails: %s", part->plan_failure);
  if (!part->is_planned) return;
  print_line("  memory: %s, with %s of packed weights and %s of activations",
             size_text(part->memory.total).text, size_text(part->memory.packed_weights).text,
             size_text(part->memory.activations).text);
  print_planned_outputs(part);
}

static void print_subgraph(const overview *all, const survey *part, bool lists_nodes) {
  print_line("%s", "");
  print_line("subgraph %d: operators %d, tensors %d", part->subgraph,
             twite_model_operator_count(all->model, part->subgraph),
             twite_model_tensor_count(all->model, part->subgraph));
  print_tensors(all->model, part->subgraph, true);
  print_tensors(all->model, part->subgraph, false);
  if (!all->network) return;
  print_operators(all, part);
  if (lists_nodes) print_nodes(all, part);
  print_needs(part);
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

bool print_overview(const overview *all, bool lists_nodes) {
  print_parts(all);
  if (!all->model) return true;
  print_line("%s: subgraphs %d, signatures %d", all->options->model,
             twite_model_subgraph_count(all->model), twite_model_signature_count(all->model));
  print_about(all);
  print_signatures(all->model);
  bool surveyed = true;
  for (int s = 0; surveyed && s < twite_model_subgraph_count(all->model); s++) {
    survey part;
    surveyed = survey_open(all, s, &part);
    if (surveyed) print_subgraph(all, &part, lists_nodes);
    survey_close(&part);
  }
  if (all->network) {
    print_obstacles(all->model, all->network);
  } else {
    print_obstacles_heading();
    print_line("  %s", all->fault.message);
  }
  return surveyed;
}

phrase box_text(const twite_port_metadata *metadata) {
  static const char *const names[][4] = {[TWITE_BOX_SIDES] = {"left", "top", "right", "bottom"},
                                         [TWITE_BOX_CORNER] = {"left", "top", "width", "height"},
                                         [TWITE_BOX_CENTER] = {"x", "y", "width", "height"}};
  phrase text = {0};
  for (int place = 0; place < 4; place++) {
    for (int i = 0; i < 4; i++) {
      if (metadata->box_order[i] == place) phrase_add(&text, "%s, ", names[metadata->box_form][i]);
    }
  }
  phrase_add(&text, "in %s", metadata->box_in_pixels ? "pixels" : "fractions");
  return text;
}

phrase metadata_text(const twite_model *model, const char *name) {
  size_t size, length = 0;
  const char *value = twite_model_metadata(model, name, &size);
  while (size && !value[size - 1]) size--;
  while (length < size && value[length] >= ' ' && value[length] <= '~') length++;
  phrase text = {0};
  if (size && length == size && size <= SHOWN_METADATA_BYTES)
    phrase_add(&text, "%.*s", (int)size, value);
  return text;
}

phrase tensor_text(const twite_tensor *tensor) {
  phrase text = {0};
  phrase_add(&text, "%s %s", twite_type_name(twite_tensor_type(tensor)),
             shape_text(shape_of(tensor)).text);
  return text;
}

/* What `twite info --json` prints. */
#include "common/json.h"

#include <stdlib.h>

#include "report.h"

static json_t *json_channels(const twite_port_metadata *metadata, const float *values) {
  return metadata->normalized ? json_pack("[fff]", values[0], values[1], values[2]) : NULL;
}

static json_t *json_if_text(const char *text) { return text ? json_text(text) : NULL; }
static json_t *json_if_count(uint32_t count) { return count ? json_count(count) : NULL; }

static json_t *json_port_metadata(const twite_model *model, bool is_input, int position) {
  twite_port_metadata said;
  if (!twite_inspect_metadata(model, is_input, position, &said)) {
    return json_pack("{sb}", "damaged", true);
  }
  return json_pack("{so* so* so* so* so* so* so* so* so*}", "name", json_if_text(said.name),
                   "description", json_if_text(said.description), "mean",
                   json_channels(&said, said.mean), "std", json_channels(&said, said.deviation),
                   "labels", json_if_text(said.label_file), "value_labels",
                   json_if_text(said.value_label_file), "sample_rate",
                   json_if_count(said.sample_rate), "channels", json_if_count(said.channels),
                   "boxes", said.box_form ? json_text(box_text(&said).text) : NULL);
}

static json_t *json_ports(const survey *part, bool is_input) {
  json_t *list = json_array();
  const twite_tensor *tensor;
  for (int i = 0; (tensor = (is_input ? twite_model_input : twite_model_output)(part->model,
                                                                                part->subgraph, i));
       i++) {
    json_t *port = json_tensor(tensor);
    json_object_set_new(port, "declared_shape", json_shape(declared_shape_of(tensor)));
    if (part->is_planned) {
      json_object_set_new(port, "planned_shape",
                          json_shape(shape_of(survey_tensor(part, twite_tensor_index(tensor)))));
    }
    if (part->subgraph == 0) {
      json_object_set_new(port, "metadata", json_port_metadata(part->model, is_input, i));
    }
    json_array_append_new(list, port);
  }
  return list;
}

static json_t *json_fate(fate of) {
  return json_pack("{so ss so}", "name", json_text(of.name), "backend", of.taker, "declined",
                   json_text(*of.declined ? of.declined : NULL));
}

static json_t *json_operators(const survey *part) {
  size_t count = 0;
  fate *fates = part->network ? count_fates(part, &count) : NULL;
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) {
    json_t *group = json_fate(fates[i]);
    json_object_set_new(group, "count", json_count(fates[i].count));
    json_array_append_new(list, group);
  }
  free(fates);
  return list;
}

static json_t *json_nodes(const survey *part) {
  json_t *list = json_array();
  for (int i = 0; i < part->node_count; i++) {
    const surveyed_node *node = &part->nodes[i], *owner = &part->nodes[node->step_owner];
    json_t *object = json_fate(fate_of(&node->report));
    json_object_update_new(
        object,
        json_pack("{si so so so so}", "index", (int)node->report.operator_index, "obstacle",
                  json_text(node->report.obstacle), "multiply_adds",
                  json_count(node->multiply_adds), "kernel", json_text(owner->kernel), "fused_into",
                  owner == node ? json_null() : json_integer(owner->report.operator_index)));
    json_array_append_new(list, object);
  }
  return list;
}

static json_t *json_memory(const survey *part) {
  if (!part->is_planned) return json_null();
  return json_pack("{so so so}", "total", json_count(part->memory.total), "packed_weights",
                   json_count(part->memory.packed_weights), "activations",
                   json_count(part->memory.activations));
}

static json_t *json_subgraph(const survey *part) {
  return json_pack("{si si so so so so so so so}", "operator_count",
                   twite_model_operator_count(part->model, part->subgraph), "tensor_count",
                   twite_model_tensor_count(part->model, part->subgraph), "inputs",
                   json_ports(part, true), "outputs", json_ports(part, false), "multiply_adds",
                   part->network ? json_count(part->multiply_adds) : json_null(), "memory",
                   json_memory(part), "plan_failure", json_text(part->plan_failure), "operators",
                   json_operators(part), "nodes", json_nodes(part));
}

static json_t *json_aliases(const twite_model *model, int subgraph, const twite_port *ports,
                            int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++) {
    const char *name = twite_tensor_name(twite_model_tensor(model, subgraph, ports[i].tensor));
    json_array_append_new(
        list, json_pack("{so so}", "name", json_text(ports[i].name), "tensor", json_text(name)));
  }
  return list;
}

static json_t *json_signatures(const twite_model *model) {
  json_t *list = json_array();
  const twite_signature *each;
  for (int i = 0; (each = twite_model_signature(model, i)); i++) {
    json_array_append_new(
        list,
        json_pack("{so si so so}", "key", json_text(each->key), "subgraph", (int)each->subgraph,
                  "inputs", json_aliases(model, each->subgraph, each->inputs, each->input_count),
                  "outputs",
                  json_aliases(model, each->subgraph, each->outputs, each->output_count)));
  }
  return list;
}

static json_t *json_metadata(const overview *all) {
  json_t *about = json_object(), *entries = json_array(), *files = json_array();
  const char *topic, *text;
  for (int i = 0; all->model && twite_inspect_about(all->model, i, &topic, &text); i++) {
    if (text) json_object_set_new(about, topic, json_text(text));
  }
  for (int i = 0; all->model && (topic = twite_inspect_metadata_name(all->model, i)); i++) {
    size_t size;
    twite_model_metadata(all->model, topic, &size);
    phrase value = metadata_text(all->model, topic);
    json_array_append_new(
        entries, json_pack("{so so so}", "name", json_text(topic), "bytes", json_count(size),
                           "text", json_text(*value.text ? value.text : NULL)));
  }
  for (size_t i = 0; i < all->packed_files.count; i++) {
    json_array_append_new(files, json_text(all->packed_files.paths[i]));
  }
  json_object_set_new(about, "entries", entries);
  json_object_set_new(about, "packed_files", files);
  return about;
}

bool print_overview_json(const overview *all) {
  json_t *subgraphs = json_array();
  bool surveyed = true;
  for (int s = 0; surveyed && s < twite_model_subgraph_count(all->model); s++) {
    survey part;
    surveyed = survey_open(all, s, &part);
    if (surveyed) json_array_append_new(subgraphs, json_subgraph(&part));
    survey_close(&part);
  }
  if (surveyed) {
    print_json(json_pack("{so so sb so so so sO}", "model", json_text(all->options->model), "parts",
                         json_parts(all), "can_run", !all->has_obstacles, "fault",
                         json_text(all->network ? NULL : all->fault.message), "metadata",
                         json_metadata(all), "signatures", json_signatures(all->model), "subgraphs",
                         subgraphs));
  }
  json_decref(subgraphs);
  return surveyed;
}

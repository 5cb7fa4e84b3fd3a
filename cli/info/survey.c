#include "survey.h"

#include <stdlib.h>
#include <string.h>

#include "common/work.h"
#include "formats/packed.h"
#include "session/parts.h"

static bool has_obstacles(const overview *all) {
  twite_node_report node;
  for (int s = 0; s < twite_model_subgraph_count(all->model); s++) {
    for (int i = 0; twite_inspect_node(all->network, s, i, &node); i++) {
      if (node.obstacle) return true;
    }
  }
  return false;
}

static int find_part(const twite_bundle *bundle, const char *name) {
  size_t wanted_size, size;
  const void *wanted = twite_bundle_part_data(bundle, name, &wanted_size, NULL);
  const char *each;
  for (int i = 0; wanted && (each = twite_bundle_part_name(bundle, i)); i++) {
    if (twite_bundle_part_data(bundle, each, &size, NULL) == wanted && size == wanted_size)
      return i;
  }
  return -1;
}

bool overview_open(const session_options *options, overview *all) {
  *all = (overview){.options = options, .bundle = twite_bundle_from_file(options->model, NULL)};
  all->part = find_part(all->bundle, options->part);
  all->model = open_model(options->model, options->part, &all->fault);
  if (!all->model && all->bundle && all->fault.status == TWITE_BAD_ARGUMENT && !options->part &&
      !options->signature && !options->shapes.count) {
    all->has_obstacles = true;
    return true;
  }
  if (all->model) all->network = twite_inspect_network(all->model, &options->engine, &all->fault);
  /* A readable file with a broken graph is still worth describing. */
  if (!all->model || (!all->network && all->fault.status != TWITE_BAD_MODEL)) {
    return fail("%s", all->fault.message);
  }
  const char *backends = backends_of(options);
  backends += strspn(backends, ", ");
  phrase_add(&all->first_backend, "%.*s", (int)strcspn(backends, ", "), backends);
  all->has_obstacles = !all->network || has_obstacles(all);
  list_packed_files(all->model, &all->packed_files);
  return find_subgraph(all->model, options, &all->chosen);
}

void overview_close(overview *all) {
  paths_free(&all->packed_files);
  twite_network_release(all->network);
  twite_model_release(all->model);
  twite_bundle_release(all->bundle);
}

static bool is_entry_point(const overview *all, int subgraph) {
  const twite_signature *signature;
  for (int i = 0; (signature = twite_model_signature(all->model, i)); i++) {
    if (signature->subgraph == subgraph) return true;
  }
  return subgraph == 0 || subgraph == all->chosen;
}

/* Each gets a runner of its own, so that its memory is what it alone needs. */
static bool plan(const overview *all, survey *part) {
  if (all->has_obstacles || !is_entry_point(all, part->subgraph)) return true;
  session_options options = *all->options;
  options.signature = NULL;
  options.subgraph = part->subgraph;
  if (part->subgraph != all->chosen) options.shapes.count = 0;
  bool is_asked_for = options.shapes.count || options.engine.memory_budget;
  if (!session_open(&part->open, &options)) return !is_asked_for;
  twite_error error;
  part->is_planned = is_asked_for ? session_prepare(&part->open)
                                  : twite_runner_prepare(part->open.runner, &error) == TWITE_OK;
  if (!part->is_planned && is_asked_for) return false;
  if (part->is_planned) {
    part->network = twite_runner_network(part->open.runner);
    twite_inspect_memory(part->open.runner, &part->memory);
  } else {
    part->plan_failure = format_text("%s", error.message);
  }
  return true;
}

const twite_tensor *survey_tensor(const survey *part, int32_t index) {
  return twite_inspect_tensor(part->network, part->is_planned ? part->open.runner : NULL,
                              part->subgraph, index);
}

static uint64_t count_work(const survey *part, const surveyed_node *node) {
  if (node->output_count == 0) return 0;
  const twite_tensor **inputs = allocate((size_t)node->input_count, sizeof *inputs);
  for (int i = 0; i < node->input_count; i++) inputs[i] = survey_tensor(part, node->inputs[i]);
  uint64_t work = operator_multiply_adds(node->report.name, inputs, node->input_count,
                                         survey_tensor(part, node->outputs[0]));
  free(inputs);
  return work;
}

static void list_nodes(survey *part) {
  twite_node_report report;
  while (twite_inspect_node(part->network, part->subgraph, part->node_count, &report)) {
    part->node_count++;
  }
  part->nodes = allocate((size_t)part->node_count, sizeof *part->nodes);
  for (int i = 0; i < part->node_count; i++) {
    surveyed_node *node = &part->nodes[i];
    twite_inspect_node(part->network, part->subgraph, i, &node->report);
    node->inputs =
        twite_inspect_operands(part->network, part->subgraph, i, false, &node->input_count);
    node->outputs =
        twite_inspect_operands(part->network, part->subgraph, i, true, &node->output_count);
    node->multiply_adds = count_work(part, node);
    node->step_owner = i;
    if (__builtin_add_overflow(part->multiply_adds, node->multiply_adds, &part->multiply_adds)) {
      part->multiply_adds = UINT64_MAX;
    }
  }
}

int *find_writers(const surveyed_node *nodes, int node_count, int tensor_count) {
  int *writers = allocate((size_t)tensor_count, sizeof *writers);
  for (int i = 0; i < tensor_count; i++) writers[i] = -1;
  for (int n = 0; n < node_count; n++) {
    for (int i = 0; i < nodes[n].output_count; i++) {
      if (nodes[n].outputs[i] >= 0) writers[nodes[n].outputs[i]] = n;
    }
  }
  return writers;
}

int survey_tensor_count(const survey *part) {
  int count = 0;
  while (survey_tensor(part, count)) count++;
  return count;
}

/* A step is named by one of its nodes. */
static bool find_steps(survey *part) {
  twite_error error;
  int32_t *hosts = allocate((size_t)part->node_count, sizeof *hosts);
  bool is_planned = twite_inspect_hosts(part->open.runner, hosts, &error);
  twite_step_report step;
  for (int i = 0; twite_inspect_step(part->open.runner, i, &step); i++) {
    int position = twite_inspect_step_node(part->open.runner, i);
    if (strcmp(step.kernel, "opencl.upload") == 0 || strcmp(step.kernel, "opencl.download") == 0) {
      continue;
    }
    if (position >= 0 && position < part->node_count) part->nodes[position].kernel = step.kernel;
  }
  for (int n = 0; n < part->node_count; n++) {
    bool is_fused = !part->nodes[n].kernel && part->nodes[hosts[n]].kernel;
    part->nodes[n].step_owner = is_fused ? hosts[n] : n;
  }
  free(hosts);
  return is_planned || fail("%s", error.message);
}

static bool is_claimed_by_opencl(const surveyed_node *node) {
  return node->report.backend && strcmp(node->report.backend, "opencl") == 0;
}

/* The plan can leave nodes on the host that opencl has claimed. One without a kernel, such as a
 * reshape, goes with the node before it or, at the start of a partition, with the next. */
static void follow_plan(survey *part) {
  const char *kernel = NULL;
  for (int n = 0; n < part->node_count; n++) {
    surveyed_node *node = &part->nodes[n];
    if (!is_claimed_by_opencl(node)) {
      kernel = NULL;
      continue;
    }
    const surveyed_node *next = node, *end = part->nodes + part->node_count;
    while (!next->kernel && !kernel && next + 1 < end && is_claimed_by_opencl(next + 1)) next++;
    if (next->kernel) kernel = next->kernel;
    if (!kernel || strncmp(kernel, "opencl.", strlen("opencl.")) == 0) continue;
    node->report.backend = strcmp(kernel, "reference") == 0 ? "ref" : "cpu";
    node->report.declined = "not worth it at these shapes";
  }
}

bool survey_open(const overview *all, int subgraph, survey *part) {
  *part = (survey){.model = all->model, .network = all->network, .subgraph = subgraph};
  if (!plan(all, part)) return false;
  if (part->network) list_nodes(part);
  if (!part->is_planned) return true;
  if (!find_steps(part)) return false;
  follow_plan(part);
  return true;
}

void survey_close(survey *part) {
  free(part->nodes);
  free(part->plan_failure);
  session_close(&part->open);
}

static int compare_fates(const void *first, const void *second) {
  const fate *a = first, *b = second;
  int order = strcmp(a->name, b->name);
  if (order == 0) order = strcmp(a->taker, b->taker);
  return order ? order : strcmp(a->declined, b->declined);
}

fate fate_of(const twite_node_report *node) {
  if (node->obstacle) return (fate){node->name, "cannot run", "", 1};
  if (!node->backend) return (fate){node->name, "computed when planning", "", 1};
  return (fate){node->name, node->backend, node->declined ? node->declined : "", 1};
}

/* Nodes that passes have brought in count beside the file's own operators. */
fate *count_fates(const survey *part, size_t *count) {
  int operator_count = twite_model_operator_count(part->model, part->subgraph);
  fate *fates = allocate((size_t)operator_count + (size_t)part->node_count, sizeof *fates);
  size_t listed = (size_t)operator_count;
  for (int i = 0; i < part->node_count; i++) {
    const twite_node_report *node = &part->nodes[i].report;
    const char *name = twite_model_operator_name(part->model, part->subgraph, node->operator_index);
    bool is_own = name && strcmp(name, node->name) == 0 && !fates[node->operator_index].name;
    fates[is_own ? (size_t)node->operator_index : listed++] = fate_of(node);
  }
  for (int i = 0; i < operator_count; i++) {
    if (fates[i].name) continue;
    fates[i] =
        (fate){twite_model_operator_name(part->model, part->subgraph, i), "optimised away", "", 1};
  }
  qsort(fates, listed, sizeof *fates, compare_fates);
  *count = 0;
  for (size_t i = 0; i < listed; i++) {
    if (*count && compare_fates(&fates[*count - 1], &fates[i]) == 0) {
      fates[*count - 1].count++;
    } else {
      fates[(*count)++] = fates[i];
    }
  }
  return fates;
}

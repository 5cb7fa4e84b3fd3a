#include "runtime/network.h"

#include <stdlib.h>

#include "import/import.h"
#include "ops/control/callees.h"
#include "passes/passes.h"

/* A caller need not zero its struct's tail padding, but `size` covers it, so a field that was later
 * put there would read garbage. After adding a field at the end, name it here, and pad the struct
 * by hand if this fails. */
#define ENDS_WITH(type, member) (offsetof(type, member) + sizeof((type){0}.member) == sizeof(type))
_Static_assert(ENDS_WITH(twite_options, padding), "twite_options must have no tail padding");
_Static_assert(ENDS_WITH(twite_operator, padding), "twite_operator must have no tail padding");

/* Copies a struct that starts with its size, from a caller built against any release. */
static bool read_sized(const void *given, void *known, size_t known_size, twite_error *error) {
  size_t size = *(const size_t *)given;
  for (size_t i = known_size; i < size; i++) {
    if (((const char *)given)[i] == 0) continue;
    return tw_fail(error, TWITE_BAD_ARGUMENT, "an option is set that twite %s does not have",
                   twite_version());
  }
  memcpy(known, given, TW_MIN(size, known_size));
  return true;
}

bool tw_options_read(const twite_options *given, twite_options *options, twite_error *error) {
  *options = (twite_options)TWITE_DEFAULT_OPTIONS;
  if (!given) return true;
  if (given->size < offsetof(twite_options, keep_count) + sizeof given->keep_count) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "options must start from TWITE_DEFAULT_OPTIONS");
  }
  return read_sized(given, options, sizeof *options, error);
}

static bool read_registry(tw_region *region, const twite_options *options, tw_registry *registry,
                          twite_error *error) {
  size_t count = options->operators ? options->operator_count : 0;
  twite_operator *items = TW_NEW(region, twite_operator, count);
  if (!items) return tw_fail_memory(error);
  for (size_t i = 0; i < count; i++) {
    const twite_operator *given = options->operators[i];
    if (given && !read_sized(given, &items[i], sizeof *items, error)) return false;
    if (items[i].name && items[i].run) continue;
    return tw_fail(error, TWITE_BAD_ARGUMENT,
                   "custom operator %zu needs its size, a name and a run function", i);
  }
  *registry = (tw_registry){items, count};
  return true;
}

/* Operators can share a table of options, and each gets a copy of its lists. */
static bool import(twite_network *network, tw_registry registry, twite_error *error) {
  const twite_model *model = network->model;
  size_t ration = tw_size_add(tw_size_multiply(model->region.total, 8),
                              ((size_t)32 << 20) + 4 * TW_MIN(model->source.bytes.size, 64 << 20));
  network->graph.region.ration = ration;
  bool imported = tw_import(model, registry, &network->graph, error);
  bool is_excessive = network->graph.region.total > ration;
  network->graph.region.ration = 0;
  if (imported || !is_excessive) return imported;
  return tw_fail(error, TWITE_BAD_MODEL,
                 "its operators describe far more than a file of its size can hold");
}

/* A folded value must be the one that a run would compute. */
static bool optimize(tw_graph *graph, twite_error *error) {
  uint64_t mode = tw_flush_denormals();
  bool optimized = tw_optimize(graph, error);
  tw_restore_float_mode(mode);
  return optimized;
}

static bool mark_kept(tw_graph *graph, const twite_options *options, twite_error *error) {
  tw_subgraph *main = &graph->subgraphs[0];
  for (size_t i = 0; options->keep && i < options->keep_count; i++) {
    if (options->keep[i] < 0 || options->keep[i] >= main->tensor_count) {
      return tw_fail(error, TWITE_BAD_ARGUMENT, "cannot keep tensor %d: there are %d tensors",
                     (int)options->keep[i], (int)main->tensor_count);
    }
    main->tensors[options->keep[i]].readable = true;
  }
  for (int32_t s = 0; options->keep_all && s < graph->subgraph_count; s++) {
    tw_subgraph *subgraph = &graph->subgraphs[s];
    for (int32_t i = 0; i < subgraph->tensor_count; i++) subgraph->tensors[i].readable = true;
  }
  return true;
}

/* Estimates the bytes that will be packed, from the constants that have more than one dimension. */
static size_t weight_bytes(const tw_subgraph *subgraph, const tw_staging *staging) {
  size_t bytes = 0;
  for (int32_t i = 0; i < subgraph->tensor_count; i++) {
    const tw_tensor *tensor = &subgraph->tensors[i];
    bool is_weight = tensor->origin == TW_CONSTANT && tensor->shape.rank > 1;
    if (is_weight && staging->last_readers[i] >= 0) bytes = tw_size_add(bytes, tensor->bytes);
  }
  return bytes;
}

static bool build(twite_network *network, const twite_options *given, twite_error *error) {
  tw_graph *graph = &network->graph;
  twite_options options;
  tw_backend_list *backends = &network->backends;
  tw_registry registry;
  if (!tw_options_read(given, &options, error)) return false;
  network->budget.limit = options.memory_budget;
  graph->region.budget = network->cache.region.budget = &network->budget;
  if (!tw_backend_list_open(&options, backends, error) ||
      !tw_isa_choose(options.isa, &network->isa, error) ||
      !read_registry(&graph->region, &options, &registry, error) ||
      !import(network, registry, error) || !mark_kept(graph, &options, error)) {
    return false;
  }
  network->allow_fp16 = options.allow_fp16;
  /* `ref` alone runs the graph as the file has it, so that it can expose a pass's mistakes. */
  if (backends->items[0] != &tw_backend_ref && !optimize(graph, error)) return false;
  network->stagings = TW_NEW(&graph->region, tw_staging, (size_t)graph->subgraph_count);
  if (!network->stagings) return tw_fail_memory(error);
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    if (!tw_cut_into_stages(graph, &graph->subgraphs[s], &network->stagings[s], error) ||
        !tw_assign_backends(graph, &graph->subgraphs[s], backends, error)) {
      return false;
    }
  }
  /* Under the caller's budget, a guess that is too high could cost a run its memory. */
  if (!options.memory_budget) {
    network->cache.expected_bytes = weight_bytes(&graph->subgraphs[0], &network->stagings[0]);
  }
  return true;
}

twite_network *tw_network_build(twite_model *model, const twite_options *options,
                                twite_error *error) {
  if (!model) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the model is NULL");
    return NULL;
  }
  twite_network *network = calloc(1, sizeof *network);
  if (!network) {
    (void)tw_fail_memory(error);
    return NULL;
  }
  atomic_init(&network->references, 1);
  network->model = tw_model_retain(model);
  tw_weight_cache_init(&network->cache, model->source.mapping);
  bool is_built = tw_source_hold(&model->source, error) && build(network, options, error);
  tw_source_evict(&model->source);
  if (tw_source_confirm(&model->source, error) && is_built) return network;
  tw_budget_explain(&network->budget, error);
  twite_network_release(network);
  return NULL;
}

twite_network *twite_network_create(twite_model *model, const twite_options *options,
                                    twite_error *error) {
  twite_network *network = tw_network_build(model, options, error);
  if (!network || tw_require_runnable(&network->graph, 0, error)) return network;
  twite_network_release(network);
  return NULL;
}

const char *twite_network_notice(const twite_network *network) {
  return network ? network->backends.notice : NULL;
}

twite_network *tw_network_retain(twite_network *network) {
  atomic_fetch_add(&network->references, 1);
  return network;
}

void twite_network_release(twite_network *network) {
  if (!network || atomic_fetch_sub(&network->references, 1) > 1) return;
  tw_backend_list_close(&network->backends);
  tw_weight_cache_destroy(&network->cache);
  tw_region_free(&network->graph.region);
  twite_model_release(network->model);
  free(network);
}

#include "runtime/assign.h"

#include <stdlib.h>

#include "runtime/schedule.h"

static const tw_backend *const backends[TW_BACKEND_COUNT] = {&tw_backend_cpu, &tw_backend_ref};

static void add(tw_backend_list *list, const tw_backend *backend) {
  for (int i = 0; i < list->count; i++) {
    if (list->items[i] == backend) return;
  }
  list->items[list->count++] = backend;
}

static const tw_backend *find(const char *name, size_t length, twite_error *error) {
  for (int i = 0; i < TW_BACKEND_COUNT; i++) {
    const char *known = backends[i]->name;
    if (strlen(known) == length && memcmp(known, name, length) == 0) return backends[i];
  }
  tw_error_set(error, TWITE_BAD_ARGUMENT, "unknown backend '%.*s'; choose from", (int)length, name);
  for (int i = 0; i < TW_BACKEND_COUNT; i++) {
    tw_error_append(error, i ? ", %s" : " %s", backends[i]->name);
  }
  return NULL;
}

bool tw_backend_list_open(const twite_options *options, tw_backend_list *list, twite_error *error) {
  static const char separators[] = ", ";
  *list = (tw_backend_list){0};
  const char *at = options->backends ? options->backends : tw_backend_cpu.name;
  do {
    at += strspn(at, separators);
    size_t length = strcspn(at, separators);
    const tw_backend *backend = find(at, length, error);
    if (!backend) return false;
    add(list, backend);
    at += length;
  } while (at[strspn(at, separators)]);
  if (!options->no_fallback) add(list, &tw_backend_ref);
  return true;
}

void tw_backend_list_close(tw_backend_list *list) { free(list->notice); }

void *tw_backend_shared(const tw_backend_list *list, const tw_backend *backend) {
  for (int i = 0; i < list->count; i++) {
    if (list->items[i] == backend) return list->shared[i];
  }
  return NULL;
}

bool tw_assign_backends(tw_graph *graph, tw_subgraph *subgraph, const tw_backend_list *list,
                        twite_error *error) {
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    if (node->obstacle || tw_node_is_settled(subgraph, node)) continue;
    if (node->op->flags & TW_OP_HOSTED) node->backend = &tw_backend_ref;
    for (int i = 0; i < list->count && !node->backend; i++) {
      const char *reason = list->items[i]->decline(subgraph, node);
      if (!reason) node->backend = list->items[i];
      if (i == 0) node->declined = reason;
    }
    if (node->backend) continue;
    twite_error cause;
    tw_error_set(&cause, TWITE_UNSUPPORTED, "fallback is off, and backend %s declines it: %s",
                 list->items[0]->name, node->declined);
    if (!tw_obstruct_node(graph, node, &cause, error)) return false;
  }
  return true;
}

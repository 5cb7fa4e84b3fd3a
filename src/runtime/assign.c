#include "runtime/assign.h"

#include <stdlib.h>

#include "runtime/schedule.h"

static const tw_backend *const backends[TW_BACKEND_COUNT] = {&tw_backend_cpu, &tw_backend_opencl,
                                                             &tw_backend_ref};

/* Returns NULL for a backend that runs on the host. */
static const tw_device_hooks *hooks_of(const tw_backend *backend) {
  return backend == &tw_backend_opencl ? &tw_opencl_hooks : NULL;
}

/* Returns the list's count if the backend is absent. */
static int position_of(const tw_backend_list *list, const tw_backend *backend) {
  int i = 0;
  while (i < list->count && list->items[i] != backend) i++;
  return i;
}

static void add(tw_backend_list *list, const tw_backend *backend) {
  if (position_of(list, backend) == list->count) list->items[list->count++] = backend;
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

/* A backend without a device leaves the list with a notice, unless no other is in it. */
static bool open_devices(const twite_options *options, tw_backend_list *list, twite_error *error) {
  tw_backend_list wanted = *list;
  list->count = 0;
  for (int i = 0; i < wanted.count; i++) {
    const tw_backend *backend = wanted.items[i];
    const tw_device_hooks *device = hooks_of(backend);
    twite_error cause;
    void *shared = device ? device->open(options, &cause) : NULL;
    if (!device || shared) {
      list->shared[list->count] = shared;
      list->items[list->count++] = backend;
      continue;
    }
    bool is_missing = cause.status == TWITE_DEVICE_ERROR;
    if (is_missing) tw_error_prepend(&cause, "backend %s cannot be used: ", backend->name);
    if (!is_missing || wanted.count == 1) return tw_fail(error, cause.status, "%s", cause.message);
    tw_error_append(&cause, "; falling back to %s", wanted.items[i == 0]->name);
    list->notice = strdup(cause.message);
    if (!list->notice) return tw_fail_memory(error);
  }
  return true;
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
  return open_devices(options, list, error);
}

void tw_backend_list_close(tw_backend_list *list) {
  for (int i = 0; i < list->count; i++) {
    if (list->shared[i]) hooks_of(list->items[i])->close(list->shared[i]);
  }
  free(list->notice);
}

void *tw_backend_shared(const tw_backend_list *list, const tw_backend *backend) {
  int at = position_of(list, backend);
  return at < list->count ? list->shared[at] : NULL;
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

/* Returns the next backend in the list that claims the node, or NULL. */
static const tw_backend *successor_for(const tw_backend_list *list, const tw_subgraph *subgraph,
                                       const tw_node *node) {
  for (int i = position_of(list, node->backend) + 1; i < list->count; i++) {
    if (!list->items[i]->decline(subgraph, node)) return list->items[i];
  }
  return NULL;
}

static const tw_backend *backend_for(const tw_backend_list *list, const tw_subgraph *subgraph,
                                     const tw_call *call) {
  /* A result made from nothing, such as an empty sum, is not worth a case in every backend. */
  for (int i = 0; i < call->input_count; i++) {
    if (call->inputs[i] && call->inputs[i]->bytes == 0) return &tw_backend_ref;
  }
  const tw_device_hooks *device = hooks_of(call->node->backend);
  if (!device || device->suits(tw_backend_shared(list, call->node->backend), call)) {
    return call->node->backend;
  }
  const tw_backend *successor = successor_for(list, subgraph, call->node);
  return successor ? successor : &tw_backend_ref;
}

void tw_choose_backends(const tw_backend_list *list, const tw_subgraph *subgraph,
                        tw_lowering *lowering, const tw_call *calls, size_t count,
                        const tw_backend **chosen) {
  for (size_t i = 0; i < count; i++) chosen[i] = backend_for(list, subgraph, &calls[i]);
  /* Without `cpu`, the caller wants the device whatever it costs. */
  if (position_of(list, &tw_backend_cpu) == list->count) return;
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && chosen[end] == chosen[first]) end++;
    const tw_device_hooks *device = hooks_of(chosen[first]);
    if (!device || device->repays(lowering, calls + first, end - first)) continue;
    for (size_t i = first; i < end; i++) {
      const tw_backend *successor = successor_for(list, subgraph, calls[i].node);
      if (successor) chosen[i] = successor;
    }
  }
}

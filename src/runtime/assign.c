#include "runtime/assign.h"

#include <stdlib.h>

#include "base/selection.h"
#include "ops/call.h"

/* The first is the default. */
static const tw_backend *const backends[] = {
#if TW_KEEPS(CPU)
    &tw_backend_cpu,
#endif
#if TW_KEEPS(OPENCL)
    &tw_backend_opencl,
#endif
    &tw_backend_ref,
};

/* Returns NULL for a backend that runs on the host. */
static const tw_device_hooks *hooks_of(const tw_backend *backend) {
  return TW_KEEPS(OPENCL) && backend == &tw_backend_opencl ? &tw_opencl_hooks : NULL;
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
  for (size_t i = 0; i < TW_COUNT(backends); i++) {
    const char *known = backends[i]->name;
    if (strlen(known) == length && memcmp(known, name, length) == 0) return backends[i];
  }
  tw_error_set(error, TWITE_BAD_ARGUMENT, "unknown backend '%.*s'; choose from", (int)length, name);
  for (size_t i = 0; i < TW_COUNT(backends); i++) {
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
  const char *at = options->backends ? options->backends : backends[0]->name;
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

/* The first in the list from `position` on that claims a call and that it suits, or NULL. */
static const tw_backend *first_suited(const tw_backend_list *list, int position,
                                      const tw_subgraph *subgraph, const tw_lowering *lowering,
                                      const tw_call *call) {
  for (int i = position; i < list->count; i++) {
    const tw_backend *backend = list->items[i];
    bool claims = backend == call->node->backend || !backend->decline(subgraph, call->node);
    if (claims && (!backend->suits || backend->suits(lowering, list->shared[i], call))) {
      return backend;
    }
  }
  return NULL;
}

static const tw_backend *backend_for(const tw_backend_list *list, const tw_subgraph *subgraph,
                                     const tw_lowering *lowering, const tw_call *call) {
  if (tw_call_is_idle(call)) return NULL;
  /* A result made from nothing, such as an empty sum, is not worth a case in every backend. */
  for (int i = 0; i < call->input_count; i++) {
    bool is_shape = call->node->code == TW_RESHAPE && i == 1; /* A scalar's is empty. */
    if (call->inputs[i] && call->inputs[i]->bytes == 0 && !is_shape) return &tw_backend_ref;
  }
  const tw_backend *suited =
      first_suited(list, position_of(list, call->node->backend), subgraph, lowering, call);
  return suited ? suited : &tw_backend_ref;
}

/* What would pass between the host and a device that runs consecutive calls. */
static double copied_bytes(const tw_subgraph *subgraph, const tw_staging *staging, bool *marks,
                           const tw_call *calls, size_t count) {
  ptrdiff_t last = calls[count - 1].node - subgraph->nodes;
  double bytes = 0;
  for (int is_counting = 1; is_counting >= 0; is_counting--) {
    for (const tw_call *call = calls; call < calls + count; call++) {
      for (int i = 0; i < call->input_count + call->output_count; i++) {
        bool is_input = i < call->input_count;
        const tw_tensor *tensor = is_input ? call->inputs[i] : call->outputs[i - call->input_count];
        if (!tensor) continue;
        bool crosses = is_input ? !marks[tensor->index] && !tw_tensor_is_known(tensor)
                                : tensor->readable || staging->last_readers[tensor->index] > last;
        if (is_counting && crosses) bytes += (double)tensor->bytes;
        marks[tensor->index] = is_counting;
      }
    }
  }
  return bytes;
}

void tw_choose_backends(const tw_backend_list *list, const tw_subgraph *subgraph,
                        const tw_staging *staging, bool *marks, const tw_lowering *lowering,
                        const tw_backend **chosen) {
  const tw_call *calls = lowering->calls;
  size_t count = lowering->call_count;
  for (size_t i = 0; i < count; i++) chosen[i] = backend_for(list, subgraph, lowering, &calls[i]);
  /* Without `cpu`, the caller wants the device whatever it costs. */
  if (!TW_KEEPS(CPU) || position_of(list, &tw_backend_cpu) == list->count) return;
  for (size_t first = 0, end = 0; first < count; first = end) {
    const tw_backend *backend = chosen[first];
    while (end < count && chosen[end] == backend) end++;
    const tw_device_hooks *device = hooks_of(backend);
    if (!device ||
        device->repays(calls + first, end - first,
                       copied_bytes(subgraph, staging, marks, calls + first, end - first))) {
      continue;
    }
    for (size_t i = first; i < end; i++) {
      const tw_backend *successor =
          first_suited(list, position_of(list, backend) + 1, subgraph, lowering, &calls[i]);
      if (successor) chosen[i] = successor;
    }
  }
}

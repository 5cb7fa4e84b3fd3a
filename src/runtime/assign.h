/* Gives each node to the first backend in the caller's list that claims it. */
#ifndef TW_RUNTIME_ASSIGN_H
#define TW_RUNTIME_ASSIGN_H

#include "backends/backend.h"

#define TW_BACKEND_COUNT 2

typedef struct tw_backend_list {
  const tw_backend *items[TW_BACKEND_COUNT];
  int count;
} tw_backend_list;

bool tw_backend_list_parse(const char *names, bool no_fallback, tw_backend_list *list,
                           twite_error *error);

/* A node that nobody claims gets an obstacle. Fails only for lack of memory. */
bool tw_assign_backends(tw_graph *graph, tw_subgraph *subgraph, const tw_backend_list *list,
                        twite_error *error);

#endif

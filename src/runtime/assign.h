/* Gives each node to the first backend in the caller's list that claims it. */
#ifndef TW_RUNTIME_ASSIGN_H
#define TW_RUNTIME_ASSIGN_H

#include "backends/backend.h"
#include "runtime/stages.h"

#define TW_BACKEND_COUNT 3

typedef struct tw_backend_list {
  const tw_backend *items[TW_BACKEND_COUNT];
  void *shared[TW_BACKEND_COUNT]; /* what each keeps for the whole network */
  int count;
  char *notice; /* why a backend was left out, or NULL */
} tw_backend_list;

/* Close the list even on failure. */
bool tw_backend_list_open(const twite_options *options, tw_backend_list *list, twite_error *error);
void tw_backend_list_close(tw_backend_list *list);

/* Returns what a listed backend keeps for the whole network. */
void *tw_backend_shared(const tw_backend_list *list, const tw_backend *backend);

/* A node that nobody claims gets an obstacle. Fails only for lack of memory. */
bool tw_assign_backends(tw_graph *graph, tw_subgraph *subgraph, const tw_backend_list *list,
                        twite_error *error);

/* Fills `chosen` with the backend that runs each of the lowering's calls, or NULL if it is idle.
 * That is the one which claimed its node, unless these shapes do not suit it, or it is a device
 * that would not repay its copies. `marks` is by tensor index, and is all false before and after.
 */
void tw_choose_backends(const tw_backend_list *list, const tw_subgraph *subgraph,
                        const tw_staging *staging, bool *marks, const tw_lowering *lowering,
                        const tw_backend **chosen);

#endif

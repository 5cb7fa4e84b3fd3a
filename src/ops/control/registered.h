/* Custom operators that the library's user implements. */
#ifndef TW_OPS_REGISTERED_H
#define TW_OPS_REGISTERED_H

#include "ops/op.h"

typedef struct tw_registry {
  const twite_operator *items;
  size_t count;
} tw_registry;

/* The last operator of that name, or NULL. */
const twite_operator *tw_registry_find(tw_registry registry, const char *name);

/* Makes the node run a copy of `definition`. Fails only for lack of memory. */
bool tw_register_node(tw_region *region, tw_node *node, const twite_operator *definition,
                      tw_bytes options);

#endif

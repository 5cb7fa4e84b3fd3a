/* The tensor lists of one run. A variant tensor holds only a number, which names one version of a
 * list, so loops and branches pass a list as they pass a scalar.
 *
 * The versions of a list share one array of slots, and each slot is a chain of the elements that
 * were written to it, newest first. An edit of the latest version so costs only its own element,
 * and an older version still finds its own. Only an edit of an older version copies the array. If
 * the graph never reads a list after an edit of it, edits overwrite elements and no versions are
 * kept.
 *
 * All memory is reused by the next run. */
#ifndef TW_OPS_FLEX_LIST_STORE_H
#define TW_OPS_FLEX_LIST_STORE_H

#include "ops/op.h"

#define TW_UNKNOWN_RANK (-1)

typedef struct tw_element {
  twite_type type;
  tw_shape shape;
  size_t bytes;
  void *data;
} tw_element;

typedef struct tw_list {
  struct tw_slots *slots;
  uint32_t version;
  int32_t length;
  tw_shape element_shape; /* may have extents of -1, or TW_UNKNOWN_RANK */
} tw_list;

/* A whole `prepare`. The functions below need the state that it leaves, and set the error when they
 * fail. */
bool tw_prepare_lists(tw_call *call);

/* Gives the list that a variant tensor names, to read. */
bool tw_list_open(tw_call *call, const tw_tensor *handle, tw_list *list);
/* These two give a list to change, which must then be published. */
bool tw_list_create(tw_call *call, const tw_shape *element_shape, tw_list *list);
bool tw_list_edit(tw_call *call, const tw_tensor *handle, tw_list *list);
/* Makes it output 0. */
bool tw_list_publish(tw_call *call, const tw_list *list);

/* `index` must be below the length. NULL if the element has not been set. */
const tw_element *tw_list_get(const tw_list *list, int32_t index);
/* Stores a copy of the element, and gives that or NULL. `index` must be below the length. */
const tw_element *tw_list_set(tw_call *call, tw_list *list, int32_t index,
                              const tw_element *element);
/* New elements are not set. */
bool tw_list_resize(tw_call *call, tw_list *list, int64_t length);

#endif

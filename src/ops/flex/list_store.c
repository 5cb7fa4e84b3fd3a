#include "ops/flex/list_store.h"

#include "ops/host.h"
#include "ops/table.h"

typedef struct entry {
  tw_element element;
  struct entry *older;
  size_t capacity;
  uint32_t version; /* that wrote it */
  bool is_set;
} entry;

/* The slots beyond `room` are empty. */
typedef struct tw_slots {
  entry **items;
  size_t room;
  uint32_t latest;
} tw_slots;

typedef struct chunk {
  struct chunk *next;
  size_t size;
  max_align_t bytes[];
} chunk;

typedef struct store {
  tw_region region;
  chunk *first, *current; /* `current` is NULL until a run takes memory */
  size_t used;            /* of the current chunk */
  tw_list *versions;      /* version v is item v - 1 */
  uint32_t count, room;
  uint32_t base; /* is added to a version to make its number, so that earlier runs' are invalid */
  enum { UNDECIDED, KEEPS_VERSIONS, OVERWRITES } mode;
} store;

#define SMALLEST_CHUNK ((size_t)4096)

static void forget_lists(void *record) {
  store *s = record;
  s->current = NULL;
  s->base += s->count;
  s->count = s->room = 0;
}

static void release(void *record) { tw_region_free(&((store *)record)->region); }

/* A run takes the chunks in the same order as the one before, so an equal run allocates nothing.
 * Each new chunk is as large as all the others. */
static void *take(tw_call *call, size_t count, size_t size) {
  store *s = call->state;
  size = tw_size_multiply(count, size);
  size = tw_size_add(size, -size % sizeof(max_align_t));
  while (!s->current || size > s->current->size - s->used) {
    chunk **next = s->current ? &s->current->next : &s->first;
    if (!*next) {
      size_t room = TW_MAX(size, TW_MAX(s->region.total, SMALLEST_CHUNK));
      *next = tw_region_allocate(&s->region, 1, tw_size_add(sizeof(chunk), room));
      if (!*next) {
        (void)tw_fail_memory(call->error);
        return NULL;
      }
      (*next)->size = room;
    }
    s->current = *next;
    s->used = 0;
  }
  s->used += size;
  return (char *)s->current->bytes + s->used - size;
}

static bool is_list(const tw_subgraph *subgraph, int32_t index) {
  return index >= 0 && subgraph->tensors[index].type == TWITE_VARIANT;
}

static int count_lists(const tw_subgraph *subgraph, tw_indices operands) {
  int count = 0;
  for (int32_t i = 0; i < operands.count; i++) count += is_list(subgraph, operands.items[i]);
  return count;
}

/* Fails if one of these lists has been given away. Otherwise gives them away, if asked to. */
static bool use_lists(const tw_subgraph *subgraph, tw_indices operands, bool gives_away,
                      bool *is_gone) {
  for (int32_t i = 0; i < operands.count; i++) {
    if (!is_list(subgraph, operands.items[i])) continue;
    if (is_gone[operands.items[i]]) return false;
    is_gone[operands.items[i]] = gives_away;
  }
  return true;
}

static bool edits_or_passes_lists(const tw_subgraph *subgraph, const tw_node *node) {
  return count_lists(subgraph, node->inputs) > 0 &&
         (node->op->flags & TW_OP_CALLS || count_lists(subgraph, node->outputs) > 0);
}

/* Whether a node could leave two names for one list: by nesting lists, by keeping one in a
 * variable, or by copying its number. */
static bool may_share_lists(const tw_subgraph *subgraph, const tw_node *node) {
  int lists = count_lists(subgraph, node->inputs);
  if (node->op->flags & TW_OP_CALLS) return false;
  if (node->op->prepare == tw_prepare_lists) return lists > 1;
  return !(node->op->flags & TW_OP_READS_SHAPES && node->code != TW_ZEROS_LIKE) &&
         lists + count_lists(subgraph, node->outputs) > 0;
}

/* A list is given away to the node that edits it or passes it on, or to the subgraph's caller.
 * `gives_away` tells whether any node here takes one. */
static bool uses_lists_once(const tw_subgraph *subgraph, bool *is_gone, bool *gives_away) {
  for (const tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count;
       node++) {
    if (node->obstacle) continue;
    bool takes = edits_or_passes_lists(subgraph, node);
    *gives_away |= takes;
    if (may_share_lists(subgraph, node) || !use_lists(subgraph, node->inputs, takes, is_gone))
      return false;
  }
  return use_lists(subgraph, subgraph->outputs, true, is_gone);
}

/* The body of a WHILE reads its lists after the condition has. */
static bool conditions_only_read(const tw_subgraph *subgraph, const bool *gives_away) {
  for (const tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count;
       node++) {
    if (node->obstacle || node->code != TW_WHILE) continue;
    if (gives_away[tw_node_integer(node, "cond_subgraph_index")]) return false;
  }
  return true;
}

/* Fails only for lack of memory. */
static bool choose_mode(store *s, const tw_graph *graph, tw_region *scratch) {
  bool *gives_away = TW_NEW(scratch, bool, (size_t)graph->subgraph_count), overwrites = true;
  if (!gives_away) return false;
  for (int32_t i = 0; overwrites && i < graph->subgraph_count; i++) {
    bool *is_gone = TW_NEW(scratch, bool, (size_t)graph->subgraphs[i].tensor_count);
    if (!is_gone) return false;
    overwrites = uses_lists_once(&graph->subgraphs[i], is_gone, &gives_away[i]);
  }
  for (int32_t i = 0; overwrites && i < graph->subgraph_count; i++) {
    overwrites = conditions_only_read(&graph->subgraphs[i], gives_away);
  }
  s->mode = overwrites ? OVERWRITES : KEEPS_VERSIONS;
  return true;
}

bool tw_prepare_lists(tw_call *call) {
  static const tw_state_kind kind = {
      .size = sizeof(store), .lasts_one_run = true, .reset = forget_lists, .release = release};
  store *s = call->state = tw_call_state(call, &kind, 0);
  if (!s) return false;
  s->region.budget = call->region->budget;
  tw_region scratch = {.budget = s->region.budget};
  bool is_decided = s->mode != UNDECIDED || choose_mode(s, call->graph, &scratch);
  tw_region_free(&scratch);
  if (!is_decided) return tw_fail_memory(call->error);
  return call->node->op->flags & TW_OP_DATA_SHAPED || tw_set_output(call, 0, &(tw_shape){0});
}

bool tw_list_open(tw_call *call, const tw_tensor *handle, tw_list *list) {
  const store *s = call->state;
  if (!tw_require_count(call, handle, 1)) return false;
  uint32_t version = *(const uint32_t *)handle->data - s->base;
  TW_REQUIRE(call, version > 0 && version <= s->count,
             TW_TENSOR " is not a tensor list that this run has made", TW_OF(handle));
  *list = s->versions[version - 1];
  return true;
}

/* Makes `list` the latest version of its slots. */
static bool begin_version(tw_call *call, tw_list *list) {
  store *s = call->state;
  if (s->count == s->room) {
    TW_REQUIRE(call, s->room < INT32_MAX, "the run has made too many tensor lists");
    tw_list *grown = take(call, 2 * (size_t)s->room + 16, sizeof *grown);
    if (!grown) return false;
    if (s->count) memcpy(grown, s->versions, s->count * sizeof *grown);
    s->versions = grown;
    s->room = (uint32_t)TW_MIN(2 * (uint64_t)s->room + 16, INT32_MAX);
  }
  list->version = list->slots->latest = ++s->count;
  s->versions[list->version - 1] = *list;
  return true;
}

static entry *visible_entry(const tw_list *list, size_t index) {
  entry *found = index < list->slots->room ? list->slots->items[index] : NULL;
  while (found && found->version > list->version) found = found->older;
  return found;
}

static bool make_room(tw_call *call, tw_slots *slots, size_t room) {
  if (room <= slots->room) return true;
  room = TW_MAX(room, 2 * slots->room);
  entry **items = take(call, room, sizeof(entry *));
  for (size_t i = 0; items && i < room; i++) items[i] = i < slots->room ? slots->items[i] : NULL;
  if (items) *slots = (tw_slots){items, room, slots->latest};
  return items != NULL;
}

static tw_slots *new_slots(tw_call *call, size_t room) {
  tw_slots *slots = take(call, 1, sizeof *slots);
  if (slots) *slots = (tw_slots){0};
  return slots && make_room(call, slots, room) ? slots : NULL;
}

bool tw_list_create(tw_call *call, const tw_shape *element_shape, tw_list *list) {
  *list = (tw_list){.slots = new_slots(call, 0), .element_shape = *element_shape};
  return list->slots && begin_version(call, list);
}

bool tw_list_edit(tw_call *call, const tw_tensor *handle, tw_list *list) {
  if (!tw_list_open(call, handle, list)) return false;
  if (((const store *)call->state)->mode == OVERWRITES) return true;
  if (list->version != list->slots->latest) {
    tw_slots *own = new_slots(call, TW_MIN(list->slots->room, (size_t)list->length));
    if (!own) return false;
    for (size_t i = 0; i < own->room; i++) own->items[i] = visible_entry(list, i);
    list->slots = own;
  }
  return begin_version(call, list);
}

bool tw_list_publish(tw_call *call, const tw_list *list) {
  store *s = call->state;
  if (call->node->op->flags & TW_OP_DATA_SHAPED && !tw_resize_output(call, 0, &(tw_shape){0}))
    return false;
  s->versions[list->version - 1] = *list;
  *(uint32_t *)call->outputs[0]->data = s->base + list->version;
  return true;
}

const tw_element *tw_list_get(const tw_list *list, int32_t index) {
  const entry *found = visible_entry(list, (size_t)index);
  return found && found->is_set ? &found->element : NULL;
}

/* Gives an entry of the list's own version, with room for `bytes`, that is not set. */
static entry *claim(tw_call *call, tw_list *list, size_t index, size_t bytes) {
  if (!make_room(call, list->slots, index + 1)) return NULL;
  entry **slot = &list->slots->items[index], *own = *slot;
  bool is_own = own && own->version == list->version;
  if (!is_own || bytes > own->capacity) {
    /* An element that keeps growing gets room to spare, so that memory stays linear in its size. */
    size_t capacity = is_own ? TW_MAX(bytes, 2 * own->capacity) : bytes;
    void *data = take(call, capacity, 1);
    own = data ? take(call, 1, sizeof *own) : NULL;
    if (!own) return NULL;
    *own = (entry){{.data = data}, is_own ? (*slot)->older : *slot, capacity, list->version, false};
    *slot = own;
  }
  own->is_set = false;
  return own;
}

const tw_element *tw_list_set(tw_call *call, tw_list *list, int32_t index,
                              const tw_element *element) {
  entry *own = claim(call, list, (size_t)index, element->bytes);
  if (!own) return NULL;
  own->element = (tw_element){element->type, element->shape, element->bytes, own->element.data};
  if (element->bytes) memcpy(own->element.data, element->data, element->bytes);
  own->is_set = true;
  return &own->element;
}

bool tw_list_resize(tw_call *call, tw_list *list, int64_t length) {
  TW_REQUIRE(call, length >= 0 && length <= INT32_MAX, "a tensor list cannot have %lld elements",
             (long long)length);
  for (size_t i = (size_t)list->length; i < TW_MIN((size_t)length, list->slots->room); i++) {
    if (list->slots->items[i] && !claim(call, list, i, 0)) return false;
  }
  list->length = (int32_t)length;
  return true;
}

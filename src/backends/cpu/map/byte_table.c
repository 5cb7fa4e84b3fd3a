/* Collapses a group of nodes that all derive from one byte into a lookup table. Each node is
 * evaluated just as it would run alone, so the table gives the same bytes. */
#include "backends/cpu/conv/builtin_rounding.h"

#define MOST_MEMBERS 8
#define BYTES 256

/* Entry 0 is the source, and each further one a member's result. */
typedef struct group {
  int count;
  const tw_tensor *tensors[MOST_MEMBERS + 1];
  const tw_call *writers[MOST_MEMBERS + 1];
  int reads[MOST_MEMBERS + 1];
  uint8_t values[MOST_MEMBERS + 1][BYTES];
} group;

static int find(const group *g, const tw_tensor *tensor) {
  for (int i = 0; i < g->count; i++) {
    if (g->tensors[i] == tensor) return i;
  }
  return -1;
}

/* Adds a call that reads the group, if it reads nothing else but a known scalar. */
static bool add_member(const tw_partition *partition, group *g, const tw_call *call) {
  int a = find(g, call->inputs[0]) < 0;
  tw_map_op op;
  if (!tw_is_byte(call->outputs[0]) || !tw_map_op_of_call(partition, call, a, &op)) return false;
  int source = find(g, call->inputs[a]), other = find(g, op.b);
  uint8_t *results = g->values[g->count];
  if (!op.b) {
    bool is_filled = partition->lowering->builtin_rounding
                         ? tw_tabulate_as_builtin(call, g->values[source], results)
                         : tw_tabulate(call, g->values[source], results, NULL);
    if (!is_filled) return false;
  } else {
    if (other < 0 && !(tw_tensor_is_known(op.b) && op.b->bytes == 1)) return false;
    tw_map map = {.rows = 1, .count = BYTES, .output = results, .a = g->values[source]};
    map.b = other < 0 ? op.b->data : g->values[other];
    map.b_is_scalar = other < 0;
    partition->kernels->maps[op.kind](&map, &op.constants);
  }
  g->reads[source]++;
  if (other >= 0) g->reads[other]++;
  g->writers[g->count] = call;
  g->tensors[g->count++] = call->outputs[0];
  return true;
}

static const tw_call *next_reader(const tw_partition *partition, const group *g) {
  const tw_call *next = NULL;
  for (int i = 0; i < g->count; i++) {
    const tw_call *reader = tw_next_reader(partition, g->writers[g->count - 1], g->tensors[i]);
    if (reader && (!next || reader < next)) next = reader;
  }
  return next;
}

/* Whether only the last result is seen from outside. */
static bool is_closed(const tw_partition *partition, const group *g, bool consume) {
  for (int i = consume ? 0 : 1; i < g->count - 1; i++) {
    if (!tw_is_private(partition, g->tensors[i], g->reads[i])) return false;
  }
  return true;
}

tw_tensor *tw_take_table(tw_partition *partition, const tw_call *first, const tw_tensor *x,
                         bool consume, tw_map_op *op) {
  if (!tw_is_byte(x)) return NULL;
  group g = {.count = 1, .tensors = {x}};
  for (int i = 0; i < BYTES; i++) g.values[0][i] = (uint8_t)i;
  int last = 0;
  for (const tw_call *call = first; call && g.count <= MOST_MEMBERS;
       call = next_reader(partition, &g)) {
    if (call->output_count != 1 || !add_member(partition, &g, call)) break;
    if (is_closed(partition, &g, consume)) last = g.count - 1;
    if (x->origin == TW_VARIABLE) break; /* it may be updated before a later call reads it */
  }
  const uint8_t *table =
      last ? tw_region_copy(partition->lowering->region, g.values[last], BYTES, 1) : NULL;
  if (!table) return NULL;
  for (int i = 1; i <= last; i++) tw_take(partition, g.writers[i]);
  *op = (tw_map_op){.kind = TW_MAP_LOOKUP, .constants.table = table};
  return g.writers[last]->outputs[0];
}

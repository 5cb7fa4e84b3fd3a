/* Chooses the changes, and joins two models. */
#include "mutate.h"

#include "ops/table.h"

static bool find_site(part *root, bool is_main, site *at) {
  part *subgraphs = field(root, MODEL_SUBGRAPHS, '[');
  if (subgraphs->count == 0) return false;
  part *graph = is_main ? subgraphs->children[0] : any_of(subgraphs);
  *at = (site){field(root, MODEL_CODES, '['),    field(root, MODEL_BUFFERS, '['),
               field(graph, GRAPH_TENSORS, '['), field(graph, GRAPH_INPUTS, 'i'),
               field(graph, GRAPH_OUTPUTS, 'i'), field(graph, GRAPH_NODES, '[')};
  if (at->buffers->count == 0) append_table(at->buffers, new_part('{', 0));
  return at->tensors->count > 0;
}

/* Reaches what has no change of its own, such as sparsity, blocks and signatures. */
static void disturb_anything(part *within) {
  for (int tries = 0; tries < 100 && within->count > 0; tries++) {
    part *child = any_of(within);
    if (!child) continue;
    if (child->form != '{' && child->form != '[') {
      disturb(child);
      return;
    }
    within = child;
  }
}

static void disturb_tensor(const site *at) {
  part *tensor = any_of(at->tensors), *sparsity = tensor->children[TENSOR_SPARSITY];
  disturb_anything(sparsity ? sparsity : tensor);
}

static void change_outputs(const site *at) {
  if (at->outputs->count > 0 && one_in(2)) remove_item(at->outputs, below(at->outputs->count));
  append_number(at->outputs, (int64_t)below(at->tensors->count));
}

static void copy_ports(const site *from, const part *ports, part *tensors, part *copies) {
  for (size_t i = 0; i < ports->count; i++) {
    size_t index = (size_t)item(ports, i) % from->tensors->count;
    append_number(copies, append_table(tensors, copy_part(from->tensors->children[index])));
  }
}

/* A new main subgraph calls the old one: as a composite, which is inlined, or as the only case. */
static void wrap_in_call(part *root) {
  site callee;
  if (!find_site(root, true, &callee)) return;
  part *subgraphs = root->children[MODEL_SUBGRAPHS], *caller = new_part('{', 0);
  int64_t moved = append_table(subgraphs, subgraphs->children[0]);
  subgraphs->children[0] = caller;
  part *tensors = field(caller, GRAPH_TENSORS, '['), *node = new_part('{', 0);
  copy_ports(&callee, callee.inputs, tensors, field(caller, GRAPH_INPUTS, 'i'));
  copy_ports(&callee, callee.outputs, tensors, field(caller, GRAPH_OUTPUTS, 'i'));
  tw_opcode opcode = one_in(2) ? TW_STABLEHLO_COMPOSITE : TW_STABLEHLO_CASE;
  part *code = new_part('{', 0), *options = field(node, NODE_OPTIONS_2, '{');
  set_item(field(code, CODE_BUILTIN, '4'), 0, opcode);
  set_item(field(node, NODE_CODE, '4'), 0, append_table(callee.codes, code));
  set_item(field(node, NODE_TAG_2, '1'), 0, tw_opcode_op(opcode)->options->tag);
  node->children[NODE_INPUTS] = copy_part(caller->children[GRAPH_INPUTS]);
  node->children[NODE_OUTPUTS] = copy_part(caller->children[GRAPH_OUTPUTS]);
  append_table(field(caller, GRAPH_NODES, '['), node);
  if (opcode == TW_STABLEHLO_COMPOSITE) {
    set_item(field(options, 1, '4'), 0, moved);
    return;
  }
  append_number(field(options, 0, 'i'), moved);
  part *selector = new_part('{', 0);
  set_item(field(selector, TENSOR_TYPE, '1'), 0, TWITE_INT32);
  insert_item(node->children[NODE_INPUTS], 0);
  set_item(node->children[NODE_INPUTS], 0, append_table(tensors, selector));
  append_number(caller->children[GRAPH_INPUTS], (int64_t)tensors->count - 1);
}

static void change(part *root) {
  static const struct {
    void (*apply)(const site *at);
    unsigned weight;
    bool needs_node;
  } changes[] = {
      {change_extents, 16, false}, {change_shape, 12, false},  {change_quantization, 12, false},
      {change_values, 18, false},  {change_types, 4, false},   {change_origin, 4, false},
      {disturb_tensor, 2, false},  {change_outputs, 2, false}, {change_option, 16, true},
      {change_operator, 4, true},  {change_operands, 4, true}, {repeat_node, 2, true},
      {remove_node, 3, true},
  };
  site at;
  size_t pick = below(101);
  if (pick == 100) {
    wrap_in_call(root);
    return;
  }
  for (size_t i = 0; i < TW_COUNT(changes); pick -= changes[i++].weight) {
    if (pick >= changes[i].weight) continue;
    if (!find_site(root, one_in(2), &at) || (changes[i].needs_node && !at.nodes->count)) break;
    changes[i].apply(&at);
    return;
  }
  disturb_anything(root);
}

static void add_to(part *number, size_t amount) {
  set_item(number, 0, item(number, 0) + (int64_t)amount);
}

/* Renumbers a graft's tensors. Its `socket` becomes the host's `plug`. */
static void renumber(part *indices, size_t first, int64_t socket, int64_t plug) {
  for (size_t i = 0; i < indices->count; i++) {
    int64_t index = item(indices, i);
    if (index >= 0) set_item(indices, i, index == socket ? plug : index + (int64_t)first);
  }
}

/* The graft's first input becomes the host's first output. */
static void join(const site *host, const site *graft) {
  if (host->outputs->count == 0 || graft->inputs->count == 0) return;
  int64_t plug = item(host->outputs, 0), socket = item(graft->inputs, 0);
  size_t first = host->tensors->count;
  remove_item(graft->inputs, 0);
  if (!one_in(4)) remove_item(host->outputs, 0);
  for (size_t i = 0; i < graft->tensors->count; i++) {
    part *buffer = field(graft->tensors->children[i], TENSOR_BUFFER, '4');
    if (item(buffer, 0) > 0) add_to(buffer, host->buffers->count);
    append_table(host->tensors, graft->tensors->children[i]);
  }
  for (size_t i = 0; i < graft->nodes->count; i++) {
    part *node = graft->nodes->children[i];
    add_to(field(node, NODE_CODE, '4'), host->codes->count);
    renumber(field(node, NODE_INPUTS, 'i'), first, socket, plug);
    renumber(field(node, NODE_OUTPUTS, 'i'), first, socket, plug);
    renumber(field(node, NODE_INTERMEDIATES, 'i'), first, socket, plug);
    append_table(host->nodes, node);
  }
  renumber(graft->inputs, first, socket, plug);
  renumber(graft->outputs, first, socket, plug);
  for (size_t i = 0; i < graft->inputs->count; i++) {
    append_number(host->inputs, item(graft->inputs, i));
  }
  for (size_t i = 0; i < graft->outputs->count; i++) {
    append_number(host->outputs, item(graft->outputs, i));
  }
  for (size_t i = 0; i < graft->codes->count; i++) {
    append_table(host->codes, graft->codes->children[i]);
  }
  for (size_t i = 0; i < graft->buffers->count; i++) {
    append_table(host->buffers, graft->buffers->children[i]);
  }
}

size_t mutate_file(tw_bytes file, tw_bytes graft, unsigned seed, uint8_t *into, size_t capacity) {
  seed_choices(seed);
  draft_forget();
  part *root = draft_read(file);
  site host, added;
  if (graft.size && find_site(root, true, &host) && find_site(draft_read(graft), true, &added)) {
    join(&host, &added);
  } else {
    for (size_t left = one_in(2) ? 1 : 1 + below(3); left > 0; left--) change(root);
  }
  return draft_write(root, into, capacity);
}

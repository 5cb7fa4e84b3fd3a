#include "ops/expand/expansion.h"

#include "ops/call.h"
#include "ops/expand/idioms.h"
#include "ops/types.h"

static const tw_shape unknown_shape = {0};

void *tw_expansion_allocate(tw_expansion *x, size_t count, size_t size) {
  void *block = x->failed ? NULL : tw_region_allocate(&x->graph->region, count, size);
  if (!block && !x->failed) x->failed = !tw_fail_memory(x->error);
  return block;
}

static void *copy_of(tw_expansion *x, const void *items, size_t count, size_t room, size_t size) {
  void *copy = tw_expansion_allocate(x, room, size);
  if (copy && count) memcpy(copy, items, count * size);
  return copy;
}

/* Gives the array, or a copy with room for more. The old array stays readable. */
static void *with_room(tw_expansion *x, void *items, int32_t count, int32_t *room, size_t size) {
  if (count < *room || x->failed) return items;
  void *grown = copy_of(x, items, (size_t)count, 2 * (size_t)count + 16, size);
  if (grown) *room = 2 * count + 16;
  return grown ? grown : items;
}

const tw_tensor *tw_tensor_at(const tw_expansion *x, tw_ref ref) {
  static const tw_tensor absent = {.name = "", .signature = &unknown_shape};
  return ref < 0 ? &absent : &x->subgraph.tensors[ref];
}

tw_ref tw_new_result(tw_expansion *x, twite_type type) {
  tw_subgraph *own = &x->subgraph;
  own->tensors = with_room(x, own->tensors, own->tensor_count, &x->tensor_room, sizeof(tw_tensor));
  if (x->failed) return TW_NO_REF;
  tw_tensor *added = &own->tensors[own->tensor_count];
  *added = (tw_tensor){
      .type = type, .index = own->tensor_count, .name = x->node->name, .signature = &unknown_shape};
  tw_tensor_set_shape(added, &unknown_shape);
  return own->tensor_count++;
}

tw_ref tw_new_constant(tw_expansion *x, twite_type type, const tw_shape *shape) {
  void *data = tw_expansion_allocate(x, tw_shape_count(shape), tw_type_size(type));
  tw_ref ref = tw_new_result(x, type);
  if (x->failed) return TW_NO_REF;
  tw_tensor *added = &x->subgraph.tensors[ref];
  tw_tensor_set_shape(added, shape);
  added->data = data;
  added->origin = TW_CONSTANT;
  return ref;
}

static tw_indices copy_refs(tw_expansion *x, tw_indices refs) {
  size_t count = (size_t)refs.count;
  refs.items = copy_of(x, refs.items, count, count, sizeof(tw_ref));
  return refs;
}

void tw_add_node(tw_expansion *x, const tw_node *node) {
  tw_subgraph *own = &x->subgraph;
  own->nodes = with_room(x, own->nodes, own->node_count, &x->node_room, sizeof *node);
  if (!x->failed) own->nodes[x->latest = own->node_count++] = *node;
}

static tw_node new_node(tw_expansion *x, const tw_op *op, tw_indices inputs, tw_indices outputs) {
  return (tw_node){.code = TW_CUSTOM,
                   .index = x->node->index,
                   .name = x->node->name,
                   .op = op,
                   .inputs = copy_refs(x, inputs),
                   .outputs = copy_refs(x, outputs)};
}

void tw_add_kernel(tw_expansion *x, const tw_op *op, const void *options, tw_indices inputs,
                   tw_indices outputs) {
  tw_node node = new_node(x, op, inputs, outputs);
  node.options = options;
  tw_add_node(x, &node);
}

static const void *default_options(tw_expansion *x, const tw_options_layout *layout) {
  char *options = layout ? tw_expansion_allocate(x, layout->size, 1) : NULL;
  for (int i = 0; options && i < layout->field_count; i++) {
    const tw_option_field *field = &layout->fields[i];
    if (field->fallback != 0) tw_store_option(field, field->fallback, options + field->offset);
  }
  return options;
}

/* Calls `test` on a node, with memory that is freed at once. */
static bool holds_for(tw_expansion *x, const tw_node *node, bool (*test)(tw_call *)) {
  tw_region scratch = {.budget = x->graph->region.budget};
  tw_call call;
  x->failed = x->failed || !tw_call_init(&call, node, x->subgraph.tensors, &scratch, x->error);
  call.graph = x->graph;
  bool holds = !x->failed && test(&call);
  tw_region_free(&scratch);
  return holds;
}

static bool has_usual_types(tw_call *call) { return tw_types_match(call->node->op->types, call); }

bool tw_has_kernel(tw_expansion *x, const tw_node *node) {
  return holds_for(x, node, has_usual_types);
}

static bool has_wider_types(tw_call *call) {
  return call->node->op->wider_types && tw_types_match(call->node->op->wider_types, call);
}

/* Says whether the builtin has a kernel for the node's types. Only its usual types get its code. */
static bool choose_code(tw_expansion *x, tw_node *node, tw_opcode code) {
  bool is_usual = tw_has_kernel(x, node);
  bool is_wider = !is_usual && holds_for(x, node, has_wider_types);
  node->code = (int32_t)(is_wider ? TW_CUSTOM : code);
  return is_usual || is_wider;
}

static bool is_half(twite_type type) { return type == TWITE_FLOAT16 || type == TWITE_BFLOAT16; }

static void append_between_casts(tw_expansion *x, tw_node *node) {
  tw_indices results = copy_refs(x, node->outputs);
  if (x->failed) return;
  for (int32_t i = 0; i < node->inputs.count; i++) {
    tw_ref *input = &node->inputs.items[i];
    if (is_half(tw_type_at(x, *input))) *input = tw_cast(x, *input, TWITE_FLOAT32);
  }
  for (int32_t i = 0; i < results.count; i++) {
    if (!is_half(tw_type_at(x, results.items[i]))) continue;
    node->outputs.items[i] = tw_new_result(x, TWITE_FLOAT32);
  }
  choose_code(x, node, (tw_opcode)node->code);
  tw_add_node(x, node);
  int32_t own = x->latest;
  for (int32_t i = 0; i < results.count; i++) {
    if (node->outputs.items[i] == results.items[i]) continue;
    tw_add_builtin(x, TW_CAST, TW_REFS(node->outputs.items[i]), TW_REFS(results.items[i]));
  }
  x->latest = own;
}

void tw_add_builtin(tw_expansion *x, tw_opcode code, tw_indices inputs, tw_indices outputs) {
  tw_node node = new_node(x, tw_opcode_op(code), inputs, outputs);
  if (!node.op) {
    tw_refuse(x, "it needs %s, which this build lacks", tw_opcode_name(code));
    return;
  }
  node.options = default_options(x, node.op->options);
  if (choose_code(x, &node, code) || code == TW_CAST) {
    tw_add_node(x, &node);
  } else {
    append_between_casts(x, &node);
  }
}

tw_ref tw_compute(tw_expansion *x, tw_opcode code, twite_type type, tw_indices inputs) {
  tw_ref result = tw_new_result(x, type);
  tw_add_builtin(x, code, inputs, TW_REFS(result));
  return x->failed ? TW_NO_REF : result;
}

/* Gives the place of an option of the latest node, or NULL. */
static void *find_option(tw_expansion *x, const char *name, const tw_option_field **field) {
  if (x->failed) return NULL;
  const tw_node *node = &x->subgraph.nodes[x->latest];
  const tw_options_layout *layout = node->op->options;
  for (int i = 0; layout && i < layout->field_count; i++) {
    *field = &layout->fields[i];
    if (strcmp((*field)->name, name) == 0) return (char *)node->options + (*field)->offset;
  }
  tw_refuse(x, "its builtin twin has no option %s", name);
  return NULL;
}

void tw_set_option(tw_expansion *x, const char *name, double value) {
  const tw_option_field *field;
  void *into = find_option(x, name, &field);
  if (!into) return;
  if (field->kind == TW_OPTION_FLOAT || (value >= INT32_MIN && value <= INT32_MAX)) {
    tw_store_option(field, value, into);
  } else {
    tw_refuse(x, "its %s, %g, is out of range", name, value);
  }
}

void tw_set_list_option(tw_expansion *x, const char *name, tw_integers list) {
  const tw_option_field *field;
  list.items = copy_of(x, list.items, list.count, list.count, sizeof(int64_t));
  tw_integers *into = find_option(x, name, &field);
  if (into) *into = list;
}

void tw_set_text_option(tw_expansion *x, const char *name, const char *text) {
  const tw_option_field *field;
  const char **into = find_option(x, name, &field);
  if (into) *into = text;
}

static bool replace_ref(tw_indices refs, tw_ref from, tw_ref to) {
  bool found = false;
  for (int32_t i = 0; i < refs.count; i++) {
    if (refs.items[i] != from) continue;
    refs.items[i] = to;
    found = true;
  }
  return found;
}

void tw_yield(tw_expansion *x, int i, tw_ref value) {
  value = tw_cast(x, value, tw_stored_output(x, i)->type);
  if (value < x->first_tensor || tw_tensor_at(x, value)->origin == TW_CONSTANT) {
    value = tw_copy_of(x, value);
  }
  /* The search goes back only as far as the writer. */
  for (int32_t n = x->subgraph.node_count - 1; !x->failed && n >= x->first_node; n--) {
    const tw_node *node = &x->subgraph.nodes[n];
    replace_ref(node->inputs, value, x->node->outputs.items[i]);
    if (replace_ref(node->outputs, value, x->node->outputs.items[i])) return;
  }
  tw_refuse(x, "its expansion does not write output %d", i);
}

/* The builtins would compute on the stored integers, or need scales for the new tensors. */
static bool is_plain(tw_call *call) {
  for (int i = 0; i < call->input_count + call->output_count; i++) {
    const tw_tensor *operand =
        i < call->input_count ? call->inputs[i] : call->outputs[i - call->input_count];
    TW_REQUIRE(call, !operand || (operand->scale == 0 && !operand->blocks),
               TW_TENSOR " is quantized, which only builtin operators support", TW_OF(operand));
  }
  return true;
}

static bool can_expand(tw_call *call) { return tw_call_check(call) && is_plain(call); }

static bool expand(tw_expansion *x, const tw_expander *expander) {
  expander->expand(x);
  for (int32_t n = x->first_node; n < x->subgraph.node_count; n++) {
    if (!holds_for(x, &x->subgraph.nodes[n], tw_call_check)) return false;
  }
  return !x->failed;
}

bool tw_apply_expander(tw_graph *graph, tw_subgraph *subgraph, const tw_expander *expander,
                       twite_error *error) {
  twite_error cause;
  tw_expansion x = {.graph = graph, .subgraph = *subgraph, .error = &cause};
  const tw_node *end = subgraph->nodes + subgraph->node_count, *first = subgraph->nodes;
  while (first < end && (first->obstacle || !expander->applies(&x, first))) first++;
  if (first == end) return true;
  x.subgraph.node_count = 0;
  for (tw_node *node = subgraph->nodes; node < end; node++) {
    if (!node->obstacle && expander->applies(&x, node)) {
      x.node = node;
      x.in = node->inputs.items;
      x.variant = node->op->variant;
      if (expander->custom_options)
        x.node_def = expander->custom_options(expander->context, node->index);
      x.first_tensor = x.subgraph.tensor_count;
      x.first_node = x.subgraph.node_count;
      if (expand(&x, expander)) continue;
      if (!tw_obstruct_node(graph, node, &cause, error)) return false;
      x.subgraph.tensor_count = x.first_tensor;
      x.subgraph.node_count = x.first_node;
      x.failed = false;
    }
    tw_add_node(&x, node);
    if (x.failed) return tw_fail_memory(error);
  }
  *subgraph = x.subgraph;
  return true;
}

static bool has_own_expansion(tw_expansion *x, const tw_node *node) {
  (void)x;
  return node->op->expand;
}

static void expand_by_operator(tw_expansion *x) {
  if (holds_for(x, x->node, can_expand)) {
    x->node->op->expand(x);
  } else {
    x->failed = true;
  }
}

bool tw_expand_nodes(tw_graph *graph, tw_subgraph *subgraph, tw_custom_options *custom_options,
                     const void *context, twite_error *error) {
  tw_expander expander = {has_own_expansion, expand_by_operator, custom_options, context};
  return tw_apply_expander(graph, subgraph, &expander, error);
}

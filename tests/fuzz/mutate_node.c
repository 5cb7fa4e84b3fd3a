/* Changes to options, operators and wiring. */
#include "mutate.h"
#include "ops/table.h"

static tw_opcode opcode_of(const site *at, const part *node) {
  size_t index = (size_t)number_in(node, NODE_CODE);
  if (index >= at->codes->count) return TW_CUSTOM;
  const part *code = at->codes->children[index];
  int64_t builtin = TW_MAX(number_in(code, CODE_OLD_BUILTIN), number_in(code, CODE_BUILTIN));
  return builtin >= 0 ? tw_opcode_find((int32_t)builtin, NULL) : TW_CUSTOM;
}

static const tw_options_layout *table_layout(tw_opcode code) {
  const tw_op *op = tw_opcode_op(code);
  return op && op->options && op->options->source == TW_FROM_TABLE ? op->options : NULL;
}

/* The node's options table. One of another kind gives way to an empty one. */
static part *ensure_options(part *node, int tag) {
  int slot = tag < TW_SECOND_UNION ? NODE_TAG : NODE_TAG_2;
  if ((uint8_t)number_in(node, slot) != tag % TW_SECOND_UNION) {
    node->children[NODE_TAG] = node->children[NODE_OPTIONS] = NULL;
    node->children[NODE_TAG_2] = node->children[NODE_OPTIONS_2] = NULL;
    set_item(field(node, slot, '1'), 0, tag);
  }
  return field(node, slot + 1, '{');
}

/* A FlexBuffer map ends with its values, and a struct is all values. */
static void change_custom_option(part *options) {
  char form = "biir"[below(4)];
  if (options->count < 4) return;
  size_t reach = one_in(4) ? options->count - 3 : TW_MIN(options->count - 3, 64);
  size_t start = options->count - 4 - below(reach);
  part word = {form == 'b'   ? '1'
               : form == 'i' ? '4'
                             : 'f',
               1, options->bytes + (form == 'b' ? start : start / 4 * 4), NULL};
  disturb(&word);
}

void change_option(const site *at) {
  part *node = any_of(at->nodes);
  const tw_options_layout *layout = table_layout(opcode_of(at, node));
  if (node->children[NODE_CUSTOM_OPTIONS]) {
    change_custom_option(node->children[NODE_CUSTOM_OPTIONS]);
  } else if (layout) {
    const tw_option_field *option = &layout->fields[below(layout->field_count)];
    char form = option_forms(layout->tag)[option->slot];
    part *value = field(ensure_options(node, layout->tag), option->slot, form);
    if ((form == '1' || form == '4') && one_in(2)) {
      set_item(value, 0, (int64_t)below(option->kind == TW_OPTION_BOOL ? 2 : 5));
    } else {
      disturb(value);
    }
  } else {
    change_values(at);
  }
}

static bool takes_same_operands(tw_opcode a, tw_opcode b) {
  const tw_op *first = tw_opcode_op(a), *second = tw_opcode_op(b);
  return first && second && first->prepare == second->prepare;
}

void change_operator(const site *at) {
  part *node = any_of(at->nodes), *code = new_part('{', 0);
  tw_opcode before = opcode_of(at, node), after = (tw_opcode)below(TW_OPCODE_COUNT);
  for (int tries = one_in(2) ? 100 : 0; tries > 0 && !takes_same_operands(before, after); tries--) {
    after = (tw_opcode)below(TW_OPCODE_COUNT);
  }
  bool is_builtin = tw_opcode_find((int32_t)after, NULL) == after;
  set_item(field(code, CODE_BUILTIN, '4'), 0, is_builtin ? after : TW_CUSTOM);
  for (const char *name = is_builtin ? "" : tw_opcode_name(after); *name; name++) {
    append_number(field(code, CODE_CUSTOM_NAME, 'b'), *name);
  }
  set_item(field(node, NODE_CODE, '4'), 0, append_table(at->codes, code));
}

/* A new tensor like one that there is. */
static int64_t twin(const site *at, int64_t index) {
  bool exists = (size_t)index < at->tensors->count;
  return exists ? append_table(at->tensors, copy_part(at->tensors->children[index])) : index;
}

void change_operands(const site *at) {
  static const int slots[] = {NODE_INPUTS, NODE_INPUTS,  NODE_INPUTS,       NODE_INPUTS,
                              NODE_INPUTS, NODE_OUTPUTS, NODE_INTERMEDIATES};
  int slot = ONE_OF(slots);
  part *operands = field(any_of(at->nodes), slot, 'i');
  size_t place = below(operands->count);
  int64_t other = (int64_t)below(at->tensors->count);
  int64_t sibling = operands->count ? item(operands, below(operands->count)) : other;
  switch (operands->count ? below(6) : 0) {
    case 0: append_number(operands, slot == NODE_OUTPUTS ? twin(at, sibling) : sibling); break;
    case 1: remove_item(operands, one_in(2) ? place : operands->count - 1); break;
    case 2: set_item(operands, place, -1); break;
    case 3: set_item(operands, place, sibling); break;
    default: set_item(operands, place, other);
  }
}

/* A copy of a node follows the last, and reads the model's first output or what it read before. */
void repeat_node(const site *at) {
  part *node = copy_part(any_of(at->nodes));
  part *inputs = field(node, NODE_INPUTS, 'i'), *outputs = field(node, NODE_OUTPUTS, 'i');
  if (inputs->count && at->outputs->count && !one_in(4)) {
    set_item(inputs, one_in(4) ? below(inputs->count) : 0, item(at->outputs, 0));
    remove_item(at->outputs, 0);
  }
  for (size_t i = 0; i < outputs->count; i++) {
    set_item(outputs, i, twin(at, item(outputs, i)));
    insert_item(at->outputs, 0);
    set_item(at->outputs, 0, item(outputs, i));
  }
  append_table(at->nodes, node);
}

/* Its results become inputs of the subgraph, and for the last node its operand an output. */
void remove_node(const site *at) {
  if (at->nodes->count < 2) return;
  size_t place = one_in(2) ? at->nodes->count - 1 : one_in(2) ? 0 : below(at->nodes->count);
  part *node = at->nodes->children[place];
  part *inputs = field(node, NODE_INPUTS, 'i'), *outputs = field(node, NODE_OUTPUTS, 'i');
  remove_item(at->nodes, place);
  for (size_t i = 0; i < outputs->count; i++) append_number(at->inputs, item(outputs, i));
  if (place == at->nodes->count && inputs->count && at->outputs->count && item(inputs, 0) >= 0) {
    set_item(at->outputs, 0, item(inputs, 0));
  }
}

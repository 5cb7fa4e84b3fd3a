#include "plan/dump.h"

#include <stdio.h>

void tw_print(const tw_printer *printer, const char *format, ...) {
  char text[320];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  printer->print(printer->context, text);
}

static void print_operand(const tw_printer *printer, const tw_operand *operand) {
  if (!operand->value) {
    tw_print(printer, "-");
    return;
  }
  const tw_value *value = operand->value;
  if (*value->tensor->name == '\0' && value->tensor->signature == NULL) {
    tw_print(printer, "fill"); /* An operator has made this element for itself. */
    return;
  }
  tw_print(printer, "%c%d%s", tw_tensor_is_known(value->tensor) ? 'c' : 't',
           (int)value->tensor->index, value->is_added ? "'" : "");
  if (tw_is_dense(operand) || tw_tensor_count(value->tensor) == 1) return;
  tw_view view = operand->view;
  tw_coalesce_views(&view, 1);
  tw_print(printer, "[");
  for (int d = 0; d < view.rank; d++) {
    tw_print(printer, "%s%zu:%td", d ? "," : "", view.extents[d], view.strides[d]);
  }
  tw_print(printer, "]");
  if (view.offset) tw_print(printer, "+%td", view.offset);
}

static void print_operands(const tw_printer *printer, const tw_operand *operands, int count) {
  for (int i = 0; i < count; i++) {
    if (i > 0) tw_print(printer, ", ");
    print_operand(printer, &operands[i]);
  }
}

static void print_term(const tw_printer *printer, const tw_plan_node *node, int t,
                       const int *uses) {
  const tw_term *term = &node->terms[t];
  tw_print(printer, TW_NAME "(", tw_opcode_name(term->call->node->code));
  for (int i = 0; i < TW_TERM_ARGUMENTS && term->arguments[i].source != TW_ABSENT; i++) {
    tw_argument argument = term->arguments[i];
    if (i > 0) tw_print(printer, ", ");
    if (argument.source == TW_OWN_RESULT) {
      tw_print(printer, ".");
    } else if (argument.source == TW_FROM_INPUT) {
      print_operand(printer, &node->inputs[argument.index]);
    } else if (uses[argument.index] > 1) {
      tw_print(printer, "$%d", argument.index);
    } else {
      print_term(printer, node, argument.index, uses);
    }
  }
  tw_print(printer, ")");
}

static void print_expression(const tw_printer *printer, const tw_plan_node *node) {
  int uses[TW_MOST_TERMS] = {0};
  for (const tw_term *term = node->terms; term < node->terms + node->term_count; term++) {
    for (int i = 0; i < TW_TERM_ARGUMENTS; i++) {
      if (term->arguments[i].source == TW_FROM_TERM) uses[term->arguments[i].index]++;
    }
  }
  for (int t = 0; t < node->term_count; t++) {
    if (uses[t] == 1) continue;
    if (uses[t] > 1) tw_print(printer, "$%d = ", t);
    print_term(printer, node, t, uses);
    if (uses[t] > 1) tw_print(printer, "; ");
  }
}

void tw_print_node(const tw_printer *printer, const tw_plan_node *node) {
  static const char *const kinds[] = {
      [TW_NODE_CONVOLUTION] = "convolution",
      [TW_NODE_MATMUL] = "matmul",
      [TW_NODE_ATTENTION] = "attention",
      [TW_NODE_NORM] = "norm",
      [TW_NODE_MAP] = "map",
      [TW_NODE_COPY] = "copy",
      [TW_NODE_UPDATE] = "update",
      [TW_NODE_QUANTIZE_ROWS] = "quantize_rows",
      [TW_NODE_ALIAS] = "alias",
  };
  print_operands(printer, node->outputs, node->output_count);
  tw_print(printer, "%s" TW_NAME "(", node->output_count ? " = " : "",
           node->kind == TW_NODE_CALL ? tw_opcode_name(tw_code_of(node)) : kinds[node->kind]);
  if (node->kind == TW_NODE_MAP) print_expression(printer, node);
  print_operands(printer, node->inputs,
                 node->kind == TW_NODE_ATTENTION ? TW_SCORES : node->own_input_count);
  tw_print(printer, ")");
  if (node->kind != TW_NODE_MAP && node->term_count > 0) {
    tw_print(printer, node->kind == TW_NODE_ATTENTION ? " scores " : " -> ");
    print_expression(printer, node);
  }
  if (node->reads_flipped) tw_print(printer, " flipped");
  const tw_value *donor = node->output_count == 1 ? tw_result_value(node)->donor : NULL;
  if (donor && node->kind != TW_NODE_ALIAS) {
    tw_print(printer, donor->is_local ? " in place" : " in place if bound");
  }
}

/* The operators of an inlined composite share its number, which is printed once for a run of them.
 */
void tw_print_credits(const tw_printer *printer, const tw_plan_node *node) {
  int32_t latest = -1;
  TW_EACH_MEMBER(member, node) {
    for (const tw_credit *credit = member->credits; credit; credit = credit->next) {
      if (credit->node->index != latest) tw_print(printer, " %d", (int)credit->node->index);
      latest = credit->node->index;
    }
  }
}

#include "plan/expression.h"

#include <math.h>

const void *tw_known_scalar(const tw_plan_node *node, tw_argument argument) {
  if (argument.source != TW_FROM_INPUT) return NULL;
  const tw_view *view = &node->inputs[argument.index].view;
  const tw_tensor *tensor = tw_input_tensor(node, argument.index);
  if (!tw_tensor_is_known(tensor) || !tw_view_is_scalar(view)) return NULL;
  return (const char *)tensor->data + (size_t)view->offset * tw_type_size(tensor->type);
}

const tw_view *tw_private_view(const tw_value *value, const tw_plan_node *reader) {
  if (value->escapes || !value->uses) return NULL;
  TW_EACH_USE(use, value) {
    if (use->reader != reader || !tw_views_equal(&use->view, &value->uses->view)) return NULL;
  }
  return &value->uses->view;
}

/* Returns the input's place, which is an older one if that reads the same, or -1. */
static int add_input(tw_draft *draft, const tw_operand *input, const tw_view *index,
                     const tw_view *by) {
  tw_plan_node *node = &draft->node;
  if (node->input_count == TW_MOST_INPUTS) return -1;
  tw_operand *added = &draft->inputs[node->input_count++];
  tw_view by_position = tw_view_reorder(&input->view, by);
  added->value = input->value;
  added->view = *index;
  if (!tw_draft_compose(draft, &added->view, &by_position)) return -1;
  int at = node->own_input_count;
  while (draft->inputs[at].value != added->value ||
         !tw_views_equal(&draft->inputs[at].view, &added->view)) {
    at++;
  }
  if (&draft->inputs[at] != added) node->input_count--;
  return at;
}

bool tw_draft_append_map(tw_draft *draft, const tw_plan_node *map, const tw_view *index,
                         const tw_view *by, const tw_value *replaced, tw_argument replacement) {
  int first_term = draft->node.term_count;
  if (first_term + map->term_count > TW_MOST_TERMS) return false;
  tw_argument inputs[TW_MOST_INPUTS];
  for (int i = 0; i < map->input_count; i++) {
    inputs[i] = replacement;
    if (tw_input_value(map, i) == replaced) continue;
    int at = add_input(draft, &map->inputs[i], index, by);
    if (at < 0) return false;
    inputs[i] = (tw_argument){TW_FROM_INPUT, (uint8_t)at};
  }
  for (int t = 0; t < map->term_count; t++) {
    tw_term *term = &draft->terms[draft->node.term_count++];
    *term = map->terms[t];
    for (tw_argument *a = term->arguments; a < term->arguments + TW_TERM_ARGUMENTS; a++) {
      if (a->source == TW_FROM_TERM) {
        a->index += first_term;
      } else if (a->source == TW_FROM_INPUT) {
        *a = inputs[a->index];
      }
    }
  }
  return true;
}

/* The producer's terms go first, so the draft's own are set aside and then appended again. */
bool tw_draft_inline_map(tw_draft *draft, int input, const tw_plan_node *producer) {
  const tw_value *replaced = draft->inputs[input].value;
  tw_term terms[TW_MOST_TERMS];
  int count = draft->node.term_count, first = producer->term_count;
  if (first + count > TW_MOST_TERMS) return false;
  memcpy(terms, draft->terms, (size_t)count * sizeof *terms);
  draft->node.term_count = 0;
  if (!tw_draft_append_map(draft, producer, &draft->inputs[input].view, &producer->outputs->view,
                           NULL, (tw_argument){0})) {
    return false;
  }
  memcpy(draft->terms + first, terms, (size_t)count * sizeof *terms);
  draft->node.term_count += count;

  tw_argument inputs[TW_MOST_INPUTS];
  int kept = 0;
  for (int i = 0; i < draft->node.input_count; i++) {
    inputs[i] = (tw_argument){TW_FROM_TERM, (uint8_t)(first - 1)};
    if (draft->inputs[i].value == replaced) continue;
    inputs[i] = (tw_argument){TW_FROM_INPUT, (uint8_t)kept};
    draft->inputs[kept++] = draft->inputs[i];
  }
  draft->node.input_count = kept;
  for (int t = 0; t < draft->node.term_count; t++) {
    tw_argument *arguments = draft->terms[t].arguments;
    for (tw_argument *a = arguments; a < arguments + TW_TERM_ARGUMENTS; a++) {
      if (a->source == TW_FROM_INPUT) {
        *a = inputs[a->index];
      } else if (a->source == TW_FROM_TERM && t >= first) {
        a->index += first;
      }
    }
  }
  return true;
}

bool tw_find_scale(const tw_plan_node *node, const tw_term *term, tw_argument *scaled,
                   float *scale) {
  int32_t code = term->call->node->code;
  if ((code != TW_MUL && code != TW_DIV) || term->call->outputs[0]->type != TWITE_FLOAT32 ||
      tw_node_activation(term->call->node)) {
    return false;
  }
  int at = code == TW_MUL && tw_known_scalar(node, term->arguments[0]);
  const float *number = tw_known_scalar(node, term->arguments[!at]);
  if (!number) return false;
  *scaled = term->arguments[at];
  *scale = code == TW_MUL ? *number : 1 / *number;
  return fabsf(*scale) > 0x1p-20f && fabsf(*scale) < 0x1p20f;
}

#include "plan/graph.h"

bool tw_is_dense(const tw_operand *operand) {
  return operand->view.offset == 0 && tw_view_is_contiguous(&operand->view) &&
         tw_view_count(&operand->view) == tw_tensor_count(operand->value->tensor);
}

bool tw_is_permuted(const tw_operand *operand) {
  return tw_view_is_permutation(&operand->view, tw_tensor_count(operand->value->tensor));
}

tw_operand *tw_sole_use(const tw_value *value) {
  return !value->escapes && value->uses && !value->uses->next_use ? value->uses : NULL;
}

tw_plan_node *tw_fusible_writer(const tw_operand *input, tw_node_kind kind) {
  tw_plan_node *writer = input->value ? input->value->writer : NULL;
  bool fits = writer && writer->kind == kind && tw_is_alone(writer);
  return fits && tw_may_fuse(writer, input->reader) ? writer : NULL;
}

bool tw_is_view(const tw_plan_node *node) {
  return node->kind == TW_NODE_COPY && tw_is_alone(node) && !node->table &&
         tw_is_dense(node->outputs);
}

void tw_draft_from(tw_draft *draft, const tw_plan_node *node) {
  draft->node = *node;
  draft->node.inputs = memcpy(draft->inputs, node->inputs, node->input_count * sizeof(tw_operand));
  draft->node.terms = draft->terms;
  for (int i = 0; i < node->term_count; i++) draft->terms[i] = node->terms[i];
  draft->output = *node->outputs;
  draft->node.outputs = &draft->output;
  if (node->leader == node) draft->node.leader = &draft->node;
}

void tw_draft_anew(tw_draft *draft, tw_node_kind kind, const tw_plan_node *like) {
  draft->output = *like->outputs;
  draft->node = (tw_plan_node){.kind = kind,
                               .backend = like->backend,
                               .call = like->call,
                               .inputs = draft->inputs,
                               .outputs = &draft->output,
                               .output_count = 1,
                               .terms = draft->terms,
                               .own_result = tw_result_tensor(like),
                               .leader = &draft->node};
}

void tw_draft_input(tw_draft *draft, tw_value *value, const tw_view *view) {
  tw_operand *input = &draft->inputs[draft->node.input_count++];
  draft->node.own_input_count++;
  input->value = value;
  input->view = view ? *view : value ? tw_dense_view(&value->tensor->shape) : (tw_view){0};
}

/* How many dimensions, from the first, all the views of a node share. */
static int shared_rank(const tw_plan_node *node) {
  switch (node->kind) {
    case TW_NODE_MAP:
    case TW_NODE_COPY: return node->outputs->view.rank;
    case TW_NODE_ATTENTION: return node->outputs->view.rank - 1;
    case TW_NODE_MATMUL: return node->term_count ? 0 : node->outputs->view.rank - 2;
    default: return 0;
  }
}

static bool split_views(tw_draft *draft, tw_split split) {
  if (!split.extent || split.dimension >= shared_rank(&draft->node)) return false;
  int count = draft->node.kind == TW_NODE_MATMUL ? 2 : draft->node.input_count;
  for (int i = 0; i <= count; i++) {
    tw_view *view = i < count ? &draft->inputs[i].view : &draft->output.view;
    if (view->rank == TW_VIEW_RANK) return false;
    tw_view_split(view, split);
  }
  return true;
}

bool tw_draft_compose(tw_draft *draft, tw_view *view, const tw_view *inner) {
  for (tw_split split; !tw_view_compose(view, inner, view, &split);) {
    if (!split_views(draft, split)) return false;
  }
  return true;
}

static void *allocate(tw_plan *plan, tw_region *region, size_t count, size_t size) {
  void *block = plan->is_out_of_memory ? NULL : tw_region_allocate(region, count, size);
  plan->is_out_of_memory = !block;
  return block;
}

static void link_operands(tw_plan_node *node) {
  for (tw_operand *use = node->inputs; use < node->inputs + node->input_count; use++) {
    use->reader = node;
    if (!use->value) continue;
    use->place = &use->value->uses;
    use->next_use = *use->place;
    if (use->next_use) use->next_use->place = &use->next_use;
    *use->place = use;
  }
  for (int i = 0; i < node->output_count; i++) node->outputs[i].value->writer = node->leader;
}

static void unlink_operands(tw_plan_node *node) {
  for (tw_operand *use = node->inputs; use < node->inputs + node->input_count; use++) {
    if (!use->value) continue;
    *use->place = use->next_use;
    if (use->next_use) use->next_use->place = use->place;
  }
}

static void enter_list(tw_plan *plan, tw_plan_node *previous, tw_plan_node *node) {
  node->previous = previous;
  node->next = previous ? previous->next : plan->first;
  *(previous ? &previous->next : &plan->first) = node;
  *(node->next ? &node->next->previous : &plan->last) = node;
}

static void leave_list(tw_plan *plan, const tw_plan_node *node) {
  *(node->previous ? &node->previous->next : &plan->first) = node->next;
  *(node->next ? &node->next->previous : &plan->last) = node->previous;
}

/* Returns `items`, or a larger array if that holds fewer than `count`. Doubling keeps the memory of
 * a node that grows by one at a time in proportion to its size. */
static void *with_room(tw_plan *plan, void *items, int *capacity, int count, size_t size) {
  if (count <= *capacity) return items;
  *capacity = TW_MAX(count, 2 * *capacity);
  return allocate(plan, &plan->region, (size_t)*capacity, size);
}

bool tw_commit(tw_plan *plan, tw_plan_node *node, const tw_draft *draft) {
  tw_plan_node made = draft->node;
  made.input_capacity = node->input_capacity, made.term_capacity = node->term_capacity;
  made.inputs =
      with_room(plan, node->inputs, &made.input_capacity, made.input_count, sizeof(tw_operand));
  made.terms = with_room(plan, node->terms, &made.term_capacity, made.term_count, sizeof(tw_term));
  if (plan->is_out_of_memory) return false;
  made.outputs = node->outputs;
  made.leader = node->leader, made.next_member = node->next_member;
  made.previous = node->previous, made.next = node->next;
  made.credits = node->credits, made.last_credit = node->last_credit;
  unlink_operands(node);
  if (tw_result_value(node) && tw_result_value(node) != draft->output.value) {
    tw_result_value(node)->writer = NULL;
  }
  *node = made;
  for (int i = 0; i < made.input_count; i++) node->inputs[i] = draft->inputs[i];
  for (int i = 0; i < made.term_count; i++) node->terms[i] = draft->terms[i];
  *node->outputs = draft->output;
  link_operands(node);
  return true;
}

tw_plan_node *tw_insert(tw_plan *plan, tw_plan_node *previous, const tw_draft *draft) {
  tw_plan_node *node = tw_new_node(plan, draft->node.input_count, 1);
  if (!node || !tw_commit(plan, node, draft)) return NULL;
  enter_list(plan, previous, node);
  return node;
}

static void pass_credits(tw_plan_node *to, tw_plan_node *from) {
  if (!from->credits) return;
  *(to->credits ? &to->last_credit->next : &to->credits) = from->credits;
  to->last_credit = from->last_credit;
  from->credits = NULL;
}

void tw_absorb(tw_plan *plan, tw_plan_node *heir, tw_plan_node *node) {
  TW_EACH_MEMBER(member, node) {
    unlink_operands(member);
    if (tw_result_value(member)->writer == node) tw_result_value(member)->writer = NULL;
    if (heir) pass_credits(heir, member);
  }
  leave_list(plan, node);
}

void tw_join(tw_plan *plan, tw_plan_node *member, tw_plan_node *node) {
  leave_list(plan, node);
  tw_plan_node *last = node;
  TW_EACH_MEMBER(each, node) {
    each->leader = tw_result_value(each)->writer = member->leader;
    last = each;
  }
  last->next_member = member->next_member;
  member->next_member = node;
}

void tw_move_after(tw_plan *plan, tw_plan_node *node, tw_plan_node *place) {
  leave_list(plan, node);
  enter_list(plan, place, node);
}

tw_value *tw_new_value(tw_plan *plan, tw_tensor *tensor) {
  tw_value *value = allocate(plan, &plan->region, 1, sizeof *value);
  if (!value) return NULL;
  value->tensor = tensor;
  value->owner = tensor;
  *(plan->values ? plan->values_end : &plan->values) = value;
  plan->values_end = &value->next;
  return value;
}

tw_tensor *tw_copy_description(tw_plan *plan, const tw_tensor *like) {
  tw_tensor *tensor = allocate(plan, plan->lasting, 1, sizeof *tensor);
  if (!tensor) return NULL;
  *tensor = *like;
  tensor->data = NULL;
  tensor->origin = TW_COMPUTED;
  tensor->readable = false;
  tensor->storage = tensor->binding = (tw_buffer){0};
  return tensor;
}

tw_value *tw_add_value(tw_plan *plan, const tw_value *like) {
  tw_value *value = tw_new_value(plan, tw_copy_description(plan, like->tensor));
  if (!value) return NULL;
  value->depth = like->depth, value->is_coarse = like->is_coarse;
  value->is_local = value->is_added = true;
  return value;
}

tw_plan_node *tw_new_node(tw_plan *plan, int input_count, int output_count) {
  size_t operands = (size_t)input_count + (size_t)output_count;
  tw_plan_node *node =
      allocate(plan, &plan->region, 1, sizeof *node + operands * sizeof(tw_operand));
  if (!node) return NULL;
  node->outputs = (tw_operand *)(node + 1);
  node->inputs = node->outputs + output_count;
  node->input_count = node->own_input_count = node->input_capacity = input_count;
  node->output_count = output_count;
  node->leader = node;
  return node;
}

void tw_link_node(tw_plan *plan, tw_plan_node *previous, tw_plan_node *node) {
  link_operands(node);
  enter_list(plan, previous, node);
}

void tw_credit_node(tw_plan *plan, tw_plan_node *node, const tw_node *source) {
  tw_credit *credit = allocate(plan, &plan->region, 1, sizeof *credit);
  if (!credit) return;
  credit->node = source;
  pass_credits(node, &(tw_plan_node){.credits = credit, .last_credit = credit});
}

void tw_flatten_parents(tw_plan *plan) {
  for (tw_value *value = plan->values; value; value = value->next) {
    if (value->parent) value->parent = tw_root_of(value->parent);
  }
}

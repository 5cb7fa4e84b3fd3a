#include "survey.h"

#include "host_model.h"
#include "import/import.h"
#include "messages.h"
#include "ops/op.h"
#include "trial.h"

static TfLiteIntArray *new_array(tw_region *region, int room) {
  return tw_region_allocate(region, sizeof(TfLiteIntArray) + (size_t)room * sizeof(int), 1);
}

/* LiteRT's plan lasts only until the next request for it. */
static bool copy_plan(survey *s, TfLiteContext *context, twite_error *error) {
  TfLiteIntArray *plan;
  if (context->GetExecutionPlan(context, &plan) != kTfLiteOk) {
    return tw_fail(error, TWITE_BAD_ARGUMENT, "LiteRT does not show its nodes");
  }
  tw_region *region = &s->graph.region;
  s->plan = new_array(region, plan->size);
  s->claimed = new_array(region, plan->size);
  s->refusals = TW_NEW(region, const char *, (size_t)plan->size);
  s->is_constant = TW_NEW(region, bool, (size_t)plan->size);
  s->is_wanted = TW_NEW(region, bool, context->tensors_size);
  if (!s->plan || !s->claimed || !s->refusals || !s->is_constant || !s->is_wanted) {
    return tw_fail_memory(error);
  }
  s->plan->size = plan->size;
  memcpy(s->plan->data, plan->data, (size_t)plan->size * sizeof(int));
  return true;
}

static void refuse_all(survey *s, const char *reason) {
  for (int n = 0; n < s->plan->size; n++) {
    if (!s->refusals[n]) s->refusals[n] = reason;
  }
}

/* A subgraph that twite finds malformed is left for LiteRT to judge. */
static bool ask_importer(survey *s, twite_error *error) {
  twite_error cause;
  if (!tw_import(s->model, (tw_registry){0}, &s->graph, &cause)) {
    const char *reason = keep_message(&s->graph.region, &cause);
    refuse_all(s, reason);
    return reason || tw_fail_memory(error);
  }
  if (!try_shapes(&s->graph, error)) return false;
  const tw_subgraph *imported = s->graph.subgraphs;
  /* An operator may have become several nodes, which all keep its index. */
  for (const tw_node *node = imported->nodes; node < imported->nodes + imported->node_count;
       node++) {
    if (!s->refusals[node->index]) s->refusals[node->index] = node->obstacle;
  }
  /* A wrong stored type is corrected by the node that writes it, which a partition may lack. */
  for (int32_t i = 0; i < s->model->subgraphs->tensor_count; i++) {
    tw_tensor *tensor = &s->model->subgraphs->tensors[i];
    tensor->type = imported->tensors[i].type;
    tensor->scale = imported->tensors[i].scale;
    tensor->zero_point = imported->tensors[i].zero_point;
    tw_tensor_set_shape(tensor, &tensor->shape);
  }
  return true;
}

/* In forming partitions, LiteRT reorders nodes without regard to the variables that they share. */
static bool protect_shared_variables(survey *s) {
  const tw_model_subgraph *subgraph = s->model->subgraphs;
  const tw_model_operator **users =
      TW_NEW(&s->graph.region, const tw_model_operator *, (size_t)subgraph->tensor_count);
  if (!users) return false;
  bool is_split = false, is_shared = false;
  for (int n = 0; n < s->plan->size; n++) {
    const tw_model_operator *op = &subgraph->operators[n];
    is_split |= s->refusals[n] != NULL;
    for (int32_t i = 0; i < op->inputs.count; i++) {
      int32_t index = op->inputs.items[i];
      if (index < 0 || subgraph->tensors[index].origin != TW_VARIABLE) continue;
      is_shared |= users[index] && users[index] != op;
      users[index] = op;
    }
  }
  if (is_split && is_shared) refuse_all(s, "nodes that share a variable would change places");
  return true;
}

static void find_constant_nodes(survey *s) {
  const tw_subgraph *subgraph = s->graph.subgraphs;
  bool is_imported = false;
  for (int n = 0; n < s->plan->size; n++) is_imported |= s->is_constant[n] = !s->refusals[n];
  for (int32_t n = 0; is_imported && n < subgraph->node_count; n++) {
    const tw_node *node = &subgraph->nodes[n];
    if (!s->is_constant[node->index]) continue;
    bool is_constant = !(node->op->flags & (TW_OP_STATEFUL | TW_OP_DATA_SHAPED));
    for (int i = 0; is_constant && i < node->inputs.count; i++) {
      const tw_tensor *input = tw_node_input(subgraph, node, i);
      is_constant = !input || input->origin == TW_CONSTANT;
    }
    s->is_constant[node->index] = is_constant;
    for (int i = 0; is_constant && i < node->outputs.count; i++) {
      tw_node_output(subgraph, node, i)->origin = TW_CONSTANT;
    }
  }
}

/* Weights stay next to LiteRT's own nodes that read them, where XNNPACK looks for them. */
static void leave_constants_with_readers(survey *s) {
  for (int n = s->plan->size; n-- > 0;) {
    const tw_model_operator *op = &s->model->subgraphs->operators[n];
    for (int32_t i = 0; s->is_constant[n] && i < op->outputs.count; i++) {
      if (s->is_wanted[op->outputs.items[i]]) s->refusals[n] = "it makes a constant for LiteRT";
    }
    for (int32_t i = 0; s->refusals[n] && i < op->inputs.count; i++) {
      if (op->inputs.items[i] >= 0) s->is_wanted[op->inputs.items[i]] = true;
    }
  }
}

/* LiteRT does not name a subgraph's outputs, but they are those of a partition with every node. */
static bool want_outputs(survey *s, TfLiteContext *context, twite_error *error) {
  TfLiteDelegateParams *partitions;
  int count;
  if (context->PreviewDelegatePartitioning(context, s->plan, &partitions, &count) != kTfLiteOk) {
    return tw_fail(error, TWITE_BAD_MODEL, "LiteRT cannot order the nodes");
  }
  for (int p = 0; p < count; p++) {
    const TfLiteIntArray *outputs = partitions[p].output_tensors;
    for (int i = 0; i < outputs->size; i++) s->is_wanted[outputs->data[i]] = true;
  }
  return true;
}

bool survey_subgraph(survey *s, TfLiteContext *context, twite_error *error) {
  if (!copy_plan(s, context, error)) return false;
  s->model = read_host_model(context, s->plan, s->refusals, error);
  if (!s->model || !ask_importer(s, error)) return false;
  if (!protect_shared_variables(s)) return tw_fail_memory(error);
  find_constant_nodes(s);
  leave_constants_with_readers(s);
  for (int n = 0; n < s->plan->size; n++) {
    if (!s->refusals[n]) s->claimed->data[s->claimed->size++] = s->plan->data[n];
  }
  return s->claimed->size == 0 || want_outputs(s, context, error);
}

void survey_free(survey *s) {
  tw_region_free(&s->graph.region);
  twite_model_release(s->model);
}

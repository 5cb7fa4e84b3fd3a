#include "excerpt.h"

#include "base/numeric.h"
#include "host_model.h"

/* The arrays are indexed as in the whole model. */
typedef struct cutting {
  const survey *survey;
  const tw_model_subgraph *whole;
  tw_region scratch;
  bool *takes_operator, *takes_tensor, *is_output;
  int32_t *numbers; /* of the tensors in the excerpt */
} cutting;

static void mark(bool *flags, tw_indices indices) {
  for (int32_t i = 0; i < indices.count; i++) {
    if (indices.items[i] >= 0) flags[indices.items[i]] = true;
  }
}

static bool choose_members(cutting *c, const TfLiteDelegateParams *partition) {
  const TfLiteIntArray *plan = c->survey->plan, *nodes = partition->nodes_to_replace;
  int last = 0;
  for (int n = 0; n < plan->size; n++) last = TW_MAX(last, plan->data[n]);
  bool *is_member = TW_NEW(&c->scratch, bool, (size_t)last + 1);
  if (!is_member) return false;
  for (int i = 0; i < nodes->size; i++) is_member[nodes->data[i]] = true;
  for (int n = 0; n < plan->size; n++) {
    c->takes_operator[n] = is_member[plan->data[n]] && !c->survey->is_constant[n];
  }
  return true;
}

/* A constant that only other partitions read is not handed out, as they have their own. */
static void choose_outputs(cutting *c, const TfLiteIntArray *outputs) {
  for (int i = 0; i < outputs->size; i++) c->is_output[outputs->data[i]] = true;
  for (int32_t n = 0; n < c->whole->operator_count; n++) {
    tw_indices results = c->whole->operators[n].outputs;
    for (int32_t i = 0; c->survey->is_constant[n] && i < results.count; i++) {
      c->is_output[results.items[i]] &= c->survey->is_wanted[results.items[i]];
    }
  }
}

static void add_what_is_needed(cutting *c) {
  for (int32_t n = c->whole->operator_count; n-- > 0;) {
    const tw_model_operator *op = &c->whole->operators[n];
    for (int32_t i = 0; c->survey->is_constant[n] && i < op->outputs.count; i++) {
      int32_t result = op->outputs.items[i];
      c->takes_operator[n] |= c->takes_tensor[result] || c->is_output[result];
    }
    if (!c->takes_operator[n]) continue;
    mark(c->takes_tensor, op->inputs);
    mark(c->takes_tensor, op->outputs);
    mark(c->takes_tensor, op->intermediates);
  }
}

static size_t count_of(const bool *flags, int32_t length) {
  size_t count = 0;
  for (int32_t i = 0; i < length; i++) count += flags[i];
  return count;
}

static bool copy_tensors(cutting *c, excerpt *result) {
  tw_region *region = &result->model->region;
  tw_model_subgraph *part = result->model->subgraphs;
  size_t count = count_of(c->takes_tensor, c->whole->tensor_count);
  part->tensors = TW_NEW(region, tw_tensor, count);
  part->obstacles = TW_NEW(region, const char *, count);
  part->outputs.items = TW_NEW(region, int32_t, count);
  result->host_tensors = TW_NEW(region, int32_t, count);
  if (!part->tensors || !part->obstacles || !part->outputs.items || !result->host_tensors) {
    return false;
  }
  for (int32_t i = 0; i < c->whole->tensor_count; i++) {
    if (!c->takes_tensor[i]) continue;
    int32_t number = c->numbers[i] = part->tensor_count++;
    part->tensors[number] = c->whole->tensors[i];
    part->tensors[number].index = number;
    part->obstacles[number] = c->whole->obstacles[i];
    result->host_tensors[number] = i;
    if (c->is_output[i]) part->outputs.items[part->outputs.count++] = number;
  }
  return true;
}

static bool renumber(const cutting *c, tw_region *region, tw_indices *indices) {
  indices->items = tw_region_copy(region, indices->items, (size_t)indices->count, sizeof(int32_t));
  for (int32_t i = 0; indices->items && i < indices->count; i++) {
    if (indices->items[i] >= 0) indices->items[i] = c->numbers[indices->items[i]];
  }
  return indices->items != NULL;
}

/* The nodes keep their order in the whole subgraph, on which updates of variables depend. */
static bool copy_operators(const cutting *c, excerpt *result) {
  tw_region *region = &result->model->region;
  tw_model_subgraph *part = result->model->subgraphs;
  size_t count = count_of(c->takes_operator, c->whole->operator_count);
  part->operators = TW_NEW(region, tw_model_operator, count);
  result->host_nodes = TW_NEW(region, int32_t, count);
  if (!part->operators || !result->host_nodes) return false;
  for (int32_t n = 0; n < c->whole->operator_count; n++) {
    if (!c->takes_operator[n]) continue;
    result->host_nodes[part->operator_count] = c->survey->plan->data[n];
    tw_model_operator *op = &part->operators[part->operator_count++];
    *op = c->whole->operators[n];
    if (!renumber(c, region, &op->inputs) || !renumber(c, region, &op->outputs) ||
        !renumber(c, region, &op->intermediates)) {
      return false;
    }
  }
  return find_inputs(region, part);
}

static void release_model(void *model) { twite_model_release(model); }

static bool cut(cutting *c, const TfLiteDelegateParams *partition, excerpt *result) {
  size_t tensor_count = (size_t)c->whole->tensor_count;
  c->takes_operator = TW_NEW(&c->scratch, bool, (size_t)c->whole->operator_count);
  c->takes_tensor = TW_NEW(&c->scratch, bool, tensor_count);
  c->is_output = TW_NEW(&c->scratch, bool, tensor_count);
  c->numbers = TW_NEW(&c->scratch, int32_t, tensor_count);
  if (!c->takes_operator || !c->takes_tensor || !c->is_output || !c->numbers ||
      !choose_members(c, partition)) {
    return false;
  }
  choose_outputs(c, partition->output_tensors);
  add_what_is_needed(c);
  /* Options, scales and expanded constants are the whole model's. */
  return tw_region_adopt(&result->model->region, tw_model_retain(c->survey->model),
                         release_model) &&
         copy_tensors(c, result) && copy_operators(c, result);
}

bool cut_excerpt(const survey *s, const TfLiteDelegateParams *partition, excerpt *result) {
  cutting c = {.survey = s, .whole = s->model->subgraphs};
  *result = (excerpt){.model = new_bare_model()};
  bool done = result->model && cut(&c, partition, result);
  tw_region_free(&c.scratch);
  return done;
}

/* Resource variables, which all subgraphs of a runner share: VAR_HANDLE, READ_VARIABLE and
 * ASSIGN_VARIABLE. A handle is the variable's number. */
#include "base/hash_index.h"
#include "ops/host.h"

typedef struct variable {
  bool is_assigned;
  tw_tensor value;
} variable;

static void unassign(void *record) { ((variable *)record)->is_assigned = false; }

static void release(void *record) { tw_buffer_free(&((variable *)record)->value.storage); }

static const tw_state_kind variable_kind = {
    .size = sizeof(variable), .reset = unassign, .release = release};

typedef struct handle_options {
  const char *container, *shared_name;
  int32_t number; /* from 1; 0 until the first handle is adapted */
} handle_options;

static const tw_options_layout handle_layout =
    TW_LAYOUT(handle_options, TW_FROM_TABLE, 111, TW_FIELD(handle_options, container, STRING, 0, 0),
              TW_FIELD(handle_options, shared_name, STRING, 1, 0));

#define LONGEST_NAME 1024

typedef struct named {
  tw_hashed link;
  const handle_options *options;
} named;

static bool has_short_names(const handle_options *options) {
  return strnlen(options->container, LONGEST_NAME + 1) <= LONGEST_NAME &&
         strnlen(options->shared_name, LONGEST_NAME + 1) <= LONGEST_NAME;
}

static bool check_handle(tw_call *call) {
  TW_REQUIRE(call, has_short_names(call->options), "its name is longer than %d bytes",
             LONGEST_NAME);
  return true;
}

/* Names are numbered in the order of their first use. Fails only for lack of memory. */
static bool number_handle(tw_region *region, tw_hash_index *names, handle_options *own) {
  uint64_t hash = tw_hash_bytes(0, own->container, strlen(own->container));
  hash = tw_hash_bytes(hash, own->shared_name, strlen(own->shared_name));
  for (const tw_hashed *link = tw_hash_chain(names, hash); link; link = link->next) {
    const handle_options *known = ((const named *)link)->options;
    if (link->hash != hash || strcmp(known->shared_name, own->shared_name) != 0 ||
        strcmp(known->container, own->container) != 0) {
      continue;
    }
    own->number = known->number;
    return true;
  }
  named *added = TW_NEW(region, named, 1);
  if (!added || !tw_hash_reserve(names, region)) return false;
  added->options = own;
  tw_hash_add(names, &added->link, hash);
  own->number = (int32_t)names->count;
  return true;
}

/* The first handle numbers them all. */
static bool adapt_handle(tw_call *call, tw_node *node) {
  if (((const handle_options *)node->options)->number) return true;
  const tw_graph *graph = call->graph;
  tw_region region = {.budget = call->region->budget};
  tw_hash_index names = {0};
  bool numbered = true;
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    const tw_subgraph *each = &graph->subgraphs[s];
    for (tw_node *other = each->nodes; numbered && other < each->nodes + each->node_count;
         other++) {
      if (other->op != node->op || other->obstacle || !has_short_names(other->options)) continue;
      numbered = number_handle(&region, &names, (handle_options *)other->options);
    }
  }
  tw_region_free(&region);
  return numbered || tw_fail_memory(call->error);
}

static bool prepare_handle(tw_call *call) { return tw_set_output(call, 0, &(tw_shape){0}); }

static bool run_handle(tw_call *call) {
  *(int32_t *)call->outputs[0]->data = ((const handle_options *)call->options)->number - 1;
  return true;
}

const tw_op tw_op_VAR_HANDLE = {
    .types = " > resource|int32",
    .options = &handle_layout,
    .check = check_handle,
    .adapt = adapt_handle,
    .prepare = prepare_handle,
    .run = run_handle,
};

static bool require_handle(tw_call *call) { return tw_require_count(call, call->inputs[0], 1); }

static bool run_assign(tw_call *call) {
  variable *target = tw_call_resource(call, &variable_kind, call->inputs[0]);
  if (!target) return false;
  const tw_tensor *value = call->inputs[1];
  target->value.storage.budget = call->region->budget;
  target->value.type = value->type;
  target->value.index = value->index;
  target->value.name = value->name;
  target->is_assigned = tw_copy_tensor(&target->value, value, call->error);
  return target->is_assigned;
}

const tw_op tw_op_ASSIGN_VARIABLE = {
    .types = "resource|int32 any > ",
    .flags = TW_OP_STATEFUL | TW_OP_HOSTED,
    .prepare = require_handle,
    .run = run_assign,
};

/* A read with options has a fixed shape, and they are that shape. */
static bool prepare_read(tw_call *call) {
  return require_handle(call) && (!call->options || tw_set_output(call, 0, call->options));
}

static bool run_read(tw_call *call) {
  const variable *source = tw_call_resource(call, &variable_kind, call->inputs[0]);
  if (!source) return false;
  tw_tensor *output = call->outputs[0];
  const tw_tensor *value = &source->value;
  TW_REQUIRE(call, source->is_assigned, "the variable that " TW_TENSOR " names has no value yet",
             TW_OF(call->inputs[0]));
  TW_REQUIRE(call, value->type == output->type && (!call->options || value->bytes == output->bytes),
             "the variable holds %s %s, which does not suit " TW_TENSOR,
             twite_type_name(value->type), TW_SHAPE_TEXT(&value->shape), TW_OF(output));
  if (!call->options) return tw_copy_tensor(output, value, call->error);
  memcpy(output->data, value->data, value->bytes);
  return true;
}

#define READ_TYPES "resource|int32 > any"

static const tw_op fixed_shape_read = {
    .types = READ_TYPES,
    .flags = TW_OP_STATEFUL | TW_OP_HOSTED,
    .prepare = prepare_read,
    .run = run_read,
};

/* Where the file gives the whole shape it is believed, so that a streaming model is one stage. A
 * stored scalar can also mean an unknown rank. */
static bool adapt_read(tw_call *call, tw_node *node) {
  const tw_tensor *output = call->outputs[0];
  if (output->type != TWITE_STRING && output->shape.rank > 0 &&
      tw_shape_equal(output->signature, &output->shape)) {
    node->op = &fixed_shape_read;
    node->options = output->signature;
  }
  return true;
}

const tw_op tw_op_READ_VARIABLE = {
    .types = READ_TYPES,
    .flags = TW_OP_STATEFUL | TW_OP_HOSTED | TW_OP_DATA_SHAPED,
    .adapt = adapt_read,
    .prepare = prepare_read,
    .run = run_read,
};

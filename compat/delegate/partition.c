#include "partition.h"

#include <stdlib.h>

#include "excerpt.h"
#include "exchange.h"
#include "messages.h"
#include "plugin.h"
#include "runtime/plan.h"
#include "runtime/runner.h"
#include "tensorflow/lite/builtin_ops.h"

typedef struct port_list {
  port *items;
  int32_t count;
} port_list;

typedef struct partition {
  plugin *owner;
  excerpt excerpt;
  port_list inputs, outputs;
  /* These are made when first needed, since LiteRT also offers subgraphs that it never runs. */
  twite_network *network;
  twite_runner *runner; /* its pool is borrowed */
} partition;

static bool list_ports(const excerpt *source, tw_indices tensors, port_list *ports) {
  ports->items = TW_NEW(&source->model->region, port, (size_t)tensors.count);
  for (; ports->items && ports->count < tensors.count; ports->count++) {
    ports->items[ports->count].host = source->host_tensors[tensors.items[ports->count]];
  }
  return ports->items != NULL;
}

static bool for_each(const exchange *x, port_list ports, port_step *step) {
  for (int32_t i = 0; i < ports.count; i++) {
    if (!step(x, &ports.items[i])) return false;
  }
  return true;
}

static void stop_runner(partition *p) {
  if (!p->runner) return;
  tw_pool *pool = p->runner->context.pool;
  p->runner->context.pool = NULL;
  twite_runner_release(p->runner);
  return_pool(&p->owner->pools, pool);
  p->runner = NULL;
}

static void free_partition(TfLiteContext *context, void *data) {
  partition *p = data;
  if (!p) return;
  for_each(&(exchange){.context = context}, p->outputs, return_memory);
  stop_runner(p);
  twite_network_release(p->network);
  twite_model_release(p->excerpt.model);
  plugin_release(p->owner);
  free(p);
}

/* It cannot report a failure, so NULL stands for lack of memory until the node is prepared. */
static void *init_partition(TfLiteContext *context, const char *buffer, size_t length) {
  (void)length;
  const TfLiteDelegateParams *nodes = (const void *)buffer;
  partition *p = calloc(1, sizeof *p);
  if (!p) return NULL;
  p->owner = nodes->delegate->data_;
  atomic_fetch_add(&p->owner->references, 1);
  if (cut_excerpt(p->owner->survey, nodes, &p->excerpt) &&
      list_ports(&p->excerpt, p->excerpt.model->subgraphs->inputs, &p->inputs) &&
      list_ports(&p->excerpt, p->excerpt.model->subgraphs->outputs, &p->outputs)) {
    return p;
  }
  free_partition(context, p);
  return NULL;
}

static bool build_network(partition *p, const TfLiteContext *context, twite_error *error) {
  settings *given = &p->owner->settings;
  twite_options options = given->options;
  options.allow_fp16 |= context->allow_fp32_relax_to_fp16;
  p->network = tw_network_build(p->excerpt.model, &options, error);
  if (!p->network) return false;
  const char *notice = twite_network_notice(p->network);
  if (notice && atomic_exchange(&given->prints_notice, false)) print_line("%s", notice);
  const tw_subgraph *subgraph = p->network->graph.subgraphs;
  for (tw_node *node = subgraph->nodes; node < subgraph->nodes + subgraph->node_count; node++) {
    node->index = p->excerpt.host_nodes[node->index];
  }
  return true;
}

/* Only the first stage is planned from shapes alone. Strings have no size until they are there. */
static bool is_sized_by_plan(const tw_frame *frame, const tw_tensor *tensor) {
  if (tensor->type == TWITE_STRING) return false;
  if (tensor->origin == TW_CONSTANT) return true;
  int32_t end = tw_stage_awaits_values(frame, 0) ? 0 : frame->staging->stage_starts[1];
  for (const tw_node *node = frame->subgraph->nodes; node < frame->subgraph->nodes + end; node++) {
    for (int i = 0; i < node->outputs.count; i++) {
      if (node->outputs.items[i] == tensor->index) return !(node->op->flags & TW_OP_DATA_SHAPED);
    }
  }
  return false;
}

static bool start_runner(partition *p, TfLiteContext *context, int threads, twite_error *error) {
  if (!p->network && !build_network(p, context, error)) return false;
  stop_runner(p);
  p->runner = twite_runner_create(p->network, NULL, error);
  if (!p->runner) return false;
  for (int32_t i = 0; i < p->inputs.count; i++) {
    p->inputs.items[i].tensor = twite_runner_input(p->runner, i);
  }
  for (int32_t i = 0; i < p->outputs.count; i++) {
    port *output = &p->outputs.items[i];
    output->tensor = twite_runner_output(p->runner, i);
    output->is_dynamic = !is_sized_by_plan(p->runner->selected, output->tensor);
  }
  if (threads > 1) p->runner->context.pool = borrow_pool(&p->owner->pools, context, threads, error);
  return tw_pool_size(p->runner->context.pool) == threads;
}

static int thread_count(const partition *p, const TfLiteContext *context) {
  int given = p->owner->settings.options.threads;
  return given ? given : TW_CLAMP(context->recommended_num_threads, 1, TW_MAX_THREADS);
}

static bool has_runner_for(const partition *p, int threads) {
  return p->runner && tw_pool_size(p->runner->context.pool) == threads;
}

static bool plan(partition *p, TfLiteContext *context, twite_error *error) {
  int threads = thread_count(p, context);
  if (!has_runner_for(p, threads) && !start_runner(p, context, threads, error)) return false;
  exchange x = {context, p->runner, error};
  return for_each(&x, p->inputs, shape_input) && for_each(&x, p->outputs, reserve_output) &&
         twite_runner_prepare(p->runner, error) == TWITE_OK;
}

static TfLiteStatus prepare_partition(TfLiteContext *context, TfLiteNode *node) {
  partition *p = node->user_data;
  twite_error error;
  bool prepared = (p || tw_fail_memory(&error)) && plan(p, context, &error) &&
                  for_each(&(exchange){context, p->runner, &error}, p->outputs, declare_output);
  return prepared ? kTfLiteOk : report_to_host(context, &error);
}

static TfLiteStatus invoke_partition(TfLiteContext *context, TfLiteNode *node) {
  partition *p = node->user_data;
  twite_error error;
  /* LiteRT prepares nothing when its thread count is changed. */
  bool is_ready = has_runner_for(p, thread_count(p, context)) || plan(p, context, &error);
  exchange x = {context, p->runner, &error};
  bool done =
      is_ready && for_each(&x, p->inputs, bind_input) && for_each(&x, p->outputs, bind_output) &&
      twite_runner_run(p->runner, &error) == TWITE_OK && for_each(&x, p->outputs, deliver_output);
  return done ? kTfLiteOk : report_to_host(context, &error);
}

const TfLiteRegistration partition_kernel = {
    .init = init_partition,
    .free = free_partition,
    .prepare = prepare_partition,
    .invoke = invoke_partition,
    .builtin_code = kTfLiteBuiltinDelegate,
    .custom_name = "TwiteDelegate",
    .version = 1,
};

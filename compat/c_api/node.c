#include "node.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "types.h"

/* This is as many as TensorFlow Lite guarantees. */
#define SPARE_TENSORS 16

void lite_node_report(TfLiteContext *context, const char *format, va_list arguments) {
  twite_call *call = ((lite_node *)context)->call;
  if (!call) return;
  char *message = call->error->message;
  size_t room = sizeof call->error->message, used = strlen(message);
  if (used && used + 1 < room) message[used++] = '\n';
  vsnprintf(message + used, room - used, format, arguments);
}

LITE_PRINTF static void report(TfLiteContext *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  lite_node_report(context, format, arguments);
  va_end(arguments);
}

#define REFUSE(context, ...) (report(context, __VA_ARGS__), kTfLiteError)

static bool reserve(lite_node *node, size_t more) {
  size_t needed = node->context.tensors_size + more;
  if (node->context.tensors && needed <= node->tensor_capacity) return true;
  if (needed > INT_MAX / sizeof(TfLiteTensor)) return false;
  TfLiteTensor *tensors = realloc(node->context.tensors, (needed ? needed : 1) * sizeof *tensors);
  if (!tensors) return false;
  node->context.tensors = tensors;
  node->tensor_capacity = needed;
  return true;
}

bool lite_node_make_room(lite_node *node) {
  return reserve(node, SPARE_TENSORS) || lite_fail_memory(node->call->error);
}

static TfLiteStatus add_tensors(TfLiteContext *context, int count, int *first_index) {
  if (count < 0 || !reserve((lite_node *)context, (size_t)count)) {
    return REFUSE(context, "cannot add %d tensors", count);
  }
  if (first_index) *first_index = (int)context->tensors_size;
  for (int i = 0; i < count; i++) {
    context->tensors[context->tensors_size++] =
        (TfLiteTensor){.name = "", .buffer_handle = kTfLiteNullBufferHandle};
  }
  return kTfLiteOk;
}

bool lite_node_shape_output(lite_node *node, int position) {
  const TfLiteTensor *output = lite_node_output(node, position);
  TfLiteType stored = lite_type(twite_tensor_type(node->call->outputs[position]));
  if (output->type != stored) {
    return lite_fail(node->call->error, "it makes output %d %s, but the model has %s", position,
                     TfLiteTypeGetName(output->type), TfLiteTypeGetName(stored));
  }
  if (!output->dims) return lite_fail(node->call->error, "output %d has no shape", position);
  return twite_call_set_shape(node->call, position, output->dims->size, output->dims->data) ==
         TWITE_OK;
}

bool lite_node_provide(lite_node *node, TfLiteTensor *tensor) {
  if (!lite_tensor_is_in_arena(tensor)) return true;
  tensor->data.data = lite_tensor_storage(tensor);
  return tensor->data.data || lite_fail_memory(node->call->error);
}

static bool give_memory(lite_node *node, TfLiteTensor *tensor, size_t bytes, int output) {
  if (tensor->type == kTfLiteString) return true; /* sized when it is written */
  if (lite_tensor_is_dynamic(tensor)) {
    return TfLiteTensorRealloc(bytes, tensor) == kTfLiteOk || lite_fail_memory(node->call->error);
  }
  tensor->bytes = bytes;
  if (output >= node->call->output_count) return lite_node_provide(node, tensor);
  if (!node->is_running) return true;
  if (!lite_node_shape_output(node, output)) return false;
  tensor->data.data = twite_tensor_mutable_data(node->call->outputs[output], NULL);
  return true;
}

static TfLiteStatus resize_tensor(TfLiteContext *context, TfLiteTensor *tensor,
                                  TfLiteIntArray *shape) {
  lite_node *node = (lite_node *)context;
  size_t index = ((uintptr_t)tensor - (uintptr_t)context->tensors) / sizeof *tensor, bytes;
  const char *problem = NULL;
  if (!node->call || index < (size_t)node->call->input_count || index >= context->tensors_size) {
    problem = "only outputs and added tensors can be resized";
  } else if (!shape || !lite_byte_count(tensor->type, shape, &bytes)) {
    problem = "the new shape of a tensor is missing, negative or too large";
  }
  if (problem) {
    if (!tensor || shape != tensor->dims) free(shape);
    return REFUSE(context, "%s", problem);
  }
  if (shape != tensor->dims) free(tensor->dims);
  tensor->dims = shape;
  int output = (int)index - node->call->input_count;
  return give_memory(node, tensor, bytes, output) ? kTfLiteOk : kTfLiteError;
}

static TfLiteStatus get_metadata(const TfLiteContext *context, const char *name, const char **bytes,
                                 size_t *size) {
  *bytes = twite_model_metadata(((const lite_node *)context)->model, name, size);
  return *bytes ? kTfLiteOk : kTfLiteError;
}

static TfLiteExternalContext *get_external_context(TfLiteContext *context,
                                                   TfLiteExternalContextType type) {
  (void)context;
  (void)type;
  return NULL;
}

static void set_external_context(TfLiteContext *context, TfLiteExternalContextType type,
                                 TfLiteExternalContext *external) {
  (void)context;
  (void)type;
  (void)external;
}

static TfLiteStatus get_plan(TfLiteContext *context, TfLiteIntArray **plan) {
  (void)plan;
  return REFUSE(context, "an operator cannot see the execution plan");
}

static TfLiteStatus get_node(TfLiteContext *context, int index, TfLiteNode **node,
                             TfLiteRegistration **registration) {
  (void)node;
  (void)registration;
  return REFUSE(context, "an operator cannot see node %d", index);
}

static TfLiteStatus acquire_subgraph(TfLiteContext *context, int subgraph,
                                     TfLiteContext **acquired) {
  (void)acquired;
  return REFUSE(context, "an operator cannot see subgraph %d", subgraph);
}

static TfLiteStatus release_subgraph(TfLiteContext *context, int subgraph) {
  return acquire_subgraph(context, subgraph, NULL);
}

static bool mirror_operands(lite_node *node, const twite_call *call) {
  TfLiteNode *lists = &node->node;
  int count = call->input_count + call->output_count;
  if (!lists->inputs || !lists->outputs || !lists->intermediates || !lists->temporaries ||
      add_tensors(&node->context, count, NULL) != kTfLiteOk) {
    return lite_fail_memory(call->error);
  }
  for (int i = 0; i < count; i++) {
    int output = i - call->input_count;
    const twite_tensor *source = output < 0 ? call->inputs[i] : call->outputs[output];
    if (output < 0) lists->inputs->data[i] = source ? i : kTfLiteOptionalTensor;
    if (output >= 0) lists->outputs->data[output] = i;
    if (source && !lite_tensor_describe(&node->context.tensors[i], source, call->error)) {
      return false;
    }
  }
  return true;
}

lite_node *lite_node_create(twite_call *call, const twite_model *model, int threads) {
  lite_node *node = calloc(1, sizeof *node);
  if (!node) {
    (void)lite_fail_memory(call->error);
    return NULL;
  }
  node->model = model;
  node->context = (TfLiteContext){
      .ResizeTensor = resize_tensor,
      .ReportError = report,
      .AddTensors = add_tensors,
      .GetModelMetadata = get_metadata,
      .GetExternalContext = get_external_context,
      .SetExternalContext = set_external_context,
      .GetExecutionPlan = get_plan,
      .GetNodeAndRegistration = get_node,
      .AcquireSubgraphContext = acquire_subgraph,
      .ReleaseSubgraphContext = release_subgraph,
      .recommended_num_threads = threads,
  };
  node->node = (TfLiteNode){
      .inputs = TfLiteIntArrayCreate(call->input_count),
      .outputs = TfLiteIntArrayCreate(call->output_count),
      .intermediates = TfLiteIntArrayCreate(0),
      .temporaries = TfLiteIntArrayCreate(0),
      .custom_initial_data = call->options,
      .custom_initial_data_size = (int)call->options_size,
  };
  if (mirror_operands(node, call)) return node;
  lite_node_destroy(node);
  return NULL;
}

void lite_node_destroy(lite_node *node) {
  for (size_t i = 0; i < node->context.tensors_size; i++) {
    lite_tensor_release(&node->context.tensors[i]);
  }
  free(node->context.tensors);
  free(node->node.inputs);
  free(node->node.outputs);
  free(node->node.intermediates);
  free(node->node.temporaries);
  free(node);
}

/* A bound on the difference between the backends is carried from node to node, in stored units.
 * It is infinite wherever none can be given, so that a difference beyond it is always a fault. */
#include "agreement.h"

#include <math.h>
#include <stdlib.h>

#include "drive.h"
#include "ops/support/rearrange.h"
#include "ops/table.h"
#include "runtime/network.h"
#include "twite_inspect.h"

#define UNBOUNDED ((double)INFINITY)
#define ROUNDING 1e-5  /* of the largest term of a float result */
#define MODERATE 1e15  /* squares and sums of larger floats may overflow in one order only */
#define SMALLEST 1e-30 /* what is far below this is flushed to zero */

static bool is_real(const tw_tensor *tensor) {
  twite_type type = tensor->type;
  return type == TWITE_FLOAT32 || type == TWITE_FLOAT16 || type == TWITE_BFLOAT16 ||
         type == TWITE_FLOAT64 || type == TWITE_COMPLEX64 || type == TWITE_COMPLEX128;
}

static bool is_integer(const tw_tensor *tensor) {
  int64_t low, high;
  return tw_type_range(tensor->type, &low, &high);
}

/* A complex element counts as two numbers. */
static size_t number_count(const tw_tensor *tensor) {
  return is_real(tensor) ? tensor->bytes / tw_type_alignment(tensor->type)
                         : tw_tensor_count(tensor);
}

static double number_at(const tw_tensor *tensor, size_t i) {
  switch (tensor->type) {
    case TWITE_COMPLEX64:
    case TWITE_FLOAT32: return ((const float *)tensor->data)[i];
    case TWITE_COMPLEX128:
    case TWITE_FLOAT64: return ((const double *)tensor->data)[i];
    case TWITE_FLOAT16: return tw_float_from_half(((const uint16_t *)tensor->data)[i]);
    case TWITE_BFLOAT16: return tw_float_from_bfloat(((const uint16_t *)tensor->data)[i]);
    default: return (double)tw_tensor_integer(tensor, i);
  }
}

/* What is known of a tensor of `ref`. Sizes are magnitudes of real values, with NaN as infinite. */
typedef struct survey {
  double error;
  double least, most;
  bool has_tiny, is_measured;
} survey;

static void measure(const tw_tensor *tensor, survey *found) {
  if (found->is_measured || !tensor->data) return;
  *found = (survey){found->error, UNBOUNDED, 0, false, true};
  for (size_t i = 0; is_real(tensor) && i < number_count(tensor); i++) {
    double size = fabs(number_at(tensor, i));
    if (size < found->least) found->least = size;
    if (!(size <= found->most)) found->most = isnan(size) ? UNBOUNDED : size;
    found->has_tiny |= size > 0 && size < SMALLEST;
  }
  for (int32_t i = 0; !is_real(tensor) && i < tensor->quantization.count; i++) {
    double steps = ldexp(1, (int)tw_type_bits(tensor->type));
    steps += fabs((double)tensor->quantization.zero_points[i]);
    found->most = fmax(found->most, steps * tensor->quantization.scales[i]);
  }
}

typedef enum family { EXACT, PRODUCT, RECURRENT, SUMMING, ARITHMETIC, UNSEEDED } family;

static family family_of(const tw_node *node) {
  switch (node->code) {
    case TW_BATCH_MATMUL:
    case TW_CONV_2D:
    case TW_CONV_3D:
    case TW_CONV_3D_TRANSPOSE:
    case TW_DEPTHWISE_CONV_2D:
    case TW_FULLY_CONNECTED:
    case TW_TRANSPOSE_CONV:
    case TW_TRANSPOSE_CONV_BIAS: return PRODUCT;
    case TW_BIDIRECTIONAL_SEQUENCE_LSTM:
    case TW_BIDIRECTIONAL_SEQUENCE_RNN:
    case TW_LSTM:
    case TW_RNN:
    case TW_SVDF:
    case TW_UNIDIRECTIONAL_SEQUENCE_LSTM:
    case TW_UNIDIRECTIONAL_SEQUENCE_RNN: return RECURRENT;
    case TW_AVERAGE_POOL_2D:
    case TW_AVERAGE_POOL_3D:
    case TW_CUMSUM:
    case TW_L2_POOL_2D:
    case TW_MEAN:
    case TW_REDUCE_PROD:
    case TW_RESIZE_BILINEAR:
    case TW_SEGMENT_SUM:
    case TW_SUM:
    case TW_UNSORTED_SEGMENT_PROD:
    case TW_UNSORTED_SEGMENT_SUM: return SUMMING;
    case TW_ADD:
    case TW_ADD_N:
    case TW_COS:
    case TW_DEQUANTIZE:
    case TW_DIV:
    case TW_ELU:
    case TW_EXP:
    case TW_GELU:
    case TW_HARD_SWISH:
    case TW_L2_NORMALIZATION:
    case TW_LEAKY_RELU:
    case TW_LOG:
    case TW_LOGISTIC:
    case TW_LOG_SOFTMAX:
    case TW_MUL:
    case TW_POW:
    case TW_PRELU:
    case TW_QUANTIZE:
    case TW_RSQRT:
    case TW_SIN:
    case TW_SOFTMAX:
    case TW_SQRT:
    case TW_SQUARE:
    case TW_SQUARED_DIFFERENCE:
    case TW_SUB:
    case TW_TANH: return ARITHMETIC;
    case TW_MULTINOMIAL:
    case TW_RANDOM_STANDARD_NORMAL:
    case TW_RANDOM_UNIFORM: return UNSEEDED;
    default: return EXACT;
  }
}

/* Whether the backends may differ on the same operands. */
static bool rounds(const tw_subgraph *subgraph, const tw_node *node) {
  if (family_of(node) == EXACT || node->outputs.count == 0) return false;
  const tw_tensor *output = tw_node_output(subgraph, node, 0);
  return family_of(node) == UNSEEDED || is_real(output) || output->quantization.count > 0 ||
         tw_type_bits(output->type) < 32;
}

/* Nodes that round, other than the main subgraph's last. */
static bool rounds_early(const tw_graph *graph) {
  for (int32_t s = 0; s < graph->subgraph_count; s++) {
    const tw_subgraph *subgraph = &graph->subgraphs[s];
    for (int32_t i = 0; i < subgraph->node_count - (s == 0); i++) {
      if (rounds(subgraph, &subgraph->nodes[i])) return true;
    }
  }
  return false;
}

bool must_run_alike(twite_runner *ref) { return !rounds_early(&twite_runner_network(ref)->graph); }

/* A node, with its tensors as `ref` has them. Absent inputs are empty, with surveys of zeros. */
typedef struct operands {
  const tw_node *node;
  const tw_tensor *inputs[4], *output;
  survey in[4], out;
} operands;

static bool has_shape_first(const operands *o) {
  return o->node->code == TW_TRANSPOSE_CONV || o->node->code == TW_CONV_3D_TRANSPOSE;
}

static int input_place(const operands *o) { return has_shape_first(o) ? 2 : 0; }
static int bias_place(const operands *o) { return has_shape_first(o) ? 3 : 2; }

/* At most so many products are summed for one result. */
static double term_count(const operands *o) {
  const tw_shape *shape = &o->output->shape;
  double weights = (double)tw_tensor_count(o->inputs[1]);
  if (o->node->code == TW_BATCH_MATMUL || shape->rank == 0) return weights;
  return weights / fmax(1, shape->dims[shape->rank - 1]);
}

/* `cpu` wraps sums of bytes that pass 32 bits, as LiteRT does. */
static bool may_wrap(const operands *o) {
  const tw_tensor *bias = o->inputs[bias_place(o)];
  double room = INT32_MAX - term_count(o) * 255 * 255;
  if (tw_type_bits(o->inputs[input_place(o)]->type) != 8) return false;
  for (size_t i = 0; bias->data && i < tw_tensor_count(bias); i++) {
    if (fabs(number_at(bias, i)) > room) return true;
  }
  return room < 0;
}

static double product_bound(const operands *o) {
  survey x = o->in[input_place(o)], w = o->in[1], bias = o->in[bias_place(o)];
  const tw_tensor *filter = o->inputs[1];
  bool has_scales = is_real(filter) || filter->quantization.count > 0;
  if (!has_scales || !is_real(o->inputs[input_place(o)])) return UNBOUNDED;
  if (tw_node_integer(o->node, "fused_activation_function") > 4) return UNBOUNDED; /* SIGN_BIT */
  double terms = term_count(o);
  /* Dynamic range: each backend may move an activation by half a step of 255. */
  if (!is_real(filter)) x.error += (x.most + x.error) / 100;
  double carried = x.error * w.most + w.error * x.most + x.error * w.error;
  return terms * (carried + ROUNDING * x.most * w.most) + bias.error + ROUNDING * bias.most;
}

/* How far the errors of its inputs can move the result of a float operator. */
static double carried_error(const operands *o, double largest) {
  survey a = o->in[0], b = o->in[1];
  double a_floor = fmax(a.least - a.error, 0), b_floor = fmax(b.least - b.error, 0);
  if (tw_node_rearranges(o->node)) return largest;
  switch (o->node->code) {
    case TW_ABS:
    case TW_AVERAGE_POOL_2D:
    case TW_ELU:
    case TW_LOGISTIC:
    case TW_MAXIMUM:
    case TW_MAX_POOL_2D:
    case TW_MEAN:
    case TW_MINIMUM:
    case TW_NEG:
    case TW_REDUCE_MAX:
    case TW_RELU:
    case TW_RELU6:
    case TW_RELU_N1_TO_1:
    case TW_RESHAPE:
    case TW_RESIZE_NEAREST_NEIGHBOR:
    case TW_TANH: return largest;
    case TW_GELU:
    case TW_HARD_SWISH: return 1.5 * a.error;
    case TW_LEAKY_RELU: return fmax(1, fabsf(tw_node_float(o->node, "alpha"))) * a.error;
    case TW_ADD:
    case TW_SUB: return a.error + b.error;
    case TW_PRELU: return a.error * (1 + b.most + b.error) + b.error * a.most;
    case TW_MUL: return a.error * (b.most + b.error) + b.error * a.most;
    case TW_SQUARE: return a.error * (2 * a.most + a.error);
    case TW_SQUARED_DIFFERENCE: return 4 * largest * (a.most + b.most + largest);
    case TW_DIV: return (a.error + a.most / b.least * b.error) / b_floor;
    case TW_SQRT: return a.error / sqrt(a_floor);
    case TW_RSQRT: return a.error / pow(a_floor, 1.5);
    case TW_SOFTMAX: return 2 * fabsf(tw_node_float(o->node, "beta")) * a.error;
    default: return UNBOUNDED;
  }
}

static double float_bound(const operands *o, double largest) {
  if (family_of(o->node) == PRODUCT) return product_bound(o);
  double bound = largest > 0 ? carried_error(o, largest) : 0, size = fmax(1, o->out.most);
  if (family_of(o->node) == SUMMING) {
    double terms = (double)tw_tensor_count(o->inputs[0]);
    int32_t code = o->node->code;
    bool grows = code == TW_SUM || code == TW_CUMSUM || code == TW_SEGMENT_SUM ||
                 code == TW_UNSORTED_SEGMENT_SUM;
    size = o->in[0].most * (grows ? terms : 1) * fmax(1, terms / 100);
    if (code == TW_REDUCE_PROD || code == TW_UNSORTED_SEGMENT_PROD) {
      size = pow(fmax(1, o->in[0].most), terms) * fmax(1, terms / 100);
    }
  }
  for (int i = 0; o->node->code == TW_ADD_N && i < 4; i++) size += o->in[i].most;
  if (o->node->code == TW_ADD_N && o->node->inputs.count > 4) return UNBOUNDED;
  if (o->node->code == TW_SOFTMAX) size += o->in[0].most * fabsf(tw_node_float(o->node, "beta"));
  return bound + (o->output->type == TWITE_FLOAT32 ? ROUNDING : 0.01) * size;
}

static double node_bound(twite_runner *ref, const tw_node *node, int output, survey *surveys) {
  const tw_graph *graph = &twite_runner_network(ref)->graph;
  static const tw_tensor absent = {.shape = {1, {0}}};
  operands o = {.node = node,
                .inputs = {&absent, &absent, &absent, &absent},
                .output = twite_inspect_tensor(NULL, ref, 0, node->outputs.items[output])};
  measure(o.output, &surveys[o.output->index]);
  o.out = surveys[o.output->index];
  double largest = 0, most = o.out.most;
  for (int i = 0; i < node->inputs.count; i++) {
    const tw_tensor *input = twite_inspect_tensor(NULL, ref, 0, node->inputs.items[i]);
    if (!input) continue;
    survey *found = &surveys[input->index];
    measure(input, found);
    if (found->has_tiny || (found->error > 0 && !is_real(input))) return UNBOUNDED;
    largest = fmax(largest, found->error);
    most = fmax(most, found->most);
    if (i < 4) o.inputs[i] = input;
    if (i < 4) o.in[i] = *found;
  }
  if (isinf(largest) || family_of(node) == UNSEEDED) return UNBOUNDED;
  bool has_memory = node->op->flags & (TW_OP_CALLS | TW_OP_STATEFUL);
  if (has_memory && family_of(node) != RECURRENT) return rounds_early(graph) ? UNBOUNDED : 0;
  if (largest == 0 && !rounds(&graph->subgraphs[0], node)) return 0;
  if (family_of(node) == RECURRENT) return UNBOUNDED; /* feedback can magnify any rounding */
  if (family_of(node) == PRODUCT && may_wrap(&o)) return UNBOUNDED;
  if (!is_real(o.output)) return largest == 0 ? 1 : UNBOUNDED;
  double bound = most < MODERATE ? float_bound(&o, largest) : UNBOUNDED;
  return bound < MODERATE ? bound : UNBOUNDED;
}

static bool same_strings(const twite_string *a, const twite_string *b, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (a[i].size != b[i].size || (a[i].size && memcmp(a[i].bytes, b[i].bytes, a[i].size) != 0)) {
      return false;
    }
  }
  return true;
}

static void require_within(const tw_tensor *wanted, const tw_tensor *got, double bound,
                           const char *source) {
  if (!tw_shape_equal(&wanted->shape, &got->shape) || wanted->type != got->type) {
    finding("%s gives " TW_TENSOR ", and cpu " TW_TENSOR, source, TW_OF(wanted), TW_OF(got));
  }
  if (wanted->bytes == 0 || memcmp(wanted->data, got->data, wanted->bytes) == 0) return;
  size_t count = number_count(wanted);
  if (wanted->type == TWITE_STRING && same_strings(wanted->data, got->data, count)) return;
  if (!is_real(wanted) && !is_integer(wanted)) {
    finding("%s and cpu differ in " TW_TENSOR, source, TW_OF(got));
  }
  for (size_t i = 0; i < count; i++) {
    double a = number_at(wanted, i), b = number_at(got, i);
    if (a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= bound + SMALLEST) continue;
    finding("%s gives %.9g and cpu %.9g, over %g apart, at %zu of " TW_TENSOR, source, a, b, bound,
            i, TW_OF(got));
  }
}

void require_agreement(twite_runner *ref, twite_runner *cpu, bool rounds_as_builtin) {
  const tw_subgraph *main = &twite_runner_network(ref)->graph.subgraphs[0];
  survey *surveys = calloc((size_t)main->tensor_count + 1, sizeof *surveys);
  for (int32_t i = 0; i < main->tensor_count; i++) {
    if (main->tensors[i].origin == TW_VARIABLE) surveys[i].error = UNBOUNDED;
  }
  for (const tw_node *node = main->nodes; node < main->nodes + main->node_count; node++) {
    for (int i = 0; i < node->outputs.count; i++) {
      double bound = node_bound(ref, node, i, surveys);
      /* The built-in mean of an image loses precision with its zero point. */
      if (rounds_as_builtin && node->code == TW_MEAN) bound = UNBOUNDED;
      surveys[node->outputs.items[i]].error = bound;
    }
  }
  for (int i = 0; i < main->outputs.count; i++) {
    double bound = surveys[main->outputs.items[i]].error;
    if (isinf(bound)) continue;
    require_within(twite_runner_output(ref, i), twite_runner_output(cpu, i), bound, "ref");
  }
  free(surveys);
}

bool is_all_integer(const twite_model *model) {
  for (int s = 0; s < twite_model_subgraph_count(model); s++) {
    for (int i = 0; i < twite_model_tensor_count(model, s); i++) {
      if (is_real(twite_model_tensor(model, s, i))) return false;
    }
  }
  return true;
}

void require_same_outputs(twite_runner *unfused, twite_runner *cpu) {
  for (int i = 0; twite_runner_output(cpu, i); i++) {
    require_within(twite_runner_output(unfused, i), twite_runner_output(cpu, i), 0,
                   "another level");
  }
}

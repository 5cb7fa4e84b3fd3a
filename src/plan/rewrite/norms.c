/* Layer, RMS, L2, group and instance normalization become one node. Files spell them out as many
 * operators and in many ways, inside a composite or not.
 *
 * The search starts at a sum of squares. It works out by algebra what each operator near that
 * computes from the input x, its mean m and the factor r = 1 / sqrt(variance + epsilon), so neither
 * their order nor their grouping matters. */
#include <math.h>

#include "ops/math/reduce.h"
#include "plan/rewrite/rewrite.h"

#define MOST_FACTS 32
#define MOST_PENDING 64
/* The most operators between x and the sum of squares. */
#define LONGEST_WAY_BACK 4

typedef enum form {
  UNKNOWN,
  LINEAR,     /* (x_part * x + mean_part * m + unit_part) * r * gain + bias, with some left out */
  MAGNITUDES, /* of x, or of x - m */
  SQUARES,    /* of those */
  VARIANCE,   /* max(mean_part * the mean of those + epsilon, least) */
  DEVIATION,  /* the root of that, which is 1 / r */
} form;

typedef struct formula {
  form form;
  float x_part, mean_part, unit_part, epsilon, least;
  bool is_centred;
  const struct formula *variance; /* what r comes from, or NULL if there is no such factor */
  tw_value *gain, *bias;
} formula;

/* What is known of one value. */
typedef struct fact {
  formula formula;
  tw_value *value;
  const struct fact *operands[2];
  int32_t activation; /* nothing is known beyond a fact that has one */
} fact;

typedef struct match {
  const tw_plan_node *sum; /* of squares, whose axes all other sums must share */
  const tw_shape *shape;
  tw_shape statistic_shape, parameter_shape;
  tw_norm norm;
  fact facts[MOST_FACTS]; /* the first is x */
  int fact_count;
  tw_plan_node *pending[MOST_PENDING];
  int pending_count;
} match;

static const formula unknown = {.form = UNKNOWN};

/* ---- Algebra ---- */

static bool is_plain(formula f) { return f.form == LINEAR && !f.variance && !f.gain && !f.bias; }

/* Dividing a sum by the count leaves a rounding error in the coefficient. */
static formula times(formula f, float factor) {
  f.x_part *= factor, f.unit_part *= factor, f.mean_part *= factor;
  if (fabsf(fabsf(f.mean_part) - 1) < 1e-6f) f.mean_part = copysignf(1, f.mean_part);
  return f;
}

static formula negated(formula f) { return f.form == LINEAR && !f.bias ? times(f, -1) : unknown; }

static formula sum(formula a, formula b) {
  if (a.form != LINEAR || b.form != LINEAR || a.variance != b.variance || a.gain != b.gain ||
      (a.bias && b.bias)) {
    return unknown;
  }
  a.x_part += b.x_part, a.mean_part += b.mean_part, a.unit_part += b.unit_part;
  if (b.bias) a.bias = b.bias;
  return a;
}

static formula magnitudes(formula f) {
  if (f.form == MAGNITUDES) return f;
  if (!is_plain(f) || fabsf(f.x_part) != 1 || (f.mean_part != 0 && f.mean_part != -f.x_part)) {
    return unknown;
  }
  return (formula){MAGNITUDES, .is_centred = f.mean_part != 0};
}

static formula squared(formula f) {
  f = magnitudes(f);
  if (f.form == MAGNITUDES) f.form = SQUARES;
  return f;
}

static formula root(formula f) {
  f.form = f.form == VARIANCE ? DEVIATION : UNKNOWN;
  return f;
}

/* r, from a fact of the given form. */
static formula factor(const formula *f, form wanted) {
  return f->form == wanted ? (formula){LINEAR, .unit_part = 1, .variance = f} : unknown;
}

/* `b` must be r, with at most a gain. */
static formula product(formula a, formula b) {
  if (a.form != LINEAR || a.variance || a.bias || b.form != LINEAR || !b.variance || b.bias ||
      b.x_part != 0 || b.mean_part != 0 || (a.gain && b.gain)) {
    return unknown;
  }
  a.variance = b.variance;
  if (b.gain) a.gain = b.gain;
  return times(a, b.unit_part);
}

static formula of_two(int32_t code, const fact *first, const fact *second) {
  formula a = first->formula, b = second->formula;
  switch (code) {
    case TW_ADD: return sum(a, b);
    case TW_SUB: return sum(a, negated(b));
    case TW_SQUARED_DIFFERENCE: return squared(sum(a, negated(b)));
    case TW_DIV: return product(a, factor(&second->formula, DEVIATION));
    case TW_MUL: return first == second ? squared(a) : a.variance ? product(b, a) : product(a, b);
    default: return unknown;
  }
}

static formula with_number(int32_t code, const formula *known, bool is_first, float number) {
  formula f = *known;
  if (code == TW_SUB && number == 0) return is_first ? f : negated(f);
  if (code == TW_ADD && f.form == VARIANCE && f.least == 0) return f.epsilon += number, f;
  if (code == TW_MAXIMUM && (f.form == VARIANCE || f.form == DEVIATION) && number >= 0) {
    f.least = fmaxf(f.least, f.form == VARIANCE ? number : number * number);
    return f.least >= 0x1p-126f || number == 0 ? f : unknown;
  }
  if (code == TW_POW && is_first) {
    if (number == -0.5f) return factor(known, VARIANCE);
    return number == 2 ? squared(f) : number == 0.5f ? root(f) : unknown;
  }
  if (code == TW_DIV && !is_first) return number == 1 ? factor(known, DEVIATION) : unknown;
  bool is_mean = f.form == VARIANCE ? f.epsilon == 0 && f.least == 0 : is_plain(f) && f.x_part == 0;
  if (!is_mean || (code != TW_MUL && code != TW_DIV)) return unknown;
  return times(f, code == TW_MUL ? number : 1 / number);
}

static formula with_parameter(int32_t code, formula f, bool is_first, tw_value *parameter) {
  if (code == TW_SUB && !is_first) code = TW_ADD, f = negated(f);
  if (f.form != LINEAR || f.bias) return unknown;
  if (code == TW_MUL && !f.gain) return f.gain = parameter, f;
  if (code == TW_ADD && f.variance) return f.bias = parameter, f;
  return unknown;
}

/* ---- Shapes ---- */

/* Whether they differ at most by leading ones, and so broadcast alike. */
static bool have_same_extents(const tw_shape *a, const tw_shape *b) {
  for (int i = 1; i <= TW_MAX(a->rank, b->rank); i++) {
    if ((i <= a->rank ? a->dims[a->rank - i] : 1) != (i <= b->rank ? b->dims[b->rank - i] : 1)) {
      return false;
    }
  }
  return true;
}

/* A statistic may have lost its dimensions, and would then broadcast along the wrong ones. */
static bool lines_up(const match *m, const tw_tensor *tensor) {
  return have_same_extents(&tensor->shape, m->shape) ||
         have_same_extents(&tensor->shape, &m->statistic_shape);
}

/* Where the run of dimensions that ends at `end`, and that are all reduced or all kept, starts. */
static int start_of_run(const match *m, const bool *reduced, int end, bool is_reduced) {
  while (end > 0 && (reduced[end - 1] == is_reduced || m->shape->dims[end - 1] == 1)) end--;
  return end;
}

/* The dimensions must be runs that are kept, reduced, kept and reduced, of which some may be empty.
 */
static bool find_axes(match *m) {
  const tw_reduction *reduction = m->sum->call->state;
  const tw_shape *shape = m->shape;
  int rank = shape->rank, group = start_of_run(m, reduction->reduced, rank, true);
  int end = start_of_run(m, reduction->reduced, group, false);
  int start = start_of_run(m, reduction->reduced, end, true);
  if (end == 0) start = group, end = group = rank; /* Only the last run is reduced. */
  m->norm = (tw_norm){tw_shape_span(shape, 0, start), tw_shape_span(shape, start, end),
                      tw_shape_span(shape, end, rank), .group = tw_shape_span(shape, group, rank)};
  m->statistic_shape = m->parameter_shape = *shape;
  for (int d = 0; d < rank; d++) {
    if (reduction->reduced[d]) m->statistic_shape.dims[d] = 1;
    if (d < (m->norm.inner > 1 ? end : start)) m->parameter_shape.dims[d] = 1;
  }
  return reduction->count >= 2 && m->norm.count * m->norm.group == reduction->count;
}

/* ---- Operators ---- */

static formula reduced(const match *m, const tw_call *call, formula f) {
  const tw_reduction *own = call->state, *wanted = m->sum->call->state;
  bool is_x = is_plain(f) && f.x_part == 1 && f.mean_part == 0;
  if ((!is_x && f.form != SQUARES) || !tw_shape_equal(&call->inputs[0]->shape, m->shape) ||
      memcmp(own->reduced, wanted->reduced, sizeof own->reduced) != 0) {
    return unknown;
  }
  float part = call->node->code == TW_SUM ? (float)own->count : 1;
  return (formula){is_x ? LINEAR : VARIANCE, .mean_part = part, .is_centred = f.is_centred};
}

static formula of_one(const match *m, const tw_call *call, const formula *f) {
  const tw_tensor *input = call->inputs[0];
  switch (call->node->code) {
    case TW_MEAN:
    case TW_SUM: return reduced(m, call, *f);
    case TW_NEG: return negated(*f);
    case TW_ABS: return magnitudes(*f);
    case TW_SQUARE: return squared(*f);
    case TW_SQRT: return root(*f);
    case TW_RSQRT: return factor(f, VARIANCE);
    case TW_BROADCAST_TO: return lines_up(m, input) && lines_up(m, call->outputs[0]) ? *f : unknown;
    case TW_EXPAND_DIMS:
    case TW_RESHAPE:
      return tw_tensor_count(input) == tw_shape_count(&m->statistic_shape) ? *f : unknown;
    default: return unknown;
  }
}

static formula evaluate(const match *m, const tw_plan_node *node, const fact *const operands[2]) {
  const tw_call *call = node->call;
  int32_t code = call->node->code;
  if (node->kind != TW_NODE_MAP || node->input_count == 1) {
    return operands[0] ? of_one(m, call, &operands[0]->formula) : unknown;
  }
  if (operands[0] && operands[1]) {
    bool fits = have_same_extents(&call->inputs[0]->shape, &call->inputs[1]->shape) ||
                (lines_up(m, call->inputs[0]) && lines_up(m, call->inputs[1]));
    return fits ? of_two(code, operands[0], operands[1]) : unknown;
  }
  bool is_first = operands[0] != NULL;
  const fact *known = operands[!is_first];
  const tw_tensor *other = call->inputs[is_first];
  if (!known || other->type != TWITE_FLOAT32) return unknown;
  if (other->bytes == sizeof(float) && tw_tensor_is_known(other)) {
    return with_number(code, &known->formula, is_first, *(const float *)other->data);
  }
  bool fits =
      lines_up(m, known->value->tensor) && have_same_extents(&other->shape, &m->parameter_shape);
  return fits ? with_parameter(code, known->formula, is_first, tw_input_value(node, is_first))
              : unknown;
}

/* ---- The search ---- */

static void add_fact(match *m, const fact *added) {
  m->facts[m->fact_count++] = *added;
  TW_EACH_USE(use, added->value) {
    tw_plan_node *reader = use->reader;
    if (m->pending_count == MOST_PENDING) return;
    int at = 0;
    while (at < m->pending_count && m->pending[at] != reader) at++;
    if (at == m->pending_count && reader->output_count == 1 && tw_is_alone(reader) &&
        tw_may_fuse(m->sum, reader) && tw_result_tensor(reader)->type == TWITE_FLOAT32) {
      m->pending[m->pending_count++] = reader;
    }
  }
}

/* Nodes are considered in order of depth, so all that can be known of their inputs is known. */
static const tw_plan_node *take_shallowest(match *m) {
  int best = 0;
  for (int i = 1; i < m->pending_count; i++) {
    if (tw_result_value(m->pending[i])->depth < tw_result_value(m->pending[best])->depth) best = i;
  }
  tw_plan_node *node = m->pending[best];
  m->pending[best] = m->pending[--m->pending_count];
  return node;
}

static void consider(match *m, const tw_plan_node *node) {
  fact next = {.value = tw_result_value(node)};
  for (int i = 0; i < TW_MIN(node->input_count, 2); i++) {
    for (const fact *f = m->facts; f < m->facts + m->fact_count; f++) {
      if (f->value == tw_input_value(node, i) && !f->activation) next.operands[i] = f;
    }
  }
  next.activation = tw_node_activation(node->call->node);
  next.formula = evaluate(m, node, next.operands);
  if (next.formula.form != UNKNOWN && next.activation <= TW_ACTIVATION_RELU6) add_fact(m, &next);
}

static bool is_whole_norm(formula f) {
  return f.form == LINEAR && f.variance && f.variance->mean_part > 0 && f.x_part == 1 &&
         f.unit_part == 0 && f.mean_part == (f.variance->is_centred ? -1.0f : 0.0f);
}

/* Counts the reads of each fact behind the last. False if anybody else sees one of them, or if the
 * sum that the search started at is not among them. */
static bool count_reads(const match *m, int last, int reads[MOST_FACTS]) {
  bool has_sum = false;
  for (int i = last; i > 0; i--) {
    const fact *f = &m->facts[i];
    if (i < last && reads[i] == 0) continue;
    int uses = 0;
    TW_EACH_USE(use, f->value) {
      if (++uses > MOST_FACTS) break;
    }
    if (i < last && (f->value->escapes || uses != reads[i])) return false;
    has_sum |= f->value->writer == m->sum;
    for (int k = 0; k < 2; k++) {
      if (f->operands[k]) reads[f->operands[k] - m->facts]++;
    }
  }
  return has_sum;
}

static bool replace(tw_plan *plan, const match *m, int last) {
  const fact *result = &m->facts[last];
  int reads[MOST_FACTS] = {0};
  if (!is_whole_norm(result->formula) || !count_reads(m, last, reads)) return false;
  const formula *variance = result->formula.variance;
  tw_plan_node *node = result->value->writer;
  tw_draft draft;
  tw_draft_anew(&draft, TW_NODE_NORM, node);
  tw_norm *norm = &draft.node.norm;
  *norm = m->norm;
  norm->is_centred = variance->is_centred;
  norm->variance_scale = variance->mean_part;
  norm->epsilon = variance->epsilon, norm->least_variance = variance->least;
  norm->clamp = tw_activation_range(result->activation);
  tw_draft_input(&draft, m->facts[0].value, NULL);
  tw_draft_input(&draft, result->formula.gain, NULL);
  tw_draft_input(&draft, result->formula.bias, NULL);
  draft.output.view = draft.inputs[0].view;
  int first = 1;
  while (!reads[first]) first++;
  draft.node.call = m->facts[first].value->writer->call;
  if (!tw_try(plan, node, &draft)) return false;
  for (int i = 1; i < last; i++) {
    if (reads[i] > 0) tw_absorb(plan, node, m->facts[i].value->writer);
  }
  return true;
}

/* The deepest value that could be x is tried first, since x - m alone would pass for an RMS norm's.
 */
static bool search_from(tw_plan *plan, match *m, tw_value *x, int hops) {
  if (!tw_shape_equal(&x->tensor->shape, m->shape)) return false;
  const tw_plan_node *writer = x->writer;
  for (int i = 0; writer && writer->kind == TW_NODE_MAP && hops > 0 && i < writer->input_count;
       i++) {
    tw_value *input = tw_input_value(writer, i);
    if (i > 0 && input == tw_input_value(writer, 0)) continue;
    if (search_from(plan, m, input, hops - 1)) return true;
  }
  m->fact_count = m->pending_count = 0;
  add_fact(m, &(fact){{LINEAR, .x_part = 1}, .value = x});
  while (m->pending_count > 0 && m->fact_count < MOST_FACTS) consider(m, take_shallowest(m));
  for (int last = m->fact_count - 1; last > 1; last--) {
    if (replace(plan, m, last)) return true;
  }
  return false;
}

static bool sums_squares(const tw_plan_node *node) {
  if (node->kind != TW_NODE_CALL || (tw_code_of(node) != TW_MEAN && tw_code_of(node) != TW_SUM) ||
      tw_result_tensor(node)->type != TWITE_FLOAT32) {
    return false;
  }
  const tw_plan_node *map = tw_fusible_writer(node->inputs, TW_NODE_MAP);
  int32_t code = map ? tw_code_of(map) : TW_CUSTOM;
  return code == TW_SQUARE || code == TW_SQUARED_DIFFERENCE || code == TW_POW ||
         (code == TW_MUL && tw_input_value(map, 0) == tw_input_value(map, 1));
}

/* A match removes nodes on both sides of its sum, so the sums are listed before the first. */
void tw_find_norms(tw_plan *plan) {
  tw_plan_node **sums = NULL;
  size_t count = 0;
  TW_EACH_NODE(node, plan) {
    if (!sums_squares(node)) continue;
    sums = tw_region_extend(&plan->region, sums, count, sizeof(tw_plan_node *));
    plan->is_out_of_memory |= !sums;
    if (!sums) return;
    sums[count++] = node;
  }
  for (size_t i = 0; i < count; i++) {
    match m;
    m.sum = sums[i];
    m.shape = &tw_input_tensor(m.sum, 0)->shape;
    if (tw_result_value(m.sum)->writer && find_axes(&m)) {
      search_from(plan, &m, tw_input_value(m.sum, 0), LONGEST_WAY_BACK);
    }
  }
}

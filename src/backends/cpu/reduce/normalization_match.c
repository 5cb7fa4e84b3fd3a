/* Works out by algebra what each call after the first computes from the input x, its mean m and the
 * factor r = 1 / sqrt(variance + epsilon), so neither their order nor their grouping matters. */
#include <math.h>

#include "backends/cpu/reduce/normalization.h"
#include "ops/math/reduce.h"

#define MOST_TERMS 32
#define MOST_CALLS 48

typedef enum form {
  UNKNOWN,
  LINEAR,    /* (x_part * x + mean_part * m + unit_part) * r * gain + bias, with some left out */
  SQUARES,   /* of x, or of x - m */
  VARIANCE,  /* mean_part * the mean of those + epsilon */
  DEVIATION, /* 1 / r */
} form;

typedef struct value {
  form form;
  float x_part, mean_part, unit_part, epsilon;
  bool has_factor, is_centred;
  const tw_tensor *gain, *bias;
} value;

typedef struct term {
  value value;
  const tw_tensor *tensor;
  const tw_call *call;
  const struct term *operands[2];
  int32_t activation; /* nothing is known beyond a term that has one */
} term;

typedef struct match {
  const tw_partition *partition;
  term terms[MOST_TERMS]; /* the first is x */
  int term_count;
  const tw_reduction *reduction; /* the first seen, which the others must equal */
  tw_shape statistic_shape, parameter_shape;
  bool has_factor;
  tw_normalization found;
} match;

static const value unknown = {.form = UNKNOWN};

static bool is_plain(value v) { return v.form == LINEAR && !v.has_factor && !v.gain && !v.bias; }

/* Dividing a sum by the count leaves a rounding error in the coefficient. */
static value times(value v, float factor) {
  v.x_part *= factor, v.unit_part *= factor, v.mean_part *= factor;
  if (fabsf(fabsf(v.mean_part) - 1) < 1e-6f) v.mean_part = copysignf(1, v.mean_part);
  return v;
}

static value negated(value v) { return v.form == LINEAR && !v.bias ? times(v, -1) : unknown; }

static value sum(value a, value b) {
  if (a.form != LINEAR || b.form != LINEAR || a.has_factor != b.has_factor || a.gain != b.gain ||
      (a.bias && b.bias)) {
    return unknown;
  }
  a.x_part += b.x_part, a.mean_part += b.mean_part, a.unit_part += b.unit_part;
  if (b.bias) a.bias = b.bias;
  return a;
}

static value squared(value v) {
  if (!is_plain(v) || fabsf(v.x_part) != 1 || (v.mean_part != 0 && v.mean_part != -v.x_part)) {
    return unknown;
  }
  return (value){SQUARES, .is_centred = v.mean_part != 0};
}

static const value factor = {LINEAR, .unit_part = 1, .has_factor = true};

/* `b` must be r, with at most a gain. */
static value product(value a, value b) {
  if (a.form != LINEAR || a.has_factor || a.bias || b.form != LINEAR || !b.has_factor || b.bias ||
      b.x_part != 0 || b.mean_part != 0 || (a.gain && b.gain)) {
    return unknown;
  }
  a.has_factor = true;
  if (b.gain) a.gain = b.gain;
  return times(a, b.unit_part);
}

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
  return have_same_extents(&tensor->shape, &m->found.input->shape) ||
         (m->reduction && have_same_extents(&tensor->shape, &m->statistic_shape));
}

static bool adopt_axes(match *m, const tw_reduction *reduction) {
  if (m->reduction) {
    return memcmp(m->reduction->reduced, reduction->reduced, sizeof reduction->reduced) == 0;
  }
  const tw_shape *shape = &m->found.input->shape;
  int end = shape->rank, start;
  while (end > 0 && (!reduction->reduced[end - 1] || shape->dims[end - 1] == 1)) end--;
  for (start = end; start > 0 && (reduction->reduced[start - 1] || shape->dims[start - 1] == 1);) {
    start--;
  }
  if (reduction->count < 2 || tw_shape_span(shape, start, end) != reduction->count) return false;
  m->found.outer = tw_shape_span(shape, 0, start);
  m->found.count = reduction->count;
  m->found.inner = tw_shape_span(shape, end, shape->rank);
  m->statistic_shape = m->parameter_shape = *shape;
  for (int d = start; d < end; d++) m->statistic_shape.dims[d] = 1;
  for (int d = 0; d < (m->found.inner > 1 ? end : start); d++) m->parameter_shape.dims[d] = 1;
  m->reduction = reduction;
  return true;
}

static value reduced(match *m, const tw_call *call, value v) {
  bool is_x = is_plain(v) && v.x_part == 1 && v.mean_part == 0;
  if ((!is_x && v.form != SQUARES) ||
      !tw_shape_equal(&call->inputs[0]->shape, &m->found.input->shape) ||
      !adopt_axes(m, call->state)) {
    return unknown;
  }
  float part = call->node->code == TW_SUM ? (float)m->found.count : 1;
  return (value){is_x ? LINEAR : VARIANCE, .mean_part = part, .is_centred = v.is_centred};
}

static value of_one(match *m, const tw_call *call, value v) {
  int32_t code = call->node->code;
  switch (code) {
    case TW_MEAN:
    case TW_SUM: return reduced(m, call, v);
    case TW_NEG: return negated(v);
    case TW_SQUARE: return squared(v);
    case TW_EXPAND_DIMS:
    case TW_RESHAPE:
      return tw_tensor_count(call->inputs[0]) == m->found.outer * m->found.inner ? v : unknown;
    case TW_RSQRT:
    case TW_SQRT:
      if (v.form != VARIANCE || v.mean_part != 1 || m->has_factor) return unknown;
      m->has_factor = true;
      m->found.epsilon = v.epsilon, m->found.is_centred = v.is_centred;
      return code == TW_RSQRT ? factor : (value){.form = DEVIATION};
    default: return unknown;
  }
}

static value of_two(int32_t code, const term *first, const term *second) {
  value a = first->value, b = second->value;
  switch (code) {
    case TW_ADD: return sum(a, b);
    case TW_SUB: return sum(a, negated(b));
    case TW_SQUARED_DIFFERENCE: return squared(sum(a, negated(b)));
    case TW_DIV: return b.form == DEVIATION ? product(a, factor) : unknown;
    case TW_MUL: return first == second ? squared(a) : a.has_factor ? product(b, a) : product(a, b);
    default: return unknown;
  }
}

static value with_number(int32_t code, value v, bool is_first, float number) {
  if (code == TW_ADD && v.form == VARIANCE) return v.epsilon += number, v;
  if (code == TW_DIV && !is_first) return v.form == DEVIATION && number == 1 ? factor : unknown;
  bool is_mean = v.form == VARIANCE ? v.epsilon == 0 : is_plain(v) && v.x_part == 0;
  if (!is_mean || (code != TW_MUL && code != TW_DIV)) return unknown;
  return times(v, code == TW_MUL ? number : 1 / number);
}

static value with_parameter(int32_t code, value v, bool is_first, const tw_tensor *parameter) {
  if (code == TW_SUB && !is_first) code = TW_ADD, v = negated(v);
  if (v.form != LINEAR || v.bias) return unknown;
  if (code == TW_MUL && !v.gain) return v.gain = parameter, v;
  if (code == TW_ADD && v.has_factor) return v.bias = parameter, v;
  return unknown;
}

static value evaluate(match *m, const tw_call *call, const term *const operands[2]) {
  int32_t code = call->node->code;
  if (operands[0] && operands[1]) {
    bool fits = lines_up(m, call->inputs[0]) && lines_up(m, call->inputs[1]);
    return fits ? of_two(code, operands[0], operands[1]) : unknown;
  }
  bool is_first = operands[0] != NULL;
  const term *known = operands[!is_first];
  if (code != TW_ADD && code != TW_SUB && code != TW_MUL && code != TW_DIV) {
    return is_first ? of_one(m, call, known->value) : unknown;
  }
  const tw_tensor *other = call->inputs[is_first];
  if (other->type != TWITE_FLOAT32) return unknown;
  if (other->bytes == sizeof(float) && tw_tensor_is_known(other)) {
    return with_number(code, known->value, is_first, *(const float *)other->data);
  }
  bool fits = m->reduction && lines_up(m, known->tensor) &&
              have_same_extents(&other->shape, &m->parameter_shape) &&
              tw_is_ready(m->partition, call, other);
  return fits ? with_parameter(code, known->value, is_first, other) : unknown;
}

static void consider(match *m, const tw_call *call) {
  if (call->output_count != 1 || call->outputs[0]->type != TWITE_FLOAT32) return;
  term next = {.tensor = call->outputs[0], .call = call};
  for (int i = 0; i < TW_MIN(call->input_count, 2); i++) {
    for (const term *t = m->terms; t < m->terms + m->term_count; t++) {
      if (t->tensor == call->inputs[i] && !t->activation) next.operands[i] = t;
    }
  }
  if (!next.operands[0] && !next.operands[1]) return;
  next.activation = (int32_t)tw_node_integer(call->node, "fused_activation_function");
  next.value = evaluate(m, call, next.operands);
  if (next.value.form != UNKNOWN && next.activation <= TW_ACTIVATION_RELU6) {
    m->terms[m->term_count++] = next;
  }
}

/* Takes the calls behind a term, if they include the first and nobody else sees their results. */
static bool take_terms(tw_partition *partition, const match *m, int last) {
  int reads[MOST_TERMS] = {0};
  for (int i = last; i > 0; i--) {
    const term *t = &m->terms[i];
    if (i < last && reads[i] == 0) continue;
    if (i < last && !tw_is_private(partition, t->tensor, reads[i])) return false;
    for (int k = 0; k < 2; k++) {
      if (t->operands[k]) reads[t->operands[k] - m->terms]++;
    }
  }
  if (reads[1] == 0) return false;
  for (int i = 1; i <= last; i++) {
    if (i == last || reads[i] > 0) tw_take(partition, m->terms[i].call);
  }
  return true;
}

bool tw_take_normalization(tw_partition *partition, const tw_call *call, tw_normalization *found) {
  int32_t code = call->node->code;
  bool opens = code == TW_MEAN || code == TW_SUM || code == TW_SQUARE ||
               (code == TW_MUL && call->inputs[0] == call->inputs[1]);
  if (!opens || call->inputs[0]->type != TWITE_FLOAT32 || call->inputs[0]->origin == TW_VARIABLE) {
    return false;
  }
  match m = {partition, .term_count = 1, .found.input = call->inputs[0]};
  m.terms[0] = (term){{LINEAR, .x_part = 1}, .tensor = call->inputs[0]};
  consider(&m, call);
  if (m.term_count == 1) return false;
  for (const tw_call *next = call + 1; next < partition->end && next - call <= MOST_CALLS; next++) {
    if (m.term_count < MOST_TERMS && !partition->taken[next - partition->calls]) consider(&m, next);
  }
  for (int last = m.term_count - 1; last > 1; last--) {
    const term *t = &m.terms[last];
    value v = t->value;
    if (v.form == LINEAR && v.has_factor && v.x_part == 1 && v.unit_part == 0 &&
        v.mean_part == (m.found.is_centred ? -1.0f : 0.0f) && take_terms(partition, &m, last)) {
      *found = m.found;
      found->result = t->call->outputs[0];
      found->gain = v.gain, found->bias = v.bias;
      found->clamp = tw_activation_range(t->activation);
      return true;
    }
  }
  return false;
}

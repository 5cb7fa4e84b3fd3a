/* Flex operators for matrix products, biases and batch normalisation, as expansions. */
#include "ops/expand/idioms.h"
#include "ops/flex/attributes.h"

static void expand_matmul(tw_expansion *x) {
  tw_expand_to_twin(x);
  tw_set_option(x, "adj_x", tw_integer_attribute(x, "transpose_a", false));
  tw_set_option(x, "adj_y", tw_integer_attribute(x, "transpose_b", false));
}

TW_FLEX_EXPANSION(MatMul, "T T > T", expand_matmul, TW_BATCH_MATMUL);

/* A tensor with a label for each dimension. Those under an ellipsis count down to 1, so that they
 * line up from the back, and the others are letters. */
typedef struct term {
  tw_ref tensor;
  tw_dims labels;
} term;

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/* Reads labels up to the next separator. An ellipsis stands for `covered` dimensions. */
static tw_dims read_labels(tw_expansion *x, const char **text, int covered) {
  tw_dims labels = {0};
  for (; !x->failed && (is_letter(**text) || strncmp(*text, "...", 3) == 0); ++*text) {
    if (**text != '.') {
      if (tw_find_dim(&labels, **text) >= 0) tw_refuse(x, "repeated labels are not supported");
      tw_add_dim(x, &labels, **text);
      continue;
    }
    for (; covered > 0; covered--) tw_add_dim(x, &labels, covered);
    *text += 2;
  }
  return labels;
}

/* Only the stored rank tells what an ellipsis covers. */
static term read_term(tw_expansion *x, const char **text, tw_ref tensor, int *most_covered) {
  const char *start = *text;
  int covered = tw_tensor_at(x, tensor)->shape.rank - read_labels(x, text, 0).count;
  if (memchr(start, '.', (size_t)(*text - start))) {
    if (covered < 0) tw_refuse(x, "its equation has an ellipsis for an operand of unknown rank");
    *most_covered = TW_MAX(*most_covered, covered);
  }
  return (term){tensor, read_labels(x, &start, covered)};
}

static void skip(tw_expansion *x, const char **text, const char *separator) {
  if (strncmp(*text, separator, strlen(separator)) == 0) {
    *text += strlen(separator);
  } else {
    tw_refuse(x, "its equation is malformed, or does not suit its inputs");
  }
}

/* Sums over the labels that neither the other term nor the result has. */
static term sum_own_labels(tw_expansion *x, term own, const tw_dims *other, const tw_dims *result) {
  tw_dims kept = {0}, axes = {0};
  for (int d = 0; d < own.labels.count; d++) {
    int64_t label = own.labels.items[d];
    bool is_needed = tw_find_dim(other, label) >= 0 || tw_find_dim(result, label) >= 0;
    tw_add_dim(x, is_needed ? &kept : &axes, is_needed ? label : d);
  }
  if (axes.count == 0) return own;
  return (term){tw_binary(x, TW_SUM, own.tensor, tw_vector(x, tw_dims_list(&axes))), kept};
}

static term multiply_terms(tw_expansion *x, const term *terms, const tw_dims *result) {
  tw_factor left = {.tensor = terms[0].tensor, .rank = terms[0].labels.count};
  tw_factor right = {.tensor = terms[1].tensor, .rank = terms[1].labels.count};
  tw_dims labels = {0};
  for (int d = 0; d < left.rank; d++) {
    int64_t label = terms[0].labels.items[d];
    int other = tw_find_dim(&terms[1].labels, label);
    if (other < 0) continue;
    bool is_batch = tw_find_dim(result, label) >= 0;
    tw_add_dim(x, is_batch ? &left.batch : &left.inner, d);
    tw_add_dim(x, is_batch ? &right.batch : &right.inner, other);
    if (is_batch) tw_add_dim(x, &labels, label);
  }
  for (int k = 0; k < 2; k++) {
    for (int d = 0; d < terms[k].labels.count; d++) {
      int64_t label = terms[k].labels.items[d];
      if (tw_find_dim(&terms[!k].labels, label) < 0) tw_add_dim(x, &labels, label);
    }
  }
  return (term){tw_contract(x, &left, &right), labels};
}

static void expand_einsum(tw_expansion *x) {
  const char *text = tw_text_attribute(x, "equation");
  int count = x->node->inputs.count > 1 && x->in[1] != TW_NO_REF ? 2 : 1, covered = 0;
  term terms[2] = {{0}};
  for (int k = 0; k < count; k++) {
    terms[k] = read_term(x, &text, x->in[k], &covered);
    skip(x, &text, k + 1 < count ? "," : "->");
  }
  tw_dims result = read_labels(x, &text, covered), order = {0};
  if (*text) skip(x, &text, "->");
  for (int k = 0; k < count; k++)
    terms[k] = sum_own_labels(x, terms[k], &terms[!k].labels, &result);
  term product = count == 2 ? multiply_terms(x, terms, &result) : terms[0];
  for (int d = 0; d < result.count; d++) {
    tw_add_dim(x, &order, tw_find_dim(&product.labels, result.items[d]));
  }
  tw_yield(x, 0, tw_permute(x, product.tensor, &order));
}

TW_FLEX_EXPANSION(Einsum, "T T? > T", expand_einsum, 0);

/* Views a tensor so that a vector with a value for each channel broadcasts over it. */
typedef struct channels {
  tw_expansion *x;
  bool are_first;
} channels;

static channels channels_of(tw_expansion *x) { return (channels){x, tw_has_channels_first(x)}; }

static tw_ref viewed(channels c, tw_ref whole) {
  if (!c.are_first) return whole;
  return tw_regroup(
      c.x, whole, TW_RECIPE(TW_DIM(whole, 0), TW_DIM(whole, 1), (tw_extent){whole, 2, TW_TO_END}));
}

static tw_ref unviewed(channels c, tw_ref view, tw_ref like) {
  return c.are_first ? tw_reshape_like(c.x, view, like) : view;
}

static tw_ref apply_vector(channels c, tw_opcode code, tw_ref view, tw_ref vector) {
  if (c.are_first) vector = tw_regroup(c.x, vector, TW_RECIPE(TW_FIXED(-1), TW_FIXED(1)));
  return tw_binary(c.x, code, view, vector);
}

static tw_ref reduce_to_vector(channels c, tw_opcode code, tw_ref view) {
  if (c.are_first) return tw_binary(c.x, code, view, tw_vector(c.x, TW_INTEGERS(0, 2)));
  tw_ref rows = tw_regroup(c.x, view, TW_RECIPE((tw_extent){view, 0, -1}, TW_DIM(view, -1)));
  return tw_reduce_along(c.x, code, rows, 0, false);
}

static void expand_bias(tw_expansion *x) {
  channels c = channels_of(x);
  tw_yield(x, 0, unviewed(c, apply_vector(c, TW_ADD, viewed(c, x->in[0]), x->in[1]), x->in[0]));
}

TW_FLEX_EXPANSION(BiasAdd, "T T > T", expand_bias, 0);

static void expand_bias_gradient(tw_expansion *x) {
  channels c = channels_of(x);
  tw_yield(x, 0, reduce_to_vector(c, TW_SUM, viewed(c, x->in[0])));
}

TW_FLEX_EXPANSION(BiasAddGrad, "T > T", expand_bias_gradient, 0);

static tw_ref inverse_deviation(tw_expansion *x, tw_ref variance) {
  float epsilon = tw_float_attribute(x, "epsilon", 1e-4f);
  return tw_unary(x, TW_RSQRT, tw_with_scalar(x, TW_ADD, variance, epsilon));
}

/* Gives n / (n - 1) for the n values of each channel, or 1 if there is only one. */
static tw_ref bessel_factor(tw_expansion *x, tw_ref input, tw_ref vector) {
  tw_ref total = tw_measure(x, (tw_extent){input, 0, TW_TO_END});
  tw_ref n = tw_binary(x, TW_DIV, total, tw_measure(x, TW_DIM(vector, 0)));
  n = tw_cast(x, n, TWITE_FLOAT32);
  return tw_binary(x, TW_DIV, n, tw_with_scalar(x, TW_MAXIMUM, tw_with_scalar(x, TW_SUB, n, 1), 1));
}

/* The old average may be empty if the factor is 1. */
static tw_ref moving_average(tw_expansion *x, tw_ref old, tw_ref latest) {
  float factor = tw_float_attribute(x, "exponential_avg_factor", 1);
  latest = tw_with_scalar(x, TW_MUL, latest, factor);
  if (factor == 1) return latest;
  return tw_binary(x, TW_ADD, latest, tw_with_scalar(x, TW_MUL, old, 1 - factor));
}

/* Outputs 1 and 2 are the new averages, and 3 and 4 are the statistics that the gradient needs. */
static void expand_batch_norm(tw_expansion *x) {
  enum { INPUT, SCALE, OFFSET, MEAN, VARIANCE };
  channels c = channels_of(x);
  tw_ref view = viewed(c, tw_cast(x, x->in[INPUT], TWITE_FLOAT32));
  tw_ref mean = x->in[MEAN], variance = x->in[VARIANCE], averages[] = {mean, variance};
  bool is_training = tw_integer_attribute(x, "is_training", true);
  if (is_training) mean = reduce_to_vector(c, TW_MEAN, view);
  tw_ref centred = apply_vector(c, TW_SUB, view, mean);
  if (is_training) {
    variance = reduce_to_vector(c, TW_MEAN, tw_unary(x, TW_SQUARE, centred));
    tw_ref unbiased = tw_binary(x, TW_MUL, variance, bessel_factor(x, view, variance));
    averages[0] = moving_average(x, x->in[MEAN], mean);
    averages[1] = moving_average(x, x->in[VARIANCE], unbiased);
  }
  tw_ref gain = tw_binary(x, TW_MUL, inverse_deviation(x, variance), x->in[SCALE]);
  tw_ref result = apply_vector(c, TW_ADD, apply_vector(c, TW_MUL, centred, gain), x->in[OFFSET]);
  const tw_ref outputs[] = {
      unviewed(c, result, x->in[INPUT]), averages[0], averages[1], mean, variance,
      tw_scalar(x, TWITE_FLOAT32, 0)};
  for (int i = 0; i < x->node->outputs.count; i++) tw_yield(x, i, outputs[i]);
}

#define HALF_OR_FLOAT ": float32 float16 bfloat16"

TW_FLEX_EXPANSION(
    FusedBatchNormV3,
    "T float32 float32 float32 float32 > T float32 float32 float32 float32 float32?" HALF_OR_FLOAT,
    expand_batch_norm, 0);

static void expand_batch_norm_gradient(tw_expansion *x) {
  enum { GRADIENT, INPUT, SCALE, MEAN, VARIANCE };
  channels c = channels_of(x);
  tw_ref gradient = viewed(c, tw_cast(x, x->in[GRADIENT], TWITE_FLOAT32));
  tw_ref view = viewed(c, tw_cast(x, x->in[INPUT], TWITE_FLOAT32));
  tw_ref inverse = inverse_deviation(x, x->in[VARIANCE]);
  tw_ref normal = apply_vector(c, TW_MUL, apply_vector(c, TW_SUB, view, x->in[MEAN]), inverse);
  tw_ref weighted = tw_binary(x, TW_MUL, gradient, normal), result = gradient;
  if (tw_integer_attribute(x, "is_training", true)) {
    result = apply_vector(c, TW_SUB, result, reduce_to_vector(c, TW_MEAN, gradient));
    tw_ref slope = reduce_to_vector(c, TW_MEAN, weighted);
    result = tw_binary(x, TW_SUB, result, apply_vector(c, TW_MUL, normal, slope));
  }
  result = apply_vector(c, TW_MUL, result, tw_binary(x, TW_MUL, inverse, x->in[SCALE]));
  tw_yield(x, 0, unviewed(c, result, x->in[INPUT]));
  tw_yield(x, 1, reduce_to_vector(c, TW_SUM, weighted));
  tw_yield(x, 2, reduce_to_vector(c, TW_SUM, gradient));
  for (int i = 3; i < 5; i++)
    tw_yield(x, i, tw_new_constant(x, TWITE_FLOAT32, &(tw_shape){1, {0}}));
}

TW_FLEX_EXPANSION(
    FusedBatchNormGradV3,
    "T T float32 float32 float32 float32? > T float32 float32 float32 float32" HALF_OR_FLOAT,
    expand_batch_norm_gradient, 0);

#include "backends/cpu/conv/builtin_rounding.h"

#include <math.h>

#include "backends/cpu/pack/weights.h"
#include "ops/math/reduce.h"
#include "ops/support/fixed_point.h"

/* The bits of precision that an addition gives its operands. */
#define ADDITION_BITS 20
#define MOST_FRACTION_BITS 21

static size_t round_down(size_t count, size_t multiple) { return count - count % multiple; }

size_t tw_upward_channels(const tw_node *node, const tw_convolution *shape) {
  size_t channels = shape->output_channels;
  bool is_signed = shape->input->type == TWITE_INT8;
  if (node->code == TW_DEPTHWISE_CONV_2D) return is_signed ? round_down(channels, 8) : 0;
  if (shape->transposed) return is_signed ? round_down(channels, 8) : channels;
  return node->code == TW_BATCH_MATMUL || shape->groups > 1 ? 0 : channels;
}

static bool split_multipliers(tw_partition *partition, size_t count, tw_column_multipliers *all) {
  for (size_t c = 0; c < count; c++) {
    if (all->shifts[c] < -TW_MOST_SPLIT_SHIFT) return true;
  }
  float *upper = TW_PLAN_NEW(partition, float, 3 * count);
  if (!upper) return false;
  float *lower = upper + count, *nudges = lower + count;
  for (size_t c = 0; c < count; c++) {
    tw_split_multiplier split = tw_split_of(all->mantissas[c], -all->shifts[c]);
    upper[c] = split.upper, lower[c] = split.lower, nudges[c] = split.nudge;
  }
  all->upper = upper, all->lower = lower, all->nudges = nudges;
  return true;
}

const tw_column_multipliers *tw_layer_multipliers(tw_partition *partition, const tw_layer *layer,
                                                  size_t first, size_t count) {
  size_t padded = tw_round_up(count, partition->kernels->lanes) + partition->kernels->lanes;
  tw_column_multipliers *all = TW_PLAN_NEW(partition, tw_column_multipliers, 1);
  int32_t *mantissas = TW_PLAN_NEW(partition, int32_t, 3 * padded);
  if (!all || !mantissas) return NULL;
  int32_t *shifts = mantissas + padded, *away = shifts + padded;
  *all = (tw_column_multipliers){mantissas, shifts, away, .is_ordinary = true};
  /* The two ways with ties differ only below zero, where a ReLU clamps. */
  bool is_rectified = layer->range.low >= layer->range.zero_point;
  for (size_t c = 0; c < padded; c++) {
    size_t column = first + TW_MIN(c, count - 1);
    double product =
        (double)layer->shape.input->scale * tw_weight_scale(layer->shape.filter, column);
    tw_multiplier multiplier = tw_multiplier_from(product / layer->result->scale);
    mantissas[c] = multiplier.mantissa;
    shifts[c] = multiplier.mantissa ? multiplier.shift : -1;
    /* A folded layer has the channels of several pixels side by side. */
    away[c] = is_rectified || column % layer->epilogue.channels < layer->upward_channels ? 0 : -1;
    all->is_ordinary &= shifts[c] < 0 && !away[c];
  }
  return !all->is_ordinary || split_multipliers(partition, padded, all) ? all : NULL;
}

/* The operand gains its bits of precision, and is rescaled: if signed with one rounding, and if not
 * with a last shift that truncates. Of one that is too fine to matter, the lowest bits are lost. */
static tw_addend addend_of(const tw_tensor *operand, double common_scale, bool is_negated) {
  tw_multiplier multiplier = tw_multiplier_from(operand->scale / common_scale);
  int bits = 31 - ADDITION_BITS - multiplier.shift, lost = TW_MAX(bits - MOST_FRACTION_BITS, 0);
  int32_t factor = multiplier.mantissa >> lost;
  bits -= lost;
  int32_t nudge = operand->type == TWITE_INT8 ? 1 << (bits - 1) : 1 << (30 - ADDITION_BITS) >> lost;
  if (is_negated) factor = -factor, nudge = (1 << bits) - 1 - nudge;
  return (tw_addend){factor >> bits, factor & ((1 << bits) - 1), nudge, bits};
}

/* Whatever a kernel multiplies by less than this becomes 0. */
static tw_multiplier map_multiplier(double real) {
  return tw_multiplier_from(real < 0x1p-30 ? 0 : real);
}

void tw_put_in_fixed_point(const tw_call *call, int a, tw_map_op *op) {
  const tw_tensor *x = call->inputs[a], *output = call->outputs[0];
  tw_map_constants *constants = &op->constants;
  if (op->kind == TW_MAP_ADD_BYTES) {
    double common = 2.0 * fmaxf(x->scale, op->b->scale);
    bool subtracts = call->node->code == TW_SUB;
    constants->a_addend = addend_of(x, common, subtracts && a == 1);
    constants->b_addend = addend_of(op->b, common, subtracts && a == 0);
    constants->multiplier = map_multiplier(ldexp(common, -ADDITION_BITS) / output->scale);
    op->kind = TW_MAP_ADD_FIXED;
  } else if (op->kind == TW_MAP_MULTIPLY_BYTES || op->kind == TW_MAP_PRELU_BYTES) {
    /* These two ratios are worked out in single precision. */
    constants->multiplier = map_multiplier(x->scale * op->b->scale / output->scale);
    constants->a_multiplier = map_multiplier(x->scale / output->scale);
    op->kind = op->kind == TW_MAP_PRELU_BYTES ? TW_MAP_PRELU_FIXED : TW_MAP_MULTIPLY_FIXED;
  }
}

static bool is_image_mean(const tw_call *call) {
  const bool *reduced = ((const tw_reduction *)call->state)->reduced;
  return call->inputs[0]->shape.rank == 4 && call->outputs[0]->shape.rank == 4 && !reduced[0] &&
         reduced[1] && reduced[2] && !reduced[3];
}

tw_total_rounding tw_total_rounding_of(const tw_call *call) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  if (!is_image_mean(call)) {
    return (tw_total_rounding){0, output->zero_point, tw_sum_multiplier(call), .channels = 1};
  }
  /* Its kernel sums the bytes as they are stored, and takes off their zero point in whole LSBs. */
  size_t count = ((const tw_reduction *)call->state)->count;
  size_t channels = (size_t)input->shape.dims[3];
  float zero = (float)input->zero_point * input->scale / output->scale;
  zero = TW_CLAMP(zero + copysignf(0.5f, zero), -0x1p31f, 0x1p31f);
  return (tw_total_rounding){(int64_t)count * input->zero_point, output->zero_point - (int64_t)zero,
                             tw_multiplier_from(input->scale / ((float)count * output->scale)),
                             channels, round_down(channels, 16)};
}

static int64_t rescale_upward(int32_t value, tw_multiplier multiplier) {
  if (multiplier.shift >= 0) return tw_rescale(value, multiplier);
  int64_t product = tw_multiply_high(value, multiplier.mantissa);
  return ((product >> (-multiplier.shift - 1)) + 1) >> 1;
}

/* This is `tw_rescale`, without a call in the usual case. */
static int64_t rescale_away(int32_t value, tw_multiplier multiplier) {
  if (multiplier.shift >= 0) return tw_rescale(value, multiplier);
  return tw_shift_rounding(tw_multiply_high(value, multiplier.mantissa), -multiplier.shift);
}

static uint8_t saturated(int64_t value, const tw_tensor *output) {
  int64_t low = output->type == TWITE_INT8 ? INT8_MIN : 0;
  return (uint8_t)TW_CLAMP(value, low, low + UINT8_MAX);
}

void tw_round_totals(const tw_total_rounding *rounding, const float *totals,
                     const tw_tensor *output) {
  uint8_t *to = output->data;
  for (size_t start = 0; start < output->bytes; start += rounding->channels) {
    for (size_t c = 0; c < rounding->channels; c++) {
      int64_t wide = (int64_t)totals[start + c] + rounding->before;
      int32_t total = (int32_t)TW_CLAMP(wide, INT32_MIN, INT32_MAX);
      int64_t value = c < rounding->upward_channels ? rescale_upward(total, rounding->multiplier)
                                                    : rescale_away(total, rounding->multiplier);
      to[start + c] = saturated(value + rounding->after, output);
    }
  }
}

/* The bytes at the start of a call's result that the vector loop of QUANTIZE computes. */
static size_t upward_bytes(const tw_call *call) {
  bool requantizes = call->node->code == TW_QUANTIZE && tw_is_byte(call->inputs[0]) &&
                     tw_is_byte(call->outputs[0]);
  return requantizes ? round_down(call->outputs[0]->bytes, 16) : 0;
}

static void tabulate_upward(const tw_call *call, const uint8_t *values, uint8_t *results) {
  const tw_tensor *input = call->inputs[0], *output = call->outputs[0];
  tw_multiplier multiplier = tw_multiplier_from((double)input->scale / output->scale);
  for (int i = 0; i <= UINT8_MAX; i++) {
    int32_t value = (input->type == TWITE_INT8 ? (int8_t)values[i] : values[i]) - input->zero_point;
    results[i] = saturated(rescale_upward(value, multiplier) + output->zero_point, output);
  }
}

bool tw_tabulate_as_builtin(const tw_call *call, uint8_t *values, uint8_t *results) {
  if (!tw_tabulate(call, values, results, NULL)) return false;
  if (upward_bytes(call) == 0) return true;
  uint8_t away[UINT8_MAX + 1];
  memcpy(away, results, sizeof away);
  tabulate_upward(call, values, results);
  return upward_bytes(call) == call->outputs[0]->bytes || memcmp(away, results, sizeof away) == 0;
}

typedef struct two_tables {
  const tw_call *call;
  tw_map_kernel *look_up;
  uint8_t upward[UINT8_MAX + 1], away[UINT8_MAX + 1];
} two_tables;

static bool run_two_tables(void *state, const tw_workspace *workspace) {
  const two_tables *t = state;
  const uint8_t *from = t->call->inputs[0]->data;
  uint8_t *to = t->call->outputs[0]->data;
  size_t count = upward_bytes(t->call);
  t->look_up(&(tw_map){1, count, to, .a = from}, &(tw_map_constants){.table = t->upward});
  for (size_t i = count; i < t->call->outputs[0]->bytes; i++) to[i] = t->away[from[i]];
  (void)workspace;
  return true;
}

bool tw_lower_untabulated(tw_partition *partition, tw_call *call) {
  if (upward_bytes(call) == 0) return tw_lower_on_reference(partition, call);
  two_tables *t = TW_PLAN_NEW(partition, two_tables, 1);
  if (!t) return false;
  t->call = call;
  t->look_up = partition->kernels->maps[TW_MAP_LOOKUP];
  uint8_t values[UINT8_MAX + 1];
  for (int i = 0; i <= UINT8_MAX; i++) values[i] = (uint8_t)i;
  tabulate_upward(call, values, t->upward);
  if (!tw_tabulate(call, values, t->away, partition->lowering->error) ||
      !tw_emit(partition->lowering, call->node, "map", run_two_tables, t)) {
    return false;
  }
  return true;
}

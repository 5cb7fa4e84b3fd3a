/* Compiles an expression in three passes. The first chooses a kernel for each term, or for a few
 * terms together. The second finds the last use of each value, which drops the terms that the first
 * has passed over. The third gives out registers. */
#include "backends/cpu/map/program.h"

#include <math.h>

#include "backends/cpu/conv/builtin_rounding.h"
#include "backends/cpu/map/plain_op.h"
#include "backends/cpu/map/ramps.h"
#include "backends/cpu/map/tables.h"
#include "base/selection.h"
#include "plan/expression.h"

/* Values are numbered as registers are, with the terms in place of the temporaries. */
#define VALUES (TW_FIRST_TEMPORARY + TW_MOST_TERMS)
#define NONE TW_NO_REGISTER
#define UNUSED (-1)

typedef struct operation {
  tw_map_op op;
  uint8_t operands[TW_TERM_ARGUMENTS]; /* `a`, `b` and `c`, as values */
} operation;

typedef struct compiler {
  tw_partition *partition;
  const tw_plan_node *node;
  const tw_access *accesses;
  operation operations[TW_MOST_TERMS];
  int last_uses[VALUES];
  uint8_t registers[VALUES], sizes[VALUES];
  bool is_taken[TW_REGISTERS];
  int temporary_count;
  size_t largest_size;
  /* Besides the terms, each input may be gathered and the result scattered. */
  tw_instruction instructions[TW_MOST_TERMS + TW_FIRST_TEMPORARY];
  int length;
} compiler;

static uint8_t value_of(const compiler *c, tw_argument argument) {
  switch (argument.source) {
    case TW_OWN_RESULT: return TW_RESULT_REGISTER;
    case TW_FROM_INPUT: return TW_FIRST_INPUT_REGISTER + argument.index - c->node->own_input_count;
    case TW_FROM_TERM: return TW_FIRST_TEMPORARY + argument.index;
    default: return NONE;
  }
}

static bool is_input(uint8_t value) {
  return value >= TW_FIRST_INPUT_REGISTER && value < TW_FIRST_TEMPORARY;
}

/* ---- Kernels ---- */

/* The term that gives an argument, if it is that operator, with no activation. Otherwise NULL. */
static const tw_term *plain_term(const compiler *c, tw_argument argument, int32_t code) {
  const tw_term *term = argument.source == TW_FROM_TERM ? &c->node->terms[argument.index] : NULL;
  bool fits = term && term->call->node->code == code && !tw_node_activation(term->call->node);
  return fits && term->call->inputs[0]->type == TWITE_FLOAT32 ? term : NULL;
}

/* x * logistic(x) */
static bool choose_silu(const compiler *c, int t, operation *chosen) {
  const tw_term *product = plain_term(c, (tw_argument){TW_FROM_TERM, (uint8_t)t}, TW_MUL);
  for (int i = 0; product && i < 2; i++) {
    const tw_term *logistic = plain_term(c, product->arguments[i], TW_LOGISTIC);
    if (!logistic || !tw_same_argument(logistic->arguments[0], product->arguments[!i])) continue;
    *chosen = (operation){{.kind = TW_MAP_SILU}, {value_of(c, logistic->arguments[0]), NONE, NONE}};
    return true;
  }
  return false;
}

static bool is_known_and_finite(const compiler *c, tw_argument argument) {
  if (argument.source != TW_FROM_INPUT) return false;
  const tw_tensor *tensor = tw_input_tensor(c->node, argument.index);
  if (!tw_tensor_is_known(tensor)) return false;
  for (size_t i = 0, count = tw_tensor_count(tensor); i < count; i++) {
    if (!isfinite(((const float *)tensor->data)[i])) return false;
  }
  return true;
}

/* select(x > 0, x, x * slope), which is how PyTorch's exporter writes PReLU. The kernel multiplies
 * the slope by zero where x is positive, so the slope must be finite. */
static bool choose_prelu(const compiler *c, const tw_term *selection, operation *chosen) {
  tw_argument x = selection->arguments[1];
  const tw_term *test = plain_term(c, selection->arguments[0], TW_GREATER);
  if (!test) test = plain_term(c, selection->arguments[0], TW_GREATER_EQUAL);
  const tw_term *product = plain_term(c, selection->arguments[2], TW_MUL);
  const float *threshold = test ? tw_known_scalar(c->node, test->arguments[1]) : NULL;
  if (!product || !threshold || *threshold != 0 || !tw_same_argument(test->arguments[0], x)) {
    return false;
  }
  int at = !tw_same_argument(product->arguments[0], x);
  tw_argument slope = product->arguments[!at];
  if (!tw_same_argument(product->arguments[at], x) || !is_known_and_finite(c, slope)) return false;
  *chosen = (operation){{.kind = TW_MAP_PRELU, .constants = {.low = -INFINITY, .high = INFINITY}},
                        {value_of(c, x), value_of(c, slope), NONE}};
  return true;
}

/* Kernels want their `a` to vary along a row, and it is best if they can overwrite it. */
static int rank_as_a(const compiler *c, uint8_t value) {
  if (!is_input(value)) return value == TW_RESULT_REGISTER ? 4 : 3;
  const tw_operand *input =
      &c->node->inputs[value - TW_FIRST_INPUT_REGISTER + c->node->own_input_count];
  if (c->accesses[value] == TW_BY_ROW) return 0;
  return tw_tensor_count(input->value->tensor) < tw_view_count(&input->view) ? 1 : 2;
}

/* The float16 value that a float is widened from, or NONE. */
static uint8_t half_behind(const compiler *c, uint8_t value) {
  if (value == NONE || value < TW_FIRST_TEMPORARY) return NONE;
  const operation *cast = &c->operations[value - TW_FIRST_TEMPORARY];
  return cast->op.kind == TW_MAP_FIRST_CAST + TW_CAST_HALF_TO_FLOAT ? cast->operands[0] : NONE;
}

static bool is_one_element(const compiler *c, uint8_t value) {
  if (!is_input(value) || c->accesses[value] != TW_BY_ROW) return false;
  int input = value - TW_FIRST_INPUT_REGISTER + c->node->own_input_count;
  return tw_view_is_scalar(&c->node->inputs[input].view);
}

/* A cast to float16 takes in the float kernel before it, and the casts before that. */
static void choose_on_halves(const compiler *c, operation *chosen) {
  uint8_t result = chosen->operands[0];
  if (!c->partition->kernels->takes_halves || result < TW_FIRST_TEMPORARY) return;
  operation merged = c->operations[result - TW_FIRST_TEMPORARY];
  uint8_t a = half_behind(c, merged.operands[0]), b = merged.operands[1];
  merged.op.constants.on_halves = true;
  merged.op.constants.b_is_float = b != NONE && half_behind(c, b) == NONE;
  if (merged.op.kind > TW_MAP_PRELU || a == NONE) return;
  if (merged.op.constants.b_is_float && !is_one_element(c, b) &&
      !(is_input(b) && c->accesses[b] == TW_IN_ROWS))
    return;
  merged.operands[0] = a;
  if (!merged.op.constants.b_is_float) merged.operands[1] = half_behind(c, b);
  *chosen = merged;
}

/* A comparison takes in the casts from float16 before it. */
static void compare_halves(const compiler *c, operation *chosen) {
  uint8_t a = half_behind(c, chosen->operands[0]), b = half_behind(c, chosen->operands[1]);
  if (a == NONE || (b == NONE && !is_one_element(c, chosen->operands[1]))) return;
  chosen->op.constants.b_is_float = b == NONE;
  chosen->op.constants.on_halves = true, chosen->op.constants.element = TW_ELEMENT_INT16;
  chosen->operands[0] = a;
  if (b != NONE) chosen->operands[1] = b;
}

static void choose_kernel(const compiler *c, int t, operation *chosen) {
  const tw_term *term = &c->node->terms[t];
  if (choose_silu(c, t, chosen)) return;
  for (int i = 0; i < TW_TERM_ARGUMENTS; i++) chosen->operands[i] = value_of(c, term->arguments[i]);
  uint8_t *operands = chosen->operands, first = operands[0];
  bool swaps = term->call->input_count == 2 && rank_as_a(c, operands[1]) > rank_as_a(c, first) &&
               tw_map_op_of_call(c->partition, term->call, 1, &chosen->op);
  if (swaps) {
    operands[0] = operands[1], operands[1] = first;
  } else {
    tw_map_op_of_call(c->partition, term->call, 0, &chosen->op);
  }
  if (chosen->op.kind == TW_MAP_SELECT) {
    choose_prelu(c, term, chosen);
  } else if (!chosen->op.b) {
    operands[1] = NONE; /* An exponent has become a constant of the kernel. */
  }
  if (chosen->op.kind == TW_MAP_FIRST_CAST + TW_CAST_FLOAT_TO_HALF) choose_on_halves(c, chosen);
  if (chosen->op.kind == TW_MAP_PLAIN && term->call->outputs[0]->type == TWITE_BOOL)
    compare_halves(c, chosen);
}

bool tw_term_compiles(tw_partition *partition, const tw_term *term) {
  tw_map_op op;
  return tw_map_op_of_call(partition, term->call, 0, &op) && !tw_needs_check(&op, op.b) &&
         (op.kind != TW_MAP_LOOKUP || tw_table_of_call(partition, term->call));
}

/* ---- Registers ---- */

static void find_last_uses(compiler *c, uint8_t result) {
  for (int value = 0; value < VALUES; value++) c->last_uses[value] = UNUSED;
  c->last_uses[result] = TW_MOST_TERMS;
  for (int t = c->node->term_count - 1; t >= 0; t--) {
    for (int i = 0; i < TW_TERM_ARGUMENTS && c->last_uses[TW_FIRST_TEMPORARY + t] != UNUSED; i++) {
      uint8_t value = c->operations[t].operands[i];
      if (value != NONE && c->last_uses[value] == UNUSED) c->last_uses[value] = t;
    }
  }
}

static uint8_t take_temporary(compiler *c, size_t size) {
  uint8_t at = TW_FIRST_TEMPORARY;
  while (c->is_taken[at]) at++;
  c->is_taken[at] = true;
  c->temporary_count = TW_MAX(c->temporary_count, at - TW_FIRST_TEMPORARY + 1);
  c->largest_size = TW_MAX(c->largest_size, size);
  return at;
}

static void emit_move(compiler *c, uint8_t to, uint8_t from, uint8_t size) {
  c->instructions[c->length++] =
      (tw_instruction){TW_MAP_MOVE, .output = to, from, NONE, NONE, .output_size = size};
}

/* Gathers an input into a temporary, if the kernel cannot read it where it lies. */
static uint8_t load(compiler *c, uint8_t value, bool may_be_by_row) {
  if (value == NONE) return NONE;
  uint8_t *at = &c->registers[value];
  if (is_input(*at) && c->accesses[value] != TW_IN_ROWS &&
      !(may_be_by_row && c->accesses[value] == TW_BY_ROW)) {
    *at = take_temporary(c, c->sizes[value]);
    emit_move(c, *at, value, c->sizes[value]);
  }
  return *at;
}

/* A kernel may overwrite an operand of its result's size that nobody needs after it. */
static uint8_t choose_output(compiler *c, int t, uint8_t size) {
  const uint8_t *operands = c->operations[t].operands;
  for (int i = 0; i < TW_TERM_ARGUMENTS; i++) {
    uint8_t value = operands[i];
    if (value != NONE && c->last_uses[value] == t && !is_input(c->registers[value]) &&
        c->sizes[value] == size) {
      return c->registers[value];
    }
  }
  return take_temporary(c, size);
}

static void emit_term(compiler *c, int t, bool gives_result) {
  const operation *chosen = &c->operations[t];
  uint8_t size = c->sizes[TW_FIRST_TEMPORARY + t];
  tw_instruction made = {chosen->op.kind, tw_map_kernel_of(c->partition->kernels, &chosen->op),
                         chosen->op.constants, .output_size = size};
  made.a = load(c, chosen->operands[0], made.kind == TW_MAP_SELECT);
  /* A scalar that an earlier term has spread out is still read where it lies. */
  made.b = made.constants.b_is_float ? chosen->operands[1] : load(c, chosen->operands[1], true);
  made.c = load(c, chosen->operands[2], true);
  bool writes_result = gives_result && c->accesses[TW_RESULT_REGISTER] == TW_IN_ROWS;
  made.output = writes_result ? TW_RESULT_REGISTER : choose_output(c, t, size);
  for (int i = 0; i < TW_TERM_ARGUMENTS; i++) {
    uint8_t value = chosen->operands[i];
    if (value != NONE && c->last_uses[value] == t) c->is_taken[c->registers[value]] = false;
  }
  c->is_taken[made.output] = true;
  c->registers[TW_FIRST_TEMPORARY + t] = made.output;
  c->instructions[c->length++] = made;
  if (gives_result && !writes_result) emit_move(c, TW_RESULT_REGISTER, made.output, size);
}

static void start(compiler *c) {
  const tw_plan_node *node = c->node;
  memset(c->is_taken, 0, sizeof c->is_taken);
  c->temporary_count = c->length = 0;
  c->largest_size = 1;
  for (int value = 0; value < TW_FIRST_TEMPORARY; value++) c->registers[value] = (uint8_t)value;
  c->sizes[TW_RESULT_REGISTER] = (uint8_t)tw_type_size(node->own_result->type);
  for (int i = node->own_input_count; i < node->input_count; i++) {
    c->sizes[value_of(c, (tw_argument){TW_FROM_INPUT, (uint8_t)i})] =
        (uint8_t)tw_type_size(tw_input_tensor(node, i)->type);
  }
  for (int t = 0; t < node->term_count; t++) {
    c->sizes[TW_FIRST_TEMPORARY + t] = (uint8_t)tw_type_size(node->terms[t].call->outputs[0]->type);
  }
}

/* `call` is the last operator behind the table. False if memory has run out. */
static bool keep_table(tw_partition *partition, const tw_call *call, const uint8_t *table,
                       tw_map_op *op) {
  tw_region *region = partition->lowering->region;
  tw_ramps ramps;
  if (TW_KEEPS(SPECIAL_KERNELS) && tw_fit_ramps(partition->kernels, call, table, &ramps)) {
    op->kind = TW_MAP_RAMPS;
    op->constants.ramps = tw_region_copy(region, &ramps, 1, sizeof ramps);
    return op->constants.ramps != NULL;
  }
  op->constants.table = tw_region_copy(region, table, TW_TABLE_BYTES, 1);
  return op->constants.table != NULL;
}

bool tw_compile(tw_partition *partition, const tw_plan_node *node, tw_argument result,
                const tw_access *accesses, tw_program *program) {
  *program = (tw_program){partition->kernels, .capacity = SIZE_MAX};
  if (result.source != TW_FROM_TERM) return true;
  compiler c;
  c.partition = partition, c.node = node, c.accesses = accesses;
  start(&c);
  tw_byte_tables tables;
  for (int t = 0; t < node->term_count; t++) {
    if (tw_tabulate_term(partition, node, t, &tables)) {
      c.operations[t] =
          (operation){{.kind = TW_MAP_LOOKUP}, {value_of(&c, tables.sources[t]), NONE, NONE}};
    } else {
      choose_kernel(&c, t, &c.operations[t]);
    }
  }
  find_last_uses(&c, value_of(&c, result));
  tw_region *region = partition->lowering->region;
  for (int t = 0; t <= result.index; t++) {
    tw_map_op *op = &c.operations[t].op;
    if (c.last_uses[TW_FIRST_TEMPORARY + t] == UNUSED) continue;
    if (op->kind == TW_MAP_LOOKUP &&
        !keep_table(partition, node->terms[t].call, tables.values[t], op))
      return tw_fail_memory(partition->lowering->error);
    emit_term(&c, t, t == result.index);
  }
  if (c.temporary_count > 0) {
    size_t elements = TW_TEMPORARY_BYTES / (size_t)TW_MAX(c.temporary_count, 2) / c.largest_size;
    program->capacity = elements >= TW_ALIGNMENT ? elements - elements % TW_ALIGNMENT : elements;
    program->temporary_bytes = program->capacity * c.largest_size;
  }
  program->length = c.length;
  program->instructions =
      tw_region_copy(region, c.instructions, (size_t)c.length, sizeof *c.instructions);
  return program->instructions || tw_fail_memory(partition->lowering->error);
}

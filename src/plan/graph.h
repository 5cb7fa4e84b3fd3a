/* The plan graph: the work of one stage, once its shapes are known. It is built from the prepared
 * operators, changed by the files in rewrite/, and then handed node by node to the backends.
 *
 * Nodes read and write values through views. Every value lists its readers, and a rewrite finds its
 * pattern by following those lists. The list of nodes is always an order in which they can run. */
#ifndef TW_PLAN_GRAPH_H
#define TW_PLAN_GRAPH_H

#include "ops/nn/convolution.h"
#include "ops/support/activation.h"
#include "ops/table.h"
#include "plan/view.h"

typedef struct tw_plan_node tw_plan_node;

/* A tensor, as the nodes of one stage use it. */
typedef struct tw_value {
  tw_tensor *tensor;       /* its shape and storage type, and where its data will be */
  tw_plan_node *writer;    /* NULL if it comes from outside the stage; the leader, of a group */
  struct tw_operand *uses; /* the inputs that read it */
  bool escapes;            /* the caller reads it as a result, or a later stage reads it */
  bool is_added;           /* a rewrite has made it */
  bool is_local;           /* this stage finds memory for it */
  bool is_internal;        /* it only passes between the members of a group, and has no memory */
  bool is_coarse;          /* it follows from activations that were rounded to bytes on the fly */
  int32_t depth;           /* the longest chain of operators behind it */
  struct tw_value *next;   /* of the plan's values, which are listed as they are made */

  /* Where its memory comes from. */
  struct tw_value *parent;       /* it is the bytes of this value from `offset` on, unless NULL */
  size_t offset;                 /* in bytes */
  const tw_tensor *owner;        /* of its memory, through parents of earlier stages too */
  struct tw_value *donor;        /* its writer may overwrite this value, unless NULL */
  struct tw_value *overlay;      /* an input in whose memory it could lie, or NULL */
  tw_plan_node *last_reader;     /* of it and of the values that it is the parent of */
  int32_t first_step, last_step; /* counted from 1; 0 if no step uses it */
  size_t block;                  /* of the arena */
  void *on_device;               /* for a device's backend, to say where it has the value */
} tw_value;

/* An input or an output of a node. */
typedef struct tw_operand {
  tw_value *value; /* NULL for an input that is absent */
  tw_view view;
  tw_plan_node *reader;                 /* for an input */
  struct tw_operand *next_use, **place; /* in the value's list of uses */
} tw_operand;

/* Each kind lists its own inputs. The inputs of its expression follow those. */
typedef enum tw_node_kind {
  /* One operator, with that operator's inputs and outputs. Its views are dense. */
  TW_NODE_CALL,
  /* Input, filter and bias, all dense. It may be a fully connected layer, too. */
  TW_NODE_CONVOLUTION,
  /* Left [..., rows, depth] and right [..., depth, columns] give [..., rows, columns]. A dense bias
   * may follow. */
  TW_NODE_MATMUL,
  /* Queries [..., depth], keys [..., count, depth] and values [..., count, width] give
   * [..., width]. A fourth input has no value, and is the space of the scores, [..., count]. The
   * expression turns those into what the softmax reads. */
  TW_NODE_ATTENTION,
  /* Input, gain and bias, all dense. */
  TW_NODE_NORM,
  /* Only an expression. All its views are of one space. */
  TW_NODE_MAP,
  /* One input, whose view is of the same space as the output's. The copies that write parts of one
   * value, as for a concatenation, form a group. */
  TW_NODE_COPY,
  /* A dense tensor, a view of the slice that is written over it, and where the slice starts. */
  TW_NODE_UPDATE,
  /* Dense floats, which it rounds as its `convolution` would, into a layout of the backend's. */
  TW_NODE_QUANTIZE_ROWS,
  /* One input, of which the output is a part. It needs no step. */
  TW_NODE_ALIAS,
} tw_node_kind;

enum { TW_QUERIES, TW_KEYS, TW_VALUES, TW_SCORES };

/* What a term is applied to. */
typedef enum tw_source_kind {
  TW_ABSENT,
  TW_OWN_RESULT,
  TW_FROM_INPUT,
  TW_FROM_TERM
} tw_source_kind;

typedef struct tw_argument {
  uint8_t source; /* a tw_source_kind */
  uint8_t index;  /* of the node's input, or of an earlier term */
} tw_argument;

#define TW_TERM_ARGUMENTS 3

/* One element-wise operator. Its call gives its options, and the types and the quantization of its
 * arguments and its result, so it rounds just as it would alone. The call's shapes mean nothing. */
typedef struct tw_term {
  const tw_call *call;
  tw_argument arguments[TW_TERM_ARGUMENTS];
} tw_term;

/* With x less its mean, or just x if it is not centred, the result is
 *
 *   clamp(x / sqrt(max(mean(x^2) * variance_scale + epsilon, least_variance)) * gain + bias)
 *
 * in floats. The input is [outer, count, inner]. Each mean is over the middle dimension, and over
 * `group` neighbours in the last. The gain and the bias lie along the last that is not 1. */
typedef struct tw_norm {
  size_t outer, count, inner, group;
  bool is_centred;
  float variance_scale, epsilon, least_variance;
  tw_float_range clamp;
} tw_norm;

/* An operator whose work a node does. */
typedef struct tw_credit {
  const tw_node *node;
  struct tw_credit *next;
} tw_credit;

struct tw_plan_node {
  tw_node_kind kind;
  const struct tw_backend *backend;
  tw_call *call; /* the operator that names it in errors and profiles */

  tw_operand *inputs, *outputs;
  int input_count, output_count;
  int own_input_count; /* those of its kind, which come before its expression's */

  /* Its expression, whose last term gives the result. But for a map and for attention, this is an
   * epilogue: its views are of a space that numbers the elements of `own_result`. */
  tw_term *terms;
  int term_count;
  const tw_tensor *own_result; /* the shape and the type of what it gives before any epilogue */

  union {
    tw_convolution convolution; /* whose tensors are those of its inputs */
    tw_norm norm;
    int32_t activation; /* of a matmul */
    struct {
      float scale, beta; /* of the scores before the expression, and after it */
    } attention;
    const uint8_t *table;   /* of a copy: NULL, or what it writes for each byte */
    const tw_call *padding; /* of a call: NULL, or a PAD that it applies to its first input */
  };
  /* For a copy that leads a group: it sets all of the result to one element, before the others. */
  bool is_fill;
  /* For a convolution of bytes: it reads them with the other signedness than the model's. */
  bool reads_flipped;
  /* For a convolution of floats: its first input is the result of a TW_NODE_QUANTIZE_ROWS. */
  bool reads_quantized;

  /* The members of a group run as one step, and only its leader is in the plan's list. They are
   * either maps and copies, which write side by side, or convolutions, of which each reads the one
   * before. A node that is alone is its own leader. */
  tw_plan_node *leader, *next_member;

  int32_t position;              /* in the list, once it has been scheduled */
  size_t first_step, step_count; /* of a leader, once its backend has lowered it */

  /* Only graph.c changes these. */
  tw_plan_node *previous, *next;
  tw_credit *credits, *last_credit;
  int input_capacity, term_capacity;
  bool is_pinned; /* it has effects or reads a variable, so it stays where and as it is */
};

typedef struct tw_plan {
  tw_region region;   /* for the graph, which is dropped once the steps exist */
  tw_region *lasting; /* for tensors that rewrites add */
  tw_plan_node *first, *last;
  tw_value *values, **values_end;
  /* Whether the node's backend can run it, and gains by that. The node may be a draft. */
  bool (*accepts)(void *context, const tw_plan_node *node);
  void *context;
  /* Once memory has run out nothing more is committed, so rewrites need not check for it. */
  bool is_out_of_memory;
} tw_plan;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that the loop declares. */
/* The loop's body may remove `node`, but not the node after it. A node that it inserts right after
 * `node` is not visited. */
#define TW_EACH_NODE(node, plan) \
  for (tw_plan_node *node = (plan)->first, *node##_after = node ? node->next : NULL; node; \
       node = node##_after, node##_after = node ? node->next : NULL)
#define TW_EACH_MEMBER(member, leader) \
  for (__typeof__(&*(leader)) member = (leader); member; member = member->next_member)
#define TW_EACH_USE(use, value) for (tw_operand *use = (value)->uses; use; use = use->next_use)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Questions ---- */

static inline tw_value *tw_input_value(const tw_plan_node *node, int i) {
  return node->inputs[i].value;
}
static inline tw_value *tw_result_value(const tw_plan_node *node) { return node->outputs->value; }

/* NULL for an input that is absent. */
static inline tw_tensor *tw_input_tensor(const tw_plan_node *node, int i) {
  return node->inputs[i].value ? node->inputs[i].value->tensor : NULL;
}
static inline tw_tensor *tw_result_tensor(const tw_plan_node *node) {
  return tw_result_value(node)->tensor;
}

static inline int32_t tw_code_of(const tw_plan_node *node) { return node->call->node->code; }

/* Whether a call reads float16 in place of the floats that are its operator's first input. */
static inline bool tw_reads_halves(const tw_plan_node *call) {
  const tw_tensor *read = call->input_count ? tw_input_tensor(call, 0) : NULL;
  return read && read->type != call->call->inputs[0]->type;
}

/* What its expression gives, or its own result if it has none. */
static inline tw_argument tw_last_term(const tw_plan_node *node) {
  return (tw_argument){node->term_count ? TW_FROM_TERM : TW_OWN_RESULT,
                       (uint8_t)(node->term_count - 1)};
}

/* The value whose memory it lies in. */
static inline tw_value *tw_root_of(tw_value *value) {
  return value->parent ? value->parent : value;
}

/* Whether it is in no group. */
static inline bool tw_is_alone(const tw_plan_node *node) {
  return node->leader == node && !node->next_member;
}

/* Whether an operand visits all of its value in order. */
bool tw_is_dense(const tw_operand *operand);
/* Whether it visits each element of its value once, in any order, with no negative stride. */
bool tw_is_permuted(const tw_operand *operand);

/* Whether one of them may take over the work of the other. */
static inline bool tw_may_fuse(const tw_plan_node *a, const tw_plan_node *b) {
  return a->backend == b->backend && !a->is_pinned && !b->is_pinned;
}

/* The only input that reads a value, if the value does not escape. Otherwise NULL. */
tw_operand *tw_sole_use(const tw_value *value);
/* The writer of what an input reads, if it is alone, has that kind and may fuse with the reader.
 * Otherwise NULL. */
tw_plan_node *tw_fusible_writer(const tw_operand *input, tw_node_kind kind);
/* Whether it is a copy that writes all of its result in order, and only moves elements. The result
 * is then nothing but the view of its input. */
bool tw_is_view(const tw_plan_node *node);

/* ---- Drafts ---- */

#define TW_MOST_INPUTS 16
#define TW_MOST_TERMS 32

/* A node as a rewrite would like it to be. It is in no list, so it can be changed freely. */
typedef struct tw_draft {
  tw_plan_node node;
  tw_operand inputs[TW_MOST_INPUTS], output;
  tw_term terms[TW_MOST_TERMS];
} tw_draft;

/* Starts as a copy of a node with one output and at most TW_MOST_INPUTS inputs. */
void tw_draft_from(tw_draft *draft, const tw_plan_node *node);
/* Starts alone and not pinned, with no inputs and no expression, and with the backend, call and
 * output of `like`. That includes the output's view, which in a group may cover only a part. */
void tw_draft_anew(tw_draft *draft, tw_node_kind kind, const tw_plan_node *like);
/* Adds one of the kind's own inputs, before any of an expression. Both arguments may be NULL: there
 * is then no input, or the view is dense. */
void tw_draft_input(tw_draft *draft, tw_value *value, const tw_view *view);

/* Replaces `view`, which is one of the draft's, with its composition with `inner`. That may split a
 * dimension in all the draft's views. A failure leaves the draft unusable. */
bool tw_draft_compose(tw_draft *draft, tw_view *view, const tw_view *inner);

static inline bool tw_is_accepted(const tw_plan *plan, const tw_draft *draft) {
  return !plan->is_out_of_memory && plan->accepts(plan->context, &draft->node);
}

/* ---- Changes ---- */

/* Makes `node` what the draft is, in its present place and in its present group. False only if
 * memory has run out. */
bool tw_commit(tw_plan *plan, tw_plan_node *node, const tw_draft *draft);
/* The same if the backend accepts it. */
static inline bool tw_try(tw_plan *plan, tw_plan_node *node, const tw_draft *draft) {
  return tw_is_accepted(plan, draft) && tw_commit(plan, node, draft);
}

/* Adds a node after `previous`, or first if that is NULL, and makes it the writer of its result. It
 * does not ask the backend. NULL if memory has run out. */
tw_plan_node *tw_insert(tw_plan *plan, tw_plan_node *previous, const tw_draft *draft);

/* Removes a node or a whole group, whose results nobody reads or `heir` now writes. The heir, which
 * may be NULL, is credited with its operators. */
void tw_absorb(tw_plan *plan, tw_plan_node *heir, tw_plan_node *node);

/* Takes a node or a whole group out of the list, and puts it in the group of `member`, after that.
 */
void tw_join(tw_plan *plan, tw_plan_node *member, tw_plan_node *node);

/* Moves a node to just after `place`, which is another node. */
void tw_move_after(tw_plan *plan, tw_plan_node *node, tw_plan_node *place);

/* A value that the model does not have, with the size, the type and the quantization of `like`.
 * NULL if memory has run out. */
tw_value *tw_add_value(tw_plan *plan, const tw_value *like);

/* A tensor like another, with no memory yet, that lasts as long as the steps. NULL if memory has
 * run out. */
tw_tensor *tw_copy_description(tw_plan *plan, const tw_tensor *like);

/* Where a value's parent has been given a parent in turn, makes that the value's own. */
void tw_flatten_parents(tw_plan *plan);

/* For build.c. The first two give NULL if memory has run out, and the node is in no list. */
tw_value *tw_new_value(tw_plan *plan, tw_tensor *tensor);
tw_plan_node *tw_new_node(tw_plan *plan, int input_count, int output_count);
/* Enters a filled-in node in the plan's list after `previous`, and in its values' lists. */
void tw_link_node(tw_plan *plan, tw_plan_node *previous, tw_plan_node *node);
void tw_credit_node(tw_plan *plan, tw_plan_node *node, const tw_node *source);

#endif

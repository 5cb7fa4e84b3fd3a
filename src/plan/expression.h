/* Builds the expression of one node from those of others. */
#ifndef TW_PLAN_EXPRESSION_H
#define TW_PLAN_EXPRESSION_H

#include "plan/graph.h"

static inline bool tw_same_argument(tw_argument a, tw_argument b) {
  return a.source == b.source && a.index == b.index;
}

/* Where the element that an argument always has lies, if that is known already. Otherwise NULL. */
const void *tw_known_scalar(const tw_plan_node *node, tw_argument argument);

/* If a term multiplies or divides one argument by a moderate float32 constant, gives that argument
 * and the factor. */
bool tw_find_scale(const tw_plan_node *node, const tw_term *term, tw_argument *scaled,
                   float *scale);

/* Adds the terms of `map` to the draft, and its inputs too, but those that read `replaced`, for
 * which `replacement` stands. `replaced` may be NULL.
 *
 * `index` is one of the draft's views, and says which element of the map's space each of the
 * draft's indices stands for. It does so by a position of `by`, which is a permutation in the map's
 * space.
 *
 * A failure leaves the draft unusable. */
bool tw_draft_append_map(tw_draft *draft, const tw_plan_node *map, const tw_view *index,
                         const tw_view *by, const tw_value *replaced, tw_argument replacement);

/* Has a draft of a map compute for itself what `producer`, which is a map, gives to its input.
 * Every other input that reads that result must do so through the same view. */
bool tw_draft_inline_map(tw_draft *draft, int input, const tw_plan_node *producer);

/* The one view through which a node's inputs read a value, if nobody else reads it and the value
 * does not escape. Otherwise NULL. */
const tw_view *tw_private_view(const tw_value *value, const tw_plan_node *reader);

#endif

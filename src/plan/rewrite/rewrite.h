/* The rewrites of a plan graph. Each is one file in this folder, and rewrite.c runs them in order.
 *
 * A rewrite goes through the nodes, finds its pattern by following writers and use lists, fills in
 * a draft, and commits that if the backend accepts it. It must leave a graph that is whole and can
 * run, and must take time in proportion to the graph's size. */
#ifndef TW_PLAN_REWRITE_REWRITE_H
#define TW_PLAN_REWRITE_REWRITE_H

#include "plan/graph.h"

void tw_rewrite_plan(tw_plan *plan);

void tw_find_norms(tw_plan *plan);
void tw_fold_padding(tw_plan *plan);
void tw_sink_transposes(tw_plan *plan);
void tw_read_through_views(tw_plan *plan);
void tw_broadcast_repeats(tw_plan *plan);
void tw_merge_maps(tw_plan *plan);
void tw_read_through_concatenations(tw_plan *plan);
void tw_find_attention(tw_plan *plan);
void tw_read_halves(tw_plan *plan);
void tw_attach_epilogues(tw_plan *plan);
void tw_write_through_views(tw_plan *plan);
void tw_chain_convolutions(tw_plan *plan);
void tw_share_quantized_rows(tw_plan *plan);
void tw_choose_storage(tw_plan *plan);
void tw_make_aliases(tw_plan *plan);
void tw_work_in_place(tw_plan *plan);

#endif

#include "plan/rewrite/rewrite.h"

#include "plan/schedule.h"

/* The first two look for the model's own operators, so they precede anything that merges those. */
static void (*const rewrites[])(tw_plan *plan) = {
    tw_find_norms,
    tw_fold_padding,
    tw_sink_transposes,
    tw_read_through_views,
    tw_broadcast_repeats,
    tw_read_through_views, /* The broadcasts are new views. */
    tw_merge_maps,
    tw_read_through_concatenations,
    tw_merge_maps, /* The pieces of a concatenation have new neighbours. */
    tw_find_attention,
    tw_attach_epilogues,
    tw_write_through_views,
    tw_chain_convolutions,
    tw_choose_storage,
    /* From here on it is a matter of where values lie, and no node changes what it reads. */
    tw_make_aliases,
    tw_schedule_plan,
    tw_work_in_place,
};

void tw_rewrite_plan(tw_plan *plan) {
  for (size_t i = 0; i < TW_COUNT(rewrites) && !plan->is_out_of_memory; i++) rewrites[i](plan);
}

#include "plan/rewrite/rewrite.h"

#include "base/selection.h"
#include "plan/schedule.h"

/* The first two look for the model's own operators, so they precede anything that merges those. */
static void (*const rewrites[])(tw_plan *plan) = {
    TW_KEEPS_NORMS ? tw_find_norms : NULL,
    tw_fold_padding,
    TW_KEEPS(MAPS) ? tw_sink_transposes : NULL,
    tw_read_through_views,
    tw_broadcast_repeats,
    tw_read_through_views, /* The broadcasts are new views. */
    TW_KEEPS(MAPS) ? tw_merge_maps : NULL,
    tw_read_through_concatenations,
    TW_KEEPS(MAPS) ? tw_merge_maps : NULL, /* The pieces of a concatenation have new neighbours. */
    TW_KEEPS_FUSED_ATTENTION ? tw_find_attention : NULL,
    TW_KEEPS(SPECIAL_KERNELS) ? tw_read_halves : NULL,
    TW_KEEPS(MAPS) ? tw_attach_epilogues : NULL,
    tw_write_through_views,
    tw_chain_convolutions,
    TW_KEEPS(FLOATS) ? tw_share_quantized_rows : NULL,
    tw_choose_storage,
    /* From here on it is a matter of where values lie, and no node changes what it reads. */
    tw_make_aliases,
    tw_schedule_plan,
    tw_work_in_place,
};

void tw_rewrite_plan(tw_plan *plan) {
  for (size_t i = 0; i < TW_COUNT(rewrites) && !plan->is_out_of_memory; i++) {
    if (rewrites[i]) rewrites[i](plan);
  }
}

/* A loop whose shapes change in every turn would spend its time on plans. While its work is small,
 * its subgraphs run without one: each operator is prepared, and then runs on its own kernel. */
#ifndef TW_RUNTIME_UNPLANNED_H
#define TW_RUNTIME_UNPLANNED_H

#include "runtime/frame.h"

/* Whether its operators have no effects, and give the same results that way as in a plan. */
bool tw_may_go_unplanned(const tw_subgraph *subgraph);

typedef enum tw_outcome { TW_DONE, TW_FAILED, TW_TOO_LARGE } tw_outcome;

/* For a called frame that has no plan. Results go to their tensors' own storage. If some operator
 * has enough work to repay a plan, it stops there, and the run can start again. */
tw_outcome tw_run_unplanned(tw_frame *frame, twite_error *error);

#endif

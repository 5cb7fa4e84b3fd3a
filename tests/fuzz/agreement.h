/* What the results of `cpu` owe to those of `ref`, and to each other. All runners are on their main
 * subgraph and have just run on the same inputs. `ref` keeps all its tensors. */
#ifndef FUZZ_AGREEMENT_H
#define FUZZ_AGREEMENT_H

#include "twite.h"

/* Then every level gives the same bytes, fused or not. */
bool is_all_integer(const twite_model *model);
void require_same_outputs(twite_runner *unfused, twite_runner *cpu);

/* Whether no rounding can have led `cpu` to other indices or shapes than `ref` had. */
bool must_run_alike(twite_runner *ref);

void require_agreement(twite_runner *ref, twite_runner *cpu, bool rounds_as_builtin);

#endif

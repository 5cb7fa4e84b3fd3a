/* Which tensors of two models mean the same. Converters rename and renumber tensors freely, so
 * layers are matched by their place in the graph and by their values, never by name. */
#ifndef CLI_COMPARE_MATCHING_H
#define CLI_COMPARE_MATCHING_H

#include "comparison.h"

/* For each of the subject's inputs, the position of the reference's: by name if all have one in
 * common, else by position. Reports models that take different inputs. */
bool match_inputs(const comparison *of, int *positions);

/* These need both sides to have run on the same inputs. `counterparts` gets the reference's tensor
 * for each of the subject's, or -1. */
void match_tensors(const comparison *of, const int *input_positions, int *counterparts);
void match_outputs(comparison *of, int *counterparts);

#endif

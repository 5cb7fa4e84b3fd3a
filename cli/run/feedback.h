/* Feeds outputs back to inputs, for models that carry their state that way. Each function reports
 * its own failure. */
#ifndef CLI_FEEDBACK_H
#define CLI_FEEDBACK_H

#include "session/session.h"

/* Start from zeros, and free it even on failure. */
typedef struct feedback {
  struct loop *loops;
  size_t count;
} feedback;

/* Each pair is OUTPUT=INPUT, by name or by position. Those inputs then need no file. */
bool feedback_open(feedback *made, session *open, text_list pairs);
void feedback_free(feedback *gone);

/* Call this before feeding the files of a sequence. It sets the inputs to real zeros. */
bool feedback_reset(feedback *loops, session *open);
/* Runs the session on the state that the last run left, and keeps the new one. */
bool run_with_feedback(feedback *loops, session *open);
bool is_fed_back(const feedback *loops, int output);

#endif

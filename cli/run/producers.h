/* Which operator of the file gives an output, which is the best hint at what it means. */
#ifndef CLI_PRODUCERS_H
#define CLI_PRODUCERS_H

#include "session/session.h"

typedef struct producer {
  const char *name; /* "" if there is none */
  int index;        /* of the operator */
  int output;       /* which of its outputs */
} producer;

/* It looks through operators that only change the shape or the type. */
producer producer_of(const session *open, int position);
bool is_softmax(producer source);
/* How many classes an ARG_MAX chooses among, or 0 for any other operator. */
size_t argmax_classes(const session *open, producer source);

#endif

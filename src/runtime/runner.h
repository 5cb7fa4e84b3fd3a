#ifndef TW_RUNTIME_RUNNER_H
#define TW_RUNTIME_RUNNER_H

#include "runtime/frame.h"

struct twite_runner {
  tw_context context;
  tw_frame *selected;
  tw_poller poller;
  tw_buffer memory; /* holds this struct */
  tw_frame_pair frames[];
};

#endif

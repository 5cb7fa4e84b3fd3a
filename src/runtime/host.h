/* Serves the operators of a frame: see ops/host.h. */
#ifndef TW_RUNTIME_HOST_H
#define TW_RUNTIME_HOST_H

#include "ops/host.h"

/* Each frame starts with a copy of this. */
extern const tw_host tw_frame_host;

#endif

/* The delegate's options: twite's own, and all of Arm NN's. */
#ifndef TW_DELEGATE_SETTINGS_H
#define TW_DELEGATE_SETTINGS_H

#include <stdatomic.h>

#include "base/memory.h"
#include "twite.h"

/* Starts as zeros. */
typedef struct settings {
  tw_region region;      /* holds the strings of `options` */
  twite_options options; /* 0 threads means as many as LiteRT has */
  bool needs_every_node;
  bool prints_verdicts;
  atomic_bool prints_notice; /* until it has said once that a backend is missing */
} settings;

/* A later value of a key replaces an earlier one. */
bool read_settings(const char *const *keys, const char *const *values, size_t count, settings *s,
                   twite_error *error);

#endif

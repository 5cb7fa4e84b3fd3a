/* This is one loaded delegate. Several interpreters may use it, on any threads. */
#ifndef TW_DELEGATE_PLUGIN_H
#define TW_DELEGATE_PLUGIN_H

#include "pools.h"
#include "settings.h"
#include "survey.h"

typedef struct plugin {
  TfLiteDelegate delegate;
  atomic_int references; /* the host's and each partition's, so either may go first */
  settings settings;
  pool_list pools;
  /* This is held while LiteRT forms partitions, which learn about their nodes from `survey`. */
  tw_mutex partitioning;
  const survey *survey;
} plugin;

void plugin_release(plugin *owner);

#endif

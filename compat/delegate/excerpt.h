/* The model of one partition, cut from that of the whole subgraph. */
#ifndef TW_DELEGATE_EXCERPT_H
#define TW_DELEGATE_EXCERPT_H

#include "survey.h"

typedef struct excerpt {
  twite_model *model;
  /* LiteRT's number for each of the model's tensors and operators. */
  int32_t *host_tensors, *host_nodes;
} excerpt;

/* Fails only for lack of memory. Either way, releasing the model frees everything. */
bool cut_excerpt(const survey *s, const TfLiteDelegateParams *partition, excerpt *result);

#endif

/* Decides which nodes of one of LiteRT's subgraphs twite takes. */
#ifndef TW_DELEGATE_SURVEY_H
#define TW_DELEGATE_SURVEY_H

#include "graph/graph.h"
#include "model/model.h"
#include "tensorflow/lite/c/common.h"

/* Starts as zeros. */
typedef struct survey {
  tw_graph graph;       /* its region holds the arrays below */
  twite_model *model;   /* the whole subgraph, with an operator for each node of the plan */
  TfLiteIntArray *plan; /* LiteRT's numbers of the nodes */
  TfLiteIntArray *claimed;
  const char **refusals; /* by operator: why it stays with LiteRT, or NULL */
  /* By operator: whether it follows from constants alone. LiteRT would put all of these in the
   * first partition, so each partition that needs one takes a copy instead, to keep its weights
   * constant. */
  bool *is_constant;
  bool *is_wanted; /* by tensor: whether anyone but twite reads it */
} survey;

bool survey_subgraph(survey *s, TfLiteContext *context, twite_error *error);
void survey_free(survey *s);

#endif

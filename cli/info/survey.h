/* The facts about a model that `twite info` shows as text, JSON or a graph. */
#ifndef CLI_SURVEY_H
#define CLI_SURVEY_H

#include "common/folders.h"
#include "session/session.h"

typedef struct overview {
  const session_options *options;
  twite_bundle *bundle;   /* NULL for a single model */
  int part;               /* the position of the model in that, or -1 */
  twite_model *model;     /* NULL if the bundle has several and none is chosen; `fault` says so */
  twite_network *network; /* NULL if the graph is broken, and then `fault` says how */
  twite_error fault;
  bool has_obstacles;
  int chosen; /* the subgraph that --signature and --shape are for */
  phrase first_backend;
  path_list packed_files;
} overview;

/* Succeeds for any file that reads as a model or a bundle. Close it even on failure, which is
 * reported. */
bool overview_open(const session_options *options, overview *all);
void overview_close(overview *all);

typedef struct surveyed_node {
  twite_node_report report;
  const int32_t *inputs, *outputs;
  int input_count, output_count;
  uint64_t multiply_adds;
  const char *kernel; /* of the step that it names, or NULL */
  int step_owner;     /* the position of the node that it is fused into, or its own */
} surveyed_node;

/* One subgraph after the passes. It is planned if a user can run it: the main one or a
 * signature's, of a model that has no obstacles. */
typedef struct survey {
  const twite_model *model;
  const twite_network *network;
  int subgraph;
  session open;
  bool is_planned;
  char *plan_failure; /* NULL unless planning was tried and failed */
  twite_memory_report memory;
  uint64_t multiply_adds;
  int node_count;
  surveyed_node *nodes;
} survey;

/* Fails, and reports it, only where the user has asked for what cannot be. Close it even then. */
bool survey_open(const overview *all, int subgraph, survey *part);
void survey_close(survey *part);
/* At its planned shape if there is one. NULL for an operand that is absent. */
const twite_tensor *survey_tensor(const survey *part, int32_t index);
int survey_tensor_count(const survey *part);
/* By tensor: the position of the node that writes it, or -1. The caller frees the result. */
int *find_writers(const surveyed_node *nodes, int node_count, int tensor_count);

/* What becomes of operators of one kind. */
typedef struct fate {
  const char *name, *taker, *declined; /* the last is "" if no backend did */
  size_t count;
} fate;

fate fate_of(const twite_node_report *node);
/* In order of name. The caller frees the result. */
fate *count_fates(const survey *part, size_t *count);

#endif

/* The forms in which `twite info` describes a model. Each reports its own failure. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "common/json.h"
#include "survey.h"

bool print_overview(const overview *all, bool lists_nodes);
bool print_overview_json(const overview *all);
/* The plans of the main subgraph and of each signature's. */
bool print_plans(const overview *all);
/* These give nothing, and an empty list, unless the file is a bundle. */
void print_parts(const overview *all);
json_t *json_parts(const overview *all);
/* For Graphviz: the file's own operators, or the steps that they become. */
bool write_graph(const overview *all, bool optimised, FILE *stream);
bool save_graph(const overview *all, bool optimised, const char *path);

/* "top, left, bottom, right, as fractions". */
phrase box_text(const twite_port_metadata *metadata);
/* The value of a metadata entry that is a short text, or else "". */
phrase metadata_text(const twite_model *model, const char *name);
/* "float32 [1,224,224,3]". */
phrase tensor_text(const twite_tensor *tensor);

#endif

/* What a run produced, as text and as JSON. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "common/json.h"
#include "timeline.h"

void print_results(const findings *found);
void print_brief(const char *title, const findings *found);
/* A few values themselves, or the shape and the statistics of many. */
phrase brief_values(array output);

/* Adds "outputs" to the object and, where they apply, "windows", "detections" and "timeline". With
 * `is_brief`, values are left out wherever they have been interpreted. */
void add_results(json_t *run, const findings *found, bool is_brief);

#endif

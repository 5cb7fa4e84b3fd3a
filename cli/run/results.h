/* What a run produced, as text and as JSON. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "common/json.h"
#include "findings.h"

void print_results(const findings *found);
/* Adds "windows", "outputs" and, for a detector, "detections" to the object. */
void add_results(json_t *run, const findings *found);

#endif

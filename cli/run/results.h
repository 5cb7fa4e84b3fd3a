/* Prints what a run produced: the top five of a classifier, and a summary of anything else. */
#ifndef CLI_RESULTS_H
#define CLI_RESULTS_H

#include "command.h"

/* Fails, before it prints anything, if the labels on the command line cannot be used. */
bool print_results(twite_runner *runner, const char *model, const char *label_file);

#endif

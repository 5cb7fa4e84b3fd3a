/* A comparison that has been judged, as text, as JSON and as a web page. */
#ifndef CLI_COMPARE_REPORT_H
#define CLI_COMPARE_REPORT_H

#include "comparison.h"

/* `as_own` chooses which error of each layer is shown in full. */
void print_comparison(const comparison *of, bool as_own);
void print_comparison_json(const comparison *of, bool passed);
/* Self-contained, and with no script. Reports its own failure. */
bool write_comparison_page(const comparison *of, bool passed, const char *path);

/* What the text and the page share. */

enum { LARGEST, RMSE, BYTE_RMSE, STEPS, SQNR, FIGURE_COUNT };
extern const char *const figure_titles[FIGURE_COUNT];

/* NaN for one that does not apply. */
double figure_of(const finding *of, const twite_tensor *tensor, int which);
/* "-" for one that does not apply. */
phrase figure_text(const finding *of, const twite_tensor *tensor, int which);

/* Calls `say` with each sentence of the conclusion. */
void conclude(const comparison *of, void (*say)(void *context, const char *sentence),
              void *context);

#endif

/* One line of progress on standard error, if that is a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

/* On a clock that never goes back. */
double seconds_now(void);

/* Shows "label 3/10 30%" and a bar, or only the count if the total is 0. `label` is the program's
 * own text. Cheap enough to call for each item, since it draws at most ten times a second. */
void progress_show(const char *label, size_t done, size_t total);
/* Printing a line or a notice does this first. */
void progress_clear(void);

#endif

/* The lists that the tools' options hold. They last until the program ends. */
#ifndef CLI_LISTS_H
#define CLI_LISTS_H

#include "common/options.h"

/* Takes over text from `format_text`, and returns it. */
char *lasting(char *text);
/* Adds to a list that is static, or that the caller frees. */
void split_into(text_list *list, const char *text, char separator);

/* Whether it is extents with commas between. */
bool is_shape_text(const char *text);

/* twite's list for backends that may have Arm NN's names. Unknown ones are passed over with a
 * warning, and it is an error if none is left. */
bool translate_backends(text_list names, const char **backends);

#endif

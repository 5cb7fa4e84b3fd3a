/* Options as data, from which parsing, help and the manual page all follow. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "support.h"

typedef struct text_list {
  const char **items;
  size_t count;
} text_list;

/* The text is borrowed, and the caller frees `items`. */
void text_list_add(text_list *list, const char *text);

/* Exactly one of the targets is set, and what it holds beforehand is the default. A table of
 * options ends with a row of zeros. */
typedef struct option_row {
  char letter;       /* 0 for none */
  const char *name;  /* without the dashes */
  const char *value; /* what the help calls the value, such as "N" */
  const char *help;  /* NULL hides the option from the help */

  bool *flag;     /* takes no value or, if `value` is set, an optional =true or =false */
  int *integer;   /* from `low` to `high` */
  double *number; /* finite, from `low` to `high` */
  size_t *size;   /* in bytes, or with K, M or G for powers of 1024 */
  int *choice;    /* the position of the word in `value`, which reads "one|two|three" */
  const char **text;
  text_list *list;                                                /* one item for each use */
  bool (*parse)(const struct option_row *self, const char *text); /* reports its own failure */

  double low, high;    /* a `high` of 0 means no upper limit */
  const char *choices; /* in place of `value`, where the help has no room for the words */
  bool *given;         /* optional: set if the option appears */
} option;

/* `tables` ends with NULL, and `argv[0]` is skipped. Arguments that are not options are added to
 * `operands`. `program`, such as "twite run", is whose --help an error points to. */
bool parse_options(const char *program, const option *const *tables, int argc, char **argv,
                   text_list *operands);
/* Frees the lists that parsing has filled, whether or not it succeeded. */
void free_options(const option *const *tables);

/* "-i, --input FILE". */
phrase option_form(const option *described);
/* An entry for each option, as in --help. */
void print_options(const option *const *tables);

#endif

/* A subcommand is one record in one file, and one row of the table in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "image.h"
#include "support.h"
#include "twite.h"

/* An option means the same in every subcommand that takes it. */
typedef enum option_id {
  OPTION_INPUT,
  OPTION_OUTPUT,
  OPTION_LABELS,
  OPTION_MEAN,
  OPTION_STD,
  OPTION_THREADS,
  OPTION_BACKENDS,
  OPTION_NO_FALLBACK,
  OPTION_HELP,
  OPTION_COUNT
} option_id;

typedef struct arguments {
  const char *model;
  const char **inputs; /* each [NAME=]FILE */
  int input_count;
  const char *output_directory;
  const char *labels;
  normalization pixels;
  twite_options engine;
  bool help;
} arguments;

typedef struct command {
  const char *name;
  const char *summary;
  const char *usage; /* what follows the name */
  const char *example;
  bool takes[OPTION_COUNT];
  exit_status (*run)(const arguments *given);
} command;

extern const command info_command, run_command;

/* `argv` starts at the subcommand's name. Free `given->inputs` afterwards, even on failure. */
bool parse_arguments(const command *chosen, int argc, char **argv, arguments *given);
void print_command_help(const command *chosen);

#endif

/* A subcommand is one record in one file, and one row of the table in main.c:
 *
 *   static struct { int runs; } asked = {.runs = 50};
 *   static const option options[] = {
 *       {0, "runs", "N", "how many runs to time (default: 50)", .integer = &asked.runs, .low = 1},
 *       {0}};
 *   const command bench_command = {.name = "bench", ..., .options = options, .run = bench};
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "common/options.h"
#include "session/inputs.h"

/* Groups of options that mean the same in every subcommand. All take --json and --help. */
enum {
  TAKES_INPUTS = 1,  /* -i, into `input_files` */
  TAKES_READING = 2, /* --input-format, --real-input, --mean and the like, into `reading` */
  TAKES_SHAPES = 4,  /* --part, --signature and --shape, into `session` */
  TAKES_ENGINE = 8,  /* --threads, --backends, --deadline and the like, into `session` */
  TAKES_ALL = 15,
};

typedef struct arguments {
  session_options session; /* its model is the first operand */
  text_list operands;      /* those after the model */
  text_list input_files;   /* each [NAME=]FILE */
  read_options reading;
  bool json;
} arguments;

typedef struct command {
  const char *name;
  const char *summary;      /* one line, with no full stop */
  const char *usage;        /* what follows the name */
  const char *description;  /* optional, for the help and the manual: lines of up to 80 columns */
  const char *example;      /* what follows the name */
  unsigned takes;           /* TAKES_ flags */
  const option *options;    /* its own, or NULL */
  size_t most_operands;     /* after the model */
  bool operands_are_inputs; /* they join `input_files`, so that "-i *.jpg" works */
  exit_status (*run)(const arguments *given);
} command;

extern const command info_command, run_command;

/* Parses `argv`, which starts at the subcommand's name, and then runs it or shows its help. */
exit_status execute_command(const command *chosen, int argc, char **argv);

/* The tables of all its options, ending with NULL. */
typedef struct option_tables {
  const option *tables[7];
} option_tables;

option_tables options_of(const command *chosen);

/* The manual page, in roff, on standard output. */
void print_manual(const command *const *commands, size_t count);

#endif

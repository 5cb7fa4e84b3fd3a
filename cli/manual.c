/* The manual page, from the same records as --help. */
#include <stdio.h>
#include <string.h>

#include "command.h"

static const char introduction[] =
    ".SH NAME\n"
    "twite \\- run, time, check and debug TensorFlow Lite models\n"
    ".SH SYNOPSIS\n"
    ".B twite\n"
    ".I COMMAND MODEL\n"
    ".RI [ options ]\n"
    ".br\n"
    ".B twite\n"
    ".RB [ \\-\\-help \" | \" \\-\\-version \" | \" \\-\\-manual ]\n"
    ".SH DESCRIPTION\n"
    ".B twite\n"
    "works on any .tflite file.\n"
    "Results go to standard output, and errors, notices and progress to standard\n"
    "error.\n"
    "Files are written whole or not at all.\n"
    ".PP\n"
    "Through a link named\n"
    ".B ExecuteNetwork\n"
    "or\n"
    ".BR benchmark_model ,\n"
    "it takes that tool's options instead, which its\n"
    ".B \\-\\-help\n"
    "lists.\n";

static const char conclusion[] =
    ".SH INPUT FILES\n"
    "A file is known by its content, and may be a pipe.\n"
    ".TP\n"
    ".B NumPy\n"
    "A .npy file has the input's type, and resizes it if its shape differs.\n"
    "A .npz file gives each input the array of that name.\n"
    ".TP\n"
    ".B Text\n"
    "One number for each element, split by blanks, line ends, commas, colons or\n"
    "semicolons.\n"
    "Strings come one a line.\n"
    ".TP\n"
    ".B Raw\n"
    "The tensor's own bytes.\n"
    "Name the file .raw or .bin.\n"
    ".TP\n"
    ".B Images\n"
    "JPEG, PNG, BMP or GIF: turned upright, resized and normalised for the model.\n"
    ".TP\n"
    ".B Sounds\n"
    "WAV, FLAC, Ogg, MP3 or AIFF: mixed and resampled for the model.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n"
    ".B TWITE_ISA\n"
    "The highest instruction set to use, where\n"
    ".B \\-\\-isa\n"
    "is not given.\n"
    ".SH EXIT STATUS\n"
    ".TP\n"
    ".B 0\n"
    "Success.\n"
    ".TP\n"
    ".B 1\n"
    "A check that was asked for failed.\n"
    ".TP\n"
    ".B 2\n"
    "Bad usage or input, a model that cannot run, or output that cannot be written.\n"
    ".SH SEE ALSO\n"
    ".BR dot (1),\n"
    "and docs/cli.md in the source.\n";

/* Each line is guarded, since one that starts with a dot would be a request. */
static void put_text(const char *font, const char *text) {
  fputs(font, stdout);
  for (const char *c = text; *c; c++) {
    if (*c == '\n' && (c[1] == '\n' || !c[1])) continue;
    if (c == text || c[-1] == '\n') fputs("\\&", stdout);
    if (*c == '-' || *c == '\\') putchar('\\');
    putchar(*c == '\\' ? 'e' : *c);
  }
  puts(*font ? "\\fR" : "");
}

static void put_options(const option *table) {
  for (const option *row = table; row && row->name; row++) {
    if (!row->help) continue;
    puts(".TP");
    put_text("\\fB", option_form(row).text);
    put_text("", row->help);
  }
}

static void put_command(const command *each) {
  printf(".SS twite %s\n", each->name);
  phrase line = {0};
  phrase_add(&line, "twite %s %s", each->name, each->usage);
  put_text("\\fB", line.text);
  printf(".PP\n%s.\n", each->summary);
  if (each->description) put_text("", each->description);
  put_options(each->options);
  line = (phrase){0};
  phrase_add(&line, "twite %s %s", each->name, each->example);
  puts(".PP\nFor example:\n.RS");
  put_text("\\fB", line.text);
  puts(".RE");
}

static bool has_table(const command *each, const option *table) {
  option_tables all = options_of(each);
  const option *const *next = all.tables;
  while (*next && *next != table) next++;
  return *next;
}

static void put_common_options(const command *const *commands, size_t count) {
  option_tables common = options_of(&(command){.takes = TAKES_ALL});
  phrase heading = {0};
  for (const option *const *table = common.tables; *table; table++) {
    phrase names = {0};
    for (size_t i = 0; i < count; i++) {
      if (has_table(commands[i], *table))
        phrase_add(&names, *names.text ? ", %s" : "%s", commands[i]->name);
    }
    if (strcmp(names.text, heading.text) != 0) printf(".SS For %s\n", names.text);
    heading = names;
    put_options(*table);
  }
}

void print_manual(const command *const *commands, size_t count) {
  printf(".TH TWITE 1 %s \"twite %s\"\n%s.SH COMMANDS\n", MANUAL_DATE, twite_version(),
         introduction);
  for (size_t i = 0; i < count; i++) put_command(commands[i]);
  puts(".SH COMMON OPTIONS");
  put_common_options(commands, count);
  fputs(conclusion, stdout);
}

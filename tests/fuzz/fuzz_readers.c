/* The command, on a file of any bytes. The first byte of an input chooses one of the command lines
 * that file_seeds.py has written, and the rest becomes the file that this line reads. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "drive.h"
#include "replaced/armnn/tensor_text.h"

#define MOST_LINES 256
#define MOST_WORDS 24
#define MOST_SETTINGS 256

/* ExecuteNetwork's readers, without its flags, which can be parsed only once in a process. */
static exit_status read_as_armnn(const arguments *given) {
  session open = {0};
  const char *path = given->operands.items[0];
  if (session_open(&open, &given->session) && session_run(&open)) {
    array_request request = session_request(&open, false, 0);
    array saved = {0};
    if (load_values(path, &request, view_of(twite_runner_output(open.runner, 0)), &saved)) {
      free(saved.data);
    }
    feed_values(&open, 0, path, false);
  }
  session_close(&open);
  return EXIT_OK;
}

static const command armnn_command = {
    .name = "armnn", .takes = TAKES_ENGINE, .most_operands = 1, .run = read_as_armnn};

extern const command eval_command;
static const command *const commands[] = {&info_command, &run_command, &eval_command,
                                          &armnn_command};

/* The first word is the path of the file, and the second the subcommand. */
typedef struct command_line {
  char *words[MOST_WORDS];
  int count;
} command_line;

static command_line lines[MOST_LINES];
static size_t line_count;

/* Options are kept in static variables, which have to start each run as they start the program. */
static struct setting {
  void *place;
  size_t size;
  char initial[sizeof(text_list)];
} settings[MOST_SETTINGS];
static size_t setting_count;

static void remember(void *place, size_t size) {
  for (size_t i = 0; i < setting_count; i++) {
    if (settings[i].place == place) return;
  }
  if (!place) return;
  if (setting_count == MOST_SETTINGS) finding("there are too many options");
  settings[setting_count] = (struct setting){.place = place, .size = size};
  memcpy(settings[setting_count++].initial, place, size);
}

static void remember_defaults(const command *chosen) {
  option_tables all = options_of(chosen);
  for (const option **table = all.tables; *table; table++) {
    for (const option *row = *table; row->name; row++) {
#define REMEMBER(target) remember((void *)row->target, sizeof *row->target)
      REMEMBER(flag), REMEMBER(integer), REMEMBER(number), REMEMBER(size), REMEMBER(choice);
      REMEMBER(text), REMEMBER(list), REMEMBER(given);
    }
  }
}

/* '@' before a word stands for the folder of the files. */
static void add_line(char *text) {
  command_line *line = &lines[line_count++];
  char *rest;
  for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
    if (line->count == MOST_WORDS - 1) finding("a command line is too long");
    line->words[line->count++] = *word == '@' ? format_text(ASSETS "%s", word + 1) : word;
  }
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc, (void)argv;
  setlocale(LC_CTYPE, "C.UTF-8");
  static bytes script;
  if (!read_file(ASSETS "commands", &script)) exit(EXIT_BAD_INPUT);
  char *rest;
  for (char *text = strtok_r(script.data, "\n", &rest); text && line_count < MOST_LINES;
       text = strtok_r(NULL, "\n", &rest)) {
    add_line(text);
  }
  for (size_t i = 0; i < COUNT(commands); i++) remember_defaults(commands[i]);
  return 0;
}

/* Lists name other files, and must not lead the fuzzer out of its folder. */
static bool may_leave_folder(const char *path, const uint8_t *content, size_t size) {
  if (!has_extension(path, ".json") && !has_extension(path, ".list")) return false;
  for (size_t i = 0; i < size; i++) {
    bool is_parent = i > 0 && content[i - 1] == '.' && content[i] == '.';
    if (is_parent || content[i] == '/' || content[i] == '\\') return true;
  }
  return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
  if (size == 0 || input[0] >= line_count) return 0;
  command_line line = lines[input[0]]; /* a copy, as parsing reorders the words */
  if (may_leave_folder(line.words[0], input + 1, size - 1)) return 0;
  FILE *file = fopen(line.words[0], "wb");
  if (!file || fwrite(input + 1, 1, size - 1, file) != size - 1 || fclose(file) != 0) {
    finding("cannot write %s", line.words[0]);
  }
  for (size_t i = 0; i < setting_count; i++) {
    memcpy(settings[i].place, settings[i].initial, settings[i].size);
  }
  for (size_t i = 0; i < COUNT(commands); i++) {
    if (strcmp(commands[i]->name, line.words[1]) != 0) continue;
    execute_command(commands[i], line.count - 1, line.words + 1);
    return 0;
  }
  finding("there is no command %s", line.words[1]);
}

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "replaced/tools.h"
#include "twite_inspect.h"

extern const command bench_command, eval_command, compare_command, dump_command;

static const command *const commands[] = {&info_command, &run_command,     &bench_command,
                                          &eval_command, &compare_command, &dump_command};

static void print_help(void) {
  print_line("Usage: twite COMMAND MODEL [options]");
  print_line("Inspect and run TensorFlow Lite models.");
  print_line("%s", "");
  print_line("Commands:");
  for (size_t i = 0; i < COUNT(commands); i++) {
    print_line("  %-8s %s", commands[i]->name, commands[i]->summary);
  }
  print_line("%s", "");
  print_line("'twite COMMAND --help' lists its options, and 'twite --version' shows the version.");
  print_line("Exit status: 0 for success, 1 for a failed check, 2 for bad usage or input.");
  print_line("%s", "");
  print_line("Example:");
  print_line("  twite %s %s", run_command.name, run_command.example);
}

static exit_status print_version(void) {
  twite_error error;
  const char *level = twite_inspect_default_isa(&error);
  if (!level) notice("TWITE_ISA: %s", error.message);
  print_line("twite %s (%s)", twite_version(), level ? level : "no instruction set");
  return EXIT_OK;
}

static exit_status dispatch(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "";
  if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
    print_help();
    return EXIT_OK;
  }
  if (strcmp(name, "--version") == 0) return print_version();
  if (strcmp(name, "--manual") == 0) {
    print_manual(commands, COUNT(commands));
    return EXIT_OK;
  }
  phrase names = {0};
  for (size_t i = 0; i < COUNT(commands); i++) {
    if (strcmp(name, commands[i]->name) == 0)
      return execute_command(commands[i], argc - 1, argv + 1);
    phrase_add(&names, i ? ", %s" : "%s", commands[i]->name);
  }
  if (*name) {
    notice("unknown command '%s'; choose from %s, or see 'twite --help'", name, names.text);
  } else {
    notice("choose a command from %s, or see 'twite --help'", names.text);
  }
  return EXIT_BAD_INPUT;
}

/* Through a link of its name, the command takes the place of another tool. */
static int run_by_name(int argc, char **argv) {
  const char *path = argc > 0 ? argv[0] : "", *slash = strrchr(path, '/');
  const char *name = slash ? slash + 1 : path;
  if (strcmp(name, "ExecuteNetwork") == 0) return execute_network_main(argc, argv);
  /* The official builds have names such as linux_x86-64_benchmark_model. */
  if (strstr(name, "benchmark_model")) return benchmark_model_main(argc, argv);
  return (int)dispatch(argc, argv);
}

int main(int argc, char **argv) {
  setlocale(LC_CTYPE, "C.UTF-8"); /* Names in models are UTF-8 wherever they are shown. */
  signal(SIGXFSZ, SIG_IGN);       /* A file size limit is then an error like a full disk. */
  int status = run_by_name(argc, argv);
  if (fflush(stdout) == 0 && !ferror(stdout)) return status;
  notice("cannot write to standard output: %s", strerror(errno));
  return EXIT_BAD_INPUT;
}

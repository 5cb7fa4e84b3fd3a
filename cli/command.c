#include "command.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS 1024
#define LONG_ONLY 256 /* added to an option's id to give getopt a code that is no letter */

static const struct {
  char letter;
  const char *name, *value, *help;
} options[OPTION_COUNT] = {
    [OPTION_INPUT] = {'i', "input", "[NAME=]FILE", "a .npy file or an image; once for each input"},
    [OPTION_OUTPUT] = {'o', "output", "DIR", "write each output to DIR as a .npy file"},
    [OPTION_LABELS] = {0, "labels", "FILE", "class names, one a line (default: the model's own)"},
    [OPTION_MEAN] = {0, "mean", "M[,M,M]", "a pixel of 0 to 255 becomes (pixel - M) / S"},
    [OPTION_STD] = {0, "std", "S[,S,S]", "(default: from the model's metadata or its type)"},
    [OPTION_THREADS] = {0, "threads", "N", "threads to run on (default: 1)"},
    [OPTION_BACKENDS] = {0, "backends", "LIST",
                         "in order of preference, as cpu,ref (default: cpu)"},
    [OPTION_NO_FALLBACK] = {0, "no-fallback", NULL, "refuse what no listed backend takes"},
    [OPTION_HELP] = {'h', "help", NULL, "show this help"},
};

static bool takes(const command *chosen, option_id id) {
  return id == OPTION_HELP || chosen->takes[id];
}

static int code_of(option_id id) {
  return options[id].letter ? options[id].letter : LONG_ONLY + (int)id;
}

void print_command_help(const command *chosen) {
  print_line("Usage: twite %s %s", chosen->name, chosen->usage);
  print_line("%s.", chosen->summary);
  print_line("%s", "");
  print_line("Options:");
  for (option_id id = 0; id < OPTION_COUNT; id++) {
    if (!takes(chosen, id)) continue;
    phrase form = {0};
    if (options[id].letter) phrase_add(&form, "-%c,", options[id].letter);
    phrase_add(&form, "%*s--%s %s", options[id].letter ? 1 : 4, "", options[id].name,
               options[id].value ? options[id].value : "");
    print_line("  %-24s %s", form.text, options[id].help);
  }
  print_line("%s", "");
  print_line("Example:");
  print_line("  twite %s %s", chosen->name, chosen->example);
}

static bool parse_threads(const char *text, int32_t *threads) {
  char *end;
  long count = strtol(text, &end, 10);
  if (*end || count < 1 || count > MAX_THREADS) {
    return fail("--threads takes a number from 1 to %d; got '%s'", MAX_THREADS, text);
  }
  *threads = (int32_t)count;
  return true;
}

static bool parse_channels(option_id id, const char *text, normalization *pixels) {
  float *values = id == OPTION_MEAN ? pixels->mean : pixels->deviation;
  const char *at = text;
  for (int count = 1; count <= MAX_CHANNELS; count++) {
    char *end;
    float value = strtof(at, &end);
    if (end == at || !isfinite(value) || (id == OPTION_STD && value == 0)) break;
    for (int c = count - 1; c < MAX_CHANNELS; c++) values[c] = value;
    pixels->given = true;
    if (!*end && count != 2) return true;
    if (*end != ',') break;
    at = end + 1;
  }
  return fail("--%s takes one number%s, or one for each channel with commas between; got '%s'",
              options[id].name, id == OPTION_STD ? " other than 0" : "", text);
}

static bool apply(option_id id, const char *value, arguments *given) {
  switch (id) {
    case OPTION_INPUT: given->inputs[given->input_count++] = value; break;
    case OPTION_OUTPUT: given->output_directory = value; break;
    case OPTION_LABELS: given->labels = value; break;
    case OPTION_MEAN:
    case OPTION_STD: return parse_channels(id, value, &given->pixels);
    case OPTION_THREADS: return parse_threads(value, &given->engine.threads);
    case OPTION_BACKENDS: given->engine.backends = value; break;
    case OPTION_NO_FALLBACK: given->engine.no_fallback = true; break;
    default: given->help = true;
  }
  return true;
}

#define fail_usage(chosen, format, ...) \
  fail(format "; see 'twite %s --help'", __VA_ARGS__, (chosen)->name)

bool parse_arguments(const command *chosen, int argc, char **argv, arguments *given) {
  *given = (arguments){.inputs = allocate((size_t)argc, sizeof *given->inputs),
                       .pixels = {.deviation = {1, 1, 1, 1}},
                       .engine = TWITE_DEFAULT_OPTIONS};
  struct option known[OPTION_COUNT + 1] = {0}, *next = known;
  phrase letters = {":"}; /* The colon silences getopt, which would print arguments unescaped. */
  for (option_id id = 0; id < OPTION_COUNT; id++) {
    if (!takes(chosen, id)) continue;
    bool has_value = options[id].value;
    *next++ = (struct option){options[id].name, has_value, NULL, code_of(id)};
    if (options[id].letter) phrase_add(&letters, has_value ? "%c:" : "%c", options[id].letter);
  }
  for (int code; (code = getopt_long(argc, argv, letters.text, known, NULL)) != -1;) {
    if (code == ':') return fail_usage(chosen, "%s needs a value", argv[optind - 1]);
    option_id id = 0;
    while (id < OPTION_COUNT && code_of(id) != code) id++;
    if (id == OPTION_COUNT) {
      bool is_letter = optopt && optopt != 'h' && optopt < LONG_ONLY;
      char letter[] = {'-', (char)optopt, '\0'};
      return fail_usage(chosen, "unknown option '%s'", is_letter ? letter : argv[optind - 1]);
    }
    if (!apply(id, optarg, given)) return false;
  }
  if (given->help) return true;
  if (optind == argc) return fail_usage(chosen, "%s needs a model", chosen->name);
  if (optind + 1 < argc) return fail_usage(chosen, "unexpected argument '%s'", argv[optind + 1]);
  given->model = argv[optind];
  return true;
}

#include "command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "session/scaling.h"

#define MAX_SAMPLE_RATE 1000000

static arguments given = {.session = {.engine = TWITE_DEFAULT_OPTIONS},
                          .reading = {.pixels = {.deviation = {1, 1, 1, 1}}}};
static bool wants_help;

static bool parse_channels(const option *self, const char *text) {
  bool divides = strcmp(self->name, "std") == 0;
  float *values = divides ? given.reading.pixels.deviation : given.reading.pixels.mean;
  const char *at = text;
  for (int count = 1; count <= MAX_CHANNELS; count++) {
    char *end;
    float value = strtof(at, &end);
    if (end == at || !isfinite(value) || (divides && value == 0)) break;
    for (int c = count - 1; c < MAX_CHANNELS; c++) values[c] = value;
    if (!*end && count != 2) return true;
    if (*end != ',') break;
    at = end + 1;
  }
  return fail("--%s takes one number%s, or one for each channel with commas between; got '%s'",
              self->name, divides ? " other than 0" : "", text);
}

static bool has_range, has_formula;

static bool parse_range(const option *self, const char *text) {
  return named_scaling(text, &given.reading.pixels) ||
         fail("--%s takes a range such as 0..1, -1..1 or 0..255, or imagenet; got '%s'", self->name,
              text);
}

static bool parse_background(const option *self, const char *text) {
  double *color = given.reading.pictures.background;
  const char *at = strcmp(text, "white") == 0   ? "255,255,255"
                   : strcmp(text, "black") == 0 ? "0,0,0"
                                                : text;
  for (int c = 0; c < 3; c++) {
    char *end;
    color[c] = strtod(at, &end);
    if (end == at || *end != (c < 2 ? ',' : '\0') || !(color[c] >= 0 && color[c] <= 255)) {
      return fail("--%s takes white, black or R,G,B from 0 to 255; got '%s'", self->name, text);
    }
    at = end + 1;
  }
  return true;
}

static bool parse_frame_size(const option *self, const char *text) {
  char *end;
  long width = strtol(text, &end, 10), height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
  if (*end || width < 1 || height < 1 || width > MAX_PICTURE_SIDE || height > MAX_PICTURE_SIDE ||
      width > MAX_PICTURE_PIXELS / height) {
    return fail("--%s takes a width and a height, as in 640x480; got '%s'", self->name, text);
  }
  given.reading.pictures.raw_width = (int)width;
  given.reading.pictures.raw_height = (int)height;
  return true;
}

static const option input_options[] = {
    {'i', "input", "[NAME=]FILE",
     "a picture, a sound, a .npy, .npz, text or raw file, a folder of them, or - for a pipe",
     .list = &given.input_files},
    {0}};

static const option reading_options[] = {
    {0, "input-format", FORMAT_NAMES, "how to read files (default: by their content)",
     .choice = &given.reading.format},
    {0, "real-input", NULL, "files hold real values, which are quantized or converted as needed",
     .flag = &given.reading.real},
    {0, "pixels", "RANGE",
     "what pixels become, if the model does not say: 0..1, -1..1, 0..255 or imagenet",
     .parse = parse_range, .given = &has_range},
    {0, "mean", "M[,M,M]", "in place of --pixels: a pixel of 0 to 255 becomes (pixel - M) / S",
     .parse = parse_channels, .given = &has_formula},
    {0, "std", "S[,S,S]", "S in that formula", .parse = parse_channels, .given = &has_formula},
    {0, "channels", CHANNEL_NAMES,
     "the order of the colours, and whether a fourth channel is alpha or zeros",
     .choice = &given.reading.channels},
    {0, "fit", FIT_NAMES, "stretch a picture to the input, or keep its shape and pad it",
     .choice = &given.reading.fit},
    {0, "crop", "FRACTION",
     "use the central square of a picture, at this fraction of its shorter side",
     .number = &given.reading.pictures.crop, .high = 1},
    {0, "background", "R,G,B", "what transparent pixels are flattened on (default: white)",
     .parse = parse_background, .given = &given.reading.pictures.has_background},
    {0, "frame-size", "WxH", "the pipe holds raw 8-bit RGB frames of this size",
     .parse = parse_frame_size},
    {0, "sample-rate", "HZ", "the rate of the samples that the model takes, if it does not say",
     .integer = &given.reading.sample_rate, .low = 1, .high = MAX_SAMPLE_RATE},
    {0, "vocabulary", "FILE", "the tokens of a text model that has none packed in it",
     .text = &given.reading.vocabulary},
    {0}};

static const option shape_options[] = {
    {0, "part", "NAME", "the model to use in a .litertlm or .task bundle (default: the main one)",
     .text = &given.session.part},
    {0, "signature", "KEY", "the entry point to use (default: the main subgraph)",
     .text = &given.session.signature},
    {0, "shape", "[NAME=]D,D,...", "resize an input; once for each that changes",
     .list = &given.session.shapes},
    {0}};

static const option engine_options[] = {
    {0, "threads", "N", "threads to run on (default: 1)", .integer = &given.session.engine.threads,
     .low = 1, .high = TWITE_MAX_THREADS},
    {0, "backends", "LIST", "in order of preference, as opencl,cpu or ref (default: cpu)",
     .text = &given.session.engine.backends},
    {0, "no-fallback", NULL, "refuse what no listed backend takes",
     .flag = &given.session.engine.no_fallback},
    {0, "isa", "LEVEL", "the highest instruction set to use, such as c or avx2",
     .text = &given.session.engine.isa},
    {0, "allow-fp16", NULL, "let float32 layers compute in half precision where that is faster",
     .flag = &given.session.engine.allow_fp16},
    {0, "builtin-rounding", NULL, "round 8-bit results as TensorFlow Lite does without XNNPACK",
     .flag = &given.session.engine.builtin_rounding},
    {0, "cache-dir", "DIR", "keep compiled GPU programs in DIR",
     .text = &given.session.engine.cache_directory},
    {0, "memory-budget", "SIZE", "refuse to use more memory for the model than this, such as 200M",
     .size = &given.session.engine.memory_budget},
    {0, "deadline", "SECONDS", "fail if one inference lasts longer (default: 0, for no limit)",
     .number = &given.session.deadline},
    {0}};

static const option universal_options[] = {
    {0, "json", NULL, "print the results as one JSON document", .flag = &given.json},
    {'h', "help", NULL, "show the help", .flag = &wants_help},
    {0}};

option_tables options_of(const command *chosen) {
  option_tables all = {0};
  const option **next = all.tables;
  if (chosen->takes & TAKES_INPUTS) *next++ = input_options;
  if (chosen->options) *next++ = chosen->options;
  if (chosen->takes & TAKES_READING) *next++ = reading_options;
  if (chosen->takes & TAKES_SHAPES) *next++ = shape_options;
  if (chosen->takes & TAKES_ENGINE) *next++ = engine_options;
  *next = universal_options;
  return all;
}

static void print_help(const command *chosen) {
  print_line("Usage: twite %s %s", chosen->name, chosen->usage);
  print_line("%s.", chosen->summary);
  print_line("%s", "");
  for (const char *line = chosen->description; line && *line;) {
    int length = (int)strcspn(line, "\n");
    print_line("%.*s", length, line);
    line += length + (line[length] == '\n');
  }
  if (chosen->description) print_line("%s", "");
  print_line("Options:");
  print_options(options_of(chosen).tables);
  print_line("%s", "");
  print_line("Example:");
  print_line("  twite %s %s", chosen->name, chosen->example);
}

/* In the order of the command line, where the value of an -i is the end of a word. */
static void merge_inputs(char **argv) {
  text_list all = {0}, *sources[] = {&given.input_files, &given.operands};
  size_t taken[COUNT(sources)] = {0};
  for (char **word = argv; *word; word++) {
    for (size_t s = 0; s < COUNT(sources); s++) {
      const char *next = taken[s] < sources[s]->count ? sources[s]->items[taken[s]] : NULL;
      if (!next || strchr(next, '\0') != strchr(*word, '\0')) continue;
      text_list_add(&all, next);
      taken[s]++;
    }
  }
  free(given.input_files.items);
  given.input_files = all;
  given.operands.count = 0;
}

static bool settle_scaling(void) {
  given.reading.pixels.given = has_range || has_formula;
  return !(has_range && has_formula) ||
         fail("--pixels takes the place of --mean and --std; give one or the other");
}

static bool take_operands(const command *chosen, char **argv, text_list operands) {
  if (operands.count == 0) {
    return fail("%s needs a model; see 'twite %s --help'", chosen->name, chosen->name);
  }
  given.session.model = operands.items[0];
  given.operands = (text_list){operands.items + 1, operands.count - 1};
  if (chosen->operands_are_inputs) merge_inputs(argv);
  return given.operands.count <= chosen->most_operands ||
         fail("unexpected argument '%s'; see 'twite %s --help'",
              given.operands.items[chosen->most_operands], chosen->name);
}

exit_status execute_command(const command *chosen, int argc, char **argv) {
  option_tables all = options_of(chosen);
  phrase program = {0};
  phrase_add(&program, "twite %s", chosen->name);
  text_list operands = {0};
  exit_status status = EXIT_BAD_INPUT;
  bool parsed = parse_options(program.text, all.tables, argc, argv, &operands);
  if (parsed && wants_help) {
    print_help(chosen);
    status = EXIT_OK;
  } else if (parsed && settle_scaling() && take_operands(chosen, argv, operands)) {
    status = chosen->run(&given);
  }
  progress_clear();
  free(operands.items);
  free_options(all.tables);
  return status;
}

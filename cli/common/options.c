#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "growth.h"

#define LONG_ONLY 256 /* added to an option's position to give getopt a code that is no letter */
#define FORM_WIDTH 26
#define HELP_WIDTH 50

void text_list_add(text_list *list, const char *text) { APPEND(list->items, list->count, text); }

static const option *option_at(const option *const *tables, int position) {
  for (; *tables; tables++) {
    for (const option *row = *tables; row->name; row++) {
      if (position-- == 0) return row;
    }
  }
  return NULL;
}

static bool parse_flag(const option *self, const char *text) {
  *self->flag = !text || strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
  return *self->flag || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0 ||
         fail("--%s takes true or false; got '%s'", self->name, text);
}

static bool parse_bounded(const option *self, const char *text) {
  double high = self->high ? self->high : self->integer ? (double)INT_MAX : INFINITY;
  char *end;
  double value = self->integer ? (double)strtoll(text, &end, 10) : strtod(text, &end);
  if (end == text || *end || !isfinite(value) || value < self->low || value > high) {
    phrase range = {0};
    if (isfinite(self->low)) {
      phrase_add(&range, isinf(high) ? " of at least %.15g" : " from %.15g to %.15g", self->low,
                 high);
    }
    return fail("--%s takes a %snumber%s; got '%s'", self->name, self->integer ? "whole " : "",
                range.text, text);
  }
  if (self->integer) {
    *self->integer = (int)value;
  } else {
    *self->number = value;
  }
  return true;
}

static bool parse_size(const option *self, const char *text) {
  static const char units[] = "KMG";
  char *end;
  double value = strtod(text, &end);
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) value = ldexp(value, 10 * (int)(unit - units + 1));
  if (end == text || end[unit != NULL] || !(value >= 1 && value < (double)SIZE_MAX)) {
    return fail("--%s takes a number of bytes, such as 65536, 64K, 200M or 1.5G; got '%s'",
                self->name, text);
  }
  *self->size = (size_t)value;
  return true;
}

static bool parse_choice(const option *self, const char *text) {
  const char *words = self->choices ? self->choices : self->value, *word = words;
  for (int position = 0; *word; position++) {
    size_t length = strcspn(word, "|");
    if (length == strlen(text) && strncmp(word, text, length) == 0) {
      *self->choice = position;
      return true;
    }
    word += length + (word[length] == '|');
  }
  return fail("--%s takes one of %s; got '%s'", self->name, words, text);
}

static bool apply(const option *self, const char *text) {
  if (self->given) *self->given = true;
  if (self->flag) return parse_flag(self, text);
  if (self->integer || self->number) return parse_bounded(self, text);
  if (self->size) return parse_size(self, text);
  if (self->choice) return parse_choice(self, text);
  if (self->parse) return self->parse(self, text);
  if (self->list) {
    text_list_add(self->list, text);
  } else {
    *self->text = text;
  }
  return true;
}

static const option *option_with_code(const option *const *tables, int code) {
  if (code >= LONG_ONLY) return option_at(tables, code - LONG_ONLY);
  const option *row;
  for (int i = 0; (row = option_at(tables, i)); i++) {
    if (row->letter && row->letter == code) break;
  }
  return row;
}

static bool refuse(const char *program, const option *const *tables, int code, const char *word) {
  if (code == ':') return fail("%s needs a value; see '%s --help'", word, program);
  const option *flag = option_with_code(tables, optopt);
  if (flag) return fail("--%s takes no value; see '%s --help'", flag->name, program);
  char letter[] = {'-', (char)optopt, '\0'};
  return fail("unknown option '%s'; see '%s --help'", optopt ? letter : word, program);
}

bool parse_options(const char *program, const option *const *tables, int argc, char **argv,
                   text_list *operands) {
  int count = 0;
  while (option_at(tables, count)) count++;
  struct option *known = allocate((size_t)count + 1, sizeof *known);
  /* The dash keeps operands in order. The colon silences getopt, which escapes nothing. */
  phrase letters = {"-:"};
  for (int i = 0; i < count; i++) {
    const option *row = option_at(tables, i);
    int takes = !row->flag ? required_argument : row->value ? optional_argument : no_argument;
    known[i] = (struct option){row->name, takes, NULL, LONG_ONLY + i};
    if (row->letter) phrase_add(&letters, row->flag ? "%c" : "%c:", row->letter);
  }
  bool parsed = true;
  optind = 0;
  for (int code; parsed && (code = getopt_long(argc, argv, letters.text, known, NULL)) != -1;) {
    const option *row = option_with_code(tables, code);
    if (code == 1) {
      text_list_add(operands, optarg);
    } else {
      parsed = row ? apply(row, optarg) : refuse(program, tables, code, argv[optind - 1]);
    }
  }
  while (parsed && optind < argc) text_list_add(operands, argv[optind++]);
  free(known);
  return parsed;
}

void free_options(const option *const *tables) {
  const option *row;
  for (int i = 0; (row = option_at(tables, i)); i++) {
    if (!row->list) continue;
    free(row->list->items);
    *row->list = (text_list){0};
  }
}

phrase option_form(const option *described) {
  phrase form = {0};
  if (described->letter) phrase_add(&form, "-%c, ", described->letter);
  phrase_add(&form, "--%s", described->name);
  if (described->value) phrase_add(&form, described->flag ? "[=%s]" : " %s", described->value);
  return form;
}

static int line_length(const char *text) {
  int length = (int)strlen(text);
  if (length <= HELP_WIDTH) return length;
  int cut = HELP_WIDTH;
  while (cut > 0 && text[cut] != ' ') cut--;
  return cut ? cut : length;
}

void print_options(const option *const *tables) {
  const option *row;
  for (int i = 0; (row = option_at(tables, i)); i++) {
    if (!row->help) continue;
    phrase form = {0};
    phrase_add(&form, "%s%s", row->letter ? "" : "    ", option_form(row).text);
    if (strlen(form.text) > FORM_WIDTH) {
      print_line("  %s", form.text);
      form = (phrase){0};
    }
    for (const char *rest = row->help; *rest; rest += strspn(rest, " ")) {
      print_line("  %-*s  %.*s", FORM_WIDTH, form.text, line_length(rest), rest);
      rest += line_length(rest);
      form = (phrase){0};
    }
  }
}

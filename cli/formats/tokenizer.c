#include "tokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "common/growth.h"
#include "labels.h"

#define WORD_DELIMITER "[^\\w']+"
/* BERT drops blanks, and makes a word of each punctuation mark and each Chinese character. A
 * delimiter is kept as a word where the first group matches. */
#define BERT_DELIMITER \
  "[\\s\\p{Z}]+|([!-/:-@[-`{-~\\p{P}\\x{3400}-\\x{4dbf}\\x{4e00}-\\x{9fff}\\x{f900}-\\x{faff}" \
  "\\x{20000}-\\x{2fa1f}])"
#define MAX_WORD_BYTES 200 /* BERT takes a longer word for unknown. */

struct tokenizer {
  json_t *numbers; /* by token */
  pcre2_code *delimiter;
  bool is_wordpiece, has_capitals;
};

static int32_t number_of(const tokenizer *by, const char *token) {
  const json_t *number = json_object_get(by->numbers, token);
  return number ? (int32_t)json_integer_value(number) : -1;
}

/* Returns the blank before the number at the end of a line, or NULL. */
static char *before_number(const char *line) {
  const char *digits = strchr(line, '\0');
  while (digits > line && digits[-1] >= '0' && digits[-1] <= '9') digits--;
  return *digits && digits > line && strchr(" \t", digits[-1]) ? (char *)digits - 1 : NULL;
}

static void add_tokens(tokenizer *made, const labels *lines) {
  for (size_t i = 0, number = 0; i < lines->line_count; i++, number++) {
    const char *token = lines->lines[i];
    char *gap = before_number(token);
    if (gap) number = strtoul(gap, NULL, 10);
    while (gap && gap > token && strchr(" \t", *gap)) *gap-- = '\0';
    if (!*token || number > INT32_MAX) continue;
    json_object_set_new(made->numbers, token, json_integer((json_int_t)number));
    made->has_capitals |= *token >= 'A' && *token <= 'Z';
  }
}

tokenizer *tokenizer_create(const char *path, bytes vocabulary, const char *delimiter) {
  tokenizer *made = allocate(1, sizeof *made);
  made->numbers = json_object();
  labels lines = {.text = vocabulary.data};
  bool done = check_utf8(path, vocabulary) && labels_parse(path, vocabulary, &lines);
  if (done) add_tokens(made, &lines);
  labels_free(&lines);
  made->is_wordpiece = !delimiter && number_of(made, "[CLS]") >= 0;
  uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | (delimiter ? 0 : PCRE2_UCP);
  if (!delimiter) delimiter = made->is_wordpiece ? BERT_DELIMITER : WORD_DELIMITER;
  made->delimiter = pcre2_compile((PCRE2_SPTR)delimiter, PCRE2_ZERO_TERMINATED, options, &(int){0},
                                  &(PCRE2_SIZE){0}, NULL);
  done = done && (made->delimiter ||
                  fail("%s: its delimiter '%s' is no regular expression", path, delimiter));
  bool has_marks = made->is_wordpiece
                       ? number_of(made, "[SEP]") >= 0 && number_of(made, "[UNK]") >= 0
                       : number_of(made, "<UNKNOWN>") >= 0;
  done = done && (has_marks || fail("%s: a vocabulary needs <UNKNOWN> for whole words, or [CLS], "
                                    "[SEP] and [UNK] for WordPiece",
                                    path));
  if (!done) tokenizer_free(made);
  return done ? made : NULL;
}

void tokenizer_free(tokenizer *gone) {
  if (!gone) return;
  json_decref(gone->numbers);
  pcre2_code_free(gone->delimiter);
  free(gone);
}

static void add_known(const tokenizer *by, const char *token, token_list *tokens) {
  if (number_of(by, token) >= 0) APPEND(tokens->numbers, tokens->count, number_of(by, token));
}

/* WordPiece takes the longest piece that it knows, again and again. */
static void add_word(const tokenizer *by, const char *word, size_t size, token_list *tokens) {
  size_t first = tokens->count, start = 0;
  for (size_t end = size; size <= MAX_WORD_BYTES && end > start;) {
    phrase piece = {0};
    phrase_add(&piece, "%s%.*s", start ? "##" : "", (int)(end - start), word + start);
    if (number_of(by, piece.text) >= 0) {
      add_known(by, piece.text, tokens);
      start = end;
      end = size;
    } else {
      end = by->is_wordpiece ? end - 1 : start;
    }
  }
  if (start == size) return;
  tokens->count = first;
  add_known(by, by->is_wordpiece ? "[UNK]" : "<UNKNOWN>", tokens);
}

static utf8proc_int32_t in_lower_case(utf8proc_int32_t code, void *unused) {
  (void)unused;
  return utf8proc_tolower(code);
}

/* A vocabulary without capitals was made from lower-cased text, and BERT's also without accents. */
static char *normalized(const tokenizer *by, const char *text) {
  unsigned options =
      UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_IGNORE | UTF8PROC_STRIPCC;
  if (by->is_wordpiece && !by->has_capitals) options |= UTF8PROC_STRIPMARK;
  utf8proc_uint8_t *result = NULL;
  utf8proc_map_custom((const utf8proc_uint8_t *)text, 0, &result, (utf8proc_option_t)options,
                      by->has_capitals ? NULL : in_lower_case, NULL);
  return (char *)result;
}

bool tokenize(const tokenizer *by, const char *subject, const char *text, token_list *tokens) {
  int32_t padding = number_of(by, by->is_wordpiece ? "[PAD]" : "<PAD>");
  *tokens = (token_list){.padding = padding < 0 ? 0 : padding};
  char *plain = normalized(by, text);
  if (!plain) return fail("%s: the text is not UTF-8", subject);
  pcre2_match_data *match = pcre2_match_data_create_from_pattern(by->delimiter, NULL);
  if (!match) exit_for_memory();
  const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match);
  add_known(by, by->is_wordpiece ? "[CLS]" : "<START>", tokens);
  size_t size = strlen(plain), at = 0;
  int groups;
  while ((groups = pcre2_match(by->delimiter, (PCRE2_SPTR)plain, size, at,
                               PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, match, NULL)) > 0 &&
         bounds[0] >= at && bounds[1] > at) {
    add_word(by, plain + at, bounds[0] - at, tokens);
    if (by->is_wordpiece && groups > 1)
      add_word(by, plain + bounds[0], bounds[1] - bounds[0], tokens);
    at = bounds[1];
  }
  add_word(by, plain + at, size - at, tokens);
  if (by->is_wordpiece) add_known(by, "[SEP]", tokens);
  pcre2_match_data_free(match);
  free(plain);
  return groups == PCRE2_ERROR_NOMATCH ||
         fail("%s: the model's delimiter is too costly to match against this text", subject);
}

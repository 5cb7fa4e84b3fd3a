/* Turns text into a model's token numbers. Each function reports its own failure. */
#ifndef CLI_TOKENIZER_H
#define CLI_TOKENIZER_H

#include <stdint.h>

#include "common/files.h"

typedef struct tokenizer tokenizer;

/* The vocabulary has a token on each line, which its number may follow. This takes it over.
 * `delimiter` is the regular expression between words. Without one, a vocabulary that has [CLS] is
 * WordPiece, and words otherwise end at blanks and punctuation. Returns NULL on failure. */
tokenizer *tokenizer_create(const char *path, bytes vocabulary, const char *delimiter);
/* It also takes NULL. */
void tokenizer_free(tokenizer *gone);

typedef struct token_list {
  int32_t *numbers; /* the caller frees them, even on failure */
  size_t count;
  int32_t padding; /* the number that fills the rest of an input */
} token_list;

/* The list includes the marks for the start and the end, where the vocabulary has them. */
bool tokenize(const tokenizer *by, const char *subject, const char *text, token_list *tokens);

#endif

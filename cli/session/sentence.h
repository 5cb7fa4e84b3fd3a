/* Gives text to a model: as a string, or as the tokens that its vocabulary makes of it. */
#ifndef CLI_SENTENCE_H
#define CLI_SENTENCE_H

#include "formats/arrays.h"
#include "session.h"

/* The input that takes token numbers or else a string, or -1 if there is none or it is unclear. */
int sentence_input(session *open, const read_options *how);
/* Whether a text file is words for that input's tokenizer, and not the numbers themselves. */
bool is_sentence_for(session *open, int position, bytes file, const read_options *how);
/* Marks the attention mask and the segment numbers, which come with the tokens, as supplied. */
void supply_token_inputs(session *open, const read_options *how);

/* Fills that input, and those that are supplied with it. Reports its own failure. */
bool feed_sentence(session *open, int position, const char *subject, const char *text,
                   const read_options *how);

#endif

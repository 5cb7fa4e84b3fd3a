#include "sentence.h"

#include <stdlib.h>
#include <string.h>

#include "formats/packed.h"
#include "formats/text.h"
#include "inputs.h"

typedef enum token_role { NO_ROLE, TOKENS, ATTENTION_MASK, SEGMENTS } token_role;

static token_role role_of(session *open, int position, const read_options *how) {
  const twite_tensor *input = twite_runner_input(open->runner, position);
  twite_port_metadata said = session_metadata(open, true, position);
  if (!is_number_type(twite_tensor_type(input)) || !(said.vocabulary_file || how->vocabulary))
    return NO_ROLE;
  /* Converters shuffle the inputs, so the model's own names count before the metadata's. */
  const char *names[] = {session_alias(open, true, position), twite_tensor_name(input), said.name};
  for (size_t i = 0; open->input_count > 1 && i < COUNT(names); i++) {
    if (!names[i]) continue;
    if (strstr(names[i], "mask")) return ATTENTION_MASK;
    if (strstr(names[i], "segment") || strstr(names[i], "type")) return SEGMENTS;
    if (strstr(names[i], "ids") || strstr(names[i], "token")) return TOKENS;
  }
  return open->input_count == 1 || said.delimiter ? TOKENS : NO_ROLE;
}

int sentence_input(session *open, const read_options *how) {
  int found = -1;
  for (int i = 0; i < open->input_count; i++) {
    bool is_string = twite_tensor_type(twite_runner_input(open->runner, i)) == TWITE_STRING;
    if (!is_string && role_of(open, i, how) != TOKENS) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

bool is_sentence_for(session *open, int position, bytes file, const read_options *how) {
  if (role_of(open, position, how) != TOKENS) return false;
  shape declared = shape_of(twite_runner_input(open->runner, position));
  size_t count = text_value_count(file, TWITE_INT32), wanted = shape_count(declared);
  return !has_only_numbers(file) || !wanted || !count || count % wanted != 0;
}

void supply_token_inputs(session *open, const read_options *how) {
  for (int i = 0; i < open->input_count; i++)
    open->inputs[i].is_supplied |= role_of(open, i, how) > TOKENS;
}

static bool load_tokenizer(session *open, int position, const read_options *how) {
  if (open->tokenizer) return true;
  twite_port_metadata said = session_metadata(open, true, position);
  const char *name = how->vocabulary ? how->vocabulary : said.vocabulary_file;
  bytes file;
  if (how->vocabulary ? !read_text_file(name, &file)
                      : !read_packed_file(open->model, open->path, name, &file))
    return false;
  open->tokenizer = tokenizer_create(name, file, said.delimiter);
  return open->tokenizer;
}

/* A length that the model leaves open takes that of the text. Each place in a batch gets a copy. */
static bool feed_tokens(session *open, int position, token_role role, const char *subject,
                        token_list tokens) {
  array_request request = session_request(open, true, position);
  shape dims = request.wanted.shape,
        declared = declared_shape_of(twite_runner_input(open->runner, position));
  int last = dims.rank - 1;
  if (request.resizable && last >= 0 && declared.rank == dims.rank && declared.dims[last] < 0 &&
      tokens.count <= INT32_MAX &&
      (dims.dims[last] <= 1 || tokens.count > (size_t)dims.dims[last])) {
    dims.dims[last] = (int32_t)tokens.count;
  }
  size_t length = last < 0 ? 1 : (size_t)dims.dims[last];
  if (tokens.count > length) {
    return fail("%s makes %zu tokens, but %s takes at most %zu; shorten or split the text", subject,
                tokens.count, request.subject.text, length);
  }
  array input;
  if (!session_reserve(open, position, subject, dims, &input)) return false;
  for (size_t i = 0, count = shape_count(dims); i < count; i++) {
    bool is_token = i % length < tokens.count;
    int32_t number = is_token ? tokens.numbers[i % length] : tokens.padding;
    if (!store_real(input, i, role == TOKENS ? number : role == ATTENTION_MASK && is_token)) {
      return fail("%s: %s cannot hold token %d", subject, request.subject.text, (int)number);
    }
  }
  return true;
}

static bool feed_string(session *open, int position, const char *subject, const char *text) {
  array_request request = session_request(open, true, position);
  array values = request.wanted;
  if (shape_count(values.shape) != 1) {
    return fail("%s is one string, but %s is %s", subject, request.subject.text,
                shape_text(values.shape).text);
  }
  twite_string *string = values.data = allocate(sizeof *string + strlen(text) + 1, 1);
  *string = (twite_string){memcpy(string + 1, text, strlen(text) + 1), strlen(text)};
  return session_feed(open, position, subject, values);
}

bool feed_sentence(session *open, int position, const char *subject, const char *text,
                   const read_options *how) {
  if (role_of(open, position, how) != TOKENS) return feed_string(open, position, subject, text);
  token_list tokens = {0};
  bool fed = load_tokenizer(open, position, how) &&
             tokenize(open->tokenizer, subject, text, &tokens) &&
             feed_tokens(open, position, TOKENS, subject, tokens);
  for (int i = 0; fed && i < open->input_count; i++) {
    token_role role = role_of(open, i, how);
    if (role > TOKENS && open->inputs[i].is_supplied)
      fed = feed_tokens(open, i, role, subject, tokens);
  }
  free(tokens.numbers);
  return fed;
}

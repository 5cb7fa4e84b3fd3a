/* SKIP_GRAM: the n-grams of a sentence, with up to `max_skip_size` words left out at each joint. */
#include "ops/op.h"

/* Their number can grow exponentially, so the records and bytes of the result have a limit. */
#define LARGEST_RESULT ((size_t)1 << 30)

typedef struct skip_gram_options {
  int32_t ngram_size, max_skip_size;
  bool include_all_ngrams;
} skip_gram_options;

static const tw_options_layout layout = TW_LAYOUT(
    skip_gram_options, TW_FROM_TABLE, 18, TW_FIELD(skip_gram_options, ngram_size, INT32, 0, 0),
    TW_FIELD(skip_gram_options, max_skip_size, INT32, 1, 0),
    TW_FIELD(skip_gram_options, include_all_ngrams, BOOL, 2, 0));

/* All zeros stands before the first word. */
typedef struct word {
  size_t start, end;
  int64_t number; /* from 1 */
} word;

/* Without `records`, grams are only counted. */
typedef struct gram_list {
  twite_string *records;
  char *bytes;
  size_t count, size;
} gram_list;

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static word word_after(twite_string text, word before) {
  word next = {before.end, before.end, before.number + 1};
  while (next.start < text.size && is_space(text.bytes[next.start])) next.start++;
  next.end = next.start;
  while (next.end < text.size && !is_space(text.bytes[next.end])) next.end++;
  return next;
}

static void add_gram(gram_list *list, twite_string text, const word *words, int64_t length) {
  size_t start = list->size;
  for (int64_t i = 0; i < length; i++) {
    size_t size = words[i].end - words[i].start;
    list->size += i > 0;
    if (list->records && i > 0) list->bytes[list->size - 1] = ' ';
    if (list->records) memcpy(list->bytes + list->size, text.bytes + words[i].start, size);
    list->size += size;
  }
  if (list->records) {
    list->records[list->count] = (twite_string){list->bytes + start, list->size - start};
  }
  list->count++;
}

static size_t list_bytes(const gram_list *list) {
  return list->count * sizeof(twite_string) + list->size;
}

/* Depth first, so a gram follows all that extend it. `words` holds the current gram, and then the
 * last word that was tried after it. */
static void list_grams(const tw_call *call, twite_string text, gram_list *list) {
  const skip_gram_options *o = call->options;
  word *words = call->scratch;
  int64_t total = 0, length = 0;
  for (word w = word_after(text, (word){0}); w.start < text.size; w = word_after(text, w)) total++;
  if (o->ngram_size <= 0 || total < o->ngram_size) return;
  words[0] = (word){0};
  while (length >= 0 && list_bytes(list) <= LARGEST_RESULT) {
    int64_t tried = words[length].number;
    int64_t needed = o->include_all_ngrams ? 1 : o->ngram_size - length;
    if (length < o->ngram_size && tried + needed <= total &&
        (length == 0 || tried - words[length - 1].number <= o->max_skip_size)) {
      size_t before = words[length].end;
      words[length] = word_after(text, words[length]);
      if (!tw_may_spend(call->interrupt, words[length].end - before)) return;
      words[length + 1] = words[length];
      length++;
      continue;
    }
    if (o->include_all_ngrams ? length > 0 : length == o->ngram_size) {
      add_gram(list, text, words, length);
    }
    length--;
  }
}

static bool prepare(tw_call *call) {
  const skip_gram_options *o = call->options;
  TW_REQUIRE(call, call->inputs[0]->bytes > 0, TW_TENSOR " must hold a sentence",
             TW_OF(call->inputs[0]));
  call->scratch_bytes = tw_size_multiply((size_t)TW_MAX(o->ngram_size, 0) + 1, sizeof(word));
  return true;
}

/* The bytes follow the records in the output's own storage. */
static bool run(tw_call *call) {
  tw_tensor *output = call->outputs[0];
  twite_string text = *(const twite_string *)call->inputs[0]->data;
  gram_list needs = {0};
  list_grams(call, text, &needs);
  TW_REQUIRE(call, list_bytes(&needs) <= LARGEST_RESULT,
             "the n-grams of " TW_TENSOR " take more than %zu MiB", TW_OF(call->inputs[0]),
             LARGEST_RESULT >> 20);

  /* In a loop the sentence may be one of the last results, which then have to outlast this run. */
  tw_buffer old = output->storage, fresh = {.budget = old.budget};
  bool holds_text = (uintptr_t)text.bytes - (uintptr_t)old.data < old.capacity;
  if (holds_text || !old.data || old.capacity < list_bytes(&needs)) {
    if (!tw_buffer_reserve(&fresh, list_bytes(&needs))) return tw_fail_memory(call->error);
    output->storage = fresh;
  }
  if (!tw_resize_output(call, 0, &(tw_shape){1, {(int32_t)needs.count}})) {
    output->storage = old;
    tw_buffer_free(&fresh);
    return false;
  }
  gram_list list = {.records = output->data, .bytes = (char *)output->storage.data + output->bytes};
  list_grams(call, text, &list);
  if (fresh.data) tw_buffer_free(&old);
  return true;
}

const tw_op tw_op_SKIP_GRAM = {
    .types = "string > string",
    .options = &layout,
    .flags = TW_OP_DATA_SHAPED,
    .prepare = prepare,
    .run = run,
};

/* Feeds an input from standard input, a step at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "audio.h"
#include "image.h"
#include "inputs.h"
#include "sentence.h"

#define NAME "standard input"
#define MAX_LINE (64 << 20)

/* A record is a line of text, or the bytes of one tensor. */
typedef struct records {
  input_sequence steps;
  read_options how;
  size_t number;
  char *buffer;
} records;

/* A line may end in any of the usual ways. */
static bool read_line(bytes *line, bool *has_ended) {
  static bool follows_return;
  int c = getchar();
  if (c == '\n' && follows_return) c = getchar();
  *has_ended = c == EOF;
  for (line->size = 0; c != EOF && c != '\n' && c != '\r'; c = getchar()) {
    if (line->size == MAX_LINE) return fail(NAME ": a line is over the limit of 64 MiB");
    line->data[line->size++] = (char)c;
  }
  follows_return = c == '\r';
  line->data[line->size] = '\0';
  return true;
}

static bool next_record(input_sequence *steps, session *open, int position) {
  records *own = (records *)steps;
  array_request request = session_request(open, true, position);
  bool is_raw = own->how.format == FORMAT_RAW;
  size_t size = is_raw ? array_bytes(request.wanted) : MAX_LINE;
  if (!own->buffer) own->buffer = try_allocate(NAME, size < SIZE_MAX ? size + 1 : size, 1);
  bytes record = {own->buffer, 0};
  if (!own->buffer || (!is_raw && !read_line(&record, &steps->has_ended))) return false;
  if (is_raw) {
    record.size = fread(record.data, 1, size, stdin);
    steps->has_ended = record.size == 0;
  }
  if (ferror(stdin)) return fail(NAME ": cannot read it: %s", strerror(errno));
  if (steps->has_ended) return true;
  phrase place = {0};
  phrase_add(&place, "%s %zu of " NAME, is_raw ? "record" : "line", ++own->number);
  if (!is_raw && !check_utf8(place.text, record)) return false;
  if (own->how.format == FORMAT_AUTO) {
    return feed_sentence(open, position, place.text, skip_byte_order_mark(record.data), &own->how);
  }
  array values;
  return parse_input(open, &request, place.text, record, &own->how, &values) &&
         session_feed(open, position, place.text, values);
}

static void close_records(input_sequence *steps) {
  free(((records *)steps)->buffer);
  free(steps);
}

bool feed_pipe(session *open, const array_request *request, const read_options *how) {
  int position = request->position;
  session_forget(open, position);
  if (how->format == FORMAT_AUTO && sentence_input(open, how) != position) {
    if (stated_rate(open, position, how)) return feed_sound(open, request, NAME, (bytes){0}, how);
    if (find_image_layout(declared_shape_of(twite_runner_input(open->runner, position)),
                          &(image_layout){0})) {
      return feed_image(open, request, NAME, (bytes){0}, how);
    }
    return fail(
        "the model does not say what %s takes from a pipe. Add --sample-rate HZ for a sound, "
        "--input-format raw for each run's bytes, or --input-format text for a line of numbers "
        "each",
        request->subject.text);
  }
  records *made = allocate(1, sizeof *made);
  *made =
      (records){.steps = {.next = next_record, .close = close_records, .path = NAME}, .how = *how};
  open->inputs[position].sequence = &made->steps;
  return next_record(&made->steps, open, position) &&
         (!made->steps.has_ended || fail(NAME " is empty"));
}

/* A profile in the Trace Event format. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/files.h"
#include "profile.h"

/* Viewers nest events by time, and want the outer one first. */
static int by_start(const void *first, const void *second) {
  const profile_span *a = *(const profile_span *const *)first;
  const profile_span *b = *(const profile_span *const *)second;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return (a < b) - (a > b);
}

/* Takes over `object`. */
static char *compact_text(json_t *object) {
  char *text = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
  if (!text) exit_for_memory();
  json_decref(object);
  return text;
}

/* The members that all events of a row share. */
static char *members_of(const profile *recorded, const profile_row *row) {
  static const char *const categories[] = {[TWITE_EVENT_STEP] = "operator",
                                           [TWITE_EVENT_PLAN] = "planning",
                                           [TWITE_EVENT_SUBGRAPH] = "subgraph"};
  bool is_run = row->kind == TWITE_EVENT_SUBGRAPH && row->subgraph == recorded->open->subgraph;
  json_t *details = row_json(row);
  json_object_del(details, "operator");
  json_object_del(details, "output_shape"); /* It may have been another at the time. */
  return compact_text(
      json_pack("{so ss ss si si so}", "name", json_text(is_run ? "run" : row_title(row).text),
                "cat", categories[row->kind], "ph", "X", "pid", 1, "tid", 1, "args", details));
}

static void put_microseconds(FILE *stream, const char *key, uint64_t nanoseconds) {
  fprintf(stream, ",\"%s\":%" PRIu64 ".%03d", key, nanoseconds / 1000, (int)(nanoseconds % 1000));
}

/* A long trace would be large as one document, so each event is written by itself. */
static void put_events(const profile *recorded, FILE *stream) {
  char **members = allocate(recorded->row_count, sizeof *members);
  for (size_t i = 0; i < recorded->row_count; i++) {
    members[i] = members_of(recorded, &recorded->rows[i]);
  }
  const profile_span **spans = allocate(recorded->trace_count, sizeof *spans);
  for (size_t i = 0; i < recorded->trace_count; i++) spans[i] = &recorded->trace[i];
  qsort(spans, recorded->trace_count, sizeof *spans, by_start);
  for (size_t i = 0; i < recorded->trace_count; i++) {
    fprintf(stream, ",\n{%s", members[spans[i]->row]);
    put_microseconds(stream, "ts", spans[i]->start - spans[0]->start);
    put_microseconds(stream, "dur", spans[i]->end - spans[i]->start);
    fputc('}', stream);
  }
  for (size_t i = 0; i < recorded->row_count; i++) free(members[i]);
  free(members);
  free(spans);
}

bool write_trace(const profile *recorded, const char *path) {
  draft *file = draft_open(path);
  if (!file) return false;
  char *title = compact_text(json_pack("{ss ss si s{so}}", "name", "process_name", "ph", "M", "pid",
                                       1, "args", "name", json_text(recorded->open->path)));
  fprintf(file->stream, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{%s}", title);
  free(title);
  put_events(recorded, file->stream);
  fputs("\n]}\n", file->stream);
  if (!draft_commit(file)) return false;
  if (recorded->trace_is_cut) {
    notice("%s holds only the first %zu events", path, recorded->trace_count);
  }
  return true;
}

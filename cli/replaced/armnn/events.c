/* Arm NN's profile. It is written line for line as there, since scripts also read it with grep. */
#include <stdio.h>
#include <stdlib.h>

#include "common/files.h"
#include "reports.h"

typedef struct writer {
  int depth, events;
  bool is_first; /* in the object or list that is open */
} writer;

static void new_line(const writer *w) { printf("\n%.*s", w->depth, "\t\t\t\t\t\t\t\t"); }

static void start_member(writer *w) {
  if (!w->is_first) putchar(',');
  w->is_first = false;
  new_line(w);
}

static void open_with(writer *w, const char *text) {
  start_member(w);
  fputs(text, stdout);
  w->depth++;
  w->is_first = true;
}

static void close_with(writer *w, char bracket) {
  w->depth--;
  w->is_first = false;
  new_line(w);
  putchar(bracket);
}

static void add_text(writer *w, const char *key, const char *text) {
  json_t *value = json_text(text);
  start_member(w);
  printf("\"%s\": ", key);
  json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
  json_decref(value);
}

/* Keys are numbered by event, and `label` needs no escaping. */
static void open_numbered(writer *w, const char *label, const char *type) {
  phrase key = {0};
  phrase_add(&key, "\"%s_#%d\": {", label, w->events);
  open_with(w, key.text);
  add_text(w, "type", type);
}

static void open_event(writer *w, const char *label, const char *guid, const double *seconds,
                       size_t count) {
  w->events++;
  open_numbered(w, label, "Event");
  if (guid) add_text(w, "GUID", guid);
  open_numbered(w, "Wall clock time", "Measurement");
  open_with(w, "\"raw\": [");
  for (size_t i = 0; i < count; i++) {
    start_member(w);
    printf("%f", seconds[i] * 1e6);
  }
  close_with(w, ']');
  add_text(w, "unit", "us");
  close_with(w, '}');
}

static phrase guid_of(size_t row) {
  phrase guid = {0};
  phrase_add(&guid, "%zu", row);
  return guid;
}

static void write_details(writer *w, const profile *recorded) {
  open_with(w, "\"Graph\": [");
  for (size_t i = 0; i < recorded->row_count; i++) {
    const profile_row *row = &recorded->rows[i];
    if (row->kind != TWITE_EVENT_STEP) continue;
    open_with(w, "{");
    add_text(w, "Name", row->name);
    add_text(w, "GUID", guid_of(i).text);
    add_text(w, "Kernel", row->kernel);
    open_with(w, "\"Output 0\": {");
    add_text(w, "Name", row->output);
    add_text(w, "Shape", shape_text(row->output_shape).text);
    close_with(w, '}');
    close_with(w, '}');
  }
  close_with(w, ']');
}

static void write_times(writer *w, const network_times *times) {
  const history *steps = &times->steps;
  open_event(w, "optimize_measurements", NULL, &times->planning, 1);
  close_with(w, '}');
  open_event(w, "loaded_network_measurements", NULL, &times->loading, 1);
  close_with(w, '}');
  open_event(w, "inference_measurements", NULL, times->runs.kept, times->runs.kept_count);
  open_event(w, "Execute", NULL, steps->totals.kept, steps->totals.kept_count);
  for (size_t i = 0; i < steps->step_count; i++) {
    const profile_row *row = &steps->profile.rows[i];
    if (row->kind != TWITE_EVENT_STEP) continue;
    const series *own = &steps->steps[i].times;
    phrase label = safe_file_name(row->name);
    phrase_add(&label, "_Execute");
    open_event(w, label.text, guid_of(i).text, own->kept, own->kept_count);
    close_with(w, '}');
  }
  close_with(w, '}');
  close_with(w, '}');
}

void print_events(const network_times *times, bool with_details, bool with_times) {
  writer w = {.depth = 1, .is_first = true};
  putchar('{');
  open_with(&w, "\"ArmNN\": {");
  if (with_details) write_details(&w, &times->steps.profile);
  if (with_times) write_times(&w, times);
  close_with(&w, '}');
  close_with(&w, '}');
  putchar('\n');
}

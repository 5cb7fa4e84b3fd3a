#include "history.h"

#include "common/growth.h"

void history_start(history *recorded, const session *open, bool keeps_all) {
  recorded->totals.keeps_all = keeps_all;
  profile_start(&recorded->profile, open, false);
}

void history_note(history *recorded) {
  if (recorded->profile.runs == recorded->totals.count) return;
  while (recorded->step_count < recorded->profile.row_count) {
    step_times added = {.times = {.keeps_all = recorded->totals.keeps_all}};
    for (size_t run = 0; run < recorded->totals.count; run++) series_add(&added.times, 0);
    APPEND(recorded->steps, recorded->step_count, added);
  }
  double total = 0;
  for (size_t i = 0; i < recorded->step_count; i++) {
    const profile_row *row = &recorded->profile.rows[i];
    step_times *step = &recorded->steps[i];
    double seconds = (double)(row->nanoseconds - step->noted) * 1e-9;
    step->noted = row->nanoseconds;
    series_add(&step->times, seconds);
    if (row->kind == TWITE_EVENT_STEP) total += seconds;
  }
  series_add(&recorded->totals, total);
}

void history_free(history *recorded) {
  for (size_t i = 0; i < recorded->step_count; i++) series_free(&recorded->steps[i].times);
  free(recorded->steps);
  series_free(&recorded->totals);
  profile_free(&recorded->profile);
}

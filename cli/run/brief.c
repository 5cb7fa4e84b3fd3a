/* The results of one run among many, in a line or two. */
#include <stdlib.h>

#include "results.h"

#define SHOWN_ITEMS 8

static void add_scored(phrase *line, size_t place, class_names known, double category,
                       double score) {
  phrase_add(line, "%s%s %.4f", place ? ", " : " ", class_text(known, category).text, score);
}

static void add_detections(phrase *line, const detections *boxes) {
  phrase_add(line, " %zu detection%s%s", boxes->count, plural(boxes->count),
             boxes->count ? ":" : "");
  for (size_t i = 0; i < boxes->count && i < SHOWN_ITEMS; i++) {
    add_scored(line, i, boxes->known, boxes->found[i].category, boxes->found[i].score);
  }
  if (boxes->count > SHOWN_ITEMS) phrase_add(line, ", ...");
}

static void add_output(phrase *line, const finding *output, size_t top) {
  if (output->ranked_classes) {
    size_t count, *best = best_classes(output, output->scores, top, &count);
    for (size_t i = 0; i < count; i++)
      add_scored(line, i, output->known, (double)best[i], output->scores[best[i]]);
    if (!count) phrase_add(line, " no class reaches %g", output->threshold);
    size_t rows = shape_count(output->values.shape) / output->ranked_classes;
    if (rows > 1) phrase_add(line, " in the first of %zu rows", rows);
    free(best);
  } else if (output->shares) {
    for (size_t i = 0; i < output->share_count && i < top; i++) {
      class_share each = output->shares[i];
      phrase_add(line, "%s%s %.1f%%", i ? ", " : " ", class_text(output->known, each.category).text,
                 100 * each.share);
    }
  } else {
    phrase_add(line, " %s", brief_values(output->values).text);
  }
}

void print_brief(const char *title, const findings *found) {
  phrase line = {0};
  if (found->boxes.is_detector) add_detections(&line, &found->boxes);
  for (int i = 0; !found->boxes.is_detector && i < found->count; i++) {
    if (found->outputs[i].is_state) continue;
    if (*line.text) phrase_add(&line, ";");
    add_output(&line, &found->outputs[i], found->top);
  }
  print_line("%s:%s", title, line.text);
  if (!found->heard || !found->heard->count) return;
  line = (phrase){0};
  for (size_t i = 0; i < found->heard->count && i < SHOWN_ITEMS; i++) {
    event each = found->heard->events[i];
    phrase_add(&line, "%s%.40s %.1f-%.1f s", i ? ", " : "",
               class_text(found->outputs[each.output].known, (double)each.category).text,
               each.start, each.end);
  }
  if (found->heard->count > SHOWN_ITEMS)
    phrase_add(&line, ", and %zu more", found->heard->count - SHOWN_ITEMS);
  print_line("  %s", line.text);
}

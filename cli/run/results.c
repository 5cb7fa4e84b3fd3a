#include "results.h"

#include <math.h>
#include <stdlib.h>

#define SHOWN_ROWS 16
#define SHOWN_POINTS 33
#define SHOWN_VALUES 10
#define SHOWN_STRING_BYTES 40

static void print_class(double score, long long category, const char *name) {
  print_line("%8.4f %5lld%s%s", score, category, name ? "  " : "", name ? name : "");
}

static void print_classes(const finding *output, size_t top) {
  size_t classes = output->ranked_classes, rows = shape_count(output->values.shape) / classes;
  for (size_t row = 0; row < rows && row < SHOWN_ROWS; row++) {
    if (rows > 1) print_line("  row %zu", row);
    const double *scores = output->scores + row * classes;
    size_t count, *best = best_classes(output, scores, top, &count);
    for (size_t i = 0; i < count; i++) {
      print_class(scores[best[i]], (long long)best[i], name_at(output->known, (double)best[i]));
    }
    if (!count)
      print_line("  no class has a score of at least %g; --threshold lowers that",
                 output->threshold);
    free(best);
  }
  if (rows > SHOWN_ROWS) print_line("  and %zu more rows", rows - SHOWN_ROWS);
}

static void print_statistics(const double *values, size_t count) {
  statistics found = statistics_of(values, count);
  if (found.nans < count) {
    print_line("  min %g at %zu, max %g at %zu, mean %g", values[found.lowest], found.lowest,
               values[found.highest], found.highest, found.mean);
  }
  if (found.nans) print_line("  %zu of %zu are NaN", found.nans, count);
}

static void add_string(phrase *list, twite_string string) {
  bool cut = string.size > SHOWN_STRING_BYTES;
  phrase_add(list, " '%.*s%s'", cut ? SHOWN_STRING_BYTES : (int)string.size,
             string.size ? string.bytes : "", cut ? "..." : "");
}

static bool has_values(array output) {
  return shape_count(output.shape) && (output.type == TWITE_STRING || is_number_type(output.type));
}

static phrase first_values(array output) {
  size_t count = shape_count(output.shape);
  bool is_integer = is_integer_type(output.type) && !output.quantization.count;
  phrase list = {0};
  phrase_add(&list, is_complex_type(output.type) ? "magnitudes" : "values");
  for (size_t i = 0; i < count && i < SHOWN_VALUES; i++) {
    if (output.type == TWITE_STRING) {
      add_string(&list, ((const twite_string *)output.data)[i]);
    } else {
      phrase_add(&list, is_integer ? " %.16g" : " %g", real_at(&output, i));
    }
  }
  if (count > SHOWN_VALUES) phrase_add(&list, " ...");
  return list;
}

static void print_summary(array output) {
  if (!has_values(output)) return;
  print_line("  %s", first_values(output).text);
  if (output.type == TWITE_STRING || shape_count(output.shape) <= SHOWN_VALUES) return;
  double *values = array_reals(output);
  print_statistics(values, shape_count(output.shape));
  free(values);
}

phrase brief_values(array output) {
  size_t count = shape_count(output.shape);
  phrase text = shape_text(output.shape);
  if (!has_values(output)) return text;
  if (output.type == TWITE_STRING || count <= SHOWN_VALUES) return first_values(output);
  double *values = array_reals(output);
  statistics found = statistics_of(values, count);
  if (found.nans < count) {
    phrase_add(&text, " min %g, max %g at %zu, mean %g", values[found.lowest],
               values[found.highest], found.highest, found.mean);
  }
  if (found.nans) phrase_add(&text, " with %zu NaN", found.nans);
  free(values);
  return text;
}

static void print_shares(const finding *output, size_t top) {
  print_line("  share of the pixels, by class:");
  for (size_t i = 0; i < output->share_count && i < top; i++) {
    class_share each = output->shares[i];
    print_class(each.share, each.category, name_at(output->known, each.category));
  }
  if (output->share_count > top) print_line("  and %zu more", output->share_count - top);
}

static void print_points(const detections *boxes, const detection *owner) {
  size_t shown = boxes->point_count <= SHOWN_POINTS ? boxes->point_count : SHOWN_VALUES;
  for (size_t i = 0; i < shown; i++) {
    keypoint point = owner->points[i];
    phrase score = {0};
    if (!isnan(point.score)) phrase_add(&score, " score %.2f", point.score);
    const char *name = point_name(boxes, i);
    print_line("    point %4zu %6.3f %6.3f%s%s%s", i, point.x, point.y, score.text,
               name ? "  " : "", name ? name : "");
  }
  if (shown < boxes->point_count)
    print_line("    and %zu more points, which --json lists", boxes->point_count - shown);
}

static void print_timeline(const findings *found) {
  print_line("timeline, in seconds:");
  print_line("    start      end    score class");
  for (size_t i = 0; i < found->heard->count; i++) {
    event each = found->heard->events[i];
    const char *name = name_at(found->outputs[each.output].known, (double)each.category);
    print_line("%9.2f %8.2f %8.4f %5zu%s%s", each.start, each.end, each.score, each.category,
               name ? "  " : "", name ? name : "");
  }
}

static void print_detections(const detections *boxes) {
  print_line("detections: %zu with a score of at least %g", boxes->count, boxes->threshold);
  if (boxes->count) print_line("   score class   left    top  right bottom");
  for (size_t i = 0; i < boxes->count; i++) {
    const detection *box = &boxes->found[i];
    const char *name = name_at(boxes->known, box->category);
    print_line("%8.4f %5d %6.3f %6.3f %6.3f %6.3f%s%s", box->score, box->category, box->left,
               box->top, box->right, box->bottom, name ? "  " : "", name ? name : "");
    if (box->points) print_points(boxes, box);
  }
}

void print_results(const findings *found) {
  for (int i = 0; i < found->count; i++) {
    const finding *output = &found->outputs[i];
    phrase span = {0};
    if (found->windows > 1) {
      phrase_add(&span, ", %s of %zu windows", output->is_mean ? "mean" : "last", found->windows);
    }
    print_line("%s: %s %s%s", port_text("output", i, output->tensor).text,
               twite_type_name(twite_tensor_type(output->tensor)),
               shape_text(output->values.shape).text, span.text);
    if (output->ranked_classes) {
      print_classes(output, found->top);
    } else {
      print_summary(output->values);
    }
    if (output->shares) print_shares(output, found->top);
  }
  if (found->boxes.is_detector) print_detections(&found->boxes);
  if (found->heard && found->heard->count) print_timeline(found);
}

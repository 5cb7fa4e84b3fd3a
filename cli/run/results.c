#include "results.h"

#include <stdlib.h>

#define SHOWN_ROWS 16
#define SHOWN_VALUES 10
#define SHOWN_STRING_BYTES 40

static void print_class(double score, long long category, const char *name) {
  print_line("%8.4f %5lld%s%s", score, category, name ? "  " : "", name ? name : "");
}

static void print_classes(const finding *output, size_t top) {
  size_t classes = output->ranked_classes, rows = shape_count(output->values.shape) / classes;
  if (top > classes) top = classes;
  double *scores = array_reals(output->values);
  for (size_t row = 0; row < rows && row < SHOWN_ROWS; row++) {
    if (rows > 1) print_line("  row %zu", row);
    size_t *best = rank_classes(scores + row * classes, classes, top);
    for (size_t i = 0; i < top; i++) {
      print_class(scores[row * classes + best[i]], (long long)best[i],
                  name_at(output->known, (double)best[i]));
    }
    free(best);
  }
  if (rows > SHOWN_ROWS) print_line("  and %zu more rows", rows - SHOWN_ROWS);
  free(scores);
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

static void print_summary(array output) {
  twite_type type = output.type;
  size_t count = shape_count(output.shape);
  if (count == 0 || (type != TWITE_STRING && !is_number_type(type))) return;
  const twite_string *strings = output.data;
  double *values = type == TWITE_STRING ? NULL : array_reals(output);
  bool is_integer = is_integer_type(type) && !output.quantization.count;
  phrase list = {0};
  for (size_t i = 0; i < count && i < SHOWN_VALUES; i++) {
    if (values) {
      phrase_add(&list, is_integer ? " %.16g" : " %g", values[i]);
    } else {
      add_string(&list, strings[i]);
    }
  }
  print_line("  %s%s%s", is_complex_type(type) ? "magnitudes" : "values", list.text,
             count > SHOWN_VALUES ? " ..." : "");
  if (values && count > SHOWN_VALUES) print_statistics(values, count);
  free(values);
}

static void print_shares(const finding *output, size_t top) {
  print_line("  share of the pixels, by class:");
  for (size_t i = 0; i < output->share_count && i < top; i++) {
    class_share each = output->shares[i];
    print_class(each.share, each.category, name_at(output->known, each.category));
  }
  if (output->share_count > top) print_line("  and %zu more", output->share_count - top);
}

static void print_detections(const detections *boxes) {
  print_line("detections: %zu with a score of at least %g", boxes->count, boxes->threshold);
  if (boxes->count) print_line("   score class   left    top  right bottom");
  for (const detection *box = boxes->found; box < boxes->found + boxes->count; box++) {
    const char *name = name_at(boxes->known, box->category);
    print_line("%8.4f %5d %6.3f %6.3f %6.3f %6.3f%s%s", box->score, box->category, box->left,
               box->top, box->right, box->bottom, name ? "  " : "", name ? name : "");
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
}

#include "results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/tensors.h"
#include "formats/labels.h"
#include "twite_inspect.h"

#define TOP_CLASSES 5
#define SHOWN_ROWS 16
#define SHOWN_VALUES 10
#define SHOWN_STRING_BYTES 40

/* The length of a list of scores such as [N], [batch,N] or [batch,1,1,N]; 0 for other tensors. */
static size_t class_count(const twite_tensor *output) {
  shape dims = shape_of(output);
  size_t classes = 0;
  for (int d = dims.rank > 1; d < dims.rank; d++) {
    if (dims.dims[d] == 1) continue;
    if (classes) return 0;
    classes = (size_t)dims.dims[d];
  }
  return is_numeric(output) && shape_count(dims) ? classes : 0;
}

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0) names++;
  return *names;
}

static bool follows_softmax(const twite_model *model, int32_t tensor) {
  static const char *const softmaxes[] = {"SOFTMAX", "LOG_SOFTMAX", NULL};
  static const char *const carriers[] = {"RESHAPE", "SQUEEZE", "QUANTIZE", "DEQUANTIZE", NULL};
  for (int i = twite_model_operator_count(model, 0) - 1; i >= 0; i--) {
    int input_count, output_count;
    const int32_t *reads = twite_model_operator_inputs(model, 0, i, &input_count);
    const int32_t *writes = twite_model_operator_outputs(model, 0, i, &output_count);
    if (output_count < 1 || writes[0] != tensor) continue;
    const char *name = twite_model_operator_name(model, 0, i);
    if (input_count < 1 || !is_among(name, carriers)) return is_among(name, softmaxes);
    tensor = reads[0];
  }
  return false;
}

/* Ties go to the lower class, and NaN comes last. */
static bool ranks_before(const double *scores, size_t a, size_t b) {
  if (isnan(scores[a]) != isnan(scores[b])) return isnan(scores[b]);
  return scores[a] > scores[b] || (!(scores[a] < scores[b]) && a < b);
}

static void print_top(const double *scores, size_t classes, const char **names) {
  size_t previous = classes;
  for (size_t place = 0; place < TOP_CLASSES && place < classes; place++) {
    size_t best = classes;
    for (size_t i = 0; i < classes; i++) {
      if (place > 0 && !ranks_before(scores, previous, i)) continue;
      if (best == classes || ranks_before(scores, i, best)) best = i;
    }
    const char *name = names && names[best] ? names[best] : "";
    print_line("%8.4f %5zu%s%s", scores[best], best, *name ? "  " : "", name);
    previous = best;
  }
}

static void print_classes(const twite_tensor *output, size_t classes, const char **names) {
  size_t rows = shape_count(shape_of(output)) / classes;
  double *scores = real_values(output);
  for (size_t row = 0; row < rows && row < SHOWN_ROWS; row++) {
    if (rows > 1) print_line("  row %zu", row);
    print_top(scores + row * classes, classes, names);
  }
  if (rows > SHOWN_ROWS) print_line("  and %zu more rows", rows - SHOWN_ROWS);
  free(scores);
}

static void print_statistics(const double *values, size_t count) {
  size_t lowest = count, highest = count, nans = 0;
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    if (isnan(values[i])) {
      nans++;
      continue;
    }
    if (lowest == count || values[i] < values[lowest]) lowest = i;
    if (highest == count || values[i] > values[highest]) highest = i;
    sum += values[i];
  }
  if (nans < count) {
    print_line("  min %g at %zu, max %g at %zu, mean %g", values[lowest], lowest, values[highest],
               highest, sum / (double)(count - nans));
  }
  if (nans) print_line("  %zu of %zu are NaN", nans, count);
}

static void add_string(phrase *list, twite_string string) {
  bool cut = string.size > SHOWN_STRING_BYTES;
  phrase_add(list, " '%.*s%s'", cut ? SHOWN_STRING_BYTES : (int)string.size,
             string.size ? string.bytes : "", cut ? "..." : "");
}

static void print_summary(const twite_tensor *output) {
  twite_type type = twite_tensor_type(output);
  size_t count = shape_count(shape_of(output));
  if (count == 0 || (type != TWITE_STRING && !is_numeric(output))) return;
  const twite_string *strings = twite_tensor_data(output, NULL);
  double *values = type == TWITE_STRING ? NULL : real_values(output);
  bool is_integer =
      strstr(twite_type_name(type), "int") && !twite_tensor_quantization(output)->count;
  phrase list = {0};
  for (size_t i = 0; i < count && i < SHOWN_VALUES; i++) {
    if (values) {
      phrase_add(&list, is_integer ? " %.16g" : " %g", values[i]);
    } else {
      add_string(&list, strings[i]);
    }
  }
  bool is_complex = type == TWITE_COMPLEX64 || type == TWITE_COMPLEX128;
  print_line("  %s%s%s", is_complex ? "magnitudes" : "values", list.text,
             count > SHOWN_VALUES ? " ..." : "");
  if (values && count > SHOWN_VALUES) print_statistics(values, count);
  free(values);
}

/* Faulty labels in the model get a notice, and do not cost the user the result. */
static const char **packed_names(const twite_model *model, const char *path, int position,
                                 size_t classes, labels *packed) {
  twite_port_metadata metadata;
  bytes file;
  if (!twite_inspect_metadata(model, false, position, &metadata)) {
    notice("the model's metadata on output %d is damaged, and is not used", position);
  }
  if (!metadata.label_file || !read_packed_file(path, metadata.label_file, &file) ||
      !labels_parse(metadata.label_file, file, packed)) {
    return NULL;
  }
  const char **names = labels_fit(packed, classes);
  if (!names) {
    notice("%s: the packed file '%s' has %zu labels for %zu classes, and is not used", path,
           metadata.label_file, packed->name_count, classes);
  }
  return names;
}

/* Returns whether `asked` named its classes. */
static bool print_output(twite_runner *runner, int position, const char *path,
                         const labels *asked) {
  const twite_model *model = twite_runner_model(runner);
  const twite_tensor *output = twite_runner_output(runner, position);
  size_t classes = class_count(output);
  labels packed = {0};
  const char **names = classes && asked->name_count ? labels_fit(asked, classes) : NULL;
  bool used_asked = names;
  if (classes && !names) names = packed_names(model, path, position, classes, &packed);
  print_line("%s: %s %s", port_text("output", position, output).text,
             twite_type_name(twite_tensor_type(output)), shape_text(shape_of(output)).text);
  if (classes && (names || follows_softmax(model, twite_tensor_index(output)))) {
    print_classes(output, classes, names);
  } else {
    print_summary(output);
  }
  free(names);
  labels_free(&packed);
  return used_asked;
}

/* For a plain classifier, labels that do not fit are the wrong file. */
static bool load_labels(twite_runner *runner, const char *path, labels *asked) {
  bytes file;
  if (!read_file(path, &file) || !labels_parse(path, file, asked)) return false;
  if (twite_model_output_count(twite_runner_model(runner), 0) != 1) return true;
  size_t classes = class_count(twite_runner_output(runner, 0));
  if (classes == 0) return true;
  const char **names = labels_fit(asked, classes);
  bool fit = names;
  free(names);
  return fit || fail("%s has %zu labels, but the model has %zu classes%s", path, asked->name_count,
                     classes,
                     asked->name_count + 1 == classes
                         ? "; if its class 0 is the background, add a first line for that"
                         : "; it must have one line for each, and nothing else");
}

bool print_results(twite_runner *runner, const char *model, const char *label_file) {
  labels asked = {0};
  bool loaded = !label_file || load_labels(runner, label_file, &asked), used = false;
  for (int i = 0; loaded && twite_runner_output(runner, i); i++) {
    used |= print_output(runner, i, model, &asked);
  }
  if (loaded && label_file && !used) {
    notice("%s is not used: no output is a list of %zu scores", label_file, asked.name_count);
  }
  labels_free(&asked);
  return loaded;
}

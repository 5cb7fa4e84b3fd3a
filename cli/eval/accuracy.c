/* Scores a classifier on labelled images. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "scoring.h"
#include "session/naming.h"

#define TOP 5
#define MLTS_TOP_1_MARGIN 0.05
#define ROUNDING 1e-9 /* in percent, so that a figure that is exactly the limit passes */

typedef struct label_tally {
  size_t images, correct;
} label_tally;

typedef struct accuracy {
  trial *tried;
  const scoring *how;
  int output;
  size_t class_count; /* 0 until the first image has run */
  naming source;
  const char **names;
  size_t *classes; /* by label */
  bool by_name;
  label_tally *tallies;
  size_t within[TOP]; /* the images whose class is among the best 1, 2 and so on */
} accuracy;

/* The length of a list of scores, or 0 for any other tensor. A fixed batch holds the same image in
 * every place, so its first row is enough. */
static size_t score_count(const session *open, int position) {
  array output = description_of(twite_runner_output(open->runner, position));
  shape input = shape_of(twite_runner_input(open->runner, 0)), dims = output.shape;
  if (dims.rank > 1 && input.rank > 2 && dims.dims[0] == input.dims[0]) dims.dims[0] = 1;
  bool is_index = is_integer_type(output.type) && !output.quantization.count;
  size_t count = shape_count(dims);
  bool is_list = is_number_type(output.type) && shape_squeezed(dims).rank <= 1;
  return is_list && !(is_index && count == 1) && shape_count(output.shape) ? count : 0;
}

static bool choose_output(accuracy *a) {
  const session *open = &a->tried->open;
  if (a->how->scores) {
    twite_error error;
    a->output = twite_model_find_output(open->model, open->subgraph, a->how->scores, &error);
    if (a->output < 0) return fail("--scores: %s", error.message);
    return score_count(open, a->output) ||
           fail("--scores: '%s' is not a list of scores", a->how->scores);
  }
  int lists = 0;
  for (int i = open->output_count - 1; i >= 0; i--) {
    if (score_count(open, i)) a->output = i, lists++;
  }
  if (lists > 1) {
    notice("the scores are taken from %s; --scores chooses another",
           port_text("output", a->output, twite_runner_output(open->runner, a->output)).text);
  }
  return lists || fail("%s is not a classifier: no output is a list of scores", open->path);
}

static bool find_classes(accuracy *a) {
  if (!choose_output(a)) return false;
  size_t count = score_count(&a->tried->open, a->output);
  a->class_count = count == 1 ? 2 : count;
  a->names = names_of(&a->source, a->output, a->class_count).names;
  if (!naming_fits(&a->source, a->class_count)) return false;
  class_list classes = {a->class_count, a->names, a->how->label_offset};
  a->classes = dataset_classes(&a->tried->images, &classes, &a->by_name);
  return a->classes;
}

/* How many classes come before this one. Of equal scores the first class wins, as with argmax, and
 * NaN is never right. */
static size_t rank_of(const double *scores, size_t count, size_t id) {
  if (isnan(scores[id])) return SIZE_MAX;
  size_t rank = 0;
  for (size_t i = 0; i < count; i++) {
    rank += !(scores[i] <= scores[id]) || (scores[i] == scores[id] && i < id);
  }
  return rank;
}

/* ImageNet has two cranes and two maillots. */
static size_t best_rank(const accuracy *a, const double *scores, size_t id) {
  size_t best = rank_of(scores, a->class_count, id);
  for (size_t i = id + 1; a->by_name && i < a->class_count; i++) {
    if (!a->names[i] || strcmp(a->names[i], a->names[id]) != 0) continue;
    size_t rank = rank_of(scores, a->class_count, i);
    if (rank < best) best = rank;
  }
  return best;
}

static bool count_image(void *context, trial_place at) {
  accuracy *a = context;
  const session *open = &a->tried->open;
  const labelled_image *image = &a->tried->images.images[at.sequence];
  if (at.step_count != 1) return fail("%s is not a single image", image->path);
  if (!a->class_count && !find_classes(a)) return false;
  size_t count = score_count(open, a->output);
  if (count != a->class_count && (count != 1 || a->class_count != 2)) {
    return fail("%s gave %zu scores, and not %zu", image->path, count, a->class_count);
  }
  double *scores = real_values(twite_runner_output(open->runner, a->output));
  for (size_t i = 0; i < count; i++) scores[i] = calibrated(&a->source, a->output, i, scores[i]);
  double pair[] = {1 - scores[0], scores[0]};
  size_t rank = best_rank(a, count == 1 ? pair : scores, a->classes[image->label]);
  free(scores);
  if (count == 1 && (pair[1] < 0 || pair[1] > 1)) {
    return fail("%s gave %g, but a single score must be the probability of class 1", image->path,
                pair[1]);
  }
  for (size_t k = rank; k < TOP; k++) a->within[k]++;
  a->tallies[image->label].images++;
  a->tallies[image->label].correct += rank == 0;
  return true;
}

static json_t *labels_json(const accuracy *a) {
  json_t *list = json_array();
  const dataset *images = &a->tried->images;
  for (size_t i = 0; i < images->label_count; i++) {
    json_array_append_new(
        list, json_pack("{so so so so}", "label", json_text(images->labels[i]), "class",
                        json_count(a->classes[i]), "images", json_count(a->tallies[i].images),
                        "correct", json_count(a->tallies[i].correct)));
  }
  return list;
}

static void check_share(scoring *how, int top, double percent, double least) {
  if (least < 0) return;
  verdict_check(&how->checks, percent >= least - ROUNDING, "top-%d is %.6g%%, below %g%%", top,
                percent, least);
}

static void report(const accuracy *a, scoring *how) {
  size_t total = how->tally.sequences;
  double percents[TOP];
  for (int k = 0; k < TOP; k++) {
    percents[k] = 100 * (double)a->within[k] / (double)total;
    phrase key = {0};
    phrase_add(&key, "top_%d_percent", k + 1);
    json_object_set_new(how->results, key.text, json_real(percents[k]));
    if (how->prints && (k == 0 || k == TOP - 1)) {
      print_line("top-%d  %6.2f%%  %zu of %zu", k + 1, percents[k], a->within[k], total);
    }
  }
  json_object_set_new(how->results, "labels", labels_json(a));
  check_share(how, 1, percents[0], how->allowed.top_1);
  check_share(how, TOP, percents[TOP - 1], how->allowed.top_5);
  if (a->tried->expected_top_1 > 0) {
    check_share(how, 1, percents[0], 100 * (a->tried->expected_top_1 - MLTS_TOP_1_MARGIN));
  }
}

bool score_images(trial *tried, scoring *how) {
  accuracy a = {tried, how, .tallies = allocate(tried->images.label_count, sizeof *a.tallies)};
  bool scored = naming_open(&a.source, &tried->open, tried->labels) &&
                run_scored(tried, how, &(trial_visitor){.after_step = count_image, .context = &a});
  if (scored) report(&a, how);
  naming_close(&a.source);
  free(a.names);
  free(a.classes);
  free(a.tallies);
  return scored;
}

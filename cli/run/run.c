/* twite run */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "common/folders.h"
#include "common/progress.h"
#include "draw.h"
#include "formats/npy.h"
#include "results.h"

static struct {
  const char *directory, *labels, *picture;
  int drawing;
  bool real_output, keep_state;
  finding_options shown;
} asked = {.shown = {.top = 5, .threshold = 0.5}};

static const option options[] = {
    {'o', "output", "DIR", "write each output to DIR as a .npy file", .text = &asked.directory},
    {0, "real-output", NULL, "write quantized outputs as their real values, in float32",
     .flag = &asked.real_output},
    {0, "labels", "FILE", "class names, one a line (default: the model's own)",
     .text = &asked.labels},
    {0, "top", "N", "how many classes to show (default: 5)", .integer = &asked.shown.top, .low = 1},
    {0, "threshold", "SCORE", "the least score of a detection to show (default: 0.5)",
     .number = &asked.shown.threshold, .low = -INFINITY},
    {0, "draw", "OUT.png", "draw the detections, the mask or the image that the model gives",
     .text = &asked.picture},
    {0, "draw-as", DRAWING_NAMES, "what an output with a height and a width is (default: auto)",
     .choice = &asked.drawing},
    {0, "keep-state", NULL, "carry the model's state from each run to the next",
     .flag = &asked.keep_state},
    {0}};

typedef struct job {
  session open;
  input_sets sets;
  naming names;
  json_t *runs; /* NULL for plain text */
} job;

static const char *path_of(const job *work, size_t set, int position) {
  return work->sets.paths[set * (size_t)work->open.input_count + (size_t)position];
}

/* The first file of a run that the others do not share. */
static const char *title_of(const job *work, size_t set) {
  int position = 0;
  while (position + 1 < work->open.input_count &&
         path_of(work, 0, position) == path_of(work, 1, position)) {
    position++;
  }
  return path_of(work, set, position);
}

/* What sets one run's files apart from the others': "2_parrot". */
static phrase tag_of(const job *work, size_t set) {
  phrase stem = {0}, tag = {0};
  phrase_add(&stem, "%s", base_name(title_of(work, set)));
  char *dot = strrchr(stem.text, '.');
  if (dot) *dot = '\0';
  phrase_add(&tag, "%zu_%s", set, safe_file_name(stem.text).text);
  return tag;
}

static bool write_output(const char *folder, int position, const twite_tensor *tensor,
                         const char *suffix, array values) {
  char *path = format_text("%s/%d_%s%s.npy", folder, position,
                           safe_file_name(twite_tensor_name(tensor)).text, suffix);
  bool written = (asked.real_output ? npy_write_real : npy_write_array)(path, values);
  free(path);
  return written;
}

static bool write_outputs(job *work, size_t set, const outcome *result) {
  char *folder = work->sets.count > 1
                     ? format_text("%s/%s", asked.directory, tag_of(work, set).text)
                     : format_text("%s", asked.directory);
  bool written = make_directory(folder);
  hold_drafts(); /* so that a full disk leaves no mixture of two runs */
  for (int i = 0; written && i < result->count; i++) {
    const twite_tensor *output = twite_runner_output(work->open.runner, i);
    written =
        write_output(folder, i, output, "", result->values[i]) &&
        (!result->stacks[i].data || write_output(folder, i, output, ".windows", result->stacks[i]));
  }
  free(folder);
  return release_drafts(written);
}

static bool draw(const job *work, size_t set, const findings *found) {
  if (work->sets.count == 1) return draw_results(asked.picture, found, asked.drawing);
  size_t stem = strlen(asked.picture) - (has_extension(asked.picture, ".png") ? strlen(".png") : 0);
  char *path = format_text("%.*s_%s.png", (int)stem, asked.picture, tag_of(work, set).text);
  bool drawn = draw_results(path, found, asked.drawing);
  free(path);
  return drawn;
}

static json_t *start_record(job *work, size_t set) {
  json_t *files = json_array();
  for (int i = 0; i < work->open.input_count; i++) {
    json_array_append_new(files, json_text(path_of(work, set, i)));
  }
  json_t *record = json_pack("{so sb}", "inputs", files, "ok", false);
  json_array_append_new(work->runs, record);
  return record;
}

/* A failure here would repeat for every later run. */
static bool deliver(job *work, size_t set, const outcome *result, json_t *record) {
  findings found;
  bool done = interpret(result, &work->names, asked.shown, &found);
  if (done && record) {
    json_object_set_new(record, "ok", json_true());
    add_results(record, &found);
  } else if (done) {
    if (work->sets.count > 1) print_line("%s:", title_of(work, set));
    print_results(&found);
    if (set + 1 < work->sets.count) print_line("%s", "");
  }
  done = done && (!asked.directory || write_outputs(work, set, result)) &&
         (!asked.picture || draw(work, set, &found));
  findings_free(&found);
  return done;
}

/* One bad file does not cost the results of the others, unless they rest on its state. */
static bool run_sets(job *work, const read_options *reading) {
  size_t failures = 0;
  for (size_t set = 0; set < work->sets.count; set++) {
    if (work->sets.count > 1) progress_show("file", set, work->sets.count);
    if (set > 0 && !asked.keep_state) twite_runner_reset(work->open.runner);
    json_t *record = work->runs ? start_record(work, set) : NULL;
    outcome result = {0};
    bool ran = feed_set(&work->open, &work->sets, set, reading) &&
               run_windows(&work->open, asked.directory, &result);
    bool goes_on =
        ran ? deliver(work, set, &result, record) : work->sets.count > 1 && !asked.keep_state;
    outcome_free(&result);
    if (!goes_on) return false;
    if (!ran) notice("%s has no result", title_of(work, set));
    failures += !ran;
  }
  if (asked.labels && !work->names.is_used && failures < work->sets.count) {
    notice("%s is not used: no output has %zu classes", asked.labels, work->names.asked.name_count);
  }
  if (work->runs) {
    print_json(json_pack("{so sO}", "model", json_text(work->open.path), "runs", work->runs));
  }
  return !failures || fail("%zu of %zu runs failed", failures, work->sets.count);
}

static exit_status run(const arguments *given) {
  job work = {.runs = given->json ? json_array() : NULL};
  bool done = session_open(&work.open, &given->session) &&
              assign_inputs(&work.open, given->input_files, false, &work.sets) &&
              naming_open(&work.names, &work.open, asked.labels) &&
              run_sets(&work, &given->reading);
  json_decref(work.runs);
  naming_close(&work.names);
  input_sets_free(&work.sets);
  session_close(&work.open);
  return done ? EXIT_OK : EXIT_BAD_INPUT;
}

const command run_command = {
    .name = "run",
    .summary = "Run a model on arrays, images or sounds, and show its outputs",
    .usage = "MODEL -i [NAME=]FILE... [options]",
    .description =
        "Each input needs a file, and a .npz file can serve them all. More files make\n"
        "more runs, so -i *.jpg goes through a folder. Images are resized and normalised\n"
        "for the model. A sound is resampled and cut into windows, whose scores are\n"
        "averaged. Classes, detections and masks are shown with the model's own labels.",
    .example = "mobilenet.tflite -i parrot.jpg --labels labels.txt -o results",
    .takes = TAKES_ALL,
    .options = options,
    .operands_are_inputs = true,
    .run = run,
};

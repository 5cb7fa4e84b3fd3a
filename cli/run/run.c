/* twite run */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "canvas.h"
#include "command.h"
#include "common/progress.h"
#include "draw.h"
#include "formats/npy.h"
#include "results.h"
#include "session/sentence.h"

#define BRIEF_TOP 3

static struct {
  const char *directory, *labels, *picture;
  int drawing, decoder;
  bool real_output, keep_state, has_top;
  text_list sentences, loops;
  finding_options shown;
} asked = {.shown = {.top = 5, .threshold = NAN, .overlap = NAN}};

static const option options[] = {
    {0, "text", "SENTENCE", "give the model this text; once for each run",
     .list = &asked.sentences},
    {'o', "output", "DIR", "write each output to DIR as a .npy file", .text = &asked.directory},
    {0, "real-output", NULL, "write quantized outputs as their real values, in float32",
     .flag = &asked.real_output},
    {0, "labels", "FILE", "class names, as lines, CSV, JSON or YAML (default: the model's own)",
     .text = &asked.labels},
    {0, "top", "N", "how many classes to show (default: 5)", .integer = &asked.shown.top, .low = 1,
     .given = &asked.has_top},
    {0, "threshold", "SCORE", "the least score to show (default: the model's own, or its family's)",
     .number = &asked.shown.threshold, .low = -INFINITY},
    {0, "decoder", "NAME",
     "the model's family, if it does not say: ssd, yolo, yolo-pose, yolo26, yolov5, yolox, face, "
     "palm, movenet, landmarks or none",
     .choice = &asked.decoder, .choices = DECODER_NAMES},
    {0, "overlap", "IOU", "drop a box that overlaps a better one by more (default: its family's)",
     .number = &asked.shown.overlap, .high = 1},
    {0, "draw", "OUT.png", "draw the detections, the mask or the image that the model gives",
     .text = &asked.picture},
    {0, "draw-as", DRAWING_NAMES, "what an output with a height and a width is (default: auto)",
     .choice = &asked.drawing},
    {0, "keep-state", NULL, "carry the model's state from each run to the next",
     .flag = &asked.keep_state},
    {0, "feed-back", "OUTPUT=INPUT",
     "give an output to an input in the next step; once for each pair", .list = &asked.loops},
    {0}};

typedef struct job {
  session open;
  read_options reading;
  input_sets sets;
  naming names;
  feedback loops;
  decoder_choice family;
  finding_options shown;
  int text_input;     /* that takes --text */
  size_t count, next; /* of the sets or the sentences */
  json_t *runs;       /* NULL for plain text */
  timeline heard;
  bool is_stopped; /* by a failure that would repeat for every later file */
} job;

static const char *path_of(const job *work, size_t set, int position) {
  if (asked.sentences.count && position == work->text_input) return asked.sentences.items[set];
  return work->sets
      .paths[set % work->sets.count * (size_t)work->open.input_count + (size_t)position];
}

/* The file that sets a run apart from the others. */
static const char *title_of(const job *work) {
  for (int i = 0; i < work->open.input_count; i++) {
    const input_sequence *steps = work->open.inputs[i].sequence;
    bool varies =
        work->count > 1 ? path_of(work, 0, i) != path_of(work, 1, i) : steps && steps->count != 1;
    if (varies) return path_of(work, work->next, i);
  }
  return work->open.path;
}

/* Where a result stands among those of one file or pipe. */
typedef struct step_place {
  bool is_among_steps, is_piped;
  size_t step;
} step_place;

/* Sets one result's files apart from the others', as "2_parrot" or "2_film_17". */
static phrase tag_of(const job *work, step_place at) {
  phrase stem = {0}, tag = {0};
  phrase_add(&stem, "%s", base_name(title_of(work)));
  char *dot = strrchr(stem.text, '.');
  if (dot) *dot = '\0';
  if (work->count > 1) phrase_add(&tag, "%zu_%s", work->next, safe_file_name(stem.text).text);
  if (at.is_among_steps) phrase_add(&tag, "%s%zu", *tag.text ? "_" : "", at.step);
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

static bool write_outputs(job *work, const char *tag, const outcome *result) {
  char *folder = format_text("%s%s%s", asked.directory, *tag ? "/" : "", tag);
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

static bool draw(const char *tag, const findings *found) {
  if (!*tag) return draw_results(asked.picture, found, asked.drawing);
  const char *dot = strrchr(base_name(asked.picture), '.');
  int stem = (int)(dot ? (size_t)(dot - asked.picture) : strlen(asked.picture));
  char *path = format_text("%.*s_%s%s", stem, asked.picture, tag, dot ? dot : ".png");
  bool drawn = draw_results(path, found, asked.drawing);
  free(path);
  return drawn;
}

static json_t *add_record(job *work, bool is_ok) {
  json_t *files = json_array();
  for (int i = 0; i < work->open.input_count; i++) {
    json_array_append_new(files, json_text(path_of(work, work->next, i)));
  }
  json_t *record = json_pack("{so sb}", "inputs", files, "ok", is_ok);
  json_array_append_new(work->runs, record);
  return record;
}

static bool print_step(job *work, step_place at, const findings *found) {
  const input_sequence *steps = session_sequence(&work->open);
  json_t *line = json_pack("{so}", "step", json_count(at.step));
  if (steps->seconds) {
    json_object_set_new(line, "start", json_real((double)at.step * steps->seconds));
    json_object_set_new(line, "end", json_real(((double)at.step + steps->share) * steps->seconds));
  }
  add_results(line, found, true);
  return print_json_line(line);
}

static bool show(job *work, step_place at, findings *found) {
  if (at.is_piped) return print_step(work, at, found);
  if (work->runs) {
    json_t *record = add_record(work, true);
    if (at.is_among_steps) json_object_set_new(record, "step", json_count(at.step));
    add_results(record, found, false);
  } else if (work->count > 1 || at.is_among_steps) {
    char *title = format_text(at.is_among_steps ? "%s, frame %zu" : "%s", title_of(work), at.step);
    if (!asked.has_top) found->top = BRIEF_TOP;
    print_brief(title, found);
    free(title);
  } else {
    print_results(found);
  }
  return true;
}

static bool deliver(job *work, step_place at, const outcome *result) {
  findings found;
  bool done = interpret(result, &work->names, work->shown, &found);
  if (result->windows > 1) found.heard = &work->heard;
  done = done && show(work, at, &found) &&
         (!asked.directory || write_outputs(work, tag_of(work, at).text, result)) &&
         (!asked.picture || draw(tag_of(work, at).text, &found));
  findings_free(&found);
  work->is_stopped = !done;
  return done;
}

static bool hear_window(void *context, double start, double end) {
  job *work = context;
  outcome result = current_outcome(&work->open);
  findings found;
  work->is_stopped = !interpret(&result, &work->names, work->shown, &found);
  if (!work->is_stopped) timeline_add(&work->heard, &found, start, end);
  findings_free(&found);
  outcome_free(&result);
  return !work->is_stopped;
}

/* The windows of a sound file make one result. */
static bool run_sound(job *work) {
  outcome result;
  bool done = run_windows(&work->open, &work->loops, asked.directory,
                          (window_listener){hear_window, work}, &result) &&
              deliver(work, (step_place){0}, &result);
  outcome_free(&result);
  timeline_free(&work->heard);
  return done;
}

/* Each frame, and each step of a pipe, makes its own. */
static bool run_steps(job *work) {
  const input_sequence *steps = session_sequence(&work->open);
  if (steps && steps->seconds && steps->count > 1) return run_sound(work);
  step_place at = {.is_among_steps = steps && steps->count != 1,
                   .is_piped = steps && !steps->count};
  for (bool has_more = true; has_more; at.step++) {
    if (at.is_among_steps) progress_show("step", at.step, steps->count);
    if (!run_with_feedback(&work->loops, &work->open)) return false;
    outcome result = current_outcome(&work->open);
    bool delivered = deliver(work, at, &result);
    outcome_free(&result);
    has_more = at.is_among_steps;
    if (!delivered || (has_more && !session_advance(&work->open, &has_more))) return false;
  }
  return true;
}

/* With --feed-back, files are the steps of one sequence, unless they are sounds or animations. */
static bool carries_state(const job *work) {
  const input_sequence *steps = session_sequence(&work->open);
  return asked.keep_state ||
         (work->loops.count && !(steps && (steps->seconds || steps->count > 1)));
}

static bool feed(job *work) {
  if (work->next == 0 || !carries_state(work)) {
    if (work->next > 0) twite_runner_reset(work->open.runner);
    if (!feedback_reset(&work->loops, &work->open)) return false;
  }
  if (!feed_set(&work->open, &work->sets, work->next % work->sets.count, &work->reading))
    return false;
  return !asked.sentences.count || feed_sentence(&work->open, work->text_input, "--text",
                                                 asked.sentences.items[work->next], &work->reading);
}

/* One bad file does not cost the results of the others, unless they rest on its state. */
static bool run_all(job *work) {
  size_t failures = 0;
  for (; work->next < work->count; work->next++) {
    if (work->count > 1) progress_show("file", work->next, work->count);
    if (feed(work) && run_steps(work)) continue;
    if (work->count == 1 || work->is_stopped || work->open.lacks_flag || carries_state(work))
      return false;
    notice("%s has no result", title_of(work));
    if (work->runs) add_record(work, false);
    failures++;
  }
  if (asked.labels && !work->names.is_used && failures < work->count) {
    notice("%s is not used: no output has %zu classes", asked.labels, work->names.asked.name_count);
  }
  if (!work->family.taken && *work->family.candidates.text) {
    notice("the outputs are shown raw; to decode them, add %s", work->family.candidates.text);
  }
  if (json_array_size(work->runs)) {
    print_json(json_pack("{so sO}", "model", json_text(work->open.path), "runs", work->runs));
  }
  return !failures || fail("%zu of %zu runs failed", failures, work->count);
}

/* Whether the first file holds words for the tokenizer, which then fills the other inputs too. */
static bool starts_with_sentence(job *work, text_list files) {
  int position;
  const char *path;
  if (work->text_input < 0 || !files.count || work->open.input_count == 1 ||
      work->reading.format != FORMAT_AUTO ||
      !session_split_file(&work->open, true, files.items[0], &position, &path)) {
    return false;
  }
  if (is_pipe(path) || is_folder(path)) return true;
  bytes file = {0};
  bool is_sentence = has_extension(path, ".txt") && read_text_file(path, &file) &&
                     is_sentence_for(&work->open, work->text_input, file, &work->reading);
  free(file.data);
  return is_sentence;
}

static bool list_runs(job *work, text_list files) {
  work->text_input = sentence_input(&work->open, &work->reading);
  if (asked.sentences.count && work->text_input < 0) {
    return fail(
        "--text: the model names no tokenizer for one of its inputs; if it takes token numbers, "
        "add --vocabulary FILE");
  }
  if (asked.sentences.count) work->open.inputs[work->text_input].is_supplied = true;
  if (asked.sentences.count || starts_with_sentence(work, files))
    supply_token_inputs(&work->open, &work->reading);
  if (!assign_inputs(&work->open, files, false, &work->sets)) return false;
  work->count = asked.sentences.count ? asked.sentences.count : work->sets.count;
  return work->sets.count == 1 || work->sets.count == work->count ||
         fail("the files make %zu runs, but --text makes %zu", work->sets.count, work->count);
}

static bool check_drawing(const job *work) {
  if (!asked.picture) return true;
  if (!work->family.taken && *work->family.candidates.text && asked.drawing == DRAW_AUTO) {
    return fail("the model does not say what its outputs are; add %s",
                work->family.candidates.text);
  }
  return (work->count > 1 || may_replace(asked.picture)) && check_picture_name(asked.picture);
}

static exit_status run(const arguments *given) {
  job work = {
      .reading = given->reading, .shown = asked.shown, .runs = given->json ? json_array() : NULL};
  work.reading.pictures.keeps_size = asked.picture;
  bool done = session_open(&work.open, &given->session) &&
              feedback_open(&work.loops, &work.open, asked.loops) &&
              list_runs(&work, given->input_files) &&
              naming_open(&work.names, &work.open, asked.labels) &&
              choose_decoder(&work.names, asked.decoder, &work.family) && check_drawing(&work);
  work.shown.decoder = work.family.taken;
  work.shown.loops = &work.loops;
  done = done && run_all(&work);
  json_decref(work.runs);
  feedback_free(&work.loops);
  naming_close(&work.names);
  session_close(&work.open);
  input_sets_free(&work.sets);
  return done ? EXIT_OK : EXIT_BAD_INPUT;
}

const command run_command = {
    .name = "run",
    .summary = "Run a model on pictures, sounds, text or arrays, and show its results",
    .usage = "MODEL -i [NAME=]FILE... [options]",
    .description =
        "Each input needs a file, and a .npz file can serve them all. More files, or a\n"
        "folder, make more runs. With -i -, frames, sound or lines come from a pipe, and\n"
        "each gives a line of JSON. Classes, boxes, masks and keypoints are shown with\n"
        "the model's own labels. What the model does not state about its input is never\n"
        "guessed: the error names the flag to add.",
    .example = "mobilenet.tflite -i parrot.jpg --labels labels.txt -o results",
    .takes = TAKES_ALL,
    .options = options,
    .operands_are_inputs = true,
    .run = run,
};

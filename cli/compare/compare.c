/* twite compare */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "common/progress.h"
#include "isolate.h"
#include "matching.h"
#include "report.h"
#include "saved.h"

static struct {
  const char *reference, *page;
  bool isolate, outputs_only, real_output, keep_state;
  tolerances allowed;
} asked = {.allowed = {NAN, NAN, NAN, NAN, NAN, .layer_steps = 1}};

static const option options[] = {
    {0, "reference", "LIST",
     "the reference's backends (default: ref; for two models, those of the subject)",
     .text = &asked.reference},
    {0, "isolate", NULL, "list each layer's own error in full, in place of its whole error",
     .flag = &asked.isolate},
    {0, "outputs-only", NULL, "neither list nor judge the layers", .flag = &asked.outputs_only},
    {0, "real-output", NULL, "saved outputs hold real values, not the stored ones",
     .flag = &asked.real_output},
    {0, "keep-state", NULL, "carry the models' state from each run to the next",
     .flag = &asked.keep_state},
    {0, "max-error", "E", "fail if an output is off by more than E, in real values",
     .number = &asked.allowed.largest},
    {0, "max-rmse", "E", "fail if an output's RMSE is over E", .number = &asked.allowed.rmse},
    {0, "max-steps", "N", "fail if an integer output is off by more than N steps",
     .number = &asked.allowed.steps},
    {0, "min-sqnr", "DB", "fail if an output's SQNR is under DB", .number = &asked.allowed.sqnr,
     .low = -1000},
    {0, "layer-sqnr", "DB",
     "a layer diverges if its own SQNR is under DB (default: 60, 40 or 15, by its types)",
     .number = &asked.allowed.layer_sqnr, .low = -1000},
    {0, "layer-steps", "N", "but not if it is quantized alike and within N steps (default: 1)",
     .number = &asked.allowed.layer_steps},
    {0, "html", "FILE", "also write a page that plots each layer's error and time",
     .text = &asked.page},
    {0}};

typedef struct job {
  const arguments *given;
  comparison found;
  enum { TWO_BACKENDS, TWO_MODELS, SAVED } kind;
  saved files;
  input_sets sets;
  session_options lone; /* for the subject's layers */
  isolator layers;
  int *input_positions; /* the reference's, by the subject's */
  int *counterparts;    /* the reference's tensors, by the subject's */
  reading *expected;    /* by the subject's tensor, in the present run */
  size_t steps;         /* compared so far: one for each run, window or frame */
} job;

/* Only a regular file is looked into, since a pipe can be read only once. */
static bool is_model(const char *path) {
  twite_model *model = twite_model_from_file(path, NULL);
  twite_model_release(model);
  return model || has_extension(path, ".tflite") || has_extension(path, ".task") ||
         has_extension(path, ".litertlm");
}

static bool open_sides(job *work) {
  comparison *found = &work->found;
  text_list operands = work->given->operands;
  session_options subject = work->given->session, reference = subject;
  work->kind = !operands.count                                      ? TWO_BACKENDS
               : operands.count == 1 && is_model(operands.items[0]) ? TWO_MODELS
                                                                    : SAVED;
  if (work->kind == SAVED && asked.reference) {
    return fail("--reference names backends, and has no meaning for saved outputs");
  }
  if (work->kind == TWO_MODELS) subject.model = operands.items[0];
  if (work->kind != SAVED) {
    if (asked.reference || work->kind == TWO_BACKENDS) {
      reference.engine.backends = asked.reference ? asked.reference : "ref";
    }
    reference.engine.allow_fp16 = false;
    reference.engine.keep_all = true;
    if (!side_open(&found->reference, &reference)) return false;
    phrase_add(&found->reference_title, "%.400s on %s", reference.model, found->reference.backends);
    subject.shapes = (text_list){0}; /* they come with the inputs */
  }
  for (size_t i = 0; work->kind == SAVED && i < operands.count; i++) {
    phrase_add(&found->reference_title, i ? ", %s" : "%s", operands.items[i]);
  }
  work->lone = subject;
  found->allows_fp16 = subject.engine.allow_fp16;
  if (!session_open(&found->fused, &subject)) return false;
  subject.engine.keep_all = true;
  if (!side_open(&found->subject, &subject)) return false;
  phrase_add(&found->subject_title, "%.400s on %s", subject.model, found->subject.backends);
  return true;
}

/* The session that reads the input files. */
static session *first_fed(job *work) {
  return work->kind == SAVED ? &work->found.subject.open : &work->found.reference.open;
}

static bool uses_saved_inputs(const job *work) {
  return work->files.has_inputs && !work->given->input_files.count;
}

static bool list_runs(job *work) {
  comparison *found = &work->found;
  text_list inputs = work->given->input_files;
  if (work->kind == SAVED) {
    if (!saved_list(&work->files, &found->subject.open, work->given->operands)) return false;
    work->files.is_real |= asked.real_output;
  }
  found->run_count = work->files.run_count;
  if (uses_saved_inputs(work)) return true;
  if (work->kind == SAVED && !inputs.count && found->fused.input_count) {
    return fail("give the inputs that %s came from, with -i", found->reference_title.text);
  }
  if (!assign_inputs(first_fed(work), inputs, !inputs.count, &work->sets)) return false;
  found->run_count = work->sets.count;
  if (work->kind != SAVED || work->files.run_count == work->sets.count) return true;
  return fail("the inputs make %zu run%s, but %zu are saved; each input file needs its own -i",
              work->sets.count, plural(work->sets.count), work->files.run_count);
}

static bool has_integer_output(const session *open) {
  for (int i = 0; i < open->output_count; i++) {
    if (is_integer_type(twite_tensor_type(twite_runner_output(open->runner, i)))) return true;
  }
  return false;
}

/* A tolerance that nothing is held against would always pass. */
static bool check_tolerances(const comparison *of) {
  if (!isnan(asked.allowed.steps) && !has_integer_output(&of->fused)) {
    return fail("--max-steps needs an integer output; for these, use --max-error");
  }
  return isnan(asked.allowed.layer_sqnr) || of->layer_count ||
         fail("--layer-sqnr needs layers, and here only outputs are compared");
}

static bool prepare(job *work) {
  comparison *found = &work->found;
  if (!open_sides(work) || !list_runs(work)) return false;
  size_t tensor_count = (size_t)found->subject.tensor_count;
  work->input_positions = allocate((size_t)found->fused.input_count, sizeof(int));
  work->counterparts = allocate(tensor_count, sizeof(int));
  work->expected = allocate(tensor_count, sizeof(reading));
  found->outputs = allocate((size_t)found->fused.output_count, sizeof *found->outputs);
  for (size_t t = 0; t < tensor_count; t++)
    work->counterparts[t] = work->kind == SAVED ? -1 : (int)t;
  for (int i = 0; i < found->fused.input_count; i++) work->input_positions[i] = i;
  for (int i = 0; i < found->fused.output_count; i++) found->outputs[i].counterpart = i;
  found->layers = allocate(tensor_count, sizeof *found->layers);
  if (!asked.outputs_only && (work->kind != SAVED || work->files.has_layers)) list_layers(found);
  work->layers = isolator_create(found, &work->lone);
  if (!check_tolerances(found) || !may_replace(asked.page)) return false;
  if (work->kind != TWO_MODELS) return true;
  if (!match_inputs(found, work->input_positions)) return false;
  for (int i = 0; i < found->fused.input_count; i++) {
    session_input *input = &found->reference.open.inputs[work->input_positions[i]];
    input->twin = &found->fused;
    input->twin_position = i;
  }
  return true;
}

/* Only a dump has runs that are steps of one sequence. */
static void start_run(job *work, size_t run) {
  if (run == 0 || asked.keep_state || saved_continues_sequence(&work->files, run)) return;
  twite_runner_reset(work->found.reference.open.runner);
  twite_runner_reset(work->found.subject.open.runner);
  twite_runner_reset(work->found.fused.runner);
  isolator_reset(&work->layers);
}

static bool feed_first(job *work, size_t run) {
  session *first = first_fed(work);
  if (uses_saved_inputs(work)) return saved_feed(&work->files, run, first);
  if (!feed_set(first, &work->sets, run, &work->given->reading)) return false;
  const input_sequence *steps = session_sequence(first);
  return work->kind != SAVED || !steps || steps->count == 1 ||
         fail(
             "%s makes several steps, but the saved outputs are of one; save them all with "
             "'twite dump', and compare with that folder",
             steps->path);
}

static bool feed_others(job *work) {
  session *first = first_fed(work), *others[] = {&work->found.subject.open, &work->found.fused};
  bool fed = true;
  for (size_t s = 0; s < COUNT(others); s++) {
    for (int i = 0; fed && others[s] != first && i < first->input_count; i++) {
      array values = view_of(twite_runner_input(first->runner, work->input_positions[i]));
      fed = session_feed_converted(others[s], i, "the other side", values);
    }
  }
  return fed;
}

static bool find_expected(job *work, size_t run) {
  comparison *found = &work->found;
  if (work->kind == SAVED)
    return saved_read(&work->files, run, &found->subject.open, work->expected);
  if (!side_run(&found->reference)) return false;
  if (work->kind == TWO_MODELS && work->steps == 0) {
    match_tensors(found, work->input_positions, work->counterparts);
    match_outputs(found, work->counterparts);
  }
  for (int t = 0; t < found->subject.tensor_count; t++) {
    const twite_tensor *counterpart = side_tensor(&found->reference, work->counterparts[t]);
    if (counterpart) work->expected[t] = read_tensor(counterpart);
  }
  return true;
}

static void measure(finding *to, reading expected, const twite_tensor *tensor) {
  reading actual = read_tensor(tensor);
  if (expected.is_known && actual.is_known) add_finding(to, expected.values, actual.values);
}

static void measure_run(job *work) {
  comparison *found = &work->found;
  for (int i = 0; i < found->fused.output_count; i++) {
    output_row *row = &found->outputs[i];
    const twite_tensor *output = twite_runner_output(found->fused.runner, i);
    const twite_tensor *other = twite_runner_output(found->reference.open.runner, row->counterpart);
    int tensor = twite_tensor_index(output);
    measure(&row->total, other ? read_tensor(other) : work->expected[tensor], output);
    measure(&row->fusion, read_tensor(side_tensor(&found->subject, tensor)), output);
  }
  for (layer_row *row = found->layers; row < found->layers + found->layer_count; row++) {
    row->counterpart = work->counterparts[row->tensor];
    measure(&row->total, work->expected[row->tensor], side_tensor(&found->subject, row->tensor));
  }
}

static bool compare_step(job *work, size_t run) {
  comparison *found = &work->found;
  bool done = feed_others(work) && side_run(&found->subject) && session_run(&found->fused) &&
              find_expected(work, run) && isolate_layers(&work->layers, work->expected);
  if (done) measure_run(work);
  for (int t = 0; t < found->subject.tensor_count; t++) {
    if (work->kind == SAVED) free(work->expected[t].values.data);
    work->expected[t] = (reading){0};
  }
  work->steps++;
  return done;
}

static bool compare_run(job *work, size_t run) {
  start_run(work, run);
  bool done = feed_first(work, run);
  for (bool has_more = true; done && has_more;) {
    bool is_alone = work->found.run_count == 1;
    progress_show(is_alone ? "step" : "run", is_alone ? work->steps : run,
                  is_alone ? 0 : work->found.run_count);
    done = compare_step(work, run) && session_advance(first_fed(work), &has_more);
  }
  return done;
}

static void release(job *work) {
  isolator_free(&work->layers);
  session_close(&work->found.fused);
  side_close(&work->found.subject);
  side_close(&work->found.reference);
  saved_free(&work->files);
  input_sets_free(&work->sets);
  free(work->found.outputs);
  free(work->found.layers);
  free(work->input_positions);
  free(work->counterparts);
  free(work->expected);
}

static exit_status compare(const arguments *given) {
  job work = {.given = given};
  bool done = prepare(&work);
  for (size_t run = 0; done && run < work.found.run_count; run++) done = compare_run(&work, run);
  work.found.run_count = work.steps;
  bool passed = done && judge(&work.found, &asked.allowed);
  if (done && given->json) print_comparison_json(&work.found, passed);
  if (done && !given->json) print_comparison(&work.found, asked.isolate);
  done = done && (!asked.page || write_comparison_page(&work.found, passed, asked.page));
  release(&work);
  return !done ? EXIT_BAD_INPUT : passed ? EXIT_OK : EXIT_CHECK_FAILED;
}

const command compare_command = {
    .name = "compare",
    .summary = "Compare backends, models or saved outputs, layer by layer",
    .usage = "MODEL [OTHER_MODEL | FOLDER | OUTPUT_FILE...] [options]",
    .description =
        "With MODEL alone, the subject is --backends and the reference is ref. With a\n"
        "second model, such as a quantized one, that is the subject. With a file for each\n"
        "output, or a folder from dump or run -o, those are the reference.\n"
        "Each layer has a whole error, with each side running the whole model, and its\n"
        "own, when it is fed the reference's inputs. The exit status is 1 if a layer\n"
        "diverges by its own error, or if an output is beyond a tolerance.\n"
        "Inputs are generated, or taken from the dump, unless -i gives them.",
    .example = "float.tflite int8.tflite -i photo.jpg --html report.html",
    .takes = TAKES_ALL,
    .options = options,
    .most_operands = SIZE_MAX,
    .run = compare,
};

#include "matching.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/progress.h"

/* Where the graphs differ, two results of one operator are taken for the same above this SQNR. */
#define RECOGNISED_SQNR 15
/* The decibels by which a later tensor must agree better, to show that a step was fused. */
#define CLEAR_GAIN 6
/* Stands for an exact agreement. */
#define HIGHEST_SQNR 1000
#define LONGEST_FUSION 4

static const twite_tensor *port_of(const session *open, bool is_input, int position) {
  return (is_input ? twite_runner_input : twite_runner_output)(open->runner, position);
}

static const char *port_name(const session *open, bool is_input, int position, bool as_alias) {
  return as_alias ? session_alias(open, is_input, position)
                  : twite_tensor_name(port_of(open, is_input, position));
}

/* Whether the names pair all ports off, one to one. */
static bool pair_by(const comparison *of, bool is_input, bool as_alias, int *positions) {
  const session *ours = &of->subject.open, *theirs = &of->reference.open;
  int count = is_input ? ours->input_count : ours->output_count;
  for (int i = 0; i < count; i++) {
    const char *name = port_name(ours, is_input, i, as_alias);
    int found = 0;
    for (int k = 0; name && k < count; k++) {
      const char *other = port_name(theirs, is_input, k, as_alias);
      if (other && strcmp(name, other) == 0 && !found++) positions[i] = k;
    }
    for (int earlier = 0; earlier < i; earlier++) found += positions[earlier] == positions[i];
    if (found != 1) return false;
  }
  return true;
}

static bool pair_by_name(const comparison *of, bool is_input, int *positions) {
  return pair_by(of, is_input, true, positions) || pair_by(of, is_input, false, positions);
}

static bool can_agree(shape a, shape b) {
  for (int d = 0; a.rank == b.rank && d < a.rank; d++) {
    if (a.dims[d] != b.dims[d] && a.dims[d] >= 0 && b.dims[d] >= 0) return false;
  }
  return a.rank == b.rank;
}

bool match_inputs(const comparison *of, int *positions) {
  const session *ours = &of->subject.open, *theirs = &of->reference.open;
  if (ours->input_count != theirs->input_count || ours->output_count != theirs->output_count) {
    return fail("%s has %d inputs and %d outputs, but %s has %d and %d", theirs->path,
                theirs->input_count, theirs->output_count, ours->path, ours->input_count,
                ours->output_count);
  }
  bool is_named = pair_by_name(of, true, positions);
  for (int i = 0; i < ours->input_count; i++) {
    if (!is_named) positions[i] = i;
    const twite_tensor *input = port_of(ours, true, i);
    shape here = declared_shape_of(input);
    shape there = declared_shape_of(port_of(theirs, true, positions[i]));
    if (can_agree(here, there)) continue;
    return fail("%s has shape %s in %s, but %s in %s", port_text("input", i, input).text,
                shape_text(here).text, ours->path, shape_text(there).text, theirs->path);
  }
  return true;
}

typedef struct matcher {
  const side *ours, *theirs;
  int *counterparts;
  bool *is_taken;   /* by the reference's tensor */
  bool *is_settled; /* by the subject's tensor */
} matcher;

/* Operators that change only how values are stored, or their shape. */
static bool converts(const side *of, int op) {
  static const char *const names[] = {"QUANTIZE", "DEQUANTIZE", "FAKE_QUANT",
                                      "RESHAPE",  "SQUEEZE",    "EXPAND_DIMS"};
  return op >= 0 && operator_is(of, op, names, COUNT(names));
}

static int before_conversions(const side *of, int tensor) {
  while (tensor >= 0 && converts(of, of->links[tensor].producer)) {
    tensor = operator_inputs(of, of->links[tensor].producer).items[0];
  }
  return tensor;
}

static bool is_activation(const side *of, int tensor) {
  return tensor >= 0 && of->links[tensor].varies &&
         !twite_tensor_is_variable(side_tensor(of, tensor));
}

/* Whether the two operators read the same activations, in any order. */
static bool share_inputs(const matcher *m, int ours, int theirs) {
  index_list here = operator_inputs(m->ours, ours), there = operator_inputs(m->theirs, theirs);
  int surplus = 0;
  for (int k = 0; k < there.count; k++) surplus += is_activation(m->theirs, there.items[k]);
  for (int i = 0; i < here.count; i++) {
    if (!is_activation(m->ours, here.items[i])) continue;
    int wanted = before_conversions(m->theirs, m->counterparts[here.items[i]]);
    bool found = false;
    for (int k = 0; wanted >= 0 && k < there.count; k++) {
      found |= before_conversions(m->theirs, there.items[k]) == wanted;
    }
    if (!found) return false;
    surplus--;
  }
  return surplus == 0;
}

static bool same_shape(const matcher *m, int ours, int theirs) {
  return shape_equal(shape_of(side_tensor(m->ours, ours)),
                     shape_of(side_tensor(m->theirs, theirs)));
}

static double agreement(const matcher *m, int ours, int theirs) {
  reading actual = read_tensor(side_tensor(m->ours, ours));
  reading expected = read_tensor(side_tensor(m->theirs, theirs));
  if (!actual.is_known || !expected.is_known) return -INFINITY;
  finding found = {0};
  add_finding(&found, expected.values, actual.values);
  return fmin(signal_to_noise(&found.error.real), HIGHEST_SQNR);
}

/* Of the largest constants, or NaN if the operators have none of one size. */
static double weight_agreement(const matcher *m, int ours, int theirs) {
  index_list here = operator_inputs(m->ours, ours), there = operator_inputs(m->theirs, theirs);
  size_t largest = 0;
  double found = NAN;
  for (int i = 0; i < here.count && i < there.count; i++) {
    int a = here.items[i], b = there.items[i];
    if (a < 0 || b < 0 || m->ours->links[a].varies || m->theirs->links[b].varies) continue;
    size_t count = shape_count(shape_of(side_tensor(m->ours, a)));
    if (count <= largest || !same_shape(m, a, b)) continue;
    largest = count;
    found = agreement(m, a, b);
  }
  return found;
}

/* The result of `other` that could stand for one of `op`, or -1. */
static int like_result(const matcher *m, int op, int position, int other) {
  index_list ours = operator_outputs(m->ours, op), theirs = operator_outputs(m->theirs, other);
  if (position >= ours.count || position >= theirs.count) return -1;
  int result = theirs.items[position];
  bool is_like = !m->is_taken[result] && m->theirs->links[result].varies &&
                 strcmp(operator_name(m->ours, op), operator_name(m->theirs, other)) == 0 &&
                 same_shape(m, ours.items[position], result);
  return is_like ? result : -1;
}

/* Close values count for most, and then close weights, since a fault before an operator spoils only
 * its values. */
static double likeness(const matcher *m, int op, int position, int other) {
  double values = agreement(m, operator_outputs(m->ours, op).items[position],
                            operator_outputs(m->theirs, other).items[position]);
  if (values >= RECOGNISED_SQNR) return HIGHEST_SQNR + values;
  return fmax(fmax(values, -HIGHEST_SQNR), weight_agreement(m, op, other));
}

/* A faulty operator must not take the counterpart of a sibling that comes later. */
static bool suits_a_sibling(const matcher *m, int op, int position, int other, double score) {
  for (int later = op + 1; score < HIGHEST_SQNR && later < m->ours->operator_count; later++) {
    if (like_result(m, later, position, other) < 0 || !share_inputs(m, later, other)) continue;
    if (likeness(m, later, position, other) > fmax(score, RECOGNISED_SQNR)) return true;
  }
  return false;
}

/* A result of the same operator, or -1. One that is in place reads the counterparts of the inputs,
 * as siblings such as attention's projections all do. Out of place, only close values match. */
static int best_candidate(const matcher *m, int op, int position, bool in_place) {
  int best = -1;
  double highest = in_place ? -INFINITY : HIGHEST_SQNR;
  for (int other = 0; other < m->theirs->operator_count; other++) {
    int result = like_result(m, op, position, other);
    if (result < 0 || (in_place && !share_inputs(m, op, other))) continue;
    double score = likeness(m, op, position, other);
    if (score > highest && !suits_a_sibling(m, op, position, other, score)) {
      best = result, highest = score;
    }
  }
  return best;
}

/* The result of the one operator that reads the tensor, if that has no other activation and keeps
 * the shape, as do the steps that converters fuse. Otherwise -1. */
static int follower(const side *of, int tensor) {
  int op = of->links[tensor].sole_reader;
  if (op < 0 || operator_outputs(of, op).count != 1) return -1;
  index_list inputs = operator_inputs(of, op);
  for (int i = 0; i < inputs.count; i++) {
    if (inputs.items[i] != tensor && is_activation(of, inputs.items[i])) return -1;
  }
  int result = operator_outputs(of, op).items[0];
  bool keeps = shape_equal(shape_of(side_tensor(of, result)), shape_of(side_tensor(of, tensor)));
  return keeps ? result : -1;
}

static const char *next_work(const side *of, int tensor) {
  do {
    tensor = follower(of, tensor);
  } while (tensor >= 0 && converts(of, of->links[tensor].producer));
  return tensor < 0 ? "" : operator_name(of, of->links[tensor].producer);
}

/* One model may have fused into the operator what the other does in steps after it, such as a
 * bias or an activation. Moves that side on to the end of those steps. */
static void skip_fused_steps(const matcher *m, int *ours, int *theirs) {
  double best = agreement(m, *ours, *theirs);
  const int start[] = {*ours, *theirs};
  const side *const sides[] = {m->ours, m->theirs};
  for (int moving = 0; moving < 2; moving++) {
    int at[] = {start[0], start[1]};
    const char *ahead = next_work(sides[!moving], start[!moving]);
    for (int step = 0; step < LONGEST_FUSION; step++) {
      const char *next = next_work(sides[moving], at[moving]);
      if (!*next) break;
      at[moving] = follower(sides[moving], at[moving]);
      double score = agreement(m, at[0], at[1]);
      bool only_here = strcmp(next, ahead) != 0 && strncmp(next, "RELU", 4) == 0;
      if (!(score > best + CLEAR_GAIN && score > RECOGNISED_SQNR) &&
          !(only_here && score >= best)) {
        continue;
      }
      best = score, *ours = at[0], *theirs = at[1];
    }
  }
}

static void match_result(matcher *m, int op, int position) {
  int tensor = operator_outputs(m->ours, op).items[position];
  if (m->is_settled[tensor] || !m->ours->links[tensor].varies) return;
  int theirs = best_candidate(m, op, position, true);
  if (converts(m->ours, op)) {
    int source = operator_inputs(m->ours, op).items[0];
    m->counterparts[tensor] = theirs >= 0 ? theirs : source < 0 ? -1 : m->counterparts[source];
    if (theirs >= 0) m->is_taken[theirs] = true;
    return;
  }
  if (theirs < 0) theirs = best_candidate(m, op, position, false);
  if (theirs < 0) return;
  m->is_taken[theirs] = true;
  int ours = tensor;
  skip_fused_steps(m, &ours, &theirs);
  for (; tensor != ours; tensor = follower(m->ours, tensor)) m->is_settled[tensor] = true;
  m->is_settled[ours] = m->is_taken[theirs] = true;
  m->counterparts[ours] = theirs;
}

void match_tensors(const comparison *of, const int *input_positions, int *counterparts) {
  matcher m = {&of->subject, &of->reference, counterparts,
               allocate((size_t)of->reference.tensor_count, sizeof(bool)),
               allocate((size_t)of->subject.tensor_count, sizeof(bool))};
  for (int t = 0; t < m.ours->tensor_count; t++) counterparts[t] = -1;
  for (int i = 0; i < m.ours->open.input_count; i++) {
    counterparts[twite_tensor_index(port_of(&m.ours->open, true, i))] =
        twite_tensor_index(port_of(&m.theirs->open, true, input_positions[i]));
  }
  for (int op = 0; op < m.ours->operator_count; op++) {
    progress_show("matching layers", (size_t)op, (size_t)m.ours->operator_count);
    for (int i = 0; i < operator_outputs(m.ours, op).count; i++) match_result(&m, op, i);
  }
  free(m.is_taken);
  free(m.is_settled);
}

static int output_tensor(const side *of, int position) {
  return twite_tensor_index(port_of(&of->open, false, position));
}

/* The outputs that the graphs do not pair keep their order. */
static void pair_by_graph(const comparison *of, const int *counterparts, int *positions) {
  const side *theirs = &of->reference;
  int count = of->fused.output_count;
  bool *is_taken = allocate((size_t)count, sizeof *is_taken);
  for (int i = 0; i < count; i++) {
    int wanted = before_conversions(theirs, counterparts[output_tensor(&of->subject, i)]);
    positions[i] = -1;
    for (int k = 0; wanted >= 0 && k < count && positions[i] < 0; k++) {
      if (is_taken[k] || before_conversions(theirs, output_tensor(theirs, k)) != wanted) continue;
      positions[i] = k;
      is_taken[k] = true;
    }
  }
  for (int i = 0, next = 0; i < count; i++) {
    while (next < count && is_taken[next]) next++;
    if (positions[i] < 0) positions[i] = next++;
  }
  free(is_taken);
}

void match_outputs(comparison *of, int *counterparts) {
  int count = of->fused.output_count;
  int *positions = allocate((size_t)count, sizeof *positions);
  if (!pair_by_name(of, false, positions)) pair_by_graph(of, counterparts, positions);
  for (int i = 0; i < count; i++) {
    of->outputs[i].counterpart = positions[i];
    int *counterpart = &counterparts[output_tensor(&of->subject, i)];
    if (*counterpart < 0) *counterpart = output_tensor(&of->reference, positions[i]);
  }
  free(positions);
}

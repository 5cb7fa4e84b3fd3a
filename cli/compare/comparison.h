/* What `twite compare` finds. The subject is the side that is judged, and the reference is taken to
 * be right. */
#ifndef CLI_COMPARE_COMPARISON_H
#define CLI_COMPARE_COMPARISON_H

#include "difference.h"
#include "side.h"

/* Summed over the runs. */
typedef struct finding {
  bool is_measured;
  bool is_misshapen; /* the sizes or kinds differed, which makes the error infinite */
  difference error;
} finding;

/* One result of one of the subject's operators. */
typedef struct layer_row {
  int operator_index, tensor;
  int counterpart; /* the reference model's tensor, or -1 */
  finding total;   /* with each side running the whole model */
  finding own;     /* with the layer fed the reference's inputs */
  double limit;    /* the lowest SQNR that `own` may have */
  bool diverges;
} layer_row;

typedef struct output_row {
  int counterpart; /* its position among the reference model's outputs */
  finding total;
  finding fusion; /* between the subject's runs with and without its tensors kept */
  phrase failure; /* empty if it is within the tolerances */
} output_row;

typedef struct comparison {
  phrase subject_title, reference_title;
  session fused; /* the subject as it normally runs, which gives the outputs */
  side subject;
  side reference; /* zeros if the reference is saved */
  bool allows_fp16;
  size_t run_count;
  output_row *outputs;
  layer_row *layers; /* in the order of the operators */
  size_t layer_count;
} comparison;

void add_finding(finding *to, array expected, array actual);

/* Fills in a row for each of the subject's results that does not follow from constants. */
void list_layers(comparison *of);

/* NaN for one that is not given. */
typedef struct tolerances {
  double largest, rmse, steps, sqnr; /* of outputs */
  double layer_sqnr, layer_steps;
} tolerances;

/* Fills in the verdicts. False if any is a failure. */
bool judge(comparison *of, const tolerances *allowed);
/* NULL if there is none. */
const layer_row *first_diverging(const comparison *of);
/* The largest error in quantization steps, or NaN if the two are not quantized alike. */
double largest_steps(const finding *of, const twite_tensor *tensor);
/* For one run of a row's operator, or NaN if there is none or the row before has it. */
double subject_seconds(const comparison *of, const layer_row *row);
double reference_seconds(const comparison *of, const layer_row *row);

#endif

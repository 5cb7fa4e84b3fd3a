/* Tensors as ExecuteNetwork prints, saves and reads them. Each function reports its own failure. */
#ifndef CLI_ARMNN_TENSOR_TEXT_H
#define CLI_ARMNN_TENSOR_TEXT_H

#include <stdio.h>

#include "session/inputs.h"

/* "Float32", "QAsymmU8" and so on. */
const char *armnn_type_name(array of);
/* A line of the network's description. */
void describe_tensor(const twite_tensor *tensor);

bool has_fractions(twite_type type);
/* Element `i` of those that the text has, in which a complex number is two. */
size_t number_count(array of);
double number_at(array of, size_t i);
/* A float has six decimals or, if `is_brief`, six digits. */
void write_number(FILE *stream, array values, size_t i, bool is_brief);

/* "name: v v v ". */
void print_values(const char *name, array values);
/* As NumPy if the path says so, or else as text, which without a `name` has the values alone. */
bool save_values(const char *path, const char *name, array values);
/* Reads any of those forms, for an output that is `actual`. Where text holds an element of that as
 * closely as it can, the result has the element itself. The caller frees its data. */
bool load_values(const char *path, const array_request *request, array actual, array *result);

/* As `feed_file`, but an integer input drops the fraction of a number in text. */
bool feed_values(session *open, int position, const char *path, bool real);

#endif

/* JSON through jansson, whose own constructors refuse what models and results can hold. Pass these
 * values to `json_pack` with "o". Each function that takes a `json_t` takes it over. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <jansson.h>

#include "tensors.h"

/* null for NULL. Text that is not UTF-8 has its faulty bytes written as \xNN. */
json_t *json_text(const char *text);
/* "NaN", "Infinity" or "-Infinity", as strings, for what JSON has no number for. */
json_t *json_number(double value);
/* The same for a float64, which then reads back exactly. */
json_t *json_exact_number(double value);
json_t *json_count(uint64_t count);
/* With -1 for an open dimension. */
json_t *json_shape(shape of);
/* An object with "name", "type", "shape" and, if it has any, "quantization". */
json_t *json_tensor(const twite_tensor *tensor);

/* To standard output, in ASCII. */
void print_json(json_t *document);
/* Prints it on one line, at once. Returns false if standard output cannot be written. */
bool print_json_line(json_t *document);
/* NULL on failure, which is reported. */
json_t *read_json(const char *path);
/* Whole or not at all. Reports its own failure. */
bool write_json(const char *path, json_t *document);

#endif

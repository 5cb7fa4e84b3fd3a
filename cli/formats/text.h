/* Arrays written as text, and the checks on a number that comes from a user's file. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "arrays.h"

/* Whether it has no control characters but blanks and line ends. */
bool is_text(bytes file);

/* Numbers with separators between, or for strings one a line. `result` starts as what is wanted,
 * and the caller frees its data, even on failure, which is reported. */
bool text_parse(const char *path, bytes file, const array_request *request, bool real,
                array *result);

/* Whether everything between its separators is a number. */
bool has_only_numbers(bytes file);
/* How many elements the text holds, without parsing them. */
size_t text_value_count(bytes file, twite_type type);

/* False for a value that the type does not have. A real value beyond what the quantization spans
 * is stored as the nearest, and counted. */
bool store_number(array into, size_t i, double value, bool real, size_t *clamped);
/* What `store_number` takes: "int8, a whole number from -128 to 127". */
phrase expected_number(array into, bool real);
void report_clamped(const char *path, const array_request *request, size_t clamped);

#endif

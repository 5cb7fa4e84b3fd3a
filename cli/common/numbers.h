/* Single elements of every type, as doubles. */
#ifndef CLI_NUMBERS_H
#define CLI_NUMBERS_H

#include "twite.h"

/* Of one element; 0 for a resource or a variant. */
size_t type_bits(twite_type type);
/* All but strings, resources and variants. */
bool is_number_type(twite_type type);
/* Real floats of any width. */
bool is_float_type(twite_type type);
/* Bool does not count as an integer. */
bool is_integer_type(twite_type type);
/* Integers and bool. */
bool is_whole_type(twite_type type);
bool is_complex_type(twite_type type);
/* Of each half of a complex type; any other type is its own. */
twite_type part_type(twite_type type);

typedef struct number_range {
  double low, high;
} number_range;

/* The finite values of a type that a double can hold. */
number_range range_of(twite_type type);

/* Not dequantized. A complex number reads as its magnitude. */
double stored_value(twite_type type, const void *data, size_t i);
/* Rounds to the nearest value that the type has. False if it had to be clamped. */
bool store_value(twite_type type, void *data, size_t i, double value);

#endif

/* The error between two arrays of any type, summed over as many pairs as are added. */
#ifndef CLI_DIFFERENCE_H
#define CLI_DIFFERENCE_H

#include "common/tensors.h"

/* Two NaNs agree, and so do equal infinities. Any other pair with one of them is `unmatched`, and
 * makes the figures below infinite, so that it passes no tolerance. Complex numbers differ by their
 * distance, and strings by 0 or 1. */
typedef struct error_sums {
  uint64_t count, differing, unmatched;
  double largest, squares, expected_squares; /* over the finite pairs */
} error_sums;

/* Start from zeros. */
typedef struct difference {
  error_sums real;   /* of the dequantized values */
  error_sums stored; /* only of pairs with the same type and quantization */
  error_sums bytes;  /* as unsigned bytes; only of pairs with the same type, and not of strings */
  size_t worst;      /* the element, within its own pair, that has the largest real error */
} difference;

/* Shapes may differ. False, with nothing added or reported, if the element counts differ, if only
 * one holds strings, or if either is a resource or a variant. */
bool difference_add(difference *total, array expected, array actual);

/* Each is 0 for no elements. */
double largest_error(const error_sums *sums);
double mean_square_error(const error_sums *sums);
double root_mean_square_error(const error_sums *sums);
/* In decibels, with the expected values as the signal. Infinite where there is no error. */
double signal_to_noise(const error_sums *sums);

#endif

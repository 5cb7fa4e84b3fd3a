/* Fourier transforms whose lengths are powers of two, in double precision. Real and imaginary parts
 * are separate arrays, so that the loops vectorize. */
#ifndef TW_OPS_FFT_H
#define TW_OPS_FFT_H

#include "ops/op.h"

typedef struct tw_fft {
  size_t length;   /* in complex values */
  uint32_t *order; /* each index with its bits reversed */
  /* Entry h + k is exp(-i pi k / h), for k below h and each power of two h up to `length`. */
  double *cosines, *sines;
} tw_fft;

/* For `prepare`. */
bool tw_fft_init(tw_call *call, tw_fft *fft, size_t length);

/* Transforms in place. Position i must hold input value `order[i]`. */
void tw_fft_complex(const tw_fft *fft, double *real, double *imaginary);

/* Turns 2 * length real samples into length + 1 bins. */
void tw_fft_real(const tw_fft *fft, const double *samples, double *real, double *imaginary);

#endif

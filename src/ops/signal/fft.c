#include "ops/signal/fft.h"

#include <math.h>

bool tw_fft_init(tw_call *call, tw_fft *fft, size_t length) {
  fft->length = length;
  fft->order = tw_call_allocate(call, length, sizeof(uint32_t));
  fft->cosines = tw_call_allocate(call, length, 4 * sizeof(double));
  if (!fft->order || !fft->cosines) return false;
  fft->sines = fft->cosines + 2 * length;
  for (size_t i = 1; i < length; i++) {
    fft->order[i] = (uint32_t)(fft->order[i / 2] / 2 + i % 2 * (length / 2));
  }
  for (size_t half = 1; half <= length; half *= 2) {
    for (size_t k = 0; k < half; k++) {
      double angle = -M_PI * (double)k / (double)half;
      fft->cosines[half + k] = cos(angle);
      fft->sines[half + k] = sin(angle);
    }
  }
  return true;
}

/* The first two stages, whose factors are 1 and -i. */
static void transform_four(double *re, double *im) {
  double sum_re = re[0] + re[1], sum_im = im[0] + im[1];
  double gap_re = re[0] - re[1], gap_im = im[0] - im[1];
  double odd_sum_re = re[2] + re[3], odd_sum_im = im[2] + im[3];
  double odd_gap_re = re[2] - re[3], odd_gap_im = im[2] - im[3];
  re[0] = sum_re + odd_sum_re, im[0] = sum_im + odd_sum_im;
  re[1] = gap_re + odd_gap_im, im[1] = gap_im - odd_gap_re;
  re[2] = sum_re - odd_sum_re, im[2] = sum_im - odd_sum_im;
  re[3] = gap_re - odd_gap_im, im[3] = gap_im + odd_gap_re;
}

/* Joins the transforms of the even and the odd values. A length that is plainly a multiple of 4
 * lets compilers vectorize the loop with no remainder. */
static void join(const tw_fft *fft, size_t fours, double *restrict even_re,
                 double *restrict even_im, double *restrict odd_re, double *restrict odd_im) {
  const double *cosines = fft->cosines + 4 * fours, *sines = fft->sines + 4 * fours;
  for (size_t k = 0; k < 4 * fours; k++) {
    double re = odd_re[k] * cosines[k] - odd_im[k] * sines[k];
    double im = odd_re[k] * sines[k] + odd_im[k] * cosines[k];
    odd_re[k] = even_re[k] - re, odd_im[k] = even_im[k] - im;
    even_re[k] += re, even_im[k] += im;
  }
}

/* Two such stages in one pass, from four transforms to one. Each quarter has its own pointers, so
 * that compilers know them to be apart. */
static void join_twice(const tw_fft *fft, size_t fours, double *restrict re0, double *restrict im0,
                       double *restrict re1, double *restrict im1, double *restrict re2,
                       double *restrict im2, double *restrict re3, double *restrict im3) {
  const double *cos1 = fft->cosines + 4 * fours, *sin1 = fft->sines + 4 * fours;
  const double *cos2 = fft->cosines + 8 * fours, *sin2 = fft->sines + 8 * fours;
  for (size_t k = 0; k < 4 * fours; k++) {
    double b_re = re1[k] * cos1[k] - im1[k] * sin1[k], b_im = re1[k] * sin1[k] + im1[k] * cos1[k];
    double d_re = re3[k] * cos1[k] - im3[k] * sin1[k], d_im = re3[k] * sin1[k] + im3[k] * cos1[k];
    double sum_re = re2[k] + d_re, sum_im = im2[k] + d_im, gap_re = re2[k] - d_re,
           gap_im = im2[k] - d_im;
    double s_re = sum_re * cos2[k] - sum_im * sin2[k], s_im = sum_re * sin2[k] + sum_im * cos2[k];
    double g_re = gap_re * cos2[k] - gap_im * sin2[k], g_im = gap_re * sin2[k] + gap_im * cos2[k];
    double p_re = re0[k] + b_re, p_im = im0[k] + b_im, m_re = re0[k] - b_re, m_im = im0[k] - b_im;
    re0[k] = p_re + s_re, im0[k] = p_im + s_im, re2[k] = p_re - s_re, im2[k] = p_im - s_im;
    re1[k] = m_re + g_im, im1[k] = m_im - g_re, re3[k] = m_re - g_im, im3[k] = m_im + g_re;
  }
}

static void transform_two(double *part) {
  double gap = part[0] - part[1];
  part[0] += part[1];
  part[1] = gap;
}

void tw_fft_complex(const tw_fft *fft, double *real, double *imaginary) {
  if (fft->length == 2) transform_two(real), transform_two(imaginary);
  for (size_t i = 0; i + 4 <= fft->length; i += 4) transform_four(real + i, imaginary + i);
  size_t half = 4;
  for (; 4 * half <= fft->length; half *= 4) {
    for (size_t i = 0; i < fft->length; i += 4 * half) {
      double *re = real + i, *im = imaginary + i;
      join_twice(fft, half / 4, re, im, re + half, im + half, re + 2 * half, im + 2 * half,
                 re + 3 * half, im + 3 * half);
    }
  }
  for (; half < fft->length; half *= 2) {
    for (size_t i = 0; i < fft->length; i += 2 * half) {
      join(fft, half / 4, real + i, imaginary + i, real + i + half, imaginary + i + half);
    }
  }
}

/* Even and odd samples go through one transform as its two parts, and symmetry separates them. */
void tw_fft_real(const tw_fft *fft, const double *samples, double *real, double *imaginary) {
  size_t n = fft->length;
  for (size_t i = 0; i < n; i++) {
    const double *pair = samples + 2 * (size_t)fft->order[i];
    real[i] = pair[0], imaginary[i] = pair[1];
  }
  tw_fft_complex(fft, real, imaginary);
  real[n] = real[0] - imaginary[0];
  real[0] += imaginary[0];
  imaginary[0] = imaginary[n] = 0;
  for (size_t k = 1, j = n - 1; k <= j; k++, j--) {
    double even_re = 0.5 * (real[k] + real[j]), even_im = 0.5 * (imaginary[k] - imaginary[j]);
    double odd_re = 0.5 * (imaginary[k] + imaginary[j]), odd_im = 0.5 * (real[j] - real[k]);
    double re = odd_re * fft->cosines[n + k] - odd_im * fft->sines[n + k];
    double im = odd_re * fft->sines[n + k] + odd_im * fft->cosines[n + k];
    real[k] = even_re + re, imaginary[k] = im + even_im;
    real[j] = even_re - re, imaginary[j] = im - even_im;
  }
}

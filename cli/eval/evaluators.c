#include "evaluators.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "common/support.h"

/* A step of the speech synthesis model is four frames, each with this layout. */
enum { FRAMES = 4, AMPLITUDES = 40, LOG_F0 = 47, VOICING = 48, FRAME_SIZE = 49 };

static size_t frame_start(const step_table *outputs, size_t frame) {
  return frame / FRAMES * outputs->width + frame % FRAMES * FRAME_SIZE;
}

static double square_error(const step_table *outputs, size_t i) {
  double error = outputs->actual[i] - outputs->expected[i];
  return isnan(error) ? INFINITY : error * error;
}

/* The first amplitude, which is the loudness, does not count. */
static double mel_cepstral_distortion(const step_table *outputs) {
  size_t frames = outputs->steps * FRAMES;
  double sum = 0;
  for (size_t frame = 0; frame < frames; frame++) {
    for (size_t i = 1; i < AMPLITUDES; i++) {
      sum += square_error(outputs, frame_start(outputs, frame) + i);
    }
  }
  return sqrt(sum / (double)(frames * (AMPLITUDES - 1)));
}

/* Over the frames that both sides call voiced. */
static double log_f0_error(const step_table *outputs) {
  double sum = 0, count = 0;
  for (size_t frame = 0; frame < outputs->steps * FRAMES; frame++) {
    size_t start = frame_start(outputs, frame);
    if (outputs->expected[start + VOICING] <= 0 || outputs->actual[start + VOICING] <= 0) continue;
    sum += square_error(outputs, start + LOG_F0);
    count++;
  }
  return count > 0 ? sqrt(sum / count) : 0;
}

/* The best class of each step, or SIZE_MAX where all its scores are NaN. */
static size_t *phones_of(const double *scores, size_t steps, size_t width) {
  size_t *phones = allocate(steps, sizeof *phones);
  for (size_t step = 0; step < steps; step++, scores += width) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < width; i++) {
      if (best == SIZE_MAX ? !isnan(scores[i]) : scores[i] > scores[best]) best = i;
    }
    phones[step] = best;
  }
  return phones;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static size_t edit_distance(const size_t *a, const size_t *b, size_t length) {
  size_t *row = allocate(length + 1, sizeof *row);
  for (size_t j = 0; j <= length; j++) row[j] = j;
  for (size_t i = 0; i < length; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < length; j++) {
      size_t replaced = diagonal + (a[i] != b[j]);
      diagonal = row[j + 1];
      row[j + 1] = smaller(replaced, smaller(row[j], row[j + 1]) + 1);
    }
  }
  size_t distance = row[length];
  free(row);
  return distance;
}

/* In percent. */
static double phone_error_rate(const step_table *outputs) {
  size_t *expected = phones_of(outputs->expected, outputs->steps, outputs->width);
  size_t *actual = phones_of(outputs->actual, outputs->steps, outputs->width);
  size_t edits = edit_distance(expected, actual, outputs->steps);
  free(expected);
  free(actual);
  return 100 * (double)edits / (double)outputs->steps;
}

const evaluator *find_evaluator(const char *name) {
  static const evaluator known[] = {
      {"MelCepLogF0",
       (size_t)FRAMES * FRAME_SIZE,
       true,
       {{"max_mel_cep_distortion", 4, mel_cepstral_distortion},
        {"max_log_f0_error", 0.01, log_f0_error}}},
      {"PhoneErrorRate", 1, false, {{"max_phone_error_rate", 5, phone_error_rate}}},
  };
  for (size_t i = 0; i < COUNT(known); i++) {
    if (strcmp(name, known[i].name) == 0) return &known[i];
  }
  return NULL;
}

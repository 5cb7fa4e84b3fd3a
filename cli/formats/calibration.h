/* The score calibration of TensorFlow Lite's metadata, which gives each class its own sigmoid. */
#ifndef CLI_CALIBRATION_H
#define CLI_CALIBRATION_H

#include "common/files.h"
#include "twite_inspect.h"

/* One of zeros leaves scores as they are. */
typedef struct calibration {
  twite_score_transform transform;
  double default_score;
  struct sigmoid *sigmoids; /* by class; the caller frees them, even on failure */
  size_t count;
} calibration;

/* Takes over `file`, and reports its own failure. */
bool calibration_parse(const char *path, bytes file, const twite_port_metadata *metadata,
                       calibration *parsed);
double calibrate(const calibration *by, size_t category, double score);

#endif

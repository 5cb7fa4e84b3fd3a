/* A decoder turns the outputs of one family of models into detections. Each is a file in this
 * folder, and a row of the table in decoder.c. */
#ifndef CLI_DECODER_H
#define CLI_DECODER_H

#include "run/detections.h"

#define DECODER_NAMES "auto|none|ssd|yolo|yolo-pose|yolo26|yolov5|yolox|face|palm|movenet|landmarks"

/* The model as a decoder sees it. Before the first run, the outputs have shapes but no data. */
typedef struct decoding {
  session *open;
  naming *names;
  int width, height; /* of the input that takes a picture, or 0 */
  int count;
  const array *outputs;
  double overlap;
} decoding;

typedef enum decoder_fit {
  FITS_NOT,
  FITS_AMONG_OTHERS, /* the shapes have other readings too, so the user has to choose */
  FITS_BY_SHAPE,     /* they have no other, but that leaves the range of pixels open */
  FITS_AS_STATED,    /* the model says so itself */
} decoder_fit;

typedef struct decoder {
  const char *name;
  decoder_fit (*fits)(const decoding *model);
  /* Adds what has a score of at least `list->threshold`. It is called only if the outputs fit. */
  void (*decode)(const decoding *model, detections *list);
  const picture_style *style; /* NULL if the family has none */
  double threshold, overlap;  /* the defaults */
} decoder;

typedef struct decoder_choice {
  const decoder *taken; /* or NULL */
  picture_style style;
  phrase candidates; /* the flags to choose from, if several fit */
} decoder_choice;

/* `asked` is a position in DECODER_NAMES. It sets the session's style, which then points into
 * `choice`. Reports its own failure. */
bool choose_decoder(naming *names, int asked, decoder_choice *choice);
/* Of the first picture in a batch. A threshold or an overlap that is NaN stands for the default. */
detections decode_outputs(const decoder *taken, naming *names, const array *outputs,
                          double threshold, double overlap);

/* For decoders: the first numeric output with that many values, or with that shape apart from its
 * dimensions of 1, or -1. */
int output_sized(const decoding *model, size_t count);
int output_shaped(const decoding *model, int32_t rows, int32_t columns);
double real_at(const array *values, size_t i);
double sigmoid_of(double logit);

#endif

/* An array of a given type and shape, from a file of any format that holds plain numbers: .npy,
 * .npz, text or raw bytes. Each function reports its own failure. */
#ifndef CLI_ARRAYS_H
#define CLI_ARRAYS_H

#include "common/files.h"
#include "common/tensors.h"
#include "picture.h"

#define FORMAT_NAMES "auto|text|raw"

/* The first three are those that a user can ask for, in the order of FORMAT_NAMES. */
typedef enum file_format {
  FORMAT_AUTO,
  FORMAT_TEXT,
  FORMAT_RAW,
  FORMAT_NPY,
  FORMAT_NPZ,
  FORMAT_IMAGE,
  FORMAT_SOUND,
} file_format;

/* real = (pixel - mean) / deviation, by channel of the input, for pixels of 0 to 255. */
typedef struct normalization {
  bool given;
  float mean[MAX_CHANNELS], deviation[MAX_CHANNELS];
} normalization;

#define CHANNEL_NAMES "auto|rgb|bgr|rgba|bgra|rgb0|bgr0"
enum { AUTO_CHANNELS, RGB, BGR, RGBA, BGRA, RGB0, BGR0 };

#define FIT_NAMES "auto|stretch|letterbox"
enum { FIT_AUTO, FIT_STRETCH, FIT_LETTERBOX };

/* Zeros are the defaults. */
typedef struct read_options {
  int format; /* a `file_format` */
  bool real;  /* text and NumPy files hold real values of any type, not the stored ones */
  normalization pixels;
  int channels, fit;
  picture_options pictures;
  int sample_rate;        /* that the model takes; 0 leaves it to the metadata */
  const char *vocabulary; /* a file to use in place of the model's own, or NULL */
  bool takes_any_values;  /* only the time matters, so what the model leaves unsaid needs no flag */
} read_options;

typedef struct array_request {
  array wanted;   /* with no data */
  phrase subject; /* for messages: "input 0 'image'" */
  /* Which array of a .npz file: the one with either name, else arr_POSITION, else its only one. */
  const char *name, *alias;
  int position;
  bool needs_name;   /* the file serves several tensors, so its only array is not for each */
  bool resizable;    /* a NumPy file may have another shape than the one wanted */
  size_t most_bytes; /* that it may be resized to; 0 for no limit */
} array_request;

/* For an input or output as it is now. `role` is "input" or "output". */
array_request request_for(const char *role, int position, const twite_tensor *tensor);

/* As `read_file`, but it looks at the start first. Of a sound in a regular file it returns only
 * that start, and it refuses a video without reading on. Text becomes UTF-8. */
bool read_input(const char *path, size_t raw_size, const read_options *how, bytes *file);

/* FORMAT_AUTO if the file is none of them. `raw_size` is what raw bytes would have to fill. */
file_format detect_format(const char *path, bytes file, size_t raw_size, const read_options *how);

/* The result has the wanted type and quantization. The caller frees `result->data`, which is NULL
 * on failure. `file` has a terminator beyond its size, and `path` only names it. */
bool parse_array(const char *path, bytes file, const array_request *request,
                 const read_options *how, array *result);

#endif

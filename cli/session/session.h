/* A model that is open and ready for inputs. Any number can be open at once. Each function reports
 * its own failure. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "common/files.h"
#include "common/json.h"
#include "common/options.h"
#include "formats/picture.h"
#include "formats/tokenizer.h"
#include "twite_inspect.h"

/* Copy it to open the same model another way, as with other backends or with `engine.keep_all`. */
typedef struct session_options {
  const char *model;
  const char *part; /* of a bundle, or NULL for its main model */
  twite_options engine;
  const char *signature; /* NULL for `subgraph` */
  int subgraph;
  text_list shapes; /* each [NAME=]D,D,...; those with no name go to the inputs in order */
  double deadline;  /* in seconds; 0 for none */
} session_options;

struct session;

/* What an input takes step by step: the windows of a sound, frames, or records from a pipe. Each
 * kind embeds this as its first member. */
typedef struct input_sequence {
  /* Fills the input with the next step, or else sets `has_ended`. */
  bool (*next)(struct input_sequence *self, struct session *open, int position);
  void (*close)(struct input_sequence *self);
  const char *path;
  size_t count; /* 0 for a pipe, whose length is unknown */
  bool has_ended;
  double seconds; /* that a window lasts; 0 for anything but a sound */
  double share;   /* of the present window that is sound, and not padding */
} input_sequence;

/* A part of an input, in fractions of its sides. */
typedef struct region {
  double left, top, width, height;
} region;

/* How a family of models expects its pictures. Zeros stretch them, and leave the range open. */
typedef struct picture_style {
  const char *pixels; /* a name that --pixels takes, or NULL */
  bool is_bgr, letterboxes;
  bool pads_after; /* the picture goes in the top left corner, and not in the middle */
  bool is_aliased; /* it is resized as by OpenCV, and not as by Pillow */
  float padding;
  double crop;
} picture_style;

typedef struct session_input {
  bool is_shaped;   /* by the user, so that a file does not resize it */
  bool is_resized;  /* by a file, from `own_shape`, which the next file is measured against */
  bool is_supplied; /* by a tokenizer or by an output, so that it needs no file */
  shape own_shape;
  void *strings;            /* the text that a string input, and so an output, points into */
  picture image;            /* that it was last given, after cropping; it may have no samples */
  region shown;             /* where that picture lies in the input */
  input_sequence *sequence; /* NULL if its file has one step */
  /* Another model that gets the same values, and may state what this one does not. */
  struct session *twin;
  int twin_position;
} session_input;

typedef struct session {
  const char *path;
  twite_runner *runner;
  const twite_model *model;
  int subgraph; /* the selected one */
  int input_count, output_count;
  size_t memory_budget;
  session_input *inputs;
  bool has_damaged_metadata;
  phrase resized; /* the shapes that files changed, for the message if they do not work */

  bool has_scaled,
      has_pictured; /* whether any input has used the options for pixels and pictures */
  bool lacks_flag;  /* an input was refused for want of one, as every later file would be */
  const picture_style *style; /* that a decoder has chosen, or NULL */
  phrase style_hint;          /* the flags that would choose one */
  json_t *export_notes;       /* NULL until they are first asked for */
  tokenizer *tokenizer;       /* likewise */
} session;

/* The subgraph that the options select. */
bool find_subgraph(const twite_model *model, const session_options *options, int *subgraph);

/* Selects the signature, resizes, sets the deadline, and passes on the network's notice. Nothing is
 * planned yet. Close it even on failure; closing a session of zeros does nothing. */
bool session_open(session *open, const session_options *options);
void session_close(session *open);

/* Plans, which a run otherwise does when it has to. */
bool session_prepare(session *open);
/* On success every output can be read. */
bool session_run(session *open);

/* Resizes an input to the array, which has its type, and copies the elements. Takes over
 * `values.data`. `source` names it in messages. */
bool session_feed(session *open, int position, const char *source, array values);

/* The same, but it converts values of another type or quantization, and only borrows them. */
bool session_feed_converted(session *open, int position, const char *source, array values);
/* Resizes a numeric input, and gives its own memory to be filled. Its sequence stays. */
bool session_reserve(session *open, int position, const char *source, shape dims, array *input);
/* Closes the input's sequence, and frees what it keeps of its file. */
void session_forget(session *open, int position);

/* Moves each input that has a sequence to its next step. A sound that ends early goes on as
 * silence. `has_more` is false once all have ended. */
bool session_advance(session *open, bool *has_more);
/* A pipe's sequence, or else the longest, or NULL. */
const input_sequence *session_sequence(const session *open);

/* The name that a signature gives to an input or output of the selected subgraph, or NULL. */
const char *session_alias(const session *open, bool is_input, int position);
/* What the metadata says on it, which is nothing outside the main subgraph. Damage gets a notice.
 */
twite_port_metadata session_metadata(session *open, bool is_input, int position);
/* Splits [NAME=]FILE at the first '=' that follows the name of an input or output. `position` is
 * -1, and `path` the whole, if there is no '=' or the whole names a file. */
bool session_split_file(const session *open, bool is_input, const char *argument, int *position,
                        const char **path);

/* The list of backends that the options come to. */
const char *backends_of(const session_options *options);

#endif

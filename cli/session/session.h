/* A model that is open and ready for inputs. Any number can be open at once. Each function reports
 * its own failure. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "common/files.h"
#include "common/options.h"
#include "common/tensors.h"
#include "twite_inspect.h"

/* Copy it to open the same model another way, as with other backends or with `engine.keep_all`. */
typedef struct session_options {
  const char *model;
  twite_options engine;
  const char *signature; /* NULL for `subgraph` */
  int subgraph;
  text_list shapes; /* each [NAME=]D,D,...; those with no name go to the inputs in order */
  double deadline;  /* in seconds; 0 for none */
} session_options;

/* A sound that an input takes window by window. */
typedef struct session_clip {
  float *samples; /* frames, with their channels interleaved */
  size_t frames, window, channels;
  bool planar; /* the input has each channel in one piece */
} session_clip;

typedef struct session_input {
  bool is_shaped;    /* by the user, so that a file does not resize it */
  bool is_explained; /* a guess about how to read files for it has been announced */
  bool is_resized;   /* by a file, from `own_shape`, which the next file is measured against */
  shape own_shape;
  void *strings; /* the text that a string input, and so an output, points into */
  bytes picture; /* the image file that it was last given, if any */
  double crop;   /* what it took of that */
  session_clip clip;
} session_input;

typedef struct session {
  const char *path;
  twite_runner *runner;
  const twite_model *model;
  int subgraph; /* the selected one */
  int input_count, output_count;
  session_input *inputs;
  bool has_damaged_metadata;
  phrase resized; /* the shapes that files changed, for the message if they do not work */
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

/* Gives a session's inputs their values. Each function reports its own failure. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "common/folders.h"
#include "formats/arrays.h"
#include "session.h"

/* For an input or output of the selected subgraph as it is now, such as to read a golden output. */
array_request session_request(const session *open, bool is_input, int position);

/* The same, where `paths` has the file of each input or output, and an archive may serve several.
 */
array_request session_request_among(const session *open, bool is_input, int position,
                                    const char *const *paths);

/* From a file of any format. A NumPy file can resize the input. A sound or an animation gives
 * its first step, and leaves a sequence for the rest. */
bool feed_file(session *open, int position, const char *path, const read_options *how);
/* The same from memory. `file` has a terminator beyond its size, and `path` only names it. */
bool feed_bytes(session *open, int position, const char *path, bytes file, const read_options *how);

/* The first step from standard input: a frame, a window of sound, a line or a tensor's bytes. */
bool feed_pipe(session *open, const array_request *request, const read_options *how);
/* As `parse_array`, but the values are pixels if the user has given their scaling. */
bool parse_input(session *open, const array_request *request, const char *path, bytes file,
                 const read_options *how, array *result);
/* Call this after feeding files. It fails if an option for pictures has applied to none of them. */
bool check_options_used(const session *open, const read_options *how);

/* Values that most models accept, which depend only on the seed, the position and the input's type,
 * shape and use: floats from 0 to 1, quantized types over their range, and indices that are in
 * range. To give two models the same real values, copy them over with `store_real`. */
bool feed_generated(session *open, int position, uint64_t seed);
/* Stored values spread evenly over a range, ends included. */
bool feed_uniform(session *open, int position, uint64_t seed, number_range range);

static inline bool is_pipe(const char *path) { return path && path[0] == '-' && !path[1]; }

/* The files of one or more runs. */
typedef struct input_sets {
  size_t count;       /* at least 1 */
  const char **paths; /* [set * input count + position]; NULL for an input that has no file */
  path_list listed;   /* the paths that came from folders */
} input_sets;

/* Sorts [NAME=]FILE arguments into sets. Files with no name take the inputs that are never named,
 * in order, set after set, and a .npz file takes all of those. An input that is named once has that
 * file in every set. A folder stands for the files under it. With `may_lack`, inputs can be left
 * over. Free `sets` even on failure. */
bool assign_inputs(const session *open, text_list files, bool may_lack, input_sets *sets);
void input_sets_free(input_sets *sets);
/* The path "-" is standard input. Inputs that have no file are generated, with the set's number as
 * the seed. */
bool feed_set(session *open, const input_sets *sets, size_t set, const read_options *how);

#endif

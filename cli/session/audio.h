/* Fits a sound to a model's input: rate, channels, and windows of the input's length. */
#ifndef CLI_AUDIO_H
#define CLI_AUDIO_H

#include "formats/arrays.h"
#include "session.h"

/* The rate that the user or the metadata gives, which also says that the input takes samples, or 0.
 */
int stated_rate(session *open, int position, const read_options *how);

/* Fills the requested input with the first window, and leaves a sequence for the rest. A file with
 * no data stands for standard input. */
bool feed_sound(session *open, const array_request *request, const char *path, bytes file,
                const read_options *how);

#endif

/* Fits a sound to a model's input: rate, channels, and windows of the input's length. */
#ifndef CLI_AUDIO_H
#define CLI_AUDIO_H

#include "formats/arrays.h"
#include "session.h"

/* Fills the requested input with the first window. A `rate` of 0 leaves that to the model. */
bool feed_sound(session *open, const array_request *request, const char *path, bytes file,
                int rate);

/* Of the longest sound that an input has; 1 if there is none. */
size_t window_count(const session *open);
/* Moves every input that has a sound to that window, with silence beyond the sound's end. Returns
 * how much of the window is sound, from 0 to 1. */
double feed_window(session *open, size_t window);

#endif

/* The frames of a picture file or a pipe, one at a time. Each function reports its own failure. */
#ifndef CLI_FRAMES_H
#define CLI_FRAMES_H

#include "picture.h"

typedef struct frame_reader frame_reader;

/* Copies the file, and counts its frames. The path is borrowed. Returns NULL on failure. */
frame_reader *frames_from_file(const char *path, bytes file, size_t *count);
/* Reads raw frames, or PPM, PGM, JPEG or PNG files one after another, from standard input. */
frame_reader *frames_from_pipe(const char *name);
/* After the last frame the picture has no samples. A picture lasts until the next call. Free it
 * even on failure. */
bool frames_next(frame_reader *reader, const picture_options *how, picture *image);
/* It also takes NULL. */
void frames_close(frame_reader *reader);

#endif

/* Sound files as samples at a chosen rate. Each function reports its own failure. */
#ifndef CLI_SOUND_H
#define CLI_SOUND_H

#include "common/files.h"

typedef struct sound {
  int rate, channels;
  size_t frames;
  float *samples; /* interleaved, with full scale at 1; the caller frees them, even on failure */
} sound;

bool is_sound(bytes file);
/* If the file has another number of channels, each of those wanted gets their mean. */
bool sound_decode(const char *path, bytes file, int channels, sound *clip);
bool sound_resample(const char *path, sound *clip, int rate);

#endif

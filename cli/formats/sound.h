/* Sounds as samples at a chosen rate, read in pieces. Each function reports its own failure. */
#ifndef CLI_SOUND_H
#define CLI_SOUND_H

#include <stdint.h>

#include "common/files.h"

typedef struct sound_reader sound_reader;

typedef struct sound_form {
  int rate;        /* 0 stands for the file's own */
  int channels;    /* if the file has another number, each of these gets their mean */
  uint64_t frames; /* which opening counts; 0 for a pipe */
} sound_form;

bool is_sound(bytes file);

/* A regular file is opened again by its path, so `file` matters only for other kinds. If it has no
 * data, the sound comes from standard input. The path is borrowed. Returns NULL on failure. */
sound_reader *sound_open(const char *path, bytes file, sound_form *form);
/* Gives interleaved samples with full scale at 1. There are fewer than `wanted` only at the end. */
bool sound_read(sound_reader *reader, float *samples, size_t wanted, size_t *frames);
/* It also takes NULL. */
void sound_close(sound_reader *reader);

#endif

#include "sound.h"

#include <math.h>
#include <samplerate.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_HOURS 48 /* Silence compresses to almost nothing, so a file's size is no bound. */
#define MAX_RATE 1000000
#define BLOCK_FRAMES 256 /* few enough that a live sound is not held up */
#define MAX_TRAILER 65536

struct sound_reader {
  const char *path;
  bytes copy; /* of a file that cannot be opened again */
  sf_count_t at;
  bool is_pipe, has_failed;
  SNDFILE *file;
  SF_INFO format;
  sound_form form;
  SRC_STATE *resampler;
  uint64_t decoded, given; /* frames, before and after resampling */
  float *stored, *mixed;   /* a block with the file's channels, and with those wanted */
};

bool is_sound(bytes file) {
  static const char *const magics[] = {"fLaC",  "OggS",  "caff",  ".snd",
                                       "riff.", "ID3\2", "ID3\3", "ID3\4"};
  for (size_t i = 0; i < COUNT(magics); i++) {
    if (has_magic(file, 0, magics[i])) return true;
  }
  return has_magic(file, 8, "WAVE") || (has_magic(file, 0, "FORM") && has_magic(file, 8, "AIF"));
}

static sf_count_t length_of(void *reader) {
  return (sf_count_t)((sound_reader *)reader)->copy.size;
}
static sf_count_t position_of(void *reader) { return ((sound_reader *)reader)->at; }

static sf_count_t seek(sf_count_t offset, int whence, void *context) {
  sound_reader *from = context;
  sf_count_t base = whence == SEEK_CUR ? from->at : whence == SEEK_END ? length_of(from) : 0, at;
  if (__builtin_add_overflow(base, offset, &at) || at < 0) return -1;
  return from->at = at;
}

static sf_count_t read_bytes(void *to, sf_count_t count, void *context) {
  sound_reader *from = context;
  if (count > length_of(from) - from->at) count = length_of(from) - from->at;
  if (count <= 0) return 0;
  memcpy(to, from->copy.data + from->at, (size_t)count);
  from->at += count;
  return count;
}

static bool start(sound_reader *reader) {
  SF_VIRTUAL_IO calls = {length_of, seek, read_bytes, NULL, position_of};
  if (reader->file) sf_close(reader->file);
  reader->at = 0;
  reader->decoded = 0;
  reader->format = (SF_INFO){0};
  reader->file = reader->is_pipe     ? sf_open_fd(STDIN_FILENO, SFM_READ, &reader->format, false)
                 : reader->copy.data ? sf_open_virtual(&calls, SFM_READ, &reader->format, reader)
                                     : sf_open(reader->path, SFM_READ, &reader->format);
  return reader->file || fail("%s: cannot decode the sound: %s", reader->path, sf_strerror(NULL));
}

/* Decodes up to a block into `mixed`. It returns 0 at the end, and on failure. */
static size_t decode(sound_reader *reader, size_t wanted) {
  if (reader->has_failed) return 0;
  sf_count_t count = sf_readf_float(reader->file, reader->stored,
                                    wanted < BLOCK_FRAMES ? (sf_count_t)wanted : BLOCK_FRAMES);
  if (count <= 0 && sf_error(reader->file)) {
    notice("%s: cannot decode the sound: %s", reader->path, sf_strerror(reader->file));
    reader->has_failed = true;
  }
  int from = reader->format.channels, to = reader->form.channels;
  for (sf_count_t i = 0; i < count; i++, reader->decoded++) {
    const float *frame = reader->stored + i * from;
    double sum = 0;
    for (int c = 0; c < from; c++) sum += frame[c];
    if (!isfinite(sum)) {
      notice("%s: sample %llu is not a finite number", reader->path,
             (unsigned long long)reader->decoded);
      reader->has_failed = true;
      return 0;
    }
    for (int c = 0; c < to; c++)
      reader->mixed[i * to + c] = from == to ? frame[c] : (float)(sum / from);
  }
  return count > 0 ? (size_t)count : 0;
}

static long supply_resampler(void *context, float **samples) {
  sound_reader *reader = context;
  *samples = reader->mixed;
  return (long)decode(reader, BLOCK_FRAMES);
}

static double ratio_of(const sound_reader *reader) {
  return (double)reader->form.rate / reader->format.samplerate;
}

static uint64_t resampled_count(const sound_reader *reader) {
  return reader->decoded ? (uint64_t)fmax(round((double)reader->decoded * ratio_of(reader)), 1) : 0;
}

/* The header's count is only an estimate in some formats, and is missing in others. */
static bool count_frames(sound_reader *reader) {
  uint64_t most = (uint64_t)MAX_HOURS * 3600 * (uint64_t)reader->format.samplerate;
  bool fits = reader->format.frames == SF_COUNT_MAX || (uint64_t)reader->format.frames <= most;
  while (fits && decode(reader, BLOCK_FRAMES)) fits = reader->decoded <= most;
  if (!fits)
    return fail("%s: the sound lasts over %d hours; pipe it to -i -", reader->path, MAX_HOURS);
  reader->form.frames = resampled_count(reader);
  int channels = reader->format.channels;
  return !reader->has_failed &&
         (reader->decoded || fail("%s: the sound has no samples", reader->path)) && start(reader) &&
         (reader->format.channels == channels || fail("%s has changed meanwhile", reader->path));
}

static bool prepare(sound_reader *reader) {
  if (!start(reader)) return false;
  int rate = reader->format.samplerate;
  if (!reader->form.rate) reader->form.rate = rate;
  if (rate > MAX_RATE || !src_is_valid_ratio(ratio_of(reader))) {
    return fail("%s: cannot resample from %d Hz to %d Hz", reader->path, rate, reader->form.rate);
  }
  reader->stored = allocate(BLOCK_FRAMES, (size_t)reader->format.channels * sizeof(float));
  reader->mixed = allocate(BLOCK_FRAMES, (size_t)reader->form.channels * sizeof(float));
  if (!reader->is_pipe && !count_frames(reader)) return false;
  if (rate == reader->form.rate) return true;
  int problem;
  reader->resampler = src_callback_new(supply_resampler, SRC_SINC_MEDIUM_QUALITY,
                                       reader->form.channels, &problem, reader);
  return reader->resampler ||
         fail("%s: cannot resample the sound: %s", reader->path, src_strerror(problem));
}

sound_reader *sound_open(const char *path, bytes file, sound_form *form) {
  sound_reader *reader = allocate(1, sizeof *reader);
  *reader = (sound_reader){.path = path, .is_pipe = !file.data, .form = *form};
  struct stat status;
  if (file.data && (stat(path, &status) != 0 || !S_ISREG(status.st_mode))) {
    reader->copy = (bytes){memcpy(allocate(file.size, 1), file.data, file.size), file.size};
  } else if (file.data) {
    protect_file(path);
  }
  bool is_open = prepare(reader);
  *form = reader->form;
  if (!is_open) sound_close(reader);
  return is_open ? reader : NULL;
}

/* A WAV header cannot promise more than 4 GiB, and libsndfile stops where the header says. */
static bool check_pipe_is_empty(const sound_reader *reader) {
  static char trailer[MAX_TRAILER];
  return fread(trailer, 1, sizeof trailer, stdin) < sizeof trailer ||
         fail("%s goes on beyond the length in its header; send it in the AU format", reader->path);
}

bool sound_read(sound_reader *reader, float *samples, size_t wanted, size_t *frames) {
  size_t channels = (size_t)reader->form.channels, done = 0;
  for (size_t count = 1; count && done < wanted; done += count) {
    float *to = samples + done * channels;
    if (reader->resampler) {
      long made = src_callback_read(reader->resampler, ratio_of(reader), (long)(wanted - done), to);
      count = made > 0 ? (size_t)made : 0;
    } else {
      count = decode(reader, wanted - done);
      memcpy(to, reader->mixed, count * channels * sizeof *to);
    }
  }
  /* The resampler can end a frame early or late, and the length must be the one that was counted.
   */
  uint64_t total = resampled_count(reader),
           left = total > reader->given ? total - reader->given : 0;
  *frames = left < wanted ? (size_t)left : wanted;
  if (done < *frames)
    memset(samples + done * channels, 0, (*frames - done) * channels * sizeof *samples);
  reader->given += *frames;
  return !reader->has_failed && (*frames || !reader->is_pipe || check_pipe_is_empty(reader));
}

void sound_close(sound_reader *reader) {
  if (!reader) return;
  if (reader->file) sf_close(reader->file);
  if (reader->resampler) src_delete(reader->resampler);
  free(reader->copy.data);
  free(reader->stored);
  free(reader->mixed);
  free(reader);
}

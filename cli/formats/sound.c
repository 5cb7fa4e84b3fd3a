#include "sound.h"

#include <math.h>
#include <samplerate.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

/* A gigabyte, or over four hours at 16 kHz. Silence compresses to almost nothing. */
#define MAX_SAMPLES ((size_t)1 << 28)
#define BLOCK_SAMPLES 16384
#define SIZE_SLACK 8 /* some writers count a chunk's own header in its size */

static bool has_at(bytes file, size_t offset, const char *magic) {
  size_t size = strlen(magic);
  return file.size >= offset + size && memcmp(file.data + offset, magic, size) == 0;
}

bool is_sound(bytes file) {
  static const char *const magics[] = {"fLaC",  "OggS",  "caff",  ".snd",
                                       "riff.", "ID3\2", "ID3\3", "ID3\4"};
  for (size_t i = 0; i < COUNT(magics); i++) {
    if (has_at(file, 0, magics[i])) return true;
  }
  return has_at(file, 8, "WAVE") || (has_at(file, 0, "FORM") && has_at(file, 8, "AIF"));
}

typedef struct reader {
  bytes file;
  sf_count_t at;
} reader;

static sf_count_t length_of(void *context) { return (sf_count_t)((reader *)context)->file.size; }
static sf_count_t position_of(void *context) { return ((reader *)context)->at; }

static sf_count_t seek(sf_count_t offset, int whence, void *context) {
  reader *from = context;
  sf_count_t base = whence == SEEK_CUR ? from->at : whence == SEEK_END ? length_of(from) : 0, at;
  if (__builtin_add_overflow(base, offset, &at) || at < 0) return -1;
  return from->at = at;
}

static sf_count_t read_bytes(void *to, sf_count_t count, void *context) {
  reader *from = context;
  if (count > length_of(from) - from->at) count = length_of(from) - from->at;
  if (count <= 0) return 0;
  memcpy(to, from->file.data + from->at, (size_t)count);
  from->at += count;
  return count;
}

static bool make_room(const char *path, sound *clip, size_t *capacity, size_t more) {
  size_t needed = (clip->frames + more) * (size_t)clip->channels;
  if (needed <= *capacity) return true;
  if (needed > MAX_SAMPLES) return fail("%s: the sound is too long; cut it into parts", path);
  *capacity = needed < MAX_SAMPLES / 2 ? 2 * needed : MAX_SAMPLES;
  float *larger = realloc(clip->samples, *capacity * sizeof *larger);
  if (larger) clip->samples = larger;
  return larger || fail("%s: out of memory", path);
}

static bool add_frame(const char *path, sound *clip, const float *frame, int channels) {
  double sum = 0;
  for (int c = 0; c < channels; c++) sum += frame[c];
  if (!isfinite(sum)) return fail("%s: sample %zu is not a finite number", path, clip->frames);
  float *to = clip->samples + clip->frames++ * (size_t)clip->channels;
  for (int c = 0; c < clip->channels; c++) {
    to[c] = channels == clip->channels ? frame[c] : (float)(sum / channels);
  }
  return true;
}

/* The header's count of frames is not trusted with memory. */
static bool read_frames(const char *path, SNDFILE *file, const SF_INFO *format, sound *clip) {
  float block[BLOCK_SAMPLES];
  size_t capacity = 0;
  for (sf_count_t count;
       (count = sf_readf_float(file, block, BLOCK_SAMPLES / format->channels)) > 0;) {
    if (!make_room(path, clip, &capacity, (size_t)count)) return false;
    for (sf_count_t i = 0; i < count; i++) {
      if (!add_frame(path, clip, block + i * format->channels, format->channels)) return false;
    }
  }
  if (sf_error(file)) return fail("%s: cannot decode the sound: %s", path, sf_strerror(file));
  return clip->frames || fail("%s: the sound has no samples", path);
}

/* Recorders that were stopped, and programs that write to a pipe, leave such files. libsndfile
 * mends most formats' length, and tells of it only in its log: "data : 900 (should be 400)". */
static bool ends_early(SNDFILE *file, const SF_INFO *format, size_t frames) {
  static const char remark[] = " (should be ";
  char log[4096] = "";
  sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
  if (strstr(log, "truncated") || (sf_count_t)frames < format->frames) return true;
  for (char *rest, *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    const char *claimed = strchr(line, ':'), *actual = strstr(line, remark);
    if (!claimed || !actual || strstr(line, "Bytes/sec")) continue;
    if (strtod(claimed + 1, NULL) > strtod(actual + strlen(remark), NULL) + SIZE_SLACK) return true;
  }
  return false;
}

bool sound_decode(const char *path, bytes file, int channels, sound *clip) {
  SF_VIRTUAL_IO calls = {length_of, seek, read_bytes, NULL, position_of};
  reader from = {file, 0};
  SF_INFO format = {0};
  SNDFILE *opened = sf_open_virtual(&calls, SFM_READ, &format, &from);
  *clip = (sound){.rate = format.samplerate, .channels = channels};
  if (!opened) return fail("%s: cannot decode the sound: %s", path, sf_strerror(NULL));
  bool decoded = read_frames(path, opened, &format, clip);
  if (decoded && ends_early(opened, &format, clip->frames)) {
    notice("%s: the sound is shorter than its header says, and ends after %.2f s", path,
           (double)clip->frames / clip->rate);
  }
  sf_close(opened);
  return decoded;
}

bool sound_resample(const char *path, sound *clip, int rate) {
  if (rate == clip->rate) return true;
  double ratio = (double)rate / clip->rate, frames = fmax(round((double)clip->frames * ratio), 1);
  if (!src_is_valid_ratio(ratio) || frames * clip->channels > (double)MAX_SAMPLES) {
    return fail("%s: cannot resample %zu samples from %d Hz to %d Hz", path, clip->frames,
                clip->rate, rate);
  }
  SRC_DATA job = {
      .data_in = clip->samples,
      .data_out = try_allocate(path, (size_t)frames * (size_t)clip->channels, sizeof(float)),
      .input_frames = (long)clip->frames,
      .output_frames = (long)frames,
      .src_ratio = ratio};
  if (!job.data_out) return false;
  int problem = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, clip->channels);
  free(clip->samples);
  *clip = (sound){rate, clip->channels, (size_t)frames, job.data_out};
  return !problem || fail("%s: cannot resample the sound: %s", path, src_strerror(problem));
}

#define _GNU_SOURCE /* for F_SETPIPE_SZ */
#include "frames.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PIPED_FRAME ((size_t)256 << 20)
#define PIPE_SIZE (1 << 20)
#define READ_SIZE ((size_t)1 << 16)
#define MAGIC_SIZE 12

/* A file or a pipe holds one or more pieces, and each piece is an encoded picture. */
struct frame_reader {
  const char *path;
  bool is_pipe;
  char *buffer;
  size_t capacity;
  bytes left; /* what has been read into the buffer and is not yet decoded */
  picture_file piece;
};

typedef struct extent {
  size_t size;   /* of the piece; more than there is if it goes on */
  bool is_photo; /* a JPEG with a camera's data, whose previews and depth maps follow it */
  bool is_animated_png;
} extent;

static size_t big_endian(const char *at, int size) {
  size_t value = 0;
  for (int i = 0; i < size; i++) value = value << 8 | (unsigned char)at[i];
  return value;
}

static extent jpeg_extent(bytes data) {
  enum {
    FIRST_SEGMENT = 0xc0,
    FIRST_RESTART = 0xd0,
    END = 0xd9,
    EXIF = 0xe1,
    MPF = 0xe2,
    FILL = 0xff
  };
  extent found = {.size = data.size + 1};
  for (size_t at = 2; at + 1 < data.size;) {
    const char *next = memchr(data.data + at, FILL, data.size - at - 1);
    if (!next) break;
    at = (size_t)(next - data.data) + 1;
    size_t marker = big_endian(data.data + at, 1);
    if (marker == END) return (extent){.size = at + 1, .is_photo = found.is_photo};
    bool has_length =
        marker >= FIRST_SEGMENT && marker != FILL && (marker < FIRST_RESTART || marker > END);
    found.is_photo |= marker == EXIF || marker == MPF;
    if (has_length) at += at + 2 < data.size ? 1 + big_endian(data.data + at + 1, 2) : 2;
  }
  return found;
}

static extent png_extent(bytes data) {
  enum { SIGNATURE = 8, CHUNK_OVERHEAD = 12 };
  extent found = {.size = data.size + 1};
  for (size_t at = SIGNATURE; data.size >= at + CHUNK_OVERHEAD;) {
    size_t length = big_endian(data.data + at, 4);
    if (length > data.size - at - CHUNK_OVERHEAD) break;
    if (has_magic(data, at + 4, "acTL"))
      found.is_animated_png = big_endian(data.data + at + 8, 4) > 1;
    bool is_last = has_magic(data, at + 4, "IEND");
    at += length + CHUNK_OVERHEAD;
    if (is_last) return (extent){.size = at, .is_animated_png = found.is_animated_png};
  }
  return found;
}

/* A piece in any other format lasts to the end. */
static extent extent_of(bytes data) {
  if (has_magic(data, 0, "\xff\xd8\xff")) return jpeg_extent(data);
  if (has_magic(data, 0, "\x89PNG")) return png_extent(data);
  netpbm_header header = netpbm_header_of(data);
  if (!header.size || data.data[1] < '5') return (extent){.size = data.size + 1};
  double row = (double)header.width * (data.data[1] == '6' ? 3 : 1) * (header.white > 255 ? 2 : 1);
  double size = (double)header.size + row * (double)header.height;
  return (extent){.size = size < INT32_MAX ? (size_t)size : INT32_MAX};
}

static bytes take(bytes *left, size_t size) {
  bytes taken = {left->data, size < left->size ? size : left->size};
  *left = (bytes){left->data + taken.size, left->size - taken.size};
  return taken;
}

/* In a file, what follows a piece is ignored unless it is another frame. */
static bool take_piece(frame_reader *reader, extent found, bytes *piece) {
  *piece = take(&reader->left, found.size);
  bool is_followed =
      !found.is_photo && is_picture(reader->left) && *reader->left.data == *piece->data;
  if (!reader->is_pipe && !is_followed) reader->left.size = 0;
  return !found.is_animated_png ||
         fail(
             "%s is an animated PNG; ffmpeg can pipe in its frames:"
             "\n  ffmpeg -i FILE -f image2pipe -c:v ppm - | twite run MODEL -i -",
             reader->path);
}

frame_reader *frames_from_file(const char *path, bytes file, size_t *count) {
  frame_reader *reader = allocate(1, sizeof *reader);
  char *copy = memcpy(allocate(file.size + 1, 1), file.data, file.size);
  *reader = (frame_reader){.path = path, .buffer = copy, .left = {copy, file.size}};
  bytes piece;
  bool opened = take_piece(reader, extent_of(reader->left), &piece) &&
                picture_open(path, piece, &reader->piece);
  frame_reader ahead = *reader;
  for (*count = (size_t)reader->piece.pages; opened && ahead.left.size; ++*count) {
    opened = take_piece(&ahead, extent_of(ahead.left), &piece);
  }
  if (!opened) frames_close(reader);
  return opened ? reader : NULL;
}

frame_reader *frames_from_pipe(const char *name) {
#ifdef F_SETPIPE_SZ
  fcntl(STDIN_FILENO, F_SETPIPE_SZ, PIPE_SIZE); /* The writer can then work frames ahead. */
#endif
  frame_reader *reader = allocate(1, sizeof *reader);
  *reader = (frame_reader){.path = name, .is_pipe = true, .buffer = allocate(1, 1)};
  reader->left.data = reader->buffer;
  return reader;
}

/* Waits until `size` bytes are at hand, or the pipe has ended. It reads at most `slack` more. */
static bool gather(frame_reader *reader, size_t size, size_t slack) {
  if (reader->left.size >= size) return true;
  if (size > MAX_PIPED_FRAME) return fail("%s: a frame is over the limit of 256 MiB", reader->path);
  if (reader->left.data != reader->buffer)
    memmove(reader->buffer, reader->left.data, reader->left.size);
  if (size + slack > reader->capacity) {
    reader->capacity = 2 * (size + slack);
    char *larger = realloc(reader->buffer, reader->capacity);
    if (!larger) exit_for_memory();
    reader->buffer = larger;
  }
  for (reader->left.data = reader->buffer; reader->left.size < size;) {
    size_t have = reader->left.size;
    ssize_t got = read(STDIN_FILENO, reader->buffer + have, size + slack - have);
    if (got == 0) break;
    if (got < 0 && errno != EINTR)
      return fail("%s: cannot read it: %s", reader->path, strerror(errno));
    if (got > 0) reader->left.size += (size_t)got;
  }
  return true;
}

static bool gather_piece(frame_reader *reader, const picture_options *how, extent *found) {
  if (!gather(reader, MAGIC_SIZE, READ_SIZE)) return false;
  if (reader->left.size && !is_picture(reader->left)) {
    return fail(
        "%s: the next bytes are no picture file. For raw RGB frames, add their size, as in "
        "--frame-size %dx%d; for the tensor's own bytes, add --input-format raw",
        reader->path, how->needed_width > 0 ? how->needed_width : 640,
        how->needed_height > 0 ? how->needed_height : 480);
  }
  while ((*found = extent_of(reader->left)).size > reader->left.size) {
    if (!gather(reader, found->size, found->size == reader->left.size + 1 ? PIPE_SIZE : 0))
      return false;
    if (reader->left.size < found->size) break;
  }
  return true;
}

static bool take_raw(frame_reader *reader, long width, long height, picture *image) {
  size_t row_size = 3 * (size_t)width, size = row_size * (size_t)height;
  if (reader->left.size < size) {
    return fail("%s ends after %zu of the %zu bytes of a %ldx%ld RGB frame", reader->path,
                reader->left.size, size, width, height);
  }
  *image = (picture){(int)width,
                     (int)height,
                     3,
                     .white = UINT8_MAX,
                     .row_size = row_size,
                     .samples = (const uint8_t *)take(&reader->left, size).data};
  return true;
}

bool frames_next(frame_reader *reader, const picture_options *how, picture *image) {
  *image = (picture){0};
  if (reader->is_pipe && how->raw_width) {
    return gather(reader, 3 * (size_t)how->raw_width * (size_t)how->raw_height, 0) &&
           (!reader->left.size || take_raw(reader, how->raw_width, how->raw_height, image));
  }
  if (reader->piece.next_page == reader->piece.pages) {
    picture_close(&reader->piece);
    extent found = extent_of(reader->left);
    if (reader->is_pipe && !gather_piece(reader, how, &found)) return false;
    if (!reader->left.size) return true;
    /* The usual PPM is a raw frame after a header, and a live stream has no time for more. */
    netpbm_header header = netpbm_header_of(reader->left);
    if (reader->is_pipe && header.white == UINT8_MAX && reader->left.data[1] == '6') {
      take(&reader->left, header.size);
      return take_raw(reader, header.width, header.height, image);
    }
    bytes piece;
    if (!take_piece(reader, found, &piece) || !picture_open(reader->path, piece, &reader->piece)) {
      return false;
    }
  }
  return picture_next(reader->path, &reader->piece, how, image);
}

void frames_close(frame_reader *reader) {
  if (!reader) return;
  picture_close(&reader->piece);
  free(reader->buffer);
  free(reader);
}

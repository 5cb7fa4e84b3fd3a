#include "model/source.h"

#include <string.h>

#include "base/error.h"
#include "base/numeric.h"

/* Up to this size, reading a file costs less than guarding a mapping of it. */
#define LARGEST_COPY ((uint64_t)384 << 10)
/* Below this size, the pages are not worth the faults that bring some of them back. */
#define SMALLEST_EVICTION ((size_t)32 << 20)

static bool fail_to(const char *action, const tw_os_failure *failure, twite_error *error) {
  return tw_fail(error, failure->is_out_of_memory ? TWITE_OUT_OF_MEMORY : TWITE_IO_ERROR,
                 "cannot %s the file: %s", action, failure->reason);
}

static bool read_whole(tw_source *source, const tw_file *file, twite_error *error) {
  if (file->size > PTRDIFF_MAX) {
    return tw_fail(error, TWITE_OUT_OF_MEMORY, "the file is larger than the address space");
  }
  if (!tw_buffer_reserve(&source->copy, (size_t)file->size)) return tw_fail_memory(error);
  source->bytes = (tw_bytes){source->copy.data, (size_t)file->size};
  tw_os_failure failure;
  return tw_file_read(file, source->copy.data, &failure) || fail_to("read", &failure, error);
}

bool tw_source_open(tw_source *source, const char *path, twite_error *error) {
  tw_file file;
  tw_os_failure failure;
  if (!tw_file_open(&file, path, &failure)) return fail_to("open", &failure, error);
  if (file.size > LARGEST_COPY && file.size <= PTRDIFF_MAX) {
    source->bytes.size = (size_t)file.size;
    source->mapping = tw_mapping_open(&file, &source->bytes.data);
    if (source->mapping) return true;
  }
  bool is_read = read_whole(source, &file, error);
  tw_file_close(&file);
  return is_read;
}

bool tw_fail_overwritten(twite_error *error) {
  return tw_fail(error, TWITE_IO_ERROR,
                 "the model's file was overwritten while it was loaded; load it again");
}

bool tw_source_adopt(tw_source *source, tw_bytes bytes, twite_ownership ownership,
                     twite_error *error) {
  source->bytes = bytes;
  if (ownership == TWITE_BORROW || bytes.size == 0) return true;
  if (!tw_buffer_reserve(&source->copy, bytes.size)) return tw_fail_memory(error);
  source->bytes.data = memcpy(source->copy.data, bytes.data, bytes.size);
  return true;
}

void tw_source_close(tw_source *source) {
  if (!source->is_borrowed) tw_mapping_close(source->mapping);
  tw_buffer_free(&source->copy);
}

void tw_source_evict(const tw_source *source) {
  if (source->bytes.size < SMALLEST_EVICTION) return;
  tw_mapping_evict(source->mapping, source->bytes.data, source->bytes.size);
}

static bool has_at(tw_bytes bytes, size_t at, const char *magic) {
  return bytes.size >= at + strlen(magic) && memcmp(bytes.data + at, magic, strlen(magic)) == 0;
}

/* Both are protocol buffers that open with a small number in field 1. ONNX's is its IR version. */
static const char *protobuf_kind(tw_bytes bytes) {
  if (bytes.size < 3 || bytes.data[0] != 0x08 || bytes.data[1] > 0x20) return NULL;
  if (!bytes.data[2] || !strchr("\x12\x1a\x22\x28\x32\x3a\x42", bytes.data[2])) return NULL;
  return bytes.data[1] == 1 ? "a TensorFlow SavedModel; convert it to .tflite first"
                            : "an ONNX model; convert it to .tflite first";
}

static const char *foreign_kind(tw_bytes bytes) {
  static const struct {
    size_t at;
    const char *magic, *kind;
  } formats[] = {
      {0, "version https://git-lfs", "a Git LFS pointer; run 'git lfs pull' to get the model"},
      {0, "\x89HDF\r\n", "a Keras (HDF5) model; convert it to .tflite first"},
      {0, "PK\x03\x04", "a zip archive"},
      {0, "\x1f\x8b", "gzip-compressed; unpack it first"},
      {0, "GGUF", "a GGUF model"},
      {0, "<!", "a web page; download the raw file instead"},
      {0, "<html", "a web page; download the raw file instead"},
      {4, "ORTM", "an ONNX Runtime model; convert it to .tflite first"},
      {4, "ARMN", "an Arm NN network; use the .tflite file that it was made from"},
  };
  for (size_t i = 0; i < TW_COUNT(formats); i++) {
    if (has_at(bytes, formats[i].at, formats[i].magic)) return formats[i].kind;
  }
  return protobuf_kind(bytes);
}

bool tw_is_tflite(tw_bytes bytes) { return has_at(bytes, 4, "TFL3"); }

bool tw_source_identify(const tw_source *source, twite_error *error) {
  tw_bytes bytes = source->bytes;
  if (tw_is_tflite(bytes)) return true;
  if (bytes.size == 0) return tw_fail(error, TWITE_BAD_MODEL, "the file is empty");
  const char *kind = foreign_kind(bytes);
  if (kind) return tw_fail(error, TWITE_BAD_MODEL, "not a TensorFlow Lite model: it is %s", kind);
  if (bytes.size < 8) {
    return tw_fail(error, TWITE_BAD_MODEL, "the file is truncated: it has only %zu bytes",
                   bytes.size);
  }
  return tw_fail(error, TWITE_BAD_MODEL,
                 "not a TensorFlow Lite model: it lacks the identifier TFL3 at byte 4");
}

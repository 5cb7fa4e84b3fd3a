#include "model/reader.h"

#include "base/numeric.h"

#define ALLOWANCE ((size_t)1 << 20)
#define VISITS_PER_FILE_BYTE 4
#define VISITS_PER_TABLE 32
#define MEMORY_PER_FILE_BYTE 32
/* A large file gets this much, and room to copy constants that are misaligned. */
#define MOST_MEMORY ((size_t)512 << 20)

static size_t times_file(const tw_reader *reader, size_t factor, size_t extra) {
  return tw_size_add(tw_size_multiply(reader->model->source.bytes.size, factor), extra);
}

static bool refuse_excess(tw_reader *reader) {
  return tw_malformed(reader, "it describes far more than a file of its size can hold");
}

bool tw_reader_visit(tw_reader *reader, size_t bytes) {
  reader->visited = tw_size_add(reader->visited, bytes);
  return reader->visited <= times_file(reader, VISITS_PER_FILE_BYTE, ALLOWANCE) ||
         refuse_excess(reader);
}

const char *tw_reader_string(tw_reader *reader, tw_fb_table table, int slot) {
  const char *text = tw_fb_string(table, slot);
  if (!text) return "";
  size_t length = strlen(text);
  return tw_reader_visit(reader, length) ? tw_reader_keep(reader, text, length + 1, 1) : NULL;
}

bool tw_reader_count(tw_reader *reader, size_t *total, size_t count, const char *what) {
  *total += count;
  if (*total <= TW_MAX_COUNT) return tw_reader_visit(reader, count * VISITS_PER_TABLE);
  return tw_fail(reader->error, TWITE_UNSUPPORTED, "the model has more than %zu %s", TW_MAX_COUNT,
                 what);
}

void *tw_reader_allocate(tw_reader *reader, size_t count, size_t size) {
  twite_model *model = reader->model;
  size_t wanted = tw_size_add(model->region.total, tw_size_multiply(count, size));
  if (wanted > times_file(reader, MEMORY_PER_FILE_BYTE, ALLOWANCE) ||
      wanted > times_file(reader, 2, MOST_MEMORY)) {
    (void)refuse_excess(reader);
    return NULL;
  }
  void *block = tw_region_allocate(&model->region, count, size);
  if (!block) (void)tw_fail_memory(reader->error);
  return block;
}

static const void *copy_of(tw_reader *reader, const void *items, size_t bytes) {
  void *copy = tw_reader_allocate(reader, bytes, 1);
  if (copy && items) memcpy(copy, items, bytes);
  return copy;
}

const void *tw_reader_align(tw_reader *reader, const void *items, size_t bytes, size_t alignment) {
  return items && (uintptr_t)items % alignment == 0 ? items : copy_of(reader, items, bytes);
}

const void *tw_reader_keep(tw_reader *reader, const void *items, size_t bytes, size_t alignment) {
  return reader->model->source.mapping ? copy_of(reader, items, bytes)
                                       : tw_reader_align(reader, items, bytes, alignment);
}

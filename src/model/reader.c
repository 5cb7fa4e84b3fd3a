#include "model/reader.h"

#include "base/numeric.h"

#define MEMORY_PER_FILE_BYTE 32
#define MEMORY_ALLOWANCE ((size_t)1 << 20)

void *tw_reader_allocate(tw_reader *reader, size_t count, size_t size) {
  twite_model *model = reader->model;
  size_t ration = tw_size_multiply(model->source.bytes.size, MEMORY_PER_FILE_BYTE);
  size_t wanted = tw_size_add(model->region.total, tw_size_multiply(count, size));
  if (wanted > tw_size_add(ration, MEMORY_ALLOWANCE)) {
    (void)tw_malformed(reader, "it describes far more than a file of its size can hold");
    return NULL;
  }
  void *block = tw_region_allocate(&model->region, count, size);
  if (!block) (void)tw_fail_memory(reader->error);
  return block;
}

const void *tw_reader_align(tw_reader *reader, const void *items, size_t bytes, size_t alignment) {
  if (items && (uintptr_t)items % alignment == 0) return items;
  void *copy = tw_reader_allocate(reader, bytes, 1);
  if (copy && items) memcpy(copy, items, bytes);
  return copy;
}

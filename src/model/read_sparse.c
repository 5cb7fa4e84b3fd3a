/* Checks a sparse constant and expands it. The values are the leaves of a tree with one level for
 * each dimension and each dimension of a block. A level holds all its indices, or lists some. */
#include "base/numeric.h"
#include "model/reader.h"

enum { TRAVERSAL_ORDER, BLOCK_MAP, LEVELS };
enum { FORMAT, DENSE_SIZE, SEGMENTS_TAG, SEGMENTS, INDICES_TAG, INDICES };
enum { FORMAT_DENSE, FORMAT_LISTED };

/* A few bytes can describe any number of zeros. */
#define DENSE_BYTES_PER_FILE_BYTE 1024
#define DENSE_ALLOWANCE ((size_t)16 << 20)
/* That ratio alone would still let a modest file fill the machine. */
#define LARGE_DENSE_BYTES_PER_FILE_BYTE 16
#define LARGE_DENSE_ALLOWANCE ((size_t)256 << 20)

/* A negative number reads as a very large one. */
static size_t number_at(tw_numbers list, size_t i) {
  uint32_t value = 0;
  memcpy(&value, list.items + i * list.width, list.width);
  return value;
}

static tw_numbers read_numbers(tw_fb_table table, int slot, size_t width) {
  tw_fb_vector stored = tw_fb_items(table, slot, width);
  return (tw_numbers){stored.items, stored.count, width};
}

/* The union's members are lists of int32, uint16 and uint8. Any other reads as empty. */
static tw_numbers read_index_union(tw_fb_table table, int tag_slot) {
  uint64_t tag = tw_fb_unsigned(table, tag_slot, 1);
  if (tag < 1 || tag > 3) return (tw_numbers){0};
  return read_numbers(tw_fb_child(table, tag_slot + 1), 0, (size_t)8 >> tag);
}

typedef struct level {
  size_t extent;
  size_t stride; /* in the dense tensor */
  bool is_listed;
  tw_numbers segments, indices;
} level;

typedef struct tree {
  level levels[TW_MAX_SPARSE_LEVELS];
  size_t level_count;
  size_t bits;
  const uint8_t *values;
  uint8_t *dense;
} tree;

/* Works out the extent and the stride of each level. */
static bool lay_out(tw_reader *reader, const tw_sparsity *stored, const tw_shape *shape,
                    tree *sparse) {
  tw_numbers order = stored->order, block_map = stored->block_map;
  size_t rank = (size_t)shape->rank;
  if (block_map.count > rank || order.count != rank + block_map.count ||
      stored->level_count != order.count) {
    return tw_malformed(reader,
                        "it orders %zu dimensions and describes %zu, but has %zu and %zu "
                        "more in its blocks",
                        order.count, stored->level_count, rank, block_map.count);
  }
  size_t extents[TWITE_MAX_RANK], strides[TWITE_MAX_RANK];
  for (int d = 0; d < shape->rank; d++) {
    extents[d] = (size_t)shape->dims[d];
    strides[d] = tw_shape_span(shape, d + 1, shape->rank);
  }
  bool seen[TW_MAX_SPARSE_LEVELS] = {false};
  sparse->level_count = order.count;
  /* Blocks come last, and are cut out of their dimensions first. */
  for (size_t i = order.count; i-- > 0;) {
    size_t named = number_at(order, i);
    if (named >= order.count || seen[named] || (named < rank) != (i < rank)) {
      return tw_malformed(reader, "its traversal order is not a permutation with the blocks last");
    }
    seen[named] = true;
    size_t d = i < rank ? named : number_at(block_map, named - rank);
    if (d >= rank) return tw_malformed(reader, "a block lies in dimension %zu of %zu", d, rank);
    size_t block = stored->levels[i].dense_size;
    sparse->levels[i] = (level){.extent = i < rank ? extents[d] : block, .stride = strides[d]};
    if (i < rank) continue;
    if (block == 0 || block > extents[d] || extents[d] % block != 0) {
      return tw_malformed(reader, "blocks of %zu do not tile dimension %zu of shape %s", block, d,
                          TW_SHAPE_TEXT(shape));
    }
    extents[d] /= block;
    strides[d] *= block;
  }
  return true;
}

/* Turns `nodes` from the number on the level above into the number on this one. */
static bool read_level(tw_reader *reader, const tw_sparse_level *record, level *own,
                       size_t *nodes) {
  uint32_t format = record->format;
  if (format == FORMAT_DENSE) {
    size_t size = record->dense_size;
    *nodes *= own->extent;
    return size == own->extent ||
           tw_malformed(reader, "its size is %zu, but must be %zu", size, own->extent);
  }
  if (format != FORMAT_LISTED) return tw_malformed(reader, "its format %d is unknown", (int)format);
  own->is_listed = true;
  own->segments = record->segments;
  own->indices = record->indices;
  if (own->segments.count <= *nodes || number_at(own->segments, 0) != 0) {
    return tw_malformed(reader, "it needs %zu segment bounds, starting at 0", *nodes + 1);
  }
  if (!tw_reader_visit(reader, *nodes)) return false;
  size_t end = 0;
  for (size_t i = 1; i <= *nodes; i++) {
    size_t start = end;
    end = number_at(own->segments, i);
    if (end < start || end - start > own->extent || end > own->indices.count) {
      return tw_malformed(reader, "segment %zu runs from %zu to %zu, of %zu indices", i - 1, start,
                          end, own->indices.count);
    }
  }
  if (!tw_reader_visit(reader, end)) return false;
  for (size_t i = 0; i < end; i++) {
    size_t index = number_at(own->indices, i);
    if (index < own->extent) continue;
    return tw_malformed(reader, "index %zu is not below %zu", index, own->extent);
  }
  *nodes = end;
  return true;
}

static void copy_value(const tree *sparse, size_t from, size_t to) {
  size_t bits = sparse->bits, size = bits / 8;
  if (size) {
    memcpy(sparse->dense + to * size, sparse->values + from * size, size);
    return;
  }
  unsigned field = sparse->values[from * bits / 8] >> from * bits % 8 & ((1u << bits) - 1);
  sparse->dense[to * bits / 8] |= (uint8_t)(field << to * bits % 8);
}

static void scatter(const tree *sparse, size_t depth, size_t node, size_t at) {
  if (depth == sparse->level_count) {
    copy_value(sparse, node, at);
    return;
  }
  const level *own = &sparse->levels[depth];
  size_t first = own->is_listed ? number_at(own->segments, node) : node * own->extent;
  size_t end = own->is_listed ? number_at(own->segments, node + 1) : first + own->extent;
  for (size_t child = first; child < end; child++) {
    size_t index = own->is_listed ? number_at(own->indices, child) : child - first;
    scatter(sparse, depth + 1, child, at + index * own->stride);
  }
}

static bool allocate_dense(tw_reader *reader, tw_tensor *tensor) {
  twite_model *model = reader->model;
  size_t file = model->source.bytes.size;
  size_t small = tw_size_add(tw_size_multiply(file, DENSE_BYTES_PER_FILE_BYTE), DENSE_ALLOWANCE);
  size_t large =
      tw_size_add(tw_size_multiply(file, LARGE_DENSE_BYTES_PER_FILE_BYTE), LARGE_DENSE_ALLOWANCE);
  if (tw_size_add(model->expanded.total, tensor->bytes) > TW_MIN(small, large)) {
    return tw_fail(reader->error, TWITE_UNSUPPORTED,
                   "it would expand to over %d times the size of the file",
                   small < large ? DENSE_BYTES_PER_FILE_BYTE : LARGE_DENSE_BYTES_PER_FILE_BYTE);
  }
  tensor->data = tw_region_allocate(&model->expanded, tensor->bytes, 1);
  return tensor->data || tw_fail_memory(reader->error);
}

bool tw_give_sparse(tw_reader *reader, const tw_sparsity *sparsity, tw_bytes stored,
                    tw_tensor *tensor) {
  if (tensor->type == TWITE_STRING) return tw_malformed(reader, "strings cannot be sparse");
  tree sparse = {.bits = tw_type_bits(tensor->type), .values = stored.data};
  if (!lay_out(reader, sparsity, &tensor->shape, &sparse) || !allocate_dense(reader, tensor)) {
    return false;
  }
  size_t leaves = 1;
  for (size_t i = 0; i < sparse.level_count; i++) {
    if (read_level(reader, &sparsity->levels[i], &sparse.levels[i], &leaves)) continue;
    tw_error_prepend(reader->error, "sparse dimension %zu: ", i);
    return false;
  }
  if (tw_size_multiply(leaves, sparse.bits) > tw_size_multiply(stored.size, 8)) {
    return tw_malformed(reader, "it lists %zu values, but its buffer has only %zu bytes", leaves,
                        stored.size);
  }
  if (!tw_reader_visit(reader, leaves / 2)) return false;
  sparse.dense = tensor->data;
  if (leaves > 0) scatter(&sparse, 0, 0, 0);
  return true;
}

bool tw_read_sparse(tw_reader *reader, tw_fb_table table, tw_bytes stored, tw_tensor *tensor) {
  tw_fb_vector records = tw_fb_tables(table, LEVELS);
  tw_sparsity sparsity = {.order = read_numbers(table, TRAVERSAL_ORDER, 4),
                          .block_map = read_numbers(table, BLOCK_MAP, 4),
                          .level_count = records.count};
  for (size_t i = 0; i < TW_MIN(records.count, TW_MAX_SPARSE_LEVELS); i++) {
    tw_fb_table record = tw_fb_table_at(records, i);
    tw_sparse_level *own = &sparsity.levels[i];
    own->format = (uint32_t)tw_fb_unsigned(record, FORMAT, 1);
    own->dense_size = (uint32_t)tw_fb_unsigned(record, DENSE_SIZE, 4);
    if (own->format != FORMAT_LISTED) continue;
    own->segments = read_index_union(record, SEGMENTS_TAG);
    own->indices = read_index_union(record, INDICES_TAG);
  }
  return tw_give_sparse(reader, &sparsity, stored, tensor);
}

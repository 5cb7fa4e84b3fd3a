/* WHERE: the coordinates of the elements that are not zero. */
#include "ops/op.h"

#define BATCH ((size_t)512)

/* Sets a flag for each element from `first` on, and returns how many of them are 1. */
static size_t flag_nonzero(const tw_tensor *input, size_t first, size_t count,
                           uint8_t *restrict flags) {
#define EACH(type) \
  for (size_t i = 0; i < count; i++) flags[i] = ((const type *)data)[first + i] != 0; \
  break
  const void *data = input->data;
  switch (input->type) {
    case TWITE_FLOAT32: EACH(float);
    case TWITE_FLOAT64: EACH(double);
    case TWITE_INT16: EACH(uint16_t);
    case TWITE_INT32:
    case TWITE_UINT32: EACH(uint32_t);
    case TWITE_INT64: /* in halves, which more instruction sets can compare */
      for (size_t i = 0; i < count; i++) {
        uint64_t x = ((const uint64_t *)data)[first + i];
        flags[i] = (uint32_t)(x | x >> 32) != 0;
      }
      break;
    default: EACH(uint8_t);
  }
#undef EACH
  uint16_t found = 0;
  for (size_t i = 0; i < count; i++) found += flags[i];
  return found;
}

/* The coordinates of one element. */
typedef struct place {
  size_t element;
  int64_t indices[TWITE_MAX_RANK];
} place;

/* Only a move past the end of the next row needs a division. */
static inline void move_on(const tw_shape *shape, place *p, size_t element, int64_t *copy) {
  uint64_t carry = element - p->element;
  p->element = element;
  for (int d = shape->rank - 1; d >= 0; d--) {
    uint64_t extent = (uint64_t)shape->dims[d], index = (uint64_t)p->indices[d] + carry;
    carry = index < 2 * extent ? index >= extent : index / extent;
    copy[d] = p->indices[d] = (int64_t)(index - carry * extent);
  }
}

static void list_nonzero(const tw_tensor *input, int64_t *coordinates) {
  const tw_shape shape = input->shape;
  place p = {0};
  for (size_t first = 0, total = tw_shape_count(&shape); first < total; first += BATCH) {
    uint8_t flags[BATCH] = {0};
    flag_nonzero(input, first, TW_MIN(total - first, BATCH), flags);
    for (size_t at = 0; at < BATCH; at += 64) {
      uint64_t bits = 0;
      for (size_t i = 0; i < 64; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + at + i, sizeof eight);
        bits |= eight * 0x0102040810204080 >> 56 << i; /* which packs the eight flags in order */
      }
      for (; bits != 0; bits &= bits - 1, coordinates += shape.rank) {
        move_on(&shape, &p, first + at + (size_t)__builtin_ctzll(bits), coordinates);
      }
    }
  }
}

static size_t count_nonzero(const tw_tensor *input) {
  uint8_t flags[BATCH];
  size_t found = 0;
  for (size_t first = 0, total = tw_tensor_count(input); first < total; first += BATCH) {
    found += flag_nonzero(input, first, TW_MIN(total - first, BATCH), flags);
  }
  return found;
}

static bool run_where(tw_call *call) {
  const tw_tensor *input = call->inputs[0];
  tw_shape shape = {0};
  if (!tw_append_dim(call, &shape, (int64_t)count_nonzero(input)) ||
      !tw_append_dim(call, &shape, input->shape.rank) || !tw_resize_output(call, 0, &shape)) {
    return false;
  }
  if (call->outputs[0]->bytes > 0) list_nonzero(input, call->outputs[0]->data);
  return true;
}

const tw_op tw_op_WHERE = {
    .types = "bool|float32|int8|uint8|int16|int32|uint32|int64 > int64",
    .wider_types = "float64 > int64",
    .flags = TW_OP_DATA_SHAPED,
    .run = run_where,
};

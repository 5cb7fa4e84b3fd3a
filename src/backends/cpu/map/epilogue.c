#include "backends/cpu/map/epilogue.h"

#include <math.h>

static size_t last_extent(const tw_tensor *tensor) {
  return tensor->shape.rank ? (size_t)tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

/* `b` is known to broadcast to `x`, so its size and last extent tell the pattern. */
static bool find_spread(const tw_tensor *b, const tw_tensor *x, tw_spread *spread) {
  size_t count = tw_tensor_count(b), total = tw_tensor_count(x), channels = last_extent(x);
  if (count == 1) {
    *spread = TW_ONE_VALUE;
  } else if (count == total) {
    *spread = TW_PER_ELEMENT;
  } else if (count == channels && last_extent(b) == channels) {
    *spread = TW_PER_CHANNEL;
  } else if (count == total / channels && last_extent(b) == 1) {
    *spread = TW_PER_ROW;
  } else {
    return false;
  }
  return true;
}

static tw_tensor *take_single(tw_partition *partition, const tw_call *call, const tw_tensor *x,
                              tw_link *link) {
  if (!tw_is_private(partition, x, 1) ||
      !tw_map_op_of_call(partition, call, call->inputs[0] != x, &link->op)) {
    return NULL;
  }
  tw_tensor *result = call->outputs[0];
  const tw_tensor *b = link->op.b;
  if (result->type != x->type || result->bytes != x->bytes || link->op.kind == TW_MAP_LOOKUP)
    return NULL;
  if (b && !(tw_is_ready(partition, call, b) && find_spread(b, x, &link->spread))) return NULL;
  link->repeats = b && link->spread == TW_PER_CHANNEL && tw_tensor_is_known(b)
                      ? tw_row_repeats(partition, b)
                      : 1;
  if (link->repeats > 1) { /* without the memory, it only runs slower */
    char *copies = tw_region_allocate(partition->lowering->region, link->repeats, b->bytes);
    if (copies) tw_repeat_row(b, link->repeats, copies);
    link->repeated = copies;
  }
  tw_take(partition, call);
  return result;
}

void tw_take_epilogue(tw_partition *partition, tw_tensor *result, tw_epilogue *epilogue) {
  *epilogue = (tw_epilogue){result, last_extent(result), tw_type_size(result->type), .fold = 1};
  while (epilogue->length < TW_EPILOGUE_LENGTH) {
    const tw_tensor *x = epilogue->output;
    const tw_call *reader = tw_next_reader(partition, partition->current, x);
    if (!reader) return;
    tw_link *link = &epilogue->links[epilogue->length];
    tw_tensor *next = tw_take_silu(partition, reader, x, true, &link->op);
    if (!next) next = tw_take_table(partition, reader, x, true, &link->op);
    if (!next) next = take_single(partition, reader, x, link);
    if (!next) return;
    link->kernel = partition->kernels->maps[link->op.kind];
    epilogue->output = next;
    epilogue->length++;
  }
}

/* Clamping twice is clamping once, to the first limits as the second clamp leaves them. */
static void yield_first(tw_epilogue *epilogue, tw_float_range *clamp) {
  tw_float_range next = {epilogue->links[0].op.constants.low, epilogue->links[0].op.constants.high};
  *clamp = (tw_float_range){tw_clamp_float(clamp->low, next), tw_clamp_float(clamp->high, next)};
  epilogue->length--;
  memmove(epilogue->links, epilogue->links + 1, (size_t)epilogue->length * sizeof(tw_link));
}

void tw_epilogue_yield_clamp(tw_epilogue *epilogue, tw_float_range *clamp) {
  while (epilogue->length > 0 && epilogue->links[0].op.kind == TW_MAP_CLAMP)
    yield_first(epilogue, clamp);
}

const tw_tensor *tw_epilogue_yield_residual(tw_epilogue *epilogue, tw_float_range *clamp) {
  const tw_link *first = &epilogue->links[0];
  const tw_tensor *residual = NULL;
  if (epilogue->length > 0 && first->op.kind == TW_MAP_ADD && first->spread == TW_PER_ELEMENT &&
      clamp->low == -INFINITY && clamp->high == INFINITY) {
    residual = first->op.b;
    yield_first(epilogue, clamp);
  }
  tw_epilogue_yield_clamp(epilogue, clamp);
  return residual;
}

void tw_use_epilogue(tw_partition *partition, const tw_epilogue *epilogue) {
  tw_use(partition->lowering, epilogue->output);
  tw_use_epilogue_operands(partition, epilogue);
}

void tw_use_epilogue_operands(tw_partition *partition, const tw_epilogue *epilogue) {
  for (int i = 0; i < epilogue->length; i++) tw_use(partition->lowering, epilogue->links[i].op.b);
}

bool tw_epilogue_reads_results(const tw_epilogue *epilogue) {
  for (int i = 0; i < epilogue->length; i++) {
    const tw_tensor *b = epilogue->links[i].op.b;
    if (b && !tw_tensor_is_known(b)) return true;
  }
  return false;
}

static void apply_repeated(const tw_link *link, tw_map map) {
  size_t rest = map.rows % link->repeats * map.count;
  map.b = link->repeated;
  map.rows /= link->repeats;
  map.count *= link->repeats;
  map.a_stride = map.output_stride *= link->repeats;
  if (map.rows) link->kernel(&map, &link->op.constants);
  map.a = map.output = (char *)map.output + map.rows * map.output_stride;
  map.rows = 1, map.count = rest;
  if (rest) link->kernel(&map, &link->op.constants);
}

void tw_epilogue_apply(const tw_epilogue *epilogue, void *rows_start, size_t first_row, size_t rows,
                       size_t first_channel, size_t channels) {
  if (epilogue->length == 0) return;
  if (epilogue->fold > 1) {
    first_row *= epilogue->fold, rows *= epilogue->fold;
    channels = epilogue->channels;
  }
  size_t size = epilogue->element_size, row_bytes = epilogue->channels * size;
  char *block = (char *)rows_start + first_channel * size;
  for (const tw_link *link = epilogue->links; link < epilogue->links + epilogue->length; link++) {
    tw_map map = {rows, channels, block, row_bytes, block, row_bytes, .b = NULL};
    tw_spread spread = link->op.b ? link->spread : TW_ONE_VALUE;
    if (link->op.b) {
      map.b_is_scalar = spread == TW_ONE_VALUE || spread == TW_PER_ROW;
      map.b_stride = spread == TW_PER_ELEMENT ? row_bytes : spread == TW_PER_ROW ? size : 0;
      map.b = (const char *)link->op.b->data + first_row * map.b_stride +
              (map.b_is_scalar ? 0 : first_channel * size);
    }
    if (channels == epilogue->channels && link->repeated) {
      apply_repeated(link, map);
      continue;
    }
    if (channels == epilogue->channels && (spread == TW_ONE_VALUE || spread == TW_PER_ELEMENT)) {
      map.count *= rows;
      map.rows = 1;
    }
    link->kernel(&map, &link->op.constants);
  }
}

#include "exchange.h"

#include <stdlib.h>

#include "host_tensors.h"
#include "host_types.h"
#include "model/reader.h"
#include "ops/op.h"

static TfLiteTensor *host_of(const exchange *x, const port *p) {
  return &x->context->tensors[p->host];
}

/* Holds the place of a buffer that LiteRT has yet to allocate, and is never touched. Swapping one
 * binding for another keeps the plan. */
static tw_buffer stand_in(const port *p) {
  static const max_align_t nowhere;
  if (p->tensor->type == TWITE_STRING) return (tw_buffer){0};
  return (tw_buffer){.data = (void *)&nowhere, .capacity = SIZE_MAX};
}

/* The runner notices a new shape by itself, and only then plans again. */
static bool house_input(const exchange *x, const port *p, tw_buffer binding) {
  const TfLiteTensor *host = host_of(x, p);
  if (host->type != type_to_host(p->tensor->type)) {
    return tw_fail(x->error, TWITE_UNSUPPORTED, "tensor %d ('%s') is no longer %s", p->host,
                   p->tensor->name, twite_type_name(p->tensor->type));
  }
  tw_shape shape;
  p->tensor->binding = binding;
  return read_host_shape(host, &shape, x->error) && tw_tensor_resize(p->tensor, &shape, x->error);
}

bool shape_input(const exchange *x, port *p) { return house_input(x, p, stand_in(p)); }

bool bind_input(const exchange *x, port *p) {
  const TfLiteTensor *host = host_of(x, p);
  tw_tensor *tensor = p->tensor;
  tw_buffer given = {.data = host->data.data, .capacity = host->data.data ? host->bytes : 0};
  /* A loop's body can be lent a constant of the file, which is aligned only as far as that is. */
  bool is_usable = given.data && tensor->type != TWITE_STRING &&
                   (uintptr_t)given.data % tw_type_alignment(tensor->type) == 0;
  if (!house_input(x, p, is_usable ? given : (tw_buffer){0})) return false;
  if (is_usable || tensor->bytes == 0) return true;
  if (tensor->type == TWITE_STRING) {
    tw_bytes packed = {given.data, given.capacity};
    if (tw_split_strings(packed, tw_tensor_count(tensor), tensor->data, x->error)) return true;
    tw_error_prepend(x->error, "tensor %d ('%s'): ", p->host, tensor->name);
    return false;
  }
  if (!given.data || given.capacity < tensor->bytes) {
    return tw_fail(x->error, TWITE_BAD_ARGUMENT, "tensor %d ('%s') lacks data", p->host,
                   tensor->name);
  }
  memcpy(tensor->data, given.data, tensor->bytes);
  return true;
}

/* The others are copied: they are known before the run, or their size only after it. */
static bool is_written_in_place(const port *p) {
  return !p->is_dynamic && p->tensor->origin == TW_COMPUTED;
}

static bool bind_to(const exchange *x, const port *p, tw_buffer buffer) {
  return twite_runner_bind(x->runner, p->tensor, buffer.data, buffer.capacity, x->error) ==
         TWITE_OK;
}

bool reserve_output(const exchange *x, port *p) {
  return !is_written_in_place(p) || bind_to(x, p, stand_in(p));
}

bool return_memory(const exchange *x, port *p) {
  TfLiteTensor *host = p->held.data ? host_of(x, p) : NULL;
  if (!host || host->data.data || host->allocation_type != kTfLiteDynamic) return true;
  host->data.data = p->held.data;
  host->bytes = p->held.capacity;
  p->held = (tw_buffer){0};
  return true;
}

static bool resize_host(const exchange *x, const port *p, const tw_shape *shape) {
  TfLiteIntArray *dims = malloc(sizeof *dims + (size_t)shape->rank * sizeof(int));
  if (!dims) return tw_fail_memory(x->error);
  dims->size = shape->rank;
  memcpy(dims->data, shape->dims, (size_t)shape->rank * sizeof(int));
  if (x->context->ResizeTensor(x->context, host_of(x, p), dims) == kTfLiteOk) return true;
  return tw_fail(x->error, TWITE_OUT_OF_MEMORY, "LiteRT cannot give tensor %d ('%s') the shape %s",
                 p->host, p->tensor->name, TW_SHAPE_TEXT(shape));
}

bool declare_output(const exchange *x, port *p) {
  TfLiteTensor *host = host_of(x, p);
  host->type = type_to_host(p->tensor->type);
  /* One of LiteRT's kernels prepared this tensor earlier, and its readers would trust the stale
   * value. */
  if (host->allocation_type == kTfLitePersistentRo) host->allocation_type = kTfLiteDynamic;
  if (!p->is_dynamic) return resize_host(x, p, &p->tensor->shape);
  if (host->allocation_type != kTfLiteDynamic) host->data.data = NULL;
  host->allocation_type = kTfLiteDynamic;
  return true;
}

static bool has_room(const TfLiteTensor *host, const tw_shape *shape, size_t bytes) {
  tw_shape given;
  return host->bytes == bytes && (host->data.data || bytes == 0) &&
         read_host_shape(host, &given, NULL) && tw_shape_equal(&given, shape);
}

/* LiteRT's Python reads an empty tensor only if it has no address, as in the arena. Only LiteRT
 * can free the memory that it had, so that is held until there is a use for it again. */
static bool empty_host(const exchange *x, port *p) {
  TfLiteTensor *host = host_of(x, p);
  if (host->data.data && p->held.data) return resize_host(x, p, &p->tensor->shape);
  if (host->data.data) p->held = (tw_buffer){.data = host->data.data, .capacity = host->bytes};
  host->data.data = NULL;
  host->allocation_type = kTfLiteArenaRw;
  bool resized = resize_host(x, p, &p->tensor->shape);
  host->allocation_type = kTfLiteDynamic;
  return resized;
}

static bool resize_dynamic(const exchange *x, port *p) {
  if (p->tensor->bytes == 0) return empty_host(x, p);
  return return_memory(x, p) && resize_host(x, p, &p->tensor->shape);
}

/* LiteRT may also free a dynamic tensor between runs. */
static bool make_room(const exchange *x, port *p) {
  const TfLiteTensor *host = host_of(x, p);
  const tw_tensor *tensor = p->tensor;
  if (has_room(host, &tensor->shape, tensor->bytes)) return true;
  if (host->allocation_type == kTfLiteDynamic && !resize_dynamic(x, p)) return false;
  return has_room(host, &tensor->shape, tensor->bytes) ||
         tw_fail(x->error, TWITE_BAD_SHAPE, "LiteRT has not allocated tensor %d ('%s') as %s",
                 p->host, tensor->name, TW_SHAPE_TEXT(&tensor->shape));
}

bool bind_output(const exchange *x, port *p) {
  if (!is_written_in_place(p)) return true;
  if (!make_room(x, p)) return false;
  const TfLiteTensor *host = host_of(x, p);
  tw_buffer given = {.data = host->data.data, .capacity = host->bytes};
  return bind_to(x, p, given.data ? given : stand_in(p));
}

/* LiteRT leaves the allocation of strings to its kernels, but has to be the one who allocates. So
 * it is asked for bytes, which then become strings. */
static bool make_room_for_strings(const exchange *x, const port *p, size_t size) {
  TfLiteTensor *host = host_of(x, p);
  if (has_room(host, &p->tensor->shape, size)) return true;
  if (size > INT32_MAX) {
    return tw_fail(x->error, TWITE_OUT_OF_MEMORY, "tensor %d ('%s') has over 2 GiB of strings",
                   p->host, p->tensor->name);
  }
  host->type = kTfLiteUInt8;
  bool allocated = resize_host(x, p, &(tw_shape){1, {(int32_t)size}});
  host->type = kTfLiteString;
  return allocated && (host->data.data || tw_fail_memory(x->error)) &&
         resize_host(x, p, &p->tensor->shape);
}

static bool deliver_strings(const exchange *x, port *p) {
  const twite_string *strings = p->tensor->data;
  size_t count = tw_tensor_count(p->tensor), at = (count + 2) * sizeof(int32_t), size = at;
  for (size_t i = 0; i < count; i++) size = tw_size_add(size, strings[i].size);
  if (!make_room_for_strings(x, p, size)) return false;
  TfLitePtrUnion packed = host_of(x, p)->data;
  packed.i32[0] = (int32_t)count;
  for (size_t i = 0; i < count; at += strings[i++].size) {
    packed.i32[i + 1] = (int32_t)at;
    if (strings[i].size) memcpy(packed.raw + at, strings[i].bytes, strings[i].size);
  }
  packed.i32[count + 1] = (int32_t)at;
  return true;
}

bool deliver_output(const exchange *x, port *p) {
  if (is_written_in_place(p)) return true;
  if (p->tensor->type == TWITE_STRING) return deliver_strings(x, p);
  if (!make_room(x, p)) return false;
  if (p->tensor->bytes) memcpy(host_of(x, p)->data.data, p->tensor->data, p->tensor->bytes);
  return true;
}

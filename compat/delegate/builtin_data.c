#include "builtin_data.h"

#include "builtin_layouts.h"
#include "host_types.h"

typedef struct reading {
  tw_region *region;
  const tw_tensor *input, *output; /* the first of each, or NULL */
  twite_error *error;
} reading;

static int int_at(const char *member) {
  int value;
  memcpy(&value, member, sizeof value);
  return value;
}

/* A node without options has "no type", which stands for the field's default. */
static int32_t read_type(const char *member, const tw_option_field *field) {
  twite_type type = (twite_type)field->fallback;
  type_from_host(int_at(member), &type);
  return (int32_t)type;
}

static bool read_list(const reading *r, const char *member, const tw_option_field *field,
                      host_form form, tw_integers *list) {
  size_t width = field->kind == TW_OPTION_INT64S ? sizeof(int64_t) : sizeof(int);
  int rank = r->input ? r->input->shape.rank : 0;
  int count = form == RANK_LIST ? rank : int_at(member + HOST_LIST_ROOM * width);
  if (count < 0 || count > HOST_LIST_ROOM) {
    return tw_fail(r->error, TWITE_UNSUPPORTED, "its option %s has %d items", field->name, count);
  }
  int64_t *items = TW_NEW(r->region, int64_t, (size_t)count);
  if (!items) return tw_fail_memory(r->error);
  for (int i = 0; i < count; i++, member += width) {
    items[i] = int_at(member);
    if (width == sizeof *items) memcpy(&items[i], member, width);
  }
  *list = (tw_integers){items, (size_t)count};
  return true;
}

static bool read_floats(const reading *r, const char *member, tw_floats *list) {
  host_floats given;
  memcpy(&given, member, sizeof given);
  if (!given.items) return true;
  list->count = (size_t)given.count;
  list->items = tw_region_copy(r->region, given.items, list->count, sizeof(float));
  return list->items || tw_fail_memory(r->error);
}

static bool read_field(const reading *r, const char *member, const tw_option_field *field,
                       host_form form, void *into) {
  switch (form) {
    case FROM_ONE: *(int32_t *)into = TW_MAX(int_at(member), 0) - 1; return true;
    case TENSOR_TYPE: *(int32_t *)into = read_type(member, field); return true;
    case SUM_TYPE:
      if (r->output && r->output->type == TWITE_INT16) *(int32_t *)into = read_type(member, field);
      return true;
    case COUNTED_LIST:
    case RANK_LIST: return read_list(r, member, field, form, into);
    case FLOAT_LIST: return read_floats(r, member, into);
    case AS_IN_FILE: break;
  }
  if (field->kind == TW_OPTION_BOOL) {
    *(bool *)into = *member != 0;
  } else {
    memcpy(into, member, field->kind == TW_OPTION_INT64 ? sizeof(int64_t) : sizeof(int32_t));
  }
  return true;
}

static const tw_tensor *first_of(const tw_tensor *tensors, tw_indices indices) {
  return indices.count > 0 && indices.items[0] >= 0 ? &tensors[indices.items[0]] : NULL;
}

bool read_builtin_data(tw_region *region, const void *data, const tw_tensor *tensors,
                       tw_model_operator *op, twite_error *error) {
  tw_opcode code = tw_opcode_find(op->code, NULL);
  const tw_op *kernel = tw_opcode_op(code);
  const tw_options_layout *layout = kernel ? kernel->options : NULL;
  if (!layout) return true;
  reading r = {region, first_of(tensors, op->inputs), first_of(tensors, op->outputs), error};
  char *options = tw_region_allocate(region, layout->size, 1);
  if (!options) return tw_fail_memory(error);
  for (int i = 0; i < layout->field_count; i++) {
    const tw_option_field *field = &layout->fields[i];
    const host_field *host = data ? find_host_field(code, field->name) : NULL;
    if (!host) {
      return tw_fail(error, TWITE_UNSUPPORTED, "LiteRT does not pass its option %s", field->name);
    }
    const char *member = (const char *)data + host->offset;
    if (!read_field(&r, member, field, (host_form)host->form, options + field->offset))
      return false;
  }
  op->ready_options = options;
  return true;
}

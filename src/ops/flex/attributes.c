#include "ops/flex/attributes.h"

#include "base/node_def.h"

static bool refuse_value(const tw_option_field *field, const char *wanted, twite_error *error) {
  return tw_fail(error, TWITE_BAD_MODEL, "its attribute %s is not %s", field->name, wanted);
}

static bool read_integers(tw_region *region, const tw_attribute *list, const tw_option_field *field,
                          tw_integers *into, twite_error *error) {
  size_t count;
  if (list->kind != TW_ATTRIBUTE_LIST || !tw_attribute_integers(list, NULL, &count)) {
    return refuse_value(field, "a list of integers", error);
  }
  int64_t *items = TW_NEW(region, int64_t, count);
  if (!items) return tw_fail_memory(error);
  tw_attribute_integers(list, items, &count);
  for (size_t i = 0; i < count; i++) {
    if (items[i] != (int32_t)items[i]) return refuse_value(field, "within 32 bits", error);
  }
  *into = (tw_integers){items, count};
  return true;
}

static bool read_floats(tw_region *region, const tw_attribute *list, const tw_option_field *field,
                        tw_floats *into, twite_error *error) {
  size_t count;
  if (list->kind != TW_ATTRIBUTE_LIST || !tw_attribute_floats(list, NULL, &count)) {
    return refuse_value(field, "a list of floats", error);
  }
  float *items = TW_NEW(region, float, count);
  if (!items) return tw_fail_memory(error);
  tw_attribute_floats(list, items, &count);
  *into = (tw_floats){items, count};
  return true;
}

static bool read_text(tw_region *region, const tw_attribute *text, const tw_option_field *field,
                      const char **into, twite_error *error) {
  if (text->kind && text->kind != TW_ATTRIBUTE_STRING)
    return refuse_value(field, "a string", error);
  char *copy = tw_region_allocate(region, text->bytes.size + 1, 1);
  if (!copy) return tw_fail_memory(error);
  if (text->bytes.size) memcpy(copy, text->bytes.data, text->bytes.size);
  *into = copy;
  return true;
}

bool tw_read_attribute(tw_region *region, tw_bytes stored, const tw_option_field *field, void *into,
                       twite_error *error) {
  tw_attribute value;
  if (!tw_node_def_find(stored, field->name, &value)) {
    return tw_fail(error, TWITE_BAD_MODEL, "its options are not a well-formed NodeDef");
  }
  bool is_absent = value.kind == TW_ATTRIBUTE_ABSENT;
  switch (field->kind) {
    case TW_OPTION_STRING: return read_text(region, &value, field, into, error);
    case TW_OPTION_INT32S: return is_absent || read_integers(region, &value, field, into, error);
    case TW_OPTION_FLOATS: return is_absent || read_floats(region, &value, field, into, error);
    case TW_OPTION_FLOAT:
      *(float *)into = is_absent ? field->fallback : value.real;
      return is_absent || value.kind == TW_ATTRIBUTE_FLOAT || refuse_value(field, "a float", error);
    default: break;
  }
  int64_t integer = is_absent ? (int64_t)field->fallback : value.integer;
  if (!is_absent && value.kind != TW_ATTRIBUTE_INTEGER) {
    return refuse_value(field, "an integer", error);
  }
  if (field->kind == TW_OPTION_BOOL) {
    *(bool *)into = integer != 0;
  } else if (field->kind == TW_OPTION_INT64) {
    *(int64_t *)into = integer;
  } else {
    if (integer != (int32_t)integer) return refuse_value(field, "within 32 bits", error);
    *(int32_t *)into = (int32_t)integer;
  }
  return true;
}

static void read_own(tw_expansion *x, const char *name, uint8_t kind, float fallback, void *into) {
  tw_option_field field = {.name = name, .kind = kind, .fallback = fallback};
  x->failed =
      x->failed || !tw_read_attribute(&x->graph->region, x->node_def, &field, into, x->error);
}

int32_t tw_integer_attribute(tw_expansion *x, const char *name, int32_t fallback) {
  read_own(x, name, TW_OPTION_INT32, (float)fallback, &fallback);
  return fallback;
}

float tw_float_attribute(tw_expansion *x, const char *name, float fallback) {
  read_own(x, name, TW_OPTION_FLOAT, fallback, &fallback);
  return fallback;
}

const char *tw_text_attribute(tw_expansion *x, const char *name) {
  const char *text = "";
  read_own(x, name, TW_OPTION_STRING, 0, (void *)&text);
  return text;
}

tw_integers tw_list_attribute(tw_expansion *x, const char *name) {
  tw_integers list = {0};
  read_own(x, name, TW_OPTION_INT32S, 0, &list);
  return list;
}

bool tw_has_channels_first(tw_expansion *x) {
  const char *format = tw_text_attribute(x, "data_format");
  if (strcmp(format, "NCHW") == 0 || strcmp(format, "NCDHW") == 0) return true;
  if (*format && strcmp(format, "NHWC") != 0 && strcmp(format, "NDHWC") != 0) {
    tw_refuse(x, "its data_format '" TW_NAME "' is not supported", format);
  }
  return false;
}

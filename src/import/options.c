#include "import/options.h"

#include "base/error.h"
#include "base/flexbuffer.h"
#include "base/numeric.h"
#include "base/selection.h"
#include "ops/flex/attributes.h"

static bool read_integers(tw_region *region, tw_fb_table table, int slot, size_t size,
                          tw_integers *list) {
  tw_fb_vector stored = tw_fb_items(table, slot, size);
  if (!stored.items) return true;
  int64_t *items = TW_NEW(region, int64_t, stored.count);
  for (size_t i = 0; items && i < stored.count; i++) {
    int32_t narrow = 0;
    memcpy(&narrow, stored.items + size * i, TW_MIN(size, sizeof narrow));
    items[i] = narrow;
    if (size == sizeof items[i]) memcpy(&items[i], stored.items + size * i, size);
  }
  *list = (tw_integers){items, stored.count};
  return items != NULL;
}

/* Fails only for lack of memory. */
static bool read_table_field(tw_region *region, tw_fb_table table, const tw_option_field *field,
                             void *into) {
  int slot = field->slot;
  switch ((tw_option_kind)field->kind) {
    case TW_OPTION_BOOL:
    case TW_OPTION_ENUM:
      tw_store_option(field, (double)tw_fb_signed(table, slot, 1, (int64_t)field->fallback), into);
      return true;
    case TW_OPTION_INT32:
    case TW_OPTION_SUBGRAPH:
      tw_store_option(field, (double)tw_fb_signed(table, slot, 4, (int64_t)field->fallback), into);
      return true;
    case TW_OPTION_INT64:
      *(int64_t *)into = tw_fb_signed(table, slot, 8, (int64_t)field->fallback);
      return true;
    case TW_OPTION_FLOAT: *(float *)into = tw_fb_float(table, slot, field->fallback); return true;
    case TW_OPTION_STRING: {
      const char *text = tw_fb_string(table, slot);
      *(const char **)into = text ? text : "";
      return true;
    }
    case TW_OPTION_BOOLS: return read_integers(region, table, slot, 1, into);
    case TW_OPTION_INT32S:
    case TW_OPTION_SUBGRAPHS: return read_integers(region, table, slot, 4, into);
    case TW_OPTION_INT64S: return read_integers(region, table, slot, 8, into);
    case TW_OPTION_FLOATS: break;
  }
  tw_fb_vector stored = tw_fb_items(table, slot, sizeof(float));
  const float *items = tw_region_copy(region, stored.items, stored.count, sizeof(float));
  *(tw_floats *)into = (tw_floats){stored.items ? items : NULL, stored.count};
  return items != NULL;
}

static int32_t tag_of(const tw_model_operator *stored) {
  return stored->options_tag + (stored->in_second_union ? TW_SECOND_UNION : 0);
}

static bool read_from_table(tw_region *region, const tw_model_operator *stored,
                            const tw_options_layout *layout, const tw_option_field *field,
                            void *into, twite_error *error) {
  tw_flatbuffer file = *stored->options.buffer; /* a copy, as the model is shared between threads */
  tw_fb_table table = tag_of(stored) == layout->tag ? stored->options : (tw_fb_table){0};
  table.buffer = &file;
  if (!read_table_field(region, table, field, into)) return tw_fail_memory(error);
  return !file.damage || tw_fail(error, TWITE_BAD_MODEL, "its option %s is damaged", field->name);
}

static bool read_flex_integers(tw_region *region, const tw_flex_value *value, const char *name,
                               tw_integers *list, twite_error *error) {
  if (value->kind == TW_FLEX_ABSENT) return true;
  if (value->kind != TW_FLEX_INTEGERS) {
    return tw_fail(error, TWITE_BAD_MODEL, "its option %s is not a vector of integers", name);
  }
  size_t count = value->text.size / value->width;
  int64_t *items = TW_NEW(region, int64_t, count);
  if (!items) return tw_fail_memory(error);
  for (size_t i = 0; i < count; i++) {
    double item = tw_flex_item(value, i);
    if (item < INT32_MIN || item > INT32_MAX) {
      return tw_fail(error, TWITE_BAD_MODEL, "its option %s holds %g", name, item);
    }
    items[i] = (int64_t)item;
  }
  *list = (tw_integers){items, count};
  return true;
}

static bool read_from_flexbuffer(tw_region *region, tw_bytes stored, const tw_option_field *field,
                                 void *into, twite_error *error) {
  tw_flex_value value = {.kind = TW_FLEX_ABSENT};
  if (stored.size > 0 && !tw_flex_find(stored, field->name, &value)) {
    return tw_fail(error, TWITE_BAD_MODEL, "its options are not a FlexBuffer map");
  }
  if (field->kind == TW_OPTION_INT32S)
    return read_flex_integers(region, &value, field->name, into, error);
  bool wants_text = field->kind == TW_OPTION_STRING, absent = value.kind == TW_FLEX_ABSENT;
  if (!absent && value.kind != (wants_text ? TW_FLEX_STRING : TW_FLEX_NUMBER)) {
    return tw_fail(error, TWITE_BAD_MODEL, "its option %s is not a %s", field->name,
                   wants_text ? "string" : "number");
  }
  if (wants_text) {
    char *text = tw_region_allocate(region, value.text.size + 1, 1);
    if (!text) return tw_fail_memory(error);
    if (value.text.size) memcpy(text, value.text.data, value.text.size);
    *(const char **)into = text;
    return true;
  }
  if (field->kind != TW_OPTION_FLOAT && !(value.number >= INT32_MIN && value.number <= INT32_MAX)) {
    return tw_fail(error, TWITE_BAD_MODEL, "its option %s is %g", field->name, value.number);
  }
  tw_store_option(field, absent ? field->fallback : value.number, into);
  return true;
}

static bool read_from_words(tw_bytes stored, const tw_option_field *field, void *into,
                            twite_error *error) {
  if (stored.size / 4 <= field->slot) {
    return tw_fail(error, TWITE_BAD_MODEL, "its options end before %s", field->name);
  }
  memcpy(into, stored.data + 4 * (size_t)field->slot, 4);
  return true;
}

static bool check_subgraphs(const tw_graph *graph, const tw_option_field *field, const void *value,
                            twite_error *error) {
  int64_t single = field->kind == TW_OPTION_SUBGRAPH ? *(const int32_t *)value : 0;
  tw_integers list = {&single, 1};
  if (field->kind == TW_OPTION_SUBGRAPHS) list = *(const tw_integers *)value;
  for (size_t i = 0; i < list.count; i++) {
    if (list.items[i] >= 0 && list.items[i] < graph->subgraph_count) continue;
    return tw_fail(error, TWITE_BAD_MODEL, "its option %s names subgraph %d of %d", field->name,
                   (int)list.items[i], (int)graph->subgraph_count);
  }
  return true;
}

const void *tw_import_options(tw_graph *graph, const tw_model_operator *stored,
                              const tw_options_layout *layout, twite_error *error) {
  if (stored->ready_options) return stored->ready_options;
  tw_region *region = &graph->region;
  char *options = tw_region_allocate(region, layout->size, 1);
  bool read = options || tw_fail_memory(error);
  for (int i = 0; read && i < layout->field_count; i++) {
    const tw_option_field *field = &layout->fields[i];
    void *into = options + field->offset;
    if (layout->source == TW_FROM_TABLE) {
      read = read_from_table(region, stored, layout, field, into, error) &&
             check_subgraphs(graph, field, into, error);
    } else if (layout->source == TW_FROM_FLEXBUFFER) {
      read = read_from_flexbuffer(region, stored->custom_options, field, into, error);
    } else if (TW_KEEPS(FLEX) && layout->source == TW_FROM_NODE_DEF) {
      read = tw_read_attribute(region, stored->custom_options, field, into, error);
    } else {
      read = read_from_words(stored->custom_options, field, into, error);
    }
  }
  return read ? options : NULL;
}

bool tw_require_known_options(const tw_model_operator *stored, twite_error *error) {
  enum { FULLY_CONNECTED_TAG = 8, QUANT_SPEC_SLOT = 5 };
  if (tag_of(stored) != FULLY_CONNECTED_TAG) return true;
  tw_flatbuffer file = *stored->options.buffer;
  tw_fb_table table = stored->options;
  table.buffer = &file;
  if (tw_fb_items(table, QUANT_SPEC_SLOT, 1).count == 0 && !file.damage) return true;
  return tw_fail(error, TWITE_UNSUPPORTED, "its option quant_spec is not supported");
}

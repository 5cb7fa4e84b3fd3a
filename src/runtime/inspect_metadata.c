/* Reads TFLITE_METADATA, a FlatBuffer of its own that follows TFLite's metadata_schema.fbs. */
#include <math.h>

#include "base/flatbuffer.h"
#include "base/numeric.h"
#include "twite_inspect.h"

enum { MODEL_SUBGRAPHS = 3 };
enum { SUBGRAPH_INPUTS = 2, SUBGRAPH_OUTPUTS = 3 };
enum { TENSOR_PROCESS_UNITS = 4, TENSOR_FILES = 6 };
enum { UNIT_TAG, UNIT_OPTIONS };
enum { NORMALIZATION_MEAN, NORMALIZATION_DEVIATION };
enum { FILE_NAME = 0, FILE_TYPE = 2 };
enum { NORMALIZATION_TAG = 1, AXIS_LABELS_TYPE = 2 };

static tw_fb_table entry(tw_fb_table table, int slot, int position) {
  tw_fb_vector list = tw_fb_tables(table, slot);
  bool listed = position >= 0 && (size_t)position < list.count;
  return listed ? tw_fb_table_at(list, (size_t)position) : (tw_fb_table){.buffer = table.buffer};
}

/* The first table of a list whose byte in `tag_slot` is `tag`. */
static tw_fb_table tagged_entry(tw_fb_table table, int slot, int tag_slot, unsigned tag) {
  for (int i = 0;; i++) {
    tw_fb_table found = entry(table, slot, i);
    if (!found.at || tw_fb_unsigned(found, tag_slot, 1) == tag) return found;
  }
}

static bool read_channels(tw_fb_table options, int slot, float values[4]) {
  tw_fb_vector stored = tw_fb_items(options, slot, sizeof(float));
  if (stored.count == 0) return false;
  for (size_t i = 0; i < 4; i++) {
    memcpy(&values[i], stored.items + TW_MIN(i, stored.count - 1) * sizeof(float), sizeof(float));
    if (!isfinite(values[i]) || (slot == NORMALIZATION_DEVIATION && values[i] == 0)) return false;
  }
  return true;
}

bool twite_inspect_metadata(const twite_model *model, bool is_input, int position,
                            twite_port_metadata *metadata) {
  *metadata = (twite_port_metadata){0};
  tw_flatbuffer buffer = {0};
  buffer.bytes = twite_model_metadata(model, "TFLITE_METADATA", &buffer.size);
  if (!buffer.bytes) return true;
  tw_fb_table subgraph = entry(tw_fb_root(&buffer), MODEL_SUBGRAPHS, 0);
  tw_fb_table tensor = entry(subgraph, is_input ? SUBGRAPH_INPUTS : SUBGRAPH_OUTPUTS, position);
  tw_fb_table file = tagged_entry(tensor, TENSOR_FILES, FILE_TYPE, AXIS_LABELS_TYPE);
  tw_fb_table unit = tagged_entry(tensor, TENSOR_PROCESS_UNITS, UNIT_TAG, NORMALIZATION_TAG);
  tw_fb_table options = tw_fb_child(unit, UNIT_OPTIONS);
  twite_port_metadata found = {.label_file = tw_fb_string(file, FILE_NAME)};
  found.normalized = read_channels(options, NORMALIZATION_MEAN, found.mean) &&
                     read_channels(options, NORMALIZATION_DEVIATION, found.deviation);
  if (buffer.damage || (unit.at && !found.normalized)) return false;
  *metadata = found;
  return true;
}

/* Reads TFLITE_METADATA, a FlatBuffer of its own that follows TFLite's metadata_schema.fbs. */
#include <math.h>

#include "base/flatbuffer.h"
#include "base/numeric.h"
#include "model/model.h"
#include "twite_inspect.h"

enum { MODEL_NAME, MODEL_DESCRIPTION, MODEL_VERSION, MODEL_SUBGRAPHS, MODEL_AUTHOR, MODEL_LICENSE };
enum { SUBGRAPH_INPUTS = 2, SUBGRAPH_OUTPUTS = 3, SUBGRAPH_INPUT_UNITS = 5 };
enum {
  TENSOR_NAME,
  TENSOR_DESCRIPTION,
  TENSOR_CONTENT = 3,
  TENSOR_PROCESS_UNITS,
  TENSOR_FILES = 6
};
enum { CONTENT_TAG, CONTENT_PROPERTIES };
enum { BOX_ORDER, BOX_FORM, BOX_UNIT };
enum { AUDIO_RATE, AUDIO_CHANNELS };
enum { UNIT_TAG, UNIT_OPTIONS };
enum { NORMALIZATION_MEAN, NORMALIZATION_DEVIATION };
enum { FILE_NAME = 0, FILE_TYPE = 2 };
enum { IMAGE_DEFAULT_SIZE = 1 };
enum { SIZE_WIDTH, SIZE_HEIGHT };
enum { CALIBRATION_TRANSFORM, CALIBRATION_DEFAULT };
enum { THRESHOLD_VALUE };
enum { WORDPIECE_FILES };
enum { REGEX_DELIMITER, REGEX_FILES };
enum { IMAGE_TAG = 2, BOX_TAG, AUDIO_TAG };
enum { NORMALIZATION_TAG = 1, CALIBRATION_TAG, THRESHOLD_TAG, WORDPIECE_TAG, REGEX_TAG = 6 };
enum { AXIS_LABELS_TYPE = 2, VALUE_LABELS_TYPE, CALIBRATION_TYPE };

static tw_fb_table entry(tw_fb_table table, int slot, int position) {
  tw_fb_vector list = tw_fb_tables(table, slot);
  bool listed = position >= 0 && (size_t)position < list.count;
  return listed ? tw_fb_table_at(list, (size_t)position) : (tw_fb_table){.buffer = table.buffer};
}

/* Returns the first table of a list whose byte in `tag_slot` is `tag`. */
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

static bool read_boxes(tw_fb_table properties, twite_port_metadata *found) {
  uint64_t form = tw_fb_unsigned(properties, BOX_FORM, 1);
  tw_fb_vector order = tw_fb_items(properties, BOX_ORDER, sizeof(uint32_t));
  if (form > TWITE_BOX_CENTER || (order.count != 0 && order.count != 4)) return false;
  found->box_form = (twite_box_form)form;
  found->box_in_pixels = tw_fb_unsigned(properties, BOX_UNIT, 1);
  for (uint32_t i = 0; i < 4; i++) {
    uint32_t place = i;
    if (order.count) memcpy(&place, order.items + i * sizeof place, sizeof place);
    if (place >= 4) return false;
    found->box_order[i] = (uint8_t)place;
  }
  return true;
}

static bool read_content(tw_fb_table content, twite_port_metadata *found) {
  uint64_t tag = tw_fb_unsigned(content, CONTENT_TAG, 1);
  tw_fb_table properties = tw_fb_child(content, CONTENT_PROPERTIES);
  if (tag == AUDIO_TAG) {
    found->sample_rate = (uint32_t)tw_fb_unsigned(properties, AUDIO_RATE, sizeof(uint32_t));
    found->channels = (uint32_t)tw_fb_unsigned(properties, AUDIO_CHANNELS, sizeof(uint32_t));
  }
  if (tag == IMAGE_TAG) {
    tw_fb_table size = tw_fb_child(properties, IMAGE_DEFAULT_SIZE);
    found->default_width = (uint32_t)tw_fb_unsigned(size, SIZE_WIDTH, sizeof(uint32_t));
    found->default_height = (uint32_t)tw_fb_unsigned(size, SIZE_HEIGHT, sizeof(uint32_t));
  }
  return tag != BOX_TAG || read_boxes(properties, found);
}

static const char *file_name(tw_fb_table tensor, unsigned type) {
  return tw_fb_string(tagged_entry(tensor, TENSOR_FILES, FILE_TYPE, type), FILE_NAME);
}

static tw_fb_table unit_options(tw_fb_table table, int slot, unsigned tag) {
  return tw_fb_child(tagged_entry(table, slot, UNIT_TAG, tag), UNIT_OPTIONS);
}

static float float_field(tw_fb_table table, int slot) {
  uint32_t bits = (uint32_t)tw_fb_unsigned(table, slot, sizeof bits);
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static bool read_scoring(tw_fb_table tensor, twite_port_metadata *found) {
  tw_fb_table threshold = unit_options(tensor, TENSOR_PROCESS_UNITS, THRESHOLD_TAG);
  found->has_threshold = threshold.at;
  found->threshold = float_field(threshold, THRESHOLD_VALUE);
  tw_fb_table calibration = unit_options(tensor, TENSOR_PROCESS_UNITS, CALIBRATION_TAG);
  uint64_t transform = tw_fb_unsigned(calibration, CALIBRATION_TRANSFORM, 1);
  if (transform > TWITE_SCORE_LOGIT) return false;
  if (calibration.at) found->calibration_file = file_name(tensor, CALIBRATION_TYPE);
  found->score_transform = (twite_score_transform)transform;
  found->default_score = float_field(calibration, CALIBRATION_DEFAULT);
  return isfinite(found->threshold) && isfinite(found->default_score);
}

/* A tokenizer that serves several inputs, as BERT's does, belongs to the subgraph. */
static void read_tokenizer(tw_fb_table table, int slot, twite_port_metadata *found) {
  tw_fb_table regex = unit_options(table, slot, REGEX_TAG);
  tw_fb_table wordpiece = unit_options(table, slot, WORDPIECE_TAG);
  tw_fb_table file = regex.at ? entry(regex, REGEX_FILES, 0) : entry(wordpiece, WORDPIECE_FILES, 0);
  found->vocabulary_file = tw_fb_string(file, FILE_NAME);
  found->delimiter = tw_fb_string(regex, REGEX_DELIMITER);
}

static tw_fb_table open_root(const twite_model *model, tw_flatbuffer *buffer) {
  *buffer = (tw_flatbuffer){0};
  buffer->bytes = twite_model_metadata(model, "TFLITE_METADATA", &buffer->size);
  return buffer->bytes ? tw_fb_root(buffer) : (tw_fb_table){.buffer = buffer};
}

bool twite_inspect_metadata(const twite_model *model, bool is_input, int position,
                            twite_port_metadata *metadata) {
  *metadata = (twite_port_metadata){0};
  tw_flatbuffer buffer;
  tw_fb_table subgraph = entry(open_root(model, &buffer), MODEL_SUBGRAPHS, 0);
  tw_fb_table tensor = entry(subgraph, is_input ? SUBGRAPH_INPUTS : SUBGRAPH_OUTPUTS, position);
  tw_fb_table unit = tagged_entry(tensor, TENSOR_PROCESS_UNITS, UNIT_TAG, NORMALIZATION_TAG);
  tw_fb_table options = tw_fb_child(unit, UNIT_OPTIONS);
  twite_port_metadata found = {.label_file = file_name(tensor, AXIS_LABELS_TYPE),
                               .name = tw_fb_string(tensor, TENSOR_NAME),
                               .description = tw_fb_string(tensor, TENSOR_DESCRIPTION),
                               .value_label_file = file_name(tensor, VALUE_LABELS_TYPE)};
  found.normalized = read_channels(options, NORMALIZATION_MEAN, found.mean) &&
                     read_channels(options, NORMALIZATION_DEVIATION, found.deviation);
  read_tokenizer(tensor, TENSOR_PROCESS_UNITS, &found);
  if (is_input && !found.vocabulary_file) read_tokenizer(subgraph, SUBGRAPH_INPUT_UNITS, &found);
  bool is_valid =
      read_content(tw_fb_child(tensor, TENSOR_CONTENT), &found) && read_scoring(tensor, &found);
  if (buffer.damage || !is_valid || (unit.at && !found.normalized)) return false;
  *metadata = found;
  return true;
}

bool twite_inspect_about(const twite_model *model, int index, const char **topic,
                         const char **text) {
  static const struct {
    char topic[12];
    int slot;
  } topics[] = {{"name", MODEL_NAME},
                {"description", MODEL_DESCRIPTION},
                {"version", MODEL_VERSION},
                {"author", MODEL_AUTHOR},
                {"license", MODEL_LICENSE}};
  if ((size_t)index >= sizeof topics / sizeof *topics) return false;
  tw_flatbuffer buffer;
  *topic = topics[index].topic;
  *text = tw_fb_string(open_root(model, &buffer), topics[index].slot);
  return true;
}

const char *twite_inspect_metadata_name(const twite_model *model, int index) {
  return index >= 0 && index < model->metadata_count ? model->metadata[index].name : NULL;
}

#include "draw.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "canvas.h"
#include "session/image.h"

#define BLANK_SIDE 512
#define TABLE_ASPECT 4
#define MASK_OPACITY 0.55
#define LEGEND_SHARE 0.005 /* of the pixels, below which a class is left out of the legend */
#define OVERSHOOT 0.3      /* of the top of its range, by which a generated image can leave it */

static number_range finite_range(const double *reals, size_t count) {
  number_range own = {INFINITY, -INFINITY};
  for (size_t i = 0; i < count; i++) {
    if (isfinite(reals[i])) own = (number_range){fmin(own.low, reals[i]), fmax(own.high, reals[i])};
  }
  return own;
}

static bool lies_within(number_range own, number_range range) {
  double slack = OVERSHOOT * range.high;
  return own.low >= range.low - slack && own.high <= range.high + slack;
}

/* The usual range of pixels that the values fit, or else their own. */
static number_range pixel_range(array values, number_range own, const char *producer_name) {
  static const number_range unit = {0, 1}, signed_unit = {-1, 1}, byte = {0, 255};
  if (is_integer_type(values.type) && type_bits(values.type) == 8 && !values.quantization.count) {
    return range_of(values.type);
  }
  if (strcmp(producer_name, "TANH") != 0 && lies_within(own, unit)) return unit;
  if (lies_within(own, signed_unit)) return signed_unit;
  return lies_within(own, byte) && own.high > OVERSHOOT * byte.high ? byte : own;
}

/* Metadata scales an output as it does an input: pixel = (value - mean) / deviation. */
static number_range stated_range(const twite_port_metadata *metadata, size_t channel) {
  double black = metadata->mean[channel];
  return (number_range){black, black + 255 * (double)metadata->deviation[channel]};
}

static bool render_image(const char *path, array values, map plane, const char *producer_name,
                         twite_port_metadata metadata, canvas *picture) {
  if (!canvas_create(path, plane.width, plane.height, picture)) return false;
  double *reals = array_reals(values);
  number_range own = finite_range(reals, shape_count(values.shape));
  number_range implied = pixel_range(values, own, producer_name),
               stated = stated_range(&metadata, 0);
  if (metadata.normalized && !lies_within(own, stated)) {
    notice(
        "%s: the model's metadata gives %g to %g for the image, but it spans %g to %g, and is"
        " drawn by that; if it looks wrong, try --mean and --std",
        path, stated.low, stated.high, own.low, own.high);
    metadata.normalized = false;
  }
  for (size_t c = 0; c < 3; c++) {
    size_t channel = plane.channels < 3 ? 0 : c;
    number_range range = metadata.normalized ? stated_range(&metadata, channel) : implied;
    for (size_t p = 0; p < plane.width * plane.height; p++) {
      double value = reals[p * plane.pixel_step + channel * plane.channel_step];
      double level = (value - range.low) / (range.high - range.low);
      picture->pixels[p].rgb[c] = (uint8_t)lround(255 * fmin(fmax(level, 0), 1));
    }
  }
  free(reals);
  return true;
}

static const session_input *pictured_input(const session *open) {
  for (int i = 0; i < open->input_count; i++) {
    if (open->inputs[i].picture.data) return &open->inputs[i];
  }
  return NULL;
}

/* The input's file at its own size, else its tensor as an image, else black. */
static bool render_input(const char *path, const session *open, size_t width, size_t height,
                         canvas *picture) {
  const session_input *source = pictured_input(open);
  if (source) return canvas_decode(path, source->picture, source->crop, picture);
  for (int i = 0; i < open->input_count; i++) {
    array values = view_of(twite_runner_input(open->runner, i));
    image_layout axes;
    map plane;
    if (find_image_layout(values.shape, &axes) &&
        find_map(values, has_channels_first(axes), &plane)) {
      return render_image(path, values, plane, "", (twite_port_metadata){0}, picture);
    }
  }
  return canvas_create(path, width, height, picture);
}

static phrase class_text(class_names known, int32_t category) {
  phrase text = {0};
  if (name_at(known, category)) {
    phrase_add(&text, "%.50s", name_at(known, category));
  } else {
    phrase_add(&text, "class %d", (int)category);
  }
  return text;
}

static rectangle in_pixels(const canvas *picture, const detection *box) {
  return (rectangle){
      (int)lround(box->left * picture->width), (int)lround(box->top * picture->height),
      (int)lround(box->right * picture->width), (int)lround(box->bottom * picture->height)};
}

/* The best come last, and so lie on top. Tags lie over all outlines. */
static void draw_boxes(canvas *picture, const detections *boxes) {
  for (size_t i = boxes->count; i-- > 0;) {
    const detection *box = &boxes->found[i];
    draw_outline(picture, in_pixels(picture, box), class_color(box->category));
  }
  for (size_t i = boxes->count; i-- > 0;) {
    const detection *box = &boxes->found[i];
    phrase text = class_text(boxes->known, box->category);
    phrase_add(&text, " %.2f", box->score);
    rectangle place = in_pixels(picture, box), size = measure_tag(picture, text.text);
    int left = (int)fmax(fmin(place.left, picture->width - size.right), 0);
    int top = place.top >= size.bottom ? place.top - size.bottom : place.top;
    draw_tag(picture, left, top, text.text, class_color(box->category));
  }
}

static void draw_legend(canvas *picture, const finding *output, const int32_t *classes) {
  size_t count;
  class_share *shares = count_classes(classes, output->plane.width * output->plane.height, &count);
  int top = 0;
  for (size_t i = 0; i < count && shares[i].share >= LEGEND_SHARE; i++) {
    if (shares[i].category == 0) continue;
    phrase text = class_text(output->known, shares[i].category);
    phrase_add(&text, " %.0f%%", 100 * shares[i].share);
    rectangle size = measure_tag(picture, text.text);
    if (size.right > picture->width / 2 + picture->width / 4 ||
        top + size.bottom > picture->height / 2)
      break;
    draw_tag(picture, 0, top, text.text, class_color(shares[i].category));
    top += size.bottom;
  }
  free(shares);
}

/* One channel of scores holds probabilities or, if any lies beyond those, logits. */
static double middle_of(array values) {
  double *reals = array_reals(values);
  bool has_logits =
      !lies_within(finite_range(reals, shape_count(values.shape)), (number_range){0, 1});
  free(reals);
  return has_logits ? 0 : 0.5;
}

/* Class 0 is the background, and stays as it is. */
static void draw_mask(canvas *picture, const finding *output) {
  map plane = output->plane;
  int32_t *classes =
      classify_pixels(output->values, plane, plane.channels == 1 ? middle_of(output->values) : 0);
  for (int y = 0; y < picture->height; y++) {
    size_t row = (size_t)((y + 0.5) * (double)plane.height / picture->height);
    for (int x = 0; x < picture->width; x++) {
      size_t column = (size_t)((x + 0.5) * (double)plane.width / picture->width);
      int32_t category = classes[row * plane.width + column];
      if (category)
        blend(&picture->pixels[y * picture->width + x], class_color(category), MASK_OPACITY);
    }
  }
  draw_legend(picture, output, classes);
  free(classes);
}

static bool is_mask(const findings *found, const finding *output) {
  if (output->shares || is_softmax(output->source)) return true;
  if (holds_classes(output->values, output->plane))
    return type_bits(output->values.type) != 8 || output->values.type == TWITE_BOOL;
  if (output->plane.channels != 1) return output->plane.channels != 3;
  return strcmp(output->source.name, "LOGISTIC") == 0 && pictured_input(found->open);
}

/* A detector's raw rows, such as [1,896,16], have the shape of a narrow gray image. */
static bool is_table(const finding *output) {
  map plane = output->plane;
  bool has_few_channels =
      plane.width > TABLE_ASPECT * plane.height || plane.height > TABLE_ASPECT * plane.width;
  return plane.channels == 1 && !output->shares &&
         (has_few_channels || output->values.shape.rank == 2);
}

/* The position of the map with the most pixels, or -1. */
static int largest_map(const findings *found, drawing asked) {
  int largest = -1;
  size_t most = 0;
  for (int i = 0; i < found->count; i++) {
    const finding *output = &found->outputs[i];
    if (asked == DRAW_AUTO && is_table(output)) continue;
    size_t pixels = output->is_map ? output->plane.width * output->plane.height : 0;
    if (pixels > most) largest = i, most = pixels;
  }
  return largest;
}

static bool render(const char *path, const findings *found, drawing asked, canvas *picture) {
  if (found->boxes.is_detector) {
    if (!render_input(path, found->open, BLANK_SIDE, BLANK_SIDE, picture)) return false;
    draw_boxes(picture, &found->boxes);
    return true;
  }
  int position = largest_map(found, asked);
  if (position < 0) {
    return fail(
        "%s: there is nothing to draw: the outputs are not detections, a mask or an image%s", path,
        largest_map(found, DRAW_IMAGE) < 0 ? "" : "; --draw-as draws a table all the same");
  }
  const finding *output = &found->outputs[position];
  if (asked == DRAW_IMAGE || (asked == DRAW_AUTO && !is_mask(found, output))) {
    return render_image(path, output->values, output->plane, output->source.name,
                        session_metadata(found->open, false, position), picture);
  }
  if (!render_input(path, found->open, output->plane.width, output->plane.height, picture)) {
    return false;
  }
  draw_mask(picture, output);
  return true;
}

bool draw_results(const char *path, const findings *found, drawing asked) {
  canvas picture = {0};
  bool drawn = render(path, found, asked, &picture) && canvas_write(path, &picture);
  free(picture.pixels);
  return drawn;
}

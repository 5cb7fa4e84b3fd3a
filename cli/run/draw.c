#include "draw.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "canvas.h"
#include "session/image.h"

#define BLANK_SIDE 512
#define TABLE_ASPECT 4
#define MASK_OPACITY 0.55
#define LEAST_POINT_SCORE 0.2
#define MANY_POINTS 100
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
        " drawn by that; if it looks wrong, try --pixels",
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
    if (open->inputs[i].image.samples) return &open->inputs[i];
  }
  return NULL;
}

/* The input's file at its own size, else its tensor as an image, else black. */
static bool render_input(const char *path, const session *open, size_t width, size_t height,
                         canvas *picture) {
  const session_input *source = pictured_input(open);
  if (source) return canvas_from_picture(path, &source->image, picture);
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

static rectangle in_pixels(const canvas *picture, const detection *box) {
  return (rectangle){
      (int)lround(box->left * picture->width), (int)lround(box->top * picture->height),
      (int)lround(box->right * picture->width), (int)lround(box->bottom * picture->height)};
}

static void draw_instance(canvas *picture, const detections *boxes, const detection *box) {
  rectangle area = in_pixels(picture, box);
  color paint = class_color(box->category);
  for (int y = area.top; y < area.bottom; y++) {
    for (int x = area.left; x < area.right; x++) {
      if (!mask_covers(boxes, box, (x + 0.5) / picture->width, (y + 0.5) / picture->height))
        continue;
      blend(&picture->pixels[y * picture->width + x], paint, MASK_OPACITY);
    }
  }
}

static void join_points(canvas *picture, keypoint a, keypoint b, double weight, color paint) {
  if (a.score < LEAST_POINT_SCORE || b.score < LEAST_POINT_SCORE) return;
  draw_line(picture, (double[]){a.x * picture->width, a.y * picture->height},
            (double[]){b.x * picture->width, b.y * picture->height}, weight, paint);
}

static void draw_points(canvas *picture, const detections *boxes, const keypoint *points) {
  for (size_t i = 0; boxes->joints && i < boxes->joints->bone_count; i++) {
    const uint8_t *ends = boxes->joints->bones[i];
    join_points(picture, points[ends[0]], points[ends[1]], 1, class_color(1));
  }
  for (size_t i = 0; i < boxes->point_count; i++) {
    join_points(picture, points[i], points[i], boxes->point_count > MANY_POINTS ? 1 : 2.5,
                class_color(2));
  }
}

/* The best come last, and so lie on top. Tags lie over all outlines, and those over all masks. */
static void draw_boxes(canvas *picture, const detections *boxes) {
  for (size_t i = boxes->count; i-- > 0;) {
    if (boxes->found[i].mask) draw_instance(picture, boxes, &boxes->found[i]);
  }
  for (size_t i = boxes->count; i-- > 0;) {
    const detection *box = &boxes->found[i];
    draw_outline(picture, in_pixels(picture, box), class_color(box->category));
    if (box->points) draw_points(picture, boxes, box->points);
  }
  for (size_t i = boxes->count; i-- > 0;) {
    const detection *box = &boxes->found[i];
    phrase text = class_text(boxes->known, box->category);
    phrase_add(&text, " %.2f", box->score);
    rectangle place = in_pixels(picture, box);
    tag label = tag_create(picture, text.text);
    int left = (int)fmax(fmin(place.left, picture->width - label.width), 0);
    int top = place.top >= label.height ? place.top - label.height : place.top;
    draw_tag(picture, left, top, label, class_color(box->category));
    tag_free(&label);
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
    tag label = tag_create(picture, text.text);
    bool fits = label.width <= picture->width / 2 + picture->width / 4 &&
                top + label.height <= picture->height / 2;
    if (fits) draw_tag(picture, 0, top, label, class_color(shares[i].category));
    tag_free(&label);
    if (!fits) break;
    top += label.height;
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
static void draw_mask(canvas *picture, const finding *output, region shown) {
  map plane = output->plane;
  int32_t *classes =
      classify_pixels(output->values, plane, plane.channels == 1 ? middle_of(output->values) : 0);
  for (int y = 0; y < picture->height; y++) {
    size_t row =
        (size_t)((shown.top + (y + 0.5) / picture->height * shown.height) * (double)plane.height);
    for (int x = 0; x < picture->width; x++) {
      size_t column =
          (size_t)((shown.left + (x + 0.5) / picture->width * shown.width) * (double)plane.width);
      int32_t category = classes[row * plane.width + column];
      if (category)
        blend(&picture->pixels[y * picture->width + x], class_color(category), MASK_OPACITY);
    }
  }
  draw_legend(picture, output, classes);
  free(classes);
}

static bool takes_colour(const session *open) {
  for (int i = 0; i < open->input_count; i++) {
    shape dims = shape_of(twite_runner_input(open->runner, i));
    image_layout axes;
    if (find_image_layout(dims, &axes) && axes.channel >= 0 && dims.dims[axes.channel] > 1)
      return true;
  }
  return false;
}

/* Returns DRAW_AUTO where nothing says what the output is: its channels may as well be features,
 * heat maps or a detector's raw cells. */
static drawing kind_of(const findings *found, const finding *output) {
  size_t channels = output->plane.channels;
  if (output->shares) return DRAW_MASK;
  if (is_softmax(output->source)) return channels > 1 ? DRAW_MASK : DRAW_AUTO;
  if (holds_classes(output->values, output->plane)) {
    return type_bits(output->values.type) != 8 || output->values.type == TWITE_BOOL ? DRAW_MASK
                                                                                    : DRAW_IMAGE;
  }
  if (channels == 1 && strcmp(output->source.name, "LOGISTIC") == 0 && takes_colour(found->open))
    return DRAW_MASK;
  return channels == 1 || channels == 3 ? DRAW_IMAGE : DRAW_AUTO;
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
    if (asked == DRAW_AUTO && output->is_map && is_table(output)) continue;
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
  drawing kind = asked == DRAW_AUTO ? kind_of(found, output) : asked;
  if (kind == DRAW_AUTO) {
    return fail(
        "%s: the model does not say what %s is. If its channels are the scores of classes, add "
        "--draw-as mask",
        path, port_text("output", position, output->tensor).text);
  }
  if (kind == DRAW_IMAGE) {
    return render_image(path, output->values, output->plane, output->source.name,
                        session_metadata(found->open, false, position), picture);
  }
  if (!render_input(path, found->open, output->plane.width, output->plane.height, picture)) {
    return false;
  }
  const session_input *source = pictured_input(found->open);
  draw_mask(picture, output, source ? source->shown : (region){0, 0, 1, 1});
  return true;
}

bool draw_results(const char *path, const findings *found, drawing asked) {
  canvas picture = {0};
  bool drawn = render(path, found, asked, &picture) && canvas_write(path, &picture);
  free(picture.pixels);
  return drawn;
}

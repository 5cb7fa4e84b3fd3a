#include "image.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "exporter.h"
#include "formats/frames.h"
#include "pixels.h"
#include "scaling.h"

static bool is_channel_count(int32_t extent) { return extent == 1 || extent == 3 || extent == 4; }
static bool is_side(int32_t extent) { return extent < 0 || extent > 1; }
bool has_channels_first(image_layout axes) { return axes.channel >= 0 && axes.channel < axes.y; }

bool find_image_layout(shape declared, image_layout *found) {
  static const struct {
    int rank;
    image_layout axes;
  } layouts[] = {{4, {1, 2, 3}}, {4, {2, 3, 1}},  {3, {0, 1, 2}},
                 {3, {1, 2, 0}}, {3, {1, 2, -1}}, {2, {0, 1, -1}}};
  for (size_t i = 0; i < COUNT(layouts); i++) {
    *found = layouts[i].axes;
    if (layouts[i].rank == declared.rank && is_side(declared.dims[found->y]) &&
        is_side(declared.dims[found->x]) &&
        (found->channel < 0 || is_channel_count(declared.dims[found->channel]))) {
      /* [?,784] is a batch of vectors, not an image of open height. */
      return declared.rank > 2 || (declared.dims[0] < 0) == (declared.dims[1] < 0);
    }
  }
  return false;
}

typedef struct film {
  input_sequence steps;
  frame_reader *reader;
  picture_options options;
  picture_style style;
  pixel_writer writer;
  shape dims; /* with -1 for a side that takes the picture's */
} film;

/* A side that the model leaves open takes the size in the metadata, or else a real size that the
 * model stores, or else the picture's. */
static shape wanted_shape(shape declared, shape stored, image_layout axes,
                          twite_port_metadata said) {
  shape dims = stored.rank == declared.rank ? stored : declared;
  for (int d = 0; d < dims.rank; d++) {
    uint32_t usual = d == axes.y ? said.default_height : d == axes.x ? said.default_width : 0;
    if (declared.dims[d] >= 0) {
      dims.dims[d] = declared.dims[d];
    } else if (usual && usual <= MAX_PICTURE_SIDE) {
      dims.dims[d] = (int32_t)usual;
    } else if (dims.dims[d] <= 1) {
      dims.dims[d] = d == axes.y || d == axes.x ? -1 : 1;
    }
  }
  return dims;
}

/* Returns the pixels of the input that the picture covers. */
static pixel_area place(const picture *image, const picture_style *style, int width, int height) {
  if (!style->letterboxes) return (pixel_area){0, 0, width, height};
  double scale = fmin((double)width / image->width, (double)height / image->height);
  pixel_area area = {.width = (int)fmax(nearbyint(image->width * scale), 1),
                     .height = (int)fmax(nearbyint(image->height * scale), 1)};
  if (!style->pads_after)
    area.left = (width - area.width) / 2, area.top = (height - area.height) / 2;
  return area;
}

static bool next_frame(input_sequence *steps, session *open, int position) {
  film *own = (film *)steps;
  session_input *input = &open->inputs[position];
  picture *image = &input->image;
  picture_free(image);
  if (!frames_next(own->reader, &own->options, image)) return false;
  steps->has_ended = !image->samples;
  if (steps->has_ended) return true;
  picture_crop(image, own->options.crop);
  shape dims = own->dims;
  int32_t *width = &dims.dims[own->writer.axes.x], *height = &dims.dims[own->writer.axes.y];
  if (*width < 0) *width = image->width;
  if (*height < 0) *height = image->height;
  array values;
  if (!session_reserve(open, position, steps->path, dims, &values)) return false;
  pixel_area area = place(image, &own->style, *width, *height);
  input->shown = (region){(double)area.left / *width, (double)area.top / *height,
                          (double)area.width / *width, (double)area.height / *height};
  if (values.data) write_pixels(&own->writer, image, area, &own->style, values);
  return true;
}

static void close_film(input_sequence *steps) {
  frames_close(((film *)steps)->reader);
  free(steps);
}

static picture_style style_for(session *open, const read_options *how) {
  picture_style style = open->style ? *open->style : exporter_style(open);
  if (how->fit) style.letterboxes = how->fit == FIT_LETTERBOX, style.crop = 0;
  if (how->channels)
    style.is_bgr = how->channels == BGR || how->channels == BGRA || how->channels == BGR0;
  if (how->pictures.crop) style.crop = how->pictures.crop;
  return style;
}

static bool check_channels(const array_request *request, int channels, const read_options *how) {
  int named = !how->channels ? 0 : how->channels <= BGR ? 3 : 4;
  if (named && named != channels) {
    return fail("--channels names %d channels, but %s has %d", named, request->subject.text,
                channels);
  }
  return named || channels != 4 || how->takes_any_values ||
         fail(
             "the model does not say what the fourth channel of %s is. Add --channels rgba if it "
             "is "
             "alpha, or --channels rgb0 for zeros, as when it is the previous mask",
             request->subject.text);
}

static bool holds_pixels(array input) {
  bool is_wide_integer = is_integer_type(input.type) && type_bits(input.type) >= 8;
  return is_float_type(input.type) || (is_wide_integer && input.quantization.count <= 1);
}

bool feed_image(session *open, const array_request *request, const char *path, bytes file,
                const read_options *how) {
  int position = request->position;
  array wanted = request->wanted;
  shape declared = request->resizable
                       ? declared_shape_of(twite_runner_input(open->runner, position))
                       : wanted.shape;
  image_layout axes;
  if (!find_image_layout(declared, &axes) || !holds_pixels(wanted)) {
    return fail("%s: %s is %s %s, which does not take an image; give it a .npy file", path,
                request->subject.text, twite_type_name(wanted.type), shape_text(declared).text);
  }
  int channels = axes.channel < 0 ? 1 : declared.dims[axes.channel];
  picture_style style = style_for(open, how);
  normalization scaling;
  if (!choose_scaling(open, request, channels, how, &scaling) ||
      !check_channels(request, channels, how)) {
    open->lacks_flag = true;
    return false;
  }
  open->has_scaled = open->has_pictured = true;
  film *made = allocate(1, sizeof *made);
  *made = (film){
      .steps = {.next = next_frame, .close = close_film, .path = path},
      .options = how->pictures,
      .style = style,
      .dims = wanted_shape(declared, wanted.shape, axes, session_metadata(open, true, position))};
  open->inputs[position].sequence = &made->steps;
  int width = made->dims.dims[axes.x], height = made->dims.dims[axes.y];
  made->options.crop = style.crop;
  made->options.keeps_alpha = how->channels == RGBA || how->channels == BGRA;
  made->options.needed_width = width, made->options.needed_height = height;
  pixel_writer_start(&made->writer, wanted, axes, channels, &scaling, style.is_bgr,
                     made->options.keeps_alpha);
  made->reader =
      file.data ? frames_from_file(path, file, &made->steps.count) : frames_from_pipe(path);
  return made->reader && next_frame(&made->steps, open, position) &&
         (!made->steps.has_ended || fail("%s has no frame", path));
}

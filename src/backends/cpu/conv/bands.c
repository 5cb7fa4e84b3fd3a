#include "backends/cpu/conv/bands.h"

/* One thread's pass down part of an image. The buffer of stage i has its input lines up to
 * `filled[i]`, and counts its slots from line `origin[i]`. A shortcut still needs those from line
 * `held[i]`. */
typedef struct pass {
  const tw_chain *chain;
  size_t batch;
  char *scratch;
  size_t origin[TW_MOST_BAND_LAYERS], filled[TW_MOST_BAND_LAYERS], held[TW_MOST_BAND_LAYERS];
} pass;

/* The input line under a tap of an output line, or the nearest edge of the input. */
static size_t input_line(const tw_band_stage *s, size_t line, int32_t tap, int64_t beyond) {
  return (size_t)TW_CLAMP(tw_axis_position(&s->height, (int64_t)line, tap) + beyond, 0,
                          s->height.input);
}

static void compute(pass *p, size_t i, size_t first, size_t end, char *output);

static char *buffered_line(const pass *p, size_t i, size_t line) {
  const tw_band_stage *s = &p->chain->stages[i];
  return p->scratch + s->buffer_at + (line - p->origin[i]) % s->buffer_lines * s->input_line_bytes;
}

/* Brings input lines [first, end) into the buffer of stage i. */
static void fill(pass *p, size_t i, size_t first, size_t end) {
  const tw_band_stage *s = &p->chain->stages[i];
  char *buffer = p->scratch + s->buffer_at;
  size_t *filled = &p->filled[i], bytes = s->input_line_bytes;
  if (s->dense && end - p->origin[i] > s->buffer_lines) {
    size_t kept = TW_MIN(first, p->held[i]);
    if (*filled > kept)
      memmove(buffer, buffer + (kept - p->origin[i]) * bytes, (*filled - kept) * bytes);
    p->origin[i] = kept;
  }
  for (*filled = TW_MAX(*filled, first); *filled < end;) {
    size_t slot = (*filled - p->origin[i]) % s->buffer_lines;
    size_t count = TW_MIN(end - *filled, s->buffer_lines - slot);
    compute(p, i - 1, *filled, *filled + count, buffer + slot * bytes);
    *filled += count;
  }
}

/* Computes output lines [first, end) of stage i. */
static void compute(pass *p, size_t i, size_t first, size_t end, char *output) {
  const tw_band_stage *s = &p->chain->stages[i];
  const char *input = i > 0 ? p->scratch + s->buffer_at
                            : (const char *)p->chain->input->data +
                                  p->batch * (size_t)s->height.input * s->input_line_bytes;
  for (size_t y = first, count; y < end; y += count, output += count * s->output_line_bytes) {
    count = TW_MIN(end - y, s->band_lines);
    const tw_band_stage *start = &p->chain->stages[s->shortcut];
    if (s->shortcut) {
      p->held[s->shortcut] = y;
      if (start->depthwise) count = TW_MIN(count, start->buffer_lines - y % start->buffer_lines);
    }
    if (i > 0)
      fill(p, i, input_line(s, y, 0, 0), input_line(s, y + count - 1, s->height.filter - 1, 1));
    size_t number = p->batch * (size_t)s->height.output + y;
    char *scratch = p->scratch + s->scratch_at;
    if (s->depthwise) {
      tw_depthwise_lines(s->depthwise, input, s->buffer_lines, number, count, output, scratch);
      continue;
    }
    tw_dense_band band = {number, count,
                          input,  p->origin[i],
                          output, s->shortcut ? buffered_line(p, s->shortcut, y) : NULL};
    if (s->dense->is_pointwise) {
      band.first *= s->width, band.count *= s->width;
      band.input += (y - p->origin[i]) * s->input_line_bytes;
    }
    (s->dense->is_pointwise ? tw_dense_pixels : tw_dense_lines)(s->dense, &band, scratch);
  }
}

static void run_task(const void *context, size_t task, int thread) {
  const tw_job *job = context;
  const tw_chain *c = job->state;
  const tw_band_stage *last = &c->stages[c->count - 1];
  size_t height = (size_t)last->height.output, total = c->batches * height;
  size_t end = tw_share_start(total, c->tasks, task + 1);
  for (size_t line = tw_share_start(total, c->tasks, task), count; line < end; line += count) {
    pass p = {c, line / height, tw_thread_scratch(job->workspace, thread), .origin = {0}};
    for (const tw_band_stage *s = c->stages; s <= last; s++) {
      p.held[s - c->stages] = SIZE_MAX;
      if (s->depthwise) tw_depthwise_start(s->depthwise, p.scratch + s->scratch_at);
    }
    count = TW_MIN(end - line, height - line % height);
    compute(&p, c->count - 1, line % height, line % height + count,
            (char *)c->output->data + line * last->output_line_bytes);
  }
}

bool tw_bands_run(void *state, const tw_workspace *workspace) {
  return tw_run_tasks(state, workspace, true, ((const tw_chain *)state)->tasks, run_task);
}

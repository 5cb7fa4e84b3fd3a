/* The comparison as a web page. Plots stretch to any width, so their labels are HTML around them.
 */
#include <math.h>
#include <stdlib.h>

#include "common/files.h"
#include "report.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none';"
    "style-src 'unsafe-inline'\">\n";

/* The build makes this from page.css. */
static const char style[] = {
#include "page_css.inc"
    0};

#define GRID_LINES 4

static void put_text(FILE *page, const char *text) {
  char *printable = printable_text(text);
  for (const char *c = printable; *c; c++) {
    bool is_markup = *c == '<' || *c == '>' || *c == '&' || *c == '"' || *c == '\'';
    fprintf(page, is_markup ? "&#%d;" : "%c", *c);
  }
  free(printable);
}

static void put_element(FILE *page, const char *start, const char *text, const char *end) {
  fputs(start, page);
  put_text(page, text);
  fputs(end, page);
}

static void put_sentence(void *page, const char *sentence) {
  put_element(page, "<p>", sentence, "</p>\n");
}

static phrase time_text(double seconds) {
  phrase text = {0};
  if (isnan(seconds) || seconds == 0) {
    phrase_add(&text, isnan(seconds) ? "-" : "0");
  } else if (seconds < 0.9995e-3) {
    phrase_add(&text, "%.3g \xc2\xb5s", seconds * 1e6);
  } else {
    phrase_add(&text, seconds < 0.9995 ? "%.3g ms" : "%.3g s",
               seconds * (seconds < 0.9995 ? 1e3 : 1));
  }
  return text;
}

/* ---- Plots: a unit of width for each layer, and 100 of height ---- */

typedef struct plot {
  FILE *page;
  const comparison *of;
  double bottom, top;
  phrase (*label)(double value);
} plot;

static bool is_dense(const plot *in) { return in->of->layer_count > 150; }

static double height_of(const plot *in, double value) {
  return fmin(fmax(100 * (value - in->bottom) / (in->top - in->bottom), 0), 100);
}

static void begin_plot(const plot *in, const char *id, const char *description) {
  fprintf(in->page, "<figure id=%s%s><div class='ticks up'>", id,
          is_dense(in) ? " class=dense" : "");
  for (int i = GRID_LINES; i >= 0; i--) {
    double value = in->bottom + (in->top - in->bottom) * i / GRID_LINES;
    fprintf(in->page, "<span>%s</span>", in->label(value).text);
  }
  size_t width = in->of->layer_count;
  fprintf(in->page, "</div>\n<svg viewBox='0 0 %zu 100' preserveAspectRatio=none aria-label='%s'>",
          width, description);
  for (int y = 0; y <= 100; y += 100 / GRID_LINES) {
    fprintf(in->page, "<line x2='%zu' y1='%d' y2='%d'/>", width, y, y);
  }
}

/* The whole column leads to the layer's row. */
static void put_bar(const plot *in, size_t position, double value, bool is_bad) {
  const layer_row *row = &in->of->layers[position];
  double height = isnan(value) ? 0 : fmax(height_of(in, value), is_bad ? 2 : 0);
  double gap = is_dense(in) ? 0 : 0.1;
  fprintf(in->page, "\n<a href='#layer%zu' tabindex=-1><title>%d ", position, row->operator_index);
  put_text(in->page, operator_name(&in->of->subject, row->operator_index));
  fprintf(in->page,
          ": %s</title><rect class='bar%s' x='%.1f' y='%.2f' width='%.1f' height='%.2f'/>"
          "<rect class=hit x='%zu' width='1' height='100'/></a>",
          in->label(value).text, is_bad ? " bad" : "", (double)position + gap, 100 - height,
          1 - 2 * gap, height, position);
}

static void end_plot(const plot *in) {
  const layer_row *rows = in->of->layers;
  size_t last = in->of->layer_count - 1;
  fprintf(in->page, "</svg>\n<div class='ticks along'><span>layer %d</span>", rows->operator_index);
  if (last >= 8) fprintf(in->page, "<span>%d</span>", rows[last / 2].operator_index);
  if (last) fprintf(in->page, "<span>%d</span>", rows[last].operator_index);
  fputs("</div></figure>\n", in->page);
}

static phrase decibel_text(double value) {
  phrase text = {0};
  if (isnan(value) || value == INFINITY) {
    phrase_add(&text, isnan(value) ? "not judged" : "exact");
  } else {
    phrase_add(&text, "%.0f dB", value);
  }
  return text;
}

static double sqnr_of(const finding *of) { return figure_of(of, NULL, SQNR); }

static void plot_errors(FILE *page, const comparison *of) {
  double worst = 0, best = 0;
  for (size_t i = 0; i < 2 * of->layer_count; i++) {
    double sqnr = sqnr_of(i % 2 ? &of->layers[i / 2].own : &of->layers[i / 2].total);
    if (isfinite(sqnr)) worst = fmin(worst, sqnr), best = fmax(best, sqnr);
  }
  double top = worst < 0 ? -20 : 0, span = fmin(20 * ceil((best + 5 - top) / 20), 180);
  plot errors = {page, of, top + span, top, decibel_text};
  fputs(
      "<h2>Error of each layer</h2>\n<p class=key>As SQNR, so higher on the plot is worse, and an "
      "exact layer has no bar.</p>\n<p class=key>"
      "<span><i style='background:var(--bar)'></i>own: fed the reference's inputs</span>"
      "<span><i style='background:var(--bad)'></i>diverges</span>"
      "<span><i style='background:var(--line);height:2px;vertical-align:middle'></i>"
      "whole: with what it inherits</span></p>\n",
      page);
  begin_plot(&errors, "errors", "The error of each layer");
  for (int diverging = 0; diverging < 2; diverging++) { /* those are drawn over the others */
    for (size_t i = 0; i < of->layer_count; i++) {
      const layer_row *row = &of->layers[i];
      if (row->diverges == diverging) put_bar(&errors, i, sqnr_of(&row->own), diverging);
    }
  }
  fputs("\n<polyline pointer-events=none points='", page);
  for (size_t i = 0; i < of->layer_count; i++) {
    double sqnr = sqnr_of(&of->layers[i].total);
    if (!isnan(sqnr)) fprintf(page, "%zu.5,%.2f ", i, 100 - height_of(&errors, sqnr));
  }
  fputs("'/>", page);
  end_plot(&errors);
}

/* The next of 2, 4 and 10 times a power of ten, whose quarters are round too. */
static double round_up(double value) {
  double power = pow(10, floor(log10(value)));
  return power * (value <= 2 * power ? 2 : value <= 4 * power ? 4 : 10);
}

static void plot_times(FILE *page, const comparison *of, const char *whose,
                       double (*seconds)(const comparison *, const layer_row *)) {
  double longest = 1e-9, total = 0;
  for (size_t i = 0; i < of->layer_count; i++) {
    longest = fmax(longest, seconds(of, &of->layers[i]));
    total += fmax(0, seconds(of, &of->layers[i]));
  }
  fprintf(page, "<h2>Time of each layer of the %s</h2>\n", whose);
  fprintf(page, "<p class=key>%s in all, with no layers fused, as the least of a few runs.</p>\n",
          time_text(total).text);
  plot times = {page, of, 0, round_up(longest), time_text};
  begin_plot(&times, whose, "The time of each layer");
  for (size_t i = 0; i < of->layer_count; i++)
    put_bar(&times, i, seconds(of, &of->layers[i]), false);
  end_plot(&times);
}

/* ---- Tables ---- */

/* `shown` has a bit for each figure. */
static void put_titles(FILE *page, unsigned shown) {
  for (int i = 0; i < FIGURE_COUNT; i++) {
    if (shown >> i & 1) fprintf(page, "<th>%s", figure_titles[i]);
  }
}

static void put_figures(FILE *page, unsigned shown, const finding *of, const twite_tensor *tensor) {
  for (int i = 0; i < FIGURE_COUNT; i++) {
    if (shown >> i & 1) fprintf(page, "<td>%s", figure_text(of, tensor, i).text);
  }
}

/* Those that apply to some layer or output. */
static unsigned useful_figures(const comparison *of) {
  unsigned shown = 1 << SQNR;
  for (int i = 0; i < FIGURE_COUNT; i++) {
    for (const layer_row *row = of->layers; row < of->layers + of->layer_count; row++) {
      if (!isnan(figure_of(&row->total, side_tensor(&of->subject, row->tensor), i)))
        shown |= 1u << i;
    }
    for (int k = 0; k < of->fused.output_count; k++) {
      const twite_tensor *output = twite_runner_output(of->fused.runner, k);
      if (!isnan(figure_of(&of->outputs[k].total, output, i))) shown |= 1u << i;
    }
  }
  return shown;
}

static void put_outputs(FILE *page, const comparison *of, unsigned shown) {
  fputs("<h2>Outputs</h2>\n<div class=wide tabindex=0><table id=outputs>\n<tr><th>output", page);
  put_titles(page, shown);
  fputs("<th class=name>tensor\n", page);
  for (int i = 0; i < of->fused.output_count; i++) {
    const twite_tensor *tensor = twite_runner_output(of->fused.runner, i);
    fprintf(page, "<tr%s><td>%d", *of->outputs[i].failure.text ? " class=bad" : "", i);
    put_figures(page, shown, &of->outputs[i].total, tensor);
    put_element(page, "<td class=name>", twite_tensor_name(tensor), "</tr>\n");
  }
  fputs("</table></div>\n", page);
}

static void put_layers(FILE *page, const comparison *of, unsigned shown) {
  int span = __builtin_popcount(shown);
  fprintf(page,
          "<h2>Layers</h2>\n<div class=wide tabindex=0><table id=layers>\n<tr><th colspan=2>"
          "<th colspan=%d>own error<th colspan=%d>whole error<th colspan=2>time<th>\n"
          "<tr><th>layer<th class=word>operator",
          span, span);
  put_titles(page, shown);
  put_titles(page, shown);
  fputs("<th>subject<th>reference<th class=name>tensor\n", page);
  for (size_t i = 0; i < of->layer_count; i++) {
    const layer_row *row = &of->layers[i];
    const twite_tensor *tensor = side_tensor(&of->subject, row->tensor);
    fprintf(page, "<tr id=layer%zu%s%d", i, row->diverges ? " class=bad><td>! " : "><td>",
            row->operator_index);
    put_element(page, "<td class=word>", operator_name(&of->subject, row->operator_index), "");
    put_figures(page, shown, &row->own, tensor);
    put_figures(page, shown, &row->total, tensor);
    fprintf(page, "<td>%s<td>%s", time_text(subject_seconds(of, row)).text,
            time_text(reference_seconds(of, row)).text);
    put_element(page, "<td class=name>", twite_tensor_name(tensor), "</tr>\n");
  }
  fputs("</table></div>\n", page);
}

bool write_comparison_page(const comparison *of, bool passed, const char *path) {
  draft *file = draft_open(path);
  if (!file) return false;
  FILE *page = file->stream;
  fprintf(page, "%s<style>\n%s</style>\n", head, style);
  put_element(page, "<title>twite compare: ", of->subject_title.text, "</title>\n");
  put_element(page, "<h1>twite compare</h1>\n<dl><dt>reference<dd>", of->reference_title.text, "");
  put_element(page, "<dt>subject<dd>", of->subject_title.text, "</dl>\n");
  fprintf(page, "<div id=verdict%s\n", passed ? "><b>Passed</b>" : " class=bad><b>Failed</b>");
  conclude(of, put_sentence, page);
  fputs("</div>\n", page);
  if (of->layer_count) {
    plot_errors(page, of);
    plot_times(page, of, "subject", subject_seconds);
    if (of->reference.open.runner) plot_times(page, of, "reference", reference_seconds);
  }
  put_outputs(page, of, useful_figures(of));
  if (of->layer_count) put_layers(page, of, useful_figures(of));
  return draft_commit(file);
}

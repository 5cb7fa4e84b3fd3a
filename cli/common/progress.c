#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define REDRAW_SECONDS 0.1
#define FULL_BAR "========================"
#define BAR_WIDTH ((int)sizeof FULL_BAR - 1)
#define ERASE_LINE "\r\033[K"

static bool is_shown;
static double next_draw;

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void progress_show(const char *label, size_t done, size_t total) {
  double now = seconds_now();
  if (now < next_draw) return;
  next_draw = now + REDRAW_SECONDS;
  if (!isatty(STDERR_FILENO)) return;
  fprintf(stderr, ERASE_LINE "%s %zu", label, done);
  if (total) {
    double share = (double)done / (double)total;
    fprintf(stderr, "/%zu %d%% [%-*.*s]", total, (int)(100 * share), BAR_WIDTH,
            (int)(BAR_WIDTH * share), FULL_BAR);
  }
  is_shown = true;
}

void progress_clear(void) {
  if (is_shown) fputs(ERASE_LINE, stderr);
  is_shown = false;
}

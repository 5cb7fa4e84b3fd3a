/* Files that appear whole or not at all. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "folders.h"

static draft *volatile unfinished;
static bool is_holding;

static void remove_unfinished(void) {
  for (const draft *file = unfinished; file; file = file->next) unlink(file->temporary);
}

static void end_by_signal(int number) {
  remove_unfinished();
  signal(number, SIG_DFL);
  raise(number);
}

static void track(draft *file) {
  static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
  static bool is_watching;
  for (size_t i = 0; !is_watching && i < COUNT(endings); i++) {
    if (signal(endings[i], end_by_signal) == SIG_IGN) signal(endings[i], SIG_IGN);
  }
  if (!is_watching) atexit(remove_unfinished);
  is_watching = true;
  file->next = unfinished;
  unfinished = file;
}

static void release(draft *file) {
  for (draft *volatile *link = &unfinished; *link; link = &(*link)->next) {
    if (*link != file) continue;
    *link = file->next;
    break;
  }
  free(file->temporary);
  free(file->target);
  free(file->path);
  free(file);
}

/* Beside the file that a link points to, and with the mode of the file that it will replace. */
static FILE *open_temporary(draft *file, const struct stat *old) {
  file->target = realpath(file->path, NULL);
  if (!file->target) file->target = format_text("%s", file->path);
  int folder_length = (int)(base_name(file->target) - file->target);
  file->temporary = format_text("%.*s.twite-XXXXXX", folder_length, file->target);
  int descriptor = mkstemp(file->temporary);
  if (descriptor < 0) return NULL;
  track(file);
  mode_t mask = umask(0);
  umask(mask);
  fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask); /* A disk without modes refuses. */
  return fdopen(descriptor, "wb");
}

static bool is_standard_output(const struct stat *status) {
  struct stat output;
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == status->st_dev &&
         output.st_ino == status->st_ino;
}

draft *draft_open(const char *path) {
  if (!may_replace(path)) return NULL;
  draft *file = allocate(1, sizeof *file);
  file->path = format_text("%s", path);
  struct stat status;
  bool exists = stat(path, &status) == 0;
  if (exists && is_standard_output(&status)) {
    file->stream = stdout;
  } else if (exists && !S_ISREG(status.st_mode)) {
    file->stream = fopen(path, "wb");
  } else {
    file->stream = open_temporary(file, exists ? &status : NULL);
  }
  if (file->stream) return file;
  notice("%s: cannot write the file: %s", path, strerror(errno));
  release(file);
  return NULL;
}

/* For a draft that is closed. `cause` is an errno value, or 0 to put it in place. */
static bool conclude(draft *file, int cause) {
  if (!cause && file->temporary && rename(file->temporary, file->target) != 0) cause = errno;
  if (cause && file->temporary) unlink(file->temporary);
  if (cause) notice("%s: cannot write the file: %s", file->path, strerror(cause));
  release(file);
  return !cause;
}

bool draft_commit(draft *file) {
  int earlier = errno ? errno : EIO; /* A write that failed may have left nothing to flush. */
  int cause = fflush(file->stream) != 0 ? errno : ferror(file->stream) ? earlier : 0;
  if (!cause && file->temporary && fsync(fileno(file->stream)) != 0) cause = errno;
  if (file->stream != stdout && fclose(file->stream) != 0 && !cause) cause = errno;
  return (is_holding && !cause && file->temporary) || conclude(file, cause);
}

void hold_drafts(void) { is_holding = true; }

bool release_drafts(bool keep) {
  draft *oldest = NULL;
  while (unfinished) {
    draft *file = unfinished;
    unfinished = file->next;
    file->next = oldest;
    oldest = file;
  }
  /* A file may have been read since its draft was opened. */
  for (const draft *file = oldest; keep && file; file = file->next) keep = may_replace(file->path);
  for (unfinished = oldest; unfinished;) {
    if (keep) {
      keep = conclude(unfinished, 0);
    } else {
      unlink(unfinished->temporary);
      release(unfinished);
    }
  }
  is_holding = false;
  return keep;
}

void draft_discard(draft *file) {
  if (!file) return;
  if (file->stream != stdout) fclose(file->stream);
  if (file->temporary) unlink(file->temporary);
  release(file);
}

bool write_file(const char *path, const bytes *pieces, size_t count) {
  draft *file = draft_open(path);
  for (size_t i = 0; file && i < count; i++) {
    if (pieces[i].size) fwrite(pieces[i].data, 1, pieces[i].size, file->stream);
  }
  return file && draft_commit(file);
}

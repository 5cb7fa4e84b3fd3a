#include "staging.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"

bool staging_open(staging *stage, const char *folder) {
  *stage = (staging){.folder = folder};
  if (!make_directory(folder)) return false;
  char *hidden = format_text("%s/.twite-XXXXXX", folder);
  stage->hidden = mkdtemp(hidden);
  if (stage->hidden) return true;
  notice("%s: cannot write in the folder: %s", folder, strerror(errno));
  free(hidden);
  return false;
}

char *staging_path(const staging *stage, const char *name) {
  return format_text("%s/%s", stage->hidden, name);
}

static bool remove_files(const char *folder, const char *pattern) {
  path_list entries = {0};
  bool removed = list_folder(folder, &entries);
  for (size_t i = 0; removed && i < entries.count; i++) {
    const char *path = entries.paths[i];
    removed = fnmatch(pattern, base_name(path), 0) != 0 || unlink(path) == 0 ||
              fail("%s: cannot remove the file: %s", path, strerror(errno));
  }
  paths_free(&entries);
  return removed;
}

static bool move_in(const staging *stage, const char *from) {
  char *to = format_text("%s/%s", stage->folder, base_name(from));
  bool moved = rename(from, to) == 0 || fail("%s: cannot write the file: %s", to, strerror(errno));
  free(to);
  return moved;
}

bool staging_commit(staging *stage, const char *replaced, const char *last) {
  path_list files = {0};
  bool moved = list_folder(stage->hidden, &files) && (!last || remove_files(stage->folder, last)) &&
               remove_files(stage->folder, replaced);
  const char *waiting = NULL;
  for (size_t i = 0; moved && i < files.count; i++) {
    if (last && strcmp(base_name(files.paths[i]), last) == 0) {
      waiting = files.paths[i];
    } else {
      moved = move_in(stage, files.paths[i]);
    }
  }
  moved = moved && (!waiting || move_in(stage, waiting));
  paths_free(&files);
  return moved;
}

void staging_close(staging *stage) {
  if (stage->hidden && remove_files(stage->hidden, "*")) rmdir(stage->hidden);
  free(stage->hidden);
  *stage = (staging){0};
}

#include "folders.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"
#include "growth.h"

#define DIGITS "0123456789"

void paths_add(path_list *list, char *path) { APPEND(list->paths, list->count, path); }

void paths_free(path_list *list) {
  for (size_t i = 0; i < list->count; i++) free(list->paths[i]);
  free(list->paths);
  *list = (path_list){0};
}

bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* Archives made on a Mac unpack with a second tree under that name. */
static int is_visible(const struct dirent *entry) {
  return entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0;
}

static int in_natural_order(const struct dirent **first, const struct dirent **second) {
  const char *a = (*first)->d_name, *b = (*second)->d_name;
  while (*a || *b) {
    size_t size = 1;
    if (strspn(a, DIGITS) && strspn(b, DIGITS)) {
      a += strspn(a, "0");
      b += strspn(b, "0");
      size = strspn(a, DIGITS);
      if (size != strspn(b, DIGITS)) return size < strspn(b, DIGITS) ? -1 : 1;
    }
    int order = memcmp(a, b, size);
    if (order) return order;
    a += size;
    b += size;
  }
  return strcmp((*first)->d_name, (*second)->d_name);
}

bool list_folder(const char *folder, path_list *entries) {
  struct dirent **found;
  int count = scandir(folder, &found, is_visible, in_natural_order);
  if (count < 0) return fail("%s: cannot read the folder: %s", folder, strerror(errno));
  const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
  for (int i = 0; i < count; i++) {
    paths_add(entries, format_text("%s%s%s", folder, slash, found[i]->d_name));
    free(found[i]);
  }
  free(found);
  return true;
}

typedef struct ancestor {
  struct stat status;
  const struct ancestor *parent;
} ancestor;

static bool descend(const char *folder, const ancestor *parent, path_list *files) {
  ancestor self = {.parent = parent};
  stat(folder, &self.status); /* A failure shows again below. */
  for (const ancestor *above = parent; above; above = above->parent) {
    if (above->status.st_dev == self.status.st_dev && above->status.st_ino == self.status.st_ino) {
      return fail("%s: the folder is a link to one that holds it", folder);
    }
  }
  path_list entries = {0};
  bool listed = list_folder(folder, &entries);
  for (size_t i = 0; listed && i < entries.count; i++) {
    if (is_folder(entries.paths[i])) {
      listed = descend(entries.paths[i], &self, files);
    } else {
      paths_add(files, format_text("%s", entries.paths[i]));
    }
  }
  paths_free(&entries);
  return listed;
}

bool list_files_under(const char *folder, path_list *files) { return descend(folder, NULL, files); }

bool remove_files(const char *folder, const char *pattern) {
  path_list entries = {0};
  bool removed = list_folder(folder, &entries);
  for (size_t i = 0; removed && i < entries.count; i++) {
    removed =
        fnmatch(pattern, base_name(entries.paths[i]), 0) != 0 || may_replace(entries.paths[i]);
  }
  for (size_t i = 0; removed && i < entries.count; i++) {
    const char *path = entries.paths[i];
    removed = fnmatch(pattern, base_name(path), 0) != 0 || unlink(path) == 0 ||
              fail("%s: cannot remove the file: %s", path, strerror(errno));
  }
  paths_free(&entries);
  return removed;
}

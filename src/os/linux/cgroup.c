#include "os/linux/cgroup.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/system.h"

/* A file that is missing reads as empty. */
static void read_text(const char *path, char *text, size_t room) {
  size_t length = 0;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  for (ssize_t count; file >= 0 && (count = read(file, text + length, room - 1 - length)) > 0;) {
    length += (size_t)count;
  }
  if (file >= 0) close(file);
  text[length] = '\0';
}

/* Lowers `limit` to that of a group and of each ancestor. A container may have its own group
 * mounted as the root, and then the levels below that are missing. */
static uint64_t least_limit(uint64_t limit, const char *root, const char *group, const char *name) {
  for (size_t length = strlen(group);;) {
    char path[TW_OS_TEXT_SIZE], text[32] = "";
    if (snprintf(path, sizeof path, "%s%.*s/%s", root, (int)length, group, name) <
        (int)sizeof path) {
      read_text(path, text, sizeof text);
    }
    uint64_t bytes = strtoull(text, NULL, 10); /* "max" gives 0. */
    if (bytes > 0 && bytes < limit) limit = bytes;
    if (length == 0) return limit;
    while (length > 0 && group[--length] != '/') continue;
  }
}

static bool lists_memory(char *controllers) {
  for (const char *each; (each = strsep(&controllers, ","));) {
    if (strcmp(each, "memory") == 0) return true;
  }
  return false;
}

/* Each line is "number:controllers:group", and version 2's names no controller. */
uint64_t tw_cgroup_memory_limit(void) {
  char text[2 * TW_OS_TEXT_SIZE], *rest = text;
  read_text("/proc/self/cgroup", text, sizeof text);
  const char *version_1 = "", *version_2 = "";
  for (char *line; (line = strsep(&rest, "\n"));) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line) continue;
    if (!*controllers) {
      version_2 = line;
    } else if (lists_memory(controllers)) {
      version_1 = line;
    }
  }
  uint64_t limit = least_limit(UINT64_MAX, "/sys/fs/cgroup", version_2, "memory.max");
  return least_limit(limit, "/sys/fs/cgroup/memory", version_1, "memory.limit_in_bytes");
}

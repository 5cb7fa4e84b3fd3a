/* Preloaded, this shows a process the control groups that a test has laid out under $MOCK_ROOT. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int moved_open(const char *path, int flags, ...) __asm__("open64");

int moved_open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
  va_end(arguments);
  char moved[4096];
  if (strstr(path, "/sys/fs/cgroup/") == path || strcmp(path, "/proc/self/cgroup") == 0) {
    snprintf(moved, sizeof moved, "%s%s", getenv("MOCK_ROOT"), path);
    path = moved;
  }
  return openat(AT_FDCWD, path, flags, mode);
}

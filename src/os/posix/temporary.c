/* Files that start under a temporary name, or have none. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/descriptors.h"

#if defined(__linux__)
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#define SHARE_BLOCKS _IOW(0x94, 9, int) /* FICLONE */
#define CLOSE_ON_EXEC 1u                /* MFD_CLOEXEC */
#elif defined(__APPLE__)
#include <sys/clonefile.h>
#endif

bool tw_file_replace(const char *path, const void *contents, size_t size) {
  char draft[TW_OS_TEXT_SIZE];
  if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= (int)sizeof draft) return false;
  int file = mkstemp(draft);
  if (file < 0) return false;
  bool is_written = tw_descriptor_write(file, contents, size) && fchmod(file, 0644) == 0;
  if (close(file) == 0 && is_written && rename(draft, path) == 0) return true;
  unlink(draft);
  return false;
}

#if defined(__linux__)
/* Btrfs and XFS share the blocks, and otherwise the kernel copies them. This closes `copy` if it
 * fails. */
static int fill(int copy, const tw_file *file) {
  if (copy < 0 || ioctl(copy, SHARE_BLOCKS, (int)file->handle) == 0) return copy;
  for (off_t done = 0; (uint64_t)done < file->size;) {
    ssize_t count = sendfile(copy, (int)file->handle, &done, (size_t)file->size - (size_t)done);
    if (count > 0 || (count < 0 && errno == EINTR)) continue;
    close(copy);
    return -1;
  }
  return copy;
}

/* A file on a disk comes first, since the system can take its pages back. */
static int copy_into(const char *directory, const tw_file *file) {
  int copy = fill(open(directory, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600), file);
  return copy >= 0 ? copy : fill((int)syscall(SYS_memfd_create, "twite", CLOSE_ON_EXEC), file);
}
#elif defined(__APPLE__)
/* APFS shares the blocks of a file on the same volume. */
static int copy_into(const char *directory, const tw_file *file) {
  char path[TW_OS_TEXT_SIZE];
  snprintf(path, sizeof path, "%s/twite.%08x%08x", directory, arc4random(), arc4random());
  if (fclonefileat((int)file->handle, AT_FDCWD, path, CLONE_NOOWNERCOPY) != 0) return -1;
  int copy = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  unlink(path);
  return copy;
}
#else
static int copy_into(const char *directory, const tw_file *file) {
  (void)directory, (void)file;
  return -1;
}
#endif

int tw_file_snapshot(const tw_file *file) {
  struct rlimit largest; /* Passing it would raise SIGXFSZ. */
  if (getrlimit(RLIMIT_FSIZE, &largest) != 0 || largest.rlim_cur < file->size) return -1;
  const char *directory = getenv("TMPDIR");
  return copy_into(directory && *directory ? directory : "/var/tmp", file);
}

#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/descriptors.h"

#if defined(__APPLE__)
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* macOS refuses to move 2 GiB in one call. */
#define LARGEST_TRANSFER ((size_t)1 << 30)

static uint64_t nanoseconds_of(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t identity_of(const struct stat *status) {
  return (uint64_t)status->st_ino ^ (uint64_t)status->st_dev << 40;
}

static bool describe(tw_file *file, int descriptor, tw_os_failure *failure) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return tw_os_fail_with_last_error(failure);
  if (S_ISDIR(status.st_mode)) return tw_os_fail(failure, TW_FILE_IS_DIRECTORY);
  if (!S_ISREG(status.st_mode)) return tw_os_fail(failure, TW_FILE_IS_SPECIAL);
  *file = (tw_file){.handle = descriptor,
                    .size = (uint64_t)status.st_size,
                    .identity = identity_of(&status),
                    .modified = nanoseconds_of(status.st_mtim),
                    .changed = nanoseconds_of(status.st_ctim)};
  return true;
}

bool tw_file_open(tw_file *file, const char *path, tw_os_failure *failure) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe must not block this. */
  if (descriptor < 0) return tw_os_fail_with_last_error(failure);
  if (describe(file, descriptor, failure)) return true;
  close(descriptor);
  return false;
}

bool tw_file_is_open(const tw_file *file) {
  struct stat now;
  return fstat((int)file->handle, &now) == 0 && identity_of(&now) == file->identity;
}

/* A writer can put the modification time back, but not the change time. That also moves when the
 * file loses its name to a new one, which harms nothing. */
bool tw_file_is_unchanged(const tw_file *file) {
  struct stat now;
  return fstat((int)file->handle, &now) == 0 && identity_of(&now) == file->identity &&
         (uint64_t)now.st_size == file->size && nanoseconds_of(now.st_mtim) == file->modified &&
         (nanoseconds_of(now.st_ctim) == file->changed || now.st_nlink == 0);
}

bool tw_file_read(const tw_file *file, void *contents, tw_os_failure *failure) {
  for (size_t done = 0; done < file->size;) {
    size_t left = (size_t)file->size - done;
    ssize_t count = pread((int)file->handle, (char *)contents + done,
                          left < LARGEST_TRANSFER ? left : LARGEST_TRANSFER, (off_t)done);
    if (count == 0) return tw_os_fail(failure, TW_FILE_IS_CHANGING);
    if (count < 0 && errno != EINTR) return tw_os_fail_with_last_error(failure);
    if (count > 0) done += (size_t)count;
  }
  return tw_file_is_unchanged(file) || tw_os_fail(failure, TW_FILE_IS_CHANGING);
}

void tw_file_close(const tw_file *file) { close((int)file->handle); }

bool tw_descriptor_write(int descriptor, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    size_t left = size - done;
    ssize_t count = write(descriptor, (const char *)bytes + done,
                          left < LARGEST_TRANSFER ? left : LARGEST_TRANSFER);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

bool tw_os_require_directory(const char *path, tw_os_failure *failure) {
  struct stat status;
  if (stat(path, &status) != 0) return tw_os_fail_with_last_error(failure);
  errno = ENOTDIR;
  return S_ISDIR(status.st_mode) || tw_os_fail_with_last_error(failure);
}

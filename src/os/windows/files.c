#include "os/files.h"

#include <stdio.h>

#include "os/windows/text.h"

#define LARGEST_TRANSFER ((size_t)1 << 30)

static DWORD portion_of(size_t left) {
  return (DWORD)(left < LARGEST_TRANSFER ? left : LARGEST_TRANSFER);
}

static bool describe(tw_file *file, HANDLE handle, tw_os_failure *failure) {
  BY_HANDLE_FILE_INFORMATION about;
  if (GetFileType(handle) != FILE_TYPE_DISK) return tw_os_fail(failure, TW_FILE_IS_SPECIAL);
  if (!GetFileInformationByHandle(handle, &about)) return tw_os_fail_with_last_error(failure);
  if (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) {
    return tw_os_fail(failure, TW_FILE_IS_DIRECTORY);
  }
  FILETIME written = about.ftLastWriteTime;
  *file = (tw_file){.handle = (intptr_t)handle,
                    .size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
                    .modified = (uint64_t)written.dwHighDateTime << 32 | written.dwLowDateTime};
  return true;
}

/* The last flag lets a directory be opened, so that it can be named as one. */
static HANDLE open_sharing(const wchar_t *path, DWORD shared) {
  return CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE | shared, NULL,
                     OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

bool tw_file_open(tw_file *file, const char *path, tw_os_failure *failure) {
  wchar_t wide[TW_OS_TEXT_SIZE];
  if (!tw_widen_path(path, wide)) return tw_os_fail_with_last_error(failure);
  HANDLE handle = open_sharing(wide, 0);
  bool has_writer = handle == INVALID_HANDLE_VALUE && GetLastError() == ERROR_SHARING_VIOLATION;
  if (has_writer) handle = open_sharing(wide, FILE_SHARE_WRITE);
  if (handle == INVALID_HANDLE_VALUE) return tw_os_fail_with_last_error(failure);
  if (!describe(file, handle, failure)) {
    CloseHandle(handle);
    return false;
  }
  file->has_writer = has_writer;
  return true;
}

bool tw_file_read(const tw_file *file, void *contents, tw_os_failure *failure) {
  HANDLE handle = (HANDLE)file->handle;
  DWORD count;
  for (size_t done = 0; done < file->size; done += count) {
    if (!ReadFile(handle, (char *)contents + done, portion_of(file->size - done), &count, NULL)) {
      return tw_os_fail_with_last_error(failure);
    }
    if (count == 0) return tw_os_fail(failure, TW_FILE_IS_CHANGING);
  }
  tw_file now = {0};
  if (!describe(&now, handle, failure)) return false;
  return (now.size == file->size && now.modified == file->modified) ||
         tw_os_fail(failure, TW_FILE_IS_CHANGING);
}

void tw_file_close(const tw_file *file) { CloseHandle((HANDLE)file->handle); }

static bool write_all(HANDLE handle, const char *bytes, size_t size) {
  DWORD count;
  for (size_t done = 0; done < size; done += count) {
    if (!WriteFile(handle, bytes + done, portion_of(size - done), &count, NULL)) return false;
  }
  return true;
}

/* No two running threads have the same number, so no two share a draft. */
bool tw_file_replace(const char *path, const void *contents, size_t size) {
  char name[TW_OS_TEXT_SIZE];
  wchar_t draft[TW_OS_TEXT_SIZE], target[TW_OS_TEXT_SIZE];
  if (snprintf(name, sizeof name, "%s.%lu", path, GetCurrentThreadId()) >= (int)sizeof name ||
      !tw_widen_path(name, draft) || !tw_widen_path(path, target)) {
    return false;
  }
  HANDLE handle = CreateFileW(draft, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
  if (handle == INVALID_HANDLE_VALUE) return false;
  bool is_written = write_all(handle, contents, size);
  if (CloseHandle(handle) && is_written && MoveFileExW(draft, target, MOVEFILE_REPLACE_EXISTING)) {
    return true;
  }
  DeleteFileW(draft);
  return false;
}

bool tw_os_require_directory(const char *path, tw_os_failure *failure) {
  wchar_t wide[TW_OS_TEXT_SIZE];
  DWORD attributes = tw_widen_path(path, wide) ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
  if (attributes == INVALID_FILE_ATTRIBUTES) return tw_os_fail_with_last_error(failure);
  return attributes & FILE_ATTRIBUTE_DIRECTORY || tw_os_fail(failure, "Not a directory");
}

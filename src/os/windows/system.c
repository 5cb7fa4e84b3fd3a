#include "os/system.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "os/windows/text.h"

static bool narrow(const wchar_t *wide, char *text, int room) {
  return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, room, NULL, NULL) > 0;
}

bool tw_widen_path(const char *path, wchar_t wide[TW_OS_TEXT_SIZE]) {
  enum { LONGEST_PREFIX = 8 };
  wchar_t full[TW_OS_TEXT_SIZE - LONGEST_PREFIX];
  if (!tw_widen(path, wide)) return false;
  DWORD length = GetFullPathNameW(wide, ARRAYSIZE(full), full, NULL);
  if (length < MAX_PATH || length >= ARRAYSIZE(full) || full[2] == L'?') return true;
  bool is_share = full[0] == L'\\';
  wcscpy(wide, is_share ? L"\\\\?\\UNC" : L"\\\\?\\");
  wcscat(wide, full + is_share);
  return true;
}

bool tw_os_fail_with_last_error(tw_os_failure *failure) {
  DWORD code = GetLastError();
  if (!failure) return false;
  wchar_t words[sizeof failure->reason];
  DWORD flags =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  DWORD length = FormatMessageW(flags, NULL, code, 0, words, ARRAYSIZE(words), NULL);
  while (length > 0 && wcschr(L" .", words[length - 1])) words[--length] = L'\0';
  if (length == 0 || !narrow(words, failure->reason, sizeof failure->reason)) {
    snprintf(failure->reason, sizeof failure->reason, "Windows error %lu", code);
  }
  failure->is_out_of_memory = code == ERROR_NOT_ENOUGH_MEMORY || code == ERROR_OUTOFMEMORY;
  return false;
}

uint64_t tw_nanoseconds(void) {
  LARGE_INTEGER counter, frequency;
  QueryPerformanceCounter(&counter);
  QueryPerformanceFrequency(&frequency);
  uint64_t ticks = (uint64_t)counter.QuadPart, per_second = (uint64_t)frequency.QuadPart;
  return ticks / per_second * 1000000000 + ticks % per_second * 1000000000 / per_second;
}

/* `getenv` would read a copy, which misses what a program on another C runtime has set. */
const char *tw_os_environment(const char *name, char room[TW_OS_TEXT_SIZE]) {
  wchar_t key[TW_OS_TEXT_SIZE], value[TW_OS_TEXT_SIZE];
  DWORD length = tw_widen(name, key) ? GetEnvironmentVariableW(key, value, TW_OS_TEXT_SIZE) : 0;
  return length > 0 && length < TW_OS_TEXT_SIZE && narrow(value, room, TW_OS_TEXT_SIZE) ? room : "";
}

/* A bare name is not sought in the current folder, where anyone may have left a file. */
void *tw_os_library_open(const char *name, tw_os_failure *failure) {
  wchar_t wide[TW_OS_TEXT_SIZE];
  DWORD flags = strpbrk(name, "/\\") ? 0 : LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
  HMODULE library = tw_widen(name, wide) ? LoadLibraryExW(wide, NULL, flags) : NULL;
  if (!library) tw_os_fail_with_last_error(failure);
  return library;
}

void *tw_os_library_symbol(void *library, const char *name) {
  return (void *)GetProcAddress(library, name);
}

/* Windows takes text as UTF-16, and the library as UTF-8. */
#ifndef TW_OS_WINDOWS_TEXT_H
#define TW_OS_WINDOWS_TEXT_H

#include <windows.h>

#include "os/system.h"

/* It fails, and sets the last error, for text that is too long or is not UTF-8. */
static inline bool tw_widen(const char *text, wchar_t wide[TW_OS_TEXT_SIZE]) {
  return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, TW_OS_TEXT_SIZE) > 0;
}

/* Gives a path the prefix that lifts the limit of 260 characters, if it needs one. */
bool tw_widen_path(const char *path, wchar_t wide[TW_OS_TEXT_SIZE]);

#endif

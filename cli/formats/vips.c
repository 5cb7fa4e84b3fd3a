#include "vips.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define LIBRARY "libvips.42.dylib"
#else
#define LIBRARY "libvips.so.42"
#endif

#define DEFINE(result, name, ...) result (*name)(__VA_ARGS__);
VIPS_FUNCTIONS(DEFINE)

#ifdef TW_SANITIZE
/* fontconfig keeps its configuration for good, behind offsets that do not look like pointers. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
  return "leak:libfontconfig.so\n";
}

__attribute__((visibility("default"))) const char *__lsan_default_options(void) {
  return "print_suppressions=0";
}

/* The leak checker guesses the bounds of a loaded library's thread-local storage, and now and then
 * crashes on a wrong guess. */
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
  return "intercept_tls_get_addr=0";
}
#endif

bool load_libvips(const char *subject) {
  static bool is_loaded;
  if (is_loaded) return true;
  void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  bool is_whole = library;
#define FIND(result, name, ...) is_whole = is_whole && (*(void **)&name = dlsym(library, #name));
  VIPS_FUNCTIONS(FIND)
  if (!is_whole) {
    return fail("%s: pictures need libvips 8.12 or later, which Debian calls libvips42: %s",
                subject, dlerror());
  }
  setenv("VIPS_WARNING", "0", 0); /* Its warnings would reach the terminal unescaped. */
  if (vips_init("twite") != 0) return fail_in_libvips(subject, "cannot start libvips");
  vips_concurrency_set(1);
  vips_cache_set_max(0); /* Its cache would outlive the bytes that a picture was read from. */
  return is_loaded = true;
}

bool fail_in_libvips(const char *subject, const char *problem) {
  const char *cause = vips_error_buffer();
  notice("%s: %s: %.*s", subject, problem, (int)strcspn(cause, "\n"), cause);
  vips_error_clear();
  return false;
}

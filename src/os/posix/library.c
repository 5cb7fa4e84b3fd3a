#include <dlfcn.h>

#include "os/system.h"

void *tw_os_library_open(const char *name, tw_os_failure *failure) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) tw_os_fail(failure, dlerror());
  return library;
}

void *tw_os_library_symbol(void *library, const char *name) { return dlsym(library, name); }

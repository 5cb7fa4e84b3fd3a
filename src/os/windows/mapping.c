/* The file stays open, and is shared only with readers, so its bytes cannot change. */
#include "os/mapping.h"

#include <stdlib.h>
#include <windows.h>

struct tw_mapping {
  tw_file file;
  const uint8_t *bytes;
};

tw_mapping *tw_mapping_open(const tw_file *file, const uint8_t **bytes) {
  if (file->has_writer) return NULL;
  HANDLE section = CreateFileMappingW((HANDLE)file->handle, NULL, PAGE_READONLY, 0, 0, NULL);
  if (!section) return NULL;
  const uint8_t *view = MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0);
  CloseHandle(section); /* The view keeps it alive. */
  if (!view) return NULL;
  tw_mapping *mapping = malloc(sizeof *mapping);
  if (!mapping) {
    UnmapViewOfFile(view);
    return NULL;
  }
  *mapping = (tw_mapping){*file, view};
  *bytes = view;
  return mapping;
}

void tw_mapping_close(tw_mapping *mapping) {
  if (!mapping) return;
  UnmapViewOfFile(mapping->bytes);
  tw_file_close(&mapping->file);
  free(mapping);
}

bool tw_mapping_hold(tw_mapping *mapping) { return (void)mapping, true; }
bool tw_mapping_is_lost(const tw_mapping *mapping) { return (void)mapping, false; }

/* Unlocking pages that are not locked takes them out of the working set. */
void tw_mapping_evict(const tw_mapping *mapping, const void *start, size_t size) {
  if (mapping && (uintptr_t)start - (uintptr_t)mapping->bytes < mapping->file.size) {
    VirtualUnlock((void *)start, size);
  }
}

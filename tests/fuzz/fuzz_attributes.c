/* Any bytes, as the custom options of a Flex operator: reads an attribute of each kind. */
#include <stdlib.h>

#include "base/node_def.h"
#include "drive.h"

/* The arrays have no spare room, so that the sanitizer sees a second pass that finds more items. */
static void read_list(const tw_attribute *list) {
  size_t count, again;
  if (tw_attribute_integers(list, NULL, &count) && count) {
    int64_t *items = malloc(count * sizeof *items);
    if (!tw_attribute_integers(list, items, &again) || again != count) finding("a list changed");
    free(items);
  }
  if (tw_attribute_floats(list, NULL, &count) && count) {
    float *items = malloc(count * sizeof *items);
    if (!tw_attribute_floats(list, items, &again) || again != count) finding("a list changed");
    free(items);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static const char *const names[] = {"alpha",     "axis",    "boundaries",
                                      "keep_dims", "padding", "strides"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    tw_attribute found;
    if (!tw_node_def_find((tw_bytes){bytes, size}, names[i], &found)) continue;
    size_t offset = (uintptr_t)found.bytes.data - (uintptr_t)bytes;
    if (found.bytes.size && (offset > size || found.bytes.size > size - offset)) {
      finding("attribute %s lies outside the options", names[i]);
    }
    if (found.kind == TW_ATTRIBUTE_LIST) read_list(&found);
  }
  return 0;
}

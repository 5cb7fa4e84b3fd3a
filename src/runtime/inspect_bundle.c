#include "model/bundle/bundle.h"
#include "twite_inspect.h"

bool twite_inspect_part(const twite_bundle *bundle, int index, twite_part_report *report) {
  if (!twite_bundle_part_name(bundle, index)) return false;
  const tw_part *part = &bundle->parts[index];
  *report = (twite_part_report){part->name, part->bytes.size, part->is_model, part->is_encoded};
  return true;
}

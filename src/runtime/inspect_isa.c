#include "base/cpu.h"
#include "twite_inspect.h"

const char *twite_inspect_isa(int index) {
  for (tw_isa isa = TW_ISA_C; isa < TW_ISA_COUNT; isa++) {
    if (tw_isa_is_usable(isa) && index-- == 0) return tw_isa_name(isa);
  }
  return NULL;
}

const char *twite_inspect_default_isa(twite_error *error) {
  tw_isa isa;
  return tw_isa_choose(NULL, &isa, error) ? tw_isa_name(isa) : NULL;
}

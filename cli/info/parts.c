/* Lists the parts of a bundle. */
#include "report.h"

static const char *kind_of(const twite_part_report *part) {
  return part->is_model ? "model" : part->is_encoded ? "compressed" : "data";
}

void print_parts(const overview *all) {
  if (!all->bundle) return;
  print_line("%s: a bundle; --part NAME chooses one of its models", all->options->model);
  twite_part_report part;
  for (int i = 0; twite_inspect_part(all->bundle, i, &part); i++) {
    print_line("  part '%s': %s, %zu bytes%s", part.name, kind_of(&part), part.size,
               i == all->part ? ", described below" : "");
  }
  if (all->model) print_line("%s", "");
}

json_t *json_parts(const overview *all) {
  json_t *list = json_array();
  twite_part_report part;
  for (int i = 0; twite_inspect_part(all->bundle, i, &part); i++) {
    json_array_append_new(
        list, json_pack("{so ss so sb}", "name", json_text(part.name), "kind", kind_of(&part),
                        "bytes", json_count(part.size), "described", i == all->part));
  }
  return list;
}

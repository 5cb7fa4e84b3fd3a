#include "lists.h"

#include <string.h>

#include "log.h"

char *lasting(char *text) {
  static text_list kept;
  text_list_add(&kept, text);
  return text;
}

void split_into(text_list *list, const char *text, char separator) {
  for (const char *end; text && *text; text = end ? end + 1 : NULL) {
    end = strchr(text, separator);
    text += strspn(text, " ");
    size_t length = end ? (size_t)(end - text) : strlen(text);
    while (length > 0 && text[length - 1] == ' ') length--;
    if (length > 0) text_list_add(list, lasting(format_text("%.*s", (int)length, text)));
  }
}

bool is_shape_text(const char *text) {
  for (;; text++) {
    text += strspn(text, " ");
    size_t digits = strspn(text, "0123456789");
    text += digits;
    text += strspn(text, " ");
    if (digits == 0 || *text != ',') return digits > 0 && !*text;
  }
}

static const char *backend_named(const char *name) {
  static const char *const names[][2] = {
      {"cpu", "CpuAcc"}, {"ref", "CpuRef"}, {"opencl", "GpuAcc"}};
  for (size_t i = 0; i < COUNT(names); i++) {
    if (strcmp(name, names[i][0]) == 0 || strcmp(name, names[i][1]) == 0) return names[i][0];
  }
  return NULL;
}

bool translate_backends(text_list names, const char **backends) {
  phrase list = {0}, given = {0};
  for (size_t i = 0; i < names.count; i++) {
    const char *backend = backend_named(names.items[i]);
    phrase_add(&given, "%s ", names.items[i]);
    if (!backend) log_warning("there is no backend '%s'", names.items[i]);
    if (backend && !strstr(list.text, backend))
      phrase_add(&list, *list.text ? ",%s" : "%s", backend);
  }
  *backends = lasting(format_text("%s", list.text));
  return *list.text || fail(
                           "None of the preferred backends [%s] are supported. Current platform "
                           "provides [CpuAcc CpuRef GpuAcc ]",
                           given.text);
}

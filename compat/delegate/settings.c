#include "settings.h"

#include <stdlib.h>
#include <strings.h>

#include "base/cpu.h"
#include "base/numeric.h"
#include "base/pool.h"
#include "messages.h"

typedef enum meaning {
  BACKENDS,
  THREADS,
  FP16,
  NO_FALLBACK,
  SEVERITY,
  ISA,
  CACHE_FOLDER,
  CACHE_FILE,
  /* The rest has no effect. That is worth a warning only if it asks for some output. */
  IDLE_SWITCH,
  IDLE_TEXT,
  REPORT_SWITCH,
  REPORT_FILE,
} meaning;

static const struct {
  const char *name;
  meaning meaning;
} known_keys[] = {
    {"backends", BACKENDS},
    {"number-of-threads", THREADS},
    {"reduce-fp32-to-fp16", FP16},
    {"disable-tflite-runtime-fallback", NO_FALLBACK},
    {"logging-severity", SEVERITY},
    {"isa", ISA},
    {"cache-directory", CACHE_FOLDER},
    {"cached-network-filepath", CACHE_FILE},
    {"allow-expanded-dims", IDLE_SWITCH},
    {"enable-fast-math", IDLE_SWITCH},
    {"file-only-external-profiling", IDLE_SWITCH},
    {"infer-output-shape", IDLE_SWITCH},
    {"memory-import", IDLE_SWITCH},
    {"save-cached-network", IDLE_SWITCH},
    {"counter-capture-period", IDLE_TEXT},
    {"dynamic-backends-path", IDLE_TEXT},
    {"gpu-mlgo-tuning-file", IDLE_TEXT},
    {"gpu-tuning-file", IDLE_TEXT},
    {"gpu-tuning-level", IDLE_TEXT},
    {"internal-profiling-detail", IDLE_TEXT},
    {"profiling-file-format", IDLE_TEXT},
    {"debug-data", REPORT_SWITCH},
    {"enable-external-profiling", REPORT_SWITCH},
    {"enable-internal-profiling", REPORT_SWITCH},
    {"gpu-enable-profiling", REPORT_SWITCH},
    {"gpu-kernel-profiling-enabled", REPORT_SWITCH},
    {"timeline-profiling", REPORT_SWITCH},
    {"incoming-capture-file", REPORT_FILE},
    {"outgoing-capture-file", REPORT_FILE},
    {"serialize-to-dot", REPORT_FILE},
};

static const char *const severities[] = {"trace", "debug", "info", "warning", "error", "fatal"};
enum { INFO = 2, WARNING };

typedef struct reading {
  settings *result;
  size_t severity;
  twite_error *error;
} reading;

#define refuse(r, ...) tw_fail((r)->error, TWITE_BAD_ARGUMENT, __VA_ARGS__)

static bool read_switch(reading *r, const char *value, bool *is_on) {
  *is_on = strcmp(value, "1") == 0 || strcasecmp(value, "true") == 0;
  if (*is_on || strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0) return true;
  return refuse(r, "'%s' is not one of true, false, 1 and 0", value);
}

static bool read_threads(reading *r, const char *value) {
  char *end;
  long count = strtol(value, &end, 10);
  if (end == value || *end || count < 0 || count > TW_MAX_THREADS) {
    return refuse(r, "'%s' is not a number from 0 to %d", value, TW_MAX_THREADS);
  }
  r->result->options.threads = (int32_t)count;
  return true;
}

static bool read_severity(reading *r, const char *value) {
  for (r->severity = 0; r->severity < TW_COUNT(severities); r->severity++) {
    if (strcasecmp(value, severities[r->severity]) == 0) return true;
  }
  return refuse(r, "'%s' is not one of trace, debug, info, warning, error and fatal", value);
}

/* Empty text stands for none. */
static bool keep_text(reading *r, const char *text, size_t length, const char **kept) {
  char *copy = tw_region_allocate(&r->result->region, length + 1, 1);
  if (!copy) return tw_fail_memory(r->error);
  *kept = length ? memcpy(copy, text, length) : NULL;
  return true;
}

/* twite keeps a file for each program, so it uses the folder of Arm NN's one file. */
static bool read_cache_file(reading *r, const char *path) {
  const char **folder = &r->result->options.cache_directory, *slash = strrchr(path, '/');
  if (!slash) return keep_text(r, ".", *path != '\0', folder);
  return keep_text(r, path, (size_t)(slash + 1 - path), folder);
}

static const char *backend_named(const char *name, size_t length) {
  static const char *const names[][2] = {
      {"cpu", "CpuAcc"}, {"ref", "CpuRef"}, {"opencl", "GpuAcc"}};
  for (size_t i = 0; i < 2 * TW_COUNT(names); i++) {
    const char *known = names[i / 2][i % 2];
    if (strlen(known) == length && memcmp(known, name, length) == 0) return names[i / 2][0];
  }
  return NULL;
}

/* Arm NN passes over a backend that it does not have. What the others decline goes to LiteRT's
 * fast kernels there, and so to `cpu` here. */
static bool read_backends(reading *r, const char *value) {
  static const char separators[] = ", ";
  char list[sizeof "opencl,cpu,ref,cpu"] = "";
  for (const char *at = value; *(at += strspn(at, separators)); at += strcspn(at, separators)) {
    size_t length = strcspn(at, separators);
    const char *backend = backend_named(at, length);
    if (backend && !strstr(list, backend)) strcat(strcat(list, backend), ",");
    if (!backend && r->severity <= WARNING) {
      print_line("there is no backend '%.*s'", (int)length, at);
    }
  }
  if (!*list) {
    return refuse(r, "'%s' names none of cpu, ref, opencl, CpuAcc, CpuRef and GpuAcc", value);
  }
  strcat(list, "cpu");
  return keep_text(r, list, strlen(list), &r->result->options.backends);
}

static bool read_value(reading *r, const char *key, meaning kind, const char *value) {
  twite_options *options = &r->result->options;
  bool is_set = *value != '\0';
  tw_isa isa;
  switch (kind) {
    case BACKENDS: return read_backends(r, value);
    case THREADS: return read_threads(r, value);
    case FP16: return read_switch(r, value, &options->allow_fp16);
    case NO_FALLBACK: return read_switch(r, value, &r->result->needs_every_node);
    case SEVERITY: return read_severity(r, value);
    case ISA:
      return keep_text(r, value, strlen(value), &options->isa) &&
             tw_isa_choose(options->isa, &isa, r->error);
    case CACHE_FOLDER: return keep_text(r, value, strlen(value), &options->cache_directory);
    case CACHE_FILE: return read_cache_file(r, value);
    case IDLE_SWITCH: return read_switch(r, value, &is_set);
    case IDLE_TEXT: return true;
    case REPORT_SWITCH:
      if (!read_switch(r, value, &is_set)) return false;
      break;
    case REPORT_FILE: break;
  }
  if (is_set && r->severity <= WARNING) print_line("option %s has no effect", key);
  return true;
}

static bool read_pair(reading *r, const char *key, const char *value, bool wants_severity) {
  if (!key || !value) return refuse(r, "an option lacks its key or its value");
  for (size_t i = 0; i < TW_COUNT(known_keys); i++) {
    if (strcmp(known_keys[i].name, key) != 0) continue;
    meaning kind = known_keys[i].meaning;
    if ((kind == SEVERITY) != wants_severity || read_value(r, key, kind, value)) return true;
    tw_error_prepend(r->error, "option %s: ", key);
    return false;
  }
  (void)refuse(r, "unknown option '%s'; those with an effect are", key);
  for (size_t i = 0; known_keys[i].meaning < IDLE_SWITCH; i++) {
    tw_error_append(r->error, i ? ", %s" : " %s", known_keys[i].name);
  }
  return false;
}

bool read_settings(const char *const *keys, const char *const *values, size_t count, settings *s,
                   twite_error *error) {
  reading r = {s, WARNING, error};
  s->options = (twite_options)TWITE_DEFAULT_OPTIONS;
  if (count > 0 && (!keys || !values)) return refuse(&r, "the options are NULL");
  /* The severity goes first, since it decides what is said about the others. */
  for (size_t i = 0; i < 2 * count; i++) {
    if (!read_pair(&r, keys[i % count], values[i % count], i < count)) return false;
  }
  s->prints_verdicts = r.severity <= INFO;
  atomic_store(&s->prints_notice, r.severity <= WARNING);
  return true;
}

/* The GPU delegate and the external one, which here are requests for backends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "delegate/settings.h"
#include "setup.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/gpu/delegate.h"

#define REFUSE(setup, ...) snprintf((setup)->refusal, sizeof(setup)->refusal, __VA_ARGS__)
#define SET_TEXT(setup, field, text) set_text(setup, (setup)->field, sizeof(setup)->field, text)

static void set_text(lite_setup *setup, char *field, size_t room, const char *text) {
  if (text && strlen(text) >= room) {
    REFUSE(setup, "a delegate's option has over %zu bytes: '%.60s...'", room - 1, text);
  } else if (text) {
    strcpy(field, text);
  }
}

/* ---- GPU ---- */

TfLiteGpuDelegateOptionsV2 TfLiteGpuDelegateOptionsV2Default(void) {
  return (TfLiteGpuDelegateOptionsV2){
      .inference_priority1 = TFLITE_GPU_INFERENCE_PRIORITY_MAX_PRECISION,
      .experimental_flags = TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_QUANT,
      .max_delegated_partitions = 1,
  };
}

static bool may_lose_precision(const TfLiteGpuDelegateOptionsV2 *options) {
  return options->is_precision_loss_allowed > 0 ||
         options->inference_priority1 == TFLITE_GPU_INFERENCE_PRIORITY_MIN_LATENCY ||
         options->inference_priority1 == TFLITE_GPU_INFERENCE_PRIORITY_MIN_MEMORY_USAGE;
}

TfLiteDelegate *TfLiteGpuDelegateV2Create(const TfLiteGpuDelegateOptionsV2 *options) {
  const TfLiteGpuDelegateOptionsV2 defaults = TfLiteGpuDelegateOptionsV2Default();
  if (!options) options = &defaults;
  lite_request *request = lite_request_create();
  if (!request) return NULL;
  lite_setup *wanted = &request->wanted;
  strcpy(wanted->backends, "opencl,cpu");
  wanted->needs_device = true;
  wanted->delegate_allows_fp16 = may_lose_precision(options);
  if (options->experimental_flags & TFLITE_GPU_EXPERIMENTAL_FLAGS_ENABLE_SERIALIZATION) {
    SET_TEXT(wanted, cache_directory, options->serialization_dir);
  }
  if (options->experimental_flags & TFLITE_GPU_EXPERIMENTAL_FLAGS_GL_ONLY) {
    REFUSE(wanted, "the GPU delegate is told to use only OpenGL, but twite has only OpenCL");
  }
  return &request->delegate;
}

void TfLiteGpuDelegateV2Delete(TfLiteDelegate *delegate) { free(lite_request_of(delegate)); }

/* ---- External ---- */

TfLiteStatus TfLiteExternalDelegateOptionsInsert(TfLiteExternalDelegateOptions *options,
                                                 const char *key, const char *value) {
  if (!options || (unsigned)options->count >= kExternalDelegateMaxOptions) return kTfLiteError;
  options->keys[options->count] = key;
  options->values[options->count++] = value;
  return kTfLiteOk;
}

TfLiteExternalDelegateOptions TfLiteExternalDelegateOptionsDefault(const char *path) {
  return (TfLiteExternalDelegateOptions){.lib_path = path,
                                         .insert = TfLiteExternalDelegateOptionsInsert};
}

static bool is_known_library(const char *path) {
  static const char *const names[] = {"libtwite_delegate", "libarmnnDelegate",
                                      "libarmnnOpaqueDelegate"};
  const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
  size_t length = strcspn(file, ".");
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if (strlen(names[i]) == length && memcmp(names[i], file, length) == 0) return true;
  }
  return false;
}

TfLiteDelegate *TfLiteExternalDelegateCreate(const TfLiteExternalDelegateOptions *options) {
  bool is_known = options && options->lib_path && is_known_library(options->lib_path) &&
                  (unsigned)options->count <= kExternalDelegateMaxOptions;
  lite_request *request = is_known ? lite_request_create() : NULL;
  if (!request) return NULL;
  lite_setup *wanted = &request->wanted;
  settings given = {0};
  twite_error error;
  if (read_settings(options->keys, options->values, (size_t)options->count, &given, &error)) {
    wanted->delegate_threads = given.options.threads;
    wanted->delegate_allows_fp16 = given.options.allow_fp16;
    SET_TEXT(wanted, backends, given.options.backends);
    SET_TEXT(wanted, isa, given.options.isa);
    SET_TEXT(wanted, cache_directory, given.options.cache_directory);
  } else {
    REFUSE(wanted, "the external delegate: %.480s", error.message);
  }
  tw_region_free(&given.region);
  return &request->delegate;
}

void TfLiteExternalDelegateDelete(TfLiteDelegate *delegate) { free(lite_request_of(delegate)); }

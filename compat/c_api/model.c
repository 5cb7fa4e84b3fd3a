#include "model.h"

#include <stdatomic.h>

#include "control.h"

/* This is the release whose layout of the XNNPACK options the library has. */
const char *TfLiteVersion(void) { return "2.17.1+twite." TW_VERSION; }

const char *TfLiteExtensionApisVersion(void) { return TfLiteVersion(); }

int TfLiteSchemaVersion(void) { return 3; }

TfLiteModel *lite_model_adopt(twite_model *model) {
  TfLiteModel *adopted = malloc(sizeof *adopted);
  if (!adopted) {
    twite_model_release(model);
    return NULL;
  }
  adopted->model = model;
  atomic_init(&adopted->network, NULL);
  return adopted;
}

const twite_model *lite_model_contents(const TfLiteModel *model) { return model->model; }

static TfLiteModel *adopt(twite_model *loaded, lite_reporter reporter, twite_error *error) {
  TfLiteModel *model = loaded ? lite_model_adopt(loaded) : NULL;
  if (model) return model;
  if (loaded) (void)lite_fail_memory(error);
  lite_report(reporter, error);
  return NULL;
}

/* A garbage collector may free the bytes before the interpreters that use them, hence the copy. */
TfLiteModel *TfLiteModelCreateWithErrorReporter(const void *bytes, size_t size,
                                                void (*reporter)(void *, const char *, va_list),
                                                void *user_data) {
  twite_error error;
  return adopt(twite_model_from_memory(bytes, size, TWITE_COPY, &error),
               (lite_reporter){reporter, user_data}, &error);
}

TfLiteModel *TfLiteModelCreateFromFileWithErrorReporter(
    const char *path, void (*reporter)(void *, const char *, va_list), void *user_data) {
  twite_error error;
  return adopt(twite_model_from_file(path, &error), (lite_reporter){reporter, user_data}, &error);
}

TfLiteModel *TfLiteModelCreate(const void *bytes, size_t size) {
  return TfLiteModelCreateWithErrorReporter(bytes, size, NULL, NULL);
}

TfLiteModel *TfLiteModelCreateFromFile(const char *path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, NULL, NULL);
}

void TfLiteModelDelete(TfLiteModel *model) {
  if (!model) return;
  twite_network_release(atomic_load(&model->network));
  twite_model_release(model->model);
  free(model);
}

twite_network *lite_model_network(const TfLiteModel *model, twite_error *error) {
  twite_network *_Atomic *shared = &((TfLiteModel *)model)->network;
  twite_network *first = atomic_load(shared);
  if (first) return first;
  twite_network *made = twite_network_create(model->model, NULL, error);
  if (atomic_compare_exchange_strong(shared, &first, made)) return made;
  twite_network_release(made);
  return first;
}

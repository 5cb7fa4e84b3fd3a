#include "parts.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/support.h"

twite_model *open_model(const char *path, const char *part, twite_error *error) {
  if (!part) return twite_model_from_file(path, error);
  twite_bundle *bundle = twite_bundle_from_file(path, error);
  twite_model *model = bundle ? twite_model_from_bundle(bundle, part, error) : NULL;
  if (bundle && !model) {
    char *message = format_text("%s: %s", path, error->message);
    snprintf(error->message, sizeof error->message, "%s", message);
    free(message);
  }
  twite_bundle_release(bundle);
  return model;
}

twite_runner *open_runner_of(const char *path, const char *part, const twite_options *options,
                             twite_error *error) {
  twite_model *model = open_model(path, part, error);
  twite_network *network = model ? twite_network_create(model, options, error) : NULL;
  twite_runner *runner = network ? twite_runner_create(network, options, error) : NULL;
  twite_network_release(network);
  twite_model_release(model);
  return runner;
}

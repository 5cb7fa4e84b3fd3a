/* Opens bundles of either format, and finds their parts by name. */
#include "model/bundle/bundle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool tw_is_bundle(tw_bytes bytes) {
  return !tw_is_tflite(bytes) && (tw_is_litertlm(bytes) || tw_is_zip(bytes));
}

static const tw_part *named(const twite_bundle *bundle, const char *name) {
  for (int32_t i = 0; i < bundle->part_count; i++) {
    if (strcmp(bundle->parts[i].name, name) == 0) return &bundle->parts[i];
  }
  return NULL;
}

bool tw_bundle_add(twite_bundle *bundle, tw_part part, twite_error *error) {
  size_t length = strlen(part.name);
  if (bundle->part_count == TW_MAX_PARTS || length > TW_MAX_PART_NAME) {
    return tw_fail(error, TWITE_UNSUPPORTED,
                   "a bundle may have at most %d parts, with names of at most %d bytes",
                   TW_MAX_PARTS, TW_MAX_PART_NAME);
  }
  size_t room = length + sizeof "#-2147483648";
  char *name = tw_region_allocate(&bundle->region, room, 1);
  tw_part *parts =
      tw_region_extend(&bundle->region, bundle->parts, (size_t)bundle->part_count, sizeof part);
  if (!name || !parts) return tw_fail_memory(error);
  bundle->parts = parts;
  snprintf(name, room, "%s", part.name);
  for (int number = bundle->part_count; named(bundle, name); number += TW_MAX_PARTS) {
    snprintf(name, room, "%s#%d", part.name, number);
  }
  part.name = name;
  part.is_model = !part.is_encoded && tw_is_tflite(part.bytes);
  parts[bundle->part_count++] = part;
  return true;
}

twite_bundle *tw_bundle_adopt(tw_source *source, twite_error *error) {
  twite_bundle *bundle = calloc(1, sizeof *bundle);
  if (!bundle) {
    tw_source_close(source);
    (void)tw_fail_memory(error);
    return NULL;
  }
  atomic_init(&bundle->references, 1);
  bundle->source = *source;
  if ((tw_is_litertlm(source->bytes) ? tw_read_litertlm : tw_read_zip)(bundle, error))
    return bundle;
  twite_bundle_release(bundle);
  return NULL;
}

static twite_bundle *adopt_if_bundle(tw_source *source, twite_error *error) {
  if (tw_is_bundle(source->bytes)) return tw_bundle_adopt(source, error);
  if (tw_source_identify(source, error)) {
    tw_error_set(error, TWITE_BAD_MODEL, "it is a single model, not a .litertlm or .task bundle");
  }
  tw_source_close(source);
  return NULL;
}

twite_bundle *twite_bundle_from_file(const char *path, twite_error *error) {
  if (!path) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the bundle's path is NULL");
    return NULL;
  }
  tw_source source = {0};
  bool is_open = tw_source_open(&source, path, error);
  if (!is_open) tw_source_close(&source);
  twite_bundle *bundle = is_open ? adopt_if_bundle(&source, error) : NULL;
  if (!bundle) tw_error_prepend(error, "%s: ", path);
  return bundle;
}

twite_bundle *twite_bundle_from_memory(const void *bytes, size_t size, twite_ownership ownership,
                                       twite_error *error) {
  if (!bytes && size > 0) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the bundle's bytes are NULL");
    return NULL;
  }
  tw_source source = {0};
  if (!tw_source_adopt(&source, (tw_bytes){bytes, size}, ownership, error)) return NULL;
  return adopt_if_bundle(&source, error);
}

void twite_bundle_release(twite_bundle *bundle) {
  if (!bundle || atomic_fetch_sub(&bundle->references, 1) > 1) return;
  tw_region_free(&bundle->region);
  tw_source_close(&bundle->source);
  free(bundle);
}

const char *twite_bundle_part_name(const twite_bundle *bundle, int index) {
  return bundle && index >= 0 && index < bundle->part_count ? bundle->parts[index].name : NULL;
}

static void list_parts(const twite_bundle *bundle, bool only_models, twite_error *error) {
  const char *separator = "";
  for (const tw_part *part = bundle->parts; part < bundle->parts + bundle->part_count; part++) {
    if (only_models && !part->is_model) continue;
    tw_error_append(error, "%s'" TW_NAME "'", separator, part->name);
    separator = ", ";
  }
}

static bool refuse_encoded(const tw_part *part, twite_error *error) {
  return tw_fail(error, TWITE_UNSUPPORTED,
                 "the part '" TW_NAME
                 "' is compressed or encrypted; unpack it, or store the "
                 "parts as they are, as 'zip -0' does",
                 part->name);
}

/* The two formats spell the name of a language model's decoder differently. */
static bool is_decoder(const tw_part *part) {
  return strcmp(part->name, "tf_lite_prefill_decode") == 0 ||
         strcmp(part->name, "TF_LITE_PREFILL_DECODE") == 0;
}

static const tw_part *main_model(const twite_bundle *bundle, twite_error *error) {
  const tw_part *found = NULL, *encoded = NULL;
  int models = 0;
  for (int32_t i = 0; i < bundle->part_count; i++) {
    const tw_part *part = &bundle->parts[i];
    if (is_decoder(part)) return part;
    if (part->is_model) found = part, models++;
    if (part->is_encoded && strstr(part->name, ".tflite")) encoded = part;
  }
  if (encoded) return encoded;
  if (models == 1) return found;
  if (models == 0) {
    tw_error_set(error, TWITE_BAD_MODEL, "it holds no TensorFlow Lite model%s",
                 tw_is_zip(bundle->source.bytes)
                     ? ": it is a zip archive, such as a Keras or PyTorch model; convert it first"
                     : "");
    return NULL;
  }
  tw_error_set(error, TWITE_BAD_ARGUMENT, "the bundle has %d models; choose a part from ", models);
  list_parts(bundle, true, error);
  return NULL;
}

const tw_part *tw_bundle_find(const twite_bundle *bundle, const char *name, twite_error *error) {
  if (!bundle) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the bundle is NULL");
    return NULL;
  }
  const tw_part *part = name ? named(bundle, name) : main_model(bundle, error);
  if (name && !part) {
    tw_error_set(error, TWITE_BAD_ARGUMENT, "the bundle has no part '" TW_NAME "'; it has %s", name,
                 bundle->part_count ? "" : "none");
    if (bundle->part_count) list_parts(bundle, false, error);
  }
  if (!part || (part->is_encoded && !refuse_encoded(part, error))) return NULL;
  return tw_source_hold(&bundle->source, error) ? part : NULL;
}

const void *twite_bundle_part_data(const twite_bundle *bundle, const char *name, size_t *size,
                                   twite_error *error) {
  const tw_part *part = tw_bundle_find(bundle, name, error);
  if (size) *size = part ? part->bytes.size : 0;
  return part ? part->bytes.data : NULL;
}

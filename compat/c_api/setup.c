#include "setup.h"

#include <stdlib.h>
#include <string.h>

/* The most that a runner takes. */
#define MAX_THREADS 256

/* A program may link both of twite's libraries, and give one a delegate that the other has made.
 * This mark is in the half of a delegate's flags that TensorFlow Lite does not use. */
#define MARK ((int64_t)(0x74770000 + sizeof(lite_request)))

static TfLiteStatus claim_nothing(TfLiteContext *context, TfLiteDelegate *delegate) {
  (void)context;
  (void)delegate;
  return kTfLiteOk;
}

lite_request *lite_request_create(void) {
  lite_request *request = calloc(1, sizeof *request);
  if (request) request->delegate = (TfLiteDelegate){.Prepare = claim_nothing, .flags = MARK << 32};
  return request;
}

lite_request *lite_request_of(TfLiteDelegate *delegate) {
  bool is_own = delegate && (delegate->Prepare == claim_nothing || delegate->flags >> 32 == MARK);
  return is_own ? (lite_request *)delegate : NULL;
}

bool lite_setup_add_delegate(lite_setup *setup, TfLiteDelegate *delegate) {
  const lite_request *request = lite_request_of(delegate);
  if (!request) return false;
  const lite_setup *wanted = &request->wanted;
  if (setup->delegate_threads < 1) setup->delegate_threads = wanted->delegate_threads;
  setup->has_xnnpack = true;
  setup->delegate_allows_fp16 |= wanted->delegate_allows_fp16;
  if (*wanted->backends || strcmp(setup->backends, "ref") == 0) {
    strcpy(setup->backends, wanted->backends);
    setup->needs_device = wanted->needs_device;
  }
  if (*wanted->isa) strcpy(setup->isa, wanted->isa);
  if (*wanted->cache_directory) strcpy(setup->cache_directory, wanted->cache_directory);
  if (*wanted->refusal) strcpy(setup->refusal, wanted->refusal);
  return true;
}

static const char *unless_empty(const char *text) { return *text ? text : NULL; }

twite_options lite_setup_options(const lite_setup *setup) {
  int32_t threads = setup->delegate_threads > 0 ? setup->delegate_threads : setup->threads;
  twite_options options = TWITE_DEFAULT_OPTIONS;
  options.threads = threads < 1 ? 1 : threads > MAX_THREADS ? MAX_THREADS : threads;
  /* TensorFlow Lite's C library gives XNNPACK the quantized layers only when it is asked to. */
  options.builtin_rounding = !setup->has_xnnpack;
  options.allow_fp16 = setup->allow_fp16 || setup->delegate_allows_fp16;
  options.keep_all = setup->keep_all;
  options.backends = unless_empty(setup->backends);
  options.isa = unless_empty(setup->isa);
  options.cache_directory = unless_empty(setup->cache_directory);
  return options;
}

bool lite_setup_shares_network(const lite_setup *a, const lite_setup *b) {
  return lite_setup_options(a).allow_fp16 == lite_setup_options(b).allow_fp16 &&
         a->keep_all == b->keep_all && strcmp(a->backends, b->backends) == 0 &&
         strcmp(a->isa, b->isa) == 0 && strcmp(a->cache_directory, b->cache_directory) == 0;
}

/* The entry points of LiteRT's interface for external delegates. */
#include "plugin.h"

#include <stdlib.h>

#include "import/import.h"
#include "messages.h"
#include "partition.h"

TWITE_API TfLiteDelegate *tflite_plugin_create_delegate(const char *const *keys,
                                                        const char *const *values, size_t count,
                                                        void (*report_error)(const char *));
TWITE_API void tflite_plugin_destroy_delegate(TfLiteDelegate *delegate);

static const char *name_of(const survey *s, int position) {
  return tw_operator_name(&s->model->subgraphs->operators[position]);
}

static void print_verdicts(const survey *s) {
  print_line("takes %d of a subgraph's %d nodes", s->claimed->size, s->plan->size);
  for (int n = 0; n < s->plan->size; n++) {
    if (!s->refusals[n]) continue;
    print_line("leaves node %d (%s): %s", s->plan->data[n], name_of(s, n), s->refusals[n]);
  }
}

/* A node that makes a constant stays with LiteRT only because another does, so the message names
 * that other node. */
static bool require_all_claimed(const survey *s, twite_error *error) {
  for (int n = 0; n < s->plan->size; n++) {
    if (!s->refusals[n] || s->is_constant[n]) continue;
    return tw_fail(error, TWITE_UNSUPPORTED,
                   "disable-tflite-runtime-fallback is set, and node %d (%s) would stay with "
                   "LiteRT: %s",
                   s->plan->data[n], name_of(s, n), s->refusals[n]);
  }
  return true;
}

static TfLiteStatus claim(plugin *owner, TfLiteContext *context, survey *s) {
  twite_error error;
  if (!survey_subgraph(s, context, &error)) return report_to_host(context, &error);
  if (owner->settings.prints_verdicts) print_verdicts(s);
  if (owner->settings.needs_every_node && !require_all_claimed(s, &error)) {
    return report_to_host(context, &error);
  }
  if (s->claimed->size == 0) return kTfLiteOk;
  tw_mutex_lock(&owner->partitioning);
  owner->survey = s;
  TfLiteStatus status = context->ReplaceNodeSubsetsWithDelegateKernels(
      context, partition_kernel, s->claimed, &owner->delegate);
  owner->survey = NULL;
  tw_mutex_unlock(&owner->partitioning);
  return status;
}

static TfLiteStatus prepare_subgraph(TfLiteContext *context, TfLiteDelegate *delegate) {
  survey s = {0};
  TfLiteStatus status = claim(delegate->data_, context, &s);
  survey_free(&s);
  return status;
}

void plugin_release(plugin *owner) {
  if (!owner || atomic_fetch_sub(&owner->references, 1) > 1) return;
  tw_mutex_destroy(&owner->partitioning);
  tw_mutex_destroy(&owner->pools.lock);
  tw_region_free(&owner->settings.region);
  free(owner);
}

static plugin *new_plugin(void) {
  plugin *owner = calloc(1, sizeof *owner);
  if (!owner) return NULL;
  owner->delegate = (TfLiteDelegate){
      .data_ = owner,
      .Prepare = prepare_subgraph,
      /* Partitions then outlast a resize, and with them the packed weights. */
      .flags = kTfLiteDelegateFlagsAllowDynamicTensors,
  };
  atomic_init(&owner->references, 1);
  tw_mutex_init(&owner->partitioning);
  tw_mutex_init(&owner->pools.lock);
  return owner;
}

TfLiteDelegate *tflite_plugin_create_delegate(const char *const *keys, const char *const *values,
                                              size_t count, void (*report_error)(const char *)) {
  twite_error error;
  plugin *owner = new_plugin();
  /* Python passes the count as an int. */
  if ((owner || tw_fail_memory(&error)) &&
      read_settings(keys, values, (unsigned)count, &owner->settings, &error)) {
    return &owner->delegate;
  }
  plugin_release(owner);
  tw_error_prepend(&error, "twite: ");
  if (report_error) report_error(error.message);
  return NULL;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate *delegate) {
  if (delegate) plugin_release(delegate->data_);
}

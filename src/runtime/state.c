#include "runtime/state.h"

typedef struct tw_state_entry {
  struct tw_state_entry *next;
  const tw_state_kind *kind;
  const void *owner;
  uint64_t key;
  max_align_t record[];
} entry;

void *tw_state_find(tw_state_store *store, const tw_state_kind *kind, const void *owner,
                    uint64_t key) {
  entry **bucket = &store->buckets[key * 0x9e3779b97f4a7c15u >> (64 - TW_STATE_BUCKET_BITS)];
  for (entry *each = *bucket; each; each = each->next) {
    if (each->key == key && each->kind == kind && each->owner == owner) return each->record;
  }
  entry *added = tw_region_allocate(&store->region, 1, sizeof *added + kind->size);
  if (!added) return NULL;
  *added = (entry){*bucket, kind, owner, key};
  *bucket = added;
  return added->record;
}

void tw_state_reset(tw_state_store *store) {
  for (size_t i = 0; i < TW_COUNT(store->buckets); i++) {
    for (entry *each = store->buckets[i]; each; each = each->next) {
      if (each->kind->reset) each->kind->reset(each->record);
      if (!each->kind->reset) memset(each->record, 0, each->kind->size);
    }
  }
}

void tw_state_release(tw_state_store *store) {
  for (size_t i = 0; i < TW_COUNT(store->buckets); i++) {
    for (entry *each = store->buckets[i]; each; each = each->next) {
      if (each->kind->release) each->kind->release(each->record);
    }
  }
  tw_region_free(&store->region);
}

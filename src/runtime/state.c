#include "runtime/state.h"

typedef struct tw_state_entry {
  tw_hashed link;
  struct tw_state_entry *earlier;
  const tw_state_kind *kind;
  const void *owner;
  uint64_t key;
  max_align_t record[];
} entry;

void *tw_state_find(tw_state_store *store, const tw_state_kind *kind, const void *owner,
                    uint64_t key) {
  uint64_t hash = tw_hash(tw_hash((uintptr_t)kind, (uintptr_t)owner), key);
  for (tw_hashed *link = tw_hash_chain(&store->index, hash); link; link = link->next) {
    entry *each = (entry *)link;
    if (each->key == key && each->kind == kind && each->owner == owner) return each->record;
  }
  if (!tw_hash_reserve(&store->index, &store->region)) return NULL;
  entry *added = tw_region_allocate(&store->region, 1, sizeof *added + kind->size);
  if (!added) return NULL;
  *added = (entry){.earlier = store->latest, .kind = kind, .owner = owner, .key = key};
  tw_hash_add(&store->index, &added->link, hash);
  store->latest = added;
  return added->record;
}

static void reset(entry *own) {
  if (own->kind->reset) own->kind->reset(own->record);
  if (!own->kind->reset) memset(own->record, 0, own->kind->size);
}

void tw_state_reset(tw_state_store *store) {
  for (entry *each = store->latest; each; each = each->earlier) reset(each);
}

void tw_state_begin_run(tw_state_store *store) {
  for (entry *each = store->latest; each; each = each->earlier) {
    if (each->kind->lasts_one_run) reset(each);
  }
}

void tw_state_release(tw_state_store *store) {
  for (entry *each = store->latest; each; each = each->earlier) {
    if (each->kind->release) each->kind->release(each->record);
  }
  tw_region_free(&store->region);
}

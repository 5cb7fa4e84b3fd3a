#include "backends/weight_cache.h"

#include "base/error.h"
#include "base/numeric.h"

/* Below this, the call to give pages back costs more than they are worth. */
#define SMALLEST_RELEASE ((size_t)16 << 10)

typedef struct entry {
  tw_hashed link;
  const void *weights;
  const void *packed;
  size_t layout_size;
  char layout[];
} entry;

void tw_weight_cache_init(tw_weight_cache *cache, const tw_mapping *mapping) {
  *cache = (tw_weight_cache){.mapping = mapping};
  tw_mutex_init(&cache->lock);
  atomic_init(&cache->process, tw_os_process());
}

/* A fork may have left the lock with a thread that the child lacks, halfway through a change. Then
 * the child starts a new index. What was packed stays where its plans expect it. */
static void lock(tw_weight_cache *cache) {
  int self = tw_os_process();
  for (int owner; (owner = atomic_load(&cache->process)) != self;) {
    if (owner == -self || !atomic_compare_exchange_strong(&cache->process, &owner, -self)) {
      tw_thread_yield();
      continue;
    }
    if (tw_mutex_try_lock(&cache->lock)) {
      tw_mutex_unlock(&cache->lock);
    } else {
      tw_mutex_init(&cache->lock);
      cache->index = (tw_hash_index){0};
      cache->slab_left = 0;
    }
    atomic_store(&cache->process, self);
  }
  tw_mutex_lock(&cache->lock);
}

void tw_weight_cache_destroy(tw_weight_cache *cache) {
  tw_mutex_destroy(&cache->lock);
  tw_region_free(&cache->region);
}

static void *allocate(tw_weight_cache *cache, size_t size) {
  if (size > PTRDIFF_MAX) return NULL;
  size = tw_round_up(TW_MAX(size, 1), TW_ALIGNMENT);
  if (size > cache->slab_left) {
    /* The first slab is for all that is expected, and later ones for what the estimate missed. */
    size_t slab_size =
        TW_MAX(size, cache->slab ? cache->expected_bytes / 8 : cache->expected_bytes);
    char *slab = tw_region_allocate(&cache->region, slab_size, 1);
    if (!slab) return tw_region_allocate(&cache->region, size, 1);
    if (slab_size - size < cache->slab_left) return slab;
    cache->slab = slab;
    cache->slab_left = slab_size;
  }
  cache->slab += size;
  cache->slab_left -= size;
  return cache->slab - size;
}

void tw_weight_cache_release(const tw_weight_cache *cache, const tw_tensor *weights) {
  if (weights->bytes < SMALLEST_RELEASE) return;
  tw_mapping_evict(cache->mapping, weights->data, weights->bytes);
}

static const void *find_or_pack(tw_weight_cache *cache, const tw_packing *packing) {
  const void *weights = packing->weights->data;
  uint64_t hash = tw_hash_bytes((uintptr_t)weights, packing->layout, packing->layout_size);
  for (const tw_hashed *link = tw_hash_chain(&cache->index, hash); link; link = link->next) {
    const entry *known = (const entry *)link;
    if (known->weights == weights && known->layout_size == packing->layout_size &&
        memcmp(known->layout, packing->layout, packing->layout_size) == 0) {
      return known->packed;
    }
  }
  if (!tw_hash_reserve(&cache->index, &cache->region)) return NULL;
  entry *added = tw_region_allocate(&cache->region, sizeof *added + packing->layout_size, 1);
  void *packed = added ? allocate(cache, packing->packed_size) : NULL;
  if (!packed) return NULL;
  packing->pack(packing->context, packed);
  tw_weight_cache_release(cache, packing->weights);
  *added = (entry){.weights = weights, .packed = packed, .layout_size = packing->layout_size};
  memcpy(added->layout, packing->layout, packing->layout_size);
  tw_hash_add(&cache->index, &added->link, hash);
  return packed;
}

const void *tw_weight_cache_get(tw_weight_cache *cache, const tw_packing *packing,
                                twite_error *error) {
  lock(cache);
  const void *packed = find_or_pack(cache, packing);
  tw_mutex_unlock(&cache->lock);
  if (!packed) (void)tw_fail_memory(error);
  return packed;
}

#include "backends/weight_cache.h"

#include "base/error.h"
#include "base/numeric.h"

/* Below this, the call to give pages back costs more than they are worth. */
#define SMALLEST_RELEASE ((size_t)16 << 10)

typedef struct tw_cache_entry {
  tw_hashed link;
  const void *weights;
  const void *packed; /* NULL while a transient layout is dropped */
  /* The next three are for transient layouts. Holders are added only under the lock. */
  tw_buffer buffer;
  atomic_size_t holders;
  struct tw_cache_entry *next_transient;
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
  for (entry *each = cache->transients; each; each = each->next_transient)
    tw_buffer_free(&each->buffer);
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
  if (weights->is_packed) atomic_store(weights->is_packed, true);
  tw_mapping_evict(cache->mapping, weights->data, weights->bytes);
}

static bool drop_if_idle(entry *e) {
  if (!e->buffer.data || atomic_load(&e->holders) > 0) return false;
  tw_buffer idle = e->buffer;
  e->packed = e->buffer.data = NULL, e->buffer.capacity = 0;
  tw_buffer_free(&idle);
  return true;
}

/* The transient layouts of some weights share one hash, so that they can find each other. */
static uint64_t transient_hash(const void *weights) { return tw_hash(0, (uintptr_t)weights); }

static void drop_idle_layouts(tw_weight_cache *cache, const void *weights) {
  for (tw_hashed *link = tw_hash_chain(&cache->index, transient_hash(weights)); link;
       link = link->next) {
    if (((entry *)link)->weights == weights) drop_if_idle((entry *)link);
  }
}

static entry *find_or_add(tw_weight_cache *cache, const tw_packing *packing) {
  const void *weights = packing->weights->data;
  uint64_t hash = packing->holder
                      ? transient_hash(weights)
                      : tw_hash_bytes((uintptr_t)weights, packing->layout, packing->layout_size);
  for (tw_hashed *link = tw_hash_chain(&cache->index, hash); link; link = link->next) {
    entry *known = (entry *)link;
    if (link->hash == hash && known->weights == weights &&
        known->layout_size == packing->layout_size &&
        memcmp(known->layout, packing->layout, packing->layout_size) == 0) {
      return known;
    }
  }
  if (!tw_hash_reserve(&cache->index, &cache->region)) return NULL;
  entry *added = tw_region_allocate(&cache->region, sizeof *added + packing->layout_size, 1);
  if (!added) return NULL;
  added->weights = weights;
  added->buffer.budget = cache->region.budget;
  added->layout_size = packing->layout_size;
  memcpy(added->layout, packing->layout, packing->layout_size);
  if (packing->holder) added->next_transient = cache->transients, cache->transients = added;
  tw_hash_add(&cache->index, &added->link, hash);
  return added;
}

static bool pack(tw_weight_cache *cache, const tw_packing *packing, entry *e) {
  drop_idle_layouts(cache, e->weights);
  tw_buffer scratch = {.budget = cache->region.budget};
  if (packing->scratch.memory) {
    if (!tw_buffer_reserve(&scratch, TW_MAX(packing->scratch.size, 1))) return false;
    *packing->scratch.memory = scratch.data;
  }
  void *packed = NULL;
  if (!packing->holder) {
    packed = allocate(cache, packing->packed_size);
  } else if (tw_buffer_reserve(&e->buffer, packing->packed_size)) {
    packed = e->buffer.data;
  }
  if (packed) packing->pack(packing->context, packed);
  tw_buffer_free(&scratch);
  if (!packed) return false;
  tw_weight_cache_release(cache, packing->weights);
  e->packed = packed;
  return true;
}

static void let_go(void *held) { atomic_fetch_sub(&((entry *)held)->holders, 1); }

const void *tw_weight_cache_get(tw_weight_cache *cache, const tw_packing *packing,
                                twite_error *error) {
  lock(cache);
  entry *e = find_or_add(cache, packing);
  const void *packed = e && (e->packed || pack(cache, packing, e)) ? e->packed : NULL;
  if (packed && packing->holder) atomic_fetch_add(&e->holders, 1);
  tw_mutex_unlock(&cache->lock);
  if (packed && (!packing->holder || tw_region_adopt(packing->holder, e, let_go))) return packed;
  (void)tw_fail_memory(error);
  return NULL;
}

bool tw_weight_cache_trim(tw_weight_cache *cache) {
  bool dropped = false;
  lock(cache);
  for (entry *each = cache->transients; each; each = each->next_transient)
    dropped |= drop_if_idle(each);
  tw_mutex_unlock(&cache->lock);
  return dropped;
}

const void *tw_weight_cache_tables(tw_weight_cache *cache, size_t size,
                                   void (*fill)(const void *context, void *tables),
                                   const void *context, twite_error *error) {
  lock(cache);
  void *tables = cache->tables;
  if (!tables) {
    tables = tw_region_allocate(&cache->region, size, 1);
    if (tables) fill(context, tables);
    cache->tables = tables;
  }
  tw_mutex_unlock(&cache->lock);
  if (!tables) (void)tw_fail_memory(error);
  return tables;
}

/* Packed weights, shared by all runners of a network. Entries are added and never changed. */
#ifndef TW_BACKENDS_WEIGHT_CACHE_H
#define TW_BACKENDS_WEIGHT_CACHE_H

#include <stdatomic.h>

#include "base/hash_index.h"
#include "base/tensor.h"
#include "os/mapping.h"
#include "os/threads.h"

typedef struct tw_weight_cache {
  tw_mutex lock;
  atomic_int process; /* that the lock belongs to, or its negative while one takes it over */
  tw_region region;
  tw_hash_index index;
  /* Packed weights are cut from large slabs, which can use huge pages. */
  char *slab;
  size_t slab_left;
  size_t expected_bytes;
  const tw_mapping *mapping; /* of the model file, or NULL */
} tw_weight_cache;

void tw_weight_cache_init(tw_weight_cache *cache, const tw_mapping *mapping);
void tw_weight_cache_destroy(tw_weight_cache *cache);

typedef struct tw_packing {
  const tw_tensor *weights; /* constant */
  /* Everything besides the weights' own bytes that decides the result, compared byte for byte. */
  const void *layout;
  size_t layout_size;
  size_t packed_size;
  /* Fills zeroed, aligned memory. */
  void (*pack)(const void *context, void *packed);
  const void *context;
} tw_packing;

/* Packs the weights, unless that was done before, and gives their file pages back. NULL, with the
 * error set, for lack of memory. */
const void *tw_weight_cache_get(tw_weight_cache *cache, const tw_packing *packing,
                                twite_error *error);

/* Gives back the file pages of weights that were packed somewhere else. */
void tw_weight_cache_release(const tw_weight_cache *cache, const tw_tensor *weights);

#endif

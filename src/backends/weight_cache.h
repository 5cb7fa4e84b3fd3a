/* Packed weights, shared by all runners of a network.
 *
 * Most layouts depend only on the model, and last as long as the network. A transient layout also
 * depends on the shapes. Plans hold it, and once none does it stays only until the same weights are
 * packed in another layout or memory runs short. So a resize that keeps a layout does not pack
 * again, and memory does not grow with the number of shapes that were tried. */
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
  struct tw_cache_entry *transients;
  void *tables;
  /* Lasting layouts are cut from large slabs, which can use huge pages. */
  char *slab;
  size_t slab_left;
  size_t expected_bytes;
  const tw_mapping *mapping; /* of the model file, or NULL */
} tw_weight_cache;

void tw_weight_cache_init(tw_weight_cache *cache, const tw_mapping *mapping);
void tw_weight_cache_destroy(tw_weight_cache *cache);

/* Memory that a packer needs only while it runs. Its address is stored in `*memory` beforehand. */
typedef struct tw_packing_scratch {
  void **memory;
  size_t size;
} tw_packing_scratch;

typedef struct tw_packing {
  const tw_tensor *weights; /* constant */
  /* This has all that decides the result besides the weights' bytes, and is compared as bytes. */
  const void *layout;
  size_t layout_size;
  size_t packed_size;
  /* Fills zeroed, aligned memory. */
  void (*pack)(const void *context, void *packed);
  const void *context;
  tw_region *holder; /* For a transient layout, the plan's region, and otherwise NULL. */
  tw_packing_scratch scratch;
} tw_packing;

/* Packs the weights, unless that was done before, and gives their file pages back. NULL, with the
 * error set, for lack of memory. */
const void *tw_weight_cache_get(tw_weight_cache *cache, const tw_packing *packing,
                                twite_error *error);

/* Drops the transient layouts that no plan holds, and returns whether there were any. */
bool tw_weight_cache_trim(tw_weight_cache *cache);

/* Returns the network's kernel tables, which the first call has `fill` write. NULL, with the error
 * set, for lack of memory. */
const void *tw_weight_cache_tables(tw_weight_cache *cache, size_t size,
                                   void (*fill)(const void *context, void *tables),
                                   const void *context, twite_error *error);

/* Gives back the file pages of weights that were packed somewhere else. */
void tw_weight_cache_release(const tw_weight_cache *cache, const tw_tensor *weights);

#endif

/* Finds records by a hash of their keys. It grows with them, and nothing is ever removed. */
#ifndef TW_BASE_HASH_INDEX_H
#define TW_BASE_HASH_INDEX_H

#include "base/memory.h"

/* This must be the first member of a record. */
typedef struct tw_hashed {
  struct tw_hashed *next;
  uint64_t hash;
} tw_hashed;

/* An empty index is all zeros. */
typedef struct tw_hash_index {
  tw_hashed **buckets;
  size_t bucket_count, count;
} tw_hash_index;

/* Adds a word to a hash, which may start as anything. */
static inline uint64_t tw_hash(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
  return hash ^ hash >> 32;
}

uint64_t tw_hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* Returns a list that has every record with this hash, among others. */
static inline tw_hashed *tw_hash_chain(const tw_hash_index *index, uint64_t hash) {
  return index->count ? index->buckets[hash & (index->bucket_count - 1)] : NULL;
}

/* Makes sure that one more can be added. Fails only for lack of memory. */
bool tw_hash_reserve(tw_hash_index *index, tw_region *region);
void tw_hash_add(tw_hash_index *index, tw_hashed *record, uint64_t hash);

#endif

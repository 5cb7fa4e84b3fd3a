#include "base/hash_index.h"

#include "base/numeric.h"

#define FIRST_BUCKETS 64

uint64_t tw_hash_bytes(uint64_t hash, const void *bytes, size_t size) {
  const char *at = bytes;
  uint64_t word;
  for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
    memcpy(&word, at, sizeof word);
    hash = tw_hash(hash, word);
  }
  word = 0;
  if (size) memcpy(&word, at, size);
  return tw_hash(hash, word);
}

bool tw_hash_reserve(tw_hash_index *index, tw_region *region) {
  if (index->count < index->bucket_count) return true;
  tw_hash_index grown = {.bucket_count = TW_MAX(4 * index->bucket_count, FIRST_BUCKETS)};
  grown.buckets = TW_NEW(region, tw_hashed *, grown.bucket_count);
  if (!grown.buckets) return false;
  for (size_t i = 0; i < index->bucket_count; i++) {
    for (tw_hashed *each = index->buckets[i], *next; each; each = next) {
      next = each->next;
      tw_hash_add(&grown, each, each->hash);
    }
  }
  *index = grown;
  return true;
}

void tw_hash_add(tw_hash_index *index, tw_hashed *record, uint64_t hash) {
  tw_hashed **bucket = &index->buckets[hash & (index->bucket_count - 1)];
  *record = (tw_hashed){*bucket, hash};
  *bucket = record;
  index->count++;
}

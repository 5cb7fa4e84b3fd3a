/* Philox 4x32 with 10 rounds (Salmon et al., 2011), which turns a counter into random bits. */
#ifndef TW_OPS_PHILOX_H
#define TW_OPS_PHILOX_H

#include <stdint.h>

static inline void tw_philox(uint64_t key, uint32_t block[4]) {
  uint32_t keys[2] = {(uint32_t)key, (uint32_t)(key >> 32)};
#pragma GCC unroll 10
  for (int round = 0; round < 10; round++, keys[0] += 0x9e3779b9, keys[1] += 0xbb67ae85) {
    uint64_t first = UINT64_C(0xd2511f53) * block[0], second = UINT64_C(0xcd9e8d57) * block[2];
    block[0] = (uint32_t)(second >> 32) ^ block[1] ^ keys[0];
    block[1] = (uint32_t)second;
    block[2] = (uint32_t)(first >> 32) ^ block[3] ^ keys[1];
    block[3] = (uint32_t)first;
  }
}

#endif

/* STABLEHLO_RNG_BIT_GENERATOR: random bits, by encrypting a counter that is passed in and out. */
#include "ops/op.h"
#include "ops/support/philox.h"

enum { ALGORITHM_DEFAULT, ALGORITHM_PHILOX, ALGORITHM_THREEFRY };

typedef struct generator_options {
  int32_t algorithm;
} generator_options;

static const tw_options_layout layout =
    TW_LAYOUT(generator_options, TW_FROM_TABLE, TW_SECOND_UNION + 19,
              TW_FIELD(generator_options, algorithm, ENUM, 0, 0));

/* Threefry 2x32, with 20 rounds. */
static void threefry(uint64_t key, uint32_t block[2]) {
  static const uint8_t rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t keys[3] = {(uint32_t)key, (uint32_t)(key >> 32)};
  keys[2] = keys[0] ^ keys[1] ^ 0x1bd11bda;
  uint32_t x = block[0] + keys[0], y = block[1] + keys[1];
#pragma GCC unroll 20
  for (uint32_t round = 0; round < 20; round++) {
    uint32_t bits = rotations[round % 8], group = round / 4 + 1;
    x += y;
    y = (y << bits | y >> (32 - bits)) ^ x;
    if (round % 4 == 3) x += keys[group % 3], y += keys[(group + 1) % 3] + group;
  }
  memcpy(block, &(uint64_t){(uint64_t)y << 32 | x}, sizeof(uint64_t));
}

static int algorithm_of(const tw_call *call) {
  return ((const generator_options *)call->options)->algorithm;
}

static bool check(tw_call *call) {
  int algorithm = algorithm_of(call);
  TW_REQUIRE(call, algorithm >= ALGORITHM_DEFAULT && algorithm <= ALGORITHM_THREEFRY,
             "algorithm %d is unknown", algorithm);
  return true;
}

/* The state is a key, a counter, and for Philox maybe the counter's upper half. Only the file says
 * what shape the bits have, so they keep their stored one. */
static bool prepare(tw_call *call) {
  bool is_long = algorithm_of(call) != ALGORITHM_THREEFRY && tw_tensor_count(call->inputs[0]) == 3;
  return (is_long || tw_require_count(call, call->inputs[0], 2)) && tw_prepare_same_shape(call);
}

static bool run(tw_call *call) {
  const tw_tensor *initial = call->inputs[0], *bits = call->outputs[1];
  uint64_t *state = memcpy(call->outputs[0]->data, initial->data, initial->bytes);
  uint64_t upper = state[tw_tensor_count(initial) == 3 ? 2 : 0];
  bool is_threefry = algorithm_of(call) == ALGORITHM_THREEFRY;
  size_t block_bytes = is_threefry ? 8 : 16;
  for (size_t at = 0; at < bits->bytes; at += block_bytes, state[1]++) {
    uint32_t block[4];
    memcpy(block, (uint64_t[]){state[1], upper}, sizeof block);
    (is_threefry ? threefry : tw_philox)(state[0], block);
    memcpy((char *)bits->data + at, block, TW_MIN(block_bytes, bits->bytes - at));
  }
  return true;
}

const tw_op tw_op_STABLEHLO_RNG_BIT_GENERATOR = {
    .types = "uint64 > uint64 int32|int64|uint32|uint64",
    .options = &layout,
    .check = check,
    .prepare = prepare,
    .run = run,
};

/* Changes to a model that keep its file well formed, and usually keep it loadable. */
#ifndef FUZZ_MUTATE_H
#define FUZZ_MUTATE_H

#include "numbers.h"

/* Writes a changed copy of `file`, which may lie at `into`, and returns its size, or 0. With a
 * `graft`, the change is that its nodes follow the file's. */
size_t mutate_file(tw_bytes file, tw_bytes graft, unsigned seed, uint8_t *into, size_t capacity);

/* One subgraph of a draft, which has a tensor, and the lists that it refers to. */
typedef struct site {
  part *codes, *buffers, *tensors, *inputs, *outputs, *nodes;
} site;

static inline part *any_of(const part *tables) { return tables->children[below(tables->count)]; }

/* Gives a tensor the data and the scales that its shape and type call for. */
void refit(const site *at, part *tensor);

void change_extents(const site *at);
void change_shape(const site *at);
void change_types(const site *at);
void change_quantization(const site *at);
void change_values(const site *at);
void change_origin(const site *at);

/* These need a node. */
void change_option(const site *at);
void change_operator(const site *at);
void change_operands(const site *at);
void repeat_node(const site *at);
void remove_node(const site *at);

#endif

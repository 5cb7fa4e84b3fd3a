#include "backends/cpu/conv/sparse.h"

#include <math.h>
#include <stdlib.h>

#include "backends/cpu/pack/weights.h"
#include "backends/cpu/tuning.h"

/* Costs count multiply-adds of one vector. Every entry also needs a load of its own. */
#define ENTRY_COST 1.4
#define TRANSPOSE_COST 6.0
#define COLUMN_COST 4.0
/* All of that is bound by loads and stores, which take nearly twice as long for 64 bytes. */
#define WIDEST_VECTOR_COST 1.85
/* Weights are read this many at a time. */
#define SCAN_LENGTH 256

static size_t tile_rows(const tw_kernels *kernels) { return TW_SPARSE_VECTORS * kernels->lanes; }

static size_t piece_count(const tw_sparse *sparse) {
  return tw_divide_up(sparse->channels, sparse->piece_channels);
}

typedef struct packer {
  const tw_convolution *shape;
  tw_sparse sparse;
} packer;

/* Counts the weights other than zero of one column, in channels [first, end). Unless `entries` is
 * NULL, it lists them there. */
static size_t scan(const packer *p, size_t column, size_t first, size_t end,
                   tw_sparse_entry *entries) {
  const tw_convolution *shape = p->shape;
  size_t found = 0, channel_bytes = sizeof(float) * tile_rows(p->sparse.kernels);
  for (size_t channel = first; channel < end; channel += SCAN_LENGTH) {
    float weights[SCAN_LENGTH];
    size_t count = TW_MIN(end - channel, SCAN_LENGTH);
    tw_weights_real(shape->filter, column,
                    (ptrdiff_t)(column * shape->output_stride + channel * shape->input_stride),
                    (ptrdiff_t)shape->input_stride, count, weights);
    for (size_t i = 0; i < count; i++) {
      if (weights[i] == 0) continue;
      if (entries)
        entries[found] =
            (tw_sparse_entry){(uint32_t)((channel + i - first) * channel_bytes), weights[i]};
      found++;
    }
  }
  return found;
}

/* Gives up, with SIZE_MAX, as soon as the weights so far are clearly too dense. */
static void count_entries(const void *context, void *packed) {
  const packer *p = context;
  size_t *count = packed, channels = p->sparse.channels;
  for (size_t column = 0; column < p->sparse.columns && *count != SIZE_MAX; column++) {
    *count += scan(p, column, 0, channels, NULL);
    if (4 * *count > 3 * (column + 2) * channels) *count = SIZE_MAX;
  }
}

static size_t list_count(const tw_sparse *sparse) { return piece_count(sparse) * sparse->columns; }

static int shorter_first(const void *first, const void *second) {
  const tw_sparse_list *a = first, *b = second;
  return (a->length > b->length) - (a->length < b->length);
}

static void pack(const void *context, void *packed) {
  const packer *p = context;
  const tw_sparse *sparse = &p->sparse;
  tw_sparse_list *lists = packed;
  tw_sparse_entry *entries = (void *)(lists + list_count(sparse));
  for (size_t first = 0; first < sparse->channels; first += sparse->piece_channels) {
    size_t end = TW_MIN(first + sparse->piece_channels, sparse->channels);
    for (size_t c = 0; c < sparse->columns; c++)
      lists[c] = (tw_sparse_list){(uint32_t)c, (uint32_t)scan(p, c, first, end, NULL)};
    qsort(lists, sparse->columns, sizeof *lists, shorter_first);
    for (size_t c = 0; c < sparse->columns; c++, lists++)
      entries += scan(p, lists->column, first, end, entries);
  }
}

static double cost_of(const tw_sparse *sparse, size_t entries, size_t rows) {
  size_t lanes = sparse->kernels->lanes;
  double tile = ENTRY_COST * (double)entries +
                TRANSPOSE_COST * (double)(sparse->channels + sparse->columns) +
                COLUMN_COST * (double)list_count(sparse);
  if (lanes > 8) tile *= WIDEST_VECTOR_COST;
  return tile * (double)tw_divide_up(rows, lanes) / (double)rows;
}

bool tw_plan_sparse(tw_partition *partition, const tw_layer *layer, double dense_cost,
                    const tw_sparse **sparse) {
  const tw_convolution *shape = &layer->shape;
  size_t channels = shape->input_channels, columns = shape->output_channels;
  size_t rows = (size_t)shape->axes[TW_WIDTH].output;
  size_t most = TW_SPARSE_PIECE_BYTES / (sizeof(float) * tile_rows(partition->kernels));
  size_t piece = tw_round_up(tw_divide_up(channels, tw_divide_up(channels, most)), 8);
  packer p = {shape, {partition->kernels, channels, columns, piece, .lists = NULL}};
  if (TW_MIN(rows, TW_MIN(channels, columns)) < 8 || tw_tensor_count(shape->filter) > UINT32_MAX ||
      cost_of(&p.sparse, 0, rows) >= dense_cost) {
    return true;
  }
  tw_weight_matrix key = {.columns = columns,
                          .column_stride = (ptrdiff_t)shape->output_stride,
                          .channels = channels,
                          .channel_stride = (ptrdiff_t)shape->input_stride};
  tw_layout layout = {.family = TW_LAYOUT_SPARSE};
  const size_t *count =
      tw_cached(partition, shape->filter, &key, layout, sizeof *count, count_entries, &p);
  if (!count) return false;
  if (*count == SIZE_MAX || cost_of(&p.sparse, *count, rows) >= dense_cost) return true;

  layout.width = tile_rows(partition->kernels);
  size_t size = tw_size_add(tw_size_multiply(list_count(&p.sparse), sizeof(tw_sparse_list)),
                            tw_size_multiply(*count, sizeof(tw_sparse_entry)));
  tw_sparse *planned = TW_PLAN_NEW(partition, tw_sparse, 1);
  p.sparse.lists = tw_cached(partition, shape->filter, &key, layout, size, pack, &p);
  if (!planned || !p.sparse.lists) return false;
  p.sparse.entries = (const void *)(p.sparse.lists + list_count(&p.sparse));
  *planned = p.sparse;
  *sparse = planned;
  return true;
}

size_t tw_sparse_scratch_bytes(const tw_sparse *sparse) {
  return sizeof(float) * tile_rows(sparse->kernels) * (sparse->piece_channels + sparse->columns);
}

void tw_sparse_multiply(const tw_sparse *sparse, const tw_gemm *gemm, void *scratch) {
  const tw_kernels *kernels = sparse->kernels;
  size_t tile = tile_rows(kernels), stride = sizeof(float) * tile;
  float *results = (float *)scratch + tile * sparse->piece_channels;
  for (size_t row = 0; row < gemm->rows; row += tile) {
    size_t rows = TW_MIN(gemm->rows - row, tile);
    tw_sparse_gemm p = {tw_divide_up(rows, kernels->lanes),
                        sparse->columns,
                        sparse->lists,
                        sparse->entries,
                        scratch,
                        gemm->bias,
                        results,
                        -INFINITY,
                        INFINITY};
    const float *from = (const void *)((const char *)gemm->input + row * gemm->input_stride);
    for (size_t left = sparse->channels, count; left > 0; left -= count, from += count) {
      count = TW_MIN(left, sparse->piece_channels);
      if (count == left) p.low = gemm->low, p.high = gemm->high;
      kernels->transpose_words(rows, count, from, gemm->input_stride, scratch, stride);
      p.entries = kernels->sparse_gemm(&p);
      p.lists += sparse->columns, p.bias = NULL;
    }
    kernels->transpose_words(sparse->columns, rows, results, stride,
                             (char *)gemm->output + row * gemm->output_stride, gemm->output_stride);
  }
}

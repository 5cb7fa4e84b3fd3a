/* LiteRT's structs, with the schema's names for their members. They are its binary interface, so
 * the size of each and the offset of every member that is read are pinned. */
#include "builtin_layouts.h"

/* Gives the value of `actual`, which has to be `expected` where pointers are 64 bits wide. */
#define PINNED(actual, expected) \
  ((actual) + 0 * sizeof(struct { \
                int unused; \
                _Static_assert(sizeof(void *) != 8 || (actual) == (expected), #actual); \
              }))
#define IN(form, type, member, offset) \
  { #member, PINNED(offsetof(struct type, member), offset), form }
#define AT(type, member, offset) IN(AS_IN_FILE, type, member, offset)
/* The list ends with a nameless field, at the end of the struct. */
#define LAYOUT(type, size, ...) \
  static const host_field type##_fields[] = {__VA_ARGS__, \
                                             {NULL, PINNED(sizeof(struct type), size), 0}}

struct conv {
  int padding, stride_w, stride_h, fused_activation_function, dilation_w_factor, dilation_h_factor,
      quantized_bias_type;
};
LAYOUT(conv, 28, IN(FROM_ONE, conv, padding, 0), AT(conv, stride_w, 4), AT(conv, stride_h, 8),
       AT(conv, fused_activation_function, 12), AT(conv, dilation_w_factor, 16),
       AT(conv, dilation_h_factor, 20), IN(SUM_TYPE, conv, quantized_bias_type, 24));

struct depthwise {
  int padding, stride_w, stride_h, depth_multiplier, fused_activation_function, dilation_w_factor,
      dilation_h_factor;
};
LAYOUT(depthwise, 28, IN(FROM_ONE, depthwise, padding, 0), AT(depthwise, stride_w, 4),
       AT(depthwise, stride_h, 8), AT(depthwise, depth_multiplier, 12),
       AT(depthwise, fused_activation_function, 16), AT(depthwise, dilation_w_factor, 20),
       AT(depthwise, dilation_h_factor, 24));

struct transpose_conv {
  int padding, stride_w, stride_h, fused_activation_function, quantized_bias_type;
};
LAYOUT(transpose_conv, 20, IN(FROM_ONE, transpose_conv, padding, 0),
       AT(transpose_conv, stride_w, 4), AT(transpose_conv, stride_h, 8),
       AT(transpose_conv, fused_activation_function, 12),
       IN(SUM_TYPE, transpose_conv, quantized_bias_type, 16));

struct conv_3d {
  int padding, stride_w, stride_h, stride_d, dilation_w_factor, dilation_h_factor,
      dilation_d_factor, fused_activation_function;
};
LAYOUT(conv_3d, 32, IN(FROM_ONE, conv_3d, padding, 0), AT(conv_3d, stride_w, 4),
       AT(conv_3d, stride_h, 8), AT(conv_3d, stride_d, 12), AT(conv_3d, dilation_w_factor, 16),
       AT(conv_3d, dilation_h_factor, 20), AT(conv_3d, dilation_d_factor, 24),
       AT(conv_3d, fused_activation_function, 28));

struct pool {
  int padding, stride_w, stride_h, filter_width, filter_height, fused_activation_function,
      computed_padding[4];
};
LAYOUT(pool, 40, IN(FROM_ONE, pool, padding, 0), AT(pool, stride_w, 4), AT(pool, stride_h, 8),
       AT(pool, filter_width, 12), AT(pool, filter_height, 16),
       AT(pool, fused_activation_function, 20));

struct fully_connected {
  int fused_activation_function, weights_format;
  bool keep_num_dims, asymmetric_quantize_inputs;
  int quantized_bias_type;
};
LAYOUT(fully_connected, 16, AT(fully_connected, fused_activation_function, 0),
       AT(fully_connected, weights_format, 4), AT(fully_connected, keep_num_dims, 8),
       AT(fully_connected, asymmetric_quantize_inputs, 9),
       IN(SUM_TYPE, fully_connected, quantized_bias_type, 12));

struct batch_matmul {
  bool adj_x, adj_y, asymmetric_quantize_inputs;
};
LAYOUT(batch_matmul, 3, AT(batch_matmul, adj_x, 0), AT(batch_matmul, adj_y, 1),
       AT(batch_matmul, asymmetric_quantize_inputs, 2));

struct svdf {
  int rank, fused_activation_function;
  bool asymmetric_quantize_inputs;
};
LAYOUT(svdf, 12, AT(svdf, rank, 0), AT(svdf, fused_activation_function, 4),
       AT(svdf, asymmetric_quantize_inputs, 8));

struct rnn {
  int fused_activation_function;
  bool asymmetric_quantize_inputs;
};
LAYOUT(rnn, 8, AT(rnn, fused_activation_function, 0), AT(rnn, asymmetric_quantize_inputs, 4));

struct sequence_rnn {
  bool time_major;
  int fused_activation_function;
  bool asymmetric_quantize_inputs;
};
LAYOUT(sequence_rnn, 12, AT(sequence_rnn, time_major, 0),
       AT(sequence_rnn, fused_activation_function, 4),
       AT(sequence_rnn, asymmetric_quantize_inputs, 8));

struct bidirectional_rnn {
  bool time_major;
  int fused_activation_function;
  bool merge_outputs, asymmetric_quantize_inputs;
};
LAYOUT(bidirectional_rnn, 12, AT(bidirectional_rnn, time_major, 0),
       AT(bidirectional_rnn, fused_activation_function, 4), AT(bidirectional_rnn, merge_outputs, 8),
       AT(bidirectional_rnn, asymmetric_quantize_inputs, 9));

struct lstm {
  int fused_activation_function;
  float cell_clip, proj_clip;
  int kernel_type;
  bool asymmetric_quantize_inputs;
};
LAYOUT(lstm, 20, AT(lstm, fused_activation_function, 0), AT(lstm, cell_clip, 4),
       AT(lstm, proj_clip, 8), AT(lstm, kernel_type, 12), AT(lstm, asymmetric_quantize_inputs, 16));

struct sequence_lstm {
  int fused_activation_function;
  float cell_clip, proj_clip;
  bool time_major, asymmetric_quantize_inputs, diagonal_recurrent_tensors;
};
LAYOUT(sequence_lstm, 16, AT(sequence_lstm, fused_activation_function, 0),
       AT(sequence_lstm, cell_clip, 4), AT(sequence_lstm, proj_clip, 8),
       AT(sequence_lstm, time_major, 12), AT(sequence_lstm, asymmetric_quantize_inputs, 13),
       AT(sequence_lstm, diagonal_recurrent_tensors, 14));

struct bidirectional_lstm {
  int fused_activation_function;
  float cell_clip, proj_clip;
  bool merge_outputs, time_major, asymmetric_quantize_inputs;
};
LAYOUT(bidirectional_lstm, 16, AT(bidirectional_lstm, fused_activation_function, 0),
       AT(bidirectional_lstm, cell_clip, 4), AT(bidirectional_lstm, proj_clip, 8),
       AT(bidirectional_lstm, merge_outputs, 12), AT(bidirectional_lstm, time_major, 13),
       AT(bidirectional_lstm, asymmetric_quantize_inputs, 14));

struct add {
  int fused_activation_function;
  bool pot_scale_int16;
};
LAYOUT(add, 8, AT(add, fused_activation_function, 0), AT(add, pot_scale_int16, 4));

struct activation {
  int fused_activation_function;
};
LAYOUT(activation, 4, AT(activation, fused_activation_function, 0));

struct softmax {
  float beta;
};
LAYOUT(softmax, 4, AT(softmax, beta, 0));

struct leaky_relu {
  float alpha;
};
LAYOUT(leaky_relu, 4, AT(leaky_relu, alpha, 0));

struct gelu {
  bool approximate;
};
LAYOUT(gelu, 1, AT(gelu, approximate, 0));

struct response {
  int radius;
  float bias, alpha, beta;
};
LAYOUT(response, 16, AT(response, radius, 0), AT(response, bias, 4), AT(response, alpha, 8),
       AT(response, beta, 12));

struct fake_quant {
  float min, max;
  int num_bits;
  bool narrow_range;
};
LAYOUT(fake_quant, 16, AT(fake_quant, min, 0), AT(fake_quant, max, 4), AT(fake_quant, num_bits, 8),
       AT(fake_quant, narrow_range, 12));

struct reduce {
  bool keep_dims;
};
LAYOUT(reduce, 1, AT(reduce, keep_dims, 0));

struct reduce_window {
  int reduce_function;
};
LAYOUT(reduce_window, 4, AT(reduce_window, reduce_function, 0));

struct cumsum {
  bool exclusive, reverse;
};
LAYOUT(cumsum, 2, AT(cumsum, exclusive, 0), AT(cumsum, reverse, 1));

struct arg_extreme {
  int output_type;
};
LAYOUT(arg_extreme, 4, IN(TENSOR_TYPE, arg_extreme, output_type, 0));

struct unique {
  int idx_out_type;
};
LAYOUT(unique, 4, IN(TENSOR_TYPE, unique, idx_out_type, 0));

struct shape {
  int out_type;
};
LAYOUT(shape, 4, IN(TENSOR_TYPE, shape, out_type, 0));

struct resize {
  bool align_corners, half_pixel_centers;
};
LAYOUT(resize, 2, AT(resize, align_corners, 0), AT(resize, half_pixel_centers, 1));

struct reshape {
  int new_shape[HOST_LIST_ROOM], count;
};
LAYOUT(reshape, 36, IN(COUNTED_LIST, reshape, new_shape, 0));

struct squeeze {
  int squeeze_dims[HOST_LIST_ROOM], count;
};
LAYOUT(squeeze, 36, IN(COUNTED_LIST, squeeze, squeeze_dims, 0));

struct concatenation {
  int axis, fused_activation_function;
};
LAYOUT(concatenation, 8, AT(concatenation, axis, 0),
       AT(concatenation, fused_activation_function, 4));

struct pack {
  int values_count, axis;
};
LAYOUT(pack, 8, AT(pack, values_count, 0), AT(pack, axis, 4));

struct unpack {
  int num, axis;
};
LAYOUT(unpack, 8, AT(unpack, num, 0), AT(unpack, axis, 4));

struct split {
  int num_splits;
};
LAYOUT(split, 4, AT(split, num_splits, 0));

struct strided_slice {
  int begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
  bool offset;
};
LAYOUT(strided_slice, 24, AT(strided_slice, begin_mask, 0), AT(strided_slice, end_mask, 4),
       AT(strided_slice, ellipsis_mask, 8), AT(strided_slice, new_axis_mask, 12),
       AT(strided_slice, shrink_axis_mask, 16), AT(strided_slice, offset, 20));

struct block {
  int block_size;
};
LAYOUT(block, 4, AT(block, block_size, 0));

struct mirror_pad {
  int mode;
};
LAYOUT(mirror_pad, 4, IN(FROM_ONE, mirror_pad, mode, 0));

struct reverse_sequence {
  int seq_dim, batch_dim;
};
LAYOUT(reverse_sequence, 8, AT(reverse_sequence, seq_dim, 0), AT(reverse_sequence, batch_dim, 4));

struct gather {
  int axis, batch_dims;
};
LAYOUT(gather, 8, AT(gather, axis, 0), AT(gather, batch_dims, 4));

struct one_hot {
  int axis;
};
LAYOUT(one_hot, 4, AT(one_hot, axis, 0));

struct sparse_lookup {
  int combiner;
};
LAYOUT(sparse_lookup, 4, AT(sparse_lookup, combiner, 0));

struct lsh {
  int type;
};
LAYOUT(lsh, 4, AT(lsh, type, 0));

struct skip_gram {
  int ngram_size, max_skip_size;
  bool include_all_ngrams;
};
LAYOUT(skip_gram, 12, AT(skip_gram, ngram_size, 0), AT(skip_gram, max_skip_size, 4),
       AT(skip_gram, include_all_ngrams, 8));

struct bucketize {
  host_floats boundaries;
};
LAYOUT(bucketize, 16, IN(FLOAT_LIST, bucketize, boundaries, 0));

struct random_bits {
  int algorithm;
};
LAYOUT(random_bits, 4, IN(FROM_ONE, random_bits, algorithm, 0));

struct stablehlo_pad {
  int64_t edge_padding_low[HOST_LIST_ROOM], edge_padding_high[HOST_LIST_ROOM],
      interior_padding[HOST_LIST_ROOM];
};
LAYOUT(stablehlo_pad, 192, IN(RANK_LIST, stablehlo_pad, edge_padding_low, 0),
       IN(RANK_LIST, stablehlo_pad, edge_padding_high, 64),
       IN(RANK_LIST, stablehlo_pad, interior_padding, 128));

struct stablehlo_gather {
  int64_t offset_dims[HOST_LIST_ROOM];
  int offset_count;
  int64_t collapsed_slice_dims[HOST_LIST_ROOM];
  int collapsed_count;
  int64_t start_index_map[HOST_LIST_ROOM];
  int map_count;
  int64_t index_vector_dim, slice_sizes[HOST_LIST_ROOM];
  int size_count;
  bool indices_are_sorted;
};
LAYOUT(stablehlo_gather, 296, IN(COUNTED_LIST, stablehlo_gather, offset_dims, 0),
       IN(COUNTED_LIST, stablehlo_gather, collapsed_slice_dims, 72),
       IN(COUNTED_LIST, stablehlo_gather, start_index_map, 144),
       AT(stablehlo_gather, index_vector_dim, 216),
       IN(COUNTED_LIST, stablehlo_gather, slice_sizes, 224));

static const host_field *const layouts[TW_OPCODE_COUNT] = {
    [TW_ADD] = add_fields,
    [TW_ARG_MAX] = arg_extreme_fields,
    [TW_ARG_MIN] = arg_extreme_fields,
    [TW_AVERAGE_POOL_2D] = pool_fields,
    [TW_BATCH_MATMUL] = batch_matmul_fields,
    [TW_BIDIRECTIONAL_SEQUENCE_LSTM] = bidirectional_lstm_fields,
    [TW_BIDIRECTIONAL_SEQUENCE_RNN] = bidirectional_rnn_fields,
    [TW_BUCKETIZE] = bucketize_fields,
    [TW_CONCATENATION] = concatenation_fields,
    [TW_CONV_2D] = conv_fields,
    [TW_CONV_3D] = conv_3d_fields,
    [TW_CONV_3D_TRANSPOSE] = conv_3d_fields,
    [TW_CUMSUM] = cumsum_fields,
    [TW_DEPTHWISE_CONV_2D] = depthwise_fields,
    [TW_DEPTH_TO_SPACE] = block_fields,
    [TW_DIV] = activation_fields,
    [TW_EMBEDDING_LOOKUP_SPARSE] = sparse_lookup_fields,
    [TW_FAKE_QUANT] = fake_quant_fields,
    [TW_FULLY_CONNECTED] = fully_connected_fields,
    [TW_GATHER] = gather_fields,
    [TW_GELU] = gelu_fields,
    [TW_L2_NORMALIZATION] = activation_fields,
    [TW_L2_POOL_2D] = pool_fields,
    [TW_LEAKY_RELU] = leaky_relu_fields,
    [TW_LOCAL_RESPONSE_NORMALIZATION] = response_fields,
    [TW_LSH_PROJECTION] = lsh_fields,
    [TW_LSTM] = lstm_fields,
    [TW_MAX_POOL_2D] = pool_fields,
    [TW_MEAN] = reduce_fields,
    [TW_MIRROR_PAD] = mirror_pad_fields,
    [TW_MUL] = activation_fields,
    [TW_ONE_HOT] = one_hot_fields,
    [TW_PACK] = pack_fields,
    [TW_REDUCE_ALL] = reduce_fields,
    [TW_REDUCE_ANY] = reduce_fields,
    [TW_REDUCE_MAX] = reduce_fields,
    [TW_REDUCE_MIN] = reduce_fields,
    [TW_REDUCE_PROD] = reduce_fields,
    [TW_REDUCE_WINDOW] = reduce_window_fields,
    [TW_RESHAPE] = reshape_fields,
    [TW_RESIZE_BILINEAR] = resize_fields,
    [TW_RESIZE_NEAREST_NEIGHBOR] = resize_fields,
    [TW_REVERSE_SEQUENCE] = reverse_sequence_fields,
    [TW_RNN] = rnn_fields,
    [TW_SHAPE] = shape_fields,
    [TW_SKIP_GRAM] = skip_gram_fields,
    [TW_SOFTMAX] = softmax_fields,
    [TW_SPACE_TO_DEPTH] = block_fields,
    [TW_SPLIT] = split_fields,
    [TW_SPLIT_V] = split_fields,
    [TW_SQUEEZE] = squeeze_fields,
    [TW_STABLEHLO_GATHER] = stablehlo_gather_fields,
    [TW_STABLEHLO_PAD] = stablehlo_pad_fields,
    [TW_STABLEHLO_RNG_BIT_GENERATOR] = random_bits_fields,
    [TW_STRIDED_SLICE] = strided_slice_fields,
    [TW_SUB] = add_fields,
    [TW_SUM] = reduce_fields,
    [TW_SVDF] = svdf_fields,
    [TW_TRANSPOSE_CONV] = transpose_conv_fields,
    [TW_UNIDIRECTIONAL_SEQUENCE_LSTM] = sequence_lstm_fields,
    [TW_UNIDIRECTIONAL_SEQUENCE_RNN] = sequence_rnn_fields,
    [TW_UNIQUE] = unique_fields,
    [TW_UNPACK] = unpack_fields,
};

const host_field *find_host_field(tw_opcode code, const char *name) {
  for (const host_field *field = layouts[code]; field && field->name; field++) {
    if (strcmp(field->name, name) == 0) return field;
  }
  return NULL;
}

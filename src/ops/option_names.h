/* The options that code outside an operator's own file may read by name. Any other name, or one of
 * the wrong kind, does not compile. tests/project/test_option_names.py holds these lists to the
 * operators' fields. */
#ifndef TW_OPS_OPTION_NAMES_H
#define TW_OPS_OPTION_NAMES_H

/* clang-format off */
#define TW_INTEGER_OPTIONS(X, name) \
  X(name, adj_x) X(name, adj_y) X(name, align_corners) X(name, approximate) \
  X(name, asymmetric_quantize_inputs) X(name, axis) X(name, batch_dims) X(name, block_size) \
  X(name, body_subgraph_index) X(name, cond_subgraph_index) X(name, decomposition_subgraph_index) \
  X(name, depth_multiplier) X(name, else_subgraph_index) X(name, exclusive) X(name, filter_height) \
  X(name, filter_width) X(name, fused_activation_function) X(name, half_pixel_centers) \
  X(name, keep_dims) X(name, keep_num_dims) X(name, mode) X(name, out_type) X(name, output_type) \
  X(name, padding) X(name, reverse) X(name, stride_h) X(name, stride_w) \
  X(name, then_subgraph_index) X(name, use_regular_nms) X(name, weights_format)
#define TW_FLOAT_OPTIONS(X, name) X(name, alpha) X(name, beta)
/* clang-format on */

#define TW_OR_IS_NAMED(name, known) || __builtin_strcmp(name, #known) == 0

/* Gives `name`, which must be a string literal that is in `list`. */
#define TW_LISTED_OPTION(list, name) \
  ((void)sizeof(struct { \
     _Static_assert(0 list(TW_OR_IS_NAMED, "" name), name " is not in " #list); \
     char unused; \
   }), \
   name)

#endif

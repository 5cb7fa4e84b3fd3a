/* Short sequences of builtins that many expansions need. Each gives its result. */
#ifndef TW_OPS_IDIOMS_H
#define TW_OPS_IDIOMS_H

#include "ops/expand/expansion.h"

/* A whole `expand`, for an operator with the operands of the builtin that is its variant. */
void tw_expand_to_twin(tw_expansion *x);

/* Constants. */
tw_ref tw_scalar(tw_expansion *x, twite_type type, double value);
tw_ref tw_scalar_like(tw_expansion *x, tw_ref like, double value);
tw_ref tw_vector(tw_expansion *x, tw_integers values); /* of int64 */
#define TW_INTEGERS(...) \
  ((tw_integers){(int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

/* The result has the type of `a`, or is bool for a comparison. */
tw_ref tw_unary(tw_expansion *x, tw_opcode code, tw_ref a);
tw_ref tw_binary(tw_expansion *x, tw_opcode code, tw_ref a, tw_ref b);
/* The same with a scalar constant for `b`. */
tw_ref tw_with_scalar(tw_expansion *x, tw_opcode code, tw_ref a, double b);
tw_ref tw_select(tw_expansion *x, tw_ref condition, tw_ref a, tw_ref b);
/* Gives `a` itself if it has that type. */
tw_ref tw_cast(tw_expansion *x, tw_ref a, twite_type type);
tw_ref tw_copy_of(tw_expansion *x, tw_ref a);
tw_ref tw_shape_of(tw_expansion *x, tw_ref a);
tw_ref tw_reshape_like(tw_expansion *x, tw_ref a, tw_ref like);
/* 0, 1 and so on, below the int32 scalar `count`. */
tw_ref tw_count_to(tw_expansion *x, tw_ref count);
/* Reduces along one axis, which is kept with an extent of 1 if `keeps` holds. */
tw_ref tw_reduce_along(tw_expansion *x, tw_opcode code, tw_ref a, int axis, bool keeps);

/* Some dimensions of a tensor. */
typedef struct tw_dims {
  int count;
  int64_t items[TWITE_MAX_RANK];
} tw_dims;

void tw_add_dim(tw_expansion *x, tw_dims *dims, int64_t dim);
void tw_add_dims(tw_expansion *x, tw_dims *dims, tw_integers more);
static inline tw_integers tw_dims_list(const tw_dims *dims) {
  return (tw_integers){dims->items, (size_t)dims->count};
}
/* Gives the place of `dim` in the list, or -1. */
int tw_find_dim(const tw_dims *dims, int64_t dim);

/* Gives `a` itself if the order is the present one. */
tw_ref tw_permute(tw_expansion *x, tw_ref a, const tw_dims *order);
/* Undoes `tw_permute`. */
tw_ref tw_unpermute(tw_expansion *x, tw_ref a, const tw_dims *order);

/* The product of the extents of a tensor's dimensions [from, to), which are counted as in a Python
 * slice. Without a tensor, it is the number `from`. */
typedef struct tw_extent {
  tw_ref of;
  int32_t from, to;
} tw_extent;

#define TW_TO_END TWITE_MAX_RANK
#define TW_FIXED(extent) ((tw_extent){TW_NO_REF, (extent), 0})
#define TW_DIM(tensor, d) ((tw_extent){(tensor), (d), (d) == -1 ? TW_TO_END : (d) + 1})

/* A shape that is worked out when the plan is made. */
typedef struct tw_recipe {
  int count;
  tw_extent extents[TWITE_MAX_RANK];
  int rank; /* that the first extent's tensor must have, unless it is 0 */
} tw_recipe;

#define TW_RECIPE(...) \
  (&(tw_recipe){sizeof((tw_extent[]){__VA_ARGS__}) / sizeof(tw_extent), {__VA_ARGS__}, 0})

void tw_add_extent(tw_expansion *x, tw_recipe *recipe, tw_extent extent);
tw_ref tw_shape_from(tw_expansion *x, const tw_recipe *recipe); /* an int32 vector */
tw_ref tw_measure(tw_expansion *x, tw_extent extent);           /* an int32 scalar */
tw_ref tw_regroup(tw_expansion *x, tw_ref a, const tw_recipe *recipe);

/* One operand of a general matrix product. Its other dimensions are free. */
typedef struct tw_factor {
  tw_ref tensor;
  int rank;
  tw_dims batch, inner;
} tw_factor;

/* Sums products over the inner dimensions, with BATCH_MATMUL. The result has the batch dimensions,
 * which broadcast, then the free ones of the left, and then those of the right. */
tw_ref tw_contract(tw_expansion *x, const tw_factor *left, const tw_factor *right);

/* How a filter or a pool moves over 2 or 3 spatial dimensions. */
typedef struct tw_sliding {
  int axes;
  int32_t padding; /* TW_PADDING_SAME or TW_PADDING_VALID */
  int64_t strides[3], dilations[3];
} tw_sliding;

/* Sets the padding and the strides of the builtin that was added last. */
void tw_set_strides(tw_expansion *x, const tw_sliding *sliding);

/* The input has its channels last. The filter has its spatial dimensions, the input channels of a
 * group, and the output channels. A depthwise filter may split the last into two. */
tw_ref tw_convolve(tw_expansion *x, tw_ref input, tw_ref filter, const tw_sliding *sliding,
                   bool is_depthwise);

/* `pairs` has the amounts before and after each dimension. Gives `a` itself if all are 0. */
tw_ref tw_pad_with(tw_expansion *x, tw_ref a, tw_integers pairs, double value);

#endif

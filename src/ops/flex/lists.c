/* TensorFlow's tensor lists, as Flex operators and as LiteRT's custom operators. An element that
 * has not been set reads as zeros. */
#include "ops/flex/attributes.h"
#include "ops/flex/list_store.h"
#include "ops/support/accumulate.h"
#include "ops/support/combiner.h"
#include "ops/support/rearrange.h"

static bool read_scalar(tw_call *call, int input, int64_t *value) {
  if (!tw_require_count(call, call->inputs[input], 1)) return false;
  *value = tw_tensor_integer(call->inputs[input], 0);
  return true;
}

/* A scalar, like an absent input, stands for an unknown rank. */
static bool read_partial_shape(tw_call *call, int input, tw_shape *shape) {
  const tw_tensor *values = tw_optional_input(call, input);
  *shape = (tw_shape){.rank = values && values->shape.rank ? 0 : TW_UNKNOWN_RANK};
  for (size_t i = 0; shape->rank >= 0 && i < tw_tensor_count(values); i++) {
    int64_t extent = tw_tensor_integer(values, i);
    if (!tw_append_dim(call, shape, extent == -1 ? 0 : extent)) return false;
    shape->dims[i] = (int32_t)extent;
  }
  return true;
}

/* Adds what `other` knows to a partial shape. */
static bool merge_shape(tw_call *call, tw_shape *shape, const tw_shape *other) {
  if (other->rank == TW_UNKNOWN_RANK) return true;
  tw_shape merged = *other;
  bool fits = shape->rank == TW_UNKNOWN_RANK || shape->rank == other->rank;
  for (int d = 0; fits && d < shape->rank; d++) {
    if (merged.dims[d] < 0) merged.dims[d] = shape->dims[d];
    fits = shape->dims[d] < 0 || shape->dims[d] == merged.dims[d];
  }
  TW_REQUIRE(call, fits, "the elements of its list cannot have both shape %s and shape %s",
             TW_SHAPE_TEXT(shape), TW_SHAPE_TEXT(other));
  *shape = merged;
  return true;
}

/* Gives what the list and an input tell of the elements' shape. */
static bool stated_shape(tw_call *call, const tw_list *list, int input, tw_shape *shape) {
  return read_partial_shape(call, input, shape) && merge_shape(call, shape, &list->element_shape);
}

static bool require_complete(tw_call *call, const tw_shape *shape) {
  TW_REQUIRE(call, tw_shape_is_valid(shape),
             "it reads elements that were never set, and their shape %s is not fully known",
             shape->rank == TW_UNKNOWN_RANK ? "and rank" : TW_SHAPE_TEXT(shape));
  return true;
}

static bool require_index(tw_call *call, const tw_list *list, int64_t index) {
  TW_REQUIRE(call, index >= 0 && index < list->length,
             "index %lld is outside a list of %d elements", (long long)index, (int)list->length);
  return true;
}

/* Copies an element, or zeros for NULL, to a part of an output. */
static bool copy_out(tw_call *call, const tw_element *element, const tw_tensor *output, size_t at,
                     size_t bytes) {
  TW_REQUIRE(call, !element || element->type == output->type,
             "its list holds %s, which does not suit " TW_TENSOR, twite_type_name(element->type),
             TW_OF(output));
  if (element) memcpy((char *)output->data + at, element->data, bytes);
  if (!element) memset((char *)output->data + at, 0, bytes);
  return true;
}

static bool store_element(tw_call *call, tw_list *list, int64_t index, bool may_grow,
                          const tw_element *element) {
  tw_shape allowed = list->element_shape;
  return merge_shape(call, &allowed, &element->shape) &&
         (!may_grow || index < list->length || tw_list_resize(call, list, index + 1)) &&
         require_index(call, list, index) && tw_list_set(call, list, (int32_t)index, element);
}

static tw_element whole_of(const tw_tensor *tensor) {
  return (tw_element){tensor->type, tensor->shape, tensor->bytes, tensor->data};
}

/* Takes `count` indices of the first dimension, from `first` on. */
static tw_element rows_of(const tw_tensor *tensor, size_t first, int32_t count) {
  tw_element rows = whole_of(tensor);
  size_t size = tw_shape_span(&rows.shape, 1, rows.shape.rank) * tw_type_size(rows.type);
  rows.shape.dims[0] = count;
  rows.bytes = (size_t)count * size;
  if (rows.bytes) rows.data = (char *)rows.data + first * size;
  return rows;
}

static bool create(tw_call *call, int shape_input, tw_list *list) {
  tw_shape shape;
  return read_partial_shape(call, shape_input, &shape) && tw_list_create(call, &shape, list);
}

static bool run_empty(tw_call *call) {
  tw_list list;
  return create(call, 0, &list) && tw_list_publish(call, &list);
}

static bool publish_with_length(tw_call *call, tw_list *list, int input) {
  int64_t length;
  return read_scalar(call, input, &length) && tw_list_resize(call, list, length) &&
         tw_list_publish(call, list);
}

static bool run_reserve(tw_call *call) {
  tw_list list;
  return create(call, 0, &list) && publish_with_length(call, &list, 1);
}

static bool run_resize(tw_call *call) {
  tw_list list;
  return tw_list_edit(call, call->inputs[0], &list) && publish_with_length(call, &list, 1);
}

static bool run_length(tw_call *call) {
  tw_list list;
  if (!tw_list_open(call, call->inputs[0], &list)) return false;
  *(int32_t *)call->outputs[0]->data = list.length;
  return true;
}

static bool run_element_shape(tw_call *call) {
  tw_list list;
  if (!tw_list_open(call, call->inputs[0], &list)) return false;
  const tw_shape *shape = &list.element_shape;
  bool has_rank = shape->rank != TW_UNKNOWN_RANK;
  if (!tw_resize_output(call, 0, &(tw_shape){has_rank, {has_rank ? shape->rank : 0}})) return false;
  for (size_t d = 0; d < tw_tensor_count(call->outputs[0]); d++) {
    tw_numbers_write(call->outputs[0], d, 1,
                     &(tw_number){.integer = has_rank ? shape->dims[d] : -1});
  }
  return true;
}

/* Slice i of a tensor becomes the element that `indices` names, or element i without them. */
static bool publish_with_slices(tw_call *call, tw_list *list, const tw_tensor *tensor,
                                const tw_tensor *indices) {
  if (!tw_require_rank(call, tensor, 1, TWITE_MAX_RANK)) return false;
  size_t count = (size_t)tensor->shape.dims[0];
  if (indices && !tw_require_count(call, indices, count)) return false;
  for (size_t i = 0; i < count && tw_may_spend(call->interrupt, 16); i++) {
    tw_element slice = rows_of(tensor, i, 1);
    memmove(slice.shape.dims, slice.shape.dims + 1, (size_t)--slice.shape.rank * sizeof(int32_t));
    int64_t index = indices ? tw_tensor_integer(indices, i) : (int64_t)i;
    if (!store_element(call, list, index, true, &slice)) return false;
  }
  return tw_list_publish(call, list);
}

static bool run_from_tensor(tw_call *call) {
  tw_list list;
  return create(call, 1, &list) && publish_with_slices(call, &list, call->inputs[0], NULL);
}

static bool run_scatter(tw_call *call) {
  tw_list list;
  int64_t length = 0;
  return create(call, 2, &list) && (!tw_optional_input(call, 3) || read_scalar(call, 3, &length)) &&
         tw_list_resize(call, &list, TW_MAX(length, 0)) &&
         publish_with_slices(call, &list, call->inputs[0], call->inputs[1]);
}

static bool run_scatter_into(tw_call *call) {
  tw_list list;
  return tw_list_edit(call, call->inputs[0], &list) &&
         publish_with_slices(call, &list, call->inputs[1], call->inputs[2]);
}

static bool run_split(tw_call *call) {
  const tw_tensor *tensor = call->inputs[0], *lengths = call->inputs[2];
  tw_list list;
  if (!tw_require_rank(call, tensor, 1, TWITE_MAX_RANK) || !create(call, 1, &list)) return false;
  int64_t first = 0;
  size_t i = 0;
  for (; i < tw_tensor_count(lengths); i++) {
    int64_t length = tw_tensor_integer(lengths, i);
    if (length < 0 || length > tensor->shape.dims[0] - first) break;
    tw_element rows = rows_of(tensor, (size_t)first, (int32_t)length);
    if (!store_element(call, &list, list.length, true, &rows)) return false;
    first += length;
  }
  TW_REQUIRE(call, i == tw_tensor_count(lengths) && first == tensor->shape.dims[0],
             "the lengths in " TW_TENSOR " must add up to %d", TW_OF(lengths),
             (int)tensor->shape.dims[0]);
  return tw_list_publish(call, &list);
}

typedef struct set_options {
  bool resize_if_index_out_of_bounds;
} set_options;

static const tw_options_layout set_layout = TW_ATTRIBUTES(
    set_options, TW_ATTRIBUTE(set_options, resize_if_index_out_of_bounds, BOOL, false));

/* The custom operator has no options, and always lets the list grow. */
static bool run_set(tw_call *call) {
  const set_options *options = call->options;
  tw_element element = whole_of(call->inputs[2]);
  tw_list list;
  int64_t index;
  return read_scalar(call, 1, &index) && tw_list_edit(call, call->inputs[0], &list) &&
         store_element(call, &list, index, !options || options->resize_if_index_out_of_bounds,
                       &element) &&
         tw_list_publish(call, &list);
}

static bool run_push(tw_call *call) {
  tw_element element = whole_of(call->inputs[1]);
  tw_list list;
  return tw_list_edit(call, call->inputs[0], &list) &&
         store_element(call, &list, list.length, true, &element) && tw_list_publish(call, &list);
}

/* The last input is the elements' shape, and the last output gets the element. The other elements
 * can tell the shape of one that is not set. */
static bool read_element(tw_call *call, const tw_list *list, int64_t index) {
  if (!require_index(call, list, index)) return false;
  const tw_element *element = tw_list_get(list, (int32_t)index);
  tw_shape shape = element ? element->shape : (tw_shape){0};
  if (!element && !stated_shape(call, list, call->input_count - 1, &shape)) return false;
  for (int32_t i = 0;
       !tw_shape_is_valid(&shape) && i < list->length && tw_may_spend(call->interrupt, 1); i++) {
    const tw_element *other = tw_list_get(list, i);
    if (other && !merge_shape(call, &shape, &other->shape)) return false;
  }
  const tw_tensor *output = call->outputs[call->output_count - 1];
  return require_complete(call, &shape) && tw_resize_output(call, call->output_count - 1, &shape) &&
         copy_out(call, element, output, 0, output->bytes);
}

static bool run_get(tw_call *call) {
  tw_list list;
  int64_t index;
  return read_scalar(call, 1, &index) && tw_list_open(call, call->inputs[0], &list) &&
         read_element(call, &list, index);
}

static bool run_pop(tw_call *call) {
  tw_list list;
  return tw_list_edit(call, call->inputs[0], &list) && read_element(call, &list, list.length - 1) &&
         tw_list_resize(call, &list, list.length - 1) && tw_list_publish(call, &list);
}

/* Stacks all elements or, if there are three inputs, those that input 1 names. */
static bool run_stack(tw_call *call) {
  const tw_tensor *indices = call->input_count == 3 ? call->inputs[1] : NULL,
                  *output = call->outputs[0];
  tw_list list;
  tw_shape shape, stacked;
  if (!tw_list_open(call, call->inputs[0], &list) ||
      !stated_shape(call, &list, call->input_count - 1, &shape)) {
    return false;
  }
  size_t count = indices ? tw_tensor_count(indices) : (size_t)list.length;
  for (size_t i = 0; i < count; i++) {
    int64_t index = indices ? tw_tensor_integer(indices, i) : (int64_t)i;
    if (!tw_may_spend(call->interrupt, 4) || !require_index(call, &list, index)) return false;
    const tw_element *element = tw_list_get(&list, (int32_t)index);
    if (element && !merge_shape(call, &shape, &element->shape)) return false;
  }
  if (!require_complete(call, &shape) ||
      !tw_insert_dim(call, &shape, 0, (int64_t)count, &stacked) ||
      !tw_resize_output(call, 0, &stacked)) {
    return false;
  }
  size_t size = count ? output->bytes / count : 0;
  for (size_t i = 0; size && i < count; i++) {
    int64_t index = indices ? tw_tensor_integer(indices, i) : (int64_t)i;
    if (!copy_out(call, tw_list_get(&list, (int32_t)index), output, i * size, size)) return false;
  }
  return true;
}

/* Writes each element's first extent to output 1, and gives the shape of them all joined. An
 * element that is not set takes that extent from the stated shape, or else from input 2. */
static bool measure_joined(tw_call *call, const tw_list *list, tw_shape *joined) {
  const tw_tensor *leading = tw_optional_input(call, 2);
  if (!stated_shape(call, list, 1, joined) ||
      !tw_resize_output(call, 1, &(tw_shape){1, {list->length}}))
    return false;
  int64_t stated = joined->rank > 0 ? joined->dims[0] : -1, total = 0,
          *lengths = call->outputs[1]->data;
  joined->dims[0] = -1;
  for (int32_t i = 0; i < list->length; total += lengths[i++]) {
    const tw_element *element = tw_list_get(list, i);
    bool is_told = stated < 0 && leading && (size_t)i < tw_tensor_count(leading);
    lengths[i] = element   ? element->shape.dims[0]
                 : is_told ? tw_tensor_integer(leading, (size_t)i)
                           : stated;
    TW_REQUIRE(call, lengths[i] >= 0 && lengths[i] <= INT32_MAX - total,
               "the first extent of element %d is unknown or too large", (int)i);
    if (element && !merge_shape(call, joined, &element->shape)) return false;
    joined->dims[0] = -1;
  }
  TW_REQUIRE(call, joined->rank != 0, "it cannot join scalars");
  joined->dims[0] = (int32_t)total;
  return require_complete(call, joined);
}

static bool run_concat(tw_call *call) {
  tw_list list;
  tw_shape shape;
  if (!tw_list_open(call, call->inputs[0], &list) || !measure_joined(call, &list, &shape) ||
      !tw_resize_output(call, 0, &shape)) {
    return false;
  }
  const tw_tensor *output = call->outputs[0];
  size_t row = tw_shape_span(&shape, 1, shape.rank) * tw_type_size(output->type), at = 0;
  for (int32_t i = 0; i < list.length; i++) {
    size_t bytes = (size_t)tw_tensor_integer(call->outputs[1], (size_t)i) * row;
    if (!copy_out(call, tw_list_get(&list, i), output, at, bytes)) return false;
    at += bytes;
  }
  return true;
}

static bool run_zeros_like(tw_call *call) {
  tw_list like, list;
  if (!tw_list_open(call, call->inputs[0], &like) ||
      !tw_list_create(call, &like.element_shape, &list) ||
      !tw_list_resize(call, &list, like.length)) {
    return false;
  }
  for (int32_t i = 0; i < like.length && tw_may_spend(call->interrupt, 4); i++) {
    const tw_element *element = tw_list_get(&like, i);
    if (!element) continue;
    const tw_element *copy = tw_list_set(call, &list, i, element);
    if (!copy) return false;
    memset(copy->data, 0, copy->bytes);
  }
  return tw_list_publish(call, &list);
}

static bool add_element(tw_call *call, tw_list *sum, int32_t index, const tw_element *term) {
  const tw_element *total = tw_list_get(sum, index);
  if (!total) return tw_list_set(call, sum, index, term) != NULL;
  TW_REQUIRE(call,
             total->type == term->type && tw_shape_equal(&total->shape, &term->shape) &&
                 term->type != TWITE_VARIANT && term->type != TWITE_BFLOAT16 &&
                 term->type != TWITE_COMPLEX64,
             "element %d of its lists, %s %s and %s %s, cannot be added", (int)index,
             twite_type_name(total->type), TW_SHAPE_TEXT(&total->shape),
             twite_type_name(term->type), TW_SHAPE_TEXT(&term->shape));
  tw_walk walk = {0};
  tw_walk_add(&walk, tw_shape_count(&term->shape), TW_STRIDES(1, 1));
  tw_walk_combine(&walk, TW_COMBINE_ADD, term->type, total->data, term->data, call->interrupt);
  return true;
}

static bool run_add(tw_call *call) {
  tw_list sum, term;
  if (!tw_list_create(call, &(tw_shape){.rank = TW_UNKNOWN_RANK}, &sum)) return false;
  for (int k = 0; k < call->input_count; k++) {
    if (!tw_list_open(call, call->inputs[k], &term) ||
        !merge_shape(call, &sum.element_shape, &term.element_shape) ||
        !tw_list_resize(call, &sum, TW_MAX(sum.length, term.length))) {
      return false;
    }
    for (int32_t i = 0; i < term.length && tw_may_spend(call->interrupt, 4); i++) {
      const tw_element *element = tw_list_get(&term, i);
      if (element && !add_element(call, &sum, i, element)) return false;
    }
  }
  return tw_list_publish(call, &sum);
}

#define SHAPE " int32|int64"
#define NUMBERS \
  ": float32 float16 bfloat16 float64 complex64 int8 uint8 int16 uint16 int32 uint32 int64 " \
  "uint64 bool"
#define ITEMS NUMBERS " variant"
#define FLAGS (TW_OP_STATEFUL | TW_OP_HOSTED)
#define MAKES(forms, function) \
  { .types = (forms), .flags = FLAGS, .prepare = tw_prepare_lists, .run = (function) }
#define READS(forms, function) \
  { \
    .types = (forms), .flags = FLAGS | TW_OP_DATA_SHAPED, .prepare = tw_prepare_lists, \
    .run = (function) \
  }

const tw_op tw_op_LIST_ADD_N = MAKES("variant+ > variant", run_add);
const tw_op tw_op_LIST_ELEMENT_SHAPE = READS("variant > int32|int64", run_element_shape);
const tw_op tw_op_LIST_FROM_TENSOR = MAKES("T" SHAPE " > variant" NUMBERS, run_from_tensor);
const tw_op tw_op_LIST_GET_ITEM = READS("variant int32" SHAPE " > T" ITEMS, run_get);
const tw_op tw_op_LIST_LENGTH = MAKES("variant > int32", run_length);
const tw_op tw_op_LIST_POP_BACK = READS("variant" SHAPE " > variant T" ITEMS, run_pop);
const tw_op tw_op_LIST_PUSH_BACK = MAKES("variant T > variant" ITEMS, run_push);
const tw_op tw_op_LIST_RESERVE = MAKES("int32|int64 int32 > variant", run_reserve);
const tw_op tw_op_LIST_SET_ITEM = MAKES("variant int32 T > variant" ITEMS, run_set);
const tw_op tw_op_LIST_STACK = READS("variant" SHAPE " > T" NUMBERS, run_stack);
const tw_op tw_op_LIST_ZEROS_LIKE = MAKES("variant > variant", run_zeros_like);
const tw_op tw_op_FlexEmptyTensorList = MAKES("int32|int64 int32 > variant", run_empty);
const tw_op tw_op_FlexTensorListConcatV2 =
    READS("variant" SHAPE "? int64? > T int64" NUMBERS, run_concat);
const tw_op tw_op_FlexTensorListGather = READS("variant int32" SHAPE " > T" NUMBERS, run_stack);
const tw_op tw_op_FlexTensorListResize = MAKES("variant int32 > variant", run_resize);
const tw_op tw_op_FlexTensorListScatterIntoExistingList =
    MAKES("variant T int32 > variant" NUMBERS, run_scatter_into);
const tw_op tw_op_FlexTensorListScatterV2 =
    MAKES("T int32" SHAPE " int32? > variant" NUMBERS, run_scatter);
const tw_op tw_op_FlexTensorListSplit = MAKES("T" SHAPE " int64 > variant" NUMBERS, run_split);
const tw_op tw_op_FlexTensorListSetItem = {
    .types = "variant int32 T > variant" ITEMS,
    .options = &set_layout,
    .flags = FLAGS,
    .prepare = tw_prepare_lists,
    .run = run_set,
};

/* Copies. A result that is all of its input is the same buffer. */
#include "backends/opencl/movement.h"

_Static_assert(TW_CL_COPY_RANK > TW_WALK_RANK, "a copy has one more dimension than its walk");

static tw_cl_dimension dimension_of(const tw_walk *walk, int d) {
  if (d < 0) return (tw_cl_dimension){1, 1, 1};
  return (tw_cl_dimension){(int)walk->extents[d], (int)walk->strides[d][0],
                           (int)walk->strides[d][1]};
}

static bool copy(tw_cl_partition *partition, tw_cl_value *to, tw_cl_value *from,
                 const tw_walk *walk) {
  tw_cl_launch launch = {.variant.kernel = TW_CL_COPY,
                         .values = {[TW_CL_OUTPUT] = to, [TW_CL_INPUT] = from}};
  tw_cl_copy *c = &launch.parameters.copy;
  *c = (tw_cl_copy){2,
                    (int)walk->origins[0],
                    (int)walk->origins[1],
                    {dimension_of(walk, walk->rank - 1), dimension_of(walk, -1)}};
  size_t items = tw_cl_vec4s((size_t)c->dimensions[0].extent);
  for (int d = walk->rank - 2; d >= 0; d--) {
    tw_cl_dimension next = dimension_of(walk, d);
    bool is_across = next.from == 1 && c->dimensions[0].from != 1 && c->dimensions[1].extent == 1;
    c->dimensions[is_across ? 1 : c->rank++] = next;
    items *= is_across ? tw_cl_vec4s(walk->extents[d]) : walk->extents[d];
  }
  launch.parameters.items = (int)items;
  return tw_cl_append(partition, &launch);
}

tw_cl_value *tw_cl_gather(tw_cl_partition *partition, tw_cl_value *from, const tw_walk *walk,
                          size_t count) {
  tw_cl_value *to = from ? tw_cl_new_value(partition, from->format, count) : NULL;
  return copy(partition, to, from, walk) ? to : NULL;
}

static tw_cl_value *look_up(tw_cl_partition *partition, tw_value *input, const uint8_t *table) {
  const tw_tensor *tensor = input->tensor;
  int16_t wide[256];
  for (size_t i = 0; i < TW_COUNT(wide); i++) wide[i] = table[i];
  tw_cl_launch launch;
  tw_cl_begin(partition, &launch, TW_CL_MAP, input);
  launch.variant.is_aligned = true;
  launch.values[TW_CL_TABLES] = tw_cl_table(partition, wide, sizeof wide);
  launch.values[TW_CL_OUTPUT] = tw_cl_new_value(partition, TW_CL_BYTE, tensor->bytes);
  launch.parameters.items = (int)tw_cl_vec4s(tensor->bytes);
  launch.parameters.input.has_columns = true;
  launch.parameters.epilogue = (tw_cl_epilogue){
      (int)tensor->bytes, 1,
      .terms = {{TW_CL_LOOK_UP, .source = TW_CL_FROM_SCALAR, .range = {0, 255, 0}}}};
  return tw_cl_append(partition, &launch) ? launch.values[TW_CL_OUTPUT] : NULL;
}

/* The members of a group that write one result follow each other. */
bool tw_cl_lower_copies(tw_cl_partition *partition) {
  tw_cl_value *to = NULL;
  TW_EACH_MEMBER(member, partition->current) {
    tw_value *input = tw_input_value(member, 0), *result = tw_result_value(member);
    bool is_identity =
        tw_is_dense(member->inputs) && tw_is_dense(member->outputs) && !member->is_fill;
    tw_cl_value *from = member->table ? look_up(partition, input, member->table)
                        : is_identity ? tw_cl_unconverted_input(partition, input)
                                      : tw_cl_input(partition, input);
    if (!to) {
      to = is_identity ? from
                       : tw_cl_new_value(partition, tw_cl_format_of(partition, result->tensor),
                                         tw_tensor_count(result->tensor));
    }
    tw_walk walk = tw_walk_between(&member->outputs->view, &member->inputs->view);
    if (!is_identity) copy(partition, to, from, &walk);
    if (member->next_member && tw_result_value(member->next_member) == result) continue;
    tw_cl_publish(partition, result, to);
    to = NULL;
  }
  return !partition->has_failed;
}

/* Operators that only move elements. A result that is all of its input is the same buffer. */
#include "backends/opencl/movement.h"

#include "ops/support/rearrange.h"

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

static tw_cl_value *look_up(tw_cl_partition *partition, const tw_tensor *tensor,
                            const uint8_t *table) {
  int16_t wide[256];
  for (size_t i = 0; i < TW_COUNT(wide); i++) wide[i] = table[i];
  tw_cl_launch launch;
  tw_cl_begin(partition, &launch, TW_CL_MAP, tensor);
  launch.variant.is_aligned = true;
  launch.values[TW_CL_TABLES] = tw_cl_table(partition, wide, sizeof wide);
  launch.values[TW_CL_OUTPUT] = tw_cl_new_value(partition, TW_CL_BYTE, tensor->bytes);
  launch.parameters.items = (int)tw_cl_vec4s(tensor->bytes);
  launch.parameters.input.has_columns = true;
  launch.parameters.epilogue = (tw_cl_epilogue){
      (int)tensor->bytes, 1,
      .stages = {{TW_CL_LOOK_UP, .source = TW_CL_FROM_SCALAR, .range = {0, 255, 0}}}};
  return tw_cl_append(partition, &launch) ? launch.values[TW_CL_OUTPUT] : NULL;
}

static bool is_identity(const tw_call *call, const tw_copy *c) {
  const tw_walk *walk = &c->walk;
  size_t count = tw_tensor_count(call->outputs[c->output]);
  return walk->rank == 1 && walk->extents[0] == count && walk->strides[0][1] == 1 &&
         count == tw_tensor_count(call->inputs[c->input]);
}

/* Leaves a PAD to the convolution after it, if nobody else sees the result. */
static bool fold_padding(const tw_cl_partition *partition, const tw_call *call) {
  const tw_tensor *padded = call->outputs[0];
  tw_convolution shape;
  if (padded->readable || partition->lowering->reader_counts[padded->index] != 1 ||
      call + 1 == partition->end || !tw_absorb_padding(call, call + 1, &shape)) {
    return false;
  }
  *(tw_convolution *)call[1].state = shape;
  return true;
}

static bool lower_rearrangement(tw_cl_partition *partition, const tw_call *call) {
  if (fold_padding(partition, call)) return true;
  const tw_rearrangement *work = call->state;
  tw_cl_value **results = tw_cl_allocate(partition, (size_t)call->output_count, sizeof *results);
  if (!results) return false;
  for (int i = 0; i < call->output_count; i++) {
    const tw_tensor *output = call->outputs[i];
    results[i] =
        tw_cl_new_value(partition, tw_cl_format_of(partition, output), tw_tensor_count(output));
  }
  if (work->fill) {
    tw_walk all = {0};
    tw_walk_add(&all, tw_tensor_count(call->outputs[0]), TW_STRIDES(1, 0));
    copy(partition, results[0], tw_cl_input(partition, work->fill), &all);
  }
  for (size_t i = 0; i < work->copy_count; i++) {
    const tw_copy *c = &work->copies[i];
    const tw_tensor *input = call->inputs[c->input];
    tw_cl_value *from =
        c->table ? look_up(partition, input, c->table) : tw_cl_input(partition, input);
    if (is_identity(call, c)) {
      results[c->output] = from;
    } else {
      copy(partition, results[c->output], from, &c->walk);
    }
  }
  for (int i = 0; i < call->output_count; i++) {
    if (call->outputs[i]->bytes) tw_cl_publish(partition, call->outputs[i], results[i]);
  }
  return !partition->has_failed;
}

static bool lower_reshape(tw_cl_partition *partition, const tw_call *call) {
  return tw_cl_publish(partition, call->outputs[0],
                       tw_cl_unconverted_input(partition, call->inputs[0]));
}

const tw_cl_op tw_cl_rearrange = {.lower = lower_rearrangement};
const tw_cl_op tw_cl_reshape = {.lower = lower_reshape};

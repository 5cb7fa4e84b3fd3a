#include "backends/opencl/partition.h"

#include "backends/opencl/constants.h"

/* About what a large mobile GPU runs at once. */
#define BUSY_WORK_ITEMS 16384
#define FEWEST_TERMS_PER_MEMBER 4
/* A work-group holds the teams of this many neighbouring vectors, to read whole cache lines. */
#define TEAMS_ABREAST ((size_t)4)

void *tw_cl_allocate(tw_cl_partition *partition, size_t count, size_t size) {
  void *block =
      partition->has_failed ? NULL : tw_lowering_allocate(partition->lowering, count, size);
  partition->has_failed = !block;
  return block;
}

tw_cl_value *tw_cl_new_value(tw_cl_partition *partition, tw_cl_format format, size_t count) {
  tw_cl_value *value = tw_cl_allocate(partition, 1, sizeof *value);
  if (value) *value = (tw_cl_value){.format = format, .bytes = count * tw_cl_format_size(format)};
  return value;
}

tw_cl_value *tw_cl_table(tw_cl_partition *partition, const void *contents, size_t size) {
  tw_lowering *lowering = partition->lowering;
  tw_cl_value *value = tw_cl_new_value(partition, TW_CL_BYTE, size);
  if (!value) return NULL;
  value->memory =
      tw_cl_buffer(partition->device, lowering->region, size, contents, lowering->error);
  partition->has_failed = !value->memory;
  return value->memory ? value : NULL;
}

static tw_cl_command *add_command(tw_cl_partition *partition, const char *name) {
  if (partition->has_failed) return NULL;
  tw_cl_command *commands = tw_region_extend(partition->lowering->region, partition->commands,
                                             partition->command_count, sizeof *commands);
  partition->has_failed = !commands;
  if (!commands) return (void)tw_fail_memory(partition->lowering->error), NULL;
  partition->commands = commands;
  commands[partition->command_count] =
      (tw_cl_command){.node = partition->current->call->node, .name = name};
  return &commands[partition->command_count++];
}

/* `argument` is the output for an upload, and the input for a download. */
static bool add_transfer(tw_cl_partition *partition, tw_value *host, int argument,
                         tw_cl_value *value) {
  tw_cl_command *command =
      add_command(partition, argument == TW_CL_OUTPUT ? "opencl.upload" : "opencl.download");
  if (!command) return false;
  command->tensor = host->tensor;
  command->host = host;
  command->values[argument] = value;
  return true;
}

static tw_cl_value *in_format(tw_cl_partition *partition, tw_cl_value *value, tw_cl_format format) {
  if (!value || value->format == format) return value;
  size_t count = value->bytes / tw_cl_format_size(value->format);
  tw_cl_launch launch = {
      .variant = {.kernel = TW_CL_MAP, .is_aligned = true}, /* the slack takes what is left over */
      .values = {[TW_CL_OUTPUT] = tw_cl_new_value(partition, format, count), [TW_CL_INPUT] = value},
      .parameters = {.items = (int)tw_cl_vec4s(count),
                     .input.has_columns = true,
                     .epilogue.columns = (int)count},
  };
  return tw_cl_append(partition, &launch) ? launch.values[TW_CL_OUTPUT] : NULL;
}

static tw_cl_format host_format(const tw_tensor *tensor) {
  return tw_cl_is_byte(tensor) ? TW_CL_BYTE : TW_CL_FLOAT;
}

static tw_cl_value *remember(const tw_cl_partition *partition, tw_value *host, tw_cl_value *value) {
  if (value) value->partition = partition->first;
  return host->on_device = value;
}

tw_cl_value *tw_cl_unconverted_input(tw_cl_partition *partition, tw_value *input) {
  const tw_tensor *tensor = input->tensor;
  if (tw_tensor_is_known(tensor)) return tw_cl_known_tensor(partition, tensor);
  tw_cl_value *value = input->on_device;
  if (value && value->partition == partition->first) return value;
  value = tw_cl_new_value(partition, host_format(tensor), tw_tensor_count(tensor));
  return add_transfer(partition, input, TW_CL_OUTPUT, value) ? remember(partition, input, value)
                                                             : NULL;
}

tw_cl_value *tw_cl_input(tw_cl_partition *partition, tw_value *input) {
  return remember(partition, input,
                  in_format(partition, tw_cl_unconverted_input(partition, input),
                            tw_cl_format_of(partition, input->tensor)));
}

static bool is_seen_outside(const tw_cl_partition *partition, const tw_value *result) {
  return result->escapes || (partition->end && result->last_reader &&
                             result->last_reader->position >= partition->end->position);
}

bool tw_cl_publish(tw_cl_partition *partition, tw_value *result, tw_cl_value *value) {
  remember(partition, result, value);
  if (!is_seen_outside(partition, result)) return !partition->has_failed;
  return add_transfer(partition, result, TW_CL_INPUT,
                      in_format(partition, value, host_format(result->tensor)));
}

void tw_cl_begin(tw_cl_partition *partition, tw_cl_launch *launch, tw_cl_kernel kernel,
                 tw_value *input) {
  *launch =
      (tw_cl_launch){.variant.kernel = kernel, .parameters.input.sign = tw_cl_sign(input->tensor)};
  launch->values[TW_CL_INPUT] = tw_cl_input(partition, input);
}

/* Each launch has a kernel object of its own, so its arguments are set once and for all. */
static bool make_kernel(tw_cl_partition *partition, tw_cl_variant variant, tw_cl_command *command) {
  tw_cl_device *device = partition->device;
  twite_error *error = partition->lowering->error;
  tw_cl_handle program = tw_cl_program(device, variant, error);
  if (!program) return false;
  int32_t status;
  command->kernel = device->api.CreateKernel(program, "run", &status);
  if (!tw_cl_check(status, "make a kernel", error) ||
      !tw_cl_adopt(partition->lowering->region, command->kernel, device->api.ReleaseKernel,
                   error)) {
    return false;
  }
  size_t largest = 0, *size = &command->group_size;
  status = device->api.GetKernelWorkGroupInfo(
      command->kernel, device->id, TW_CL_KERNEL_WORK_GROUP_SIZE, sizeof largest, &largest, NULL);
  *size = tw_cl_group_size(variant.kernel);
  while (*size > 1 && *size > TW_MIN(largest, device->largest_group)) *size /= 2;
  return tw_cl_check(status, "describe a kernel", error);
}

bool tw_cl_append(tw_cl_partition *partition, tw_cl_launch *launch) {
  tw_cl_command *command = add_command(partition, tw_cl_kernel_name(launch->variant.kernel));
  if (!command) return false;
  const tw_cl_value *weights = launch->values[TW_CL_WEIGHTS];
  launch->variant.input = launch->values[TW_CL_INPUT]->format;
  launch->variant.output = launch->values[TW_CL_OUTPUT]->format;
  launch->variant.weights = weights ? weights->format : TW_CL_FLOAT;
  tw_cl_parameters *p = &launch->parameters;
  launch->variant.has_aligned_weights = weights && p->gemm.weight_stride % 4 == 0;
  partition->has_failed = !make_kernel(partition, launch->variant, command);
  if (partition->has_failed) return false;
  p->team_size = TW_CLAMP(p->team_size, 1, (int)command->group_size);
  command->work_items = tw_round_up((size_t)p->items * (size_t)p->team_size, command->group_size);
  command->multiply_adds = launch->multiply_adds;
  memcpy(command->values, launch->values, sizeof command->values);
  const tw_cl_value *parameters = tw_cl_table(partition, p, sizeof *p);
  if (parameters) command->parameters = parameters->memory;
  return parameters;
}

void tw_cl_form_teams(tw_cl_launch *launch, size_t rows, size_t columns, size_t terms) {
  size_t vec4s = tw_cl_vec4s(columns), items = rows * vec4s, size = 1;
  size_t abreast = TW_MIN(vec4s, TEAMS_ABREAST);
  while (2 * size * abreast <= TW_CL_TEAMS_GROUP_SIZE && items * size < BUSY_WORK_ITEMS &&
         2 * size * FEWEST_TERMS_PER_MEMBER <= terms) {
    size *= 2;
  }
  launch->parameters.items = (int)items;
  launch->parameters.team_size = (int)size;
}

void tw_cl_set_axes(tw_cl_launch *launch, const tw_axis axes[TW_WINDOW_AXES]) {
  tw_cl_parameters *p = &launch->parameters;
  tw_cl_axis *to[] = {&p->depth, &p->height, &p->width};
  for (const tw_axis *a = axes; a < axes + TW_WINDOW_AXES; a++) {
    *to[a - axes] = (tw_cl_axis){a->input,  a->output,   a->output,  1, a->filter,
                                 a->stride, a->dilation, a->padding, 1};
  }
}

bool tw_cl_axes_fit(const tw_axis axes[TW_WINDOW_AXES]) {
  for (const tw_axis *a = axes; a < axes + TW_WINDOW_AXES; a++) {
    uint64_t reach = (uint64_t)a->filter * (uint64_t)a->dilation + (uint64_t)a->stride;
    if (reach > TW_CL_MOST_ELEMENTS) return false;
  }
  return true;
}

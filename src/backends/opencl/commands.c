#include "backends/opencl/commands.h"

#include "plan/schedule.h"

/* Some drivers start nothing until they are told to, and queueing takes a while. */
#define COMMANDS_PER_FLUSH 16

/* A buffer that values take turns in. Unlike parts of one arena, each is aligned, is under the
 * device's limit on a single allocation, and is known not to overlap the others. */
typedef struct tw_cl_slot {
  size_t bytes;
  size_t free_from; /* a command */
  tw_cl_handle memory;
} slot;

/* The smallest that is large enough, or else the one that has to grow least. */
static bool is_better(const slot *a, const slot *b, size_t bytes) {
  if ((a->bytes >= bytes) != (b->bytes >= bytes)) return a->bytes >= bytes;
  return a->bytes >= bytes ? a->bytes < b->bytes : a->bytes > b->bytes;
}

static bool plan_buffers(tw_lowering *lowering, const tw_cl_command *commands, size_t count) {
  slot *slots = tw_lowering_allocate(lowering, count, sizeof *slots), *end = slots;
  if (!slots) return false;
  for (size_t c = 0; c < count; c++) {
    for (int i = 0; i < TW_CL_ARGUMENTS; i++) {
      if (commands[c].values[i]) commands[c].values[i]->last_command = c;
    }
  }
  for (size_t c = 0; c < count; c++) {
    tw_cl_value *value = commands[c].values[TW_CL_OUTPUT];
    if (!value || value->slot) continue;
    slot *best = NULL;
    for (slot *each = slots; each < end; each++) {
      if (each->free_from <= c && (!best || is_better(each, best, value->bytes))) best = each;
    }
    value->slot = best ? best : end++;
    value->slot->bytes = TW_MAX(value->slot->bytes, value->bytes);
    value->slot->free_from = value->last_command + 1;
  }
  for (slot *each = slots; each < end; each++) {
    each->memory = tw_cl_buffer(lowering->shared, lowering->region, each->bytes + TW_CL_SLACK, NULL,
                                lowering->error);
    if (!each->memory) return false;
  }
  return true;
}

static tw_cl_handle memory_of(const tw_cl_value *value) {
  return value->slot ? value->slot->memory : value->memory;
}

/* Not every driver takes a null buffer, so the parameters stand in for those that are not read. */
static int32_t set_arguments(const tw_cl_api *api, const tw_cl_command *command) {
  int32_t status =
      api->SetKernelArg(command->kernel, 0, sizeof(tw_cl_handle), &command->parameters);
  for (uint32_t i = 0; i < TW_CL_ARGUMENTS && !status; i++) {
    tw_cl_handle memory = command->values[i] ? memory_of(command->values[i]) : command->parameters;
    status = api->SetKernelArg(command->kernel, i + 1, sizeof memory, &memory);
  }
  return status;
}

typedef struct batch {
  const tw_cl_device *device;
  tw_region *region;
  tw_cl_queues *queues;
  tw_cl_command *commands;
  size_t count;
} batch;

static tw_cl_handle queue_for(const batch *b, bool is_timed, twite_error *error) {
  tw_cl_handle *kept = is_timed ? &b->queues->timed : &b->queues->plain;
  if (*kept) return *kept;
  const tw_cl_device *device = b->device;
  int32_t status;
  tw_cl_handle queue = device->api.CreateCommandQueue(
      device->context, device->id, is_timed ? TW_CL_QUEUE_PROFILING_ENABLE : 0, &status);
  if (tw_cl_check(status, "make a queue", error) &&
      tw_cl_adopt(b->region, queue, device->api.ReleaseCommandQueue, error)) {
    *kept = queue;
  }
  return *kept;
}

static int32_t enqueue(const tw_cl_api *api, tw_cl_handle queue, const tw_cl_command *command,
                       tw_cl_handle *event) {
  if (!command->tensor) {
    return api->EnqueueNDRangeKernel(queue, command->kernel, 1, NULL, &command->work_items,
                                     &command->group_size, 0, NULL, event);
  }
  const tw_cl_value *uploaded = command->values[TW_CL_OUTPUT];
  tw_cl_transfer *transfer = uploaded ? api->EnqueueWriteBuffer : api->EnqueueReadBuffer;
  return transfer(queue, memory_of(uploaded ? uploaded : command->values[TW_CL_INPUT]), false, 0,
                  command->tensor->bytes, command->tensor->data, 0, NULL, event);
}

/* Returns the status of a command, of which only TW_CL_COMPLETE means success. */
static int32_t outcome_of(const tw_cl_api *api, tw_cl_handle event) {
  int32_t outcome = TW_CL_COMPLETE;
  int32_t status = api->GetEventInfo(event, TW_CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof outcome,
                                     &outcome, NULL);
  return status ? status : outcome;
}

/* Mesa's rusticl 22.3 returns from clFinish at once if everything has been flushed, and marks an
 * event complete only when that one is waited for. So this waits for each, even after a failure. */
static int32_t wait_for_all(const batch *b, tw_cl_handle queue) {
  const tw_cl_api *api = &b->device->api;
  int32_t status = api->Finish(queue);
  for (size_t i = 0; i < b->count; i++) {
    const tw_cl_handle *event = &b->commands[i].event;
    if (!*event) continue;
    int32_t waited = api->WaitForEvents(1, event);
    if (!status) status = outcome_of(api, *event);
    if (!status) status = waited;
  }
  return status;
}

static uint64_t time_of(const tw_cl_api *api, tw_cl_handle event, uint32_t moment) {
  uint64_t nanoseconds;
  return api->GetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, NULL)
             ? 0
             : nanoseconds;
}

/* The first command is taken to have been queued at `start`. Steps never overlap. */
static void read_times(const batch *b, tw_step *steps, uint64_t start) {
  const tw_cl_api *api = &b->device->api;
  uint64_t origin = time_of(api, b->commands[0].event, TW_CL_PROFILING_COMMAND_QUEUED);
  uint64_t latest = origin;
  for (size_t i = 0; i < b->count; i++) {
    uint64_t from = time_of(api, b->commands[i].event, TW_CL_PROFILING_COMMAND_START);
    uint64_t to = time_of(api, b->commands[i].event, TW_CL_PROFILING_COMMAND_END);
    from = TW_MAX(from, latest), latest = TW_MAX(to, from);
    steps[i].device_start = start + (from - origin);
    steps[i].device_end = start + (latest - origin);
  }
}

static bool run(void *state, const tw_workspace *workspace) {
  const batch *b = state;
  const tw_cl_api *api = &b->device->api;
  if (!tw_cl_require_own_process(b->device, workspace->error)) return false;
  tw_step *steps = workspace->profiled;
  tw_cl_handle queue = queue_for(b, steps, workspace->error);
  if (!queue) return false;
  uint64_t start = steps ? tw_nanoseconds() : 0;
  int32_t status = 0;
  for (size_t i = 0; i < b->count && !status; i++) {
    tw_cl_command *command = &b->commands[i];
    bool is_last = i + 1 == b->count, is_watched = steps || command->tensor || is_last;
    status = enqueue(api, queue, command, is_watched ? &command->event : NULL);
    if (status) command->event = NULL;
    if (!status && !is_last && (i + 1) % COMMANDS_PER_FLUSH == 0) status = api->Flush(queue);
  }
  /* Wait even after a failure, since earlier transfers may still be using the host's memory. */
  int32_t finished = wait_for_all(b, queue);
  if (!status) status = finished;
  if (!status && steps) read_times(b, steps, start);
  for (size_t i = 0; i < b->count; i++) {
    tw_cl_handle *event = &b->commands[i].event;
    if (!*event) continue;
    api->ReleaseEvent(*event);
    *event = NULL;
  }
  return tw_cl_check(status, "run the partition that starts here", workspace->error);
}

static bool is_done_already(void *state, const tw_workspace *workspace) {
  (void)state, (void)workspace;
  return true;
}

bool tw_cl_emit(tw_lowering *lowering, tw_cl_queues *queues, tw_cl_command *commands,
                size_t count) {
  batch *b = tw_lowering_allocate(lowering, 1, sizeof *b);
  if (!b) return false;
  *b = (batch){lowering->shared, lowering->region, queues, commands, count};
  if (!plan_buffers(lowering, commands, count) || !queue_for(b, false, lowering->error)) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    const tw_cl_command *command = &commands[i];
    int32_t status = command->kernel ? set_arguments(&b->device->api, command) : 0;
    if (!tw_cl_check(status, "set a kernel's arguments", lowering->error)) return false;
    tw_step *step = tw_emit(lowering, command->node, command->name, i ? is_done_already : run, b);
    if (!step) return false;
    step->multiply_adds = command->multiply_adds;
    step->is_on_device = true;
    for (size_t k = 0; i == 0 && k < count; k++) {
      if (commands[k].host) tw_keep_for_step(commands[k].host, (int32_t)lowering->step_count);
    }
  }
  lowering->finished_count = lowering->step_count;
  return true;
}

/* Turns what a profiled run records into events for an observer, and installs pollers. */
#include "runtime/runner.h"
#include "twite_inspect.h"

static void notify(const tw_frame *frame, const tw_stage *stage, const tw_step *step,
                   uint64_t start) {
  twite_event event = {
      .kind = stage ? TWITE_EVENT_PLAN : TWITE_EVENT_SUBGRAPH,
      .subgraph = frame->subgraph->index,
      .stage = stage ? (int32_t)(stage - frame->stages) : -1,
      .node = step ? (int32_t)(step->node - frame->subgraph->nodes) : -1,
      .start = start,
      .end = tw_nanoseconds(),
      .frame = frame,
  };
  if (step) {
    if (step->is_on_device) event.start = step->device_start, event.end = step->device_end;
    event.kind = TWITE_EVENT_STEP;
    event.step = (twite_step_report){.operator_index = step->node->index,
                                     .name = step->node->name,
                                     .kernel = step->kernel,
                                     .multiply_adds = step->multiply_adds};
  }
  const twite_observer *observer = frame->context->watcher;
  observer->notify(observer->context, &event);
}

void twite_inspect_observe(twite_runner *runner, const twite_observer *observer) {
  runner->context.profiling = observer;
  runner->context.watch = observer ? notify : NULL;
  runner->context.watcher = observer;
}

void twite_inspect_poll(twite_runner *runner, bool (*wants_to_cancel)(void)) {
  tw_interrupt *interrupt = &runner->context.interrupt;
  runner->poller = (tw_poller){wants_to_cancel, .cancelled = &interrupt->cancelled};
  interrupt->poller = wants_to_cancel ? &runner->poller : NULL;
}

const twite_tensor *twite_inspect_event_tensor(const twite_event *event, int index) {
  const tw_frame *frame = event->frame;
  return index >= 0 && index < frame->subgraph->tensor_count ? &frame->tensors[index] : NULL;
}

const void *twite_inspect_tensor_place(const twite_tensor *tensor, size_t *size) {
  _Static_assert(offsetof(tw_tensor, data) < offsetof(tw_tensor, shape), "the place spans both");
  *size = offsetof(tw_tensor, shape) + sizeof tensor->shape;
  return tensor;
}

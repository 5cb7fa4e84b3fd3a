#include "backends/opencl/device.h"

#include <stdlib.h>

#include "base/numeric.h"
#include "os/files.h"

#define MOST_LISTED 16u

/* Returns "" if the driver does not say. */
static const char *text_of(tw_cl_device *device, tw_cl_handle id, uint32_t name) {
  size_t size = 0;
  if (device->api.GetDeviceInfo(id, name, 0, NULL, &size)) return "";
  char *text = tw_region_allocate(&device->region, tw_size_add(size, 1), 1);
  return text && !device->api.GetDeviceInfo(id, name, size, text, NULL) ? text : "";
}

/* Reads a number of any width, or the first of a short list. Returns 0 if the driver does not say.
 */
static uint64_t number_of(const tw_cl_device *device, tw_cl_handle id, uint32_t name) {
  uint64_t values[8] = {0};
  return device->api.GetDeviceInfo(id, name, sizeof values, values, NULL) ? 0 : values[0];
}

/* Quantized results need rounding to nearest, and reductions start from infinities. An embedded
 * profile need have neither. */
static bool has_ieee_floats(const tw_cl_device *device, tw_cl_handle id, uint32_t configuration) {
  const uint64_t needed = TW_CL_FP_INF_NAN | TW_CL_FP_ROUND_TO_NEAREST;
  return (number_of(device, id, configuration) & needed) == needed;
}

typedef enum merit { UNUSABLE, NO_GPU, INTEGRATED_GPU, DISCRETE_GPU } merit;

static merit merit_of(tw_cl_device *device, tw_cl_handle id) {
  const char *language = text_of(device, id, TW_CL_DEVICE_OPENCL_C_VERSION);
  if (strcmp(language, "OpenCL C 1.2") < 0 || !number_of(device, id, TW_CL_DEVICE_AVAILABLE) ||
      !number_of(device, id, TW_CL_DEVICE_COMPILER_AVAILABLE) ||
      !number_of(device, id, TW_CL_DEVICE_ENDIAN_LITTLE) ||
      !has_ieee_floats(device, id, TW_CL_DEVICE_SINGLE_FP_CONFIG)) {
    return UNUSABLE;
  }
  if (!(number_of(device, id, TW_CL_DEVICE_TYPE) & TW_CL_DEVICE_TYPE_GPU)) return NO_GPU;
  return number_of(device, id, TW_CL_DEVICE_HOST_UNIFIED_MEMORY) ? INTEGRATED_GPU : DISCRETE_GPU;
}

static bool is_wanted(const char *wanted, int number, const char *name) {
  if (!*wanted) return true;
  char *end;
  long asked = strtol(wanted, &end, 10);
  return *end ? strstr(name, wanted) != NULL : asked == number;
}

static bool names_only_opencl(const char *backends) {
  static const char separators[] = ", ";
  backends += strspn(backends, separators);
  backends += strcspn(backends, separators);
  return backends[strspn(backends, separators)] == '\0';
}

/* Sets the device's id, and returns its platform. A driver for CPUs is far slower than `cpu`, so
 * it is taken only if the user has named it, or has named no other backend. */
static tw_cl_handle choose(tw_cl_device *device, const char *backends, twite_error *error) {
  char room[TW_OS_TEXT_SIZE];
  const char *wanted = tw_os_environment("TWITE_OPENCL_DEVICE", room);
  bool needs_gpu = !*wanted && !names_only_opencl(backends);
  twite_error complaint;
  tw_error_set(&complaint, TWITE_DEVICE_ERROR,
               *wanted     ? "no OpenCL 1.2 device matches TWITE_OPENCL_DEVICE=%s"
               : needs_gpu ? "no OpenCL 1.2 GPU was found%s"
                           : "no OpenCL 1.2 device was found%s",
               wanted);
  tw_cl_handle platforms[MOST_LISTED], ids[MOST_LISTED], chosen = NULL;
  uint32_t platform_count, count;
  if (device->api.GetPlatformIDs(MOST_LISTED, platforms, &platform_count)) platform_count = 0;
  int number = 0;
  merit best = needs_gpu ? NO_GPU : UNUSABLE;
  for (uint32_t p = 0; p < TW_MIN(platform_count, MOST_LISTED); p++) {
    if (device->api.GetDeviceIDs(platforms[p], TW_CL_DEVICE_TYPE_ALL, MOST_LISTED, ids, &count)) {
      continue;
    }
    for (uint32_t d = 0; d < TW_MIN(count, MOST_LISTED); d++, number++) {
      const char *name = text_of(device, ids[d], TW_CL_DEVICE_NAME);
      merit own = merit_of(device, ids[d]);
      tw_error_append(&complaint, "; device %d is %s", number, name);
      if (own == UNUSABLE) tw_error_append(&complaint, " (unusable)");
      if (own == NO_GPU && needs_gpu) {
        tw_error_append(&complaint, " (no GPU; TWITE_OPENCL_DEVICE=%d takes it)", number);
      }
      if (own <= best || !is_wanted(wanted, number, name)) continue;
      best = own, chosen = platforms[p];
      device->id = ids[d], device->name = name;
      device->is_stand_in = own == NO_GPU && !*wanted;
    }
  }
  if (!chosen) tw_error_set(error, complaint.status, "%s", complaint.message);
  return chosen;
}

static bool keep_directory(tw_cl_device *device, const char *path, twite_error *error) {
  tw_os_failure failure;
  if (!tw_os_require_directory(path, &failure)) {
    return tw_fail(error, TWITE_IO_ERROR, "cannot keep programs in %s: %s", path, failure.reason);
  }
  device->cache_directory = tw_region_copy(&device->region, path, strlen(path) + 1, 1);
  return device->cache_directory || tw_fail_memory(error);
}

static bool start(tw_cl_device *device, const twite_options *options, twite_error *error) {
  const char *directory = options->cache_directory;
  if (directory && *directory && !keep_directory(device, directory, error)) return false;
  tw_cl_handle platform =
      tw_cl_api_load(&device->api, error) ? choose(device, options->backends, error) : NULL;
  if (!platform) return false;
  tw_cl_handle id = device->id;
  device->process = tw_os_process();
  device->driver = text_of(device, id, TW_CL_DRIVER_VERSION);
  device->version = text_of(device, id, TW_CL_DEVICE_VERSION);
  device->in_f16 = options->allow_fp16 &&
                   strstr(text_of(device, id, TW_CL_DEVICE_EXTENSIONS), "cl_khr_fp16") &&
                   has_ieee_floats(device, id, TW_CL_DEVICE_HALF_FP_CONFIG);
  device->largest_group = (size_t)number_of(device, id, TW_CL_DEVICE_MAX_WORK_ITEM_SIZES);
  uint64_t memory_size = number_of(device, id, TW_CL_DEVICE_GLOBAL_MEM_SIZE);
  device->memory_size = (size_t)TW_MIN(memory_size, (uint64_t)PTRDIFF_MAX);
  uint64_t largest_buffer = number_of(device, id, TW_CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device->largest_buffer = (size_t)TW_MIN(largest_buffer, (uint64_t)PTRDIFF_MAX);

  const intptr_t properties[] = {TW_CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
  int32_t status;
  device->context = device->api.CreateContext(properties, 1, &id, NULL, NULL, &status);
  if (status) {
    return tw_fail(error, TWITE_DEVICE_ERROR, "OpenCL cannot open %s (status %d)", device->name,
                   (int)status);
  }
  return tw_cl_adopt(&device->region, device->context, device->api.ReleaseContext, error);
}

tw_cl_device *tw_cl_device_open(const twite_options *options, twite_error *error) {
  tw_cl_device *device = calloc(1, sizeof *device);
  if (!device) return (void)tw_fail_memory(error), NULL;
  tw_mutex_init(&device->lock);
  if (start(device, options, error)) return device;
  tw_cl_device_close(device);
  return NULL;
}

void tw_cl_device_close(tw_cl_device *device) {
  tw_region_free(&device->constant_region);
  tw_region_free(&device->region);
  tw_mutex_destroy(&device->lock);
  free(device);
}

bool tw_cl_require_own_process(const tw_cl_device *device, twite_error *error) {
  return device->process == tw_os_process() ||
         tw_fail(error, TWITE_DEVICE_ERROR, "OpenCL does not survive a fork; start a new process");
}

typedef struct adopted {
  tw_cl_handle object;
  tw_cl_action *release;
} adopted;

static void release_object(void *item) {
  const adopted *each = item;
  each->release(each->object);
}

bool tw_cl_adopt(tw_region *region, tw_cl_handle object, tw_cl_action *release,
                 twite_error *error) {
  adopted *item = tw_region_copy(region, &(adopted){object, release}, 1, sizeof *item);
  if (!item) release(object);
  return (item && tw_region_adopt(region, item, release_object)) || tw_fail_memory(error);
}

typedef struct buffer {
  tw_cl_device *device;
  tw_budget *budget;
  size_t size;
  tw_cl_handle memory;
} buffer;

static void release_buffer(void *item) {
  const buffer *b = item;
  if (b->memory) b->device->api.ReleaseMemObject(b->memory);
  atomic_fetch_sub(&b->device->memory_used, b->size);
  tw_budget_return(b->budget, b->size);
}

/* Drivers promise more than they have, and fail later, so the total is checked here as well. */
tw_cl_handle tw_cl_buffer(tw_cl_device *device, tw_region *region, size_t size,
                          const void *contents, twite_error *error) {
  buffer *b = TW_NEW(region, buffer, 1);
  if (!b || !tw_budget_take(region->budget, size)) return (void)tw_fail_memory(error), NULL;
  *b = (buffer){device, region->budget, size, NULL};
  size_t total = atomic_fetch_add(&device->memory_used, size) + size;
  if (total > device->memory_size) {
    tw_error_set(error, TWITE_OUT_OF_MEMORY,
                 "the OpenCL device is out of memory: %s has %zu bytes, and %zu or more are needed",
                 device->name, device->memory_size, total);
  } else {
    uint64_t flags =
        contents ? TW_CL_MEM_READ_ONLY | TW_CL_MEM_COPY_HOST_PTR : TW_CL_MEM_READ_WRITE;
    int32_t status;
    b->memory = device->api.CreateBuffer(device->context, flags, size, (void *)contents, &status);
    (void)tw_cl_check(status, "make a buffer", error);
  }
  if (!b->memory) {
    release_buffer(b);
    tw_budget_cancel(region->budget, 0);
    return NULL;
  }
  if (!tw_region_adopt(region, b, release_buffer)) return (void)tw_fail_memory(error), NULL;
  return b->memory;
}

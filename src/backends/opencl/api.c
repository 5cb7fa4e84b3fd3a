#include "backends/opencl/api.h"

#include "base/numeric.h"
#include "os/system.h"

/* These are tried in turn. A board often has only its vendor's library, and no loader. */
static const char *const loaders[] = {
#if defined(__APPLE__)
    "/System/Library/Frameworks/OpenCL.framework/OpenCL",
#elif defined(_WIN32)
    "OpenCL.dll",
#elif defined(__ANDROID__)
    "libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so", "libGLES_mali.so", "libmali.so",
#else
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libGLES_mali.so",
    "libmali.so",
#endif
};

#define FUNCTION(name) \
  { "cl" #name, offsetof(tw_cl_api, name) }

static const struct function {
  char name[27];
  uint8_t offset;
} functions[] = {
    FUNCTION(GetPlatformIDs),
    FUNCTION(GetDeviceIDs),
    FUNCTION(CreateContext),
    FUNCTION(CreateCommandQueue),
    FUNCTION(CreateBuffer),
    FUNCTION(CreateProgramWithSource),
    FUNCTION(CreateProgramWithBinary),
    FUNCTION(BuildProgram),
    FUNCTION(CreateKernel),
    FUNCTION(SetKernelArg),
    FUNCTION(EnqueueNDRangeKernel),
    FUNCTION(EnqueueWriteBuffer),
    FUNCTION(EnqueueReadBuffer),
    FUNCTION(GetDeviceInfo),
    FUNCTION(GetProgramInfo),
    FUNCTION(GetEventInfo),
    FUNCTION(GetEventProfilingInfo),
    FUNCTION(GetProgramBuildInfo),
    FUNCTION(GetKernelWorkGroupInfo),
    FUNCTION(Flush),
    FUNCTION(Finish),
    FUNCTION(WaitForEvents),
    FUNCTION(ReleaseContext),
    FUNCTION(ReleaseCommandQueue),
    FUNCTION(ReleaseMemObject),
    FUNCTION(ReleaseProgram),
    FUNCTION(ReleaseKernel),
    FUNCTION(ReleaseEvent),
};
_Static_assert(TW_COUNT(functions) * sizeof(void *) == sizeof(tw_cl_api), "one row for each");

/* The loader is never closed: drivers keep threads that would outlive their code. */
static bool load(const char *path, tw_cl_api *api, twite_error *error) {
  tw_os_failure failure;
  void *library = tw_os_library_open(path, &failure);
  if (!library) return tw_fail(error, TWITE_DEVICE_ERROR, "no OpenCL loader (%s)", failure.reason);
  /* The libraries of Pixel phones and of cars must be enabled, and then hand out the functions. */
  void *enable = tw_os_library_symbol(library, "enableOpenCL");
  void *find = tw_os_library_symbol(library, "loadOpenCLPointer");
  if (enable && find) ((void (*)(void))enable)();
  for (const struct function *each = functions; each < functions + TW_COUNT(functions); each++) {
    void *address = enable && find ? ((void *(*)(const char *))find)(each->name)
                                   : tw_os_library_symbol(library, each->name);
    if (!address) return tw_fail(error, TWITE_DEVICE_ERROR, "%s has no %s", path, each->name);
    memcpy((char *)api + each->offset, &address, sizeof address);
  }
  return true;
}

/* If none of them loads, the error is that of the first, which is the one to install. */
bool tw_cl_api_load(tw_cl_api *api, twite_error *error) {
  char room[TW_OS_TEXT_SIZE];
  const char *path = tw_os_environment("TWITE_OPENCL_LIBRARY", room);
  if (*path) return load(path, api, error);
  twite_error first;
  for (size_t i = 0; i < TW_COUNT(loaders); i++) {
    if (load(loaders[i], api, i == 0 ? &first : NULL)) return true;
  }
  return tw_fail(error, first.status, "%s", first.message);
}

bool tw_cl_check(int32_t status, const char *action, twite_error *error) {
  twite_status kind = TWITE_OUT_OF_MEMORY;
  const char *cause = "the device is out of memory";
  switch (status) {
    case 0: return true;
    case -4: break;
    case -6: cause = "the driver is out of memory"; break;
    case -61: cause = "the buffer is too large for the device"; break;
    case -5: kind = TWITE_DEVICE_ERROR, cause = "the device is out of resources"; break;
    case 1: /* An event's statuses for running, submitted and queued are positive. */
    case 2:
    case 3: kind = TWITE_DEVICE_ERROR, cause = "the driver returned before it had finished"; break;
    default: kind = TWITE_DEVICE_ERROR, cause = "the device failed";
  }
  return tw_fail(error, kind, "OpenCL cannot %s: %s (status %d)", action, cause, (int)status);
}

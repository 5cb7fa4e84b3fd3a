/* The part of OpenCL 1.2 that the backend uses, found in the system's loader at run time. */
#ifndef TW_BACKENDS_OPENCL_API_H
#define TW_BACKENDS_OPENCL_API_H

#include "base/error.h"

/* A platform, device, context, queue, buffer, program, kernel or event. */
typedef struct tw_cl_object *tw_cl_handle;

enum {
  TW_CL_DEVICE_TYPE = 0x1000,
  TW_CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
  TW_CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
  TW_CL_DEVICE_SINGLE_FP_CONFIG = 0x101b,
  TW_CL_DEVICE_GLOBAL_MEM_SIZE = 0x101f,
  TW_CL_DEVICE_ENDIAN_LITTLE = 0x1026,
  TW_CL_DEVICE_AVAILABLE = 0x1027,
  TW_CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
  TW_CL_DEVICE_NAME = 0x102b,
  TW_CL_DRIVER_VERSION = 0x102d,
  TW_CL_DEVICE_VERSION = 0x102f,
  TW_CL_DEVICE_EXTENSIONS = 0x1030,
  TW_CL_DEVICE_HALF_FP_CONFIG = 0x1033,
  TW_CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
  TW_CL_DEVICE_OPENCL_C_VERSION = 0x103d,
  TW_CL_CONTEXT_PLATFORM = 0x1084,
  TW_CL_PROGRAM_BINARY_SIZES = 0x1165,
  TW_CL_PROGRAM_BINARIES = 0x1166,
  TW_CL_PROGRAM_BUILD_LOG = 0x1183,
  TW_CL_KERNEL_WORK_GROUP_SIZE = 0x11b0,
  TW_CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3,
  TW_CL_PROFILING_COMMAND_QUEUED = 0x1280,
  TW_CL_PROFILING_COMMAND_START = 0x1282,
  TW_CL_PROFILING_COMMAND_END = 0x1283,

  TW_CL_COMPLETE = 0,
  TW_CL_DEVICE_TYPE_GPU = 4,
  TW_CL_FP_INF_NAN = 2,
  TW_CL_FP_ROUND_TO_NEAREST = 4,
  TW_CL_QUEUE_PROFILING_ENABLE = 2,
  TW_CL_MEM_READ_WRITE = 1,
  TW_CL_MEM_READ_ONLY = 4,
  TW_CL_MEM_COPY_HOST_PTR = 32,
};
#define TW_CL_DEVICE_TYPE_ALL 0xffffffffu

typedef int32_t tw_cl_query(tw_cl_handle object, uint32_t name, size_t size, void *value,
                            size_t *needed);
typedef int32_t tw_cl_device_query(tw_cl_handle object, tw_cl_handle device, uint32_t name,
                                   size_t size, void *value, size_t *needed);
typedef int32_t tw_cl_action(tw_cl_handle object);
typedef int32_t tw_cl_transfer(tw_cl_handle queue, tw_cl_handle buffer, uint32_t blocks,
                               size_t offset, size_t size, void *host, uint32_t wait_count,
                               const tw_cl_handle *waits, tw_cl_handle *event);

/* Each is the function of its name after "cl". A status of 0 is success. */
typedef struct tw_cl_api {
  int32_t (*GetPlatformIDs)(uint32_t room, tw_cl_handle *platforms, uint32_t *count);
  int32_t (*GetDeviceIDs)(tw_cl_handle platform, uint64_t type, uint32_t room,
                          tw_cl_handle *devices, uint32_t *count);
  tw_cl_handle (*CreateContext)(const intptr_t *properties, uint32_t count,
                                const tw_cl_handle *devices, void *callback, void *context,
                                int32_t *status);
  tw_cl_handle (*CreateCommandQueue)(tw_cl_handle context, tw_cl_handle device, uint64_t flags,
                                     int32_t *status);
  tw_cl_handle (*CreateBuffer)(tw_cl_handle context, uint64_t flags, size_t size, void *host,
                               int32_t *status);
  tw_cl_handle (*CreateProgramWithSource)(tw_cl_handle context, uint32_t count, const char **texts,
                                          const size_t *lengths, int32_t *status);
  tw_cl_handle (*CreateProgramWithBinary)(tw_cl_handle context, uint32_t count,
                                          const tw_cl_handle *devices, const size_t *sizes,
                                          const uint8_t **binaries, int32_t *statuses,
                                          int32_t *status);
  int32_t (*BuildProgram)(tw_cl_handle program, uint32_t count, const tw_cl_handle *devices,
                          const char *options, void *callback, void *context);
  tw_cl_handle (*CreateKernel)(tw_cl_handle program, const char *name, int32_t *status);
  int32_t (*SetKernelArg)(tw_cl_handle kernel, uint32_t index, size_t size, const void *value);
  int32_t (*EnqueueNDRangeKernel)(tw_cl_handle queue, tw_cl_handle kernel, uint32_t rank,
                                  const size_t *offset, const size_t *global, const size_t *local,
                                  uint32_t wait_count, const tw_cl_handle *waits,
                                  tw_cl_handle *event);
  int32_t (*WaitForEvents)(uint32_t count, const tw_cl_handle *events);
  tw_cl_transfer *EnqueueWriteBuffer, *EnqueueReadBuffer;
  tw_cl_query *GetDeviceInfo, *GetProgramInfo, *GetEventInfo, *GetEventProfilingInfo;
  tw_cl_device_query *GetProgramBuildInfo, *GetKernelWorkGroupInfo;
  tw_cl_action *Flush, *Finish, *ReleaseContext, *ReleaseCommandQueue, *ReleaseMemObject,
      *ReleaseProgram, *ReleaseKernel, *ReleaseEvent;
} tw_cl_api;

bool tw_cl_api_load(tw_cl_api *api, twite_error *error);

/* Whether a status is success. If not, the error says that OpenCL could not do `action`. */
bool tw_cl_check(int32_t status, const char *action, twite_error *error);

#endif

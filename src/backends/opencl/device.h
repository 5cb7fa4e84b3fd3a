/* The device of one network, and what its runners share there: programs and constants. */
#ifndef TW_BACKENDS_OPENCL_DEVICE_H
#define TW_BACKENDS_OPENCL_DEVICE_H

#include <stdatomic.h>

#include "backends/opencl/api.h"
#include "base/memory.h"
#include "os/threads.h"

#define TW_CL_CONSTANT_BUCKETS 251

typedef struct tw_cl_device {
  tw_cl_api api;
  tw_cl_handle id, context;
  const char *name, *driver, *version;
  bool is_stand_in;            /* whether it is no GPU, and was taken only for lack of one */
  const char *cache_directory; /* or NULL */
  bool in_f16;                 /* whether float32 tensors are stored as f16 */
  int process;
  size_t largest_group;
  size_t memory_size, largest_buffer;
  atomic_size_t memory_used;
  tw_mutex lock; /* of all below */
  tw_region region, constant_region;
  struct tw_cl_program *programs;
  struct tw_cl_constant *constants[TW_CL_CONSTANT_BUCKETS];
} tw_cl_device;

/* The functions below set the error when they fail. */

/* The status is TWITE_DEVICE_ERROR if there is none to use. */
tw_cl_device *tw_cl_device_open(const twite_options *options, twite_error *error);
void tw_cl_device_close(tw_cl_device *device);

/* Fails in the child of a fork, where the driver would wait for threads that are gone. */
bool tw_cl_require_own_process(const tw_cl_device *device, twite_error *error);

/* Has an object released with the region. Failing releases it now. */
bool tw_cl_adopt(tw_region *region, tw_cl_handle object, tw_cl_action *release, twite_error *error);

/* Kernels may read this many bytes past the end of a buffer. */
#define TW_CL_SLACK ((size_t)32)

/* A buffer that lasts as long as the region, and counts against its budget. It is constant if it
 * has `contents`. */
tw_cl_handle tw_cl_buffer(tw_cl_device *device, tw_region *region, size_t size,
                          const void *contents, twite_error *error);

#endif

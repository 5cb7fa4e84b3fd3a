/* Compiled programs in the caller's folder. They only save time, so no failure here is an error. */
#ifndef TW_BACKENDS_OPENCL_PROGRAM_FILES_H
#define TW_BACKENDS_OPENCL_PROGRAM_FILES_H

#include "backends/opencl/device.h"

typedef struct tw_cl_recipe {
  const char *name;
  const char *sources[6];
  char options[128];
} tw_cl_recipe;

/* A built program, or NULL if its file is missing, stale or damaged. */
tw_cl_handle tw_cl_load_program(const tw_cl_device *device, const tw_cl_recipe *recipe);
void tw_cl_save_program(const tw_cl_device *device, const tw_cl_recipe *recipe,
                        tw_cl_handle program);

#endif

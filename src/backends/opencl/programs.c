#include "backends/opencl/programs.h"

#include <stdio.h>
#include <opencl_sources.inc> /* made by embed.cmake */

#include "backends/opencl/parameters.h"
#include "backends/opencl/program_files.h"
#include "base/numeric.h"

static const struct kernel {
  const char *name, *source;
  bool multiplies, has_teams;
} kernels[] = {
    [TW_CL_MAP] = {"opencl.map", map_source, false, false},
    [TW_CL_COPY] = {"opencl.copy", copy_source, false, false},
    [TW_CL_GEMM] = {"opencl.gemm", gemm_source, true, false},
    [TW_CL_THIN_GEMM] = {"opencl.thin_gemm", thin_gemm_source, true, true},
    [TW_CL_DEPTHWISE] = {"opencl.depthwise", depthwise_source, true, false},
    [TW_CL_POOL] = {"opencl.pool", pool_source, false, false},
    [TW_CL_REDUCE] = {"opencl.reduce", reduce_source, false, true},
    [TW_CL_SOFTMAX] = {"opencl.softmax", softmax_source, false, true},
    [TW_CL_RESIZE] = {"opencl.resize", resize_source, false, false},
};

const char *tw_cl_kernel_name(tw_cl_kernel kernel) { return kernels[kernel].name; }

size_t tw_cl_group_size(tw_cl_kernel kernel) {
  return kernels[kernel].has_teams ? TW_CL_TEAMS_GROUP_SIZE : TW_CL_GROUP_SIZE;
}

typedef struct tw_cl_program {
  struct tw_cl_program *next;
  tw_cl_variant variant;
  tw_cl_handle handle;
} program;

static void append_log(const tw_cl_device *device, tw_cl_handle handle, twite_error *error) {
  tw_cl_device_query *query = device->api.GetProgramBuildInfo;
  tw_buffer log = {0};
  size_t size;
  if (!query(handle, device->id, TW_CL_PROGRAM_BUILD_LOG, 0, NULL, &size) &&
      tw_buffer_reserve(&log, tw_size_add(size, 1)) &&
      !query(handle, device->id, TW_CL_PROGRAM_BUILD_LOG, size, log.data, NULL)) {
    tw_error_append(error, "\n%s", (const char *)log.data);
  }
  tw_buffer_free(&log);
}

static tw_cl_handle compile(const tw_cl_device *device, tw_cl_recipe *recipe, twite_error *error) {
  int32_t status;
  tw_cl_handle handle = device->api.CreateProgramWithSource(
      device->context, TW_COUNT(recipe->sources), recipe->sources, NULL, &status);
  if (!tw_cl_check(status, "make a program", error)) return NULL;
  status = device->api.BuildProgram(handle, 1, &device->id, recipe->options, NULL, NULL);
  if (tw_cl_check(status, "compile a kernel", error)) return handle;
  tw_error_append(error, ", for %s with %s", recipe->name, recipe->options);
  append_log(device, handle, error);
  device->api.ReleaseProgram(handle);
  return NULL;
}

static tw_cl_handle build(const tw_cl_device *device, tw_cl_variant variant, twite_error *error) {
  static const char types[][6] = {"float", "half", "uchar", "char", "short"};
  const struct kernel *kernel = &kernels[variant.kernel];
  tw_cl_recipe recipe = {
      .name = kernel->name,
      .sources = {parameters_source, common_source, epilogue_source,
                  kernel->multiplies ? layer_source : "\n", kernel->has_teams ? team_source : "\n",
                  kernel->source},
  };
  snprintf(recipe.options, sizeof recipe.options,
           "-cl-std=CL1.2 -w -D INPUT=%s -D OUTPUT=%s -D WEIGHT=%s -D ALIGNED=%d -D PACKED=%d "
           "-D WINDOWED=%d -D RARE=%d",
           types[variant.input], types[variant.output], types[variant.weights], variant.is_aligned,
           variant.has_aligned_weights, variant.is_windowed, variant.has_rare_functions);
  tw_cl_handle handle = device->cache_directory ? tw_cl_load_program(device, &recipe) : NULL;
  if (handle) return handle;
  handle = compile(device, &recipe, error);
  if (handle && device->cache_directory) tw_cl_save_program(device, &recipe, handle);
  return handle;
}

static tw_cl_handle find_or_build(tw_cl_device *device, tw_cl_variant variant, twite_error *error) {
  for (const program *known = device->programs; known; known = known->next) {
    if (memcmp(&known->variant, &variant, sizeof variant) == 0) return known->handle;
  }
  program *added = TW_NEW(&device->region, program, 1);
  if (!added) return (void)tw_fail_memory(error), NULL;
  tw_cl_handle handle = build(device, variant, error);
  if (!handle || !tw_cl_adopt(&device->region, handle, device->api.ReleaseProgram, error)) {
    return NULL;
  }
  *added = (program){device->programs, variant, handle};
  device->programs = added;
  return handle;
}

tw_cl_handle tw_cl_program(tw_cl_device *device, tw_cl_variant variant, twite_error *error) {
  tw_mutex_lock(&device->lock);
  tw_cl_handle handle = find_or_build(device, variant, error);
  tw_mutex_unlock(&device->lock);
  return handle;
}

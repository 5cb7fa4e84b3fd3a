/* An OpenCL loader that hands every call to opencl.py. No function has more than nine arguments,
 * and each fits a word. */
#include <stdint.h>

typedef intptr_t word;

word (*handler)(const char *name, const word *arguments);

#define RELAY(name) \
  word cl##name(word a, word b, word c, word d, word e, word f, word g, word h, word i) { \
    return handler("cl" #name, (word[]){a, b, c, d, e, f, g, h, i}); \
  }

/* clang-format off */
RELAY(GetPlatformIDs) RELAY(GetDeviceIDs) RELAY(GetDeviceInfo) RELAY(CreateContext)
RELAY(CreateCommandQueue) RELAY(CreateBuffer) RELAY(CreateProgramWithSource)
RELAY(CreateProgramWithBinary) RELAY(BuildProgram) RELAY(GetProgramInfo) RELAY(GetProgramBuildInfo)
RELAY(CreateKernel) RELAY(GetKernelWorkGroupInfo) RELAY(SetKernelArg) RELAY(EnqueueNDRangeKernel)
RELAY(EnqueueWriteBuffer) RELAY(EnqueueReadBuffer) RELAY(Flush) RELAY(Finish) RELAY(GetEventInfo)
RELAY(WaitForEvents)
RELAY(GetEventProfilingInfo) RELAY(ReleaseContext) RELAY(ReleaseCommandQueue)
RELAY(ReleaseMemObject) RELAY(ReleaseProgram) RELAY(ReleaseKernel) RELAY(ReleaseEvent)

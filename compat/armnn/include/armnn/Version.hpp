// The version is that of Arm NN 23.08, which has both generations of the optimizer's options.
#pragma once

#define ARMNN_MAJOR_VERSION 33
#define ARMNN_MINOR_VERSION 0
#define ARMNN_PATCH_VERSION 0
#define ARMNN_VERSION "33.0.0"

// Marks the functions that programs start from. The classes are not laid out as Arm NN's are, so
// mixing one project's headers with the other's library has to fail when linking.
#define TWITE_ARMNN_ENTRY __attribute__((abi_tag("twite")))

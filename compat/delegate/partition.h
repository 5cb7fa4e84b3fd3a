/* This is the kernel of a node that stands for some of LiteRT's, and runs them as a twite network.
 */
#ifndef TW_DELEGATE_PARTITION_H
#define TW_DELEGATE_PARTITION_H

#include "tensorflow/lite/c/common.h"

extern const TfLiteRegistration partition_kernel;

#endif

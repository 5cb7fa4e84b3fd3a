#include "kernels/vector.h"

INSTALL(softmax) { (void)table; }

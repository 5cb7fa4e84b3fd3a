#include "kernels/vector.h"

INSTALL(pooling) { (void)table; }

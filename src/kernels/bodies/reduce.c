#include "kernels/vector.h"

INSTALL(reduce) { (void)table; }

#include "kernels/vector.h"

INSTALL(movement) { (void)table; }

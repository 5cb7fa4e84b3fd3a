#include "kernels/vector.h"

INSTALL(recurrent) { (void)table; }

#include "kernels/vector.h"

INSTALL(resize) { (void)table; }

#pragma once

#include "Tensor.hpp"

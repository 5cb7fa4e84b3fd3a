// Arm NN's runtime interface, on twite. The headers need C++14.
#pragma once

#include "BackendId.hpp"
#include "Exceptions.hpp"
#include "INetwork.hpp"
#include "IRuntime.hpp"
#include "Optional.hpp"
#include "Tensor.hpp"
#include "Types.hpp"
#include "TypesUtils.hpp"
#include "Utils.hpp"
#include "Version.hpp"

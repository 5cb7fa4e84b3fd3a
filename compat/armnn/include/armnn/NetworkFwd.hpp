#pragma once

#include "INetwork.hpp"

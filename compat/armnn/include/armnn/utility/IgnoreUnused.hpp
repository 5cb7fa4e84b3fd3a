#pragma once

namespace armnn {

template <typename... Values>
void IgnoreUnused(const Values &...) {}

}  // namespace armnn

#pragma once

#include "Types.hpp"
#include "Version.hpp"

namespace armnn {

// Lists the backends that this machine can use. No others can be added.
class BackendRegistry {
 public:
  BackendIdSet GetBackendIds() const;
  bool IsBackendRegistered(const BackendId &id) const { return GetBackendIds().count(id) != 0; }
  size_t Size() const { return GetBackendIds().size(); }
  std::string GetBackendIdsAsString() const {
    std::string names;
    for (const BackendId &id : GetBackendIds()) names.append(", ").append(id.Get());
    return names.substr(2);
  }
};

TWITE_ARMNN_ENTRY BackendRegistry &BackendRegistryInstance();

}  // namespace armnn

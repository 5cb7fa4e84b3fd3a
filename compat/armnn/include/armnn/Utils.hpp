#pragma once

#include <string>

#include "Version.hpp"

namespace armnn {

enum class LogSeverity { Trace, Debug, Info, Warning, Error, Fatal };

// Nothing is logged until this is called. Linux has no debug output, so that switch does nothing.
TWITE_ARMNN_ENTRY void ConfigureLogging(bool to_stdout, bool to_debug_output, LogSeverity least);

inline std::string GetVersion() { return ARMNN_VERSION; }

}  // namespace armnn

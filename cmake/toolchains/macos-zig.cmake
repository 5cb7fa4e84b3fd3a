# macOS 11 or later from any system, with `zig cc` and no SDK. The program `python-zig` comes with
# `pip install ziglang`. Add -DCMAKE_SYSTEM_PROCESSOR=x86_64 for an Intel Mac.
set(CMAKE_SYSTEM_NAME Darwin)
if(NOT CMAKE_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_PROCESSOR aarch64)
endif()
find_program(ZIG NAMES zig python-zig REQUIRED)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG CMAKE_SYSTEM_PROCESSOR)
set(CMAKE_C_COMPILER ${ZIG} cc -target ${CMAKE_SYSTEM_PROCESSOR}-macos.11.0)
# Unlike clang, zig adds checks for undefined behaviour unless it is told not to.
set(CMAKE_C_FLAGS_INIT -fno-sanitize=undefined)
set(CMAKE_C_CREATE_STATIC_LIBRARY "\"${ZIG}\" ar rcs <TARGET> <OBJECTS>")
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "")
# CMake insists on this tool, but only installing would run it.
set(CMAKE_INSTALL_NAME_TOOL true)

# Unlike Apple's linker, zig's cannot limit the exports, so these libraries export twite's API too.
set(TWITE_LINKER_LACKS_EXPORT_LISTS ON)

# What differs between target systems: the processor, the sources in src/os, and shared libraries.
include(CheckSymbolExists)

# The compiler is asked, since CMAKE_SYSTEM_PROCESSOR names the kernel's or the host's processor on
# a 32-bit Raspberry Pi OS and under CMAKE_OSX_ARCHITECTURES.
if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
  message(FATAL_ERROR "Build twite once for each architecture, and join the libraries with lipo")
endif()
set(architecture other)
foreach(name x86_64 aarch64 arm wasm)
  set(CMAKE_REQUIRED_QUIET ON)
  check_symbol_exists(__${name}__ "" TWITE_TARGETS_${name})
  if(TWITE_TARGETS_${name})
    set(architecture ${name})
    break()
  endif()
endforeach()

if(MSVC)
  message(FATAL_ERROR "On Windows, build twite with MinGW-w64's gcc or clang; programs that are "
    "built with MSVC can use that DLL")
elseif(WIN32)
  set(os_sources os/windows/*.c)
  set(system_libraries "")
  add_compile_definitions(WIN32_LEAN_AND_MEAN _USE_MATH_DEFINES)
  # A DLL then needs only those that come with Windows.
  add_link_options(-static)
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
  set(CMAKE_SHARED_MODULE_PREFIX "")
elseif(architecture STREQUAL wasm)
  set(os_sources os/wasi/*.c os/posix/files.c os/posix/system.c)
  set(system_libraries "")
  set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
  add_compile_options(-msimd128 -mbulk-memory -msign-ext -mnontrapping-fptoint)
  # With bulk memory, clang 14 takes errno to be thread-local, which it is not in the C library.
  set(os_options -mno-bulk-memory)
  # The stack comes first, so that an overflow traps and spoils no data.
  add_link_options(LINKER:-z,stack-size=1048576 LINKER:--stack-first)
else()
  set(os_sources os/posix/*.c os/linux/*.c)
  find_package(Threads REQUIRED)
  set(system_libraries Threads::Threads m ${CMAKE_DL_LIBS})
endif()

if(APPLE)
  set(CMAKE_SHARED_MODULE_SUFFIX .dylib)
elseif(ANDROID)
  # Devices since Android 15 may have pages of 16 KiB.
  add_link_options(LINKER:-z,max-page-size=16384)
endif()

# Sets `result` to the functions that some headers declare after the macro `marker`.
function(declared_functions result marker)
  set(names "")
  foreach(header ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "\n${marker} [^;(]*\\(" declarations "${text}")
    list(TRANSFORM declarations REPLACE ".*[ *\n]([A-Za-z0-9_]+)\\($" "\\1")
    list(APPEND names ${declarations})
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Windows and WebAssembly take their exports from a list, rather than from the symbols' visibility.
function(export_functions target)
  if(WIN32)
    string(JOIN "\n" text EXPORTS ${ARGN} "")
    set(definition ${CMAKE_CURRENT_BINARY_DIR}/${target}.def)
    file(GENERATE OUTPUT ${definition} CONTENT "${text}")
    target_sources(${target} PRIVATE ${definition})
    set_property(TARGET ${target} PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  elseif(architecture STREQUAL wasm)
    list(TRANSFORM ARGN PREPEND LINKER:--export= OUTPUT_VARIABLE options)
    target_link_options(${target} PRIVATE ${options})
  endif()
endfunction()

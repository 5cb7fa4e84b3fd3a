file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/kernels/(bodies|x86)/")
add_library(twite_objects OBJECT ${sources})
target_include_directories(twite_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(twite_objects PRIVATE TW_VERSION="${PROJECT_VERSION}")
# Only the tuned kernels gain from the larger code of -O3.
target_compile_options(twite_objects PRIVATE $<$<CONFIG:Release>:-O2>)
include(backends/opencl/embed.cmake)
set(objects $<TARGET_OBJECTS:twite_objects>)

# Compiles kernels for one instruction set; further arguments are its compiler flags.
macro(add_kernel_level level header level_sources)
  add_library(twite_${level} OBJECT ${level_sources})
  target_include_directories(twite_${level} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(twite_${level} PRIVATE
    TW_LEVEL=${level} TW_LEVEL_HEADER="kernels/${header}")
  target_compile_options(twite_${level} PRIVATE ${ARGN})
  list(APPEND objects $<TARGET_OBJECTS:twite_${level}>)
endmacro()

file(GLOB bodies CONFIGURE_DEPENDS kernels/bodies/*.c)
add_kernel_level(c c/vector.h "${bodies}" $<$<CONFIG:Release>:-O2>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  add_kernel_level(avx2 x86/avx2.h "${bodies}" ${avx2})
  add_kernel_level(avx512 x86/avx512.h "${bodies}" ${avx512})
  add_kernel_level(avx512vbmi x86/avx512.h kernels/x86/avx512vbmi.c ${avx512} -mavx512vbmi)
endif()

add_library(twite SHARED ${objects})
add_library(twite_static STATIC ${objects})
set_target_properties(twite PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
foreach(library twite twite_static)
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME twite
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  add_library(twite::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/kernels/(bodies|x86|arm)/|/src/os/[^/]+/[^/]+$")
file(GLOB os_sources CONFIGURE_DEPENDS ${os_sources})
set_property(SOURCE ${os_sources} PROPERTY COMPILE_OPTIONS ${os_options})
list(APPEND sources ${os_sources})
if(NOT OPENCL IN_LIST kept)
  list(FILTER sources EXCLUDE REGEX /src/backends/opencl/)
endif()
# Code that only reads a model or makes a plan is compiled for size.
file(GLOB_RECURSE cold_sources import/*.c model/*.c passes/*.c plan/*.c ops/expand/*.c
  ops/stablehlo/*.c)
file(GLOB planners backends/cpu/*.c backends/cpu/*/*_plan.c runtime/inspect*.c ops/op.c
  ops/table.c ops/types.c ops/flex/attributes.c ops/flex/formulas.c ops/flex/indexing.c
  ops/flex/layers.c ops/flex/table.c ops/flex/twins.c ops/flex/windows.c)
list(FILTER cold_sources EXCLUDE REGEX /model/read_sparse)
# Windows and macOS require unwind tables of all code, and Android's crash reports need them.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(no_unwind_tables "$<$<CONFIG:Release>:-fno-asynchronous-unwind-tables;-fno-unwind-tables>")
endif()
if(is_small)
  # Only the loops around the kernels are worth their bytes, and nothing unwinds through C.
  set(cold_sources ${sources})
  list(FILTER cold_sources EXCLUDE REGEX "/src/(backends/cpu/|base/pool)")
  file(GLOB planners backends/cpu/cpu.c backends/cpu/*/*_plan.c backends/cpu/conv/*.c
    backends/cpu/move/group.c backends/cpu/pack/*.c backends/cpu/reduce/pooling.c
    backends/cpu/reduce/softmax.c)
  add_compile_options("${no_unwind_tables}")
endif()
set_property(SOURCE ${cold_sources} ${planners} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
add_library(twite_objects OBJECT ${sources})
target_include_directories(twite_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(twite_objects PRIVATE TW_VERSION="${PROJECT_VERSION}")
# The time goes in the kernels, so here -O3 would only lengthen the build.
target_compile_options(twite_objects PRIVATE $<$<CONFIG:Release>:-O2>)
set_property(SOURCE ops/nn/gemm.c base/hash_index.c APPEND PROPERTY COMPILE_OPTIONS ${sanitized_loops})
if(NOT is_small) # These hold the inner loops of operators that `cpu` has no kernels for.
  set_property(SOURCE ops/support/accumulate.c ops/support/combiner.c ops/support/elementwise.c
    ops/math/cast.c ops/math/cumsum.c ops/math/reduce.c ops/nn/normalization.c ops/nn/quantize.c
    ops/nn/softmax.c ops/shape/gather.c ops/shape/shape.c ops/shape/where.c
    APPEND PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-fno-trapping-math>")
endif()
include(backends/opencl/embed.cmake)
set(objects $<TARGET_OBJECTS:twite_objects>)

# No kernel calls a user's function, so no exception passes through one.
set(kernel_options "${no_unwind_tables}" ${sanitized_loops})
include(kernels/isas.cmake)

add_library(twite_static STATIC ${objects})
set(libraries twite_static)
if(NOT architecture STREQUAL wasm)
  add_library(twite SHARED ${objects})
  list(APPEND libraries twite)
  set_target_properties(twite PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  declared_functions(functions TWITE_API
    ${PROJECT_SOURCE_DIR}/include/twite.h ${PROJECT_SOURCE_DIR}/include/twite_inspect.h)
  export_functions(twite ${functions})
endif()
foreach(library ${libraries})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME twite
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  add_library(twite::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${system_libraries})
endforeach()

# TensorFlow Lite's C++ API. The C API and the engine are linked in, as they are in the original.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
# A graph that is built by hand is read as the delegate reads LiteRT's.
set(reader builtin_data.c builtin_layouts.c host_model.c host_tensors.c)
list(TRANSFORM reader PREPEND ../delegate/)
add_library(tensorflow-lite SHARED ${sources} ${reader} ../c_api/xnnpack.c)
add_library(tensorflow-lite::tensorflow-lite ALIAS tensorflow-lite)
add_library(tensorflow-lite::tensorflowlite ALIAS tensorflow-lite)
target_link_libraries(tensorflow-lite PRIVATE twite_tflite_objects twite_static)
target_include_directories(tensorflow-lite
  PRIVATE .. ${PROJECT_SOURCE_DIR}/src
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compat/include>)
target_compile_definitions(tensorflow-lite PRIVATE LITE_CALLERS_HAVE_THESE_HEADERS)
target_compile_options(tensorflow-lite PRIVATE $<$<CONFIG:Release>:-Os>)

# Its classes are in its headers, so a program has to be built for each release. The program records
# this name whichever link it was given, and so never loads TensorFlow Lite's own library.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tensorflow-lite PROPERTIES
  OUTPUT_NAME twite_tflite
  SOVERSION ${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
if(NOT APPLE)
  target_link_options(tensorflow-lite PRIVATE
    LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions)
endif()

set(TWITE_TFLITE_CPP_NAMES tensorflow-lite tensorflowlite armnnDelegate CACHE INTERNAL "")
twite_link_names(${PROJECT_BINARY_DIR} libtwite_tflite ${TWITE_TFLITE_CPP_NAMES})

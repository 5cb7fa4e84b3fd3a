file(GLOB sources CONFIGURE_DEPENDS *.c)
# The engine is linked in, so that this one file can replace another build of the library.
add_library(twite_tflite_c SHARED ${sources})
add_library(twite::tflite_c ALIAS twite_tflite_c)
target_link_libraries(twite_tflite_c PRIVATE twite_tflite_headers twite_static)
target_include_directories(twite_tflite_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compat/include>)
target_compile_definitions(twite_tflite_c PRIVATE TW_VERSION="${PROJECT_VERSION}")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(twite_tflite_c PROPERTIES
  OUTPUT_NAME tensorflowlite_c
  EXPORT_NAME tflite_c
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
if(APPLE)
  target_link_options(twite_tflite_c PRIVATE LINKER:-exported_symbol,_TfLite*)
else()
  # Its calls to itself must not reach another TensorFlow Lite that the process has loaded.
  target_link_options(twite_tflite_c PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic)
endif()

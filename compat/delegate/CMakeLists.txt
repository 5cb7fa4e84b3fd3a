file(GLOB sources CONFIGURE_DEPENDS *.c)
# On macOS a module would be a bundle, which zig cannot link; dlopen takes a library as well.
set(kind MODULE)
if(APPLE)
  set(kind SHARED)
endif()
add_library(twite_delegate ${kind} ${sources})
set_target_properties(twite_delegate PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(twite_delegate PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(twite_delegate PRIVATE twite_static twite_tflite_headers)
if(WIN32)
  export_functions(twite_delegate tflite_plugin_create_delegate tflite_plugin_destroy_delegate)
elseif(APPLE)
  if(NOT TWITE_LINKER_LACKS_EXPORT_LISTS)
    target_link_options(twite_delegate PRIVATE LINKER:-exported_symbol,_tflite_plugin_*)
  endif()
else()
  target_link_options(twite_delegate PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # LiteRT lends a plugin no symbol, whereas a sanitizer's come from the program.
  if(NOT TWITE_SANITIZE)
    target_link_options(twite_delegate PRIVATE LINKER:--no-undefined)
  endif()
endif()

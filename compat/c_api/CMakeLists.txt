# The C++ library has these too, but for xnnpack.c, which it compiles in another way. The external
# delegate takes the options of twite's own.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /xnnpack.c$)
add_library(twite_tflite_objects OBJECT ${sources} ../delegate/messages.c ../delegate/settings.c)
target_link_libraries(twite_tflite_objects PUBLIC twite_tflite_headers twite_static)
target_include_directories(twite_tflite_objects PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(twite_tflite_objects PRIVATE TW_VERSION="${PROJECT_VERSION}")

# The engine is linked in, so that this one file can replace another build of the library.
add_library(twite_tflite_c SHARED xnnpack.c)
add_library(twite::tflite_c ALIAS twite_tflite_c)
target_link_libraries(twite_tflite_c PRIVATE twite_tflite_objects twite_static)
target_include_directories(twite_tflite_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compat/include>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(twite_tflite_c PROPERTIES
  OUTPUT_NAME tensorflowlite_c
  EXPORT_NAME tflite_c
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
if(WIN32)
  file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/compat/include/tensorflow/lite/*.h)
  declared_functions(functions TFL_CAPI_EXPORT ${headers})
  list(FILTER functions INCLUDE REGEX ^TfLite)
  export_functions(twite_tflite_c ${functions})
elseif(APPLE)
  if(NOT TWITE_LINKER_LACKS_EXPORT_LISTS)
    target_link_options(twite_tflite_c PRIVATE LINKER:-exported_symbol,_TfLite*)
  endif()
else()
  # Its calls to itself must not reach another TensorFlow Lite that the process has loaded.
  target_link_options(twite_tflite_c PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic)
endif()

# The xnnpack package of mattn/go-tflite links these. On Windows, making a link takes a privilege.
if(NOT WIN32)
  set(TWITE_TFLITE_C_NAMES tensorflowlite-delegate_xnnpack XNNPACK CACHE INTERNAL "")
endif()
twite_link_names(${PROJECT_BINARY_DIR} libtensorflowlite_c ${TWITE_TFLITE_C_NAMES})

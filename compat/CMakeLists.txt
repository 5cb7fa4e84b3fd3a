# Linking this gives TensorFlow Lite's headers, once the layouts of their structs have been checked.
add_library(twite_tflite_headers OBJECT layout.c)
target_include_directories(twite_tflite_headers PUBLIC include)

foreach(part c_api delegate)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()

# Linking this gives TensorFlow Lite's headers, once the layouts of their structs have been checked.
add_library(twite_tflite_headers OBJECT layout.c)
target_include_directories(twite_tflite_headers PUBLIC include)

# Makes links in `folder`, so that -lNAME finds `library` for each further argument.
function(twite_link_names folder library)
  file(MAKE_DIRECTORY ${folder})
  foreach(name ${ARGN})
    file(CREATE_LINK ${library}${CMAKE_SHARED_LIBRARY_SUFFIX}
      ${folder}/lib${name}${CMAKE_SHARED_LIBRARY_SUFFIX} SYMBOLIC)
  endforeach()
endfunction()

add_subdirectory(c_api)
add_subdirectory(delegate)
if(TWITE_CXX)
  # Optimising instrumented C++ takes several times as long, and these layers do little work.
  if(TWITE_SANITIZE)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)
  endif()
  add_subdirectory(cpp)
  add_subdirectory(armnn)
endif()

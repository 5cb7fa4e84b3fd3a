# Gives twite::twite and twite::twite_static, and twite::tflite_c where the component `tflite` is
# installed.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/twite-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/twite-tflite-targets.cmake OPTIONAL)

if(TARGET twite::tflite_c)
  set(twite_tflite_FOUND TRUE)
endif()
foreach(twite_component ${twite_FIND_COMPONENTS})
  if(twite_FIND_REQUIRED_${twite_component} AND NOT twite_${twite_component}_FOUND)
    set(twite_FOUND FALSE)
    set(twite_NOT_FOUND_MESSAGE "The component ${twite_component} is not installed")
  endif()
endforeach()

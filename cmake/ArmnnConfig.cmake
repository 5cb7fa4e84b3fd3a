# Answers find_package(Armnn) with twite, for a project that names lib/twite/armnn as a prefix.
include(${CMAKE_CURRENT_LIST_DIR}/../../../../../cmake/twite/twite-armnn-targets.cmake)
foreach(twite_name Armnn armnnTfLiteParser armnnUtils)
  if(NOT TARGET Armnn::${twite_name})
    add_library(Armnn::${twite_name} INTERFACE IMPORTED)
    set_target_properties(Armnn::${twite_name} PROPERTIES INTERFACE_LINK_LIBRARIES twite::armnn)
  endif()
endforeach()
set(ARMNN_LIBRARIES Armnn::Armnn)

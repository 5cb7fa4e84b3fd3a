# The components `tflite`, for the C API, and `tflite-cpp`. The second puts whatever bears
# TensorFlow Lite's file names into a prefix of its own, so that it can stand beside the original.
set(root ${CMAKE_INSTALL_LIBDIR}/twite/tflite)
set(sources ${PROJECT_SOURCE_DIR}/compat/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${sources}/tensorflow/lite
  ${sources}/tensorflow/lite/*.h ${sources}/tensorflow/lite/*.inc)

# The checkout's two links become copies, since a link cannot replace TensorFlow's own folder.
function(twite_install_headers destination)
  install(DIRECTORY ${sources}/tensorflow/compiler DESTINATION ${destination}/tensorflow ${part})
  foreach(header ${ARGN})
    get_filename_component(folders ${header} DIRECTORY)
    if(folders STREQUAL c)
      set(folders c core/c)
    elseif(NOT folders)
      set(folders .)
    endif()
    foreach(folder ${folders})
      foreach(prefix tensorflow/lite tflite)
        install(FILES ${sources}/tensorflow/lite/${header}
          DESTINATION ${destination}/${prefix}/${folder} ${part})
      endforeach()
    endforeach()
  endforeach()
endfunction()

function(twite_install_names library)
  twite_link_names(${generated}/${library} ../../../${library} ${ARGN})
  install(DIRECTORY ${generated}/${library}/ DESTINATION ${root}/lib ${part})
endfunction()

set(part COMPONENT tflite EXCLUDE_FROM_ALL)
install(TARGETS twite_tflite_c EXPORT twite-tflite-targets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${part}
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} ${part}
  RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} ${part}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(c_headers ${headers})
list(FILTER c_headers INCLUDE REGEX
  "^(c/|core/async/|builtin_ops|delegates/(external|gpu|xnnpack)/)")
twite_install_headers(${CMAKE_INSTALL_INCLUDEDIR} ${c_headers})
twite_install_names(libtensorflowlite_c ${TWITE_TFLITE_C_NAMES})
install(EXPORT twite-tflite-targets NAMESPACE twite:: DESTINATION ${config_dir} ${part})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/twite-tflite ${part}
  RENAME copyright)
list(APPEND CPACK_COMPONENTS_ALL tflite)
set(CPACK_DEBIAN_TFLITE_DESCRIPTION "The engine as libtensorflowlite_c.so, with headers to match.")

if(NOT TWITE_CXX)
  return()
endif()

set(part COMPONENT tflite-cpp EXCLUDE_FROM_ALL)
install(TARGETS tensorflow-lite EXPORT tensorflow-lite-targets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${part}
  INCLUDES DESTINATION ${root}/include)
twite_install_headers(${root}/include ${headers})
install(DIRECTORY ${sources}/tsl DESTINATION ${root}/include ${part})
twite_install_names(libtwite_tflite ${TWITE_TFLITE_CPP_NAMES})
install(EXPORT tensorflow-lite-targets NAMESPACE tensorflow-lite::
  DESTINATION ${root}/lib/cmake/tensorflow-lite ${part})
install(FILES cmake/tensorflow-liteConfig.cmake DESTINATION ${root}/lib/cmake/tensorflow-lite ${part})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/twite-tflite-cpp ${part}
  RENAME copyright)
list(APPEND CPACK_COMPONENTS_ALL tflite-cpp)
set(CPACK_DEBIAN_TFLITE-CPP_DESCRIPTION "The engine behind TensorFlow Lite's C++ interface.")

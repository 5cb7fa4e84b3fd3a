# The component `armnn`. Whatever bears Arm NN's file names goes into a prefix of its own,
# lib/twite/armnn, so that it can stand beside Arm NN itself.
set(root ${CMAKE_INSTALL_LIBDIR}/twite/armnn)
set(part COMPONENT armnn EXCLUDE_FROM_ALL)

install(TARGETS twite_armnn EXPORT twite-armnn-targets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${part}
  INCLUDES DESTINATION ${root}/include)
install(EXPORT twite-armnn-targets NAMESPACE twite:: DESTINATION ${config_dir} ${part})
install(DIRECTORY compat/armnn/include DESTINATION ${root} ${part})
install(FILES cmake/ArmnnConfig.cmake DESTINATION ${root}/lib/cmake/armnn ${part})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/twite-armnn ${part}
  RENAME copyright)

# A program that links these names records the library's own, and so never loads Arm NN's.
file(MAKE_DIRECTORY ${generated}/armnn)
foreach(name armnn armnnTfLiteParser)
  set(link ${generated}/armnn/lib${name}${CMAKE_SHARED_LIBRARY_SUFFIX})
  file(CREATE_LINK ../../../libtwite_armnn${CMAKE_SHARED_LIBRARY_SUFFIX} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${root}/lib ${part})
endforeach()

list(APPEND CPACK_COMPONENTS_ALL armnn)
set(CPACK_DEBIAN_ARMNN_DESCRIPTION "The engine behind Arm NN's parser and runtime interfaces.")

# What `cmake --install` and CPack deliver. All components but `twite` bear other
# projects' file names, so they are installed only when asked for.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/twite)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS twite twite_static EXPORT twite-targets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT twite
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT twite
  RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT twite
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/twite.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT twite)
install(TARGETS twite_delegate LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT twite)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/twite COMPONENT twite
  RENAME copyright)

install(EXPORT twite-targets NAMESPACE twite:: DESTINATION ${config_dir} COMPONENT twite)
write_basic_package_version_file(${generated}/twite-config-version.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES cmake/twite-config.cmake ${generated}/twite-config-version.cmake
  DESTINATION ${config_dir} COMPONENT twite)

# Its paths start from the file's own place, since the prefix can be chosen as late as installing.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_prefix ${pc_dir} ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_private m ${CMAKE_DL_LIBS})
list(JOIN pc_private " -l" pc_private)
set(summary "A fast, small inference engine for TensorFlow Lite models")
configure_file(cmake/twite.pc.in ${generated}/twite.pc @ONLY)
install(FILES ${generated}/twite.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT twite)

set(CPACK_COMPONENTS_ALL twite)

include(cmake/install_tflite.cmake)

if(TWITE_CXX)
  include(cmake/install_armnn.cmake)
endif()

if(TWITE_CLI)
  install(TARGETS twite_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT twite)
  if(NOT CMAKE_CROSSCOMPILING) # the command writes its own manual page
    install(FILES ${PROJECT_BINARY_DIR}/twite.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
      COMPONENT twite)
  endif()
  install(FILES ${PROJECT_BINARY_DIR}/ExecuteNetwork ${PROJECT_BINARY_DIR}/benchmark_model
    DESTINATION ${CMAKE_INSTALL_BINDIR} COMPONENT aliases EXCLUDE_FROM_ALL)
  list(APPEND CPACK_COMPONENTS_ALL aliases)
endif()

if(NOT standalone)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The twite project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${summary})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_TWITE_PACKAGE_NAME twite)
if(TWITE_CLI) # The command loads libvips at run time, where dpkg-shlibdeps cannot see it.
  set(CPACK_DEBIAN_TWITE_PACKAGE_DEPENDS "libvips42 (>= 8.12)")
endif()
set(CPACK_DEBIAN_TWITE_DESCRIPTION "The library, its header, the LiteRT delegate and the command.")
set(CPACK_DEBIAN_ALIASES_DESCRIPTION "The command as ExecuteNetwork and as benchmark_model.")
set(CPACK_DEBIAN_ALIASES_PACKAGE_DEPENDS "twite (= ${PROJECT_VERSION})")
include(CPack)

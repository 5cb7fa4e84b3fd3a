file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(twite_command ${sources})
set_target_properties(twite_command PROPERTIES
  OUTPUT_NAME twite
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(twite_command PRIVATE twite_static PkgConfig::TWITE_CLI_LIBRARIES m)

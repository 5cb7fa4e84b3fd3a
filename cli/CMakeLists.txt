file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(twite_command ${sources} $<TARGET_OBJECTS:twite_objects>)
set_target_properties(twite_command PROPERTIES
  OUTPUT_NAME twite
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(twite_command PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(twite_command PRIVATE PkgConfig::TWITE_CLI_LIBRARIES Threads::Threads m)

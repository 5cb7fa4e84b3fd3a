file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)

# All but main(), so that tests can link the readers.
add_library(twite_command_parts STATIC ${sources})
target_include_directories(twite_command_parts PUBLIC .)
target_link_libraries(twite_command_parts PUBLIC twite_static PkgConfig::TWITE_CLI_LIBRARIES m
  ${CMAKE_DL_LIBS})

# The report's style sheet becomes a list of bytes for compare/page.c.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compare/page.css)
file(READ compare/page.css style HEX)
string(REGEX REPLACE "(..)" "0x\\1," style "${style}")
file(GENERATE OUTPUT page_css.inc CONTENT "${style}\n")
set_property(SOURCE compare/page.c PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(twite_command main.c)
set_target_properties(twite_command PROPERTIES
  OUTPUT_NAME twite
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(twite_command PRIVATE twite_command_parts)

# Called by one of these names, the command behaves as that tool.
foreach(tool ExecuteNetwork benchmark_model)
  add_custom_command(TARGET twite_command POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E create_symlink twite $<TARGET_FILE_DIR:twite_command>/${tool})
endforeach()

# The command prints its own manual page, which so cannot fall behind the options.
string(TIMESTAMP today "%Y-%m-%d" UTC) # which SOURCE_DATE_EPOCH can fix
set_property(SOURCE manual.c PROPERTY COMPILE_DEFINITIONS MANUAL_DATE="${today}")
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET twite_command POST_BUILD
    COMMAND twite_command --manual > "${PROJECT_BINARY_DIR}/twite.1"
    BYPRODUCTS "${PROJECT_BINARY_DIR}/twite.1")
endif()

# Turns the kernels' sources into C strings, without their comments and indentation.
file(GLOB kernels CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/kernels/*.cl)
set(embedded "")
foreach(path ${CMAKE_CURRENT_LIST_DIR}/parameters.h ${kernels})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} text)
  string(REGEX REPLACE "/\\*[^*]*\\*+([^*/][^*]*\\*+)*/" "" text "${text}")
  string(REPLACE "\\\n" "" text "${text}")
  string(REGEX REPLACE " *\n[ \n]*" "\\\\n\"\n\"" text "${text}")
  string(REGEX REPLACE "([,;]) +" "\\1" text "${text}")
  string(APPEND embedded "static const char ${name}_source[] =\n\"${text}\";\n")
endforeach()
# Unlike a plain write, this leaves an unchanged file alone.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/opencl)
file(WRITE ${generated}/sources.new "${embedded}")
configure_file(${generated}/sources.new ${generated}/opencl_sources.inc COPYONLY)

file(GLOB host_sources ${CMAKE_CURRENT_LIST_DIR}/*.c)
set_source_files_properties(${host_sources} PROPERTIES
  INCLUDE_DIRECTORIES ${generated} COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

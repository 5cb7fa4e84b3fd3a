# One library has both the parser and the runtime. The engine is linked in, since they use parts of
# it that are not stable.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(twite_armnn SHARED ${sources})
add_library(twite::armnn ALIAS twite_armnn)
target_link_libraries(twite_armnn PRIVATE twite_static)
target_include_directories(twite_armnn PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(twite_armnn INTERFACE cxx_std_14)
target_compile_options(twite_armnn PRIVATE $<$<CONFIG:Release>:-Os>)
# Its classes are in its headers, so a program has to be built for each release.
set_target_properties(twite_armnn PROPERTIES
  EXPORT_NAME armnn
  SOVERSION ${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT APPLE)
  target_link_options(twite_armnn PRIVATE LINKER:--exclude-libs,libtwite.a)
endif()

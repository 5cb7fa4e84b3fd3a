file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

# Only kernels and their drivers gain from the larger code of -O3.
set(compact_sources ${sources})
list(FILTER compact_sources EXCLUDE REGEX "/src/(kernels|backends/cpu)/")
set_source_files_properties(${compact_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  set(avx512vbmi ${avx512} -mavx512vbmi)
  foreach(level avx2 avx512 avx512vbmi)
    file(GLOB level_sources CONFIGURE_DEPENDS kernels/x86/${level}.c kernels/x86/${level}_*.c)
    set_source_files_properties(${level_sources} PROPERTIES COMPILE_OPTIONS "${${level}}")
  endforeach()
else()
  list(FILTER sources EXCLUDE REGEX "/src/kernels/x86/")
endif()

add_library(twite_objects OBJECT ${sources})
target_include_directories(twite_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(twite_objects PRIVATE TW_VERSION="${PROJECT_VERSION}")

add_library(twite SHARED $<TARGET_OBJECTS:twite_objects>)
add_library(twite_static STATIC $<TARGET_OBJECTS:twite_objects>)
set_target_properties(twite PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
foreach(library twite twite_static)
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME twite
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE Threads::Threads m)
endforeach()
